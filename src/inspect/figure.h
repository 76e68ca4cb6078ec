/* The figures that a budget can name, and the instructions and arrays that add up to each. */
#pragma once

#include "base/suggest.h"
#include "inspect/stat.h"

typedef enum {
    FIGURE_INSTRUCTIONS,
    FIGURE_COLLECTIVES,
    FIGURE_UNKNOWN_LOOPS,
    FIGURE_FLOPS,
    FIGURE_TRANSCENDENTALS,
    FIGURE_BYTES,
    FIGURE_COLLECTIVE_BYTES,
    FIGURE_PEAK_MEMORY,
    FIGURE_DONATED_BYTES,
    FIGURE_KINDS
} FigureKind;

/* "f32 dot" is instructions of that type and opcode; "all-reduce-bytes" is collective bytes. */
typedef struct {
    FigureKind kind;
    Opcode op; /* OP_COUNT for any. */
    Type type; /* TYPE_COUNT for any. That of a product's operands, and of others' results. */
} Figure;

extern const char *const figure_names[FIGURE_KINDS];

static inline Figure figure_of_kind(FigureKind kind)
{
    return (Figure){kind, OP_COUNT, TYPE_COUNT};
}

/* If there is no such figure, returns false, and `near` may know a better name. */
bool figure_named(Figure *figure, Str name, Suggestion *near);

double figure_measure(Figure figure, const Stats *stats);
const char *figure_text(Arena *arena, Figure figure, double value); /* 3.84 G, or 1.5 MiB */

typedef struct {
    const Instr *instr;
    const Value *value; /* For figures of memory; otherwise NULL. */
    double amount;
} Share;

typedef VEC(Share) Shares;

/* What makes up the figure, less what makes it up in `other`, which may be NULL; the largest first.
 */
Shares figure_shares(Arena *arena, Figure figure, const Stats *stats, const Stats *other);

/* `name = f32[2] add(x, y)  [model.py:12]`, or `params['w'] = f32[2] parameter`. */
void share_print(Buf *out, const Share *share);
