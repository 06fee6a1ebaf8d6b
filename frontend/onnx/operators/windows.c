/* Convolutions and pools. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* Binds a list with an item for each spatial axis, and gives its items. */
static const ek_size **per_axis(ek_onnx_call *c, const char *name, int count, int64_t preset)
{
    ek_sizes list = ek_onnx_sizes(c, name);

    if (list.count && list.count != (size_t)count)
        ek_onnx_fail(c, "'%s' must have %d items, but has %zu", name, count, list.count);
    while (list.count < (size_t)count)
        EK_PUSH(c->r->arena, &list, ek_size_constant(c->r->cx, preset));
    EK_EACH (item, &list)
        if ((*item)->range.low < preset || (*item)->range.high > INT32_MAX)
            ek_onnx_fail(c, "'%s' cannot hold %s", name, ek_size_text(c->r->cx, *item));
    ek_onnx_let_list(c, name, list.items, list.count);
    return list.items;
}

/* The library takes one number for a list of equals, which is easier to read. */
static void abbreviate(ek_onnx_call *c, const char *name, const ek_size *const *items, int count,
                       const char *list)
{
    bool all_equal = true;

    for (int i = 1; i < count; i++)
        all_equal &= items[i] == items[0];
    if (all_equal)
        ek_onnx_let(c, name, items[0]);
    else
        ek_onnx_say(c, "const %s = %s;", name, list);
}

/* Binds `strides`, `dilations`, `pads` and `span`, with `stride` and `dilation` for the library. */
static int read_window(ek_onnx_call *c)
{
    int count = (int)ek_onnx_sizes(c, "D").count;

    if (count < 1)
        ek_onnx_fail(c, "it needs at least one spatial axis");
    if (ek_onnx_has(c, "w")) {
        const ek_type *w = ek_onnx_type(c, "w");
        ek_sizes stated = ek_onnx_sizes(c, "kernel_shape");

        if (w->rank != count + 2 || (stated.count && stated.count != (size_t)count))
            ek_onnx_fail(c, "the data and the kernel differ in rank");
        for (size_t i = 0; i < stated.count; i++)
            if (!ek_require_equal(c->r->script->inference, c->loc, stated.items[i],
                                  w->extents[i + 2]))
                ek_onnx_fail(c, "'kernel_shape' is not that of %s", ek_type_text(c->r->cx, w));
        ek_onnx_let_list(c, "kernel_shape", w->extents + 2, (size_t)count);
        ek_onnx_store_factor(c, "w");
    }
    abbreviate(c, "window", per_axis(c, "kernel_shape", count, 1), count, "kernel_shape");
    abbreviate(c, "stride", per_axis(c, "strides", count, 1), count, "strides");
    abbreviate(c, "dilation", per_axis(c, "dilations", count, 1), count, "dilations");
    per_axis(c, "pads", 2 * count, 0);
    ek_onnx_let_int(c, "R", count);
    ek_onnx_run(c, "const span = [$(D: dilations[#] * (kernel_shape[#] - 1) + 1,)];");
    if (ek_onnx_has(c, "auto_pad") && !ek_onnx_is(c, "auto_pad", "NOTSET"))
        ek_onnx_need(c, "$(pads: pads[#] == 0 and) true", "it has both 'auto_pad' and 'pads'");
    return count;
}

static bool pads_itself(ek_onnx_call *c)
{
    return ek_onnx_is(c, "auto_pad", "SAME_UPPER") || ek_onnx_is(c, "auto_pad", "SAME_LOWER");
}

/* Shares each axis's `total` padding between its ends. */
#define SHARE_PADS                                              \
    "const extra = select(auto_pad == \"SAME_UPPER\", 0, 1);"   \
    "const low = [$(D: (maximum(total[#], 0) + extra) // 2,)];" \
    "const pads = [$(D: low[#],) $(D: total[#] - low[#],)];"

static void bind_pad(ek_onnx_call *c, int count)
{
    abbreviate(c, "pad", ek_onnx_sizes(c, "pads").items, 2 * count,
               "[$(D: [pads[#], pads[R + #]],)]");
}

void ek_onnx_slide(ek_onnx_call *c)
{
    int count = read_window(c);

    if (pads_itself(c))
        ek_onnx_run(
            c,
            "const total = [$(D: maximum(span[#] - 1 - (D[#] - 1) % strides[#], 0),)];" SHARE_PADS);
    bind_pad(c, count);
}

void ek_onnx_convolve(ek_onnx_call *c)
{
    ek_onnx_say(c, "y = conv(x, w, %s " EK_ONNX_CONV_ARGUMENTS ");",
                ek_onnx_has(c, "b") ? "b," : "");
}

static void conv(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    ek_onnx_convolve(c);
}

/* ONNX can ask for a larger result than the library gives, which is then padded. */
static void conv_transpose(ek_onnx_call *c)
{
    int count = read_window(c);
    const ek_size **extra = per_axis(c, "output_padding", count, 0);
    ek_sizes asked = ek_onnx_sizes(c, "output_shape");
    bool fits = true;

    abbreviate(c, "out_pad", extra, count, "output_padding");
    if (asked.count && asked.count != (size_t)count && asked.count != (size_t)count + 2)
        ek_onnx_fail(c, "'output_shape' must have an item for each spatial axis");
    if (asked.count)
        ek_onnx_let_list(c, "asked", asked.items + asked.count - count, (size_t)count);
    else
        ek_onnx_run(c, "const asked = [$(D: D[#] * strides[#],)];");
    if (asked.count || pads_itself(c))
        ek_onnx_run(c, "const total = [$(D: strides[#] * (D[#] - 1) + output_padding[#] + span[#]"
                       "                    - asked[#],)];" SHARE_PADS);
    bind_pad(c, count);

    ek_sizes pads = ek_onnx_sizes(c, "pads"), strides = ek_onnx_sizes(c, "strides");
    for (int i = 0; i < count; i++)
        fits &= pads.items[count + i]->range.low >= 0 && extra[i]->value < strides.items[i]->value;
    ek_onnx_let_bool(c, "fits", fits);
}

/* Pieces of a statement over windows. */
#define OUTPUTS "n, c, $(D: p# < P[#],)"
#define TAPS "$(D: r# < kernel_shape[#],)"
#define AT "p# * strides[#] + r# * dilations[#] - pads[#]"
#define TAP "(x[n, c, $(D: " AT ",)] else 0)"
#define WINDOW "window=window, stride=stride, pad=pad, dilation=dilation, ceil=ceil_mode"

/* The distance between neighbours along each spatial axis. */
static void bind_steps(ek_onnx_call *c, const char *name, bool column_major)
{
    ek_sizes extents = ek_onnx_sizes(c, "D");
    const ek_size *steps[EK_MAX_RANK];

    for (size_t i = 0; i < extents.count; i++)
        steps[i] = column_major
                       ? ek_size_product(c->r->cx, extents.items, i)
                       : ek_size_product(c->r->cx, extents.items + i + 1, extents.count - i - 1);
    ek_onnx_let_list(c, name, steps, extents.count);
}

/* Of equal values the first wins. Positions count through the whole tensor. */
static void max_pool(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    ek_onnx_run(c, "y = max_pool(x, " WINDOW ");");
    if (c->node->n_output < 2 || !*c->node->output[1])
        return;
    ek_onnx_match(c, "y[N,C,P..]");
    bind_steps(c, "rows", false);
    bind_steps(c, "steps", ek_onnx_int(c, "storage_order"));
    ek_onnx_run(c, "const plane = $(D: D[#] *) 1;"
                   "first[" OUTPUTS "] = min[" TAPS "](select("
                   "    $(D: " AT " >= 0 and " AT " < D[#] and)"
                   "    (" TAP " == y[n, c, $(D: p#,)] or " TAP " != " TAP "),"
                   "    $(D: (" AT ") * rows[#] +) 0, plane));"
                   "positions[n < N, c < C, $(D: p# < P[#],)] = (n * C + c) * plane;"
                   "positions = positions $(D: + first // rows[#] % D[#] * steps[#]);");
}

/* Whether a dilated window counts its taps past the padding, ONNX and its runtimes disagree. */
static void average_pool(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    ek_onnx_run(c, "overhangs = count_include_pad and ceil_mode and ($(D: dilations[#] > 1 and"
                   "    (D[#] + pads[#] + pads[R + #] - span[#]) % strides[#] != 0 or) false);");
    if (!ek_expr_is_false(ek_onnx_peek(c, "overhangs")))
        ek_onnx_refuse(c, "that counts padding, with a dilated window that overhangs");
}

static void lp_pool(ek_onnx_call *c)
{
    ek_onnx_slide(c);
    ek_onnx_run(c, "y = max_pool(x, " WINDOW ");");
    ek_onnx_match(c, "y[N,C,P..]");
}

static void unpool(ek_onnx_call *c)
{
    read_window(c);
    if (ek_onnx_has(c, "shape")) {
        ek_sizes shape = ek_onnx_sizes(c, "shape");

        ek_onnx_let_list(c, "shape", shape.items, shape.count);
    } else {
        ek_onnx_run(c, "const shape = [N, C, $(D: (D[#] - 1) * strides[#] + span[#] - pads[#]"
                       "                          - pads[R + #],)];");
    }
}

static void col2im(ek_onnx_call *c)
{
    ek_sizes image = ek_onnx_sizes(c, "image");

    ek_onnx_let_list(c, "D", image.items, image.count);
    read_window(c);
}

#define POOL \
    "kernel_shape:ints! strides:ints dilations:ints pads:ints ceil_mode=false " EK_ONNX_AUTO_PAD
#define GLOBAL "axes=[$(D: # + 2,)], keep=true"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Conv", "x[N,C,D..] w b?; " EK_ONNX_CONV, conv, NULL},
    {"ConvTranspose", "x[N,C,D..] w b[O]?; output_padding:ints output_shape:ints " EK_ONNX_CONV,
     conv_transpose,
     "if fits and has_b {"
     "  y = conv_transpose(x, w, b, out_pad=out_pad, " EK_ONNX_CONV_ARGUMENTS ");"
     "} else if fits {"
     "  y = conv_transpose(x, w, out_pad=out_pad, " EK_ONNX_CONV_ARGUMENTS ");"
     "} else {"
     "  y = conv_transpose(x, w, stride=stride, dilation=dilation, groups=group);"
     "  y = pad(y, pad=[0, 0, $(D: [-pads[#], output_padding[#] - pads[R + #]],)]);"
     "  if has_b { y = y + reshape(b, [O, $(D: 1,)]); }"
     "}"},
    {"CausalConvWithState",
     "x[N,C,S] w[C,1,R] b? past[N,C,H]?; activation=none|silu|swish dilation=1+ -> y present", NULL,
     "const history = (R - 1) * dilation;"
     "if has_past { x = concat(reshape(past, [N, C, history]), x, axis=2); }"
     "else { x = pad(x, pad=[0, 0, [history, 0]]); }"
     "present = slice(x, axis=2, start=S, stop=S + history);"
     "y[n, c, s < S] = sum[r](W(x[n, c, s + r * dilation]) * W(w[c, 0, r]));"
     "if has_b { y = y + W(reshape(b, [C, 1])); }"
     "if activation != \"none\" { y = silu(y); }"
     "y = T(y);"},
    {"MaxPool", "x[N,C,D..]; storage_order=false " POOL " -> y positions", max_pool, NULL},
    {"AveragePool", "x[N,C,D..]; count_include_pad=false " POOL, average_pool,
     "y = avg_pool(x, count_pad=count_include_pad, " WINDOW ");"},
    {"LpPool", "x[N,C,D..]; p=2+ " POOL, lp_pool,
     "x = pow(abs(F(x)), p);"
     "y[" OUTPUTS "] = sum[" TAPS "](" TAP ");"
     "y = T(pow(y, 1.0 / p));"},
    {"GlobalAveragePool", "x[N,C,D..]",      NULL, "y = reduce_mean(x, " GLOBAL ");"},
    {"GlobalMaxPool",     "x[N,C,D..]",      NULL, "y = reduce_max(x, " GLOBAL ");"},
    {"GlobalLpPool",      "x[N,C,D..]; p=2+", NULL,
     "y = T(pow(reduce_sum(pow(abs(F(x)), p), " GLOBAL "), 1.0 / p));"},
    {"MaxUnpool", "x[N,C,D..] i shape?; kernel_shape:ints! strides:ints pads:ints", unpool,
     "const count = $(rank: extents[#] *) 1;"
     "y = broadcast(T(0), [$(shape: shape[#] *) 1]);"
     "y = reshape(scatter(y, reshape(i, [count]), reshape(x, [count]), axis=0), shape);"},
    {"Col2Im", "x[N,CK,L] image kernel_shape; strides:ints dilations:ints pads:ints", col2im,
     "const P = [$(D: (D[#] + pads[#] + pads[R + #] - span[#]) // strides[#] + 1,)];"
     "x = reshape(x, [N, CK // ($(D: kernel_shape[#] *) 1), $(D: kernel_shape[#],) $(D: P[#],)]);"
     "y[n, c, $(D: d# < D[#],)] = sum[$(D: r#,)](select("
     "    $(D: (d# + pads[#] - r# * dilations[#]) % strides[#] == 0 and) true,"
     "    (x[n, c, $(D: r#,) $(D: (d# + pads[#] - r# * dilations[#]) // strides[#],)] else 0), 0));"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_windows = {"Convolutions and pools", "", rows};
