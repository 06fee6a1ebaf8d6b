/*
 * "attention-mma": for each tile of keys, scores = k q, a running softmax, and mixes += v powers.
 * Both results are transposed, with a query to each lane, so the softmax stays in registers.
 */
#include <assert.h>
#include <math.h>

#include "backend/generators/gpu/chain.h"
#include "backend/generators/gpu/loader.h"
#include "backend/generators/gpu/partials.h"
#include "backend/generators/gpu/softmax.h"

/* One of a lane's queries. */
typedef struct query {
    LLVMValueRef position;
    ek_point point; /* past the last query, that one again */
    LLVMValueRef visible;
    ek_softmax row;
} query;

/* One workgroup's share of the attention. */
typedef struct share {
    const ek_attention *a;
    const ek_attention_plan *plan;
    ek_chain chain;
    LLVMValueRef part, batch, first_query, first_value;
    ek_point batch_point;
    LLVMValueRef own_row;                  /* in each span of results */
    LLVMValueRef seen_by_all, seen_by_any; /* counts of keys */
    query *queries;
    int query_count;

    ek_chain_tile q_tile, k, v;
    ek_chain_operand q;
} share;

/* Workgroups that share keys are neighbours. The last queries see most keys, and start first. */
static void locate(ek_emitter *e, share *s, LLVMValueRef group)
{
    const ek_attention_plan *plan = s->plan;
    LLVMValueRef tiles = ek_emit_size(e, NULL, plan->query_tiles);

    group = ek_emit_chiplet_order(e, group, ek_emit_size(e, NULL, plan->groups));
    s->first_value = ek_mul(e, ek_take_digit(e, &group, ek_emit_size(e, NULL, plan->value_tiles)),
                            ek_int(e, plan->values));

    LLVMValueRef from_last = ek_take_digit(e, &group, tiles);
    s->first_query =
        ek_mul(e, ek_sub(e, ek_sub(e, tiles, ek_int(e, 1)), from_last), ek_int(e, plan->queries));
    s->part = ek_take_digit(e, &group, ek_int(e, plan->split));
    s->batch = group;
    s->batch_point = EK_SCALAR_POINT;
    ek_point_place(e, &s->batch_point, &s->a->batch, s->batch);
}

static query place_query(ek_emitter *e, const share *s, LLVMValueRef offset)
{
    const ek_attention *a = s->a;
    query q = {.position = ek_add(e, s->first_query, offset), .point = s->batch_point};
    LLVMValueRef last = ek_sub(e, ek_emit_points(e, &a->query), ek_int(e, 1));

    ek_point_place(e, &q.point, &a->query, ek_min(e, q.position, last));

    LLVMValueRef visible = ek_emit_size(e, &q.point, a->visible);
    q.visible = ek_min(e, ek_emit_binary(e, "llvm.smax", visible, ek_int(e, 0)),
                       ek_emit_points(e, &a->key));
    return q;
}

static void place_queries(ek_emitter *e, share *s)
{
    const ek_attention_plan *plan = s->plan;
    LLVMValueRef thread = ek_emit_thread_id(e);
    LLVMValueRef first = ek_emit_bit_map(e, &s->chain.first_query, thread, plan->threads);

    s->own_row = ek_emit_bit_map(e, &s->chain.first_row, thread, plan->threads);
    s->seen_by_all = place_query(e, s, ek_int(e, 0)).visible;
    s->seen_by_any = place_query(e, s, ek_int(e, plan->queries - 1)).visible;
    s->query_count = plan->fragments * plan->stack;
    s->queries = EK_NEW(e->arena, query, s->query_count);
    for (int i = 0; i < s->query_count; i++) {
        s->queries[i] =
            place_query(e, s, ek_add(e, first, ek_int(e, ek_chain_query(&s->chain, i))));
        s->queries[i].row = ek_softmax_make(e, plan->used_values / plan->span, s->chain.owned);
    }
}

/* Queries that move to registers give their place in LDS to the keys and values. */
static void open_tiles(ek_emitter *e, share *s)
{
    const ek_attention_plan *plan = s->plan;
    ek_dtype dtype = plan->op.operand;
    LLVMValueRef lds = ek_emit_lds(e, plan->lds_bytes);
    int keys = plan->holds_queries ? 0 : plan->queries * plan->depth;
    int values = keys + plan->keys * plan->depth;

    ek_chain_open_queries(e, &s->chain, lds, &s->q_tile);
    s->q = (ek_chain_operand){&s->q_tile.view, ek_strip_make(e, plan, plan->used_depth)};
    ek_chain_open_left(e, &s->chain, ek_emit_address(e, lds, dtype, ek_int(e, keys)), &plan->k,
                       &s->k);
    ek_chain_open_left(e, &s->chain, ek_emit_address(e, lds, dtype, ek_int(e, values)), &plan->v,
                       &s->v);
}

/* Starts the loads of some rows of q or of k, whose whole depth is one tile. */
static ek_loader *fetch_rows(ek_emitter *e, const share *s, const ek_operand *operand,
                             LLVMValueRef first)
{
    bool is_q = operand == &s->a->q;
    ek_feed feed = {.operand = operand,
                    .batch = &s->a->batch,
                    .rows = is_q ? &s->a->query : &s->a->key,
                    .depth = &s->a->depth,
                    .batch_point = &s->batch_point,
                    .first_row = first,
                    .last_tile = ek_int(e, 0)};
    ek_loader *loader = ek_loader_create(e, &feed, is_q ? &s->plan->q : &s->plan->k,
                                         is_q ? &s->q_tile.written : &s->k.written);

    ek_loader_fetch_last(e, loader);
    return loader;
}

static LLVMValueRef first_key(ek_emitter *e, const share *s, LLVMValueRef tile, int span)
{
    LLVMValueRef start = ek_mul(e, tile, ek_int(e, s->plan->keys));

    return ek_add(e, ek_add(e, start, s->own_row), ek_int(e, (int64_t)span * s->plan->span));
}

/* Past the last key a mask is read at earlier ones; those scores are dropped afterwards. */
static LLVMValueRef score(ek_emitter *e, const share *s, const query *q, LLVMValueRef key,
                          LLVMValueRef dots)
{
    const ek_axes *keys = &s->a->key;
    int count = s->chain.owned, index = (int)keys->items[0]->value;
    bool is_ragged =
        s->a->score->indices & keys->indices && ek_size_divisor(keys->points) % s->plan->keys;
    int width = is_ragged ? ek_size_alignment(keys->points, count) : count;
    LLVMValueRef last = ek_sub(e, ek_emit_points(e, keys), ek_int(e, width));
    LLVMValueRef *scores = EK_NEW(e->arena, LLVMValueRef, count);
    ek_point point = q->point;

    point.lanes = width;
    point.along = width > 1 ? index : -1;
    point.aligned = true;
    for (int first = 0; first < count; first += width) {
        LLVMValueRef own = ek_add(e, key, ek_int(e, first));

        point.indices[index] = is_ragged ? ek_min(e, own, last) : own;
        point.reduced[EK_ATTENTION_DOT] = ek_vector_slice(e, dots, first, width);

        LLVMValueRef piece = ek_emit_expr(e, &point, s->a->score);
        for (int i = 0; i < width; i++)
            scores[first + i] = ek_vector_slice(e, piece, i, 1);
    }
    return ek_vector_join(e, scores, count);
}

static LLVMValueRef keep_first(ek_emitter *e, LLVMValueRef scores, LLVMValueRef kept)
{
    int count = ek_lanes_of(scores);
    LLVMValueRef *places = EK_NEW(e->arena, LLVMValueRef, count);

    for (int i = 0; i < count; i++)
        places[i] = ek_int(e, i);
    return LLVMBuildSelect(e->builder, ek_less(e, ek_vector_join(e, places, count), kept), scores,
                           ek_floats(LLVMTypeOf(scores), -INFINITY), "");
}

/* Only the tiles on the diagonal, or at the end of the keys, pay for the tests. */
static void drop_unseen(ek_emitter *e, const share *s, LLVMValueRef tile, const ek_strip *scores)
{
    int count = scores->queries * scores->spans;
    LLVMValueRef end = ek_mul(e, ek_add(e, tile, ek_int(e, 1)), ek_int(e, s->plan->keys));

    if (s->a->visible == s->a->key.points && ek_size_divisor(s->a->visible) % s->plan->keys == 0)
        return;
    for (int i = 0; i < count; i++)
        scores->vectors[i] = ek_variable(e, scores->vectors[i]);

    ek_branch on_edge = ek_if(e, ek_less(e, s->seen_by_all, end));
    ek_emit_schedule_fence(e); /* which also keeps the tests from being hoisted out of the branch */
    for (int i = 0; i < count; i++) {
        LLVMValueRef kept = ek_sub(e, s->queries[i / scores->spans].visible,
                                   first_key(e, s, tile, i % scores->spans));
        ek_set(e, scores->vectors[i], keep_first(e, ek_get(e, scores->vectors[i]), kept));
    }
    ek_end_if(e, &on_edge);
    for (int i = 0; i < count; i++)
        scores->vectors[i] = ek_get(e, scores->vectors[i]);
}

static ek_strip score_tile(ek_emitter *e, const share *s, LLVMValueRef tile)
{
    ek_strip scores = ek_strip_make(e, s->plan, s->plan->keys);
    int count = scores.queries * scores.spans;

    for (int i = 0; i < count; i++)
        scores.vectors[i] = LLVMConstNull(ek_held_type(e, EK_F32, s->chain.owned));
    ek_chain_multiply(e, &s->chain, &s->k, &s->q, &scores);
    for (int i = 0; i < count; i++)
        scores.vectors[i] = score(e, s, &s->queries[i / scores.spans],
                                  first_key(e, s, tile, i % scores.spans), scores.vectors[i]);
    drop_unseen(e, s, tile, &scores);
    return scores;
}

/*
 * Powers are at most 1, so f16 ones are lifted to the top of its range. Many small ones can
 * outweigh the peak, and they would be subnormal, which gfx90a's matrix instructions read as 0.
 */
static int lift(const share *s)
{
    return s->plan->op.operand == EK_F16 ? 15 : 0;
}

/* Turns one query's scores into the runs that weigh the values. Each lane keeps its own total. */
static void weigh(ek_emitter *e, const share *s, const ek_softmax *row, LLVMValueRef *scores,
                  int spans)
{
    ek_softmax_raise(e, row, ek_softmax_peak_of(e, scores, spans, s->chain.partners));
    for (int span = 0; span < spans; span++)
        scores[span] = ek_softmax_lifted_powers(e, row, scores[span], lift(s));

    LLVMValueRef total = ek_softmax_total_of(e, scores, spans, 0);
    ek_set(e, row->total, LLVMBuildFAdd(e->builder, ek_get(e, row->total), total, ""));
    for (int span = 0; span < spans; span++)
        scores[span] = ek_chain_run(e, &s->chain, scores[span]);
}

static void attend(ek_emitter *e, const share *s, LLVMValueRef tile)
{
    ek_chain_operand weights = {.runs = score_tile(e, s, tile)};
    ek_strip mixes = ek_strip_make(e, s->plan, s->plan->used_values);

    for (int i = 0; i < s->query_count; i++) {
        weigh(e, s, &s->queries[i].row, ek_strip_at(&weights.runs, i, 0), weights.runs.spans);
        for (int span = 0; span < mixes.spans; span++)
            *ek_strip_at(&mixes, i, span) = ek_get(e, s->queries[i].row.mixes[span]);
    }
    ek_chain_multiply(e, &s->chain, &s->v, &weights, &mixes);
    for (int i = 0; i < s->query_count; i++)
        for (int span = 0; span < mixes.spans; span++)
            ek_set(e, s->queries[i].row.mixes[span], *ek_strip_at(&mixes, i, span));
}

/* Brings the queries and the first tiles in. Gives the loader of the values. */
static ek_loader *prime(ek_emitter *e, share *s, LLVMValueRef last_tile)
{
    ek_feed feed = {.operand = &s->a->v,
                    .batch = &s->a->batch,
                    .rows = &s->a->value,
                    .depth = &s->a->key,
                    .batch_point = &s->batch_point,
                    .first_row = s->first_value,
                    .last_tile = last_tile};

    ek_loader_commit(e, fetch_rows(e, s, &s->a->q, s->first_query));

    ek_loader *keys = fetch_rows(e, s, &s->a->k, ek_mul(e, last_tile, ek_int(e, s->plan->keys)));
    ek_loader *values = ek_loader_create(e, &feed, &s->plan->v, &s->v.written);
    ek_loader_fetch_last(e, values);
    if (s->plan->holds_queries) {
        ek_emit_barrier(e);
        ek_chain_hold(e, &s->chain, &s->q);
        ek_emit_barrier(e);
    }
    ek_loader_commit(e, keys);
    ek_loader_commit(e, values);
    return values;
}

/* From the last tile to the first, each while the next is on its way to registers. */
static void stream(ek_emitter *e, share *s, LLVMValueRef start, LLVMValueRef stop)
{
    LLVMValueRef last_tile = ek_sub(e, stop, ek_int(e, 1)), length = ek_int(e, s->plan->keys);
    ek_loader *values = prime(e, s, last_tile);
    LLVMValueRef latest = ek_variable(e, last_tile);
    ek_loop loop = ek_while_begin(e);
    LLVMValueRef tile = ek_get(e, latest), next = ek_sub(e, tile, ek_int(e, 1));

    ek_while_test(e, &loop, LLVMBuildICmp(e->builder, LLVMIntSGE, tile, start, ""));

    ek_loader *keys = fetch_rows(
        e, s, &s->a->k, ek_mul(e, ek_emit_binary(e, "llvm.smax", next, ek_int(e, 0)), length));
    ek_loader_fetch_before(e, values, tile);
    ek_emit_schedule_fence(e);
    ek_emit_barrier(e);
    attend(e, s, tile);
    ek_emit_schedule_fence(e);
    ek_emit_barrier(e);
    ek_loader_commit(e, values);
    ek_loader_commit(e, keys);
    ek_set(e, latest, next);
    ek_while_end(e, &loop);
}

static void deliver(ek_emitter *e, const share *s, const query *q, LLVMValueRef total)
{
    const ek_attention_plan *plan = s->plan;
    LLVMValueRef values = ek_emit_points(e, &s->a->value),
                 first = ek_add(e, s->first_value, s->own_row);
    LLVMValueRef row = ek_add(e, ek_mul(e, s->batch, ek_emit_points(e, &s->a->query)), q->position);
    bool is_ragged = ek_size_divisor(s->a->value.points) % plan->values != 0;
    int width = EK_MIN(plan->width, s->chain.owned);

    for (int span = 0; span < q->row.mix_count; span++) {
        for (int i = 0; i < s->chain.owned; i += width) {
            LLVMValueRef value = ek_add(e, first, ek_int(e, span * plan->span + i));
            LLVMValueRef mix = ek_vector_slice(e, ek_get(e, q->row.mixes[span]), i, width);
            ek_branch inside = ek_if(e, is_ragged ? ek_less(e, value, values) : NULL);

            if (plan->split == 1)
                ek_softmax_finish(e, q->point, value, total, mix);
            else
                ek_emit_store(e, mix,
                              ek_partial_mix(e, s->part, ek_add(e, ek_mul(e, row, values), value)),
                              width * (int)sizeof(float));
            ek_end_if(e, &inside);
        }
    }
    if (plan->split > 1) {
        LLVMValueRef sums[] = {ek_get(e, q->row.peak), total};
        ek_branch leads = ek_if(e, LLVMBuildIsNull(e->builder, first, ""));

        ek_emit_store(e, ek_vector_join(e, sums, 2), ek_partial_sums(e, plan, s->part, row),
                      sizeof(float));
        ek_end_if(e, &leads);
    }
}

static void run_share(ek_emitter *e, const ek_attention_plan *plan)
{
    share s = {
        .a = e->kernel->attention, .plan = plan, .chain = ek_chain_make(e->target->gpu, plan)};
    ek_branch spare;

    locate(e, &s, ek_emit_group_number(e, plan->groups, &spare));
    place_queries(e, &s);
    open_tiles(e, &s);

    LLVMValueRef tiles =
        ek_div(e, ek_add(e, s.seen_by_any, ek_int(e, plan->keys - 1)), ek_int(e, plan->keys));
    LLVMValueRef parts = ek_int(e, plan->split),
                 start = ek_emit_part_start(e, tiles, s.part, parts);
    LLVMValueRef stop = ek_emit_part_start(e, tiles, ek_add(e, s.part, ek_int(e, 1)), parts);
    ek_branch has_tiles = ek_if(e, ek_less(e, start, stop));
    if (s.a->key.points->range.high > 0)
        stream(e, &s, start, stop);
    ek_end_if(e, &has_tiles);

    for (const query *q = s.queries; q < s.queries + s.query_count; q++) {
        ek_softmax_lower(e, &q->row, lift(&s));

        LLVMValueRef own = ek_get(e, q->row.total);
        LLVMValueRef total = ek_softmax_total_of(e, &own, 1, s.chain.partners);
        ek_branch inside = ek_if(e, ek_less(e, q->position, ek_emit_points(e, &s.a->query)));

        deliver(e, &s, q, total);
        ek_end_if(e, &inside);
    }
    ek_end_if(e, &spare);
}

void ek_generate_attention_mma(ek_emitter *e)
{
    ek_attention_plan plan;
    const char *fault = ek_attention_plan_make(e->kernel, e->target, &e->solution->params, &plan);

    assert(!fault);
    if (e->kernel->rows.points->range.high <= 0)
        return;
    if (e->stage == 0)
        run_share(e, &plan);
    else
        ek_partials_combine(e, &plan);
}
