/* What an executor needs of the place where kernels run: a CPU, a GPU or the simulator. */
#ifndef EK_BACKEND_DEVICE_H
#define EK_BACKEND_DEVICE_H

#include <einkorn/runner.h>

#include "backend/compile/program.h"
#include "passes/api/options.h"

/* One argument of a kernel. */
typedef union ek_slot {
    void *pointer;
    int64_t dim;
} ek_slot;

/* A stage of a step, with its sizes known. No extent of its grid is 0. */
typedef struct ek_launch {
    const ek_step *step;
    size_t function; /* among the code's */
    uint32_t grid[3], block;
    const ek_slot *slots;
    void **parameters; /* the address of each slot */
} ek_launch;

typedef struct ek_device ek_device;

typedef struct ek_device_kind {
    const char *name;
    bool is_host;   /* its kernels read any memory of this process */
    bool is_mapped; /* this process can write its memory directly */
    bool simulated;

    ek_status (*load)(ek_device *device, const ek_code *code);

    /* Aligned to EK_BLOCK_ALIGNMENT. Sizes are never 0. */
    ek_status (*allocate)(ek_device *device, size_t size, void **memory);
    void (*release)(ek_device *device, void *memory, size_t size);

    /* For a device that is not mapped. */
    ek_status (*upload)(ek_device *device, void *to, const void *from, size_t size);
    ek_status (*download)(ek_device *device, void *to, const void *from, size_t size);

    /* Runs the launches in order, and waits for the last. */
    ek_status (*launch)(ek_device *device, const ek_launch *launches, size_t count);

    /*
     * Where there are streams: does a turn's waits, launches and record, and waits for nothing. The
     * streams and events are those of the plan that was loaded. `launch` waits for all streams.
     */
    ek_status (*enqueue)(ek_device *device, const ek_turn *turn, const ek_launch *launches,
                         size_t count);

    /* Runs one launch, and adds what it did to `counts`. NULL if the device cannot count. */
    ek_status (*count)(ek_device *device, const ek_launch *launch, ek_counts *counts);

    /* See ek_runner_measure_peaks(). NULL if the device has no probes. */
    ek_status (*measure)(ek_device *device, const ek_peaks **peaks);
} ek_device_kind;

/* The first member of each kind's own state. It lives in `arena`, and closes with it. */
struct ek_device {
    const ek_device_kind *kind;
    ek_arena *arena;
    const char *description;
};

/* The device that the options ask for. It lives in their arena. */
ek_status ek_device_open(const ek_options *options, const ek_target *target, ek_device **device);

/* Each gives NULL, and the reason, if there is no such device. */
ek_device *ek_cpu_device_open(ek_arena *arena, const ek_target *t, int threads, const char **why);
ek_device *ek_sim_device_open(ek_arena *arena, const ek_target *t, int threads, const char **why);
ek_device *ek_gpu_device_open(ek_arena *arena, const ek_target *t, size_t rank, const char **why);

/* Freed with `owner`, which the device must outlive. No bytes give NULL. */
ek_status ek_device_allocate(ek_device *device, ek_arena *owner, size_t size, void **memory);
ek_status ek_device_upload(ek_device *device, void *to, const void *from, size_t size);
ek_status ek_device_download(ek_device *device, void *to, const void *from, size_t size);

#endif
