/* The elaborator's errors, spelling suggestions and limits. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "frontend/ein/elaborator.h"

ek_loc ek_loc_at(const ek_elaborator *el, ek_place place)
{
    if (el->origin.source)
        return el->origin;
    return (ek_loc){el->frame->unit->source, el->frame->call, place.offset, place.line};
}

static const char *address_of(const ek_elaborator *el, ek_place place)
{
    return el->frame->unit->source->text + place.offset;
}

bool ek_is_reported(const ek_elaborator *el, ek_place place)
{
    return el->reader.stopped || ek_pointers_find(&el->reported, address_of(el, place));
}

bool ek_report(ek_elaborator *el, ek_place place, const char *format, ...)
{
    ek_text message = {.arena = el->arena};
    va_list arguments;

    if (ek_is_reported(el, place))
        return false;
    ek_pointers_put(el->arena, &el->reported, address_of(el, place), el);
    va_start(arguments, format);
    ek_text_vformat(&message, format, arguments);
    va_end(arguments);
    return ek_reader_report(&el->reader, ek_loc_at(el, place), ek_text_get(&message));
}

void ek_report_clash(ek_elaborator *el, ek_place place, const char *name, ek_loc earlier)
{
    if (ek_report(el, place, "'%s' is already defined", name))
        ek_note(el->cx, earlier, "the other '%s' is here", name);
}

enum { LONGEST_GUESS = 63 };

/* Insertions, deletions, changes and swaps of neighbours. A change of case is free. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][LONGEST_GUESS + 1] = {{0}}, a_length = strlen(a), b_length = strlen(b);

    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = EK_MIN(above[j - 1] + differ, EK_MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = EK_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void ek_guess_offer(ek_guess *guess, const char *name)
{
    size_t length = EK_MAX(strlen(guess->wrong), strlen(name));

    if (length > LONGEST_GUESS)
        return;
    size_t distance = edit_distance(guess->wrong, name);
    if (distance <= length / 3 && (!guess->best || distance < guess->distance)) {
        guess->best = name;
        guess->distance = distance;
    }
}

const char *ek_guess_text(ek_elaborator *el, const ek_guess *guess)
{
    return guess->best ? ek_arena_format(el->arena, "; did you mean '%s'?", guess->best) : "";
}

bool ek_nest(ek_elaborator *el, ek_place place, ek_nesting what)
{
    /* The parser bounds each expression; this bounds those of all open calls, and so the stack. */
    static const struct {
        const char *name;
        int limit;
    } limits[] = {
        [EK_NESTING_CALLS] = {"calls", EK_MAX_NESTING},
        [EK_NESTING_BLOCKS] = {"blocks", EK_MAX_NESTING},
        [EK_NESTING_IMPORTS] = {"imports", EK_MAX_NESTING},
        [EK_NESTING_EXPRESSIONS] = {"the expressions of all open calls", 4 * EK_MAX_NESTING},
    };

    if (el->nesting[what] == limits[what].limit) {
        ek_report(el, place, "%s nest too deeply: the limit on nesting is %d", limits[what].name,
                  limits[what].limit);
        el->reader.stopped = true;
    }
    if (el->reader.stopped)
        return false;
    el->nesting[what]++;
    return true;
}

void ek_unnest(ek_elaborator *el, ek_nesting what)
{
    el->nesting[what]--;
}

bool ek_can_afford(ek_elaborator *el, ek_place place, ek_work what, uint64_t amount)
{
    static const struct {
        const char *name;
        uint64_t per_node;
    } kinds[] = {
        [EK_WORK_NODES] = {"nodes", 1},
        [EK_WORK_CALLS] = {"inlined calls", 1},
        [EK_WORK_ITERATIONS] = {"loop iterations", EK_ITERATIONS_PER_NODE},
        [EK_WORK_STEPS] = {"steps of evaluation", EK_STEPS_PER_NODE},
        [EK_WORK_BYTES] = {"bytes of unrolled code", EK_BYTES_PER_NODE},
    };
    uint64_t limit = el->options->max_nodes ? el->options->max_nodes : EK_DEFAULT_MAX_NODES;

    /* A lower limit on nodes is no reason to refuse loops and calls that make few. */
    if (what != EK_WORK_NODES)
        limit = EK_MAX(limit, EK_DEFAULT_MAX_NODES);
    if (__builtin_mul_overflow(limit, kinds[what].per_node, &limit) || limit > INT64_MAX)
        limit = INT64_MAX;
    if (amount > limit - el->work[what]) {
        ek_report(el, place, "too many %s: the limit is %" PRIu64 "; --max-nodes raises it",
                  kinds[what].name, limit);
        el->reader.stopped = true;
        return false;
    }
    return true;
}

size_t ek_bytes_held(const ek_elaborator *el)
{
    return el->arena->bytes + el->m->arena.bytes + el->cx->arena.bytes + el->cx->scratch.bytes;
}

bool ek_has_room(ek_elaborator *el, ek_place place)
{
    return ek_can_afford(el, place, EK_WORK_BYTES, ek_bytes_held(el) - el->bytes_before);
}

bool ek_spend(ek_elaborator *el, ek_place place, ek_work what, uint64_t amount)
{
    if (!ek_can_afford(el, place, what, amount))
        return false;
    el->work[what] += amount;
    return true;
}
