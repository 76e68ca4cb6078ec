#include "passes/simplify/equal.h"

struct Classes {
    Map by_content;
    Computation **first_equal; /* By id. */
    Computation *next;         /* The first without a class. */
};

typedef struct {
    Classes *classes;
    const Computation *c;
} Key;

Classes *classes_new(Arena *arena, Module *m)
{
    Classes *classes = NEW(arena, Classes);
    *classes = (Classes){{.arena = arena}, NEW_ARRAY(arena, Computation *, m->id_limit), m->first};
    return classes;
}

uint64_t operation_hash(Classes *classes, const Instr *in)
{
    uint64_t hash = hash_word(in->op, (uintptr_t)in->shape->plain);
    FOR_EACH(a, in->attrs) {
        if (attr_table[a->id].is_note)
            continue;
        Computations callees = attr_callees(a);
        hash = hash_word(hash, callees.count ? 0 : attr_hash(a->id, a->value));
        FOR_EACH(callee, callees)
            hash = hash_word(hash, class_of(classes, *callee)->id);
    }
    return hash;
}

static bool same_attr(Classes *classes, const Attr *a, const Attr *b)
{
    Computations x = attr_callees(a), y = attr_callees(b);
    if (a->id != b->id || x.count != y.count)
        return false;
    for (int64_t i = 0; i < x.count; i++)
        if (class_of(classes, x.at[i]) != class_of(classes, y.at[i]))
            return false;
    if (a->id == ATTR_VALUE && !literal_is_known(a->value.literal))
        return false;
    return x.count || attr_equal(a->id, a->value, b->value);
}

static int64_t skip_notes(Attrs attrs, int64_t i)
{
    while (i < attrs.count && attr_table[attrs.at[i].id].is_note)
        i++;
    return i;
}

bool operation_equal(Classes *classes, const Instr *a, const Instr *b)
{
    if (a->op != b->op || a->operand_count != b->operand_count || !shape_same(a->shape, b->shape))
        return false;
    if (a->op == OP_BITCAST && a->shape != b->shape)
        return false;
    for (int64_t i = 0, k = 0;; i++, k++) {
        i = skip_notes(a->attrs, i);
        k = skip_notes(b->attrs, k);
        if (i == a->attrs.count || k == b->attrs.count)
            return i == a->attrs.count && k == b->attrs.count;
        if (!same_attr(classes, &a->attrs.at[i], &b->attrs.at[k]))
            return false;
    }
}

static bool same_ids(Instrs a, Instrs b)
{
    for (int64_t i = 0; i < min64(a.count, b.count); i++)
        if (a.at[i]->id != b.at[i]->id)
            return false;
    return a.count == b.count;
}

static bool matches_computation(const void *item, const void *wanted)
{
    const Key *key = wanted;
    const Computation *a = item, *b = key->c;
    if (a->instr_count != b->instr_count || a->root->id != b->root->id ||
        !str_equal(a->thread, b->thread))
        return false;
    for (const Instr *x = a->first, *y = b->first; x; x = x->next, y = y->next)
        if (x->shape != y->shape || !same_ids(instr_operands(x), instr_operands(y)) ||
            !same_ids(instr_predecessors(x), instr_predecessors(y)) ||
            !operation_equal(key->classes, x, y))
            return false;
    return true;
}

/* 0 for a computation that equals no other, since it holds a constant of unknown value. */
static uint64_t computation_hash(Classes *classes, const Computation *c)
{
    uint64_t hash = c->root->id;
    FOR_EACH_INSTR(in, c) {
        if (in->op == OP_CONSTANT && !literal_is_known(attr(in, ATTR_VALUE).literal))
            return 0;
        hash = hash_word(hash, operation_hash(classes, in));
        for (int i = 0; i < in->operand_count; i++)
            hash = hash_word(hash, in->operands[i]->id);
    }
    return hash;
}

/* Callees come first, so classifying a computation asks only for classes that are known. */
static void classify(Classes *classes, Computation *c)
{
    enum { LARGEST_COMPARED = 1000 };
    if (c->edited)
        computation_normalize(c);
    classes->first_equal[c->id] = c;
    uint64_t hash = c->instr_count <= LARGEST_COMPARED ? computation_hash(classes, c) : 0;
    if (!hash)
        return;
    void **slot = map_slot(&classes->by_content, hash, matches_computation, &(Key){classes, c});
    if (!*slot)
        *slot = c;
    classes->first_equal[c->id] = *slot;
}

Computation *class_of(Classes *classes, const Computation *c)
{
    for (; !classes->first_equal[c->id]; classes->next = classes->next->next)
        classify(classes, classes->next);
    return classes->first_equal[c->id];
}
