/* Which syntax each kind of attribute has. */
#include "text/syntax.h"

static const Syntax *const syntaxes[KIND_COUNT] = {
    [KIND_INT] = &syntax_int,
    [KIND_BOOL] = &syntax_bool,
    [KIND_ENUM] = &syntax_enum,
    [KIND_FLOAT] = &syntax_float,
    [KIND_STRING] = &syntax_string,
    [KIND_CONFIG] = &syntax_config,
    [KIND_VERBATIM] = &syntax_verbatim,
    [KIND_INTS] = &syntax_ints,
    [KIND_BOOLS] = &syntax_bools,
    [KIND_ENUMS] = &syntax_enums,
    [KIND_INT_LISTS] = &syntax_int_lists,
    [KIND_WINDOW] = &syntax_window,
    [KIND_PADDING] = &syntax_padding,
    [KIND_SLICE] = &syntax_slice,
    [KIND_DIM_LABELS] = &syntax_dim_labels,
    [KIND_SHAPE] = &syntax_shape,
    [KIND_SHAPES] = &syntax_shapes,
    [KIND_SIGNATURE] = &syntax_signature,
    [KIND_LITERAL] = &syntax_literal,
    [KIND_SHARDING] = &syntax_sharding,
    [KIND_DOMAIN] = &syntax_domain,
    [KIND_REPLICA_GROUPS] = &syntax_replica_groups,
    [KIND_OUTPUT_ALIASES] = &syntax_output_aliases,
    [KIND_INPUT_ALIASES] = &syntax_input_aliases,
    [KIND_DONORS] = &syntax_donors,
    [KIND_PAIRS] = &syntax_pairs,
    [KIND_METADATA] = &syntax_metadata,
    [KIND_ACCURACY] = &syntax_accuracy,
    [KIND_SPARSITY] = &syntax_sparsity,
    [KIND_STATISTICS] = &syntax_statistics,
    [KIND_ORIGIN] = &syntax_origin,
    [KIND_RECOVERIES] = &syntax_recoveries,
    [KIND_WATCHES] = &syntax_watches,
};

AttrValue attr_read(Cursor *c, AttrId id)
{
    const AttrInfo *info = &attr_table[id];
    if (syntaxes[info->kind])
        return syntaxes[info->kind]->read(c, info);
    cursor_fail(c, c->at, "%s names computations, so it has no value outside a module's text",
                info->name.at);
    return (AttrValue){0};
}

void attr_print(Buf *out, AttrId id, AttrValue value)
{
    const AttrInfo *info = &attr_table[id];
    if (syntaxes[info->kind]) {
        syntaxes[info->kind]->print(out, value, info);
        return;
    }
    Attr holder = {.id = id, .value = value};
    Computations callees = attr_callees(&holder);
    buf_text(out, info->kind == KIND_COMPUTATIONS ? "{" : "");
    for (int64_t i = 0; i < callees.count; i++) {
        buf_text(out, i ? ", %" : "%");
        buf_text(out, callees.at[i]->name);
    }
    buf_text(out, info->kind == KIND_COMPUTATIONS ? "}" : "");
}
