/* Emits a register tile in the few shapes that the extents can call for. */
#include "backend/generators/cpu/tile.h"
#include "backend/generators/cpu/prefetch.h"

enum { MAX_SHAPES = EK_MAX_TILE_VECTORS + 3 };

typedef struct shape {
    int rows, vectors;
} shape;

typedef struct tile {
    const ek_blocking *b;
    const ek_tile_rows *lhs;
    shape shape;
    int unroll;
    ek_dtype rhs_dtype;
    LLVMValueRef panel, sums;
    LLVMValueRef lookout;   /* the row whose successor this tile prefetches */
    LLVMValueRef rhs_ahead; /* a variable: the next line to prefetch of the next block, if any */
    LLVMValueRef totals[EK_MAX_TILE_ROWS][EK_MAX_TILE_VECTORS]; /* variables */
} tile;

/* Where one run of k starts. */
typedef struct run {
    LLVMValueRef rows[EK_MAX_TILE_ROWS], panel;
    LLVMValueRef ahead; /* the same run in a row of the next tile, or NULL */
} run;

static LLVMValueRef add(ek_emitter *e, ek_dtype dtype, LLVMValueRef a, LLVMValueRef b)
{
    return ek_emit_prim(e, EK_PRIM_ADD, dtype, (LLVMValueRef[]){a, b});
}

static LLVMValueRef multiply_add(ek_emitter *e, ek_dtype dtype, LLVMValueRef *args)
{
    LLVMTypeRef type = LLVMTypeOf(args[0]);

    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return ek_emit_intrinsic(e, "llvm.fma", &type, 1, args, 3);
    return add(e, dtype, ek_emit_prim(e, EK_PRIM_MUL, dtype, args), args[2]);
}

/* One outer product: each of `rows` at `offset`, by the vectors at `columns`. */
static void multiply_once(ek_emitter *e, const tile *t, const LLVMValueRef *rows,
                          LLVMValueRef offset, LLVMValueRef columns)
{
    const ek_tiling *tiling = &t->b->tiling;
    LLVMTypeRef stored = ek_stored_type(e, t->rhs_dtype, tiling->lanes);
    LLVMValueRef vectors[EK_MAX_TILE_VECTORS];

    for (int v = 0; v < t->shape.vectors; v++) {
        LLVMValueRef address =
            ek_emit_address(e, columns, t->rhs_dtype, ek_int(e, (int64_t)v * tiling->lanes));

        vectors[v] = ek_emit_widen(e, ek_read(e, stored, address), t->rhs_dtype);
        if (ek_dtype_computed(t->rhs_dtype) != tiling->dtype)
            vectors[v] = ek_emit_cast(e, vectors[v], t->rhs_dtype, tiling->dtype);
    }
    for (int r = 0; r < t->shape.rows; r++) {
        LLVMValueRef scalar = ek_read(e, ek_held_type(e, tiling->dtype, 1),
                                      ek_emit_address(e, rows[r], tiling->dtype, offset));
        LLVMValueRef broadcast = ek_emit_splat(e, scalar, tiling->lanes);

        for (int v = 0; v < t->shape.vectors; v++) {
            LLVMValueRef args[] = {broadcast, vectors[v], ek_get(e, t->totals[r][v])};

            ek_set(e, t->totals[r][v], multiply_add(e, tiling->dtype, args));
        }
    }
}

/* A line of each operand for each turn of the loop, so that fetching hides behind multiplying. */
static void prefetch(ek_emitter *e, const tile *t, const run *r, LLVMValueRef k)
{
    if (r->ahead)
        ek_prefetch(e, ek_emit_address(e, r->ahead, t->b->tiling.dtype, k));
    if (t->rhs_ahead) {
        LLVMValueRef line = ek_get(e, t->rhs_ahead);

        ek_prefetch(e, line);
        ek_set(e, t->rhs_ahead,
               ek_emit_address(e, line, EK_U8, ek_int(e, e->target->cpu->line_bytes)));
    }
}

/* Steps `start` up to `stop` of one run, `unroll` at a time. */
static void multiply_steps(ek_emitter *e, const tile *t, const run *r, LLVMValueRef start,
                           LLVMValueRef stop, int unroll)
{
    ek_loop steps = ek_loop_begin(e, start, stop, ek_int(e, unroll));

    if (unroll == t->unroll)
        ek_mark_hottest(e, &steps);
    if (unroll == t->b->tiling.unroll)
        prefetch(e, t, r, steps.counter);
    for (int i = 0; i < unroll; i++) {
        LLVMValueRef k = ek_add(e, steps.counter, ek_int(e, i));

        multiply_once(
            e, t, r->rows, ek_scale(e, k, t->lhs->step),
            ek_emit_address(e, r->panel, t->rhs_dtype, ek_scale(e, k, t->b->tiling.panel)));
    }
    ek_loop_end(e, &steps);
}

static LLVMValueRef row_pointer(ek_emitter *e, const tile *t, LLVMValueRef number, LLVMValueRef row)
{
    LLVMTypeRef pointer = LLVMTypeOf(t->panel);
    LLVMValueRef entry = ek_add(e, ek_scale(e, number, t->b->tiling.rows), row);

    return ek_read(e, pointer, ek_element(e, pointer, t->lhs->pointers, entry));
}

static void multiply_runs(ek_emitter *e, const tile *t)
{
    const ek_tiling *tiling = &t->b->tiling;
    LLVMValueRef next = ek_variable(e, t->panel);
    ek_span all = ek_span_all(e, t->lhs->run_count);
    ek_blocks runs = ek_blocks_begin(e, &all, tiling->runs, 1);
    LLVMValueRef number = runs.span.start;
    LLVMValueRef length =
        ek_read(e, e->index_type, ek_element(e, e->index_type, t->lhs->lengths, number));
    LLVMValueRef unrolled = length;
    run r = {.panel = ek_get(e, next)};

    for (int row = 0; row < t->shape.rows; row++)
        r.rows[row] = row_pointer(e, t, number, ek_int(e, row));
    if (t->lhs->onward)
        r.ahead = ek_emit_address(e, row_pointer(e, t, number, t->lookout), tiling->dtype,
                                  t->lhs->onward);
    if (t->lhs->multiple % t->unroll != 0)
        unrolled = ek_sub(e, length, ek_rem(e, length, ek_int(e, t->unroll)));
    multiply_steps(e, t, &r, ek_int(e, 0), unrolled, t->unroll);
    if (unrolled != length)
        multiply_steps(e, t, &r, unrolled, length, 1);
    ek_set(e, next, ek_emit_address(e, r.panel, t->rhs_dtype, ek_scale(e, length, tiling->panel)));
    ek_blocks_end(e, &runs);
}

static LLVMValueRef sum_address(ek_emitter *e, const tile *t, int64_t row, int64_t vector)
{
    const ek_tiling *tiling = &t->b->tiling;

    return ek_emit_address(e, t->sums, tiling->dtype,
                           ek_int(e, row * tiling->block_n + vector * tiling->lanes));
}

/* Each block sums from 0 and then joins the earlier ones, which keeps a long sum accurate. */
static void multiply_tile(ek_emitter *e, tile *t)
{
    const ek_tiling *tiling = &t->b->tiling;
    LLVMTypeRef type = ek_held_type(e, tiling->dtype, tiling->lanes);

    for (int r = 0; r < t->shape.rows; r++)
        for (int v = 0; v < t->shape.vectors; v++)
            t->totals[r][v] = ek_variable(e, LLVMConstNull(type));
    multiply_runs(e, t);
    if (tiling->splits_k) {
        ek_branch later = ek_if(e, ek_less(e, ek_int(e, 0), t->b->depth.start));

        for (int r = 0; r < t->shape.rows; r++)
            for (int v = 0; v < t->shape.vectors; v++)
                ek_set(e, t->totals[r][v],
                       add(e, tiling->dtype, ek_get(e, t->totals[r][v]),
                           ek_read(e, type, sum_address(e, t, r, v))));
        ek_end_if(e, &later);
    }
    for (int r = 0; r < t->shape.rows; r++)
        for (int v = 0; v < t->shape.vectors; v++)
            ek_write(e, sum_address(e, t, r, v), ek_get(e, t->totals[r][v]));
}

/*
 * In the order to try them; the last fits anything. Rows are dealt evenly, so a constant m needs
 * two heights at most. Only the last panel can be narrow, and it takes the full height.
 */
static int list_shapes(const ek_blocking *b, shape *shapes)
{
    const ek_tiling *t = &b->tiling;
    const ek_size *m = b->c->m.points, *n = b->c->n.points;
    int64_t most = EK_MAX(m->range.high, 1);
    int widest = (int)EK_MIN((EK_MAX(n->range.high, 1) - 1) / t->lanes + 1, t->vectors);
    int tallest = (int)EK_MIN(most, t->rows), count = 0;
    int heights[] = {(tallest + 2) / 3, (2 * tallest + 2) / 3};

    if (ek_size_is_constant(m)) {
        int64_t tiles = (most - 1) / t->rows + 1;

        tallest = (int)((most - 1) / tiles + 1);
        heights[0] = heights[1] = (int)(most / tiles);
    }
    for (int width = 1; width < widest; width++)
        if (ek_size_is_constant(n) ? (n->value % t->panel + t->lanes - 1) / t->lanes == width
                                   : ek_size_divisor(n) % t->panel != 0)
            shapes[count++] = (shape){tallest, width};
    for (int i = 0; i < 2; i++)
        if (heights[i] < (i ? tallest : heights[1]) &&
            (ek_size_is_constant(m) || m->range.low <= INT64_C(2) * t->rows))
            shapes[count++] = (shape){heights[i], widest};
    shapes[count++] = (shape){tallest, widest};
    return count;
}

/* One tile can prefetch only part of a panel's successor, so the last few of a block share it. */
static LLVMValueRef start_ahead(ek_emitter *e, const tile *t, const ek_panels *rhs,
                                LLVMValueRef tiles_left)
{
    int unroll = t->b->tiling.unroll;
    int per_step = EK_MAX(e->target->cpu->line_bytes / ek_dtype_bytes(rhs->dtype) / unroll, 1);
    LLVMValueRef parts = ek_int(e, EK_MAX(t->b->tiling.panel / per_step, 1));
    LLVMValueRef part = ek_sub(e, parts, ek_min(e, tiles_left, parts));
    LLVMValueRef offset = ek_scale(e, ek_mul(e, part, ek_span_length(e, &t->b->depth)), per_step);

    return ek_variable(e, ek_emit_address(e, t->panel, rhs->dtype, ek_add(e, rhs->onward, offset)));
}

/* Takes the first shape that covers so many rows and columns. Only the common ones are unrolled. */
static void multiply_by_shape(ek_emitter *e, tile *t, LLVMValueRef height, LLVMValueRef width)
{
    shape shapes[MAX_SHAPES];
    ek_branch branches[MAX_SHAPES];
    int last = list_shapes(t->b, shapes) - 1;

    for (int i = 0; i <= last; i++) {
        bool narrow = shapes[i].vectors < shapes[last].vectors;
        bool common = i == last || (!narrow && ek_size_is_constant(t->b->c->m.points));
        int limit = narrow ? shapes[i].vectors * t->b->tiling.lanes : shapes[i].rows;

        t->shape = shapes[i];
        t->unroll = common ? t->b->tiling.unroll : 1;
        if (i < last)
            branches[i] = ek_if(e, ek_less(e, narrow ? width : height, ek_int(e, limit + 1)));
        multiply_tile(e, t);
        if (i < last)
            ek_else(e, &branches[i]);
    }
    for (int i = last; i-- > 0;)
        ek_end_if(e, &branches[i]);
}

void ek_tiles_multiply(ek_emitter *e, const ek_blocking *b, const ek_tile_rows *lhs,
                       const ek_panels *rhs, LLVMValueRef height, LLVMValueRef tiles_left,
                       LLVMValueRef sums)
{
    LLVMValueRef columns = ek_span_length(e, &b->columns), panel = ek_int(e, b->tiling.panel);
    ek_loop panels = ek_loop_begin(e, ek_int(e, 0), ek_ceil_div(e, columns, panel), ek_int(e, 1));
    LLVMValueRef column = ek_mul(e, panels.counter, panel);
    tile t = {
        .b = b,
        .lhs = lhs,
        .rhs_dtype = rhs->dtype,
        .panel = ek_emit_address(e, rhs->start, rhs->dtype, ek_mul(e, panels.counter, rhs->stride)),
        .sums = ek_emit_address(e, sums, b->tiling.dtype, column),
        .lookout = ek_rem(e, panels.counter, ek_int(e, b->tiling.rows)),
    };

    if (rhs->onward)
        t.rhs_ahead = start_ahead(e, &t, rhs, tiles_left);
    multiply_by_shape(e, &t, height, ek_sub(e, columns, column));
    ek_loop_end(e, &panels);
}
