/* Costs, summed by where they come from: an instruction, a line, a scope or a stack. */
#pragma once

#include "analysis/cost.h"
#include "ir/trail.h"

typedef enum { GROUP_BY_INSTRUCTION, GROUP_BY_LINE, GROUP_BY_SCOPE, GROUP_BY_STACK } Grouping;
#define GROUPING_CHOICES "instruction|line|scope|stack"

/* What a machine has a rate for; and time, which those rates give. */
typedef enum { MEASURE_FLOPS, MEASURE_BYTES, MEASURE_COLLECTIVE_BYTES, MEASURE_TIME } Measure;
enum { RESOURCES = MEASURE_TIME };

typedef struct {
    Cost cost;
    double runs;
    double seconds[RESOURCES]; /* By what bounds them. */
} Expense;

double cost_measure(Cost cost, Measure resource); /* Transcendentals count as flops. */
double expense_measure(const Expense *expense, Measure measure);

/* A node of a tree. By instruction and by line, the tree is flat. */
typedef struct CostGroup CostGroup;
struct CostGroup {
    CostGroup *parent;
    Crumb crumb;        /* A line, a scope or a frame; or the opcode, which ends a stack. */
    const Instr *instr; /* Its first. */
    int64_t number;     /* In the order of their making. */
    int depth;          /* The root has 0. */
    Expense total;      /* With all below it. */
    bool is_leaf;
};

typedef struct {
    Arena *arena;
    Grouping grouping;
    bool all_frames; /* Those in installed packages too. */
    CostGroup root;
    VEC(CostGroup *) list;
    Map index;
} Groups;

Groups *groups_new(Arena *arena, Grouping grouping, bool all_frames);

static inline TrailKind grouping_trail_kind(Grouping grouping)
{
    return grouping == GROUP_BY_SCOPE ? TRAIL_SCOPES : TRAIL_STACK;
}

/* Adds to the group of an instruction that was reached by that trail, and to those above it. */
void groups_add(Groups *groups, const Instr *in, Trail trail, Expense expense);

/* The `limit` dearest groups, the dearest first; scopes follow the scope that holds them. Of
 * stacks, only whole ones. */
typedef VEC(const CostGroup *) GroupVec;
GroupVec groups_top(const Groups *groups, Measure measure, int64_t limit);

/* Its path from the root: `model.py:12`, `step/forward/dense`, `main (a.py:3);f (a.py:1);dot`. */
void group_print_path(Buf *out, const Groups *groups, const CostGroup *group);

/* Only the end of that, indented by its depth. */
void group_print_label(Buf *out, const Groups *groups, const CostGroup *group);

/* A line for each stack, as flame-graph tools read them. Time is in nanoseconds. */
void groups_print_folded(Buf *out, const Groups *groups, GroupVec stacks, Measure measure);

/* Scopes as their author would name them: `jit(f)/transpose(jvp(Net))` is `f/backward/Net`. */
Trail scopes_readable(Arena *arena, Trail scopes);
