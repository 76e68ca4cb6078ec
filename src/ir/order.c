/* The normal order of instructions and computations. Both walks keep their own stack. */
#include "ir/names.h"

typedef struct {
    Instr *in;
    int64_t next; /* How many of its inputs have been followed. */
} InstrFrame;

typedef struct {
    bool *seen;
    InstrFrame *stack;
    Instr **order;
    int count;
} InstrWalk;

/* XLA follows the control predecessors, last first, and then the operands. */
static Instr *input_at(const Instr *in, int64_t i)
{
    Instrs before = in->control ? instr_predecessors(in) : NO_INSTRS;
    if (i < before.count)
        return before.at[before.count - 1 - i];
    return i - before.count < in->operand_count ? in->operands[i - before.count] : NULL;
}

/* A large computation outgrows the cache. What was made together lies together in the arena, so a
 * walk asks for the memory that it is heading for. */
static void prefetch_near(const Instr *in, int direction)
{
    enum { AHEAD = 2048, LINE = 64, LINES = 4 };
    for (int i = 0; i < LINES; i++)
        __builtin_prefetch((const char *)((uintptr_t)in + direction * AHEAD + i * LINE));
}

static void visit_instr(InstrWalk *walk, Instr *start)
{
    if (walk->seen[start->id])
        return;
    int depth = 0;
    walk->seen[start->id] = true;
    walk->stack[depth++] = (InstrFrame){start, 0};
    while (depth) {
        InstrFrame *top = &walk->stack[depth - 1];
        Instr *input = input_at(top->in, top->next++);
        if (!input) {
            walk->order[walk->count++] = top->in;
            depth--;
        } else if (!walk->seen[input->id]) {
            prefetch_near(input, -1);
            walk->seen[input->id] = true;
            walk->stack[depth++] = (InstrFrame){input, 0};
        }
    }
}

/* A schedule stays as it is, but for inputs that must move up. Otherwise the walk starts from each
 * instruction without users. */
static Instr **find_order(Arena *arena, const Computation *c, bool keep_schedule)
{
    InstrWalk walk = {.seen = NEW_ARRAY(arena, bool, c->id_limit),
                      .stack = NEW_ARRAY(arena, InstrFrame, c->instr_count),
                      .order = NEW_ARRAY(arena, Instr *, c->instr_count)};
    FOR_EACH_INSTR(in, c) {
        prefetch_near(in, 1);
        if (keep_schedule || in->use_count == 0)
            visit_instr(&walk, in);
    }
    for (Instr *in = c->first; walk.count < c->instr_count; in = in->next)
        visit_instr(&walk, in); /* Only a cycle is left, which the verifier reports. */
    return walk.order;
}

Instrs computation_post_order(Arena *arena, const Computation *c)
{
    return (Instrs){find_order(arena, c, false), c->instr_count};
}

/* What sorting notes on its way, since each walk of a large computation misses the cache. */
typedef struct {
    bool has_control, has_provisional;
} Survey;

static Survey sort_instrs(Computation *c, bool keep_schedule)
{
    Arena scratch = {0};
    Instr **order = find_order(&scratch, c, keep_schedule);
    Survey survey = {0};
    for (int i = 0; i < c->instr_count; i++) {
        order[i]->id = i;
        order[i]->previous = i ? order[i - 1] : NULL;
        order[i]->next = i + 1 < c->instr_count ? order[i + 1] : NULL;
        survey.has_control |= order[i]->control != NULL;
        survey.has_provisional |= order[i]->provisional;
    }
    c->first = order[0];
    c->last = order[c->instr_count - 1];
    c->id_limit = c->instr_count;
    arena_free(&scratch);
    return survey;
}

static Survey put_in_order(Computation *c)
{
    bool keep_schedule = module_is_scheduled(c->module) && !computation_is_fused(c);
    Survey survey = c->first ? sort_instrs(c, keep_schedule) : (Survey){0};
    /* A control edge can move one starting point before another; a second walk is then stable. */
    return survey.has_control && !keep_schedule ? sort_instrs(c, false) : survey;
}

void computation_normalize(Computation *c)
{
    put_in_order(c);
}

typedef VEC(Computation *) ComputationVec;

static void swap_last_two(ComputationVec *list)
{
    Computation *last = VEC_LAST(list);
    VEC_LAST(list) = list->at[list->count - 2];
    list->at[list->count - 2] = last;
}

/* Sets every `caller`, and lists each computation's callees in the order of its instructions. */
static ComputationVec *find_calls(Module *m, Arena *scratch)
{
    ComputationVec *callees = NEW_ARRAY(scratch, ComputationVec, m->id_limit);
    FOR_EACH_COMPUTATION(c, m)
        c->caller = NULL;
    FOR_EACH_COMPUTATION(c, m) {
        FOR_EACH_INSTR(in, c) {
            prefetch_near(in, 1);
            FOR_EACH(a, in->attrs) {
                Computations called = attr_callees(a);
                FOR_EACH(callee, called) {
                    VEC_PUSH(scratch, &callees[c->id], *callee);
                    if (!(*callee)->caller || a->id == ATTR_CALLS)
                        (*callee)->caller = in;
                }
            }
            if (in->op == OP_WHILE) /* XLA has the body first. */
                swap_last_two(&callees[c->id]);
        }
    }
    return callees;
}

typedef struct {
    Computation *c;
    int64_t next;
} CallFrame;

typedef struct {
    const ComputationVec *callees;
    bool *seen;
    CallFrame *stack;
    Computation **order;
    int count;
} CallWalk;

static void visit_computation(CallWalk *walk, Computation *start)
{
    if (walk->seen[start->id])
        return;
    int depth = 0;
    walk->seen[start->id] = true;
    walk->stack[depth++] = (CallFrame){start, 0};
    while (depth) {
        CallFrame *top = &walk->stack[depth - 1];
        ComputationVec callees = walk->callees[top->c->id];
        if (top->next == callees.count) {
            walk->order[walk->count++] = top->c;
            depth--;
            continue;
        }
        Computation *callee = callees.at[top->next++];
        if (!walk->seen[callee->id]) {
            walk->seen[callee->id] = true;
            walk->stack[depth++] = (CallFrame){callee, 0};
        }
    }
}

static void sort_computations(Module *m, const ComputationVec *callees, Arena *scratch)
{
    CallWalk walk = {callees, NEW_ARRAY(scratch, bool, m->id_limit),
                     NEW_ARRAY(scratch, CallFrame, m->computation_count),
                     NEW_ARRAY(scratch, Computation *, m->computation_count), 0};
    FOR_EACH_COMPUTATION(c, m)
        if (!c->caller)
            visit_computation(&walk, c);
    FOR_EACH_COMPUTATION(c, m)
        visit_computation(&walk, c);
    for (int i = 0; i < walk.count; i++) {
        walk.order[i]->id = i;
        computation_move_to_end(walk.order[i]);
    }
    m->id_limit = walk.count;
}

void module_normalize(Module *m)
{
    Arena scratch = {0};
    if (module_is_scheduled(m))
        find_calls(m, &scratch); /* A fused computation has no schedule. */
    FOR_EACH_COMPUTATION(c, m) {
        c->has_names_to_settle = c->edited && put_in_order(c).has_provisional;
        c->edited = false;
    }
    sort_computations(m, find_calls(m, &scratch), &scratch);
    module_settle_names(m);
    arena_free(&scratch);
}
