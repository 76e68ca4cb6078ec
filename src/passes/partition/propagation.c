/* Gives each array a sharding, from those that the module states.
 *
 * A *tie* is an instruction's factor rule, or says that two arrays are one, as a loop's state and
 * its next value are. Shardings spread along ties in both directions, and only ever gain minor
 * axes, so the first to arrive wins and the order is the policy:
 *
 *  1. ties that pass elements through, to a fixed point, and again after each step below;
 *  2. the parallel factors of products, reductions and the like;
 *  3. their reduced factors, and broadcasts forward, since a small operand says little of a large
 *     result.
 *
 * What is free to make anywhere takes no part: a shared constant must not tie its users together.
 */
#include "passes/partition/factors.h"
#include "passes/partition/partition.h"
#include "passes/partition/passes.h"

enum { MOST_SOURCES = 8 }; /* Of a tie's terms, only the largest are listened to. */

typedef struct Tie Tie;

typedef struct {
    const Shape *shape;
    Tiling tiling;
    uint64_t open;
    const Sharding *text; /* As it was given. */
    bool is_free;
    VEC(Tie *) ties;
} Node;

struct Tie {
    const Rule *rule;
    Node **nodes;  /* Its terms; without a rule, two. */
    Tiling pinned; /* Without a rule: major axes of the first that the second lacks. */
    bool is_queued, is_stale;
};

typedef VEC(Tie *) Ties;

typedef struct {
    Annotations annotations;
    Grid *grid;
    Arena *arena;
    Node ****nodes; /* By computation id, instruction id and leaf. */
    Map groups;     /* From the id of a shard_as or shard_like to a member. */
    Ties ties, queue;
    bool is_last_stage;
} Propagation;

/* Spreading. */

static bool passes_through(const Tie *tie)
{
    return !tie->rule || tie->rule->passes_through;
}

static void enqueue(Propagation *p, Tie *tie)
{
    tie->is_stale = true;
    if (passes_through(tie) && !tie->is_queued) {
        tie->is_queued = true;
        VEC_PUSH(p->arena, &p->queue, tie);
    }
}

/* In each open dimension whose axes the offer starts with, takes what more it has. */
static void offer(Propagation *p, Node *node, Tiling offered)
{
    int before = node->tiling.count;
    for (int dim = 0; !node->is_free && dim < node->shape->rank; dim++) {
        Tiling have = tiling_only(node->tiling, dim), axes = tiling_only(offered, dim);
        if (!(node->open >> dim & 1) || !tiling_starts_with(axes, have))
            continue;
        for (const Cut *cut = axes.at + have.count; cut < axes.at + axes.count; cut++) {
            if (tiles_along(p->grid, node->tiling, dim) >= node->shape->dims.at[dim] ||
                !tiling_admits(p->grid, node->tiling, cut->axis))
                break;
            tiling_add(p->grid, &node->tiling, cut->axis, dim);
        }
    }
    if (node->tiling.count > before)
        FOR_EACH(tie, node->ties)
            enqueue(p, *tie);
}

/* Of two sources the larger counts first, as it is the dearer to reshard. But a table that is
 * looked up is a weight, and the indices say how the batch lies. */
static double weight(const Tie *tie, int term)
{
    bool is_table = tie->rule->in->op == OP_GATHER && term == 0;
    return is_table ? 0 : (double)tie->nodes[term]->shape->element_count;
}

static int choose_sources(const Tie *tie, int *sources)
{
    int count = 0;
    for (int term = 0; term < tie->rule->term_count; term++) {
        if (!tiling_of_dims(tie->nodes[term]->tiling).count)
            continue;
        int i = count;
        for (; i > 0 && weight(tie, sources[i - 1]) < weight(tie, term); i--)
            sources[i] = sources[i - 1];
        sources[i] = term;
        count += count < MOST_SOURCES;
    }
    return count;
}

static void apply_rule(Propagation *p, const Tie *tie)
{
    const Rule *r = tie->rule;
    int sources[MOST_SOURCES + 1], count = choose_sources(tie, sources);
    int targets = r->in->op == OP_BROADCAST && !p->is_last_stage ? 1 : r->term_count;
    for (int term = 0; count && term < targets; term++) {
        Node *node = tie->nodes[term];
        if (!node->open || node->is_free)
            continue;
        Tiling split = split_extended(p->grid, r, REPLICATED, term, node->tiling, -1);
        for (int i = 0; i < count; i++)
            split =
                split_extended(p->grid, r, split, sources[i], tie->nodes[sources[i]]->tiling, term);
        if (!p->is_last_stage)
            split = tiling_minus(split, split_reduced(p->grid, r, split));
        offer(p, node, split_tiling(p->grid, r, split, term));
    }
}

static void apply(Propagation *p, Tie *tie)
{
    tie->is_stale = false;
    if (tie->rule) {
        apply_rule(p, tie);
        return;
    }
    Node *outer = tie->nodes[0], *inner = tie->nodes[1];
    offer(p, inner, tiling_minus(outer->tiling, tie->pinned));
    offer(p, outer, tiling_merged(p->grid, tie->pinned, tiling_of_dims(inner->tiling)));
}

static void drain(Propagation *p)
{
    for (int64_t i = 0; i < p->queue.count; i++) {
        p->queue.at[i]->is_queued = false;
        apply(p, p->queue.at[i]);
    }
    p->queue.count = 0;
}

/* Forward and backward in turn, until nothing is stale. */
static void run_stage(Propagation *p)
{
    FOR_EACH(tie, p->ties)
        enqueue(p, *tie);
    drain(p);
    for (bool forward = true, any = true; any; forward = !forward) {
        any = false;
        for (int64_t i = 0; i < p->ties.count; i++) {
            Tie *tie = p->ties.at[forward ? i : p->ties.count - 1 - i];
            if (!tie->is_stale)
                continue;
            any = true;
            apply(p, tie);
            drain(p);
        }
    }
}

/* The graph. */

static Node **nodes_of(const Propagation *p, const Instr *in)
{
    return p->nodes[in->parent->id][in->id];
}

static Tie *add_tie(Propagation *p, const Rule *rule, Node *const *nodes, int count)
{
    Tie *tie = NEW(p->arena, Tie);
    *tie = (Tie){rule, .nodes = COPY_ARRAY(p->arena, nodes, count)};
    VEC_PUSH(p->arena, &p->ties, tie);
    for (int i = 0; i < count; i++)
        if (!nodes[i]->is_free && nodes[i]->shape->rank)
            VEC_PUSH(p->arena, &nodes[i]->ties, tie);
    return tie;
}

static void inherit_manual(Propagation *p, Node *node, const Node *from)
{
    node->tiling = tiling_merged(p->grid, node->tiling, tiling_only(from->tiling, MANUAL));
}

static void tie_leaves(Propagation *p, Node **from, Node **to, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (from[i] == to[i])
            continue;
        inherit_manual(p, to[i], from[i]);
        if (to[i]->shape->rank && to[i]->shape->rank == from[i]->shape->rank)
            add_tie(p, NULL, (Node *[]){from[i], to[i]}, 2);
    }
}

static void tie_values(Propagation *p, const Instr *from, const Instr *to)
{
    tie_leaves(p, nodes_of(p, from), nodes_of(p, to), to->shape->leaf_count);
}

static Node *new_node(Propagation *p, const Shape *leaf, Annotation given)
{
    Node *node = NEW(p->arena, Node);
    uint64_t open = given.is_given ? given.open : UINT64_MAX;
    *node = (Node){leaf, given.tiling, leaf->dynamic || !leaf->rank ? 0 : open, .text = given.text};
    if (given.text && given.text->group_kind != SHARD_ALONE) {
        const void *key = (const void *)(uintptr_t)(2 * (uint64_t)given.text->group + 1);
        Node *member = map_get(&p->groups, key);
        if (member)
            tie_leaves(p, &member, &node, 1);
        map_put(&p->groups, key, node);
    }
    return node;
}

/* The leaves whose values the instruction only hands on; or NULL. */
static Node **forwarded_nodes(Propagation *p, const Instr *in)
{
    if (in->op == OP_GET_TUPLE_ELEMENT)
        return nodes_of(p, in->operands[0]) +
               leaves_before(in->operands[0]->shape, attr_int(in, ATTR_INDEX));
    if (in->op != OP_TUPLE)
        return instr_forwards(in) || instr_is_constraint(in) ? nodes_of(p, in->operands[0]) : NULL;
    Node **leaves = NEW_ARRAY(p->arena, Node *, in->shape->leaf_count), **next = leaves;
    for (int i = 0; i < in->operand_count; i++)
        for (int64_t leaf = 0; leaf < in->operands[i]->shape->leaf_count; leaf++)
            *next++ = nodes_of(p, in->operands[i])[leaf];
    return leaves;
}

static void tie_operands(Propagation *p, const Instr *in)
{
    Node **results = nodes_of(p, in), source = {0};
    for (int i = 0; i < in->operand_count; i++)
        for (int64_t leaf = 0; leaf < in->operands[i]->shape->leaf_count; leaf++)
            inherit_manual(p, &source, nodes_of(p, in->operands[i])[leaf]);
    for (int64_t leaf = 0; leaf < in->shape->leaf_count; leaf++)
        inherit_manual(p, results[leaf], &source);
    const Rule *r = op_has(in->op, TRAIT_CONTROL_FLOW) ? NULL : rule_of(p->arena, in);
    if (!r || !r->factors.count)
        return;
    Node **terms = NEW_ARRAY(p->arena, Node *, r->term_count);
    for (int i = 0; i < r->term_count; i++)
        terms[i] =
            i < r->operand_count ? *nodes_of(p, in->operands[i]) : results[i - r->operand_count];
    add_tie(p, r, terms, r->term_count);
}

static void tie_manual_boundary(Propagation *p, const Instr *in, bool enters)
{
    Node *operand = *nodes_of(p, in->operands[0]), *result = *nodes_of(p, in);
    Node *outer = enters ? operand : result, *inner = enters ? result : operand;
    Tiling pinned = tiling_pinned(p->grid, outer->tiling, inner->tiling);
    add_tie(p, NULL, (Node *[]){outer, inner}, 2)->pinned = tiling_of_dims(pinned);
    Tiling barred = tiling_with(p->grid, REPLICATED, tiling_only(inner->tiling, MANUAL), BARRED);
    outer->tiling = tiling_merged(p->grid, outer->tiling, barred);
}

/* Whether the module lets propagation refine leaf `i` of its parameters or its result. */
static bool allows(const Module *m, AttrId id, int64_t i, bool otherwise)
{
    Ints flags = module_attr(m, id).ints;
    return flags.count ? flags.at[min64(i, flags.count - 1)] : otherwise;
}

/* A parameter without a sharding is replicated, and a result without one is left to propagation. */
static void bound_entry(const Instr *in, Annotation *given, int64_t leaf)
{
    const Module *m = in->parent->module;
    bool is_open = !given->is_given;
    if (in->op == OP_PARAMETER) {
        int64_t flag = in->parent->parameters.count > 1 ? attr_int(in, ATTR_NUMBER) : leaf;
        is_open = allows(m, ATTR_PROPAGATE_TO_PARAMETERS, flag, false);
    } else if (!instr_is_constraint(in) && !instr_bounds_manual(in)) {
        is_open = allows(m, ATTR_PROPAGATE_TO_OUTPUT, leaf, is_open);
    }
    given->is_given = true;
    given->open = is_open ? UINT64_MAX : given->open;
}

static bool is_at_boundary(const Instr *in)
{
    return in->parent == in->parent->module->entry && (in->op == OP_PARAMETER || instr_is_root(in));
}

static void add_instr(Propagation *p, const Instr *in, int *depths)
{
    ShapeList leaves = shape_leaves(p->arena, in->shape);
    Annotation *given = annotations_of(&p->annotations, in);
    Node **forwarded = forwarded_nodes(p, in), **own = NEW_ARRAY(p->arena, Node *, leaves.count);
    p->nodes[in->parent->id][in->id] = own;
    for (int64_t i = 0; i < leaves.count; i++) {
        if (is_at_boundary(in))
            bound_entry(in, &given[i], i);
        bool is_same = forwarded && !given[i].is_given && !given[i].text;
        own[i] = is_same ? forwarded[i] : new_node(p, leaves.at[i], given[i]);
    }
    if (forwarded)
        tie_leaves(p, forwarded, own, leaves.count);
    else if (instr_bounds_manual(in))
        tie_manual_boundary(p, in, instr_calls_target(in, TO_MANUAL_TARGET));
    else if (leaves.count == 1 && !given->is_given && !given->text && instr_is_free(in, depths))
        own[0]->is_free = true;
    else if (!instr_runs_computations(in))
        tie_operands(p, in);
}

/* What enters a loop as terms of a sum, and leaves its body so, need not be added up between. */
static void keep_unreduced(Propagation *p, const Instr *loop, const Computation *body)
{
    for (int64_t i = 0; i < loop->shape->leaf_count; i++) {
        Tiling axes = tiling_only(nodes_of(p, loop->operands[0])[i]->tiling, UNREDUCED);
        if (!tiling_equal(axes, tiling_only(nodes_of(p, body->root)[i]->tiling, UNREDUCED)))
            continue;
        Node *states[] = {nodes_of(p, loop)[i], nodes_of(p, body->parameters.at[0])[i]};
        for (int k = 0; k < COUNT_OF(states); k++)
            if (!states[k]->text)
                states[k]->tiling = tiling_merged(p->grid, states[k]->tiling, axes);
    }
}

/* Ties the operands of a call, loop or conditional to its callee's parameters, or else the callee's
 * result to its own. */
static void tie_callee(Propagation *p, const Instr *in, int index, bool returns)
{
    const Computation *callee = instr_callee(in, index);
    if (returns) {
        bool is_body = in->op == OP_WHILE && callee == attr_computation(in, ATTR_BODY);
        if (is_body)
            keep_unreduced(p, in, callee);
        if (is_body || in->op != OP_WHILE)
            tie_values(p, callee->root, in);
        return;
    }
    for (int i = 0; i < callee->parameters.count; i++)
        tie_values(p, instr_argument(in, index, i), callee->parameters.at[i]);
}

/* A computation that is being added. Each comes in the place of its call, so that the order of ties
 * is that of the program, and manual axes are known before they are needed. */
typedef struct {
    const Instr *next;
    int *depths;
    int callee; /* Of `next`: how many have been entered. */
} Visit;

static Visit enter(Propagation *p, const Computation *c)
{
    Visit visit = {c->first, NEW_ARRAY(p->arena, int, c->id_limit), 0};
    p->nodes[c->id] = NEW_ARRAY(p->arena, Node **, c->id_limit);
    FOR_EACH(parameter, c->parameters)
        add_instr(p, *parameter, visit.depths);
    return visit;
}

static void add_computations(Propagation *p, const Module *m)
{
    VEC(Visit) stack = {0};
    VEC_PUSH(p->arena, &stack, enter(p, m->entry));
    while (stack.count) {
        Visit *v = &VEC_LAST(&stack);
        const Instr *in = v->next;
        if (!in) {
            stack.count--;
            continue;
        }
        if (v->callee) {
            tie_callee(p, in, v->callee - 1, true);
        } else if (in->op != OP_PARAMETER) {
            add_instr(p, in, v->depths);
            if (in->op == OP_WHILE)
                tie_values(p, in->operands[0], in);
        }
        if (!instr_runs_computations(in) || v->callee == instr_callee_count(in)) {
            *v = (Visit){in->next, v->depths, 0};
            continue;
        }
        int index = v->callee++;
        VEC_PUSH(p->arena, &stack, enter(p, instr_callee(in, index)));
        tie_callee(p, in, index, false);
    }
}

/* The result. */

/* Callers of a program cannot hold uneven shards, so none is made up for them. */
static Tiling evenly(Propagation *p, const Node *node, Tiling given)
{
    Tiling t = node->tiling;
    for (int i = t.count - 1; i >= 0; i--) {
        Cut cut = t.at[i];
        if (cut.dim >= 0 && tiling_dim_of(given, cut.axis) == ABSENT &&
            node->shape->dims.at[cut.dim] % tiles_along(p->grid, t, cut.dim))
            t = tiling_minus(t, (Tiling){1, {cut}});
    }
    return t;
}

static void annotate(Propagation *p, Instr *in)
{
    Node **nodes = nodes_of(p, in);
    const Sharding *old = attr(in, ATTR_SHARDING).sharding;
    if (!in->shape->leaf_count || (nodes[0]->is_free && shape_is_array(in->shape)) ||
        (old && instr_placement(in) >= 0))
        return;
    Annotation *given = is_at_boundary(in) ? annotations_of(&p->annotations, in) : NULL;
    Tiling *tilings = NEW_ARRAY(p->arena, Tiling, in->shape->leaf_count);
    for (int64_t i = 0; i < in->shape->leaf_count; i++) {
        bool is_ours_to_choose = instr_is_constraint(in) &&
                                 allows(in->parent->module, ATTR_PROPAGATE_TO_OUTPUT, i, false);
        tilings[i] = !given ? nodes[i]->tiling
                            : evenly(p, nodes[i], is_ours_to_choose ? REPLICATED : given[i].tiling);
    }
    attr_set(in, ATTR_SHARDING,
             (AttrValue){.sharding = sharding_of_tilings(&p->annotations, in->shape, tilings)});
    if (instr_is_constraint(in) || instr_bounds_manual(in))
        attr_clear(in, ATTR_BACKEND_CONFIG);
}

/* A loop's state and a conditional's result have one sharding. Where a root has come to another, a
 * constraint goes after it. */
static void align_callee(Propagation *p, const Instr *in, Computation *callee)
{
    AttrValue sharding = attr(in, ATTR_SHARDING);
    Instr *root = callee->root;
    if (in->op == OP_WHILE)
        attr_set(callee->parameters.at[0], ATTR_SHARDING, sharding);
    if (in->op == OP_WHILE && callee == attr_computation(in, ATTR_CONDITION))
        return;
    if (root->op != OP_TUPLE && attr_present(root, ATTR_SHARDING) &&
        !attr_equal(ATTR_SHARDING, attr(root, ATTR_SHARDING), sharding)) {
        Builder b = builder_at_end(callee, p->arena);
        b.origin = root;
        computation_set_root(callee, build_marker(&b, CONSTRAINT_TARGET, root->shape, root, NULL));
    }
    attr_set(callee->root, ATTR_SHARDING, sharding);
}

bool pass_sharding_propagation(PassContext *cx, Module *m)
{
    Propagation p = {.arena = cx->scratch, .groups.arena = cx->scratch};
    int64_t errors = cx->diags->errors;
    if (!partitioning_begin(cx, &p.annotations))
        return false;
    p.grid = &p.annotations.grid;
    p.nodes = NEW_ARRAY(p.arena, Node ***, m->id_limit);
    add_computations(&p, m);
    if (cx->diags->errors > errors)
        return false;
    run_stage(&p);
    p.is_last_stage = true;
    run_stage(&p);
    FOR_EACH_COMPUTATION(c, m)
        for (Instr *in = c->first; in && p.nodes[c->id]; in = in->next)
            annotate(&p, in);
    for (const Computation *c = m->last; c; c = c->previous)
        for (const Instr *in = c->first; in && p.nodes[c->id]; in = in->next)
            for (int i = 0;
                 (in->op == OP_WHILE || in->op == OP_CONDITIONAL) && i < instr_callee_count(in);
                 i++)
                align_callee(&p, in, instr_callee(in, i));
    return true;
}
