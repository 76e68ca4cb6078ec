/* Line by line differences, for people. */
#pragma once

#include "base/buf.h"

/* Writes the hunks of a unified diff. Long lines and long diffs are cut. */
void text_diff(Buf *out, Str old, Str new);
