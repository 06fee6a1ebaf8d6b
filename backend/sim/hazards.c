/*
 * Work runs in the order that it comes, so a missing wait never changes a result here. Instead each
 * piece leaves a footprint, exact to the byte, which is compared with those that could overlap it.
 */
#include "backend/sim/hazards.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_HISTORY = 4096, READ = 0, WRITTEN };

typedef struct span {
    uintptr_t base, start, stop;
} span;

typedef EK_LIST(span) spans;

struct ek_sim_footprint {
    ek_sim_footprint *earlier;
    char name[160];
    ek_sim_moment moment;
    spans touched[2];
    bool is_incomplete;
};

ek_sim_footprint *ek_sim_footprint_create(const char *kind, const char *name,
                                          const ek_sim_moment *moment)
{
    ek_sim_footprint *f = calloc(1, sizeof *f);

    if (f) {
        (void)snprintf(f->name, sizeof f->name, "%s '%s'", kind, name);
        f->moment = *moment;
    }
    return f;
}

static void destroy(ek_sim_footprint *f)
{
    free(f->touched[READ].items);
    free(f->touched[WRITTEN].items);
    free(f);
}

void ek_sim_footprint_add(ek_sim_footprint *f, bool writes, uintptr_t base, size_t offset,
                          size_t size)
{
    if (!f || !size)
        return;

    spans *list = &f->touched[writes];
    if (list->count && list->items[list->count - 1].stop == base + offset) {
        list->items[list->count - 1].stop += size;
        return;
    }
    if (list->count == list->capacity) {
        span *grown = reallocarray(list->items, 2 * list->capacity + 8, sizeof *grown);

        f->is_incomplete |= !grown;
        if (!grown)
            return;
        list->items = grown;
        list->capacity = 2 * list->capacity + 8;
    }
    list->items[list->count++] = (span){base, base + offset, base + offset + size};
}

void ek_sim_footprint_collect(ek_sim_footprint *f, const ek_sim_marks *marks, uintptr_t base,
                              size_t size)
{
    for (int writes = READ; writes <= WRITTEN; writes++)
        for (size_t word = 0; word * 64 < size; word++)
            for (uint64_t *bits = &marks->bits[writes][word]; *bits;) {
                uint64_t run = *bits & ~(*bits + (*bits & -*bits)); /* the lowest ones in a row */

                ek_sim_footprint_add(f, writes, base, word * 64 + (size_t)__builtin_ctzll(run),
                                     (size_t)__builtin_popcountll(run));
                *bits ^= run;
            }
}

static int lowest_first(const void *a, const void *b)
{
    const span *x = a, *y = b;

    return (x->start > y->start) - (x->start < y->start);
}

/* The offset in its allocation of a byte that both have, or SIZE_MAX. */
static size_t find_overlap(const spans *a, const spans *b)
{
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        const span *x = &a->items[i], *y = &b->items[j];

        if (x->stop <= y->start)
            i++;
        else if (y->stop <= x->start)
            j++;
        else
            return EK_MAX(x->start, y->start) - x->base;
    }
    return SIZE_MAX;
}

static ek_sim_status compare(const ek_sim_footprint *f, const ek_sim_footprint *past,
                             ek_sim_message *error)
{
    static const struct {
        int now, then;
        const char *deed, *past_deed;
    } hazards[] = {{READ, WRITTEN, "reads", "wrote"},
                   {WRITTEN, WRITTEN, "writes", "wrote"},
                   {WRITTEN, READ, "writes", "read"}};

    for (size_t i = 0; i < EK_COUNT(hazards); i++) {
        size_t offset = find_overlap(&f->touched[hazards[i].now], &past->touched[hazards[i].then]);

        if (offset != SIZE_MAX)
            return ek_sim_fail(error, EK_SIM_FAULT,
                               "missing stream wait: %s %s offset %zu of an allocation, which %s "
                               "%s on another stream",
                               f->name, hazards[i].deed, offset, past->name, hazards[i].past_deed);
    }
    return EK_SIM_OK;
}

ek_sim_status ek_sim_history_add(ek_sim_history *history, ek_sim_footprint *f,
                                 ek_sim_message *error)
{
    ek_sim_status status = EK_SIM_OK;
    size_t length = 0;

    if (!f || f->is_incomplete)
        status =
            ek_sim_fail(error, EK_SIM_NO_MEMORY, "out of memory checking the order of streams");
    if (!f)
        return status;
    for (int writes = READ; writes <= WRITTEN; writes++)
        if (f->touched[writes].count)
            qsort(f->touched[writes].items, f->touched[writes].count, sizeof(span), lowest_first);
    f->earlier = history->latest;
    history->latest = f;
    for (ek_sim_footprint *past = f->earlier; past; past = past->earlier) {
        if (status == EK_SIM_OK && !ek_sim_clock_covers(&f->moment.clock, &past->moment))
            status = compare(f, past, error);
        if (++length == LONGEST_HISTORY) {
            ek_sim_history_forget(&(ek_sim_history){past->earlier}, NULL);
            past->earlier = NULL;
        }
    }
    return status;
}

void ek_sim_history_forget(ek_sim_history *history, const ek_sim_clock *done)
{
    for (ek_sim_footprint **link = &history->latest, *f; (f = *link);) {
        if (done && !ek_sim_clock_covers(done, &f->moment)) {
            link = &f->earlier;
            continue;
        }
        *link = f->earlier;
        destroy(f);
    }
}

void ek_sim_history_forget_allocation(ek_sim_history *history, uintptr_t base)
{
    for (ek_sim_footprint *f = history->latest; f; f = f->earlier)
        for (spans *list = f->touched; list < f->touched + EK_COUNT(f->touched); list++) {
            size_t kept = 0;

            EK_EACH (each, list)
                if (each->base != base)
                    list->items[kept++] = *each;
            list->count = kept;
        }
}
