/* Fills, transposes and multiplies sheets. */
#include "backend/generators/cpu/sheet.h"

#include "backend/codegen/math/reals.h"
#include "backend/generators/cpu/prefetch.h"
#include "backend/generators/cpu/squares.h"

/* A spare vector takes what a run overshoots by, and staggers the rows in the cache. */
ek_sheet ek_sheet_make(ek_emitter *e, int64_t rows, int64_t columns)
{
    int lanes = ek_cpu_lanes(e->target->cpu, EK_F32);
    ek_sheet sheet = {.rows = (int)(EK_MAX(rows, 1) + lanes - 1) / lanes * lanes,
                      .stride = (int)(columns + lanes - 1) / lanes * lanes + lanes,
                      .lanes = lanes};

    sheet.start = ek_stack_array(e, ek_held_type(e, EK_F32, 1), sheet.rows * sheet.stride);
    return sheet;
}

void ek_sheet_fill(ek_emitter *e, const ek_sheet *sheet, LLVMValueRef rows, double value)
{
    LLVMValueRef count = ek_scale(e, rows ? rows : ek_int(e, sheet->rows), sheet->stride);
    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), count, ek_int(e, sheet->lanes));

    ek_write(e, ek_emit_address(e, sheet->start, EK_F32, loop.counter),
             ek_floats(ek_held_type(e, EK_F32, sheet->lanes), value));
    ek_loop_end(e, &loop);
}

LLVMValueRef ek_sheet_at(ek_emitter *e, const ek_sheet *sheet, LLVMValueRef row,
                         LLVMValueRef column)
{
    return ek_emit_address(e, sheet->start, EK_F32,
                           ek_add(e, ek_scale(e, row, sheet->stride), column));
}

LLVMValueRef ek_sheet_read(ek_emitter *e, const ek_sheet *sheet, LLVMValueRef row,
                           LLVMValueRef column, int lanes)
{
    return ek_read(e, ek_held_type(e, EK_F32, lanes), ek_sheet_at(e, sheet, row, column));
}

void ek_sheet_evaluate(ek_emitter *e, const ek_sheet *sheet, const ek_point *point,
                       const ek_expr *expr, const ek_side *rows, const ek_side *columns)
{
    ek_point line = *point;
    ek_lines lines = ek_lines_of(e, columns->axes, 1);
    ek_points row = ek_points_begin(e, &line, rows->axes, &rows->span);
    ek_runs runs = ek_runs_begin(e, &line, &lines, &columns->span);
    LLVMValueRef start = ek_sheet_at(e, sheet, ek_sub(e, row.position, rows->span.start),
                                     ek_sub(e, runs.run.position, columns->span.start));

    for (ek_vectors v = ek_vectors_of(e, &runs.run, sheet->lanes, 1); ek_vectors_next(e, &v);) {
        ek_point at = ek_vectors_point(e, &v, &line, 0);
        LLVMValueRef value = ek_emit_expr(e, &at, ek_expr_convert(e->m, EK_F32, expr));

        ek_write(e, ek_emit_address(e, start, EK_F32, v.offset), ek_or_zero(e, at.active, value));
    }
    ek_runs_end(e, &runs);
    ek_points_end(e, &row);
}

void ek_sheet_prefetch(ek_emitter *e, const ek_point *point, const ek_expr *expr, ek_side rows,
                       const ek_side *columns)
{
    ek_exprs loads = {0};

    if (columns->axes->count != 1)
        return;

    ek_point at = *point;
    ek_points row = ek_points_begin(e, &at, rows.axes, &rows.span);
    int along = ek_axes_last(columns->axes);

    ek_expr_collect(e->arena, expr, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads) {
        const ek_size *offset = ek_expr_as_size(e->cx, (*load)->args[0]);
        int step = e->target->cpu->line_bytes / ek_dtype_bytes((*load)->dtype);

        if (!offset || ek_size_stride(e->cx, offset, along) != ek_size_constant(e->cx, 1))
            continue;

        ek_loop column = ek_loop_begin(e, columns->span.start, columns->span.stop, ek_int(e, step));

        at.indices[along] = column.counter;
        ek_prefetch_element(e, (*load)->slot, ek_emit_size(e, &at, offset));
        ek_loop_end(e, &column);
    }
    ek_points_end(e, &row);
}

void ek_sheet_transpose(ek_emitter *e, const ek_sheet *to, const ek_sheet *from, LLVMValueRef rows,
                        LLVMValueRef columns)
{
    int lanes = from->lanes;
    LLVMValueRef square[EK_MOST_LANES];
    ek_loop row = ek_loop_begin(e, ek_int(e, 0), rows, ek_int(e, lanes));
    ek_loop column = ek_loop_begin(e, ek_int(e, 0), columns, ek_int(e, lanes));
    ek_sheet source = {ek_sheet_at(e, from, row.counter, column.counter), .stride = from->stride};
    ek_sheet target = {ek_sheet_at(e, to, column.counter, row.counter), .stride = to->stride};

    for (int n = 0; n < lanes; n++)
        square[n] = ek_sheet_read(e, &source, ek_int(e, n), ek_int(e, 0), lanes);
    ek_transpose_square(e, square, lanes);
    for (int n = 0; n < lanes; n++)
        ek_write(e, ek_sheet_at(e, &target, ek_int(e, n), ek_int(e, 0)), square[n]);
    ek_loop_end(e, &column);
    ek_loop_end(e, &row);
}

void ek_sheet_multiply(ek_emitter *e, const ek_sheet_product *p, LLVMValueRef row,
                       LLVMValueRef column, int vectors)
{
    int lanes = p->panel->lanes;
    const reals r = reals_like(e, LLVMConstNull(ek_held_type(e, EK_F32, lanes)));
    LLVMValueRef sums[EK_TALLEST_SHEET_TILE][EK_WIDEST_SHEET_TILE];
    LLVMValueRef columns[EK_WIDEST_SHEET_TILE], panel[EK_WIDEST_SHEET_TILE];

    for (int v = 0; v < vectors; v++) {
        columns[v] = ek_add(e, column, ek_int(e, (int64_t)v * lanes));
        for (int n = 0; n < p->height; n++)
            sums[n][v] = ek_variable(e, number(&r, 0));
    }

    ek_loop term = ek_loop_begin(e, ek_int(e, 0), p->terms, ek_int(e, 1));

    ek_mark_hottest(e, &term);
    for (int v = 0; v < vectors; v++)
        panel[v] = ek_sheet_read(e, p->panel, term.counter, columns[v], lanes);
    for (int n = 0; n < p->height; n++) {
        LLVMValueRef at[] = {ek_add(e, row, ek_int(e, n)), term.counter};
        real scalar =
            ek_sheet_read(e, p->scalars, at[p->terms_are_rows], at[!p->terms_are_rows], 1);

        scalar = ek_emit_splat(e, scalar, lanes);
        for (int v = 0; v < vectors; v++)
            ek_set(e, sums[n][v], fused(&r, scalar, panel[v], ek_get(e, sums[n][v])));
    }
    ek_loop_end(e, &term);

    for (int v = 0; v < vectors; v++) {
        real fading = p->fading
                          ? ek_read(e, r.type, ek_emit_address(e, p->fading, EK_F32, columns[v]))
                          : NULL;

        for (int n = 0; n < p->height; n++) {
            LLVMValueRef address =
                ek_sheet_at(e, p->result, ek_add(e, row, ek_int(e, n)), columns[v]);
            real sum = ek_get(e, sums[n][v]);

            ek_write(e, address,
                     fading ? fused(&r, ek_read(e, r.type, address), fading, sum) : sum);
        }
    }
}
