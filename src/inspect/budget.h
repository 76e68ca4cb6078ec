/* Limits on a module's figures: "no all-gather", "no f32 dot", "peak-memory < 2 GiB", and against
 * a baseline, "flops < +5%". */
#pragma once

#include "inspect/figure.h"

/* What the limit is on: the figure, its change since the baseline, or that in percent. */
typedef enum { BASIS_NONE, BASIS_CHANGE, BASIS_PERCENT } Basis;

typedef struct {
    const char *text;
    Place place;
    Figure figure;
    Direction direction;
    Basis basis;
    double limit;
} Budget;

typedef VEC(Budget) Budgets;

/* The text must outlive the budget. Returns false after adding an error at `place`. */
bool budget_parse(Budget *budget, const char *text, Place place, Diags *diags);

/* Returns false after adding an error for each budget that does not hold, with notes on what is to
 * blame. `baseline` may be NULL if no budget needs it. */
bool budgets_check(Budgets budgets, const Stats *stats, const Stats *baseline, Diags *diags);
