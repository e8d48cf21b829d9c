/* The kernels for AVX-512. */
#include "kernels.h"

#ifdef __x86_64__
#define VECTOR_BYTES 64
#define TARGET "avx2,bmi2,avx512bw,avx512dq,avx512vl"
#define KERNEL_TABLE bvd_kernels_avx512
/* Counting waits on memory, on sums across a vector and on choices by mask, so AVX2 is as fast. */
#define COUNTING_TABLE bvd_counting_avx2
#include "kernel_table.h"
#endif
