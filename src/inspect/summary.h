/* A diff in a few lines: lost donations, the causes of the changes, and what they cost. */
#pragma once

#include "inspect/diff.h"

/* Prints nothing if there are no changes. `blind` is what the diff was made with. Cost is left out
 * unless both modules are valid. */
void summary_print(Buf *out, const Diff *diff, const Blindness *blind);

/* The same for a comment on a pull request, with the changes themselves folded away. */
void summary_print_markdown(Buf *out, const Diff *diff, const Blindness *blind,
                            const char *const paths[SIDES]);
