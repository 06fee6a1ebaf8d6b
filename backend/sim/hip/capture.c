/* Stream capture and graphs. A graph is its work in the order of capture, which its edges allow. */
#include <stdlib.h>
#include <string.h>

#include "backend/sim/hip/runtime.h"

/* A graph, or an executable one. */
typedef struct {
    ek_hip_object object;
    ek_hip_work *first;
} graph_object;

bool ek_hip_work_append(ek_hip_work ***end, const ek_hip_work *work)
{
    size_t size = sizeof *work + work->argument_count * sizeof *work->arguments;
    ek_hip_work *copy = malloc(size);

    if (!copy)
        return false;
    memcpy(copy, work, size);
    copy->next = NULL;
    **end = copy;
    *end = &copy->next;
    return true;
}

static void free_work(ek_hip_work *work)
{
    for (ek_hip_work *next; work; work = next) {
        next = work->next;
        free(work);
    }
}

hipError_t ek_hip_enqueue(hipStream_t handle, const ek_hip_work *work)
{
    ek_hip_stream *stream = ek_hip_stream_find(handle);

    EK_HIP_REQUIRE(stream, hipErrorInvalidHandle);

    ek_hip_capture *capture = stream->capture;

    if (!capture) {
        ek_hip_stream_catch_up(stream);
        stream->now.clock.times[stream->now.stream] = ++ek_hip.time;
        ek_hip.enqueued[stream->device].times[stream->now.stream] = ek_hip.time;
        return ek_hip_submit(work, stream->device, &stream->now);
    }

    ek_hip_work **added = capture->end;
    EK_HIP_REQUIRE(!capture->is_spoilt, hipErrorStreamCaptureInvalidated);
    EK_HIP_REQUIRE(ek_hip_work_append(&capture->end, work), hipErrorOutOfMemory);
    stream->clock.counts[stream->position] = capture->total.counts[stream->position] =
        ++capture->work_count;
    (*added)->position = stream->position;
    (*added)->captured = stream->clock;
    return hipSuccess;
}

static bool bans(const ek_hip_capture *capture, ek_hip_ban ban)
{
    bool is_local = capture->mode == hipStreamCaptureModeThreadLocal &&
                    pthread_equal(capture->thread, pthread_self());

    return ban == EK_HIP_DURING_ANY || capture->mode == hipStreamCaptureModeGlobal ||
           (ban == EK_HIP_DURING_STRICT && is_local);
}

bool ek_hip_spoil_captures(ek_hip_ban ban)
{
    bool any = false;

    for (ek_hip_object *object = ek_hip.objects; object; object = object->next) {
        ek_hip_capture *capture =
            object->kind == EK_HIP_STREAM ? ((ek_hip_stream *)object)->capture : NULL;

        if (capture && bans(capture, ban))
            any = capture->is_spoilt = true;
    }
    return any;
}

void ek_hip_capture_destroy(ek_hip_capture *capture)
{
    for (ek_hip_object *object = ek_hip.objects; object; object = object->next) {
        if (object->kind == EK_HIP_STREAM && ((ek_hip_stream *)object)->capture == capture)
            ((ek_hip_stream *)object)->capture = NULL;
        if (object->kind == EK_HIP_EVENT && ((ek_hip_event *)object)->capture == capture)
            ((ek_hip_event *)object)->capture = NULL;
    }
    free_work(capture->first);
    free(capture);
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode)
{
    EK_HIP_ENTER();

    ek_hip_stream *origin = ek_hip_stream_find(stream);

    EK_HIP_REQUIRE(origin, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(origin->object.handle, hipErrorStreamCaptureUnsupported);
    EK_HIP_REQUIRE((unsigned)mode <= hipStreamCaptureModeRelaxed, hipErrorInvalidValue);
    EK_HIP_REQUIRE(!origin->capture, hipErrorIllegalState);

    ek_hip_capture *capture = malloc(sizeof *capture);

    EK_HIP_REQUIRE(capture, hipErrorOutOfMemory);
    *capture = (ek_hip_capture){
        .mode = mode, .thread = pthread_self(), .stream_count = 1, .end = &capture->first};
    origin->capture = capture;
    origin->position = 0;
    origin->clock = (ek_hip_clock){0};
    return hipSuccess;
}

static hipError_t make_graph(const ek_hip_stream *origin, hipGraph_t *graph)
{
    ek_hip_capture *capture = origin->capture;

    EK_HIP_REQUIRE(!capture->is_spoilt, hipErrorStreamCaptureInvalidated);
    EK_HIP_REQUIRE(memcmp(&origin->clock, &capture->total, sizeof capture->total) == 0,
                   hipErrorStreamCaptureUnjoined);

    graph_object *made = ek_hip_object_create(EK_HIP_GRAPH, sizeof *made);

    EK_HIP_REQUIRE(made, hipErrorOutOfMemory);
    made->first = capture->first;
    capture->first = NULL;
    *graph = made->object.handle;
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph)
{
    EK_HIP_ENTER();

    const ek_hip_stream *origin = ek_hip_stream_find(stream);

    EK_HIP_REQUIRE(graph, hipErrorInvalidValue);
    *graph = NULL;
    EK_HIP_REQUIRE(origin, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(origin->capture, hipErrorIllegalState);
    EK_HIP_REQUIRE(origin->position == 0, hipErrorStreamCaptureUnmatched);
    EK_HIP_REQUIRE(origin->capture->mode == hipStreamCaptureModeRelaxed ||
                       pthread_equal(origin->capture->thread, pthread_self()),
                   hipErrorStreamCaptureWrongThread);

    hipError_t error = make_graph(origin, graph);

    ek_hip_capture_destroy(origin->capture);
    return error;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus *status)
{
    EK_HIP_ENTER();

    const ek_hip_stream *found = ek_hip_stream_find(stream);

    EK_HIP_REQUIRE(status, hipErrorInvalidValue);
    EK_HIP_REQUIRE(found, hipErrorInvalidHandle);
    *status = !found->capture             ? hipStreamCaptureStatusNone
              : found->capture->is_spoilt ? hipStreamCaptureStatusInvalidated
                                          : hipStreamCaptureStatusActive;
    return hipSuccess;
}

static hipError_t destroy_graph(ek_hip_kind kind, const void *handle)
{
    graph_object *graph = ek_hip_object_find(kind, handle);

    EK_HIP_REQUIRE(graph, hipErrorInvalidValue);
    free_work(graph->first);
    ek_hip_object_destroy(&graph->object);
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph)
{
    EK_HIP_ENTER();
    return destroy_graph(EK_HIP_GRAPH, graph);
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable)
{
    EK_HIP_ENTER();
    return destroy_graph(EK_HIP_EXECUTABLE, executable);
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t *executable, hipGraph_t graph,
                                        unsigned long long flags)
{
    (void)flags; /* they concern kinds of node that no capture here makes */
    EK_HIP_ENTER();

    const graph_object *source = ek_hip_object_find(EK_HIP_GRAPH, graph);

    EK_HIP_REQUIRE(executable && source, hipErrorInvalidValue);

    graph_object *made = ek_hip_object_create(EK_HIP_EXECUTABLE, sizeof *made);

    EK_HIP_REQUIRE(made, hipErrorOutOfMemory);

    ek_hip_work **end = &made->first;

    for (const ek_hip_work *work = source->first; work; work = work->next) {
        if (!ek_hip_work_append(&end, work)) {
            destroy_graph(EK_HIP_EXECUTABLE, made->object.handle);
            return ek_hip_note(hipErrorOutOfMemory);
        }
    }
    *executable = made->object.handle;
    return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t *executable, hipGraph_t graph,
                               hipGraphNode_t *failed_node, char *log, size_t log_size)
{
    if (failed_node)
        *failed_node = NULL;
    if (log && log_size > 0)
        log[0] = '\0';
    return hipGraphInstantiateWithFlags(executable, graph, 0);
}

static unsigned number_in_graph(const ek_hip_stream *stream, size_t position)
{
    return position ? EK_HIP_FIRST_GRAPH_STREAM + (unsigned)position : stream->now.stream;
}

/* Each piece follows only what it did in the capture, so a wait that was missing there shows. */
static hipError_t replay(const graph_object *graph, ek_hip_stream *stream)
{
    ek_hip_stream_catch_up(stream);

    const ek_sim_moment start = stream->now;
    uint64_t base = ek_hip.time;
    for (const ek_hip_work *work = graph->first; work; work = work->next) {
        ek_sim_moment moment = {number_in_graph(stream, work->position), start.clock};

        for (size_t position = 0; position < EK_HIP_MAX_CAPTURED_STREAMS; position++)
            if (work->captured.counts[position])
                moment.clock.times[number_in_graph(stream, position)] =
                    base + work->captured.counts[position];
        ek_hip.time++;
        ek_sim_clock_merge(&stream->now.clock, &moment.clock);
        ek_sim_clock_merge(&ek_hip.enqueued[stream->device], &moment.clock);
        EK_HIP_TRY(ek_hip_submit(work, stream->device, &moment));
    }
    return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream)
{
    EK_HIP_ENTER();

    const graph_object *graph = ek_hip_object_find(EK_HIP_EXECUTABLE, executable);

    EK_HIP_REQUIRE(graph, hipErrorInvalidValue);
    EK_HIP_REQUIRE(ek_hip_stream_find(stream), hipErrorInvalidHandle);
    if (!ek_hip_stream_find(stream)->capture)
        return replay(graph, ek_hip_stream_find(stream));
    for (const ek_hip_work *work = graph->first; work; work = work->next)
        EK_HIP_TRY(ek_hip_enqueue(stream, work));
    return hipSuccess;
}
