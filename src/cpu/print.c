#include "cpu/print.h"

#include "cpu/pack.h"
#include "cpu/spell.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    Buf *out;
    Arena *arena;
    const Kernel *kernel;
    bool in_place;
    int indent;
    int *numbers, last_number; /* Of variables, by node id, in order of appearance. */
    VEC(const Node *) arrays;  /* An access to each array that it uses. */
    bool once;                 /* Only one task gets here for each element. */
    /* Inside a loop that runs in vectors: its counter, and how many elements this pass handles. */
    const Index *vector;
    int64_t elements;
} Printer;

/* One vector of those that an iteration handles, and perhaps one lane of it. */
typedef struct {
    Printer *p;
    int part, lane;
} Lane;

#define TEXT(p, ...) arena_printf((p)->arena, __VA_ARGS__)

PRINTF_LIKE(2) static void line(Printer *p, const char *format, ...)
{
    p->indent -= format[0] == '}';
    buf_repeat(p->out, ' ', 4 * p->indent);
    va_list args;
    va_start(args, format);
    buf_vprintf(p->out, format, args);
    va_end(args);
    p->indent += p->out->at[p->out->count - 1] == '{';
    buf_char(p->out, '\n');
}

static bool varies(const Printer *p, const Node *n)
{
    return p->vector && n->loops & p->vector->loops;
}

static Speller speller(const Printer *p, bool vector)
{
    return (Speller){p->arena, vector ? p->kernel->lanes : 0, p->kernel->mask_bits};
}

static const char *carrier(const Printer *p, Type type, bool vector)
{
    return spell_carrier(speller(p, vector), type);
}

static int part_count(const Printer *p, bool vector)
{
    return vector ? (int)((p->elements + p->kernel->lanes - 1) / p->kernel->lanes) : 1;
}

static int lanes_used(const Printer *p, int part)
{
    return (int)min64(p->elements - (int64_t)part * p->kernel->lanes, p->kernel->lanes);
}

static const char *variable(Printer *p, const char *stem, const Node *n, int part)
{
    if (!p->numbers[n->id])
        p->numbers[n->id] = ++p->last_number;
    return part ? TEXT(p, "%s%d_%d", stem, p->numbers[n->id], part)
                : TEXT(p, "%s%d", stem, p->numbers[n->id]);
}

static const char *scalar_value(Lane at, const Node *n)
{
    Printer *p = at.p;
    if (n->kind == NODE_CONSTANT)
        return spell_constant(p->arena, n);
    if (!varies(p, n))
        return variable(p, "v", n, 0);
    return TEXT(p, n->type == TYPE_PRED ? "(%s[%d] != 0)" : "%s[%d]", variable(p, "v", n, at.part),
                at.lane);
}

static const char *value(Printer *p, const Node *n, bool vector, int part)
{
    if (vector && varies(p, n))
        return variable(p, "v", n, part);
    const char *scalar = scalar_value((Lane){p, 0, 0}, n);
    return vector ? spell_splat(speller(p, true), n->type, scalar) : scalar;
}

typedef const char *AtomSpeller(const void *context, const Index *atom);

static const char *atom_spell(Arena *arena, const Index *atom, AtomSpeller *leaf,
                              const void *context)
{
    const char *x =
        atom->operand ? index_spell(arena, atom->operand, leaf, context) : leaf(context, atom);
    if (atom->kind == INDEX_COUNTER)
        return x;
    if (atom->divisor)
        return arena_printf(arena, "%s(%s, %" PRId64 ")", atom->kind == INDEX_DIV ? "DIV" : "MOD",
                            x, atom->divisor);
    return arena_printf(arena, "clamp(%s, %" PRId64 ", %" PRId64 ")", x, atom->low, atom->high);
}

const char *index_spell(Arena *arena, const Index *x, AtomSpeller *value_of, const void *context)
{
    Buf out = {0};
    FOR_EACH(term, x->terms) {
        buf_text(&out, term->scale < 0 ? (out.count ? " - " : "-") : out.count ? " + " : "");
        if (llabs(term->scale) != 1)
            buf_printf(&out, "%lld * ", llabs(term->scale));
        buf_text(&out, atom_spell(arena, term->atom, value_of, context));
    }
    if (!out.count)
        buf_int(&out, x->constant);
    else if (x->constant)
        buf_printf(&out, " %c %lld", x->constant < 0 ? '-' : '+', llabs(x->constant));
    return buf_finish(&out, arena);
}

static const char *atom_at(const void *context, const Index *atom)
{
    const Lane *at = context;
    if (atom->kind == INDEX_VALUE)
        return scalar_value(*at, atom->value);
    int shift = atom == at->p->vector ? at->part * at->p->kernel->lanes + at->lane : 0;
    return shift ? TEXT(at->p, "(i%d + %d)", atom->depth, shift) : TEXT(at->p, "i%d", atom->depth);
}

static const char *index_at(Lane at, const Index *x)
{
    return index_spell(at.p->arena, x, atom_at, &at);
}

static const char *array_name(Printer *p, const Node *access)
{
    int64_t i = 0;
    while (i < p->arrays.count && p->arrays.at[i]->number != access->number)
        i++;
    if (i == p->arrays.count)
        VEC_PUSH(p->arena, &p->arrays, access);
    return TEXT(p, "a%d", access->number);
}

static const char *element_at(Lane at, const Node *access)
{
    return TEXT(at.p, "%s[%s]", array_name(at.p, access), index_at(at, access->index));
}

/* How far apart the elements of a full vector are; 0 if it is not full, or they are irregular. */
static int64_t vector_stride(const Printer *p, const Node *access, int part)
{
    int64_t stride;
    return index_stride(access->index, p->vector->depth, &stride) &&
                   lanes_used(p, part) == p->kernel->lanes
               ? stride
               : 0;
}

/* The scalar C for a node that is not a loop or a store. */
static const char *scalar_of(Lane at, const Node *n)
{
    Printer *p = at.p;
    if (n->kind == NODE_LOAD)
        return element_at(at, n);
    if (n->kind == NODE_LANES)
        return scalar_value(at, n->operands.at[at.lane]);
    if (n->kind == NODE_INDEX)
        return TEXT(p, "(%s)(%s)", type_name(n->type), index_at(at, n->index));
    if (n->kind == NODE_GUARD)
        return TEXT(p, "%s >= 0", index_at(at, n->index));
    const char *operands[3];
    for (int64_t i = 0; i < n->operands.count; i++)
        operands[i] = scalar_value(at, n->operands.at[i]);
    return spell_op(speller(p, false), n, operands);
}

/* Lanes past the end of the loop are 0. */
static const char *lane_by_lane(Printer *p, const Node *n, int part)
{
    Buf out = {0};
    buf_printf(&out, "(%s){", carrier(p, n->type, true));
    for (int lane = 0; lane < lanes_used(p, part); lane++)
        buf_printf(&out, n->type == TYPE_PRED ? "%s-(%s)" : "%s%s", lane ? ", " : "",
                   scalar_of((Lane){p, part, lane}, n));
    buf_char(&out, '}');
    return buf_finish(&out, p->arena);
}

/* Elements in reverse, or every other one, are picked from two vectors that span them exactly. */
static const char *vector_load(Printer *p, const Node *n, int part)
{
    int64_t stride = vector_stride(p, n, part);
    if (!stride_is_short(stride))
        return lane_by_lane(p, n, part);
    Speller s = speller(p, true);
    int last = s.lanes - 1, from[MAX_LANES];
    const char *lowest = TEXT(p, "&%s", element_at((Lane){p, part, stride < 0 ? last : 0}, n));
    const char *low = spell_load(s, n->type, lowest);
    if (stride == 1)
        return low;
    for (int lane = 0; lane <= last; lane++)
        from[lane] = stride < 0 ? last - lane : 2 * lane + (2 * lane > last);
    return spell_shuffle(s, n->type, low,
                         stride < 0 ? low : spell_load(s, n->type, TEXT(p, "%s + %d", lowest, last)), from);
}

/* 0, step, 2 step, ... */
static const char *ramp(Printer *p, Type type, int64_t step)
{
    Buf out = {0};
    buf_printf(&out, "(%s){0", carrier(p, type, true));
    for (int lane = 1; lane < p->kernel->lanes; lane++)
        buf_printf(&out, ", %" PRId64, lane * step);
    buf_char(&out, '}');
    return buf_finish(&out, p->arena);
}

static const char *vector_of(Printer *p, const Node *n, int part)
{
    Lane first = {p, part, 0};
    int64_t stride;
    if (n->kind == NODE_LOAD)
        return vector_load(p, n, part);
    if (n->index && index_stride(n->index, p->vector->depth, &stride)) {
        Type type = index_type(n->index);
        const char *all = TEXT(p, "(%s)(%s) + %s", type_name(type), index_at(first, n->index),
                               ramp(p, type, stride));
        return n->kind == NODE_INDEX ? all
                                     : spell_mask(speller(p, true), type, TEXT(p, "%s >= 0", all));
    }
    if (n->kind == NODE_SHUFFLE) {
        int from[PACK_LANES];
        for (int lane = 0; lane < PACK_LANES; lane++)
            from[lane] = (int)(n->bits[0] >> 8 * lane & 255);
        const char *x = value(p, n->operands.at[0], true, part);
        return spell_shuffle(speller(p, true), n->type, x, x, from);
    }
    if (n->kind != NODE_OP || !spell_has_vector_form(n))
        return lane_by_lane(p, n, part);
    const char *operands[3];
    for (int64_t i = 0; i < n->operands.count; i++)
        operands[i] = value(p, n->operands.at[i], true, part);
    return spell_op(speller(p, true), n, operands);
}

static void define(Printer *p, const Node *n, int part, const char *text)
{
    line(p, "%s %s = %s;", carrier(p, n->type, varies(p, n)), variable(p, "v", n, part), text);
}

static void print_store(Printer *p, const Node *n, int part)
{
    const Node *stored = n->operands.at[0], *condition = n->operands.at[1];
    bool vector = varies(p, n),
         whole = vector && vector_stride(p, n, part) == 1 && !varies(p, condition);
    for (int lane = 0; lane < (vector && !whole ? lanes_used(p, part) : 1); lane++) {
        Lane at = {p, part, lane};
        const char *element = element_at(at, n);
        const char *store = whole ? spell_store(speller(p, true), n->type, TEXT(p, "&%s", element),
                                                value(p, stored, true, part))
                                  : TEXT(p, "%s = %s", element, scalar_value(at, stored));
        if (condition->kind == NODE_CONSTANT)
            line(p, "%s;", store);
        else
            line(p, "if (%s) %s;", scalar_value(at, condition), store);
    }
}

/* Where a kept value is: by counter, in an array of scalars, or else of whatever it varies as. */
static const char *kept_at(Printer *p, const Loop *loop, const Node *n, int part)
{
    const char *row = variable(p, "row", n, loop->counter == p->vector ? 0 : part);
    const Index *counter = loop->counter;
    const char *element =
        TEXT(p, "%s[%s - %" PRId64 "]", row, index_at((Lane){p, part, 0}, counter), counter->low);
    return counter == p->vector ? TEXT(p, "*(%s_at *)&%s", carrier(p, n->type, true), element)
                                : element;
}

static void print_node(Printer *p, const Loop *loop, const Step *step)
{
    const Node *n = step->node;
    bool vector = varies(p, n);
    for (int part = 0; part < part_count(p, vector); part++) {
        if (step->prefetches) {
            if (part * p->kernel->lanes * type_bytes(n->type) % CACHE_LINE == 0)
                line(p, "__builtin_prefetch(&%s + %" PRId64 ");", element_at((Lane){p, part, 0}, n), step->prefetches);
        } else if (n->kind == NODE_STORE) {
            print_store(p, n, part);
        } else if (step->reloaded) {
            define(p, n, part, kept_at(p, loop, n, part));
        } else if (n->kind == NODE_RESULT) {
            Nodes fold = n->operands.at[0]->operands;
            define(p, n, part, value(p, fold.at[fold.count / 3 + n->number], vector, part));
        } else {
            define(p, n, part, vector ? vector_of(p, n, part) : scalar_of((Lane){p, 0, 0}, n));
        }
        if (step->kept)
            line(p, "%s = %s;", kept_at(p, loop, n, part), variable(p, "v", n, part));
    }
}

/* A reduction over a loop in vectors has an accumulator for each; any other is its own. */
static void start_owner(Printer *p, const Loop *loop, const Node *n)
{
    if (n->kind == NODE_REDUCE) {
        for (int part = 0; part < loop->vectors; part++)
            line(p, "%s %s = %s;", carrier(p, n->type, true), variable(p, "sum", n, part),
                 value(p, n->operands.at[1], true, part));
        for (int part = 0; part < part_count(p, varies(p, n)) && !loop->vectors; part++)
            define(p, n, part, value(p, n->operands.at[1], varies(p, n), part));
    }
    int64_t count = n->kind == NODE_FOLD ? n->operands.count / 3 : 0;
    for (int64_t i = 0; i < count; i++) {
        const Node *state = n->operands.at[count + i];
        for (int part = 0; part < part_count(p, varies(p, state)); part++)
            define(p, state, part, value(p, n->operands.at[i], varies(p, state), part));
    }
}

static const char *combine(Printer *p, const Node *n, bool vector, const char *x, const char *y)
{
    return spell_op(speller(p, vector), n, (const char *[]){x, y});
}

static void advance_reduction(Printer *p, const Loop *loop, const Node *n)
{
    bool vector = loop->vectors || varies(p, n);
    for (int part = 0; part < part_count(p, vector); part++) {
        const char *total = variable(p, loop->vectors ? "sum" : "v", n, part);
        const char *x = value(p, n->operands.at[0], vector, part);
        if (loop->vectors && lanes_used(p, part) < p->kernel->lanes) {
            const char *used = TEXT(p, "(%s < %d)", ramp(p, TYPE_PRED, 1), lanes_used(p, part));
            Node select = {NODE_OP, n->type, OP_SELECT, .operands = n->operands};
            const char *choices[] = {TEXT(p, "((%s)%s)", carrier(p, TYPE_PRED, true), used), x,
                                     value(p, n->operands.at[1], true, part)};
            x = TEXT(p, "(%s)", spell_op(speller(p, true), &select, choices));
        }
        line(p, "%s = %s;", total, combine(p, n, vector, total, x));
    }
}

/* All of the next state is read before any is assigned. */
static void advance_fold(Printer *p, const Node *n)
{
    int64_t count = n->operands.count / 3;
    for (int64_t i = 0; i < 2 * count; i++) {
        const Node *state = n->operands.at[count + i % count];
        bool vector = varies(p, state);
        for (int part = 0; part < part_count(p, vector); part++) {
            const char *next = variable(p, "next", state, part);
            if (i < count)
                line(p, "%s %s = %s;", carrier(p, state->type, vector), next,
                     value(p, n->operands.at[2 * count + i], vector, part));
            else
                line(p, "%s = %s;", variable(p, "v", state, part), next);
        }
    }
}

/* Combines the accumulators, and then the halves of the one that is left. */
static void finish_reduction(Printer *p, const Loop *loop, const Node *n)
{
    const char *total = variable(p, "sum", n, 0);
    for (int part = 1; part < loop->vectors; part++)
        line(p, "%s = %s;", total, combine(p, n, true, total, variable(p, "sum", n, part)));
    for (int half = p->kernel->lanes / 2; half; half /= 2) {
        int from[MAX_LANES];
        for (int lane = 0; lane < p->kernel->lanes; lane++)
            from[lane] = lane ^ half;
        const char *other = spell_shuffle(speller(p, true), n->type, total, total, from);
        line(p, "%s = %s;", total, combine(p, n, true, total, other));
    }
    define(p, n, 0, TEXT(p, n->type == TYPE_PRED ? "%s[0] != 0" : "%s[0]", total));
}

static void print_steps(Printer *p, const Loop *loop);

static void print_iteration(Printer *p, const Loop *loop, int64_t elements)
{
    Printer outside = *p;
    if (loop->vectors) {
        p->vector = loop->counter;
        p->elements = elements;
    }
    p->once |= loop->shared;
    print_steps(p, loop);
    FOR_EACH(owner, loop->owners) {
        if ((*owner)->kind == NODE_REDUCE)
            advance_reduction(p, loop, *owner);
        else if ((*owner)->kind == NODE_FOLD)
            advance_fold(p, *owner);
    }
    line(p, "}");
    p->vector = outside.vector;
    p->elements = outside.elements;
    p->once = outside.once;
}

/* Where the iterations of a task begin or end. */
static const char *share_of(Printer *p, const Loop *loop, int64_t trips, const char *task)
{
    const char *bound =
        TEXT(p, "DIV(%" PRId64 " * %s, %" PRId64 ")", trips, task, p->kernel->tasks);
    if (loop->vectors)
        bound = TEXT(p, "%s * %" PRId64, bound, loop_step(p->kernel, loop));
    return loop->counter->low ? TEXT(p, "%s + %" PRId64, bound, loop->counter->low) : bound;
}

/* Elements left over after the whole iterations go in a second copy of the body. Where doing some
 * again does no harm, the last iteration steps back to cover them instead. */
static void print_iterations(Printer *p, const Loop *loop)
{
    const Index *counter = loop->counter;
    int d = counter->depth;
    int64_t step = loop_step(p->kernel, loop), trips = index_extent(counter) / step;
    int64_t left = index_extent(counter) % step, whole_end = counter->low + trips * step;
    bool steps_back = left && trips && !loop->reduces && !p->in_place;
    const char *begin = TEXT(p, "%" PRId64, counter->low), *is_last = "";
    const char *end = TEXT(p, "%" PRId64, whole_end + steps_back);
    if (loop->shared) {
        begin = share_of(p, loop, trips + steps_back, "begin");
        end = share_of(p, loop, trips + steps_back, "end");
        is_last = TEXT(p, "if (end == %" PRId64 ") ", p->kernel->tasks);
    } else if (loop->iteration == ITERATE_ROWS) {
        begin = "row_begin";
        end = "row_end";
    } else if (loop->iteration == ITERATE_COLUMNS) {
        begin = "column_begin";
        end = left ? TEXT(p, "column_end - %" PRId64, step - 1) : "column_end";
        is_last = TEXT(p, "if (column_end > %" PRId64 ") ", whole_end);
    }
    if (trips) {
        char name = steps_back ? 'j' : 'i';
        line(p, "for (s64 %c%d = %s; %c%d < %s; %c%d += %" PRId64 ") {", name, d, begin, name, d,
             end, name, d, step);
        if (steps_back)
            line(p, "s64 i%d = clamp(j%d, j%d, %" PRId64 ");", d, d, d, counter->high + 1 - step);
        print_iteration(p, loop, step);
    }
    if (left && !steps_back) {
        line(p, "%s{", is_last);
        line(p, "UNUSED const s64 i%d = %" PRId64 ";", d, whole_end);
        print_iteration(p, loop, left);
    }
}

static void print_loop(Printer *p, const Loop *loop)
{
    FOR_EACH(step, loop->steps)
        for (int part = 0; step->kept && part < part_count(p, varies(p, step->node)); part++)
            line(p, "%s %s[%" PRId64 "];", carrier(p, step->node->type, varies(p, step->node)),
                 variable(p, "row", step->node, part),
                 index_extent(loop->counter) + (varies(p, step->node) ? 0 : p->kernel->lanes));
    FOR_EACH(owner, loop->owners)
        start_owner(p, loop, *owner);
    print_iterations(p, loop);
    FOR_EACH(owner, loop->owners)
        if (loop->vectors && (*owner)->kind == NODE_REDUCE)
            finish_reduction(p, loop, *owner);
}

static bool has_shared_loop(const Loop *loop)
{
    FOR_EACH(step, loop->steps)
        if (step->loop && has_shared_loop(step->loop))
            return true;
    return loop->shared;
}

static void print_steps(Printer *p, const Loop *loop)
{
    FOR_EACH(step, loop->steps) {
        /* Stores that tasks do not share are left to the first. */
        bool first_only =
            !p->once && (step->loop ? loop_only_stores(step->loop) && !has_shared_loop(step->loop)
                                    : step->node->kind == NODE_STORE);
        if (first_only)
            line(p, "if (begin == 0) {");
        p->once |= first_only;
        if (step->loop)
            print_loop(p, step->loop);
        else
            print_node(p, loop, step);
        p->once &= !first_only;
        if (first_only)
            line(p, "}");
    }
}

void kernel_print(Buf *out, Arena *arena, const Kernel *kernel, bool in_place)
{
    Buf body = {0};
    Printer p = {&body,
                 arena,
                 kernel,
                 in_place,
                 .indent = 1,
                 .once = kernel->tasks == 1,
                 .numbers = NEW_ARRAY(arena, int, kernel->node_count)};
    print_steps(&p, kernel->body);
    buf_text(out, "{\n");
    FOR_EACH(access, p.arrays)
        buf_printf(out, "    %s *a%d = ((void **)env)[%d];\n", type_name((*access)->type),
                   (*access)->number, (*access)->number);
    buf_str(out, buf_view(&body));
    buf_text(out, "}\n");
    buf_free(&body);
}
