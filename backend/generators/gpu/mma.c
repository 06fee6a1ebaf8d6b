/* "contract-mma": stage, multiply, finish; and where k is split, a stage that adds the parts. */
#include <assert.h>

#include "backend/generators/gpu/loader.h"
#include "backend/generators/gpu/product.h"

/* One workgroup's share of the contraction. */
typedef struct share {
    const ek_mma_plan *plan;
    LLVMValueRef part, batch, first_m, first_n;
    ek_point batch_point;
    LLVMValueRef lds;
    ek_product product;
} share;

/* Consecutive workgroups go down a band of tiles along m before they move along n. */
static void locate(ek_emitter *e, share *s, LLVMValueRef group)
{
    const ek_contraction *c = e->kernel->contraction;
    const ek_mma_plan *plan = s->plan;
    LLVMValueRef m_tiles = ek_emit_size(e, NULL, plan->m.tiles);
    LLVMValueRef n_tiles = ek_emit_size(e, NULL, plan->n.tiles);
    LLVMValueRef band = ek_int(e, EK_MAX(EK_MIN(plan->band, plan->m.tiles->range.high), 1));

    group = ek_emit_chiplet_order(e, group, ek_emit_size(e, NULL, plan->groups));
    LLVMValueRef tile = ek_take_digit(e, &group, ek_mul(e, m_tiles, n_tiles));
    s->part = ek_take_digit(e, &group, ek_int(e, plan->split));
    s->batch = group;
    s->batch_point = EK_SCALAR_POINT;
    ek_point_place(e, &s->batch_point, &c->batch, s->batch);

    LLVMValueRef in_band = ek_take_digit(e, &tile, ek_mul(e, band, n_tiles));
    LLVMValueRef band_start = ek_mul(e, tile, band), height = band;
    if (ek_size_divisor(plan->m.tiles) % LLVMConstIntGetSExtValue(band))
        height = ek_min(e, band, ek_sub(e, m_tiles, band_start));

    LLVMValueRef m_tile = ek_add(e, band_start, ek_take_digit(e, &in_band, height));
    s->first_m = ek_mul(e, m_tile, ek_int(e, plan->m.tile));
    s->first_n = ek_mul(e, in_band, ek_int(e, plan->n.tile));
}

/* One operand on its way from memory to the matrix instructions. */
typedef struct supply {
    ek_shared_tile tile;
    ek_tile_view fragments;
    ek_loader *loader;
} supply;

static void open_supply(ek_emitter *e, const share *s, const ek_mma_side *side,
                        LLVMValueRef last_tile, supply *made)
{
    const ek_contraction *c = e->kernel->contraction;
    const ek_mma_plan *plan = s->plan;
    bool is_m = side == &plan->m;
    ek_feed feed = {.operand = is_m ? &c->lhs : &c->rhs,
                    .batch = &c->batch,
                    .rows = is_m ? &c->m : &c->n,
                    .depth = &c->k,
                    .batch_point = &s->batch_point,
                    .first_row = is_m ? s->first_m : s->first_n,
                    .last_tile = last_tile};
    LLVMValueRef start = ek_emit_address(e, s->lds, plan->op.operand,
                                         ek_int(e, is_m ? 0 : plan->m.tile * plan->depth));

    if (side->staging.copied)
        made->tile = ek_tile_make_lines(e->target->gpu, start, plan->op.operand, side->tile,
                                        plan->depth, !side->staging.reading.along_k);
    else
        made->tile = ek_tile_make(e->target->gpu, start, plan->op.operand, side->tile, plan->depth,
                                  &side->staging.threads);
    made->fragments = ek_product_view(e, plan, side, &made->tile);
    made->loader = ek_loader_create(e, &feed, &side->staging, &made->tile);
}

static void commit_both(ek_emitter *e, const supply *first, const supply *second)
{
    ek_loader_commit(e, first->loader);
    ek_loader_commit(e, second->loader);
}

/* Each trip multiplies the tiles in LDS while the next ones are on their way to registers. */
static void overlap_loads(ek_emitter *e, const share *s, const supply *m, const supply *n,
                          LLVMValueRef start, LLVMValueRef last_tile)
{
    /* An operand that is transposed is committed first, which needs fewer waits. */
    bool m_is_late = !s->plan->m.staging.reading.along_k && s->plan->n.staging.reading.along_k;
    const supply *early = m_is_late ? n : m, *late = m_is_late ? m : n;
    LLVMValueRef latest = ek_variable(e, last_tile);
    ek_loop loop = ek_while_begin(e);
    LLVMValueRef tile = ek_get(e, latest);

    ek_while_test(e, &loop, LLVMBuildICmp(e->builder, LLVMIntSGE, tile, start, ""));
    ek_loader_fetch_before(e, early->loader, tile);
    ek_loader_fetch_before(e, late->loader, tile);
    ek_emit_schedule_fence(e);
    ek_emit_barrier(e);
    ek_product_add(e, &s->product, &m->fragments, &n->fragments);
    ek_emit_schedule_fence(e);
    ek_emit_barrier(e);
    /* Loads return in order, so waiting for the later ones is waiting for all. */
    commit_both(e, late, early);
    ek_set(e, latest, ek_sub(e, tile, ek_int(e, 1)));
    ek_while_end(e, &loop);
}

/* Starts the tiles before `latest` on their way to the buffer at an offset, as one group. */
static void fetch_into(ek_emitter *e, const supply *m, const supply *n, LLVMValueRef latest,
                       LLVMValueRef buffer)
{
    ek_loader_aim(e, m->loader, buffer);
    ek_loader_aim(e, n->loader, buffer);
    ek_loader_fetch_before(e, m->loader, latest);
    ek_loader_fetch_before(e, n->loader, latest);
    ek_emit_copy_group(e);
}

/* Each trip multiplies one buffer and refills the one before it, so one barrier serves both. */
static void circle_buffers(ek_emitter *e, const share *s, const supply *m, const supply *n,
                           LLVMValueRef start, LLVMValueRef last_tile)
{
    int ahead = s->plan->buffers - 1;
    int64_t step = s->plan->buffer_bytes;

    for (int i = 1; i < ahead; i++) {
        fetch_into(e, m, n, ek_sub(e, last_tile, ek_int(e, i - 1)), ek_int(e, i * step));
        commit_both(e, m, n);
    }

    LLVMValueRef last_buffer = ek_int(e, ahead * step), next_tile = ek_variable(e, last_tile);
    LLVMValueRef full = ek_variable(e, ek_int(e, 0)), spent = ek_variable(e, last_buffer);
    ek_loop loop = ek_while_begin(e);
    LLVMValueRef tile = ek_get(e, next_tile), buffer = ek_get(e, full);

    ek_while_test(e, &loop, LLVMBuildICmp(e->builder, LLVMIntSGE, tile, start, ""));
    ek_emit_copy_wait(e, ahead - 1);
    ek_emit_barrier(e);
    fetch_into(e, m, n, ek_sub(e, tile, ek_int(e, ahead - 1)), ek_get(e, spent));

    ek_tile_view m_view = ek_tile_view_moved(e, &m->fragments, buffer);
    ek_tile_view n_view = ek_tile_view_moved(e, &n->fragments, buffer);
    ek_product_add(e, &s->product, &m_view, &n_view);
    commit_both(e, m, n);
    ek_set(e, spent, buffer);
    ek_set(e, full,
           LLVMBuildSelect(e->builder, ek_less(e, buffer, last_buffer),
                           ek_add(e, buffer, ek_int(e, step)), ek_int(e, 0), ""));
    ek_set(e, next_tile, ek_sub(e, tile, ek_int(e, 1)));
    ek_while_end(e, &loop);
    ek_emit_copy_wait(e, 0);
}

static void pipeline(ek_emitter *e, const share *s, LLVMValueRef start, LLVMValueRef stop,
                     bool one_trip)
{
    LLVMValueRef last_tile = ek_sub(e, stop, ek_int(e, 1));
    bool copies = e->target->gpu->copies;
    supply m, n;

    open_supply(e, s, &s->plan->m, last_tile, &m);
    open_supply(e, s, &s->plan->n, last_tile, &n);
    ek_loader_fetch_last(e, m.loader);
    ek_loader_fetch_last(e, n.loader);
    commit_both(e, &m, &n);
    if (copies)
        ek_emit_copy_group(e);
    if (!one_trip) {
        (copies ? circle_buffers : overlap_loads)(e, s, &m, &n, start, last_tile);
        return;
    }
    if (copies)
        ek_emit_copy_wait(e, 0);
    ek_emit_barrier(e);
    ek_product_add(e, &s->product, &m.fragments, &n.fragments);
}

static void multiply(ek_emitter *e, const share *s)
{
    int split = s->plan->split;
    const ek_size *tiles =
        ek_size_ceil_div(e->cx, e->kernel->contraction->k.points, s->plan->depth);

    if (tiles->range.high <= 0)
        return;

    LLVMValueRef count = ek_emit_size(e, NULL, tiles), parts = ek_int(e, split);
    LLVMValueRef start = ek_emit_part_start(e, count, s->part, parts);
    LLVMValueRef stop = ek_emit_part_start(e, count, ek_add(e, s->part, ek_int(e, 1)), parts);
    ek_branch has_tiles = ek_if(e, tiles->range.low < split ? ek_less(e, start, stop) : NULL);

    pipeline(e, s, start, stop, tiles->range.high <= split);
    ek_end_if(e, &has_tiles);
}

/* Runs the second sweep on a vector of whole sums along n. */
static void epilogue(ek_emitter *e, const ek_mma_plan *plan, ek_point point, LLVMValueRef m,
                     LLVMValueRef n, LLVMValueRef sums)
{
    const ek_contraction *c = e->kernel->contraction;

    ek_point_place(e, &point, &c->m, m);
    ek_point_place(e, &point, &c->n, n);
    point.lanes = plan->width;
    point.along = plan->width > 1 ? (int)ek_fastest_axis(&c->n)->value : -1;
    point.aligned = true;
    point.reduced[0] = plan->op.accumulator == c->accumulator
                           ? sums
                           : ek_emit_cast(e, sums, plan->op.accumulator, c->accumulator);
    ek_emit_stores(e, &point, &e->kernel->sweeps.items[1]);
}

static LLVMValueRef partial_address(ek_emitter *e, const ek_mma_plan *plan, LLVMValueRef part,
                                    LLVMValueRef position)
{
    LLVMValueRef offset = ek_add(e, ek_mul(e, part, ek_emit_points(e, &e->kernel->rows)), position);

    return ek_emit_address(e, e->workspace, plan->op.accumulator, offset);
}

static LLVMValueRef within(ek_emitter *e, LLVMValueRef position, const ek_axes *axes, int tile)
{
    return ek_size_divisor(axes->points) % tile ? ek_less(e, position, ek_emit_points(e, axes))
                                                : NULL;
}

static void deliver(ek_emitter *e, const share *s, LLVMValueRef m, LLVMValueRef n,
                    LLVMValueRef sums)
{
    const ek_contraction *c = e->kernel->contraction;
    const ek_mma_plan *plan = s->plan;
    ek_branch inside =
        ek_if(e, ek_both(e, within(e, m, &c->m, plan->m.tile), within(e, n, &c->n, plan->n.tile)));

    if (plan->split == 1) {
        epilogue(e, plan, s->batch_point, m, n, sums);
    } else {
        LLVMValueRef row = ek_add(e, ek_mul(e, s->batch, ek_emit_points(e, &c->m)), m);
        LLVMValueRef position = ek_add(e, ek_mul(e, row, ek_emit_points(e, &c->n)), n);
        ek_emit_store(e, sums, partial_address(e, plan, s->part, position),
                      plan->width * ek_dtype_bytes(plan->op.accumulator));
    }
    ek_end_if(e, &inside);
}

/* `count` numbers over the slab in row-major order, `step` cells apart. */
static ek_spread row_major(const ek_mma_plan *plan, int step, int count)
{
    ek_spread spread = {0};

    for (int bit = 0; 1 << bit < count; bit++, step *= 2) {
        spread.row.images[bit] = step / plan->n.tile;
        spread.column.images[bit] = step % plan->n.tile;
    }
    return spread;
}

static void drain(ek_emitter *e, const share *s, const ek_shared_tile *slab,
                  const ek_spread *threads, LLVMValueRef first_m)
{
    const ek_mma_plan *plan = s->plan;
    int step = plan->threads * plan->width, count = plan->slab_rows * plan->n.tile / step;
    ek_spread trips = row_major(plan, step, count);
    LLVMValueRef thread = ek_emit_thread_id(e);
    LLVMValueRef offset = ek_tile_offset(e, slab, threads, thread, plan->threads);
    LLVMValueRef m = ek_add(e, first_m, ek_emit_bit_map(e, &threads->row, thread, plan->threads));
    LLVMValueRef n =
        ek_add(e, s->first_n, ek_emit_bit_map(e, &threads->column, thread, plan->threads));

    assert(count <= 1 << EK_MAP_BITS);
    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), ek_int(e, count), ek_int(e, 1));
    offset =
        LLVMBuildXor(e->builder, offset, ek_tile_offset(e, slab, &trips, loop.counter, count), "");
    ek_tile_view view = ek_tile_view_at(e, slab, offset);
    deliver(e, s, ek_add(e, m, ek_emit_bit_map(e, &trips.row, loop.counter, count)),
            ek_add(e, n, ek_emit_bit_map(e, &trips.column, loop.counter, count)),
            ek_tile_read(e, &view, 0, 0, plan->width));
    ek_loop_end(e, &loop);
}

/*
 * The sums pass through LDS. That makes the stores whole lines whatever the fragments' layout, and
 * lets the epilogue be emitted once, in a loop, rather than for each register.
 */
static void finish(ek_emitter *e, const share *s)
{
    const ek_mma_plan *plan = s->plan;
    ek_spread threads = row_major(plan, plan->width, plan->threads);
    ek_shared_tile slab = ek_tile_make(e->target->gpu, s->lds, plan->op.accumulator,
                                       plan->slab_rows, plan->n.tile, &threads);
    ek_loop loop =
        ek_loop_begin(e, ek_int(e, 0), ek_int(e, plan->m.tile), ek_int(e, plan->slab_rows));

    if (plan->op.call == EK_CALL_MMA)
        ek_tile_part_chunks(&slab);
    ek_emit_barrier(e);
    for (int first = 0; first < plan->m.tile; first += plan->slab_rows) {
        ek_branch its_turn =
            ek_if(e, LLVMBuildICmp(e->builder, LLVMIntEQ, loop.counter, ek_int(e, first), ""));
        ek_product_write(e, &s->product, first, &slab);
        ek_end_if(e, &its_turn);
    }
    ek_emit_barrier(e);
    drain(e, s, &slab, &threads, ek_add(e, s->first_m, loop.counter));
    ek_loop_end(e, &loop);
}

static void contract(ek_emitter *e, const ek_mma_plan *plan)
{
    share s = {.plan = plan, .lds = ek_emit_lds(e, plan->lds_bytes)};
    ek_branch spare;

    locate(e, &s, ek_emit_group_number(e, plan->groups, &spare));
    s.product = ek_product_make(e, plan);
    multiply(e, &s);
    finish(e, &s);
    ek_end_if(e, &spare);
}

/* Adds the parts in a fixed order, a few loads at a time. */
static LLVMValueRef sum_parts(ek_emitter *e, const ek_mma_plan *plan, LLVMValueRef position)
{
    ek_dtype dtype = plan->op.accumulator;
    LLVMTypeRef type = ek_held_type(e, dtype, plan->width);
    LLVMValueRef total = ek_variable(e, LLVMConstNull(type));
    int copies = EK_MIN(plan->split, 8);

    while (plan->split % copies)
        copies--;

    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), ek_int(e, plan->split), ek_int(e, copies));
    for (int i = 0; i < copies; i++) {
        LLVMValueRef address =
            partial_address(e, plan, ek_add(e, loop.counter, ek_int(e, i)), position);
        LLVMValueRef args[] = {ek_get(e, total),
                               ek_emit_load(e, type, address, plan->width * ek_dtype_bytes(dtype))};
        ek_set(e, total, ek_emit_prim(e, EK_PRIM_ADD, dtype, args));
    }
    ek_loop_end(e, &loop);
    return ek_get(e, total);
}

static void combine(ek_emitter *e, const ek_mma_plan *plan)
{
    const ek_contraction *c = e->kernel->contraction;
    ek_point point = EK_SCALAR_POINT;
    ek_own_rows own = ek_own_rows_begin(e, plan->width);
    LLVMValueRef position = own.first;
    LLVMValueRef sums = sum_parts(e, plan, position);
    LLVMValueRef n = ek_take_digit(e, &position, ek_emit_points(e, &c->n));
    LLVMValueRef m = ek_take_digit(e, &position, ek_emit_points(e, &c->m));

    ek_point_place(e, &point, &c->batch, position);
    epilogue(e, plan, point, m, n, sums);
    ek_own_rows_end(e, &own);
}

void ek_generate_contract_mma(ek_emitter *e)
{
    ek_mma_plan plan;
    const char *fault =
        ek_mma_plan_make(e->kernel->unpacked, e->target, &e->solution->params, &plan);

    assert(!fault);
    if (e->kernel->rows.points->range.high <= 0)
        return;
    if (e->stage == 0)
        contract(e, &plan);
    else
        combine(e, &plan);
}
