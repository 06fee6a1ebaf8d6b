/*
 * Writes a kernel out and hashes the text. Stored records depend on that text, so it is made of the
 * language's spellings, which last, and not of our enumerations.
 */
#include "passes/tuning/problem.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

typedef struct writer {
    const ek_kernel *k;
    ek_text text;
    ek_table numbers; /* of the expressions that are written already */
} writer;

/* A dim is known by its place and its range. */
static const ek_size *rename_dim(const ek_size *leaf, void *user)
{
    const ek_kernel *k = user;
    ek_context *cx = k->m->cx;

    if (leaf->kind == EK_SIZE_INDEX && leaf->extent)
        return ek_size_index(cx, (int)leaf->value, ek_size_map(cx, leaf->extent, rename_dim, user));
    for (size_t i = 0; i < k->dims.count; i++)
        if (k->dims.items[i] == leaf)
            return ek_size_dim(cx, ek_arena_format(&cx->scratch, "d%zu", i), leaf->range.low,
                               leaf->range.high);
    return leaf;
}

static void put_size(writer *w, const char *label, const ek_size *size)
{
    ek_text_put(&w->text, label);
    ek_size_print(&w->text, ek_size_map(w->k->m->cx, size, rename_dim, (void *)w->k), NULL,
                  EK_BINDS_ELSE);
}

static void put_axes(writer *w, const char *label, const ek_axes *axes)
{
    ek_text_put(&w->text, label);
    EK_EACH (index, axes) {
        put_size(w, " ", *index);
        put_size(w, "<", (*index)->extent);
    }
}

/* A part that is shared is written once, and then by its number. */
static void put_expr(writer *w, const ek_expr *e)
{
    const size_t *number = ek_pointers_find(&w->numbers, e);

    if (number) {
        ek_text_format(&w->text, " #%zu", *number);
        return;
    }
    ek_pointers_put(w->text.arena, &w->numbers, e, EK_COPY(w->text.arena, &w->numbers.count, 1));
    ek_text_format(&w->text, " (%s ", ek_dtype_name(e->dtype));
    if (e->kind == EK_EXPR_CONSTANT)
        ek_text_format(&w->text, "0x%" PRIx64, e->value.u);
    else if (e->kind == EK_EXPR_SIZE)
        put_size(w, "size ", e->size);
    else if (e->kind == EK_EXPR_PRIM)
        ek_text_put(&w->text, ek_prim_get(e->prim)->spelling);
    else if (e->kind != EK_EXPR_CAST)
        ek_text_format(&w->text, "%s %d", e->kind == EK_EXPR_LOAD ? "load" : "reduced", e->slot);
    for (int i = 0; i < e->count; i++)
        put_expr(w, e->args[i]);
    ek_text_put(&w->text, ")");
}

static void put_sweep(writer *w, const ek_sweep *sweep)
{
    static const char *const labels[] = {[EK_ORDER_ANY] = "\nsweep",
                                         [EK_ORDER_SERIAL] = "\nserial",
                                         [EK_ORDER_RANKED] = "\nranked",
                                         [EK_ORDER_NESTED] = "\nnested"};

    put_axes(w, labels[sweep->order], &sweep->axes);
    if (sweep->keep)
        put_size(w, " keep ", sweep->keep);
    EK_EACH (reduction, &sweep->reductions) {
        ek_text_format(&w->text, "\n%s %d", ek_reducer_name(reduction->reducer), reduction->number);
        put_expr(w, reduction->value);
    }
    EK_EACH (store, &sweep->stores) {
        ek_text_format(&w->text, "\nstore %d", store->buffer);
        put_expr(w, store->offset);
        put_expr(w, store->condition);
        put_expr(w, store->value);
    }
}

static void put_dims(writer *w)
{
    for (size_t i = 0; i < w->k->dims.count; i++) {
        ek_range range = w->k->dims.items[i]->range;

        ek_text_format(&w->text, " d%zu=%" PRId64 "..=%" PRId64, i, range.low, range.high);
    }
}

static void put_kernel(writer *w)
{
    put_dims(w);
    EK_EACH (buffer, &w->k->buffers) {
        ek_text_format(&w->text, "\n%s %s aligned %d", buffer->constant ? "constant" : "buffer",
                       ek_dtype_name(buffer->dtype), buffer->alignment);
        put_size(w, " of ", buffer->elements);
    }
    put_axes(w, "\nrows", &w->k->rows);
    EK_EACH (sweep, &w->k->sweeps)
        put_sweep(w, sweep);
}

static void put_extents(writer *w, const char *label, const ek_axes *axes)
{
    if (axes->count)
        ek_text_format(&w->text, "%s%s", label, axes->count > 1 ? "[" : "");
    EK_EACH (index, axes)
        put_size(w, index == axes->items ? "" : ", ", (*index)->extent);
    if (axes->count > 1)
        ek_text_put(&w->text, "]");
}

static void put_summary(writer *w)
{
    const ek_kernel *k = w->k;
    const ek_contraction *c = k->contraction;

    if (c) {
        ek_text_format(&w->text, "%s contraction", ek_dtype_name(c->lhs.value->dtype));
        put_extents(w, " batch=", &c->batch);
        put_extents(w, " m=", &c->m);
        put_extents(w, " n=", &c->n);
        put_extents(w, " k=", &c->k);
    } else {
        ek_text_format(&w->text, "%s ", ek_dtype_name(k->anchor->type->dtype));
        ek_text_put(&w->text, k->attention         ? "attention"
                              : k->reduction_count ? "reduction"
                                                   : "map");
        put_extents(w, " rows=", &k->rows);
        if (k->sweeps.count)
            put_extents(w, " over=", &k->sweeps.items[0].axes);
    }
    put_dims(w);
}

ek_problem_name ek_problem_of(ek_arena *arena, const ek_kernel *k)
{
    writer whole = {k->unpacked, .text = {.arena = &k->m->cx->scratch}};
    writer brief = {k->unpacked, .text = {.arena = arena}};

    put_summary(&brief);

    ek_arena mark = ek_arena_mark(whole.text.arena);
    put_kernel(&whole);

    uint64_t hash = XXH3_64bits(whole.text.bytes, whole.text.length);
    ek_arena_rewind(whole.text.arena, mark);
    return (ek_problem_name){ek_arena_format(arena, "%016" PRIx64, hash), ek_text_get(&brief.text)};
}
