/* All the kernels, for the instruction set that the including file describes with
 * VECTOR_BYTES, KERNEL_TABLE, COUNTING_TABLE and, unless it is the baseline, TARGET. */
#include "panel.h"

/* Each file builds on those above it. */
// clang-format off
#include "simd/vector.h"
#include "simd/real.h"
#include "simd/numbers.h"
#include "simd/exp_log.h"
#include "simd/convert.h"
#include "simd/transpose.h"
#include "simd/sort.h"

#if VECTOR_BYTES <= 32
#include "counting/table.h"
#endif

#include "losses/all.h"

#include "resampling/draw.h"
#include "resampling/batch.h"
#include "resampling/zero_one.h"
#include "resampling/squared.h"
#include "resampling/losses.h"
// clang-format on

const kernel_table KERNEL_TABLE = {
    VECTOR_BYTES, convert, transpose, &COUNTING_TABLE, measure, draw, resample,
};
