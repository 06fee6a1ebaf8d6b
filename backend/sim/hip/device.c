/* The devices, which are all alike, and their properties. */
#include <stdio.h>
#include <string.h>

#include "backend/sim/hip/runtime.h"

enum { VERSION = 60000000 /* 6.0.0 */ };

/* What the unsuffixed symbol fills in, for programs compiled against HIP 5. */
typedef struct {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock;
    int regsPerBlock, warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
    char reserved0[20];
    int major, minor, multiProcessorCount;
    char reserved1[56];
    char gcnArchName[256];
    char reserved2[140];
} old_properties;

_Static_assert(sizeof(old_properties) == 792, "HIP 5's size");
_Static_assert(sizeof(hipDeviceProp_t) == 1472, "HIP 6's size");
_Static_assert(offsetof(hipDeviceProp_t, multiProcessorCount) == 388, "HIP 6's layout");
_Static_assert(offsetof(hipDeviceProp_t, gcnArchName) == 1160, "HIP 6's layout");

static hipError_t answer(int *place, int value)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(place, hipErrorInvalidValue);
    *place = value;
    return hipSuccess;
}

hipError_t hipInit(unsigned flags)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(flags == 0, hipErrorInvalidValue);
    return hipSuccess;
}

hipError_t hipRuntimeGetVersion(int *version)
{
    return answer(version, VERSION);
}

hipError_t hipDriverGetVersion(int *version)
{
    return answer(version, VERSION);
}

hipError_t hipGetDeviceCount(int *count)
{
    EK_HIP_REQUIRE(count, hipErrorInvalidValue);
    *count = 0;
    EK_HIP_ENTER();
    *count = ek_hip.device_count;
    return hipSuccess;
}

hipError_t hipGetDevice(int *device)
{
    return answer(device, ek_hip_device);
}

hipError_t hipSetDevice(int device)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(device >= 0 && device < ek_hip.device_count, hipErrorInvalidDevice);
    ek_hip_device = device;
    return hipSuccess;
}

hipError_t hipGetDevicePropertiesR0600(hipDeviceProp_t *properties, int device)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(properties, hipErrorInvalidValue);
    EK_HIP_REQUIRE(device >= 0 && device < ek_hip.device_count, hipErrorInvalidDevice);

    const ek_sim_architecture *architecture = ek_hip.architecture;
    size_t used;

    *properties = (hipDeviceProp_t){
        .sharedMemPerBlock = architecture->lds_bytes,
        .regsPerBlock = 65536,
        .warpSize = (int)architecture->wave,
        .maxThreadsPerBlock = EK_SIM_MAX_BLOCK,
        .maxThreadsDim = {EK_SIM_MAX_BLOCK, EK_SIM_MAX_BLOCK, EK_SIM_MAX_BLOCK},
        .maxGridSize = {INT32_MAX, EK_SIM_MAX_GRID_HEIGHT, EK_SIM_MAX_GRID_HEIGHT},
        .major = architecture->major,
        .minor = architecture->minor,
        .multiProcessorCount = architecture->processors,
    };
    ek_sim_get_memory(ek_hip.sim, &used, &properties->totalGlobalMem);
    snprintf(properties->name, sizeof properties->name, "Simulated %s", architecture->name);
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s%s", architecture->name,
             architecture->features);
    return hipSuccess;
}

#undef hipGetDeviceProperties
/* NOLINTNEXTLINE(misc-use-internal-linkage) */
hipError_t hipGetDeviceProperties(old_properties *properties, int device);

hipError_t hipGetDeviceProperties(old_properties *properties, int device)
{
    hipDeviceProp_t current;

    EK_HIP_REQUIRE(properties, hipErrorInvalidValue);
    EK_HIP_TRY(hipGetDevicePropertiesR0600(&current, device));
    *properties = (old_properties){
        .totalGlobalMem = current.totalGlobalMem,
        .sharedMemPerBlock = current.sharedMemPerBlock,
        .regsPerBlock = current.regsPerBlock,
        .warpSize = current.warpSize,
        .maxThreadsPerBlock = current.maxThreadsPerBlock,
        .major = current.major,
        .minor = current.minor,
        .multiProcessorCount = current.multiProcessorCount,
    };
    memcpy(properties->name, current.name, sizeof current.name);
    memcpy(properties->maxThreadsDim, current.maxThreadsDim, sizeof current.maxThreadsDim);
    memcpy(properties->maxGridSize, current.maxGridSize, sizeof current.maxGridSize);
    memcpy(properties->gcnArchName, current.gcnArchName, sizeof current.gcnArchName);
    return hipSuccess;
}

hipError_t hipDeviceGetAttribute(int *value, hipDeviceAttribute_t attribute, int device)
{
    hipDeviceProp_t properties;

    EK_HIP_TRY(hipGetDevicePropertiesR0600(&properties, device));
    switch (attribute) {
    case hipDeviceAttributeMaxThreadsPerBlock:
        return answer(value, properties.maxThreadsPerBlock);
    case hipDeviceAttributeMultiprocessorCount:
        return answer(value, properties.multiProcessorCount);
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
        return answer(value, (int)properties.sharedMemPerBlock);
    case hipDeviceAttributeWarpSize:
        return answer(value, properties.warpSize);
    }
    return ek_hip_note(hipErrorNotSupported);
}

hipError_t hipDeviceSynchronize(void)
{
    EK_HIP_ENTER();
    EK_HIP_REQUIRE(!ek_hip_spoil_captures(EK_HIP_DURING_ANY), hipErrorStreamCaptureUnsupported);
    return ek_hip_wait_for_device();
}
