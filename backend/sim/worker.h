/* A host thread that runs workgroups, one at a time, and what a kernel's code asks of it. */
#ifndef EK_BACKEND_SIM_WORKER_H
#define EK_BACKEND_SIM_WORKER_H

#include <setjmp.h>
#include <string.h>

#include "backend/sim/kernel.h"

/*
 * Who touched LDS, and when: a time, which is a multiple of EK_SIM_MAX_BLOCK, plus a work-item's
 * number. Time only grows, so nothing is cleared between workgroups.
 */
typedef uint64_t ek_sim_stamp;

typedef struct ek_sim_cell {
    ek_sim_stamp writer, reader;
} ek_sim_cell;

/* The writer of what an asynchronous copy has yet to deliver. */
#define EK_SIM_IN_FLIGHT UINT64_MAX

enum { EK_SIM_COPY_BYTES = 16, EK_SIM_MAX_COPIES = 1024 };

typedef struct ek_sim_copy {
    uint32_t address, group;
} ek_sim_copy;

/* One lane's copies in flight, oldest first. */
typedef struct ek_sim_copies {
    uint32_t count, groups; /* groups that it has committed */
    ek_sim_copy items[EK_SIM_MAX_COPIES];
} ek_sim_copies;

/* One lane's share of a memory instruction. */
typedef struct ek_sim_touch {
    const ek_sim_access *access;
    uint64_t visit; /* how often the lane had made this access since its last stop */
    uint64_t address;
    unsigned lane;
} ek_sim_touch;

struct ek_sim_worker {
    const ek_sim_kernel *kernel;
    uint32_t group[3];
    unsigned block_size;
    char *frames, *lds;
    size_t frame_stride;

    /* The wave that is running, and its lane that is. Only the last wave can be short of lanes. */
    unsigned wave, lane_count, lane;
    char *wave_frames;

    /* When the workgroup began, passed a barrier, turned to this wave, and that passed its own. */
    ek_sim_stamp group_time, barrier_time, wave_time, now;
    ek_sim_cell *cells;
    ek_sim_copies *copies; /* by work-item, if the kernel makes any */

    /* A read of unwritten LDS waits for the next barrier: it may yet turn out to be a race. */
    bool has_suspicion;
    ek_sim_message fault;
    ek_sim_status status;
    jmp_buf escape;

    bool counts;
    ek_sim_counters counters;
    ek_sim_touch *touches;
    size_t touch_count, touch_capacity;
};

static inline char *ek_sim_frame(const ek_sim_worker *w, unsigned lane)
{
    return w->wave_frames + lane * w->frame_stride;
}

static inline uint32_t ek_sim_word(const ek_sim_worker *w, unsigned lane, uint32_t offset)
{
    uint32_t word;

    memcpy(&word, ek_sim_frame(w, lane) + offset, sizeof word);
    return word;
}

/* The running lane's. */
static inline ek_sim_stamp ek_sim_stamp_now(const ek_sim_worker *w)
{
    return w->now + (ek_sim_stamp)w->wave * w->kernel->architecture->wave + w->lane;
}

/* Says what the running lane did wrong, and abandons the workgroup. */
_Noreturn void ek_sim_fault(ek_sim_worker *w, const char *format, ...) EK_PRINTF(2, 3);
_Noreturn void ek_sim_abandon(ek_sim_worker *w, ek_sim_status status);

/* The same text, but the lane goes on. Later faults may be its effects, so it outranks them. */
void ek_sim_suspect(ek_sim_worker *w, const char *format, ...) EK_PRINTF(2, 3);

/* Called by a kernel's code: checks an access, and returns the host address to use. */
void *ek_sim_reach(ek_sim_worker *w, const ek_sim_access *access, uint64_t address);

/* Called by a kernel's code before what would crash the host. */
void ek_sim_forbid(ek_sim_worker *w, uint32_t happens, const char *deed);

/* Called by a kernel's code for cp.async, with its write and then its read. It pads with zeros. */
void ek_sim_copy_start(ek_sim_worker *w, const ek_sim_access accesses[2], uint64_t to,
                       uint64_t from, uint32_t bytes);
void ek_sim_copy_commit(ek_sim_worker *w);
void ek_sim_copy_wait(ek_sim_worker *w, uint32_t groups_left);

/* Drops those that the last workgroup never waited for. */
void ek_sim_copies_forget(ek_sim_worker *w);

/* Notes an access; when the wave has come to a stop, the notes become counts. */
void ek_sim_count_touch(ek_sim_worker *w, const ek_sim_access *access, uint64_t address);
void ek_sim_count_wave(ek_sim_worker *w);

ek_sim_operation ek_sim_multiply, ek_sim_permute, ek_sim_read_lane, ek_sim_read_first_lane,
    ek_sim_ballot;
ek_sim_operation ek_sim_multiply_warp, ek_sim_shuffle_butterfly, ek_sim_deal_matrices,
    ek_sim_deal_transposes;

#endif
