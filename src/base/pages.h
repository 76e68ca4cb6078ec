/* Huge pages. Memory that is filled once, as a module's is, takes longer to fault in by small pages
 * than to fill. Where the system has no huge ones, what is never touched still costs nothing. */
#pragma once

#include "base/common.h"

/* From the second size on, clearing a whole huge page is quicker than faulting in small ones. */
enum { HUGE_PAGE_BYTES = 2 << 20, WORTH_A_HUGE_PAGE = 256 << 10 };

static inline size_t whole_huge_pages(size_t bytes)
{
    return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}
