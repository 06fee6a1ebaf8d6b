/*
 * The strings of the fused form, which are in ISL's notation: `0 <= n < 4 and 0 <= c < 8` for an
 * instance, and `[ n, g*8 + c ]` for a projection. An instance must be a box.
 */
#include <inttypes.h>
#include <string.h>

#include "frontend/timeloop/reader.h"

typedef struct scanner {
    ek_timeloop_reader *r;
    const char *at;
    ek_loc loc;
} scanner;

/* `coefficient` times a dimension, or if that is -1 just the number. */
typedef struct monomial {
    int dimension;
    int64_t coefficient;
} monomial;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80);
}

static char peek(scanner *s)
{
    s->at += strspn(s->at, " \t\r\n");
    return *s->at;
}

static bool take(scanner *s, const char *token)
{
    size_t length = strlen(token);

    if (!peek(s) || strncmp(s->at, token, length) != 0 ||
        (is_letter(*token) && (is_letter(s->at[length]) || is_digit(s->at[length]))))
        return false;
    s->at += length;
    return true;
}

static ek_status refuse(scanner *s, const char *wanted)
{
    if (!peek(s))
        return ek_error(s->r->cx, s->loc, "expected %s at the end of this string", wanted);
    return ek_error(s->r->cx, s->loc, "expected %s at '%.*s'", wanted,
                    (int)EK_MIN(strcspn(s->at, " \r\n"), 80), s->at);
}

static ek_status refuse_size(scanner *s)
{
    return ek_error(s->r->cx, s->loc, "a number in this string passes the limit of 2^63");
}

/* A dimension, a number, a coefficient, a variable, or a template's `{NAME}`. */
static ek_status read_factor(scanner *s, monomial *factor)
{
    ek_timeloop_reader *r = s->r;
    bool is_placeholder = take(s, "{"), is_number = is_digit(peek(s));
    size_t length = 0;

    while (is_digit(s->at[length]) || (!is_number && is_letter(s->at[length])))
        length++;
    if (!length)
        return refuse(s, "a name or a number");

    const char *word = ek_arena_string(&r->cx->scratch, s->at, length);
    const int64_t *coefficient = ek_names_find(&r->coefficients, word);
    s->at += length;
    if (is_placeholder && !take(s, "}"))
        return refuse(s, "'}'");
    *factor = (monomial){is_placeholder ? -1 : ek_einsum_find_dimension(r->e, word),
                         coefficient ? *coefficient : 1};
    if (factor->dimension >= 0 || coefficient)
        return EK_OK;

    const char *what =
        is_placeholder ? ek_arena_format(&r->cx->scratch, "the template's placeholder {%s}", word)
                       : "a factor that is no dimension";
    return ek_timeloop_integer(r, word, s->loc, what, &factor->coefficient);
}

/* ISL also writes `8 * g` as `8g`. */
static ek_status read_monomial(scanner *s, bool is_negative, monomial *product)
{
    *product = (monomial){-1, is_negative != take(s, "-") ? -1 : 1};
    do {
        monomial factor = {0};

        EK_TRY(read_factor(s, &factor));
        if (factor.dimension >= 0 && product->dimension >= 0)
            return ek_error(s->r->cx, s->loc, "this string multiplies two dimensions");
        product->dimension = EK_MAX(product->dimension, factor.dimension);
        if (__builtin_mul_overflow(product->coefficient, factor.coefficient, &product->coefficient))
            return refuse_size(s);
    } while (is_letter(*s->at) || take(s, "*"));
    return EK_OK;
}

/* Dimensions count from 0 here, so where one starts elsewhere, that goes into the offset. */
static ek_status read_sum(scanner *s, const int64_t *starts, ek_projected_axis *sum)
{
    bool is_negative = false;

    do {
        monomial term;
        int64_t shift;

        EK_TRY(read_monomial(s, is_negative, &term));
        if (term.dimension >= 0)
            EK_TRY(ek_axis_add_term(&s->r->m->arena, sum,
                                    (ek_summand){(size_t)term.dimension, term.coefficient},
                                    s->loc));
        int64_t times = term.dimension < 0 ? 1 : starts ? starts[term.dimension] : 0;
        if (__builtin_mul_overflow(term.coefficient, times, &shift) ||
            __builtin_add_overflow(sum->offset, shift, &sum->offset))
            return refuse_size(s);
        is_negative = take(s, "-");
    } while (is_negative || take(s, "+"));
    return EK_OK;
}

ek_status ek_timeloop_read_subscripts(ek_timeloop_reader *r, const ek_yaml *projection,
                                      ek_projection *space)
{
    scanner s = {r, projection->text, projection->loc};

    if (!take(&s, "["))
        return refuse(&s, "'['");
    while (!take(&s, "]")) {
        ek_projected_axis *axis;

        if (space->axes.count && !take(&s, ","))
            return refuse(&s, "',' or ']'");
        EK_TRY(ek_projection_add_axis(&r->m->arena, space, &axis));
        EK_TRY(read_sum(&s, r->starts, axis));
    }
    return peek(&s) ? refuse(&s, "the end") : EK_OK;
}

/* Narrows the box so that `low + gap <= high`. */
static ek_status order(scanner *s, const ek_projected_axis *low, const ek_projected_axis *high,
                       int gap, ek_range *box)
{
    const ek_summand *term = low->terms.count ? low->terms.items : high->terms.items;
    int64_t room;

    if (low->terms.count + high->terms.count != 1 || term->coefficient != 1)
        return ek_error(s->r->cx, s->loc,
                        "the instance must be a box: compare one dimension with a number");
    if (__builtin_sub_overflow(high->offset, low->offset, &room) || room <= INT64_MIN + 1)
        return refuse_size(s);

    ek_range *range = &box[term->dimension];
    if (low->terms.count)
        range->high = EK_MIN(range->high, room - gap);
    else
        range->low = EK_MAX(range->low, gap - room);
    return EK_OK;
}

static ek_status read_chain(scanner *s, ek_range *box)
{
    static const struct {
        const char *token;
        bool rises, falls;
        int gap;
    } comparisons[] = {{"<=", true, false, 0},
                       {"<", true, false, 1},
                       {">=", false, true, 0},
                       {">", false, true, 1},
                       {"=", true, true, 0}};
    ek_projected_axis left = {0};

    EK_TRY(read_sum(s, NULL, &left));
    for (bool is_first = true;; is_first = false) {
        ek_projected_axis right = {0};
        size_t i = 0;

        while (i < EK_COUNT(comparisons) && !take(s, comparisons[i].token))
            i++;
        if (i == EK_COUNT(comparisons))
            return is_first ? refuse(s, "a comparison") : EK_OK;
        EK_TRY(read_sum(s, NULL, &right));
        if (comparisons[i].rises)
            EK_TRY(order(s, &left, &right, comparisons[i].gap, box));
        if (comparisons[i].falls)
            EK_TRY(order(s, &right, &left, comparisons[i].gap, box));
        left = right;
    }
}

ek_status ek_timeloop_read_box(ek_timeloop_reader *r, const ek_yaml *instance)
{
    scanner s = {r, instance->text, instance->loc};
    ek_range box[EK_MAX_DIMENSIONS];

    for (size_t i = 0; i < EK_COUNT(box); i++)
        box[i] = (ek_range){INT64_MIN, INT64_MAX};
    do
        EK_TRY(read_chain(&s, box));
    while (take(&s, "and"));
    if (peek(&s))
        return refuse(&s, "'and'");

    for (size_t i = 0; i < r->e->dimensions.count; i++) {
        bool is_bounded = box[i].low > INT64_MIN && box[i].high < INT64_MAX;
        int64_t count = 0;

        if (is_bounded && __builtin_sub_overflow(box[i].high + 1, box[i].low, &count))
            return refuse_size(&s);
        r->starts[i] = is_bounded ? box[i].low : 0;
        EK_TRY(ek_timeloop_bound(
            r, &r->e->dimensions.items[i],
            is_bounded ? ek_arena_format(&r->cx->scratch, "%" PRId64, count) : NULL, s.loc));
    }
    return EK_OK;
}
