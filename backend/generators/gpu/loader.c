/* Stages an operand: its addresses, its loads, its prologue, and its way into LDS. */
#include "backend/generators/gpu/loader.h"

#include "backend/generators/gpu/cursor.h"

/* A load that the fetch issues. In the value it stands as a reduction's result. */
typedef struct early_load {
    const ek_expr *load;
    ek_access_run run;
    const ek_size *moving;   /* the part of its offset that changes with k */
    const ek_size *stride;   /* of that along the last axis of k, if it has one */
    LLVMValueRef *row_bytes; /* the rest of the offset, for each of the thread's rows */
} early_load;

/* One of the thread's places along k. */
typedef struct column {
    int offset; /* from the thread's first */
    ek_cursor cursor;
    bool owns_cursor;
    LLVMValueRef ahead; /* of the cursor */
} column;

/* A vector between its fetch and its commit. */
typedef struct flight {
    ek_point point;
    LLVMValueRef inside; /* of k */
    LLVMValueRef loaded[EK_MAX_REDUCTIONS], guards[EK_MAX_REDUCTIONS];
} flight;

struct ek_loader {
    const ek_staging *staging;
    ek_tile_view home, view; /* of the first tile, and of the one to fill */
    bool copies;
    ek_axes depth;
    const ek_size *axis; /* that vectors lie along */
    const ek_expr *value;
    early_load early[EK_MAX_REDUCTIONS];
    int early_count;

    LLVMValueRef last_tile, first_column;
    ek_point *rows;
    column *columns;
    int column_count;
    flight *flights; /* [row][column] */
};

static const ek_size *flat_position(ek_context *cx, const ek_size *outer, const ek_axes *axes)
{
    EK_EACH (axis, axes)
        outer = ek_size_add(cx, ek_size_mul(cx, outer, (*axis)->extent), *axis);
    return outer;
}

/* A packed operand has one long axis for k, whatever the other operand makes of it. */
static void read_packed(ek_emitter *e, ek_loader *l, const ek_feed *feed)
{
    ek_context *cx = e->cx;
    const ek_packing *packing = &feed->operand->packing;
    const ek_size *length = ek_size_round_up(cx, feed->depth->points, packing->depth);
    const ek_size **axis = EK_NEW(e->arena, const ek_size *, 1);

    *axis = ek_size_index(cx, (int)ek_fastest_axis(feed->depth)->value, length);
    l->depth = (ek_axes){axis, 1, (*axis)->indices, length};

    const ek_size *offset = flat_position(cx, ek_size_constant(cx, 0), feed->batch);
    offset = flat_position(cx, flat_position(cx, offset, feed->rows), &l->depth);
    l->value = ek_expr_load(e->m, packing->dtype, feed->operand->packed_buffer,
                            ek_expr_size(e->m, offset), ek_expr_bool(e->m, true));
}

typedef struct choosing {
    ek_emitter *e;
    ek_loader *loader;
} choosing;

/* Takes each load that is one plain instruction. The emitter does the others, at the commit. */
static const ek_expr *take_early_load(const ek_expr *load, const ek_expr *const *args, void *user)
{
    ek_emitter *e = ((choosing *)user)->e;
    ek_loader *l = ((choosing *)user)->loader;

    (void)args;
    if (load->kind != EK_EXPR_LOAD || l->early_count == EK_MAX_REDUCTIONS)
        return NULL;

    ek_site site = ek_site_of_load(load);
    const ek_size *offset = ek_expr_as_size(e->cx, site.offset);
    ek_access_run run;
    if (!offset || ek_expr_has(site.condition, EK_EXPR_LOAD) ||
        !ek_site_run(e->cx, &site, l->axis, ek_staging_width(l->staging), &run))
        return NULL;

    /* Where its guard fails, a load reads the buffer's start instead; so there must be one. */
    if (!ek_expr_is_true(site.condition) &&
        e->kernel->buffers.items[load->slot].elements->range.low < run.span)
        return NULL;

    const ek_size *axis = ek_fastest_axis(&l->depth);
    l->early[l->early_count] =
        (early_load){.load = load,
                     .run = run,
                     .moving = ek_size_part(e->cx, offset, l->depth.indices),
                     .stride = axis ? ek_size_stride(e->cx, offset, (int)axis->value) : NULL};
    return ek_expr_reduced(e->m, load->dtype, l->early_count++);
}

/* Offsets may be negative until they are summed, and meaningless where a guard fails. */
static LLVMValueRef emit_bytes(ek_emitter *e, const ek_point *point, const ek_size *elements,
                               const ek_expr *load)
{
    return ek_mul(e, ek_emit_size(e, point, elements), ek_int(e, ek_dtype_bytes(load->dtype)));
}

static void place_rows(ek_emitter *e, ek_loader *l, const ek_feed *feed)
{
    const ek_staging *s = l->staging;
    int threads = e->solution->stages[e->stage].block;
    bool ragged = ek_size_divisor(feed->rows->points) % s->rows != 0;
    LLVMValueRef last =
        ek_sub(e, ek_emit_size(e, NULL, feed->rows->points), ek_int(e, s->patch_rows));
    LLVMValueRef first = ek_add(e, feed->first_row,
                                ek_emit_bit_map(e, &s->threads.row, ek_emit_thread_id(e), threads));

    l->rows = EK_NEW(e->arena, ek_point, s->row_repeats);
    for (int i = 0; i < s->row_repeats; i++) {
        LLVMValueRef row = ek_add(e, first, ek_int(e, i * s->rows / s->row_repeats));
        l->rows[i] = *feed->batch_point;
        ek_point_place(e, &l->rows[i], feed->rows, ragged ? ek_min(e, row, last) : row);
    }
    for (early_load *early = l->early; early < l->early + l->early_count; early++) {
        const ek_size *fixed =
            ek_size_sub(e->cx, ek_expr_as_size(e->cx, early->load->args[0]), early->moving);

        early->row_bytes = EK_NEW(e->arena, LLVMValueRef, s->row_repeats);
        for (int i = 0; i < s->row_repeats; i++)
            early->row_bytes[i] = emit_bytes(e, &l->rows[i], fixed, early->load);
    }
}

/* The bits of the thread's first column that `mask` keeps; in a scalar register if they can be. */
static LLVMValueRef first_column(ek_emitter *e, const ek_staging *s, int mask)
{
    int threads = e->solution->stages[e->stage].block, varying = 0, all = 0;
    ek_bit_map map = s->threads.column;

    for (int bit = 0; bit < EK_MAP_BITS; bit++) {
        map.images[bit] &= mask;
        all |= map.images[bit];
        varying |= 1 << bit < e->target->gpu->wave ? map.images[bit] : 0;
    }

    LLVMValueRef value = ek_emit_bit_map(e, &map, ek_emit_thread_id(e), threads);
    return all && !varying ? ek_emit_uniform(e, value) : value;
}

/*
 * Within a granule of k only the last axis changes, so its columns share a cursor. With one axis,
 * or many channels, the granule is the tile and the workgroup needs just one.
 */
static void place_columns(ek_emitter *e, ek_loader *l, const ek_feed *feed)
{
    const ek_staging *s = l->staging;
    int per_patch = s->reading.along_k ? 1 : s->patch_depth;
    int granule = l->depth.count > 1
                      ? ek_size_alignment(ek_fastest_axis(&l->depth)->extent, s->depth)
                      : s->depth;
    LLVMValueRef coarse = first_column(e, s, -granule), fine = first_column(e, s, granule - 1);
    LLVMValueRef start = ek_add(e, ek_mul(e, feed->last_tile, ek_int(e, s->depth)), coarse);

    l->last_tile = feed->last_tile;
    l->first_column = ek_add(e, coarse, fine);
    l->column_count = s->depth_repeats * per_patch;
    l->columns = EK_NEW(e->arena, column, l->column_count);
    for (int i = 0; i < l->column_count; i++) {
        column *c = &l->columns[i];

        c->offset = i / per_patch * (s->depth / s->depth_repeats) + i % per_patch;
        c->ahead = ek_add(e, fine, ek_int(e, c->offset % granule));
        c->owns_cursor = i == 0 || c->offset / granule != c[-1].offset / granule;
        c->cursor =
            c->owns_cursor
                ? ek_cursor_make(e, &l->depth, ek_add(e, start, ek_int(e, c->offset & -granule)),
                                 s->depth)
                : c[-1].cursor;
    }
}

/* A plan may hope for a copy that the load does not allow, as when it repeats its elements. */
static bool is_copy(const ek_emitter *e, const ek_loader *l)
{
    const early_load *early = &l->early[0];

    return l->staging->copied && l->value->kind == EK_EXPR_REDUCED &&
           early->run.span == ek_staging_width(l->staging) &&
           e->kernel->buffers.items[early->load->slot].alignment >= EK_WIDEST_ACCESS;
}

ek_loader *ek_loader_create(ek_emitter *e, const ek_feed *feed, const ek_staging *staging,
                            const ek_shared_tile *tile)
{
    ek_loader *l = EK_NEW(e->arena, ek_loader, 1);
    int threads = e->solution->stages[e->stage].block;

    *l = (ek_loader){.staging = staging, .depth = *feed->depth, .value = feed->operand->value};
    if (feed->operand->packing.panel)
        read_packed(e, l, feed);
    l->axis = ek_fastest_axis(staging->reading.along_k ? &l->depth : feed->rows);
    l->value = ek_expr_rewrite(e->m, l->value, take_early_load, &(choosing){e, l});
    l->value = ek_expr_convert(e->m, tile->dtype, l->value);
    l->copies = is_copy(e, l);
    l->view = l->home = ek_tile_view_at(
        e, tile, ek_tile_offset(e, tile, &staging->threads, ek_emit_thread_id(e), threads));
    place_rows(e, l, feed);
    place_columns(e, l, feed);
    l->flights = EK_NEW(e->arena, flight, ek_staging_vectors(staging));
    return l;
}

/* What stays the same from tile to tile is summed first, so that a trip needs one addition. */
static LLVMValueRef offset_bytes(ek_emitter *e, const early_load *early, int row, const column *c,
                                 const flight *f)
{
    LLVMValueRef fixed = early->row_bytes[row];
    ek_point point = f->point;

    if (early->stride && !f->inside) {
        LLVMValueRef stride = emit_bytes(e, NULL, early->stride, early->load);
        fixed = ek_add(e, fixed, ek_mul(e, c->ahead, stride));
        ek_cursor_place(e, &c->cursor, ek_int(e, 0), NULL, &point);
    }
    return ek_add(e, fixed, emit_bytes(e, &point, early->moving, early->load));
}

/* `place` is where in LDS a copy goes, or NULL for a load. */
static void issue(ek_emitter *e, const ek_loader *l, int slot, LLVMValueRef bytes,
                  LLVMValueRef place, flight *f)
{
    const early_load *early = &l->early[slot];
    const ek_expr *load = early->load;

    f->guards[slot] = NULL;
    if (!ek_expr_is_true(load->args[1])) {
        f->guards[slot] = ek_emit_expr(e, &f->point, load->args[1]);
        bytes = LLVMBuildSelect(e->builder, f->guards[slot], bytes, ek_int(e, 0), "");
    }

    /* A scalar base and an unsigned 32-bit offset need no 64-bit arithmetic in the lanes. */
    bytes = LLVMBuildIntCast2(e->builder, bytes, LLVMInt64TypeInContext(e->llvm), false, "");
    LLVMValueRef address = LLVMBuildInBoundsGEP2(e->builder, LLVMInt8TypeInContext(e->llvm),
                                                 e->buffers[load->slot], &bytes, 1, "");
    if (place) {
        ek_emit_copy(e, place, address, ek_both(e, f->inside, f->guards[slot]));
        return;
    }

    int alignment = EK_MIN(early->run.span * ek_dtype_bytes(load->dtype),
                           e->kernel->buffers.items[load->slot].alignment);
    f->loaded[slot] =
        ek_emit_load(e, ek_stored_type(e, load->dtype, early->run.span), address, alignment);
}

static void fetch(ek_emitter *e, ek_loader *l, LLVMValueRef tile, bool may_be_last)
{
    const ek_staging *s = l->staging;
    bool ragged = may_be_last && ek_size_divisor(l->depth.points) % s->depth != 0;
    LLVMValueRef start = ek_mul(e, tile, ek_int(e, s->depth));
    LLVMValueRef length = ek_emit_size(e, NULL, l->depth.points);
    flight *f = l->flights;

    for (int row = 0; row < s->row_repeats; row++) {
        for (const column *c = l->columns; c < l->columns + l->column_count; c++, f++) {
            LLVMValueRef place = ek_add(e, l->first_column, ek_int(e, c->offset));
            LLVMValueRef in_lds =
                l->copies ? ek_tile_address(e, &l->view, row * s->rows / s->row_repeats, c->offset)
                          : NULL;

            f->point = l->rows[row];
            f->inside = ragged ? ek_less(e, ek_add(e, start, place), length) : NULL;
            ek_cursor_place(e, &c->cursor, c->ahead, f->inside, &f->point);
            for (int slot = 0; slot < l->early_count; slot++)
                issue(e, l, slot, offset_bytes(e, &l->early[slot], row, c, f), in_lds, f);
        }
    }
}

void ek_loader_aim(ek_emitter *e, ek_loader *loader, LLVMValueRef bytes)
{
    loader->view = ek_tile_view_moved(e, &loader->home, bytes);
}

void ek_loader_fetch_last(ek_emitter *e, ek_loader *loader)
{
    fetch(e, loader, loader->last_tile, true);
}

void ek_loader_fetch_before(ek_emitter *e, ek_loader *loader, LLVMValueRef latest)
{
    int depth = loader->staging->depth;
    LLVMValueRef tile =
        ek_emit_binary(e, "llvm.smax", ek_sub(e, latest, ek_int(e, 1)), ek_int(e, 0));

    for (const column *c = loader->columns; c < loader->columns + loader->column_count; c++) {
        if (c->owns_cursor && loader->depth.count == 1)
            ek_set(e, c->cursor.indices[0], ek_mul(e, tile, ek_int(e, depth)));
        else if (c->owns_cursor)
            ek_cursor_step_back(e, &c->cursor, ek_less(e, ek_int(e, 0), latest));
    }
    fetch(e, loader, tile, loader->depth.points->range.low < depth);
}

/* The operand's vector, in the tile's type. Padding comes last, since f(0) need not be 0. */
static LLVMValueRef land(ek_emitter *e, const ek_loader *l, flight *f)
{
    int width = ek_staging_width(l->staging);

    if (l->value->kind == EK_EXPR_REDUCED) {
        LLVMValueRef kept = ek_or_zero(e, ek_both(e, f->inside, f->guards[0]), f->loaded[0]);
        return ek_vector_pick(e, kept, l->early[0].run.elements, width);
    }

    for (int slot = 0; slot < l->early_count; slot++) {
        const early_load *early = &l->early[slot];
        LLVMValueRef held =
            ek_emit_widen(e, ek_or_zero(e, f->guards[slot], f->loaded[slot]), early->load->dtype);
        f->point.reduced[slot] = ek_vector_pick(e, held, early->run.elements, width);
    }
    f->point.lanes = width;
    f->point.along = width > 1 ? (int)l->axis->value : -1;
    f->point.aligned = true;
    return ek_or_zero(e, f->inside, ek_emit_stored(e, &f->point, l->value));
}

/* Writes a patch whose vectors, one for each column, lie along its rows. */
static void write_transposed(ek_emitter *e, const ek_loader *l, int row, int first, flight *f)
{
    const ek_staging *s = l->staging;
    LLVMValueRef vectors[EK_WIDEST_ACCESS], cells[EK_WIDEST_ACCESS];

    for (int j = 0; j < s->patch_depth; j++)
        vectors[j] = land(e, l, &f[j]);
    for (int i = 0; i < s->patch_rows; i++) {
        for (int j = 0; j < s->patch_depth; j++)
            cells[j] = ek_vector_slice(e, vectors[j], i, 1);
        ek_tile_write(e, &l->view, row + i, first, ek_vector_join(e, cells, s->patch_depth));
    }
}

void ek_loader_commit(ek_emitter *e, ek_loader *loader)
{
    const ek_staging *s = loader->staging;
    int per_patch = loader->column_count / s->depth_repeats;
    flight *f = loader->flights;

    if (loader->copies)
        return;
    for (int row = 0; row < s->rows; row += s->rows / s->row_repeats) {
        for (int first = 0; first < s->depth; first += s->depth / s->depth_repeats) {
            if (s->reading.along_k)
                ek_tile_write(e, &loader->view, row, first, land(e, loader, f));
            else
                write_transposed(e, loader, row, first, f);
            f += per_patch;
        }
    }
}
