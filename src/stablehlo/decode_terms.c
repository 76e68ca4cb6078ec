/* The attributes and types of the builtin dialect and of VHLO. Each starts with a code, and a table
 * for each dialect says how to read what follows. */
#include "stablehlo/decoder.h"

typedef struct Encoding Encoding;
struct Encoding {
    const Term *(*decode)(Decoder *d, Bytes *b, const Encoding *e);
    TermKind kind;
    const char *text;
};

static const Term *nothing(Decoder *d, UNUSED Bytes *b, const Encoding *e)
{
    return term_new(d->tree, (Term){e->kind, .text = str_of(e->text ? e->text : "")});
}

static const Term *refused(Decoder *d, Bytes *b, const Encoding *e)
{
    decoder_fail(d, b, "%s", e->text);
    return NULL;
}

/* Types. */

static const Term *checked_type(Decoder *d, const Bytes *b, const Shape *shape, const char *problem)
{
    if (!shape)
        decoder_fail(d, b, "%s", problem);
    return TERM(d->tree, TYPE, .shape = shape);
}

static const Term *integer_type(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    static const char *const signs[] = {"i", "si", "ui", "?"};
    uint64_t both = take_varint(d, b);
    const char *name =
        arena_printf(&d->tree->arena, "%s%llu", signs[both & 3], (unsigned long long)(both >> 2));
    return TERM(d->tree, ELEMENT, .text = str_of(name));
}

static const Term *complex_type(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    Str part = take_type(d, b)->text;
    return TERM(d->tree, ELEMENT,
                .text = str_of(arena_printf(&d->tree->arena, "complex<%.*s>", STR_ARGS(part))));
}

static const Term *token_type(Decoder *d, UNUSED Bytes *b, UNUSED const Encoding *e)
{
    return TERM(d->tree, TYPE, .shape = shape_scalar(d->tree->module->shapes, TYPE_TOKEN));
}

/* Its text is "bounded" if an encoding comes first, or "buffer". */
static const Term *array_type(Decoder *d, Bytes *b, const Encoding *e)
{
    IntVec bounds = {0};
    const Term *encoding = e->text && e->text[1] == 'o' ? take_attribute(d, b) : NULL;
    const Term *listed =
        encoding && encoding->items.count == 1 ? entries_get(encoding->items, "bounds") : NULL;
    if (encoding && !(listed && listed->items.count <= MAX_RANK))
        decoder_fail(d, b, "HLO cannot hold this encoding; make the tensor a dense one");
    for (int64_t i = 0; !d->failed && listed && i < listed->items.count; i++)
        VEC_PUSH(&d->tree->arena, &bounds, listed->items.at[i].value->number);
    Ints sizes = take_ints(d, b);
    const char *problem = NULL;
    const Shape *shape =
        tensor_type(d->tree, take_type(d, b)->text, sizes, ints_of(bounds), &problem);
    return checked_type(d, b, shape && e->text && !encoding ? shape_buffer(shape) : shape, problem);
}

/* A future, which has a text, of one value has that value's shape. */
static const Term *list_type(Decoder *d, Bytes *b, const Encoding *e)
{
    VEC(const Shape *) parts = {0};
    const char *problem = NULL;
    FOR_EACH_TAKEN(d, b)
    VEC_PUSH(&d->tree->arena, &parts, take_shape(d, b));
    const Shape *tuple = tuple_type(d->tree, (ShapeList){parts.at, parts.count}, &problem);
    return checked_type(d, b, e->text && parts.count == 1 ? parts.at[0] : tuple, problem);
}

static const Term *function_type(Decoder *d, Bytes *b, const Encoding *e)
{
    const Shape *inputs = list_type(d, b, e)->shape, *results = list_type(d, b, e)->shape;
    return d->failed ? NULL
                     : TERM(d->tree, FUNCTION,
                            .shape = shape_tuple(inputs->table, SHAPES(inputs, results)));
}

#define ELEMENT(name)                                                                              \
    {                                                                                              \
        nothing, TERM_ELEMENT, name                                                                \
    }

static const Encoding builtin_types[] = {
    {.decode = integer_type},
    ELEMENT("index"),
    {.decode = function_type},
    ELEMENT("bf16"),
    ELEMENT("f16"),
    ELEMENT("f32"),
    ELEMENT("f64"),
    ELEMENT("f80"),
    ELEMENT("f128"),
    {.decode = complex_type},
    [12] = ELEMENT("none"),
    {.decode = array_type},
    {array_type, .text = "bounded"},
    {.decode = list_type},
    [18] = {refused, .text = unranked_problem},
};

static const Encoding vhlo_types[] = {
    ELEMENT("i1"),
    {.decode = complex_type},
    ELEMENT("bf16"),
    ELEMENT("f16"),
    ELEMENT("f32"),
    ELEMENT("f64"),
    ELEMENT("f8E4M3FN"),
    ELEMENT("f8E5M2"),
    {.decode = function_type},
    ELEMENT("index"),
    [10] = ELEMENT("i4"),
    ELEMENT("i8"),
    ELEMENT("i16"),
    ELEMENT("i32"),
    ELEMENT("i64"),
    ELEMENT("ui4"),
    ELEMENT("ui8"),
    ELEMENT("ui16"),
    ELEMENT("ui32"),
    ELEMENT("ui64"),
    [20] = {.decode = array_type},
    {array_type, .text = "bounded"},
    {.decode = token_type},
    {.decode = list_type},
    {refused, .text = quantized_problem},
    {refused, .text = unranked_problem},
    ELEMENT("witness"),
    ELEMENT("f8E4M3FNUZ"),
    ELEMENT("f8E5M2FNUZ"),
    ELEMENT("f8E4M3B11FNUZ"),
    [30] = {refused, .text = quantized_problem},
    ELEMENT("i2"),
    ELEMENT("ui2"),
    ELEMENT("none"),
    ELEMENT("tf32"),
    ELEMENT("f8E4M3"),
    ELEMENT("f8E3M4"),
    ELEMENT("f4E2M1FN"),
    ELEMENT("f6E2M3FN"),
    ELEMENT("f6E3M2FN"),
    [40] = ELEMENT("f8E8M0FNU"),
    {array_type, .text = "buffer"},
    {list_type, .text = "future"},
};

/* Attributes. */

static const Term *number_from_bits(Decoder *d, Str type_name, uint64_t bits)
{
    Type type = element_named(type_name);
    uint64_t cell = 0;
    if (type == TYPE_COUNT || type_is(type, CLASS_COMPLEX))
        return TERM(d->tree, INT, .text = type_name, .number = (int64_t)bits);
    element_set_bits(type, &cell, 0, bits & UINT64_MAX >> (64 - type_bits(type)));
    if (type_is(type, CLASS_FLOAT))
        return TERM(d->tree, REAL, .text = type_name, .real = element_real(type, &cell, 0));
    if (type == TYPE_PRED)
        return TERM(d->tree, BOOL, .number = bits != 0);
    return TERM(d->tree, INT, .text = type_name, .number = element_int(type, &cell, 0));
}

static const Term *number(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    Str name = take_type(d, b)->text;
    bool is_narrow = element_named(name) != TYPE_COUNT && type_bits(element_named(name)) <= 8;
    return number_from_bits(d, name, is_narrow ? take_byte(d, b) : (uint64_t)take_signed(d, b));
}

static const Term *small_number(Decoder *d, Bytes *b, const Encoding *e)
{
    return term_new(d->tree, (Term){e->kind, STR("i32"), .number = (int64_t)take_varint(d, b)});
}

/* Its text lists the cases, with blanks between them. */
static const Term *enumeration(Decoder *d, Bytes *b, const Encoding *e)
{
    const char *cases = e->text;
    Str word = syntax_next(&cases);
    for (uint64_t value = take_varint(d, b); value && word.count; value--)
        word = syntax_next(&cases);
    return TERM(d->tree, WORD, .text = word);
}

static const Term *string(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    return TERM(d->tree, STRING, .text = take_string(d, b));
}

static const Term *symbol(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    return TERM(d->tree, SYMBOL, .text = take_attribute(d, b)->text);
}

static const Term *type_attribute(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    return take_type(d, b);
}

static const Term *items(Decoder *d, Bytes *b, const Encoding *e)
{
    Term *term = term_new(d->tree, (Term){e->kind, .text = STR("")});
    FOR_EACH_TAKEN(d, b)
    {
        Str key = e->kind == TERM_DICTIONARY ? take_attribute(d, b)->text : STR("");
        entries_add(d->tree, &term->items, key, take_attribute(d, b));
    }
    return term;
}

static const Shape *take_static_shape(Decoder *d, Bytes *b)
{
    const Shape *shape = take_shape(d, b);
    if (!shape_is_array(shape) || shape->dynamic)
        decoder_fail(d, b, "a constant must be a tensor of static shape");
    return shape;
}

static const Term *dense(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    const Shape *shape = take_static_shape(d, b);
    Str bytes = take_blob(d, b);
    const Literal *literal =
        d->failed ? NULL : dense_from_bytes(&d->tree->module->arena, shape, bytes);
    if (!literal)
        decoder_fail(d, b, "the file is damaged: a constant is not the size of its type");
    return TERM(d->tree, DENSE, .literal = literal, .shape = shape);
}

static const Term *resource(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    const Shape *shape = take_static_shape(d, b);
    uint64_t index = take_varint(d, b);
    if (!check_index(d, b, index, d->resources.count, "resource"))
        return NULL;
    return TERM(d->tree, RESOURCE, .text = d->resources.at[index], .shape = shape);
}

static const Term *array(Decoder *d, Bytes *b, UNUSED const Encoding *e)
{
    Term *term = TERM(d->tree, ARRAY, .text = take_type(d, b)->text);
    uint64_t count = take_varint(d, b);
    Str bytes = take_blob(d, b);
    int64_t size = count && count <= (uint64_t)bytes.count ? bytes.count / (int64_t)count : 0;
    for (int64_t i = 0; size && size <= 8 && i + size <= bytes.count; i += size) {
        uint64_t bits = 0;
        memcpy(&bits, bytes.at + i, size);
        entries_add(d->tree, &term->items, STR(""), number_from_bits(d, term->text, bits));
    }
    return term;
}

static const Term *take_field(Decoder *d, Bytes *b, char form)
{
    if (form == 'i' || form == 'f')
        return number_from_bits(d, form == 'i' ? STR("i64") : STR("f64"), take_signed(d, b));
    if (form == '?' || form == 'm')
        return form == '?'         ? take_optional_attribute(d, b)
               : take_varint(d, b) ? take_attribute(d, b)
                                   : NULL;
    if (form == 'a')
        return take_attribute(d, b);
    Term *list = TERM(d->tree, LIST);
    FOR_EACH_TAKEN(d, b)
    entries_add(d->tree, &list->items, STR(""), take_field(d, b, 'i'));
    return list;
}

/* Its text is its name and its fields, each after a letter for its form: an integer, a float, a
 * list of integers, an attribute, or one that may be absent, in either of two ways. */
static const Term *record(Decoder *d, Bytes *b, const Encoding *e)
{
    const char *fields = e->text;
    Term *term = TERM(d->tree, RECORD, .text = syntax_next(&fields));
    while (*fields) {
        Str field = syntax_next(&fields);
        const Term *value = take_field(d, b, field.at[0]);
        if (value)
            entries_add(d->tree, &term->items, (Str){field.at + 2, field.count - 2}, value);
    }
    return term;
}

/* A range, which has a text, counts its numbers: line, column, [end line,] end column. */
static const Term *position(Decoder *d, Bytes *b, const Encoding *e)
{
    Term *term = TERM(d->tree, POSITION, .text = take_attribute(d, b)->text);
    int64_t count = e->text ? min64(take_count(d, b), 4) : 2;
    int32_t numbers[4] = {0};
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (int32_t)take_varint(d, b);
    term->position.line = numbers[0];
    term->position.column = numbers[1];
    term->position.end_line = numbers[count == 4 ? 2 : 0];
    term->position.end_column = numbers[max64(count - 1, 1)];
    return term;
}

static const Term *location_pair(Decoder *d, Bytes *b, const Encoding *e)
{
    const Term *first = take_attribute(d, b);
    Term *term = term_new(d->tree, (Term){e->kind, .text = first->text});
    if (e->kind == TERM_CALL)
        entries_add(d->tree, &term->items, STR(""), first);
    entries_add(d->tree, &term->items, STR(""), take_attribute(d, b));
    return term;
}

static const Encoding builtin_attributes[] = {
    {items, .kind = TERM_LIST},
    {items, .kind = TERM_DICTIONARY},
    {.decode = string},
    {.decode = string},
    {.decode = symbol},
    {.decode = symbol},
    {.decode = type_attribute},
    {nothing, .kind = TERM_UNIT},
    {.decode = number},
    {.decode = number},
    [10] = {location_pair, .kind = TERM_CALL},
    {.decode = position},
    {items, .kind = TERM_FUSED},
    {items, .kind = TERM_FUSED},
    {location_pair, .kind = TERM_NAMED},
    {nothing, .kind = TERM_NOWHERE},
    {.decode = resource},
    {.decode = array},
    {.decode = dense},
    [22] = {position, .text = "range"},
};

static const Encoding vhlo_attributes[] = {
    [1] = {items, .kind = TERM_LIST},
    [2] = {small_number, .kind = TERM_BOOL},
    [3] = {enumeration, .text = "EQ NE GE GT LE LT"},
    [4] = {enumeration, .text = "NOTYPE FLOAT TOTALORDER SIGNED UNSIGNED"},
    [5] = {small_number, .kind = TERM_INT},
    [6] = {items, .kind = TERM_DICTIONARY},
    [7] = {enumeration, .text = "FFT IFFT RFFT IRFFT"},
    [8] = {.decode = number},
    [9] = {.decode = number},
    [10] =
        {record,
         .text =
             "output_operand_alias l:output_tuple_indices i:operand_index l:operand_tuple_indices"},
    [11] = {enumeration, .text = "DEFAULT HIGH HIGHEST"},
    [12] = {enumeration, .text = "DEFAULT THREE_FRY PHILOX"},
    [13] = {enumeration, .text = "INVALID UNIFORM NORMAL"},
    [14] = {.decode = string},
    [15] = {.decode = dense},
    [16] = {enumeration, .text = "INVALID NO_TRANSPOSE TRANSPOSE ADJOINT"},
    [17] = {.decode = type_attribute},
    [18] = {record, .text = "type_extensions l:bounds"},
    [19] = {enumeration, .text = "DEFAULT HIGHEST TOLERANCE"},
    [20] = {record, .text = "result_accuracy f:atol f:rtol i:ulps a:mode"},
    [21] = {record, .text = "sub_axis_info i:pre_size i:size"},
    [22] = {record, .text = "axis_ref a:name m:sub_axis_info"},
    [23] = {record, .text = "replica_group_mesh_axes a:mesh a:axes"},
    [24] = {record, .text = "mesh_axis a:name i:size"},
    [25] = {record, .text = "mesh a:axes ?:device_ids"},
};

static const Term *decode_text(Decoder *d, const Encoded *entry)
{
    Diags diags = {0};
    const Term *term = term_parse(d->tree, bytes_text(entry->bytes), &diags);
    if (!term)
        decoder_fail(d, &entry->bytes, "%s", diags.list.at[0].message);
    diags_free(&diags);
    return term;
}

static const Term *decode(Decoder *d, const Encoded *entry, bool is_type)
{
    static const SLICE(Encoding) tables[2][2] = {
        {{builtin_attributes, COUNT_OF(builtin_attributes)},
         {builtin_types, COUNT_OF(builtin_types)}},
        {{vhlo_attributes, COUNT_OF(vhlo_attributes)}, {vhlo_types, COUNT_OF(vhlo_types)}}};
    if (!entry->is_encoded)
        return decode_text(d, entry);
    Bytes b = entry->bytes;
    uint64_t code = take_varint(d, &b);
    bool is_vhlo = str_is(entry->dialect, "vhlo"),
         is_known = is_vhlo || str_is(entry->dialect, "builtin");
    const Encoding *e = is_known && code < (uint64_t)tables[is_vhlo][is_type].count
                            ? &tables[is_vhlo][is_type].at[code]
                            : NULL;
    /* Shardy's operations are outside VHLO, so a token that passes through one is StableHLO's. */
    if (is_type && code == 0 && str_is(entry->dialect, "stablehlo"))
        return token_type(d, &b, NULL);
    const Term *term = e && e->decode                              ? e->decode(d, &b, e)
                       : !is_type && str_is(entry->dialect, "sdy") ? decode_shardy(d, &b, code)
                                                                   : NULL;
    if (!term)
        decoder_fail(d, &entry->bytes,
                     "%s %llu of the dialect '%.*s', from %.*s, is not known here",
                     is_type ? "type" : "attribute", (unsigned long long)code,
                     STR_ARGS(entry->dialect), STR_ARGS(d->producer));
    return term;
}

/* Whoever walks a term recurses, so its height is limited too, however it was reached. */
static const Term *term_at(Decoder *d, const Bytes *where, uint64_t index, bool is_type)
{
    static const Term placeholder = {.text = {"", 0}};
    EncodedTable table = is_type ? d->types : d->attributes;
    if (!check_index(d, where, index, table.count, is_type ? "type" : "attribute"))
        return &placeholder;
    Encoded *entry = &table.at[index];
    int outer = d->height;
    if (!entry->term && !entry->is_open && d->depth < MAX_NESTING) {
        entry->is_open = true;
        d->depth++;
        d->height = 0;
        entry->term = decode(d, entry, is_type);
        entry->height = d->height + 1;
        d->depth--;
    }
    d->height = (int)max64(outer, entry->height);
    if (!entry->term || entry->height > MAX_NESTING)
        decoder_fail(d, where, "an attribute or a type holds itself, or nests deeper than %d",
                     MAX_NESTING);
    return d->failed ? &placeholder : entry->term;
}

const Term *take_attribute(Decoder *d, Bytes *b)
{
    return term_at(d, b, take_varint(d, b), false);
}

const Term *take_optional_attribute(Decoder *d, Bytes *b)
{
    bool is_there;
    uint64_t index = take_flagged(d, b, &is_there);
    return is_there ? term_at(d, b, index, false) : NULL;
}

const Term *take_type(Decoder *d, Bytes *b)
{
    return term_at(d, b, take_varint(d, b), true);
}

const Shape *shape_at_index(Decoder *d, const Bytes *where, uint64_t index)
{
    const Term *type = term_at(d, where, index, true);
    if (type->kind != TERM_TYPE)
        decoder_fail(d, where, "a value must be a tensor, a tuple or a token");
    return d->failed ? shape_scalar(d->tree->module->shapes, TYPE_PRED) : type->shape;
}

const Shape *take_shape(Decoder *d, Bytes *b)
{
    return shape_at_index(d, b, take_varint(d, b));
}
