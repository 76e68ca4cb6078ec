/* What the parts of the verifier share. Only src/verify includes this. */
#pragma once

#include "infer/infer.h"
#include "verify/verify.h"

#include <inttypes.h>

typedef struct {
    const Module *module;
    Diags *diags;
    VerifyLevel level;
    Arena arena;             /* Scratch, for the whole run. */
    Map host_channels;       /* From a channel id to the first host transfer on it. */
    Map buffer_shapes;       /* Which tuple shapes hold a buffer. */
    const Instr *all_reduce; /* The first in the module. */
    bool looked_for_transfers, found_transfer;
} Verifier;

/* Each returns false after adding an error. All but the first take an instruction whose shape
 * agrees with its rule. */
typedef bool InstrCheck(Verifier *v, const Instr *in);
InstrCheck verify_groups;   /* devices.c: replica groups, source-target pairs, channel ids. */
InstrCheck verify_sharding; /* devices.c */
InstrCheck verify_chain;    /* chains.c: from a start to its done. */
InstrCheck verify_callees;  /* callees.c: fusions, threads, composites. */
InstrCheck verify_aliasing; /* aliasing.c: output_to_operand_aliasing. */
InstrCheck verify_buffers;  /* buffers.c: values of the shape b(...). */
InstrCheck verify_layouts;  /* layouts.c */

/* aliasing.c: input_output_alias and buffer_donor. */
bool verify_entry_aliasing(Verifier *v);

/* As shapes_agree, and at VERIFY_LAYOUTS with every array's axes in the same order too. */
bool verifier_shapes_match(const Verifier *v, const Shape *a, const Shape *b);

/* For messages; with layouts at VERIFY_LAYOUTS. */
const char *verifier_show(Verifier *v, const Shape *s);

/* A text that stands for one part of one operand, for use as a key. */
Str verifier_part_key(Verifier *v, int64_t operand, Ints index);

static inline bool is_custom_call(const Instr *in, const char *target)
{
    return in->op == OP_CUSTOM_CALL && str_is(attr(in, ATTR_CUSTOM_CALL_TARGET).text, target);
}

static inline bool computation_is_async(const Computation *c)
{
    return c->caller && c->caller->op == OP_ASYNC_START;
}
