/* Measured times, grouped as hlo-stat groups costs. */
#pragma once

#include "exec/profile.h"
#include "inspect/groups.h"

/* A kernel's whole time goes to the instruction that it is best known by. */
void profile_print(Buf *out, InstrTimes times, Grouping grouping);
