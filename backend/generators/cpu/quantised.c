/*
 * cpu-quantised. The weights are never widened in memory:
 *
 *     for each block of m
 *         stage its rows of the lhs, as numbers or for dots as bytes
 *         for each panel of the weights, which is one stream from memory
 *             for each tile's rows: multiply, and run the epilogue
 */
#include "backend/codegen/internal.h"
#include "backend/generators/cpu/coded.h"
#include "backend/generators/cpu/prefetch.h"
#include "backend/generators/cpu/squares.h"

/* The height of the tile for rows that are left over; and the blocks that keep a thread busy. */
enum { SHORT_TILE = 4, BLOCKS_PER_THREAD = 4 };

/* Bytes a period apart come together, since the same four bytes of weights hold their codes. */
static LLVMValueRef in_order_of_words(ek_emitter *e, LLVMValueRef bytes, int period)
{
    int picks[EK_MOST_LANES], lanes = ek_lanes_of(bytes), group = period * EK_DOT_BYTES;

    for (int lane = 0; lane < lanes; lane++)
        picks[lane] =
            lane / group * group + lane % EK_DOT_BYTES * period + lane % group / EK_DOT_BYTES;
    return ek_emit_picks(e, bytes, NULL, picks, lanes);
}

/* Gives the codes, and adds them to the variable `sum`. */
static LLVMValueRef stage_codes(ek_emitter *e, const ek_decoder *t, const ek_point *point,
                                LLVMValueRef sum)
{
    LLVMValueRef codes = ek_emit_expr(e, point, t->d.lhs.code);
    LLVMTypeRef bytes = LLVMTypeOf(codes);
    bool is_signed = t->d.lhs.code->dtype == EK_I8 || t->flips_lhs;

    if (t->flips_lhs)
        codes = LLVMBuildXor(e->builder, codes, ek_integers(bytes, INT8_MIN), "");
    codes = ek_or_zero(e, point->active, codes);
    ek_set(e, sum,
           LLVMBuildAdd(e->builder, ek_get(e, sum),
                        ek_emit_cast(e, codes, is_signed ? EK_I8 : EK_U8, EK_I32), ""));
    return in_order_of_words(e, codes, t->d.period);
}

static void stage_row(ek_emitter *e, const ek_decoder *t, ek_point line, LLVMValueRef row)
{
    const ek_decoding *d = &t->d;
    const ek_expr *value = ek_expr_convert(e->m, t->c->accumulator, t->c->lhs.value);
    ek_segments segment = ek_segments_begin(e, t, &line);
    ek_lines lines = ek_lines_of(e, &(ek_axes){.items = &d->along, .count = 1}, 1);
    ek_runs runs = ek_runs_begin(e, &line, &lines, &segment.span);
    LLVMValueRef start = ek_add(e, segment.line, runs.run.first);
    LLVMValueRef sum = ek_variable(e, LLVMConstNull(ek_held_type(e, EK_I32, d->lanes)));

    for (ek_vectors v = ek_vectors_of(e, &runs.run, d->lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &line, 0);

        ek_write(e, ek_decoder_staged(e, t, row, ek_add(e, start, v.offset)),
                 d->dots ? stage_codes(e, t, &point, sum) : ek_emit_expr(e, &point, value));
    }
    ek_runs_end(e, &runs);
    if (d->dots) {
        ek_write(e, ek_decoder_fact(e, t, row, &segment, EK_CODE_SUM),
                 ek_emit_unary(e, "llvm.vector.reduce.add", ek_get(e, sum)));
        ek_write(e, ek_decoder_fact(e, t, row, &segment, EK_CODE_ZERO),
                 ek_emit_expr(e, &line, ek_flipped_zero(e->m, &d->lhs, t->flips_lhs)));
    }
    if (d->dots && d->lhs.scale)
        ek_write(e, ek_decoder_fact(e, t, row, &segment, EK_CODE_SCALE),
                 ek_emit_expr(e, &line, d->lhs.scale));
    ek_segments_end(e, &segment);
}

/* Multiplies the tallest tile that fits in the `left` rows from `row` on, and gives its height. */
static LLVMValueRef multiply_rows(ek_emitter *e, const ek_decoder *t, LLVMValueRef row,
                                  LLVMValueRef left, LLVMValueRef column)
{
    const ek_size *m = t->c->m.points;
    int rows = t->d.rows, heights[3] = {rows}, count = 1;
    bool is_even = t->d.block_m % rows == 0 && ek_size_divisor(m) % rows == 0;
    bool is_in_fours = ek_gcd(ek_gcd(ek_size_divisor(m), rows), t->d.block_m) % SHORT_TILE == 0;
    LLVMValueRef height = ek_variable(e, ek_int(e, rows));
    ek_branch branches[3];

    if (!is_even && rows > SHORT_TILE)
        heights[count++] = SHORT_TILE;
    if (!is_even && !is_in_fours)
        heights[count++] = 1;
    for (int n = 0; n < count; n++) {
        if (n)
            ek_else(e, &branches[n - 1]);
        branches[n] = ek_if(e, n < count - 1 ? ek_less(e, ek_int(e, heights[n] - 1), left) : NULL);
        ek_decoder_multiply(e, t, row, heights[n], column);
        ek_set(e, height, ek_int(e, heights[n]));
    }
    while (count)
        ek_end_if(e, &branches[--count]);
    return ek_get(e, height);
}

/* The first lines of a thread's weights can then arrive while it stages the lhs. */
static void start_streams(ek_emitter *e, const ek_decoder *t, LLVMValueRef column)
{
    ek_point first = t->item;

    ek_point_place(e, &first, &t->c->n, column);
    ek_point_place(e, &first, &t->c->k, ek_int(e, 0));
    EK_EACH (load, &t->c->rhs.packed_loads) {
        bool moves = (*load)->indices & t->d.along->indices;
        LLVMValueRef start = ek_emit_address(e, e->buffers[(*load)->slot], (*load)->dtype,
                                             ek_emit_expr(e, &first, (*load)->args[0]));
        ek_loop line = ek_loop_begin(e, ek_int(e, 0),
                                     ek_int(e, EK_STREAM_AHEAD / (moves ? 1 : EK_SCALES_APART)),
                                     ek_int(e, e->target->cpu->line_bytes));

        ek_prefetch(e, ek_emit_address(e, start, EK_U8, line.counter));
        ek_loop_end(e, &line);
    }
}

static void run_block(ek_emitter *e, const ek_decoder *t, const ek_span *rows,
                      const ek_span *panels)
{
    const ek_contraction *c = t->c;
    ek_point line = t->item;
    ek_points staged = ek_points_begin(e, &line, &c->m, rows);

    stage_row(e, t, line, ek_sub(e, staged.position, rows->start));
    ek_points_end(e, &staged);

    ek_loop panel = ek_loop_begin(e, panels->start, panels->stop, ek_int(e, 1));
    LLVMValueRef column = ek_scale(e, panel.counter, t->d.panel);
    ek_span columns = {.start = column,
                       .stop = ek_min(e, ek_add(e, column, ek_int(e, t->d.panel)),
                                      ek_emit_size(e, NULL, c->n.points)),
                       .multiple = t->d.panel};
    ek_loop row = ek_loop_begin(e, rows->start, rows->stop, ek_int(e, 1));

    row.step = multiply_rows(e, t, ek_sub(e, row.counter, rows->start),
                             ek_sub(e, rows->stop, row.counter), column);
    ek_run_epilogue(e, &t->item,
                    &(ek_span){.start = row.counter, .stop = ek_add(e, row.counter, row.step)},
                    &columns, t->totals, t->d.panel);
    ek_loop_end(e, &row);
    ek_loop_end(e, &panel);
}

static ek_decoder start_decoder(ek_emitter *e)
{
    const ek_contraction *c = e->kernel->contraction;
    LLVMTypeRef word = ek_bits_type(e, 32, 1);
    ek_decoding d = ek_decoding_of(e->kernel, e->target, &e->solution->params);
    bool alike = d.dots && d.lhs.code->dtype == d.rhs.code->dtype;

    return (ek_decoder){
        .c = c,
        .d = d,
        .item = EK_SCALAR_POINT,
        .staged = ek_stack_array(e, ek_bits_type(e, 8, 1), (int)(d.block_m * d.row_bytes)),
        .facts =
            d.dots ? ek_stack_array(e, word, (int)(d.block_m * d.segments * EK_CODE_FACTS)) : NULL,
        .totals = ek_stack_array(e, word, d.rows * d.panel),
        .flips_lhs = alike && d.lhs.code->dtype == EK_U8,
        .flips_rhs = alike && d.lhs.code->dtype == EK_I8};
}

/* Threads share the blocks if there are plenty, and otherwise the panels. */
void ek_generate_cpu_quantised(ek_emitter *e)
{
    ek_decoder t = start_decoder(e);
    const ek_contraction *c = t.c;
    LLVMValueRef m = ek_emit_size(e, NULL, c->m.points), height = ek_int(e, t.d.block_m);
    LLVMValueRef per_item = ek_ceil_div(e, m, height);
    LLVMValueRef count = ek_mul(e, ek_emit_size(e, NULL, c->batch.points), per_item);
    LLVMValueRef all_panels = ek_int(e, (c->n.points->value - 1) / t.d.panel + 1);
    LLVMValueRef is_few = ek_both(e, ek_less(e, count, ek_scale(e, e->threads, BLOCKS_PER_THREAD)),
                                  ek_less(e, count, all_panels));
    LLVMValueRef across = LLVMBuildSelect(e->builder, is_few, e->threads, ek_int(e, 1), "");
    ek_span blocks =
        ek_span_part(e, count, ek_div(e, e->thread, across), ek_div(e, e->threads, across));
    ek_span panels = ek_span_part(e, all_panels, ek_rem(e, e->thread, across), across);
    ek_loop block = ek_loop_begin(e, blocks.start, blocks.stop, ek_int(e, 1));
    LLVMValueRef first = ek_mul(e, ek_rem(e, block.counter, per_item), height);

    ek_point_place(e, &t.item, &c->batch, ek_div(e, block.counter, per_item));
    start_streams(e, &t, ek_scale(e, panels.start, t.d.panel));
    run_block(e, &t, &(ek_span){.start = first, .stop = ek_min(e, ek_add(e, first, height), m)},
              &panels);
    ek_loop_end(e, &block);
}
