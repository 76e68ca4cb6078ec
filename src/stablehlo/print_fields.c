/* HLO's attributes as MLIR spells them. */
#include "stablehlo/printing.h"

#include "text/syntax.h"

#define TEXT(x, ...) arena_printf(SCRATCH(x), __VA_ARGS__)

void spell(Exporter *x, Statement *s, const char *name, const char *text, const char *bare)
{
    VEC_PUSH(SCRATCH(x), &s->attributes, {name, text, .bare = bare ? bare : text});
}

const char *quoted(Exporter *x, Str text)
{
    Buf out = {0};
    quoted_print(&out, text);
    return buf_finish(&out, SCRATCH(x));
}

const char *symbol_text(Exporter *x, Str name)
{
    Buf out = {0};
    buf_char(&out, '@');
    identifier_print(&out, name);
    return buf_finish(&out, SCRATCH(x));
}

const char *ints_listed(Exporter *x, Ints ints)
{
    Buf out = {0};
    FOR_EACH(number, ints) {
        buf_text(&out, out.count ? ", " : "");
        buf_int(&out, *number);
    }
    return buf_finish(&out, SCRATCH(x));
}

void spell_int(Exporter *x, Statement *s, const char *name, int64_t number)
{
    const char *bare = ints_listed(x, INTS(number));
    spell(x, s, name, TEXT(x, "%s : i64", bare), bare);
}

void spell_ints(Exporter *x, Statement *s, const char *name, Ints ints)
{
    const char *listed = ints_listed(x, ints);
    spell(x, s, name, TEXT(x, "array<i64%s%s>", ints.count ? ": " : "", listed),
          TEXT(x, "[%s]", listed));
}

/* Short rows are padded with -1. */
void spell_table(Exporter *x, Statement *s, const char *name, IntLists rows)
{
    int64_t width = strcmp(name, "replica_groups") == 0 ? 0 : 2;
    FOR_EACH(row, rows)
        width = max64(width, row->count);
    Buf out = {0};
    FOR_EACH(row, rows) {
        Ints padded =
            ints_concat(SCRATCH(x), *row, ints_repeat(SCRATCH(x), -1, width - row->count));
        buf_printf(&out, "%s[%s]", out.count ? ", " : "[", ints_listed(x, padded));
    }
    buf_text(&out, rows.count ? "]" : "");
    const char *bare = buf_finish(&out, SCRATCH(x));
    spell(
        x, s, name,
        TEXT(x, "dense<%s> : tensor<%lldx%lldxi64>", bare, (long long)rows.count, (long long)width),
        bare);
}

static const char *case_name(Exporter *x, AttrId id, int64_t value)
{
    char *name = TEXT(x, "%s", enum_case_name(id, value));
    for (char *c = name; *c; c++)
        *c = (char)(*c >= 'a' ? *c - 'a' + 'A' : *c);
    return name;
}

static void spell_precisions(Exporter *x, Statement *s, const char *name, Ints precisions)
{
    if (ints_contain(precisions, PRECISION_PACKED))
        cannot_express(x, s->in, "packed nibbles");
    const char *dialect = s->in->op == OP_RAGGED_DOT ? "chlo" : "stablehlo";
    const char *lhs = case_name(x, ATTR_OPERAND_PRECISION, precisions.at[0]);
    const char *rhs =
        case_name(x, ATTR_OPERAND_PRECISION, precisions.count > 1 ? precisions.at[1] : 0);
    spell(x, s, name, TEXT(x, "[#%s<precision %s>, #%s<precision %s>]", dialect, lhs, dialect, rhs),
          TEXT(x, "[%s, %s]", lhs, rhs));
}

/* With its type, as in 1.000000e-05 : f32. */
static char *real_text(Exporter *x, double value, Str type)
{
    Buf out = {0};
    term_print(&out, TERM(&x->tree, REAL, .text = type, .real = value), INT64_MAX);
    return buf_finish(&out, SCRATCH(x));
}

static const char *accuracy_text(Exporter *x, const Accuracy *a)
{
    const char *atol = real_text(x, a->atol, STR("f64")), *rtol = real_text(x, a->rtol, STR("f64"));
    const char *mode = a->highest                                ? "HIGHEST"
                       : a->atol != 0 || a->rtol != 0 || a->ulps ? "TOLERANCE"
                                                                 : "DEFAULT";
    return TEXT(x,
                "#stablehlo.result_accuracy<atol = %.*s, rtol = %.*s, ulps = %lld, mode = "
                "#stablehlo.result_accuracy_mode<%s>>",
                (int)strcspn(atol, " "), atol, (int)strcspn(rtol, " "), rtol, (long long)a->ulps,
                mode);
}

static const char *list_text(Exporter *x, AttrKind kind, AttrValue value)
{
    Buf out = {0};
    for (int64_t i = 0; i < value.array.count; i++) {
        buf_text(&out, i ? ", " : "[");
        if (kind == KIND_COMPUTATIONS) {
            buf_text(&out, function_symbol(x, value.computations.at[i]));
            continue;
        }
        const Alias *alias = &value.aliases.at[i];
        buf_printf(
            &out,
            "#stablehlo.output_operand_alias<output_tuple_indices = [%s], operand_index = %lld, "
            "operand_tuple_indices = [%s]>",
            ints_listed(x, alias->output), (long long)alias->operand, ints_listed(x, alias->index));
    }
    buf_char(&out, ']');
    return buf_finish(&out, SCRATCH(x));
}

/* Those with a form of their own. Returns whether it is one of them. */
static bool spell_special(Exporter *x, Statement *s, const char *name, AttrId id, AttrValue value)
{
    bool is_host = op_has(s->in->op, TRAIT_TRANSFER) && attr_int(s->in, ATTR_IS_HOST_TRANSFER);
    if (id == ATTR_CHANNEL_ID)
        spell(x, s, "channel_handle",
              TEXT(x, "#stablehlo.channel_handle<handle = %lld, type = %d>",
                   (long long)max64(value.number, op_has(s->in->op, TRAIT_COLLECTIVE)),
                   !is_host                     ? 1
                   : s->info->opcode == OP_SEND ? 2
                                                : 3),
              NULL);
    else if (id == ATTR_DIMENSIONS &&
             (str_ends_with(str_of(name), "dim") || str_ends_with(str_of(name), "dimension")))
        spell_int(x, s, name, value.ints.at[0]);
    else if (id == ATTR_USE_GLOBAL_DEVICE_IDS)
        spell(x, s, name, NULL, NULL);
    else if (id == ATTR_API_VERSION)
        spell(x, s, name, TEXT(x, "%d : i32", (int)value.number), NULL);
    else if (id == ATTR_CUSTOM_CALL_TARGET)
        spell(x, s, name, NULL, symbol_text(x, value.text));
    else
        return false;
    return true;
}

static void spell_field(Exporter *x, Statement *s, const char *name, AttrId id)
{
    AttrValue value = attr(s->in, id);
    if (spell_special(x, s, name, id, value))
        return;
    switch (attr_table[id].kind) {
    case KIND_INT:
        return spell_int(x, s, name, value.number);
    case KIND_INTS:
        return spell_ints(x, s, name, value.ints);
    case KIND_INT_LISTS:
        return spell_table(x, s, name, value.lists);
    case KIND_REPLICA_GROUPS:
        return spell_table(x, s, name, replica_groups_expand(SCRATCH(x), value.groups));
    case KIND_ENUMS:
        return spell_precisions(x, s, name, value.ints);
    case KIND_ENUM: { /* Only a triangular solve's is ever in a dictionary. */
        const char *word = case_name(x, id, value.number);
        return spell(x, s, name, TEXT(x, "#stablehlo<transpose %s>", word), word);
    }
    case KIND_BOOL:
        return spell(x, s, name, value.number ? "true" : "false", NULL);
    case KIND_FLOAT:
        return spell(x, s, name, real_text(x, value.real, STR("f32")), NULL);
    case KIND_STRING:
        return spell(x, s, name, quoted(x, value.text), NULL);
    case KIND_ACCURACY:
        return spell(x, s, name, accuracy_text(x, value.accuracy), NULL);
    case KIND_COMPUTATION:
        return spell(x, s, name, function_symbol(x, value.computation), NULL);
    default:
        return spell(x, s, name, list_text(x, attr_table[id].kind, value), NULL);
    }
}

/* An operation with no short syntax has its nested fields in a record. */
void spell_fields(Exporter *x, Statement *s)
{
    Buf record = {0};
    for (const OperationField *field = s->info->fields; field->name; field++) {
        if (!field->attr || !(field->traits & FIELD_NEEDED || attr_present(s->in, field->attr)))
            continue;
        spell_field(x, s, field->name, field->attr);
        if (field->traits & FIELD_NESTED && !s->info->syntax)
            buf_printf(&record, "%s%s = %s", record.count ? ", " : "", field->name,
                       VEC_POP(&s->attributes).bare);
    }
    Opcode op = s->info->opcode;
    if (record.count)
        spell(x, s,
              op == OP_GATHER ? "dimension_numbers"
                              : TEXT(x, "%s_dimension_numbers", strchr(s->info->name, '.') + 1),
              TEXT(x, "#%s<%s>", s->info->name, buf_view(&record).at), NULL);
    buf_free(&record);
}

void spell_annotations(Exporter *x, Statement *s, const Sharding *sharding, Pairs frontend)
{
    Buf out = {0};
    FOR_EACH(pair, frontend) {
        if (s->in && s->in->op == OP_CALL && attr_int(s->in, ATTR_IS_COMPOSITE) &&
            str_starts_with(pair->key, "composite."))
            continue;
        buf_text(&out, out.count ? ", " : "{");
        identifier_print(&out, pair->key);
        buf_text(&out, " = ");
        quoted_print(&out, pair->value);
    }
    if (out.count)
        spell(x, s, "mhlo.frontend_attributes", TEXT(x, "%s}", buf_view(&out).at), NULL);
    out.count = 0;
    if (sharding) {
        sharding_print(&out, sharding, false);
        spell(x, s, "mhlo.sharding", quoted(x, buf_view(&out)), NULL);
    }
    buf_free(&out);
}
