/* Gather and scatter mirror each other, but name their dimension numbers differently. */
#pragma once

#include "ir/attr.h"

/* The attribute that plays each part. */
typedef struct {
    AttrId window;    /* The axes of the result, or of the updates, that run within a slice. */
    AttrId collapsed; /* The operand's axes that a slice leaves out. */
    AttrId index_map; /* The operand's axis for each component of an index. */
    AttrId operand_batch, index_batch;
} IndexingAttrs;

extern const IndexingAttrs gather_attrs, scatter_attrs;
