/* The property that the fuzzer and a unit test check on any bytes at all. */
#pragma once

#include "text/printer.h"
#include "text/reader.h"
#include "verify/verify.h"

/* Reads, verifies and prints. Returns whether the text was a module, and whether a valid one. */
static inline bool reprint(Str text, Buf *out, bool *valid)
{
    Diags diags = {0};
    Module *m = module_parse_text("input.hlo", text, &diags);
    bool read = m;
    assert(read == (diags.errors == 0));
    *valid = m && module_verify(m, VERIFY_SHAPES, &diags);
    if (m)
        module_print(out, m, (PrintOptions){0});
    module_free(m);
    diags_free(&diags);
    return read;
}

/* What is read prints as text that reads back and prints the same, and stays valid if it was.
 * Returns NULL, or what went wrong. `*read` says whether there was anything to check. */
static inline const char *round_trip_fault(Str text, bool *read)
{
    Buf first = {0}, second = {0};
    bool was_valid, is_valid;
    const char *fault = NULL;
    *read = reprint(text, &first, &was_valid);
    if (*read && !reprint(buf_view(&first), &second, &is_valid))
        fault = "the printed text is refused";
    else if (*read && !str_equal(buf_view(&first), buf_view(&second)))
        fault = "the printed text prints differently";
    else if (*read && was_valid && !is_valid)
        fault = "the printed text does not verify";
    buf_free(&first);
    buf_free(&second);
    return fault;
}
