/* Each transform goes down the columns of a square and along its rows, a channel to a lane. */
#include "backend/generators/cpu/transforms.h"

#include "backend/codegen/internal.h"

enum { MOST = EK_WINOGRAD_MOST_POINTS, DOWN = 0, ACROSS = 1 };

static LLVMValueRef add_multiple(ek_emitter *e, LLVMValueRef sum, double factor, LLVMValueRef value)
{
    LLVMValueRef multiple = ek_floats(LLVMTypeOf(value), factor);

    if (factor == 0)
        return sum;
    if (!sum)
        return factor == 1 ? value : LLVMBuildFMul(e->builder, value, multiple, "");
    if (factor == 1 || factor == -1)
        return LLVMBuildBinOp(e->builder, factor > 0 ? LLVMFAdd : LLVMFSub, sum, value, "");
    return ek_emit_multiply_add(e, EK_F32, value, multiple, sum);
}

/* The inputs of one parity, by a point's factors over `lead`. The last factor is then 1. */
static LLVMValueRef sum_inputs(ek_emitter *e, const ek_squares *s, const LLVMValueRef *in,
                               int point, int last, double lead)
{
    LLVMValueRef sum = NULL;

    for (int i = last; i >= 0; i -= 2)
        sum = add_multiple(e, sum, ek_winograd_input(s->side, point, i) / lead, in[i]);
    return sum;
}

/* The points +p and -p share their even part, and their odd part but for its sign. */
static void to_points(ek_emitter *e, const ek_squares *s, const LLVMValueRef *in, LLVMValueRef *out)
{
    int last = s->points - 1;

    out[0] = sum_inputs(e, s, in, 0, last - 1, 1);
    for (int point = 1; point < last; point += 2) {
        double lead = ek_winograd_input(s->side, point, last - 2);
        LLVMValueRef even = sum_inputs(e, s, in, point, last - 1, 1);
        LLVMValueRef odd = sum_inputs(e, s, in, point, last - 2, lead);

        out[point] = add_multiple(e, even, lead, odd);
        out[point + 1] = add_multiple(e, even, -lead, odd);
    }
    out[last] = sum_inputs(e, s, in, last, last, 1);
}

static void from_points(ek_emitter *e, const ek_squares *s, const LLVMValueRef *in,
                        LLVMValueRef *out)
{
    int last = s->points - 1;

    for (int i = 0; i < s->side; i++) {
        out[i] = i == 0 ? in[0] : i == s->side - 1 ? in[last] : NULL;
        for (int point = 1; point < last; point += 2)
            out[i] = add_multiple(e, out[i], ek_winograd_output(s->side, point, i),
                                  add_multiple(e, in[point], i % 2 ? -1 : 1, in[point + 1]));
    }
}

/* Vectors that lie `stride` elements apart. */
typedef struct line {
    LLVMValueRef start;
    int64_t stride;
} line;

static LLVMValueRef at(ek_emitter *e, LLVMValueRef base, LLVMValueRef offset)
{
    return ek_emit_address(e, base, EK_F32, offset);
}

/* Line `number` of a square of points, which lie `stride` apart. */
static line line_of(ek_emitter *e, const ek_squares *s, LLVMValueRef square, int64_t stride,
                    int direction, LLVMValueRef number)
{
    int64_t row = stride * s->points;

    return (line){at(e, square, ek_scale(e, number, direction == DOWN ? stride : row)),
                  direction == DOWN ? row : stride};
}

static void read_line(ek_emitter *e, const ek_squares *s, line from, LLVMValueRef *values)
{
    for (int i = 0; i < s->points; i++)
        values[i] = ek_read(e, ek_held_type(e, EK_F32, s->tiling.lanes),
                            at(e, from.start, ek_int(e, i * from.stride)));
}

static void write_line(ek_emitter *e, line to, const LLVMValueRef *values, int count)
{
    for (int i = 0; i < count; i++)
        ek_write(e, at(e, to.start, ek_int(e, i * to.stride)), values[i]);
}

static ek_loop count_to(ek_emitter *e, LLVMValueRef count)
{
    return ek_loop_begin(e, ek_int(e, 0), count, ek_int(e, 1));
}

static const ek_size *pixel_axis(const ek_emitter *e, int direction)
{
    const ek_axes *m = &e->kernel->contraction->m;

    return m->items[m->count - 2 + (size_t)direction];
}

/* The pixels from a square's corner to the end of the result. */
static LLVMValueRef pixels_left(ek_emitter *e, const ek_point *corner, int direction)
{
    const ek_size *axis = pixel_axis(e, direction);

    return ek_sub(e, ek_emit_size(e, NULL, axis->extent), corner->indices[axis->value]);
}

/* The lhs, with each pixel's index standing for its sum with the tap's. */
static const ek_expr *image_of(ek_emitter *e)
{
    const ek_contraction *c = e->kernel->contraction;
    const ek_size *by[EK_MAX_INDICES] = {0};

    for (int direction = DOWN; direction <= ACROSS; direction++) {
        const ek_size *axis = pixel_axis(e, direction);

        by[axis->value] = ek_size_index(
            e->cx, (int)axis->value, ek_size_affine(e->cx, axis->extent, 1, EK_WINOGRAD_TAPS - 1));
        by[c->k.items[direction]->value] = ek_size_constant(e->cx, 0);
    }
    return ek_expr_convert(e->m, EK_F32, ek_expr_substitute(e->m, c->lhs.value, by));
}

static void move(ek_emitter *e, const ek_point *corner, int direction, LLVMValueRef offset,
                 ek_point *point)
{
    int64_t number = pixel_axis(e, direction)->value;

    point->indices[number] = ek_add(e, corner->indices[number], offset);
}

/* Moves to an input of the square. Where that hangs over the image's edge, the last one repeats. */
static void reach(ek_emitter *e, const ek_squares *s, const ek_point *corner, int direction,
                  LLVMValueRef offset, ek_point *point)
{
    if (ek_size_divisor(pixel_axis(e, direction)->extent) % s->side != 0)
        offset =
            ek_min(e, offset,
                   ek_add(e, pixels_left(e, corner, direction), ek_int(e, EK_WINOGRAD_TAPS - 2)));
    move(e, corner, direction, offset, point);
}

static ek_line_run run_of(ek_emitter *e, const ek_size *axis, const ek_span *span)
{
    return (ek_line_run){.along = (int)axis->value,
                         .first = span->start,
                         .length = ek_span_length(e, span),
                         .longest = axis->extent->range.high,
                         .multiple = ek_span_multiple(span, axis->extent),
                         .alignment = span->whole ? 0 : EK_MAX(span->multiple, 1)};
}

void ek_transform_input(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                        const ek_span *channels, LLVMValueRef to)
{
    const ek_contraction *c = e->kernel->contraction;
    const ek_expr *value = image_of(e);
    ek_line_run run = run_of(e, c->k.items[2], channels);
    LLVMValueRef in[MOST], out[MOST];
    ek_point pixel = *corner;
    ek_loop columns = count_to(e, ek_int(e, s->points));

    reach(e, s, corner, ACROSS, columns.counter, &pixel);
    for (ek_vectors v = ek_vectors_of(e, &run, s->tiling.lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &pixel, 0);

        for (int i = 0; i < s->points; i++) {
            reach(e, s, corner, DOWN, ek_int(e, i), &point);
            in[i] = ek_emit_expr(e, &point, value);
        }
        to_points(e, s, in, out);
        write_line(e, line_of(e, s, at(e, to, v.offset), s->input_stride, DOWN, columns.counter),
                   out, s->points);
    }
    ek_loop_end(e, &columns);

    ek_loop rows = count_to(e, ek_int(e, s->points));
    ek_loop vectors = ek_loop_begin(e, ek_int(e, 0), run.length, ek_int(e, s->tiling.lanes));
    line row = line_of(e, s, at(e, to, vectors.counter), s->input_stride, ACROSS, rows.counter);

    read_line(e, s, row, in);
    to_points(e, s, in, out);
    write_line(e, row, out, s->points);
    ek_loop_end(e, &vectors);
    ek_loop_end(e, &rows);
}

static LLVMValueRef pixels_in(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                              int direction)
{
    if (ek_size_divisor(pixel_axis(e, direction)->extent) % s->side == 0)
        return ek_int(e, s->side);
    return ek_min(e, pixels_left(e, corner, direction), ek_int(e, s->side));
}

/* Adds the first and last output of each row to `witness`: between them they use every point. */
static void finish_vector(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                          LLVMValueRef square, LLVMValueRef witness)
{
    LLVMValueRef in[MOST], out[MOST], width = pixels_in(e, s, corner, ACROSS);
    ek_point point = *corner;
    ek_loop columns = count_to(e, ek_int(e, s->points));
    line column = line_of(e, s, square, s->sums_stride, DOWN, columns.counter);

    read_line(e, s, column, in);
    from_points(e, s, in, out);
    write_line(e, column, out, s->side);
    ek_loop_end(e, &columns);

    ek_loop rows = count_to(e, pixels_in(e, s, corner, DOWN));

    read_line(e, s, line_of(e, s, square, s->sums_stride, ACROSS, rows.counter), in);
    from_points(e, s, in, out);
    ek_set(e, witness,
           add_multiple(e, ek_get(e, witness), 1, add_multiple(e, out[0], 1, out[s->side - 1])));
    move(e, corner, DOWN, rows.counter, &point);
    for (int i = 0; i < s->side; i++) {
        ek_branch inside = ek_if(e, i ? ek_less(e, ek_int(e, i), width) : NULL);

        move(e, corner, ACROSS, ek_int(e, i), &point);
        point.reduced[0] = out[i];
        ek_emit_stores(e, &point, &e->kernel->sweeps.items[1]);
        ek_end_if(e, &inside);
    }
    ek_loop_end(e, &rows);
}

/* The transforms turn an infinity into NaN and spread it, so such a square takes plain sums. */
static void redo_unless_finite(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                               const ek_line_run *run, LLVMValueRef witness)
{
    LLVMValueRef nothing = LLVMBuildFSub(e->builder, witness, witness, "");
    ek_branch spoilt =
        ek_if_ever(e, ek_emit_any(e, LLVMBuildFCmp(e->builder, LLVMRealUNO, nothing, nothing, "")));
    ek_loop rows = count_to(e, pixels_in(e, s, corner, DOWN));
    ek_loop columns = count_to(e, pixels_in(e, s, corner, ACROSS));
    ek_point pixel = *corner;

    move(e, corner, DOWN, rows.counter, &pixel);
    move(e, corner, ACROSS, columns.counter, &pixel);
    for (ek_vectors v = ek_vectors_of(e, run, s->tiling.lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &pixel, 0);

        ek_emit_sweeps(e, &point);
    }
    ek_loop_end(e, &columns);
    ek_loop_end(e, &rows);
    ek_end_if(e, &spoilt);
}

void ek_transform_output(ek_emitter *e, const ek_squares *s, const ek_point *corner,
                         const ek_span *columns, LLVMValueRef sums)
{
    ek_line_run run = run_of(e, e->kernel->contraction->n.items[0], columns);
    LLVMValueRef witness = ek_variable(e, LLVMConstNull(ek_held_type(e, EK_F32, s->tiling.lanes)));

    for (ek_vectors v = ek_vectors_of(e, &run, s->tiling.lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, corner, 0);

        finish_vector(e, s, &point, at(e, sums, v.offset), witness);
    }
    redo_unless_finite(e, s, corner, &run, ek_get(e, witness));
}
