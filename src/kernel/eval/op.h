/* The evaluator's machine: operations, the frame that holds their registers, and the precompiled
 * functions that they call.
 *
 * A register holds a block of lanes, or one lane if its value is the same for the whole block. A
 * lane is a *carrier*: s32 or u32 for an integer of up to 32 bits, extended by its sign; f32 for a
 * narrow float; and for a pred an s32 that is 0 or -1. Any register has room for whole vectors, and
 * the lanes past those in use may hold anything. */
#pragma once

#include "interp/element.h"
#include "kernel/evaluator.h"

enum {
    WIDEST_VECTOR = 64,                 /* Bytes. Registers are multiples of it. */
    SMALLEST_BLOCK = WIDEST_VECTOR / 4, /* Lanes. A block is a power of two. */
    LARGEST_BLOCK = 256,
};

typedef struct {
    int64_t begin, end;
} Range;

typedef struct {
    void *const *arrays;
    Range given[2]; /* The tasks to do; or an epilogue's rows and columns. */
    int64_t tasks;  /* How many the kernel has in all. */
    char *registers;
} EvalFrame;

typedef struct Op Op;
typedef void Primitive(const Op *op, const EvalFrame *f, int64_t lanes);

struct Op {
    Primitive *run;
    int32_t out, x, y, z; /* Registers: numbers from 1 at first, in the end offsets in the frame. */
    int32_t lanes;        /* 0 is as many as the present block has. */
    int32_t body;         /* Of a loop: how many of the operations that follow are inside it. */
    int64_t with[3];      /* Numbers, as its primitive says. */
    const Operation *operation; /* Of lane_by_lane. */
};

typedef VEC(Op) OpVec;

#define REGISTER(Lane, name) ((Lane *)(f->registers + op->name))

struct Evaluator {
    SLICE(Op) ops;
    int64_t frame_bytes, tasks;
};

static inline Type carrier_of(Type type)
{
    if (type_bits(type) >= 32)
        return type;
    return type_is(type, CLASS_FLOAT)      ? TYPE_F32
           : type_is(type, CLASS_UNSIGNED) ? TYPE_U32
                                           : TYPE_S32;
}

/* A primitive for an elementwise opcode. Its result may be in the place of an operand as wide. */
typedef struct {
    Opcode op;
    Type subject; /* The carrier of the last operand, or a narrow float that is turned into bits. */
    int variant;  /* The Direction of a comparison, or the Type that a conversion yields. */
    Primitive *run;
} VectorForm;

typedef SLICE(VectorForm) VectorForms;

/* A load or store is with {array, offset, stride}, and adds x to the offset. */
typedef struct {
    Primitive *load, *store;     /* x has one lane. A store writes y. */
    Primitive *gather, *scatter; /* x has every lane, and there is no stride. Writes y where z. */
} Accesses;

/* The primitives that are built for each kind of machine. */
typedef struct {
    VectorForms forms[3];
    Accesses accesses[TYPE_COUNT]; /* By the type in memory. */
    Primitive *fill;               /* Repeats the 8 bytes with[0]. */
    Primitive *splat[2];           /* Repeats the first 4 or 8 bytes of x. */
    Primitive *wrap[2];            /* Keeps the low with[0] bits, as unsigned or as signed. */
    /* On indices, which are s64: */
    Primitive *ramp;   /* x, x + 1, ... */
    Primitive *affine; /* x + y * with[0] */
    Primitive *clamp;  /* Between with[0] and with[1]. */
} Primitives;

extern const Primitives primitives_portable, primitives_avx2, primitives_avx512;

/* The rest, which would gain nothing from wider vectors. */

Primitive primitive_copy; /* Lanes of with[0] bytes, from lane with[1] of x on. */
Primitive primitive_pad;  /* Lanes of with[0] bytes of x, and then of y up to a whole vector. */
Primitive primitive_splat_complex;            /* Repeats 16 bytes. */
Primitive primitive_divide, primitive_modulo; /* An index by with[0]. */
Primitive primitive_lane_by_lane;             /* As the interpreter does it. */

/* These run their body, with `out` counting over {begin, end, step}. A step above 1 is a block. */
Primitive primitive_loop;
Primitive primitive_shared_loop; /* Only the part that falls to the given tasks. */
Primitive primitive_given_loop;  /* Over the range given[with[0]]. */
Primitive primitive_first_task;  /* Once, if the first task is among those given. */

/* Replaces the numbers of registers by offsets, such that two share a place only if they are not
 * in use at the same time. `bytes` has their sizes by number. Returns the size of the frame. */
int64_t registers_allocate(Arena *scratch, OpVec ops, Ints bytes);
