/* An edit changes the deep hash of everything after it, but of nothing before it. So pairs start
 * from deep hashes that are unique, and from the roots. Each pair then nominates its operands and
 * its users, and the nominees with the most evidence are paired first. */
#include "inspect/match.h"

#include <stdlib.h>

enum { OPERANDS_COMPARED = 8, TOP_SCORE = 100 };

typedef struct {
    const Instr *in[SIDES];
    int votes; /* Paired users that have these two as the same operand. */
} Candidate;

typedef struct {
    uint64_t key;
    int side;
    const Instr *in;
} Keyed;

typedef struct {
    Arena *arena;
    const Computation *const *c;
    Fingerprints *const *prints;
    Matching result;
    VEC(const Instr *) fresh; /* Old instructions that have yet to nominate. */
    Map candidates;
    VEC(Candidate *) queues[TOP_SCORE + 1]; /* By score. */
    VEC(Keyed) keyed;
} Matcher;

static const Instr *partner(const Matcher *m, int side, const Instr *in)
{
    return m->result.partners[side][in->id];
}

static const Fingerprint *print_of(const Matcher *m, int side, const Instr *in)
{
    return fingerprint(m->prints[side], in);
}

static bool both_free(const Matcher *m, const Instr *old, const Instr *new)
{
    return !partner(m, BEFORE, old) && !partner(m, AFTER, new);
}

static void pair(Matcher *m, const Instr *old, const Instr *new)
{
    if (!both_free(m, old, new))
        return;
    m->result.partners[BEFORE][old->id] = new;
    m->result.partners[AFTER][new->id] = old;
    VEC_PUSH(m->arena, &m->fresh, old);
}

/* The share of operands that agree, from 0 to 1. */
static double operand_agreement(const Matcher *m, const Instr *old, const Instr *new)
{
    int64_t compared = min64(max64(old->operand_count, new->operand_count), OPERANDS_COMPARED);
    int agreeing = 0;
    for (int i = 0; i < min64(min64(old->operand_count, new->operand_count), compared); i++) {
        const Instr *x = old->operands[i], *y = new->operands[i];
        agreeing += partner(m, BEFORE, x) == y ||
                    print_of(m, BEFORE, x)->deep == print_of(m, AFTER, y)->deep;
    }
    return compared ? (double)agreeing / (double)compared : old->op == new->op;
}

/* A fusion is known by what it ends in. */
static Opcode telling_op(const Instr *in)
{
    return in->op == OP_FUSION ? attr_computation(in, ATTR_CALLS)->root->op : in->op;
}

/* 0 if they are better told as one removed and one added. */
static int score(const Matcher *m, const Candidate *candidate)
{
    const Instr *old = candidate->in[BEFORE], *new = candidate->in[AFTER];
    const Fingerprint *x = print_of(m, BEFORE, old), *y = print_of(m, AFTER, new);
    int uses = old->use_count + instr_is_root(old) + new->use_count + instr_is_root(new);
    double users = uses ? (double)candidate->votes / (uses - candidate->votes) : 1;
    double operands = operand_agreement(m, old, new);
    bool same_op =
        old->op == new->op && (x->label == y->label || telling_op(old) == telling_op(new));
    bool same_shape = x->shape == y->shape;
    if (x->label == y->label && candidate->votes && users == 1)
        return TOP_SCORE;
    if (!same_op && !(same_shape && users == 1 && old->operand_count == new->operand_count) &&
        !(operands >= 0.5 && users + same_shape >= 1))
        return 0;
    return 10 * same_op + 5 * same_shape + 15 * (x->label == y->label) + 5 * (x->own == y->own) +
           10 * (x->deep == y->deep) + (int)(25 * users + 25 * operands);
}

static bool same_candidate(const void *item, const void *key)
{
    return memcmp(((const Candidate *)item)->in, key, sizeof(const Instr *[SIDES])) == 0;
}

static void nominate_with(Matcher *m, const Instr *old, const Instr *new, int votes)
{
    if (!both_free(m, old, new))
        return;
    Candidate fresh = {{old, new}, 0};
    void **slot = map_slot(&m->candidates, hash_word(hash_word(0, old->id), new->id),
                           same_candidate, fresh.in);
    Candidate *candidate = *slot = *slot ? *slot : COPY_ARRAY(m->arena, &fresh, 1);
    candidate->votes += votes;
    int points = score(m, candidate);
    if (points)
        VEC_PUSH(m->arena, &m->queues[points], candidate);
}

static void nominate(Matcher *m, const Instr *old, const Instr *new)
{
    nominate_with(m, old, new, 0);
}

static int compare_keyed(const void *a, const void *b)
{
    const Keyed *x = a, *y = b;
    if (x->key != y->key)
        return x->key < y->key ? -1 : 1;
    return x->side != y->side ? x->side - y->side : x->in->id - y->in->id;
}

typedef void Action(Matcher *m, const Instr *old, const Instr *new);

/* Acts on the instructions that share a key: only if it is unique on each side, or else in order.
 * It takes over m->keyed, so the action may fill that again. */
static void for_equal_keys(Matcher *m, bool only_unique, Action *act)
{
    __typeof__(m->keyed) list = m->keyed;
    m->keyed = (__typeof__(m->keyed)){0};
    if (list.count)
        qsort(list.at, list.count, sizeof *list.at, compare_keyed);
    for (int64_t begin = 0, middle, end; begin < list.count; begin = end) {
        for (middle = end = begin; end < list.count && list.at[end].key == list.at[begin].key;
             end++)
            middle += list.at[end].side == BEFORE;
        if (only_unique && end - begin != SIDES)
            continue;
        for (int64_t x = begin, y = middle; x < middle && y < end;) {
            if (both_free(m, list.at[x].in, list.at[y].in))
                act(m, list.at[x++].in, list.at[y++].in);
            else if (partner(m, BEFORE, list.at[x].in))
                x++;
            else
                y++;
        }
    }
    m->keyed = list;
    m->keyed.count = 0;
}

/* Equal for instructions whose first operands are partners, or alike in having none. */
static uint64_t operands_key(const Matcher *m, int side, const Instr *in)
{
    uint64_t key = 0;
    for (int i = 0; i < min64(in->operand_count, OPERANDS_COMPARED); i++) {
        const Instr *other = partner(m, side, in->operands[i]);
        key = hash_word(key, !other ? -1 : side == BEFORE ? in->operands[i]->id : other->id);
    }
    return key;
}

/* Each free user is keyed in three ways, since any part of it may be what was edited. */
static void key_users(Matcher *m, int side, const Instr *in)
{
    FOR_EACH_USE(use, in) {
        const Instr *user = use->user;
        if (partner(m, side, user))
            continue;
        uint64_t index = hash_word(0, use_operand_index(use)),
                 label = print_of(m, side, user)->label;
        uint64_t operands = hash_word(index, operands_key(m, side, user));
        VEC_PUSH(m->arena, &m->keyed, {hash_word(operands, label), side, user});
        VEC_PUSH(m->arena, &m->keyed, {hash_word(index, label), side, user});
        VEC_PUSH(m->arena, &m->keyed, {operands, side, user});
    }
}

static void nominate_neighbours(Matcher *m, const Instr *old)
{
    const Instr *new = partner(m, BEFORE, old);
    for (int i = 0; i < min64(old->operand_count, new->operand_count); i++)
        nominate_with(m, old->operands[i], new->operands[i], 1);
    key_users(m, BEFORE, old);
    key_users(m, AFTER, new);
    for_equal_keys(m, true, nominate);
}

static void settle(Matcher *m)
{
    for (int points = TOP_SCORE; points > 0;) {
        if (m->fresh.count) {
            nominate_neighbours(m, VEC_POP(&m->fresh));
            points = TOP_SCORE;
        } else if (m->queues[points].count) {
            const Candidate *best = VEC_POP(&m->queues[points]);
            pair(m, best->in[BEFORE], best->in[AFTER]);
        } else {
            points--;
        }
    }
}

static void pair_and_settle(Matcher *m, const Instr *old, const Instr *new)
{
    pair(m, old, new);
    settle(m);
}

/* Names only break ties between instructions that are alike in every other way. */
typedef enum { BY_DEEP_HASH_AND_NAME, BY_DEEP_HASH, BY_LABEL, BY_NUMBER } Key;

static void key_free_instrs(Matcher *m, Key by)
{
    for (int side = BEFORE; side < SIDES; side++) {
        FOR_EACH_INSTR(in, m->c[side]) {
            const Fingerprint *p = print_of(m, side, in);
            if (partner(m, side, in) || (by == BY_NUMBER && in->op != OP_PARAMETER))
                continue;
            uint64_t keys[] = {hash_bytes(p->deep, in->name, strlen(in->name)), p->deep, p->label,
                               attr_int(in, ATTR_NUMBER)};
            VEC_PUSH(m->arena, &m->keyed, {keys[by], side, in});
        }
    }
}

Matching computations_match(Arena *arena, const Computation *const c[SIDES],
                            Fingerprints *const prints[SIDES])
{
    Arena scratch = {0};
    Matcher m = {&scratch, c, prints, .candidates = {.arena = &scratch}};
    for (int side = BEFORE; side < SIDES; side++)
        m.result.partners[side] = NEW_ARRAY(arena, const Instr *, c[side]->id_limit);
    key_free_instrs(&m, BY_DEEP_HASH);
    for_equal_keys(&m, true, pair);
    nominate_with(&m, c[BEFORE]->root, c[AFTER]->root, 1);
    settle(&m);

    /* What is left is cut off by edits on every side. */
    for (Key by = BY_DEEP_HASH_AND_NAME; by <= BY_NUMBER; by++) {
        key_free_instrs(&m, by);
        for_equal_keys(&m, by != BY_DEEP_HASH, pair_and_settle);
    }
    arena_free(&scratch);
    return m.result;
}
