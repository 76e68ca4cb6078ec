/* A header is cut into its static functions and the text between them, and a function is kept only
 * if something that is kept names it. A function is known by the layout that clang-format enforces:
 * it begins at a line that starts with one of `function_openers`, and ends at the next line that is
 * a lone closing brace. A comment just above it is part of it. */
#include "cpu/prelude.h"

#include "base/embed.h"
#include "base/map.h"
#include "base/vec.h"
#include "cpu/runtime_text.h"
#include "cpu/spell.h"

#include <ctype.h>

EMBED(prelude_copy, "src/runtime/copy.h");
EMBED(prelude_emitted, "src/runtime/emitted.h");
EMBED(prelude_float_format, "src/runtime/float_format.h");
EMBED(prelude_random, "src/runtime/random.h");
EMBED(prelude_run, "src/runtime/run.h");
EMBED(prelude_scalar_complex, "src/runtime/scalar_complex.h");
EMBED(prelude_scalar_int, "src/runtime/scalar_int.h");
EMBED(prelude_scalar_real, "src/runtime/scalar_real.h");
EMBED(prelude_vector, "src/runtime/vector.h");
EMBED(prelude_vector_complex, "src/runtime/vector_complex.h");
EMBED(prelude_vector_convert, "src/runtime/vector_convert.h");
EMBED(prelude_vector_math, "src/runtime/vector_math.h");
EMBED(prelude_vector_memory, "src/runtime/vector_memory.h");

static const char *const function_openers[] = {"static ", "VECTOR_INLINE ", "VECTOR_OUTLINE "};

typedef VEC(Str) Strs;

typedef struct {
    Str text;
    Str name; /* Empty unless it is a function. */
} Section;

typedef VEC(Section) Sections;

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

static bool opens_function(const char *line)
{
    for (int i = 0; i < COUNT_OF(function_openers); i++)
        if (strncmp(line, function_openers[i], strlen(function_openers[i])) == 0)
            return line[strcspn(line, "(=;")] == '(';
    return false;
}

/* In a template it is the argument of VECTOR_NAME. */
static Str function_name(const char *line)
{
    const char *end = strchr(line, *line == 'V' ? ')' : '('), *begin = end;
    while (is_name_char(begin[-1]))
        begin--;
    return (Str){begin, end - begin};
}

static Sections sections_of(Arena *arena, const char *text)
{
    Sections sections = {0};
    const char *taken = text;
    for (const char *line = text, *next; *line; line = next) {
        const char *comment_end = strncmp(line, "/*", 2) == 0 ? strstr(line, "*/") + 2 : NULL;
        const char *code = comment_end && *comment_end ? comment_end + 1 : line;
        if (!opens_function(code)) {
            next = strchr(line, '\n') + 1;
            continue;
        }
        next = strstr(code, "\n}\n") + 3;
        next += *next == '\n';
        VEC_PUSH(arena, &sections, {.text = {taken, line - taken}});
        VEC_PUSH(arena, &sections, {{line, next - line}, function_name(code)});
        taken = next;
    }
    VEC_PUSH(arena, &sections, {.text = str_of(taken)});
    return sections;
}

/* A function names only those above it, so one sweep upwards finds all that are wanted. */
static void append_wanted(Buf *out, Names *wanted, const char *source, bool is_template)
{
    Buf text = {0};
    runtime_text_append(&text, source);
    Sections sections = sections_of(wanted->set.arena, buf_finish(&text, wanted->set.arena));
    FOR_EACH(section, sections)
        if (!section->name.count)
            names_add_all(wanted, section->text, is_template);
    for (int64_t i = sections.count - 1; i >= 0; i--) {
        Section *section = &sections.at[i];
        if (section->name.count && map_str_get(&wanted->set, section->name))
            names_add_all(wanted, section->text, is_template);
        else if (section->name.count)
            section->text.count = 0;
    }
    FOR_EACH(section, sections)
        buf_str(out, section->text);
    buf_char(out, '\n');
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
                  arena_printf(arena, "%s\n%s\n%s\n%s\n%s", prelude_vector, prelude_vector_math,
                               prelude_vector_convert, prelude_vector_memory,
                               prelude_vector_complex),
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
        {prelude_copy, "copy_", ""},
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
    for (int lanes = 2; lanes <= MAX_LANES; lanes *= 2)
        for (int bits = 8; bits <= 64; bits *= 2) {
            if (bits >= 32)
                append_vectors(out, &used, bits, lanes);
            append_storage_types(out, &used, bits, lanes);
        }
    buf_char(out, '\n');
    arena_free(&arena);
}
