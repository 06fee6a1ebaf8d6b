/* What both halves of `cpu-quantised` derive from its parameters. */
#ifndef EK_PASSES_CPU_QUANTISED_H
#define EK_PASSES_CPU_QUANTISED_H

#include "passes/kernel/codes.h"
#include "passes/solvers/cpu/cost.h"

enum { EK_CODED_ROWS, EK_CODED_VECTORS, EK_CODED_BLOCK_M, EK_CODED_DOTS };

enum {
    EK_MOST_CODED_ROWS = 12,
    EK_MOST_CODED_VECTORS = 4,
    EK_DOT_BYTES = 4,
    EK_LONGEST_SEGMENT = 512
};

/* What is staged beside a row's codes, for each segment. */
enum { EK_CODE_SUM, EK_CODE_ZERO, EK_CODE_SCALE, EK_CODE_FACTS };

/* A segment is a run along the last axis of k, with one scale and one zero point on each side. */
typedef struct ek_decoding {
    int lanes, rows, vectors, panel, block_m;
    bool dots; /* both sides stay bytes, and the target multiplies those by fours */
    ek_coding lhs, rhs;

    const ek_size *along; /* the last axis of k */
    int period;           /* steps along it that share a load, as two codes share a byte */
    int64_t segments;     /* in all of k */
    int64_t row_bytes;    /* of the lhs, as it is staged */
} ek_decoding;

/* For parameters that the solver has accepted. */
ek_decoding ek_decoding_of(const ek_kernel *k, const ek_target *t, const ek_params *params);

#endif
