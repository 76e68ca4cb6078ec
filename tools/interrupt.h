/* Ctrl-C for the tools that run other programs, and must end those and tidy up first. */
#pragma once

#include <stdatomic.h>

/* From now on SIGINT, SIGTERM and SIGHUP only set the flag that this returns. */
const atomic_bool *interrupt_defer(void);

/* If one of them came, dies of it now. */
void interrupt_resume(void);
