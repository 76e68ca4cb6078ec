/* From the IR to HLO text, byte for byte as XLA prints it. Safe on unverified modules. */
#pragma once

#include "base/file.h"
#include "ir/module.h"

typedef enum {
    STYLE_DEFAULT,
    STYLE_SHORT,     /* No %, and no signatures. */
    STYLE_CANONICAL, /* No names, and computations inline: for comparing, not for reading back. */
    STYLE_2018,      /* Operands have their shapes. */
} PrintStyle;

/* `(PrintOptions){0}` is the default, which loses nothing. */
typedef struct {
    PrintStyle style;
    bool elide_large_constants; /* As `{...}`. */
    bool omit_metadata;
    Writer
        *drain; /* If set, module_print moves its text there as it goes, but for the last of it. */
} PrintOptions;

/* The module must be normal. */
void module_print(Buf *out, const Module *m, PrintOptions options);

/* One line, with no indentation, ROOT or newline. */
void instr_print(Buf *out, const Instr *in, PrintOptions options);

/* What follows `name=`. */
void attr_print(Buf *out, AttrId id, AttrValue value);

/* With its shape, on one line: `f32[2] {1, 2}`, `(s32[] 1, token)`. */
void literal_print(Buf *out, const Literal *l);

/* One element, in text that reads back as the same bits. */
void element_print(Buf *out, Type type, const void *data, int64_t index);
