#include "analysis/aliasing.h"

#include "analysis/in_place.h"

Value *value_updated(const Dataflow *flow, const Value *v)
{
    if (shape_is_tuple(v->shape))
        return NULL;
    if (v->instr->op == OP_WHILE)
        return v->sources.count ? v->sources.at[0] : NULL;
    int operand = instr_updated_operand(v->instr, v->leaf);
    Value *old = operand < 0 ? NULL : dataflow_value(flow, v->instr->operands[operand]);
    return old && old->bytes == v->bytes && shape_is_array(old->shape) ? old : NULL;
}

/* `origins` has the first ancestor of each value in the callees. */
static Value *find_handed_back(const Value *result, const Value *const *origins)
{
    FOR_EACH(root, result->sources) {
        const Value *origin = origins[(*root)->id];
        if (origin->instr->op == OP_PARAMETER && origin->sources.count == 1)
            return origin->sources.at[0];
    }
    return NULL;
}

Value *const *aliasing_ancestors(Arena *arena, const Dataflow *flow)
{
    Value **ancestors = NEW_ARRAY(arena, Value *, flow->values.count);
    const Value **origins = NEW_ARRAY(arena, const Value *, flow->values.count);
    for (int id = 0; id < flow->values.count; id++) {
        const Value *v = flow->values.at[id];
        bool is_returned = v->instr->op == OP_CONDITIONAL || v->instr->op == OP_CALL;
        if (v->bytes)
            ancestors[id] = is_returned ? find_handed_back(v, origins) : value_updated(flow, v);
        origins[id] = ancestors[id] ? origins[ancestors[id]->id] : v;
    }
    return ancestors;
}

bool value_is_writable(const Value *v)
{
    if (v->instr->op == OP_CONSTANT || v->escapes || !v->bytes)
        return false;
    return v->instr->op != OP_PARAMETER || computation_is_loop_body(v->instr->parent);
}

bool value_may_overwrite(const Dataflow *flow, const Value *v, const Value *old)
{
    const Instr *in = v->instr;
    bool is_operand = false;
    if (v->bytes != old->bytes || (in->op != OP_FUSION && shape_is_tuple(in->shape)))
        return false;
    for (int i = 0; i < in->operand_count; i++) {
        const Value *operand = dataflow_value(flow, in->operands[i]);
        if (shape_is_tuple(operand->shape) ||
            (operand == old && !instr_may_overwrite(in, v->leaf, i)))
            return false;
        is_operand |= operand == old;
    }
    return is_operand;
}

/* Union-find, in which the smallest id leads its set. */
static int find_leader(int *leader, int id)
{
    while (leader[id] != id)
        id = leader[id] = leader[leader[id]];
    return id;
}

static void unite(int *leader, const Value *a, const Value *b)
{
    int x = find_leader(leader, a->id), y = find_leader(leader, b->id);
    leader[max64(x, y)] = (int)min64(x, y);
}

const Aliasing *aliasing_analyze(Arena *arena, const Dataflow *flow)
{
    int *leader = NEW_ARRAY(arena, int, flow->values.count);
    for (int id = 0; id < flow->values.count; id++)
        leader[id] = id;
    FOR_EACH(v, flow->values) {
        const Value *old = value_updated(flow, *v);
        if (old)
            unite(leader, *v, old);
        FOR_EACH(source, (*v)->sources)
            unite(leader, *v, *source);
    }

    Aliasing *aliasing = NEW(arena, Aliasing);
    aliasing->flow = flow;
    aliasing->buffer_of = NEW_ARRAY(arena, Buffer *, flow->values.count);
    FOR_EACH(v, flow->values) {
        if (shape_is_tuple((*v)->shape))
            continue;
        Buffer **buffer = &aliasing->buffer_of[find_leader(leader, (*v)->id)];
        if (!*buffer) {
            *buffer = NEW(arena, Buffer);
            (*buffer)->id = (int)aliasing->buffers.count;
            VEC_PUSH(arena, &aliasing->buffers, *buffer);
        }
        VEC_PUSH(arena, &(*buffer)->values, *v);
        (*buffer)->bytes = max64((*buffer)->bytes, (*v)->bytes);
        aliasing->buffer_of[(*v)->id] = *buffer;
    }
    return aliasing;
}

void aliasing_print(Buf *out, const Module *m)
{
    Arena arena = {0};
    const Aliasing *aliasing = aliasing_analyze(&arena, dataflow_analyze(&arena, m));
    FOR_EACH(buffer, aliasing->buffers) {
        buf_printf(out, "buffer %d, ", (*buffer)->id);
        if (shape_is_token((*buffer)->values.at[0]->shape))
            buf_text(out, "tokens:");
        else
            buf_printf(out, "%lld bytes:", (long long)(*buffer)->bytes);
        FOR_EACH(v, (*buffer)->values) {
            buf_char(out, ' ');
            value_print(out, *v);
        }
        buf_char(out, '\n');
    }
    arena_free(&arena);
}
