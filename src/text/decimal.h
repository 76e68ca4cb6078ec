/* Numbers in decimal, whatever the locale. */
#pragma once

#include "base/buf.h"

/* Reads a run of digits and moves `*at` past it. False if it overflows. */
bool decimal_read_digits(const char **at, uint64_t *value);

/* Reads `-1.5e3`, `inf` or `nan` and moves `*at` past it. False if there is no number. */
bool decimal_read(const char **at, double *value);

/* As printf's %.*g. */
void decimal_print(Buf *out, double value, int digits);

/* With the few digits that XLA prefers if they read back as the same value, else with all. */
void decimal_print_float(Buf *out, float value);
void decimal_print_double(Buf *out, double value);
