/* The checks that shape rules share. */
#include "ir/ops/rules.h"

#include <inttypes.h>

ek_status ek_rule_error(ek_inference *inference, const ek_node *n, const char *format, ...)
{
    ek_text message = {.arena = inference->node_arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&message, format, arguments);
    va_end(arguments);
    return ek_error(inference->cx, n->loc, "%s: %s", n->op->name, ek_text_get(&message));
}

ek_status ek_rule_operands(ek_inference *inference, const ek_node *n, int count, ek_class classes)
{
    ek_context *cx = inference->cx;
    const ek_node *first = n->in[0];

    if (!ek_dtype_is(first->type->dtype, classes))
        return ek_rule_error(inference, n, "%s must hold %s", ek_node_text(cx, first),
                             ek_classes_text(classes));
    for (int slot = 1; slot < count; slot++)
        if (n->in[slot]->type->dtype != first->type->dtype)
            return ek_rule_error(inference, n, "%s and %s differ in element type; cast one of them",
                                 ek_node_text(cx, first), ek_node_text(cx, n->in[slot]));
    return EK_OK;
}

ek_status ek_rule_rank(ek_inference *inference, const ek_node *n, const ek_node *operand,
                       int fewest, int most)
{
    if (operand->type->rank >= fewest && operand->type->rank <= most)
        return EK_OK;
    return ek_rule_error(inference, n, "%s must have rank %d%s",
                         ek_node_text(inference->cx, operand), fewest,
                         most > fewest ? " or more" : "");
}

ek_status ek_rule_agree(ek_inference *inference, const ek_node *n, const ek_node *a, int a_axis,
                        const ek_node *b, int b_axis)
{
    ek_context *cx = inference->cx;
    a_axis += a_axis < 0 ? a->type->rank : 0;
    b_axis += b_axis < 0 ? b->type->rank : 0;
    const ek_size *a_extent = a->type->extents[a_axis], *b_extent = b->type->extents[b_axis];

    if (ek_require_equal(inference, n->loc, a_extent, b_extent))
        return EK_OK;
    return ek_rule_error(inference, n, "axis %d of %s is %s, but axis %d of %s is %s", a_axis,
                         ek_node_text(cx, a), ek_size_text(cx, a_extent), b_axis,
                         ek_node_text(cx, b), ek_size_text(cx, b_extent));
}

static const char *shape_text(ek_context *cx, int rank, const ek_size *const *extents)
{
    ek_text text = {.arena = &cx->scratch};

    ek_text_put(&text, "[");
    for (int axis = 0; axis < rank; axis++)
        ek_text_format(&text, "%s%s", axis ? ", " : "", ek_size_text(cx, extents[axis]));
    ek_text_put(&text, "]");
    return ek_text_get(&text);
}

ek_status ek_rule_shape(ek_inference *inference, const ek_node *n, const char *what,
                        const ek_node *operand, int rank, const ek_size *const *extents)
{
    bool same = operand->type->rank == rank;
    for (int axis = 0; same && axis < rank; axis++)
        same = ek_require_equal(inference, n->loc, operand->type->extents[axis], extents[axis]);
    if (same)
        return EK_OK;
    return ek_rule_error(inference, n, "the %s %s must have shape %s", what,
                         ek_node_text(inference->cx, operand),
                         shape_text(inference->cx, rank, extents));
}

ek_status ek_rule_broadcasts(ek_inference *inference, const ek_node *n, const ek_node *operand,
                             int rank, const ek_size *const *extents)
{
    int missing = rank - operand->type->rank;
    bool fits = missing >= 0;

    for (int axis = missing; fits && axis < rank; axis++) {
        const ek_size *own = operand->type->extents[axis - missing];
        fits = ek_size_is(own, 1) || ek_require_equal(inference, n->loc, own, extents[axis]);
    }
    if (fits)
        return EK_OK;
    return ek_rule_error(inference, n, "%s does not broadcast to %s",
                         ek_node_text(inference->cx, operand),
                         shape_text(inference->cx, rank, extents));
}

static ek_attr *own_attr(ek_inference *inference, const ek_node *n, const char *name)
{
    return &inference->attrs[ek_node_attr(n, name) - n->attrs];
}

static ek_status normalise_axis(ek_inference *inference, const ek_node *n, const char *name,
                                ek_attr *attr, int rank)
{
    int64_t axis;
    if (!ek_attr_as_int(attr, &axis))
        return ek_rule_error(inference, n, "'%s' must list integers that depend on no dim", name);
    if (axis < -rank || axis >= rank)
        return ek_rule_error(inference, n, "axis %" PRId64 " is out of range for %s", axis,
                             ek_node_text(inference->cx, n->in[0]));
    attr->scalar = ek_attr_of_int(inference->m, axis < 0 ? axis + rank : axis).scalar;
    return EK_OK;
}

ek_status ek_rule_named_axis(ek_inference *inference, ek_node *n, const char *name, int rank,
                             int *axis)
{
    EK_TRY(normalise_axis(inference, n, name, own_attr(inference, n, name), rank));
    *axis = (int)ek_node_int(n, name);
    return EK_OK;
}

ek_status ek_rule_axis(ek_inference *inference, ek_node *n, int rank, int *axis)
{
    return ek_rule_named_axis(inference, n, "axis", rank, axis);
}

ek_status ek_rule_axes(ek_inference *inference, ek_node *n, const char *name, int rank)
{
    ek_attr *list = own_attr(inference, n, name);
    if (list->kind != EK_ATTR_LIST)
        return ek_rule_error(inference, n, "'%s' must be a list of axes, as in [0, 1]", name);

    ek_attr *items = ek_arena_copy(&inference->m->arena, list->items, list->count, sizeof *items);
    bool listed[EK_MAX_RANK] = {0};
    list->items = items;
    for (size_t i = 0; i < list->count; i++) {
        EK_TRY(normalise_axis(inference, n, name, &items[i], rank));
        int axis = (int)items[i].scalar->value.i;
        if (listed[axis])
            return ek_rule_error(inference, n, "'%s' lists axis %d twice", name, axis);
        listed[axis] = true;
    }
    return EK_OK;
}

ek_status ek_rule_sizes(ek_inference *inference, const ek_node *n, const char *name,
                        const ek_size **sizes, int *count)
{
    const ek_attr *list = ek_node_attr(n, name);
    bool valid = list->kind == EK_ATTR_LIST;

    if (valid && list->count > EK_MAX_RANK)
        return ek_rule_error(inference, n, "'%s' has %zu entries, but the limit on rank is %d",
                             name, list->count, EK_MAX_RANK);
    for (*count = 0; valid && *count < (int)list->count; ++*count) {
        sizes[*count] = ek_attr_as_size(inference->cx, &list->items[*count]);
        valid = sizes[*count];
    }
    return valid ? EK_OK : ek_rule_error(inference, n, "'%s' must be a list of sizes", name);
}

static bool is_entry(ek_context *cx, const ek_attr *entry, bool pairs)
{
    if (pairs && entry->kind == EK_ATTR_LIST && entry->count == 2)
        return ek_attr_as_size(cx, &entry->items[0]) && ek_attr_as_size(cx, &entry->items[1]);
    return ek_attr_as_size(cx, entry);
}

ek_status ek_rule_per_axis(ek_inference *inference, const ek_node *n, const char *name, int count,
                           bool pairs)
{
    const ek_attr *attr = ek_node_attr(n, name);
    bool is_list = attr->kind == EK_ATTR_LIST;

    if (is_list && attr->count != (size_t)count)
        return ek_rule_error(inference, n, "'%s' has %zu %s, but %s needs %d", name, attr->count,
                             attr->count == 1 ? "entry" : "entries",
                             ek_node_text(inference->cx, n->in[0]), count);
    for (int i = 0; i < (is_list ? count : 1); i++)
        if (!is_entry(inference->cx, is_list ? &attr->items[i] : attr, pairs))
            return ek_rule_error(inference, n, "each entry of '%s' must be an integer%s", name,
                                 pairs ? " or [before, after]" : "");
    return EK_OK;
}

const ek_size *ek_node_per_axis(ek_context *cx, const ek_node *n, const char *name, int axis,
                                int side)
{
    const ek_attr *attr = ek_node_attr(n, name);
    if (attr->kind == EK_ATTR_LIST)
        attr = &attr->items[axis];
    if (attr->kind == EK_ATTR_LIST)
        attr = &attr->items[side];
    return ek_attr_as_size(cx, attr);
}

ek_status ek_rule_resized(ek_inference *inference, ek_node *n, ek_dtype dtype, int axis,
                          const ek_size *extent)
{
    const ek_type *x = n->in[0]->type;
    const ek_size *extents[EK_MAX_RANK];

    for (int i = 0; i < x->rank; i++)
        extents[i] = i == axis ? extent : x->extents[i];
    return ek_infer_result(inference, n, dtype, x->rank, extents);
}

ek_status ek_rule_divides(ek_inference *inference, const ek_node *n, const char *what,
                          const ek_size *divisor, const ek_node *operand, int axis)
{
    ek_context *cx = inference->cx;
    const ek_size *extent = operand->type->extents[axis];

    if (!ek_require_at_most(inference, n->loc, ek_size_constant(cx, 1), divisor))
        return ek_rule_error(inference, n, "%s is %s, but must be positive", what,
                             ek_size_text(cx, divisor));
    if (divisor == extent || ek_require_equal(inference, n->loc, ek_size_mod(cx, extent, divisor),
                                              ek_size_constant(cx, 0)))
        return EK_OK;
    return ek_rule_error(inference, n, "%s is %s, which does not divide axis %d of %s", what,
                         ek_size_text(cx, divisor), axis, ek_node_text(cx, operand));
}
