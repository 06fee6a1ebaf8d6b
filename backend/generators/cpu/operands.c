/* Each operand was packed with the weights, or is read in place, or is copied to the stack. */
#include "backend/generators/cpu/operands.h"
#include "backend/generators/cpu/copies.h"
#include "backend/generators/cpu/grid.h"
#include "backend/generators/cpu/prefetch.h"

static LLVMValueRef at(ek_emitter *e, const ek_blocking *b, LLVMValueRef base, LLVMValueRef offset)
{
    return ek_emit_address(e, base, b->tiling.dtype, offset);
}

/* The block in hand, of an rhs that lies whole as [batch][panel number][depth][panel]. */
static ek_panels find_panels(ek_emitter *e, const ek_blocking *b, LLVMValueRef all, ek_dtype dtype,
                             LLVMValueRef depth)
{
    LLVMValueRef width = ek_int(e, b->tiling.panel), stride = ek_mul(e, depth, width);
    LLVMValueRef panel = ek_add(e, ek_mul(e, b->batch, ek_ceil_div(e, b->n, width)),
                                ek_div(e, b->columns.start, width));
    LLVMValueRef offset = ek_add(e, ek_mul(e, panel, stride), ek_mul(e, b->depth.start, width));
    LLVMValueRef down = ek_mul(e, ek_span_length(e, &b->depth), width);
    LLVMValueRef across =
        ek_sub(e, ek_scale(e, depth, b->tiling.block_n), ek_mul(e, b->depth.start, width));

    return (ek_panels){
        .onward = LLVMBuildSelect(e->builder, ek_less(e, b->depth.stop, b->k), down, across, ""),
        .dtype = dtype,
        .start = ek_emit_address(e, all, dtype, offset),
        .stride = stride};
}

static ek_panels staged_panels(ek_emitter *e, const ek_blocking *b)
{
    return find_panels(e, b, e->workspace, b->tiling.dtype,
                       ek_emit_size(e, NULL, ek_staged_depth(e->kernel, &b->tiling)));
}

static ek_panels copy_rhs(ek_emitter *e, const ek_blocking *b, ek_panels panels)
{
    ek_destination to = {panels.start, panels.stride, b->tiling.panel, b->tiling.staged};

    if (b->tiling.rhs == EK_ROUTE_ALONG_K)
        ek_copy_transposed(e, b, &to);
    else
        ek_copy_along_own(e, b, &b->c->rhs, &b->c->n, &b->columns, &to);
    return panels;
}

void ek_rhs_stage(ek_emitter *e, const ek_blocking *b)
{
    copy_rhs(e, b, staged_panels(e, b));
}

ek_panels ek_rhs_fetch(ek_emitter *e, const ek_blocking *b)
{
    const ek_tiling *t = &b->tiling;
    const ek_operand *rhs = &b->c->rhs;

    if (rhs->packing.panel)
        return find_panels(e, b, e->buffers[rhs->packed_buffer], rhs->packing.dtype, b->k);
    if (t->staged)
        return staged_panels(e, b);

    LLVMValueRef copy = ek_stack_array(e, ek_held_type(e, t->dtype, 1), t->panels_count);
    return copy_rhs(
        e, b, (ek_panels){.dtype = t->dtype, .start = copy, .stride = ek_int(e, t->panel_stride)});
}

/* A guard holds for a whole run or for none of it, and where it fails the run is the zeros. */
static LLVMValueRef point_at(ek_emitter *e, const ek_blocking *b, const ek_point *point)
{
    const ek_expr *load = b->c->lhs.value;
    LLVMValueRef pointer = at(e, b, e->buffers[load->slot], ek_emit_expr(e, point, load->args[0]));

    if (!b->zeros)
        return pointer;
    return LLVMBuildSelect(e->builder, ek_emit_expr(e, point, load->args[1]), pointer, b->zeros,
                           "");
}

static LLVMValueRef pointer_entry(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *lhs,
                                  LLVMValueRef run, LLVMValueRef row)
{
    return ek_element(e, LLVMTypeOf(b->staging), lhs->pointers,
                      ek_add(e, ek_scale(e, run, b->tiling.rows), row));
}

static void point_at_runs(ek_emitter *e, const ek_blocking *b, ek_tile_rows *lhs)
{
    const ek_tiling *t = &b->tiling;
    ek_lines lines = ek_lines_of(e, &b->c->k, 1);
    ek_point point = b->point;
    LLVMValueRef count = ek_variable(e, ek_int(e, 0));
    ek_runs runs = ek_runs_begin(e, &point, &lines, &b->depth);
    LLVMValueRef run = ek_get(e, count);

    lhs->lengths = ek_stack_array(e, e->index_type, t->runs);
    lhs->pointers = ek_stack_array(e, LLVMTypeOf(b->staging), t->runs * t->rows);
    point.indices[lines.along] = runs.run.first;
    for (int row = 0; row < t->rows; row++) {
        ek_point_place(e, &point, &b->c->m, ek_strip_row(e, t, &lhs->rows, row));
        ek_write(e, pointer_entry(e, b, lhs, run, ek_int(e, row)), point_at(e, b, &point));
    }
    ek_write(e, ek_element(e, e->index_type, lhs->lengths, run), runs.run.length);
    ek_set(e, count, ek_add(e, run, ek_int(e, 1)));
    ek_runs_end(e, &runs);
    lhs->run_count = ek_get(e, count);
    lhs->multiple = runs.run.multiple;
}

static bool takes_route(const ek_blocking *b, ek_route route)
{
    return !b->c->lhs.packing.panel && b->tiling.lhs == route;
}

/* The part of the lhs's offset that moves with k, or the rest. */
static const ek_size *offset_part(ek_emitter *e, const ek_blocking *b, bool of_k)
{
    const ek_size *offset = ek_expr_as_size(e->cx, b->c->lhs.value->args[0]);
    const ek_size *part = ek_size_part(e->cx, offset, b->c->k.indices);

    return of_k ? part : ek_size_sub(e->cx, offset, part);
}

void ek_lhs_begin_block(ek_emitter *e, const ek_blocking *b)
{
    if (!b->offsets)
        return;

    ek_point point = b->point;
    ek_points steps = ek_points_begin(e, &point, &b->c->k, &b->depth);

    ek_write(e, ek_element(e, e->index_type, b->offsets, ek_sub(e, steps.position, b->depth.start)),
             ek_emit_size(e, &point, offset_part(e, b, true)));
    ek_points_end(e, &steps);
}

/* Where a row's only run starts. */
static LLVMValueRef row_start(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *lhs,
                              LLVMValueRef position)
{
    ek_point point = b->point;

    if (lhs->start)
        return at(e, b, lhs->start, ek_mul(e, ek_sub(e, position, lhs->rows.start), lhs->stride));
    ek_point_place(e, &point, &b->c->m, position);
    if (b->offsets)
        return at(e, b, e->buffers[b->c->lhs.value->slot],
                  ek_emit_size(e, &point, offset_part(e, b, false)));
    point.indices[ek_axes_last(&b->c->k)] = b->depth.start;
    return point_at(e, b, &point);
}

ek_tile_rows ek_lhs_fetch(ek_emitter *e, const ek_blocking *b, const ek_span *rows)
{
    const ek_tiling *t = &b->tiling;
    const ek_operand *operand = &b->c->lhs;
    ek_tile_rows lhs = {.rows = *rows,
                        .run_count = ek_int(e, 1),
                        .step = 1,
                        .multiple = ek_span_multiple(&b->depth, b->c->k.points)};

    if (operand->packing.panel) {
        LLVMValueRef row = ek_add(e, ek_mul(e, b->batch, b->m), rows->start);

        lhs.start = at(e, b, e->buffers[operand->packed_buffer],
                       ek_add(e, ek_mul(e, row, b->k), b->depth.start));
        lhs.stride = b->k;
        lhs.onward = ek_scale(e, b->k, t->rows);
    } else if (t->lhs == EK_ROUTE_IN_PLACE) {
        lhs.onward = ek_load_distance(e, operand->value, ek_axes_last(&b->c->m), t->rows);
        if (b->c->k.count > 1)
            point_at_runs(e, b, &lhs);
    } else if (t->lhs == EK_ROUTE_ALONG_K) {
        ek_copy_along_k(e, b, operand, &b->c->m, rows, ek_span_length(e, rows));
        lhs.start = b->staging;
        lhs.stride = ek_int(e, t->staging_stride);
    } else if (t->lhs == EK_ROUTE_ALONG_OWN) {
        lhs.step = t->staging_count / t->staging_stride;
        ek_copy_along_own(e, b, operand, &b->c->m, rows,
                          &(ek_destination){b->staging, ek_int(e, 0), .width = lhs.step});
        lhs.start = b->staging;
        lhs.stride = ek_int(e, 1);
    }
    return lhs;
}

void ek_lhs_describe(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *lhs,
                     LLVMValueRef number, LLVMValueRef panel, ek_tile_run *run)
{
    LLVMTypeRef pointer = LLVMTypeOf(b->staging);

    run->step = lhs->step;
    run->multiple = lhs->multiple;
    run->offsets = b->offsets;
    if (lhs->pointers) {
        run->length = ek_read(e, e->index_type, ek_element(e, e->index_type, lhs->lengths, number));
        for (int row = 0; row < b->tiling.rows; row++)
            run->rows[row] = ek_read(e, pointer, pointer_entry(e, b, lhs, number, ek_int(e, row)));
    } else {
        run->length = ek_span_length(e, &b->depth);
        for (int row = 0; row < b->tiling.rows; row++)
            run->rows[row] = row_start(e, b, lhs, ek_strip_row(e, &b->tiling, &lhs->rows, row));
    }

    /* The hardware foresees whole rows, but not a piece from each. The panels share those out. */
    const ek_tiling *t = &b->tiling;
    int count = t->splits_k && t->block_n / t->panel < t->rows ? EK_MOST_ROWS_AHEAD : 1;

    for (int i = 0; i < count && lhs->onward; i++) {
        LLVMValueRef row =
            ek_rem(e, ek_add(e, ek_scale(e, panel, count), ek_int(e, i)), ek_int(e, t->rows));
        LLVMValueRef start = lhs->pointers
                                 ? ek_read(e, pointer, pointer_entry(e, b, lhs, number, row))
                                 : row_start(e, b, lhs, ek_span_clamped(e, &lhs->rows, row));

        run->rows_ahead[i] = at(e, b, start, lhs->onward);
    }
}

void ek_operands_prepare(ek_emitter *e, ek_blocking *b)
{
    const ek_tiling *t = &b->tiling;

    b->staging = ek_stack_array(e, ek_held_type(e, t->dtype, 1), t->staging_count);
    if (takes_route(b, EK_ROUTE_BY_TABLE))
        b->offsets = ek_stack_array(e, e->index_type, t->block_k);
    if (takes_route(b, EK_ROUTE_IN_PLACE) && !ek_expr_is_true(b->c->lhs.value->args[1])) {
        int64_t longest = EK_MIN(ek_axes_last_extent(e->cx, &b->c->k)->range.high, t->block_k);

        b->zeros = ek_stack_filled(e, LLVMConstNull(ek_held_type(e, t->dtype, t->lanes)),
                                   (int)(longest + t->lanes - 1) / t->lanes);
    }
}
