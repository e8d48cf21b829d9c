/* The kernels for AVX-512. */
#include "kernels.h"

#ifdef __x86_64__
#define VECTOR_BYTES 64
#define TARGET "avx2,bmi2,avx512bw,avx512dq,avx512vl"
#define KERNEL_TABLE bvd_kernels_avx512
/* Short contests are mostly sums across a vector and choices by mask, which are faster in AVX2. */
#define FEW_MODELS_TABLE bvd_kernels_avx2
#include "kernel_table.h"
#endif
