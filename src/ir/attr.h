/* The attribute table, and lists of attributes. Each *kind* of value supplies equality and hashing
 * here, and parsing and printing in src/text. */
#pragma once

#include "base/source.h"
#include "ir/values.h"

/* Beside each kind, its member of AttrValue. */
typedef enum {
    KIND_INT,            /* number */
    KIND_BOOL,           /* number */
    KIND_ENUM,           /* number */
    KIND_FLOAT,          /* real */
    KIND_STRING,         /* text */
    KIND_CONFIG,         /* text: any bytes, often JSON */
    KIND_VERBATIM,       /* text: HLO text that is not understood */
    KIND_INTS,           /* ints */
    KIND_BOOLS,          /* ints */
    KIND_ENUMS,          /* ints */
    KIND_INT_LISTS,      /* lists */
    KIND_WINDOW,         /* window */
    KIND_PADDING,        /* padding */
    KIND_SLICE,          /* slice */
    KIND_DIM_LABELS,     /* labels */
    KIND_COMPUTATION,    /* computation */
    KIND_COMPUTATIONS,   /* computations */
    KIND_SHAPE,          /* shape */
    KIND_SHAPES,         /* shape: a tuple of them */
    KIND_SIGNATURE,      /* signature */
    KIND_LITERAL,        /* literal */
    KIND_SHARDING,       /* sharding */
    KIND_DOMAIN,         /* domain */
    KIND_REPLICA_GROUPS, /* groups */
    KIND_OUTPUT_ALIASES, /* aliases */
    KIND_INPUT_ALIASES,  /* aliases */
    KIND_DONORS,         /* aliases */
    KIND_PAIRS,          /* pairs */
    KIND_METADATA,       /* metadata */
    KIND_ACCURACY,       /* accuracy */
    KIND_SPARSITY,       /* sparsity */
    KIND_STATISTICS,     /* statistics */
    KIND_ORIGIN,         /* origin */
    KIND_RECOVERIES,     /* recoveries */
    KIND_WATCHES,        /* watches */
    KIND_COUNT
} AttrKind;

typedef enum {
    ATTR_NONE,
#define ATTR(id, ...) ATTR_##id,
#include "ir/attr.def"
#undef ATTR
    ATTR_COUNT
} AttrId;

typedef struct {
    Str name;
    AttrKind kind;
    int64_t fallback;         /* An absent number reads as this; any other kind, as empty. */
    const char *const *names; /* Ends with NULL. */
    bool is_note;
} AttrInfo;

extern const AttrInfo attr_table[ATTR_COUNT];

/* How an opcode takes an attribute. */
typedef enum {
    MODE_OPTIONAL, /* Its fallback is neither stored nor printed. */
    MODE_KEPT,     /* Optional, and stored and printed if it was given at all. */
    MODE_SHOWN,    /* Optional, and printed even when absent. */
    MODE_NEEDED,
} AttrMode;

/* A row of these ends with ATTR_NONE, and is in print order. */
typedef struct {
    uint8_t id, mode;
} AttrSlot;

const AttrSlot *attr_slot(const AttrSlot *row, AttrId id); /* NULL if the row lacks it. */

typedef struct {
    AttrId id;
    Span span; /* Of name=value; empty if it was not read from text. */
    AttrValue value;
} Attr;

/* Sorted by id. The array is never changed in place, so copying the struct copies the list. */
typedef SLICE(Attr) Attrs;

static inline const Attr *attrs_find(Attrs attrs, AttrId id)
{
    for (int64_t i = 0; i < attrs.count; i++)
        if (attrs.at[i].id == id)
            return &attrs.at[i];
    return NULL;
}

AttrValue attrs_get(Attrs attrs, AttrId id);
Attrs attrs_with(Arena *arena, Attrs attrs, Attr attr);
Attrs attrs_without(Arena *arena, Attrs attrs, AttrId id);

/* Whether storing it would say no more than leaving it out. */
bool attr_is_redundant(AttrSlot slot, AttrValue value);

/* These work across modules, but for computations: those are equal only if they are the same
 * object, and add nothing to a hash. */
bool attr_equal(AttrId id, AttrValue a, AttrValue b);
uint64_t attr_hash(AttrId id, AttrValue value);

/* The computations that an attribute names: none unless its kind is COMPUTATION or COMPUTATIONS. */
Computations attr_callees(const Attr *attr);

/* The value of a frontend attribute; `at` is NULL if the key is absent. */
Str pairs_get(Pairs pairs, const char *key);
