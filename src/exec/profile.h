/* What hlo-run --profile measures. */
#pragma once

#include "ir/module.h"

typedef struct Executable Executable;

typedef struct {
    const Instr *in, *chief; /* A fusion is best known by one of the instructions within it. */
    int64_t calls;
    double seconds;
} InstrTime;

typedef VEC(InstrTime) InstrTimes;

/* The time that each instruction has taken in all runs so far. */
InstrTimes executable_times(Arena *arena, const Executable *exe);

/* Sorts them, and prints them with their source lines. */
void instr_times_print(Buf *out, InstrTimes times);
