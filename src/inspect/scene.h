/* The part of a module that a picture shows. */
#pragma once

#include "analysis/cost.h"
#include "inspect/picture.h"

typedef struct {
    const Computation *top;
    const Instr *focus; /* May be NULL. */
    InstrVec instrs;
    Map shown;  /* Its instructions. */
    Map owners; /* From a computation that is drawn as a box to the caller that it is drawn in. */
    Costs costs;
} Scene;

/* Returns false after adding an error. */
bool scene_choose(Arena *arena, const Module *m, PictureOptions options, Scene *scene,
                  Diags *diags);

static inline bool scene_shows(const Scene *scene, const Instr *in)
{
    return map_get(&scene->shown, in);
}

/* Whether its callees run on whole values. A reducer is only named. */
static inline bool instr_has_boxes(const Instr *in)
{
    return in->op == OP_FUSION || op_has(in->op, TRAIT_CONTROL_FLOW);
}

void scene_print_dot(Buf *out, const Scene *scene);

/* An instruction's id in DOT, and so in the SVG. */
void scene_print_id(Buf *out, const Instr *in);
