/* Emits a register tile in the few shapes that the extents can call for. */
#include "backend/generators/cpu/tile.h"
#include "backend/generators/cpu/prefetch.h"

/* With more tiles than this, a row that is computed in vain is too rare to matter. */
enum { MANY_TILES = 64 };

static void add_shape(ek_tile *t, int rows, int vectors, int columns, bool common)
{
    t->shapes[t->count++] = (ek_tile_shape){rows, vectors, columns, common ? t->tiling->unroll : 1};
}

/* Only the last panel can be narrow, and it takes the full height. */
static void list_narrow(ek_tile *t, int tallest, int widest)
{
    const ek_tiling *tiling = t->tiling;
    const ek_size *n = tiling->n;
    int rest = (int)(n->value % tiling->panel), vectors = (rest - 1) / tiling->lanes + 1;

    if (!ek_size_is_constant(n)) {
        for (int width = 1; width < widest && ek_size_divisor(n) % tiling->panel; width++)
            add_shape(t, tallest, width, 0, false);
    } else if (n->value > tiling->panel && rest && (vectors < widest || tiling->finishes_early)) {
        add_shape(t, tallest, vectors, rest, n->value < INT64_C(4) * tiling->panel);
    }
}

/* In the order to try them; the last fits anything. Rows are dealt evenly, so heights are few. */
ek_tile ek_tile_of(const ek_tiling *tiling, LLVMValueRef height, LLVMValueRef width)
{
    const ek_size *m = tiling->m, *n = tiling->n;
    int64_t most = EK_MAX(m->range.high, 1);
    int columns = (int)EK_MIN(EK_MAX(n->range.high, 1), tiling->panel);
    int widest = (columns - 1) / tiling->lanes + 1, tallest = (int)EK_MIN(most, tiling->rows);
    ek_tile t = {.tiling = tiling, .height = height, .width = width};

    columns = ek_size_is_constant(n) ? columns : 0;
    if (ek_size_is_constant(m)) {
        int64_t tiles = EK_MAX(tiling->tiles->value, 1), spare = (tiles - most % tiles) % tiles;

        tallest = (int)((most - 1) / tiles + 1);
        list_narrow(&t, tallest, widest);
        if (spare * MANY_TILES > most)
            add_shape(&t, tallest - 1, widest, columns, true);
    } else {
        int heights[] = {(tallest + 2) / 3, (2 * tallest + 2) / 3, tallest - 1, tallest};
        int64_t rows = tiling->rows, applies[] = {2 * rows, 2 * rows, MANY_TILES * rows / 4};

        list_narrow(&t, tallest, widest);
        for (int i = 0; i < 3; i++)
            if (heights[i] > 0 && heights[i] < heights[i + 1] && heights[i] < tallest &&
                m->range.low <= applies[i])
                add_shape(&t, heights[i], widest, columns, i == 2);
    }
    add_shape(&t, tallest, widest, columns, true);
    return t;
}

static LLVMValueRef covers(ek_emitter *e, const ek_tile *t, const ek_tile_shape *shape)
{
    const ek_tile_shape *last = &t->shapes[t->count - 1];

    if (shape->rows < last->rows)
        return ek_less(e, t->height, ek_int(e, shape->rows + 1));
    return ek_less(
        e, t->width,
        ek_int(e, (shape->columns ? shape->columns : shape->vectors * t->tiling->lanes) + 1));
}

bool ek_tile_next_shape(ek_emitter *e, ek_tile *t)
{
    int i = t->visited++;

    if (i == t->count) {
        for (i--; i-- > 0;)
            ek_end_if(e, &t->branches[i]);
        return false;
    }
    t->shape = t->shapes[i];
    if (i > 0)
        ek_else(e, &t->branches[i - 1]);
    if (i < t->count - 1)
        t->branches[i] = ek_if(e, covers(e, t, &t->shape));

    LLVMValueRef zero = LLVMConstNull(ek_held_type(e, t->tiling->dtype, t->tiling->lanes));

    for (int r = 0; r < t->shape.rows; r++)
        for (int v = 0; v < t->shape.vectors; v++)
            t->totals[r][v] = ek_variable(e, zero);
    return true;
}

/* The outer product of step `first + later`. Kept apart, `later` becomes a displacement. */
static void multiply_once(ek_emitter *e, const ek_tile *t, const ek_tile_run *run,
                          LLVMValueRef first, int64_t later)
{
    const ek_tiling *tiling = t->tiling;
    ek_dtype dtype = run->panel_dtype;
    LLVMTypeRef stored = ek_stored_type(e, dtype, tiling->lanes);
    LLVMValueRef columns = ek_emit_address(e, run->panel, dtype, ek_scale(e, first, tiling->panel));
    LLVMValueRef vectors[EK_MAX_TILE_VECTORS];
    LLVMValueRef offset = ek_scale(e, first, run->step), further = ek_int(e, later * run->step);

    if (run->offsets) {
        LLVMValueRef entries = ek_element(e, e->index_type, run->offsets, first);

        offset = ek_read(e, e->index_type, ek_element(e, e->index_type, entries, ek_int(e, later)));
        further = ek_int(e, 0);
    }
    for (int v = 0; v < t->shape.vectors; v++) {
        LLVMValueRef address = ek_emit_address(
            e, columns, dtype, ek_int(e, later * tiling->panel + (int64_t)v * tiling->lanes));

        vectors[v] = ek_emit_widen(e, ek_read(e, stored, address), dtype);
        if (ek_dtype_computed(dtype) != tiling->dtype)
            vectors[v] = ek_emit_cast(e, vectors[v], dtype, tiling->dtype);
    }
    for (int r = 0; r < t->shape.rows; r++) {
        LLVMValueRef row = ek_emit_address(e, run->rows[r], tiling->dtype, offset);
        LLVMValueRef scalar = ek_read(e, ek_held_type(e, tiling->dtype, 1),
                                      ek_emit_address(e, row, tiling->dtype, further));
        LLVMValueRef broadcast = ek_emit_splat(e, scalar, tiling->lanes);

        for (int v = 0; v < t->shape.vectors; v++)
            ek_set(e, t->totals[r][v],
                   ek_emit_multiply_add(e, tiling->dtype, broadcast, vectors[v],
                                        ek_get(e, t->totals[r][v])));
    }
}

/* A little for each turn of the loop, so that fetching hides behind multiplying. */
static void prefetch(ek_emitter *e, const ek_tile *t, const ek_tile_run *run, LLVMValueRef k)
{
    for (int i = 0; i < EK_MOST_ROWS_AHEAD && run->rows_ahead[i]; i++)
        ek_prefetch(e, ek_emit_address(e, run->rows_ahead[i], t->tiling->dtype, k));
    for (int i = 0; run->ahead && i < run->lines_ahead; i++) {
        LLVMValueRef line = ek_get(e, run->ahead);

        ek_prefetch(e, line);
        ek_set(e, run->ahead,
               ek_emit_address(e, line, EK_U8, ek_int(e, e->target->cpu->line_bytes)));
    }
}

static void multiply_steps(ek_emitter *e, const ek_tile *t, const ek_tile_run *run,
                           LLVMValueRef start, LLVMValueRef stop, int unroll)
{
    ek_loop steps = ek_loop_begin(e, start, stop, ek_int(e, unroll));

    if (unroll == t->shape.unroll)
        ek_mark_hottest(e, &steps);
    if (unroll == t->tiling->unroll)
        prefetch(e, t, run, steps.counter);
    for (int i = 0; i < unroll; i++)
        multiply_once(e, t, run, steps.counter, i);
    ek_loop_end(e, &steps);
}

void ek_tile_multiply(ek_emitter *e, const ek_tile *t, const ek_tile_run *run)
{
    int unroll = t->shape.unroll;
    LLVMValueRef unrolled = run->length;

    if (run->multiple % unroll != 0)
        unrolled = ek_sub(e, run->length, ek_rem(e, run->length, ek_int(e, unroll)));
    multiply_steps(e, t, run, ek_int(e, 0), unrolled, unroll);
    if (unrolled != run->length)
        multiply_steps(e, t, run, unrolled, run->length, 1);
}

void ek_tile_save(ek_emitter *e, const ek_tile *t, LLVMValueRef sums, int stride, LLVMValueRef adds)
{
    const ek_tiling *tiling = t->tiling;
    LLVMValueRef addresses[EK_MAX_TILE_ROWS][EK_MAX_TILE_VECTORS];

    for (int64_t r = 0; r < t->shape.rows; r++)
        for (int64_t v = 0; v < t->shape.vectors; v++)
            addresses[r][v] =
                ek_emit_address(e, sums, tiling->dtype, ek_int(e, r * stride + v * tiling->lanes));
    if (adds) {
        LLVMTypeRef type = ek_held_type(e, tiling->dtype, tiling->lanes);
        ek_branch later = ek_if(e, adds);

        for (int r = 0; r < t->shape.rows; r++)
            for (int v = 0; v < t->shape.vectors; v++)
                ek_set(e, t->totals[r][v],
                       ek_emit_on_two(e, EK_PRIM_ADD, tiling->dtype, ek_get(e, t->totals[r][v]),
                                      ek_read(e, type, addresses[r][v])));
        ek_end_if(e, &later);
    }
    for (int r = 0; r < t->shape.rows; r++)
        for (int v = 0; v < t->shape.vectors; v++)
            ek_write(e, addresses[r][v], ek_get(e, t->totals[r][v]));
}
