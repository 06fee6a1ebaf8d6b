/* The CUDA driver, for NVIDIA GPUs. Kernels run in the device's primary context. */
#include <stdio.h>

#include "backend/run/gpu.h"

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, MAX_DYNAMIC_SHARED_BYTES = 8 };

typedef struct cuda_state {
    ek_gpu_calls calls;
    int (*init)(unsigned flags);
    int (*error_text)(int error, const char **text);
    int (*get_device)(int *device, int number);
    int (*get_name)(char *name, int size, int device);
    int (*get_attribute)(int *value, int attribute, int device);
    int (*retain_context)(void **context, int device);
    int (*release_context)(int device);
    int (*set_context)(void *context);
    int (*set_attribute)(void *function, int attribute, int value);

    int device;
    void *context;
} cuda_state;

#define AT(member) offsetof(cuda_state, member)

static const ek_gpu_entry entries[] = {
    {"cuInit", AT(init)},
    {"cuGetErrorString", AT(error_text)},
    {"cuDeviceGet", AT(get_device)},
    {"cuDeviceGetName", AT(get_name)},
    {"cuDeviceGetAttribute", AT(get_attribute)},
    {"cuDevicePrimaryCtxRetain", AT(retain_context)},
    {"cuDevicePrimaryCtxRelease_v2", AT(release_context)},
    {"cuCtxSetCurrent", AT(set_context)},
    {"cuFuncSetAttribute", AT(set_attribute)},
    {"cuDeviceGetCount", AT(calls.count)},
    {"cuCtxSynchronize", AT(calls.synchronize)},
    {"cuMemAlloc_v2", AT(calls.allocate)},
    {"cuMemFree_v2", AT(calls.free)},
    {"cuMemcpyHtoD_v2", AT(calls.upload)},
    {"cuMemcpyDtoH_v2", AT(calls.download)},
    {"cuModuleLoadData", AT(calls.load)},
    {"cuModuleUnload", AT(calls.unload)},
    {"cuModuleGetFunction", AT(calls.find)},
    {"cuLaunchKernel", AT(calls.launch)},
    {"cuStreamCreate", AT(calls.create_stream)},
    {"cuStreamDestroy_v2", AT(calls.destroy_stream)},
    {"cuEventCreate", AT(calls.create_event)},
    {"cuEventDestroy_v2", AT(calls.destroy_event)},
    {"cuEventRecord", AT(calls.record)},
    {"cuStreamWaitEvent", AT(calls.wait)},
};

static const char *error_text(const void *state, int error)
{
    const char *text = NULL;

    ((const cuda_state *)state)->error_text(error, &text);
    return text ? text : "unknown error";
}

static int identify(const void *state, int number, ek_gpu_identity *gpu)
{
    const cuda_state *cuda = state;
    int device = 0, major = 0, minor = 0;
    int error = cuda->get_device(&device, number);

    if (!error)
        error = cuda->get_name(gpu->name, sizeof gpu->name - 1, device);
    if (!error)
        error = cuda->get_attribute(&major, CAPABILITY_MAJOR, device);
    if (!error)
        error = cuda->get_attribute(&minor, CAPABILITY_MINOR, device);
    (void)snprintf(gpu->architecture, sizeof gpu->architecture, "sm_%d%d", major, minor);
    return error;
}

static int make_current(void *state, int number)
{
    cuda_state *cuda = state;
    int error = cuda->context ? 0 : cuda->get_device(&cuda->device, number);

    if (!error && !cuda->context)
        error = cuda->retain_context(&cuda->context, cuda->device);
    return error ? error : cuda->set_context(cuda->context);
}

static int start(const void *state)
{
    return ((const cuda_state *)state)->init(0);
}

static void finish(void *state)
{
    const cuda_state *cuda = state;

    if (cuda->context)
        cuda->release_context(cuda->device);
}

static int allow_lds(const void *state, void *function, int bytes)
{
    return ((const cuda_state *)state)->set_attribute(function, MAX_DYNAMIC_SHARED_BYTES, bytes);
}

const ek_gpu_runtime ek_runtime_cuda = {
    .name = "CUDA driver",
    .libraries = {"libcuda.so.1"},
    .entries = entries,
    .entry_count = EK_COUNT(entries),
    .state_size = sizeof(cuda_state),
    .error_text = error_text,
    .identify = identify,
    .make_current = make_current,
    .start = start,
    .finish = finish,
    .allow_lds = allow_lds,
};
