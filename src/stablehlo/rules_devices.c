/* The rules of transfers, collectives and asynchronous operations. */
#include "stablehlo/translator.h"

#include "infer/infer.h"

static Instr *emit_with_fields(Translator *t, const Operation *op, Opcode opcode,
                               const Shape *shape, Instrs operands)
{
    AttrVec attrs = fields_of(t, op);
    return build(&t->b, opcode, shape, operands, (Attrs){attrs.at, attrs.count});
}

/* A channel leads to another device, 1, to the host, 2, or from it, 3. */
static void check_channel(Translator *t, const Operation *op, Instr *start)
{
    bool is_host = entry_int(t, FIELD_OF(op, "is_host_transfer"), 0);
    int64_t type = entry_int(t, FIELD_OF(op, "channel_type"), 0);
    int64_t wanted = !is_host ? 1 : op->info->opcode == OP_SEND ? 2 : 3;
    if (type != wanted)
        entry_fail(t, FIELD_OF(op, "channel_type"), "must be %d for this transfer", (int)wanted);
    const Entry *given = FIELD_OF(op, "source_target_pairs");
    bool is_empty = !given || (given->value->shape && !given->value->shape->element_count);
    IntLists pairs = entry_table(t, is_empty ? NULL : given);
    Buf text = {0};
    FOR_EACH(pair, pairs) {
        buf_text(&text, pair == pairs.at ? "{{" : "},{");
        ints_print(&text, *pair);
    }
    buf_text(&text, "}}");
    if (pairs.count)
        frontend_set(t, start, "_xla_send_recv_source_target_pairs", buf_view(&text));
    buf_free(&text);
}

/* An outfeed's data is always a tuple. */
Instr *translate_send(Translator *t, Operation *op)
{
    Instrs data = operands_of(t, op);
    Instr *token = data.at[--data.count];
    if (op->info->opcode == OP_OUTFEED) {
        Instr *tuple = build_tuple(&t->b, data);
        return tuple ? emit_declared(t, op, INSTRS(tuple, token),
                                     ATTRS(WITH(OUTFEED_SHAPE, .shape = tuple->shape->plain)))
                     : NULL;
    }
    Instr *start = emit_with_fields(t, op, OP_SEND, NULL, INSTRS(emit_packed(t, data), token));
    check_channel(t, op, start);
    return emit_with_fields(t, op, OP_SEND_DONE, NULL, INSTRS(start));
}

static void check_infeed_layouts(Translator *t, const Operation *op)
{
    const Entry *entry = FIELD_OF(op, "layout");
    Entries layouts = entry_term(t, entry, TERM_LIST)->items;
    if (layouts.count && layouts.count != op->result_count - 1)
        entry_fail(t, entry, "must have an entry for each result but the token");
    FOR_EACH(layout, layouts)
        if (entry_term(t, layout, TERM_LIST))
            entry_ints(t, layout);
}

Instr *translate_receive(Translator *t, Operation *op)
{
    Shapes *table = t->module->shapes;
    int64_t count = op->result_count - 1;
    if (count < 0 || !shape_is_token(op->results[count].shape))
        return FAIL(t, "its last result must be a token");
    const Shape **parts = NEW_ARRAY(t->arena, const Shape *, count),
                *token = op->results[count].shape;
    for (int64_t i = 0; i < count; i++)
        if (!shape_is_array(parts[i] = op->results[i].shape))
            return FAIL(t, "all its results but the last must be tensors");
    bool is_infeed = op->info->opcode == OP_INFEED, is_packed = is_infeed || count != 1;
    const Shape *data = is_packed ? shape_tuple(table, (ShapeList){parts, count}) : parts[0];
    Instr *done;
    if (is_infeed) {
        check_infeed_layouts(t, op);
        done = emit_with_fields(t, op, OP_INFEED, shape_tuple(table, SHAPES(data, token)),
                                operands_of(t, op));
    } else {
        const Shape *shape = shape_tuple(table, SHAPES(data, shape_scalar(table, TYPE_U32), token));
        Instr *start = emit_with_fields(t, op, OP_RECV, shape, operands_of(t, op));
        check_channel(t, op, start);
        done = emit_with_fields(t, op, OP_RECV_DONE, NULL, INSTRS(start));
    }
    Instr *received = count || !is_infeed ? build_get_tuple_element(&t->b, done, 0) : NULL;
    for (int64_t i = 0; i < count; i++)
        set_result(t, op, i, is_packed ? build_get_tuple_element(&t->b, received, i) : received);
    set_result(t, op, count, build_get_tuple_element(&t->b, done, 1));
    return NULL;
}

Instr *translate_replica_sum(Translator *t, Operation *op)
{
    Type type = op->operands.at[0]->shape->type;
    return emit_declared(t, op, operands_of(t, op),
                         ATTRS(WITH(TO_APPLY, .computation = build_reducer(&t->b, OP_ADD, type))));
}

/* HLO's all-to-all exchanges blocks in place. They then move from the split axis to the other. */
static Instr *exchange_blocks(Translator *t, const Operation *op, Instr *x)
{
    int64_t split = entry_int(t, FIELD_OF(op, "split_dimension"), 0);
    int64_t concat = entry_int(t, FIELD_OF(op, "concat_dimension"), 0);
    int64_t count = entry_int(t, FIELD_OF(op, "split_count"), 0);
    const Shape *shape = x->shape->plain;
    if (min64(split, concat) < 0 || max64(split, concat) >= shape->rank || shape->rank == MAX_RANK)
        return FAIL(t, "its dimensions must be dimensions of %s", TYPE_TEXT(t, shape));
    if (count < 1 || shape->dims.at[split] % count || !shape->element_count)
        return FAIL(t, "split_count must divide the size of the dimension that is split");
    AttrVec attrs = fields_of(t, op);
    VEC_PUSH(t->arena, &attrs, WITH(DIMENSIONS, .ints = ints_copy(t->arena, INTS(split))));
    x = build(&t->b, OP_ALL_TO_ALL, shape, INSTRS(x), (Attrs){attrs.at, attrs.count});

    if (split == concat)
        return x;
    IntVec blocks = {0}, order = {0}, joined = {0};
    for (int64_t i = 0; i < shape->rank; i++) {
        int64_t size = shape->dims.at[i] / (i == split ? count : 1);
        if (i == split)
            VEC_PUSH(t->arena, &blocks, count);
        VEC_PUSH(t->arena, &blocks, size);
        if (i == concat)
            VEC_PUSH(t->arena, &order, split);
        VEC_PUSH(t->arena, &order, i + (i >= split));
        VEC_PUSH(t->arena, &joined, size * (i == concat ? count : 1));
    }
    x = build_transpose(&t->b, build_reshape(&t->b, x, ints_of(blocks)), ints_of(order));
    return build_reshape(&t->b, x, ints_of(joined));
}

Instr *translate_all_to_all(Translator *t, Operation *op)
{
    if (op->result_count != op->operands.count)
        return FAIL(t, "it has a result for each operand");
    for (int64_t i = 0; i < op->result_count && !failed(t); i++)
        set_result(t, op, i, exchange_blocks(t, op, operand_of(t, op, i)));
    return NULL;
}

static const struct {
    Opcode wrapped, start, done;
} own_starts[] = {
    {OP_ALL_REDUCE, OP_ALL_REDUCE_START, OP_ALL_REDUCE_DONE},
    {OP_ALL_GATHER, OP_ALL_GATHER_START, OP_ALL_GATHER_DONE},
    {OP_COLLECTIVE_PERMUTE, OP_COLLECTIVE_PERMUTE_START, OP_COLLECTIVE_PERMUTE_DONE},
};

static bool check_async_region(Translator *t, const Operation *op)
{
    const Region *region = op->regions.at[0];
    Opcode opcode = region->first ? region->first->info->opcode : OP_COUNT;
    bool is_slice =
        opcode == OP_SLICE || opcode == OP_DYNAMIC_SLICE || opcode == OP_DYNAMIC_UPDATE_SLICE;
    if (opcode == OP_COUNT || region->first->next != region->last ||
        !(is_slice || op_has(opcode, TRAIT_COLLECTIVE)))
        return FAIL(t, "its region must be one collective or slice, and a return");
    for (int64_t i = 0; i < max64(op->operands.count, region->arguments.count); i++)
        if (op->operands.count != region->arguments.count ||
            op->operands.at[i]->shape != region->arguments.at[i]->shape)
            return FAIL(t, "its region's arguments must have the types of its operands");
    return op->result_count == 1 || FAIL(t, "it has one result");
}

/* A future is the start itself, whose shape is HLO's and not the one declared. */
Instr *translate_async_start(Translator *t, Operation *op)
{
    Computation *c =
        check_async_region(t, op) ? region_computation(t, op, op->regions.at[0]) : NULL;
    if (!c)
        return NULL;
    if (!shapes_agree(c->root->shape, op->results[0].shape))
        return FAIL(t, "its future must be of %s", TYPE_TEXT(t, c->root->shape));
    Instrs operands = operands_of(t, op);
    if (c->instr_count > operands.count + 1) /* HLO can start only one instruction. */
        return build_call(&t->b, c, operands);
    Signature signature = computation_signature(c);
    Opcode start = OP_ASYNC_START;
    for (int i = 0; i < COUNT_OF(own_starts); i++)
        if (c->root->op == own_starts[i].wrapped && operands.count == 1)
            start = own_starts[i].start;
    const Shape *input = start == OP_ASYNC_START ? signature.parameters : operands.at[0]->shape;
    const Shape *shape = start == OP_ALL_REDUCE_START
                             ? signature.result
                             : shape_tuple(t->module->shapes, SHAPES(input, signature.result));
    op->results[0].instr =
        build(&t->b, start, shape, operands,
              start == OP_ASYNC_START ? ATTRS(WITH(CALLS, .computation = c)) : c->root->attrs);
    return NULL;
}

Instr *emit_done(Translator *t, Instr *start, const Shape *shape)
{
    Opcode done = OP_ASYNC_DONE;
    for (int i = 0; i < COUNT_OF(own_starts); i++)
        if (start->op == own_starts[i].start)
            done = own_starts[i].done;
    Builder b = builder_at_end(start->parent, t->arena);
    b.origin = start;
    Instr *in = build(&b, done, shape, INSTRS(start), NO_ATTRIBUTES);
    if (!in)
        FAIL(t, "%s", b.error);
    return in ? in : start;
}
