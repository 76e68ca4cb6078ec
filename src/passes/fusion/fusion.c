/* fusion: decides which instructions share a kernel.
 *
 * Instructions are visited users first. Each either joins the groups of all its users, and is
 * computed where they need it, or is stored: as one more output of the first group that needs it,
 * or by a group of its own. A group runs where its anchor stood, and only ever gains outputs that
 * nothing earlier needs, so no cycle can arise. Whether joining repeats work is counted from the
 * index expressions that the kernel will have (demand.c). */
#include "analysis/call_graph.h"
#include "analysis/in_place.h"
#include "passes/fusion/group.h"

#include <limits.h>

enum {
    MAX_GROUP_SIZE = 1200,
    MAX_MEMBERS = 600,
    MAX_REPEATED = 6,    /* Cheap instructions in a row that may be computed twice. */
    MAX_REPETITION = 9,  /* How often one of those may be computed, if it reads a large array. */
    SERIAL_WORK = 32768, /* Elements that are not worth a second thread. */
    MAX_INDEX_SIZE = 24, /* Reshapes and transposes that do not cancel can double it. */
    MAX_SEARCH = 128,
    MAX_SIBLINGS = 4,
    VECTOR_WINDOW = 8, /* Elements of a scatter's window that are worth a vector. */
    VECTOR_WORK = 8,   /* Operations on each of its updates that are worth a kernel. */
};

typedef struct {
    Fuser f;
    /* Computing two results together makes each wait for the other's operands. Where devices wait
     * for each other, that could deadlock. */
    bool communicates;
    Group *tiny; /* The latest group whose outputs all fit in registers. */
} Grouper;

static int64_t count_of(const Instr *in)
{
    return instr_array_shape(in)->element_count;
}

static bool is_tiny(const Instr *in)
{
    return count_of(in) <= REGISTER_FUSION_ELEMENTS;
}

/* Of a dynamic-update-slice or scatter. */
static const Instr *update_of(const Instr *in)
{
    return in->operands[in->op == OP_SCATTER ? in->operand_count - 1 : 1];
}

static bool is_splat(const Instr *in)
{
    return in->op == OP_CONSTANT && shape_is_array(in->shape) &&
           literal_is_splat(attr(in, ATTR_VALUE).literal);
}

static bool is_fusible(const Instr *in)
{
    if (!instr_is_loopable(in) && in->op != OP_SCATTER && !is_splat(in))
        return false;
    for (int i = 0; i < in->operand_count; i++)
        if (in->operands[i]->shape->has_dynamic)
            return false;
    if (in->op == OP_SCATTER && count_of(update_of(in)) == 0)
        return false;
    return shape_is_array(instr_array_shape(in)) && count_of(in) > 0 && !in->shape->has_dynamic;
}

/* Whether it is only index arithmetic, so that computing it again costs nothing. */
static bool is_free(const Instr *in)
{
    return instr_is_view(in) || in->op == OP_IOTA || in->op == OP_CONSTANT;
}

static void store_for(Fuser *f, const Instr *in, int position)
{
    Plan *plan = &f->plans[in->id];
    plan->stored_for = (int)min64(plan->stored_for, position);
}

/* How many bytes of memory an operand stands for; 0 if far fewer than its elements. */
static int64_t bytes_read(const Instr *operand)
{
    const Instr *source = operand;
    for (int i = 0; i < 4 && (source->op == OP_BROADCAST || source->op == OP_RESHAPE); i++)
        source = source->operands[0];
    if (source->op == OP_IOTA || count_of(source) == 1 || count_of(source) * 4 <= count_of(operand))
        return 0;
    return shape_bytes(source->shape);
}

/* The bytes that computing it again reads; INT64_MAX if it is costly, or reads two large arrays. */
static int64_t bytes_to_repeat(const Instr *in)
{
    if (in->op == OP_PAD || in->op == OP_CONCATENATE)
        return shape_bytes(in->shape);
    if (!op_has(in->op, TRAIT_ELEMENTWISE) || op_has(in->op, TRAIT_COSTLY))
        return INT64_MAX;
    const Instr *large = NULL;
    for (int i = 0; i < in->operand_count; i++) {
        if (in->operands[i] == large || !bytes_read(in->operands[i]))
            continue;
        if (large)
            return INT64_MAX;
        large = in->operands[i];
    }
    return large ? bytes_read(large) : 0;
}

static bool may_repeat(const Instr *in, const Demand *d)
{
    int64_t bytes = bytes_to_repeat(in);
    return d->repeated < MAX_REPEATED && bytes <= shape_bytes(in->shape) &&
           (bytes == 0 || needs_repetition(d->needs, in) <= MAX_REPETITION);
}

static bool is_target(const Group *g, const Instr *in)
{
    for (int i = 0; g->updates && i < instr_update_targets(g->anchor); i++)
        if (g->anchor->operands[i] == in)
            return true;
    return false;
}

/* Whether reading its operands in the group would keep the old value of an array that is updated
 * in place, which costs a copy of all of it. An element may be read just before it is replaced. */
static bool spoils_update(const Fuser *f, const Instr *in, const Demand *d)
{
    const Instr *anchor = d->group->anchor;
    if (d->group->updates && !d->indirect && instr_is_replaced_slice(in, anchor))
        return false;
    for (int i = 0; i < in->operand_count; i++) {
        const Instr *operand = in->operands[i];
        if (is_target(d->group, operand))
            return true;
        if (f->plans[operand->id].updated_at < anchor->id && count_of(in) < count_of(operand))
            return true;
    }
    return false;
}

/* Threads share a kernel by its outputs, so a large reduction needs enough of those around it. */
static bool starves_threads(const Instr *in, const Group *g)
{
    int64_t around = count_of(g->updates ? update_of(g->anchor) : g->anchor);
    if (!instr_is_reduction(in) || count_of(in->operands[0]) < SERIAL_WORK / 8)
        return false;
    const Instr *user = instr_only_user(in);
    if (user && user->op == OP_REDUCE && count_of(in->operands[0]) >= SERIAL_WORK &&
        count_of(in->operands[0]) >= 16 * count_of(in))
        return true; /* The two stages of reduction-splitter. */
    if (count_of(in) == 1)
        return around > REGISTER_FUSION_ELEMENTS;
    return count_of(in->operands[0]) >= SERIAL_WORK && around < 64 && count_of(in) >= 2 * around;
}

static bool fits(const Fuser *f, const Instr *in, const Demand *d)
{
    const Group *g = d->group;
    if (d->apart || is_target(g, in))
        return false;
    if (g->members.count >= MAX_MEMBERS || g->size >= MAX_GROUP_SIZE || d->needs.count > MAX_NEEDS)
        return in->op == OP_CONSTANT;
    FOR_EACH(need, d->needs)
        if (need->offset->size > MAX_INDEX_SIZE && in->op != OP_CONSTANT)
            return false;
    if (instr_is_reduction(in) && (g->hero || starves_threads(in, g)))
        return false;
    return !spoils_update(f, in, d);
}

static void join(Fuser *f, Instr *in, Demand *d)
{
    d->joined = true;
    d->group->reduces |= instr_is_reduction(in);
    VEC_PUSH(f->arena, &d->group->members, in);
    demand_operands(f, d);
}

/* Whether everything large that it reads is in memory in any case. */
static bool reads_only_stored(const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++) {
        Instr *operand = in->operands[i];
        if (bytes_read(operand) && (is_fusible(operand) || hero_core(operand)))
            return false;
    }
    return true;
}

/* Whether it turns rows into columns, whose elements a kernel would have to gather each time. */
static bool scatters_rows(const Instr *in)
{
    return in->op == OP_TRANSPOSE && !is_tiny(in) &&
           attr_ints(in, ATTR_DIMENSIONS).at[in->shape->rank - 1] != in->shape->rank - 1;
}

/* Puts it in the groups of those users that are better off computing it than reading it. */
static void join_users(Fuser *f, Instr *in)
{
    Plan *plan = &f->plans[in->id];
    bool stored = plan->stored_for != INT_MAX, all_fit = true, all_may_repeat = true;
    double repetition = 0;
    FOR_EACH(d, plan->demands) {
        repetition += needs_repetition((*d)->needs, in);
        all_fit &= fits(f, in, *d);
        all_may_repeat &= may_repeat(in, *d);
    }
    bool once = !stored && repetition <= 1.01;
    bool again = all_may_repeat && (!stored || reads_only_stored(in));
    if (is_free(in) ? scatters_rows(in) && repetition > MAX_REPETITION
                    : !(all_fit && (once || again)))
        return;
    FOR_EACH(d, plan->demands) {
        (*d)->repeated += !is_free(in) && !once;
        if (fits(f, in, *d))
            join(f, in, *d);
    }
}

/* The first position where it must be in memory, and the demand there if that is a group's. */
static int first_need(const Plan *plan, Demand **first)
{
    int position = plan->stored_for;
    *first = NULL;
    FOR_EACH(d, plan->demands)
        if (!(*d)->joined && (*d)->group->anchor->id < position) {
            position = (*d)->group->anchor->id;
            *first = *d;
        }
    return position;
}

static Group *group_new(Fuser *f, Instr *anchor)
{
    Group *g = NEW(f->arena, Group);
    g->anchor = anchor;
    VEC_PUSH(f->arena, &f->groups, g);
    return g;
}

static void add_output(Fuser *f, Instr *in, Demand *d)
{
    NeedVec own = needs_of_output(f, instr_array_shape(in));
    FOR_EACH(need, own)
        needs_add(f, &d->needs, *need);
    VEC_PUSH(f->arena, &d->group->outputs, in);
    d->repeated = 0;
    join(f, in, d);
}

static bool takes_outputs(const Grouper *s, const Group *g)
{
    return !s->communicates && !g->updates && shape_is_array(g->anchor->shape) &&
           !instr_has_control_edges(g->anchor);
}

/* Whether the group needs each element just where loops that store it would compute it. */
static bool needs_in_order(Fuser *f, const Instr *in, const Demand *d)
{
    NeedVec own = needs_of_output(f, in->shape);
    FOR_EACH(need, d->needs)
        if (!needs_contain(own, need->offset))
            return false;
    return true;
}

static bool may_be_output(Grouper *s, const Instr *in, const Demand *d)
{
    const Group *g = d->group;
    if (!takes_outputs(s, g) || !fits(&s->f, in, d) || is_tiny(in) != is_tiny(g->anchor))
        return false;
    return needs_in_order(&s->f, in, d) && (!g->hero || count_of(in) == count_of(g->hero));
}

/* Arithmetic on a few numbers goes in one kernel even where it is unrelated. */
static Demand *tiny_sibling(Grouper *s, const Instr *in, int needed_at)
{
    if (!s->tiny || !is_tiny(in) || s->tiny->anchor->id > needed_at ||
        s->f.plans[in->id].stored_for <= s->tiny->anchor->id)
        return NULL;
    for (int i = 0; i < in->operand_count; i++)
        if (!is_tiny(in->operands[i]))
            return NULL;
    const Demand *d = demand_find(&s->f, s->tiny, in);
    if (!d && count_of(in) > SHORT_AXIS)
        return NULL;
    if (d ? d->joined || !fits(&s->f, in, d) : !fits(&s->f, in, &(Demand){.group = s->tiny}))
        return NULL;
    return demand_of(&s->f, s->tiny, in);
}

/* An instruction, and the nearest of those that a kernel could compute it from. */
typedef struct {
    const Instr *at[MAX_SEARCH];
    int count;
} Sources;

static bool sources_contain(const Sources *sources, const Instr *in)
{
    for (int i = 0; i < sources->count; i++)
        if (sources->at[i] == in)
            return true;
    return false;
}

static Sources sources_of(const Instr *in)
{
    Sources found = {{in}, 1};
    for (int next = 0; next < found.count; next++) {
        const Instr *at = found.at[next];
        for (int i = 0; instr_is_loopable(at) && i < at->operand_count; i++)
            if (found.count < MAX_SEARCH && !sources_contain(&found, at->operands[i]))
                found.at[found.count++] = at->operands[i];
    }
    return found;
}

/* Whether two instructions of one shape are both computed from an array as large. */
static bool share_a_source(const Instr *a, const Instr *b)
{
    Sources of_a = sources_of(a), of_b = sources_of(b);
    for (int i = 0; i < of_a.count; i++)
        if (shape_is_array(of_a.at[i]->shape) && count_of(of_a.at[i]) == count_of(a) &&
            !is_free(of_a.at[i]) && sources_contain(&of_b, of_a.at[i]))
            return true;
    return false;
}

/* Results that are computed from the same large array go in one kernel, which reads it once, and
 * need not store it. That kernel must come before anything needs `in`, and not need it itself. */
static Demand *large_sibling(Grouper *s, const Instr *in, int needed_at)
{
    Fuser *f = &s->f;
    if (is_tiny(in) || !op_has(in->op, TRAIT_ELEMENTWISE))
        return NULL;
    for (int64_t i = f->groups.count - 1; i >= max64(f->groups.count - MAX_SIBLINGS, 0); i--) {
        Group *g = f->groups.at[i];
        if (g->anchor->id < needed_at && takes_outputs(s, g) && !g->hero && !g->reduces &&
            op_has(g->anchor->op, TRAIT_ELEMENTWISE) && g->outputs.count < MAX_SIBLINGS &&
            ints_equal(g->anchor->shape->dims, in->shape->dims) && !demand_find(f, g, in) &&
            fits(f, in, &(Demand){.group = g}) && share_a_source(in, g->anchor))
            return demand_of(f, g, in);
    }
    return NULL;
}

static void start_group(Grouper *s, Instr *in)
{
    Group *g = group_new(&s->f, in);
    add_output(&s->f, in, demand_of(&s->f, g, in));
    if (is_tiny(in) && takes_outputs(s, g))
        s->tiny = g;
}

static void place_loopable(Grouper *s, Instr *in)
{
    Fuser *f = &s->f;
    Plan *plan = &f->plans[in->id];
    if (!shape_is_array(in->shape) || instr_has_control_edges(in)) {
        if (in->op != OP_CONSTANT)
            start_group(s, in);
        return;
    }
    if (in->op != OP_RESHAPE || plan->stored_for == INT_MAX)
        join_users(f, in);
    Demand *d;
    int needed_at = first_need(plan, &d);
    if (needed_at == INT_MAX || in->op == OP_CONSTANT)
        return;
    if (in->op == OP_RESHAPE) /* It is its operand's memory under another name. */
        store_for(f, in->operands[0], in->id);
    else if ((d && may_be_output(s, in, d)) || (d = tiny_sibling(s, in, needed_at)) ||
             (d = large_sibling(s, in, needed_at)))
        add_output(f, in, d);
    else
        start_group(s, in);
}

/* An epilogue visits the hero's result in order, and works in place in one of its outputs. So it
 * may not even trade elements along a short axis, as the needs of an unrolled loop would allow. */
static bool may_be_epilogue(Grouper *s, const Instr *in, const Demand *d, bool is_output)
{
    const Group *g = d->group;
    if (g->hero || g->reduces || d->moved || !takes_outputs(s, g) || is_tiny(in) ||
        !needs_in_order(&s->f, in, d))
        return false;
    bool has_room = is_output;
    FOR_EACH(output, g->outputs) {
        if (count_of(*output) != count_of(in))
            return false;
        has_room |= type_bytes((*output)->shape->type) == type_bytes(in->shape->type);
    }
    return has_room;
}

static void place_hero(Grouper *s, Instr *in)
{
    Fuser *f = &s->f;
    Plan *plan = &f->plans[in->id];
    Demand *d;
    if (first_need(plan, &d) == INT_MAX)
        return;
    bool is_output = plan->stored_for != INT_MAX || plan->demands.count > 1;
    if (!d || !may_be_epilogue(s, in, d, is_output)) {
        d = demand_of(f, group_new(f, in), in);
        is_output = true;
    }
    Group *g = d->group;
    g->hero = in;
    d->joined = true;
    if (is_output)
        VEC_PUSH(f->arena, &g->outputs, in);
    const Instr *core = hero_core(in);
    for (int i = 0; i < core->operand_count; i++) {
        Instr *source = hero_source(f, core->operands[i]);
        store_for(f, source, g->anchor->id);
        for (Instr *view = core->operands[i]; view != source; view = view->operands[0])
            for (int k = 1; k < view->operand_count; k++)
                store_for(f, view->operands[k], g->anchor->id);
    }
}

/* Whether the update is visibly computed from the array that it updates, other than from the slice
 * that it replaces. */
static bool update_reads_target(const Instr *in)
{
    Sources sources = sources_of(update_of(in));
    for (int i = 0; i < sources.count; i++)
        for (int k = 0; k < sources.at[i]->operand_count; k++)
            if (sources.at[i]->operands[k] == in->operands[0] && instr_is_loopable(sources.at[i]) &&
                !instr_is_replaced_slice(sources.at[i], in))
                return true;
    return false;
}

/* A scatter of single elements takes one at a time, so an operand that is much work is better
 * computed before. */
static bool wants_vectors(const Fuser *f, const Instr *scatter, const Instr *operand)
{
    if (scatter->op != OP_SCATTER || count_of(operand) < SERIAL_WORK ||
        ints_product(scatter_box(f->arena, scatter).window_dims) >= VECTOR_WINDOW)
        return false;
    Sources sources = sources_of(operand);
    int work = 0;
    for (int i = 0; i < sources.count; i++) {
        const Instr *in = sources.at[i];
        if (instr_is_loopable(in) && !is_free(in) && count_of(in) >= SERIAL_WORK)
            work += in->op == OP_GATHER || op_has(in->op, TRAIT_COSTLY) ? VECTOR_WORK : 1;
    }
    return work >= VECTOR_WORK;
}

/* A stencil replaces most of a grid by values computed from it. That cannot happen in place, and
 * writing a whole new grid is cheaper than computing the update apart and copying it in. */
static bool updates_in_place(const Instr *in)
{
    if (in->op != OP_DYNAMIC_UPDATE_SLICE)
        return in->op == OP_SCATTER;
    if (is_tiny(in) || count_of(in->operands[1]) == 0)
        return false;
    for (int i = 2; i < in->operand_count; i++)
        if (in->operands[i]->op != OP_CONSTANT)
            return true;
    return 2 * count_of(in->operands[1]) < count_of(in) || !update_reads_target(in);
}

static void place_update(Fuser *f, Instr *in)
{
    Group *g = group_new(f, in);
    g->updates = true;
    VEC_PUSH(f->arena, &g->members, in);
    VEC_PUSH(f->arena, &g->outputs, in);
    for (int i = 0; i < instr_update_targets(in); i++)
        store_for(f, in->operands[i], in->id);
    demand_updates(f, g);
    for (int i = instr_update_targets(in); i < in->operand_count; i++)
        demand_of(f, g, in->operands[i])->apart = wants_vectors(f, in, in->operands[i]);
    if (!update_reads_target(in))
        return;
    const Instr *computed = update_of(in);
    while (computed->op == OP_BROADCAST || computed->op == OP_RESHAPE)
        computed = computed->operands[0];
    demand_of(f, g, computed)->apart = true;
}

static void place(Grouper *s, Instr *in)
{
    if (instr_is_root(in) || in->use_count == 0 || instr_has_control_edges(in))
        store_for(&s->f, in, in->id);
    if (hero_core(in) && !in->shape->has_dynamic)
        place_hero(s, in);
    else if (!is_fusible(in))
        for (int i = 0; i < in->operand_count; i++)
            store_for(&s->f, in->operands[i], in->id);
    else if (updates_in_place(in))
        place_update(&s->f, in);
    else
        place_loopable(s, in);
}

bool pass_fusion(PassContext *cx, Computation *c)
{
    if (c != c->module->entry && !(c->caller && instr_is_control_flow(c->caller)))
        return false;
    Arena *arena = cx->scratch;
    Grouper s = {
        .f = {
            arena, {{.arena = arena}}, NEW_ARRAY(arena, Plan, c->id_limit), {.arena = arena}, {0}}};
    FOR_EACH_INSTR(in, c) {
        s.f.plans[in->id] = (Plan){.stored_for = INT_MAX, .updated_at = INT_MAX};
        s.communicates |= pass_traits(cx, in) & (TRAIT_TRANSFER | TRAIT_COLLECTIVE);
        if (is_fusible(in) && updates_in_place(in))
            s.f.plans[in->operands[0]->id].updated_at = in->id;
    }
    FOR_EACH_INSTR_REVERSE(in, c)
        place(&s, in);
    return groups_outline(&s.f, cx, c);
}
