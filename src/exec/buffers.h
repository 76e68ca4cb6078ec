/* Buffer assignment: where every array lives while a compiled module runs.
 *
 * Control flow moves no data. A loop's operand, result, and its computations' parameters and next
 * state are all in one place, as are a call's or branch's arguments and parameters, and its root
 * and the caller's result. The entry's root is computed straight into the caller's results. So a
 * backend runs the instructions in order, and emits nothing for parameters, constants and those
 * that only forward (analysis/dataflow.h). analysis/in_place.h says when a result and an operand
 * can be in the same place; otherwise they never overlap. */
#pragma once

#include "ir/module.h"

enum { BUFFER_ALIGNMENT = 64 }; /* Of every offset in the workspace. */

typedef enum {
    LOCATION_NONE,      /* A token, or scratch that nobody asked for. */
    LOCATION_PARAMETER, /* Never written, unless the caller makes it a result too. */
    LOCATION_RESULT,    /* Other arrays may be here before the result is. */
    LOCATION_CONSTANT,
    LOCATION_WORKSPACE, /* An empty array is here too, at offset 0. */
} LocationKind;

typedef struct {
    LocationKind kind;
    /* Of a parameter or result, the number of the array: leaves count depth first, across all
     * parameters, without tokens. Of a constant, a number below BufferPlan's count of them. In the
     * workspace, the offset in bytes. */
    int64_t at;
    const Literal *literal; /* Of a constant: the array. */
} Location;

typedef SLICE(Location) Locations;
typedef struct BufferPlan BufferPlan;

/* How many bytes of workspace an instruction wants for itself while it runs. */
typedef int64_t ScratchSize(Arena *arena, const Instr *in);

/* Plans the computations that have buffers (analysis/call_graph.h). The module has been through
 * copy-insertion, and its shapes are static. `scratch` may be NULL.
 * Returns NULL after an error, such as a workspace too large to address. */
const BufferPlan *buffers_assign(Arena *arena, const Module *m, ScratchSize *scratch, Diags *diags);

/* Where an instruction's array is; for a tuple, each of its leaves, tokens included. */
Location buffers_location(const BufferPlan *plan, const Instr *in);
Locations buffers_leaves(Arena *arena, const BufferPlan *plan, const Instr *in);
Location buffers_scratch(const BufferPlan *plan, const Instr *in);

/* The input that the module gives up to an output, by input_output_alias or buffer_donor. The two
 * keep their own locations. But with `in_place`, the output is first written when the input has
 * been read for the last time, so the caller may give one buffer for both. */
typedef struct {
    int64_t input; /* -1 if there is none. */
    int64_t bytes;
    bool in_place;
} OutputDonor;

typedef SLICE(OutputDonor) OutputDonors;

OutputDonors buffers_donors(const BufferPlan *plan); /* One for each output. */

int64_t buffers_workspace_bytes(const BufferPlan *plan);
int64_t buffers_constant_count(const BufferPlan *plan);

static inline bool location_equal(Location a, Location b)
{
    return a.kind == b.kind && a.at == b.at;
}

void buffers_print(Buf *out, const BufferPlan *plan);
