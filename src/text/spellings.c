/* How opcodes are spelled, and how they and their attributes once were. */
#include "base/suggest.h"
#include "ir/async.h"
#include "text/parser.h"

#define COMPARISON(direction)                                                                      \
    OP_COMPARE,                                                                                    \
    {                                                                                              \
        .id = ATTR_DIRECTION, .value.number = direction                                            \
    }

static const struct {
    const char *name;
    Opcode op;
    Attr implied;
} old_opcodes[] = {
    {"equal-to", COMPARISON(COMPARE_EQ)},
    {"not-equal-to", COMPARISON(COMPARE_NE)},
    {"greater-than-or-equal-to", COMPARISON(COMPARE_GE)},
    {"greater-than", COMPARISON(COMPARE_GT)},
    {"less-than-or-equal-to", COMPARISON(COMPARE_LE)},
    {"less-than", COMPARISON(COMPARE_LT)},
    {"generate-token", .op = OP_AFTER_ALL},
    {"cross-replica-sum", .op = OP_ALL_REDUCE},
    {"all-reduce-scatter", .op = OP_REDUCE_SCATTER},

};

Spelling spelling_find(Str name)
{
    Spelling spelling = {.op = op_named(name), .wrapped = OP_COUNT};
    for (int i = 0; spelling.op == OP_COUNT && i < COUNT_OF(old_opcodes); i++)
        if (str_is(name, old_opcodes[i].name))
            spelling = (Spelling){old_opcodes[i].op, OP_COUNT, old_opcodes[i].implied};
    for (Opcode step = OP_ASYNC_START; spelling.op == OP_COUNT && step <= OP_ASYNC_DONE; step++) {
        if (!str_ends_with(name, async_suffix(step)))
            continue;
        Opcode wrapped = op_named((Str){name.at, name.count - (int64_t)strlen(async_suffix(step))});
        if (wrapped != OP_COUNT && async_can_abbreviate(wrapped))
            spelling = (Spelling){.op = step, .wrapped = wrapped};
    }
    return spelling;
}

void compare_drop_natural_order(Instr *in)
{
    Type type = in->operands[0]->shape->type;
    CompareOrder natural = type_is(type, CLASS_INEXACT)  ? ORDER_FLOAT
                           : type_is(type, CLASS_SIGNED) ? ORDER_SIGNED
                                                         : ORDER_UNSIGNED;
    if (attr_int(in, ATTR_COMPARE_ORDER) == natural)
        attr_clear(in, ATTR_COMPARE_ORDER);
}

const Spelling *spelling_of_opcode(Parser *p, Str name, Span span)
{
    void **slot = map_str_slot(&p->spellings, name);
    if (*slot)
        return *slot;
    Spelling spelling = spelling_find(name);
    if (spelling.op != OP_COUNT)
        return *slot = COPY_ARRAY(parser_scratch(p), &spelling, 1);
    Suggestion near = {.word = name};
    for (Opcode op = 0; op < OP_COUNT; op++)
        suggest_consider(&near, op_name(op));
    cursor_fail_at(&p->text, span, "unknown opcode '%.*s'%s", STR_ARGS(name), suggest_text(&near));
    return NULL;
}

/* replica_group_ids={0,0,1,1} gave each replica's group: {{0,1},{2,3}}. */
static AttrValue read_group_ids(Cursor *c)
{
    const char *start = cursor_mark(c);
    Ints ids = cursor_ints(c, '{', '}');
    IntVec *members = NEW_ARRAY(&c->scratch, IntVec, ids.count);
    VEC(Ints) groups = {0};
    for (int64_t replica = 0; replica < ids.count; replica++) {
        if (ids.at[replica] < 0 || ids.at[replica] >= ids.count)
            cursor_fail(c, start, "a group's id must be below the number of replicas");
        else
            VEC_PUSH(cursor_arena(c), &members[ids.at[replica]], replica);
    }
    for (int64_t id = 0; id < ids.count; id++)
        if (members[id].count)
            VEC_PUSH(cursor_arena(c), &groups, ints_of(members[id]));
    ReplicaGroups value = {.listed = {groups.at, groups.count}};
    return (AttrValue){.groups = groups.count ? COPY_ARRAY(cursor_arena(c), &value, 1) : NULL};
}

/* XLA:CPU keeps these in its backend_config now. */
static AttrValue read_partitions(Cursor *c)
{
    Ints counts = cursor_ints(c, '{', '}');
    Buf json = {0};
    buf_text(&json, "{\"outer_dimension_partitions\":[");
    FOR_EACH(count, counts)
        buf_printf(&json, "%s\"%lld\"", count == counts.at ? "" : ",", (long long)*count);
    buf_text(&json, "]}");
    return (AttrValue){.text = str_of(buf_finish(&json, cursor_arena(c)))};
}

static AttrValue read_prefetch_flag(Cursor *c)
{
    return (AttrValue){.number = cursor_bool(c) ? 0 : attr_table[ATTR_PREFETCH_INDEX].fallback};
}

/* A string, a list, a word or a number. */
static AttrValue skip_value(Cursor *c)
{
    if (cursor_peek(c) == '"')
        string_read(c);
    else if (*c->at == '{')
        cursor_ints(c, '{', '}');
    else if (is_letter(*c->at))
        cursor_word(c, "a word");
    else
        cursor_int(c);
    return (AttrValue){0};
}

static AttrValue refuse_sparsity(Cursor *c)
{
    cursor_fail(c, c->at, "a sparse dot was an experiment that XLA withdrew, and is not supported");
    return (AttrValue){0};
}

static const OldAttr old_attrs[] = {
    /* Today's spellings for the two branches on a pred, which fixup_attrs joins. */
    {"true_computation", OP_CONDITIONAL, ATTR_CONDITION, NULL},
    {"false_computation", OP_CONDITIONAL, ATTR_BODY, NULL},

    {"output_window_dims", OP_GATHER, ATTR_OFFSET_DIMS, NULL},
    {"elided_window_dims", OP_GATHER, ATTR_COLLAPSED_SLICE_DIMS, NULL},
    {"gather_dims_to_operand_dims", OP_GATHER, ATTR_START_INDEX_MAP, NULL},
    {"window_bounds", OP_GATHER, ATTR_SLICE_SIZES, NULL},
    {"replica_group_ids", OP_ALL_REDUCE, ATTR_REPLICA_GROUPS, read_group_ids},
    {"all_reduce_id", OP_ALL_REDUCE, ATTR_CHANNEL_ID, NULL},
    {"to_apply", OP_CUSTOM_CALL, ATTR_CALLED_COMPUTATIONS, NULL},
    {"opaque", OP_CUSTOM_CALL, ATTR_BACKEND_CONFIG, NULL},
    {"is_cross_program_prefetch", OP_COPY_START, ATTR_PREFETCH_INDEX, read_prefetch_flag},
    {"async_thread_name", OP_ASYNC_START, ATTR_ASYNC_THREAD, NULL},
    {"async_thread_name", OP_ASYNC_UPDATE, ATTR_ASYNC_THREAD, NULL},
    {"async_thread_name", OP_ASYNC_DONE, ATTR_ASYNC_THREAD, NULL},
    {"outer_dimension_partitions", OP_COUNT, ATTR_BACKEND_CONFIG, read_partitions},
    {"original_value", OP_COUNT, ATTR_ORIGIN, NULL},

    {"barrier", OP_ALL_REDUCE, ATTR_NONE, skip_value},
    {"barrier", OP_ALL_TO_ALL, ATTR_NONE, skip_value},
    {"mode", OP_ALL_REDUCE, ATTR_NONE, skip_value},
    {"mode", OP_ALL_REDUCE_START, ATTR_NONE, skip_value},
    {"mode", OP_REDUCE_SCATTER, ATTR_NONE, skip_value},
    {"dimensions", OP_RAGGED_ALL_TO_ALL, ATTR_NONE, skip_value},
    {"use_atomic", OP_SCATTER, ATTR_NONE, skip_value},
    {"async_group_id", OP_ASYNC_START, ATTR_NONE, skip_value},
    {"async_group_id", OP_ASYNC_UPDATE, ATTR_NONE, skip_value},
    {"async_group_id", OP_ASYNC_DONE, ATTR_NONE, skip_value},
    {"sparsity", OP_DOT, ATTR_NONE, refuse_sparsity},
};

const OldAttr *spelling_of_old_attr(Opcode op, Str name)
{
    for (const OldAttr *old = old_attrs; old < old_attrs + COUNT_OF(old_attrs); old++)
        if ((old->op == op || old->op == OP_COUNT) && str_is(name, old->name))
            return old;
    return NULL;
}
