/* Numbers, and the names that stand for them. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/timeloop/reader.h"

const char *ek_timeloop_define(ek_timeloop_reader *r, const char *name)
{
    for (size_t i = r->options->define_count; i--;) {
        const ek_define *define = &r->options->defines[i];

        if (strcmp(define->name, name) == 0) {
            ek_names_put(&r->cx->scratch, &r->used_defines, define->name, define);
            return define->value;
        }
    }
    return NULL;
}

ek_status ek_timeloop_check_defines(ek_timeloop_reader *r, ek_loc loc)
{
    for (size_t i = 0; i < r->options->define_count; i++)
        if (!ek_names_find(&r->used_defines, r->options->defines[i].name))
            return ek_error(r->cx, loc,
                            "-D %s names no dimension, coefficient or variable that is in use",
                            r->options->defines[i].name);
    return EK_OK;
}

static bool is_name(const char *text)
{
    return !strchr("+-.0123456789", *text);
}

/* Follows names until `text` is none. `name` is then the last of them, if there were any. */
static ek_status look_up(ek_timeloop_reader *r, const char *what, ek_loc *loc, const char **text,
                         const char **name)
{
    for (int depth = 0; is_name(*text); depth++) {
        const char *defined = ek_timeloop_define(r, *text);
        ek_yaml *variable;

        EK_TRY(ek_yaml_find(r->cx, r->variables, *text, &variable));
        if (!defined && !variable)
            return ek_error(r->cx, *loc,
                            "%s is '%s', which is neither a number nor in 'variables'; give it "
                            "with -D %s=VALUE",
                            what, *text, *text);
        if (depth == EK_MAX_NESTING)
            return ek_error(
                r->cx, *loc,
                "the variable '%s' is defined by itself, or past the limit on nesting, %d", *text,
                EK_MAX_NESTING);
        if (!defined) {
            EK_TRY(ek_yaml_expect(r->cx, variable, EK_YAML_SCALAR, what));
            *loc = variable->loc;
        }
        *name = *text;
        *text = defined ? defined : variable->text;
    }
    return EK_OK;
}

static ek_status parse_integer(ek_context *cx, const char *text, ek_loc loc, const char *what,
                               int64_t *value)
{
    char *end;

    errno = 0;
    *value = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (end == text || *end)
        return ek_error(cx, loc, "%s is '%s', which is not an integer", what, text);
    if (errno == ERANGE || *value == INT64_MIN || *value == INT64_MAX)
        return ek_error(cx, loc, "%s is %s, which is past the limit of 2^63", what, text);
    return EK_OK;
}

ek_status ek_timeloop_integer(ek_timeloop_reader *r, const char *text, ek_loc loc, const char *what,
                              int64_t *value)
{
    const char *name;

    EK_TRY(look_up(r, what, &loc, &text, &name));
    return parse_integer(r->cx, text, loc, what, value);
}

/* "8", "1..9" or "1..=8". */
static ek_status parse_range(ek_context *cx, const char *text, ek_loc loc, const char *what,
                             ek_range *range)
{
    const char *dots = strstr(text, "..");
    const char *low = dots ? ek_arena_string(&cx->scratch, text, (size_t)(dots - text)) : text;

    EK_TRY(parse_integer(cx, low, loc, what, &range->low));
    EK_TRY(parse_integer(cx, dots ? dots + 2 + (dots[2] == '=') : text, loc, what, &range->high));
    range->high -= dots && dots[2] != '=';
    if (range->low < 1 || range->high < range->low)
        return ek_error(cx, loc, "%s is %s, but a dimension needs at least one value", what, text);
    return EK_OK;
}

ek_status ek_timeloop_bound(ek_timeloop_reader *r, ek_dimension *d, const char *text, ek_loc loc)
{
    const char *what = ek_arena_format(&r->cx->scratch, "the bound of '%s'", d->name);
    const char *defined = ek_timeloop_define(r, d->name), *name = d->name;
    ek_range range;

    if (!defined && !text)
        return ek_error(r->cx, loc, "the dimension '%s' has no bound", d->name);
    text = defined ? defined : text;
    EK_TRY(look_up(r, what, &loc, &text, &name));
    EK_TRY(parse_range(r->cx, text, loc, what, &range));
    d->bound = range.low == range.high ? ek_size_constant(r->cx, range.low)
                                       : ek_size_dim(r->cx, name, range.low, range.high);

    const ek_size *earlier = ek_names_find(&r->dims, name);
    if (d->bound->kind != EK_SIZE_DIM || earlier == d->bound)
        return EK_OK;
    if (earlier)
        return ek_error(r->cx, loc, "'%s' has another range in an earlier problem", name);
    ek_names_put(&r->cx->scratch, &r->dims, d->bound->name, d->bound);
    EK_PUSH(&r->m->arena, &r->m->dims, d->bound);
    return EK_OK;
}

ek_status ek_timeloop_switch(ek_context *cx, const ek_yaml *node, const char *what, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    for (size_t i = 0; i < EK_COUNT(words); i++)
        if (strcasecmp(node->text, words[i]) == 0) {
            *value = i % 2;
            return EK_OK;
        }
    return ek_error(cx, node->loc, "%s must be true or false", what);
}
