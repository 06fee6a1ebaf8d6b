/*
 * The CUDA driver API, over the HIP one, whose error codes have the same values. What it adds is
 * the context that most calls need.
 */
#include <stdatomic.h>
#include <stdio.h>

#include "backend/sim/cuda/cuda.h"
#include "backend/sim/hip/runtime.h"

/* There is only each device's primary context. */
struct CUctx_st {
    atomic_int holders;
};

static struct CUctx_st primaries[EK_HIP_MAX_DEVICES];
static atomic_bool is_initialised;
static _Thread_local CUcontext current;

#define REQUIRE(condition, error) \
    do {                          \
        if (!(condition))         \
            return error;         \
    } while (0)

#define REQUIRE_DEVICE(device)                           \
    REQUIRE(is_initialised, CUDA_ERROR_NOT_INITIALIZED); \
    REQUIRE((device) >= 0 && (device) < ek_hip.device_count, CUDA_ERROR_INVALID_DEVICE)

#define REQUIRE_CONTEXT() \
    REQUIRE_DEVICE(0);    \
    REQUIRE(current && current->holders > 0, CUDA_ERROR_INVALID_CONTEXT)

static void *address(CUdeviceptr memory)
{
    return (void *)(uintptr_t)memory; /* NOLINT(performance-no-int-to-ptr) */
}

CUresult cuInit(unsigned flags)
{
    ek_hip_open("sm_90");
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(ek_hip.sim && ek_hip.architecture->family == EK_SIM_HOPPER, CUDA_ERROR_NO_DEVICE);
    is_initialised = true;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    REQUIRE(text, CUDA_ERROR_INVALID_VALUE);
    *text = error == CUDA_ERROR_NOT_INITIALIZED   ? "cuInit has not been called"
            : error == CUDA_ERROR_INVALID_CONTEXT ? "no context is current"
                                                  : hipGetErrorString((hipError_t)error);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    REQUIRE_DEVICE(0);
    return (CUresult)hipGetDeviceCount(count);
}

CUresult cuDeviceGet(CUdevice *device, int number)
{
    REQUIRE_DEVICE(number);
    REQUIRE(device, CUDA_ERROR_INVALID_VALUE);
    *device = number;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    REQUIRE_DEVICE(device);
    REQUIRE(name && size > 0, CUDA_ERROR_INVALID_VALUE);
    (void)snprintf(name, (size_t)size, "Simulated %s", ek_hip.architecture->name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    bool is_major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;

    REQUIRE_DEVICE(device);
    REQUIRE(value, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(is_major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            CUDA_ERROR_NOT_SUPPORTED);
    *value = is_major ? ek_hip.architecture->major : ek_hip.architecture->minor;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    REQUIRE_DEVICE(device);
    REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
    primaries[device].holders++;
    *context = &primaries[device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    REQUIRE_DEVICE(device);
    REQUIRE(primaries[device].holders > 0, CUDA_ERROR_INVALID_CONTEXT);
    primaries[device].holders--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    REQUIRE_DEVICE(0);
    REQUIRE(context, CUDA_ERROR_INVALID_VALUE);
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    REQUIRE_DEVICE(0);

    int device = 0;
    while (context && device < ek_hip.device_count && context != &primaries[device])
        device++;
    REQUIRE(device < ek_hip.device_count, CUDA_ERROR_INVALID_CONTEXT);
    current = context;
    return (CUresult)hipSetDevice(device);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipGetDevice(device);
}

CUresult cuCtxSynchronize(void)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipDeviceSynchronize();
}

CUresult cuMemAlloc(CUdeviceptr *memory, size_t size)
{
    void *start = NULL;

    REQUIRE_CONTEXT();
    REQUIRE(memory && size > 0, CUDA_ERROR_INVALID_VALUE);

    hipError_t error = hipMalloc(&start, size);

    *memory = (uintptr_t)start;
    return (CUresult)error;
}

CUresult cuMemFree(CUdeviceptr memory)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipFree(address(memory));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipMemcpyHtoD(address(to), from, size);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipMemcpyDtoH(to, address(from), size);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipStreamCreateWithFlags((hipStream_t *)stream, flags);
}

CUresult cuStreamDestroy(CUstream stream)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipStreamDestroy((hipStream_t)stream);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipStreamSynchronize((hipStream_t)stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipStreamWaitEvent((hipStream_t)stream, (hipEvent_t)event, flags);
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipEventCreateWithFlags((hipEvent_t *)event, flags);
}

CUresult cuEventDestroy(CUevent event)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipEventDestroy((hipEvent_t)event);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipEventRecord((hipEvent_t)event, (hipStream_t)stream);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipModuleLoadData((hipModule_t *)module, image);
}

CUresult cuModuleUnload(CUmodule module)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipModuleUnload((hipModule_t)module);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    REQUIRE_CONTEXT();
    return (CUresult)hipModuleGetFunction((hipFunction_t *)function, (hipModule_t)module, name);
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    REQUIRE_CONTEXT();
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_NOT_SUPPORTED);
    return (CUresult)ek_hip_allow_shared_bytes((hipFunction_t)function, (unsigned)value);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra)
{
    REQUIRE_CONTEXT();
    REQUIRE(!extra, CUDA_ERROR_NOT_SUPPORTED);
    return (CUresult)hipModuleLaunchKernel((hipFunction_t)function, grid_x, grid_y, grid_z, block_x,
                                           block_y, block_z, shared_bytes, (hipStream_t)stream,
                                           parameters, NULL);
}
