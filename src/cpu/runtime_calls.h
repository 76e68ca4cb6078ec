/* The instructions that kernels leave to the runtime: dot, convolution, sort, topk and fft. */
#pragma once

#include "ir/module.h"

/* Rewrites them into the forms that the runtime takes; run it before fusion. Dots and convolutions
 * come to have one element type of 32 or 64 bits, between converts (complex ones become real ones);
 * a convolution's padding becomes a pad; and a dot too small to be worth a call becomes a multiply
 * and a reduce. Returns whether anything changed. */
bool runtime_calls_prepare(Module *m);
