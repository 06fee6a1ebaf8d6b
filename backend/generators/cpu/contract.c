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
#include "backend/generators/cpu/grid.h"
#include "backend/generators/cpu/operands.h"
#include "backend/generators/cpu/prefetch.h"
#include "backend/generators/cpu/products.h"

/* One tile's rows, on their way past a block's panels. */
typedef struct strip {
    const ek_blocking *b;
    const ek_panels *rhs;
    ek_span rows;
    ek_tile_rows lhs;
    LLVMValueRef tiles_left; /* this one, and those after it in the block */
    LLVMValueRef sums;       /* [row][block_n] */
} strip;

/* The epilogue, straight from the registers. Rows past the last store its values again. */
static void finish_tile(ek_emitter *e, const strip *s, const ek_tile *tile, LLVMValueRef column)
{
    const ek_blocking *b = s->b;
    int lanes = b->tiling.lanes;
    ek_point point = b->point;

    point.lanes = lanes;
    point.along = ek_axes_last(&b->c->n);
    point.aligned = true;
    for (int r = 0; r < tile->shape.rows; r++) {
        ek_point_place(e, &point, &b->c->m, ek_strip_row(e, &b->tiling, &s->rows, r));
        for (int v = 0; v < tile->shape.vectors; v++) {
            int left = tile->shape.columns - v * lanes;

            point.indices[point.along] = ek_add(e, column, ek_int(e, (int64_t)v * lanes));
            point.active = left < lanes ? ek_first_lanes(e, ek_int(e, left), lanes) : NULL;
            point.reduced[0] = ek_get(e, tile->totals[r][v]);
            ek_emit_stores(e, &point, &e->kernel->sweeps.items[1]);
        }
    }
}

/* One tile can prefetch only part of a panel's successor, so the last few of a block share it. */
static LLVMValueRef start_ahead(ek_emitter *e, const strip *s, const ek_tile_run *run)
{
    const ek_tiling *t = &s->b->tiling;

    if (ek_tiling_streams(t))
        return ek_variable(e, ek_emit_address(e, run->panel, EK_U8, ek_int(e, EK_STREAM_AHEAD)));

    int per_step = EK_MAX(run->lines_ahead * e->target->cpu->line_bytes /
                              ek_dtype_bytes(s->rhs->dtype) / t->unroll,
                          1);
    LLVMValueRef parts = ek_int(e, (t->panel - 1) / per_step + 1);
    LLVMValueRef part = ek_sub(e, parts, ek_min(e, s->tiles_left, parts));
    LLVMValueRef offset = ek_scale(e, ek_mul(e, part, ek_span_length(e, &s->b->depth)), per_step);

    return ek_variable(
        e, ek_emit_address(e, run->panel, s->rhs->dtype, ek_add(e, s->rhs->onward, offset)));
}

static void multiply_runs(ek_emitter *e, const strip *s, const ek_tile *tile, ek_tile_run run,
                          LLVMValueRef panel_number)
{
    LLVMValueRef next = ek_variable(e, run.panel);
    ek_span all = ek_span_all(e, s->lhs.run_count);
    ek_blocks runs = ek_blocks_begin(e, &all, s->lhs.pointers ? s->b->tiling.runs : 1, 1);

    ek_lhs_describe(e, s->b, &s->lhs, runs.span.start, panel_number, &run);
    run.panel = ek_get(e, next);
    ek_tile_multiply(e, tile, &run);
    ek_set(e, next,
           ek_emit_address(e, run.panel, run.panel_dtype,
                           ek_scale(e, run.length, s->b->tiling.panel)));
    ek_blocks_end(e, &runs);
}

/* Each block of k sums from 0 and then joins the earlier ones, which keeps a long sum accurate. */
static void multiply_panels(ek_emitter *e, const strip *s)
{
    const ek_blocking *b = s->b;
    const ek_tiling *t = &b->tiling;
    LLVMValueRef columns = ek_span_length(e, &b->columns), width = ek_int(e, t->panel);
    ek_loop panels = ek_loop_begin(e, ek_int(e, 0), ek_ceil_div(e, columns, width), ek_int(e, 1));
    LLVMValueRef column = ek_mul(e, panels.counter, width);
    ek_tile_run run = {.panel = ek_emit_address(e, s->rhs->start, s->rhs->dtype,
                                                ek_mul(e, panels.counter, s->rhs->stride)),
                       .panel_dtype = s->rhs->dtype,
                       .lines_ahead = ek_tiling_lines_ahead(t, e->target->cpu, s->rhs->dtype)};

    if (s->rhs->onward)
        run.ahead = start_ahead(e, s, &run);
    for (ek_tile tile = ek_tile_of(t, ek_span_length(e, &s->rows), ek_sub(e, columns, column));
         ek_tile_next_shape(e, &tile);) {
        multiply_runs(e, s, &tile, run, panels.counter);
        if (t->finishes_early)
            finish_tile(e, s, &tile, ek_add(e, b->columns.start, column));
        else
            ek_tile_save(e, &tile, ek_emit_address(e, s->sums, t->dtype, column), t->block_n,
                         t->splits_k ? ek_less(e, ek_int(e, 0), b->depth.start) : NULL);
    }
    ek_loop_end(e, &panels);
}

static void run_block(ek_emitter *e, const ek_blocking *b, const ek_span *tiles, LLVMValueRef sums)
{
    const ek_tiling *t = &b->tiling;
    ek_panels rhs = ek_rhs_fetch(e, b);

    ek_lhs_begin_block(e, b);

    ek_loop tile = ek_loop_begin(e, tiles->start, tiles->stop, ek_int(e, 1));
    LLVMValueRef offset = ek_scale(e, ek_sub(e, tile.counter, tiles->start),
                                   t->splits_k ? (int64_t)t->rows * t->block_n : 0);
    strip s = {.b = b,
               .rhs = &rhs,
               .rows = ek_tile_span(e, t, tile.counter),
               .tiles_left = ek_sub(e, tiles->stop, tile.counter),
               .sums = ek_emit_address(e, sums, t->dtype, offset)};

    s.lhs = ek_lhs_fetch(e, b, &s.rows);
    multiply_panels(e, &s);
    if (!t->finishes_early) {
        ek_branch last = ek_if(
            e, t->splits_k ? LLVMBuildICmp(e->builder, LLVMIntEQ, b->depth.stop, b->k, "") : NULL);

        ek_run_epilogue(e, &b->point, &s.rows, &b->columns, s.sums, t->block_n);
        ek_end_if(e, &last);
    }
    ek_loop_end(e, &tile);
}

static void run_blocks(ek_emitter *e, ek_blocking *b, const ek_share *share)
{
    const ek_tiling *t = &b->tiling;
    const ek_size *k = b->c->k.points;
    LLVMValueRef sums = ek_stack_array(e, ek_held_type(e, t->dtype, 1), t->sums_count);

    /* An empty sum still has one block, so that its epilogue runs. */
    const ek_size *steps = t->splits_k ? ek_size_max(e->cx, k, ek_size_constant(e->cx, 1)) : k;
    ek_span depth = ek_span_all(e, ek_emit_size(e, NULL, steps));
    ek_blocks along_n = ek_blocks_begin(e, &share->columns, t->n->range.high, t->block_n);
    ek_blocks along_m = ek_blocks_begin(e, &share->tiles, INT64_MAX, t->block_m / t->rows);
    ek_blocks along_k = ek_blocks_begin(e, &depth, k->range.high, t->block_k);

    b->columns = along_n.span;
    b->depth = along_k.span;
    if (t->splits_k)
        b->depth.stop = ek_min(e, b->depth.stop, b->k);
    run_block(e, b, &along_m.span, sums);
    ek_blocks_end(e, &along_k);
    ek_blocks_end(e, &along_m);
    ek_blocks_end(e, &along_n);
}

static ek_span block_span(ek_emitter *e, LLVMValueRef number, int size, LLVMValueRef extent)
{
    LLVMValueRef start = ek_scale(e, number, size);

    return (ek_span){.start = start,
                     .stop = ek_min(e, ek_add(e, start, ek_int(e, size)), extent),
                     .multiple = size};
}

/* Threads share the blocks of the rhs. */
static void run_staging(ek_emitter *e, ek_blocking *b)
{
    const ek_tiling *t = &b->tiling;
    LLVMValueRef across = ek_ceil_div(e, b->n, ek_int(e, t->block_n));
    LLVMValueRef each = ek_mul(e, across, ek_ceil_div(e, b->k, ek_int(e, t->block_k)));
    LLVMValueRef start, stop;

    ek_emit_share(e, ek_mul(e, ek_emit_size(e, NULL, b->c->batch.points), each), &start, &stop);

    ek_loop blocks = ek_loop_begin(e, start, stop, ek_int(e, 1));
    LLVMValueRef block = ek_rem(e, blocks.counter, each);

    b->batch = ek_div(e, blocks.counter, each);
    b->columns = block_span(e, ek_rem(e, block, across), t->block_n, b->n);
    b->depth = block_span(e, ek_div(e, block, across), t->block_k, b->k);
    ek_point_place(e, &b->point, &b->c->batch, b->batch);
    ek_rhs_stage(e, b);
    ek_loop_end(e, &blocks);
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

    ek_operands_prepare(e, &b);
    if (e->stage < e->solution->stage_count - 1) {
        run_staging(e, &b);
        return;
    }

    ek_share share = ek_share_begin(e, &b.tiling, &c->batch, &b.point);

    b.batch = share.item;
    run_blocks(e, &b, &share);
    ek_share_end(e, &share);
}
