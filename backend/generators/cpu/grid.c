/* Threads form a grid over the tiles, whose shape is chosen at run time. */
#include "backend/generators/cpu/grid.h"

/* Groups take turns at so many tiles, whose rows they share cache lines of. */
enum { CHUNK_TILES = 64 };

static LLVMValueRef at_least_one(ek_emitter *e, const ek_size *size)
{
    return ek_emit_size(e, NULL, ek_size_max(e->cx, size, ek_size_constant(e->cx, 1)));
}

/* A few tiles alternate in height, so that any run of them has its fair share of the rows. */
static LLVMValueRef tile_start(ek_emitter *e, const ek_tiling *t, LLVMValueRef tile)
{
    LLVMValueRef m = ek_emit_size(e, NULL, t->m), count = at_least_one(e, t->tiles);

    if (ek_size_is_constant(t->m) && t->m->value < INT32_MAX)
        return ek_div(e, ek_mul(e, tile, m), count);
    return ek_span_part(e, m, tile, count).start;
}

ek_span ek_tile_span(ek_emitter *e, const ek_tiling *t, LLVMValueRef tile)
{
    return (ek_span){.start = tile_start(e, t, tile),
                     .stop = tile_start(e, t, ek_add(e, tile, ek_int(e, 1)))};
}

LLVMValueRef ek_span_clamped(ek_emitter *e, const ek_span *span, LLVMValueRef offset)
{
    return ek_min(e, ek_add(e, span->start, offset), ek_sub(e, span->stop, ek_int(e, 1)));
}

LLVMValueRef ek_strip_row(ek_emitter *e, const ek_tiling *t, const ek_span *rows, int row)
{
    int64_t least = EK_MAX(EK_MIN(t->m->range.low, INT32_MAX), 1);
    int64_t shortest = ek_size_is_constant(t->m) ? least / EK_MAX(t->tiles->value, 1)
                                                 : least * t->rows / (least + t->rows - 1);

    if (row < shortest)
        return ek_add(e, rows->start, ek_int(e, row));
    return ek_span_clamped(e, rows, ek_int(e, row));
}

/*
 * Returns how many threads stand along n: the divisor of their number that leaves the busiest with
 * the least to multiply and to fetch.
 */
static LLVMValueRef choose_grid(ek_emitter *e, const ek_tiling *t, LLVMValueRef tiles,
                                LLVMValueRef panels)
{
    LLVMValueRef one = ek_int(e, 1), tiles_per_item = at_least_one(e, t->tiles);
    LLVMValueRef panels_per_item = at_least_one(e, ek_size_ceil_div(e->cx, t->n, t->panel));
    LLVMValueRef width = ek_emit_size(e, NULL, ek_size_round_up(e->cx, t->n, t->lanes));
    LLVMValueRef best = ek_variable(e, one), least = ek_variable(e, ek_int(e, INT64_MAX));
    ek_loop across = ek_loop_begin(e, one, ek_add(e, e->threads, one), one);
    ek_branch divides = ek_if(e, ek_less(e, ek_rem(e, e->threads, across.counter), one));

    LLVMValueRef own_tiles = ek_ceil_div(e, tiles, ek_div(e, e->threads, across.counter));
    LLVMValueRef own_panels = ek_ceil_div(e, panels, across.counter);
    LLVMValueRef rows =
        ek_add(e, ek_scale(e, own_tiles, t->rows),
               ek_scale(e, ek_ceil_div(e, own_tiles, tiles_per_item), t->fetch_in_rows));
    LLVMValueRef columns = ek_add(e, ek_mul(e, ek_div(e, own_panels, panels_per_item), width),
                                  ek_scale(e, ek_rem(e, own_panels, panels_per_item), t->panel));
    LLVMValueRef cost = ek_mul(e, rows, ek_add(e, columns, ek_int(e, t->fetch_in_columns)));
    ek_branch better = ek_if(e, ek_less(e, cost, ek_get(e, least)));

    ek_set(e, least, cost);
    ek_set(e, best, across.counter);
    ek_end_if(e, &better);
    ek_end_if(e, &divides);
    ek_loop_end(e, &across);
    return ek_get(e, best);
}

static ek_span span_of_run(ek_emitter *e, const ek_line_run *run)
{
    return (ek_span){.start = run->first, .stop = ek_add(e, run->first, run->length)};
}

/* Each item of the batch is a line of tiles, or of panels if the items lie side by side. */
ek_share ek_share_begin(ek_emitter *e, const ek_tiling *t, const ek_axes *batch, ek_point *point)
{
    const ek_size *panel_count = ek_size_ceil_div(e->cx, t->n, t->panel);
    ek_lines lines = {
        .outer = *batch, .along = -1, .extent = t->grouped ? panel_count : t->tiles, .grain = 1};
    const ek_size *positions = ek_lines_positions(e, &lines);
    LLVMValueRef all_tiles = ek_emit_size(e, NULL, t->grouped ? t->tiles : positions);
    LLVMValueRef all_panels = ek_emit_size(e, NULL, t->grouped ? positions : panel_count);
    LLVMValueRef across = choose_grid(e, t, all_tiles, all_panels), n = ek_emit_size(e, NULL, t->n);
    ek_span tiles =
        ek_span_part(e, all_tiles, ek_div(e, e->thread, across), ek_div(e, e->threads, across));
    ek_span panels = ek_span_part(e, all_panels, ek_rem(e, e->thread, across), across);
    ek_share share = {
        .chunks = ek_blocks_begin(e, &tiles, t->grouped ? t->tiles->range.high : 0, CHUNK_TILES)};

    share.runs = ek_runs_begin(e, point, &lines, t->grouped ? &panels : &tiles);
    share.item = share.runs.run.line;
    share.tiles = t->grouped ? share.chunks.span : span_of_run(e, &share.runs.run);
    if (t->grouped)
        panels = span_of_run(e, &share.runs.run);
    share.columns = (ek_span){.start = ek_min(e, ek_scale(e, panels.start, t->panel), n),
                              .stop = ek_min(e, ek_scale(e, panels.stop, t->panel), n),
                              .multiple = t->panel};
    return share;
}

void ek_share_end(ek_emitter *e, ek_share *share)
{
    ek_runs_end(e, &share->runs);
    ek_blocks_end(e, &share->chunks);
}
