/* Chained products. All that depends on the layout of the fragments is here. */
#include "backend/generators/gpu/chain.h"

enum { MOST_ELEMENTS = 16, MOST_STACK = 2 };

/* The bits that the elements of a fragment set along one of its sides. */
static int reach(const ek_fragment *fragment, const ek_bit_map *side)
{
    return ek_bit_map_apply(side, fragment->elements - 1);
}

/* The bits of `value` that `mask` has, closed up. */
static int rank_in(int value, int mask)
{
    int rank = 0;

    for (int next = 1; mask; mask &= mask - 1, next *= 2)
        rank |= value & mask & -mask ? next : 0;
    return rank;
}

ek_strip ek_strip_make(ek_emitter *e, const ek_attention_plan *plan, int rows)
{
    ek_strip strip = {plan->fragments * plan->stack, rows / plan->span, NULL};

    strip.vectors = EK_NEW(e->arena, LLVMValueRef, (size_t)strip.queries * (size_t)strip.spans);
    return strip;
}

/* A row's number counts through a lane's elements, then the fragments of a span, then the lanes. */
ek_chain ek_chain_make(const ek_gpu *gpu, const ek_attention_plan *plan)
{
    const ek_fragment *d = plan->op.d;
    ek_chain chain = {.plan = plan};
    int bit = 0, lane_bits = ek_log2(gpu->wave);

    for (int rows = reach(d, &d->element.row); rows; rows &= rows - 1)
        chain.stored_row.images[bit++] = rows & -rows;
    for (int row = plan->op.rows; row < plan->span; row *= 2)
        chain.stored_row.images[bit++] = row;
    chain.owned = 1 << bit;

    for (int lane = 0; lane < lane_bits; lane++) {
        chain.first_query.images[lane] = d->lane.column.images[lane];
        if (!d->lane.row.images[lane])
            continue;
        chain.partners |= 1 << lane;
        chain.first_row.images[lane] = 1 << bit;
        chain.stored_row.images[bit++] = d->lane.row.images[lane];
    }
    for (; bit < EK_MAP_BITS; bit++)
        chain.stored_row.images[bit] = 1 << bit;
    for (int query = plan->queries / plan->waves; query < plan->queries; query *= 2)
        chain.first_query.images[lane_bits++] = query;
    return chain;
}

int ek_chain_query(const ek_chain *chain, int query)
{
    const ek_attention_plan *plan = chain->plan;

    return query / plan->stack * plan->op.columns +
           query % plan->stack * reach(plan->op.d, &plan->op.d->element.column);
}

/* Lanes that differ along the sum take neighbouring runs. */
static ek_spread readers_of(const ek_attention_plan *plan, const ek_bit_map *rows)
{
    ek_spread threads = {.row = *rows};
    int step = plan->run;

    for (int bit = 0; bit < EK_MAP_BITS; bit++) {
        if (plan->op.a->lane.column.images[bit]) {
            threads.column.images[bit] = step;
            step *= 2;
        }
    }
    return threads;
}

/* `limit` bounds the bits of the thread's number that `rows` maps. */
static void open_stored(ek_emitter *e, const ek_attention_plan *plan, LLVMValueRef start,
                        const ek_staging *staging, const ek_bit_map *rows, int limit,
                        ek_chain_tile *tile)
{
    const ek_gpu *gpu = e->target->gpu;
    ek_dtype dtype = plan->op.operand;
    ek_spread readers = readers_of(plan, rows);

    tile->written = tile->stored =
        readers.column.images[0]
            ? ek_tile_make_two_way(gpu, start, dtype, staging->rows, staging->depth,
                                   &staging->threads, &readers)
            : ek_tile_make(gpu, start, dtype, staging->rows, staging->depth, &staging->threads);
    tile->view = ek_tile_view_at(
        e, &tile->stored, ek_tile_offset(e, &tile->stored, &readers, ek_emit_thread_id(e), limit));
}

void ek_chain_open_left(ek_emitter *e, const ek_chain *chain, LLVMValueRef start,
                        const ek_staging *staging, ek_chain_tile *tile)
{
    const ek_attention_plan *plan = chain->plan;
    ek_staging moved = *staging;
    int *writers = moved.threads.row.images;

    for (int bit = 0; bit < EK_MAP_BITS; bit++)
        writers[bit] = ek_bit_map_apply(&chain->stored_row, writers[bit]);
    open_stored(e, plan, start, &moved, &plan->op.a->lane.row, e->target->gpu->wave, tile);
    for (int bit = 0; bit < EK_MAP_BITS; bit++)
        tile->written.offsets.row.images[bit] =
            ek_bit_map_apply(&tile->stored.offsets.row, chain->stored_row.images[bit]);
}

void ek_chain_open_queries(ek_emitter *e, const ek_chain *chain, LLVMValueRef start,
                           ek_chain_tile *tile)
{
    const ek_attention_plan *plan = chain->plan;

    open_stored(e, plan, start, &plan->q, &chain->first_query, plan->threads, tile);
}

static LLVMValueRef right_run(ek_emitter *e, const ek_chain *chain, const ek_chain_operand *right,
                              int query, int span)
{
    if (!right->view)
        return *ek_strip_at(&right->runs, query, span);
    return ek_tile_read(e, right->view, ek_chain_query(chain, query), span * chain->plan->span,
                        chain->plan->run);
}

void ek_chain_hold(ek_emitter *e, const ek_chain *chain, ek_chain_operand *operand)
{
    for (int query = 0; query < operand->runs.queries; query++)
        for (int span = 0; span < operand->runs.spans; span++)
            *ek_strip_at(&operand->runs, query, span) = right_run(e, chain, operand, query, span);
    operand->view = NULL;
}

static LLVMValueRef concatenate(ek_emitter *e, LLVMValueRef low, LLVMValueRef high)
{
    int picks[MOST_ELEMENTS], count = 2 * ek_lanes_of(low);

    if (count == 2)
        return ek_vector_join(e, (LLVMValueRef[]){low, high}, count);
    for (int i = 0; i < count; i++)
        picks[i] = i;
    return ek_emit_picks(e, low, high, picks, count);
}

LLVMValueRef ek_chain_run(ek_emitter *e, const ek_chain *chain, LLVMValueRef results)
{
    ek_dtype dtype = chain->plan->op.operand;
    LLVMValueRef run = ek_emit_narrow(e, results, dtype);

    for (int rest = chain->partners; ek_lanes_of(run) < chain->plan->run; rest &= rest - 1) {
        int distance = rest & -rest, words = ek_lanes_of(run) * ek_dtype_bytes(dtype) / 4;
        LLVMValueRef packed =
            LLVMBuildBitCast(e->builder, run, ek_stored_type(e, EK_I32, words), "");
        LLVMValueRef other = ek_emit_exchange(e, packed, distance);
        LLVMValueRef is_high = LLVMBuildIsNotNull(
            e->builder, LLVMBuildAnd(e->builder, ek_emit_thread_id(e), ek_int(e, distance), ""),
            "");
        LLVMValueRef low = LLVMBuildSelect(e->builder, is_high, other, packed, "");
        LLVMValueRef high = LLVMBuildSelect(e->builder, is_high, packed, other, "");

        run = LLVMBuildBitCast(e->builder, concatenate(e, low, high),
                               ek_stored_type(e, dtype, 2 * ek_lanes_of(run)), "");
    }
    return run;
}

/*
 * A lane's part of a fragment, from one vector for each of its places `across` it. `piece` says
 * which of the fragments that those vectors fill.
 */
static LLVMValueRef assemble(ek_emitter *e, const ek_fragment *fragment, const ek_bit_map *across,
                             const ek_bit_map *along, const LLVMValueRef *vectors, int piece)
{
    int picks[MOST_ELEMENTS], count = fragment->elements;

    if (!reach(fragment, across))
        return ek_vector_slice(e, vectors[0], piece * count, count);
    for (int i = 0; i < count; i++)
        picks[i] = (ek_bit_map_apply(across, i) ? ek_lanes_of(vectors[0]) : 0) +
                   piece * count / MOST_STACK +
                   rank_in(ek_bit_map_apply(along, i), reach(fragment, along));
    return ek_emit_picks(e, vectors[0], vectors[1], picks, count);
}

/* The sums as the instruction has them: [fragment of queries][fragment of rows]. */
typedef struct accumulators {
    int per_span, rows;
    LLVMValueRef *fragments;
} accumulators;

static accumulators to_fragments(ek_emitter *e, const ek_attention_plan *plan, const ek_strip *sums)
{
    const ek_fragment *d = plan->op.d;
    accumulators all = {.per_span = plan->span / plan->op.rows};

    all.rows = sums->spans * all.per_span;
    all.fragments = EK_NEW(e->arena, LLVMValueRef, (size_t)plan->fragments * (size_t)all.rows);
    for (int i = 0; i < plan->fragments; i++) {
        for (int j = 0; j < all.rows; j++) {
            LLVMValueRef vectors[MOST_STACK] = {0};

            for (int place = 0; place < plan->stack; place++)
                vectors[place] = *ek_strip_at(sums, i * plan->stack + place, j / all.per_span);
            all.fragments[i * all.rows + j] =
                assemble(e, d, &d->element.column, &d->element.row, vectors, j % all.per_span);
        }
    }
    return all;
}

static void from_fragments(ek_emitter *e, const ek_chain *chain, const accumulators *all,
                           const ek_strip *sums)
{
    const ek_fragment *d = chain->plan->op.d;
    int stack = chain->plan->stack;

    for (int query = 0; query < sums->queries; query++) {
        const LLVMValueRef *fragment = &all->fragments[(ptrdiff_t)(query / stack) * all->rows];

        for (int span = 0; span < sums->spans; span++) {
            LLVMValueRef cells[MOST_ELEMENTS];

            for (int first = 0; first < chain->owned; first += d->elements / stack, fragment++)
                for (int i = 0; i < d->elements; i++)
                    if ((ek_bit_map_apply(&d->element.column, i) != 0) == query % stack)
                        cells[first + rank_in(ek_bit_map_apply(&d->element.row, i),
                                              reach(d, &d->element.row))] =
                            ek_vector_slice(e, *fragment, i, 1);
            *ek_strip_at(sums, query, span) = ek_vector_join(e, cells, chain->owned);
        }
    }
}

/* One span of the sum, for one fragment of the tile's rows. */
static void multiply_runs(ek_emitter *e, const ek_attention_plan *plan, const LLVMValueRef *left,
                          const LLVMValueRef *right, const accumulators *all, int row)
{
    const ek_fragment *a = plan->op.a, *b = plan->op.b;

    for (int piece = 0; piece < plan->span / plan->op.depth; piece++) {
        LLVMValueRef rows = assemble(e, a, &a->element.row, &a->element.column, left, piece);

        for (int i = 0; i < plan->fragments; i++) {
            LLVMValueRef *sum = &all->fragments[i * all->rows + row];
            LLVMValueRef columns = assemble(e, b, &b->element.column, &b->element.row,
                                            &right[(ptrdiff_t)i * plan->stack], piece);

            *sum = ek_emit_matrix_op(e, &plan->op, rows, columns, *sum);
        }
    }
}

void ek_chain_multiply(ek_emitter *e, const ek_chain *chain, const ek_chain_tile *left,
                       const ek_chain_operand *right, const ek_strip *sums)
{
    const ek_attention_plan *plan = chain->plan;
    int second_row = reach(plan->op.a, &plan->op.a->element.row);
    accumulators all = to_fragments(e, plan, sums);
    LLVMValueRef *right_runs = EK_NEW(e->arena, LLVMValueRef, sums->queries);

    for (int span = 0; span < right->runs.spans; span++) {
        /* Plain arithmetic takes many runs, and the scheduler would hoist the reads of them all. */
        if (plan->op.call == EK_CALL_PLAIN)
            ek_emit_schedule_fence(e);
        for (int query = 0; query < sums->queries; query++)
            right_runs[query] = right_run(e, chain, right, query, span);

        for (int row = 0; row < all.rows; row++) {
            LLVMValueRef left_runs[MOST_STACK] = {0};

            for (int place = 0; place <= (second_row != 0); place++)
                left_runs[place] =
                    ek_tile_read(e, &left->view, row * plan->op.rows + place * second_row,
                                 span * plan->span, plan->run);
            multiply_runs(e, plan, left_runs, right_runs, &all, row);
        }
    }
    from_fragments(e, chain, &all, sums);
}
