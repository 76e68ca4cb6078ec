/* The runtime's sources as text, for emitted C to carry. */
#pragma once

#include "base/buf.h"
#include "ir/type.h"

/* Appends a source file without its `#pragma once` and its includes of the project's headers. */
void runtime_text_append(Buf *out, const char *source);

/* Appends runtime/runtime.h. */
void runtime_text_interface(Buf *out);

/* Appends runtime/vector.h for `lanes` (a power of 2) of f32 or f64, and if `with_math`, also
 * runtime/vector_math.h. Once per type and lane count in a unit. */
void runtime_text_vectors(Buf *out, Type type, int lanes, bool with_math);
