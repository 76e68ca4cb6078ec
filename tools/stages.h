/* What hlo-opt can print of a module. */
#pragma once

#include "cpu/standalone.h"
#include "inspect/picture.h"

#include "text/printer.h"

typedef struct {
    PrintOptions print;
    PictureOptions picture;
    StandaloneOptions standalone;
} StageOptions;

typedef struct {
    const char *name;
    bool (*print)(Buf *out, const Module *m, const StageOptions *options, Diags *diags);
    bool needs_valid;    /* The module must have been verified. */
    bool needs_disarmed; /* It must have been verified or disarmed. */
    bool needs_backend;  /* It must have been through the CPU backend's passes. */
} Stage;

const Stage *stage_named(const char *name); /* NULL if there is none. */
void stages_print_names(Buf *out);
