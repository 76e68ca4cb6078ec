/* The builder's core: one checked way to add an instruction. build.c has the helpers. */
#include "infer/builder.h"

#include "infer/infer.h"

Builder builder_before(Instr *in, Arena *scratch)
{
    return (Builder){.computation = in->parent, .before = in, .origin = in, .arena = scratch};
}

Builder builder_after(Instr *in, Arena *scratch)
{
    return (Builder){.computation = in->parent, .before = in->next, .origin = in, .arena = scratch};
}

Builder builder_at_end(Computation *c, Arena *scratch)
{
    return (Builder){.computation = c, .arena = scratch};
}

Builder builder_inner(const Builder *b, const char *name)
{
    Builder inner = builder_at_end(computation_new(b->computation->module, name), b->arena);
    inner.origin = b->origin;
    inner.error = b->error;
    return inner;
}

Instr *builder_fail(Builder *b, const char *format, ...)
{
    if (b->error)
        return NULL;
    Buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    b->error = buf_finish(&text, b->arena);
    return NULL;
}

static bool set_root(Builder *b, Instr *root)
{
    root = root ? root : b->latest;
    if (!root || root->parent != b->computation)
        builder_fail(b, "'%.200s' has no instruction that can be its root", b->computation->name);
    if (!b->error)
        computation_set_root(b->computation, root);
    return !b->error;
}

bool builder_finish(Builder *b, Instr *root, Diags *diags)
{
    return set_root(b, root) ||
           diag_error(diags, b->origin ? instr_place(b->origin) : NOWHERE, "%s", b->error);
}

Computation *builder_finish_inner(Builder *b, Builder *inner, Instr *root)
{
    if (set_root(inner, root))
        return inner->computation;
    builder_fail(b, "%s", inner->error);
    computation_remove(inner->computation);
    return NULL;
}

static AttrValue copy_value(Arena *arena, AttrKind kind, AttrValue value)
{
    static const size_t item_sizes[KIND_COUNT] = {
        [KIND_STRING] = 1,
        [KIND_CONFIG] = 1,
        [KIND_INTS] = sizeof(int64_t),
        [KIND_BOOLS] = sizeof(int64_t),
        [KIND_ENUMS] = sizeof(int64_t),
        [KIND_WINDOW] = sizeof(WindowDim),
        [KIND_PADDING] = sizeof(PadDim),
        [KIND_SLICE] = sizeof(SliceDim),
        [KIND_COMPUTATIONS] = sizeof(Computation *),
    };
    if (item_sizes[kind])
        value.array.at = arena_copy(arena, value.array.at, value.array.count, item_sizes[kind]);
    else if (kind == KIND_DIM_LABELS)
        value.labels = COPY_ARRAY(arena, value.labels, 1);
    return value;
}

static bool check_callees(Builder *b, Opcode op, const Attr *a)
{
    Computations callees = attr_callees(a);
    FOR_EACH(callee, callees)
        if (!*callee || !(*callee)->root || (*callee)->module != b->computation->module)
            return builder_fail(b, "%s: %s must be a finished computation of the same module",
                                op_name(op), attr_table[a->id].name.at);
    return true;
}

/* What the reader would have vouched for. */
static bool check_request(Builder *b, Opcode op, Instrs operands, Attrs attrs)
{
    if (b->error)
        return false;
    if (op == OP_PARAMETER)
        return builder_fail(b, "a parameter is made by a call of its own, which numbers it");
    if (!op_takes_operands(op, operands.count))
        return builder_fail(b, "%s takes %d operands, not %d", op_name(op), op_table[op].arity,
                            (int)operands.count);
    for (int i = 0; i < operands.count; i++)
        if (!operands.at[i] || operands.at[i]->parent != b->computation)
            return builder_fail(b, "%s: operand %d is not an instruction of '%.200s'", op_name(op),
                                i, b->computation->name);
    FOR_EACH(a, attrs) {
        if (!op_attr_slot(op, a->id))
            return builder_fail(b, "%s takes no %s", op_name(op), attr_table[a->id].name.at);
        if (!check_callees(b, op, a))
            return false;
    }
    for (const AttrSlot *slot = op_table[op].attrs; slot->id; slot++)
        if (slot->mode == MODE_NEEDED && !attrs_find(attrs, slot->id))
            return builder_fail(b, "%s needs %s", op_name(op), attr_table[slot->id].name.at);
    return true;
}

static void inherit(const Builder *b, Instr *in)
{
    if (!b->origin)
        return;
    in->span = b->origin->span;
    if (attr_present(b->origin, ATTR_METADATA) && !attr_present(in, ATTR_METADATA))
        attr_set(in, ATTR_METADATA, attr(b->origin, ATTR_METADATA));
}

static bool may_be_root(Opcode op)
{
    return op != OP_AFTER_ALL && op != OP_SEND && op != OP_SEND_DONE && op != OP_OUTFEED;
}

/* Derives or checks the shape, or else removes the instruction. */
static Instr *settle_shape(Builder *b, Instr *in)
{
    Diags diags = {0};
    if (in->shape)
        infer_check(in, &diags);
    else
        in->shape = infer_shape(in, &diags);
    if (diags.errors) {
        instr_remove(in);
        in = builder_fail(b, "%s", diags.list.at[0].message);
    } else if (may_be_root(in->op)) {
        b->latest = in;
    }
    diags_free(&diags);
    return in;
}

Instr *build(Builder *b, Opcode op, const Shape *shape, Instrs operands, Attrs attrs)
{
    if (!check_request(b, op, operands, attrs))
        return NULL;
    Arena *arena = &b->computation->module->arena;
    Instr *in = instr_new(b->computation, b->before, op, shape, operands);
    FOR_EACH(a, attrs)
        attr_set(in, a->id, copy_value(arena, attr_table[a->id].kind, a->value));
    inherit(b, in);
    in = settle_shape(b, in);
    if (in && !shape && op == OP_TRANSPOSE)
        in->shape = in->shape->plain;
    return in;
}

Instr *build_like(Builder *b, const Instr *in, const Shape *shape, Instrs operands)
{
    Attrs attrs = attrs_without(b->arena, in->attrs, ATTR_SHARDING);
    return build(b, in->op, shape, operands, attrs_without(b->arena, attrs, ATTR_ORIGIN));
}

Instr *build_parameter(Builder *b, const Shape *shape)
{
    if (!shape)
        builder_fail(b, "a parameter needs a shape");
    if (b->error)
        return NULL;
    b->latest = computation_add_parameter(b->computation, shape);
    inherit(b, b->latest);
    return b->latest;
}
