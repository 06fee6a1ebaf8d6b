/* Finds pieces of work that touch the same bytes, with no wait to put them in order. */
#ifndef EK_BACKEND_SIM_HAZARDS_H
#define EK_BACKEND_SIM_HAZARDS_H

#include "backend/sim/message.h"

/* A bit for each byte of an allocation that the running kernel has read, and one for written. */
typedef struct ek_sim_marks {
    uint64_t *bits[2];
} ek_sim_marks;

/* Any thread may. */
static inline void ek_sim_mark(uint64_t *bits, uint64_t offset, uint64_t size)
{
    for (uint64_t end = offset + size, next; offset < end; offset = next) {
        next = EK_MIN(end, (offset | 63) + 1);

        uint64_t mask = UINT64_MAX >> (64 - (next - offset)) << offset % 64;
        if (~__atomic_load_n(&bits[offset / 64], __ATOMIC_RELAXED) & mask)
            __atomic_fetch_or(&bits[offset / 64], mask, __ATOMIC_RELAXED);
    }
}

typedef struct ek_sim_footprint ek_sim_footprint;

/* Work that the host has not waited for, latest first. Zeroed, it is empty. */
typedef struct ek_sim_history {
    ek_sim_footprint *latest;
} ek_sim_history;

/* NULL, here and below, stands for one that there was no memory for. */
ek_sim_footprint *ek_sim_footprint_create(const char *kind, const char *name,
                                          const ek_sim_moment *moment);

/* `base` is where the allocation starts. The second also clears the marks. */
void ek_sim_footprint_add(ek_sim_footprint *f, bool writes, uintptr_t base, size_t offset,
                          size_t size);
void ek_sim_footprint_collect(ek_sim_footprint *f, const ek_sim_marks *marks, uintptr_t base,
                              size_t size);

/* Takes the footprint, and checks it against those that its moment does not follow. */
ek_sim_status ek_sim_history_add(ek_sim_history *history, ek_sim_footprint *f,
                                 ek_sim_message *error);

/* Forgets what comes before `done`, or everything if that is NULL. */
void ek_sim_history_forget(ek_sim_history *history, const ek_sim_clock *done);

/* Its addresses may be given out again. */
void ek_sim_history_forget_allocation(ek_sim_history *history, uintptr_t base);

#endif
