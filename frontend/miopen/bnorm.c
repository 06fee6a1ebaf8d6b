/* The `bnorm` bases: batch norm for inference, for training, and backward. Statistics are f32. */
#include <string.h>

#include "frontend/miopen/graph.h"

static const ek_driver_flag flags[] = {
    {'n', "batchsize", "32"}, {'c', "in_channels", "3"}, {'D', "in_d", "0"},    {'H', "in_h", "32"},
    {'W', "in_w", "32"},      {'m', "mode", "0"},        {'F', "forw", "1"},    {'b', "back", "0"},
    {'s', "save", "0"},       {'r', "run", "0"},         {'L', "layout", NULL}, {'A', "alpha", "1"},
    {'B', "beta", "0"},       {'P', "printconv", NULL},
};

enum { NO_FORWARD, TRAINING, INFERENCE };

static const char epsilon[] = "1e-5";

typedef struct problem {
    ek_driver_command *c;
    ek_driver_tensor x, statistic; /* the second is 1 along the axes that are averaged */
    const char *axes;              /* those axes, as a list */
    double count;                  /* of the elements along them */
} problem;

static problem read_problem(ek_driver_command *c)
{
    problem p = {.c = c, .x = {.dtype = c->dtype}, .count = 1};
    bool spatial = ek_driver_switch(c, "mode"), deep = ek_driver_integer(c, "in_d", 0, INT32_MAX);
    int64_t axes[EK_DRIVER_MOST_AXES];
    int count = 0;

    /* The flags start with the extents. */
    for (int i = 0; i < EK_DRIVER_MOST_AXES; i++)
        if (deep || flags[i].letter != 'D')
            p.x.extents[p.x.rank++] = ek_driver_extent(c, flags[i].name);
    ek_driver_layout(c, &p.x, "layout", ek_driver_text(c, "layout"));

    p.statistic = p.x;
    p.statistic.dtype = EK_F32;
    for (int axis = 0; axis < p.x.rank; axis++)
        if (axis == 0 || (spatial && axis > 1)) {
            p.count *= (double)p.x.extents[axis];
            p.statistic.extents[axis] = 1;
            axes[count++] = axis;
        }
    p.axes = ek_driver_list(c, axes, count);
    return p;
}

static const char *statistic(const problem *p, const char *name)
{
    return ek_driver_input(p->c, name, &p->statistic);
}

static void state_batch_statistics(const problem *p)
{
    ek_driver_state(p->c, "centre = reduce_mean(wide, axes=%s, keep=true)", p->axes);
    ek_driver_state(p->c, "spread = reduce_mean(square(wide - centre), axes=%s, keep=true)",
                    p->axes);
    ek_driver_state(p->c, "factor = rsqrt(spread + %s)", epsilon);
}

/* The running variance is the unbiased one. */
static void write_running_statistics(const problem *p)
{
    ek_driver_command *c = p->c;

    ek_driver_input(c, "momentum", &(ek_driver_tensor){.dtype = EK_F32});
    ek_driver_result(c, "new_mean", &p->statistic, "(1 - momentum) * %s + momentum * centre",
                     statistic(p, "mean"));
    ek_driver_result(c, "new_variance", &p->statistic,
                     "(1 - momentum) * %s + momentum * %.17e * spread", statistic(p, "variance"),
                     p->count / EK_MAX(p->count - 1, 1));
}

static void write_forward(const problem *p, bool training, bool saves, bool runs)
{
    ek_driver_command *c = p->c;
    const char *bias = statistic(p, "bias");

    if (training) {
        state_batch_statistics(p);
    } else {
        ek_driver_state(c, "centre = %s", statistic(p, "mean"));
        ek_driver_state(c, "factor = rsqrt(%s + %s)", statistic(p, "variance"), epsilon);
    }
    ek_driver_blend(c, "y", "old_y", &p->x,
                    ek_arena_format(c->arena, "%s((wide - centre) * (factor * gain) + %s)",
                                    ek_dtype_name(c->dtype), bias));
    if (training && saves) {
        ek_driver_result(c, "saved_mean", &p->statistic, "centre");
        ek_driver_result(c, "saved_rstd", &p->statistic, "factor");
    }
    if (training && runs)
        write_running_statistics(p);
}

static void write_backward(const problem *p)
{
    ek_driver_command *c = p->c;

    ek_driver_state(c, "slope = f32(%s)", ek_driver_input(c, "dy", &p->x));
    ek_driver_state(c, "plain = reduce_sum(slope, axes=%s, keep=true)", p->axes);
    ek_driver_state(
        c, "weighted = factor * reduce_sum(slope * (wide - centre), axes=%s, keep=true)", p->axes);
    ek_driver_state(c, "drift = (plain + (wide - centre) * factor * weighted) * %.17e",
                    1 / p->count);
    ek_driver_blend(c, "dx", "old_dx", &p->x,
                    ek_arena_format(c->arena, "%s((slope - drift) * (factor * gain))",
                                    ek_dtype_name(c->dtype)));
    ek_driver_result(c, "dscale", &p->statistic, "weighted");
    ek_driver_result(c, "dbias", &p->statistic, "plain");
}

static void write_bnorm(ek_driver_command *c)
{
    problem p = read_problem(c);
    int64_t forward = ek_driver_integer(c, "forw", NO_FORWARD, INFERENCE);
    bool backward = ek_driver_switch(c, "back");

    /* The logger prints each of these under the other's letter. */
    bool saves = ek_driver_switch(c, *c->logger ? "run" : "save");
    bool runs = ek_driver_switch(c, *c->logger ? "save" : "run");

    if (!ek_driver_has(c, "forw")) {
        backward |= strstr(c->logger, "Backward") != NULL;
        forward = backward ? NO_FORWARD : strstr(c->logger, "Inference") ? INFERENCE : TRAINING;
    }
    if (backward == (forward != NO_FORWARD))
        ek_driver_refuse(c, "forw", "exactly one of --forw and --back must be other than 0");

    ek_driver_state(c, "wide = f32(%s)", ek_driver_input(c, "x", &p.x));
    ek_driver_state(c, "gain = %s", statistic(&p, "scale"));
    if (!backward) {
        write_forward(&p, forward == TRAINING, saves, runs);
        return;
    }

    /* Running statistics mean nothing here, so either letter is taken for the saved ones. */
    if (saves || runs) {
        ek_driver_state(c, "centre = %s", statistic(&p, "saved_mean"));
        ek_driver_state(c, "factor = %s", statistic(&p, "saved_rstd"));
    } else {
        state_batch_statistics(&p);
    }
    write_backward(&p);
}

const ek_driver_base ek_driver_bnorm = {
    .name = "bnorm", .flags = flags, .flag_count = EK_COUNT(flags), .write = write_bnorm};
