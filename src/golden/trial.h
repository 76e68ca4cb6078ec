/* One case while it runs. */
#pragma once

#include "golden/suite.h"
#include "interp/tensor.h"

#include <pthread.h>

/* With `update`, only the first case to name a golden may rewrite it, and the rest compare. */
typedef struct {
    pthread_mutex_t lock;
    Arena arena;
    Map claimed;
} Claims;

typedef struct {
    const Case *test;
    const SuiteOptions *options;
    Claims *claims;
    Outcome *outcome;
    Arena *arena;
    Diags diags; /* They end up in the outcome's details. */
    double deadline;
    const char *scratch; /* $tmp */
    Process process;     /* The case's command. */
    Module *module;      /* What it printed, while that is checked. */
    const Stats *stats;  /* Likewise its figures. */
    Tensor *result;      /* Likewise one array that this computed. */
} Trial;

/* Runs the command and checks what it did. */
void trial_run(Trial *t);

/* The part of that which reads the command's output as a module. */
void trial_check_module(Trial *t);

/* Runs a program in the case's folder, in the time that is left. */
bool trial_spawn(Trial *t, Process *p);

/* Fails the case, for a reason of one line. More may be added to the details. Returns false. */
bool trial_fail(Trial *t, const char *format, ...) PRINTF_LIKE(2);

/* Fails the case for the first of its diagnostics. */
bool trial_fail_for_diags(Trial *t);

/* Adds the start of what a program wrote to the details. */
void trial_quote(Trial *t, Str text);

/* A path of the manifest, as this process sees it. */
const char *trial_path(Trial *t, const char *path);

/* Says whether a golden file's bytes agree with what the case produced. If not, it explains. */
typedef bool Agrees(Trial *t, const Source *golden, Str actual, Buf *explanation);

/* Compares with a golden file or, with `update`, rewrites it if they do not agree. */
bool trial_compare(Trial *t, const char *path, const char *what, Str actual, Agrees *agrees);
