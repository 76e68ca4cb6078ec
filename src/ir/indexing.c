#include "ir/indexing.h"

const IndexingAttrs gather_attrs = {ATTR_OFFSET_DIMS, ATTR_COLLAPSED_SLICE_DIMS,
                                    ATTR_START_INDEX_MAP, ATTR_OPERAND_BATCHING_DIMS,
                                    ATTR_START_BATCHING_DIMS};
const IndexingAttrs scatter_attrs = {ATTR_UPDATE_WINDOW_DIMS, ATTR_INSERTED_WINDOW_DIMS,
                                     ATTR_SCATTER_INDEX_MAP, ATTR_INPUT_BATCHING_DIMS,
                                     ATTR_SCATTER_BATCHING_DIMS};
