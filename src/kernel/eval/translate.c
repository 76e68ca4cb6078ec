/* A kernel's loops as operations, with their accumulators and their shares of a task. */
#include "kernel/eval/translator.h"

#include "runtime/host.h"

enum { FRAME_BYTES = 64 << 10 }; /* Blocks are made smaller until the registers fit in this. */

static void translate_statements(Translator *t, const Loop *loop, bool once);

static void open_scope(Translator *t)
{
    Scope *scope = NEW(t->scratch, Scope);
    *scope = (Scope){t->scope, t->scope->depth + 1, {0}};
    t->scope = scope;
}

/* Puts the open scope, under its head, into the one around it. */
static void close_scope(Translator *t, Op head)
{
    OpVec body = t->scope->ops;
    t->scope = t->scope->outer;
    head.body = (int32_t)body.count;
    VEC_PUSH(t->scratch, &t->scope->ops, head);
    FOR_EACH(op, body)
        VEC_PUSH(t->scratch, &t->scope->ops, *op);
}

static void assign(Translator *t, Register to, Register from, int lanes)
{
    emit_into(t, to, (Op){primitive_copy, .lanes = lanes, .with = {to.lane_bytes}},
              REGISTERS(to.varies ? emit_varying(t, from) : from));
}

/* A new register that starts as `initial`, and may then be changed. */
static Register variable_new(Translator *t, Register initial, bool varies)
{
    Register variable = register_new(t, initial.lane_bytes, varies);
    assign(t, variable, initial, varies && !t->in_blocks ? t->block : 0);
    return variable;
}

/* What depends on a variable must stay in the scope where that changes. */
static Register here(Translator *t, Register variable)
{
    variable.scope = t->scope;
    return variable;
}

static bool varies(const Translator *t, const Node *n)
{
    return t->in_blocks && n->loops & t->in_blocks->loops;
}

static Nodes fold_part(const Node *fold, int part) /* Initial values, states, or next values. */
{
    int64_t count = fold->kind == NODE_FOLD ? fold->operands.count / 3 : 0;
    return (Nodes){fold->operands.at + part * count, count};
}

static void start_owner(Translator *t, const Loop *loop, const Node *n)
{
    if (n->kind == NODE_REDUCE)
        t->values[n->id] =
            variable_new(t, value_of(t, n->operands.at[1]), loop->vectors || varies(t, n));
    Nodes initial = fold_part(n, 0), states = fold_part(n, 1);
    for (int64_t i = 0; i < states.count; i++)
        t->values[states.at[i]->id] = variable_new(t, value_of(t, initial.at[i]), varies(t, n));
}

/* total = total op x. The last operation that this takes writes straight to the total. */
static void accumulate(Translator *t, const Node *n, Register total, Register x)
{
    emit_operation(t, n, REGISTERS(here(t, total), x));
    VEC_LAST(&t->scope->ops).out = total.number;
}

/* A loop in blocks has a total for each lane. Those past a short block's end must not change. */
static void advance_reduction(Translator *t, const Loop *loop, const Node *n)
{
    Register x = value_of(t, n->operands.at[0]);
    if (loop->vectors && index_extent(loop->counter) % SMALLEST_BLOCK) {
        Register padded = register_new(t, x.lane_bytes, true);
        emit_into(t, padded, (Op){primitive_pad, .with = {x.lane_bytes}},
                  REGISTERS(emit_varying(t, x), emit_varying(t, value_of(t, n->operands.at[1]))));
        x = padded;
    }
    accumulate(t, n, t->values[n->id], x);
}

/* All of the next state is read before any is assigned. */
static void advance_fold(Translator *t, const Node *n)
{
    Nodes states = fold_part(n, 1), next = fold_part(n, 2);
    Register *values = NEW_ARRAY(t->scratch, Register, next.count);
    for (int64_t i = 0; i < next.count; i++) {
        values[i] = value_of(t, next.at[i]);
        for (int64_t k = 0; k < i; k++)
            if (values[i].number == t->values[states.at[k]->id].number)
                values[i] = variable_new(t, values[i], values[i].varies);
    }
    for (int64_t i = 0; i < next.count; i++)
        assign(t, t->values[states.at[i]->id], values[i], 0);
}

/* Adds the upper half of the lanes to the lower, until one is left. */
static void fold_lanes(Translator *t, const Loop *loop, const Node *n)
{
    Register total = t->values[n->id];
    for (int half = t->block / 2; half; half /= 2) {
        if (half >= index_extent(loop->counter))
            continue;
        int64_t first = t->scope->ops.count;
        Register upper = register_new(t, total.lane_bytes, true);
        emit_into(t, upper, (Op){primitive_copy, .with = {total.lane_bytes, half}},
                  REGISTERS(total));
        accumulate(t, n, total, upper);
        while (first < t->scope->ops.count)
            t->scope->ops.at[first++].lanes = half;
    }
}

/* The result gets a register that no operation inside the loop has named. */
static void finish_reduction(Translator *t, const Loop *loop, const Node *n)
{
    if (loop->vectors)
        fold_lanes(t, loop, n);
    t->values[n->id] = variable_new(t, t->values[n->id], varies(t, n));
}

static Op loop_head(const Translator *t, const Loop *loop)
{
    const Index *counter = loop->counter;
    Op head = {loop->shared ? primitive_shared_loop : primitive_loop,
               .out = t->counters[counter->depth].number,
               .with = {counter->low, counter->high + 1, loop->vectors ? t->block : 1}};
    if (loop->iteration == ITERATE_ROWS || loop->iteration == ITERATE_COLUMNS) {
        head.run = primitive_given_loop;
        head.with[0] = loop->iteration == ITERATE_COLUMNS;
    }
    return head;
}

static void translate_loop(Translator *t, const Loop *loop, bool once)
{
    FOR_EACH(owner, loop->owners)
        start_owner(t, loop, *owner);
    open_scope(t);
    t->counters[loop->counter->depth] = register_new(t, sizeof(int64_t), false);
    Op head = loop_head(t, loop);
    t->in_blocks = loop->vectors ? loop->counter : t->in_blocks;
    FOR_EACH(owner, loop->owners) {
        Nodes states = fold_part(*owner, 1);
        FOR_EACH(state, states)
            t->values[(*state)->id].scope = t->scope;
    }
    translate_statements(t, loop, once || loop->shared);
    FOR_EACH(owner, loop->owners) {
        if ((*owner)->kind == NODE_REDUCE)
            advance_reduction(t, loop, *owner);
        else
            advance_fold(t, *owner);
    }
    t->in_blocks = loop->vectors ? NULL : t->in_blocks;
    close_scope(t, head);
    FOR_EACH(owner, loop->owners)
        if ((*owner)->kind == NODE_REDUCE)
            finish_reduction(t, loop, *owner);
}

static void translate_node(Translator *t, const Node *n)
{
    if (n->kind == NODE_STORE) {
        emit_store(t, n);
    } else if (n->kind == NODE_RESULT) {
        Register state = value_of(t, fold_part(n->operands.at[0], 1).at[n->number]);
        t->values[n->id] = variable_new(t, state, state.varies);
    } else if (n->kind == NODE_OP) {
        Register operands[3];
        for (int64_t i = 0; i < n->operands.count; i++)
            operands[i] = value_of(t, n->operands.at[i]);
        t->values[n->id] = emit_operation(t, n, (Registers){operands, n->operands.count});
    } else {
        t->values[n->id] = emit_indexed(t, n);
    }
}

/* `once` says that only one task gets here for each element. */
static void translate_statements(Translator *t, const Loop *loop, bool once)
{
    FOR_EACH(statement, loop->statements) {
        bool first_only = !once && statement_is_for_one_task(statement);
        if (first_only)
            open_scope(t);
        if (statement->loop)
            translate_loop(t, statement->loop, once || first_only);
        else
            translate_node(t, statement->node);
        if (first_only)
            close_scope(t, (Op){.run = primitive_first_task});
    }
}

static const Primitives *primitives_for(UNUSED int vector_bytes)
{
#ifdef __x86_64__
    int64_t usable = min64(vector_bytes, runtime_vector_bytes());
    if (usable > 16)
        return usable == 32 ? &primitives_avx2 : &primitives_avx512;
#endif
    return &primitives_portable;
}

const Evaluator *evaluator_new(Arena *arena, const Kernel *kernel, int vector_bytes)
{
    Evaluator *e = NEW(arena, Evaluator);
    for (int block = kernel->lanes; !e->frame_bytes; block /= 2) {
        Arena scratch = {0};
        Scope root = {0};
        Translator t = {arena,
                        &scratch,
                        primitives_for(vector_bytes),
                        block,
                        &root,
                        &root,
                        .pure = {.arena = &scratch},
                        .values = NEW_ARRAY(&scratch, Register, kernel->node_count)};
        register_new(&t, 0, false); /* Number 0 stands for none. */
        translate_statements(&t, kernel->body, kernel->tasks == 1);
        int64_t bytes = registers_allocate(&scratch, root.ops, ints_of(t.register_bytes));
        if (bytes <= FRAME_BYTES || block == SMALLEST_BLOCK)
            *e = (Evaluator){{COPY_ARRAY(arena, root.ops.at, root.ops.count), root.ops.count},
                             bytes,
                             kernel->tasks};
        arena_free(&scratch);
    }
    return e;
}
