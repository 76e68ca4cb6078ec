/* From the two older forms of transfers to today's (docs/tokens.md). A computation keeps its
 * signature: what used an old result gets a value of the same shape. */
#include "ir/tiling.h"
#include "passes/upgrade/upgrade.h"

static const Shape *token_shape(const Instr *in)
{
    return shape_scalar(in->shape->table, TYPE_TOKEN);
}

/* The leaf that a shape gains goes where the last one is. */
static void reshape_with_token(Instr *in, const Shape *shape)
{
    const Sharding *old = attr(in, ATTR_SHARDING).sharding;
    Arena *arena = &in->parent->module->arena;
    in->shape = shape;
    in->parent->edited = true;
    if (!old)
        return;
    int64_t count = old->elements.count;
    const Sharding *last = count ? old->elements.at[count - 1] : old;
    if (last->kind == SHARDING_TUPLE) {
        attr_clear(in, ATTR_SHARDING);
        return;
    }
    const Sharding *sharding =
        shape_is_tuple(shape) ? sharding_for_leaves(arena, last, shape->leaf_count) : last;
    for (int64_t i = 0; i < min64(count, sharding->elements.count); i++)
        ((const Sharding **)sharding->elements.at)[i] = old->elements.at[i];
    attr_set(in, ATTR_SHARDING, (AttrValue){.sharding = sharding});
}

/* Puts a new instruction after `in`, in its place for all of its users. */
static Instr *stand_in_for(Instr *in, Opcode op, Instrs operands)
{
    Instr *stand_in = instr_new(in->parent, in->next, op, in->shape, operands);
    stand_in->span = in->span;
    attr_set(stand_in, ATTR_METADATA, attr(in, ATTR_METADATA));
    attr_set(stand_in, ATTR_SHARDING, attr(in, ATTR_SHARDING));
    instr_replace_uses(in, stand_in);
    return stand_in;
}

/* From `S` to `(S, token[])`. */
static void pair_with_token(Instr *in)
{
    if (in->use_count || instr_is_root(in))
        attr_set_int(stand_in_for(in, OP_GET_TUPLE_ELEMENT, INSTRS(in)), ATTR_INDEX, 0);
    reshape_with_token(in, shape_tuple(in->shape->table, SHAPES(in->shape, token_shape(in))));
}

/* From `()` to `token[]`. What followed the empty tuple still follows the transfer. */
static void yield_token(Instr *in)
{
    if (shape_is_token(in->shape))
        return;
    if (in->use_count || instr_is_root(in))
        instr_add_control_edge(in, stand_in_for(in, OP_TUPLE, NO_INSTRS));
    reshape_with_token(in, token_shape(in));
}

static void add_token_operand(Instr *in)
{
    Instr *token = instr_new(in->parent, in, OP_AFTER_ALL, token_shape(in), NO_INSTRS);
    token->span = in->span;
    instr_set_operands(in, in->operand_count ? INSTRS(in->operands[0], token) : INSTRS(token));
}

static bool is_pair(const Shape *s, Type second)
{
    return shape_is_tuple(s) && s->elements.count == 2 && s->elements.at[1]->type == second;
}

static void upgrade_start(PassContext *cx, Instr *start)
{
    const Shape *s = start->shape;
    InstrVec dones = {0};
    FOR_EACH_USE(use, start)
        VEC_PUSH(cx->scratch, &dones, use->user);
    FOR_EACH(done, dones) {
        if ((*done)->op == OP_SEND_DONE)
            yield_token(*done);
        else if ((*done)->op == OP_RECV_DONE)
            pair_with_token(*done);
    }
    if (is_pair(s, TYPE_U32))
        reshape_with_token(start, shape_tuple(s->table, SHAPES(s->elements.at[0], s->elements.at[1],
                                                               token_shape(start))));
}

bool upgrade_transfer(PassContext *cx, Instr *in)
{
    TransferForm form = instr_transfer_form(in);
    if (form == FORM_TODAY || op_has(in->op, TRAIT_FINISHES))
        return false;
    if (form == FORM_BEFORE_TOKENS)
        add_token_operand(in);
    if (op_has(in->op, TRAIT_STARTS)) {
        upgrade_start(cx, in);
    } else if (in->op == OP_OUTFEED) {
        attr_set(in, ATTR_OUTFEED_SHAPE, (AttrValue){.shape = in->operands[0]->shape});
        yield_token(in);
    } else if (!is_pair(in->shape, TYPE_TOKEN)) {
        pair_with_token(in);
    }
    return true;
}
