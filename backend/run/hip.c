/* Runs kernels on an AMD GPU, through a HIP runtime that is opened only when it is wanted. */
#include <dlfcn.h>
#include <string.h>

#include "backend/run/device.h"

enum { HIP_OUT_OF_MEMORY = 2, HIP_TO_DEVICE = 1, HIP_TO_HOST = 2 };

/* hipDeviceProp_t as it has been since HIP 6, which the R0600 entry point fills. */
typedef struct hip_properties {
    _Alignas(8) char name[256];
    char unread[904];
    char architecture[256]; /* such as "gfx942:sramecc+:xnack-" */
    char rest[56];
} hip_properties;

_Static_assert(offsetof(hip_properties, architecture) == 1160 && sizeof(hip_properties) == 1472,
               "the layout is the runtime's");

/* Each `int` that is returned is a hipError_t. */
typedef struct hip_api {
    const char *(*hipGetErrorString)(int error);
    int (*hipGetDeviceCount)(int *count);
    int (*hipGetDevicePropertiesR0600)(hip_properties *properties, int device);
    int (*hipSetDevice)(int device);
    int (*hipDeviceSynchronize)(void);
    int (*hipMalloc)(void **memory, size_t size);
    int (*hipFree)(void *memory);
    int (*hipMemcpy)(void *to, const void *from, size_t size, int direction);
    int (*hipModuleLoadData)(void **module, const void *image);
    int (*hipModuleUnload)(void *module);
    int (*hipModuleGetFunction)(void **function, void *module, const char *name);
    int (*hipModuleLaunchKernel)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                 unsigned block_x, unsigned block_y, unsigned block_z,
                                 unsigned lds_bytes, void *stream, void **parameters, void **extra);
} hip_api;

#define ENTRY(name) {#name, offsetof(hip_api, name)}

static const struct {
    const char *name;
    size_t offset;
} entries[] = {
    ENTRY(hipGetDevicePropertiesR0600),
    ENTRY(hipGetErrorString),
    ENTRY(hipGetDeviceCount),
    ENTRY(hipSetDevice),
    ENTRY(hipDeviceSynchronize),
    ENTRY(hipMalloc),
    ENTRY(hipFree),
    ENTRY(hipMemcpy),
    ENTRY(hipModuleLoadData),
    ENTRY(hipModuleUnload),
    ENTRY(hipModuleGetFunction),
    ENTRY(hipModuleLaunchKernel),
};

typedef struct hip_device {
    ek_device device;
    hip_api api;
    int number;
    void *module;
    void **functions;
} hip_device;

static ek_status check(const hip_device *d, int error, const char *call, ek_loc loc)
{
    if (!error)
        return EK_OK;
    return ek_fail(d->device.arena->cx, error == HIP_OUT_OF_MEMORY ? EK_NO_MEMORY : EK_INTERNAL,
                   loc, "%s failed with error %d: %s", call, error,
                   d->api.hipGetErrorString(error));
}

#define CALL_AT(d, loc, call, ...) check(d, (d)->api.call(__VA_ARGS__), #call, loc)
#define CALL(d, call, ...) CALL_AT(d, EK_NOWHERE, call, __VA_ARGS__)

/* The current device is the thread's own, and the embedder may have changed it since. */
static ek_status make_current(const hip_device *d)
{
    return CALL(d, hipSetDevice, d->number);
}

static void unload(void *resource)
{
    const hip_device *d = resource;

    if (!d->module)
        return;
    d->api.hipSetDevice(d->number);
    d->api.hipDeviceSynchronize();
    d->api.hipModuleUnload(d->module);
}

static ek_status load(ek_device *device, const ek_code *code)
{
    hip_device *d = (hip_device *)device;

    if (!code->functions.count)
        return EK_OK;

    /* The runtime keeps the image, and old ones reopen any file that it is mapped from. */
    const void *image = ek_arena_copy(device->arena, code->object.data, code->object.size, 1);

    d->functions = EK_NEW(device->arena, void *, code->functions.count);
    ek_arena_defer(device->arena, unload, d);
    EK_TRY(make_current(d));
    EK_TRY(CALL(d, hipModuleLoadData, &d->module, image));
    for (size_t i = 0; i < code->functions.count; i++)
        EK_TRY(CALL(d, hipModuleGetFunction, &d->functions[i], d->module,
                    code->functions.items[i].symbol));
    return EK_OK;
}

static ek_status allocate(ek_device *device, size_t size, void **memory)
{
    const hip_device *d = (hip_device *)device;

    EK_TRY(make_current(d));
    return CALL(d, hipMalloc, memory, size);
}

static void release(ek_device *device, void *memory, size_t size)
{
    (void)size;
    ((hip_device *)device)->api.hipFree(memory);
}

static ek_status upload(ek_device *device, void *to, const void *from, size_t size)
{
    const hip_device *d = (hip_device *)device;

    EK_TRY(make_current(d));
    return CALL(d, hipMemcpy, to, from, size, HIP_TO_DEVICE);
}

static ek_status download(ek_device *device, void *to, const void *from, size_t size)
{
    const hip_device *d = (hip_device *)device;

    EK_TRY(make_current(d));
    return CALL(d, hipMemcpy, to, from, size, HIP_TO_HOST);
}

static ek_status launch(ek_device *device, const ek_launch *launches, size_t count)
{
    const hip_device *d = (hip_device *)device;

    EK_TRY(make_current(d));
    for (const ek_launch *l = launches; l < launches + count; l++)
        EK_TRY(CALL_AT(d, l->step->kernel->anchor->loc, hipModuleLaunchKernel,
                       d->functions[l->function], l->grid[0], l->grid[1], l->grid[2], l->block, 1,
                       1, 0, NULL, l->parameters, NULL));
    return check(d, d->api.hipDeviceSynchronize(), "hipDeviceSynchronize", EK_NOWHERE);
}

/* Returns NULL, or why there is no runtime. It is never closed, since it keeps threads running. */
static const char *open_runtime(ek_arena *arena, hip_api *api)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};
    void *library = NULL;

    for (size_t i = 0; !library && i < EK_COUNT(names); i++)
        library = dlopen(names[i], RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return ek_arena_format(arena, "no HIP runtime loads (%s)", dlerror());

    for (size_t i = 0; i < EK_COUNT(entries); i++) {
        void *function = dlsym(library, entries[i].name);

        if (!function)
            return "the HIP runtime is older than version 6";
        memcpy((char *)api + entries[i].offset, (const void *)&function, sizeof function);
    }
    return NULL;
}

/* Returns NULL, or why no GPU is of the target's kind. */
static const char *find_gpu(hip_device *d, const ek_target *t)
{
    ek_arena *arena = d->device.arena;
    ek_text others = {.arena = arena};
    int count = 0;

    if (d->api.hipGetDeviceCount(&count) != 0)
        count = 0;
    for (d->number = 0; d->number < count; d->number++) {
        hip_properties gpu = {0};

        if (d->api.hipGetDevicePropertiesR0600(&gpu, d->number) != 0)
            continue;
        gpu.architecture[sizeof gpu.architecture - 1] = '\0';
        gpu.architecture[strcspn(gpu.architecture, ":")] = '\0';
        if (strcmp(gpu.architecture, t->processor) == 0) {
            d->device.description = ek_arena_format(arena, "GPU %d, %.*s (%s)", d->number,
                                                    (int)sizeof gpu.name, gpu.name, t->processor);
            return NULL;
        }
        ek_text_format(&others, "%s%s", others.length ? ", " : "", gpu.architecture);
    }
    if (!others.length)
        return "the HIP runtime finds no GPU";
    return ek_arena_format(arena, "the HIP runtime finds only %s", ek_text_get(&others));
}

ek_device *ek_hip_device_open(ek_arena *arena, const ek_target *t, const char **why)
{
    static const ek_device_kind kind = {.name = "gpu",
                                        .load = load,
                                        .allocate = allocate,
                                        .release = release,
                                        .upload = upload,
                                        .download = download,
                                        .launch = launch};
    hip_device *d = EK_NEW(arena, hip_device, 1);

    d->device = (ek_device){.kind = &kind, .arena = arena};
    *why = open_runtime(arena, &d->api);
    if (!*why)
        *why = find_gpu(d, t);
    return *why ? NULL : &d->device;
}
