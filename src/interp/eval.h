/* Inside the interpreter: what a rule, the function that evaluates a family of opcodes, works with.
 * rule.def gives each opcode its rule. */
#pragma once

#include "interp/interp.h"

typedef struct Frame Frame;
typedef struct Applier Applier;

/* One run, on one device. */
typedef struct {
    InterpOptions options;
    Diags *diags;
    bool folding;        /* Nothing outside the operands may be read or changed. */
    int64_t budget;      /* The work that is left. */
    uint64_t random[2];  /* The state that `rng` and `rng-get-and-update-state` share. */
    Frame *frame;        /* The innermost running computation. */
    int applications;    /* How many rules are in the middle of applying a computation. */
    Arena arena;         /* Lasts as long as the run. */
    Map plans, appliers; /* By computation. */
} Eval;

/* One evaluation of one instruction. */
typedef struct {
    Eval *eval;
    const Instr *in;
    Tensor **operands; /* Released after the rule. One with a single reference is the rule's. */
    Tensor *result;    /* A reference; released if the rule fails. */
    Arena arena;       /* Freed after the rule. */
    VEC(Tensor *) temporaries;
} Step;

/* Returns false after adding an error. A rule that FILLS finds the result allocated, and zero; a
 * rule that MAKES sets it. */
typedef bool Rule(Step *s);

#define FILLS(op, rule) Rule eval_##rule;
#define MAKES(op, rule) Rule eval_##rule;
// NOLINTBEGIN(readability-redundant-declaration): opcodes share rules.
#include "interp/rule.def"
// NOLINTEND(readability-redundant-declaration)
#undef FILLS
#undef MAKES

/* Adds an error at the instruction, and returns false. */
bool step_error(Step *s, const char *format, ...) PRINTF_LIKE(2);

/* Sets the result to a new reference. NULL, from a constructor, is reported as a lack of memory. */
bool step_yield(Step *s, Tensor *result);

/* Takes over a new reference until the rule ends, and returns it. NULL is reported likewise. */
Tensor *step_hold(Step *s, Tensor *temporary);

/* A temporary array of zeros, or NULL after adding an error. */
Tensor *step_temporary(Step *s, Type type, Ints dims);

/* Takes work beyond one pass over operands and result from the budget: `count` times `each`. */
bool step_spend(Step *s, int64_t count, int64_t each);

/* Runs a computation on whole values. Returns a reference, or NULL after adding an error. */
Tensor *step_call(Step *s, const Computation *c, Tensor *const *arguments);

/* A computation from scalars to a scalar or a tuple of them, ready to be applied to elements many
 * times. It lasts as long as the run. */
Applier *applier_of(Step *s, const Computation *c);

/* Takes a pointer to the element for each parameter, and for each result. The two may overlap. */
bool applier_call(Step *s, Applier *a, char *const *arguments, char *const *results);
