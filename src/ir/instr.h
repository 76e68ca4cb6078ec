/* Instructions. The IR owns the use lists: change operands only through these functions. */
#pragma once

#include "base/diag.h"
#include "ir/op.h"

typedef struct Instr Instr;
typedef struct Use Use;
typedef SLICE(Instr *) Instrs;
typedef VEC(Instr *) InstrVec;

#define INSTRS(...) ((Instrs){(Instr *[]){__VA_ARGS__}, COUNT_OF(((Instr *[]){__VA_ARGS__}))})
#define NO_INSTRS ((Instrs){NULL, 0})

/* One operand of one user, linked into the operand's list of uses. That list has no meaningful
 * order, and no result may depend on it. */
struct Use {
    Instr *user;
    Use *next, **link;
    Span span; /* Of the operand in the text. */
};

typedef struct {
    InstrVec predecessors, successors;
} ControlEdges;

struct Instr {
    Opcode op;
    int id; /* Below parent->id_limit: the index for side tables. */
    const char *name;
    const Shape *shape;
    Instr **operands;
    int operand_count, use_count;
    Use *operand_uses; /* Parallel to operands. */
    Use *first_use;
    Attrs attrs;
    ControlEdges *control; /* NULL if it never had any. */
    Computation *parent;
    Instr *previous, *next;
    Span span;        /* From its name to its closing parenthesis. */
    bool provisional; /* Its name is a wish, which module_normalize makes unique. */
    bool removed;
};

/* The body may redirect the current use, but no other. */
#define FOR_EACH_USE(use, in)                                                                      \
    for (Use *use = (in)->first_use, *use##_next; use && (use##_next = use->next, true);           \
         use = use##_next)

static inline int use_operand_index(const Use *use)
{
    return (int)(use - use->user->operand_uses);
}

static inline Instrs instr_operands(const Instr *in)
{
    return (Instrs){in->operands, in->operand_count};
}

static inline Instrs instrs_of(InstrVec vec)
{
    return (Instrs){vec.at, vec.count};
}

/* Adds an instruction to `c`, before `before` or else at the end, named after its opcode. It checks
 * nothing; the builder does. For a parameter, see computation_add_parameter. */
Instr *instr_new(Computation *c, Instr *before, Opcode op, const Shape *shape, Instrs operands);

/* A copy in `c` with other operands: name, span, shape and attributes, but no control edges. It
 * calls the same computations, so the copy of a fusion needs a clone of its own. */
Instr *instr_clone(Computation *c, Instr *before, const Instr *in, Instrs operands);

/* Unlinks an instruction that has no uses and is not the root, and drops its control edges. */
void instr_remove(Instr *in);
void instr_move_before(Instr *in, Instr *before); /* NULL is the end. */

void instr_set_operand(Instr *in, int index, Instr *operand);
void instr_set_operands(Instr *in, Instrs operands);

/* Redirects the root and every use, but for those by `replacement` itself. */
void instr_replace_uses(Instr *in, Instr *replacement);

/* The name it should have, or a numbered variant if that is taken. The text is copied. */
void instr_rename(Instr *in, const char *name);

bool instr_is_root(const Instr *in);

/* The one instruction that uses it, once or more; otherwise NULL. */
Instr *instr_only_user(const Instr *in);

/* Control edges. Adding one twice is harmless. */
Instrs instr_predecessors(const Instr *in);
Instrs instr_successors(const Instr *in);
bool instr_has_control_edges(const Instr *in);
void instr_add_control_edge(Instr *first, Instr *then);
void instr_drop_control_edges(Instr *in);
void instr_copy_control_edges(const Instr *from, Instr *to);

/* Attributes. An absent one reads as its fallback: `attr(in, ATTR_WINDOW).window`. */
static inline AttrValue attr(const Instr *in, AttrId id)
{
    return attrs_get(in->attrs, id);
}

static inline bool attr_present(const Instr *in, AttrId id)
{
    return attrs_find(in->attrs, id);
}

static inline int64_t attr_int(const Instr *in, AttrId id)
{
    return attr(in, id).number;
}

static inline Ints attr_ints(const Instr *in, AttrId id)
{
    return attr(in, id).ints;
}

static inline Computation *attr_computation(const Instr *in, AttrId id)
{
    return attr(in, id).computation;
}

/* The opcode must take the attribute. What `value` points to must live as long as the module;
 * attr_set_ints copies its list. */
void attr_set(Instr *in, AttrId id, AttrValue value);
void attr_set_int(Instr *in, AttrId id, int64_t number);
void attr_set_ints(Instr *in, AttrId id, Ints ints);
void attr_clear(Instr *in, AttrId id);

/* The computations that it calls, in the order of its attributes' ids: condition before body. */
int instr_callee_count(const Instr *in);
Computation *instr_callee(const Instr *in, int index);
void instr_set_callee(Instr *in, int index, Computation *callee);

/* Replaces every callee c by by_id[c->id]. Setting many one by one would copy their list each time.
 */
void instr_map_callees(Instr *in, Computation *const *by_id);

/* Whether it has a side effect of its own; those of the computations it calls do not count. */
bool instr_has_effect(const Instr *in);

/* Which column of the table of transfer forms (docs/tokens.md) it belongs to, going by its operand
 * count and shape. A done has the form of its start. */
typedef enum { FORM_TODAY, FORM_2018, FORM_BEFORE_TOKENS } TransferForm;
TransferForm instr_transfer_form(const Instr *in);

/* Places for messages. The last two fall back on the instruction's. */
Place instr_place(const Instr *in);
Place attr_place(const Instr *in, AttrId id);
Place operand_place(const Instr *in, int index);
