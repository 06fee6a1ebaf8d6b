/* A HIP runtime that fails each of its calls in turn, and counts what the model leaves behind. */
#include <hip/hip_runtime_api.h>

#include "check.h"
#include "out/host.h"
#include "out/scale.h"

static int calls_left, live, launches, current_device;
static const char *architecture = "gfx942:sramecc+:xnack-";
static char device_memory[1 << 12] __attribute__((aligned(256)));

/* The signatures are HIP's. NOLINTBEGIN(*-unused-parameter*) */

#define MAY_FAIL()         \
    if (calls_left-- == 0) \
    return hipErrorOutOfMemory

const char *hipGetErrorString(hipError_t error)
{
    return "out of memory";
}

hipError_t hipGetDevice(int *device)
{
    MAY_FAIL();
    *device = current_device;
    return hipSuccess;
}

hipError_t hipSetDevice(int device)
{
    current_device = device;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int device)
{
    MAY_FAIL();
    snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", architecture);
    return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    enum { FLAGS_AT = 48, MACHINE_GFX942 = 0x4c, MACHINE_GFX1100 = 0x41 };
    int machine = strcmp(architecture, "gfx1100") ? MACHINE_GFX942 : MACHINE_GFX1100;

    MAY_FAIL();
    CHECK(memcmp(image, "\177ELF", 4) == 0 && ((const char *)image)[FLAGS_AT] == machine);
    *module = (hipModule_t)device_memory;
    live++;
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name)
{
    MAY_FAIL();
    return hipSuccess;
}

hipError_t hipMalloc(void **memory, size_t size)
{
    MAY_FAIL();
    *memory = device_memory;
    live++;
    return hipSuccess;
}

hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind)
{
    MAY_FAIL();
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned x, unsigned y, unsigned z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned shared, hipStream_t stream, void **parameters,
                                 void **extra)
{
    MAY_FAIL();
    CHECK(x && y && z && stream == (hipStream_t)&launches);
    launches++;
    return hipSuccess;
}

hipError_t hipDeviceSynchronize(void)
{
    CHECK(current_device == 0);
    return hipSuccess;
}

hipError_t hipFree(void *memory)
{
    live--;
    return hipDeviceSynchronize();
}

hipError_t hipModuleUnload(hipModule_t module)
{
    return hipFree(module);
}

static scale_status run(const scale *model, int64_t rows)
{
    scale_io io = {device_memory + 1024, device_memory + 2048};

    return scale_run(model, &(scale_dims){rows}, &io, NULL, 0, &launches);
}

/* NOLINTEND(*-unused-parameter*) */

static void check_foreign_lender(const char *weights, size_t size)
{
    host *lender;
    scale *borrower;

    CHECK(host_create(&lender, weights, size) == HOST_STATUS_OK);
    CHECK(scale_create_shared(&borrower, lender) == SCALE_STATUS_WRONG_DEVICE && live == 0);
    host_destroy(lender);
}

int main(void)
{
    static char weights[1 << 12];
    size_t size = check_read("out/scale.weights", weights, sizeof weights);
    scale *model;
    int failures = 0;

    for (; calls_left = failures, scale_create(&model, weights, size); failures++) {
        CHECK(!model && live == 0);
        CHECK(strstr(scale_status_text(SCALE_STATUS_NO_MEMORY), " failed: out of memory"));
    }
    CHECK(failures == 6);

    calls_left = 1;
    CHECK(run(model, 2) == SCALE_STATUS_NO_MEMORY);
    CHECK(run(model, 0) == SCALE_STATUS_OK && launches == 0);
    CHECK(run(model, 2) == SCALE_STATUS_OK && launches == 1);

    current_device = 1;
    CHECK_TEXT(scale_status_text(run(model, 2)), "the model is on device 0, but 1 is current");
    scale_destroy(model);
    CHECK(live == 0 && current_device == 1);

    current_device = 0;
    check_foreign_lender(weights, size);
    architecture = "gfx1100";
    CHECK(scale_create(&model, weights, size) == SCALE_STATUS_OK);
    scale_destroy(model);
    architecture = "gfx94:xnack-";
    CHECK_TEXT(scale_status_text(scale_create(&model, weights, size)),
               "this build has code for gfx942, gfx1100, but device 0 is gfx94");
    return 0;
}
