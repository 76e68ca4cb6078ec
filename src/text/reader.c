#include "text/reader.h"

#include "base/file.h"
#include "text/parser.h"

/* The table of names starts with room for the instructions that a text without metadata would have,
 * up to a limit, since a long text may be mostly constants. */
enum { TYPICAL_LINE = 96, MOST_EXPECTED_NAMES = 1 << 16 };

typedef struct {
    Parser parser;
    Borrowed borrowed;
} Reading;

static Parser *reading_begin(Reading *r, Module *m, Source *source, Span part, Diags *diags)
{
    Parser *p = &r->parser;
    *p = (Parser){.begin = source->text + part.begin, .end = source->text + part.end};
    cursor_open(&p->text, m, source, p->begin, diags);
    p->text.end = p->end;
    p->instrs.arena = p->computations.arena = p->spellings.arena = p->spread.arena =
        p->picked.arena = p->starts.arena = parser_scratch(p);
    r->borrowed = source_borrow_after(source, part);
    scanner_open(p);
    return p;
}

static void reading_end(Reading *r)
{
    source_give_back(r->borrowed);
    cursor_close(&r->parser.text);
}

static Span whole(const Source *source)
{
    return (Span){0, source->size};
}

static Module *read_into(Module *m, Source *source, Span part, ReadOptions options, Diags *diags)
{
    Reading reading;
    Parser *p = reading_begin(&reading, m, source, part, diags);
    p->lenient = options.lenient;
    p->text.allow_unknown = options.allow_unknown_attributes;
    arena_expect(&m->arena, part.end - part.begin);
    arena_expect(parser_scratch(p), (part.end - part.begin) / 2);
    map_reserve(&p->instrs, min64((part.end - part.begin) / TYPICAL_LINE, MOST_EXPECTED_NAMES));
    m->source = source;
    bool ok = grammar_run(p);
    reading_end(&reading);
    if (!ok)
        module_free(m);
    return ok ? m : NULL;
}

Module *module_parse_span(Source *source, Span part, ReadOptions options, Diags *diags)
{
    return read_into(module_new(""), source, part, options, diags);
}

static Module *read_owning(Source source, ReadOptions options, Diags *diags)
{
    Module *m = module_new("");
    m->owned_source = source;
    return read_into(m, &m->owned_source, whole(&source), options, diags);
}

Module *module_parse_file(const char *path, Diags *diags)
{
    Source source;
    return source_read(&source, path, diags) ? read_owning(source, (ReadOptions){0}, diags) : NULL;
}

Module *module_parse_text(const char *path, Str text, Diags *diags)
{
    Source source;
    return source_from_text(&source, path, text, diags)
               ? read_owning(source, (ReadOptions){0}, diags)
               : NULL;
}

Module *module_parse_printed(const char *path, Str text, Diags *diags)
{
    Source source;
    Diags found = {0};
    ReadOptions options = {.allow_unknown_attributes = true};
    Module *m =
        source_from_text(&source, path, text, &found) ? read_owning(source, options, &found) : NULL;
    if (!m)
        diags_merge(diags, &found);
    diags_free(&found);
    return m;
}

Spans source_split_modules(Arena *arena, Source *source)
{
    Reading reading;
    Diags ignored = {0};
    Module *m = module_new("");
    Parser *p = reading_begin(&reading, m, source, whole(source), &ignored);
    p->splitting = true;
    Spans parts = {0};
    Landmark landmark;
    uint32_t begin = 0;
    do {
        Span span;
        landmark = scanner_next_landmark(p, &span);
        if (p->has_text || (landmark == LANDMARK_END && parts.count == 0))
            VEC_PUSH(arena, &parts, {begin, span.begin});
        begin = landmark == LANDMARK_HEADER ? span.begin : span.end;
        p->has_text = false;
    } while (landmark != LANDMARK_END);
    reading_end(&reading);
    module_free(m);
    diags_free(&ignored);
    return parts;
}

/* Values point into their text, so the module keeps a copy of it. */
static void snippet_begin(Cursor *c, Module *m, const char *what, Str text, Diags *diags)
{
    Source *source = NEW(&m->arena, Source);
    *source = (Source){what, str_copy(&m->arena, text), text.count};
    cursor_open(c, m, source, source->text, diags);
}

static bool snippet_end(Cursor *c)
{
    if (cursor_mark(c) != c->end)
        cursor_expected(c, "nothing more");
    cursor_close(c);
    return !c->failed;
}

const Shape *shape_parse(Module *m, const char *what, Str text, Diags *diags)
{
    Cursor c;
    snippet_begin(&c, m, what, text, diags);
    const Shape *shape = shape_read(&c);
    return snippet_end(&c) ? shape : NULL;
}

const Literal *literal_parse(Module *m, const char *what, Str text, Diags *diags)
{
    Cursor c;
    snippet_begin(&c, m, what, text, diags);
    const Literal *literal = literal_read(&c);
    return snippet_end(&c) ? literal : NULL;
}

bool attr_parse(Module *m, AttrId id, Str text, AttrValue *value, Diags *diags)
{
    Cursor c;
    snippet_begin(&c, m, attr_table[id].name.at, text, diags);
    *value = attr_read(&c, id);
    return snippet_end(&c);
}
