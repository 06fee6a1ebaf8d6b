/*
 * The `conv` bases. A convolution takes a wide image to a narrow one, and a transposed one goes
 * back, so each is the other's backward-data direction, and they share a weight gradient.
 */
#include <inttypes.h>
#include <string.h>

#include "frontend/miopen/graph.h"

/* clang-format off */
static const ek_driver_flag flags[] = {
    {'n', "batchsize", "100"},        {'c', "in_channels", "3"},        {'k', "out_channels", "32"},
    {'!', "in_d", "32"},              {'H', "in_h", "32"},              {'W', "in_w", "32"},
    {'@', "fil_d", "3"},              {'y', "fil_h", "3"},              {'x', "fil_w", "3"},
    {'#', "conv_stride_d", "1"},      {'u', "conv_stride_h", "1"},      {'v', "conv_stride_w", "1"},
    {'$', "pad_d", "0"},              {'p', "pad_h", "0"},              {'q', "pad_w", "0"},
    {'^', "dilation_d", "1"},         {'l', "dilation_h", "1"},         {'j', "dilation_w", "1"},
    {'%', "trans_output_pad_d", "0"}, {'Y', "trans_output_pad_h", "0"}, {'X', "trans_output_pad_w", "0"},
    {'I', "in_layout", NULL},         {'f', "fil_layout", NULL},        {'O', "out_layout", NULL},
    {'U', "in_cast_type", "-1"},      {'R', "wei_cast_type", "-1"},     {'T', "out_cast_type", "-1"},
    {'_', "spatial_dim", "2"},        {'g', "group_count", "1"},        {'m', "mode", "conv"},
    {'F', "forw", "0"},               {'z', "pad_mode", "default"},     {'r', "pad_val", "0"},
    {'b', "bias", "0"},               {'Z', "tensor_vect", "0"},        {'L', "vector_length", "1"},
    {'S', "solution", NULL},          {'s', "search", NULL},            {'P', "printconv", NULL},
    {'o', "dump_output", NULL},       {'d', "in_data", NULL},           {'e', "weights", NULL},
    {'a', "in_bias", NULL},           {'D', "dout_data", NULL},         {'C', "verification_cache", NULL},
};
/* clang-format on */

typedef struct problem {
    ek_driver_command *c;
    bool transposed, biased;
    int rank; /* spatial */
    int64_t groups;
    ek_driver_window windows[3];
    ek_driver_tensor x, w, y;
    ek_dtype multiplied, result;
} problem;

static int64_t axis_value(ek_driver_command *c, const char *stem, const ek_driver_window *w,
                          int64_t least)
{
    return ek_driver_integer(c, ek_driver_axis_flag(c, stem, w), least, INT32_MAX);
}

static void widen(ek_driver_command *c, ek_driver_window *w)
{
    int64_t extra = ek_driver_integer(c, ek_driver_axis_flag(c, "trans_output_pad", w), 0,
                                      EK_MAX(w->stride, w->dilation) - 1);
    int64_t whole = w->stride * (w->narrow - 1) + w->dilation * (w->taps - 1) + 1 + extra;

    if (whole <= 2 * w->pad)
        ek_driver_refuse(c, ek_driver_axis_flag(c, "pad", w),
                         "the output is empty: along %c, %" PRId64
                         " is cut from both ends of %" PRId64,
                         w->letter, w->pad, whole);
    w->wide = EK_MAX(whole - 2 * w->pad, 1);
}

static void read_windows(problem *p)
{
    ek_driver_command *c = p->c;
    bool dilated = false, pointwise = true;

    for (int i = 0; i < p->rank; i++) {
        ek_driver_window *w = &p->windows[i];

        w->letter = "dhw"[3 - p->rank + i];
        w->wide = w->narrow = axis_value(c, "in", w, 1);
        w->taps = axis_value(c, "fil", w, 1);
        w->stride = axis_value(c, "conv_stride", w, 1);
        w->pad = axis_value(c, "pad", w, 0);
        w->dilation = axis_value(c, "dilation", w, 1);
        dilated |= w->dilation > 1;
        pointwise &= w->taps == 1;
    }
    for (int i = 0; i < p->rank; i++) {
        if (p->transposed)
            widen(c, &p->windows[i]);
        else
            ek_driver_slide(c, &p->windows[i], !dilated || pointwise);
    }
}

/* A layout that ends in `c`, as "NCHWc" does, packs channels into vectors. */
static void read_layout(problem *p, ek_driver_tensor *t, const char *flag)
{
    ek_driver_command *c = p->c;
    const char *layout = ek_driver_text(c, flag);
    size_t length = layout ? strlen(layout) : 0;
    bool packed = length && layout[length - 1] == 'c';

    if (packed || ek_driver_switch(c, "tensor_vect"))
        t->vector = ek_driver_integer(c, "vector_length", 2, 64);
    ek_driver_layout(c, t, flag, packed ? ek_arena_string(c->arena, layout, length - 1) : layout);
}

static void read_tensors(problem *p)
{
    ek_driver_command *c = p->c;
    ek_driver_tensor *wide = p->transposed ? &p->y : &p->x, *narrow = p->transposed ? &p->x : &p->y;

    p->x = p->w = p->y = (ek_driver_tensor){.dtype = c->dtype, .rank = p->rank + 2};
    p->x.extents[0] = p->y.extents[0] = ek_driver_extent(c, "batchsize");
    p->x.extents[1] = ek_driver_extent(c, "in_channels");
    p->y.extents[1] = ek_driver_extent(c, "out_channels");

    /* The logger prints axis 1 of a transposed filter, which is one group's. */
    if (p->transposed && *c->logger)
        p->y.extents[1] *= p->groups;
    if (p->x.extents[1] % p->groups || p->y.extents[1] % p->groups)
        ek_driver_refuse(c, "group_count",
                         "%" PRId64 " groups do not divide both %" PRId64 " input and %" PRId64
                         " output channels",
                         p->groups, p->x.extents[1], p->y.extents[1]);

    p->w.extents[0] = narrow->extents[1];
    p->w.extents[1] = wide->extents[1] / p->groups;
    for (int i = 0; i < p->rank; i++) {
        wide->extents[i + 2] = p->windows[i].wide;
        narrow->extents[i + 2] = p->windows[i].narrow;
        p->w.extents[i + 2] = p->windows[i].taps;
    }
    read_layout(p, &p->x, "in_layout");
    read_layout(p, &p->w, "fil_layout");
    read_layout(p, &p->y, "out_layout");
}

static const char *cast(const problem *p, const char *value, ek_dtype from, ek_dtype to)
{
    return from == to ? value : ek_arena_format(p->c->arena, "%s(%s)", ek_dtype_name(to), value);
}

/* Declares an input, and returns the name of its values as they are multiplied. */
static const char *operand(const problem *p, const char *name, const ek_driver_tensor *t,
                           const char *cast_flag)
{
    static const char *const names[] = {"-1", "fp32", "fp16", "bf16", "fp8", "bf8", NULL};
    const ek_dtype types[] = {t->dtype, EK_F32, EK_F16, EK_BF16, EK_F8E4M3FNUZ, EK_F8E5M2FNUZ};
    ek_dtype rounded = types[ek_driver_choice(p->c, cast_flag, names)];
    const char *value = ek_driver_input(p->c, name, t);

    value = cast(p, cast(p, value, t->dtype, rounded), rounded, p->multiplied);
    if (value == name)
        return name;
    name = ek_arena_format(p->c->arena, "%s_read", name);
    ek_driver_state(p->c, "%s = %s", name, value);
    return name;
}

static void result(const problem *p, const char *name, ek_driver_tensor t, const char *value)
{
    t.dtype = p->result;
    ek_driver_result(p->c, name, &t, "%s", cast(p, value, p->multiplied, p->result));
}

static const char *each(const problem *p, const char *pattern)
{
    return ek_driver_each(p->c, p->windows, p->rank, pattern, ", ");
}

static const char *attributes(const problem *p)
{
    return ek_arena_format(p->c->arena, "stride=[%s], pad=[%s], dilation=[%s], groups=%" PRId64,
                           each(p, "$s"), each(p, "$p"), each(p, "$d"), p->groups);
}

/* How much of the padded wide axis lies past the last window. */
static int64_t slack(const ek_driver_window *w)
{
    return w->wide + 2 * w->pad - w->stride * (w->narrow - 1) - w->dilation * (w->taps - 1) - 1;
}

static const char *to_narrow(const problem *p, const char *operands)
{
    ek_arena *arena = p->c->arena;
    const char *value = ek_arena_format(arena, "conv(%s, %s)", operands, attributes(p));

    /* Under a long dilation, a transposed output's padding can hold windows of its own. */
    for (int i = 0; i < p->rank; i++)
        if (slack(&p->windows[i]) >= p->windows[i].stride)
            value = ek_arena_format(arena, "slice(%s, axis=%d, start=0, stop=%" PRId64 ")", value,
                                    i + 2, p->windows[i].narrow);
    return value;
}

static const char *to_wide(const problem *p, const char *operands)
{
    int64_t extra[3];

    for (int i = 0; i < p->rank; i++)
        extra[i] = slack(&p->windows[i]);
    return ek_arena_format(p->c->arena, "conv_transpose(%s, %s, out_pad=%s)", operands,
                           attributes(p), ek_driver_list(p->c, extra, p->rank));
}

static void write_weight_gradient(const problem *p, const char *wide, const char *narrow)
{
    const int64_t *filter = p->w.extents;
    const char *outputs = each(p, "o@");

    ek_driver_state(p->c,
                    "dw[k, c < %" PRId64 ", %s] = sum[n, %s](%s[n, k, %s] * (%s[n, k // %" PRId64
                    " * %" PRId64 " + c, %s] else 0))",
                    filter[1], each(p, "f@ < $t"), outputs, narrow, outputs, wide,
                    EK_MAX(filter[0] / p->groups, 1), filter[1], each(p, "$s * o@ + $d * f@ - $p"));
    result(p, "dw", p->w, "dw");
}

static void write_directions(const problem *p, int directions)
{
    ek_driver_command *c = p->c;
    ek_driver_tensor bias = {.dtype = p->result, .rank = 1, .extents = {p->y.extents[1]}};
    const char *x = directions != EK_BACKWARD_DATA ? operand(p, "x", &p->x, "in_cast_type") : NULL;
    const char *w =
        directions != EK_BACKWARD_WEIGHTS ? operand(p, "w", &p->w, "wei_cast_type") : NULL;
    const char *dy = directions != EK_FORWARD ? operand(p, "dy", &p->y, "out_cast_type") : NULL;

    if (directions & EK_FORWARD) {
        const char *operands = ek_arena_format(c->arena, "%s, %s", x, w);

        if (p->biased)
            operands =
                ek_arena_format(c->arena, "%s, %s", operands,
                                cast(p, ek_driver_input(c, "b", &bias), p->result, p->multiplied));
        result(p, "y", p->y, (p->transposed ? to_wide : to_narrow)(p, operands));
    }
    if (directions & EK_BACKWARD_DATA)
        result(
            p, "dx", p->x,
            (p->transposed ? to_narrow : to_wide)(p, ek_arena_format(c->arena, "%s, %s", dy, w)));
    if (directions & EK_BACKWARD_WEIGHTS) {
        write_weight_gradient(p, p->transposed ? dy : x, p->transposed ? x : dy);
        if (p->biased) {
            ek_driver_state(c, "db[k] = sum[n, %s](%s[n, k, %s])", each(p, "@"), dy, each(p, "@"));
            result(p, "db", bias, "db");
        }
    }
}

static void write_conv(ek_driver_command *c)
{
    problem p = {.c = c, .result = c->dtype == EK_I8 ? EK_I32 : c->dtype};

    p.multiplied = ek_dtype_bytes(p.result) == 1 ? EK_F32 : p.result;
    p.transposed = ek_driver_choice(c, "mode", (const char *[]){"conv", "trans", NULL});
    p.biased = ek_driver_switch(c, "bias");
    p.rank = (int)ek_driver_integer(c, "spatial_dim", 2, 3);
    p.groups = ek_driver_extent(c, "group_count");
    if (ek_driver_real(c, "pad_val") != 0)
        ek_driver_refuse(c, "pad_val", "a convolution pads with zeros, not with %s",
                         ek_driver_text(c, "pad_val"));
    read_windows(&p);
    read_tensors(&p);
    write_directions(&p,
                     ek_driver_directions(c, EK_FORWARD | EK_BACKWARD_DATA | EK_BACKWARD_WEIGHTS));
    ek_driver_count_terms(c, p.transposed ? &p.x : &p.y,
                          (double)p.w.extents[1] * ek_driver_taps(p.windows, p.rank));
}

const ek_driver_base ek_driver_conv = {.name = "conv",
                                       .flags = flags,
                                       .flag_count = EK_COUNT(flags),
                                       .takes_8_bits = true,
                                       .write = write_conv};
