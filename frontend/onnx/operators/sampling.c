/* Operators that interpolate between the samples of an image. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* For spatial axis `j`, of extent `K`: the `taps` round each grid point, and their `share`. */
static const char grid_taps[] =
    "at[n, $(P: p#,)] = F(grid[n, $(P: p#,) R - 1 - j]);"
    "if align_corners { at = (at + 1) / 2 * F(K - 1); } else { at = ((at + 1) * F(K) - 1) / 2; }"
    "if mode == \"nearest\" { at = round(at); }"
    "const is_cubic = mode == \"cubic\" or mode == \"bicubic\";"
    "const count = select(is_cubic, 4, select(mode == \"nearest\", 1, 2));"
    "taps[n, $(P: p#,) t < count] = i64(floor(at[n, $(P: p#,)])) + t - (count - 1) // 2;"
    "gap = F(taps) - unsqueeze(at, axis=-1);"
    "if is_cubic { share = cubic(gap, a=-0.75); } else { share = maximum(1 - abs(gap), 0); }"
    "if padding_mode == \"border\" { taps = clip(taps, 0, K - 1); }"
    "if padding_mode == \"reflection\" {"
    "  if align_corners { taps = minimum(taps % (2 * K - 2), -taps % (2 * K - 2)); }"
    "  else { taps = minimum(taps % (2 * K), (-1 - taps) % (2 * K)); }"
    "}";

static void grid_sample(ek_onnx_call *c)
{
    ek_sizes extents = ek_onnx_sizes(c, "D");

    if (ek_onnx_int(c, "R") != (int64_t)extents.count)
        ek_onnx_fail(c, "the grid must have a coordinate for each spatial axis");
    for (size_t j = 0; j < extents.count; j++) {
        ek_onnx_let_int(c, "j", (int64_t)j);
        ek_onnx_let(c, "K", extents.items[j]);
        ek_onnx_run(c, grid_taps);
        ek_onnx_say(c, "taps%zu = taps; share%zu = share;", j, j);
    }

    ek_text point = {.arena = c->r->arena};
    for (size_t axis = 0; axis < ek_onnx_sizes(c, "P").count; axis++)
        ek_text_format(&point, "p%zu, ", axis);
    ek_onnx_say(c,
                "y[n, c, $(P: p#,)] = sum[$(D: t#,)]($(D: share#[n, %s t#] *)"
                "                                    F(x[n, c, $(D: taps#[n, %s t#],)] else T(0)));"
                "y = T(y);",
                ek_text_get(&point), ek_text_get(&point));
}

static void affine_grid(ek_onnx_call *c)
{
    ek_sizes size = ek_onnx_sizes(c, "size");

    if (size.count < 3 || ek_onnx_int(c, "R") != (int64_t)size.count - 2 ||
        ek_onnx_int(c, "columns") != (int64_t)size.count - 1)
        ek_onnx_fail(c, "'size' does not fit the matrices");
    ek_onnx_let_list(c, "D", size.items + 2, size.count - 2);
}

/* The number of samples in a bin must not depend on the boxes. */
static void roi_align(ek_onnx_call *c)
{
    if (ek_onnx_int(c, "sampling_ratio") < 1)
        ek_onnx_refuse(c, "with no sampling_ratio");
    ek_onnx_let_bool(c, "is_centred",
                     c->opset >= 16 &&
                         ek_onnx_is(c, "coordinate_transformation_mode", "half_pixel"));
    for (int j = 0; j < 2; j++) {
        ek_onnx_let_int(c, "j", j);
        ek_onnx_run(c,
                    "const K = extents[2 + j], bins = select(j == 0, output_height, output_width);"
                    "first[r] = F(boxes[r, 1 - j]) * spatial_scale - select(is_centred, 0.5, 0.0);"
                    "size[r] = F(boxes[r, 3 - j] - boxes[r, 1 - j]) * spatial_scale;"
                    "if not is_centred { size = maximum(size, 1); }"
                    "at[r, p < bins, s < sampling_ratio] ="
                    "    first[r] + size[r] / bins * (F(p) + (F(s) + 0.5) / sampling_ratio);"
                    "inside = at >= -1 and at <= F(K);"
                    "at = clip(at, 0, F(K - 1));"
                    "taps[r, p, s, t < 2] = i64(at[r, p, s]) + t;"
                    "share[r, p, s, t] ="
                    "    select(inside[r, p, s], 1 - abs(F(taps[r, p, s, t]) - at[r, p, s]), 0);");
        ek_onnx_say(c, "taps%d = taps; share%d = share;", j, j);
    }
}

static void deform(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    ek_onnx_match(c, "x[N,C,H,V] w[O,I,R0,R1] offset[N,offsets,P0,P1]");
    ek_onnx_need(c,
                 "group > 0 and offset_group > 0 and I * group == C and O % group == 0 and "
                 "C % offset_group == 0",
                 "the groups do not divide the channels");
}

#define ROI_TERM                                              \
    "[s, t, u, v](share0[r, p, s, t] * share1[r, q, u, v] * " \
    "F(x[images[r], c, taps0[r, p, s, t], taps1[r, q, u, v]] else 0))"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Upsample", "x scales?; scales:floats mode=nearest|linear", ek_onnx_upsample, NULL},
    {"Resize",   "x scales; mode=nearest|linear",                ek_onnx_upsample, NULL},
    {"Resize-11",
     "x roi? scales? sizes?; mode=nearest|linear|cubic antialias=false axes:ints cubic_coeff_a=-0.75 "
     "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
     "asymmetric|tf_half_pixel_for_nn|tf_crop_and_resize exclude_outside=false extrapolation_value=0.0 "
     "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
     "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil", ek_onnx_resize, NULL},
    {"GridSample",
     "x[N,C,D..] grid[N,P..,R]; align_corners=false mode=linear|bilinear|nearest|cubic|bicubic "
     "padding_mode=zeros|border|reflection", grid_sample, NULL},
    {"AffineGrid", "theta[N,R,columns] size; align_corners=false", affine_grid,
     "if align_corners { $(D: at#[p < D[#]] = F(2 * p) / F(maximum(D[#] - 1, 1)) - 1;) }"
     "else { $(D: at#[p < D[#]] = F(2 * p + 1) / F(D[#]) - 1;) }"
     "y[n, $(D: p#,) r] = T($(D: F(theta[n, r, R - 1 - #]) * at#[p#] +) F(theta[n, r, R]));"},
    {"RoiAlign",
     "x[N,C,H,V] boxes[R,4] images[R]; coordinate_transformation_mode=half_pixel|output_half_pixel "
     "mode=avg|max output_height=1+ output_width=1+ sampling_ratio=0 spatial_scale=1.0", roi_align,
     "if mode == \"max\" { y[r, c, p, q] = max" ROI_TERM "; }"
     "else { y[r, c, p, q] = sum" ROI_TERM " / (sampling_ratio * sampling_ratio); }"
     "y = T(y);"},
    {"DeformConv", "x[N,C,D..] w offset b? mask?; offset_group=1 group=1 kernel_shape:ints "
                   "strides:ints dilations:ints pads:ints", deform,
     "const G = offset_group;"
     "offset = reshape(F(offset), [N, G, R0, R1, 2, P0, P1]);"
     "$(D: at#[n, g, r0, r1, p0, p1] ="
     "    offset[n, g, r0, r1, #, p0, p1] + F(p# * strides[#] + r# * dilations[#] - pads[#]);)"
     "$(D: taps#[n, g, r0, r1, p0, p1, t < 2] = i64(floor(at#[n, g, r0, r1, p0, p1])) + t;)"
     "$(D: share# = 1 - abs(F(taps#) - unsqueeze(at#, axis=-1));)"
     "if has_mask { share0 = share0 * reshape(F(mask), [N, G, R0, R1, P0, P1, 1]); }"
     "seen[n, c, r0, r1, p0, p1] = sum[t0, t1]("
     "    $(D: share#[n, c // (C // G), r0, r1, p0, p1, t#] *)"
     "    F(x[n, c, $(D: taps#[n, c // (C // G), r0, r1, p0, p1, t#],)] else 0));"
     "y[n, o, p0, p1] = sum[i, r0, r1](seen[n, o // (O // group) * I + i, r0, r1, p0, p1] *"
     "                                 F(w[o, i, r0, r1]));"
     "if has_b { y = y + reshape(F(b), [O, 1, 1]); }"
     "y = T(y);"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_sampling = {"Resampling", "", rows};
