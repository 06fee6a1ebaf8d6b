/*
 * Each operand was packed with the weights, or is read in place, or is evaluated onto the stack.
 * What pads a copy is never multiplied into a stored result, so a prologue need not map 0 to 0.
 */
#include "backend/generators/cpu/operands.h"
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

/* Row `start + offset` of a span, or its last. */
static LLVMValueRef clamped(ek_emitter *e, const ek_span *span, LLVMValueRef offset)
{
    return ek_min(e, ek_add(e, span->start, offset), ek_sub(e, span->stop, ek_int(e, 1)));
}

/* Fills `count` rows of the staging buffer, as [row][k]. Each run overwrites the last's overshoot.
 */
static void copy_along_k(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                         const ek_axes *own, const ek_span *rows, LLVMValueRef count)
{
    ek_point line = b->point;
    ek_lines lines = ek_lines_of(e, &b->c->k, 1);
    ek_loop row = ek_loop_begin(e, ek_int(e, 0), count, ek_int(e, 1));
    LLVMValueRef start = at(e, b, b->staging, ek_scale(e, row.counter, b->tiling.staging_stride));

    ek_point_place(e, &line, own, clamped(e, rows, row.counter));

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

/* Where columns go: [column / width][k][column % width]. */
typedef struct destination {
    LLVMValueRef start;
    int width, stride;
} destination;

static LLVMValueRef column_address(ek_emitter *e, const ek_blocking *b, const destination *to,
                                   LLVMValueRef k, LLVMValueRef column)
{
    LLVMValueRef width = ek_int(e, to->width);
    LLVMValueRef panel = ek_scale(e, ek_div(e, column, width), to->stride);

    return at(e, b, at(e, b, to->start, ek_mul(e, k, width)),
              ek_add(e, panel, ek_rem(e, column, width)));
}

/* Splits off the start of a run that begins inside a vector of the destination. */
static ek_run split_head(ek_emitter *e, ek_run *run, LLVMValueRef column, int lanes)
{
    LLVMValueRef width = ek_int(e, lanes);
    LLVMValueRef room = ek_rem(e, ek_sub(e, width, ek_rem(e, column, width)), width);
    ek_run head = *run;

    head.length = ek_min(e, room, run->length);
    head.longest = EK_MIN(lanes - 1, run->longest);
    head.multiple = head.alignment = run->multiple = run->alignment = 1;
    run->first = ek_add(e, run->first, head.length);
    run->length = ek_sub(e, run->length, head.length);
    return head;
}

static void copy_along_own(ek_emitter *e, const ek_blocking *b, const ek_operand *operand,
                           const ek_axes *own, const ek_span *columns, const destination *to)
{
    int lanes = b->tiling.lanes;
    ek_point line = b->point;
    ek_lines lines = ek_lines_of(e, own, 1);
    ek_runs runs = ek_runs_begin(e, &line, &lines, columns);
    LLVMValueRef column = ek_sub(e, runs.run.position, columns->start), rest = column;
    bool straddles = lines.outer.count && runs.run.multiple % lanes != 0;
    ek_run body = runs.run, head = {0};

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
            LLVMValueRef kept = ek_read(e, vector_type(e, b), address);

            ek_write(e, address, evaluate(e, b, operand, &point, kept));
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
static void copy_transposed(ek_emitter *e, const ek_blocking *b, const destination *to)
{
    int lanes = b->tiling.lanes;
    LLVMValueRef width = ek_int(e, lanes), square[EK_MOST_LANES];
    ek_loop columns = ek_loop_begin(e, b->columns.start, b->columns.stop, width);
    ek_span rows = {.start = columns.counter, .stop = b->columns.stop};

    copy_along_k(e, b, &b->c->rhs, &b->c->n, &rows, width);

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

static ek_panels packed_panels(ek_emitter *e, const ek_blocking *b)
{
    const ek_operand *rhs = &b->c->rhs;
    LLVMValueRef width = ek_int(e, b->tiling.panel), stride = ek_mul(e, b->k, width);
    LLVMValueRef panel = ek_add(e, ek_mul(e, b->batch, ek_ceil_div(e, b->n, width)),
                                ek_div(e, b->columns.start, width));
    LLVMValueRef offset = ek_add(e, ek_mul(e, panel, stride), ek_mul(e, b->depth.start, width));
    LLVMValueRef down = ek_mul(e, ek_span_length(e, &b->depth), width);
    LLVMValueRef across =
        ek_sub(e, ek_scale(e, b->k, b->tiling.block_n), ek_mul(e, b->depth.start, width));

    return (ek_panels){
        .onward = LLVMBuildSelect(e->builder, ek_less(e, b->depth.stop, b->k), down, across, ""),
        .dtype = rhs->packing.dtype,
        .start = ek_emit_address(e, e->buffers[rhs->packed_buffer], rhs->packing.dtype, offset),
        .stride = stride};
}

ek_panels ek_rhs_fetch(ek_emitter *e, const ek_blocking *b)
{
    const ek_tiling *t = &b->tiling;

    if (b->c->rhs.packing.panel)
        return packed_panels(e, b);

    destination to = {ek_stack_array(e, ek_held_type(e, t->dtype, 1), t->panels_count), t->panel,
                      t->panel_stride};

    if (t->rhs == EK_ROUTE_ALONG_K)
        copy_transposed(e, b, &to);
    else
        copy_along_own(e, b, &b->c->rhs, &b->c->n, &b->columns, &to);
    return (ek_panels){.dtype = t->dtype, .start = to.start, .stride = ek_int(e, to.stride)};
}

static void note_run(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *table,
                     LLVMValueRef run, LLVMValueRef row, LLVMValueRef pointer, LLVMValueRef length)
{
    LLVMValueRef entry = ek_add(e, ek_scale(e, run, b->tiling.rows), row);

    ek_write(e, ek_element(e, LLVMTypeOf(pointer), table->pointers, entry), pointer);
    ek_write(e, ek_element(e, e->index_type, table->lengths, run), length);
}

/* A guard holds for a whole run or for none of it, and where it fails the run is the zeros. */
static void point_in_place(ek_emitter *e, const ek_blocking *b, const ek_span *rows,
                           ek_tile_rows *table)
{
    const ek_expr *load = b->c->lhs.value;
    ek_lines lines = ek_lines_of(e, &b->c->k, 1);
    ek_point point = b->point;
    LLVMValueRef count = ek_variable(e, ek_int(e, 0));
    ek_loop row = ek_loop_begin(e, ek_int(e, 0), ek_int(e, b->tiling.rows), ek_int(e, 1));

    ek_point_place(e, &point, &b->c->m, clamped(e, rows, row.counter));
    ek_set(e, count, ek_int(e, 0));

    ek_runs runs = ek_runs_begin(e, &point, &lines, &b->depth);
    LLVMValueRef run = ek_get(e, count);

    point.indices[lines.along] = runs.run.first;

    LLVMValueRef offset = ek_emit_expr(e, &point, load->args[0]);
    LLVMValueRef pointer = at(e, b, e->buffers[load->slot], offset);

    if (b->zeros)
        pointer = LLVMBuildSelect(e->builder, ek_emit_expr(e, &point, load->args[1]), pointer,
                                  b->zeros, "");
    note_run(e, b, table, run, row.counter, pointer, runs.run.length);
    ek_set(e, count, ek_add(e, run, ek_int(e, 1)));
    ek_runs_end(e, &runs);
    ek_loop_end(e, &row);
    if (lines.outer.count)
        table->run_count = ek_get(e, count);
    table->multiple = runs.run.multiple;
    table->onward = ek_load_distance(e, load, ek_axes_last(&b->c->m), b->tiling.rows);
}

/* One run, of rows that lie `stride` apart. */
static void point_evenly(ek_emitter *e, const ek_blocking *b, const ek_span *rows,
                         const ek_tile_rows *table, LLVMValueRef start, LLVMValueRef stride)
{
    ek_span own = {.start = ek_int(e, 0), .stop = ek_span_length(e, rows)};

    for (int row = 0; row < b->tiling.rows; row++) {
        LLVMValueRef pointer = at(e, b, start, ek_mul(e, clamped(e, &own, ek_int(e, row)), stride));

        note_run(e, b, table, ek_int(e, 0), ek_int(e, row), pointer, ek_span_length(e, &b->depth));
    }
}

static bool reads_in_place(const ek_blocking *b)
{
    return !b->c->lhs.packing.panel && b->tiling.lhs == EK_ROUTE_IN_PLACE;
}

ek_tile_rows ek_lhs_fetch(ek_emitter *e, const ek_blocking *b, const ek_span *rows)
{
    const ek_tiling *t = &b->tiling;
    const ek_operand *lhs = &b->c->lhs;
    ek_tile_rows table = {
        .run_count = ek_int(e, 1),
        .lengths = ek_stack_array(e, e->index_type, t->runs),
        .pointers = ek_stack_array(e, LLVMTypeOf(b->staging), t->runs * t->rows),
        .step = 1,
        .multiple = ek_span_multiple(&b->depth, b->c->k.points),
    };

    if (reads_in_place(b)) {
        point_in_place(e, b, rows, &table);
    } else if (lhs->packing.panel) {
        LLVMValueRef row = ek_add(e, ek_mul(e, b->batch, b->m), rows->start);
        LLVMValueRef offset = ek_add(e, ek_mul(e, row, b->k), b->depth.start);

        table.onward = ek_scale(e, b->k, t->rows);
        point_evenly(e, b, rows, &table, at(e, b, e->buffers[lhs->packed_buffer], offset), b->k);
    } else if (t->lhs == EK_ROUTE_ALONG_K) {
        copy_along_k(e, b, lhs, &b->c->m, rows, ek_span_length(e, rows));
        point_evenly(e, b, rows, &table, b->staging, ek_int(e, t->staging_stride));
    } else {
        table.step = t->staging_count / t->staging_stride;
        copy_along_own(e, b, lhs, &b->c->m, rows, &(destination){b->staging, table.step, 0});
        point_evenly(e, b, rows, &table, b->staging, ek_int(e, 1));
    }
    return table;
}

void ek_operands_prepare(ek_emitter *e, ek_blocking *b)
{
    const ek_tiling *t = &b->tiling;
    LLVMTypeRef element = ek_held_type(e, t->dtype, 1);

    b->staging = ek_stack_array(e, element, t->staging_count);
    if (reads_in_place(b) && !ek_expr_is_true(b->c->lhs.value->args[1])) {
        int64_t longest = EK_MIN(ek_axes_last_extent(e->cx, &b->c->k)->range.high, t->block_k);
        int count = (int)(longest + t->lanes - 1) / t->lanes;

        b->zeros = ek_stack_array(e, vector_type(e, b), count);

        ek_loop loop = ek_loop_begin(e, ek_int(e, 0), ek_int(e, count), ek_int(e, 1));

        ek_write(e, ek_element(e, vector_type(e, b), b->zeros, loop.counter),
                 LLVMConstNull(vector_type(e, b)));
        ek_loop_end(e, &loop);
    }
}
