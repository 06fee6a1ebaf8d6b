/*
 * cpu-window. A group of neighbouring pixels goes through the channels together, and loads what its
 * windows share once. A guard only chooses between a pixel of the image and one of padding, so the
 * loop over channels has none. A last group or vector that would be short overlaps the one before,
 * which is harmless since an update in place is a kernel of its own.
 */
#include "passes/solvers/cpu/window.h"
#include "backend/generators/cpu/walk.h"

/* A pixel that the group reads. */
typedef struct source {
    LLVMValueRef pointer, value;
} source;

typedef struct slider {
    ek_sliding s;
    int lanes, width;
    LLVMValueRef channels, padding;
    source **sources; /* [tap][pixel of the group] */
} slider;

static LLVMValueRef make_padding(ek_emitter *e, const slider *w)
{
    ek_point point = {.lanes = w->lanes, .along = -1};

    return ek_stack_filled(e, ek_emit_stored(e, &point, w->s.fill),
                           (int)(w->s.channel->extent->range.high + w->lanes - 1) / w->lanes);
}

static LLVMValueRef point_at(ek_emitter *e, const slider *w, const ek_point *first,
                             const ek_expr *load)
{
    if (load->kind != EK_EXPR_LOAD)
        return w->padding;

    LLVMValueRef pointer = ek_emit_address(e, e->buffers[load->slot], load->dtype,
                                           ek_emit_expr(e, first, load->args[0]));

    if (ek_expr_is_true(load->args[1]))
        return pointer;
    return LLVMBuildSelect(e->builder, ek_emit_expr(e, first, load->args[1]), pointer, w->padding,
                           "");
}

static void find_sources(ek_emitter *e, slider *w, const ek_point *first)
{
    int64_t count = w->s.sweep.axes.points->value * w->width;
    ek_table known = {0};

    w->sources = EK_NEW(e->arena, source *, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        const ek_expr *load =
            ek_sliding_load(e->kernel, &w->s, w->width, (int)(i % w->width), i / w->width);

        w->sources[i] = ek_pointers_find(&known, load);
        if (!w->sources[i]) {
            w->sources[i] = EK_NEW(e->arena, source, 1);
            w->sources[i]->pointer = point_at(e, w, first, load);
            ek_pointers_put(e->arena, &known, load, w->sources[i]);
        }
    }
}

static LLVMValueRef value_of(ek_emitter *e, const slider *w, source *from, LLVMValueRef channel)
{
    ek_dtype dtype = w->s.image->dtype;

    if (!from->value)
        from->value = ek_emit_widen(e,
                                    ek_read(e, ek_stored_type(e, dtype, w->lanes),
                                            ek_emit_address(e, from->pointer, dtype, channel)),
                                    dtype);
    return from->value;
}

static void run_vector(ek_emitter *e, const slider *w, const ek_point *first, LLVMValueRef channel)
{
    const ek_sweep *sweep = &w->s.sweep;
    ek_point *points = EK_NEW(e->arena, ek_point, (size_t)w->width);
    LLVMValueRef totals[EK_MAX_WINDOW_WIDTH];
    int along = (int)w->s.channel->value, pixel = (int)w->s.pixel->value;

    for (int i = 0; i < w->width; i++) {
        points[i] = *first;
        points[i].lanes = w->lanes;
        points[i].along = w->lanes > 1 ? along : -1;
        points[i].aligned = ek_size_divisor(w->s.channel->extent) % w->lanes == 0;
        points[i].indices[along] = channel;
        points[i].indices[pixel] = ek_add(e, first->indices[pixel], ek_int(e, i));
        totals[i] = ek_variable(e, ek_emit_identity(e, sweep->reductions.items, w->lanes));
    }
    for (int64_t tap = 0; tap < sweep->axes.points->value; tap++)
        for (int i = 0; i < w->width; i++) {
            ek_point_place(e, &points[i], &sweep->axes, ek_int(e, tap));
            points[i].reduced[EK_WINDOW_TAP] =
                value_of(e, w, w->sources[tap * w->width + i], channel);
            ek_emit_accumulate(e, &points[i], sweep, &totals[i]);
        }
    for (int i = 0; i < w->width; i++) {
        points[i].reduced[0] = ek_get(e, totals[i]);
        ek_emit_stores(e, &points[i], &e->kernel->sweeps.items[1]);
    }
}

/* Where a step of `size` from `start` begins, if it is to end within `extent`. */
static LLVMValueRef kept_inside(ek_emitter *e, LLVMValueRef start, int size, const ek_size *extent)
{
    if (ek_size_divisor(extent) % size == 0)
        return start;
    return ek_min(e, start, ek_sub(e, ek_emit_size(e, NULL, extent), ek_int(e, size)));
}

static void run_group(ek_emitter *e, slider *w, const ek_point *first)
{
    find_sources(e, w, first);

    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), w->channels, ek_int(e, w->lanes));

    run_vector(e, w, first, kept_inside(e, loop.counter, w->lanes, w->s.channel->extent));
    ek_loop_end(e, &loop);
}

void ek_generate_cpu_window(ek_emitter *e)
{
    const int64_t *values = e->solution->params.values;
    slider w = {.lanes = (int)values[EK_WINDOW_LANES], .width = (int)values[EK_WINDOW_WIDTH]};
    ek_axes pixels = e->kernel->rows;
    ek_point first = EK_SCALAR_POINT;
    ek_span own = {0};

    ek_sliding_find(e->kernel, e->arena, &w.s);
    w.channels = ek_emit_size(e, NULL, w.s.channel->extent);
    if (!ek_expr_is_true(w.s.image->args[1]))
        w.padding = make_padding(e, &w);

    /* Threads share the whole groups. Whoever has the last of a line takes the rest of it too. */
    pixels.count--;
    ek_lines lines = ek_lines_of(e, &pixels, 1);
    lines.extent = ek_size_div(e->cx, lines.extent, ek_size_constant(e->cx, w.width));
    ek_emit_share(e, ek_emit_size(e, NULL, ek_lines_positions(e, &lines)), &own.start, &own.stop);

    ek_runs runs = ek_runs_begin(e, &first, &lines, &own);
    LLVMValueRef end = ek_add(e, runs.run.first, runs.run.length);
    LLVMValueRef stop =
        LLVMBuildSelect(e->builder, ek_less(e, end, ek_emit_size(e, NULL, lines.extent)),
                        ek_scale(e, end, w.width), ek_emit_size(e, NULL, w.s.pixel->extent), "");
    ek_branch any = ek_if(e, ek_less(e, ek_int(e, 0), runs.run.length));
    ek_loop groups =
        ek_loop_begin(e, ek_scale(e, runs.run.first, w.width), stop, ek_int(e, w.width));

    first.indices[lines.along] = kept_inside(e, groups.counter, w.width, w.s.pixel->extent);
    run_group(e, &w, &first);
    ek_loop_end(e, &groups);
    ek_end_if(e, &any);
    ek_runs_end(e, &runs);
}
