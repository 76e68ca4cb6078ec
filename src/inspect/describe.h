/* Short texts about instructions and quantities, for reports. */
#pragma once

#include "analysis/dataflow.h"

/* The instruction that a user named, with or without its %; NULL after adding an error. If `named`
 * is given, the name may be a computation's too: that is stored there, and its root returned. */
Instr *module_find(const Module *m, const char *name, const Computation **named, Diags *diags);

/* Cuts what was appended since `start` to about `limit` bytes, and marks the cut. */
void describe_cut(Buf *out, int64_t start, int64_t limit);

/* `name = f32[2] add(x, y)`, with the attribute that says most, and cut if long. */
void describe_instr(Buf *out, const Instr *in);

/* `model.py:12`, or nothing. The file's folders are left out unless `full`. */
void describe_user_line(Buf *out, const Instr *in, bool full);

/* `  [model.py:12]`; for a parameter of the entry, `  [params['w']]`; or nothing. */
void describe_origin(Buf *out, const Instr *in);

/* `params['w']`, if it is in a parameter that has such a name; otherwise `name` or `name{1}`. */
void describe_value(Buf *out, const Value *v);

const char *describe_count(Arena *arena, double count);            /* 950, 3.84 G */
const char *describe_bytes(Arena *arena, double bytes);            /* 512 B, 1.5 MiB */
const char *describe_seconds(Arena *arena, double seconds);        /* 20 ns, 1.5 ms */
const char *describe_change(Arena *arena, double old, double new); /* +12%, or "new" */

/* Reads 12, 1.5e9, 4 G, 4 GB or 2 GiB, and the blanks after it. Returns its end, or NULL. */
const char *quantity_parse(const char *text, double *value);
