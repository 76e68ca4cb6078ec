/* A module in figures: what hlo-stat prints, and what budgets limit. */
#pragma once

#include "analysis/cost.h"
#include "analysis/liveness.h"

typedef struct {
    int64_t count; /* In the text, within whatever the entry calls. */
    double runs;   /* These two are for collectives. */
    double bytes;
    const Instr *first;
} OpcodeStats;

typedef struct {
    const Module *module;
    Costs costs;
    Cost total;
    Peak peak;
    int64_t instructions;
    OpcodeStats opcodes[OP_COUNT];
} Stats;

/* The module must be normal and verified. */
const Stats *module_stats(Arena *arena, const Module *m);

/* The opcode that an asynchronous start stands for: all-gather for all-gather-start. */
Opcode opcode_without_start(Opcode op);

typedef enum { GROUP_BY_INSTRUCTION, GROUP_BY_LINE } Grouping;
typedef enum { RANK_BY_FLOPS, RANK_BY_BYTES, RANK_BY_COLLECTIVE_BYTES } Ranking;

typedef struct {
    const Instr *instr; /* Of a line, its first. */
    double runs;
    Cost cost; /* Of all its runs. */
} StatRow;

typedef struct {
    Grouping grouping;
    Ranking ranking;
    VEC(StatRow) rows; /* The dearest first. */
} StatRows;

StatRows stats_top(Arena *arena, const Stats *stats, Grouping grouping, Ranking ranking,
                   int64_t limit);

void stats_print_table(Buf *out, const Stats *stats, const StatRows *top);
void stats_print_json(Buf *out, const Stats *stats, const StatRows *top);
