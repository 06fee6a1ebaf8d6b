/* The `pool` bases, forward and backward. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "frontend/miopen/graph.h"

/* The extents come first. Unlike a convolution's, the stride along h is `-v`. */
/* clang-format off */
static const ek_driver_flag flags[] = {
    {'n', "batchsize", "100"},     {'c', "in_channels", "3"},
    {'D', "in_d", "32"},           {'H', "in_h", "32"},           {'W', "in_w", "32"},
    {'Z', "win_d", "3"},           {'y', "win_h", "3"},           {'x', "win_w", "3"},
    {'s', "pool_stride_d", "1"},   {'v', "pool_stride_h", "1"},   {'u', "pool_stride_w", "1"},
    {'o', "pad_d", "0"},           {'p', "pad_h", "0"},           {'q', "pad_w", "0"},
    {0, "input", NULL},            {'d', "spatial_dim", "2"},     {'m', "mode", "max"},
    {'F', "forw", "0"},            {'z', "pad_mode", "default"},  {'r', "pad_val", NULL},
    {'M', "index_position", NULL}, {'I', "index_type", NULL},     {'P', "print", NULL},
};
/* clang-format on */

enum { MAXIMUM, AVERAGE, AVERAGE_WITH_PADDING };

typedef struct problem {
    ek_driver_command *c;
    int mode, rank; /* spatial */
    ek_driver_window windows[3];
    ek_driver_tensor x, y;
} problem;

/* Reads positive numbers joined by `x`, and returns how many. */
static int take_numbers(const char **text, int64_t *numbers, int64_t most)
{
    int count = 0;

    for (const char *at = *text; count < EK_DRIVER_MOST_AXES; at = *text + 1) {
        char *end;

        numbers[count] = strtoll(at, &end, 10);
        if (numbers[count] < 1 || numbers[count] > most)
            break;
        count++;
        *text = end;
        if (*end != 'x')
            break;
    }
    return count;
}

/* Whether the strides are those of some order of the axes with no gaps, which it then sets. */
static bool order_by_strides(ek_driver_tensor *t, const int64_t *strides)
{
    for (int axis = 0; axis < t->rank; axis++) {
        int place = 0;
        double dense = 1;

        for (int other = 0; other < t->rank; other++) {
            if (strides[other] > strides[axis] || (strides[other] == strides[axis] && other < axis))
                place++;
            else if (other != axis)
                dense *= (double)t->extents[other];
        }
        if (t->extents[axis] > 1 && (double)strides[axis] != dense)
            return false;
        t->order[place] = axis;
    }
    return true;
}

/* "NxCxHxW", then perhaps a comma and a layout or strides. */
static void read_descriptor(ek_driver_command *c, ek_driver_tensor *t)
{
    const char *whole = ek_driver_text(c, "input"), *text = whole;
    int64_t strides[EK_DRIVER_MOST_AXES];

    t->rank = take_numbers(&text, t->extents, INT32_MAX);
    if (t->rank < 4 || (*text && *text != ',')) {
        ek_driver_refuse(c, "input",
                         "--input is '%s', but must start with 4 or 5 extents, as in 8x64x56x56",
                         whole);
        return;
    }
    text += *text == ',';
    if (isalpha((unsigned char)*text)) {
        ek_driver_layout(c, t, "input", text);
    } else if (*text && (take_numbers(&text, strides, INT64_MAX) != t->rank || *text ||
                         !order_by_strides(t, strides))) {
        ek_driver_refuse(c, "input", "the strides in '%s' are not those of a dense tensor", whole);
    }
}

static void read_tensors(problem *p)
{
    ek_driver_command *c = p->c;
    bool deep = ek_driver_integer(c, "spatial_dim", 2, 3) == 3;

    p->x.dtype = c->dtype;
    if (ek_driver_has(c, "input"))
        read_descriptor(c, &p->x);
    else
        for (int i = 0; i < EK_DRIVER_MOST_AXES; i++)
            if (deep || flags[i].letter != 'D')
                p->x.extents[p->x.rank++] = ek_driver_extent(c, flags[i].name);

    p->y = p->x;
    p->rank = p->x.rank - 2;
    for (int i = 0; i < p->rank; i++) {
        ek_driver_window *w = &p->windows[i];

        *w = (ek_driver_window){
            .letter = "dhw"[3 - p->rank + i], .wide = p->x.extents[i + 2], .dilation = 1};
        w->taps = ek_driver_integer(c, ek_driver_axis_flag(c, "win", w), 1, UINT16_MAX);
        w->stride = ek_driver_extent(c, ek_driver_axis_flag(c, "pool_stride", w));
        w->pad = ek_driver_integer(c, ek_driver_axis_flag(c, "pad", w), 0, w->taps - 1);
        ek_driver_slide(c, w, true);
        p->y.extents[i + 2] = w->narrow;
    }
}

static const char *each(const problem *p, const char *pattern, const char *separator)
{
    return ek_driver_each(p->c, p->windows, p->rank, pattern, separator);
}

static void state_forward(const problem *p)
{
    static const char *const endings[] = {"", ", count_pad=false", ", count_pad=true"};

    ek_driver_state(p->c, "image = %s", ek_driver_input(p->c, "x", &p->x));
    ek_driver_state(p->c, "pooled = %s_pool(image, window=[%s], stride=[%s], pad=[%s]%s)",
                    p->mode == MAXIMUM ? "max" : "avg", each(p, "$t", ", "), each(p, "$s", ", "),
                    each(p, "$p", ", "), endings[p->mode]);
}

/* A tap's number in its window, row-major, from an expression for its place along each axis. */
static const char *tap_number(const problem *p, const char *place)
{
    return ek_arena_format(p->c->arena, "%.*s0%s", p->rank, "(((",
                           each(p, ek_arena_format(p->c->arena, " * $t + %s)", place), ""));
}

/* A window whose maximum is NaN gets a number that no tap has. */
static void state_first_maximum(const problem *p)
{
    const char *outputs = each(p, "o@", ", ");
    int64_t taps = (int64_t)ek_driver_taps(p->windows, p->rank);

    ek_driver_state(p->c,
                    "first[n, c, %s] = %s(min[%s](select((image[n, c, %s] else nan) == "
                    "pooled[n, c, %s], %s, %" PRId64 ")))",
                    outputs, taps <= INT8_MAX ? "i8" : "i64", each(p, "f@ < $t", ", "),
                    each(p, "$s * o@ + f@ - $p", ", "), outputs, tap_number(p, "f@"), taps);
}

/*
 * Each element gathers from the windows that cover it: window `(i + pad) // stride - j` has it as
 * tap `(i + pad) % stride + stride * j`. Among equal maxima, the first takes the whole gradient.
 */
static void write_backward(const problem *p)
{
    ek_driver_command *c = p->c;
    const char *outputs = each(p, "o@", ", "), *window = each(p, "(@ + $p) // $s - j@", ", ");
    const char *counts = each(p, "(@ + $p) % $s + $s * j@ < $t", " and ");

    ek_driver_state(c, "share = f32(%s)", ek_driver_input(c, "dy", &p->y));
    if (p->mode == MAXIMUM) {
        state_first_maximum(p);
        counts = ek_arena_format(c->arena, "%s and i64(first[n, c, %s] else -1) == %s", counts,
                                 window, tap_number(p, "(@ + $p) % $s + $s * j@"));
    } else {
        const char *taps = p->mode == AVERAGE
                               ? "f32(minimum($s * o@ + $t - $p, $w) - maximum($s * o@ - $p, 0))"
                               : "$t.0";

        ek_driver_state(c, "share[n, c, %s] = share[n, c, %s] / (%s)", outputs, outputs,
                        each(p, taps, " * "));
    }
    ek_driver_state(c, "dx[n, c, %s] = sum[%s](select(%s, (share[n, c, %s] else 0), 0))",
                    each(p, "@ < $w", ", "), each(p, "j@ < ($t + $s - 1) // $s", ", "), counts,
                    window);
    ek_driver_result(c, "dx", &p->x, "%s(dx)", ek_dtype_name(c->dtype));
}

static void write_pool(ek_driver_command *c)
{
    problem p = {.c = c};
    int directions = ek_driver_directions(c, EK_FORWARD | EK_BACKWARD_DATA);

    p.mode = ek_driver_choice(c, "mode", (const char *[]){"max", "avg", "avg_in", NULL});
    read_tensors(&p);
    if (c->fault.text)
        return;
    if (directions & EK_FORWARD || p.mode == MAXIMUM)
        state_forward(&p);
    if (directions & EK_FORWARD)
        ek_driver_result(c, "y", &p.y, "pooled");
    if (directions & EK_BACKWARD_DATA)
        write_backward(&p);
    ek_driver_count_terms(c, &p.x, ek_driver_taps(p.windows, p.rank));
    ek_driver_count_terms(c, &p.y, ek_driver_taps(p.windows, p.rank));
}

const ek_driver_base ek_driver_pool = {
    .name = "pool", .flags = flags, .flag_count = EK_COUNT(flags), .write = write_pool};
