/* Loads and stores as C, in each of the ways that tune.h names, and indices as vectors. */
#include "cpu/printer.h"
#include "cpu/tune.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *array_name(Printer *p, const Node *access)
{
    int64_t i = 0;
    while (i < p->arrays.count && p->arrays.at[i]->number != access->number)
        i++;
    if (i == p->arrays.count)
        VEC_PUSH(p->arena, &p->arrays, access);
    return TEXT(p, "a%d", access->number);
}

const char *printer_element(Lane at, const Node *access)
{
    return TEXT(at.p, "%s[%s]", array_name(at.p, access), printer_index(at, access->index));
}

/* Gives an expression a name, so that it can be an operand. */
static const char *temporary(Printer *p, Type type, const char *text)
{
    const char *name = TEXT(p, "t%d", ++p->last_number);
    printer_line(p, "%s %s = %s;", printer_carrier(p, type, true), name, text);
    return name;
}

static const char *with_constant(Printer *p, Opcode op, Type type, const char *x, int64_t value)
{
    Node constant = {NODE_CONSTANT, .type = type};
    element_set_int(type, constant.bits, 0, value);
    const Node n = {NODE_OP, type, op, .operands = NODES(&constant, &constant)};
    const char *operands[] = {x, printer_value(p, &constant, true, 0)};
    return temporary(p, type, spell_op(printer_speller(p, true), &n, operands));
}

/* A value is clamped in its own type, and then fits. */
static const char *atom_vector(Printer *p, const Index *atom, int part)
{
    const Node *value = atom->value;
    if (atom->kind == INDEX_COUNTER)
        return TEXT(p, "((s32)%s + %s)", printer_index((Lane){p, part, 0}, atom),
                    printer_ramp(p, TYPE_S32, 1));
    Type type = value && type_bits(value->type) >= 32 ? value->type : TYPE_S32;
    const char *x = temporary(p, type,
                              value ? TEXT(p, "(%s)%s", printer_carrier(p, type, true),
                                           printer_value(p, value, true, part))
                                    : printer_index_vector(p, atom->operand, part));
    if (atom->divisor)
        return with_constant(p, atom->kind == INDEX_DIV ? OP_DIVIDE : OP_REMAINDER, type, x,
                             atom->divisor);
    if (atom->low > 0 || type_is(type, CLASS_SIGNED))
        x = with_constant(p, OP_MAXIMUM, type, x, atom->low);
    x = with_constant(p, OP_MINIMUM, type, x, atom->high);
    return TEXT(p, "__builtin_convertvector(%s, %s)", x, printer_carrier(p, TYPE_S32, true));
}

static const char *varying_terms(Printer *p, const Index *x, int part)
{
    const char *sum = NULL;
    FOR_EACH(term, x->terms) {
        if (!(term->atom->loops & p->vector->loops))
            continue;
        const char *text = atom_vector(p, term->atom, part);
        text = term->scale == 1 ? text : TEXT(p, "%" PRId64 " * %s", term->scale, text);
        sum = sum ? TEXT(p, "%s + %s", sum, text) : text;
    }
    return sum;
}

/* The rest of an index, as a scalar. */
static const char *uniform_terms(Printer *p, const Index *x)
{
    VEC(Term) terms = {0};
    FOR_EACH(term, x->terms)
        if (!(term->atom->loops & p->vector->loops))
            VEC_PUSH(p->arena, &terms, *term);
    return printer_index((Lane){p, 0, 0},
                         &(Index){.constant = x->constant, .terms = {terms.at, terms.count}});
}

const char *printer_index_vector(Printer *p, const Index *x, int part)
{
    return TEXT(p, "(s32)(%s) + %s", uniform_terms(p, x), varying_terms(p, x, part));
}

/* Lane i of the result is lane from[i] of the vectors, which are taken end to end. */
static const char *pick(Printer *p, Type type, const char *const *vectors, int count,
                        const int *from)
{
    int lanes = p->kernel->lanes, step[MAX_LANES];
    const char *picked = vectors[0];
    for (int next = count > 1; next < count; next++) {
        for (int lane = 0; lane < lanes; lane++)
            step[lane] = from[lane] / lanes == next && next ? lanes + from[lane] % lanes
                         : next <= 1                        ? from[lane] % lanes
                                                            : lane;
        picked = spell_shuffle(printer_speller(p, true), type, picked, vectors[next], step);
    }
    return picked;
}

/* The last of the vectors steps back, so that they span the elements exactly. */
static const char *load_picked(Printer *p, const Node *n, int part, int64_t stride)
{
    int lanes = p->kernel->lanes, count = (int)llabs(stride), from[MAX_LANES];
    int last_start = (lanes - 1) * count + 1 - lanes;
    const char *lowest = printer_element((Lane){p, part, stride < 0 ? lanes - 1 : 0}, n);
    const char *vectors[MAX_INTERLEAVED];
    for (int i = 0; i < count; i++)
        vectors[i] =
            spell_load(printer_speller(p, true), n->type,
                       TEXT(p, "&%s + %d", lowest, i + 1 < count ? i * lanes : last_start));
    for (int lane = 0; lane < lanes; lane++) {
        int at = (stride < 0 ? lanes - 1 - lane : lane) * count;
        from[lane] = at < (count - 1) * lanes ? at : at - last_start + (count - 1) * lanes;
    }
    return pick(p, n->type, vectors, count, from);
}

static const char *load_gathered(Printer *p, const Node *n, int part)
{
    Speller s = printer_speller(p, true);
    const char *offsets = temporary(p, TYPE_S32, varying_terms(p, n->index, part));
    const char *wide = spell_carrier(s, type_bits(n->type) == 64 ? TYPE_S64 : TYPE_S32);
    return TEXT(p, "(%s)%s(&%s[%s], __builtin_convertvector(%s, %s), %s(%d))",
                spell_carrier(s, n->type), spell_function(s, "gather", n->type), array_name(p, n),
                uniform_terms(p, n->index), offsets, wide,
                spell_function(s, "first_lanes", n->type), printer_lanes_used(p, part));
}

static const char *load_clamped(Printer *p, const Node *n, int part)
{
    Speller s = printer_speller(p, true);
    const Index *ramp = clamped_ramp(n->index, p->vector);
    return TEXT(p, "(%s)%s(%s, %s, %s, %" PRId64 ", %" PRId64 ")", spell_carrier(s, n->type),
                spell_function(s, "load_clamped", n->type), array_name(p, n),
                uniform_terms(p, n->index), printer_index((Lane){p, part, 0}, ramp->operand),
                ramp->low, ramp->high);
}

const char *printer_vector_load(Printer *p, const Loop *loop, const Node *n, int part)
{
    Speller s = printer_speller(p, true);
    Move move = move_of(p->kernel, loop, p->vector_loop, n);
    int used = printer_lanes_used(p, part);
    int64_t stride;
    index_stride(n->index, p->vector->depth, &stride);
    const char *first = TEXT(p, "&%s", printer_element((Lane){p, part, 0}, n));
    if (move == MOVE_WHOLE && used == s.lanes)
        return spell_load(s, n->type, first);
    if (move == MOVE_WHOLE && spell_moves_as_float(n->type))
        return TEXT(p, "(%s)%s(%s, %d)", spell_carrier(s, n->type),
                    spell_function(s, "load_first", n->type), first, used);
    if (move == MOVE_PICKED && used == s.lanes)
        return load_picked(p, n, part, stride);
    if (move == MOVE_CLAMPED && used == s.lanes)
        return load_clamped(p, n, part);
    if (move == MOVE_TRANSPOSED)
        return TEXT(p, "%s[i%d]", printer_variable(p, "square", n, 0), loop->outer->counter->depth);
    return move == MOVE_GATHERED ? load_gathered(p, n, part) : printer_lane_by_lane(p, n, part);
}

void print_transposed_loads(Printer *p, const Loop *loop)
{
    Speller s = printer_speller(p, true);
    FOR_EACH(inner, loop->statements) {
        const Loop *vector = inner->loop;
        for (int64_t i = 0; vector && vector->vectors && i < vector->statements.count; i++) {
            const Node *n = vector->statements.at[i].node;
            if (!n || n->kind != NODE_LOAD || vector->statements.at[i].prefetches ||
                move_of(p->kernel, vector, vector, n) != MOVE_TRANSPOSED)
                continue;
            const char *square = printer_variable(p, "square", n, 0);
            int row = vector->counter->depth;
            printer_line(p, "%s %s[%d];", spell_carrier(s, n->type), square, s.lanes);
            printer_line(p, "_Pragma(\"GCC unroll 16\")");
            printer_line(p, "for (s64 i%d = 0, i%d = 0; i%d < %d; i%d++)", loop->counter->depth,
                         row, row, s.lanes, row);
            printer_line(
                p, "    %s[i%d] = %s;", square, row,
                spell_load(s, n->type, TEXT(p, "&%s", printer_element((Lane){p, 0, 0}, n))));
            printer_line(p, "%s(%s);", spell_function(s, "transpose", n->type), square);
        }
    }
}

/* Replaces `count` vectors by those that have lane 0 of each in turn, then lane 1, and so on. An
 * even number takes one round of shuffles after its even and its odd members have had theirs. */
static void interleave(Printer *p, Type type, const char **vectors, int count)
{
    int lanes = p->kernel->lanes, ways = count % 2 ? count : 2, each = count / ways,
        from[MAX_LANES];
    const char *groups[MAX_INTERLEAVED][MAX_INTERLEAVED], *column[MAX_INTERLEAVED];
    for (int way = 0; way < ways; way++) {
        for (int i = 0; i < each; i++)
            groups[way][i] = vectors[i * ways + way];
        if (each > 1)
            interleave(p, type, groups[way], each);
    }
    for (int made = 0; made < count; made++) {
        for (int way = 0; way < ways; way++)
            column[way] = groups[way][made / ways];
        for (int lane = 0, at = made % ways * lanes; lane < lanes; lane++, at++)
            from[lane] = at % ways * lanes + at / ways;
        vectors[made] = temporary(p, type, pick(p, type, column, ways, from));
    }
}

/* Stores come last in a loop, so any of them can do the work of all: the one at the lowest address.
 */
static void store_interleaved(Printer *p, const Loop *loop, const Node *n, int part)
{
    const Node *stores[MAX_INTERLEAVED];
    const char *vectors[MAX_INTERLEAVED];
    int64_t count;
    index_stride(n->index, p->vector->depth, &count);
    if (!find_interleaved(loop, n, count, stores) || stores[0] != n)
        return;
    for (int i = 0; i < count; i++)
        vectors[i] = printer_value(p, stores[i]->operands.at[0], true, part);
    interleave(p, n->type, vectors, (int)count);
    for (int i = 0; i < count; i++)
        printer_line(p, "%s;",
                     spell_store(printer_speller(p, true), n->type,
                                 TEXT(p, "&%s + %d", printer_element((Lane){p, part, 0}, n),
                                      i * p->kernel->lanes),
                                 vectors[i]));
}

/* NULL if it must go lane by lane. */
static const char *store_whole(Printer *p, const Node *n, int part)
{
    Speller s = printer_speller(p, true);
    const char *first = TEXT(p, "&%s", printer_element((Lane){p, part, 0}, n));
    const char *value = printer_value(p, n->operands.at[0], true, part);
    int used = printer_lanes_used(p, part);
    if (used == s.lanes)
        return spell_store(s, n->type, first, value);
    if (!spell_moves_as_float(n->type))
        return NULL;
    return TEXT(p, "%s(%s, (%s)%s, %d)", spell_function(s, "store_first", n->type), first,
                spell_carrier(s, type_bits(n->type) == 64 ? TYPE_F64 : TYPE_F32), value, used);
}

void print_store(Printer *p, const Loop *loop, const Node *n, int part)
{
    const Node *condition = n->operands.at[1];
    bool vector = printer_varies(p, n);
    Move move = vector ? move_of(p->kernel, loop, p->vector_loop, n) : MOVE_BY_LANE;
    if (move == MOVE_INTERLEAVED && printer_lanes_used(p, part) == p->kernel->lanes) {
        store_interleaved(p, loop, n, part);
        return;
    }
    const char *whole = move == MOVE_WHOLE ? store_whole(p, n, part) : NULL;
    for (int lane = 0; lane < (vector && !whole ? printer_lanes_used(p, part) : 1); lane++) {
        Lane at = {p, part, lane};
        p->single_lanes += lane > 0;
        const char *store = whole ? whole
                                  : TEXT(p, "%s = %s", printer_element(at, n),
                                         printer_scalar(at, n->operands.at[0]));
        if (condition->kind == NODE_CONSTANT)
            printer_line(p, "%s;", store);
        else
            printer_line(p, "if (%s) %s;", printer_scalar(at, condition), store);
    }
}
