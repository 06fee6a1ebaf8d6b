/*
 * The state behind the HIP API: one simulator for the process, under one lock. Its devices differ
 * only in their streams. See queue.c for when work runs.
 */
#ifndef EK_BACKEND_SIM_HIP_RUNTIME_H
#define EK_BACKEND_SIM_HIP_RUNTIME_H

#include <pthread.h>
#include <time.h>

#include "backend/sim/architecture.h"
#include "backend/sim/hip/hip_runtime_api.h"
#include "backend/sim/sim.h"

enum { EK_HIP_MAX_CAPTURED_STREAMS = 64, EK_HIP_MAX_DEVICES = 16 };

/* The simulator's streams: the null ones, then created ones, then a graph's. Numbers wrap round. */
enum { EK_HIP_FIRST_GRAPH_STREAM = EK_SIM_MAX_STREAMS - EK_HIP_MAX_CAPTURED_STREAMS };

typedef enum {
    EK_HIP_MODULE,
    EK_HIP_FUNCTION,
    EK_HIP_STREAM,
    EK_HIP_EVENT,
    EK_HIP_GRAPH,
    EK_HIP_EXECUTABLE,
    EK_HIP_COMMUNICATOR,
} ek_hip_kind;

/* What every object starts with. A handle is a serial number, so a stale one is always caught. */
typedef struct ek_hip_object {
    struct ek_hip_object *next;
    ek_hip_kind kind;
    void *handle;
} ek_hip_object;

/* For each stream of a capture, the number of its latest work that comes before some point. */
typedef struct ek_hip_clock {
    size_t counts[EK_HIP_MAX_CAPTURED_STREAMS];
} ek_hip_clock;

/* One rank's call. */
typedef struct ek_hip_collective {
    const struct ek_rccl_kind *kind;
    uint64_t group;
    int rank, ranks;
    const void *sent;
    void *received;
    size_t count;
    int type;
} ek_hip_collective;

/* A launch, a copy, a fill or a collective. It holds no pointer into itself, so memcpy() copies it.
 */
typedef struct ek_hip_work ek_hip_work;

struct ek_hip_work {
    ek_hip_work *next;

    int device; /* once it is submitted, as is the moment */
    ek_sim_moment moment;
    size_t position; /* in a graph, as are the counts */
    ek_hip_clock captured;

    hipError_t (*perform)(const ek_hip_work *work); /* NULL for a collective */
    union {
        struct {
            void *to;
            const void *from;
            size_t size;
            hipMemcpyKind kind;
            int byte;
        } memory;
        struct {
            hipFunction_t function;
            uint32_t grid[3], block[3];
        } launch;
        ek_hip_collective collective;
    };
    size_t argument_count;
    uint64_t arguments[];
};

typedef struct ek_hip_capture {
    hipStreamCaptureMode mode;
    pthread_t thread;
    bool is_spoilt;
    size_t stream_count; /* the first is where it began */
    size_t work_count;
    ek_hip_clock total;
    ek_hip_work *first, **end;
} ek_hip_capture;

typedef struct ek_hip_stream {
    ek_hip_object object;
    int device;
    bool is_blocking;
    ek_sim_moment now; /* of its latest work, and what it has waited for since */

    ek_hip_capture *capture;
    size_t position; /* among the capture's streams */
    ek_hip_clock clock;
} ek_hip_stream;

typedef struct ek_hip_event {
    ek_hip_object object;
    bool is_timed, is_recorded;
    struct timespec time;
    int device;
    ek_sim_clock done;
    ek_hip_capture *capture; /* that it was last recorded in, while that lasts */
    ek_hip_clock clock;
} ek_hip_event;

typedef struct ek_hip_runtime {
    pthread_mutex_t lock;
    const ek_sim_architecture *architecture;
    ek_sim *sim;
    ek_hip_object *objects;
    hipError_t fault; /* of a launch, until a synchronisation has returned it too */

    int device_count;
    ek_hip_stream null_streams[EK_HIP_MAX_DEVICES];
    ek_sim_clock enqueued[EK_HIP_MAX_DEVICES]; /* all of each device's work */
    uint64_t time, stream_count; /* pieces of work, and streams that have been created */
    ek_hip_work *backlog;
} ek_hip_runtime;

extern ek_hip_runtime ek_hip;
extern _Thread_local int ek_hip_device; /* the current one */

/* Opens an API call: holds the lock until the call returns. The first call makes the device. */
#define EK_HIP_ENTER()                                                       \
    __attribute__((cleanup(ek_hip_leave))) bool has_device = ek_hip_enter(); \
    EK_HIP_REQUIRE(has_device, hipErrorNoDevice)

#define EK_HIP_REQUIRE(condition, error) \
    do {                                 \
        if (!(condition))                \
            return ek_hip_note(error);   \
    } while (0)

#define EK_HIP_TRY(call)                            \
    do {                                            \
        hipError_t tried = (call);                  \
        EK_HIP_REQUIRE(tried == hipSuccess, tried); \
    } while (0)

/* Makes the device, unless that has been tried: of the usual kind, if the environment names none.
 */
void ek_hip_open(const char *usual);

bool ek_hip_enter(void);
void ek_hip_leave(const bool *has_device);

/* Returns `error`, and keeps a failure for hipGetLastError(). */
hipError_t ek_hip_note(hipError_t error);

/* The same for the simulator's status. What an error code cannot say goes to stderr. */
hipError_t ek_hip_convert(ek_sim_status status);

/* A zeroed object with a new handle, or NULL. */
void *ek_hip_object_create(ek_hip_kind kind, size_t size);
void *ek_hip_object_find(ek_hip_kind kind, const void *handle);
void ek_hip_object_destroy(ek_hip_object *object);

/* NULL for a bad handle. The null stream and its aliases are one for each device, never captured.
 */
ek_hip_stream *ek_hip_stream_find(hipStream_t handle);

/* Adds a copy at the end of a list, and moves the end. */
bool ek_hip_work_append(ek_hip_work ***end, const ek_hip_work *work);

/* Submits the work, or adds a copy of it to the stream's capture. */
hipError_t ek_hip_enqueue(hipStream_t handle, const ek_hip_work *work);

/* The most lenient captures that a call cannot be made during. */
typedef enum {
    EK_HIP_DURING_GLOBAL,
    EK_HIP_DURING_STRICT, /* those too that are local to this thread */
    EK_HIP_DURING_ANY,
} ek_hip_ban;

/* Spoils the captures that ban a call, and says whether there were any. */
bool ek_hip_spoil_captures(ek_hip_ban ban);

/* Ends a capture for all its streams and events, and frees it. */
void ek_hip_capture_destroy(ek_hip_capture *capture);

/* Sets the most shared memory that a launch of an NVIDIA kernel may ask for. */
hipError_t ek_hip_allow_shared_bytes(hipFunction_t function, unsigned bytes);

/* queue.c */

/* Adds the waits that need no event. */
void ek_hip_stream_catch_up(ek_hip_stream *stream);

/* Performs the work now if it can, and else keeps a copy. */
hipError_t ek_hip_submit(const ek_hip_work *work, int device, const ek_sim_moment *moment);
hipError_t ek_hip_perform(const ek_hip_work *work);

/* Of work in the backlog. */
bool ek_hip_is_ready(const ek_hip_work *work);
void ek_hip_backlog_remove(ek_hip_work *work);

/* These return any fault since the last. They let go of the lock, so objects may then be gone. */
hipError_t ek_hip_wait(ek_sim_clock clock, int device, bool blocks);
hipError_t ek_hip_wait_for_device(void);

/* rccl/collectives.c. If every rank is ready, does the collective and removes all their work. */
bool ek_hip_collective_try(const ek_hip_work *one);

#endif
