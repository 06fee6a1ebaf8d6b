/* Plans copies that go from memory to LDS without passing through registers. */
#include "passes/solvers/gpu/staging.h"

static bool can_copy(const ek_staging *staging, const ek_operand *operand, ek_dtype staged)
{
    const ek_reading *reading = &staging->reading;
    int bytes = ek_dtype_bytes(staged);
    bool is_plain = reading->packing.panel || operand->value->kind == EK_EXPR_LOAD;
    int points =
        staging->patch_rows * staging->patch_depth * staging->row_repeats * staging->depth_repeats;

    /* Only 16-bit fragments can be transposed as they are read. */
    return is_plain && operand->value->dtype == staged && points >= reading->width &&
           reading->width * bytes == EK_WIDEST_ACCESS && (reading->along_k || bytes == 2);
}

/* A copy cannot transpose, so threads share the tile as they would if its rows were k. */
static ek_staging plan_across(const ek_staging *staging, ek_dtype staged, int threads)
{
    ek_reading turned = staging->reading;

    turned.along_k = true;

    ek_staging s = ek_staging_plan(&turned, staged, staging->depth, staging->rows, threads);

    return (ek_staging){.reading = staging->reading,
                        .rows = s.depth,
                        .depth = s.rows,
                        .patch_rows = s.patch_depth,
                        .patch_depth = s.patch_rows,
                        .row_repeats = s.depth_repeats,
                        .depth_repeats = s.row_repeats,
                        .threads = {s.threads.column, s.threads.row}};
}

void ek_staging_try_copy(ek_staging *staging, const ek_operand *operand, ek_dtype staged,
                         int threads)
{
    if (!can_copy(staging, operand, staged))
        return;
    if (!staging->reading.along_k)
        *staging = plan_across(staging, staged, threads);
    staging->copied = true;
}
