#include "inspect/figure.h"

#include "inspect/describe.h"
#include "verify/verify.h"

#include <math.h>
#include <stdlib.h>

const char *const figure_names[FIGURE_KINDS] = {
    "instructions", "collectives",      "unknown-loops", "flops",         "transcendentals",
    "bytes",        "collective-bytes", "peak-memory",   "donated-bytes",
};

/* Takes a leading element type off the name. */
static Type read_type(Str *name)
{
    Str word = {name->at, 0};
    while (word.count < name->count && name->at[word.count] != ' ')
        word.count++;
    Type type = type_named(word);
    if (type == TYPE_COUNT || !type_is(type, CLASS_ANY))
        return TYPE_COUNT;
    while (word.count < name->count && name->at[word.count] == ' ')
        word.count++;
    *name = (Str){name->at + word.count, name->count - word.count};
    return type;
}

bool figure_named(Figure *figure, Str name, Suggestion *near)
{
    *figure = figure_of_kind(FIGURE_INSTRUCTIONS);
    figure->type = read_type(&name);
    *near = (Suggestion){.word = name};
    if (figure->type != TYPE_COUNT && !name.count)
        return true;
    for (FigureKind kind = 0; figure->type == TYPE_COUNT && kind < FIGURE_KINDS; kind++) {
        if (str_is(name, figure_names[kind])) {
            figure->kind = kind;
            return true;
        }
        suggest_consider(near, figure_names[kind]);
    }
    if (str_ends_with(name, "-bytes")) {
        figure->kind = FIGURE_COLLECTIVE_BYTES;
        name.count -= (int64_t)strlen("-bytes");
    }
    figure->op = op_named(name);
    for (Opcode op = 0; op < OP_COUNT; op++)
        suggest_consider(near, op_name(op));
    return figure->op != OP_COUNT &&
           (figure->kind == FIGURE_INSTRUCTIONS || op_has(figure->op, TRAIT_COLLECTIVE));
}

static bool holds_type(const Shape *shape, Type type)
{
    FOR_EACH(element, shape->elements)
        if (holds_type(*element, type))
            return true;
    return shape->type == type;
}

static bool has_type(Figure figure, const Instr *in)
{
    Opcode op = figure.op;
    if (op == in->op &&
        (op == OP_DOT || op == OP_RAGGED_DOT || op == OP_SCALED_DOT || op == OP_CONVOLUTION))
        return holds_type(in->operands[0]->shape, figure.type) ||
               holds_type(in->operands[1]->shape, figure.type);
    /* An array in a tuple has been counted where it was made. */
    return (op != OP_COUNT || in->op != OP_TUPLE) && holds_type(in->shape, figure.type);
}

static double instr_share(Figure figure, const Stats *s, const Instr *in)
{
    Opcode op = instr_stated_op(in);
    if ((figure.op != OP_COUNT && op != figure.op && opcode_without_start(op) != figure.op) ||
        (figure.type != TYPE_COUNT && !has_type(figure, in)))
        return 0;
    if (figure.kind <= FIGURE_COLLECTIVES)
        return figure.kind == FIGURE_INSTRUCTIONS ||
               (op_has(op, TRAIT_COLLECTIVE) && !op_has(op, TRAIT_FINISHES));
    Cost cost = {0};
    cost_add(&cost, stats_own_cost(s, in, true), s->costs.runs[in->parent->id]);
    return (double[]){cost.flops, cost.transcendentals, cost.bytes,
                      cost.collective_bytes}[figure.kind - FIGURE_FLOPS];
}

static Shares list_shares(Arena *arena, Figure figure, const Stats *s)
{
    Shares shares = {0};
    if (figure.kind == FIGURE_PEAK_MEMORY) {
        FOR_EACH(v, s->live)
            VEC_PUSH(arena, &shares, {(*v)->instr, *v, (double)(*v)->bytes});
    } else if (figure.kind == FIGURE_DONATED_BYTES) {
        FOR_EACH(d, s->donations)
            VEC_PUSH(arena, &shares,
                     {d->parameter->instr, d->parameter, (double)d->parameter->bytes});
    } else if (figure.kind == FIGURE_UNKNOWN_LOOPS) {
        FOR_EACH(loop, s->costs.unknown_loops)
            VEC_PUSH(arena, &shares, {*loop, .amount = 1});
    } else {
        FOR_EACH(in, s->instrs) {
            double amount = instr_share(figure, s, *in);
            if (amount > 0)
                VEC_PUSH(arena, &shares, {*in, .amount = amount});
        }
    }
    return shares;
}

/* In the totals of cost only a conditional's dearest branch counts, so those are no sums. */
double figure_measure(Figure figure, const Stats *stats)
{
    Cost total = stats->total;
    double totals[] = {total.flops, total.transcendentals, total.bytes, total.collective_bytes};
    if (figure.kind >= FIGURE_FLOPS && figure.kind <= FIGURE_COLLECTIVE_BYTES &&
        figure.op == OP_COUNT && figure.type == TYPE_COUNT)
        return totals[figure.kind - FIGURE_FLOPS];
    Arena arena = {0};
    Shares shares = list_shares(&arena, figure, stats);
    double sum = 0;
    FOR_EACH(share, shares)
        sum += share->amount;
    arena_free(&arena);
    return sum;
}

const char *figure_text(Arena *arena, Figure figure, double value)
{
    return (figure.kind >= FIGURE_BYTES ? describe_bytes : describe_count)(arena, value);
}

/* What shares of two modules must have in common to cancel. Lines move with any edit above them, so
 * they are tried first and then given up; so are names. */
typedef enum { ALIKE_IN_LINE, ALIKE_IN_NAME, ALIKE_IN_SHAPE, LIKENESSES } Likeness;

static double *balance_of(Map *balances, const Share *share, Likeness likeness)
{
    const Instr *in = share->instr;
    const Metadata *metadata = attr(in, ATTR_METADATA).metadata;
    Buf key = {0};
    buf_text(&key, op_name(in->op));
    buf_text(&key, shape_text(balances->arena, share->value ? share->value->shape : in->shape));
    if (likeness <= ALIKE_IN_NAME && metadata)
        buf_str(&key, metadata->op_name);
    if (likeness == ALIKE_IN_LINE)
        describe_user_line(&key, in, false);
    if (likeness == ALIKE_IN_LINE && in->op == OP_PARAMETER)
        buf_int(&key, attr_int(in, ATTR_NUMBER));
    void **slot = map_str_slot(balances, str_of(buf_finish(&key, balances->arena)));
    return *slot = *slot ? *slot : NEW(balances->arena, double);
}

static void cancel(Shares sides[2], Likeness likeness)
{
    Arena arena = {0};
    Map offered = {.arena = &arena}, taken = {.arena = &arena};
    FOR_EACH(share, sides[1])
        if (share->amount > 0)
            *balance_of(&offered, share, likeness) += share->amount;
    for (int side = 0; side < 2; side++) {
        FOR_EACH(share, sides[side]) {
            if (!(share->amount > 0))
                continue;
            double *balance = balance_of(side ? &taken : &offered, share, likeness);
            double amount = fmin(*balance, share->amount);
            *balance -= amount;
            share->amount -= amount;
            if (!side)
                *balance_of(&taken, share, likeness) += amount;
        }
    }
    arena_free(&arena);
}

/* Ties keep their order. */
static int largest_first(const void *a, const void *b)
{
    const Share *x = *(const Share *const *)a, *y = *(const Share *const *)b;
    return x->amount > y->amount ? -1 : x->amount < y->amount ? 1 : (x > y) - (x < y);
}

Shares figure_shares(Arena *arena, Figure figure, const Stats *stats, const Stats *other)
{
    Shares sides[2] = {list_shares(arena, figure, stats),
                       other ? list_shares(arena, figure, other) : (Shares){0}};
    for (Likeness likeness = 0; other && likeness < LIKENESSES; likeness++)
        cancel(sides, likeness);
    VEC(const Share *) left = {0};
    FOR_EACH(share, sides[0])
        if (share->amount > 0)
            VEC_PUSH(arena, &left, share);
    if (left.count)
        qsort(left.at, left.count, sizeof *left.at, largest_first);
    Shares sorted = {0};
    FOR_EACH(share, left)
        VEC_PUSH(arena, &sorted, **share);
    return sorted;
}

void share_print(Buf *out, const Share *share)
{
    if (share->value) {
        describe_value(out, share->value);
        buf_text(out, " = ");
        shape_print(out, share->value->shape, false);
        buf_printf(out, " %s", op_name(share->instr->op));
    } else {
        describe_instr(out, share->instr);
    }
    if (!share->value || share->instr->op != OP_PARAMETER)
        describe_origin(out, share->instr);
}
