/* Which elements of its operands an instruction reads for one element of its result. The fusion
 * pass counts these reads, and a backend turns them into loads, so the two always agree. */
#pragma once

#include "analysis/index.h"
#include "ir/module.h"

typedef struct Accessor Accessor;

struct Accessor {
    Indices *indices;
    /* An element of an integer operand, clamped, as an index: where a slice or window starts. */
    const Index *(*start)(Accessor *self, const Instr *operand, const Index *offset, int64_t low,
                          int64_t high);
};

/* The offset is always within the array, so that reading it is safe, but the element only counts
 * where no guard is negative. */
typedef struct {
    const Index *offset; /* NULL if it never counts. */
    IndexVec guards;
} Access;

/* Whether each element of its result can be computed alone, in a loop. That includes variadic
 * reductions, and not scatter. */
bool instr_is_loopable(const Instr *in);

/* Whether it only picks elements of its first operand, at offsets that are never guarded. */
bool instr_is_view(const Instr *in);

/* The shape of its result, or of the first array in that. */
const Shape *instr_array_shape(const Instr *in);

bool instr_is_reduction(const Instr *in); /* reduce or reduce-window */

/* The box of operand elements that a reduction combines into each result. */
Ints reduction_dims(Arena *arena, const Instr *in);

/* A loop this short is unrolled, unless it is the only one. */
enum { SHORT_AXIS = 4 };

/* The largest box that is unrolled. Within a window, that leaves guards that depend on one loop. */
static inline int64_t reduction_unrolls(const Instr *in)
{
    return in->op == OP_REDUCE_WINDOW ? 16 : SHORT_AXIS;
}

/* What element `at` of a loopable instruction reads of an operand that holds data rather than start
 * indices. `within` is an offset in a reduction's box, or where along its axis a concatenate puts
 * the operand. */
Access access_operand(Accessor *accessor, const Instr *in, int operand, const Index *at,
                      const Index *within);

/* How many of its leading operands hold data. */
int access_data_operands(const Instr *in);

/* How many of its leading operands a dynamic-update-slice or scatter updates. */
static inline int instr_update_targets(const Instr *in)
{
    return in->op == OP_SCATTER ? in->operand_count / 2 : 1;
}

/* Where a dynamic-update-slice puts element `at` of its update. */
const Index *access_updated(Accessor *accessor, const Instr *in, const Index *at);

/* A scatter's updates, as a list of windows. */
typedef struct {
    Ints batch_dims, window_dims;
    bool disjoint; /* Different elements of two windows never go to the same place. */
    int64_t
        independent; /* Into how many equal runs the windows fall that write different batches. */
} ScatterBox;

ScatterBox scatter_box(Arena *arena, const Instr *in);

/* Element `within` of window `batch`: its offset in the updates, and where it goes. */
const Index *access_scatter_update(Accessor *accessor, const Instr *in, const Index *batch,
                                   const Index *within);
Access access_scatter_target(Accessor *accessor, const Instr *in, const Index *batch,
                             const Index *within);
