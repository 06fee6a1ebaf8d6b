/*
 * The GPU simulator: runs the kernels of a code object on the host, and checks what they do.
 *
 * A simulator is one device, and shares no state with any other. One thread uses it at a time.
 * Every call is synchronous. A call that fails leaves its reason in ek_sim_get_error().
 */
#ifndef EK_BACKEND_SIM_SIM_H
#define EK_BACKEND_SIM_SIM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ek_sim ek_sim;
typedef struct ek_sim_module ek_sim_module;
typedef struct ek_sim_function ek_sim_function;

typedef enum {
    EK_SIM_OK,
    EK_SIM_NO_MEMORY,
    EK_SIM_BAD_VALUE,       /* an unknown architecture or pointer; a grid out of range */
    EK_SIM_BAD_IMAGE,       /* no code object, or one with a kernel that cannot be simulated */
    EK_SIM_WRONG_TARGET,    /* a code object for another architecture */
    EK_SIM_NOT_FOUND,       /* no kernel of that name */
    EK_SIM_BLOCK_TOO_LARGE, /* for the kernel's own limit */
    EK_SIM_FAULT,           /* the kernel did something that is wrong on a GPU */
} ek_sim_status;

/* What one launch did. An "instruction" is one access of the kernel's IR, made by one wave. */
typedef struct {
    uint64_t matrix_instructions;
    uint64_t lds_instructions;
    uint64_t lds_conflicts;        /* cycles lost because lanes met in a bank */
    uint64_t global_bytes_fetched; /* whole cache lines that load instructions touched */
    uint64_t global_bytes_wasted;  /* bytes of those lines that no lane asked for */
} ek_sim_counters;

/* `architecture` is a name like "gfx942". With `threads` at 0, there is one for each core. */
ek_sim_status ek_sim_create(const char *architecture, int threads, ek_sim **sim);

/* Also frees the memory and the modules that are left. Accepts NULL. */
void ek_sim_destroy(ek_sim *sim);

/* Why the last failed call failed, on one line. Valid until the next call. */
const char *ek_sim_get_error(const ek_sim *sim);

/*
 * Device memory is host memory, so the caller copies in and out with memcpy(). It is aligned to
 * 256 bytes, and starts as 0xff bytes: NaN in most float types. Zero bytes give NULL.
 */
ek_sim_status ek_sim_allocate(ek_sim *sim, size_t size, void **memory);
ek_sim_status ek_sim_free(ek_sim *sim, void *memory);

/* The device has as much memory as the host. */
void ek_sim_get_memory(const ek_sim *sim, size_t *used, size_t *total);

/* How many bytes of its allocation lie at `address` and after it: 0 outside device memory. */
size_t ek_sim_bytes_at(const ek_sim *sim, const void *address);

/*
 * Loads a linked code object, which must outlive the module. For each kernel SYMBOL it holds the
 * kernel's bitcode in a dynamic symbol SYMBOL.sim. For an NVIDIA GPU the image is PTX, which holds
 * them in comments. Kernels are compiled when first launched.
 */
ek_sim_status ek_sim_load(ek_sim *sim, const void *image, ek_sim_module **module);
void ek_sim_unload(ek_sim *sim, ek_sim_module *module);

/* The function belongs to the module. */
ek_sim_status ek_sim_find(ek_sim *sim, ek_sim_module *module, const char *name,
                          ek_sim_function **function);

typedef struct {
    size_t size;
    bool is_pointer;
} ek_sim_parameter;

const ek_sim_parameter *ek_sim_get_parameters(const ek_sim_function *function, size_t *count);

size_t ek_sim_get_lds_bytes(const ek_sim_function *function);

/* Whether a launch of this shape would be accepted. */
ek_sim_status ek_sim_check_launch(ek_sim *sim, const ek_sim_function *function,
                                  const uint32_t grid[3], const uint32_t block[3]);

/*
 * Runs a kernel to its end, or to its first fault. `parameters` holds a pointer to each argument.
 * `counters` may be NULL: counting is slower.
 */
ek_sim_status ek_sim_launch(ek_sim *sim, ek_sim_function *function, const uint32_t grid[3],
                            const uint32_t block[3], void *const *parameters,
                            ek_sim_counters *counters);

/* ---- Streams. The caller keeps their clocks, and does their work in any order that they allow. */

enum { EK_SIM_MAX_STREAMS = 128 };

/* For each stream, the time of its latest work that is sure to be done. Times only grow. */
typedef struct ek_sim_clock {
    uint64_t times[EK_SIM_MAX_STREAMS];
} ek_sim_clock;

/* When a piece of work ends. Its own time is its stream's entry. */
typedef struct ek_sim_moment {
    unsigned stream;
    ek_sim_clock clock;
} ek_sim_moment;

static inline bool ek_sim_clock_covers(const ek_sim_clock *clock, const ek_sim_moment *moment)
{
    return clock->times[moment->stream] >= moment->clock.times[moment->stream];
}

static inline void ek_sim_clock_merge(ek_sim_clock *clock, const ek_sim_clock *other)
{
    for (int stream = 0; stream < EK_SIM_MAX_STREAMS; stream++)
        if (other->times[stream] > clock->times[stream])
            clock->times[stream] = other->times[stream];
}

/*
 * Dates the work that follows. It is a fault if that writes a byte which other work touches, or the
 * reverse, unless the moment covers the other. NULL, as at first, turns the check off.
 */
void ek_sim_set_moment(ek_sim *sim, const ek_sim_moment *moment);

/* Checks in the same way work that the caller does itself. Host memory is ignored. */
ek_sim_status ek_sim_check_call(ek_sim *sim, const char *call, const void *read, size_t read_size,
                                const void *written, size_t written_size);

/* The host has waited for all that `done` covers, or for everything if that is NULL. */
void ek_sim_retire(ek_sim *sim, const ek_sim_clock *done);

#endif
