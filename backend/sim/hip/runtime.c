/* The lock, the handles and the errors of the HIP API. */
#include "backend/sim/hip/runtime.h"

#include <stdio.h>
#include <stdlib.h>

#include "ir/core/arena.h"

ek_hip_runtime ek_hip = {.lock = PTHREAD_MUTEX_INITIALIZER};
_Thread_local int ek_hip_device;

static _Thread_local hipError_t last_error;

static bool count_devices(void)
{
    const char *text = getenv("EINKORN_SIM_DEVICES");
    char *end = NULL;
    long count = text && text[0] ? strtol(text, &end, 10) : 1;

    if (count < 1 || count > EK_HIP_MAX_DEVICES || (end && *end)) {
        fprintf(stderr, "einkorn-sim: EINKORN_SIM_DEVICES is '%s', but must be from 1 to %d\n",
                text, EK_HIP_MAX_DEVICES);
        return false;
    }
    ek_hip.device_count = (int)count;
    for (int device = 0; device < ek_hip.device_count; device++)
        ek_hip.null_streams[device] =
            (ek_hip_stream){.device = device, .now.stream = (unsigned)device};
    return true;
}

void ek_hip_open(const char *usual)
{
    static bool tried;

    pthread_mutex_lock(&ek_hip.lock);
    if (!tried && count_devices()) {
        const char *name = getenv("EINKORN_SIM_ARCH");

        if (!name || !name[0])
            name = usual;
        ek_hip.architecture = ek_sim_architecture_named(name);
        if (ek_sim_create(name, 0, &ek_hip.sim) != EK_SIM_OK)
            fprintf(stderr, "einkorn-sim: cannot simulate '%s' (see EINKORN_SIM_ARCH)\n", name);
    }
    tried = true;
    pthread_mutex_unlock(&ek_hip.lock);
}

bool ek_hip_enter(void)
{
    ek_hip_open("gfx942");
    pthread_mutex_lock(&ek_hip.lock);
    return ek_hip.sim != NULL;
}

void ek_hip_leave(const bool *has_device)
{
    (void)has_device;
    pthread_mutex_unlock(&ek_hip.lock);
}

void *ek_hip_object_create(ek_hip_kind kind, size_t size)
{
    static uintptr_t serial = 0x100; /* above the handles that HIP reserves */
    ek_hip_object *object = calloc(1, size);

    if (object) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        *object = (ek_hip_object){ek_hip.objects, kind, (void *)serial++};
        ek_hip.objects = object;
    }
    return object;
}

void *ek_hip_object_find(ek_hip_kind kind, const void *handle)
{
    ek_hip_object *object = ek_hip.objects;

    while (object && (object->handle != handle || object->kind != kind))
        object = object->next;
    return object;
}

void ek_hip_object_destroy(ek_hip_object *object)
{
    ek_hip_object **link = &ek_hip.objects;

    while (*link != object)
        link = &(*link)->next;
    *link = object->next;
    free(object);
}

hipError_t ek_hip_note(hipError_t error)
{
    if (error != hipSuccess)
        last_error = error;
    return error;
}

hipError_t ek_hip_convert(ek_sim_status status)
{
    static const hipError_t errors[] = {
        [EK_SIM_OK] = hipSuccess,
        [EK_SIM_NO_MEMORY] = hipErrorOutOfMemory,
        [EK_SIM_BAD_VALUE] = hipErrorInvalidValue,
        [EK_SIM_BAD_IMAGE] = hipErrorInvalidImage,
        [EK_SIM_WRONG_TARGET] = hipErrorNoBinaryForGpu,
        [EK_SIM_NOT_FOUND] = hipErrorNotFound,
        [EK_SIM_BLOCK_TOO_LARGE] = hipErrorLaunchFailure,
        [EK_SIM_FAULT] = hipErrorIllegalAddress,
    };

    if (status == EK_SIM_BAD_IMAGE || status == EK_SIM_FAULT)
        fprintf(stderr, "einkorn-sim: %s\n", ek_sim_get_error(ek_hip.sim));
    if (status == EK_SIM_FAULT)
        ek_hip.fault = errors[status];
    return ek_hip_note(errors[status]);
}

hipError_t hipPeekAtLastError(void)
{
    return last_error;
}

hipError_t hipGetLastError(void)
{
    hipError_t error = last_error;

    last_error = hipSuccess;
    return error;
}

typedef struct {
    hipError_t error;
    const char *name, *meaning;
} description;

static const description *describe(hipError_t error)
{
    /* clang-format off */
#define ROW(error, meaning) {error, #error, meaning}
    /* clang-format on */
    static const description descriptions[] = {
        ROW(hipErrorUnknown, "unknown error"),
        ROW(hipSuccess, "no error"),
        ROW(hipErrorInvalidValue, "an argument is not valid"),
        ROW(hipErrorOutOfMemory, "out of memory"),
        ROW(hipErrorInvalidConfiguration, "the launch's shape is not valid"),
        ROW(hipErrorInvalidMemcpyDirection, "no such kind of copy"),
        ROW(hipErrorNoDevice, "there is no simulated device"),
        ROW(hipErrorInvalidDevice, "no such device"),
        ROW(hipErrorInvalidImage, "the code object cannot be simulated"),
        ROW(hipErrorNoBinaryForGpu, "the code object is not for the GPU in EINKORN_SIM_ARCH"),
        ROW(hipErrorInvalidHandle, "a handle is not valid"),
        ROW(hipErrorIllegalState, "the stream's capture state does not allow this"),
        ROW(hipErrorNotFound, "no such kernel"),
        ROW(hipErrorNotReady, "the work has not finished"),
        ROW(hipErrorIllegalAddress, "the simulator found a fault in a kernel"),
        ROW(hipErrorLaunchFailure, "the block is too large for the kernel"),
        ROW(hipErrorNotSupported, "the simulator does not support this"),
        ROW(hipErrorStreamCaptureUnsupported, "not allowed during a capture"),
        ROW(hipErrorStreamCaptureInvalidated, "an earlier error spoilt the capture"),
        ROW(hipErrorStreamCaptureMerge, "two captures would be merged"),
        ROW(hipErrorStreamCaptureUnmatched, "the capture began on another stream"),
        ROW(hipErrorStreamCaptureUnjoined, "a stream's captured work was never joined"),
        ROW(hipErrorStreamCaptureIsolation, "the event is from outside the capture"),
        ROW(hipErrorStreamCaptureImplicit, "a blocking call was made during a capture"),
        ROW(hipErrorCapturedEvent, "the event was recorded in a capture"),
        ROW(hipErrorStreamCaptureWrongThread, "the capture began on another thread"),
    };

    for (size_t i = 0; i < EK_COUNT(descriptions); i++)
        if (descriptions[i].error == error)
            return &descriptions[i];
    return &descriptions[0];
}

const char *hipGetErrorName(hipError_t error)
{
    return describe(error)->name;
}

const char *hipGetErrorString(hipError_t error)
{
    return describe(error)->meaning;
}
