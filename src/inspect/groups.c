#include "inspect/groups.h"

#include "base/escape.h"

#include <stdlib.h>

double cost_measure(Cost cost, Measure resource)
{
    return resource == MEASURE_FLOPS   ? cost.flops + cost.transcendentals
           : resource == MEASURE_BYTES ? cost.bytes
                                       : cost.collective_bytes;
}

double expense_measure(const Expense *expense, Measure measure)
{
    if (measure != MEASURE_TIME)
        return cost_measure(expense->cost, measure);
    double seconds = 0;
    for (int i = 0; i < RESOURCES; i++)
        seconds += expense->seconds[i];
    return seconds;
}

/* Takes `wrapper(` and `)` off a name, if it has them. */
static bool unwrap(Str *name, const char *wrapper)
{
    int64_t length = (int64_t)strlen(wrapper);
    if (!str_starts_with(*name, wrapper) || name->count < length + 2 || name->at[length] != '(' ||
        !str_ends_with(*name, ")"))
        return false;
    *name = (Str){name->at + length + 1, name->count - length - 2};
    return true;
}

typedef enum { PHASE_NONE, PHASE_FORWARD, PHASE_BACKWARD } Phase;

/* JAX writes its transformations around the outermost scope within them. */
static Phase unwrap_transformations(Str *name)
{
    for (Phase phase = PHASE_NONE;;) {
        if (unwrap(name, "transpose"))
            phase = PHASE_BACKWARD;
        else if (unwrap(name, "jvp"))
            phase = max64(phase, PHASE_FORWARD);
        else if (!unwrap(name, "jit") && !unwrap(name, "pjit") && !unwrap(name, "vmap"))
            return phase;
    }
}

static bool is_plumbing(Trail scopes, int64_t i)
{
    Str name = scopes.at[i].name;
    return str_is(name, "closed_call") ||
           (i > 0 && (str_is(name, "jit(main)") ||
                      (str_is(name, "body") && str_is(scopes.at[i - 1].name, "while"))));
}

Trail scopes_readable(Arena *arena, Trail scopes)
{
    VEC(Crumb) plain = {0};
    Phase told = PHASE_NONE;
    for (int64_t i = 0; i < scopes.count; i++) {
        Str name = scopes.at[i].name;
        Phase phase = unwrap_transformations(&name);
        if (phase > told)
            VEC_PUSH(arena, &plain,
                     {.name = str_of(phase == PHASE_FORWARD ? "forward" : "backward")});
        told = max64(told, phase);
        if (name.count && !is_plumbing(scopes, i))
            VEC_PUSH(arena, &plain, {.name = name});
    }
    return (Trail){plain.at, plain.count};
}

Groups *groups_new(Arena *arena, Grouping grouping, bool all_frames)
{
    Groups *groups = NEW(arena, Groups);
    *groups = (Groups){arena, grouping, all_frames, .index = {.arena = arena}};
    return groups;
}

static bool same_group(const void *item, const void *key)
{
    const CostGroup *a = item, *b = key;
    return a->parent == b->parent && crumb_equal(a->crumb, b->crumb);
}

static CostGroup *child_of(Groups *groups, CostGroup *parent, Crumb crumb, const Instr *in)
{
    CostGroup key = {parent, crumb, in, groups->list.count + 1, .depth = parent->depth + 1};
    void **slot = map_slot(&groups->index, crumb_hash(parent->number, crumb), same_group, &key);
    if (!*slot) {
        *slot = COPY_ARRAY(groups->arena, &key, 1);
        VEC_PUSH(groups->arena, &groups->list, *slot);
    }
    return *slot;
}

static CostGroup *leaf_of(Groups *groups, Arena *scratch, const Instr *in, Trail trail)
{
    CostGroup *group = &groups->root;
    if (groups->grouping == GROUP_BY_INSTRUCTION)
        return child_of(groups, group, (Crumb){.name = str_of(in->name)}, in);
    if (groups->grouping == GROUP_BY_SCOPE)
        trail = scopes_readable(scratch, trail);
    else if (!groups->all_frames)
        trail = trail_user_frames(scratch, trail);
    if (groups->grouping == GROUP_BY_LINE) {
        Crumb last = trail.count ? VEC_LAST(&trail) : (Crumb){0};
        return child_of(groups, group, (Crumb){.file = last.file, .line = last.line}, in);
    }
    FOR_EACH(crumb, trail)
        group = child_of(groups, group, *crumb, in);
    if (!trail.count)
        group = child_of(groups, group, (Crumb){0}, in);
    if (groups->grouping == GROUP_BY_STACK)
        group = child_of(groups, group, (Crumb){.name = op_table[in->op].name}, in);
    return group;
}

void groups_add(Groups *groups, const Instr *in, Trail trail, Expense expense)
{
    Arena scratch = {0};
    CostGroup *group = leaf_of(groups, &scratch, in, trail);
    for (group->is_leaf = true; group; group = group->parent) {
        cost_add(&group->total.cost, expense.cost, 1);
        group->total.runs += expense.runs;
        for (int i = 0; i < RESOURCES; i++)
            group->total.seconds[i] += expense.seconds[i];
    }
    arena_free(&scratch);
}

/* A parent is at least as dear as its child, and comes first in a tie. */
static int dearest_first(const void *a, const void *b, void *measure)
{
    const CostGroup *x = *(const CostGroup *const *)a, *y = *(const CostGroup *const *)b;
    double p = expense_measure(&x->total, *(Measure *)measure),
           q = expense_measure(&y->total, *(Measure *)measure);
    if (p > q || p < q)
        return p > q ? -1 : 1;
    return x->number < y->number ? -1 : x->number > y->number;
}

static int depth_first(const void *a, const void *b, void *measure)
{
    const CostGroup *x = *(const CostGroup *const *)a, *y = *(const CostGroup *const *)b;
    int deeper = x->depth - y->depth;
    while (x->parent != y->parent) {
        int difference = x->depth - y->depth;
        x = difference >= 0 ? x->parent : x;
        y = difference <= 0 ? y->parent : y;
    }
    return x == y ? deeper : dearest_first(&x, &y, measure);
}

GroupVec groups_top(const Groups *groups, Measure measure, int64_t limit)
{
    GroupVec top = {0};
    FOR_EACH(group, groups->list)
        if (expense_measure(&(*group)->total, measure) > 0 &&
            ((*group)->is_leaf || groups->grouping != GROUP_BY_STACK))
            VEC_PUSH(groups->arena, &top, *group);
    if (top.count)
        qsort_r(top.at, top.count, sizeof *top.at, dearest_first, &measure);
    top.count = min64(top.count, limit);
    if (top.count && groups->grouping == GROUP_BY_SCOPE)
        qsort_r(top.at, top.count, sizeof *top.at, depth_first, &measure);
    return top;
}

static void print_crumb(Buf *out, Grouping grouping, Crumb crumb)
{
    int64_t start = out->count;
    buf_str(out, crumb.name);
    if (crumb.line) {
        buf_text(out, crumb.name.count ? " (" : "");
        buf_str(out, crumb.file);
        buf_printf(out, ":%lld%s", (long long)crumb.line, crumb.name.count ? ")" : "");
    }
    if (out->count == start)
        buf_text(out, grouping == GROUP_BY_SCOPE ? "(no scope)" : "(no source line)");
    for (int64_t i = start; grouping == GROUP_BY_STACK && i < out->count; i++)
        if (out->at[i] == ';')
            out->at[i] = ':';
}

void group_print_path(Buf *out, const Groups *groups, const CostGroup *group)
{
    if (group->depth > 1) {
        group_print_path(out, groups, group->parent);
        buf_char(out, groups->grouping == GROUP_BY_SCOPE ? '/' : ';');
    }
    print_crumb(out, groups->grouping, group->crumb);
}

void group_print_label(Buf *out, const Groups *groups, const CostGroup *group)
{
    buf_repeat(out, ' ', 2 * (group->depth - 1));
    print_crumb(out, groups->grouping, group->crumb);
}

void groups_print_folded(Buf *out, const Groups *groups, GroupVec stacks, Measure measure)
{
    Buf path = {0};
    FOR_EACH(stack, stacks) {
        path.count = 0;
        group_print_path(&path, groups, *stack);
        escape_line(out, buf_view(&path));
        buf_printf(out, " %.0f\n",
                   expense_measure(&(*stack)->total, measure) *
                       (measure == MEASURE_TIME ? 1e9 : 1));
    }
    buf_free(&path);
}
