/*
 * Multiplies tiles in LDS. A sum does not care in what order it meets k, so long as both operands
 * agree. So a lane reads a whole chunk of consecutive k, and feeds several instructions from it.
 */
#include "backend/generators/gpu/product.h"

ek_product ek_product_make(ek_emitter *e, const ek_mma_plan *plan)
{
    int count = plan->m.fragments * plan->n.fragments;
    LLVMValueRef zero = LLVMConstNull(ek_held_type(e, plan->op.accumulator, plan->op.d->elements));
    ek_product product = {plan, EK_NEW(e->arena, LLVMValueRef, count)};

    for (int i = 0; i < count; i++)
        product.sums[i] = ek_variable(e, zero);
    return product;
}

/* Elements of k that a lane reads at once. */
static int run_length(const ek_matrix_op *op)
{
    return EK_MAX(op->a->elements, EK_WIDEST_ACCESS / ek_dtype_bytes(op->operand));
}

/* From a fragment of one wave to its next. */
static int pitch(const ek_mma_side *side)
{
    return side->waves * side->fragment;
}

/* Extends a lane's place along one side to a thread's. Waves are numbered as [m][n]. */
static ek_bit_map with_waves(ek_emitter *e, const ek_mma_plan *plan, const ek_mma_side *side,
                             ek_bit_map lanes)
{
    int bit = ek_log2(e->target->gpu->wave);

    for (int above = bit; above < EK_MAP_BITS; above++)
        lanes.images[above] = 0;
    if (side == &plan->m)
        bit += ek_log2(plan->n.waves);
    for (int step = side->fragment; step < pitch(side) && bit < EK_MAP_BITS; step *= 2)
        lanes.images[bit++] = step;
    return lanes;
}

static ek_tile_view thread_view(ek_emitter *e, const ek_mma_plan *plan, const ek_shared_tile *tile,
                                const ek_spread *threads)
{
    return ek_tile_view_at(e, tile,
                           ek_tile_offset(e, tile, threads, ek_emit_thread_id(e), plan->threads));
}

/*
 * For ldmatrix, each eight lanes point to the lines of the block that fills one register of the
 * fragment. Rows here are the tile's, and columns run along k.
 */
static ek_spread block_lines(const ek_mma_plan *plan, const ek_mma_side *side,
                             const ek_shared_tile *tile)
{
    const ek_spread *a = &plan->op.a->element, *b = &plan->op.b->element;
    ek_spread element = side == &plan->n ? *a : (ek_spread){b->column, b->row}, lanes = {0};
    int first = ek_log2(4 / ek_dtype_bytes(plan->op.operand));

    *(tile->by_columns ? &lanes.column : &lanes.row) = (ek_bit_map){{1, 2, 4}};
    for (int bit = 0; bit < 2; bit++) {
        lanes.row.images[3 + bit] = element.row.images[first + bit];
        lanes.column.images[3 + bit] = element.column.images[first + bit];
    }
    return lanes;
}

ek_tile_view ek_product_view(ek_emitter *e, const ek_mma_plan *plan, const ek_mma_side *side,
                             const ek_shared_tile *tile)
{
    if (plan->op.call == EK_CALL_MMA) {
        ek_spread lines = block_lines(plan, side, tile);

        lines.row = with_waves(e, plan, side, lines.row);
        return thread_view(e, plan, tile, &lines);
    }

    const ek_spread *a = &plan->op.a->lane, *b = &plan->op.b->lane;
    const ek_bit_map *along_k = side == &plan->n ? &a->column : &b->row;
    ek_spread threads = {.row = with_waves(e, plan, side, side == &plan->n ? a->row : b->column)};
    int step = run_length(&plan->op);

    for (int bit = 0; bit < EK_MAP_BITS; bit++) {
        if (along_k->images[bit]) {
            threads.column.images[bit] = step;
            step *= 2;
        }
    }
    return thread_view(e, plan, tile, &threads);
}

static LLVMValueRef read_run(ek_emitter *e, const ek_matrix_op *op, const ek_tile_view *view,
                             int row, int k)
{
    if (op->call != EK_CALL_MMA)
        return ek_tile_read(e, view, row, k, run_length(op));

    LLVMValueRef words =
        ek_emit_matrix_load(e, ek_tile_address(e, view, row, k), view->tile->by_columns);
    return LLVMBuildBitCast(e->builder, words, ek_stored_type(e, op->operand, op->a->elements), "");
}

void ek_product_add(ek_emitter *e, const ek_product *product, const ek_tile_view *m,
                    const ek_tile_view *n)
{
    const ek_mma_plan *plan = product->plan;
    const ek_matrix_op *op = &plan->op;
    int run = run_length(op), elements = op->a->elements;
    LLVMValueRef *n_runs = EK_NEW(e->arena, LLVMValueRef, plan->n.fragments);

    for (int k = 0; k < plan->depth; k += run / elements * op->depth) {
        /* Plain arithmetic takes many runs, and the scheduler would hoist the reads of them all. */
        if (op->call == EK_CALL_PLAIN)
            ek_emit_schedule_fence(e);
        for (int j = 0; j < plan->n.fragments; j++)
            n_runs[j] = read_run(e, op, n, j * pitch(&plan->n), k);

        for (int i = 0; i < plan->m.fragments; i++) {
            LLVMValueRef m_run = read_run(e, op, m, i * pitch(&plan->m), k);

            for (int first = 0; first < run; first += elements) {
                LLVMValueRef b = ek_vector_slice(e, m_run, first, elements);
                for (int j = 0; j < plan->n.fragments; j++) {
                    LLVMValueRef a = ek_vector_slice(e, n_runs[j], first, elements);
                    LLVMValueRef sum = product->sums[i * plan->n.fragments + j];
                    ek_set(e, sum, ek_emit_matrix_op(e, op, a, b, ek_get(e, sum)));
                }
            }
        }
    }
}

void ek_product_write(ek_emitter *e, const ek_product *product, int first,
                      const ek_shared_tile *slab)
{
    const ek_mma_plan *plan = product->plan;
    const ek_fragment *d = plan->op.d;
    ek_spread threads = {with_waves(e, plan, &plan->m, d->lane.column),
                         with_waves(e, plan, &plan->n, d->lane.row)};
    ek_tile_view view = thread_view(e, plan, slab, &threads);
    int together = 1; /* elements that are neighbours along n */

    while (together < d->elements && ek_bit_map_apply(&d->element.row, together) == together)
        together *= 2;

    for (int row = 0; row < plan->slab_rows; row += pitch(&plan->m)) {
        int i = (first + row) / pitch(&plan->m);
        for (int j = 0; j < plan->n.fragments; j++) {
            LLVMValueRef sums = ek_get(e, product->sums[i * plan->n.fragments + j]);
            for (int element = 0; element < d->elements; element += together)
                ek_tile_write(e, &view, row + ek_bit_map_apply(&d->element.column, element),
                              j * pitch(&plan->n) + ek_bit_map_apply(&d->element.row, element),
                              ek_vector_slice(e, sums, element, together));
        }
    }
}
