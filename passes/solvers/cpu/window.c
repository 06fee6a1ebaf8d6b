/* Plans pools and depthwise convolutions: the window is unrolled, for several pixels at once. */
#include "passes/solvers/cpu/window.h"

#include <math.h>

#include "ir/graph/builder.h"

enum {
    MOST_TAPS = 64,
    MOST_STEPS = 256,        /* taps times pixels, which the code grows with */
    MOST_CHANNELS = 1 << 14, /* that the stack holds a padding pixel of */
    MAX_LANES = 16,
    STEP_CYCLES = 4
};

typedef struct replacement {
    const ek_expr *old, *by;
} replacement;

static const ek_expr *replace(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const replacement *r = user;

    (void)args;
    return e == r->old ? r->by : NULL;
}

/* The load, or the choice between it and a constant that its own guard makes. */
static const ek_expr *find_tap(ek_module *m, const ek_expr *term, ek_sliding *s)
{
    ek_exprs prims = {0};

    s->fill = ek_expr_number(m, s->image->dtype, 0);
    ek_expr_collect(&m->cx->scratch, term, EK_EXPR_PRIM, &prims);
    EK_EACH (e, &prims) {
        const ek_expr *const *args = (*e)->args;

        if ((*e)->prim == EK_PRIM_SELECT && args[0] == s->image->args[1] && args[1] == s->image &&
            args[2]->kind == EK_EXPR_CONSTANT) {
            s->fill = args[2];
            return *e;
        }
    }
    return s->image;
}

static bool lies_along_channels(ek_context *cx, const ek_sliding *s)
{
    const ek_size *offset = ek_expr_as_size(cx, s->image->args[0]);
    const ek_size *stride = offset ? ek_size_stride(cx, offset, (int)s->channel->value) : NULL;

    return stride && ek_size_is(stride, 1) && !(s->image->args[1]->indices & s->channel->indices) &&
           s->channel->extent->range.high <= MOST_CHANNELS;
}

const char *ek_sliding_find(const ek_kernel *k, ek_arena *arena, ek_sliding *s)
{
    const ek_sweep *first = k->sweeps.items;
    ek_module *m = k->m;
    ek_exprs loads = {0};

    if (k->sweeps.count != 2 || k->reduction_count != 1 || first->order != EK_ORDER_ANY ||
        first->stores.count || first[1].axes.count || k->rows.count < 2)
        return "not one reduction for each pixel and channel";
    if (!ek_size_is_constant(first->axes.points) || first->axes.points->value < 2 ||
        first->axes.points->value > MOST_TAPS)
        return "its window does not have from 2 to 64 points";

    const ek_expr *term = first->reductions.items->value;

    *s = (ek_sliding){.channel = k->rows.items[k->rows.count - 1],
                      .pixel = k->rows.items[k->rows.count - 2],
                      .sweep = *first};
    ek_expr_collect(&m->cx->scratch, term, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads) {
        if (!((*load)->indices & s->pixel->indices))
            continue;
        if (s->image)
            return "it reads several images";
        s->image = *load;
    }
    if (!s->image || !lies_along_channels(m->cx, s))
        return "it reads no image with the channels last";

    replacement tap = {find_tap(m, term, s), ek_expr_reduced(m, s->image->dtype, EK_WINDOW_TAP)};

    s->sweep.reductions.items = EK_COPY(arena, first->reductions.items, 1);
    s->sweep.reductions.items->value = ek_expr_rewrite(m, term, replace, &tap);
    return NULL;
}

const ek_expr *ek_sliding_load(const ek_kernel *k, const ek_sliding *s, int width, int which,
                               int64_t tap)
{
    ek_context *cx = k->m->cx;
    const ek_axes *window = &s->sweep.axes;
    const ek_size *by[EK_MAX_INDICES] = {0};
    const ek_size *first =
        ek_size_index(cx, (int)s->pixel->value, ek_size_affine(cx, s->pixel->extent, 1, 1 - width));

    by[s->pixel->value] = ek_size_affine(cx, first, 1, which);
    by[s->channel->value] = ek_size_constant(cx, 0);
    for (size_t i = window->count; i-- > 0; tap /= window->items[i]->extent->value)
        by[window->items[i]->value] = ek_size_constant(cx, tap % window->items[i]->extent->value);
    return ek_expr_substitute(k->m, s->image, by);
}

static const char *refuse(const ek_kernel *k, const ek_target *t)
{
    return t->cpu ? ek_sliding_find(k, &k->m->cx->scratch, &(ek_sliding){0}) : "not a CPU";
}

/* The totals take a quarter of the registers, and a row of the image up to half. */
static void space(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    int lanes = ek_cpu_lanes(t->cpu, k->sweeps.items->reductions.items->value->dtype);

    while (lanes > 1 && lanes > ek_axes_last_extent(k->m->cx, &k->rows)->range.low)
        lanes /= 2;
    for (int width = t->cpu->vector_registers / 4; width > 0; width--)
        EK_PUSH(arena, space, (ek_params){{lanes, width}});
}

static const char *check_params(const ek_sliding *s, int64_t lanes, int64_t width)
{
    if (lanes < 1 || lanes > MAX_LANES || (lanes & (lanes - 1)))
        return "lanes must be 1, 2, 4, 8 or 16";
    if (width < 1 || width > EK_MAX_WINDOW_WIDTH)
        return "width must be from 1 to 8";
    if (width * s->sweep.axes.points->value > MOST_STEPS)
        return "width times the window's points must not pass 256";
    if (lanes > 1 && lanes > s->channel->extent->range.low)
        return "there may be fewer channels than lanes";
    if (width > 1 && width > s->pixel->extent->range.low)
        return "a line may have fewer pixels than the width";
    return NULL;
}

/* For `width` pixels and all their channels. */
static double group_cycles(const ek_kernel *k, const ek_cpu *cpu, const ek_sliding *s, int lanes,
                           int width)
{
    ek_cpu_loop loop = {k, cpu, (int)s->channel->value, lanes};
    int64_t taps = s->sweep.axes.points->value;
    double loads = 0, guards = 0;
    ek_table seen = {0};

    /* The window's last axis shows what neighbours share. */
    int64_t line = ek_axes_last_extent(k->m->cx, &s->sweep.axes)->value;
    for (int64_t tap = 0; tap < line; tap++)
        for (int which = 0; which < width; which++) {
            const ek_expr *load = ek_sliding_load(k, s, width, which, tap);

            loads += ek_pointers_find(&seen, load) ? 0 : (double)taps / (double)line;
            ek_pointers_put(&k->m->cx->scratch, &seen, load, load);
        }
    if (!ek_expr_is_true(s->image->args[1]))
        guards = loads;

    double terms = (double)taps * fmax(width * ek_cpu_sweep_step(&loop, &s->sweep).full / 2, 1);
    double step = STEP_CYCLES + terms + loads / cpu->loads_per_cycle +
                  width * ek_cpu_sweep_step(&loop, &k->sweeps.items[1]).full;

    return guards + ceil(ek_size_typical(s->channel->extent) / lanes) * step;
}

static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const int64_t *values = solution->params.values;
    ek_sliding s;
    const char *fault = ek_sliding_find(k, &cx->scratch, &s);

    if (!fault)
        fault = check_params(&s, values[EK_WINDOW_LANES], values[EK_WINDOW_WIDTH]);
    if (fault)
        return fault;

    int lanes = (int)values[EK_WINDOW_LANES], width = (int)values[EK_WINDOW_WIDTH];
    const ek_size *lines = ek_size_constant(cx, 1);

    for (size_t i = 0; i + 2 < k->rows.count; i++)
        lines = ek_size_mul(cx, lines, k->rows.items[i]->extent);

    double groups = ek_size_typical(lines) * ceil(ek_size_typical(s.pixel->extent) / width);
    ek_cpu_work work = {
        .rows = k->rows.points,
        .each = s.sweep.axes.points,
        .pieces =
            ek_size_mul(cx, lines, ek_size_div(cx, s.pixel->extent, ek_size_constant(cx, width))),
        .cycles = groups * group_cycles(k, t->cpu, &s, lanes, width),
        .bytes = ek_kernel_bytes(k),
    };

    ek_cpu_add_stage(solution, k, t, NULL, &work);
    return NULL;
}

const ek_solver ek_solver_cpu_window = {
    .id = "cpu-window",
    .param_names = {"lanes", "width"},
    .refuse = refuse,
    .space = space,
    .plan = plan,
};
