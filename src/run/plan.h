/* What each device runs. Planning settles all that is common to the backends: the number of
 * devices, who talks to whom on a channel, the order of exchanges, and unusual reducers. */
#pragma once

#include "run/cluster.h"

typedef struct {
    Arena arena;
    int devices;
    VEC(const Module *) modules; /* One for all devices, or one for each. */
    VEC(Module *) owned;
    bool communicates;
    bool is_placed; /* One program, cut up by its shardings; device 0 has the result. */
} Plan;

/* `devices` is 0 for as many as the modules ask for. Free the plan also after an error. */
bool plan_make(Plan *plan, Modules modules, int64_t devices, Diags *diags);
void plan_free(Plan *plan);

/* The steps. Each takes a normal module in today's forms and leaves it so. */

/* reducers.c: rewrites the reductions that the runtime cannot do itself. */
bool reducers_expand(Module *m, Diags *diags);

/* exchange_order.c: what each computation does, at any depth. */
typedef enum { TALKS = 1, WAITS = 2 } Talk;
const unsigned *talk_by_computation(Arena *arena, const Module *m);
unsigned instr_talk(const unsigned *by_computation, const Instr *in);

/* All instructions of `c`, with those that wait for another device as late as they can be. */
Instrs exchange_order(Arena *arena, const Computation *c, const unsigned *talk);

/* Adds control edges that fix that order of exchanges, whatever a backend does later. */
void exchange_order_pin(Module *m);

/* placement.c: how many devices the module's `sharding={maximal device=N}` spread it over; 1 if it
 * has no channels of that style. */
int64_t placement_device_count(const Module *m);

/* Reduces the module to the part that one device runs. */
void placement_select(Module *m, int device);

/* Whether it is a send or recv that leaves the choice of the other end to the plan. */
bool instr_needs_route(const Instr *in);
