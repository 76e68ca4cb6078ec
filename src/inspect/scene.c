#include "inspect/scene.h"

#include "inspect/describe.h"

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
    diag_error(diags, NOWHERE, "%s has %lld instructions, and a picture holds %d", m->name,
               (long long)module_instr_count(m), NODE_LIMIT);
    diag_note(diags, NOWHERE,
              "draw around an instruction or a computation with --focus=NAME and --radius=N, "
              "such as --focus=%s; hlo-stat lists the dearest",
              dearest->name);
    return false;
}

bool scene_choose(Arena *arena, const Module *m, PictureOptions options, Scene *scene, Diags *diags)
{
    *scene = (Scene){.shown.arena = arena, .owners.arena = arena, .costs = costs_analyze(arena, m)};
    const Computation *whole = options.focus ? NULL : m->entry;
    Instr *centre = options.focus ? module_find(m, options.focus, &whole, diags) : m->entry->root;
    if (!centre)
        return false;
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
    fits &= open_boxes(arena, scene);
    return fits || options.focus || too_large(m, scene, diags);
}
