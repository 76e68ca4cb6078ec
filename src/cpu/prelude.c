/* A header is read as paragraphs between blank lines. One that is a static function is kept only if
 * something later names it. */
#include "cpu/prelude.h"

#include "base/embed.h"
#include "base/map.h"
#include "base/vec.h"
#include "cpu/runtime_text.h"

#include <ctype.h>

EMBED(prelude_device, "src/device/device.h");
EMBED(prelude_emitted, "src/runtime/emitted.h");
EMBED(prelude_float_format, "src/runtime/float_format.h");
EMBED(prelude_random, "src/runtime/random.h");
EMBED(prelude_run, "src/runtime/run.h");
EMBED(prelude_scalar_complex, "src/runtime/scalar_complex.h");
EMBED(prelude_scalar_int, "src/runtime/scalar_int.h");
EMBED(prelude_scalar_real, "src/runtime/scalar_real.h");
EMBED(prelude_vector, "src/runtime/vector.h");
EMBED(prelude_vector_convert, "src/runtime/vector_convert.h");
EMBED(prelude_vector_math, "src/runtime/vector_math.h");

typedef VEC(Str) Strs;

typedef struct {
    Map set;
    Strs list;
} Names;

static bool is_name_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static void names_add(Names *names, Str name)
{
    void **slot = map_str_slot(&names->set, name);
    if (!*slot)
        VEC_PUSH(names->set.arena, &names->list, name);
    *slot = names;
}

/* In a template, a function is named only through VECTOR_NAME. */
static void names_add_all(Names *names, Str text, bool is_template)
{
    bool counts = !is_template;
    for (const char *at = text.at, *end = at + text.count; at < end; at++) {
        Str name = {at, 0};
        while (at < end && is_name_char(*at))
            at++;
        name.count = at - name.at;
        if (!name.count)
            continue;
        if (counts && !isdigit((unsigned char)*name.at))
            names_add(names, name);
        counts = !is_template || str_is(name, "VECTOR_NAME");
    }
}

static const char *find(Str text, const char *wanted)
{
    return memmem(text.at, text.count, wanted, strlen(wanted));
}

/* The static function that a paragraph is, after any comment; empty if it is something else. */
static Str function_name(Str paragraph)
{
    if (str_starts_with(paragraph, "/*") && find(paragraph, "*/\n")) {
        const char *code = find(paragraph, "*/\n") + 3;
        paragraph = (Str){code, paragraph.at + paragraph.count - code};
    }
    bool is_template = str_starts_with(paragraph, "VECTOR_");
    if (!str_ends_with(paragraph, "\n}\n") ||
        !(is_template || str_starts_with(paragraph, "static")))
        return (Str){0};
    const char *end = find(paragraph, is_template ? ")(" : "("), *begin = end;
    while (is_name_char(begin[-1]))
        begin--;
    return (Str){begin, end - begin};
}

static void append_wanted(Buf *out, Names *wanted, const char *source, bool is_template)
{
    Arena *arena = wanted->set.arena;
    Buf text = {0};
    runtime_text_append(&text, source);
    Strs paragraphs = {0};
    for (const char *at = buf_finish(&text, arena), *end; *at; at = end + (*end != 0)) {
        end = strstr(at, "\n\n") ? strstr(at, "\n\n") + 1 : at + strlen(at);
        VEC_PUSH(arena, &paragraphs, (Str){at, end - at});
        if (!function_name(VEC_LAST(&paragraphs)).count)
            names_add_all(wanted, VEC_LAST(&paragraphs), is_template);
    }
    for (int64_t i = paragraphs.count - 1; i >= 0; i--) {
        Str name = function_name(paragraphs.at[i]);
        if (name.count && map_str_get(&wanted->set, name))
            names_add_all(wanted, paragraphs.at[i], is_template);
        else if (name.count)
            paragraphs.at[i].count = 0;
    }
    FOR_EACH(paragraph, paragraphs)
        if (paragraph->count)
            buf_printf(out, "%.*s\n", (int)paragraph->count, paragraph->at);
}

static bool any_matches(const Names *names, const char *prefix, const char *suffix)
{
    FOR_EACH(name, names->list)
        if (str_starts_with(*name, prefix) && str_ends_with(*name, suffix))
            return true;
    return false;
}

/* The types f32x8, s32x8 and u32x8, say, and the functions on them. */
static void append_vectors(Buf *out, const Names *used, int bits, int lanes)
{
    Arena *arena = used->set.arena;
    const char *suffix = arena_printf(arena, "_f%dx%d", bits, lanes);
    if (!any_matches(used, "", suffix + 2))
        return;
    Names wanted = {{.arena = arena}, {0}};
    FOR_EACH(name, used->list)
        if (str_ends_with(*name, suffix))
            names_add(&wanted, (Str){name->at, name->count - (int64_t)strlen(suffix)});
    buf_printf(out, "#define VECTOR_BITS %d\n#define VECTOR_LANES %d\n", bits, lanes);
    append_wanted(out, &wanted,
                  arena_printf(arena, "%s\n%s\n%s", prelude_vector, prelude_vector_math,
                               prelude_vector_convert),
                  true);
    buf_text(out, "#undef VECTOR_BITS\n#undef VECTOR_LANES\n\n");
}

/* Vectors of narrow integers, and for any vector in memory, one such as f32x8_at. */
static void append_storage_types(Buf *out, const Names *used, int bits, int lanes)
{
    for (const char *kind = "fsu"; *kind; kind++) {
        const char *name = arena_printf(used->set.arena, "%c%dx%d_at", *kind, bits, lanes);
        Str plain = {name, (int64_t)strlen(name) - 3};
        if (bits < 32 && map_str_get(&used->set, plain))
            buf_printf(out, "typedef %c%d %.*s __attribute__((vector_size(%d)));\n", *kind, bits,
                       STR_ARGS(plain), bits / 8 * lanes);
        if (map_str_get(&used->set, str_of(name)))
            buf_printf(out,
                       "typedef %c%d %s __attribute__((vector_size(%d), aligned(1), may_alias));\n",
                       *kind, bits, name, bits / 8 * lanes);
    }
}

void prelude_append(Buf *out, Str code)
{
    static const struct {
        const char *source, *prefix, *suffix; /* It goes in if a name begins and ends so. */
    } headers[] = {
        {prelude_run, "Run", ""},
        {prelude_emitted, "", ""},
        {prelude_device, "Device", ""},
        {prelude_random, "random_", ""},
        {prelude_float_format, "float_", ""},
        {prelude_scalar_int, "scalar_", ""},
        {prelude_scalar_real, "scalar_", ""},
        {prelude_scalar_complex, "scalar_", "complex"},
    };
    Arena arena = {0};
    Names used = {{.arena = &arena}, {0}};
    names_add_all(&used, code, false);
    runtime_text_interface(out);
    for (int i = 0; i < COUNT_OF(headers); i++) {
        Names wanted = {{.arena = &arena}, {0}};
        FOR_EACH(name, used.list)
            names_add(&wanted, *name);
        if (any_matches(&used, headers[i].prefix, headers[i].suffix))
            append_wanted(out, &wanted, headers[i].source, false);
    }
    for (int lanes = 2; lanes <= 16; lanes *= 2)
        for (int bits = 8; bits <= 64; bits *= 2) {
            if (bits >= 32)
                append_vectors(out, &used, bits, lanes);
            append_storage_types(out, &used, bits, lanes);
        }
    buf_char(out, '\n');
    arena_free(&arena);
}
