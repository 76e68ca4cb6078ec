/* A domain is a connected part of a computation, bounded by `domain` instructions. Those keep
 * other passes from mixing shardings, and remember the sharding on each side. */
#include "ir/tiling.h"
#include "passes/pass.h"

static const Sharding *sharding_of(const Instr *in)
{
    return attr(in, ATTR_SHARDING).sharding;
}

static bool shardings_equal(const Sharding *a, const Sharding *b)
{
    return a == b ||
           (a && b &&
            attr_equal(ATTR_SHARDING, (AttrValue){.sharding = a}, (AttrValue){.sharding = b}));
}

/* A tuple whose leaves all have one sharding has that sharding. */
static const Sharding *simplest(const Sharding *s)
{
    if (!s || s->kind != SHARDING_TUPLE || s->elements.count == 0)
        return s;
    FOR_EACH(element, s->elements)
        if (!shardings_equal(*element, s->elements.at[0]))
            return s;
    return s->elements.at[0];
}

static bool shardings_agree(const Sharding *a, const Sharding *b)
{
    return shardings_equal(simplest(a), simplest(b));
}

typedef struct {
    const Instr *operand;
    const Sharding *entry;
} Crossing;

static bool domain_matches(const void *item, const void *key)
{
    const Instr *domain = item;
    const Crossing *crossing = key;
    return domain->operands[0] == crossing->operand &&
           shardings_equal(attr(domain, ATTR_DOMAIN).domain.entry, crossing->entry);
}

/* Users with one sharding share one domain instruction. */
static Instr *domain_for(Map *made, Instr *operand, Instr *user)
{
    Domain sides = {simplest(sharding_of(user)), simplest(sharding_of(operand))};
    uint64_t hash =
        sides.entry ? attr_hash(ATTR_SHARDING, (AttrValue){.sharding = sides.entry}) : 0;
    void **slot = map_slot(made, hash_word(hash, operand->id), domain_matches,
                           &(Crossing){operand, sides.entry});
    if (!*slot) {
        Instr *domain = *slot =
            instr_new(user->parent, user, OP_DOMAIN, operand->shape, INSTRS(operand));
        domain->span = user->span;
        attr_set(domain, ATTR_DOMAIN, (AttrValue){.domain = sides});
    }
    return *slot;
}

bool pass_domain_isolator(PassContext *cx, Computation *c)
{
    Map made = {.arena = cx->scratch};
    FOR_EACH_INSTR(in, c) {
        if (in->op == OP_DOMAIN || op_has(in->op, TRAIT_FINISHES) || in->op == OP_ASYNC_UPDATE)
            continue;
        for (int i = 0; i < in->operand_count; i++) {
            Instr *operand = in->operands[i];
            if (operand->op != OP_DOMAIN && !shardings_agree(sharding_of(operand), sharding_of(in)))
                instr_set_operand(in, i, domain_for(&made, operand, in));
        }
    }
    return made.count > 0;
}

/* What the instructions at its boundary, or failing those its members, say of a domain. */
typedef struct {
    const Sharding *sharding;
    bool is_known, is_contested;
} Opinion;

typedef struct {
    Opinion boundary, members;
} Region;

static void hear(Opinion *opinion, const Sharding *sharding)
{
    opinion->is_contested |= opinion->is_known && !shardings_agree(opinion->sharding, sharding);
    opinion->sharding = simplest(sharding);
    opinion->is_known = true;
}

static void reach(Arena *arena, Region **region_of, InstrVec *stack, Instr *in, Region *region)
{
    if (!region_of[in->id]) {
        region_of[in->id] = region;
        VEC_PUSH(arena, stack, in);
    }
}

static void explore(Arena *arena, Region **region_of, Instr *start)
{
    Region *region = NEW(arena, Region);
    InstrVec stack = {0};
    reach(arena, region_of, &stack, start, region);
    while (stack.count) {
        Instr *in = VEC_POP(&stack);
        if (sharding_of(in))
            hear(&region->members, sharding_of(in));
        for (int i = 0; i < in->operand_count; i++) {
            if (in->operands[i]->op == OP_DOMAIN)
                hear(&region->boundary, attr(in->operands[i], ATTR_DOMAIN).domain.entry);
            else
                reach(arena, region_of, &stack, in->operands[i], region);
        }
        FOR_EACH_USE(use, in) {
            if (use->user->op == OP_DOMAIN)
                hear(&region->boundary, attr(use->user, ATTR_DOMAIN).domain.exit);
            else
                reach(arena, region_of, &stack, use->user, region);
        }
    }
}

/* The domain's sharding in the form that `in` needs; NULL if it does not fit. */
static const Sharding *fit(const Instr *in, const Sharding *sharding)
{
    const Shape *shape = in->shape;
    if (sharding->kind == SHARDING_TUPLE)
        return shape_is_tuple(shape) && shape->leaf_count == sharding->elements.count ? sharding
                                                                                      : NULL;
    if (sharding->kind == SHARDING_TILED) {
        int64_t rank = sharding->named ? sharding->named->dims.count
                                       : sharding->tiles.dims.count - sharding->subgroups.count -
                                             sharding->last_tile_replicated;
        return shape_is_array(shape) && shape->rank == rank ? sharding : NULL;
    }
    return shape_is_tuple(shape)
               ? sharding_for_leaves(&in->parent->module->arena, sharding, shape->leaf_count)
               : sharding;
}

/* Its sharding must be that of an instruction in another computation, so it is not chosen here. */
static bool crosses_a_call(const Instr *in)
{
    const Instr *caller = in->parent->caller;
    bool is_interface = in->op == OP_PARAMETER || instr_is_root(in);
    return in->op == OP_WHILE || in->op == OP_CONDITIONAL ||
           (is_interface && caller && (caller->op == OP_WHILE || caller->op == OP_CONDITIONAL));
}

static bool spread_sharding(Instr *in, const Region *region)
{
    Opinion opinion = region->boundary.is_known ? region->boundary : region->members;
    const Sharding *sharding =
        opinion.sharding && !opinion.is_contested ? fit(in, opinion.sharding) : NULL;
    if (!sharding || sharding_of(in) || crosses_a_call(in))
        return false;
    attr_set(in, ATTR_SHARDING, (AttrValue){.sharding = sharding});
    return true;
}

bool pass_domain_remover(PassContext *cx, Computation *c)
{
    Region **region_of = NEW_ARRAY(cx->scratch, Region *, c->id_limit);
    bool changed = false;
    FOR_EACH_INSTR(in, c)
        if (in->op != OP_DOMAIN && !region_of[in->id])
            explore(cx->scratch, region_of, in);
    FOR_EACH_INSTR(in, c) {
        if (in->op != OP_DOMAIN) {
            changed |= spread_sharding(in, region_of[in->id]);
            continue;
        }
        if (instr_has_control_edges(in)) { /* Something must stay to hold them. */
            attr_clear(in, ATTR_DOMAIN);
            in->op = OP_OPT_BARRIER;
        } else {
            instr_replace_uses(in, in->operands[0]);
            instr_remove(in);
        }
        changed = true;
    }
    return changed;
}
