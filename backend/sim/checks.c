/* Checks each memory access: its bounds, its alignment and, in LDS, what came before it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "backend/sim/worker.h"

EK_PRINTF(2, 0) static void describe(ek_sim_worker *w, const char *format, va_list arguments)
{
    char deed[sizeof w->fault.text / 2];

    if (w->has_suspicion)
        return;
    vsnprintf(deed, sizeof deed, format, arguments);
    ek_sim_fail(&w->fault, EK_SIM_FAULT,
                "kernel '%s', workgroup (%u, %u, %u), wave %u, lane %u: %s", w->kernel->name,
                w->group[0], w->group[1], w->group[2], w->wave, w->lane, deed);
}

void ek_sim_abandon(ek_sim_worker *w, ek_sim_status status)
{
    w->status = status;
    longjmp(w->escape, 1);
}

void ek_sim_fault(ek_sim_worker *w, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    describe(w, format, arguments);
    va_end(arguments);
    ek_sim_abandon(w, EK_SIM_FAULT);
}

void ek_sim_suspect(ek_sim_worker *w, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    describe(w, format, arguments);
    va_end(arguments);
    w->has_suspicion = true;
}

void ek_sim_forbid(ek_sim_worker *w, uint32_t happens, const char *deed)
{
    if (happens)
        ek_sim_fault(w, "%s", deed);
}

static bool holds(const ek_sim_region *region, uint64_t address, uint64_t size)
{
    return size <= region->size && address - region->start <= region->size - size;
}

/* The region that an access is meant for. If its pointer does not say, the nearest. */
static const ek_sim_region *region_of(const ek_sim_kernel *kernel, const ek_sim_access *access,
                                      uint64_t address)
{
    const ek_sim_region *nearest = access->region;
    uint64_t least = UINT64_MAX;

    for (size_t i = 0; !access->region && i < kernel->region_count; i++) {
        const ek_sim_region *region = &kernel->regions[i];
        uint64_t end = region->start + region->size;
        uint64_t distance = address < region->start ? region->start - address
                            : address < end         ? 0
                                                    : address - end + 1;

        /* Arguments may share an allocation, and not all of them be read-only. */
        bool is_better = distance < least || (distance == least && !region->is_read_only);

        if (region->space == access->space && region->size > 0 && is_better) {
            nearest = region;
            least = distance;
        }
    }
    return nearest;
}

typedef struct {
    char text[192];
} phrase;

/* Addresses are given as offsets, which mean something to the reader and never vary. */
static phrase name_access(const ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    const ek_sim_region *region = region_of(w->kernel, access, address);
    phrase named;

    snprintf(named.text, sizeof named.text, "%s %u byte%s at offset %" PRId64 " of %s",
             access->writes ? "writes" : "reads", access->size, access->size == 1 ? "" : "s",
             (int64_t)(address - (region ? region->start : 0)), region ? region->name : "memory");
    return named;
}

__attribute__((cold, noinline)) static _Noreturn void
refuse(ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    const ek_sim_region *region = region_of(w->kernel, access, address);
    phrase named = name_access(w, access, address);

    if (!region || (region->size == 0 && region->space == EK_SIM_GLOBAL))
        ek_sim_fault(w, "out of bounds: %s, which is not device memory", named.text);
    if (!holds(region, address, access->size))
        ek_sim_fault(w, "out of bounds: %s, which has %" PRIu64 " bytes", named.text, region->size);
    if (access->writes && region->is_read_only)
        ek_sim_fault(w, "%s, which is read-only", named.text);
    ek_sim_fault(w, "misaligned: %s, but promises an alignment of %u", named.text,
                 access->alignment);
}

__attribute__((cold, noinline)) static _Noreturn void
report_race(ek_sim_worker *w, const ek_sim_access *access, uint64_t address, ek_sim_stamp other,
            const char *deed)
{
    unsigned item = other % EK_SIM_MAX_BLOCK, wave = w->kernel->architecture->wave;

    w->has_suspicion = false;
    if (other == EK_SIM_IN_FLIGHT)
        ek_sim_fault(w, "missing wait: %s, where a copy is still in flight",
                     name_access(w, access, address).text);
    ek_sim_fault(w, "missing barrier: %s, which wave %u, lane %u %s since the last one",
                 name_access(w, access, address).text, item / wave, item % wave, deed);
}

__attribute__((cold, noinline)) static void
report_unwritten(ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    if (!w->has_suspicion)
        ek_sim_suspect(w, "unwritten LDS: %s", name_access(w, access, address).text);
}

/* Whether no barrier separates an earlier access from the lane that is running. */
static bool races(const ek_sim_worker *w, ek_sim_stamp earlier, ek_sim_stamp mine)
{
    return earlier >= w->barrier_time && earlier != mine &&
           (earlier < w->wave_time || earlier >= w->now);
}

static void track_read(ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    unsigned shift = w->kernel->lds_cell_shift;
    ek_sim_cell *cell = &w->cells[address >> shift], *end = cell + (access->size >> shift);
    ek_sim_stamp mine = ek_sim_stamp_now(w);

    for (; cell < end; cell++) {
        if (cell->writer < w->group_time)
            report_unwritten(w, access, address);
        if (races(w, cell->writer, mine))
            report_race(w, access, address, cell->writer, "wrote");
        /* One reader is enough to remember, if it is the one that a write would race with. */
        if (!races(w, cell->reader, mine))
            cell->reader = mine;
    }
}

static void track_write(ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    unsigned shift = w->kernel->lds_cell_shift;
    const char *value = ek_sim_frame(w, w->lane) + access->staged;
    ek_sim_stamp mine = ek_sim_stamp_now(w);

    for (uint32_t offset = 0; offset < access->size; offset += 1U << shift) {
        ek_sim_cell *cell = &w->cells[(address + offset) >> shift];

        if (races(w, cell->writer, mine)) {
            /* Lanes may store the same value in any order. */
            if (cell->writer == EK_SIM_IN_FLIGHT ||
                memcmp(w->lds + address + offset, value + offset, (size_t)1 << shift) != 0)
                report_race(w, access, address, cell->writer, "wrote");
        } else if (races(w, cell->reader, mine)) {
            report_race(w, access, address, cell->reader, "read");
        }
        cell->writer = mine;
    }
}

void *ek_sim_reach(ek_sim_worker *w, const ek_sim_access *access, uint64_t address)
{
    /* On the GPU these pointers have 32 bits, and their arithmetic wraps. */
    if (access->space != EK_SIM_GLOBAL)
        address = (uint64_t)(int64_t)(int32_t)address;

    const ek_sim_region *region =
        access->region ? access->region : region_of(w->kernel, access, address);

    if (!region || !holds(region, address, access->size) || address & (access->alignment - 1) ||
        (access->writes && region->is_read_only))
        refuse(w, access, address);
    if (access->space == EK_SIM_PRIVATE)
        return ek_sim_frame(w, w->lane) + address;
    if (w->counts)
        ek_sim_count_touch(w, access, address);
    if (region->marks.bits[access->writes])
        ek_sim_mark(region->marks.bits[access->writes], address - region->start, access->size);
    if (access->space == EK_SIM_GLOBAL)
        return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    if (access->writes)
        track_write(w, access, address);
    else
        track_read(w, access, address);
    return w->lds + address;
}
