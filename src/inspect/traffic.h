/* The collectives of a partitioned module: the mesh axes that they run along, and their causes. */
#pragma once

#include "inspect/stat.h"

/* Each prints nothing for a module that has not noted its mesh. The table has the `limit` largest
 * causes, and JSON all collectives; that begins with a comma. */
void traffic_print_table(Buf *out, const Stats *stats, int64_t limit);
void traffic_print_json(Buf *out, const Stats *stats);

/* `, from f32[8] [{x}] to f32[8] [{}]`, if partitioning made the instruction. */
void traffic_describe(Buf *out, const Instr *in);
