/*
 * Evaluates a block of an operand onto the stack. What pads a copy is never multiplied into a
 * stored result, so a prologue need not map 0 to 0.
 */
#include "backend/generators/cpu/copies.h"
#include "backend/generators/cpu/grid.h"
#include "backend/generators/cpu/prefetch.h"
#include "backend/generators/cpu/squares.h"

enum { ROWS_AHEAD = 8 };

static LLVMValueRef at(ek_emitter *e, const ek_blocking *b, LLVMValueRef base, LLVMValueRef offset)
{
    return ek_emit_address(e, base, b->tiling.dtype, offset);
}

static LLVMTypeRef vector_type(ek_emitter *e, const ek_blocking *b)
{
    return ek_held_type(e, b->tiling.dtype, b->tiling.lanes);
}

/* A whole vector, even of an operand with no axis to lay the lanes along. Idle lanes are `rest`. */
static LLVMValueRef evaluate(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                             const ek_point *point, LLVMValueRef rest)
{
    LLVMValueRef value =
        ek_emit_expr(e, point, ek_expr_convert(e->m, b->tiling.dtype, operand->value));

    if (point->lanes == 1)
        return ek_emit_splat(e, value, b->tiling.lanes);
    return point->active && rest ? LLVMBuildSelect(e->builder, point->active, value, rest, "")
                                 : value;
}

/* A block takes a short piece from each of many rows, which the hardware cannot foresee. */
static void prefetch_rows(ek_emitter *e, const ek_operand *operand, const ek_point *point,
                          const ek_axes *rows)
{
    if (rows->count == 1 && !point->active)
        ek_prefetch_along(e, point, operand->value, ek_axes_last(rows), ROWS_AHEAD);
}

/* Each run overwrites the last's overshoot. */
void ek_copy_along_k(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                     const ek_axes *own, const ek_span *rows, LLVMValueRef count)
{
    ek_point line = b->point;
    ek_lines lines = ek_lines_of(e, &b->c->k, 1);
    ek_loop row = ek_loop_begin(e, ek_int(e, 0), count, ek_int(e, 1));
    LLVMValueRef start = at(e, b, b->staging, ek_scale(e, row.counter, b->tiling.staging_stride));

    ek_point_place(e, &line, own, ek_span_clamped(e, rows, row.counter));

    ek_runs runs = ek_runs_begin(e, &line, &lines, &b->depth);
    LLVMValueRef to = at(e, b, start, ek_sub(e, runs.run.position, b->depth.start));

    for (ek_vectors v = ek_vectors_of(e, &runs.run, b->tiling.lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &line, 0);

        prefetch_rows(e, operand, &point, own);
        ek_write(e, at(e, b, to, v.offset), evaluate(e, b, operand, &point, NULL));
    }
    ek_runs_end(e, &runs);
    ek_loop_end(e, &row);
}

static LLVMValueRef column_address(ek_emitter *e, const ek_blocking *b, const ek_destination *to,
                                   LLVMValueRef k, LLVMValueRef column)
{
    LLVMValueRef width = ek_int(e, to->width);
    LLVMValueRef panel = ek_mul(e, ek_div(e, column, width), to->stride);

    return at(e, b, at(e, b, to->start, ek_mul(e, k, width)),
              ek_add(e, panel, ek_rem(e, column, width)));
}

/* Splits off the start of a run that begins inside a vector of the destination. */
static ek_line_run split_head(ek_emitter *e, ek_line_run *run, LLVMValueRef column, int lanes)
{
    LLVMValueRef width = ek_int(e, lanes);
    LLVMValueRef room = ek_rem(e, ek_sub(e, width, ek_rem(e, column, width)), width);
    ek_line_run head = *run;

    head.length = ek_min(e, room, run->length);
    head.longest = EK_MIN(lanes - 1, run->longest);
    head.multiple = head.alignment = run->multiple = run->alignment = 1;
    run->first = ek_add(e, run->first, head.length);
    run->length = ek_sub(e, run->length, head.length);
    return head;
}

void ek_copy_along_own(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                       const ek_axes *own, const ek_span *columns, const ek_destination *to)
{
    int lanes = b->tiling.lanes;
    ek_point line = b->point;
    ek_lines lines = ek_lines_of(e, own, 1);
    ek_runs runs = ek_runs_begin(e, &line, &lines, columns);
    LLVMValueRef column = ek_sub(e, runs.run.position, columns->start), rest = column;
    bool straddles = lines.outer.count && runs.run.multiple % lanes != 0;
    ek_line_run body = runs.run, head = {0};

    if (straddles) {
        head = split_head(e, &body, column, lanes);
        rest = ek_add(e, column, head.length);
    }

    ek_points depth = ek_points_begin(e, &line, &b->c->k, &b->depth);
    LLVMValueRef k = ek_sub(e, depth.position, b->depth.start);

    if (straddles)
        for (ek_vectors v = ek_vectors_of(e, &head, lanes, 1); ek_vectors_next(e, &v);) {
            ek_point point = ek_vectors_point(e, &v, &line, 0);
            LLVMValueRef address = column_address(e, b, to, k, column);

            /* Idle lanes may lie on the next step of k. Masked stores are slow on some cores. */
            if (to->shared)
                ek_write_lanes(e, address, evaluate(e, b, operand, &point, NULL), point.active);
            else
                ek_write(e, address,
                         evaluate(e, b, operand, &point, ek_read(e, vector_type(e, b), address)));
        }
    for (ek_vectors v = ek_vectors_of(e, &body, lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &line, 0);

        prefetch_rows(e, operand, &point, &b->c->k);
        ek_write(e, column_address(e, b, to, k, ek_add(e, rest, v.offset)),
                 evaluate(e, b, operand, &point, LLVMConstNull(vector_type(e, b))));
    }
    ek_points_end(e, &depth);
    ek_runs_end(e, &runs);
}

/* A vector's worth of columns at a time: into rows along k, and from there by squares. */
void ek_copy_transposed(ek_emitter *e, const ek_blocking *b, const ek_destination *to)
{
    int lanes = b->tiling.lanes;
    LLVMValueRef width = ek_int(e, lanes), square[EK_MOST_LANES];
    ek_loop columns = ek_loop_begin(e, b->columns.start, b->columns.stop, width);
    ek_span rows = {.start = columns.counter, .stop = b->columns.stop};

    ek_copy_along_k(e, b, &b->c->rhs, &b->c->n, &rows, width);

    ek_loop depth = ek_loop_begin(e, ek_int(e, 0), ek_span_length(e, &b->depth), width);
    LLVMValueRef from = at(e, b, b->staging, depth.counter);
    LLVMValueRef start =
        column_address(e, b, to, depth.counter, ek_sub(e, columns.counter, b->columns.start));

    for (int64_t i = 0; i < lanes; i++)
        square[i] =
            ek_read(e, vector_type(e, b), at(e, b, from, ek_int(e, i * b->tiling.staging_stride)));
    ek_transpose_square(e, square, lanes);
    for (int64_t i = 0; i < lanes; i++)
        ek_write(e, at(e, b, start, ek_int(e, i * to->width)), square[i]);
    ek_loop_end(e, &depth);
    ek_loop_end(e, &columns);
}
