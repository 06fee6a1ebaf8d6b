/* Matches a command's words to its base's flags, and reads their values. */
#include "frontend/miopen/command.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const ek_driver_base *const bases[] = {&ek_driver_conv, &ek_driver_gemm, &ek_driver_pool,
                                              &ek_driver_softmax, &ek_driver_bnorm};

/* MIOpen's 8-bit floats are gfx942's. "fp32" after another type is that of a norm's vectors. */
static const struct {
    const char *text;
    ek_dtype dtype;
} suffixes[] = {
    {"", EK_F32},           {"fp16", EK_F16}, {"bfp16", EK_BF16},     {"fp16fp32", EK_F16},
    {"bfp16fp32", EK_BF16}, {"int8", EK_I8},  {"fp8", EK_F8E4M3FNUZ}, {"bfp8", EK_F8E5M2FNUZ},
};

/* Every base has these. They say how to run the problem, not what it is. */
static const ek_driver_flag common_flags[] = {
    {'i', "iter", NULL}, {'V', "verify", NULL},   {'t', "time", NULL},
    {'w', "wall", NULL}, {'G', "gpualloc", NULL},
};

static const ek_driver_base *find_base(const char *name, ek_dtype *dtype)
{
    for (size_t i = 0; i < EK_COUNT(bases); i++) {
        size_t length = strlen(bases[i]->name);

        if (strncmp(name, bases[i]->name, length) != 0)
            continue;
        for (size_t j = 0; j < EK_COUNT(suffixes); j++)
            if (strcmp(name + length, suffixes[j].text) == 0) {
                *dtype = suffixes[j].dtype;
                return bases[i];
            }
    }
    return NULL;
}

bool ek_driver_knows(const char *name)
{
    ek_dtype dtype;

    return find_base(name, &dtype) != NULL;
}

static const ek_driver_flag *find_flag(const ek_driver_flag *flags, size_t count, const char *word)
{
    for (size_t i = 0; word[0] == '-' && word[1] && i < count; i++)
        if (word[1] == '-' ? strcmp(word + 2, flags[i].name) == 0
                           : word[1] == flags[i].letter && !word[2])
            return &flags[i];
    return NULL;
}

static size_t position_of(const ek_driver_command *c, const char *flag)
{
    size_t at = 0;

    while (at < c->base->flag_count && strcmp(c->base->flags[at].name, flag) != 0)
        at++;
    assert(at < c->base->flag_count);
    return at;
}

static void refuse_at(ek_driver_command *c, ek_loc loc, const char *reason)
{
    if (!c->fault.text)
        c->fault = (ek_driver_word){reason, loc};
}

void ek_driver_refuse(ek_driver_command *c, const char *flag, const char *format, ...)
{
    ek_text reason = {.arena = c->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&reason, format, arguments);
    va_end(arguments);
    refuse_at(c, flag && ek_driver_has(c, flag) ? c->values[position_of(c, flag)].loc : c->name.loc,
              ek_text_get(&reason));
}

void ek_driver_parse(ek_driver_command *c, const ek_driver_word *words, size_t count)
{
    const ek_driver_base *base = c->base = find_base(c->name.text, &c->dtype);

    if (!base) {
        ek_driver_refuse(c, NULL, "einkorn reads the bases conv, gemm, pool, softmax and bnorm");
        return;
    }
    assert(base->flag_count <= EK_DRIVER_MOST_FLAGS);
    if (ek_dtype_bytes(c->dtype) == 1 && !base->takes_8_bits)
        ek_driver_refuse(c, NULL, "%s has no 8-bit form", base->name);

    for (size_t i = 0; i < count; i += 2) {
        const char *word = words[i].text;
        const ek_driver_flag *flag = find_flag(base->flags, base->flag_count, word);

        if (!flag && !find_flag(common_flags, EK_COUNT(common_flags), word))
            refuse_at(c, words[i].loc,
                      ek_arena_format(c->arena, "'%s' is not a flag of %s", word, base->name));
        else if (i + 1 == count)
            refuse_at(c, words[i].loc, ek_arena_format(c->arena, "'%s' has no value", word));
        else if (flag)
            c->values[flag - base->flags] = words[i + 1];
    }
}

bool ek_driver_has(const ek_driver_command *c, const char *flag)
{
    return c->values[position_of(c, flag)].text != NULL;
}

const char *ek_driver_text(const ek_driver_command *c, const char *flag)
{
    size_t at = position_of(c, flag);

    return c->values[at].text ? c->values[at].text : c->base->flags[at].preset;
}

static void refuse_value(ek_driver_command *c, const char *flag, const char *wanted)
{
    ek_driver_refuse(c, flag, "--%s is '%s', but must be %s", flag, ek_driver_text(c, flag),
                     wanted);
}

int64_t ek_driver_integer(ek_driver_command *c, const char *flag, int64_t least, int64_t most)
{
    const char *text = ek_driver_text(c, flag);
    char *end;
    int64_t value = strtoll(text, &end, 10);

    if (end > text && !*end && value >= least && value <= most)
        return value;
    refuse_value(c, flag,
                 ek_arena_format(c->arena, "an integer from %" PRId64 " to %" PRId64, least, most));
    return least;
}

double ek_driver_real(ek_driver_command *c, const char *flag)
{
    const char *text = ek_driver_text(c, flag);
    char *end;
    double value = strtod(text, &end);

    if (end > text && !*end && isfinite(value))
        return value;
    refuse_value(c, flag, "a finite number");
    return 0;
}

int ek_driver_choice(ek_driver_command *c, const char *flag, const char *const *choices)
{
    const char *text = ek_driver_text(c, flag);
    ek_text wanted = {.arena = c->arena};

    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0)
            return i;
        ek_text_format(&wanted, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    refuse_value(c, flag, ek_text_get(&wanted));
    return 0;
}

int ek_driver_directions(ek_driver_command *c, int all)
{
    static const struct {
        const char *text;
        int direction;
    } calls[] = {{"BackwardWeights", EK_BACKWARD_WEIGHTS},
                 {"Backward", EK_BACKWARD_DATA},
                 {"Forward", EK_FORWARD}};
    int asked = (int)ek_driver_integer(c, "forw", 0, all);

    for (size_t i = 0; !asked && !ek_driver_has(c, "forw") && i < EK_COUNT(calls); i++)
        if (strstr(c->logger, calls[i].text))
            asked = calls[i].direction & all;
    return asked ? asked : all;
}
