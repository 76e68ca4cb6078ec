#include "inspect/picture.h"

#include "base/embed.h"
#include "base/escape.h"
#include "base/process.h"
#include "inspect/describe.h"
#include "inspect/scene.h"
#include "text/printer.h"

EMBED(picture_page, "src/inspect/picture.html");

enum { LONGEST_DETAILS = 3000 };

bool picture_print_dot(Buf *out, const Module *m, PictureOptions options, Diags *diags)
{
    Arena arena = {0};
    Scene scene;
    bool ok = scene_choose(&arena, m, options, &scene, diags);
    if (ok)
        scene_print_dot(out, &scene);
    arena_free(&arena);
    return ok;
}

/* Returns the <svg> element, which lives in the arena, or NULL after adding an error. */
static const char *lay_out(Arena *arena, const Scene *scene, Diags *diags)
{
    if (!program_exists("dot")) {
        diag_error(diags, NOWHERE,
                   "the page needs Graphviz's dot, which is not installed "
                   "(on Debian, the package graphviz); --stage=dot does not");
        return NULL;
    }
    Buf graph = {0};
    scene_print_dot(&graph, scene);
    Process dot = {ARGV("dot", "-Tsvg"), .input = buf_view(&graph)};
    bool ran = process_run(&dot, diags);
    const char *svg = process_succeeded(&dot) ? strstr(buf_view(&dot.out).at, "<svg") : NULL;
    if (ran && !svg)
        diag_error(diags, NOWHERE, "dot %s: %s", process_ending(arena, &dot),
                   buf_view(&dot.err).at);
    svg = svg ? str_copy(arena, str_of(svg)) : NULL;
    process_free(&dot);
    buf_free(&graph);
    return svg;
}

/* What a click on each node shows, and what the search looks through. */
static void print_details(Buf *out, const Scene *scene)
{
    Buf text = {0};
    FOR_EACH(in, scene->instrs) {
        text.count = 0;
        instr_print(&text, *in, (PrintOptions){.elide_large_constants = true});
        describe_cut(&text, 0, LONGEST_DETAILS);
        buf_printf(&text, "\n\nin %s\n", (*in)->parent->name);
        describe_user_line(&text, *in, true);
        buf_text(out, "<pre hidden id=\"");
        scene_print_id(out, *in);
        buf_text(out, "\">");
        escape_xml(out, buf_view(&text));
        buf_text(out, "</pre>\n");
    }
    buf_free(&text);
}

/* Copies the page up to a placeholder, and moves past that. */
static void copy_until(Buf *out, const char **at, const char *placeholder)
{
    const char *end = strstr(*at, placeholder);
    buf_bytes(out, *at, end - *at);
    *at = end + strlen(placeholder);
}

bool picture_print_html(Buf *out, const Module *m, PictureOptions options, Diags *diags)
{
    Arena arena = {0};
    Scene scene;
    const char *at = picture_page;
    const char *svg =
        scene_choose(&arena, m, options, &scene, diags) ? lay_out(&arena, &scene, diags) : NULL;
    if (svg) {
        copy_until(out, &at, "@TITLE@");
        escape_xml(out, str_of(m->name));
        copy_until(out, &at, "@GRAPH@");
        buf_text(out, svg);
        copy_until(out, &at, "@DETAILS@");
        print_details(out, &scene);
        buf_text(out, at);
    }
    arena_free(&arena);
    return svg;
}
