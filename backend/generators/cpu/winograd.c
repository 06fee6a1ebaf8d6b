/*
 * cpu-winograd. The rows of its products are squares of pixels. Each thread does, on its stack:
 *
 *     for each block of n, block of squares and block of channels
 *         transform the squares' inputs
 *         for each panel
 *             multiply at each pair of points, with the filter's piece in L1
 *             after the last block of channels, transform the sums and run the epilogue
 */
#include "backend/generators/cpu/grid.h"
#include "backend/generators/cpu/tile.h"
#include "backend/generators/cpu/transforms.h"

/* One generator's state. The spans are the block in hand. */
typedef struct block {
    ek_squares s;
    ek_point point; /* has the indices of the batch */
    LLVMValueRef item, channels;
    ek_span tiles, columns, depth;
    LLVMValueRef inputs, sums;
} block;

static LLVMValueRef at(ek_emitter *e, LLVMValueRef base, LLVMValueRef count, int64_t stride)
{
    return ek_emit_address(e, base, EK_F32, ek_scale(e, count, stride));
}

/* A loop over the block's tiles. In the buffers, each has room for its full height. */
typedef struct strips {
    ek_loop loop;
    ek_span squares;
    LLVMValueRef first_row;
} strips;

static strips strips_begin(ek_emitter *e, const block *b)
{
    strips s = {.loop = ek_loop_begin(e, b->tiles.start, b->tiles.stop, ek_int(e, 1))};

    s.squares = ek_tile_span(e, &b->s.tiling, s.loop.counter);
    s.first_row = ek_scale(e, ek_sub(e, s.loop.counter, b->tiles.start), b->s.tiling.rows);
    return s;
}

typedef void transform(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                       const ek_span *span, LLVMValueRef row);

static void transform_squares(ek_emitter *e, const block *b, transform *one, const ek_span *span,
                              LLVMValueRef rows, int stride)
{
    const ek_axes *axes = &b->s.axes;
    strips s = strips_begin(e, b);
    ek_loop square = ek_loop_begin(e, s.squares.start, s.squares.stop, ek_int(e, 1));
    LLVMValueRef row = ek_add(e, s.first_row, ek_sub(e, square.counter, s.squares.start));
    ek_point corner = b->point;

    ek_point_place(e, &corner, axes, square.counter);
    for (size_t i = axes->count - 2; i < axes->count; i++) {
        LLVMValueRef *index = &corner.indices[axes->items[i]->value];

        *index = ek_scale(e, *index, b->s.side);
    }
    one(e, &b->s, &corner, span, at(e, rows, row, stride));
    ek_loop_end(e, &square);
    ek_loop_end(e, &s.loop);
}

/* Meanwhile the tiles prefetch the filter's piece for the next pair of points. */
static void multiply_panel(ek_emitter *e, const block *b, const ek_span *columns, LLVMValueRef sums)
{
    const ek_contraction *c = e->kernel->contraction;
    const ek_tiling *t = &b->s.tiling;
    int products = b->s.points * b->s.points;
    LLVMValueRef panel = ek_add(
        e, ek_mul(e, b->item, ek_emit_size(e, NULL, ek_size_ceil_div(e->cx, t->n, t->panel))),
        ek_div(e, columns->start, ek_int(e, t->panel)));
    ek_loop product = ek_loop_begin(e, ek_int(e, 0), ek_int(e, products), ek_int(e, 1));
    LLVMValueRef piece = ek_add(e, ek_scale(e, panel, products), product.counter);
    LLVMValueRef inputs = at(e, b->inputs, product.counter, b->s.input_stride);
    ek_tile_run run = {
        .length = ek_span_length(e, &b->depth),
        .multiple = ek_span_multiple(&b->depth, c->k.items[2]->extent),
        .step = 1,
        .panel = at(e, e->buffers[c->rhs.transformed_buffer],
                    ek_add(e, ek_mul(e, piece, b->channels), b->depth.start), t->panel),
        .panel_dtype = EK_F32,
        .lines_ahead = ek_tiling_lines_ahead(t, e->target->cpu, EK_F32),
    };

    run.ahead = ek_variable(e, at(e, run.panel, b->channels, t->panel));

    strips s = strips_begin(e, b);

    for (int r = 0; r < t->rows; r++) {
        LLVMValueRef row = ek_sub(e, ek_strip_row(e, t, &s.squares, r), s.squares.start);

        run.rows[r] = at(e, at(e, inputs, s.first_row, b->s.row_stride), row, b->s.row_stride);
    }
    sums = at(e, at(e, sums, product.counter, b->s.sums_stride), s.first_row, t->panel);
    for (ek_tile tile = ek_tile_of(t, ek_span_length(e, &s.squares), ek_span_length(e, columns));
         ek_tile_next_shape(e, &tile);) {
        ek_tile_multiply(e, &tile, &run);
        ek_tile_save(e, &tile, sums, t->panel,
                     t->splits_k ? ek_less(e, ek_int(e, 0), b->depth.start) : NULL);
    }
    ek_loop_end(e, &s.loop);
    ek_loop_end(e, &product);
}

static void run_block(ek_emitter *e, const block *b)
{
    const ek_tiling *t = &b->s.tiling;

    transform_squares(e, b, ek_transform_input, &b->depth, b->inputs, b->s.row_stride);

    ek_blocks panels = ek_blocks_begin(e, &b->columns, INT64_MAX, t->panel);
    LLVMValueRef number =
        ek_div(e, ek_sub(e, panels.span.start, b->columns.start), ek_int(e, t->panel));
    LLVMValueRef sums = at(e, b->sums, number, t->splits_k ? b->s.panel_stride : 0);

    multiply_panel(e, b, &panels.span, sums);

    ek_branch last =
        ek_if(e, t->splits_k ? LLVMBuildICmp(e->builder, LLVMIntEQ, b->depth.stop, b->channels, "")
                             : NULL);

    transform_squares(e, b, ek_transform_output, &panels.span, sums, t->panel);
    ek_end_if(e, &last);
    ek_blocks_end(e, &panels);
}

/* The blocks of squares are of even heights, since each fetches the whole filter. */
static void run_blocks(ek_emitter *e, block *b, const ek_share *share)
{
    const ek_tiling *t = &b->s.tiling;
    LLVMValueRef tiles = ek_span_length(e, &share->tiles);
    LLVMValueRef count = ek_ceil_div(e, tiles, ek_int(e, t->block_m / t->rows));
    ek_span depth = ek_span_all(e, b->channels);
    ek_blocks along_n = ek_blocks_begin(e, &share->columns, INT64_MAX, t->block_n);
    ek_loop along_m = ek_loop_begin(e, ek_int(e, 0), count, ek_int(e, 1));
    ek_span part = ek_span_part(e, tiles, along_m.counter, count);
    ek_blocks along_k = ek_blocks_begin(e, &depth, t->splits_k ? INT64_MAX : 0, t->block_k);

    b->columns = along_n.span;
    b->tiles = (ek_span){.start = ek_add(e, share->tiles.start, part.start),
                         .stop = ek_add(e, share->tiles.start, part.stop)};
    b->depth = along_k.span;
    run_block(e, b);
    ek_blocks_end(e, &along_k);
    ek_loop_end(e, &along_m);
    ek_blocks_end(e, &along_n);
}

void ek_generate_cpu_winograd(ek_emitter *e)
{
    const ek_contraction *c = e->kernel->contraction;
    LLVMTypeRef element = ek_held_type(e, EK_F32, 1);
    block b = {.s = ek_squares_of(e->kernel, e->target->cpu, &e->solution->params, e->arena),
               .point = EK_SCALAR_POINT,
               .channels = ek_emit_size(e, NULL, c->k.items[2]->extent)};

    b.inputs = ek_stack_array(e, element, b.s.input_count);
    b.sums = ek_stack_array(e, element, b.s.sums_count);

    ek_share share = ek_share_begin(e, &b.s.tiling, &c->batch, &b.point);

    b.item = share.item;
    run_blocks(e, &b, &share);
    ek_share_end(e, &share);
}
