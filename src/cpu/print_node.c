/* The statements for single nodes. */
#include "cpu/pack.h"
#include "cpu/printer.h"
#include "cpu/tune.h"

#include <inttypes.h>
#include <stdlib.h>

void printer_line(Printer *p, const char *format, ...)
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

bool printer_varies(const Printer *p, const Node *n)
{
    return p->vector && n->loops & p->vector->loops;
}

Speller printer_speller(const Printer *p, bool vector)
{
    return (Speller){p->arena, vector ? p->kernel->lanes : 0, p->kernel->mask_bits};
}

const char *printer_carrier(const Printer *p, Type type, bool vector)
{
    return spell_carrier(printer_speller(p, vector), type);
}

int printer_part_count(const Printer *p, bool vector)
{
    return vector ? (int)((p->elements + p->kernel->lanes - 1) / p->kernel->lanes) : 1;
}

int printer_lanes_used(const Printer *p, int part)
{
    return (int)min64(p->elements - (int64_t)part * p->kernel->lanes, p->kernel->lanes);
}

const char *printer_variable(Printer *p, const char *stem, const Node *n, int part)
{
    if (!p->numbers[n->id])
        p->numbers[n->id] = ++p->last_number;
    return part ? TEXT(p, "%s%d_%d", stem, p->numbers[n->id], part)
                : TEXT(p, "%s%d", stem, p->numbers[n->id]);
}

const char *printer_scalar(Lane at, const Node *n)
{
    Printer *p = at.p;
    if (n->kind == NODE_CONSTANT)
        return spell_constant(p->arena, n);
    if (!printer_varies(p, n))
        return printer_variable(p, "v", n, 0);
    return TEXT(p, n->type == TYPE_PRED ? "(%s[%d] != 0)" : "%s[%d]",
                printer_variable(p, "v", n, at.part), at.lane);
}

const char *printer_value(Printer *p, const Node *n, bool vector, int part)
{
    if (vector && printer_varies(p, n))
        return printer_variable(p, "v", n, part);
    const char *scalar = printer_scalar((Lane){p, 0, 0}, n);
    return vector ? spell_splat(printer_speller(p, true), n->type, scalar) : scalar;
}

typedef const char *AtomSpeller(const void *context, const Index *atom);

static const char *atom_spell(Arena *arena, const Index *atom, AtomSpeller *leaf,
                              const void *context)
{
    const char *x =
        atom->operand ? index_spell(arena, atom->operand, leaf, context) : leaf(context, atom);
    if (!atom->operand)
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

/* A compiler moves `clamp` out of a loop, and not `confine`, which branches. */
static const char *value_at(Lane at, const Index *atom)
{
    Printer *p = at.p;
    const Node *value = atom->value;
    if (!node_needs_clamp(value, atom->low, atom->high))
        return TEXT(p, "(s64)%s", printer_scalar(at, value));
    bool branches = depth_inside(atom->loops) == p->depth && !printer_varies(p, value);
    return TEXT(p, "%s(%s, %" PRId64 ", %" PRId64 ")", branches ? "confine" : "clamp",
                printer_scalar(at, value), atom->low, atom->high);
}

static const char *atom_at(const void *context, const Index *atom)
{
    const Lane *at = context;
    if (atom->kind == INDEX_VALUE)
        return value_at(*at, atom);
    int shift = atom == at->p->vector ? at->part * at->p->kernel->lanes + at->lane : 0;
    return shift ? TEXT(at->p, "(i%d + %d)", atom->depth, shift) : TEXT(at->p, "i%d", atom->depth);
}

const char *printer_index(Lane at, const Index *x)
{
    return index_spell(at.p->arena, x, atom_at, &at);
}

/* The scalar C for a node that is not a loop or a store. */
static const char *scalar_of(Lane at, const Node *n)
{
    Printer *p = at.p;
    if (n->kind == NODE_LOAD)
        return printer_element(at, n);
    if (n->kind == NODE_LANES)
        return printer_scalar(at, n->operands.at[at.lane]);
    if (n->kind == NODE_INDEX)
        return TEXT(p, "(%s)(%s)", type_name(n->type), printer_index(at, n->index));
    if (n->kind == NODE_GUARD)
        return TEXT(p, "%s >= 0", printer_index(at, n->index));
    const char *operands[3];
    for (int64_t i = 0; i < n->operands.count; i++)
        operands[i] = printer_scalar(at, n->operands.at[i]);
    return spell_op(printer_speller(p, false), n, operands);
}

/* Lanes past the end of the loop are 0. */
const char *printer_lane_by_lane(Printer *p, const Node *n, int part)
{
    Buf out = {0};
    p->single_lanes += printer_lanes_used(p, part);
    buf_printf(&out, "(%s){", printer_carrier(p, n->type, true));
    for (int lane = 0; lane < printer_lanes_used(p, part); lane++)
        buf_printf(&out, n->type == TYPE_PRED ? "%s-(%s)" : "%s%s", lane ? ", " : "",
                   scalar_of((Lane){p, part, lane}, n));
    buf_char(&out, '}');
    return buf_finish(&out, p->arena);
}

const char *printer_ramp(Printer *p, Type type, int64_t step)
{
    Buf out = {0};
    buf_printf(&out, "(%s){0", printer_carrier(p, type, true));
    for (int lane = 1; lane < p->kernel->lanes; lane++)
        buf_printf(&out, ", %" PRId64, lane * step);
    buf_char(&out, '}');
    return buf_finish(&out, p->arena);
}

static const char *vector_of(Printer *p, const Loop *loop, const Node *n, int part)
{
    Lane first = {p, part, 0};
    int64_t stride;
    if (n->kind == NODE_LOAD)
        return printer_vector_load(p, loop, n, part);
    bool is_even = n->index && index_stride(n->index, p->vector->depth, &stride);
    if (is_even ||
        (n->index && index_type(n->index) == TYPE_S32 && index_fits_vectors(n->index, p->vector))) {
        Type type = index_type(n->index);
        const char *all = is_even
                              ? TEXT(p, "(%s)(%s) + %s", type_name(type),
                                     printer_index(first, n->index), printer_ramp(p, type, stride))
                              : printer_index_vector(p, n->index, part);
        return n->kind == NODE_INDEX
                   ? all
                   : spell_mask(printer_speller(p, true), type, TEXT(p, "%s >= 0", all));
    }
    if (n->kind == NODE_SHUFFLE) {
        int from[PACK_LANES];
        for (int lane = 0; lane < PACK_LANES; lane++)
            from[lane] = (int)(n->bits[0] >> 8 * lane & 255);
        return spell_shuffle(printer_speller(p, true), n->type,
                             printer_value(p, n->operands.at[0], true, part),
                             printer_value(p, n->operands.at[1], true, part), from);
    }
    if (n->kind != NODE_OP || !spell_has_vector_form(n))
        return printer_lane_by_lane(p, n, part);
    const char *operands[3];
    for (int64_t i = 0; i < n->operands.count; i++)
        operands[i] = printer_value(p, n->operands.at[i], true, part);
    return spell_op(printer_speller(p, true), n, operands);
}

void printer_define(Printer *p, const Node *n, int part, const char *text)
{
    printer_line(p, "%s%s %s = %s;", p->may_be_unused ? "UNUSED " : "",
                 printer_carrier(p, n->type, printer_varies(p, n)),
                 printer_variable(p, "v", n, part), text);
}

/* Where a kept value is: by counter, in an array of scalars, or else of whatever it varies as. */
static const char *kept_at(Printer *p, const Loop *loop, const Node *n, int part)
{
    const char *row = printer_variable(p, "row", n, loop->counter == p->vector ? 0 : part);
    const Index *counter = loop->counter;
    const char *at = printer_index((Lane){p, part, 0}, counter);
    const char *element = counter->low ? TEXT(p, "%s[%s - %" PRId64 "]", row, at, counter->low)
                                       : TEXT(p, "%s[%s]", row, at);
    return counter == p->vector
               ? TEXT(p, "*(%s_at *)&%s", printer_carrier(p, n->type, true), element)
               : element;
}

/* Whether a condition has that truth in any lane. */
static const char *holds_anywhere(Printer *p, const Node *condition, bool truth)
{
    if (!printer_varies(p, condition))
        return TEXT(p, truth ? "%s" : "!%s", printer_value(p, condition, false, 0));
    const char *mask = printer_value(p, condition, true, 0);
    for (int part = 1; part < printer_part_count(p, true); part++)
        mask =
            TEXT(p, "%s %c %s", mask, truth ? '|' : '&', printer_value(p, condition, true, part));
    return TEXT(p, truth ? "%s(%s)" : "%s(~(%s))",
                spell_function(printer_speller(p, true), "any", TYPE_PRED), mask);
}

/* The result starts as the choice that is at hand, if one is, and takes lanes from each other. */
static void print_branching_select(Printer *p, const Loop *loop, const Statement *statement)
{
    const Node *n = statement->node, *const *operands = n->operands.at;
    bool vector = printer_varies(p, n);
    int at_hand = !statement->choices[0] ? 1 : !statement->choices[1] ? 2 : 0;
    for (int part = 0; part < printer_part_count(p, vector); part++)
        printer_define(p, n, part,
                       at_hand ? printer_value(p, operands[at_hand], vector, part) : "{0}");
    for (int i = 0; i < 2; i++) {
        if (!statement->choices[i])
            continue;
        printer_line(p, "if (%s) {", holds_anywhere(p, operands[0], i == 0));
        FOR_EACH(inner, *statement->choices[i])
            print_node(p, loop, inner);
        for (int part = 0; part < printer_part_count(p, vector); part++) {
            const char *result = printer_variable(p, "v", n, part);
            const char *texts[] = {printer_value(p, operands[0], vector, part), result, result};
            texts[1 + i] = printer_value(p, operands[1 + i], vector, part);
            printer_line(p, "%s = %s;", result, spell_op(printer_speller(p, vector), n, texts));
        }
        printer_line(p, "}");
    }
}

void print_node(Printer *p, const Loop *loop, const Statement *statement)
{
    const Node *n = statement->node;
    bool vector = printer_varies(p, n), branches = statement->choices[0] || statement->choices[1];
    if (branches)
        print_branching_select(p, loop, statement);
    for (int part = 0; part < printer_part_count(p, vector); part++) {
        if (statement->prefetches) {
            if (part * p->kernel->lanes * type_bytes(n->type) % CACHE_LINE == 0)
                printer_line(p, "__builtin_prefetch(&%s + %" PRId64 ");",
                             printer_element((Lane){p, part, 0}, n), statement->prefetches);
        } else if (n->kind == NODE_STORE) {
            print_store(p, loop, n, part);
        } else if (statement->reloaded) {
            printer_define(p, n, part, kept_at(p, loop, n, part));
        } else if (n->kind == NODE_RESULT) {
            Nodes fold = n->operands.at[0]->operands;
            printer_define(p, n, part,
                           printer_value(p, fold.at[fold.count / 3 + n->number], vector, part));
        } else if (!branches) {
            printer_define(p, n, part,
                           vector ? vector_of(p, loop, n, part) : scalar_of((Lane){p, 0, 0}, n));
        }
        if (statement->kept)
            printer_line(p, "%s = %s;", kept_at(p, loop, n, part),
                         printer_variable(p, "v", n, part));
    }
}
