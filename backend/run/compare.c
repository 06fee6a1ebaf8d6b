/* Compares tensors, and says where they differ. */
#include "backend/run/compare.h"

#include <inttypes.h>
#include <math.h>

#include "ir/ops/op.h"

static double load_float(const ek_tensor *tensor, int64_t position)
{
    return ek_scalar_load(tensor->data, position, tensor->dtype).f;
}

/* Below the smallest normal number a type keeps fewer digits, so the scale goes no lower. */
double ek_tensor_scale(const ek_tensor *expected, ek_dtype found_as)
{
    double largest = 0;

    for (int64_t i = 0, count = ek_tensor_elements(expected); i < count; i++) {
        double magnitude = fabs(load_float(expected, i));

        if (isfinite(magnitude) && magnitude > largest)
            largest = magnitude;
    }
    return largest ? fmax(largest, ldexp(1, 1 - ek_dtype_get(found_as)->exponent_bias)) : 1;
}

static double float_difference(double found, double expected)
{
    if (found == expected || (isnan(found) && isnan(expected)))
        return 0;
    return isfinite(found) && isfinite(expected) ? fabs(found - expected) : INFINITY;
}

static bool same_integer(const ek_tensor *a, const ek_tensor *b, int64_t position)
{
    int64_t value = ek_scalar_load(a->data, position, a->dtype).i;

    /* A negative number has the bits of a large u64. */
    return value == ek_scalar_load(b->data, position, b->dtype).i &&
           (value >= 0 || (a->dtype == EK_U64) == (b->dtype == EK_U64));
}

ek_comparison ek_tensors_compare(const ek_tensor *found, const ek_tensor *expected,
                                 double tolerance)
{
    ek_comparison c = {.found = found, .expected = expected, .tolerance = tolerance};
    bool floats = ek_dtype_is(found->dtype, EK_CLASS_FLOAT);
    double scale = floats ? ek_tensor_scale(expected, found->dtype) : 1;

    for (int64_t i = 0, count = ek_tensor_elements(found); i < count; i++) {
        double error = floats
                           ? float_difference(load_float(found, i), load_float(expected, i)) / scale
                       : same_integer(found, expected, i) ? 0
                                                          : INFINITY;

        c.wrong += error > tolerance;
        if (error > c.error) {
            c.error = error;
            c.worst = i;
        }
    }
    return c;
}

const char *ek_position_text(ek_context *cx, const ek_tensor *tensor, int64_t position)
{
    ek_text text = {.arena = &cx->scratch};
    int64_t stride = ek_tensor_elements(tensor);

    ek_text_put(&text, "[");
    for (int axis = 0; axis < tensor->rank; axis++) {
        stride /= tensor->extents[axis];
        ek_text_format(&text, "%s%" PRId64, axis ? ", " : "", position / stride);
        position %= stride;
    }
    ek_text_put(&text, "]");
    return ek_text_get(&text);
}

const char *ek_element_text(ek_context *cx, const ek_tensor *tensor, int64_t position)
{
    ek_scalar value = ek_scalar_load(tensor->data, position, tensor->dtype);

    switch (ek_dtype_get(tensor->dtype)->class) {
    case EK_CLASS_BOOL:
        return value.i ? "true" : "false";
    case EK_CLASS_SIGNED:
        return ek_arena_format(&cx->scratch, "%" PRId64, value.i);
    case EK_CLASS_UNSIGNED:
        return ek_arena_format(&cx->scratch, "%" PRIu64, value.u);
    default:
        return isnan(value.f) ? "nan"
                              : ek_arena_format(&cx->scratch, "%.*g",
                                                tensor->dtype == EK_F64 ? 15 : 8, value.f);
    }
}

const char *ek_comparison_text(ek_context *cx, const ek_comparison *c)
{
    ek_text text = {.arena = &cx->scratch};

    ek_text_format(&text, "%" PRId64 " of %" PRId64 " elements differ%s; at %s it is %s, not %s",
                   c->wrong, ek_tensor_elements(c->found), c->wrong == 1 ? "s" : "",
                   ek_position_text(cx, c->found, c->worst),
                   ek_element_text(cx, c->found, c->worst),
                   ek_element_text(cx, c->expected, c->worst));
    if (isfinite(c->error))
        ek_text_format(&text, " (an error of %.2g, where the tolerance is %g)", c->error,
                       c->tolerance);
    return ek_text_get(&text);
}

int64_t ek_tensor_find_nonfinite(const ek_tensor *tensor)
{
    if (ek_dtype_is(tensor->dtype, EK_CLASS_FLOAT))
        for (int64_t i = 0, count = ek_tensor_elements(tensor); i < count; i++)
            if (!isfinite(load_float(tensor, i)))
                return i;
    return -1;
}

/* An 8-bit float's is one step at the top of its range: a value near a tie may round either way. */
static const double tolerances[EK_DTYPE_COUNT] = {
    [EK_F64] = 1e-10,    [EK_F32] = 1e-4,         [EK_F16] = 1e-2,    [EK_BF16] = 5e-2,
    [EK_F8E4M3] = 0.125, [EK_F8E4M3FNUZ] = 0.125, [EK_F8E5M2] = 0.25, [EK_F8E5M2FNUZ] = 0.25,
};

/* An 8-bit float that is only read or moved is exact, and is computed with as f32. */
static double tolerance_of(ek_dtype dtype, ek_dtype precision, bool rounds)
{
    if (dtype == EK_F32)
        return tolerances[precision];
    if (!rounds && ek_dtype_bytes(dtype) == 1)
        return tolerances[ek_dtype_computed(dtype)];
    return tolerances[dtype];
}

double ek_node_tolerance(ek_context *cx, const ek_node *n, ek_dtype precision)
{
    ek_exprs casts = {0};
    bool moves = !n->in_count || (n->body && n->body->kind == EK_EXPR_READ);
    double tolerance = tolerance_of(n->type->dtype, precision, !moves);

    for (int i = 0; i < n->in_count; i++)
        tolerance = fmax(tolerance, tolerance_of(n->in[i]->type->dtype, precision, false));
    if (n->body)
        ek_expr_collect(&cx->scratch, n->body, EK_EXPR_CAST, &casts);
    EK_EACH (cast, &casts)
        tolerance = fmax(tolerance, tolerance_of((*cast)->dtype, precision, true));
    return tolerance;
}

double ek_graph_tolerance(const ek_graph *g, ek_dtype precision)
{
    double tolerance = 0;

    EK_EACH_NODE (n, g)
        tolerance = fmax(tolerance, ek_node_tolerance(g->m->cx, n, precision));
    return tolerance;
}
