/* The `upgrade` pass. Unlike other passes it also runs on modules that do not verify, since many
 * old ones do not: a rewrite checks what it relies on, and otherwise leaves the instruction. */
#pragma once

#include "passes/pass.h"

/* Rewrites a transfer of an older form; a start takes its dones along. */
bool upgrade_transfer(PassContext *cx, Instr *in);
