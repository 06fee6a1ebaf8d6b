/* The edits of `einkorn reduce` that work on any text, whether or not it loads. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "reduce.h"

typedef size_t piece_length(const char *at, const char *end);

static size_t line_length(const char *at, const char *end)
{
    const char *stop = memchr(at, '\n', (size_t)(end - at));

    return (size_t)((stop ? stop + 1 : end) - at);
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c & 0x80;
}

/* With the spaces before it. */
static size_t token_length(const char *at, const char *end)
{
    const char *stop = at;

    while (stop + 1 < end && *stop == ' ')
        stop++;
    if (is_in_word(*stop++))
        while (stop < end && is_in_word(*stop))
            stop++;
    return (size_t)(stop - at);
}

static const char *skip(piece_length *length, const char *at, const char *end, size_t count)
{
    for (; count && at < end; count--)
        at += length(at, end);
    return at;
}

static size_t count_pieces(piece_length *length, const char *at, const char *end)
{
    size_t count = 0;

    for (; at < end; count++)
        at += length(at, end);
    return count;
}

static void put(const char *from, const char *to, FILE *out)
{
    fwrite(from, 1, (size_t)(to - from), out);
}

/* Halves, then quarters, down to single lines. */
bool ek_cli_drop_lines(const ek_cli_source *source, size_t way, FILE *smaller)
{
    const char *start = source->bytes, *end = start + source->size;
    size_t lines = count_pieces(line_length, start, end);

    for (size_t run = (lines + 1) / 2; run; run = run > 1 ? (run + 1) / 2 : 0) {
        size_t runs = (lines + run - 1) / run;

        if (way < runs) {
            const char *cut = skip(line_length, start, end, way * run);

            put(start, cut, smaller);
            put(skip(line_length, cut, end, run), end, smaller);
            return true;
        }
        way -= runs;
    }
    return false;
}

static int nesting_change(const char *from, const char *to)
{
    int change = 0;

    for (; from < to; from++)
        change += *from && strchr("([{", *from) ? 1 : *from && strchr(")]}", *from) ? -1 : 0;
    return change;
}

/* A run of tokens, longest first. If it opens a bracket, the one that closes that goes too. */
bool ek_cli_drop_tokens(const ek_cli_source *source, size_t way, FILE *smaller)
{
    enum { LONGEST_RUN = 16 };
    const char *start = source->bytes, *end = start + source->size;
    const char *cut = skip(token_length, start, end, way / LONGEST_RUN);
    const char *rest = skip(token_length, cut, end, LONGEST_RUN - way % LONGEST_RUN), *close = rest;
    int open = nesting_change(cut, rest);

    if (open != 0 && open != 1)
        return cut < end;
    for (int depth = open; depth && close < end; close++)
        depth += nesting_change(close, close + 1);
    put(start, cut, smaller);
    if (close > rest)
        put(rest, close - 1, smaller);
    put(close, end, smaller);
    return cut < end;
}

/* A whole number that is no part of a name or of a real. A range's dots may touch it. */
static bool read_number(const ek_cli_source *source, const char *at, uint64_t *number, char **stop)
{
    bool after_range = at - source->bytes >= 2 && strncmp(at - 2, "..", 2) == 0;

    if (!isdigit((unsigned char)*at) || (at > source->bytes && is_in_word(at[-1]) && !after_range))
        return false;
    *number = strtoull(at, stop, 10);
    return !is_in_word(**stop) || strncmp(*stop, "..", 2) == 0;
}

/* Sizes must agree, so a number changes first wherever it occurs, and then in one place. */
bool ek_cli_lower_numbers(const ek_cli_source *source, size_t way, FILE *smaller)
{
    enum { VALUES = 3, WAYS = 2 * VALUES };
    const char *end = source->bytes + source->size, *chosen = source->bytes;
    uint64_t old = 0, number;
    char *stop;

    for (size_t passed = 0; chosen < end; chosen++)
        if (read_number(source, chosen, &old, &stop) && passed++ == way / WAYS)
            break;
    if (chosen == end || old <= 1)
        return chosen < end;

    const uint64_t lower[VALUES] = {1, old / 2, old - 1};
    for (const char *at = source->bytes; at < end;)
        if ((at == chosen || way % WAYS < VALUES) && read_number(source, at, &number, &stop) &&
            number == old) {
            fprintf(smaller, "%" PRIu64, lower[way % VALUES]);
            at = stop;
        } else {
            fputc(*at++, smaller);
        }
    return true;
}
