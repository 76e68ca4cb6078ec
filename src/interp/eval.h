/* Inside the interpreter: what a rule, the function that evaluates a family of opcodes, works with.
 * rule.def gives each opcode its rule. */
#pragma once

#include "interp/interp.h"
#include "interp/view.h"
#include "runtime/random.h"

typedef struct Frame Frame;
typedef struct Applier Applier;
typedef struct Tape Tape;

/* One run, on one device. */
typedef struct {
    InterpOptions options;
    Diags *diags;
    bool folding;         /* Only operands may be read, and a failure needs no error. */
    int64_t budget;       /* The work that is left. */
    RandomWord random[2]; /* The state that `rng` and `rng-get-and-update-state` share. */
    Frame *frame;         /* The innermost running computation. */
    int applications;     /* How many rules are in the middle of applying a computation. */
    Arena arena;          /* Lasts as long as the run. */
    Map appliers;         /* By computation. */
    Map plans;            /* For what a rule works out once, by instruction. */
    bool warned;          /* About a NaN that was made from an infinity. */
    Tape *tape;           /* Only with TRAP_NAN_IN_RESULT. */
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

/* A temporary copy of a view, converted to `type`; or NULL after adding an error. */
Tensor *step_materialize(Step *s, const View *from, Type type);

/* The same of an array, with or without its axes in another order. It may be the array itself. */
Tensor *step_arrange(Step *s, Tensor *array, Ints axes, Type type);
Tensor *step_convert(Step *s, Tensor *array, Type type);

/* A reference to an array with the elements of an operand, which the rule may change: the operand
 * itself if nothing else refers to it. NULL after adding an error. */
Tensor *step_writable(Step *s, int operand, Type type);

/* The result if it is an array, else its element `index`. */
static inline Tensor *step_output(const Step *s, int64_t index)
{
    return tensor_parts(&s->result).at[index];
}

/* Takes work, beyond that of filling arrays, from the budget: `count` times `each`. */
bool step_spend(Step *s, int64_t count, int64_t each);

/* Runs a computation on whole values. Returns a reference, or NULL after adding an error. */
Tensor *step_call(Step *s, const Computation *c, Tensor *const *arguments);

/* A computation from scalars to a scalar or a tuple of them, ready to be applied to elements many
 * times. It lasts as long as the run. */
Applier *applier_of(Step *s, const Computation *c);

/* An array in the type of one of the computation's parameters, whose precision may differ. */
Tensor *applier_argument(Step *s, const Applier *a, int parameter, Tensor *array);
Type applier_result_type(const Applier *a, int result);

/* Takes a pointer to the element for each parameter, and for each result. The two may overlap. */
bool applier_call(Step *s, Applier *a, char *const *arguments, char *const *results);

/* Combining elements of `count` arrays into those of the step's `count` outputs, by the computation
 * that an attribute names. Its parameters may be of other precisions than the arrays. */
typedef struct {
    Applier *applier;
    const Computation *computation;
    int count;
    struct Operation *plain; /* For each array, if the reducer is plain; otherwise NULL. */
    char **cells; /* `count` each of what has been gathered, what is new, and the results. */
} Reducer;

Reducer reducer_begin(Step *s, AttrId computation, int count);

/* What has been gathered is set to the arrays' elements at a position, combined with them, or
 * stored in the outputs there. */
void reducer_load(Reducer *f, Tensor *const *arrays, int64_t position);
bool reducer_add(Step *s, Reducer *f, Tensor *const *arrays, int64_t position);
void reducer_store(Step *s, const Reducer *f, int64_t position);

/* outputs[target] = f(outputs[target], arrays[source]) */
bool reducer_into(Step *s, Reducer *f, int64_t target, Tensor *const *arrays, int64_t source);

/* window.c: where a tap of the window for an output index falls, as a row-major position among the
 * first `window.count` of `dims`; or -1 if on padding, or between dilated elements. */
int64_t window_position(Window window, const int64_t *output, const int64_t *tap, Ints dims);

/* dynamic.c: whether an operand is short of its bounds, or the instruction may make its result so.
 * If so, step_fit replaces operands by ones whose sizes agree, and returns false after adding an
 * error. It sets `dims` to those of the result's arrays, or leaves it if they are the declared. */
bool step_is_dynamic(const Step *s);
bool step_fit(Step *s, Ints *dims);

/* trap.c: returns false after adding an error if the step made what the run's trap is set for. */
bool step_check_trap(Step *s);

/* explain.c: keeps the evaluations that give a NaN or an infinity. tape_end frees them, and returns
 * false if there is no result, or after adding an error on where a NaN in it arose. */
void tape_begin(Eval *e, const Computation *entry, Tensor *const *arguments);
void tape_record(Eval *e, const Instr *in, Tensor *const *operands, Tensor *result);
bool tape_end(Eval *e, Tensor *result);

/* machine.c: the nearest of the instructions whose computations are running, from within. */
typedef struct {
    const Instr *in;
    int64_t iteration; /* Of a loop. */
} Caller;
typedef VEC(Caller) Callers;
Callers eval_callers(Arena *arena, const Eval *e);

/* step.c: applies the instruction's rule. Returns a reference, or NULL after adding an error. */
Tensor *eval_instr(Eval *e, const Instr *in, Tensor **operands);

/* Adds the error that memory cannot hold what the instruction needs, and returns false. */
bool eval_lacks_memory(Eval *e, const Instr *in);
