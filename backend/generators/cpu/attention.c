/*
 * cpu-attention. Lanes lie across a block of queries, so a softmax never crosses lanes, and keys
 * and values are only ever broadcast. Each block goes once through the keys:
 *
 *     scores[key][query] = sum over depth of k[key][depth] * q[depth][query]
 *     the peaks rise, and the scores become powers
 *     mixes[value][query] = mixes * fading + sum over keys of v[key][value] * scores[key][query]
 */
#include "backend/generators/cpu/attender.h"

/* Fills a sheet that has a column for each query. */
static void stage_across(ek_emitter *e, const ek_attender *t, const ek_sheet *sheet,
                         const ek_expr *expr, const ek_side *rows)
{
    if (ek_lies_along(e->kernel, e->target->cpu, expr, &t->a->query, rows->axes)) {
        ek_sheet_evaluate(e, sheet, &t->item, expr, rows, &t->own.queries);
        return;
    }
    ek_sheet_evaluate(e, &t->upright, &t->item, expr, &t->own.queries, rows);
    ek_sheet_transpose(e, sheet, &t->upright, ek_side_length(e, &t->own.queries),
                       ek_side_length(e, rows));
}

static ek_sheet cleared_sheet(ek_emitter *e, int64_t rows, int64_t columns)
{
    ek_sheet sheet = ek_sheet_make(e, rows, columns);

    ek_sheet_fill(e, &sheet, NULL, 0);
    return sheet;
}

static ek_staged make_staged(ek_emitter *e, const ek_attender *t, const ek_operand *operand,
                             const ek_axes *features, int64_t keys, int64_t count)
{
    bool along_keys =
        ek_lies_along(e->kernel, e->target->cpu, operand->value, &t->a->key, features);

    return (ek_staged){along_keys ? cleared_sheet(e, count, keys) : cleared_sheet(e, keys, count),
                       along_keys};
}

static void stage(ek_emitter *e, const ek_attender *t, const ek_staged *to,
                  const ek_operand *operand, const ek_side *features)
{
    ek_sheet_evaluate(e, &to->sheet, &t->item, operand->value, to->along_keys ? features : &t->keys,
                      to->along_keys ? &t->keys : features);
}

/* By wide tiles while the queries reach their last vectors, and then a vector at a time. */
static void multiply_rows(ek_emitter *e, const ek_attender *t, const ek_sheet_product *p,
                          LLVMValueRef row)
{
    LLVMValueRef count = ek_side_length(e, &t->own.queries);
    int64_t width = (int64_t)t->tile * t->lanes;
    LLVMValueRef tiles = ek_div(e, ek_add(e, count, ek_int(e, t->lanes - 1)), ek_int(e, width));
    ek_loop query = ek_loop_begin(e, ek_int(e, 0), ek_scale(e, tiles, width), ek_int(e, width));

    ek_sheet_multiply(e, p, row, query.counter, t->tile);
    ek_loop_end(e, &query);
    if (t->tile == 1 ||
        (t->vectors % t->tile == 0 && ek_size_divisor(t->a->query.points) % width == 0))
        return;
    query = ek_loop_begin(e, ek_scale(e, tiles, width), count, ek_int(e, t->lanes));
    ek_sheet_multiply(e, p, row, query.counter, 1);
    ek_loop_end(e, &query);
}

static ek_side part_of(ek_emitter *e, const ek_side *side, LLVMValueRef first, int64_t count)
{
    LLVMValueRef start = ek_add(e, side->span.start, first);

    return (ek_side){
        side->axes,
        {.start = start, .stop = ek_min(e, ek_add(e, start, ek_int(e, count)), side->span.stop)}};
}

/* Meanwhile this block's values arrive, and the next block's keys. */
static void find_dots(ek_emitter *e, const ek_attender *t, LLVMValueRef is_last)
{
    const ek_attention *a = t->a;
    ek_sheet_product p = {&t->k.sheet,
                          &t->q,
                          &t->scores,
                          t->k.along_keys,
                          ek_side_length(e, &t->depth),
                          ek_attention_rows(e->target->cpu, t->tile, t->block),
                          NULL};
    ek_point item = EK_SCALAR_POINT;
    ek_side next = {
        &a->key,
        {.start = LLVMBuildSelect(e->builder, is_last, ek_int(e, 0), t->keys.span.stop, ""),
         .stop = ek_emit_size(e, NULL, a->key.points)}};

    ek_point_place(e, &item, &a->batch,
                   LLVMBuildSelect(e->builder, is_last, t->next.item, t->own.item, ""));
    stage(e, t, &t->k, &a->k, &t->depth);

    ek_loop row = ek_loop_begin(e, ek_int(e, 0), ek_side_length(e, &t->keys), ek_int(e, p.height));

    if (!t->v.along_keys)
        ek_sheet_prefetch(e, &t->item, a->v.value, part_of(e, &t->keys, row.counter, p.height),
                          &t->values);
    if (!t->k.along_keys)
        ek_sheet_prefetch(e, &item, a->k.value, part_of(e, &next, row.counter, p.height),
                          &t->depth);
    multiply_rows(e, t, &p, row.counter);
    ek_loop_end(e, &row);
}

/* In the last block of keys, the lines of the result arrive meanwhile, and the next queries. */
static void mix_values(ek_emitter *e, const ek_attender *t, LLVMValueRef is_last)
{
    const ek_attention *a = t->a;
    const ek_store *store = e->kernel->sweeps.items[EK_ATTENTION_ROLES].stores.items;
    const ek_expr *result = ek_expr_load(e->m, e->kernel->buffers.items[store->buffer].dtype,
                                         store->buffer, store->offset, store->condition);
    int64_t width = EK_MAX(ek_attend_width(a), 1);
    ek_sheet_product p = {&t->v.sheet,
                          &t->scores,
                          &t->mixes,
                          !t->v.along_keys,
                          ek_side_length(e, &t->keys),
                          ek_attention_rows(e->target->cpu, t->tile, width),
                          ek_sheet_at(e, &t->running, ek_int(e, EK_RUNNING_FADING), ek_int(e, 0))};
    int64_t each = ((int64_t)t->vectors * t->lanes + width - 1) / width; /* queries to a value */
    ek_point item = EK_SCALAR_POINT;

    ek_point_place(e, &item, &a->batch, t->next.item);
    stage(e, t, &t->v, &a->v, &t->values);

    ek_loop row =
        ek_loop_begin(e, ek_int(e, 0), ek_side_length(e, &t->values), ek_int(e, p.height));
    ek_branch last = ek_if(e, is_last);
    LLVMValueRef first = ek_scale(e, row.counter, each);

    ek_sheet_prefetch(e, &t->item, result, part_of(e, &t->own.queries, first, each * p.height),
                      &t->values);
    ek_sheet_prefetch(e, &item, a->q.value, part_of(e, &t->next.queries, first, each * p.height),
                      &t->depth);
    ek_end_if(e, &last);
    multiply_rows(e, t, &p, row.counter);
    ek_loop_end(e, &row);
}

/* The last query sees the most. */
static void attend_with_queries(ek_emitter *e, ek_attender *t)
{
    ek_point last = t->item;
    ek_span values = ek_span_all(e, ek_emit_size(e, NULL, t->a->value.points));

    ek_point_place(e, &last, &t->a->query, ek_sub(e, t->own.queries.span.stop, ek_int(e, 1)));
    stage_across(e, t, &t->q, t->a->q.value, &t->depth);

    ek_span keys = {.start = ek_int(e, 0), .stop = ek_attend_visible(e, &last)};
    ek_blocks pass = ek_blocks_begin(e, &values, t->a->value.points->range.high, EK_WIDEST_MIX);

    t->values.span = pass.span;
    ek_sheet_fill(e, &t->mixes, NULL, 0);
    ek_sheet_fill(e, &t->running, ek_int(e, EK_RUNNING_ROWS), 0);
    ek_sheet_fill(e, &t->running, ek_int(e, EK_RUNNING_PEAK + 1), ek_softmax_lowest_peak(t->a));

    ek_blocks block = ek_blocks_begin(e, &keys, INT64_MAX, t->block);
    LLVMValueRef is_last = LLVMBuildICmp(e->builder, LLVMIntEQ, block.span.stop, keys.stop, "");

    t->keys.span = block.span;
    find_dots(e, t, is_last);
    for (int n = 0; n < t->bias_count; n++)
        stage_across(e, t, &t->bias_sheets[n], t->biases[n], &t->keys);
    ek_attender_weigh(e, t);
    mix_values(e, t, is_last);
    ek_blocks_end(e, &block);
    ek_sheet_transpose(e, &t->upright, &t->mixes, ek_side_length(e, &t->values),
                       ek_side_length(e, &t->own.queries));
    ek_attend_store(e, &t->item, &t->own.queries, &t->values, &t->upright,
                    ek_sheet_at(e, &t->running, ek_int(e, EK_RUNNING_TOTAL), ek_int(e, 0)));
    ek_blocks_end(e, &pass);
}

static int64_t whole_tiles(ek_emitter *e, const ek_attender *t, int64_t count)
{
    int height = ek_attention_rows(e->target->cpu, t->tile, count);

    return (count + height - 1) / height * height;
}

static void make_sheets(ek_emitter *e, ek_attender *t)
{
    const ek_attention *a = t->a;
    int64_t queries = (int64_t)t->vectors * t->lanes, depth = a->depth.points->range.high;
    int64_t keys = whole_tiles(e, t, t->block), values = whole_tiles(e, t, ek_attend_width(a));

    t->q = cleared_sheet(e, depth, queries);
    t->k = make_staged(e, t, &a->k, &a->depth, keys, depth);
    t->v = make_staged(e, t, &a->v, &a->value, keys, values);
    t->scores = ek_sheet_make(e, keys, queries);
    t->mixes = ek_sheet_make(e, values, queries);
    t->running = ek_sheet_make(e, EK_RUNNING_ROWS, queries);
    t->upright = cleared_sheet(e, queries, EK_MAX(EK_MAX(depth, values), t->bias_count ? keys : 0));
    for (int n = 0; n < t->bias_count; n++)
        t->bias_sheets[n] = cleared_sheet(e, keys, queries);
}

static ek_piece piece_at(ek_emitter *e, const ek_attender *t, LLVMValueRef number)
{
    int width = t->vectors * t->lanes;
    LLVMValueRef count = ek_emit_size(e, NULL, t->a->query.points);
    LLVMValueRef blocks = ek_ceil_div(e, count, ek_int(e, width));
    LLVMValueRef first = ek_scale(e, ek_rem(e, number, blocks), width);
    LLVMValueRef stop = ek_min(e, ek_add(e, first, ek_int(e, width)), count);

    return (ek_piece){ek_div(e, number, blocks), {&t->a->query, {first, stop, .multiple = width}}};
}

void ek_generate_cpu_attention(ek_emitter *e)
{
    const ek_attention *a = e->kernel->attention;
    int lanes = ek_cpu_lanes(e->target->cpu, EK_F32);
    ek_attender t = {.m = e->m,
                     .a = a,
                     .lanes = lanes,
                     .vectors = (int)e->solution->params.values[EK_CPU_QUERY_VECTORS],
                     .block = (int)e->solution->params.values[EK_CPU_KEYS],
                     .item = EK_SCALAR_POINT,
                     .keys = {.axes = &a->key},
                     .depth = {&a->depth, ek_span_all(e, ek_emit_size(e, NULL, a->depth.points))},
                     .values = {.axes = &a->value}};

    t.tile = ek_attention_tile(e->target->cpu, t.vectors);
    ek_attender_find_biases(e, &t);
    make_sheets(e, &t);

    const ek_size *blocks = ek_size_ceil_div(e->cx, a->query.points, (int64_t)t.vectors * lanes);
    LLVMValueRef pieces = ek_emit_size(e, NULL, ek_size_mul(e->cx, a->batch.points, blocks));
    LLVMValueRef step = ek_int(e, 1);
    ek_span own = ek_span_part(e, pieces, e->thread, e->threads);

    /* Where later queries see more, threads take the blocks in turn. */
    if (a->visible->indices & a->query.indices) {
        own = (ek_span){.start = e->thread, .stop = pieces};
        step = e->threads;
    }

    ek_loop number = ek_loop_begin(e, own.start, own.stop, step);
    LLVMValueRef last = ek_sub(e, own.stop, ek_int(e, 1));

    t.own = piece_at(e, &t, number.counter);
    t.next = piece_at(e, &t, ek_min(e, ek_add(e, number.counter, step), last));
    ek_point_place(e, &t.item, &a->batch, t.own.item);
    attend_with_queries(e, &t);
    ek_loop_end(e, &number);
}
