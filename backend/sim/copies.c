/*
 * cp.async: copies to LDS that land at some time between their start and the wait for their group.
 * For all that time their bytes are in flight, and to touch them is a fault. At the wait they count
 * as written by the lane that waits, so any other lane still needs a barrier.
 */
#include <string.h>

#include "backend/sim/worker.h"

static ek_sim_copies *queue_of(const ek_sim_worker *w)
{
    return &w->copies[(size_t)w->wave * w->kernel->architecture->wave + w->lane];
}

static void mark(const ek_sim_worker *w, uint32_t address, ek_sim_stamp writer)
{
    unsigned shift = w->kernel->lds_cell_shift;

    for (uint32_t offset = 0; offset < EK_SIM_COPY_BYTES; offset += 1U << shift)
        w->cells[(address + offset) >> shift].writer = writer;
}

void ek_sim_copy_start(ek_sim_worker *w, const ek_sim_access accesses[2], uint64_t to,
                       uint64_t from, uint32_t bytes)
{
    ek_sim_copies *queue = queue_of(w);
    char *value = memset(ek_sim_frame(w, w->lane) + accesses[0].staged, 0, EK_SIM_COPY_BYTES);

    if (bytes != 0 && bytes != EK_SIM_COPY_BYTES)
        ek_sim_fault(w, "copies %u bytes, but only 0 and 16 can be simulated", bytes);
    if (queue->count == EK_SIM_MAX_COPIES)
        ek_sim_fault(w, "has more than %d copies in flight", EK_SIM_MAX_COPIES);
    if (bytes)
        memcpy(value, ek_sim_reach(w, &accesses[1], from), bytes);

    char *place = memcpy(ek_sim_reach(w, &accesses[0], to), value, EK_SIM_COPY_BYTES);
    uint32_t address = (uint32_t)(place - w->lds);

    mark(w, address, EK_SIM_IN_FLIGHT);
    queue->items[queue->count++] = (ek_sim_copy){address, queue->groups};
}

void ek_sim_copy_commit(ek_sim_worker *w)
{
    queue_of(w)->groups++;
}

void ek_sim_copy_wait(ek_sim_worker *w, uint32_t groups_left)
{
    ek_sim_copies *queue = queue_of(w);
    uint32_t landed = 0;

    while (landed < queue->count && queue->groups - queue->items[landed].group > groups_left)
        mark(w, queue->items[landed++].address, ek_sim_stamp_now(w));
    queue->count -= landed;
    memmove(queue->items, queue->items + landed, queue->count * sizeof *queue->items);
}

void ek_sim_copies_forget(ek_sim_worker *w)
{
    for (unsigned item = 0; w->copies && item < w->block_size; item++)
        for (ek_sim_copies *queue = &w->copies[item]; queue->count > 0;)
            mark(w, queue->items[--queue->count].address, 0);
}
