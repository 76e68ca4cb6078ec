/* scatter-splitter: many updates to a small array, as in a histogram, wait for each other. Where
 * their order cannot show, they are dealt out to a few private arrays, which threads fill at once
 * and which are then combined:
 *
 *     scatter(x, i[N], u[N])  =  x op reduce(scatter(identity[K, ...], i[K, N/K], u[K, N/K])) */
#include "analysis/reducer.h"
#include "passes/expand/expand.h"

enum {
    MOST_PARTS = 16,
    LEAST_UPDATES = 1 << 16,
    UPDATES_PER_ELEMENT =
        4, /* In each part. With fewer, combining the parts would cost too much. */
};

static Ints shifted(Arena *arena, Ints axes)
{
    int64_t *result = NEW_ARRAY(arena, int64_t, axes.count);
    for (int64_t i = 0; i < axes.count; i++)
        result[i] = axes.at[i] + 1;
    return (Ints){result, axes.count};
}

static Instr *in_parts(Builder *b, Instr *x, int64_t parts)
{
    Ints dims = x->shape->dims;
    return build_reshape(b, x,
                         ints_concat(b->arena, INTS(parts, dims.at[0] / parts),
                                     (Ints){dims.at + 1, dims.count - 1}));
}

/* Whether the first axis of the indices and of the updates counts windows, and is no batch. */
static bool leads_with_windows(const Instr *in)
{
    for (int i = 0; i < in->operand_count; i++)
        if (in->operands[i]->shape->has_dynamic || in->operands[i]->shape->rank == MAX_RANK)
            return false;
    return attr_int(in, ATTR_INDEX_VECTOR_DIM) > 0 &&
           !ints_contain(attr_ints(in, ATTR_UPDATE_WINDOW_DIMS), 0) &&
           !attr_ints(in, ATTR_INPUT_BATCHING_DIMS).count;
}

static Instr *split(Builder *b, Instr *in)
{
    if (in->op != OP_SCATTER || in->operand_count != 3 || !leads_with_windows(in))
        return NULL;
    Computation *combiner = attr_computation(in, ATTR_TO_APPLY);
    Instr *x = in->operands[0], *updates = in->operands[2];
    Opcode op = reducer_op(combiner);
    Type type = x->shape->type;
    bool is_exact =
        !type_is(type, CLASS_INEXACT) || (op_is_idempotent(op) && type_bits(type) >= 32);
    int64_t count = updates->shape->element_count;
    if (op == OP_COUNT || !is_exact || count < LEAST_UPDATES || updates->shape->type != type ||
        combiner->root->shape->type != type)
        return NULL;
    int64_t parts = MOST_PARTS;
    while (parts > 1 && (updates->shape->dims.at[0] % parts ||
                         count / parts / UPDATES_PER_ELEMENT < x->shape->element_count))
        parts--;
    if (parts < 2)
        return NULL;
    Arena *a = b->arena;
    Instr *identity = build_scalar(b, type, op_identity(op, type));
    Instr *blank =
        build_broadcast(b, identity, ints_concat(a, INTS(parts), x->shape->dims), NO_INTS);
    Instr *filled = build_with(
        b, in, NULL,
        INSTRS(blank, in_parts(b, in->operands[1], parts), in_parts(b, updates, parts)),
        ATTRS(WITH(UPDATE_WINDOW_DIMS, .ints = shifted(a, attr_ints(in, ATTR_UPDATE_WINDOW_DIMS))),
              WITH(INSERTED_WINDOW_DIMS,
                   .ints = shifted(a, attr_ints(in, ATTR_INSERTED_WINDOW_DIMS))),
              WITH(SCATTER_INDEX_MAP, .ints = shifted(a, attr_ints(in, ATTR_SCATTER_INDEX_MAP))),
              WITH(INPUT_BATCHING_DIMS, .ints = INTS(0)),
              WITH(SCATTER_BATCHING_DIMS, .ints = INTS(0)),
              WITH(INDEX_VECTOR_DIM, .number = attr_int(in, ATTR_INDEX_VECTOR_DIM) + 1)));
    return build_binary(b, op, x, build_reduce(b, filled, identity, INTS(0), combiner));
}

EXPANDER_PASS(scatter_splitter, split)
