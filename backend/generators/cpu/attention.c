/*
 * cpu-attention. Lanes lie across a block of queries, so a softmax never crosses lanes, and keys
 * and values are only ever broadcast. Each block goes once through the keys:
 *
 *     scores[key][query] = sum over depth of k[key][depth] * q[depth][query]
 *     the peaks rise, and the scores become powers
 *     mixes[value][query] = mixes * fading + sum over keys of v[key][value] * scores[key][query]
 */
#include "backend/codegen/math/reals.h"
#include "backend/generators/cpu/attend.h"
#include "backend/generators/cpu/products.h"

enum { MOST_ROWS = 8, MOST_VECTORS = 4, MOST_BIASES = 3 };

/* The rows of `running`, each with an entry for each query. */
enum { PEAK, TOTAL, FADING, RUNNING_ROWS };

/* Keys or values as they are staged: in whichever order they lie in. */
typedef struct staged {
    ek_sheet sheet;
    bool along_keys;
} staged;

typedef struct attender {
    const ek_attention *a;
    int lanes, vectors, block;
    reals r;

    /* Parts of the score that vary with both key and query. It has them as spare reductions. */
    const ek_expr *score, *biases[MOST_BIASES];
    int bias_count;

    ek_point item;
    ek_side queries, keys, depth, values;
    ek_sheet q, scores, mixes, running, bias_sheets[MOST_BIASES];
    ek_sheet upright; /* has a row for each query */
    staged k, v;
} attender;

static LLVMValueRef length(ek_emitter *e, const ek_side *side)
{
    return ek_span_length(e, &side->span);
}

static void find_biases(attender *t, const ek_expr *part)
{
    bool is_held = part->dtype == EK_BOOL || ek_dtype_computed(part->dtype) == EK_F32;

    if (!ek_expr_has(part, EK_EXPR_LOAD) || !(part->indices & t->a->query.indices))
        return;
    for (int n = 0; n < t->bias_count; n++)
        if (t->biases[n] == part)
            return;
    if (is_held && !ek_expr_has(part, EK_EXPR_REDUCED) && t->bias_count < MOST_BIASES)
        t->biases[t->bias_count++] = part;
    else
        for (int n = 0; n < part->count; n++)
            find_biases(t, part->args[n]);
}

static const ek_expr *replace_bias(const ek_expr *part, const ek_expr *const *args, void *user)
{
    const attender *t = user;
    ek_module *m = t->r.e->m;

    (void)args;
    for (int n = 0; n < t->bias_count; n++)
        if (t->biases[n] == part)
            return ek_expr_convert(m, part->dtype,
                                   ek_expr_reduced(m, EK_F32, EK_ATTENTION_ROLES + n));
    return NULL;
}

/* Fills a sheet that has a column for each query. */
static void stage_across(ek_emitter *e, const attender *t, const ek_sheet *sheet,
                         const ek_expr *expr, const ek_side *rows)
{
    if (ek_lies_along(e->kernel, e->target->cpu, expr, &t->a->query, rows->axes)) {
        ek_sheet_evaluate(e, sheet, &t->item, expr, rows, &t->queries);
        return;
    }
    ek_sheet_evaluate(e, &t->upright, &t->item, expr, &t->queries, rows);
    ek_sheet_transpose(e, sheet, &t->upright, length(e, &t->queries), length(e, rows));
}

static ek_sheet cleared_sheet(ek_emitter *e, int64_t rows, int64_t columns)
{
    ek_sheet sheet = ek_sheet_make(e, rows, columns);

    ek_sheet_fill(e, &sheet, NULL, 0);
    return sheet;
}

static staged make_staged(ek_emitter *e, const attender *t, const ek_operand *operand,
                          const ek_axes *features, int64_t keys, int64_t count)
{
    bool along_keys =
        ek_lies_along(e->kernel, e->target->cpu, operand->value, &t->a->key, features);

    return (staged){along_keys ? cleared_sheet(e, count, keys) : cleared_sheet(e, keys, count),
                    along_keys};
}

static void stage(ek_emitter *e, const attender *t, const staged *to, const ek_operand *operand,
                  const ek_side *features)
{
    ek_sheet_evaluate(e, &to->sheet, &t->item, operand->value, to->along_keys ? features : &t->keys,
                      to->along_keys ? &t->keys : features);
}

/* result[row][query] = result * fading + sum over terms of scalars[row, term] * panel[term][query]
 */
typedef struct product {
    const ek_sheet *scalars, *panel, *result;
    bool terms_are_rows; /* of `scalars` */
    LLVMValueRef rows, terms;
    int height;
    bool fades; /* else the result starts from 0 */
} product;

static void multiply_tile(ek_emitter *e, const attender *t, const product *p, LLVMValueRef row,
                          LLVMValueRef query, int vectors)
{
    LLVMValueRef sums[MOST_ROWS][MOST_VECTORS], columns[MOST_VECTORS], panel[MOST_VECTORS];

    for (int v = 0; v < vectors; v++) {
        columns[v] = ek_add(e, query, ek_int(e, (int64_t)v * t->lanes));
        for (int n = 0; n < p->height; n++)
            sums[n][v] = ek_variable(e, number(&t->r, 0));
    }

    ek_loop term = ek_loop_begin(e, ek_int(e, 0), p->terms, ek_int(e, 1));

    ek_mark_hottest(e, &term);
    for (int v = 0; v < vectors; v++)
        panel[v] = ek_sheet_read(e, p->panel, term.counter, columns[v], t->lanes);
    for (int n = 0; n < p->height; n++) {
        LLVMValueRef at[] = {ek_add(e, row, ek_int(e, n)), term.counter};
        LLVMValueRef scalar =
            ek_sheet_read(e, p->scalars, at[p->terms_are_rows], at[!p->terms_are_rows], 1);

        scalar = ek_emit_splat(e, scalar, t->lanes);
        for (int v = 0; v < vectors; v++)
            ek_set(e, sums[n][v], fused(&t->r, scalar, panel[v], ek_get(e, sums[n][v])));
    }
    ek_loop_end(e, &term);

    for (int v = 0; v < vectors; v++) {
        real fading = ek_sheet_read(e, &t->running, ek_int(e, FADING), columns[v], t->lanes);

        for (int n = 0; n < p->height; n++) {
            LLVMValueRef address =
                ek_sheet_at(e, p->result, ek_add(e, row, ek_int(e, n)), columns[v]);
            real sum = ek_get(e, sums[n][v]);

            ek_write(e, address,
                     p->fades ? fused(&t->r, ek_read(e, t->r.type, address), fading, sum) : sum);
        }
    }
}

/* By one wide tile if the block of queries is nearly full, and otherwise a vector at a time. */
static void multiply_sheets(ek_emitter *e, const attender *t, const product *p)
{
    LLVMValueRef count = length(e, &t->queries), zero = ek_int(e, 0);
    int64_t width = (int64_t)t->vectors * t->lanes;
    bool always = t->vectors == 1 || ek_size_divisor(t->a->query.points) % width == 0;
    ek_loop row = ek_loop_begin(e, zero, p->rows, ek_int(e, p->height));
    ek_branch full = ek_if(e, always ? NULL : ek_less(e, ek_int(e, width - t->lanes), count));

    multiply_tile(e, t, p, row.counter, zero, t->vectors);
    if (!always) {
        ek_else(e, &full);

        ek_loop query = ek_loop_begin(e, zero, count, ek_int(e, t->lanes));

        multiply_tile(e, t, p, row.counter, query.counter, 1);
        ek_loop_end(e, &query);
    }
    ek_end_if(e, &full);
    ek_loop_end(e, &row);
}

static LLVMValueRef narrow(ek_emitter *e, LLVMValueRef count)
{
    return LLVMBuildTrunc(e->builder, count, ek_bits_type(e, 32, ek_lanes_of(count)), "");
}

/* Turns one vector of queries' dots into scores, and gives their peak. */
static real score_keys(ek_emitter *e, const attender *t, LLVMValueRef query, real earlier)
{
    ek_point point =
        ek_point_across(e, &t->item, &t->a->query, ek_add(e, t->queries.span.start, query),
                        ek_sub(e, t->queries.span.stop, ek_int(e, 1)), t->lanes);
    LLVMValueRef peak = ek_variable(e, earlier), start = t->keys.span.start;
    LLVMValueRef seen = NULL;

    if (t->a->visible->indices & t->a->query.indices) {
        LLVMValueRef last = ek_min(e, ek_attend_visible(e, &point), t->keys.span.stop);

        seen = narrow(e, ek_sub(e, last, ek_min(e, last, start)));
    }

    ek_loop key = ek_loop_begin(e, ek_int(e, 0), length(e, &t->keys), ek_int(e, 1));

    ek_point_place(e, &point, &t->a->key, ek_add(e, start, key.counter));
    point.reduced[EK_ATTENTION_DOT] = ek_sheet_read(e, &t->scores, key.counter, query, t->lanes);
    for (int n = 0; n < t->bias_count; n++)
        point.reduced[EK_ATTENTION_ROLES + n] =
            ek_sheet_read(e, &t->bias_sheets[n], key.counter, query, t->lanes);

    real score = ek_emit_expr(e, &point, t->score);

    if (seen)
        score = choose(&t->r, ek_less(e, narrow(e, key.counter), seen), score,
                       number(&t->r, -INFINITY));
    ek_write(e, ek_sheet_at(e, &t->scores, key.counter, query), score);
    ek_set(e, peak, ek_attend_higher(e, ek_get(e, peak), score));
    ek_loop_end(e, &key);
    return ek_get(e, peak);
}

static void weigh_keys(ek_emitter *e, const attender *t)
{
    const reals *r = &t->r;
    ek_loop query = ek_loop_begin(e, ek_int(e, 0), length(e, &t->queries), ek_int(e, t->lanes));
    LLVMValueRef running[RUNNING_ROWS];

    for (int row = 0; row < RUNNING_ROWS; row++)
        running[row] = ek_sheet_at(e, &t->running, ek_int(e, row), query.counter);

    real earlier = ek_read(e, r->type, running[PEAK]);
    real peak = score_keys(e, t, query.counter, earlier);
    real fading = ek_attend_power(e, earlier, peak);
    LLVMValueRef total = ek_variable(e, number(r, 0));
    ek_loop key = ek_loop_begin(e, ek_int(e, 0), length(e, &t->keys), ek_int(e, 1));
    LLVMValueRef address = ek_sheet_at(e, &t->scores, key.counter, query.counter);
    real power = ek_attend_power(e, ek_read(e, r->type, address), peak);

    ek_write(e, address, power);
    ek_set(e, total, add(r, ek_get(e, total), power));
    ek_loop_end(e, &key);

    ek_write(e, running[PEAK], peak);
    ek_write(e, running[FADING], fading);
    ek_write(e, running[TOTAL],
             fused(r, ek_read(e, r->type, running[TOTAL]), fading, ek_get(e, total)));
    ek_loop_end(e, &query);
}

static void attend_to_block(ek_emitter *e, const attender *t)
{
    const ek_cpu *cpu = e->target->cpu;
    LLVMValueRef keys = length(e, &t->keys);

    stage(e, t, &t->k, &t->a->k, &t->depth);
    multiply_sheets(e, t,
                    &(product){&t->k.sheet, &t->q, &t->scores, t->k.along_keys, keys,
                               length(e, &t->depth), ek_attention_rows(cpu, t->vectors, t->block),
                               false});
    for (int n = 0; n < t->bias_count; n++)
        stage_across(e, t, &t->bias_sheets[n], t->biases[n], &t->keys);
    weigh_keys(e, t);
    stage(e, t, &t->v, &t->a->v, &t->values);
    multiply_sheets(e, t,
                    &(product){&t->v.sheet, &t->scores, &t->mixes, !t->v.along_keys,
                               length(e, &t->values), keys,
                               ek_attention_rows(cpu, t->vectors, ek_attend_width(t->a)), true});
}

/* The last query sees the most. */
static void attend_with_queries(ek_emitter *e, attender *t)
{
    ek_point last = t->item;
    ek_span values = ek_span_all(e, ek_emit_size(e, NULL, t->a->value.points));

    ek_point_place(e, &last, &t->a->query, ek_sub(e, t->queries.span.stop, ek_int(e, 1)));
    stage_across(e, t, &t->q, t->a->q.value, &t->depth);

    ek_span keys = {.start = ek_int(e, 0), .stop = ek_attend_visible(e, &last)};
    ek_blocks pass = ek_blocks_begin(e, &values, t->a->value.points->range.high, EK_WIDEST_MIX);

    t->values.span = pass.span;
    ek_sheet_fill(e, &t->mixes, NULL, 0);
    ek_sheet_fill(e, &t->running, ek_int(e, RUNNING_ROWS), 0);
    ek_sheet_fill(e, &t->running, ek_int(e, PEAK + 1), ek_softmax_lowest_peak(t->a));

    ek_blocks block = ek_blocks_begin(e, &keys, INT64_MAX, t->block);

    t->keys.span = block.span;
    attend_to_block(e, t);
    ek_blocks_end(e, &block);
    ek_sheet_transpose(e, &t->upright, &t->mixes, length(e, &t->values), length(e, &t->queries));
    ek_attend_store(e, &t->item, &t->queries, &t->values, &t->upright,
                    ek_sheet_at(e, &t->running, ek_int(e, TOTAL), ek_int(e, 0)));
    ek_blocks_end(e, &pass);
}

static int64_t whole_tiles(ek_emitter *e, const attender *t, int64_t count)
{
    int height = ek_attention_rows(e->target->cpu, t->vectors, count);

    return (count + height - 1) / height * height;
}

static void make_sheets(ek_emitter *e, attender *t)
{
    const ek_attention *a = t->a;
    int64_t queries = (int64_t)t->vectors * t->lanes, depth = a->depth.points->range.high;
    int64_t keys = whole_tiles(e, t, t->block), values = whole_tiles(e, t, ek_attend_width(a));

    t->q = cleared_sheet(e, depth, queries);
    t->k = make_staged(e, t, &a->k, &a->depth, keys, depth);
    t->v = make_staged(e, t, &a->v, &a->value, keys, values);
    t->scores = ek_sheet_make(e, keys, queries);
    t->mixes = ek_sheet_make(e, values, queries);
    t->running = ek_sheet_make(e, RUNNING_ROWS, queries);
    t->upright = cleared_sheet(e, queries, EK_MAX(EK_MAX(depth, values), t->bias_count ? keys : 0));
    for (int n = 0; n < t->bias_count; n++)
        t->bias_sheets[n] = cleared_sheet(e, keys, queries);
}

void ek_generate_cpu_attention(ek_emitter *e)
{
    const ek_attention *a = e->kernel->attention;
    int lanes = ek_cpu_lanes(e->target->cpu, EK_F32);
    attender t = {.a = a,
                  .lanes = lanes,
                  .vectors = (int)e->solution->params.values[EK_CPU_QUERY_VECTORS],
                  .block = (int)e->solution->params.values[EK_CPU_KEYS],
                  .r = reals_like(e, LLVMConstNull(ek_held_type(e, EK_F32, lanes))),
                  .item = EK_SCALAR_POINT,
                  .queries = {&a->query},
                  .keys = {&a->key},
                  .depth = {&a->depth, ek_span_all(e, ek_emit_size(e, NULL, a->depth.points))},
                  .values = {&a->value}};

    find_biases(&t, a->score);
    t.score = ek_expr_rewrite(e->m, a->score, replace_bias, &t);
    make_sheets(e, &t);

    int width = t.vectors * lanes;
    LLVMValueRef count = ek_emit_size(e, NULL, a->query.points), step = ek_int(e, 1);
    LLVMValueRef blocks = ek_ceil_div(e, count, ek_int(e, width));
    LLVMValueRef pieces = ek_mul(e, ek_emit_size(e, NULL, a->batch.points), blocks);
    ek_span own = ek_span_part(e, pieces, e->thread, e->threads);

    /* Where later queries see more, threads take the blocks in turn. */
    if (a->visible->indices & a->query.indices) {
        own = (ek_span){.start = e->thread, .stop = pieces};
        step = e->threads;
    }

    ek_loop piece = ek_loop_begin(e, own.start, own.stop, step);
    LLVMValueRef first = ek_scale(e, ek_rem(e, piece.counter, blocks), width);

    ek_point_place(e, &t.item, &a->batch, ek_div(e, piece.counter, blocks));
    t.queries.span = (ek_span){.start = first,
                               .stop = ek_min(e, ek_add(e, first, ek_int(e, width)), count),
                               .multiple = width};
    attend_with_queries(e, &t);
    ek_loop_end(e, &piece);
}
