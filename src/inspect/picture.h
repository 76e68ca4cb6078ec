/* Drawings of a module: Graphviz's DOT, and a web page that needs nothing else. */
#pragma once

#include "ir/module.h"

/* `(PictureOptions){0}` is the whole module, which for DOT must be small. */
typedef struct {
    const char *focus; /* An instruction, a computation, a scope, or FILE:LINE. */
    int64_t radius;    /* Edges to follow from that instruction; 0 is the default. */
} PictureOptions;

/* The module must be normal and verified. Each returns false after adding an error. */
bool picture_print_dot(Buf *out, const Module *m, PictureOptions options, Diags *diags);
bool picture_print_html(Buf *out, const Module *m, PictureOptions options, Diags *diags);
