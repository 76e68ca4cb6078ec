/* The part of a module that a graph shows, and that a page opens at. */
#pragma once

#include "analysis/cost.h"
#include "inspect/picture.h"

typedef struct {
    const Computation *top;
    const Instr *focus; /* May be NULL. */
    InstrVec wanted;    /* What the option of that name stands for. */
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

/* "body", or "branch 2". */
const char *callee_role(Arena *arena, const Instr *in, int index);

/* Its opcode, with what tells most of it: `compare LT`, `reduce by add`. */
void scene_print_operation(Buf *out, const Instr *in);

void scene_print_dot(Buf *out, const Scene *scene);
