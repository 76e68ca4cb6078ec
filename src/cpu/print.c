/* Loops, with their accumulators, tails and shares of a task. */
#include "cpu/printer.h"

#include <inttypes.h>

/* A reduction over a loop in vectors has an accumulator for each; any other is its own. */
static void start_owner(Printer *p, const Loop *loop, const Node *n)
{
    if (n->kind == NODE_REDUCE) {
        for (int part = 0; part < loop->vectors; part++)
            printer_line(p, "%s %s = %s;", printer_carrier(p, n->type, true),
                         printer_variable(p, "sum", n, part),
                         printer_value(p, n->operands.at[1], true, part));
        for (int part = 0; part < printer_part_count(p, printer_varies(p, n)) && !loop->vectors;
             part++)
            printer_define(p, n, part,
                           printer_value(p, n->operands.at[1], printer_varies(p, n), part));
    }
    int64_t count = n->kind == NODE_FOLD ? n->operands.count / 3 : 0;
    for (int64_t i = 0; i < count; i++) {
        const Node *state = n->operands.at[count + i];
        for (int part = 0; part < printer_part_count(p, printer_varies(p, state)); part++)
            printer_define(p, state, part,
                           printer_value(p, n->operands.at[i], printer_varies(p, state), part));
    }
}

static const char *combine(Printer *p, const Node *n, bool vector, const char *x, const char *y)
{
    return spell_op(printer_speller(p, vector), n, (const char *[]){x, y});
}

static void advance_reduction(Printer *p, const Loop *loop, const Node *n)
{
    bool vector = loop->vectors || printer_varies(p, n);
    for (int part = 0; part < printer_part_count(p, vector); part++) {
        const char *total = printer_variable(p, loop->vectors ? "sum" : "v", n, part);
        const char *x = printer_value(p, n->operands.at[0], vector, part);
        if (loop->vectors && printer_lanes_used(p, part) < p->kernel->lanes) {
            const char *used =
                TEXT(p, "(%s < %d)", printer_ramp(p, TYPE_PRED, 1), printer_lanes_used(p, part));
            Node select = {NODE_OP, n->type, OP_SELECT, .operands = n->operands};
            const char *choices[] = {TEXT(p, "((%s)%s)", printer_carrier(p, TYPE_PRED, true), used),
                                     x, printer_value(p, n->operands.at[1], true, part)};
            x = TEXT(p, "(%s)", spell_op(printer_speller(p, true), &select, choices));
        }
        printer_line(p, "%s = %s;", total, combine(p, n, vector, total, x));
    }
}

/* All of the next state is read before any is assigned. */
static void advance_fold(Printer *p, const Node *n)
{
    int64_t count = n->operands.count / 3;
    for (int64_t i = 0; i < 2 * count; i++) {
        const Node *state = n->operands.at[count + i % count];
        bool vector = printer_varies(p, state);
        for (int part = 0; part < printer_part_count(p, vector); part++) {
            const char *next = printer_variable(p, "next", state, part);
            if (i < count)
                printer_line(p, "%s %s = %s;", printer_carrier(p, state->type, vector), next,
                             printer_value(p, n->operands.at[2 * count + i], vector, part));
            else
                printer_line(p, "%s = %s;", printer_variable(p, "v", state, part), next);
        }
    }
}

/* Combines the accumulators, and then the halves of the one that is left. */
static void finish_reduction(Printer *p, const Loop *loop, const Node *n)
{
    const char *total = printer_variable(p, "sum", n, 0);
    for (int part = 1; part < loop->vectors; part++)
        printer_line(p, "%s = %s;", total,
                     combine(p, n, true, total, printer_variable(p, "sum", n, part)));
    for (int half = p->kernel->lanes / 2; half; half /= 2) {
        int from[MAX_LANES];
        for (int lane = 0; lane < p->kernel->lanes; lane++)
            from[lane] = lane ^ half;
        const char *other = spell_shuffle(printer_speller(p, true), n->type, total, total, from);
        printer_line(p, "%s = %s;", total, combine(p, n, true, total, other));
    }
    printer_define(p, n, 0, TEXT(p, n->type == TYPE_PRED ? "%s[0] != 0" : "%s[0]", total));
}

static void print_statements(Printer *p, const Loop *loop);

static void print_iteration(Printer *p, const Loop *loop, int64_t elements)
{
    Printer outside = *p;
    if (loop->vectors) {
        p->vector = loop->counter;
        p->vector_loop = loop;
        p->elements = elements;
    }
    p->once |= loop->shared;
    print_statements(p, loop);
    FOR_EACH(owner, loop->owners) {
        if ((*owner)->kind == NODE_REDUCE)
            advance_reduction(p, loop, *owner);
        else if ((*owner)->kind == NODE_FOLD)
            advance_fold(p, *owner);
    }
    printer_line(p, "}");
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
        printer_line(p, "for (s64 %c%d = %s; %c%d < %s; %c%d += %" PRId64 ") {", name, d, begin,
                     name, d, end, name, d, step);
        if (steps_back)
            printer_line(p, "s64 i%d = clamp(j%d, j%d, %" PRId64 ");", d, d, d,
                         counter->high + 1 - step);
        print_iteration(p, loop, step);
    }
    if (left && !steps_back) {
        printer_line(p, "%s{", is_last);
        printer_line(p, "UNUSED const s64 i%d = %" PRId64 ";", d, whole_end);
        print_iteration(p, loop, left);
    }
}

/* The offset that tells whose an iteration is, or NULL. */
static const Index *owner_of(const Loop *loop)
{
    FOR_EACH(statement, loop->statements)
        if (statement->loop && statement->loop->owned_by)
            return statement->loop->owned_by;
    return NULL;
}

/* A branch on the owner would be mispredicted all the time. So a task lists those of a block of
 * iterations that are its own, and then runs them. */
static void print_owned_iterations(Printer *p, const Loop *loop, const Index *owner)
{
    enum { BLOCK = 256 };
    int d = loop->counter->depth;
    int64_t end = loop->counter->high + 1;
    printer_line(p, "for (s64 j%d = %" PRId64 "; j%d < %" PRId64 "; j%d += %d) {", d,
                 loop->counter->low, d, end, d, BLOCK);
    printer_line(p, "s64 own[%d], count = 0;", BLOCK);
    printer_line(p, "for (s64 i%d = j%d; i%d < clamp(j%d + %d, j%d, %" PRId64 "); i%d++) {", d, d,
                 d, d, BLOCK, d, end, d);
    p->may_be_unused = true;
    FOR_EACH(statement, loop->statements)
        if (statement->node)
            print_node(p, loop, statement);
    p->may_be_unused = false;
    printer_line(p, "own[count] = i%d;", d);
    printer_line(p, "count += (u64)(DIV(%s, %" PRId64 ") - begin) < (u64)(end - begin);",
                 printer_index((Lane){p, 0, 0}, owner), owner->high / p->kernel->tasks + 1);
    printer_line(p, "}");
    printer_line(p, "for (s64 at = 0; at < count; at++) {");
    printer_line(p, "s64 i%d = own[at];", d);
    print_iteration(p, loop, 1);
    printer_line(p, "}");
}

static void print_loop(Printer *p, const Loop *loop)
{
    int outer_depth = p->depth;
    p->depth = loop->counter->depth + 1;
    FOR_EACH(statement, loop->statements)
        for (int part = 0;
             statement->kept && part < printer_part_count(p, printer_varies(p, statement->node));
             part++)
            printer_line(
                p, "_Alignas(64) %s %s[%" PRId64 "];",
                printer_carrier(p, statement->node->type, printer_varies(p, statement->node)),
                printer_variable(p, "row", statement->node, part),
                index_extent(loop->counter) +
                    (printer_varies(p, statement->node) ? 0 : p->kernel->lanes));
    FOR_EACH(owner, loop->owners)
        start_owner(p, loop, *owner);
    print_transposed_loads(p, loop);
    if (owner_of(loop))
        print_owned_iterations(p, loop, owner_of(loop));
    else
        print_iterations(p, loop);
    FOR_EACH(owner, loop->owners)
        if (loop->vectors && (*owner)->kind == NODE_REDUCE)
            finish_reduction(p, loop, *owner);
    p->depth = outer_depth;
}

static void print_statements(Printer *p, const Loop *loop)
{
    FOR_EACH(statement, loop->statements) {
        bool first_only = !p->once && statement_is_for_one_task(statement);
        if (first_only)
            printer_line(p, "if (begin == 0) {");
        p->once |= first_only;
        if (statement->loop)
            print_loop(p, statement->loop);
        else
            print_node(p, loop, statement);
        p->once &= !first_only;
        if (first_only)
            printer_line(p, "}");
    }
}

int64_t kernel_print(Buf *out, Arena *arena, const Kernel *kernel, bool in_place)
{
    Buf body = {0};
    Printer p = {&body,
                 arena,
                 kernel,
                 in_place,
                 .indent = 1,
                 .once = kernel->tasks == 1 || kernel->by_owner,
                 .numbers = NEW_ARRAY(arena, int, kernel->node_count)};
    print_statements(&p, kernel->body);
    buf_text(out, "{\n");
    FOR_EACH(access, p.arrays)
        buf_printf(out, "    %s *a%d = ((void **)env)[%d];\n", type_name((*access)->type),
                   (*access)->number, (*access)->number);
    buf_str(out, buf_view(&body));
    buf_text(out, "}\n");
    buf_free(&body);
    return p.single_lanes;
}
