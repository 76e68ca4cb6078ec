/* What a module costs to run, going by its shapes alone. The rules are XLA's, but that loops are
 * multiplied by their trip counts; docs/figures.md lists them. */
#pragma once

#include "ir/module.h"

/* Doubles, since nested loops overflow any integer. */
typedef struct {
    double flops;
    double transcendentals; /* exp, log, sqrt and the like, which are not among the flops. */
    double bytes;           /* Read and written. */
    double collective_bytes;
} Cost;

typedef struct {
    Cost *computations; /* By id: one run, with all that it calls. */
    /* By id: how often it runs, through control flow and fusions. Every branch counts as taken,
     * and a loop of unknown length as one trip. 0 if it is only applied to elements. */
    double *runs;
    InstrVec unknown_loops;
} Costs;

/* The module must be normal and verified. */
Costs costs_analyze(Arena *arena, const Module *m);

/* One run of an instruction, with all that it calls. Of branches, the dearest counts. */
Cost instr_cost(const Costs *costs, const Instr *in);

/* How often one run of an instruction runs the computations of one attribute. */
double instr_call_count(const Instr *in, AttrId id);

/* Adds `times` times `more`. */
void cost_add(Cost *sum, Cost more, double times);
