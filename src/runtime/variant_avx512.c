/* The kernels for AVX-512. */
#define VARIANT_INSTALL variant_install_avx512
#define LANES_32 16
#define LANES_64 8
#include "runtime/variant.h"
