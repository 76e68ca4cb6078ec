/* A module in figures: what hlo-stat prints, and what budgets limit. */
#pragma once

#include "analysis/donation.h"
#include "analysis/liveness.h"
#include "inspect/groups.h"

typedef struct {
    int64_t count; /* In the text, within whatever the entry calls. */
    double runs;   /* These two are for collectives. */
    double bytes;
} OpcodeStats;

typedef struct {
    const Module *module;
    Costs costs;
    Cost total;
    /* Memory is measured with calls inlined, as any compiler would have them. */
    Module *flat; /* NULL if there are none. */
    const Dataflow *flow;
    Peak peak;
    ValueVec live; /* At the peak, the largest first. */
    Donations donations;
    double donated_bytes;
    InstrVec instrs; /* All that the entry reaches, callers first. */
    bool has_lines, has_scopes;
    OpcodeStats opcodes[OP_COUNT];
} Stats;

/* The module must be normal and verified. */
const Stats *module_stats(Arena *arena, const Module *m);
void stats_free(const Stats *stats); /* Before its module and arena. Accepts NULL. */

/* A copy of a valid module after some passes, which the caller frees; or NULL. */
Module *module_after(const Module *m, const char *passes);

/* The opcode that an asynchronous start stands for: all-gather for all-gather-start. */
Opcode opcode_without_start(Opcode op);

/* One run of an instruction, such that no cost is counted twice. Control flow leaves all to what it
 * calls. A fusion has its bytes, and its arithmetic too unless that is left `within` it. */
Cost stats_own_cost(const Stats *stats, const Instr *in, bool within);

typedef struct {
    Grouping grouping;
    Measure ranking;
    int64_t limit;
    bool all_frames;         /* Those in installed packages too. */
    bool peak;               /* List what is live at the peak, and not what is dearest. */
    double rates[RESOURCES]; /* Per second; 0 for what takes no time. */
} StatOptions;

/* The name of each resource, as a figure and in --rates. */
extern const char *const resource_names[RESOURCES];

/* Sets rates from a list such as "flops=200T,bytes=1.5TB". Returns false after adding an error. */
bool rates_parse(double rates[RESOURCES], const char *text, Diags *diags);

/* Every instruction's cost, under each of the callers that it has. */
const Groups *stats_group(Arena *arena, const Stats *stats, const StatOptions *options);

/* By stack, the table is one of folded stacks and nothing else. */
void stats_print_table(Buf *out, const Stats *stats, const StatOptions *options);
void stats_print_json(Buf *out, const Stats *stats, const StatOptions *options);
