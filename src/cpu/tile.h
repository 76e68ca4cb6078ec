/* Squares for a kernel that transposes. */
#pragma once

#include "kernel/lower.h"

/* Where the innermost loop reads across rows that an outer loop reads along, cuts both into steps
 * of one vector, and puts the two short loops innermost:
 *
 *     for i, j: y[i,j] = x[j,i]    becomes    for I, J, i < 16, j < 16: y[I+i,J+j] = x[J+j,I+i]
 *
 * Each square is then loaded by rows and transposed in registers. A last square that would stick
 * out steps back, which a kernel that works `in_place` cannot allow. */
void nest_tile(Nest *nest, int vector_bytes, bool in_place);
