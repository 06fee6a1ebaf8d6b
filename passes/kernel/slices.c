/*
 * A kernel that touches one slice of a tensor, such as one layer of a cache, gets a pointer to that
 * slice. Its code then does not depend on which, so the layers of a model share it.
 */
#include "passes/analysis/concatenation.h"
#include "passes/kernel/internal.h"

/* The leading subscripts that every access so far has had in common, all of them constants. */
typedef struct slice {
    int count;
    const ek_expr *subscripts[EK_MAX_RANK];
} slice;

static bool is_fixed(const ek_expr *subscript, const ek_size *extent)
{
    return subscript->kind == EK_EXPR_CONSTANT && subscript->value.i >= 0 &&
           subscript->value.i < extent->range.low;
}

void ek_slices_note(ek_flattener *f, const ek_node *n, const ek_expr *const *subscripts)
{
    ek_arena *scratch = &f->m->cx->scratch;
    const ek_node *owner = f->usage[n->id].owner;
    slice *common = ek_pointers_find(&f->slices, owner);
    int count = 0;

    if (!common) {
        common = EK_NEW(scratch, slice, 1);
        ek_pointers_put(scratch, &f->slices, owner, common);
        for (; common->count < n->type->rank; common->count++)
            common->subscripts[common->count] = subscripts[common->count];
    }
    while (count < common->count && subscripts[count] == common->subscripts[count] &&
           is_fixed(subscripts[count], n->type->extents[count]))
        count++;
    common->count = count;
}

/* The smallest slice that starts as well aligned as the whole tensor. */
static void narrow(ek_context *cx, ek_buffer *buffer, const slice *common)
{
    const ek_type *type = buffer->node->type;

    for (int axis = 0; axis < common->count; axis++) {
        const ek_size *stride =
            ek_size_product(cx, type->extents + axis + 1, (size_t)(type->rank - axis - 1));
        const ek_size *bytes = ek_size_affine(cx, stride, ek_dtype_bytes(buffer->dtype), 0);

        if (ek_size_divisor(bytes) % EK_BASE_ALIGNMENT != 0)
            return;
        buffer->elements = stride;
        buffer->start = ek_size_add(
            cx, buffer->start, ek_size_affine(cx, stride, common->subscripts[axis]->value.i, 0));
    }
}

/* From the first element of a joined node's part to its last. */
static void narrow_to_part(ek_context *cx, ek_buffer *buffer, const ek_size *start)
{
    const ek_type *type = buffer->node->type;
    const ek_size *span = ek_size_constant(cx, 1);

    for (int axis = 0; axis < type->rank; axis++)
        span = ek_size_add(cx, span,
                           ek_size_mul(cx, ek_size_affine(cx, type->extents[axis], 1, -1),
                                       ek_stride_of(cx, buffer->owner, axis)));
    buffer->start = start;
    buffer->elements = ek_size_max(cx, span, ek_size_constant(cx, 0));
    buffer->alignment =
        (int)ek_gcd(buffer->alignment, ek_size_divisor(ek_buffer_skipped_bytes(cx, buffer)));
}

static const ek_expr *from_start(const ek_kernel *k, int slot, const ek_expr *offset)
{
    const ek_size *start = k->buffers.items[slot].start;

    return ek_size_is(start, 0)
               ? offset
               : ek_expr_binary(k->m, EK_PRIM_SUB, offset, ek_expr_size(k->m, start));
}

static const ek_expr *move_load(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const ek_kernel *k = user;

    return e->kind == EK_EXPR_LOAD
               ? ek_expr_load(k->m, e->dtype, e->slot, from_start(k, e->slot, args[0]), args[1])
               : NULL;
}

void ek_slices_apply(ek_flattener *f)
{
    ek_kernel *k = f->k;
    ek_roots roots = ek_kernel_roots(k, NULL);

    EK_EACH (buffer, &k->buffers)
        if (f->usage[buffer->node->id].whole)
            narrow_to_part(k->m->cx, buffer, f->usage[buffer->node->id].start);
        else if (!buffer->constant && !ek_notes_find(buffer->node->notes, "layout") &&
                 !ek_is_collective(k->anchor))
            narrow(k->m->cx, buffer, ek_pointers_find(&f->slices, buffer->owner));
    EK_EACH (root, &roots)
        **root = ek_expr_rewrite(k->m, **root, move_load, k);
    EK_EACH (sweep, &k->sweeps)
        EK_EACH (store, &sweep->stores)
            store->offset = from_start(k, store->buffer, store->offset);
}
