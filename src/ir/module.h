/* An HLO module, and the arena that holds everything reachable from it. Nothing inside is freed
 * singly: what is removed is only unlinked, so pointers stay valid until module_free.
 *
 * A module is *normal* when it has just been read, and after module_normalize:
 *  - callees come before their callers, and Computation.id counts along that order;
 *  - operands and control predecessors come first, and Instr.id counts along that order, which is
 *    the schedule in a scheduled module and otherwise XLA's post-order;
 *  - names are unique across the module.
 * The printer, the verifier, analyses, passes and backends all start from a normal module. */
#pragma once

#include "ir/instr.h"

typedef struct Module Module;

struct Computation {
    const char *name;
    int id; /* Below module->id_limit: the index for side tables. */
    Module *module;
    Instr *first, *last, *root;
    InstrVec parameters; /* By number. */
    int instr_count, id_limit;
    Str thread;  /* execution_thread; empty for "main". */
    Str unknown; /* As ATTR_UNKNOWN. */
    Computation *previous, *next;
    Span span; /* Of its name. */
    /* An instruction that calls it, as of the last module_normalize; NULL if none does. A fusion or
     * an async-start is preferred, since it owns its computation. */
    Instr *caller;
    bool provisional;         /* As for an instruction. */
    bool edited;              /* Its order or names may no longer be normal. */
    bool has_names_to_settle; /* Of instructions: from module_normalize to module_settle_names. */
    bool removed;
};

typedef struct {
    int64_t file_name, function_name, line, end_line, column, end_column;
} FileLocation;

typedef struct {
    int64_t location, parent; /* parent is 0 for the outermost frame. */
} StackFrame;

/* The tables behind stack_frame_id. Ids count from 1, and are not checked by the reader. */
typedef struct {
    VEC(Str) file_names, function_names;
    VEC(FileLocation) locations;
    VEC(StackFrame) frames;
} StackFrames;

struct Module {
    Arena arena;
    Shapes *shapes;
    const char *name;
    Attrs attrs;
    StackFrames stack_frames;
    Computation *first, *last, *entry;
    int computation_count, id_limit;
    Span span;            /* Of its header. */
    const Source *source; /* What spans refer to; NULL if it was built. */
    Source owned_source;  /* Freed with the module, if it is set. */
};

/* Neighbours that have not been removed, even of one that has. */
#define DEFINE_STEP(name, Type, link)                                                              \
    static inline Type *name(const Type *from)                                                     \
    {                                                                                              \
        Type *to = from->link;                                                                     \
        while (to && to->removed)                                                                  \
            to = to->link;                                                                         \
        return to;                                                                                 \
    }
DEFINE_STEP(instr_next, Instr, next)
DEFINE_STEP(instr_previous, Instr, previous)
DEFINE_STEP(computation_next, Computation, next)
#undef DEFINE_STEP

/* The body may add and remove anything. It sees what is added further along, not what is added
 * behind, and never what was removed. */
#define FOR_EACH_INSTR(in, c) for (Instr *in = (c)->first; in; in = instr_next(in))
#define FOR_EACH_INSTR_REVERSE(in, c) for (Instr *in = (c)->last; in; in = instr_previous(in))
#define FOR_EACH_COMPUTATION(c, m) for (Computation *c = (m)->first; c; c = computation_next(c))

Module *module_new(const char *name);
void module_free(Module *m); /* Accepts NULL. */

/* A normal copy of a normal module, to be changed freely. It shares the original's source, shape
 * table and attribute values, so the original must outlive it and stay on the same thread. */
Module *module_clone(const Module *m);

void module_normalize(Module *m);

static inline AttrValue module_attr(const Module *m, AttrId id)
{
    return attrs_get(m->attrs, id);
}

void module_set_attr(Module *m, AttrId id, AttrValue value);

static inline bool module_is_scheduled(const Module *m)
{
    return module_attr(m, ATTR_IS_SCHEDULED).number;
}

/* The layouts in which the entry takes and gives its values: entry_computation_layout, which the
 * reader always sets; without it, the entry's own shapes. */
Signature module_entry_layout(const Module *m);

Place module_attr_place(const Module *m, AttrId id);
int64_t module_instr_count(const Module *m);

/* Adds an empty computation at the module's end. The name is copied, and is provisional. */
Computation *computation_new(Module *m, const char *name);

/* Adds a copy to the same module. It calls the same computations, but for those of fusions and
 * async-starts, which are cloned in turn. */
Computation *computation_clone(const Computation *c);

/* Unlinks a computation that nothing calls. */
void computation_remove(Computation *c);
void computation_move_to_end(Computation *c);

void computation_set_root(Computation *c, Instr *root);
Signature computation_signature(const Computation *c);
Place computation_place(const Computation *c);

/* Adds a parameter with the next number. */
Instr *computation_add_parameter(Computation *c, const Shape *shape);

/* Lists the parameter instructions in `parameters` by their numbers, for code that made them
 * itself. Returns NULL, or one whose number is repeated or leaves a gap. */
Instr *computation_index_parameters(Computation *c);
Instr *computation_sort_parameters(Computation *c); /* The same, if `parameters` has them all. */

/* Closes the gaps that removed parameters left. */
void computation_renumber_parameters(Computation *c);

/* Restores the order and the ids of one computation, in the middle of a pass. */
void computation_normalize(Computation *c);

/* The order that it would have without a schedule. */
Instrs computation_post_order(Arena *arena, const Computation *c);

static inline bool computation_is_fused(const Computation *c)
{
    return c->caller && c->caller->op == OP_FUSION;
}

/* Where in the user's program an instruction came from, by its metadata and the stack frame
 * tables. `line` is 0 if that is not known. */
typedef struct {
    Str file;
    int64_t line;
} UserLine;

UserLine instr_user_line(const Instr *in);
