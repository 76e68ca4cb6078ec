/* Limits on a module's figures: "no all-gather", "peak-memory < 2 GiB", "fusion <= 12". */
#pragma once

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
    FIGURE_OPCODE,       /* Its count. */
    FIGURE_OPCODE_BYTES, /* all-reduce-bytes */
} Figure;

typedef struct {
    const char *text;
    Place place;
    Figure figure;
    Opcode op;
    Direction direction;
    double limit;
} Budget;

typedef VEC(Budget) Budgets;

/* The text must outlive the budget. Returns false after adding an error at `place`. */
bool budget_parse(Budget *budget, const char *text, Place place, Diags *diags);

/* Returns false after adding an error for each budget that does not hold. */
bool budgets_check(Budgets budgets, const Stats *stats, Diags *diags);
