/* A text that was read, and places in it. */
#pragma once

#include "base/str.h"

/* Byte offsets, so a source is under 4 GiB. Lines and columns are derived. */
typedef struct {
    uint32_t begin, end;
} Span;

typedef struct {
    const char *path; /* As messages name it. */
    char *text;       /* Followed by two NULs. NULL if there is nothing to quote. */
    int64_t size;
} Source;

typedef struct {
    const Source *source;
    Span span;
} Place;

#define NOWHERE ((Place){NULL, {0, 0}})

/* Where each line of a source starts, for turning many offsets into line numbers. */
typedef SLICE(uint32_t) LineStarts;

LineStarts source_line_starts(Arena *arena, const Source *source);
int64_t line_at(LineStarts starts, uint32_t offset); /* From 1. */

/* The line of one place, from 1, in time linear in its offset; 0 if it has no text. */
int64_t place_line(Place place);

/* A scanner needs two NULs after its text. To read a part of a source, it borrows the bytes that
 * follow the part, and gives them back before anything else reads the source. */
typedef struct {
    char *at;
    char bytes[2];
} Borrowed;

Borrowed source_borrow_after(Source *source, Span part);
void source_give_back(Borrowed borrowed);
