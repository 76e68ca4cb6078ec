/* What the files of print.h share. Inside a loop in vectors, a node that varies with it is printed
 * once for each *part*: each vector of those that an iteration handles. */
#pragma once

#include "cpu/print.h"
#include "cpu/spell.h"

typedef struct {
    Buf *out;
    Arena *arena;
    const Kernel *kernel;
    bool in_place;
    int indent;
    int depth;                 /* One more than that of the innermost loop so far. */
    int *numbers, last_number; /* Of variables, by node id, in order of appearance. */
    VEC(const Node *) arrays;  /* An access to each array that it uses. */
    int64_t single_lanes;      /* How many it has spelt out one by one. */
    bool once;                 /* Only one task gets here for each element. */
    bool may_be_unused;        /* Of the variables that it defines. */
    /* Inside a loop that runs in vectors: its counter, and how many elements this pass handles. */
    const Index *vector;
    const Loop *vector_loop;
    int64_t elements;
} Printer;

#define TEXT(p, ...) arena_printf((p)->arena, __VA_ARGS__)

/* Braces at its ends set the indentation. */
void printer_line(Printer *p, const char *format, ...) PRINTF_LIKE(2);

bool printer_varies(const Printer *p, const Node *n); /* From lane to lane. */
int printer_part_count(const Printer *p, bool vector);
int printer_lanes_used(const Printer *p, int part);
Speller printer_speller(const Printer *p, bool vector);
const char *printer_carrier(const Printer *p, Type type, bool vector);

const char *printer_variable(Printer *p, const char *stem, const Node *n, int part);
const char *printer_value(Printer *p, const Node *n, bool vector, int part);
const char *printer_ramp(Printer *p, Type type, int64_t step); /* 0, step, 2 step, ... */
void printer_define(Printer *p, const Node *n, int part, const char *text);

/* One vector of those that an iteration handles, and perhaps one lane of it. */
typedef struct {
    Printer *p;
    int part, lane;
} Lane;

const char *printer_scalar(Lane at, const Node *n);
const char *printer_index(Lane at, const Index *x);
const char *printer_lane_by_lane(Printer *p, const Node *n, int part);

/* print_memory.c */

const char *printer_element(Lane at, const Node *access);
const char *printer_index_vector(Printer *p, const Index *x, int part); /* Of s32. */
const char *printer_vector_load(Printer *p, const Loop *loop, const Node *n, int part);
void print_store(Printer *p, const Loop *loop, const Node *n, int part);

/* What comes before a loop that makes a square with the one inside it. */
void print_transposed_loads(Printer *p, const Loop *loop);

void print_node(Printer *p, const Loop *loop, const Statement *statement);
