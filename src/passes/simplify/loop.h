/* While loops whose state is a tuple that can be changed element by element. */
#pragma once

#include "passes/simplify/each.h"
#include "passes/simplify/tuples.h"

typedef struct {
    Instr *in;
    Computation *condition, *body;
    Instr *tested, *current; /* The parameters of the two, which only get-tuple-element uses. */
    Instr *next;             /* The body's root, a `tuple`. */
    int size;
} WhileLoop;

/* Fills `loop`, or returns false if the loop has another form. */
bool loop_view(Instr *in, WhileLoop *loop);

/* What an element starts as; NULL if the initial state is not spelled out. */
Instr *loop_initial(const WhileLoop *loop, int64_t index);

/* Whether an element has its initial value in every iteration. */
bool loop_keeps(const WhileLoop *loop, int64_t index);

/* Makes the condition and the body use their own copies of the constants that the loop keeps. */
bool loop_sink_constants(PassContext *cx, const WhileLoop *loop);
