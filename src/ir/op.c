#include "ir/op.h"

// clang-format off
#define NEED(id) {ATTR_##id, MODE_NEEDED}
#define OPT(id)  {ATTR_##id, MODE_OPTIONAL}
#define KEEP(id) {ATTR_##id, MODE_KEPT}
#define SHOW(id) {ATTR_##id, MODE_SHOWN}
#define NO_ATTRS {ATTR_NONE, 0}
// clang-format on

#define DOT_DIMS                                                                                   \
    OPT(LHS_BATCH_DIMS), SHOW(LHS_CONTRACTING_DIMS), OPT(RHS_BATCH_DIMS), SHOW(RHS_CONTRACTING_DIMS)
#define PRECISION OPT(OPERAND_PRECISION), OPT(DOT_ALGORITHM)
#define GROUP_COUNTS OPT(FEATURE_GROUP_COUNT), OPT(BATCH_GROUP_COUNT)
#define CHANNEL OPT(CHANNEL_ID), OPT(IS_HOST_TRANSFER)
#define GROUPS OPT(CHANNEL_ID), SHOW(REPLICA_GROUPS), OPT(CONSTRAIN_LAYOUT)

enum {
    ANY = ANY_ARITY,
    ELEMENTWISE = TRAIT_ELEMENTWISE,
    COMMUTES = TRAIT_COMMUTES,
    COSTLY = TRAIT_COSTLY,
    FORWARDS = TRAIT_FORWARDS,
    CONTROL_FLOW = TRAIT_CONTROL_FLOW,
    EFFECT = TRAIT_EFFECT,
    TRANSFER = TRAIT_TRANSFER,
    COLLECTIVE = TRAIT_COLLECTIVE,
    STARTS = TRAIT_STARTS,
    FINISHES = TRAIT_FINISHES,
};

const OpInfo op_table[OP_COUNT] = {
#define OP(id, text, arity, traits, rule, ...)                                                     \
    [OP_##id] = {{text, sizeof(text) - 1}, arity, traits, {__VA_ARGS__}},
#include "ir/op.def"
#undef OP
};

const AttrSlot common_attrs[] = {
    OPT(SHARDING), OPT(FRONTEND_ATTRIBUTES), OPT(STATISTICS), OPT(ORIGIN),
    OPT(METADATA), OPT(BACKEND_CONFIG),      OPT(UNKNOWN),    NO_ATTRS};

const AttrSlot module_attrs[] = {OPT(IS_SCHEDULED),
                                 OPT(INPUT_OUTPUT_ALIAS),
                                 OPT(BUFFER_DONOR),
                                 OPT(ALIAS_PASSTHROUGH),
                                 OPT(ENTRY_LAYOUT),
                                 OPT(PROPAGATE_TO_PARAMETERS),
                                 OPT(PROPAGATE_TO_OUTPUT),
                                 OPT(REPLICA_COUNT),
                                 OPT(NUM_PARTITIONS),
                                 OPT(FRONTEND_ATTRIBUTES),
                                 OPT(RECOVERY_TABLE),
                                 OPT(DEBUG_TABLE),
                                 OPT(UNKNOWN),
                                 NO_ATTRS};

Opcode op_named(Str name)
{
    Opcode op = 0;
    while (op < OP_COUNT && !str_equal(name, op_table[op].name))
        op++;
    return op;
}

const AttrSlot *op_attr_slot(Opcode op, AttrId id)
{
    const AttrSlot *slot = attr_slot(op_table[op].attrs, id);
    return slot ? slot : attr_slot(common_attrs, id);
}

bool op_takes_operands(Opcode op, int64_t count)
{
    int arity = op_table[op].arity;
    bool had_no_token = op_has(op, TRAIT_TRANSFER) && !op_has(op, TRAIT_FINISHES);
    return arity == ANY_ARITY || count == arity || (had_no_token && count == arity - 1);
}
