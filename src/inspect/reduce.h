/* Shrinks a module for as long as a test finds it interesting. */
#pragma once

#include "ir/module.h"

typedef enum { CANDIDATE_REJECTED, CANDIDATE_ACCEPTED, REDUCTION_STOPPED } Judgement;

typedef struct {
    /* Each candidate is smaller than the last one accepted, and is judged only once. */
    Judgement (*judge)(void *user, const Module *candidate, Str text);
    void *user;
    bool allow_invalid; /* Otherwise only candidates that verify are judged. */
} ReduceOptions;

/* The result is the last candidate accepted. The module must be normal, and is not changed. */
void module_reduce(const Module *m, ReduceOptions options);
