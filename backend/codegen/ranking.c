/*
 * Ranked sweeps, in O(n log keep) and with no memory but the result's. That holds a heap of the
 * best points so far, with the worst at its root, and is sorted in place at the end.
 */
#include "backend/codegen/internal.h"

typedef struct ranking {
    ek_emitter *e;
    ek_point row;
    const ek_store *store;
    int axis;
} ranking;

/* A point of the sweep, and the value that it is ranked by. */
typedef struct entry {
    LLVMValueRef point, key;
} entry;

static entry entry_of(ranking *r, LLVMValueRef point)
{
    r->row.indices[r->axis] = point;
    return (entry){point, ek_emit_expr(r->e, &r->row, r->store->value)};
}

static ek_access heap_place(ranking *r, LLVMValueRef rank)
{
    r->row.indices[r->axis] = rank;

    ek_point_values v = ek_point_values_at(r->e, &r->row);

    return ek_access_of(&v, r->store->buffer, r->store->offset, NULL);
}

static entry heap_get(ranking *r, LLVMValueRef rank)
{
    ek_access place = heap_place(r, rank);
    LLVMValueRef point = ek_access_load(r->e, &place, 1);

    return entry_of(r, LLVMBuildTrunc(r->e->builder, point, r->e->index_type, ""));
}

static void heap_set(ranking *r, LLVMValueRef rank, LLVMValueRef point)
{
    ek_access place = heap_place(r, rank);

    point = LLVMBuildZExt(r->e->builder, point, ek_stored_type(r->e, EK_I64, 1), "");
    ek_access_store(r->e, &place, point, 1);
}

/* Whether key `a` is larger than key `b`, where NaN is above all else. */
static LLVMValueRef is_above(ranking *r, LLVMValueRef a, LLVMValueRef b)
{
    ek_dtype dtype = r->store->value->dtype;
    LLVMValueRef at_most = ek_emit_prim(r->e, EK_PRIM_LE, dtype, (LLVMValueRef[]){a, b});
    LLVMValueRef is_number = ek_emit_prim(r->e, EK_PRIM_EQ, dtype, (LLVMValueRef[]){b, b});

    return ek_both(r->e, is_number, LLVMBuildNot(r->e->builder, at_most, ""));
}

static LLVMValueRef ranks_before(ranking *r, entry a, entry b)
{
    LLVMBuilderRef builder = r->e->builder;
    LLVMValueRef above = is_above(r, a.key, b.key);
    LLVMValueRef not_below = LLVMBuildNot(builder, is_above(r, b.key, a.key), "");

    return LLVMBuildSelect(builder, ek_less(r->e, a.point, b.point), not_below, above, "");
}

/* Puts `item` in the heap of `count` points, at the empty place `start` or below it. */
static void sift_down(ranking *r, entry item, LLVMValueRef start, LLVMValueRef count)
{
    ek_emitter *e = r->e;
    LLVMValueRef one = ek_int(e, 1), last = ek_sub(e, count, one);
    LLVMValueRef empty = ek_variable(e, start);
    ek_loop descent = ek_while_begin(e);
    LLVMValueRef parent = ek_get(e, empty);
    LLVMValueRef left = ek_add(e, ek_add(e, parent, parent), one);

    ek_while_test(e, &descent, ek_less(e, left, count));

    LLVMValueRef right = ek_min(e, ek_add(e, left, one), last);
    entry first = heap_get(r, left), second = heap_get(r, right), worse;
    LLVMValueRef right_is_worse = ranks_before(r, first, second);

    worse.point = LLVMBuildSelect(e->builder, right_is_worse, second.point, first.point, "");
    worse.key = LLVMBuildSelect(e->builder, right_is_worse, second.key, first.key, "");
    ek_while_test(e, &descent, ranks_before(r, item, worse));
    heap_set(r, parent, worse.point);
    ek_set(e, empty, LLVMBuildSelect(e->builder, right_is_worse, right, left, ""));
    ek_while_end(e, &descent);
    heap_set(r, ek_get(e, empty), item.point);
}

static void rank_row(ranking *r, LLVMValueRef keep, LLVMValueRef count)
{
    ek_emitter *e = r->e;
    LLVMValueRef zero = ek_int(e, 0), one = ek_int(e, 1), last = ek_sub(e, keep, one);

    ek_loop filling = ek_loop_begin(e, zero, keep, one);
    LLVMValueRef place = ek_sub(e, last, filling.counter);

    sift_down(r, entry_of(r, place), place, keep);
    ek_loop_end(e, &filling);

    ek_loop scanning = ek_loop_begin(e, keep, count, one);
    entry challenger = entry_of(r, scanning.counter);
    ek_branch wins = ek_if(e, ranks_before(r, challenger, heap_get(r, zero)));

    sift_down(r, challenger, zero, keep);
    ek_end_if(e, &wins);
    ek_loop_end(e, &scanning);

    ek_loop sorting = ek_loop_begin(e, zero, last, one);
    LLVMValueRef end = ek_sub(e, last, sorting.counter);
    entry displaced = heap_get(r, end);

    heap_set(r, end, heap_get(r, zero).point);
    sift_down(r, displaced, zero, end);
    ek_loop_end(e, &sorting);
}

static LLVMValueRef lane_at(ek_emitter *e, LLVMValueRef value, LLVMValueRef lane)
{
    if (!value || ek_lanes_of(value) == 1)
        return value;
    return LLVMBuildExtractElement(e->builder, value, lane, "");
}

static ek_point row_in_lane(ek_emitter *e, const ek_point *point, LLVMValueRef lane)
{
    ek_point row = EK_SCALAR_POINT;

    for (int n = 0; n < EK_MAX_INDICES; n++)
        row.indices[n] = lane_at(e, point->indices[n], lane);
    for (int n = 0; n < EK_MAX_REDUCTIONS; n++)
        row.reduced[n] = lane_at(e, point->reduced[n], lane);
    if (point->along >= 0 && ek_lanes_of(point->indices[point->along]) == 1)
        row.indices[point->along] = ek_add(e, row.indices[point->along], lane);
    return row;
}

void ek_emit_ranking(ek_emitter *e, const ek_point *point, const ek_sweep *sweep)
{
    const ek_size *axis = sweep->axes.items[0];
    LLVMValueRef count = ek_emit_size(e, NULL, axis->extent);
    LLVMValueRef keep = ek_min(e, ek_emit_size(e, NULL, sweep->keep), count);
    ek_loop lanes = ek_loop_begin(e, ek_int(e, 0), ek_int(e, point->lanes), ek_int(e, 1));
    ranking r = {e, row_in_lane(e, point, lanes.counter), sweep->stores.items, (int)axis->value};
    LLVMValueRef active = lane_at(e, point->active, lanes.counter);
    ek_branch wanted = ek_if(e, ek_both(e, active, ek_less(e, ek_int(e, 0), keep)));

    rank_row(&r, keep, count);
    ek_end_if(e, &wanted);
    ek_loop_end(e, &lanes);
}
