/* From HLO to StableHLO's text. An instruction becomes a statement, which the short syntax of its
 * operation then prints. Tuples are taken apart: an instruction stands for a list of values, one
 * for each leaf, and a tuple is made only where a signature has one. */
#pragma once

#include "stablehlo/operation.h"

typedef struct {
    const char *name;
    const Shape *shape;
} Named;
typedef VEC(Named) NamedVec;

typedef struct {
    const char *name;
    const char *text; /* As a dictionary has it; NULL for a unit. */
    const char *bare; /* As a short syntax has it. */
    bool is_printed;
} Spelling;

/* One operation, about to be printed. */
typedef struct {
    const OperationInfo *info;
    const Instr *in; /* NULL for one that only returns, packs or unpacks. */
    NamedVec operands;
    ShapeList results;
    VEC(Spelling) attributes;
    const Term *value; /* Of a constant. */
    VEC(const Computation *) regions;
    int64_t regions_printed;
    NamedVec arguments; /* Of the regions, if the syntax names them outside. */
} Statement;

typedef struct {
    Buf *out;
    Diags *diags;
    Tree tree; /* Its arena is the scratch, and its module the one that is printed. */
    bool failed;
    int depth, values, arguments;
    int *calls;        /* By Computation.id: how many instructions call it. */
    bool *is_function; /* Likewise. */
    VEC(const Computation *) functions;
    NamedVec *leaves; /* By Instr.id, in the computation that is being printed. */
} Exporter;

#define SCRATCH(x) (&(x)->tree.arena)

/* print_lower.c: leaves only what StableHLO has an operation for, where it can. */
bool lower_for_stablehlo(Module *m, Diags *diags);

/* print.c */
bool cannot_express(Exporter *x, const Instr *in, const char *what);
Statement statement_for(Exporter *x, const char *name, const Instr *in);
const char *function_symbol(Exporter *x, const Computation *c); /* Has it printed, too. */
NamedVec new_arguments(Exporter *x, ShapeList shapes);

/* The statements of a region, and its return. `arguments` are the leaves of its parameters. */
void print_region_body(Exporter *x, const Computation *c, NamedVec arguments);

/* Prints a call or a custom call, whose operands and results keep their tuples. Returns the leaves.
 */
NamedVec print_keeping_tuples(Exporter *x, Statement *s, Signature signature);

/* print_instr.c: prints what an instruction needs, and returns its leaves. */
NamedVec export_instr(Exporter *x, const Instr *in);

/* print_fields.c */
void spell(Exporter *x, Statement *s, const char *name, const char *text, const char *bare);
void spell_int(Exporter *x, Statement *s, const char *name, int64_t number);
void spell_ints(Exporter *x, Statement *s, const char *name, Ints ints);
void spell_table(Exporter *x, Statement *s, const char *name, IntLists rows);
void spell_fields(Exporter *x, Statement *s);
void spell_annotations(Exporter *x, Statement *s, const Sharding *sharding, Pairs frontend);
const char *quoted(Exporter *x, Str text);
const char *symbol_text(Exporter *x, Str name);
const char *ints_listed(Exporter *x, Ints ints); /* 1, 2, 3 */

/* print_syntax.c */
NamedVec statement_print(Exporter *x, Statement *s);                  /* Returns its results. */
void dictionary_print(Exporter *x, Statement *s, const char *before); /* Nothing if it is empty. */
void location_print(Exporter *x, const Instr *in);
