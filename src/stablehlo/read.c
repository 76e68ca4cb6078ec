#include "stablehlo/stablehlo.h"

#include "stablehlo/translator.h"
#include "text/cursor.h"

/* No HLO text starts so: `module` or `func.func` there would be a computation's name, which '{' and
 * an instruction follow, or a signature. */
static bool starts_like_mlir(const Source *source)
{
    Diags ignored = {0};
    Cursor c;
    cursor_open(&c, NULL, source, source->text, &ignored);
    cursor_eat_text(&c, "\xef\xbb\xbf");
    while (cursor_eat_text(&c, "module") || cursor_eat_text(&c, "builtin.module"))
        if (cursor_peek(&c) == '@' || !cursor_eat(&c, '{'))
            break;
    bool is_alias = (cursor_eat(&c, '#') || cursor_eat(&c, '!')) && is_letter(*c.at) &&
                    cursor_word(&c, "").count && cursor_peek(&c) == '=';
    bool is_mlir = is_alias || cursor_peek(&c) == '@' || cursor_eat_text(&c, "attributes") ||
                   cursor_eat_text(&c, "func.func") || cursor_eat_text(&c, "sdy.mesh") ||
                   cursor_eat_text(&c, "\"builtin.module\"") ||
                   cursor_eat_text(&c, "\"func.func\"");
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
