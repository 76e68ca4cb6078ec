/* What the files of library.h share. */
#pragma once

#include "cpu/library.h"

/* The sizes of a dot as a batch of matrix products. */
typedef struct {
    int64_t batch, rows, columns, depth;
} DotSizes;

DotSizes dot_sizes(const Instr *dot);

/* Whether the runtime multiplies this element type. */
bool product_takes_type(Type type);

/* A convolution of a dilated input is one contraction for each phase of its result against the
 * holes. library_prepare fills the holes in where there would be more than this. */
enum { MAX_PHASES = 64 };
int64_t window_phase_count(Window window);

int product_epilogue_axis(const Instr *in);
int64_t product_scratch_bytes(const Instr *in);
bool product_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags);

/* Whether the runtime can order this element type by its bits. */
bool sort_takes_type(Type type);
bool is_top_k(const Instr *in); /* The opcode or the custom call. */
bool sort_has_keys(const Instr *sort);

int64_t sort_call_scratch_bytes(const Instr *in);
bool sort_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags);
int64_t top_k_call_scratch_bytes(const Instr *in);
bool top_k_emit(Buf *out, const LibraryCall *call, unsigned *uses, Diags *diags);

/* The scratch argument. */
static inline const char *call_scratch(const LibraryCall *call)
{
    return call->scratch ? call->scratch : "0";
}

/* Appends `void *const name[] = {...};` as a line. */
void emit_addresses(Buf *out, const char *name, const LibraryArray *arrays, int64_t count);
