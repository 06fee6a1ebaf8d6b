/* Streams and events. A wait only moves a clock, which the work that follows takes with it. */
#include "backend/sim/hip/runtime.h"
#include "ir/core/arena.h"

enum { LAST_RESERVED_STREAM = 2 /* hipStreamPerThread */ };

ek_hip_stream *ek_hip_stream_find(hipStream_t handle)
{
    if ((uintptr_t)handle <= LAST_RESERVED_STREAM)
        return &ek_hip.null_streams[ek_hip_device];
    return ek_hip_object_find(EK_HIP_STREAM, handle);
}

static hipError_t spoil(ek_hip_capture *capture, hipError_t error)
{
    capture->is_spoilt = true;
    return ek_hip_note(error);
}

/* One that no stream has, if there is one. To share one can hide a missing wait. */
static unsigned choose_number(void)
{
    enum { CHOICES = EK_HIP_FIRST_GRAPH_STREAM - EK_HIP_MAX_DEVICES };
    bool taken[EK_HIP_FIRST_GRAPH_STREAM] = {0};
    unsigned number = 0;

    for (ek_hip_object *object = ek_hip.objects; object; object = object->next)
        if (object->kind == EK_HIP_STREAM)
            taken[((ek_hip_stream *)object)->now.stream] = true;
    for (int tries = 0; tries < CHOICES && (!number || taken[number]); tries++)
        number = EK_HIP_MAX_DEVICES + (unsigned)(ek_hip.stream_count++ % CHOICES);
    return number;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(stream && flags <= hipStreamNonBlocking, hipErrorInvalidValue);

    ek_hip_stream *made = ek_hip_object_create(EK_HIP_STREAM, sizeof *made);

    EK_HIP_REQUIRE(made, hipErrorOutOfMemory);
    made->device = ek_hip_device;
    made->is_blocking = flags == hipStreamDefault;
    made->now.stream = choose_number();
    *stream = made->object.handle;
    return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t *stream)
{
    return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    EK_HIP_ENTER();

    ek_hip_stream *found = ek_hip_object_find(EK_HIP_STREAM, stream);

    EK_HIP_REQUIRE(found, hipErrorInvalidHandle);
    if (found->capture && found->position == 0)
        ek_hip_capture_destroy(found->capture);
    if (found->is_blocking)
        ek_sim_clock_merge(&ek_hip.null_streams[found->device].now.clock, &found->now.clock);
    ek_hip_object_destroy(&found->object);
    return hipSuccess;
}

static hipError_t await_stream(hipStream_t stream, bool blocks)
{
    EK_HIP_ENTER();

    ek_hip_stream *found = ek_hip_stream_find(stream);

    EK_HIP_REQUIRE(found, hipErrorInvalidHandle);
    if (found->capture)
        return spoil(found->capture, hipErrorStreamCaptureUnsupported);
    EK_HIP_REQUIRE(!found->object.handle || !ek_hip_spoil_captures(EK_HIP_DURING_GLOBAL),
                   hipErrorStreamCaptureUnsupported);
    if (!found->object.handle)
        ek_hip_stream_catch_up(found);
    return ek_hip_wait(found->now.clock, found->device, blocks);
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    return await_stream(stream, true);
}

hipError_t hipStreamQuery(hipStream_t stream)
{
    return await_stream(stream, false);
}

/* A stream that waits for a captured event joins the capture, and stays in it to the end. */
static hipError_t wait_in_capture(ek_hip_stream *stream, const ek_hip_event *event)
{
    ek_hip_capture *capture = event->capture;

    if (!stream->object.handle)
        return spoil(capture, hipErrorStreamCaptureImplicit);
    if (stream->capture && stream->capture != capture)
        return spoil(stream->capture, spoil(capture, hipErrorStreamCaptureMerge));
    if (!stream->capture) {
        if (capture->stream_count == EK_HIP_MAX_CAPTURED_STREAMS)
            return spoil(capture, hipErrorNotSupported);
        stream->capture = capture;
        stream->position = capture->stream_count++;
        stream->clock = (ek_hip_clock){0};
    }
    for (size_t i = 0; i < capture->stream_count; i++)
        stream->clock.counts[i] = EK_MAX(stream->clock.counts[i], event->clock.counts[i]);
    return hipSuccess;
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags)
{
    EK_HIP_ENTER();

    ek_hip_stream *waiter = ek_hip_stream_find(stream);
    const ek_hip_event *awaited = ek_hip_object_find(EK_HIP_EVENT, event);

    EK_HIP_REQUIRE(waiter && awaited, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(flags == 0, hipErrorInvalidValue);
    if (awaited->capture)
        return wait_in_capture(waiter, awaited);
    if (waiter->capture && awaited->is_recorded)
        return spoil(waiter->capture, hipErrorStreamCaptureIsolation);
    if (awaited->is_recorded)
        ek_sim_clock_merge(&waiter->now.clock, &awaited->done);
    return hipSuccess;
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(event, hipErrorInvalidValue);

    ek_hip_event *made = ek_hip_object_create(EK_HIP_EVENT, sizeof *made);

    EK_HIP_REQUIRE(made, hipErrorOutOfMemory);
    made->is_timed = !(flags & hipEventDisableTiming);
    *event = made->object.handle;
    return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t *event)
{
    return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    EK_HIP_ENTER();

    ek_hip_object *found = ek_hip_object_find(EK_HIP_EVENT, event);

    EK_HIP_REQUIRE(found, hipErrorInvalidHandle);
    ek_hip_object_destroy(found);
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    EK_HIP_ENTER();

    ek_hip_event *found = ek_hip_object_find(EK_HIP_EVENT, event);
    ek_hip_stream *recorder = ek_hip_stream_find(stream);

    EK_HIP_REQUIRE(found && recorder, hipErrorInvalidHandle);
    if (!recorder->capture)
        ek_hip_stream_catch_up(recorder);
    found->done = recorder->now.clock;
    found->device = recorder->device;
    found->is_recorded = !recorder->capture;
    found->capture = recorder->capture;
    found->clock = recorder->clock;
    clock_gettime(CLOCK_MONOTONIC, &found->time);
    return hipSuccess;
}

static hipError_t await_event(hipEvent_t event, bool blocks)
{
    EK_HIP_ENTER();

    const ek_hip_event *found = ek_hip_object_find(EK_HIP_EVENT, event);

    EK_HIP_REQUIRE(found, hipErrorInvalidHandle);
    return found->capture ? spoil(found->capture, hipErrorCapturedEvent)
                          : ek_hip_wait(found->done, found->device, blocks);
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    return await_event(event, true);
}

hipError_t hipEventQuery(hipEvent_t event)
{
    return await_event(event, false);
}

/* The time that the simulation took, which says nothing about a GPU. */
hipError_t hipEventElapsedTime(float *milliseconds, hipEvent_t start, hipEvent_t stop)
{
    EK_HIP_ENTER();

    const ek_hip_event *first = ek_hip_object_find(EK_HIP_EVENT, start);
    const ek_hip_event *last = ek_hip_object_find(EK_HIP_EVENT, stop);

    EK_HIP_REQUIRE(milliseconds, hipErrorInvalidValue);
    EK_HIP_REQUIRE(first && first->is_timed && first->is_recorded, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(last && last->is_timed && last->is_recorded, hipErrorInvalidHandle);
    *milliseconds = (float)((double)(last->time.tv_sec - first->time.tv_sec) * 1e3 +
                            (double)(last->time.tv_nsec - first->time.tv_nsec) / 1e6);
    return hipSuccess;
}
