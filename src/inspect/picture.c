/* The page gets the module as JSON, and its scripts group it, lay it out and draw it. */
#include "inspect/picture.h"

#include "base/embed.h"
#include "base/escape.h"
#include "inspect/describe.h"
#include "inspect/groups.h"
#include "inspect/scene.h"
#include "text/printer.h"
#include "verify/verify.h"

#include <float.h>
#include <math.h>

EMBED(picture_page, "src/inspect/page/page.html");
EMBED(picture_tree, "src/inspect/page/tree.js");
EMBED(picture_layout, "src/inspect/page/layout.js");
EMBED(picture_view, "src/inspect/page/view.js");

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

typedef struct {
    Buf out, text;
    Scene scene;
    Map focus;
    Arena scratch;
} Exporter;

/* Takes the value from `text`, and leaves the key out if that is empty. */
static void export_text(Exporter *e, const char *key)
{
    if (!e->text.count)
        return;
    buf_printf(&e->out, ",\"%s\":", key);
    escape_json(&e->out, buf_view(&e->text));
    e->text.count = 0;
}

static void export_ids(Exporter *e, const char *key, Instrs instrs)
{
    buf_printf(&e->out, ",\"%s\":[", key);
    for (int64_t i = 0; i < instrs.count; i++)
        buf_printf(&e->out, "%s%d", i ? "," : "", instrs.at[i]->id);
    buf_char(&e->out, ']');
}

static void export_calls(Exporter *e, const Instr *in)
{
    int count = instr_has_boxes(in) ? instr_callee_count(in) : 0;
    for (int i = 0; i < count; i++) {
        bool is_loop = in->op == OP_WHILE;
        double times = is_loop ? instr_call_count(in, i ? ATTR_BODY : ATTR_CONDITION) : 1;
        buf_printf(&e->out, "%s{\"id\":%d,\"times\":%g,\"role\":\"%s\"}%s",
                   i ? "," : ",\"calls\":[", instr_callee(in, i)->id, times,
                   callee_role(&e->scratch, in, i), i == count - 1 ? "]" : "");
    }
}

/* Without a line of its own, it gets that of each caller in the page. */
static void export_origin(Exporter *e, const Instr *in)
{
    if (trail_extend(&e->scratch, (Trail){0}, in, TRAIL_STACK).count)
        describe_user_line(&e->text, in, false);
    export_text(e, "line");
    buf_str(&e->text, parameter_user_name(in));
    export_text(e, "input");
    Trail scopes =
        scopes_readable(&e->scratch, trail_extend(&e->scratch, (Trail){0}, in, TRAIL_SCOPES));
    for (int64_t i = 0; i < scopes.count; i++) {
        buf_text(&e->out, i ? "," : ",\"scope\":[");
        escape_json(&e->out, scopes.at[i].name);
    }
    buf_text(&e->out, scopes.count ? "]" : "");
}

static void export_instr(Exporter *e, const Instr *in)
{
    Cost cost = instr_cost(&e->scene.costs, in);
    buf_printf(&e->out, "{\"op\":\"%s\",\"flops\":%g,\"bytes\":%g", op_name(instr_stated_op(in)),
               fmin(cost_measure(cost, MEASURE_FLOPS), FLT_MAX),
               computation_is_fused(in->parent) ? 0 : fmin(cost.bytes, FLT_MAX));
    buf_text(&e->text, in->name);
    export_text(e, "name");
    scene_print_operation(&e->text, in);
    export_text(e, "detail");
    buf_text(&e->text, shape_text(&e->scratch, in->shape));
    export_text(e, "shape");
    instr_print(&e->text, in, (PrintOptions){.elide_large_constants = true});
    describe_cut(&e->text, 0, LONGEST_DETAILS);
    export_text(e, "text");
    buf_text(&e->text, shape_is_token(in->shape) ? "token" : in->shape->has_token ? "mixed" : "");
    export_text(e, "carries");
    export_ids(e, "operands", instr_operands(in));
    if (instr_predecessors(in).count)
        export_ids(e, "after", instr_predecessors(in));
    if (attr_present(in, ATTR_CHANNEL_ID))
        buf_printf(&e->out, ",\"channel\":\"%lld\"", (long long)attr_int(in, ATTR_CHANNEL_ID));
    export_calls(e, in);
    export_origin(e, in);
    buf_printf(&e->out, "%s%s%s}", instr_is_root(in) ? ",\"root\":true" : "",
               map_get(&e->focus, in) ? ",\"focus\":true" : "",
               in == e->scene.focus ? ",\"centre\":true" : "");
    arena_free(&e->scratch);
}

/* By id: `top`, and what can be opened from it. */
static const bool *find_boxes(Arena *arena, const Computation *top)
{
    bool *reached = NEW_ARRAY(arena, bool, top->module->id_limit);
    reached[top->id] = true;
    for (const Computation *c = top; c; c = c->previous)
        for (const Instr *in = c->first; in && reached[c->id]; in = in->next)
            for (int i = instr_has_boxes(in) ? instr_callee_count(in) : 0; i-- > 0;)
                reached[instr_callee(in, i)->id] = true;
    return reached;
}

/* A focus that the entry does not lead to, such as a reducer, is drawn by itself. */
static void export_module(Exporter *e, Arena *arena, const Module *m)
{
    const Computation *top =
        find_boxes(arena, m->entry)[e->scene.top->id] ? m->entry : e->scene.top;
    const bool *reached = find_boxes(arena, top);
    buf_printf(&e->out, "{\"entry\":%d,\"name\":", top->id);
    escape_json(&e->out, str_of(m->name));
    buf_text(&e->out, ",\"computations\":{");
    FOR_EACH_COMPUTATION(c, m) {
        if (!reached[c->id])
            continue;
        buf_printf(&e->out, "\"%d\":{\"name\":", c->id);
        escape_json(&e->out, str_of(c->name));
        FOR_EACH_INSTR(in, c) {
            buf_text(&e->out, in == c->first ? ",\"instrs\":[\n" : ",\n");
            export_instr(e, in);
        }
        buf_text(&e->out, c == top ? "]}}}" : "]},\n");
    }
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
    Exporter e = {.scene = {.top = m->entry}, .focus = {.arena = &arena}};
    bool ok = !options.focus || scene_choose(&arena, m, options, &e.scene, diags);
    if (ok) {
        e.scene.costs = options.focus ? e.scene.costs : costs_analyze(&arena, m);
        FOR_EACH(in, e.scene.wanted)
            map_put(&e.focus, *in, *in);
        export_module(&e, &arena, m);
        const char *at = picture_page;
        copy_until(out, &at, "@MODULE@");
        for (int64_t i = 0; i < e.out.count; i++) /* Nothing in a string may end the script. */
            buf_str(out, e.out.at[i] == '<' ? STR("\\u003c") : (Str){e.out.at + i, 1});
        copy_until(out, &at, "@SCRIPTS@");
        buf_printf(out, "%s\n%s\n%s%s", picture_tree, picture_layout, picture_view, at);
    }
    buf_free(&e.out);
    buf_free(&e.text);
    arena_free(&arena);
    return ok;
}
