/* What a pass is given, and the rewrites that passes share.
 *
 * A pass starts from a normal, verified module and returns whether it changed anything. It need not
 * restore order or names: the manager does. A PASS is called on each computation, callees first,
 * and then on those that it added; a MODULE_PASS is called once. To fail, a pass adds an error to
 * `diags`, which ends the pipeline. */
#pragma once

#include "infer/builder.h"

enum {
    MAX_PASS_OPTIONS = 8,
    INLINING_LIMIT = 400000, /* Copies of shared code do not grow a module beyond this size. */
};

typedef struct PassContext PassContext;
typedef struct PipelineStep PipelineStep;

/* A number that a pipeline may set; false and true are 0 and 1. */
typedef struct {
    const char *name;
    int64_t fallback;
    const char *help;
} PassOption;

typedef struct {
    const char *name;
    int64_t value;
} PassSetting;

typedef struct Pass {
    const char *name, *summary;
    const char *second_name; /* XLA's, where it differs; or NULL. */
    bool (*on_computation)(PassContext *cx, Computation *c);
    bool (*on_module)(PassContext *cx, Module *m);
    bool enters_fusions; /* Otherwise a PASS skips what a fusion or an async-start wraps. */
    PassOption options[MAX_PASS_OPTIONS];
    const PipelineStep *then; /* A group that runs after it, as part of it; or NULL. */
    const void *data;         /* For a function that serves several passes. */
} Pass;

struct PassContext {
    Module *module;
    Diags *diags;
    Arena *scratch; /* Emptied after each call of the pass. */
    Arena *lasting; /* Emptied when the pass has seen the whole module. */
    void *state;    /* For a PASS to keep something in `lasting`; NULL at first. */
    bool fast_math; /* A rewrite may assume that nothing overflows or is NaN or infinite. */

    bool has_peers; /* As in PipelineOptions. */
    const Pass *pass;
    const PassSetting *settings;
    VEC(unsigned) known_traits; /* For pass_traits, by computation id. */
    InstrVec dying;             /* For pass_remove_if_dead. */
};

#define PASS(id, ...) bool pass_##id(PassContext *cx, Computation *c);
#define MODULE_PASS(id, ...) bool pass_##id(PassContext *cx, Module *m);
#include "passes/pass.def"
#undef PASS
#undef MODULE_PASS

/* The value of an option that the pass's row declares. */
int64_t pass_option(const PassContext *cx, const char *name);

/* Whether a fusion or an async-start owns it, which fixes its form. */
bool computation_is_wrapped(const Computation *c);

/* The traits of the instruction's opcode and of everything that it calls, at any depth, where
 * TRAIT_EFFECT marks any side effect. Each computation is looked at once in a pass. */
unsigned pass_traits(PassContext *cx, const Instr *in);

static inline bool pass_has_effect(PassContext *cx, const Instr *in)
{
    return pass_traits(cx, in) & TRAIT_EFFECT;
}

/* Whether it could go if it had no uses: it is not a parameter or the root, and has no control
 * edges and no side effect at any depth. */
bool pass_is_removable(PassContext *cx, const Instr *in);

/* Removes it if it is unused and removable, and then likewise its operands. Returns whether it did.
 * Computations that lose their last caller stay until pass_remove_uncalled or dce. */
bool pass_remove_if_dead(PassContext *cx, Instr *in);

/* How many times each computation is named by an instruction, by id. */
int *pass_count_callers(Arena *arena, const Module *m);

/* Removes the computations that the entry does not reach. Returns whether there were any. */
bool pass_remove_uncalled(Module *m);

/* Whether the layout of the first operand decides the result, or the result's layout. */
static inline bool op_reads_layout(Opcode op)
{
    return op == OP_BITCAST || op == OP_SEND || op == OP_ADD_DEPENDENCY;
}

/* Whether it must keep its layout: a user reads that, or the module is scheduled and so final. */
bool pass_layout_matters(const Instr *in);

/* Whether an existing instruction with the same value may stand in for `in`: their shapes agree
 * but for layouts that do not matter, their shardings do not conflict, and `in` has no control
 * edges to lose. */
bool pass_can_replace(const Instr *in, const Instr *replacement);

/* Moves the uses of `in` to `replacement`, which must not depend on it, and removes `in`, side
 * effect or not, with whatever only it needed. A replacement that is new and so far unused takes
 * over its layout, metadata, sharding, frontend attributes and control edges; for any other, ask
 * pass_can_replace first. A user that reads the layout gets a copy in the old one. */
void pass_replace(PassContext *cx, Instr *in, Instr *replacement);

/* The same for what a builder made. If the builder failed, adds its error at `in` and returns
 * false. */
bool pass_replace_built(PassContext *cx, Builder *b, Instr *in, Instr *replacement);

/* Like build_like, with some attributes changed. */
Instr *build_with(Builder *b, const Instr *in, const Shape *shape, Instrs operands, Attrs changes);

/* Builds an instruction of any computation again, with its name and all its attributes, on
 * operands that differ from its own at most in layout. */
Instr *build_copy_of(Builder *b, const Instr *in, Instrs operands);

/* Builds a copy of what `callee` computes from `arguments`, side effects and control edges
 * included, and returns the copy of its root, which may be one of the arguments. */
Instr *build_inlined(Builder *b, Computation *callee, Instrs arguments);

/* Replaces a call, or a fusion, by a copy of its computation, and returns what stands for its
 * value. Control edges of the call order the whole copy. */
Instr *pass_inline_call(PassContext *cx, Instr *call);

/* For a walk that must see what a rewrite put in place of an instruction: where to go on, given the
 * instruction that came before it, or NULL. That one may have been removed since. */
static inline Instr *instr_resume_after(const Computation *c, const Instr *behind)
{
    if (behind && behind->removed)
        behind = instr_previous(behind);
    return behind ? behind->next : c->first;
}
