/* The register tile of cpu-quantised, which decodes a panel of weights as it multiplies. */
#ifndef EK_BACKEND_CPU_CODED_H
#define EK_BACKEND_CPU_CODED_H

#include "backend/generators/cpu/products.h"
#include "passes/solvers/cpu/quantised.h"

/* Scales and zero points go by about so many times more slowly than codes. */
enum { EK_SCALES_APART = 8 };

/* One generator's state. */
typedef struct ek_decoder {
    const ek_contraction *c;
    ek_decoding d;
    ek_point item; /* has the indices of the batch */

    /* On the stack: [row][row_bytes], for dots [row][segment][fact], and [row][panel]. */
    LLVMValueRef staged, facts, totals;

    /* Dots multiply unsigned bytes by signed ones, so a side may need its top bit flipped. */
    bool flips_lhs, flips_rhs;
} ek_decoder;

/* A loop over the segments of k, which sets all of its indices but the last. */
typedef struct ek_segments {
    LLVMValueRef number;
    LLVMValueRef line; /* the position in k at which the last index is 0 */
    ek_span span;      /* of the last index */
    ek_runs runs;
    ek_blocks blocks;
} ek_segments;

ek_segments ek_segments_begin(ek_emitter *e, const ek_decoder *t, ek_point *point);
void ek_segments_end(ek_emitter *e, ek_segments *segments);

LLVMValueRef ek_decoder_staged(ek_emitter *e, const ek_decoder *t, LLVMValueRef row,
                               LLVMValueRef k);
LLVMValueRef ek_decoder_fact(ek_emitter *e, const ek_decoder *t, LLVMValueRef row,
                             const ek_segments *segment, int fact);

/* The zero point of a side's bytes as they are multiplied. */
const ek_expr *ek_flipped_zero(ek_module *m, const ek_coding *coding, bool flips);

/* Sets `totals` to `height` staged rows from `row` on, times the panel that starts at `column`. */
void ek_decoder_multiply(ek_emitter *e, const ek_decoder *t, LLVMValueRef row, int height,
                         LLVMValueRef column);

#endif
