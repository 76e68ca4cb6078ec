/* The vector kernels for one kind of machine. A template: define VARIANT_INSTALL as a name for the
 * function that puts them into a Runtime, and LANES_32 and LANES_64 as the number of lanes of each
 * size in a vector. */

#define VECTOR_BITS 32
#define VECTOR_LANES LANES_32
#include "runtime/vector.h"
#include "runtime/vector_convert.h"

#define ELEMENT f32
#include "runtime/contract.h"
#include "runtime/fft.h"
#include "runtime/narrow.h"
#include "runtime/winograd.h"
#undef ELEMENT

#define ELEMENT u32
#include "runtime/contract.h"
#include "runtime/narrow.h"
#undef ELEMENT

#undef VECTOR_BITS
#undef VECTOR_LANES
#define VECTOR_BITS 64
#define VECTOR_LANES LANES_64
#include "runtime/vector.h"

#define ELEMENT f64
#include "runtime/contract.h"
#include "runtime/fft.h"
#undef ELEMENT

/* Few machines multiply vectors of these, so only the narrowest variant has them. */
#if LANES_64 == 2
#define ELEMENT u64
#include "runtime/contract.h"
#undef ELEMENT
#endif

void VARIANT_INSTALL(Runtime *rt);

void VARIANT_INSTALL(Runtime *rt)
{
    rt->contract_f32 = contract_f32;
    rt->contract_f64 = contract_f64;
    rt->contract_u32 = contract_u32;
    rt->contract_narrow_f32 = contract_narrow_f32;
    rt->contract_narrow_u32 = contract_narrow_u32;
    rt->prepack_f32 = prepack_f32;
    rt->prepack_u32 = prepack_u32;
#if LANES_64 == 2
    rt->contract_u64 = contract_u64;
#endif
    rt->winograd_f32 = winograd_f32;
    rt->fft_f32 = fft_f32;
    rt->fft_f64 = fft_f64;
}
