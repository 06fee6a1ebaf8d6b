/* The HIP runtime, version 6 or later, for AMD GPUs. */
#include <string.h>

#include "backend/run/gpu.h"

/* hipDeviceProp_t as it has been since HIP 6, which the R0600 entry point fills. */
typedef struct hip_properties {
    _Alignas(8) char name[256];
    char unread[904];
    char architecture[256]; /* such as "gfx942:sramecc+:xnack-" */
    char rest[56];
} hip_properties;

_Static_assert(offsetof(hip_properties, architecture) == 1160 && sizeof(hip_properties) == 1472,
               "the layout is the runtime's");

typedef struct hip_state {
    ek_gpu_calls calls;
    const char *(*error_text)(int error);
    int (*get_properties)(hip_properties *properties, int device);
    int (*set_device)(int device);
} hip_state;

#define AT(member) offsetof(hip_state, member)

static const ek_gpu_entry entries[] = {
    {"hipGetDevicePropertiesR0600", AT(get_properties)},
    {"hipGetErrorString", AT(error_text)},
    {"hipSetDevice", AT(set_device)},
    {"hipGetDeviceCount", AT(calls.count)},
    {"hipDeviceSynchronize", AT(calls.synchronize)},
    {"hipMalloc", AT(calls.allocate)},
    {"hipFree", AT(calls.free)},
    {"hipMemcpyHtoD", AT(calls.upload)},
    {"hipMemcpyDtoH", AT(calls.download)},
    {"hipModuleLoadData", AT(calls.load)},
    {"hipModuleUnload", AT(calls.unload)},
    {"hipModuleGetFunction", AT(calls.find)},
    {"hipModuleLaunchKernel", AT(calls.launch)},
    {"hipStreamCreateWithFlags", AT(calls.create_stream)},
    {"hipStreamDestroy", AT(calls.destroy_stream)},
    {"hipEventCreateWithFlags", AT(calls.create_event)},
    {"hipEventDestroy", AT(calls.destroy_event)},
    {"hipEventRecord", AT(calls.record)},
    {"hipStreamWaitEvent", AT(calls.wait)},
};

static const char *error_text(const void *state, int error)
{
    return ((const hip_state *)state)->error_text(error);
}

static int identify(const void *state, int number, ek_gpu_identity *gpu)
{
    hip_properties properties = {0};
    int error = ((const hip_state *)state)->get_properties(&properties, number);

    memcpy(gpu->name, properties.name, sizeof gpu->name - 1);
    memcpy(gpu->architecture, properties.architecture, sizeof gpu->architecture - 1);
    gpu->architecture[strcspn(gpu->architecture, ":")] = '\0';
    return error;
}

static int make_current(void *state, int number)
{
    return ((const hip_state *)state)->set_device(number);
}

const ek_gpu_runtime ek_runtime_hip = {
    .name = "HIP runtime",
    .libraries = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"},
    .entries = entries,
    .entry_count = EK_COUNT(entries),
    .state_size = sizeof(hip_state),
    .error_text = error_text,
    .identify = identify,
    .make_current = make_current,
};
