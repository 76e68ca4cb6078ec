/* The rules of the algebraic simplifier, and what they match with.
 *
 * A rule states an identity. It returns a replacement for the instruction at its site, or NULL. The
 * driver checks the replacement's shape, moves the uses, and discards whatever a rule built in
 * vain. Every rule must lead somewhere that no rule leads back from.
 *
 * Without --fast-math a rule may change rounding and the sign of zero, nothing else: not what
 * overflows, wraps around, is NaN or is clamped. */
#pragma once

#include "analysis/reducer.h"
#include "passes/pass.h"

typedef struct {
    Builder *b;
    Instr *in;
    /* Its first two operands, or NULL. Where they may be swapped, a rule is tried both ways. */
    Instr *x, *y;
    Direction direction; /* Of a comparison of x with y. */
    PassContext *cx;
    int64_t *budget; /* What is left of the pass's allowance for evaluating constants. */
} Site;

typedef struct {
    Opcode op;
    Instr *(*apply)(Site *s);
    /* The classes of element type that it holds for, and those for which it needs --fast-math.
     * With neither, it holds for any. The type is the result's, or for a comparison the operands'.
     */
    unsigned exact, fast;
    /* It gives the form that XLA prefers, which need not be less work. -O leaves such rules out. */
    bool is_canonical;
    bool takes_irregular; /* It does not need is_regular of the site, only no control edges. */
} Rule;

#define OP_ANY OP_COUNT
#define OP_ANY_ELEMENTWISE (OP_COUNT + 1)

/* clang-format off */
#define RULE(op, rule)                        {OP_##op, .apply = rule}
#define RULE_FOR(op, rule, classes)           {OP_##op, rule, .exact = (classes)}
#define FAST_RULE(op, rule, classes)          {OP_##op, rule, .fast = (classes)}
#define MIXED_RULE(op, rule, classes, others) {OP_##op, rule, .exact = (classes), .fast = (others)}
#define CANONICAL_RULE(op, rule, classes)     {OP_##op, rule, .exact = (classes), .is_canonical = true}
#define IRREGULAR_RULE(op, rule)              {OP_##op, rule, .takes_irregular = true}
/* clang-format on */

#define CLASS_BITS (CLASS_PRED | CLASS_INTEGER)
#define CLASS_ORDERED (CLASS_PRED | CLASS_INTEGER | CLASS_FLOAT)

/* One table per file, ending with an empty row. Rules are tried in this order. */
// clang-format off
#define RULE_FAMILIES(FAMILY) \
    FAMILY(constant) FAMILY(arithmetic) FAMILY(function) FAMILY(logic) FAMILY(compare) \
    FAMILY(extremum) FAMILY(convert) FAMILY(reshape) FAMILY(broadcast) FAMILY(slice) \
    FAMILY(dynamic_slice) FAMILY(gather) FAMILY(pad) FAMILY(product) FAMILY(reduce) \
    FAMILY(window) FAMILY(structure)
// clang-format on
#define DECLARE_FAMILY(name) extern const Rule name##_rules[];
RULE_FAMILIES(DECLARE_FAMILY)
#undef DECLARE_FAMILY

/* The pass. Unless `fired` is NULL, the function of each rule that applies becomes a key of it. */
bool algsimp_run(PassContext *cx, Computation *c, Map *fired);

/* An instruction with more operands than this is rewritten, but not looked into. */
enum { MOST_OPERANDS = 256 };

/* Whether identities can be trusted on it: it has no control edges, no dynamic dimensions, and no
 * operand of another precision than its own. */
bool is_regular(const Instr *in);

static inline bool is(const Instr *in, Opcode op)
{
    return in->op == op && in->operand_count <= MOST_OPERANDS && is_regular(in);
}

/* The same, where its user is the only thing that keeps it. */
static inline bool is_sole(const Instr *in, Opcode op)
{
    return in->op == op && in->use_count == 1 && !instr_is_root(in) && is(in, op);
}

static inline Instr *lhs(const Instr *in)
{
    return in->operands[0];
}

static inline Instr *rhs(const Instr *in)
{
    return in->operands[1];
}

/* Of a binary instruction with `known` as one operand, the other; otherwise NULL. */
static inline Instr *other_operand(const Instr *in, const Instr *known)
{
    return lhs(in) == known ? rhs(in) : rhs(in) == known ? lhs(in) : NULL;
}

static inline int64_t dim(const Instr *in, int64_t axis)
{
    return in->shape->dims.at[axis];
}

static inline Ints axes_of(const Instr *in)
{
    return attr_ints(in, ATTR_DIMENSIONS);
}

static inline bool has_class(const Instr *in, unsigned classes)
{
    return type_is(in->shape->type, classes);
}

/* An array without elements. */
static inline bool is_empty(const Instr *in)
{
    return shape_is_array(in->shape) && in->shape->element_count == 0;
}

/* The scalar that it is or broadcasts, or NULL. */
Instr *uniform_value(Instr *in);

/* constant_element and constant_is, of regular instructions. */
const void *splat_element(const Instr *in);
bool is_value(const Instr *in, double value);
bool is_all_ones(const Instr *in); /* In bits; true for a pred. */

/* A known constant, or a broadcast of one. */
bool is_constant(const Instr *in);

/* Whether two uniform values are the same instruction or equal constants. */
bool same_uniform_value(Instr *a, Instr *b);

/* Whether `op(x, in)` is x for every x. */
bool is_identity_of(Opcode op, const Instr *in);

/* Whether reducing `init` in once more changes nothing. */
bool is_neutral(Opcode reducer, const Instr *init);

/* Bounds on the elements of an integer or pred array. */
typedef struct {
    __int128 least, most;
} Range;
Range range_of(const Instr *in);
Range range_of_type(Type type);

/* Whether no element is below zero. One may be NaN. */
bool is_nonnegative(const Instr *in);

/* For each axis of `from`, the axis of `to` that a reshape carries it to whole, or -1. */
Ints reshape_axis_map(Arena *arena, Ints from, Ints to);

/* The value of a new instruction on constants, broadcasts of them and iotas, as a constant or a
 * tuple of constants; NULL if that is more work than the pass allows. */
Instr *build_folded(Site *s, Instr *in);

/* A small computation on scalars, applied to whole arrays with the dimensions of `like`; NULL
 * unless it is all elementwise. */
Instr *build_mapped(Builder *b, const Computation *c, Instrs arguments, const Shape *like);

/* What the reduce or reduce-window at the site yields if it has one of `elements` to reduce for
 * each result; NULL as for build_mapped. */
Instr *build_reduction_of_one(Site *s, Instrs elements);

/* Makes a window do the padding of its input itself. Returns false if it cannot. */
bool window_absorb_padding(WindowDim *window, PadDim pad);
