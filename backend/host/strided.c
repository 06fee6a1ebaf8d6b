/* Finds the constant steps of a read, and copies along them. */
#include "backend/host/strided.h"

#include <string.h>

#include "ir/graph/builder.h"
#include "ir/ops/op.h"

/* A transposition reads this many rows side by side, which the cache can hold open. */
enum { ROWS_AT_ONCE = 16 };

/* The place in its source of the element that `n` is; NULL if `n` is more than a read. */
static const ek_size *offset_of(ek_context *cx, const ek_node *n)
{
    const ek_size *at[EK_MAX_RANK];

    if (n->op->kind != EK_OP_INDEX || n->body->kind != EK_EXPR_READ || n->body->guarded)
        return NULL;

    const ek_type *source = n->in[n->body->slot]->type;
    for (int axis = 0; axis < source->rank; axis++) {
        at[axis] = ek_expr_as_size(cx, n->body->args[axis]);
        if (!at[axis])
            return NULL;
    }
    return ek_flatten(cx, source->rank, source->extents, at);
}

/* The axes go from the fastest of the result to its slowest. */
ek_strided ek_strided_find(ek_context *cx, ek_node *n)
{
    const ek_strided whole = {.source = n, .run = ek_type_bytes(cx, n->type)->value};
    const ek_size *offset = offset_of(cx, n), *zeros[EK_MAX_INDICES] = {0};
    int64_t element = ek_dtype_bytes(n->type->dtype), size = element;

    if (!offset || !whole.run)
        return whole;

    ek_strided how = {.source = n->in[n->body->slot], .run = element};
    for (int axis = n->rank; axis-- > 0;) {
        const ek_size *step = ek_size_stride(cx, offset, axis);
        int64_t extent = n->type->extents[axis]->value;

        zeros[axis] = ek_size_constant(cx, 0);
        if (extent == 1)
            continue;
        if (!step || !ek_size_is_constant(step))
            return whole;
        if (how.rank == 0 && step->value * element == how.run)
            how.run *= extent;
        else
            how.axes[how.rank++] = (ek_strided_axis){extent, step->value * element, size};
        size *= extent;
    }
    how.start = ek_size_substitute(cx, offset, zeros)->value * element;
    return how;
}

/* Inlined, so that a short run of known length is one move. */
static inline __attribute__((always_inline)) void copy_plane(const ek_strided_axis *axes,
                                                             const char *from, char *to, size_t run)
{
    const ek_strided_axis fast = axes[0], slow = axes[1];

    for (int64_t first = 0; first < fast.extent; first += ROWS_AT_ONCE) {
        int64_t end = EK_MIN(first + ROWS_AT_ONCE, fast.extent);

        for (int64_t i = 0; i < slow.extent; i++)
            for (int64_t j = first; j < end; j++)
                memcpy(to + i * slow.to + j * fast.to, from + i * slow.from + j * fast.from, run);
    }
}

static void copy_axes(const ek_strided *how, int rank, const char *from, char *to)
{
    const ek_strided_axis *outer = &how->axes[rank - 1];

    if (rank > 2)
        for (int64_t i = 0; i < outer->extent; i++)
            copy_axes(how, rank - 1, from + i * outer->from, to + i * outer->to);
    else if (how->run == sizeof(uint32_t))
        copy_plane(how->axes, from, to, sizeof(uint32_t));
    else if (how->run == sizeof(uint16_t))
        copy_plane(how->axes, from, to, sizeof(uint16_t));
    else
        copy_plane(how->axes, from, to, (size_t)how->run);
}

void ek_strided_copy(const ek_strided *how, const void *source, void *result)
{
    ek_strided padded = *how;

    while (padded.rank < 2)
        padded.axes[padded.rank++] = (ek_strided_axis){.extent = 1};
    if (how->run)
        copy_axes(&padded, padded.rank, (const char *)source + how->start, result);
}
