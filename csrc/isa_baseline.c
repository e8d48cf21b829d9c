/* The kernels for what every processor of this kind has: SSE2, NEON or plain C. */
#define VECTOR_BYTES 16
#define KERNEL_TABLE bvd_kernels_baseline
#define COUNTING_TABLE bvd_counting_baseline
#include "kernel_table.h"
