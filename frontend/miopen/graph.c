/* Writes a command's inputs, statements and results as `.ein` text. */
#include "frontend/miopen/graph.h"

#include <inttypes.h>
#include <string.h>

/* No GPU holds more, and sums of a few such sizes stay far from overflow. */
static const double most_elements = 0x1p48, most_terms = 0x1p60;

const char *ek_driver_axis_flag(ek_driver_command *c, const char *stem, const ek_driver_window *w)
{
    return ek_arena_format(c->arena, "%s_%c", stem, w->letter);
}

void ek_driver_slide(ek_driver_command *c, ek_driver_window *w, bool repads)
{
    enum { AS_GIVEN, SAME, VALID };
    int mode = ek_driver_choice(c, "pad_mode", (const char *[]){"default", "same", "valid", NULL});
    int64_t span = w->dilation * (w->taps - 1) + 1;

    /* Both sides get the same, so "same" may give one output fewer than TensorFlow does. */
    if (repads && mode != AS_GIVEN)
        w->pad = mode == SAME ? EK_MAX(span - 1 - (w->wide - 1) % w->stride, 0) / 2 : 0;

    int64_t padded = w->wide + 2 * w->pad;
    if (span > padded)
        ek_driver_refuse(c, NULL,
                         "the output is empty: along %c the window spans %" PRId64
                         ", and the padded input %" PRId64,
                         w->letter, span, padded);
    w->narrow = EK_MAX(padded - span, 0) / w->stride + 1;
}

double ek_driver_taps(const ek_driver_window *windows, int count)
{
    double taps = 1;

    for (int i = 0; i < count; i++)
        taps *= (double)windows[i].taps;
    return taps;
}

void ek_driver_layout(ek_driver_command *c, ek_driver_tensor *t, const char *flag,
                      const char *layout)
{
    const char *letters = t->rank == 5 ? "NCDHW" : "NCHW";

    for (int axis = 0; layout && axis < t->rank; axis++) {
        const char *place = strchr(layout, letters[axis]);

        if (!place || strlen(layout) != strlen(letters)) {
            ek_driver_refuse(c, flag, "the layout '%s' is not an order of the letters %s", layout,
                             letters);
            memset(t->order, 0, sizeof t->order);
            return;
        }
        t->order[place - layout] = axis;
    }
}

const char *ek_driver_list(ek_driver_command *c, const int64_t *values, int count)
{
    ek_text list = {.arena = c->arena};

    ek_text_put(&list, "[");
    for (int i = 0; i < count; i++)
        ek_text_format(&list, "%s%" PRId64, i ? ", " : "", values[i]);
    ek_text_put(&list, "]");
    return ek_text_get(&list);
}

static double elements_of(const ek_driver_tensor *t)
{
    double elements = 1;

    for (int axis = 0; axis < t->rank; axis++)
        elements *= (double)t->extents[axis];
    return elements;
}

void ek_driver_count_terms(ek_driver_command *c, const ek_driver_tensor *t, double each)
{
    if (elements_of(t) * each > most_terms)
        ek_driver_refuse(c, NULL, "it has %.3g terms, which is past the limit of 2^60",
                         elements_of(t) * each);
}

/* A tensor with its channels' vector as axis 2, and the way from that to how it is stored. */
typedef struct storage {
    int rank;
    int64_t split[EK_DRIVER_MOST_AXES + 1], stored[EK_DRIVER_MOST_AXES + 1];
    int64_t to_stored[EK_DRIVER_MOST_AXES + 1], from_stored[EK_DRIVER_MOST_AXES + 1];
    bool packed, permuted;
} storage;

static storage storage_of(ek_driver_command *c, const char *name, const ek_driver_tensor *t)
{
    storage s = {.packed = t->vector > 1, .rank = t->rank + (t->vector > 1)};

    for (int at = 0; at < t->rank; at++) {
        int axis = t->order[0] == t->order[1] ? at : t->order[at];

        s.to_stored[at] = axis + (s.packed && axis > 1);
        s.split[s.to_stored[at]] = t->extents[axis] / (s.packed && axis == 1 ? t->vector : 1);
    }
    if (s.packed) {
        s.to_stored[t->rank] = 2;
        s.split[2] = t->vector;
        if (t->extents[1] % t->vector)
            ek_driver_refuse(c, NULL,
                             "the %" PRId64 " channels of %s do not fill vectors of %" PRId64,
                             t->extents[1], name, t->vector);
    }
    for (int at = 0; at < s.rank; at++) {
        s.stored[at] = s.split[s.to_stored[at]];
        s.from_stored[s.to_stored[at]] = at;
        s.permuted |= s.to_stored[at] != at;
    }
    if (elements_of(t) > most_elements)
        ek_driver_refuse(c, NULL, "%s would be %s, which is past the limit of 2^48 elements", name,
                         ek_driver_list(c, t->extents, t->rank));
    return s;
}

static void declare(ek_driver_command *c, ek_text *ports, const char *name, ek_dtype dtype,
                    const storage *s)
{
    ek_text_format(ports, "%s%s: %s%s", ports->length ? ", " : "", name, ek_dtype_name(dtype),
                   ek_driver_list(c, s->stored, s->rank));
}

static const char *view(ek_driver_command *c, const char *op, const char *value,
                        const char *keyword, const int64_t *list, int count)
{
    return ek_arena_format(c->arena, "%s(%s, %s%s)", op, value, keyword,
                           ek_driver_list(c, list, count));
}

const char *ek_driver_input(ek_driver_command *c, const char *name, const ek_driver_tensor *t)
{
    storage s = storage_of(c, name, t);
    const char *value = name;

    declare(c, &c->inputs, name, t->dtype, &s);
    if (s.permuted)
        value = view(c, "transpose", value, "perm=", s.from_stored, s.rank);
    return s.packed ? view(c, "reshape", value, "", t->extents, t->rank) : value;
}

void ek_driver_result(ek_driver_command *c, const char *name, const ek_driver_tensor *t,
                      const char *format, ...)
{
    storage s = storage_of(c, name, t);
    ek_text text = {.arena = c->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&text, format, arguments);
    va_end(arguments);

    const char *value = ek_text_get(&text);
    if (s.packed)
        value = view(c, "reshape", value, "", s.split, s.rank);
    if (s.permuted)
        value = view(c, "transpose", value, "perm=", s.to_stored, s.rank);
    declare(c, &c->results, name, t->dtype, &s);
    if (strcmp(name, value) != 0)
        ek_driver_state(c, "%s = %s", name, value);
}

void ek_driver_blend(ek_driver_command *c, const char *name, const char *earlier,
                     const ek_driver_tensor *t, const char *value)
{
    double alpha = ek_driver_real(c, "alpha"), beta = ek_driver_real(c, "beta");

    if (alpha != 1)
        value = ek_arena_format(c->arena, "%.17e * %s", alpha, value);
    if (beta != 0)
        value = ek_arena_format(c->arena, "%s + %.17e * %s", value, beta,
                                ek_driver_input(c, earlier, t));
    ek_driver_result(c, name, t, "%s", value);
}

void ek_driver_state(ek_driver_command *c, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&c->body, format, arguments);
    va_end(arguments);
    ek_text_put(&c->body, ";\n");
}

const char *ek_driver_each(ek_driver_command *c, const ek_driver_window *windows, int count,
                           const char *pattern, const char *separator)
{
    static const char initials[] = "wntspd";
    ek_text text = {.arena = c->arena};

    for (const ek_driver_window *w = windows; w < windows + count; w++) {
        const int64_t fields[] = {w->wide, w->narrow, w->taps, w->stride, w->pad, w->dilation};

        ek_text_put(&text, w > windows ? separator : "");
        for (const char *at = pattern; *at; at++) {
            if (*at == '$')
                ek_text_format(&text, "%" PRId64, fields[strchr(initials, *++at) - initials]);
            else
                ek_text_append(&text, *at == '@' ? &w->letter : at, 1);
        }
    }
    return ek_text_get(&text);
}
