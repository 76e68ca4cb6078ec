/* The runtime's sources as text, for emitted C to carry. */
#pragma once

#include "base/buf.h"

/* Appends a source file without its `#pragma once` and its includes of the project's headers. */
void runtime_text_append(Buf *out, const char *source);

/* Appends runtime/runtime.h. */
void runtime_text_interface(Buf *out);

/* Appends the thread pool and the parts that `uses` (RuntimeUses) names, with every name static,
 * and
 *
 *     static void runtime_install(Runtime *rt);
 *
 * which puts them into a runtime that pool_start made. Their vectors are as wide as the compiler's
 * flags allow. The interface must come before. */
void runtime_text_implementation(Buf *out, unsigned uses);
