/* Signals that end a program while it has temporary files or children to clear away first. */
#pragma once

#include <stdatomic.h>

/* For a program's main; the library never calls it. Such signals still end the program at once,
 * but for those that come during a hold. */
void interrupt_catch(void);

/* Until the matching release, a signal only sets the flag that this returns. Holds may nest, and be
 * on several threads. The last release dies of the signal, if one came. */
const atomic_bool *interrupt_hold(void);
void interrupt_release(void);
