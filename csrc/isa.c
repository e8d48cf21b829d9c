/* The choice of instruction set, at run time. */
#include "kernels.h"

const kernel_table *bvd_kernels(bvd_isa isa) {
#ifdef __x86_64__
    /* These builtins also check that the operating system saves the registers. */
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (isa == BVD_ISA_AVX2 && avx2) return &bvd_kernels_avx2;
    if (isa == BVD_ISA_AVX512 && avx512) return &bvd_kernels_avx512;
#endif
    return isa == BVD_ISA_BASELINE ? &bvd_kernels_baseline : NULL;
}

bool bvd_isa_supported(bvd_isa isa) { return bvd_kernels(isa) != NULL; }

bvd_isa bvd_isa_best(void) {
    if (bvd_isa_supported(BVD_ISA_AVX512)) return BVD_ISA_AVX512;
    return bvd_isa_supported(BVD_ISA_AVX2) ? BVD_ISA_AVX2 : BVD_ISA_BASELINE;
}
