/* The kernels for AVX2. */
#include "kernels.h"

#ifdef __x86_64__
#define VECTOR_BYTES 32
#define TARGET "avx2,bmi2"
#define KERNEL_TABLE bvd_kernels_avx2
#define COUNTING_TABLE bvd_counting_avx2
#include "kernel_table.h"
#endif
