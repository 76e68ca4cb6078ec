#include "stablehlo/stablehlo.h"

#include "stablehlo/translator.h"
#include "text/cursor.h"

/* After its aliases and the openings of modules, MLIR goes on with `"dialect.name"(`, or with a few
 * words and a symbol, as in `func.func private @f`. No HLO text does. `module` there would be a
 * computation's name, which '{' and an instruction follow, or a signature. */
static bool starts_like_mlir(const Source *source)
{
    Diags ignored = {0};
    Cursor c;
    cursor_open(&c, NULL, source, source->text, &ignored);
    cursor_eat_text(&c, "\xef\xbb\xbf");
    bool is_mlir = false;
    while (!is_mlir && (cursor_eat_text(&c, "module") || cursor_eat_text(&c, "builtin.module")))
        is_mlir =
            cursor_eat_text(&c, "attributes") || (cursor_eat(&c, '{') && cursor_peek(&c) == '}');
    if (cursor_eat(&c, '#') || cursor_eat(&c, '!')) {
        is_mlir |= is_letter(*c.at) && cursor_word(&c, "").count && cursor_peek(&c) == '=';
    } else if (cursor_eat(&c, '"')) {
        is_mlir |= is_letter(*c.at) && cursor_word(&c, "").count && cursor_eat(&c, '"') &&
                   cursor_peek(&c) == '(';
    } else if (!cursor_eat_text(&c, "HloModule") && !cursor_eat_text(&c, "ENTRY")) {
        for (int words = 0; words < 2 && is_letter(cursor_peek(&c)); words++)
            cursor_word(&c, "");
        is_mlir |= cursor_peek(&c) == '@';
    }
    cursor_close(&c);
    diags_free(&ignored);
    return is_mlir;
}

bool stablehlo_recognize(const Source *source)
{
    return bytecode_within((Str){source->text, source->size}).at || starts_like_mlir(source);
}

Module *stablehlo_read_span(Source *source, Span part, Diags *diags)
{
    Module *m = module_new("");
    Tree tree = {.module = m};
    tree.operations.arena = tree.resources.arena = &tree.arena;
    Str bytecode = bytecode_within((Str){source->text, source->size});
    Source unquoted = {.path = str_copy(&m->arena, str_of(source->path))};
    m->source = bytecode.at ? COPY_ARRAY(&m->arena, &unquoted, 1) : source;
    bool ok = bytecode.at ? tree_decode(&tree, source, bytecode, diags)
                          : tree_parse(&tree, source, part, diags);
    ok = ok && tree_translate(&tree, part.end - part.begin, diags);
    arena_free(&tree.arena);
    if (!ok)
        module_free(m);
    return ok ? m : NULL;
}

Module *stablehlo_read(Source *source, Diags *diags)
{
    return stablehlo_read_span(source, (Span){0, source->size}, diags);
}
