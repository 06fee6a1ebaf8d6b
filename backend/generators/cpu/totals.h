/* The running totals of a sweep, in several slots of a vector each. */
#ifndef EK_BACKEND_CPU_TOTALS_H
#define EK_BACKEND_CPU_TOTALS_H

#include "backend/generators/cpu/walk.h"
#include "passes/solvers/cpu/sweeps.h"

/* A long f32 sum moves into f64 after this many terms, which bounds its rounding error. */
enum { EK_TERMS_PER_FLUSH = 512 };

/* They are arrays on the stack, which become registers if every slot is given as a constant. */
typedef struct ek_totals {
    const ek_sweep *sweep;
    int lanes;
    bool flushes;
    LLVMValueRef running[EK_MAX_REDUCTIONS], flushed[EK_MAX_REDUCTIONS]; /* by number */
} ek_totals;

/* `terms` is the most that one lane of one slot can be fed. */
ek_totals ek_totals_of(ek_emitter *e, const ek_sweep *sweep, int lanes, int slots, int64_t terms);

void ek_totals_reset(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot);

/* A step of the sweep at each of `count` points: its reductions, then its stores. */
void ek_totals_step(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot,
                    const ek_point *points, int count);

/* If `flushes`, call this at least every EK_TERMS_PER_FLUSH steps. */
void ek_totals_flush(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot);

/* Puts a slot's results into `point->reduced`. */
void ek_totals_get(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot, ek_point *point);

/*
 * For a first sweep in parts: writes one part's results, from `point->reduced`, for the rows from
 * position `row` on; and sets a slot to the combination of all the parts, in their order.
 */
void ek_part_save(ek_emitter *e, LLVMValueRef part, LLVMValueRef row, const ek_point *point);
void ek_parts_combine(ek_emitter *e, const ek_totals *totals, LLVMValueRef slot, LLVMValueRef row);

/*
 * The body of a stage. Calls `rows` for this thread's share of `count` positions; or, in the first
 * of two stages, for all of them with each of this thread's parts. Otherwise `part` is NULL.
 */
typedef void ek_rows_generator(ek_emitter *e, const ek_span *span, LLVMValueRef part);
void ek_share_rows(ek_emitter *e, const ek_size *count, ek_rows_generator *rows);

/* The positions, out of `count`, that are in `part`; all if that is NULL. */
ek_span ek_part_span(ek_emitter *e, const ek_size *count, LLVMValueRef part);

static inline int64_t ek_cpu_param(const ek_emitter *e, int position)
{
    return e->solution->params.values[position];
}

#endif
