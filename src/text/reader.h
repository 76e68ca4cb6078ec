/* From HLO text to the IR. */
#pragma once

#include "ir/module.h"

/* Each returns a normal module that the caller owns, or NULL after adding at least one error. The
 * module is not verified, but every instruction has a shape, the right number of operands and the
 * attributes that its opcode needs. A path of "-" or NULL is standard input. */
Module *module_parse_file(const char *path, Diags *diags);
Module *module_parse_text(const char *path, Str text, Diags *diags);

/* The same for text that a tool printed, whose user may have allowed unknown attributes. */
Module *module_parse_printed(const char *path, Str text, Diags *diags);

/* What would be an error and is only a warning. */
typedef struct {
    bool lenient; /* A wrong shape where text repeats one: on an operand or in a signature. */
    bool allow_unknown_attributes; /* They are kept as text, in ATTR_UNKNOWN. */
} ReadOptions;

/* The same for one part of a source, which must outlive the module. */
Module *module_parse_span(Source *source, Span part, ReadOptions options, Diags *diags);

/* The parts of a source that hold one module each: it is cut at `// -----` lines, and before each
 * further `HloModule` line. */
typedef VEC(Span) Spans;
Spans source_split_modules(Arena *arena, Source *source);

/* Small texts, whose results live in `m`. Each returns NULL or false after adding an error;
 * `what` stands for the file's name in it. */
const Shape *shape_parse(Module *m, const char *what, Str text, Diags *diags);
const Literal *literal_parse(Module *m, const char *what, Str text,
                             Diags *diags); /* f32[2] {1, 2} */
bool attr_parse(Module *m, AttrId id, Str text, AttrValue *value, Diags *diags);
