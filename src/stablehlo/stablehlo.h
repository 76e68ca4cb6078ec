/* StableHLO to and from the IR, with no MLIR library.
 *
 * Text and bytecode both decode to one generic tree (tree.h), which one translator turns into HLO
 * of the structure that XLA gives it (translator.h). One table (operation.def) describes each
 * operation to both readers, the translator and the printer. */
#pragma once

#include "ir/module.h"

/* Whether a source starts like MLIR text, MLIR bytecode or the file that jax.export writes. */
bool stablehlo_recognize(const Source *source);

/* Reads any of the three, with the guarantees of module_parse_text. The source must outlive the
 * module. */
Module *stablehlo_read(Source *source, Diags *diags);

/* The same for one part of a text. Bytecode has only one. */
Module *stablehlo_read_span(Source *source, Span part, Diags *diags);

/* Appends a module as StableHLO text. It must be normal and valid. False after adding an error that
 * names an instruction which StableHLO cannot express. */
bool stablehlo_print(Buf *out, const Module *m, Diags *diags);
