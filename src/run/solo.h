/* A program that runs on one device with no host, as often as wanted. Unlike a bare Program, it may
 * send to itself, and have collectives whose groups are just that device. */
#pragma once

#include "run/run.h"

typedef struct Solo Solo;

/* As program_new. A module for several devices is an error. */
Solo *solo_new(const Module *m, RunOptions options, Diags *diags);
void solo_free(Solo *solo); /* Accepts NULL. */

const Program *solo_program(const Solo *solo);

/* As program_run; a failure always adds an error. Runs share no state, so threads may run at once.
 */
bool solo_run(const Solo *solo, Tensor *const *inputs, Tensor **outputs, Diags *diags);
