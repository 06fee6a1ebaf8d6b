/* Sliding windows: their attributes, and the extents and positions that follow from them. */
#include "ir/ops/window.h"

static ek_status check_steps(ek_inference *inference, const ek_node *n, const char *name, int count)
{
    EK_TRY(ek_rule_per_axis(inference, n, name, count, false));
    for (int i = 0; i < count; i++) {
        const ek_size *step = ek_node_per_axis(inference->cx, n, name, i, 0);
        if (!ek_size_is_constant(step) || step->value < 1 || step->value > INT32_MAX)
            return ek_rule_error(inference, n, "'%s' is %s, but must be a constant in 1..2^31",
                                 name, ek_size_text(inference->cx, step));
    }
    return EK_OK;
}

ek_status ek_window_check(ek_inference *inference, const ek_node *n)
{
    ek_context *cx = inference->cx;
    int count = n->in[0]->type->rank - EK_FIRST_SPATIAL;

    EK_TRY(ek_rule_rank(inference, n, n->in[0], EK_FIRST_SPATIAL + 1, EK_MAX_RANK));
    EK_TRY(check_steps(inference, n, "stride", count));
    EK_TRY(check_steps(inference, n, "dilation", count));
    EK_TRY(ek_rule_per_axis(inference, n, "pad", count, true));
    for (int i = 0; i < 2 * count; i++) {
        const ek_size *pad = ek_node_per_axis(cx, n, "pad", i / 2, i % 2);
        if (!ek_require_at_most(inference, n->loc, ek_size_constant(cx, 0), pad))
            return ek_rule_error(inference, n, "'pad' is %s, but must not be negative",
                                 ek_size_text(cx, pad));
    }
    return EK_OK;
}

ek_window ek_window_get(ek_context *cx, const ek_node *n, int axis, const ek_size *taps)
{
    int spatial = axis - EK_FIRST_SPATIAL;
    return (ek_window){
        .input = n->in[0]->type->extents[axis],
        .taps = taps,
        .before = ek_node_per_axis(cx, n, "pad", spatial, 0),
        .after = ek_node_per_axis(cx, n, "pad", spatial, 1),
        .stride = ek_node_per_axis(cx, n, "stride", spatial, 0)->value,
        .dilation = ek_node_per_axis(cx, n, "dilation", spatial, 0)->value,
    };
}

const ek_size *ek_window_span(ek_context *cx, const ek_window *w)
{
    return ek_size_affine(cx, w->taps, w->dilation, 1 - w->dilation);
}

const ek_size *ek_window_position(ek_context *cx, const ek_window *w, const ek_size *output,
                                  const ek_size *tap)
{
    const ek_size *padded = ek_size_add(cx, ek_size_affine(cx, output, w->stride, 0),
                                        ek_size_affine(cx, tap, w->dilation, 0));
    return ek_size_sub(cx, padded, w->before);
}

ek_status ek_window_check_taps(ek_inference *inference, const ek_node *n, int axis,
                               const ek_window *w)
{
    if (ek_require_at_most(inference, n->loc, ek_size_constant(inference->cx, 1), w->taps))
        return EK_OK;
    return ek_rule_error(inference, n, "the window is %s along axis %d, but must be at least 1",
                         ek_size_text(inference->cx, w->taps), axis);
}

ek_status ek_window_count(ek_inference *inference, const ek_node *n, int axis, const ek_window *w,
                          bool overhang, const ek_size **count)
{
    ek_context *cx = inference->cx;
    const ek_size *span = ek_window_span(cx, w);
    const ek_size *end = ek_size_add(cx, w->before, w->input);
    const ek_size *padded = ek_size_add(cx, end, w->after);
    const ek_size *room = ek_size_affine(cx, padded, 1, overhang ? w->stride - 1 : 0);

    EK_TRY(ek_window_check_taps(inference, n, axis, w));
    if (!ek_require_at_most(inference, n->loc, span, room))
        return ek_rule_error(
            inference, n, "the window spans %s, but axis %d of %s is %s with its padding",
            ek_size_text(cx, span), axis, ek_node_text(cx, n->in[0]), ek_size_text(cx, padded));

    const ek_size *stride = ek_size_constant(cx, w->stride);
    *count = ek_size_affine(cx, ek_size_div(cx, ek_size_sub(cx, room, span), stride), 1, 1);

    /* Then no window starts in the padding after the input. */
    if (overhang)
        *count = ek_size_min(cx, *count, ek_size_ceil_div(cx, end, w->stride));
    return EK_OK;
}
