/*
 * Runs a grid. Threads share out the workgroups. In a workgroup each wave runs up to the next
 * barrier in turn, and in a wave each lane runs up to the next stop.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "backend/sim/worker.h"

typedef struct {
    const ek_sim_kernel *kernel;
    const uint32_t *grid, *block;
    bool counts;
    atomic_uint_fast64_t next_group;

    /* Lowered to a group that fails, so that the first failure is reported on any schedule. */
    atomic_uint_fast64_t end_group;

    pthread_mutex_t reporting; /* guards the rest */
    ek_sim_status status;
    ek_sim_message *error;
    ek_sim_counters counters;
} launch;

static _Noreturn void report_divergence(ek_sim_worker *w, uint32_t mine, uint32_t theirs,
                                        const char *others)
{
    const ek_sim_stop *stops = w->kernel->stops;

    if (mine == 0)
        ek_sim_fault(w, "divergence: returns while %s waits at %s", others,
                     stops[theirs].intrinsic);
    if (theirs == 0)
        ek_sim_fault(w, "divergence: waits at %s, but %s has returned", stops[mine].intrinsic,
                     others);
    ek_sim_fault(w, "divergence: waits at %s, but %s waits elsewhere, at %s", stops[mine].intrinsic,
                 others, stops[theirs].intrinsic);
}

static ek_sim_stamp tick(ek_sim_worker *w)
{
    return w->now += EK_SIM_MAX_BLOCK;
}

static uint32_t run_lanes(ek_sim_worker *w, uint32_t from)
{
    uint32_t agreed = 0;

    for (w->lane = 0; w->lane < w->lane_count; w->lane++) {
        uint32_t reached = w->kernel->code(w, ek_sim_frame(w, w->lane), from);

        if (w->lane > 0 && reached != agreed)
            report_divergence(w, reached, agreed, "lane 0");
        agreed = reached;
    }
    w->lane = 0;
    ek_sim_count_wave(w);
    return agreed;
}

/* Returns the barrier that the wave comes to, or 0 at the kernel's end. */
static uint32_t run_wave(ek_sim_worker *w, uint32_t at)
{
    const ek_sim_kernel *kernel = w->kernel;
    unsigned first = w->wave * kernel->architecture->wave;

    w->lane_count = EK_MIN(kernel->architecture->wave, w->block_size - first);
    w->wave_frames = w->frames + first * w->frame_stride;
    w->wave_time = tick(w);
    while ((at = run_lanes(w, at)) != 0) {
        const ek_sim_stop *stop = &kernel->stops[at];
        const ek_sim_step *steps = &kernel->steps[stop->first_step];

        for (size_t i = 0; i < stop->step_count; i++)
            steps[i].run(w, &steps[i]);
        if (stop->order == EK_SIM_ORDERS_GROUP)
            break;
        if (stop->order == EK_SIM_ORDERS_WAVE)
            tick(w);
    }
    w->lane = 0;
    return at;
}

static void run_group(ek_sim_worker *w)
{
    uint32_t at = 0;

    ek_sim_copies_forget(w);
    w->group_time = tick(w);
    do {
        uint32_t agreed = 0;

        w->barrier_time = tick(w);
        for (w->wave = 0; w->wave * w->kernel->architecture->wave < w->block_size; w->wave++) {
            uint32_t reached = run_wave(w, at);

            if (w->wave > 0 && reached != agreed)
                report_divergence(w, reached, agreed, "wave 0");
            agreed = reached;
        }
        if (w->has_suspicion)
            ek_sim_abandon(w, EK_SIM_FAULT);
        at = agreed;
    } while (at != 0);
}

/* Apart from its caller, whose variables a jump would then leave undefined. */
__attribute__((noinline)) static void try_group(ek_sim_worker *w)
{
    if (setjmp(w->escape) == 0)
        run_group(w);
}

static char *allocate_unwritten(size_t size, size_t alignment)
{
    size_t rounded = (size / alignment + 1) * alignment;
    char *memory = aligned_alloc(alignment, rounded);

    return memory ? memset(memory, 0xff, rounded) : NULL;
}

static ek_sim_status equip(ek_sim_worker *w, const uint32_t block[3])
{
    const ek_sim_kernel *kernel = w->kernel;
    size_t alignment = kernel->frame_alignment;

    /* An odd multiple, so that one slot of all the frames does not crowd one set of the cache. */
    w->frame_stride = ((kernel->frame_size + alignment - 1) / alignment | 1) * alignment;
    w->block_size = block[0] * block[1] * block[2];
    w->frames = allocate_unwritten(w->block_size * w->frame_stride, alignment);
    w->lds = allocate_unwritten(kernel->lds_size, kernel->lds_alignment);
    w->cells = calloc((kernel->lds_size >> kernel->lds_cell_shift) + 1, sizeof *w->cells);
    w->copies = kernel->copies ? calloc(w->block_size, sizeof *w->copies) : NULL;
    if (!w->frames || !w->lds || !w->cells || (kernel->copies && !w->copies))
        return EK_SIM_NO_MEMORY;
    for (uint32_t i = 0; i < w->block_size; i++)
        *(ek_sim_lane *)(w->frames + i * w->frame_stride) = (ek_sim_lane){
            .item = {i % block[0], i / block[0] % block[1], i / block[0] / block[1]},
            .lanes_below = (UINT64_C(1) << i % kernel->architecture->wave) - 1,
        };
    return EK_SIM_OK;
}

static void report(launch *l, const ek_sim_worker *w, uint64_t group)
{
    l->counters.matrix_instructions += w->counters.matrix_instructions;
    l->counters.lds_instructions += w->counters.lds_instructions;
    l->counters.lds_conflicts += w->counters.lds_conflicts;
    l->counters.global_bytes_fetched += w->counters.global_bytes_fetched;
    l->counters.global_bytes_wasted += w->counters.global_bytes_wasted;
    if (w->status == EK_SIM_OK || group >= l->end_group)
        return;
    l->end_group = group;
    l->status = w->status;
    if (w->status == EK_SIM_FAULT)
        *l->error = w->fault;
    else
        ek_sim_fail(l->error, w->status, "out of memory running kernel '%s'", l->kernel->name);
}

static void *work(void *shared)
{
    launch *l = shared;
    ek_sim_worker w = {.kernel = l->kernel, .counts = l->counts};
    uint64_t group = 0;

    w.status = equip(&w, l->block);
    while (w.status == EK_SIM_OK && (group = l->next_group++) < l->end_group) {
        w.group[0] = (uint32_t)(group % l->grid[0]);
        w.group[1] = (uint32_t)(group / l->grid[0] % l->grid[1]);
        w.group[2] = (uint32_t)(group / l->grid[0] / l->grid[1]);
        try_group(&w);
    }
    pthread_mutex_lock(&l->reporting);
    report(l, &w, group);
    pthread_mutex_unlock(&l->reporting);
    free(w.frames);
    free(w.lds);
    free(w.cells);
    free(w.copies);
    free(w.touches);
    return NULL;
}

/* A thread that cannot start only costs time. */
static void work_together(launch *l, uint64_t threads)
{
    enum { MOST_HELPERS = 255 };
    pthread_t helpers[MOST_HELPERS];
    size_t count = 0;

    while (count + 1 < threads && count < MOST_HELPERS &&
           pthread_create(&helpers[count], NULL, work, l) == 0)
        count++;
    work(l);
    while (count)
        pthread_join(helpers[--count], NULL);
}

ek_sim_status ek_sim_kernel_run(const ek_sim_kernel *kernel, const uint32_t grid[3],
                                const uint32_t block[3], int threads, ek_sim_counters *counters,
                                ek_sim_message *error)
{
    uint64_t groups = (uint64_t)grid[0] * grid[1] * grid[2];
    launch l = {.kernel = kernel,
                .grid = grid,
                .block = block,
                .counts = counters != NULL,
                .end_group = groups,
                .reporting = PTHREAD_MUTEX_INITIALIZER,
                .error = error};
    cpu_set_t cores;

    if (threads <= 0)
        threads = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;

    /* For a workgroup or two, starting a thread takes longer than the work. */
    uint64_t useful = groups / 2;
    work_together(&l, useful < (uint64_t)threads ? useful : (uint64_t)threads);
    if (counters)
        *counters = l.counters;
    return l.status;
}
