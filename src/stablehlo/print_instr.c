/* Instructions as statements. Most need only their row in the table of operations. */
#include "stablehlo/printing.h"

#include "passes/partition/annotation.h"

#include <stdlib.h>

/* Adds what the table does not say, prints the statement, and returns the instruction's leaves. */
typedef NamedVec Export(Exporter *x, Statement *s);

static void take_back(Statement *s, const char *name)
{
    FOR_EACH(attribute, s->attributes)
        attribute->is_printed |= strcmp(attribute->name, name) == 0;
}

/* A field of each item in a list of structs. */
#define COLUMN(x, list, member)                                                                    \
    ({                                                                                             \
        IntVec column_ = {0};                                                                      \
        FOR_EACH(item_, list)                                                                      \
            VEC_PUSH(SCRATCH(x), &column_, item_->member);                                         \
        ints_of(column_);                                                                          \
    })

static NamedVec plain(Exporter *x, Statement *s)
{
    int wanted = s->info->operands;
    if (wanted < 0 ? s->operands.count < AT_LEAST(wanted) : s->operands.count != wanted)
        cannot_express(x, s->in, "it with these operands");
    return statement_print(x, s);
}

static NamedVec constant(Exporter *x, Statement *s, const Literal *l, NamedVec leaves)
{
    for (int64_t i = 0; shape_is_tuple(l->shape) && i < l->shape->elements.count; i++)
        leaves = constant(x, s, &l->elements[i], leaves);
    if (shape_is_tuple(l->shape))
        return leaves;
    bool is_token = shape_is_token(l->shape);
    Statement one =
        statement_for(x, is_token ? "stablehlo.create_token" : "stablehlo.constant", s->in);
    one.results = SHAPES(l->shape);
    if (l->shape->dynamic || l->shape->type == TYPE_BUFFER)
        cannot_express(x, s->in, "a constant of this type");
    if (!shape_is_tuple(s->in->shape))
        one.attributes = s->attributes;
    one.value = l->data || !l->shape->element_count
                    ? TERM(&x->tree, DENSE, .literal = l, .shape = l->shape)
                    : TERM(&x->tree, RESOURCE, .text = STR("__elided__"), .shape = l->shape);
    VEC_PUSH(SCRATCH(x), &leaves, statement_print(x, &one).at[0]);
    return leaves;
}

static NamedVec constants(Exporter *x, Statement *s)
{
    return constant(x, s, attr(s->in, ATTR_VALUE).literal, (NamedVec){0});
}

static NamedVec compare(Exporter *x, Statement *s)
{
    Type type = s->in->operands[0]->shape->type;
    if (!attr_present(s->in, ATTR_COMPARE_ORDER))
        spell(x, s, "compare_type", NULL,
              type_is(type, CLASS_INEXACT)  ? "FLOAT"
              : type_is(type, CLASS_SIGNED) ? "SIGNED"
                                            : "UNSIGNED");
    return plain(x, s);
}

static NamedVec pad(Exporter *x, Statement *s)
{
    Padding padding = attr(s->in, ATTR_PADDING).padding;
    spell_ints(x, s, "edge_padding_low", COLUMN(x, padding, low));
    spell_ints(x, s, "edge_padding_high", COLUMN(x, padding, high));
    spell_ints(x, s, "interior_padding", COLUMN(x, padding, interior));
    return plain(x, s);
}

static NamedVec sort(Exporter *x, Statement *s)
{
    spell_int(x, s, "dimension", attr_ints(s->in, ATTR_DIMENSIONS).at[0]);
    return plain(x, s);
}

static NamedVec map(Exporter *x, Statement *s)
{
    take_back(s, "dimensions");
    spell_ints(x, s, "dimensions", ints_range(SCRATCH(x), 0, s->in->shape->rank));
    return plain(x, s);
}

static void spell_factors(Exporter *x, Statement *s, const char *name, Ints factors)
{
    if (ints_product(factors) == 1)
        return;
    if (!operation_field(s->info, str_of(name)))
        cannot_express(x, s->in, "its window's dilation");
    spell_ints(x, s, name, factors);
}

static NamedVec windowed(Exporter *x, Statement *s)
{
    Window window = attr(s->in, ATTR_WINDOW).window;
    bool is_convolution = s->in->op == OP_CONVOLUTION, is_padded = false;
    VEC(Ints) pads = {0};
    Buf reversed = {0};
    FOR_EACH(dim, window) {
        VEC_PUSH(SCRATCH(x), &pads, ints_copy(SCRATCH(x), INTS(dim->pad_low, dim->pad_high)));
        is_padded |= dim->pad_low || dim->pad_high;
        buf_printf(&reversed, "%s%s", reversed.count ? ", " : "", dim->reversed ? "true" : "false");
    }
    if (is_padded)
        spell_table(x, s, "padding", (IntLists){pads.at, pads.count});
    if (is_convolution && ints_contain(COLUMN(x, window, reversed), true))
        spell(x, s, "window_reversal", NULL,
              arena_printf(SCRATCH(x), "[%s]", buf_view(&reversed).at));
    buf_free(&reversed);
    if (!is_convolution)
        spell_ints(x, s, "window_dimensions", COLUMN(x, window, size));
    spell_factors(x, s, "window_strides", COLUMN(x, window, stride));
    spell_factors(x, s, is_convolution ? "lhs_dilation" : "base_dilations",
                  COLUMN(x, window, base_dilation));
    spell_factors(x, s, is_convolution ? "rhs_dilation" : "window_dilations",
                  COLUMN(x, window, window_dilation));
    return plain(x, s);
}

/* An algorithm's name, such as dot_bf16_bf16_f32_x3, spells out its fields. */
static NamedVec dot(Exporter *x, Statement *s)
{
    if (!attr_present(s->in, ATTR_DOT_ALGORITHM))
        return plain(x, s);
    const char *name = attr_table[ATTR_DOT_ALGORITHM].names[attr_int(s->in, ATTR_DOT_ALGORITHM)];
    const char *first = name + strlen("dot_"), *steps = strstr(name, "_x"), *types[2];
    int length = (int)strcspn(first, "_");
    bool is_f8 = strstr(name, "any_f8");
    for (int i = 0; i < 2; i++) {
        Type own = s->in->operands[i]->shape->type;
        types[i] = !is_f8 ? arena_printf(SCRATCH(x), "%.*s", length, first)
                          : element_spelling(type_is(own, CLASS_FLOAT) && type_bits(own) == 8
                                                 ? own
                                                 : TYPE_F8E4M3FN);
    }
    const char *sum = is_f8 ? "f32" : first + 2 * (ptrdiff_t)(length + 1);
    take_back(s, "precision_config");
    spell(x, s, "algorithm", NULL,
          arena_printf(
              SCRATCH(x),
              "<lhs_precision_type = %s, rhs_precision_type = %s, accumulation_type = %.*s, "
              "lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = %s, "
              "allow_imprecise_accumulation = %s>",
              types[0], types[1], (int)strcspn(sum, "_"), sum, steps ? steps + 2 : "1",
              strstr(name, "fast_accum") ? "true" : "false"));
    return plain(x, s);
}

static NamedVec all_to_all(Exporter *x, Statement *s)
{
    enum { MAX_LISTED = 1 << 20 };
    const Module *m = x->tree.module;
    int64_t axis = attr_ints(s->in, ATTR_DIMENSIONS).at[0];
    int64_t count = replica_groups_size(attr(s->in, ATTR_REPLICA_GROUPS).groups);
    if (!count) {
        count = module_attr(m, attr_present(s->in, ATTR_CHANNEL_ID) ? ATTR_NUM_PARTITIONS
                                                                    : ATTR_REPLICA_COUNT)
                    .number;
        if (count == 1 || count > MAX_LISTED)
            cannot_express(x, s->in, "it with no groups, unless the module counts its devices");
        take_back(s, "replica_groups"); /* MLIR's verifier divides by the number of groups. */
        Ints all = ints_range(SCRATCH(x), 0, min64(count, MAX_LISTED));
        spell_table(x, s, "replica_groups", (IntLists){&all, 1});
    }
    spell_int(x, s, "concat_dimension", axis);
    spell_int(x, s, "split_count", count);
    spell_int(x, s, "split_dimension", axis);
    return plain(x, s);
}

/* HLO holds a dictionary of MLIR's as text. */
static const char *dictionary_text(Exporter *x, const Instr *in, Str text)
{
    Diags ignored = {0};
    const Term *term = term_parse(&x->tree, text.count ? text : STR("{}"), &ignored);
    diags_free(&ignored);
    Buf out = {0};
    if (!term || term->kind != TERM_DICTIONARY || !term_print(&out, term, work_allowed(text.count)))
        cannot_express(x, in, "its attributes, which are no dictionary of MLIR's");
    return buf_finish(&out, SCRATCH(x));
}

static NamedVec call(Exporter *x, Statement *s)
{
    Pairs frontend = attr(s->in, ATTR_FRONTEND_ATTRIBUTES).pairs;
    if (attr_int(s->in, ATTR_IS_COMPOSITE)) {
        Str version = pairs_get(frontend, "composite.version");
        s->info = statement_for(x, "stablehlo.composite", NULL).info;
        s->attributes.at[0].name = "decomposition";
        spell(x, s, "name", quoted(x, pairs_get(frontend, "composite.name")), NULL);
        spell(x, s, "composite_attributes",
              dictionary_text(x, s->in, pairs_get(frontend, "composite.attributes")), NULL);
        spell(x, s, "version",
              arena_printf(SCRATCH(x), "%d : i32",
                           (int)strtol(str_copy(SCRATCH(x), version), NULL, 10)),
              NULL);
    }
    return print_keeping_tuples(x, s,
                                computation_signature(attr_computation(s->in, ATTR_TO_APPLY)));
}

static void spell_layouts(Exporter *x, Statement *s, const char *name, ShapeList shapes)
{
    Buf out = {0};
    FOR_EACH(shape, shapes) {
        if (shape_is_tuple(*shape))
            cannot_express(x, s->in, "layouts within a tuple");
        Ints order = (*shape)->layout.minor_to_major;
        buf_printf(&out, "%sdense<%s%s%s> : tensor<%dxindex>", out.count ? ", " : "",
                   order.count ? "[" : "", ints_listed(x, order), order.count ? "]" : "",
                   (int)order.count);
    }
    spell(x, s, name, arena_printf(SCRATCH(x), "[%s]", buf_view(&out).at), NULL);
    buf_free(&out);
}

static NamedVec custom_call(Exporter *x, Statement *s)
{
    const Instr *in = s->in;
    Str config = attr(in, ATTR_BACKEND_CONFIG).text;
    if (attr_present(in, ATTR_WINDOW) || attr_present(in, ATTR_DIM_LABELS) ||
        attr_present(in, ATTR_LITERAL))
        cannot_express(x, in, "a custom call's window, labels or literal");
    if (config.count)
        spell(x, s, "backend_config",
              attr_int(in, ATTR_API_VERSION) == API_TYPED_FFI ? dictionary_text(x, in, config)
                                                              : quoted(x, config),
              NULL);
    if (attr_present(in, ATTR_LAYOUT_CONSTRAINTS)) {
        spell_layouts(x, s, "operand_layouts", attr(in, ATTR_LAYOUT_CONSTRAINTS).shape->elements);
        spell_layouts(x, s, "result_layouts",
                      shape_is_tuple(in->shape) ? in->shape->elements : SHAPES(in->shape));
    }
    VEC(const Shape *) shapes = {0};
    for (int i = 0; i < in->operand_count; i++)
        VEC_PUSH(SCRATCH(x), &shapes, in->operands[i]->shape);
    return print_keeping_tuples(
        x, s,
        (Signature){shape_tuple(in->shape->table, (ShapeList){shapes.at, shapes.count}),
                    in->shape});
}

/* XLA reads this custom call as its opcode. */
static NamedVec ragged_all_to_all(Exporter *x, Statement *s)
{
    Statement config = {0};
    spell_table(x, &config, "replica_groups",
                replica_groups_expand(SCRATCH(x), attr(s->in, ATTR_REPLICA_GROUPS).groups));
    int64_t channel = attr_int(s->in, ATTR_CHANNEL_ID);
    const char *id =
        channel < 0 ? ""
                    : arena_printf(SCRATCH(x), "channel_id = %lld : i64, ", (long long)channel);
    s->attributes.at[0].bare = "@ragged_all_to_all";
    spell(x, s, "api_version", "4 : i32", NULL);
    spell(x, s, "backend_config",
          arena_printf(SCRATCH(x), "{%sreplica_groups = %s}", id, config.attributes.at[0].text),
          NULL);
    return plain(x, s);
}

/* The operands that follow the selector are what the branches capture. */
static NamedVec conditional(Exporter *x, Statement *s)
{
    if (s->in->operands[0]->shape->type == TYPE_PRED)
        s->info = statement_for(x, "stablehlo.if", NULL).info;
    s->operands.count = 1;
    return plain(x, s);
}

static bool is_flat(const Shape *data)
{
    return shape_is_array(data) || (data->depth == 1 && !data->has_token);
}

/* A send is printed where it starts, and a receive where it is done, so neither waits early. */
static NamedVec transfer(Exporter *x, Statement *s)
{
    const Instr *in = s->in;
    const Shape *data = in->op == OP_SEND || in->op == OP_OUTFEED ? in->operands[0]->shape
                                                                  : in->shape->elements.at[0];
    if (!is_flat(data))
        cannot_express(x, in, "a transfer of nested tuples or of tokens");
    if (in->op == OP_SEND)
        s->results = (ShapeList){&s->results.at[s->results.count - 1], 1};
    if (op_has(in->op, TRAIT_STARTS | TRAIT_FINISHES) &&
        (in->op == OP_SEND ? !instr_only_user(in) || instr_only_user(in)->op != OP_SEND_DONE
                           : in->operands[0]->op != OP_RECV))
        cannot_express(x, in, "a transfer whose start and end are apart");
    return plain(x, s);
}

static Export *const exports[OP_COUNT] = {
    [OP_CONSTANT] = constants,
    [OP_COMPARE] = compare,
    [OP_PAD] = pad,
    [OP_SORT] = sort,
    [OP_MAP] = map,
    [OP_REDUCE_WINDOW] = windowed,
    [OP_SELECT_AND_SCATTER] = windowed,
    [OP_CONVOLUTION] = windowed,
    [OP_DOT] = dot,
    [OP_ALL_TO_ALL] = all_to_all,
    [OP_RAGGED_ALL_TO_ALL] = ragged_all_to_all,
    [OP_CALL] = call,
    [OP_CUSTOM_CALL] = custom_call,
    [OP_CONDITIONAL] = conditional,
    [OP_SEND] = transfer,
    [OP_RECV_DONE] = transfer,
    [OP_INFEED] = transfer,
    [OP_OUTFEED] = transfer,
};

static NamedVec operand_leaves(Exporter *x, const Instr *in)
{
    NamedVec leaves = {0};
    for (int i = 0; i < in->operand_count; i++)
        FOR_EACH(leaf, x->leaves[in->operands[i]->id])
            VEC_PUSH(SCRATCH(x), &leaves, *leaf);
    return leaves;
}

static NamedVec element_leaves(Exporter *x, const Instr *in)
{
    const Instr *tuple = in->operands[0];
    int64_t index = attr_int(in, ATTR_INDEX), count = in->shape->leaf_count;
    if (tuple->op == OP_RECV || tuple->op == OP_SEND)
        cannot_express(x, in, "a part of a transfer that is under way");
    if (x->failed || !count)
        return (NamedVec){0};
    int64_t first = tuple->shape->depth > 1 ? leaves_before(tuple->shape, index) : index;
    return (NamedVec){x->leaves[tuple->id].at + first, count, count};
}

NamedVec export_instr(Exporter *x, const Instr *in)
{
    if (in->op == OP_GET_TUPLE_ELEMENT)
        return element_leaves(x, in);
    NamedVec operands = operand_leaves(x, in);
    if (in->op == OP_TUPLE || in->op == OP_COPY || in->op == OP_DOMAIN || in->op == OP_SEND_DONE ||
        in->op == OP_RECV)
        return operands;
    const OperationInfo *info = operation_for(in->op == OP_RECV_DONE           ? OP_RECV
                                              : in->op == OP_RAGGED_ALL_TO_ALL ? OP_CUSTOM_CALL
                                                                               : in->op);
    const char *broken =
        in->op == OP_MAP || in->op == OP_DOT ? NULL : broken_constraint(SCRATCH(x), in);
    if (!info || broken) {
        cannot_express(x, in, broken ? arena_printf(SCRATCH(x), "it: %s", broken) : "it");
        return operands;
    }
    Statement s = {info, in, operands, .results = shape_leaves(SCRATCH(x), in->shape)};
    for (int i = 0; info->regions && i < instr_callee_count(in); i++)
        VEC_PUSH(SCRATCH(x), &s.regions, instr_callee(in, i));
    spell_fields(x, &s);
    const Sharding *sharding = attr(in, ATTR_SHARDING).sharding;
    if (in->op == OP_SEND && sharding && sharding->elements.count)
        sharding = sharding->elements.at[0];
    spell_annotations(x, &s, sharding, attr(in, ATTR_FRONTEND_ATTRIBUTES).pairs);
    return (exports[in->op] ? exports[in->op] : plain)(x, &s);
}
