/* The printer's state, shared by its files. */
#pragma once

#include "ir/frames.h"
#include "text/syntax.h"

typedef struct {
    Buf *out;
    PrintOptions options;
    const LiveFrames *frames; /* NULL leaves stack_frame_id as it is. */
    Map *starts;              /* For async_start_of; may be NULL. */
    int depth;                /* Of computations printed inline. */
    const int *positions;     /* By id, within one of those. */
} Printer;

static inline bool printer_is(const Printer *p, PrintStyle style)
{
    return p->options.style == style;
}

/* Whether the style has %, signatures, metadata and control edges. */
static inline bool printer_is_full(const Printer *p)
{
    return printer_is(p, STYLE_DEFAULT) || printer_is(p, STYLE_2018);
}

/* print_instr.c */
void printer_instr(Printer *p, const Instr *in);

/* printer.c. A name gets its % if `marked`, or if it would not read back without. */
void name_print(Buf *out, const char *name, bool marked);
void unknown_print(Buf *out, Str attributes);
void printer_callee(Printer *p, const Computation *c);

/* stack_frames.c */
void stack_frames_print(Buf *out, const StackFrames *tables);
