/* The kinds of node that are no index statement: store, scatter, scan and sort. */
#include "ir/eval/kinds.h"

#include <math.h>
#include <stdlib.h>

#include "ir/eval/elements.h"
#include "ir/ops/op.h"

/* A tensor, seen as [outer, length, inner] round one of its axes. */
typedef struct split {
    int64_t outer, length, inner;
} split;

static split split_at_axis(const ek_task *task, const ek_tensor *tensor)
{
    int64_t axis = ek_node_int(task->node, "axis");
    split parts = {1, tensor->extents[axis], 1};

    for (int n = 0; n < axis; n++)
        parts.outer *= tensor->extents[n];
    for (int n = tensor->rank - 1; n > axis; n--)
        parts.inner *= tensor->extents[n];
    return parts;
}

static int64_t offset_in(split parts, int64_t outer, int64_t along, int64_t inner)
{
    return (outer * parts.length + along) * parts.inner + inner;
}

static ek_scalar load(const ek_tensor *tensor, int64_t at)
{
    return ek_scalar_load(tensor->data, at, tensor->dtype);
}

static ek_scalar add(const ek_task *task, ek_scalar a, ek_scalar b)
{
    return ek_prim_apply(EK_PRIM_ADD, task->node->type->dtype, (ek_scalar[]){a, b});
}

void ek_evaluate_store(const ek_task *task)
{
    const ek_tensor *part = task->in[1];
    const ek_attr *at = ek_node_attr(task->node, "at");
    int64_t elements = ek_tensor_elements(part), corner[EK_MAX_RANK];
    int64_t row = part->rank ? part->extents[part->rank - 1] : 1;
    ek_tensor *out = task->out;

    ek_elements_copy(out, 0, task->in[0], 0, ek_tensor_elements(out));
    for (int axis = 0; axis < part->rank; axis++)
        corner[axis] =
            ek_size_evaluate(ek_attr_as_size(task->arena->cx, &at->items[axis]), task->binding);
    for (int64_t from = 0; from < elements; from += row) {
        int64_t to = 0, stride = 1, rest = from;

        for (int axis = part->rank - 1; axis >= 0; axis--) {
            to += (corner[axis] + rest % part->extents[axis]) * stride;
            rest /= part->extents[axis];
            stride *= out->extents[axis];
        }
        ek_elements_copy(out, to, part, from, row);
    }
}

void ek_evaluate_scatter(const ek_task *task)
{
    const ek_tensor *places = task->in[1], *part = task->in[2];
    bool adds = ek_node_bool(task->node, "add");
    bool from_end = ek_dtype_is(places->dtype, EK_CLASS_SIGNED);
    ek_tensor *out = task->out;
    split whole = split_at_axis(task, out);
    split given = {whole.outer, ek_tensor_elements(places), whole.inner};

    ek_elements_copy(out, 0, task->in[0], 0, ek_tensor_elements(out));
    for (int64_t n = 0; n < given.length; n++) {
        int64_t place = load(places, n).i;

        if (place < 0 && from_end)
            place += whole.length;
        if (place < 0 || place >= whole.length)
            continue;
        for (int64_t outer = 0; outer < whole.outer; outer++) {
            for (int64_t inner = 0; inner < whole.inner; inner++) {
                int64_t to = offset_in(whole, outer, place, inner);
                ek_scalar value = load(part, offset_in(given, outer, n, inner));

                ek_scalar_store(out->data, to, out->dtype,
                                adds ? add(task, load(out, to), value) : value);
            }
        }
    }
}

void ek_evaluate_scan(const ek_task *task)
{
    split parts = split_at_axis(task, task->out);

    for (int64_t outer = 0; outer < parts.outer; outer++) {
        for (int64_t inner = 0; inner < parts.inner; inner++) {
            ek_scalar total = ek_reducer_identity(EK_PRIM_ADD, task->node->type->dtype);

            for (int64_t n = 0; n < parts.length; n++) {
                int64_t at = offset_in(parts, outer, n, inner);

                total = add(task, total, load(task->in[0], at));
                ek_scalar_store(task->out->data, at, task->out->dtype, total);
            }
        }
    }
}

typedef struct candidate {
    uint64_t key;
    int64_t position;
} candidate;

/* A number that orders as the value does, with NaN above all and both zeros equal. */
static uint64_t sort_key(ek_scalar value, ek_dtype dtype)
{
    const uint64_t sign = UINT64_C(1) << 63;

    if (!ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return ek_dtype_is(dtype, EK_CLASS_SIGNED) ? value.u ^ sign : value.u;
    value = ek_scalar_cast(value, dtype, dtype);
    if (isnan(value.f))
        return UINT64_MAX;
    return value.f < 0 ? ~value.u : value.u | sign;
}

static int largest_first(const void *left, const void *right)
{
    const candidate *a = left, *b = right;

    if (a->key != b->key)
        return a->key > b->key ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

void ek_evaluate_sort(const ek_task *task)
{
    ek_dtype dtype = task->node->in[0]->type->dtype;
    split all = split_at_axis(task, task->in[0]), kept = split_at_axis(task, task->out);
    candidate *row = EK_NEW(task->arena, candidate, all.length);
    int64_t *positions = task->out->data;

    for (int64_t outer = 0; outer < all.outer; outer++) {
        for (int64_t inner = 0; inner < all.inner; inner++) {
            for (int64_t n = 0; n < all.length; n++) {
                ek_scalar value = load(task->in[0], offset_in(all, outer, n, inner));

                row[n] = (candidate){sort_key(value, dtype), n};
            }
            qsort(row, (size_t)all.length, sizeof *row, largest_first);
            for (int64_t n = 0; n < kept.length; n++)
                positions[offset_in(kept, outer, n, inner)] = row[n].position;
        }
    }
}
