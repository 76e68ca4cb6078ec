/* The value of an instruction at an offset, from those of its operands, back to the loads. */
#include "analysis/trip_count.h"
#include "kernel/frame.h"

typedef struct {
    const Frame *frame;
    const Instr *in;
    const Index *at;
    Nodes values; /* By leaf. */
} Known;

const Index *frame_origin(const Frame *f)
{
    return index_constant(f->g->indices, 0);
}

static const Index *start_index(Accessor *self, const Instr *operand, const Index *offset,
                                int64_t low, int64_t high)
{
    Frame *f = (Frame *)self;
    const Node *value = frame_value(f, operand, 0, offset);
    int64_t first, last;
    if (value->kind == NODE_LOAD && loop_counter_range(operand, &first, &last) &&
        min64(first, last) >= 0)
        value = node_bounded(f->g, value, min64(first, last), max64(first, last));
    return node_as_index(f->g, value, low, high);
}

Frame *frame_new(Lowerer *l, Nodes arguments)
{
    Frame *f = NEW(l->g->arena, Frame);
    *f = (Frame){{l->g->indices, start_index}, l, l->g, arguments, 0};
    FOR_EACH(argument, arguments)
        f->loops |= (*argument)->loops;
    return f;
}

const Shape *frame_leaf_shape(const Frame *f, const Instr *in, int64_t leaf)
{
    return shape_is_tuple(in->shape) ? shape_leaves(f->g->arena, in->shape).at[leaf] : in->shape;
}

Nodes frame_apply(Frame *f, const Computation *c, Nodes arguments)
{
    NodeVec converted = {0}, results = {0};
    for (int64_t i = 0; i < arguments.count; i++)
        VEC_PUSH(f->g->arena, &converted,
                 node_convert(f->g, arguments.at[i], c->parameters.at[i]->shape->type));
    Frame *inner = frame_new(f->l, nodes_of(converted));
    if (c->instr_count > MAX_APPLIED) {
        f->l->unsupported = c->root;
        return arguments;
    }
    for (int64_t leaf = 0; leaf < arguments.count / 2; leaf++)
        VEC_PUSH(f->g->arena, &results,
                 node_convert(f->g, frame_value(inner, c->root, leaf, frame_origin(f)),
                              arguments.at[leaf]->type));
    return nodes_of(results);
}

const Node *frame_condition(Frame *f, Access access)
{
    const Node *all = node_number(f->g, TYPE_PRED, access.offset != NULL);
    FOR_EACH(guard, access.guards)
        all = node_op(f->g, OP_AND, TYPE_PRED, NODES(all, node_guard(f->g, *guard)));
    return all;
}

static Access access_of(Frame *f, const Instr *in, int operand, const Index *at)
{
    return access_operand(&f->accessor, in, operand, at, frame_origin(f));
}

const Node *frame_operand(Frame *f, const Instr *in, int operand, const Index *offset, Type type)
{
    return node_convert(f->g, frame_value(f, in->operands[operand], 0, offset), type);
}

static const Node *lower_elementwise(Frame *f, const Instr *in, const Index *at)
{
    const Node *x[3] = {0};
    for (int i = 0; i < in->operand_count; i++)
        x[i] = frame_value(f, in->operands[i], 0, access_of(f, in, i, at).offset);
    Graph *g = f->g;
    Type type = in->shape->type;
    switch (in->op) {
    case OP_COMPARE:
        if (attr_int(in, ATTR_COMPARE_ORDER) == ORDER_TOTAL && type_is(x[0]->type, CLASS_FLOAT)) {
            Type common = x[0]->type == x[1]->type ? x[0]->type : TYPE_F64;
            x[0] = node_total_order(g, node_convert(g, x[0], common));
            x[1] = node_total_order(g, node_convert(g, x[1], common));
        }
        return node_compare(g, attr_int(in, ATTR_DIRECTION), x[0], x[1]);
    case OP_SELECT:
        return node_select(g, x[0], node_convert(g, x[1], type), node_convert(g, x[2], type));
    case OP_CLAMP:
        return node_op(g, OP_MINIMUM, type,
                       NODES(node_op(g, OP_MAXIMUM, type, NODES(x[1], x[0])), x[2]));
    case OP_CONVERT:
    case OP_COPY:
        return node_convert(g, x[0], type);
    case OP_BITCAST_CONVERT:
        return node_bitcast(g, x[0], type);
    case OP_REDUCE_PRECISION:
        return node_convert(g,
                            node_reduce_precision(g, x[0],
                                                  (int)min64(attr_int(in, ATTR_EXPONENT_BITS), 64),
                                                  (int)min64(attr_int(in, ATTR_MANTISSA_BITS), 64)),
                            type);
    default:
        return node_op(g, in->op, type, (Nodes){x, in->operand_count});
    }
}

/* An element of one operand where its guards hold, and else of another. */
static const Node *lower_either(Frame *f, const Instr *in, const Index *at, int guarded, int other)
{
    Type type = in->shape->type;
    Access access = access_of(f, in, guarded, at);
    const Node *value = access.offset ? frame_operand(f, in, guarded, access.offset, type) : NULL;
    if (value && !access.guards.count)
        return value;
    const Node *fallback = frame_operand(f, in, other, access_of(f, in, other, at).offset, type);
    return value ? node_select(f->g, frame_condition(f, access), value, fallback) : fallback;
}

/* Halves the operands [first, end), which begin at `start` along the axis. */
static const Node *lower_concatenate(Frame *f, const Instr *in, const Index *at, int first, int end,
                                     int64_t start)
{
    Indices *table = f->g->indices;
    if (end - first == 1) {
        Access access = access_operand(&f->accessor, in, first, at, index_constant(table, start));
        return access.offset ? frame_operand(f, in, first, access.offset, in->shape->type)
                             : node_number(f->g, in->shape->type, 0);
    }
    int64_t axis = attr_ints(in, ATTR_DIMENSIONS).at[0], split = start;
    int middle = (first + end) / 2;
    for (int i = first; i < middle; i++)
        split += in->operands[i]->shape->dims.at[axis];
    Ints dims = in->shape->dims;
    int64_t minor = ints_product((Ints){dims.at + axis + 1, dims.count - axis - 1});
    const Index *past =
        index_affine(table, index_mod(table, at, dims.at[axis] * minor), 1, -split * minor);
    past = index_div(table, past, index_free_divisor(table, past, minor));
    const Node *before = past->low < 0 ? lower_concatenate(f, in, at, first, middle, start) : NULL;
    const Node *after = past->high >= 0 ? lower_concatenate(f, in, at, middle, end, split) : NULL;
    if (!before || !after)
        return before ? before : after;
    return node_select(f->g, node_guard(f->g, past), after, before);
}

static const Node *lower_constant(Frame *f, const Instr *in, const Index *at)
{
    const Literal *literal = attr(in, ATTR_VALUE).literal;
    Type type = in->shape->type;
    if (!literal->data || (!index_is_constant(at) && !literal_is_splat(literal)))
        return NULL;
    int64_t element = index_is_constant(at) ? at->constant : 0;
    return node_constant(f->g, type, (const char *)literal->data + element * type_bytes(type));
}

/* NULL for what no loop can compute. */
static const Node *lower_array(Frame *f, const Instr *in, const Index *at)
{
    switch (in->op) {
    case OP_PARAMETER:
        return f->arguments.at[attr_int(in, ATTR_NUMBER)];
    case OP_CONSTANT:
        return lower_constant(f, in, at);
    case OP_IOTA:
        return node_index(f->g, in->shape->type,
                          index_coordinate(f->g->indices, at, in->shape->dims,
                                           attr_int(in, ATTR_IOTA_DIMENSION)));
    case OP_PAD:
        return lower_either(f, in, at, 0, 1);
    case OP_DYNAMIC_UPDATE_SLICE:
        return lower_either(f, in, at, 1, 0);
    case OP_CONCATENATE:
        return lower_concatenate(f, in, at, 0, in->operand_count, 0);
    default:
        break;
    }
    if (instr_is_view(in) || in->op == OP_GATHER) {
        const Index *offset = access_of(f, in, 0, at).offset;
        return offset ? frame_operand(f, in, 0, offset, in->shape->type)
                      : node_number(f->g, in->shape->type, 0);
    }
    return instr_is_loopable(in) || in->op == OP_COPY ? lower_elementwise(f, in, at) : NULL;
}

const Instr *leaf_source(const Instr *in, int64_t *leaf)
{
    for (;;) {
        int operand = 0;
        if (in->op == OP_GET_TUPLE_ELEMENT) {
            for (int64_t i = 0; i < attr_int(in, ATTR_INDEX); i++)
                *leaf += in->operands[0]->shape->elements.at[i]->leaf_count;
        } else if (in->op == OP_TUPLE) {
            while (*leaf >= in->operands[operand]->shape->leaf_count)
                *leaf -= in->operands[operand++]->shape->leaf_count;
        } else if (!op_has(in->op, TRAIT_FORWARDS)) {
            return in;
        }
        in = in->operands[operand];
    }
}

static bool same_known(const void *item, const void *key)
{
    const Known *a = item, *b = key;
    return a->frame == b->frame && a->in == b->in && a->at == b->at;
}

/* The array that holds it, or -1. */
static int array_of(const Frame *f, const Instr *in)
{
    if (in == f->l->region->hero)
        return f->l->region->hero_array;
    return f->arguments.count ? -1 : (int)(intptr_t)map_get(&f->l->input_numbers, in) - 1;
}

const Node *frame_value(Frame *f, const Instr *in, int64_t leaf, const Index *at)
{
    if (array_of(f, in) < 0)
        in = leaf_source(in, &leaf);
    if (array_of(f, in) >= 0)
        return node_load(f->g, in->shape->type, array_of(f, in), at, 0);
    Known wanted = {f, in, at, {0}};
    uint64_t hash = hash_word(hash_word((uintptr_t)f, (uintptr_t)in), at->id);
    const Known *known = map_find(&f->l->known, hash, same_known, &wanted);
    if (known)
        return known->values.at[leaf];
    if (instr_is_reduction(in)) {
        wanted.values = lower_reduction(f, in, at);
    } else {
        const Node *value = shape_is_array(in->shape) ? lower_array(f, in, at) : NULL;
        if (!value) {
            f->l->unsupported = in;
            return node_number(f->g, frame_leaf_shape(f, in, leaf)->type, 0);
        }
        wanted.values = (Nodes){COPY_ARRAY(f->g->arena, &value, 1), 1};
    }
    *map_slot(&f->l->known, hash, same_known, &wanted) = COPY_ARRAY(f->g->arena, &wanted, 1);
    return wanted.values.at[leaf];
}
