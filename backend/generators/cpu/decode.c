/*
 * cpu-decode: attention for a few queries, which reads keys and values where they lie. Queries that
 * share them take turns at each block of keys, so that it comes from memory once.
 */
#include "backend/codegen/math/reals.h"
#include "backend/generators/cpu/attend.h"
#include "backend/generators/cpu/squares.h"

enum { MIXED_VECTORS = 4 };

/* The rows of `running`, each with an entry for each query. */
enum { PEAK, TOTAL, RUNNING_ROWS };

typedef struct decoder {
    const ek_attention *a;
    int lanes, block;
    reals r;

    ek_side queries, depth, values;
    ek_sheet q, mixes; /* with a row for each query */
    ek_sheet running, scores;

    /* The query in hand, and the keys that it sees of the block. */
    ek_point point;
    LLVMValueRef row;
    ek_span keys;
} decoder;

static real operand_at(ek_emitter *e, const ek_point *point, const ek_operand *operand)
{
    return ek_emit_expr(e, point, ek_expr_convert(e->m, EK_F32, operand->value));
}

static real where_active(const decoder *d, const ek_point *point, real value, double otherwise)
{
    return point->active ? choose(&d->r, point->active, value, number(&d->r, otherwise)) : value;
}

/* Lanes lie along the depth, with a sum for each key from `first` on, or for the last again. */
static real dot_along_depth(ek_emitter *e, const decoder *d, LLVMValueRef first)
{
    LLVMValueRef sums[EK_MOST_LANES], last = ek_sub(e, d->keys.stop, ek_int(e, 1));
    ek_point line = d->point;
    ek_lines lines = ek_lines_of(e, &d->a->depth, 1);

    for (int n = 0; n < d->lanes; n++)
        sums[n] = ek_variable(e, number(&d->r, 0));

    ek_runs runs = ek_runs_begin(e, &line, &lines, &d->depth.span);

    for (ek_vectors v = ek_vectors_of(e, &runs.run, d->lanes, 1); ek_vectors_next(e, &v);) {
        ek_point point = ek_vectors_point(e, &v, &line, 0);
        real q = ek_sheet_read(e, &d->q, d->row, v.offset, d->lanes);

        for (int n = 0; n < d->lanes; n++) {
            ek_point_place(e, &point, &d->a->key, ek_min(e, ek_add(e, first, ek_int(e, n)), last));

            real k = where_active(d, &point, operand_at(e, &point, &d->a->k), 0);

            ek_set(e, sums[n], fused(&d->r, q, k, ek_get(e, sums[n])));
        }
    }
    ek_runs_end(e, &runs);
    for (int n = 0; n < d->lanes; n++)
        sums[n] = ek_get(e, sums[n]);
    return ek_sum_square(e, sums, d->lanes);
}

static real dot_along_keys(ek_emitter *e, const decoder *d, ek_point point)
{
    LLVMValueRef sum = ek_variable(e, number(&d->r, 0));
    ek_points depth = ek_points_begin(e, &point, &d->a->depth, &d->depth.span);
    real q = ek_emit_splat(e, ek_sheet_read(e, &d->q, d->row, depth.position, 1), d->lanes);

    ek_set(e, sum, fused(&d->r, q, operand_at(e, &point, &d->a->k), ek_get(e, sum)));
    ek_points_end(e, &depth);
    return ek_get(e, sum);
}

static LLVMValueRef score_address(ek_emitter *e, const decoder *d, LLVMValueRef key)
{
    return ek_sheet_at(e, &d->scores, ek_int(e, 0), ek_sub(e, key, d->keys.start));
}

static ek_loop begin_keys(ek_emitter *e, const decoder *d, int step)
{
    return ek_loop_begin(e, d->keys.start, d->keys.stop, ek_int(e, step));
}

/* While the first query takes some keys, their values arrive, and their likes in the next block. */
static void prefetch(ek_emitter *e, const decoder *d, LLVMValueRef key)
{
    const ek_attention *a = d->a;
    LLVMValueRef end = ek_emit_size(e, NULL, a->key.points);
    ek_branch first = ek_if(e, ek_less(e, d->row, ek_int(e, 1)));

    for (int next = 0; next < 2; next++) {
        LLVMValueRef start = ek_add(e, key, ek_int(e, next ? d->block : 0));
        ek_side keys = {
            &a->key,
            {.start = start, .stop = ek_min(e, ek_add(e, start, ek_int(e, d->lanes)), end)}};

        ek_sheet_prefetch(e, &d->point, (next ? a->k : a->v).value, keys,
                          next ? &d->depth : &d->values);
    }
    ek_end_if(e, &first);
}

/* Gives the peak of each lane. */
static real score_keys(ek_emitter *e, const decoder *d, real earlier)
{
    const ek_attention *a = d->a;
    LLVMValueRef peak = ek_variable(e, earlier);
    ek_loop key = begin_keys(e, d, d->lanes);
    ek_point point = d->point;

    prefetch(e, d, key.counter);
    ek_point_place(e, &point, &a->key, key.counter);
    point.lanes = d->lanes;
    point.along = ek_axes_last(&a->key);
    point.active = ek_first_lanes(e, ek_sub(e, d->keys.stop, key.counter), d->lanes);
    point.reduced[EK_ATTENTION_DOT] =
        ek_lies_along(e->kernel, e->target->cpu, a->k.value, &a->key, &a->depth)
            ? dot_along_keys(e, d, point)
            : dot_along_depth(e, d, key.counter);

    real score = where_active(d, &point, ek_emit_expr(e, &point, a->score), -INFINITY);

    ek_write(e, score_address(e, d, key.counter), score);
    ek_set(e, peak, ek_attend_higher(e, ek_get(e, peak), score));
    ek_loop_end(e, &key);
    return ek_get(e, peak);
}

static real across_lanes(ek_emitter *e, ek_attention_role role, real value)
{
    return ek_emit_across_lanes(e, e->kernel->sweeps.items[role].reductions.items, value);
}

/* Turns the scores into powers, and gives what the earlier blocks' sums fade by. */
static real weigh_keys(ek_emitter *e, const decoder *d)
{
    const reals *r = &d->r;
    LLVMValueRef kept_peak = ek_sheet_at(e, &d->running, ek_int(e, PEAK), d->row);
    LLVMValueRef kept_total = ek_sheet_at(e, &d->running, ek_int(e, TOTAL), d->row);
    real earlier = ek_emit_splat(e, ek_read(e, ek_element_type(r->type), kept_peak), d->lanes);
    real highest = across_lanes(e, EK_ATTENTION_PEAK, score_keys(e, d, earlier));
    real peak = ek_emit_splat(e, highest, d->lanes), fading = ek_attend_power(e, earlier, peak);
    LLVMValueRef total = ek_variable(e, number(r, 0));
    ek_loop key = begin_keys(e, d, d->lanes);
    LLVMValueRef address = score_address(e, d, key.counter);
    real power = ek_attend_power(e, ek_read(e, r->type, address), peak);

    ek_write(e, address, power);
    ek_set(e, total, add(r, ek_get(e, total), power));
    ek_loop_end(e, &key);

    const reals one = reals_like(e, highest);

    ek_write(e, kept_peak, highest);
    ek_write(e, kept_total,
             fused(&one, ek_read(e, one.type, kept_total), ek_emit_lane(e, fading, 0),
                   across_lanes(e, EK_ATTENTION_TOTAL, ek_get(e, total))));
    return fading;
}

/* Idle lanes of a run's last vector keep their sums, which may be those of the next run. */
static void mix_values(ek_emitter *e, const decoder *d, real fading)
{
    ek_point line = d->point;
    ek_lines lines = ek_lines_of(e, &d->a->value, 1);
    ek_runs runs = ek_runs_begin(e, &line, &lines, &d->values.span);
    LLVMValueRef start =
        ek_sheet_at(e, &d->mixes, d->row, ek_sub(e, runs.run.position, d->values.span.start));

    for (ek_vectors v = ek_vectors_of(e, &runs.run, d->lanes, MIXED_VECTORS);
         ek_vectors_next(e, &v);) {
        const reals r = reals_like(e, LLVMConstNull(ek_held_type(e, EK_F32, v.lanes)));
        LLVMValueRef sums[MIXED_VECTORS];

        for (int n = 0; n < v.count; n++)
            sums[n] = ek_variable(e, number(&r, 0));

        ek_loop key = begin_keys(e, d, 1);
        real power = ek_read(e, ek_element_type(r.type), score_address(e, d, key.counter));

        ek_point_place(e, &line, &d->a->key, key.counter);
        for (int n = 0; n < v.count; n++) {
            ek_point point = ek_vectors_point(e, &v, &line, n);

            ek_set(e, sums[n],
                   fused(&r, ek_emit_splat(e, power, v.lanes), operand_at(e, &point, &d->a->v),
                         ek_get(e, sums[n])));
        }
        ek_loop_end(e, &key);
        for (int n = 0; n < v.count; n++) {
            LLVMValueRef address = ek_emit_address(
                e, start, EK_F32, ek_add(e, v.offset, ek_int(e, (int64_t)n * v.lanes)));
            real earlier = ek_read(e, r.type, address);
            real sum = fused(&r, earlier, ek_emit_splat(e, ek_emit_lane(e, fading, 0), v.lanes),
                             ek_get(e, sums[n]));

            ek_write(e, address, v.active ? choose(&r, v.active, sum, earlier) : sum);
        }
    }
    ek_runs_end(e, &runs);
}

static void attend_with_queries(ek_emitter *e, decoder *d, const ek_point *item)
{
    const ek_attention *a = d->a;
    ek_span values = ek_span_all(e, ek_emit_size(e, NULL, a->value.points));
    ek_span keys = ek_span_all(e, ek_emit_size(e, NULL, a->key.points));

    ek_sheet_evaluate(e, &d->q, item, a->q.value, &d->queries, &d->depth);

    ek_blocks pass = ek_blocks_begin(e, &values, a->value.points->range.high, EK_WIDEST_MIX);

    d->values.span = pass.span;
    d->point = *item;
    ek_sheet_fill(e, &d->mixes, ek_span_length(e, &d->queries.span), 0);
    ek_sheet_fill(e, &d->running, ek_int(e, RUNNING_ROWS), 0);
    ek_sheet_fill(e, &d->running, ek_int(e, PEAK + 1), ek_softmax_lowest_peak(a));

    ek_blocks block = ek_blocks_begin(e, &keys, INT64_MAX, d->block);
    ek_points query = ek_points_begin(e, &d->point, &a->query, &d->queries.span);

    d->row = ek_sub(e, query.position, d->queries.span.start);
    d->keys = (ek_span){.start = block.span.start,
                        .stop = ek_min(e, block.span.stop, ek_attend_visible(e, &d->point))};

    ek_branch sees = ek_if(e, ek_less(e, d->keys.start, d->keys.stop));

    mix_values(e, d, weigh_keys(e, d));
    ek_end_if(e, &sees);
    ek_points_end(e, &query);
    ek_blocks_end(e, &block);
    ek_attend_store(e, item, &d->queries, &d->values, &d->mixes,
                    ek_sheet_at(e, &d->running, ek_int(e, TOTAL), ek_int(e, 0)));
    ek_blocks_end(e, &pass);
}

void ek_generate_cpu_decode(ek_emitter *e)
{
    const ek_attention *a = e->kernel->attention;
    int lanes = ek_cpu_lanes(e->target->cpu, EK_F32);
    int block = (int)e->solution->params.values[EK_CPU_KEYS];
    decoder d = {.a = a,
                 .lanes = lanes,
                 .block = block,
                 .r = reals_like(e, LLVMConstNull(ek_held_type(e, EK_F32, lanes))),
                 .queries = {.axes = &a->query},
                 .depth = {&a->depth, ek_span_all(e, ek_emit_size(e, NULL, a->depth.points))},
                 .values = {.axes = &a->value},
                 .q = ek_sheet_make(e, EK_DECODED_TOGETHER, a->depth.points->range.high),
                 .mixes = ek_sheet_make(e, EK_DECODED_TOGETHER, ek_attend_width(a)),
                 .running = ek_sheet_make(e, RUNNING_ROWS, EK_DECODED_TOGETHER),
                 .scores = ek_sheet_make(e, 1, block)};

    /* Each item of the batch is a line of queries. */
    ek_lines lines = {.outer = a->batch, .along = -1, .extent = a->query.points, .grain = 1};
    LLVMValueRef count = ek_emit_size(e, NULL, ek_lines_positions(e, &lines));
    ek_span own = ek_span_part(e, count, e->thread, e->threads);
    ek_point item = EK_SCALAR_POINT;
    ek_runs items = ek_runs_begin(e, &item, &lines, &own);
    ek_span queries = {.start = items.run.first,
                       .stop = ek_add(e, items.run.first, items.run.length)};
    ek_blocks together = ek_blocks_begin(e, &queries, INT64_MAX, EK_DECODED_TOGETHER);

    d.queries.span = together.span;
    attend_with_queries(e, &d, &item);
    ek_blocks_end(e, &together);
    ek_runs_end(e, &items);
}
