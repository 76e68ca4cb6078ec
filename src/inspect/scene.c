#include "inspect/scene.h"

#include "base/suggest.h"
#include "inspect/describe.h"
#include "inspect/groups.h"
#include "text/printer.h"

#include <stdlib.h>

/* Past a few hundred nodes Graphviz takes minutes, and nobody can read the result. */
enum { NODE_LIMIT = 400, NEIGHBOUR_LIMIT = 16, DEFAULT_RADIUS = 3 };

static void show(Arena *arena, Scene *scene, Instr *in)
{
    if (scene_shows(scene, in) || scene->instrs.count == NODE_LIMIT)
        return;
    map_put(&scene->shown, in, in);
    VEC_PUSH(arena, &scene->instrs, in);
}

static void show_all(Arena *arena, Scene *scene, const Computation *c)
{
    FOR_EACH_INSTR(in, c)
        show(arena, scene, in);
}

static int compare_ids(const void *a, const void *b)
{
    return (*(Instr *const *)a)->id - (*(Instr *const *)b)->id;
}

static void show_some(Arena *arena, Scene *scene, Instrs list)
{
    for (int64_t i = 0; i < min64(list.count, NEIGHBOUR_LIMIT); i++)
        show(arena, scene, list.at[i]);
}

/* A constant's other users have little to do with the one that led to it. */
static void show_neighbours(Arena *arena, Scene *scene, const Instr *in)
{
    show_some(arena, scene, instr_operands(in));
    show_some(arena, scene, instr_predecessors(in));
    show_some(arena, scene, instr_successors(in));
    if (in != scene->focus && (in->op == OP_CONSTANT || in->use_count > NEIGHBOUR_LIMIT))
        return;
    InstrVec users = {0};
    FOR_EACH_USE(use, in)
        VEC_PUSH(arena, &users, use->user);
    if (users.count)
        qsort(users.at, users.count, sizeof *users.at, compare_ids);
    show_some(arena, scene, instrs_of(users));
}

static void show_around(Arena *arena, Scene *scene, Instr *centre, int64_t radius)
{
    show(arena, scene, centre);
    for (int64_t next = 0; radius-- > 0 && next < scene->instrs.count;)
        for (int64_t end = scene->instrs.count; next < end; next++)
            show_neighbours(arena, scene, scene->instrs.at[next]);
}

/* The nearest first, while there is room. Returns whether all were opened. */
static bool open_boxes(Arena *arena, Scene *scene)
{
    bool all = true;
    for (int64_t next = 0; next < scene->instrs.count; next++) {
        Instr *in = scene->instrs.at[next];
        for (int i = 0, count = instr_has_boxes(in) ? instr_callee_count(in) : 0; i < count; i++) {
            const Computation *callee = instr_callee(in, i);
            if (map_get(&scene->owners, callee))
                continue;
            bool fits = scene->instrs.count + callee->instr_count <= NODE_LIMIT;
            all &= fits;
            if (fits) {
                map_put(&scene->owners, callee, in);
                show_all(arena, scene, callee);
            }
        }
    }
    return all;
}

static bool too_large(const Module *m, const Scene *scene, Diags *diags)
{
    const Instr *dearest = m->entry->root;
    double most = 0;
    FOR_EACH_INSTR(in, m->entry) {
        double flops = instr_cost(&scene->costs, in).flops;
        dearest = flops > most ? in : dearest;
        most = flops > most ? flops : most;
    }
    diag_error(diags, NOWHERE, "%s has %lld instructions, and a graph for Graphviz holds %d",
               m->name, (long long)module_instr_count(m), NODE_LIMIT);
    diag_note(diags, NOWHERE, "--stage=html draws it whole; or choose a part, such as --focus=%s",
              dearest->name);
    return false;
}

/* Whether the scopes hold those of `path` in a row, as they are written or as they are shown. */
static bool is_in_scope(Arena *arena, const Instr *in, const char *path, Suggestion *near)
{
    Trail written = instr_trail(arena, in, TRAIL_SCOPES);
    Trail forms[] = {written, scopes_readable(arena, written)};
    const char *wanted = arena_printf(arena, "/%s%s", path + (*path == '/'),
                                      str_ends_with(str_of(path), "/") ? "" : "/");
    for (int i = 0; i < COUNT_OF(forms); i++) {
        Buf text = {0};
        FOR_EACH(scope, forms[i]) {
            buf_printf(&text, "/%s", str_copy(arena, scope->name));
            suggest_consider(near, str_copy(arena, scope->name));
        }
        buf_char(&text, '/');
        if (strstr(buf_finish(&text, arena), wanted))
            return true;
    }
    return false;
}

/* Whether a frame of its stack is at FILE:LINE. Any of the file's folders may be left out. */
static bool is_at_line(Arena *arena, const Instr *in, const char *place)
{
    Trail stack = instr_trail(arena, in, TRAIL_STACK);
    FOR_EACH(frame, stack) {
        Str text = str_of(
            arena_printf(arena, "/%s:%lld", str_copy(arena, frame->file), (long long)frame->line));
        if (str_ends_with(text, place) &&
            text.at[text.count - (int64_t)strlen(place) - (*place != '/')] == '/')
            return true;
    }
    return false;
}

/* Callers come first. Returns the first, or NULL after adding an error. */
static Instr *find_by_origin(Arena *arena, const Module *m, const char *focus, Scene *scene,
                             Diags *diags)
{
    Suggestion near = {.word = str_of(focus)};
    for (const Computation *c = m->last; c; c = c->previous) {
        suggest_consider(&near, c->name);
        for (Instr *in = c->first; in && scene->costs.runs[c->id] > 0; in = in->next) {
            Arena scratch = {0};
            suggest_consider(&near, in->name);
            if (is_at_line(&scratch, in, focus) || is_in_scope(&scratch, in, focus, &near))
                VEC_PUSH(arena, &scene->wanted, in);
            arena_free(&scratch);
        }
    }
    if (scene->wanted.count)
        return scene->wanted.at[0];
    diag_error(diags, NOWHERE,
               "no instruction or computation named '%s', nor such a scope or FILE:LINE%s", focus,
               suggest_text(&near));
    return NULL;
}

static bool choose_by_origin(Arena *arena, const Module *m, const char *focus, Scene *scene,
                             Diags *diags)
{
    const Instr *first = find_by_origin(arena, m, focus, scene, diags);
    if (!first)
        return false;
    scene->top = first->parent;
    FOR_EACH(in, scene->wanted)
        if ((*in)->parent == scene->top)
            show(arena, scene, *in);
    open_boxes(arena, scene);
    return true;
}

bool scene_choose(Arena *arena, const Module *m, PictureOptions options, Scene *scene, Diags *diags)
{
    *scene = (Scene){.shown.arena = arena, .owners.arena = arena, .costs = costs_analyze(arena, m)};
    const Computation *whole = options.focus ? NULL : m->entry;
    Diags ignored = {0};
    Instr *centre =
        options.focus ? module_find(m, options.focus, &whole, &ignored) : m->entry->root;
    diags_free(&ignored);
    if (!centre)
        return choose_by_origin(arena, m, options.focus, scene, diags);
    scene->top = centre->parent;
    scene->focus = whole ? NULL : centre;
    bool fits = whole && whole->instr_count <= NODE_LIMIT;
    if (fits)
        show_all(arena, scene, whole);
    else
        show_around(arena, scene, centre,
                    options.radius ? options.radius
                    : whole        ? NODE_LIMIT
                                   : DEFAULT_RADIUS);
    scene->wanted = scene->instrs;
    fits &= open_boxes(arena, scene);
    return fits || options.focus || too_large(m, scene, diags);
}

const char *callee_role(Arena *arena, const Instr *in, int index)
{
    return in->op != OP_WHILE ? arena_printf(arena, "branch %d", index)
           : index            ? "body"
                              : "condition";
}

void scene_print_operation(Buf *out, const Instr *in)
{
    buf_text(out, op_name(in->op));
    const Literal *value = in->op == OP_CONSTANT ? attr(in, ATTR_VALUE).literal : NULL;
    if (value && value->data && shape_is_scalar(value->shape)) {
        buf_char(out, ' ');
        element_print(out, value->shape->type, value->data, 0);
    }
    static const AttrId telling[] = {ATTR_NUMBER, ATTR_INDEX, ATTR_DIRECTION, ATTR_FUSION_KIND,
                                     ATTR_CUSTOM_CALL_TARGET};
    for (int i = 0; i < COUNT_OF(telling); i++) {
        if (attr_present(in, telling[i])) {
            buf_char(out, ' ');
            attr_print(out, telling[i], attr(in, telling[i]));
        }
    }
    if (!instr_has_boxes(in) && attr_present(in, ATTR_TO_APPLY))
        buf_printf(out, " by %s", op_name(attr_computation(in, ATTR_TO_APPLY)->root->op));
}
