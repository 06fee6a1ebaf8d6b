/* Resize, which resamples one axis at a time. Coordinates are computed in f64. */
#include <math.h>

#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

typedef struct resampling {
    int axis;
    const ek_size *from, *to;
    double scale; /* NAN if it is `to / from`, and that varies */
    double start, end;
} resampling;

static const ek_size *scaled(ek_onnx_call *c, const resampling *a, double offset)
{
    enum { STEPS = 256 };
    ek_context *cx = c->r->cx;

    if (!(a->scale > 0 && a->scale * (double)a->from->range.high < 0x1p50))
        ek_onnx_fail(c, "%g cannot be a scale", a->scale);
    if (!ek_size_is_constant(a->from) && a->scale * STEPS == floor(a->scale * STEPS))
        return ek_size_div(cx, ek_size_affine(cx, a->from, (int64_t)(a->scale * STEPS), 0),
                           ek_size_constant(cx, STEPS));

    /* Runtimes multiply in f32, where a scale such as 0.7 gives 7 of 10. */
    double product = (float)(a->scale * (double)ek_onnx_constant(c, a->from));
    return ek_size_constant(cx, (int64_t)(product + offset));
}

static void keep_aspect(ek_onnx_call *c, resampling *all, int count)
{
    bool at_most = ek_onnx_is(c, "keep_aspect_ratio_policy", "not_larger");
    double scale = at_most ? INFINITY : 0;

    for (int i = 0; i < count; i++) {
        double own =
            (double)ek_onnx_constant(c, all[i].to) / (double)ek_onnx_constant(c, all[i].from);

        scale = at_most ? fmin(scale, own) : fmax(scale, own);
    }
    for (int i = 0; i < count; i++) {
        all[i].scale = scale;
        all[i].to = scaled(c, &all[i], 0.5);
    }
}

static int read_resamplings(ek_onnx_call *c, resampling *all)
{
    const ek_type *x = ek_onnx_type(c, "x");
    ek_sizes sizes = ek_onnx_sizes(c, "sizes");
    size_t scales = ek_onnx_elements(c, "scales").count;
    int axes[EK_MAX_RANK], count = ek_onnx_axes(c, "axes", x->rank, axes);
    bool crops = ek_onnx_is(c, "coordinate_transformation_mode", "tf_crop_and_resize");

    for (; !ek_onnx_has(c, "axes") && count < x->rank; count++)
        axes[count] = count;
    if (sizes.count && scales)
        ek_onnx_fail(c, "it has both 'scales' and 'sizes'");
    if (sizes.count + scales != (size_t)count ||
        (crops && ek_onnx_elements(c, "roi").count != 2 * (size_t)count))
        ek_onnx_fail(c, "it needs a size or a scale for each axis, and ends for each if it crops");
    for (int i = 0; i < count; i++) {
        resampling *a = &all[i];

        *a = (resampling){axes[i], x->extents[axes[i]], .scale = NAN, .end = 1};
        if (crops) {
            a->start = ek_onnx_real_at(c, "roi", (size_t)i);
            a->end = ek_onnx_real_at(c, "roi", (size_t)count + (size_t)i);
        }
        if (scales)
            a->scale = ek_onnx_real_at(c, "scales", (size_t)i);
        a->to = scales ? scaled(c, a, 0) : sizes.items[i];

        const ek_size *times = ek_size_div(c->r->cx, a->to, a->from);
        if (!scales && ek_size_is_constant(a->from) && ek_size_is_constant(a->to))
            a->scale = (double)a->to->value / (double)a->from->value;
        else if (!scales && ek_size_is_constant(times) &&
                 ek_size_mul(c->r->cx, times, a->from) == a->to)
            a->scale = (double)times->value;
    }
    if (!scales && !ek_onnx_is(c, "keep_aspect_ratio_policy", "stretch"))
        keep_aspect(c, all, count);
    return count;
}

/* Binds `at`, the place in the input of each of the `P` results. */
static void find_coordinates(ek_onnx_call *c)
{
    ek_onnx_run(
        c,
        "const how = coordinate_transformation_mode;"
        "p[i < P] = f64(i);"
        "if how == \"align_corners\" {"
        "  at = p * f64(K - 1) / f64(maximum(P - 1, 1));"
        "} else if how == \"tf_crop_and_resize\" {"
        "  at = select(P > 1, p / f64(P - 1), 0.5) * (end - start) * f64(K - 1) +"
        "       start * f64(K - 1);"
        "} else {"
        "  if how != \"asymmetric\" { p = p + 0.5; }"
        /* Which sample is nearest can hang on the last bit, so this rounds as runtimes do. */
        "  if mode == \"nearest\" { at = f64(f32(p / f64(f32(scale)))); } else { at = p / scale; }"
        "  if how != \"asymmetric\" and how != \"tf_half_pixel_for_nn\" { at = at - 0.5; }"
        "  if how == \"pytorch_half_pixel\" { at = select(P > 1, at, 0); }"
        "  if how == \"half_pixel_symmetric\" { at = at + (f64(K) - f64(P) / scale) / 2; }"
        "}");
}

static void pick_nearest(ek_onnx_call *c)
{
    ek_onnx_run(c, "if nearest_mode == \"floor\" { near = floor(at); }"
                   "else if nearest_mode == \"ceil\" { near = ceil(at); }"
                   "else if nearest_mode == \"round_prefer_ceil\" { near = floor(at + 0.5); }"
                   "else { near = ceil(at - 0.5); }"
                   "y = gather(y, clip(i64(near), 0, K - 1), axis=axis);");
}

/* Against aliasing, the filter widens by as much as the axis shrinks. */
static void interpolate(ek_onnx_call *c, const resampling *a)
{
    bool widens = ek_onnx_int(c, "antialias");
    double squeeze = widens ? fmin(a->scale, 1) : 1;

    if (widens && isnan(a->scale))
        ek_onnx_refuse(c, "with antialias, by a scale that varies (-D can fix a size)");
    ek_onnx_let_real(c, "squeeze", squeeze);
    ek_onnx_let_int(
        c, "reach",
        (int64_t)fmin(ceil((ek_onnx_is(c, "mode", "cubic") ? 2 : 1) / squeeze), 0x1p40));
    ek_onnx_run(c, "taps[i, t < 2 * reach] = i64(floor(at[i])) + 1 - reach + t;"
                   "gap = (f64(taps) - unsqueeze(at, axis=1)) * squeeze;"
                   "if mode == \"cubic\" { share = cubic(gap, a=cubic_coeff_a); }"
                   "else { share = maximum(1 - abs(gap), 0); }"
                   "if exclude_outside { share = select(taps >= 0 and taps < K, share, 0); }"
                   "total = reduce_sum(share, axes=[1], keep=true);"
                   "share = F(share / select(total == 0, 1, total));"
                   "taps = clip(taps, 0, K - 1);"
                   "y[$a i, $z] = sum[t](share[i, t] * F(y[$a taps[i, t], $z] else 0));");
}

/* Whether each sample is simply repeated. */
static bool repeats(ek_onnx_call *c, const resampling *a)
{
    const char *how = "coordinate_transformation_mode";

    if (!ek_onnx_is(c, "mode", "nearest") || a->scale < 1 || a->scale != floor(a->scale))
        return false;
    if (ek_onnx_is(c, "nearest_mode", "floor"))
        return ek_onnx_is(c, how, "asymmetric");
    return !ek_onnx_is(c, "nearest_mode", "ceil") && ek_onnx_is(c, how, "half_pixel");
}

static void resample(ek_onnx_call *c, const resampling *a)
{
    ek_onnx_around(c, ek_onnx_type(c, "y"), a->axis);
    ek_onnx_let(c, "P", a->to);
    ek_onnx_need(c, "K > 0 or P == 0", "an empty axis cannot grow");
    ek_onnx_let_real(c, "scale", a->scale);
    ek_onnx_let_real(c, "start", a->start);
    ek_onnx_let_real(c, "end", a->end);
    if (isnan(a->scale))
        ek_onnx_run(c, "const scale = f64(P) / f64(K);");
    if (repeats(c, a)) {
        ek_onnx_run(c, "y[$a i < P, $z] = y[$a i // i64(scale), $z];");
        return;
    }
    find_coordinates(c);
    if (ek_onnx_is(c, "mode", "nearest"))
        pick_nearest(c);
    else
        interpolate(c, a);
    ek_onnx_run(c, "if how == \"tf_crop_and_resize\" {"
                   "  inside = inside and reshape(at >= 0 and at <= f64(K - 1), [P, $(after: 1,)]);"
                   "}");
}

void ek_onnx_resize(ek_onnx_call *c)
{
    resampling all[EK_MAX_RANK];
    int count = read_resamplings(c, all);

    if (ek_onnx_int(c, "antialias") && ek_onnx_is(c, "mode", "nearest"))
        ek_onnx_refuse(c, "with antialias and mode=\"nearest\"");
    ek_onnx_run(c, "y = x; inside = true;");
    for (const resampling *a = all; a < all + count; a++)
        if (a->to != a->from || (a->scale != 1 && !isnan(a->scale)) || a->start != 0 || a->end != 1)
            resample(c, a);
    ek_onnx_run(c, "if not is_float and mode != \"nearest\" { y = round(y); }"
                   "y = select(inside, T(y), T(extrapolation_value));");
}

/* These have none of the later attributes. What is nearest is what runtimes take for them. */
void ek_onnx_upsample(ek_onnx_call *c)
{
    ek_exprs scales = ek_onnx_elements(c, "scales");
    bool shrinks = false, grows = false;

    if (scales.count != (size_t)ek_onnx_type(c, "x")->rank)
        ek_onnx_fail(c, "it needs a scale for each axis");
    for (size_t i = 0; i < scales.count; i++) {
        shrinks |= ek_onnx_real_at(c, "scales", i) < 1;
        grows |= ek_onnx_real_at(c, "scales", i) > 1;
    }
    if (shrinks && grows && ek_onnx_is(c, "mode", "nearest"))
        ek_onnx_refuse(c, "of opset 10 that both grows and shrinks");
    ek_onnx_let_bool(c, "shrinks", shrinks);
    ek_onnx_run(c, "const coordinate_transformation_mode = \"asymmetric\", antialias = false;"
                   "const nearest_mode = select(shrinks, \"ceil\", \"floor\");"
                   "const exclude_outside = false, extrapolation_value = 0.0;");
    ek_onnx_resize(c);
}
