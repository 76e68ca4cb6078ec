/* The kernels for AVX2 with FMA. */
#define VARIANT_INSTALL variant_install_avx2
#define LANES_32 8
#define LANES_64 4
#include "runtime/variant.h"
