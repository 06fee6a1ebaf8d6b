/*
 * cpu-contract. Each thread takes a rectangle of tiles, and needs nothing from the others:
 *
 *     for each block of n, block of m and block of k
 *         fetch the rhs as panels, which then stay in L2
 *         for each tile's rows in the block of m
 *             fetch them from the lhs; they stay in L1
 *             multiply them by each panel
 *             after the last block of k, run the epilogue along them
 *
 * The order of a sum depends on `block_k` alone, so any division of the tiles gives the same bits.
 */
#include "backend/generators/cpu/tile.h"

/* Fetching a column of the rhs costs about as much as multiplying it by so many rows, and so on. */
enum { FETCH_IN_ROWS = 12, FETCH_IN_COLUMNS = 8 };

static void run_epilogue(ek_emitter *e, const ek_blocking *b, const ek_span *rows,
                         LLVMValueRef sums)
{
    const ek_tiling *t = &b->tiling;
    ek_lines lines = ek_lines_of(e, &b->c->n, 1);
    ek_point line = b->point;
    ek_runs runs = ek_runs_begin(e, &line, &lines, &b->columns);
    ek_points row = ek_points_begin(e, &line, &b->c->m, rows);
    LLVMValueRef offset = ek_add(e, ek_scale(e, ek_sub(e, row.position, rows->start), t->block_n),
                                 ek_sub(e, runs.run.position, b->columns.start));
    LLVMValueRef start = ek_emit_address(e, sums, t->dtype, offset);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, t->lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &line, 0);

        point.reduced[0] = ek_read(e, ek_held_type(e, t->dtype, point.lanes),
                                   ek_emit_address(e, start, t->dtype, v.offset));
        ek_emit_stores(e, &point, &e->kernel->sweeps.items[1]);
    }
    ek_points_end(e, &row);
    ek_runs_end(e, &runs);
}

/* `tiles` are numbered along m, which has `tile_count` of them. */
static void run_block(ek_emitter *e, const ek_blocking *b, const ek_span *tiles,
                      LLVMValueRef tile_count, LLVMValueRef block_sums)
{
    const ek_tiling *t = &b->tiling;
    ek_panels rhs = ek_rhs_fetch(e, b);
    ek_loop tile = ek_loop_begin(e, tiles->start, tiles->stop, ek_int(e, 1));
    ek_span rows = ek_span_part(e, b->m, tile.counter, tile_count);
    ek_tile_rows lhs = ek_lhs_fetch(e, b, &rows);
    LLVMValueRef offset = ek_scale(e, ek_sub(e, tile.counter, tiles->start),
                                   t->splits_k ? (int64_t)t->rows * t->block_n : 0);
    LLVMValueRef sums = ek_emit_address(e, block_sums, t->dtype, offset);

    ek_tiles_multiply(e, b, &lhs, &rhs, ek_span_length(e, &rows),
                      ek_sub(e, tiles->stop, tile.counter), sums);

    ek_branch last = ek_if(
        e, t->splits_k ? LLVMBuildICmp(e->builder, LLVMIntEQ, b->depth.stop, b->k, "") : NULL);

    run_epilogue(e, b, &rows, sums);
    ek_end_if(e, &last);
    ek_loop_end(e, &tile);
}

static LLVMValueRef at_least_one(ek_emitter *e, const ek_size *size)
{
    return ek_emit_size(e, NULL, ek_size_max(e->cx, size, ek_size_constant(e->cx, 1)));
}

static void run_blocks(ek_emitter *e, ek_blocking *b, const ek_span *tiles, LLVMValueRef tile_count,
                       const ek_span *columns)
{
    const ek_tiling *t = &b->tiling;
    LLVMValueRef sums = ek_stack_array(e, ek_held_type(e, t->dtype, 1), t->sums_count);

    /* An empty sum still has one block, so that its epilogue runs. */
    ek_span depth = ek_span_all(e, t->splits_k ? at_least_one(e, b->c->k.points) : b->k);
    ek_blocks along_n = ek_blocks_begin(e, columns, b->c->n.points->range.high, t->block_n);
    ek_blocks along_m = ek_blocks_begin(e, tiles, INT64_MAX, t->block_m / t->rows);
    ek_blocks along_k = ek_blocks_begin(e, &depth, b->c->k.points->range.high, t->block_k);

    b->columns = along_n.span;
    b->depth = along_k.span;
    if (t->splits_k)
        b->depth.stop = ek_min(e, b->depth.stop, b->k);
    run_block(e, b, &along_m.span, tile_count, sums);
    ek_blocks_end(e, &along_k);
    ek_blocks_end(e, &along_m);
    ek_blocks_end(e, &along_n);
}

/*
 * Threads form a grid. Returns how many of them stand along n: the divisor of their number that
 * leaves the busiest with the least to multiply and to fetch.
 */
static LLVMValueRef choose_grid(ek_emitter *e, const ek_tiling *t, LLVMValueRef tiles,
                                LLVMValueRef tiles_per_item, LLVMValueRef panels)
{
    LLVMValueRef one = ek_int(e, 1);
    LLVMValueRef best = ek_variable(e, one), least = ek_variable(e, ek_int(e, INT64_MAX));
    ek_loop across = ek_loop_begin(e, one, ek_add(e, e->threads, one), one);
    ek_branch divides = ek_if(e, ek_less(e, ek_rem(e, e->threads, across.counter), one));

    LLVMValueRef own_tiles = ek_ceil_div(e, tiles, ek_div(e, e->threads, across.counter));
    LLVMValueRef own_panels = ek_ceil_div(e, panels, across.counter);
    LLVMValueRef rows =
        ek_add(e, ek_scale(e, own_tiles, t->rows),
               ek_scale(e, ek_ceil_div(e, own_tiles, tiles_per_item), FETCH_IN_ROWS));
    LLVMValueRef columns =
        ek_add(e, ek_scale(e, own_panels, t->panel), ek_int(e, FETCH_IN_COLUMNS));
    LLVMValueRef cost = ek_mul(e, rows, columns);
    ek_branch better = ek_if(e, ek_less(e, cost, ek_get(e, least)));

    ek_set(e, least, cost);
    ek_set(e, best, across.counter);
    ek_end_if(e, &better);
    ek_end_if(e, &divides);
    ek_loop_end(e, &across);
    return ek_get(e, best);
}

void ek_generate_cpu_contract(ek_emitter *e)
{
    const ek_contraction *c = e->kernel->contraction;
    ek_blocking b = {
        .c = c,
        .tiling = ek_tiling_of(e->kernel, e->target, &e->solution->params),
        .m = ek_emit_size(e, NULL, c->m.points),
        .n = ek_emit_size(e, NULL, c->n.points),
        .k = ek_emit_size(e, NULL, c->k.points),
        .point = EK_SCALAR_POINT,
    };
    const ek_tiling *t = &b.tiling;

    /* Each item of the batch is a line of tiles. */
    ek_lines lines = {.outer = c->batch,
                      .along = -1,
                      .extent = ek_size_ceil_div(e->cx, c->m.points, t->rows),
                      .grain = 1};
    LLVMValueRef tile_count = at_least_one(e, lines.extent);
    LLVMValueRef all_tiles = ek_emit_size(e, NULL, ek_lines_positions(e, &lines));
    LLVMValueRef all_panels = ek_ceil_div(e, b.n, ek_int(e, t->panel));
    LLVMValueRef across = choose_grid(e, t, all_tiles, tile_count, all_panels);
    ek_span own_tiles =
        ek_span_part(e, all_tiles, ek_div(e, e->thread, across), ek_div(e, e->threads, across));
    ek_span own_panels = ek_span_part(e, all_panels, ek_rem(e, e->thread, across), across);
    ek_span columns = {.start = ek_min(e, ek_scale(e, own_panels.start, t->panel), b.n),
                       .stop = ek_min(e, ek_scale(e, own_panels.stop, t->panel), b.n),
                       .multiple = t->panel};

    ek_operands_prepare(e, &b);

    ek_runs items = ek_runs_begin(e, &b.point, &lines, &own_tiles);
    ek_span tiles = {.start = items.run.first,
                     .stop = ek_add(e, items.run.first, items.run.length)};

    b.batch = items.run.line;
    run_blocks(e, &b, &tiles, tile_count, &columns);
    ek_runs_end(e, &items);
}
