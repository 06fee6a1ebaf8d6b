/* What one node says about itself: its notes, its indices, its form. */
#include <string.h>

#include "passes/analysis/analysis.h"

bool ek_is_op(const ek_node *n, const char *name)
{
    return strcmp(n->op->name, name) == 0;
}

bool ek_layout_get(const ek_node *n, int *order)
{
    const ek_attr *axes = ek_notes_first(n->notes, "layout");
    int rank = n->type->rank;
    uint64_t listed = 0;

    for (int i = 0; i < rank; i++) {
        int64_t axis = i;
        if (axes && (axes->count != (size_t)rank || !ek_attr_as_int(&axes->items[i], &axis) ||
                     axis < 0 || axis >= rank))
            return false;
        order[i] = (int)axis;
        listed |= EK_INDEX_BIT(axis);
    }
    return listed == ek_indices_below(rank);
}

void ek_layout_set(ek_module *m, ek_node *n, const int *order)
{
    ek_attr axes[EK_MAX_RANK];

    for (int i = 0; i < n->type->rank; i++)
        axes[i] = ek_attr_of_int(m, order[i]);

    ek_attr list = ek_attr_of_list(m, axes, (size_t)n->type->rank);
    ek_notes_set(m, &n->notes, "layout", &list, 1);
}

int64_t ek_kernel_of(const ek_node *n)
{
    int64_t number;

    return ek_attr_as_int(ek_notes_first(n->notes, "kernel"), &number) && number >= 0 ? number : -1;
}

const ek_attr *ek_pin_of(const ek_node *n)
{
    const ek_annotation *pin = ek_notes_find(n->notes, "solver");

    return pin ? &pin->values : NULL;
}

ek_exprs ek_reads_of(ek_context *cx, const ek_node *n)
{
    ek_exprs reads = {0};

    if (n->body)
        ek_expr_collect(&cx->scratch, n->body, EK_EXPR_READ, &reads);
    return reads;
}

uint64_t ek_moving_indices(const ek_node *n)
{
    uint64_t moving = 0;

    for (int i = 0; i < n->index_count; i++)
        if (!ek_size_is(n->indices[i].extent, 1))
            moving |= EK_INDEX_BIT(i);
    return moving;
}

const ek_size *ek_points_of(ek_context *cx, const ek_node *n, uint64_t indices)
{
    const ek_size *points = ek_size_constant(cx, 1);

    EK_EACH_INDEX (index, indices)
        points = ek_size_mul(cx, points, n->indices[index].extent);
    return points;
}

const ek_size *ek_plain_subscript(ek_context *cx, const ek_node *n, const ek_expr *subscript)
{
    const ek_size *zeros[EK_MAX_INDICES] = {0}, *size = ek_expr_as_size(cx, subscript);
    uint64_t still = size ? size->indices & ~ek_moving_indices(n) : 0;

    EK_EACH_INDEX (index, still)
        zeros[index] = ek_size_constant(cx, 0);
    return still ? ek_size_substitute(cx, size, zeros) : size;
}

int ek_lone_index(ek_context *cx, const ek_node *n, const ek_expr *subscript)
{
    const ek_size *size = ek_plain_subscript(cx, n, subscript);

    return size && size->kind == EK_SIZE_INDEX ? (int)size->value : -1;
}

bool ek_read_depends_on_data(const ek_expr *read)
{
    for (int axis = 0; axis < ek_read_rank(read); axis++)
        if (read->args[axis]->count)
            return true;
    return false;
}

bool ek_read_is_elementwise(ek_context *cx, const ek_node *n, const ek_expr *read)
{
    const ek_type *source = n->in[read->slot]->type;

    for (int axis = 0; axis < source->rank && source->rank == n->rank; axis++)
        if (source->extents[axis] != n->type->extents[axis] ||
            (!ek_size_is(source->extents[axis], 1) &&
             ek_lone_index(cx, n, read->args[axis]) != axis))
            return false;
    return source->rank == n->rank && !read->guarded;
}

bool ek_read_is_compact(ek_context *cx, const ek_node *n, const ek_expr *read)
{
    const ek_size *points = ek_points_of(cx, n, read->indices);
    bool has_dims = points->has_dims;

    for (int axis = 0; axis < ek_read_rank(read); axis++)
        has_dims |= read->args[axis]->kind == EK_EXPR_SIZE && read->args[axis]->size->has_dims;
    return !read->guarded && !has_dims && !ek_read_depends_on_data(read) &&
           __builtin_popcountll(read->indices) <= EK_MAX_RANK &&
           ek_size_at_most(cx, points, ek_type_elements(cx, n->in[read->slot]->type));
}

const ek_expr *ek_strip_widening(const ek_expr *e)
{
    /* A cast to a narrow float rounds a value that may be held wide, so it stays. */
    while (e->kind == EK_EXPR_CAST && ek_dtype_widens(e->args[0]->dtype, e->dtype) &&
           (ek_dtype_computed(e->dtype) == e->dtype ||
            (e->args[0]->kind == EK_EXPR_LOAD && e->args[0]->dtype != e->dtype)))
        e = e->args[0];
    return e;
}

const ek_expr *ek_contracted_product(const ek_node *n)
{
    if (!ek_is_reduction(n) || n->body->prim != EK_PRIM_ADD)
        return NULL;

    const ek_expr *product = ek_strip_widening(n->body->args[0]);
    if (!ek_is_product(product))
        return NULL;
    /* In a product of three, the last factor may be a mere scale. */
    while (!ek_expr_has(product->args[1], EK_EXPR_READ) && ek_is_product(product->args[0]))
        product = product->args[0];

    const ek_expr *a = product->args[0], *b = product->args[1];
    uint64_t results = ek_moving_indices(n) & ek_indices_below(n->rank);
    bool both_read = ek_expr_has(a, EK_EXPR_READ) && ek_expr_has(b, EK_EXPR_READ);
    return both_read && (a->indices ^ b->indices) & results ? product : NULL;
}

static bool same_node(const void *stored, const void *wanted)
{
    const ek_node *a = stored, *b = wanted;
    bool same = a->op == b->op && a->type == b->type && a->body == b->body &&
                a->in_count == b->in_count && a->index_count == b->index_count;

    for (int i = 0; same && i < a->in_count; i++)
        same = a->in[i] == b->in[i];
    for (int i = 0; same && i < a->index_count; i++)
        same = a->indices[i].extent == b->indices[i].extent;
    for (int i = 0; same && i < a->op->param_count; i++)
        same = ek_attr_equal(&a->attrs[i], &b->attrs[i]);
    return same;
}

ek_node *ek_node_unique(ek_arena *arena, ek_table *table, ek_node *n)
{
    uint64_t hash = ek_hash_mix(n->type->hash, n->body ? n->body->hash : (uintptr_t)n->op);

    for (int i = 0; i < n->in_count; i++)
        hash = ek_hash_mix(hash, (uintptr_t)n->in[i]);
    for (int i = 0; i < n->op->param_count; i++)
        hash = ek_hash_mix(hash, ek_attr_hash(&n->attrs[i]));

    ek_node *first = ek_table_find(table, hash, n, same_node);
    if (!first)
        ek_table_put(arena, table, hash, n, same_node, n);
    return first ? first : n;
}
