/* The `softmax` bases, forward and backward. */
#include "frontend/miopen/graph.h"

/* The extents come first. */
static const ek_driver_flag flags[] = {
    {'n', "batchsize", "100"}, {'c', "in_channels", "3"}, {'H', "in_h", "32"},
    {'W', "in_w", "32"},       {'a', "algorithm", "1"},   {'m', "mode", "1"},
    {'A', "alpha", "1"},       {'B', "beta", "0"},        {'F', "forw", "0"},
};

static void state_forward(ek_driver_command *c, const ek_driver_tensor *t, bool logarithmic,
                          bool over_channels)
{
    const char *op = logarithmic ? "log_softmax" : "softmax";
    const int64_t *extents = t->extents;

    ek_driver_input(c, "x", t);
    if (over_channels) {
        ek_driver_state(c, "y = %s(x, axis=1)", op);
    } else if (!c->fault.text) {
        const int64_t rows[] = {extents[0], extents[1] * extents[2] * extents[3]};

        ek_driver_state(c, "y = reshape(%s(reshape(x, %s), axis=1), %s)", op,
                        ek_driver_list(c, rows, 2), ek_driver_list(c, extents, t->rank));
    }
}

static void state_backward(ek_driver_command *c, const ek_driver_tensor *t, bool logarithmic,
                           bool over_channels)
{
    ek_driver_input(c, "dy", t);
    ek_driver_state(c, "total = reduce_sum(f32(dy)%s, axes=%s, keep=true)",
                    logarithmic ? "" : " * f32(y)", over_channels ? "[1]" : "[1, 2, 3]");
    ek_driver_state(c, "dx = %s(%s)", ek_dtype_name(t->dtype),
                    logarithmic ? "f32(dy) - exp(f32(y)) * total" : "(f32(dy) - total) * f32(y)");
}

static void write_softmax(ek_driver_command *c)
{
    enum { FAST, ACCURATE, LOGARITHMIC };
    bool logarithmic = ek_driver_integer(c, "algorithm", FAST, LOGARITHMIC) == LOGARITHMIC;
    bool over_channels = ek_driver_switch(c, "mode");
    int directions = ek_driver_directions(c, EK_FORWARD | EK_BACKWARD_DATA);
    ek_driver_tensor t = {.dtype = c->dtype, .rank = 4};

    for (int axis = 0; axis < t.rank; axis++)
        t.extents[axis] = ek_driver_extent(c, flags[axis].name);

    if (directions & EK_FORWARD)
        state_forward(c, &t, logarithmic, over_channels);
    else
        ek_driver_input(c, "y", &t);
    if (directions & EK_BACKWARD_DATA)
        state_backward(c, &t, logarithmic, over_channels);

    if (directions & EK_FORWARD)
        ek_driver_blend(c, "y", "old_y", &t, "y");
    if (directions & EK_BACKWARD_DATA)
        ek_driver_blend(c, "dx", "old_dx", &t, "dx");
}

const ek_driver_base ek_driver_softmax = {
    .name = "softmax", .flags = flags, .flag_count = EK_COUNT(flags), .write = write_softmax};
