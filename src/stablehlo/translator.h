/* From the tree to HLO, with the structure that XLA's translation gives it.
 *
 * Each operation's rule emits instructions, which the shape rules check and which are simplified as
 * they come. So a constant is known by the time that a region captures it. Until its scope closes,
 * a computation is looser than HLO: stand-ins take the place of its arguments and of the values
 * that it captures, and a broadcast may transpose, and stretch axes of size 1.
 *
 * The first error sticks in the builder. After it every function here does nothing, and returns
 * NULL or an empty value. */
#pragma once

#include "infer/builder.h"
#include "passes/partition/shardy_syntax.h"
#include "stablehlo/operation.h"

/* The computation that a region becomes. */
typedef struct Scope Scope;
struct Scope {
    Scope *outer;
    Computation *computation;
    Map constants;     /* Each value once. */
    Map stand_ins;     /* From an instruction of the outer scope. */
    InstrVec captured; /* Those instructions, by first use. */
};

struct Translator {
    Tree *tree;
    Module *module;
    Arena *arena;
    Diags *diags;
    Builder b;
    Instr origin; /* Holds the current operation's span and metadata, for the builder. */
    Span blame;   /* Of the attribute that the error is about, if it is about one. */
    bool is_reported;
    bool is_annotated; /* The operation has a sharding or the like, so it must stay as it is. */
    int64_t
        allowance; /* Of work that the input's size does not bound, as aliases and splats cause. */
    int64_t folding; /* The same for simplifications, which are left undone when it runs out. */
    Scope *scope;
    int regions;
    Map functions; /* By name. */
    Shardy shardy;
    Map effects;         /* The computations that have side effects. */
    Map origins, frames; /* By location. */
    Map frame_parts;
};

typedef VEC(Attr) AttrVec;

static inline bool failed(const Translator *t)
{
    return t->b.error;
}

/* A copy that lives as long as the module. */
static inline Str lasting(Translator *t, Str text)
{
    return (Str){str_copy(&t->module->arena, text), text.count};
}

#define FAIL(t, ...) builder_fail(&(t)->b, __VA_ARGS__)
#define TYPE_TEXT(t, shape) type_text((t)->arena, shape)

#define OPERATION(name, versions, opcode, operands, regions, rule, ...)                            \
    TranslationRule translate_##rule;
#include "stablehlo/operation.def"
#undef OPERATION

/* functions.c: fills the tree's module, or returns false after adding an error. */
bool tree_translate(Tree *tree, int64_t input_size, Diags *diags);
Computation *function_named(Translator *t, const Entry *symbol);

/* entry.c. `list` is "arg_attrs" or "res_attrs". */
Entries attributes_at(Translator *t, const Operation *op, const char *list, int64_t index);
void describe_entry(Translator *t, const Operation *module, const Operation *function);

/* translate.c */
void translate_operation(Translator *t, Operation *op);
void set_origin(Translator *t, Span span, const Term *location);
void report_failure(Translator *t, const Operation *op); /* The error, if there is a new one. */
bool check_counts(Translator *t, const Operation *op);
bool spend(Translator *t, int64_t work);

Instr *operand_of(Translator *t, const Operation *op, int64_t index);
Instrs operands_of(Translator *t, const Operation *op);
const Shape *declared_shape(Translator *t, const Operation *op); /* A tuple, unless it has one. */
void set_result(Translator *t, Operation *op, int64_t index, Instr *in);

/* As `build`, but strict about types. emit also simplifies; emit_declared takes the operation's
 * fields, regions and result type, besides `more`, and checks StableHLO's own constraints. */
Instr *emit_as_is(Translator *t, Opcode op, const Shape *shape, Instrs operands, Attrs attrs);
Instr *emit(Translator *t, Opcode op, const Shape *shape, Instrs operands, Attrs attrs);
Instr *emit_declared(Translator *t, Operation *op, Instrs operands, Attrs more);
Instr *emit_broadcast(Translator *t, Instr *x, Ints dims, Ints axes);
Instr *emit_reshape(Translator *t, Instr *x, Ints dims);
Instr *emit_convert(Translator *t, Instr *x, Type type);
Instr *emit_packed(Translator *t, Instrs values); /* Their tuple, unless there is just one. */

/* Translates `op` as if it had another name and other attributes. */
Instr *translate_as(Translator *t, const Operation *op, const OperationInfo *info,
                    Entries attributes);

/* rules_control.c: the operation that a composite or a custom call stands for, or NULL. */
const OperationInfo *wrapped_operation(Translator *t, const Operation *op);

/* rules_devices.c: the end of an asynchronous operation, beside its start or later. */
Instr *emit_done(Translator *t, Instr *start, const Shape *shape);

/* fields.c. An absent entry, NULL, reads as empty or as the fallback. */
void *entry_fail(Translator *t, const Entry *entry, const char *format, ...) PRINTF_LIKE(3);
const Term *entry_term(Translator *t, const Entry *entry, TermKind kind); /* Never NULL. */
int64_t entry_int(Translator *t, const Entry *entry, int64_t fallback);
Ints entry_ints(Translator *t, const Entry *entry);
IntLists entry_table(Translator *t, const Entry *entry);
Str entry_text(Translator *t, const Entry *entry); /* A string, or else its printed form. */
AttrValue entry_value(Translator *t, const Entry *entry, AttrId id);
AttrVec fields_of(Translator *t, const Operation *op);

#define FIELD_OF(op, name) entries_find((op)->attributes, name)

/* scope.c */
void scope_open(Translator *t, Scope *scope, const char *name); /* NULL names it as a region. */
Instr *scope_import(Translator *t, Instr *in);
Instr *scope_stand_in(Translator *t, const Shape *shape);
void scope_add_parameters(Translator *t, const Region *region);

/* Translates a region's operations in the current scope, and gives what it returns. */
Instrs translate_region(Translator *t, const Operation *owner, const Region *region);

/* Returns to the outer scope. What is dead goes, and with it the captures that only it used. */
void scope_leave(Translator *t, Instrs results);

/* These finish a scope that was left. The first is for one that has parameters and may not capture.
 * The second packs `arguments` and then `captures` into one parameter, and may return the captures
 * after the results. */
Computation *scope_close(Translator *t, Scope *scope);
Computation *scope_close_packed(Translator *t, Scope *scope, Instrs arguments, Instrs captures,
                                bool returns_captures);
Computation *region_computation(Translator *t, const Operation *owner, const Region *region);

/* finish.c */
bool has_effects(const Translator *t, const Instr *in);
void computation_prune(Translator *t, Computation *c);
void computation_legalize(Translator *t, Computation *c);

/* constants.c. A splat of several elements is the broadcast of a scalar, and its literal is that
 * scalar's. constant_of and splat_of give NULL for what is not one. */
const Literal *constant_of(const Instr *in);
const Literal *splat_of(const Instr *in);
Instr *emit_literal(Translator *t, const Shape *shape, const Literal *literal);
Instr *emit_splat(Translator *t, const Shape *shape, double value);
const Literal *literal_spread(Translator *t, const Literal *literal, const Shape *shape);
Instr *emit_folded(Translator *t, Instr *in); /* NULL if it does not. */

/* simplify.c: `in`, or what takes its place. */
Instr *emit_simpler(Translator *t, Instr *in);

/* annotations.c */
typedef struct {
    const Sharding *sharding;
    VEC(Pair) frontend;
} InstrAnnotations;

InstrAnnotations read_annotations(Translator *t, Entries attributes, bool is_argument);
void annotate(Translator *t, Instr *in, const InstrAnnotations *annotations);
void frontend_set(Translator *t, Instr *in, const char *key, Str value);
Pairs pairs_sorted(Translator *t, const InstrAnnotations *annotations);

/* locations.c */
typedef struct {
    const Metadata *metadata; /* NULL if nothing is known. */
    const char *name;         /* For an instruction; may be NULL. */
} SourceOrigin;

SourceOrigin location_origin(Translator *t, const Term *location);
const char *word_from_text(Translator *t, Str text); /* With _ for what HLO's text cannot hold. */
const char *name_from_text(Translator *t, Str text);

/* shardy.c */
Str shardy_body(Str text, char open, char close); /* From the first `open` to the last `close`. */
void shardy_declare(Translator *t, Str mesh);     /* name = #sdy.mesh<...> */
const Sharding *shardy_sharding(Translator *t, Str text); /* Of one value, or of each. */
Instr *shardy_result(Translator *t, Instr *result, Str sharding);
