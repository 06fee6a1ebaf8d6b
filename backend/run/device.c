/* Chooses a device, and manages memory on any. */
#include "backend/run/device.h"

#include <string.h>

static ek_device *open_gpu(const ek_options *options, const ek_target *target, const char **why)
{
    ek_arena *arena = options->arena;
    const char *no_gpu = NULL;

    if (options->device != EK_DEVICE_SIM) {
        ek_device *gpu = ek_gpu_device_open(arena, target, options->link.rank, &no_gpu);

        *why = no_gpu;
        if (gpu || options->device == EK_DEVICE_GPU)
            return gpu;
    }

    ek_device *sim = ek_sim_device_open(arena, target, (int)options->threads, why);
    if (sim && no_gpu)
        sim->description = ek_arena_format(arena, "%s, since %s", sim->description, no_gpu);
    return sim;
}

ek_status ek_device_open(const ek_options *options, const ek_target *target, ek_device **device)
{
    ek_context *cx = options->arena->cx;
    const char *why = NULL;

    if (target->machine == EK_MACHINE_CPU)
        *device = ek_cpu_device_open(options->arena, target, (int)options->threads, &why);
    else
        *device = open_gpu(options, target, &why);
    if (*device)
        return EK_OK;
    return ek_fail(cx, EK_NO_DEVICE, EK_NOWHERE, "there is no device for %s: %s", target->name,
                   why);
}

typedef struct allocation {
    ek_device *device;
    void *memory;
    size_t size;
} allocation;

static void release_allocation(void *resource)
{
    const allocation *held = resource;

    if (held->memory)
        held->device->kind->release(held->device, held->memory, held->size);
}

ek_status ek_device_allocate(ek_device *device, ek_arena *owner, size_t size, void **memory)
{
    allocation *held = EK_NEW(owner, allocation, 1);

    *held = (allocation){.device = device, .size = size};
    ek_arena_defer(owner, release_allocation, held);
    if (size)
        EK_TRY(device->kind->allocate(device, size, &held->memory));
    *memory = held->memory;
    return EK_OK;
}

ek_status ek_device_upload(ek_device *device, void *to, const void *from, size_t size)
{
    if (size && !device->kind->is_mapped)
        return device->kind->upload(device, to, from, size);
    if (size)
        memcpy(to, from, size);
    return EK_OK;
}

ek_status ek_device_download(ek_device *device, void *to, const void *from, size_t size)
{
    if (size && !device->kind->is_mapped)
        return device->kind->download(device, to, from, size);
    if (size)
        memcpy(to, from, size);
    return EK_OK;
}
