/* Where each attribute is in a proto. Which attributes an instruction has is its opcode's row, and
 * how a value is converted follows from its kind, unless the table says otherwise. */
#include "proto/mapping.h"

static const Record window_dim =
    RECORD(WindowDim, MEMBER("size", INT, WindowDim, size),
           MEMBER("stride", INT, WindowDim, stride), MEMBER("padding_low", INT, WindowDim, pad_low),
           MEMBER("padding_high", INT, WindowDim, pad_high),
           MEMBER("window_dilation", INT, WindowDim, window_dilation),
           MEMBER("base_dilation", INT, WindowDim, base_dilation),
           MEMBER("window_reversal", INT, WindowDim, reversed));

static const Record pad_dim = RECORD(PadDim, MEMBER("edge_padding_low", INT, PadDim, low),
                                     MEMBER("edge_padding_high", INT, PadDim, high),
                                     MEMBER("interior_padding", INT, PadDim, interior));

static const Record slice_dim =
    RECORD(SliceDim, MEMBER("start", INT, SliceDim, start), MEMBER("limit", INT, SliceDim, limit),
           MEMBER("stride", INT, SliceDim, stride));

static const Record alias = RECORD(Alias, MEMBER("output_shape_index", INTS, Alias, output),
                                   MEMBER("parameter_number", INT, Alias, operand),
                                   MEMBER("parameter_shape_index", INTS, Alias, index));

static const Record operand_alias = RECORD(Alias, MEMBER("output_shape_index", INTS, Alias, output),
                                           MEMBER("operand_index", INT, Alias, operand),
                                           MEMBER("operand_shape_index", INTS, Alias, index));

static const Record donor = RECORD(Alias, MEMBER("parameter_number", INT, Alias, operand),
                                   MEMBER("parameter_shape_index", INTS, Alias, index));

#define SPARSE_OPERAND(side, i)                                                                    \
    MEMBER(side ".num_non_zero", INT, Sparsity, operands[i].nonzero),                              \
        MEMBER(side ".block_size", INT, Sparsity, operands[i].block),                              \
        MEMBER(side ".dimension", INT, Sparsity, operands[i].dimension),                           \
        MEMBER(side ".stride", INT, Sparsity, operands[i].stride)
static const Record sparsity = RECORD(Sparsity, SPARSE_OPERAND("lhs", 0), SPARSE_OPERAND("rhs", 1));

#define SAME_NAME(as, member) MEMBER(#member, as, Metadata, member)
const Record metadata_record = RECORD(
    Metadata, SAME_NAME(STR, op_type), SAME_NAME(STR, op_name), SAME_NAME(STR, source_file),
    SAME_NAME(STR, deduplicated_name), SAME_NAME(STR, scheduling_name),
    SAME_NAME(INTS, profile_type), SAME_NAME(INT32, source_line), SAME_NAME(INT32, source_end_line),
    SAME_NAME(INT32, source_column), SAME_NAME(INT32, source_end_column),
    SAME_NAME(INT32, stack_frame_id), MEMBER("metadata_payload.value", STR, Metadata, payload));

/* BIND(attribute, path[, more of a Binding]). A row with `only` comes before the general one. */
#define BIND(attribute, ...) {.id = ATTR_##attribute, .path = __VA_ARGS__},
static const Binding bindings[] = {
#include "proto/attr.def"
};

static const Converter *const converters[KIND_COUNT] = {
    [KIND_INT] = &convert_number,
    [KIND_BOOL] = &convert_number,
    [KIND_ENUM] = &convert_number,
    [KIND_FLOAT] = &convert_real,
    [KIND_STRING] = &convert_text,
    [KIND_CONFIG] = &convert_config,
    [KIND_INTS] = &convert_ints,
    [KIND_BOOLS] = &convert_ints,
    [KIND_ENUMS] = &convert_enums,
    [KIND_WINDOW] = &convert_records,
    [KIND_PADDING] = &convert_records,
    [KIND_SLICE] = &convert_records,
    [KIND_DIM_LABELS] = &convert_labels,
    [KIND_COMPUTATION] = &convert_callee,
    [KIND_COMPUTATIONS] = &convert_callees,
    [KIND_SHAPE] = &convert_shape,
    [KIND_SHAPES] = &convert_constraints,
    [KIND_SIGNATURE] = &convert_signature,
    [KIND_LITERAL] = &convert_literal,
    [KIND_SHARDING] = &convert_sharding,
    [KIND_DOMAIN] = &convert_domain,
    [KIND_REPLICA_GROUPS] = &convert_groups,
    [KIND_OUTPUT_ALIASES] = &convert_records,
    [KIND_INPUT_ALIASES] = &convert_input_aliases,
    [KIND_DONORS] = &convert_records,
    [KIND_PAIRS] = &convert_pairs,
    [KIND_METADATA] = &convert_metadata,
    [KIND_ACCURACY] = &convert_accuracy,
    [KIND_SPARSITY] = &convert_record,
    [KIND_STATISTICS] = &convert_statistics,
    [KIND_ORIGIN] = &convert_origin,
    [KIND_RECOVERIES] = &convert_recoveries,
    [KIND_WATCHES] = &convert_watches,
};

/* NULL if a proto has no place for the attribute. */
static const Binding *binding_of(Opcode op, AttrId id)
{
    for (const Binding *b = bindings; b < bindings + COUNT_OF(bindings); b++)
        if (b->id == id && (!b->only || b->only == op))
            return b;
    return NULL;
}

static const Converter *converter_of(const Binding *b)
{
    return b->converter ? b->converter : converters[attr_table[b->id].kind];
}

/* A proto does not tell an empty list or a zero from nothing, so a needed attribute is missing only
 * if it is a pointer. */
Attrs attrs_from_pb(Decoder *d, Attrs attrs, Opcode op, const AttrSlot *row, const Pb *owner)
{
    for (; row->id != ATTR_NONE && !d->error; row++) {
        const Binding *b = binding_of(op, row->id);
        AttrValue value = attrs_get((Attrs){0}, row->id);
        bool is_given = b && b->path && converter_of(b)->read(d, b, owner, &value);
        AttrKind kind = attr_table[row->id].kind;
        if (row->mode == MODE_NEEDED && !value.record &&
            (kind == KIND_COMPUTATION || kind == KIND_DIM_LABELS))
            decode_fail(d, "%s needs the attribute %s", op_name(op), attr_table[row->id].name.at);
        if ((is_given || row->mode == MODE_NEEDED) && !attr_is_redundant(*row, value))
            attrs = attrs_with(d->home, attrs, (Attr){.id = row->id, .value = value});
    }
    return attrs;
}

/* An absent attribute is written all the same where XLA insists on its message, or where a proto's
 * zero would mean something else. */
static bool is_always_written(const Binding *b, AttrSlot slot, Opcode op)
{
    const Converter *converter = converter_of(b);
    return slot.mode == MODE_SHOWN || converter == &convert_number ||
           (converter == &convert_positive && op != OP_COUNT) ||
           (b->id == ATTR_WINDOW && slot.mode != MODE_KEPT);
}

void attrs_to_pb(Encoder *e, Attrs attrs, Opcode op, const AttrSlot *row, Pb *owner)
{
    for (; row->id != ATTR_NONE; row++) {
        const Binding *b = binding_of(op, row->id);
        bool is_given = attrs_find(attrs, row->id);
        if (!b && is_given)
            diag_warning(
                e->diags, e->in ? attr_place(e->in, row->id) : module_attr_place(e->m, row->id),
                "a proto has no place for %s, which is dropped", attr_table[row->id].name.at);
        if (b && b->path && (is_given || is_always_written(b, *row, op)))
            converter_of(b)->write(e, b, attrs_get(attrs, row->id), owner);
    }
}
