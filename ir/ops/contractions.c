/* Matrix products and convolutions: each is one sum of a product of two reads, and then a bias. */
#include <inttypes.h>

#include "ir/ops/window.h"

enum { BIAS = 2 };

static ek_status check_bias(ek_inference *inference, const ek_node *n, const ek_size *channels)
{
    if (n->in_count <= BIAS)
        return EK_OK;
    return ek_rule_shape(inference, n, "bias", n->in[BIAS], 1, &channels);
}

/* Ends the statement that has been begun, and adds the bias along `axis` if there is one. */
static ek_node *contract(ek_builder *b, const ek_node *n, const ek_expr *lhs, const ek_expr *rhs,
                         int axis)
{
    bool biased = n->in_count > BIAS;
    int rank = n->type->rank;
    ek_node *sum = ek_build_reduction(b, biased ? "sum" : NULL, rank, EK_PRIM_ADD,
                                      ek_expr_binary(b->m, EK_PRIM_MUL, lhs, rhs));
    if (!biased)
        return sum;

    const ek_size *at[EK_MAX_RANK];
    ek_build_indices(b, n->type, at);
    const ek_expr *total = ek_build_read(b, sum, at, NULL);
    const ek_expr *bias = ek_build_read(b, n->in[BIAS], &at[axis], NULL);
    return ek_build_statement(b, NULL, rank, ek_expr_binary(b->m, EK_PRIM_ADD, total, bias));
}

ek_status ek_shape_matmul(ek_inference *inference, ek_node *n)
{
    const ek_node *lhs = n->in[0], *rhs = n->in[1];
    int lhs_rank = lhs->type->rank, rhs_rank = rhs->type->rank;
    ek_broadcast shape = {0};

    EK_TRY(ek_rule_operands(inference, n, 2, EK_CLASS_NUMBER));
    EK_TRY(ek_rule_rank(inference, n, lhs, 1, EK_MAX_RANK));
    EK_TRY(ek_rule_rank(inference, n, rhs, 1, EK_MAX_RANK));
    EK_TRY(ek_rule_agree(inference, n, lhs, -1, rhs, rhs_rank > 1 ? -2 : 0));
    EK_TRY(ek_infer_broadcast(inference, n->loc, &shape, lhs, EK_MAX(lhs_rank - 2, 0)));
    EK_TRY(ek_infer_broadcast(inference, n->loc, &shape, rhs, EK_MAX(rhs_rank - 2, 0)));

    if (lhs_rank > 1)
        shape.extents[shape.rank++] = lhs->type->extents[lhs_rank - 2];
    if (rhs_rank > 1)
        shape.extents[shape.rank++] = rhs->type->extents[rhs_rank - 1];
    return ek_infer_result(inference, n, lhs->type->dtype, shape.rank, shape.extents);
}

ek_node *ek_expand_matmul(ek_builder *b, const ek_node *n)
{
    ek_node *lhs = n->in[0], *rhs = n->in[1];
    bool has_rows = lhs->type->rank > 1, has_columns = rhs->type->rank > 1;
    int batch = n->type->rank - has_rows - has_columns;
    const ek_size *at[EK_MAX_RANK + 1] = {0};

    ek_build_indices(b, n->type, at);
    const ek_size *column = has_columns ? at[n->type->rank - 1] : NULL;
    const ek_size *k = ek_build_index(b, "k", lhs->type->extents[lhs->type->rank - 1]);

    at[batch + has_rows] = k;
    const ek_expr *left = ek_build_broadcast(b, lhs, at, batch + has_rows + 1);
    at[batch] = k;
    at[batch + 1] = column;
    return contract(b, n, left, ek_build_broadcast(b, rhs, at, batch + 1 + has_columns), 0);
}

ek_status ek_shape_linear(ek_inference *inference, ek_node *n)
{
    const ek_node *x = n->in[0], *w = n->in[1];

    EK_TRY(ek_rule_operands(inference, n, n->in_count, EK_CLASS_NUMBER));
    EK_TRY(ek_rule_rank(inference, n, x, 1, EK_MAX_RANK));
    EK_TRY(ek_rule_rank(inference, n, w, 2, 2));
    EK_TRY(ek_rule_agree(inference, n, x, -1, w, 1));
    EK_TRY(check_bias(inference, n, w->type->extents[0]));
    return ek_rule_resized(inference, n, x->type->dtype, x->type->rank - 1, w->type->extents[0]);
}

ek_node *ek_expand_linear(ek_builder *b, const ek_node *n)
{
    ek_node *x = n->in[0], *w = n->in[1];
    int last = n->type->rank - 1;
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, n->type, at);
    const ek_size *w_at[] = {at[last], ek_build_index(b, "k", w->type->extents[1])};
    at[last] = w_at[1];
    const ek_expr *left = ek_build_read(b, x, at, NULL);
    return contract(b, n, left, ek_build_read(b, w, w_at, NULL), last);
}

/* In both kinds of convolution, it is the first axis of the weights that the groups divide. */
static ek_status check_convolution(ek_inference *inference, const ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_node *x = n->in[0], *w = n->in[1];
    int64_t groups = ek_node_int(n, "groups");

    EK_TRY(ek_rule_operands(inference, n, n->in_count, EK_CLASS_NUMBER));
    EK_TRY(ek_window_check(inference, n));
    EK_TRY(ek_rule_rank(inference, n, w, x->type->rank, x->type->rank));
    return ek_rule_divides(inference, n, "'groups'", ek_size_constant(cx, groups), w, 0);
}

ek_status ek_shape_conv(ek_inference *inference, ek_node *n)
{
    ek_context *cx = inference->cx;
    const ek_type *x = n->in[0]->type, *w = n->in[1]->type;
    int64_t groups = ek_node_int(n, "groups");

    EK_TRY(check_convolution(inference, n));
    const ek_size *channels = ek_size_affine(cx, w->extents[1], groups, 0);
    if (!ek_require_equal(inference, n->loc, x->extents[1], channels))
        return ek_rule_error(inference, n,
                             "%s has %s channels, but %s with groups=%" PRId64 " takes %s",
                             ek_node_text(cx, n->in[0]), ek_size_text(cx, x->extents[1]),
                             ek_node_text(cx, n->in[1]), groups, ek_size_text(cx, channels));
    EK_TRY(check_bias(inference, n, w->extents[0]));

    const ek_size *extents[EK_MAX_RANK] = {x->extents[0], w->extents[0]};
    for (int axis = EK_FIRST_SPATIAL; axis < x->rank; axis++) {
        ek_window window = ek_window_get(cx, n, axis, w->extents[axis]);
        EK_TRY(ek_window_count(inference, n, axis, &window, false, &extents[axis]));
    }
    return ek_infer_result(inference, n, x->dtype, x->rank, extents);
}

/* The input channel that is number `c` in the group of output channel `o`. */
static const ek_size *input_channel(ek_context *cx, const ek_node *n, const ek_size *o,
                                    const ek_size *c, const ek_size *group_inputs)
{
    const ek_size *groups = ek_size_constant(cx, ek_node_int(n, "groups"));
    if (ek_size_is(groups, 1))
        return c;
    const ek_size *group = ek_size_div(cx, o, ek_size_div(cx, n->type->extents[1], groups));
    return ek_size_add(cx, ek_size_mul(cx, group, group_inputs), c);
}

ek_node *ek_expand_conv(ek_builder *b, const ek_node *n)
{
    const ek_type *w = n->in[1]->type;
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, n->type, at);
    const ek_size *c = ek_build_index(b, "c", w->extents[1]);
    const ek_size *x_at[EK_MAX_RANK] = {at[0], input_channel(b->cx, n, at[1], c, w->extents[1])};
    const ek_size *w_at[EK_MAX_RANK] = {at[1], c};
    bool padded = false;

    for (int axis = EK_FIRST_SPATIAL; axis < w->rank; axis++) {
        ek_window window = ek_window_get(b->cx, n, axis, w->extents[axis]);
        w_at[axis] = ek_build_index(b, NULL, window.taps);
        x_at[axis] = ek_window_position(b->cx, &window, at[axis], w_at[axis]);
        padded |= !ek_size_is(window.before, 0) || !ek_size_is(window.after, 0);
    }
    const ek_expr *left =
        ek_build_read(b, n->in[0], x_at, padded ? ek_expr_number(b->m, w->dtype, 0) : NULL);
    return contract(b, n, left, ek_build_read(b, n->in[1], w_at, NULL), 1);
}

static ek_status transposed_extent(ek_inference *inference, const ek_node *n, int axis,
                                   const ek_size **extent)
{
    ek_context *cx = inference->cx;
    ek_window w = ek_window_get(cx, n, axis, n->in[1]->type->extents[axis]);
    const ek_size *extra = ek_node_per_axis(cx, n, "out_pad", axis - EK_FIRST_SPATIAL, 0);
    const ek_size *most = ek_size_constant(cx, EK_MAX(w.stride, w.dilation) - 1);

    EK_TRY(ek_window_check_taps(inference, n, axis, &w));
    if (!ek_require(inference, n->loc, ek_span_inside(inference->m, extra, extra, most)))
        return ek_rule_error(inference, n,
                             "'out_pad' is %s, but must be in 0..=%s: below the stride or the "
                             "dilation",
                             ek_size_text(cx, extra), ek_size_text(cx, most));

    const ek_size *last_start = ek_size_affine(cx, w.input, w.stride, -w.stride);
    const ek_size *whole = ek_size_add(cx, last_start, ek_window_span(cx, &w));
    *extent = ek_size_sub(cx, ek_size_add(cx, whole, extra), ek_size_add(cx, w.before, w.after));
    return EK_OK;
}

ek_status ek_shape_conv_transpose(ek_inference *inference, ek_node *n)
{
    const ek_type *x = n->in[0]->type, *w = n->in[1]->type;

    EK_TRY(check_convolution(inference, n));
    EK_TRY(ek_rule_per_axis(inference, n, "out_pad", x->rank - EK_FIRST_SPATIAL, false));
    EK_TRY(ek_rule_agree(inference, n, n->in[0], 1, n->in[1], 0));

    const ek_size *extents[EK_MAX_RANK] = {
        x->extents[0], ek_size_affine(inference->cx, w->extents[1], ek_node_int(n, "groups"), 0)};
    EK_TRY(check_bias(inference, n, extents[1]));
    for (int axis = EK_FIRST_SPATIAL; axis < x->rank; axis++)
        EK_TRY(transposed_extent(inference, n, axis, &extents[axis]));
    return ek_infer_result(inference, n, x->dtype, x->rank, extents);
}

/* Returns gcd(a, modulus), and a `factor` for which `a * factor` leaves that remainder. */
static int64_t extended_gcd(int64_t a, int64_t modulus, int64_t *factor)
{
    int64_t next_factor = 0;

    for (*factor = 1; modulus;) {
        int64_t quotient = a / modulus, rest = a % modulus;
        int64_t rest_factor = *factor - quotient * next_factor;
        a = modulus;
        modulus = rest;
        *factor = next_factor;
        next_factor = rest_factor;
    }
    return a;
}

/* Whether `step` divides the phase, and the window has such a tap. */
static const ek_expr *is_tap(ek_builder *b, const ek_window *w, const ek_size *phase,
                             const ek_size *step, const ek_size *tap)
{
    const ek_expr *in_phase = ek_expr_compare(b->m, EK_PRIM_EQ, ek_size_mod(b->cx, phase, step),
                                              ek_size_constant(b->cx, 0));
    return ek_expr_binary(b->m, EK_PRIM_AND, in_phase,
                          ek_expr_compare(b->m, EK_PRIM_LT, tap, w->taps));
}

/*
 * Tap r of input i lands on output `stride * i + dilation * r - before`. For one output, those r
 * recur with a fixed period, so an index over them alone multiplies by no inserted zeros.
 * Returns the condition that the output has such a tap.
 */
static const ek_expr *declare_landing_taps(ek_builder *b, const ek_window *w, const ek_size *output,
                                           const ek_size **input, const ek_size **tap)
{
    ek_context *cx = b->cx;
    int64_t inverse, common = extended_gcd(w->dilation, w->stride, &inverse);
    int64_t period = w->stride / common;
    const ek_size *stride = ek_size_constant(cx, w->stride), *gcd = ek_size_constant(cx, common);

    const ek_size *position = ek_size_add(cx, output, w->before);
    const ek_size *phase = ek_size_mod(cx, position, stride);
    const ek_size *first = ek_size_mod(
        cx, ek_size_affine(cx, ek_size_div(cx, phase, gcd), ek_floor_mod(inverse, period), 0),
        ek_size_constant(cx, period));
    const ek_size *j = ek_build_index(b, NULL, ek_size_ceil_div(cx, w->taps, period));
    *tap = ek_size_add(cx, first, ek_size_affine(cx, j, period, 0));

    const ek_size *lag = ek_size_sub(cx, phase, ek_size_affine(cx, first, w->dilation, 0));
    *input = ek_size_add(cx, ek_size_div(cx, position, stride), ek_size_div(cx, lag, stride));
    *input = ek_size_sub(cx, *input, ek_size_affine(cx, j, w->dilation / common, 0));
    return is_tap(b, w, phase, gcd, *tap);
}

/* Whether some outputs get no tap, and none gets two: so for one tap and a stride of 2. */
static bool leaves_gaps(const ek_window *w)
{
    return ek_size_is_constant(w->taps) && w->taps->value < w->stride &&
           (w->taps->value - 1) * w->dilation < w->stride;
}

/* Along an axis with gaps, the sums are made side by side, and are spread out afterwards. */
static ek_window without_gaps(ek_context *cx, ek_window w)
{
    if (leaves_gaps(&w)) {
        w.stride = w.taps->value;
        w.dilation = 1;
        w.before = ek_size_constant(cx, 0);
    }
    return w;
}

static ek_node *spread_over_gaps(ek_builder *b, const ek_node *n, ek_node *sums)
{
    ek_context *cx = b->cx;
    const ek_size *at[EK_MAX_RANK];
    const ek_expr *lands = ek_expr_bool(b->m, true),
                  *zero = ek_expr_number(b->m, n->type->dtype, 0);

    ek_build_indices(b, n->type, at);
    for (int axis = EK_FIRST_SPATIAL; axis < n->type->rank; axis++) {
        ek_window w = ek_window_get(cx, n, axis, n->in[1]->type->extents[axis]);
        if (!leaves_gaps(&w))
            continue;

        const ek_size *stride = ek_size_constant(cx, w.stride);
        const ek_size *dilation = ek_size_constant(cx, w.dilation);
        const ek_size *position = ek_size_add(cx, at[axis], w.before);
        const ek_size *phase = ek_size_mod(cx, position, stride);
        const ek_size *tap = ek_size_div(cx, phase, dilation);

        at[axis] = ek_size_add(cx, ek_size_mul(cx, ek_size_div(cx, position, stride), w.taps),
                               ek_size_mod(cx, tap, w.taps));
        lands = ek_expr_binary(b->m, EK_PRIM_AND, lands, is_tap(b, &w, phase, dilation, tap));
    }

    const ek_expr *value = ek_expr_select(b->m, lands, ek_build_read(b, sums, at, zero), zero);
    if (n->in_count > BIAS)
        value =
            ek_expr_binary(b->m, EK_PRIM_ADD, value, ek_build_read(b, n->in[BIAS], &at[1], NULL));
    return ek_build_statement(b, NULL, n->type->rank, value);
}

ek_node *ek_expand_conv_transpose(ek_builder *b, const ek_node *n)
{
    ek_context *cx = b->cx;
    const ek_type *w = n->in[1]->type;
    int64_t groups = ek_node_int(n, "groups");
    const ek_size *group_inputs = ek_size_div(cx, w->extents[0], ek_size_constant(cx, groups));
    const ek_size *extents[EK_MAX_RANK] = {n->type->extents[0], n->type->extents[1]};
    const ek_size *at[EK_MAX_RANK];
    ek_window windows[EK_MAX_RANK];
    bool gaps = false;

    for (int axis = EK_FIRST_SPATIAL; axis < w->rank; axis++) {
        ek_window window = ek_window_get(cx, n, axis, w->extents[axis]);
        extents[axis] = leaves_gaps(&window) ? ek_size_mul(cx, window.input, window.taps)
                                             : n->type->extents[axis];
        windows[axis] = without_gaps(cx, window);
        gaps |= leaves_gaps(&window);
    }

    ek_build_indices(b, ek_type_tensor(cx, w->dtype, w->rank, extents), at);
    const ek_size *c =
        input_channel(cx, n, at[1], ek_build_index(b, "c", group_inputs), group_inputs);
    const ek_size *x_at[EK_MAX_RANK] = {at[0], c};
    const ek_size *w_at[EK_MAX_RANK] = {c,
                                        groups > 1 ? ek_size_mod(cx, at[1], w->extents[1]) : at[1]};
    const ek_expr *lands = ek_expr_bool(b->m, true);

    for (int axis = EK_FIRST_SPATIAL; axis < w->rank; axis++)
        lands = ek_expr_binary(
            b->m, EK_PRIM_AND, lands,
            declare_landing_taps(b, &windows[axis], at[axis], &x_at[axis], &w_at[axis]));

    /* A zero weight is not enough where no tap lands: the input there may be infinite. */
    const ek_expr *zero = ek_expr_number(b->m, w->dtype, 0);
    const ek_expr *left = ek_expr_select(b->m, lands, ek_build_read(b, n->in[0], x_at, zero), zero);
    const ek_expr *right = ek_build_read(b, n->in[1], w_at, zero);
    if (!gaps)
        return contract(b, n, left, right, 1);
    return spread_over_gaps(b, n,
                            ek_build_reduction(b, "sum", w->rank, EK_PRIM_ADD,
                                               ek_expr_binary(b->m, EK_PRIM_MUL, left, right)));
}

/* Each input meets each tap of its group's filters once, whatever the expansion rounds up. */
const ek_size *ek_macs_conv_transpose(ek_context *cx, const ek_node *n)
{
    const ek_type *x = n->in[0]->type, *w = n->in[1]->type;

    return ek_size_mul(cx, ek_size_product(cx, x->extents, (size_t)x->rank),
                       ek_size_product(cx, w->extents + 1, (size_t)w->rank - 1));
}
