/* Regroups the accesses of a wave's lanes into instructions, and counts what those cost. */
#include <stdlib.h>

#include "backend/sim/worker.h"

enum { BANK_BYTES = 4, MAX_BANKS = 64, WIDEST_LDS_ACCESS = 16 };

void ek_sim_count_touch(ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    if (access->space == EK_SIM_GLOBAL && access->writes)
        return;
    if (w->touch_count == w->touch_capacity) {
        size_t capacity = 2 * w->touch_capacity + 1024;
        ek_sim_touch *touches = realloc(w->touches, capacity * sizeof *touches);

        if (!touches)
            ek_sim_abandon(w, EK_SIM_NO_MEMORY);
        w->touches = touches;
        w->touch_capacity = capacity;
    }
    /* For now `visit` is only the order of arrival. */
    w->touches[w->touch_count] = (ek_sim_touch){access, w->touch_count, address, w->lane};
    w->touch_count++;
}

static int compare_touches(const void *left, const void *right)
{
    const ek_sim_touch *a = left, *b = right;

    if (a->access != b->access)
        return a->access < b->access ? -1 : 1;
    if (a->visit != b->visit)
        return a->visit < b->visit ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static unsigned phase_of(const ek_sim_architecture *architecture, unsigned lane, unsigned width,
                         bool writes)
{
    unsigned lanes = architecture->banks * BANK_BYTES / EK_MAX(width, (unsigned)BANK_BYTES);

    if (width == WIDEST_LDS_ACCESS && !writes)
        return lane / 32 * (32 / lanes) + architecture->wide_read_phases[lane % 32 / 4];
    return lane / lanes;
}

/* A phase takes a cycle for each distinct word in its busiest bank. Touches ascend by address. */
static void count_lds_piece(ek_sim_worker *w, const ek_sim_touch *touches, size_t count,
                            unsigned offset, unsigned width)
{
    const ek_sim_architecture *architecture = w->kernel->architecture;
    struct {
        uint64_t next_word;
        uint8_t words[MAX_BANKS], cycles;
    } phases[EK_SIM_MAX_WAVE / 8] = {0};

    for (const ek_sim_touch *touch = touches; touch < touches + count; touch++) {
        __auto_type phase =
            &phases[phase_of(architecture, touch->lane, width, touch->access->writes)];
        uint64_t first = (touch->address + offset) / BANK_BYTES;
        uint64_t last = (touch->address + offset + width - 1) / BANK_BYTES;

        for (uint64_t word = EK_MAX(first, phase->next_word); word <= last; word++) {
            uint8_t words = ++phase->words[word % architecture->banks];

            phase->cycles = EK_MAX(phase->cycles, words);
        }
        phase->next_word = last + 1;
    }
    for (size_t i = 0; i < EK_COUNT(phases); i++)
        w->counters.lds_conflicts += phases[i].cycles ? phases[i].cycles - 1U : 0;
    w->counters.lds_instructions++;
}

/* The code generator splits an access that is wider than an instruction, or than its alignment. */
static void count_lds(ek_sim_worker *w, const ek_sim_touch *touches, size_t count)
{
    const ek_sim_access *access = touches->access;
    unsigned width = EK_MIN(access->alignment, (unsigned)WIDEST_LDS_ACCESS);

    for (unsigned offset = 0; offset < access->size; offset += width) {
        while (width > access->size - offset)
            width /= 2;
        count_lds_piece(w, touches, count, offset, width);
    }
}

/* How many units of memory the touches, which ascend by address, cover between them. */
static uint64_t units_covered(const ek_sim_touch *touches, size_t count, unsigned unit)
{
    uint64_t covered = 0, next = 0;

    for (const ek_sim_touch *touch = touches; touch < touches + count; touch++) {
        uint64_t end = (touch->address + touch->access->size + unit - 1) / unit;

        covered += end - EK_MAX(touch->address / unit, next);
        next = end;
    }
    return covered;
}

static void count_global(ek_sim_worker *w, const ek_sim_touch *touches, size_t count)
{
    unsigned line = w->kernel->architecture->cache_line;
    uint64_t fetched = units_covered(touches, count, line) * line;

    w->counters.global_bytes_fetched += fetched;
    w->counters.global_bytes_wasted += fetched - units_covered(touches, count, 1);
}

void ek_sim_count_wave(ek_sim_worker *w)
{
    ek_sim_touch *touches = w->touches;
    size_t count = w->touch_count;

    if (count == 0)
        return;
    /* The nth time that each lane makes an access is taken to be one instruction. */
    qsort(touches, count, sizeof *touches, compare_touches);
    for (size_t i = 0; i < count; i++) {
        bool again = i > 0 && touches[i].access == touches[i - 1].access &&
                     touches[i].lane == touches[i - 1].lane;

        touches[i].visit = again ? touches[i - 1].visit + 1 : 0;
    }
    qsort(touches, count, sizeof *touches, compare_touches);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && touches[end].access == touches[first].access &&
               touches[end].visit == touches[first].visit)
            end++;
        if (touches[first].access->space == EK_SIM_LDS)
            count_lds(w, touches + first, end - first);
        else
            count_global(w, touches + first, end - first);
    }
    w->touch_count = 0;
}
