/* A simulated device's allocations, and which of their bytes each piece of work touches. */
#include <stdlib.h>
#include <string.h>

#include "backend/sim/state.h"

enum { MEMORY_ALIGNMENT = 256 };

static void destroy_allocation(ek_sim_allocation *block)
{
    free(block->marks.bits[0]);
    free(block->start);
    free(block);
}

void ek_sim_memory_release(ek_sim *sim)
{
    for (ek_sim_allocation *block = LIST_FIRST(&sim->allocations), *next; block; block = next) {
        next = LIST_NEXT(block, link);
        destroy_allocation(block);
    }
    ek_sim_retire(sim, NULL);
}

ek_sim_status ek_sim_allocate(ek_sim *sim, size_t size, void **memory)
{
    *memory = NULL;
    if (size == 0)
        return EK_SIM_OK;

    ek_sim_allocation *block = calloc(1, sizeof *block);

    /* The byte to spare keeps one allocation's end from being the next one's start. */
    if (!block || size > sim->total_bytes - sim->used_bytes ||
        posix_memalign(&block->start, MEMORY_ALIGNMENT, size + 1) != 0) {
        free(block);
        return ek_sim_fail(&sim->error, EK_SIM_NO_MEMORY,
                           "cannot allocate %zu bytes of simulated device memory", size);
    }
    block->size = size;
    sim->used_bytes += size;
    LIST_INSERT_HEAD(&sim->allocations, block, link);
    *memory = memset(block->start, 0xff, size);
    return EK_SIM_OK;
}

/* A pointer just past an allocation still belongs to it. */
ek_sim_allocation *ek_sim_allocation_at(const ek_sim *sim, uint64_t address)
{
    ek_sim_allocation *block = LIST_FIRST(&sim->allocations);

    while (block && address - (uintptr_t)block->start > block->size)
        block = LIST_NEXT(block, link);
    return block;
}

ek_sim_status ek_sim_free(ek_sim *sim, void *memory)
{
    if (!memory)
        return EK_SIM_OK;

    ek_sim_allocation *block = ek_sim_allocation_at(sim, (uintptr_t)memory);

    if (!block || block->start != memory)
        return ek_sim_fail(&sim->error, EK_SIM_BAD_VALUE,
                           "cannot free %p: no allocation starts there", memory);
    sim->used_bytes -= block->size;
    ek_sim_history_forget_allocation(&sim->history, (uintptr_t)memory);
    LIST_REMOVE(block, link);
    destroy_allocation(block);
    return EK_SIM_OK;
}

void ek_sim_get_memory(const ek_sim *sim, size_t *used, size_t *total)
{
    *used = sim->used_bytes;
    *total = sim->total_bytes;
}

size_t ek_sim_bytes_at(const ek_sim *sim, const void *address)
{
    const ek_sim_allocation *block = ek_sim_allocation_at(sim, (uintptr_t)address);

    return block ? (uintptr_t)block->start + block->size - (uintptr_t)address : 0;
}

void ek_sim_set_moment(ek_sim *sim, const ek_sim_moment *moment)
{
    sim->is_dated = moment != NULL;
    if (moment)
        sim->moment = *moment;
}

void ek_sim_retire(ek_sim *sim, const ek_sim_clock *done)
{
    ek_sim_history_forget(&sim->history, done);
}

ek_sim_status ek_sim_check_call(ek_sim *sim, const char *call, const void *read, size_t read_size,
                                const void *written, size_t written_size)
{
    if (!sim->is_dated)
        return EK_SIM_OK;

    ek_sim_footprint *f = ek_sim_footprint_create("the call", call, &sim->moment);
    for (int writes = 0; writes < 2; writes++) {
        uintptr_t address = (uintptr_t)(writes ? written : read);
        const ek_sim_allocation *block = ek_sim_allocation_at(sim, address);

        if (block)
            ek_sim_footprint_add(f, writes, (uintptr_t)block->start,
                                 address - (uintptr_t)block->start,
                                 writes ? written_size : read_size);
    }
    return ek_sim_history_add(&sim->history, f, &sim->error);
}

bool ek_sim_start_marking(ek_sim_allocation *block)
{
    size_t words = block->size / 64 + 1;

    if (!block->marks.bits[0])
        block->marks.bits[0] = calloc(2 * words, sizeof(uint64_t));
    if (block->marks.bits[0])
        block->marks.bits[1] = block->marks.bits[0] + words;
    return block->is_marked = block->marks.bits[0] != NULL;
}

ek_sim_status ek_sim_check_marks(ek_sim *sim, const char *kernel, ek_sim_message *error)
{
    ek_sim_footprint *f = ek_sim_footprint_create("kernel", kernel, &sim->moment);

    for (ek_sim_allocation *block = LIST_FIRST(&sim->allocations); block;
         block = LIST_NEXT(block, link)) {
        if (block->is_marked)
            ek_sim_footprint_collect(f, &block->marks, (uintptr_t)block->start, block->size);
        block->is_marked = false;
    }
    return ek_sim_history_add(&sim->history, f, error);
}
