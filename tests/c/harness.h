/* What the stress tests share. Each defines check_problem(). Usage: PROGRAM N_PROBLEMS */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bvd.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define PICK(array) (array)[below(LENGTH(array))]
#define CHECK(condition)                                                              \
    do {                                                                              \
        if (!(condition)) {                                                           \
            fprintf(stderr, "problem %d, line %d: %s\n", seed, __LINE__, #condition); \
            exit(1);                                                                  \
        }                                                                             \
    } while (0)

static int seed;
static uint64_t state;

static size_t below(size_t limit) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(state >> 33) % limit;
}

static inline bool near(double a, double b) { return fabs(a - b) < 1e-10; }

static inline bvd_examples new_examples(size_t n, size_t width) {
    const size_t size = n * sizeof(double), labels = n * sizeof(int32_t);
    return (bvd_examples){
        malloc(size),   malloc(size),   malloc(size),         malloc(size),
        malloc(size),   malloc(size),   malloc(size),         malloc(size),
        malloc(labels), malloc(labels), malloc(size),         malloc(size),
        malloc(n),      malloc(n),      malloc(size * width), malloc(size * width)};
}

static inline void free_examples(bvd_examples e) {
    void *arrays[] = {e.loss,
                      e.noise,
                      e.bias,
                      e.variance,
                      e.noise_effect,
                      e.net_variance,
                      e.c1,
                      e.c2,
                      e.main_label,
                      e.optimal_label,
                      e.variance_on_unbiased,
                      e.margin,
                      e.order_correct,
                      e.tied,
                      e.main_values,
                      e.optimal_values};
    for (size_t a = 0; a < LENGTH(arrays); a++) free(arrays[a]);
}

static void check_problem(void);

int main(int argc, char **argv) {
    const int n_problems = argc > 1 ? atoi(argv[1]) : 100;
    for (seed = 0; seed < n_problems; seed++) {
        state = (uint64_t)seed * 0x9e3779b97f4a7c15u;
        check_problem();
    }
    printf("%d problems agree, up to instruction set %d\n", n_problems, (int)bvd_isa_best());
    return 0;
}
