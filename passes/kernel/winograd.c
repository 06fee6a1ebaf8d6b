/* Derives Winograd's transforms from their points, and applies the filter's at build time. */
#include "passes/kernel/winograd.h"

#include "ir/graph/builder.h"

/* With 5/8 and 3/2 the error is about a third of that with the usual 1 and 2. */
static double value_of(int outputs, int point)
{
    static const double few[] = {0, 1, -1}, many[] = {0, 0.625, -0.625, 1.5, -1.5};

    return outputs == 2 ? few[point] : many[point];
}

static bool is_infinite(int outputs, int point)
{
    return point == ek_winograd_points(outputs) - 1;
}

/* A coefficient of the polynomial that is 0 at every other finite point. */
double ek_winograd_input(int outputs, int point, int input)
{
    double coefficients[EK_WINOGRAD_MOST_POINTS] = {1};

    for (int other = 0; !is_infinite(outputs, other); other++)
        for (int i = EK_WINOGRAD_MOST_POINTS - 1; other != point && i >= 0; i--)
            coefficients[i] =
                (i ? coefficients[i - 1] : 0) - value_of(outputs, other) * coefficients[i];
    return coefficients[input];
}

static double power(int outputs, int point, int exponent, int highest)
{
    double result = 1;

    if (is_infinite(outputs, point))
        return exponent == highest;
    while (exponent-- > 0)
        result *= value_of(outputs, point);
    return result;
}

static double filter_weight(int outputs, int point, int tap)
{
    double factor = power(outputs, point, tap, EK_WINOGRAD_TAPS - 1);

    for (int other = 0; !is_infinite(outputs, point) && !is_infinite(outputs, other); other++)
        if (other != point)
            factor /= value_of(outputs, point) - value_of(outputs, other);
    return factor;
}

double ek_winograd_output(int outputs, int point, int output)
{
    return power(outputs, point, output, outputs - 1);
}

bool ek_winograd_fits(const ek_contraction *c)
{
    return c->k.count == 3 && ek_size_is(c->k.items[0]->extent, EK_WINOGRAD_TAPS) &&
           ek_size_is(c->k.items[1]->extent, EK_WINOGRAD_TAPS);
}

static const ek_expr *filter_factor(ek_module *m, int outputs, const ek_size *point, int tap)
{
    const ek_expr *factor = NULL;

    for (int i = 0; i < ek_winograd_points(outputs); i++) {
        const ek_expr *own = ek_expr_number(m, EK_F32, filter_weight(outputs, i, tap));
        const ek_expr *here = ek_expr_compare(m, EK_PRIM_EQ, point, ek_size_constant(m->cx, i));

        factor = factor ? ek_expr_select(m, here, own, factor) : own;
    }
    return factor;
}

/* Sees `source` as [outer][taps][inner], and makes [outer][points][inner]. */
static ek_node *transform_axis(ek_module *m, ek_node *source, int outputs, int64_t inner)
{
    ek_context *cx = m->cx;
    const ek_type *type = source->type;
    int64_t outer = ek_type_elements(cx, type)->value / (EK_WINOGRAD_TAPS * inner);
    const ek_size *extents[] = {ek_size_constant(cx, outer), ek_size_constant(cx, EK_WINOGRAD_TAPS),
                                ek_size_constant(cx, inner)};
    const ek_size *from[3], *at[EK_MAX_RANK];
    const ek_expr *sum = NULL;
    ek_graph apart = {.m = m};
    ek_builder b;

    ek_builder_start(&b, &apart, source);
    b.before = NULL;
    from[0] = ek_build_index(&b, NULL, extents[0]);
    const ek_size *point =
        ek_build_index(&b, NULL, ek_size_constant(cx, ek_winograd_points(outputs)));
    from[2] = ek_build_index(&b, NULL, extents[2]);
    for (int tap = 0; tap < EK_WINOGRAD_TAPS; tap++) {
        from[1] = ek_size_constant(cx, tap);
        ek_unflatten(cx, type->rank, type->extents, ek_flatten(cx, 3, extents, from), at);

        const ek_expr *term = ek_expr_binary(m, EK_PRIM_MUL, filter_factor(m, outputs, point, tap),
                                             ek_build_read(&b, source, at, NULL));
        sum = sum ? ek_expr_binary(m, EK_PRIM_ADD, sum, term) : term;
    }
    return ek_build_statement(&b, "points", 3, sum);
}

ek_node *ek_winograd_transform(ek_module *m, ek_node *packed, const ek_contraction *c)
{
    int outputs = c->rhs.packing.winograd;
    int64_t tap = c->k.items[2]->extent->value * c->rhs.packing.panel;

    return transform_axis(m, transform_axis(m, packed, outputs, EK_WINOGRAD_TAPS * tap), outputs,
                          tap);
}
