/* The kernels for AVX-512. */
#include "tile.h"

#ifdef __x86_64__
#define VECTOR_BYTES 64
#define TARGET "avx2,bmi2,avx512bw,avx512dq,avx512vl"
#define KERNEL_TABLE bvd_kernels_avx512
#include "kernels/table.h"
#endif
