/* Records such as metadata={op_name="a" source_line=3}, read and printed from a table of fields. */
#include "base/suggest.h"
#include "text/decimal.h"
#include "text/syntax.h"

/* Fields usually come in the table's order, so the search starts after the last one found. */
static const Field *find_field(const Field *fields, const Field *from, Str name)
{
    for (const Field *field = from; field->name.at; field++)
        if (str_equal(field->name, name))
            return field;
    return from == fields ? NULL : find_field(fields, fields, name);
}

static void unknown_field(Cursor *c, const Field *fields, Str name, bool is_open)
{
    Suggestion near = {.word = name};
    for (const Field *field = fields; field->name.at; field++)
        suggest_consider(&near, field->name.at);
    cursor_fail(c, name.at, "unknown field '%.*s'%s", STR_ARGS(name), suggest_text(&near));
    if (is_open)
        unknown_advise(c, &near);
}

static void read_int32(Cursor *c, int32_t *target)
{
    const char *start = cursor_mark(c);
    int64_t value = cursor_int(c);
    *target = (int32_t)value;
    if (*target != value)
        cursor_fail(c, start, "this integer is too large for 32 bits");
}

static void skip_retired(Cursor *c, Str name)
{
    if (is_letter(cursor_peek(c)))
        cursor_bool(c);
    else
        cursor_int(c);
    cursor_warn(c, cursor_span(c, name.at, c->at), "XLA no longer has %.*s, so it is dropped",
                STR_ARGS(name));
}

static void read_field(Cursor *c, const Field *field, Str name, void *target)
{
    if (field->type == FIELD_STRING)
        *(Str *)target = string_read(c);
    else if (field->type == FIELD_INT32)
        read_int32(c, target);
    else if (field->type == FIELD_INT)
        *(int64_t *)target = cursor_int(c);
    else if (field->type == FIELD_REAL)
        *(double *)target = cursor_real(c);
    else if (field->type == FIELD_INTS)
        *(Ints *)target = cursor_ints(c, '{', '}');
    else if (field->type == FIELD_CHOICE)
        *(int64_t *)target = cursor_choice(c, field->choices);
    else
        skip_retired(c, name);
}

Str record_read(Cursor *c, const Field *fields, void *record, bool is_open)
{
    uint64_t seen = 0;
    Verbatim unknown = {0};
    cursor_expect(c, '{');
    for (const Field *next = fields; !c->failed && !cursor_eat(c, '}'); cursor_eat(c, ',')) {
        Str name = cursor_word(c, "a field's name or '}'");
        const Field *field = find_field(fields, next, name);
        if (!field && !c->failed && !(is_open && c->allow_unknown))
            unknown_field(c, fields, name, is_open);
        if (field && seen >> (field - fields) & 1)
            cursor_fail(c, name.at, "%s is given twice", field->name.at);
        cursor_expect(c, '=');
        if (!field) {
            unknown_keep(c, &unknown, name, " ");
            continue;
        }
        seen |= (uint64_t)1 << (field - fields);
        read_field(c, field, name, (char *)record + field->offset);
        next = field + 1;
    }
    return (Str){unknown.at, unknown.count};
}

static bool is_set(const Field *field, const void *value)
{
    if (field->type == FIELD_STRING)
        return ((const Str *)value)->count;
    if (field->type == FIELD_INTS)
        return ((const Ints *)value)->count;
    if (field->type == FIELD_REAL)
        return *(const double *)value != 0;
    return field->type == FIELD_INT32 ? *(const int32_t *)value : *(const int64_t *)value;
}

static void print_value(Buf *out, const Field *field, const void *value)
{
    if (field->type == FIELD_STRING)
        string_print(out, *(const Str *)value);
    else if (field->type == FIELD_INTS)
        braced_ints_print(out, *(const Ints *)value);
    else if (field->type == FIELD_REAL)
        decimal_print(out, *(const double *)value, 6);
    else if (field->type == FIELD_CHOICE)
        buf_text(out, field->choices[*(const int64_t *)value]);
    else
        buf_int(out,
                field->type == FIELD_INT32 ? *(const int32_t *)value : *(const int64_t *)value);
}

void record_print(Buf *out, const Field *fields, const void *record, char separator, bool all)
{
    int64_t start = out->count;
    for (const Field *field = fields; field->name.at && field->type != FIELD_RETIRED; field++) {
        const void *value = (const char *)record + field->offset;
        if (!all && !is_set(field, value))
            continue;
        if (out->count > start)
            buf_char(out, separator);
        buf_str(out, field->name);
        buf_char(out, '=');
        print_value(out, field, value);
    }
}
