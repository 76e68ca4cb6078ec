/* The property that the fuzzer and a unit test check on any bytes at all. */
#pragma once

#include "base/file.h"
#include "stablehlo/stablehlo.h"
#include "verify/round_trip.h"

static inline const char *translation_fault(const Module *m, Diags *diags)
{
    Buf text = {0};
    bool read;
    module_print(&text, m, (PrintOptions){0});
    const char *fault = round_trip_fault(buf_view(&text), &read);
    if (!read)
        fault = "its HLO is refused";
    if (module_verify(m, VERIFY_SHAPES, diags) && !stablehlo_print(&text, m, diags) &&
        !diags->errors)
        fault = "the printer fails with no message";
    buf_free(&text);
    return fault;
}

/* What is accepted is HLO that reads back. If it is valid, it prints as StableHLO or is refused
 * with a message. Returns NULL, or what went wrong. */
static inline const char *reading_fault(Str bytes, Diags *diags)
{
    Source source;
    source_from_text(&source, "input", bytes, diags);
    stablehlo_recognize(&source);
    Module *m = stablehlo_read(&source, diags);
    const char *fault = !m != (diags->errors > 0) ? "the result and the errors disagree"
                        : m                       ? translation_fault(m, diags)
                                                  : NULL;
    module_free(m);
    source_free(&source);
    return fault;
}
