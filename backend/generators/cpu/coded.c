/*
 * Each segment is summed from 0 without its scales, and then joins the totals. With dots, the zero
 * points wait too:  sum((a - za) * (b - zb)) = sum(a * b) - zb * sum(a) - za * (sum(b) - n * zb)
 */
#include "backend/generators/cpu/coded.h"

#include "backend/codegen/internal.h"
#include "backend/generators/cpu/dots.h"
#include "backend/generators/cpu/prefetch.h"
#include "backend/generators/cpu/squares.h"

/* Sums that a loop needs so as not to wait for any. */
enum { CHAINS = 8 };

typedef struct coded_tile {
    const ek_decoder *t;
    LLVMValueRef row;
    int height;
    int unroll, copies; /* a short tile has several copies of each sum, which steps use in turn */
    bool sums_rhs;      /* the lhs has a zero point, which multiplies the sum of the rhs's codes */

    ek_point first;                          /* at the panel's first column */
    ek_point columns[EK_MOST_CODED_VECTORS]; /* a lane to each; those past the last repeat it */
    ek_segments segment;
    ek_table *fetched; /* the offsets that a turn has prefetched past; NULL outside its loop */

    /* Variables. The row past the last is for the rhs's codes. */
    LLVMValueRef sums[EK_MOST_CODED_ROWS + 1][EK_MOST_CODED_VECTORS];
} coded_tile;

typedef struct loading {
    ek_emitter *e;
    const coded_tile *tile;
    int vector, lanes;
    const ek_size *const *by;
    ek_point *point;
} loading;

/* Whether a load is the first of its turn to touch a cache line. */
static bool starts_line(ek_emitter *e, const coded_tile *tile, const ek_expr *load,
                        const ek_expr *offset)
{
    const ek_size *size = ek_expr_as_size(e->cx, offset);
    int64_t bytes = size->kind == EK_SIZE_SUM ? size->value * ek_dtype_bytes(load->dtype) : 0;

    if (bytes % e->target->cpu->line_bytes ||
        (tile->fetched && ek_pointers_find(tile->fetched, offset)))
        return false;
    if (tile->fetched)
        ek_pointers_put(e->arena, tile->fetched, offset, load);
    return true;
}

/* A packed load becomes one vector, which takes the place of a reduction. */
static const ek_expr *load_packed(const ek_expr *part, const ek_expr *const *args, void *user)
{
    const loading *l = user;
    ek_emitter *e = l->e;
    const ek_exprs *packed = &l->tile->t->c->rhs.packed_loads;

    (void)args;
    for (size_t n = 0; n < packed->count; n++) {
        if (packed->items[n] != part)
            continue;

        const ek_expr *offset =
            ek_expr_binary(e->m, EK_PRIM_ADD, ek_expr_substitute(e->m, part->args[0], l->by),
                           ek_expr_number(e->m, EK_I64, l->vector * l->lanes));
        LLVMValueRef address = ek_emit_address(e, e->buffers[part->slot], part->dtype,
                                               ek_emit_expr(e, &l->tile->first, offset));
        bool moves = part->indices & l->tile->t->d.along->indices;

        if (moves == (l->tile->fetched != NULL) && starts_line(e, l->tile, part, offset))
            ek_prefetch(
                e, ek_emit_address(e, address, EK_U8,
                                   ek_int(e, EK_STREAM_AHEAD / (moves ? 1 : EK_SCALES_APART))));
        l->point->reduced[n + 1] = ek_emit_widen(
            e, ek_read(e, ek_stored_type(e, part->dtype, l->lanes), address), part->dtype);
        return ek_expr_reduced(e->m, part->dtype, (int)n + 1);
    }
    return NULL;
}

/* Part of the rhs for one vector of the panel, at `step` of the turn that `first` is at. */
static LLVMValueRef evaluate(ek_emitter *e, const coded_tile *tile, const ek_expr *expr, int vector,
                             int step, int lanes)
{
    const ek_size *along = tile->t->d.along, *by[EK_MAX_INDICES] = {0};
    const ek_size *turn = ek_size_index(e->cx, (int)along->value,
                                        ek_size_ceil_div(e->cx, along->extent, tile->unroll));
    ek_point point = tile->columns[vector];

    by[along->value] = ek_size_affine(e->cx, turn, tile->unroll, step);
    EK_EACH_INDEX (index, tile->t->c->k.indices)
        point.indices[index] = tile->first.indices[index];
    point.lanes = lanes;
    expr = ek_expr_rewrite(e->m, expr, load_packed, &(loading){e, tile, vector, lanes, by, &point});

    ek_point_values v = ek_point_values_at(e, &point);
    return ek_value_held(&v, ek_expr_substitute(e->m, expr, by));
}

/* Shifts and masks give the same in 32 bits, where a byte is widened once for all its codes. */
static const ek_expr *promoted(ek_module *m, const ek_expr *code)
{
    if (code->kind == EK_EXPR_PRIM && ek_dtype_bytes(code->dtype) < 4 &&
        (code->prim == EK_PRIM_BIT_AND || code->prim == EK_PRIM_SHR))
        return ek_expr_binary(m, code->prim, promoted(m, code->args[0]),
                              promoted(m, code->args[1]));
    return ek_expr_convert(m, EK_I32, code);
}

/* Looks `rest` up among its values for all sixteen nibbles, which stay in a register. */
static LLVMValueRef look_up(ek_emitter *e, const coded_tile *tile, int vector, int step)
{
    const ek_decoding *d = &tile->t->d;
    ek_point point = tile->first;
    LLVMValueRef nibbles[EK_MOST_LANES];

    for (int n = 0; n < d->lanes; n++)
        nibbles[n] = ek_integers(ek_held_type(e, d->rhs.nibble->dtype, 1), n);
    point.lanes = d->lanes;
    point.reduced[0] = LLVMConstVector(nibbles, (unsigned)d->lanes);

    LLVMValueRef args[] = {
        ek_emit_expr(e, &point, d->rhs.of_nibble),
        ek_emit_splat(e, evaluate(e, tile, promoted(e->m, d->rhs.nibble), vector, step, d->lanes),
                      d->lanes)};
    return ek_emit_intrinsic(e, e->target->cpu->lookup, NULL, 0, args, EK_COUNT(args));
}

static void multiply_decoded(ek_emitter *e, const coded_tile *tile, LLVMValueRef k, int step)
{
    const ek_decoding *d = &tile->t->d;
    ek_dtype dtype = tile->t->c->accumulator;
    const ek_expr *rest = d->rhs.rest;
    LLVMValueRef weights[EK_MOST_CODED_VECTORS];

    if (d->rhs.code)
        rest = ek_expr_convert(
            e->m, dtype,
            ek_expr_binary(e->m, EK_PRIM_SUB, promoted(e->m, d->rhs.code), d->rhs.zero));
    for (int v = 0; v < d->vectors; v++)
        weights[v] = d->rhs.nibble && dtype == EK_F32 && e->target->cpu->lookup
                         ? look_up(e, tile, v, step)
                         : evaluate(e, tile, rest, v, step, d->lanes);
    for (int r = 0; r < tile->height; r++) {
        LLVMValueRef x = ek_read(e, ek_held_type(e, dtype, 1),
                                 ek_decoder_staged(e, tile->t, ek_add(e, tile->row, ek_int(e, r)),
                                                   ek_add(e, k, ek_int(e, step))));
        const LLVMValueRef *sums = tile->sums[step % tile->copies * tile->height + r];

        for (int v = 0; v < d->vectors; v++)
            ek_set(e, sums[v], ek_emit_multiply_add(e, dtype, x, weights[v], ek_get(e, sums[v])));
    }
}

static bool is_below_128(const ek_expr *code)
{
    const ek_expr *constant = code->kind == EK_EXPR_PRIM && code->count == 2 ? code->args[1] : NULL;

    return constant && constant->kind == EK_EXPR_CONSTANT && code->dtype == EK_U8 &&
           (code->prim == EK_PRIM_BIT_AND ? constant->value.u < 128
                                          : code->prim == EK_PRIM_SHR && constant->value.u > 0);
}

static void add_dots(ek_emitter *e, const coded_tile *tile, LLVMValueRef sum, LLVMValueRef x,
                     LLVMValueRef codes)
{
    const ek_decoder *t = tile->t;

    if (t->d.rhs.code->dtype == EK_U8 || t->flips_rhs)
        ek_set(e, sum, ek_emit_dots(e, ek_get(e, sum), codes, x, is_below_128(t->d.rhs.code)));
    else
        ek_set(e, sum, ek_emit_dots(e, ek_get(e, sum), x, codes, false));
}

/* Word number `word` of the turn. Its four codes are a period apart, as their lhs was staged. */
static void multiply_codes(ek_emitter *e, const coded_tile *tile, LLVMValueRef k, int word)
{
    const ek_decoding *d = &tile->t->d;
    int lanes = EK_DOT_BYTES * d->lanes;
    int step = word / d->period * d->period * EK_DOT_BYTES + word % d->period;
    LLVMTypeRef bytes = ek_bits_type(e, 8, lanes);
    LLVMValueRef codes[EK_MOST_CODED_VECTORS];

    for (int v = 0; v < d->vectors; v++) {
        codes[v] = ek_emit_splat(e, evaluate(e, tile, d->rhs.code, v, step, lanes), lanes);
        if (tile->t->flips_rhs)
            codes[v] = LLVMBuildXor(e->builder, codes[v], ek_integers(bytes, INT8_MIN), "");
        if (tile->sums_rhs)
            add_dots(e, tile, tile->sums[EK_MOST_CODED_ROWS][v], ek_integers(bytes, 1), codes[v]);
    }
    for (int r = 0; r < tile->height; r++) {
        LLVMValueRef four =
            ek_read(e, ek_bits_type(e, 32, 1),
                    ek_decoder_staged(e, tile->t, ek_add(e, tile->row, ek_int(e, r)),
                                      ek_add(e, k, ek_int(e, (int64_t)word * EK_DOT_BYTES))));
        LLVMValueRef x = LLVMBuildBitCast(e->builder, ek_emit_splat(e, four, d->lanes), bytes, "");

        for (int v = 0; v < d->vectors; v++)
            add_dots(e, tile, tile->sums[word % tile->copies * tile->height + r][v], x, codes[v]);
    }
}

static LLVMValueRef read_fact(ek_emitter *e, const coded_tile *tile, int row, int fact,
                              ek_dtype dtype)
{
    return ek_read(
        e, ek_held_type(e, dtype, 1),
        ek_decoder_fact(e, tile->t, ek_add(e, tile->row, ek_int(e, row)), &tile->segment, fact));
}

static LLVMValueRef less_product(ek_emitter *e, LLVMValueRef sum, LLVMValueRef a, LLVMValueRef b)
{
    return ek_emit_on_two(e, EK_PRIM_SUB, EK_I32, sum,
                          ek_emit_on_two(e, EK_PRIM_MUL, EK_I32, a, b));
}

static LLVMValueRef total_address(ek_emitter *e, const ek_decoder *t, int64_t row, int64_t vector)
{
    return ek_emit_address(e, t->totals, EK_I32, ek_int(e, row * t->d.panel + vector * t->d.lanes));
}

/* Adds one vector of each row to the totals. */
static void finish_segment(ek_emitter *e, const coded_tile *tile, int v)
{
    const ek_decoder *t = tile->t;
    const ek_decoding *d = &t->d;
    ek_dtype dtype = t->c->accumulator;
    const ek_expr *factor = d->rhs.scale ? d->rhs.scale : ek_expr_number(e->m, dtype, 1);
    LLVMValueRef scale = evaluate(e, tile, factor, v, 0, d->lanes), zero = NULL, codes = NULL;

    if (d->dots)
        zero = evaluate(e, tile, ek_flipped_zero(e->m, &d->rhs, t->flips_rhs), v, 0, d->lanes);
    if (tile->sums_rhs)
        codes = less_product(e, ek_get(e, tile->sums[EK_MOST_CODED_ROWS][v]), zero,
                             LLVMBuildTrunc(e->builder, ek_span_length(e, &tile->segment.span),
                                            ek_bits_type(e, 32, 1), ""));
    for (int r = 0; r < tile->height; r++) {
        LLVMValueRef sum = ek_get(e, tile->sums[r][v]), both = scale;
        LLVMValueRef address = total_address(e, t, r, v);

        for (int copy = 1; copy < tile->copies; copy++)
            sum = ek_emit_on_two(e, EK_PRIM_ADD, d->dots ? EK_I32 : dtype, sum,
                                 ek_get(e, tile->sums[copy * tile->height + r][v]));
        if (d->dots) {
            sum = less_product(e, sum, zero, read_fact(e, tile, r, EK_CODE_SUM, EK_I32));
            if (codes)
                sum = less_product(e, sum, codes, read_fact(e, tile, r, EK_CODE_ZERO, EK_I32));
            sum = ek_emit_cast(e, sum, EK_I32, dtype);
            if (d->lhs.scale)
                both = ek_emit_on_two(e, EK_PRIM_MUL, dtype, scale,
                                      read_fact(e, tile, r, EK_CODE_SCALE, dtype));
        }
        ek_write(e, address,
                 ek_emit_multiply_add(e, dtype, sum, both, ek_read(e, LLVMTypeOf(sum), address)));
    }
}

static void multiply_segment(ek_emitter *e, coded_tile *tile)
{
    const ek_decoding *d = &tile->t->d;
    LLVMValueRef zero =
        LLVMConstNull(ek_held_type(e, d->dots ? EK_I32 : tile->t->c->accumulator, d->lanes));
    LLVMValueRef unroll = ek_int(e, tile->unroll);

    for (int v = 0; v < d->vectors; v++) {
        for (int r = 0; r < tile->copies * tile->height; r++)
            tile->sums[r][v] = ek_variable(e, zero);
        tile->sums[EK_MOST_CODED_ROWS][v] = ek_variable(e, zero);
    }

    ek_loop turn = ek_loop_begin(e, ek_div(e, tile->segment.span.start, unroll),
                                 ek_div(e, tile->segment.span.stop, unroll), ek_int(e, 1));
    LLVMValueRef k = ek_add(e, tile->segment.line, ek_mul(e, turn.counter, unroll));

    ek_mark_hottest(e, &turn);
    tile->fetched = EK_NEW(e->arena, ek_table, 1);
    tile->first.indices[d->along->value] = turn.counter;
    for (int n = 0; n < tile->unroll / (d->dots ? EK_DOT_BYTES : 1); n++)
        (d->dots ? multiply_codes : multiply_decoded)(e, tile, k, n);
    ek_loop_end(e, &turn);
    tile->fetched = NULL;
    for (int v = 0; v < d->vectors; v++)
        finish_segment(e, tile, v);
}

static void choose_unrolling(coded_tile *tile)
{
    const ek_decoding *d = &tile->t->d;
    int steps = d->period, each = d->dots ? EK_DOT_BYTES : 1;

    while (steps * tile->height * d->vectors < CHAINS &&
           d->along->extent->value % (INT64_C(2) * steps * each) == 0)
        steps *= 2;
    tile->unroll = steps * each;
    tile->copies = EK_MAX(1, EK_MIN(steps, CHAINS / (tile->height * d->vectors)));
}

void ek_decoder_multiply(ek_emitter *e, const ek_decoder *t, LLVMValueRef row, int height,
                         LLVMValueRef column)
{
    const ek_decoding *d = &t->d;
    const ek_expr *zero = d->dots ? ek_flipped_zero(e->m, &d->lhs, t->flips_lhs) : NULL;
    LLVMValueRef last = ek_int(e, t->c->n.points->value - 1);
    coded_tile own = {.t = t,
                      .row = row,
                      .height = height,
                      .sums_rhs = zero && zero != ek_expr_number(e->m, EK_I32, 0),
                      .first = t->item};

    choose_unrolling(&own);
    ek_point_place(e, &own.first, &t->c->n, column);
    for (int v = 0; v < d->vectors; v++) {
        LLVMValueRef first = ek_add(e, column, ek_int(e, (int64_t)v * d->lanes));

        own.columns[v] = ek_point_across(e, &t->item, &t->c->n, first, last, d->lanes);
        for (int r = 0; r < height; r++)
            ek_write(e, total_address(e, t, r, v),
                     LLVMConstNull(ek_held_type(e, EK_I32, d->lanes)));
    }
    own.segment = ek_segments_begin(e, t, &own.first);
    multiply_segment(e, &own);
    ek_segments_end(e, &own.segment);
}
