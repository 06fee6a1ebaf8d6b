/* Operators that add to the ends of axes, or crop them. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

/* Binds `low` and `high`, the padding of every axis. */
static void spread_pads(ek_onnx_call *c, const ek_size *const *low, const ek_size *const *high,
                        size_t count)
{
    const ek_size *all[2][EK_MAX_RANK];
    int axes[EK_MAX_RANK], rank = ek_onnx_type(c, "x")->rank;

    for (int axis = 0; axis < rank; axis++)
        all[0][axis] = all[1][axis] = ek_size_constant(c->r->cx, 0);
    for (int i = ek_onnx_listed_axes(c, count, axes); i--;) {
        all[0][axes[i]] = low[i];
        all[1][axes[i]] = high[i];
    }
    ek_onnx_let_list(c, "low", all[0], (size_t)rank);
    ek_onnx_let_list(c, "high", all[1], (size_t)rank);
}

static void pad(ek_onnx_call *c)
{
    ek_sizes pads = ek_onnx_sizes(c, "pads");
    size_t count = pads.count / 2;

    if (pads.count % 2 || (!ek_onnx_has(c, "axes") && count != (size_t)ek_onnx_type(c, "x")->rank))
        ek_onnx_fail(c, "'pads' must have two items for each axis");
    spread_pads(c, pads.items, count ? pads.items + count : NULL, count);
}

static void centre(ek_onnx_call *c)
{
    ek_context *cx = c->r->cx;
    ek_sizes shape = ek_onnx_sizes(c, "shape");
    const ek_size *low[EK_MAX_RANK], *high[EK_MAX_RANK];
    int axes[EK_MAX_RANK];

    for (int i = ek_onnx_listed_axes(c, shape.count, axes); i--;) {
        ek_onnx_let(c, "more",
                    ek_size_sub(cx, shape.items[i], ek_onnx_type(c, "x")->extents[axes[i]]));
        ek_onnx_run(c, "const half = maximum(more, 0) // 2 - maximum(-more, 0) // 2;");
        low[i] = ek_onnx_size(c, "half");
        high[i] = ek_size_sub(cx, ek_onnx_size(c, "more"), low[i]);
    }
    spread_pads(c, low, high, shape.count);
}

#define PADDED "y[$(rank: i# < low[#] + extents[#] + high[#],)] = "

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Pad", "x pads? value? axes?; pads:ints value=0.0 mode=constant|reflect|edge|wrap", pad,
     "if mode == \"constant\" {"
     "  if has_value { filler = reshape(value, []); } else { filler = T(value); }"
     PADDED "x[$(rank: i# - low[#],)] else filler[];"
     "} else {"
     "  x = pad(x, pad=[$(rank: [minimum(low[#], 0), minimum(high[#], 0)],)]);"
     "  const n = [$(rank: extents[#] + minimum(low[#], 0) + minimum(high[#], 0),)];"
     "  const start = [$(rank: maximum(low[#], 0),)];"
     "  if mode == \"edge\" {"
     PADDED "x[$(rank: clip(i# - start[#], 0, n[#] - 1),)] else T(0);"
     "  } else if mode == \"wrap\" {"
     PADDED "x[$(rank: (i# - start[#]) % n[#],)] else T(0);"
     "  } else {"
     PADDED "x[$(rank: minimum((i# - start[#]) % (2 * n[#] - 2), (start[#] - i#) % (2 * n[#] - 2)),)]"
     "  else T(0);"
     "  }"
     "}"},
    {"CenterCropPad", "x shape; axes:ints", centre, "y = pad(x, pad=[$(rank: [low[#], high[#]],)]);"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_padding = {"Padding", "", rows};
