#include "cpu/runtime_text.h"

#include "base/embed.h"

EMBED(text_of_lapack_h, "src/runtime/lapack.h");
EMBED(text_of_runtime_h, "src/runtime/runtime.h");
EMBED(text_of_vector_h, "src/runtime/vector.h");
EMBED(text_of_vector_math_h, "src/runtime/vector_math.h");

void runtime_text_append(Buf *out, const char *source)
{
    while (*source) {
        const char *end = strchrnul(source, '\n');
        Str line = {source, end - source + (*end != 0)};
        if (!str_starts_with(line, "#pragma once") && !str_starts_with(line, "#include \""))
            buf_str(out, line);
        source += line.count;
    }
}

void runtime_text_interface(Buf *out)
{
    runtime_text_append(out, text_of_lapack_h);
    runtime_text_append(out, text_of_runtime_h);
}

void runtime_text_vectors(Buf *out, Type type, int lanes, bool with_math)
{
    buf_printf(out, "#define VECTOR_BITS %d\n#define VECTOR_LANES %d\n", type_bits(type), lanes);
    runtime_text_append(out, text_of_vector_h);
    if (with_math)
        runtime_text_append(out, text_of_vector_math_h);
    buf_text(out, "#undef VECTOR_BITS\n#undef VECTOR_LANES\n");
}
