/*
 * Puts work in order. It runs as soon as it is enqueued, unless it follows a collective that some
 * rank has yet to enqueue. Then it stays in the backlog, and no call blocks but one that waits.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/sim/hip/runtime.h"

/* With nothing enqueued for this long, the ranks that are awaited will never come. */
enum { PATIENCE_SECONDS = 30 };

static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

/* The null stream and the blocking streams of a device wait for each other. */
void ek_hip_stream_catch_up(ek_hip_stream *stream)
{
    if (stream->object.handle) {
        if (stream->is_blocking)
            ek_sim_clock_merge(&stream->now.clock, &ek_hip.null_streams[stream->device].now.clock);
        return;
    }
    for (ek_hip_object *object = ek_hip.objects; object; object = object->next) {
        const ek_hip_stream *other = (ek_hip_stream *)object;

        if (object->kind == EK_HIP_STREAM && other->is_blocking && other->device == stream->device)
            ek_sim_clock_merge(&stream->now.clock, &other->now.clock);
    }
}

/* Graphs on all devices share their numbers of streams. */
static bool awaits(const ek_sim_clock *clock, int device, const ek_hip_work *work)
{
    return ek_sim_clock_covers(clock, &work->moment) &&
           (work->device == device || work->moment.stream < EK_HIP_FIRST_GRAPH_STREAM);
}

/* Whether any work in the backlog, up to `end`, comes before such a point. */
static bool is_held_up(const ek_sim_clock *clock, int device, const ek_hip_work *end)
{
    for (const ek_hip_work *work = ek_hip.backlog; work != end; work = work->next)
        if (awaits(clock, device, work))
            return true;
    return false;
}

bool ek_hip_is_ready(const ek_hip_work *work)
{
    return !is_held_up(&work->moment.clock, work->device, work);
}

void ek_hip_backlog_remove(ek_hip_work *work)
{
    ek_hip_work **link = &ek_hip.backlog;

    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    free(work);
}

hipError_t ek_hip_perform(const ek_hip_work *work)
{
    /* One stream cannot race with itself, and watching is slow. */
    ek_sim_set_moment(ek_hip.sim,
                      ek_hip.stream_count || ek_hip.device_count > 1 ? &work->moment : NULL);
    return work->perform(work);
}

static void drain(void)
{
    for (ek_hip_work *work = ek_hip.backlog, *next; work; work = next) {
        next = work->next;
        if (!ek_hip_is_ready(work))
            continue;
        if (work->perform) {
            hipError_t error = ek_hip_perform(work);

            ek_hip.fault = error ? error : ek_hip.fault;
            ek_hip_backlog_remove(work);
        } else if (ek_hip_collective_try(work)) {
            next = ek_hip.backlog;
        }
    }
}

hipError_t ek_hip_submit(const ek_hip_work *work, int device, const ek_sim_moment *moment)
{
    ek_hip_work *copy = NULL, **end = &copy;

    EK_HIP_REQUIRE(ek_hip_work_append(&end, work), hipErrorOutOfMemory);
    copy->device = device;
    copy->moment = *moment;
    pthread_cond_broadcast(&progress);
    if (work->perform && !is_held_up(&moment->clock, device, NULL)) {
        hipError_t error = ek_hip_perform(copy);

        free(copy);
        return error;
    }
    for (end = &ek_hip.backlog; *end;)
        end = &(*end)->next;
    *end = copy;
    if (!work->perform)
        drain();
    return hipSuccess;
}

hipError_t ek_hip_wait(ek_sim_clock clock, int device, bool blocks)
{
    while (is_held_up(&clock, device, NULL)) {
        struct timespec deadline;

        if (!blocks)
            return hipErrorNotReady;

        uint64_t before = ek_hip.time;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += PATIENCE_SECONDS;
        if (pthread_cond_timedwait(&progress, &ek_hip.lock, &deadline) == ETIMEDOUT &&
            ek_hip.time == before) {
            (void)fputs("einkorn-sim: deadlock: a collective waits for a rank that does not come\n",
                        stderr);
            return ek_hip_note(hipErrorLaunchFailure);
        }
    }
    ek_sim_retire(ek_hip.sim, &clock);

    hipError_t fault = ek_hip.fault;
    ek_hip.fault = hipSuccess;
    return ek_hip_note(fault);
}

hipError_t ek_hip_wait_for_device(void)
{
    int device = ek_hip_device;

    return ek_hip_wait(ek_hip.enqueued[device], device, true);
}
