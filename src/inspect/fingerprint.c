#include "inspect/fingerprint.h"

#include "base/suggest.h"

static bool blindness_add_one(Blindness *blind, Str name, Place place, Diags *diags)
{
    Suggestion near = {.word = name};
    bool known = str_is(name, "layout");
    blind->layouts |= known;
    suggest_consider(&near, "layout");
    for (AttrId id = ATTR_NONE + 1; id < ATTR_COUNT; id++) {
        if (str_equal(attr_table[id].name, name))
            known = blind->attrs[id] = true;
        suggest_consider(&near, attr_table[id].name.at);
    }
    return known || diag_error(diags, place, "cannot ignore '%.*s', which is no attribute%s",
                               STR_ARGS(name), suggest_text(&near));
}

bool blindness_add(Blindness *blind, const char *names, Place place, Diags *diags)
{
    for (const char *at = names; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
        if (!blindness_add_one(blind, (Str){at, (int64_t)strcspn(at, ", ")}, place, diags))
            return false;
    return true;
}

/* Unlike hash_word it is not symmetric, and it is fit to be summed. */
static uint64_t mix(uint64_t seed, uint64_t word)
{
    return hash_word(hash_word(seed, 0), word);
}

static uint64_t hash_shape(Fingerprints *f, const Shape *shape)
{
    shape = f->blind->layouts ? shape->plain : shape;
    if (!shape->elements.count && !shape_is_tuple(shape))
        return hash_bytes(0, shape->text.at, shape->text.count);
    const uint64_t *known = map_get(&f->shapes, shape);
    if (known)
        return *known;
    uint64_t hash = shape->type;
    FOR_EACH(element, shape->elements)
        hash = mix(hash, hash_shape(f, *element));
    map_put(&f->shapes, shape, COPY_ARRAY(f->shapes.arena, &hash, 1));
    return hash;
}

static uint64_t hash_value(Fingerprints *f, const Attr *a)
{
    switch (attr_table[a->id].kind) {
    case KIND_COMPUTATION:
    case KIND_COMPUTATIONS:
        return attr_callees(a).count;
    case KIND_SIGNATURE:
        return mix(hash_shape(f, a->value.signature.parameters),
                   hash_shape(f, a->value.signature.result));
    case KIND_SHAPE:
    case KIND_SHAPES:
        return a->value.shape ? hash_shape(f, a->value.shape) : 0;
    case KIND_LITERAL: /* A constant's shape is its instruction's. */
        if (!a->value.literal)
            return 0;
        return mix(a->id == ATTR_VALUE ? 0 : hash_shape(f, a->value.literal->shape),
                   literal_hash(a->value.literal));
    default:
        return attr_hash(a->id, a->value);
    }
}

uint64_t fingerprint_attr(Fingerprints *f, const Attr *a)
{
    if (!a || attr_table[a->id].is_note || f->blind->attrs[a->id])
        return 0;
    return mix(a->id, hash_value(f, a));
}

static void hash_instr(Fingerprints *f, const Instr *in, Fingerprint *all)
{
    Fingerprint *p = &all[in->id];
    p->shape = hash_shape(f, in->shape);
    p->label = mix(mix(p->shape, in->op), in->operand_count);
    uint64_t callees = 0;
    FOR_EACH(a, in->attrs) {
        p->label += fingerprint_attr(f, a);
        Computations called = attr_callees(a);
        FOR_EACH(callee, called)
            callees = mix(callees, f->blind->attrs[a->id] ? 0 : f->computations[(*callee)->id]);
    }
    p->deep = p->own = mix(p->label, callees);
    for (int i = 0; i < in->operand_count; i++)
        p->deep = mix(p->deep, all[in->operands[i]->id].deep);
}

/* Deep hashes cannot tell one shared operand from two equal ones. So each instruction is also
 * hashed by the paths from it to the root, and then again by what it depends on. */
static uint64_t hash_graph(const Computation *c, const Fingerprint *all, uint64_t *hashes)
{
    memset(hashes, 0, c->id_limit * sizeof *hashes);
    FOR_EACH_INSTR_REVERSE(in, c) {
        uint64_t hash = hashes[in->id] = mix(hashes[in->id] + (in == c->root), all[in->id].deep);
        for (int i = 0; i < in->operand_count; i++)
            hashes[in->operands[i]->id] += mix(hash, i);
        Instrs before = instr_predecessors(in);
        FOR_EACH(predecessor, before)
            hashes[(*predecessor)->id] += mix(hash, -1);
    }
    uint64_t sum = hash_bytes(0, c->thread.count ? c->thread.at : "", c->thread.count);
    FOR_EACH_INSTR(in, c) {
        uint64_t hash = hashes[in->id];
        for (int i = 0; i < in->operand_count; i++)
            hash = mix(hash, hashes[in->operands[i]->id]);
        Instrs before = instr_predecessors(in);
        FOR_EACH(predecessor, before)
            hash += mix(hashes[(*predecessor)->id], -1);
        sum += hashes[in->id] = mix(hash, 0);
    }
    return sum;
}

Fingerprints *module_fingerprints(Arena *arena, const Module *m, const Blindness *blind)
{
    Fingerprints *f = NEW(arena, Fingerprints);
    *f = (Fingerprints){m, blind, NEW_ARRAY(arena, Fingerprint *, m->id_limit),
                        NEW_ARRAY(arena, uint64_t, m->id_limit), .shapes = {.arena = arena}};
    int64_t largest = 0;
    FOR_EACH_COMPUTATION(c, m)
        largest = max64(largest, c->id_limit);
    uint64_t *scratch = NEW_ARRAY(arena, uint64_t, largest + 1);
    FOR_EACH_COMPUTATION(c, m) {
        f->instrs[c->id] = NEW_ARRAY(arena, Fingerprint, c->id_limit);
        FOR_EACH_INSTR(in, c)
            hash_instr(f, in, f->instrs[c->id]);
        f->computations[c->id] = hash_graph(c, f->instrs[c->id], scratch);
    }
    return f;
}
