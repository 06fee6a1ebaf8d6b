/* Allocation, copies and fills. */
#include <string.h>

#include "backend/sim/hip/runtime.h"

hipError_t hipMalloc(void **memory, size_t size)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(memory, hipErrorInvalidValue);
    EK_HIP_REQUIRE(!ek_hip_spoil_captures(EK_HIP_DURING_STRICT), hipErrorStreamCaptureUnsupported);
    return ek_hip_convert(ek_sim_allocate(ek_hip.sim, size, memory));
}

hipError_t hipFree(void *memory)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(!ek_hip_spoil_captures(EK_HIP_DURING_STRICT), hipErrorStreamCaptureUnsupported);

    /* Freeing waits for the device, but leaves a kernel's fault for a call that is meant to. */
    ek_hip.fault = memory ? ek_hip_wait_for_device() : ek_hip.fault;
    return ek_hip_convert(ek_sim_free(ek_hip.sim, memory));
}

/* A graph cannot own memory here. */
static hipError_t check_ordered(hipStream_t handle)
{
    const ek_hip_stream *stream = ek_hip_stream_find(handle);

    EK_HIP_REQUIRE(stream, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(!stream->capture, hipErrorNotSupported);
    return hipSuccess;
}

hipError_t hipMallocAsync(void **memory, size_t size, hipStream_t stream)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(memory, hipErrorInvalidValue);
    EK_HIP_TRY(check_ordered(stream));
    return ek_hip_convert(ek_sim_allocate(ek_hip.sim, size, memory));
}

static hipError_t perform_free(const ek_hip_work *work)
{
    return ek_hip_convert(ek_sim_free(ek_hip.sim, work->memory.to));
}

hipError_t hipFreeAsync(void *memory, hipStream_t stream)
{
    EK_HIP_ENTER();
    EK_HIP_TRY(check_ordered(stream));
    return ek_hip_enqueue(stream, &(ek_hip_work){.perform = perform_free, .memory.to = memory});
}

/* Both the host and kernels can reach pinned memory, as they can all the simulator's. */
hipError_t hipHostMalloc(void **memory, size_t size, unsigned flags)
{
    (void)flags;
    return hipMalloc(memory, size);
}

hipError_t hipHostFree(void *memory)
{
    return hipFree(memory);
}

hipError_t hipMemGetInfo(size_t *available, size_t *total)
{
    size_t used;

    EK_HIP_ENTER();
    EK_HIP_REQUIRE(available && total, hipErrorInvalidValue);
    ek_sim_get_memory(ek_hip.sim, &used, total);
    *available = *total - used;
    return hipSuccess;
}

/* Of host memory nothing is known. */
static bool is_reachable(const void *address, size_t size, bool must_be_device)
{
    size_t room = ek_sim_bytes_at(ek_hip.sim, address);

    return address && (room >= size || (room == 0 && !must_be_device));
}

static hipError_t perform_copy(const ek_hip_work *work)
{
    hipMemcpyKind kind = work->memory.kind;
    bool within = kind == hipMemcpyDeviceToDevice;
    size_t size = work->memory.size;

    if (size == 0)
        return hipSuccess;
    EK_HIP_REQUIRE((unsigned)kind <= hipMemcpyDefault, hipErrorInvalidMemcpyDirection);
    EK_HIP_REQUIRE(
        is_reachable(work->memory.to, size, within || kind == hipMemcpyHostToDevice) &&
            is_reachable(work->memory.from, size, within || kind == hipMemcpyDeviceToHost),
        hipErrorInvalidValue);
    memmove(work->memory.to, work->memory.from, size);
    return ek_hip_convert(
        ek_sim_check_call(ek_hip.sim, "hipMemcpy", work->memory.from, size, work->memory.to, size));
}

static hipError_t perform_fill(const ek_hip_work *work)
{
    if (work->memory.size == 0)
        return hipSuccess;
    EK_HIP_REQUIRE(is_reachable(work->memory.to, work->memory.size, true), hipErrorInvalidValue);
    memset(work->memory.to, work->memory.byte, work->memory.size);
    return ek_hip_convert(
        ek_sim_check_call(ek_hip.sim, "hipMemset", NULL, 0, work->memory.to, work->memory.size));
}

static hipError_t perform_now(const ek_hip_work *work)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(!ek_hip_spoil_captures(EK_HIP_DURING_ANY), hipErrorStreamCaptureImplicit);

    ek_hip_stream *stream = ek_hip_stream_find(NULL);
    ek_hip_stream_catch_up(stream);
    EK_HIP_TRY(ek_hip_wait(stream->now.clock, stream->device, true));
    EK_HIP_TRY(ek_hip_enqueue(NULL, work));
    return ek_hip_wait(stream->now.clock, stream->device, true);
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind)
{
    return perform_now(
        &(ek_hip_work){.perform = perform_copy, .memory = {to, from, size, kind, 0}});
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream)
{
    ek_hip_work work = {.perform = perform_copy, .memory = {to, from, size, kind, 0}};

    EK_HIP_ENTER();
    return ek_hip_enqueue(stream, &work);
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void *from, size_t size)
{
    return hipMemcpy(to, from, size, hipMemcpyHostToDevice);
}

hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size)
{
    return hipMemcpy(to, from, size, hipMemcpyDeviceToHost);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size)
{
    return hipMemcpy(to, from, size, hipMemcpyDeviceToDevice);
}

hipError_t hipMemset(void *to, int byte, size_t size)
{
    ek_hip_work work = {.perform = perform_fill, .memory = {.to = to, .size = size, .byte = byte}};

    return perform_now(&work);
}

hipError_t hipMemsetAsync(void *to, int byte, size_t size, hipStream_t stream)
{
    ek_hip_work work = {.perform = perform_fill, .memory = {.to = to, .size = size, .byte = byte}};

    EK_HIP_ENTER();
    return ek_hip_enqueue(stream, &work);
}
