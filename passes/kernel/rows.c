/* Aligns statements with a kernel's rows. `fuse` asks before joining; the kernel builder, after. */
#include "passes/kernel/rows.h"

ek_alignment ek_alignment_of_anchor(const ek_node *anchor)
{
    ek_alignment own = {.anchor = anchor};

    for (int row = 0; row < anchor->rank; row++)
        own.axis_of_row[row] = ek_size_is(anchor->indices[row].extent, 1) ? -1 : row;
    return own;
}

static bool follow_read(ek_context *cx, const ek_node *n, const ek_expr *read,
                        const ek_alignment *source, ek_alignment *found)
{
    const ek_node *anchor = source->anchor;

    for (int axis = 0; axis < ek_read_rank(read); axis++)
        if (!ek_expr_as_size(cx, read->args[axis]))
            return false;
    EK_EACH_INDEX (axis, source->inner)
        if (ek_lone_index(cx, n, read->args[axis]) < 0)
            return false;
    for (int row = 0; row < anchor->rank; row++) {
        if (source->axis_of_row[row] < 0) {
            found->axis_of_row[row] = -1;
            continue;
        }
        int index = ek_lone_index(cx, n, read->args[source->axis_of_row[row]]);
        if (index < 0 || index >= n->rank ||
            n->indices[index].extent != anchor->indices[row].extent ||
            (found->anchor && found->axis_of_row[row] != index))
            return false;
        found->axis_of_row[row] = index;
    }
    found->anchor = anchor;
    return true;
}

bool ek_align(ek_context *cx, const ek_node *n, const ek_node *anchor, const ek_alignment *known,
              ek_alignment *found)
{
    ek_exprs reads = ek_reads_of(cx, n);
    ek_alignment aligned = {.inner = ek_moving_indices(n) & ek_indices_below(n->rank)};

    EK_EACH (read, &reads) {
        const ek_alignment *source = &known[n->in[(*read)->slot]->id];
        if (source->anchor == anchor && !follow_read(cx, n, *read, source, &aligned))
            return false;
    }
    if (!aligned.anchor)
        return false;
    for (int row = 0; row < anchor->rank; row++) {
        int axis = aligned.axis_of_row[row];
        if (axis >= 0 && !(aligned.inner & EK_INDEX_BIT(axis)))
            return false; /* a diagonal: two rows on one axis */
        aligned.inner &= axis < 0 ? UINT64_MAX : ~EK_INDEX_BIT(axis);
    }
    /* A reduction's result is one value to a row. */
    if (ek_is_reduction(n) && aligned.inner)
        return false;
    *found = aligned;
    return true;
}
