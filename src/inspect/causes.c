/* A new type or size spreads: along the data, to the weights and constants that meet it, and into
 * the backward pass. So a connected region of such changes has one cause, which is taken to be the
 * member with the longest chain of arithmetic after it. Other changes are grouped by their kind and
 * source line, and mere plumbing goes with its neighbours. */
#include "inspect/causes.h"

#include "inspect/describe.h"
#include "inspect/suspects.h"
#include "ir/trail.h"

#include <stdlib.h>

enum { OPCODES_NAMED = 4, LONGEST_WHAT = 100 };

/* In the order of the report. */
typedef enum { SPREAD_TYPE, SPREAD_SIZE, SPREAD_NONE } Spread;

typedef struct Member Member;

typedef struct {
    const Member *leader;
    int64_t number, count;
    int64_t opcodes[OP_COUNT]; /* Of those that were added or removed at its line. */
    bool has_collective;
} Cluster;

struct Member {
    const Change *change;
    int64_t number;
    Spread spread;
    const Shape *from, *to; /* The first arrays that differ. */
    Member *twin;           /* One removed and one added, alike but for their type. */
    Member *next_alike;
    int64_t height;
    Standing standing;
    Cluster *cluster;
};

typedef struct {
    Arena *arena;
    VEC(Member *) members;
    Map by_instr; /* Of both sides. */
    Map by_text;  /* Clusters, by kind and line. */
    VEC(Cluster *) clusters;
} Inquiry;

static Member *member_of(const Inquiry *q, const Instr *in)
{
    return in ? map_get(&q->by_instr, in) : NULL;
}

static bool find_difference(Member *m, const Shape *old, const Shape *new)
{
    if (old->elements.count != new->elements.count)
        return false;
    for (int64_t i = 0; i < old->elements.count; i++)
        if (find_difference(m, old->elements.at[i], new->elements.at[i]))
            return true;
    bool resized = !ints_equal(old->dims, new->dims);
    if (!shape_is_array(old) || !shape_is_array(new) || (old->type == new->type && !resized))
        return false;
    m->spread = resized ? SPREAD_SIZE : SPREAD_TYPE;
    m->from = old;
    m->to = new;
    return true;
}

/* A parameter's name, or a source line, or nothing. */
static const char *place_text(Arena *arena, const Instr *in)
{
    Buf text = {0};
    if (in)
        buf_str(&text, parameter_user_name(in));
    if (in && !text.count)
        describe_user_line(&text, in, false);
    return buf_finish(&text, arena);
}

static bool same_place(Arena *arena, const Instr *a, const Instr *b)
{
    return strcmp(place_text(arena, a), place_text(arena, b)) == 0;
}

/* The matcher will pair a new conversion with any that is free, which would hide the likeliest
 * cause of all. */
static bool is_false_pair(Arena *arena, const Instr *was, const Instr *in)
{
    if (was->op != OP_CONVERT || in->op != OP_CONVERT)
        return was->op == OP_CONVERT || in->op == OP_CONVERT;
    return was->operand_count && in->operand_count && !same_place(arena, was, in) &&
           !same_place(arena, was->operands[0], in->operands[0]);
}

static void add_member(Inquiry *q, const Change *change)
{
    const Instr *in = change->instr, *was = change->was;
    if (was && is_false_pair(q->arena, was, in)) {
        add_member(q, COPY_ARRAY(q->arena, (&(Change){CHANGE_REMOVED, .instr = was}), 1));
        add_member(q, COPY_ARRAY(q->arena, (&(Change){CHANGE_ADDED, .instr = in}), 1));
        return;
    }
    Member *m = COPY_ARRAY(
        q->arena, (&(Member){change, .number = q->members.count, .spread = SPREAD_NONE}), 1);
    VEC_PUSH(q->arena, &q->members, m);
    if (in)
        map_put(&q->by_instr, in, m);
    if (was)
        map_put(&q->by_instr, was, m);
    if (was && was->op == in->op)
        find_difference(m, was->shape, in->shape);
    else if (in && change->kind != CHANGE_REMOVED && in->op == OP_CONVERT && in->operand_count)
        find_difference(m, in->operands[0]->shape, in->shape);
}

/* Where every neighbour changed too, the matcher tells a new type as one removed and one added. */
static void pair_twins(Inquiry *q)
{
    Map removed = {.arena = q->arena};
    for (ChangeKind kind = CHANGE_REMOVED; kind <= CHANGE_ADDED; kind++) {
        FOR_EACH(at, q->members) {
            Member *m = *at;
            const Instr *in = m->change->instr;
            if (m->change->kind != kind || !in || in->op == OP_CONVERT)
                continue;
            void **slot =
                map_str_slot(&removed, str_of(arena_printf(q->arena, "%s%s", op_name(in->op),
                                                           ints_text(q->arena, in->shape->dims))));
            Member *old = *slot;
            if (kind == CHANGE_REMOVED) {
                m->next_alike = old;
                *slot = m;
            } else if (old) {
                *slot = old->next_alike;
                m->twin = old;
                old->twin = m;
                find_difference(m, old->change->instr->shape, in->shape);
            }
        }
    }
}

/* Users and callers come first. */
static void measure_heights(Inquiry *q, const Module *m)
{
    for (const Computation *c = m->last; c; c = c->previous) {
        FOR_EACH_INSTR_REVERSE(in, c) {
            Member *member = member_of(q, in);
            if (!member || member->spread == SPREAD_NONE)
                continue;
            const Member *caller = in == c->root ? member_of(q, c->caller) : NULL;
            if (caller && caller->spread == member->spread)
                member->height = caller->height - arithmetic_weight(c->caller);
            FOR_EACH_USE(use, in) {
                const Member *user = member_of(q, use->user);
                if (user && user->spread == member->spread)
                    member->height = max64(member->height, user->height);
            }
            member->height += arithmetic_weight(in);
            member->standing = standing_as_cause(q->arena, in);
        }
    }
}

/* The entry's result is no link between its parts. */
static InstrVec neighbours(Arena *arena, const Instr *in)
{
    InstrVec list = {0};
    if (in->op == OP_TUPLE && in == in->parent->module->entry->root)
        return list;
    FOR_EACH_USE(use, in)
        VEC_PUSH(arena, &list, use->user);
    for (int i = 0; i < in->operand_count; i++)
        VEC_PUSH(arena, &list, in->operands[i]);
    for (int i = 0, count = instr_callee_count(in); i < count; i++) {
        VEC_PUSH(arena, &list, instr_callee(in, i)->root);
        FOR_EACH(parameter, instr_callee(in, i)->parameters)
            VEC_PUSH(arena, &list, *parameter);
    }
    if (in->parent->caller && (instr_is_root(in) || in->op == OP_PARAMETER))
        VEC_PUSH(arena, &list, in->parent->caller);
    return list;
}

static void join(Member *m, Cluster *cluster)
{
    m->cluster = cluster;
    cluster->count++;
    if (m->twin)
        m->twin->cluster = cluster;
}

static Cluster *new_cluster(Inquiry *q, const Member *leader)
{
    Cluster *cluster = NEW(q->arena, Cluster);
    *cluster = (Cluster){leader, .number = q->clusters.count};
    VEC_PUSH(q->arena, &q->clusters, cluster);
    return cluster;
}

static Cluster *cluster_named(Inquiry *q, const char *key, const Member *leader)
{
    void **slot = map_str_slot(&q->by_text, str_of(key));
    return *slot = *slot ? *slot : new_cluster(q, leader);
}

/* A region can be cut off from its cause, as by a sum that was in f32 all along. So it counts apart
 * from the first of its kind only if it starts with a parameter or the user's own conversion. */
static Cluster *cluster_for_region(Inquiry *q, const Member *leader)
{
    Type from = leader->from->type, to = leader->to->type;
    const char *kind =
        leader->spread == SPREAD_SIZE
            ? "size"
            : arena_printf(q->arena, "%d %d", (int)min64(from, to), (int)max64(from, to));
    const char *place =
        arena_printf(q->arena, "%s %s", kind, place_text(q->arena, leader->change->instr));
    Cluster *first = cluster_named(q, kind, leader);
    bool is_deliberate = leader->standing == STANDING_INPUT ||
                         (leader->standing == STANDING_OWN_CONVERSION && !leader->change->was);
    if (first->leader == leader)
        *map_str_slot(&q->by_text, str_of(place)) = first;
    return is_deliberate ? cluster_named(q, place, leader) : first;
}

static void flood(Inquiry *q, Member *leader)
{
    VEC(Member *) pending = {0};
    join(leader, cluster_for_region(q, leader));
    VEC_PUSH(q->arena, &pending, leader);
    while (pending.count) {
        const Instr *in = VEC_POP(&pending)->change->instr;
        InstrVec near = neighbours(q->arena, in);
        FOR_EACH(next, near) {
            Member *m = member_of(q, *next);
            if (m && !m->cluster && m->spread == leader->spread) {
                join(m, leader->cluster);
                VEC_PUSH(q->arena, &pending, m);
            }
        }
    }
}

static int likeliest_first(const void *a, const void *b)
{
    const Member *x = *(Member *const *)a, *y = *(Member *const *)b;
    if (x->height != y->height)
        return x->height > y->height ? -1 : 1;
    return x->standing != y->standing ? (int)y->standing - (int)x->standing
                                      : (int)(x->number - y->number);
}

/* Whether it is most likely there for another change's sake. */
static bool is_incidental(const Member *m)
{
    const Change *change = m->change;
    const Instr *in = change->instr;
    if (change->was)
        return change->was->op == in->op && !*change->attrs;
    bool is_input = in && in->op == OP_PARAMETER && in->parent == in->parent->module->entry;
    return in && !is_input && (m->twin || op_is_plumbing(in->op) || in->op == OP_CONVERT);
}

static void follow_neighbour(Inquiry *q, Member *m)
{
    if (m->cluster || !m->change->instr)
        return;
    InstrVec near = neighbours(q->arena, m->change->instr);
    if (!near.count) /* The entry's result. */
        near = (InstrVec){m->change->instr->operands, m->change->instr->operand_count, 0};
    Cluster *oldest = NULL;
    FOR_EACH(next, near) {
        const Member *other = member_of(q, *next);
        if (other && other->cluster && (!oldest || other->cluster->number < oldest->number))
            oldest = other->cluster;
    }
    if (oldest)
        join(m, oldest);
}

static const char *edit_text(Arena *arena, const Change *change)
{
    const Instr *in = change->instr, *was = change->was;
    if (!in)
        return change->text;
    if (!was)
        return change->kind == CHANGE_ADDED ? "added" : "removed";
    if (was->op != in->op)
        return arena_printf(arena, "%s → %s", op_name(was->op), op_name(in->op));
    return arena_printf(arena, "%s: %s", op_name(in->op),
                        *change->attrs ? change->attrs : "other operands, callees or layout");
}

static void group_by_line(Inquiry *q, Member *m)
{
    const Instr *in = m->change->instr;
    bool is_collective = in && m->change->kind == CHANGE_ADDED && op_has(in->op, TRAIT_COLLECTIVE);
    const char *key = arena_printf(q->arena, "%d%s %s", is_collective,
                                   edit_text(q->arena, m->change), place_text(q->arena, in));
    join(m, cluster_named(q, key, m));
    m->cluster->has_collective = is_collective;
    if (in && !m->change->was)
        m->cluster->opcodes[in->op]++;
}

static void form_clusters(Inquiry *q)
{
    int64_t count = q->members.count;
    Member **ranked = COPY_ARRAY(q->arena, q->members.at, count);
    qsort(ranked, count, sizeof *ranked, likeliest_first);
    for (int64_t i = 0; i < count; i++)
        if (!ranked[i]->cluster && ranked[i]->spread != SPREAD_NONE)
            flood(q, ranked[i]);
    FOR_EACH(m, q->members)
        if (!(*m)->cluster && !is_incidental(*m))
            group_by_line(q, *m);
    for (int64_t i = count; i-- > 0;)
        follow_neighbour(q, q->members.at[i]);
    FOR_EACH(m, q->members) {
        follow_neighbour(q, *m);
        if (!(*m)->cluster)
            group_by_line(q, *m);
    }
}

/* " 2 multiply, tanh", the most frequent first. Returns how many instructions that tells of. */
static int64_t list_opcodes(Buf *out, Cluster *cluster)
{
    int64_t told = 0;
    for (int named = 0; named < OPCODES_NAMED; named++) {
        int64_t *most = cluster->opcodes;
        for (Opcode op = 0; op < OP_COUNT; op++)
            most = cluster->opcodes[op] > *most ? &cluster->opcodes[op] : most;
        if (!*most)
            break;
        buf_text(out, named ? ", " : " ");
        if (*most > 1)
            buf_printf(out, "%lld ", (long long)*most);
        buf_text(out, op_name(most - cluster->opcodes));
        told += *most;
        *most = 0;
    }
    return told;
}

/* A type also changes where a conversion was taken out. */
static const Instr *culprit_of(const Inquiry *q, const Member *leader)
{
    const Instr *was = leader->twin ? leader->twin->change->instr : leader->change->was;
    for (int i = 0; leader->spread == SPREAD_TYPE && was && i < was->operand_count; i++) {
        const Member *m = member_of(q, was->operands[i]);
        if (m && m->change->kind == CHANGE_REMOVED && was->operands[i]->op == OP_CONVERT)
            return was->operands[i];
    }
    return leader->change->instr;
}

static Cause cause_of(const Inquiry *q, Cluster *cluster)
{
    const Member *leader = cluster->leader;
    Buf what = {0};
    if (leader->spread == SPREAD_TYPE)
        buf_printf(&what, "%s → %s", type_name(leader->from->type), type_name(leader->to->type));
    else if (leader->spread == SPREAD_SIZE)
        buf_printf(&what, "%s → %s", shape_text(q->arena, leader->from),
                   shape_text(q->arena, leader->to));
    else
        buf_text(&what, edit_text(q->arena, leader->change));
    int64_t told = max64(list_opcodes(&what, cluster), 1);
    describe_cut(&what, 0, LONGEST_WHAT);
    const Instr *culprit = culprit_of(q, leader);
    const char *where = place_text(q->arena, culprit);
    return (Cause){buf_finish(&what, q->arena), leader->spread == SPREAD_NONE ? "at" : "from",
                   *where || !culprit ? where : culprit->name, cluster->count - told};
}

static int weightiest_first(const void *a, const void *b)
{
    const Cluster *x = *(Cluster *const *)a, *y = *(Cluster *const *)b;
    if (x->has_collective != y->has_collective)
        return y->has_collective - x->has_collective;
    if (x->leader->spread != y->leader->spread)
        return x->leader->spread < y->leader->spread ? -1 : 1;
    return x->count != y->count ? (x->count < y->count ? 1 : -1) : (int)(x->number - y->number);
}

Causes diff_causes(Arena *arena, const Diff *diff)
{
    Inquiry q = {arena, .by_instr = {.arena = arena}, .by_text = {.arena = arena}};
    Causes causes = {0};
    FOR_EACH(change, diff->changes)
        add_member(&q, change);
    pair_twins(&q);
    measure_heights(&q, diff->modules[AFTER]);
    form_clusters(&q);
    if (q.clusters.count)
        qsort(q.clusters.at, q.clusters.count, sizeof *q.clusters.at, weightiest_first);
    FOR_EACH(cluster, q.clusters)
        VEC_PUSH(arena, &causes, cause_of(&q, *cluster));
    return causes;
}
