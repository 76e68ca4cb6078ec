/* The kernels for any machine: SSE2 on x86-64, NEON on AArch64. */
#define VARIANT_INSTALL variant_install_portable
#define LANES_32 4
#define LANES_64 2
#include "runtime/variant.h"
