/* Runs kernels on a GPU, through its maker's runtime. */
#include "backend/run/gpu.h"

#include <dlfcn.h>
#include <string.h>

enum { OUT_OF_MEMORY = 2, STREAM_NON_BLOCKING = 1, EVENT_UNTIMED = 2 }; /* in both runtimes */

typedef struct gpu_device {
    ek_device device;
    const ek_gpu_runtime *runtime;
    ek_gpu_calls *calls; /* the start of the runtime's state */
    int number;
    void *module;
    void **functions;
    unsigned *lds_bytes;           /* that each function's launches ask for */
    void *streams[EK_MAX_STREAMS]; /* the first is the null stream */
    EK_LIST(void *) events;
} gpu_device;

static ek_status check(const gpu_device *d, int error, const char *deed, ek_loc loc)
{
    if (!error)
        return EK_OK;
    return ek_fail(d->device.arena->cx, error == OUT_OF_MEMORY ? EK_NO_MEMORY : EK_INTERNAL, loc,
                   "the %s failed to %s, with error %d: %s", d->runtime->name, deed, error,
                   d->runtime->error_text(d->calls, error));
}

/* The current device is the thread's own, and the embedder may have changed it since. */
static ek_status make_current(const gpu_device *d)
{
    return check(d, d->runtime->make_current(d->calls, d->number), "select the GPU", EK_NOWHERE);
}

static void unload(void *resource)
{
    const gpu_device *d = resource;

    if (!d->module)
        return;
    d->runtime->make_current(d->calls, d->number);
    d->calls->synchronize();
    d->calls->unload(d->module);
    for (size_t i = 0; i < EK_COUNT(d->streams); i++)
        if (d->streams[i])
            d->calls->destroy_stream(d->streams[i]);
    EK_EACH (event, &d->events)
        d->calls->destroy_event(*event);
}

static ek_status create_streams(gpu_device *d, const ek_concurrency *c)
{
    void *made;

    for (int i = 1; i < c->stream_count; i++) {
        EK_TRY(check(d, d->calls->create_stream(&made, STREAM_NON_BLOCKING), "create a stream",
                     EK_NOWHERE));
        d->streams[i] = made;
    }
    d->events.items = EK_NEW(d->device.arena, void *, (size_t)c->event_count);
    for (int i = 0; i < c->event_count; i++) {
        EK_TRY(
            check(d, d->calls->create_event(&made, EVENT_UNTIMED), "create an event", EK_NOWHERE));
        d->events.items[d->events.count++] = made;
    }
    return EK_OK;
}

static int find_function(gpu_device *d, size_t position, const ek_function *function)
{
    int error = d->calls->find(&d->functions[position], d->module, function->symbol);

    if (error || !d->runtime->allow_lds)
        return error;
    d->lds_bytes[position] = (unsigned)function->lds_bytes;
    return d->runtime->allow_lds(d->calls, d->functions[position], function->lds_bytes);
}

static ek_status load(ek_device *device, const ek_code *code)
{
    gpu_device *d = (gpu_device *)device;

    if (!code->functions.count)
        return EK_OK;

    /* HIP keeps the image, and old versions reopen any file that it is in. PTX ends at a NUL. */
    const void *image = ek_arena_string(device->arena, code->object.data, code->object.size);

    d->functions = EK_NEW(device->arena, void *, code->functions.count);
    d->lds_bytes = EK_NEW(device->arena, unsigned, code->functions.count);
    ek_arena_defer(device->arena, unload, d);
    EK_TRY(make_current(d));
    EK_TRY(check(d, d->calls->load(&d->module, image), "load the code", EK_NOWHERE));
    for (size_t i = 0; i < code->functions.count; i++)
        EK_TRY(check(d, find_function(d, i, &code->functions.items[i]), "prepare a kernel",
                     EK_NOWHERE));
    return create_streams(d, &code->plan->concurrency);
}

static ek_status allocate(ek_device *device, size_t size, void **memory)
{
    const gpu_device *d = (gpu_device *)device;

    EK_TRY(make_current(d));
    return check(d, d->calls->allocate(memory, size), "allocate memory", EK_NOWHERE);
}

static void release(ek_device *device, void *memory, size_t size)
{
    const gpu_device *d = (gpu_device *)device;

    (void)size;
    d->runtime->make_current(d->calls, d->number);
    d->calls->free(memory);
}

static ek_status upload(ek_device *device, void *to, const void *from, size_t size)
{
    const gpu_device *d = (gpu_device *)device;

    EK_TRY(make_current(d));
    return check(d, d->calls->upload(to, from, size), "copy to the GPU", EK_NOWHERE);
}

static ek_status download(ek_device *device, void *to, const void *from, size_t size)
{
    const gpu_device *d = (gpu_device *)device;

    EK_TRY(make_current(d));
    return check(d, d->calls->download(to, from, size), "copy from the GPU", EK_NOWHERE);
}

static ek_status enqueue(ek_device *device, const ek_turn *turn, const ek_launch *launches,
                         size_t count)
{
    const gpu_device *d = (gpu_device *)device;
    void *stream = d->streams[turn->stream];

    EK_TRY(make_current(d));
    for (int i = 0; i < turn->wait_count; i++)
        EK_TRY(check(d, d->calls->wait(stream, d->events.items[turn->waits[i]], 0),
                     "wait for an event", EK_NOWHERE));
    for (size_t i = 0; i < count; i++) {
        const ek_launch *l = &launches[i];
        int error = d->calls->launch(d->functions[l->function], l->grid[0], l->grid[1], l->grid[2],
                                     l->block, 1, 1, d->lds_bytes[l->function], stream,
                                     l->parameters, NULL);

        EK_TRY(check(d, error, "launch a kernel", l->step->kernel->anchor->loc));
    }
    if (turn->event == EK_NO_EVENT)
        return EK_OK;
    return check(d, d->calls->record(d->events.items[turn->event], stream), "record an event",
                 EK_NOWHERE);
}

static ek_status launch(ek_device *device, const ek_launch *launches, size_t count)
{
    const gpu_device *d = (gpu_device *)device;

    EK_TRY(enqueue(device, &(ek_turn){.event = EK_NO_EVENT}, launches, count));
    return check(d, d->calls->synchronize(), "finish the kernels", EK_NOWHERE);
}

/* Returns NULL, or why there is no runtime. It is never closed, since it keeps threads running. */
static const char *open_runtime(const gpu_device *d)
{
    const ek_gpu_runtime *runtime = d->runtime;
    ek_arena *arena = d->device.arena;
    void *library = NULL;

    for (const char *const *name = runtime->libraries; !library && *name; name++)
        library = dlopen(*name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return ek_arena_format(arena, "no %s loads (%s)", runtime->name, dlerror());

    for (size_t i = 0; i < runtime->entry_count; i++) {
        const ek_gpu_entry *entry = &runtime->entries[i];
        void *function = dlsym(library, entry->name);

        if (!function)
            return ek_arena_format(arena, "the %s is too old to have %s", runtime->name,
                                   entry->name);
        memcpy((char *)d->calls + entry->offset, (const void *)&function, sizeof function);
    }
    if (runtime->finish)
        ek_arena_defer(arena, runtime->finish, d->calls);
    return NULL;
}

/* Returns NULL, or why no GPU is of the target's kind. Rank r looks at GPU r first. */
static const char *find_gpu(gpu_device *d, const ek_target *t, size_t rank)
{
    const ek_gpu_runtime *runtime = d->runtime;
    ek_arena *arena = d->device.arena;
    ek_text others = {.arena = arena};
    int count = 0;

    if ((runtime->start && runtime->start(d->calls) != 0) || d->calls->count(&count) != 0)
        count = 0;
    for (int turn = 0; turn < count; turn++) {
        ek_gpu_identity gpu = {0};

        d->number = (int)((rank + (size_t)turn) % (size_t)count);
        if (runtime->identify(d->calls, d->number, &gpu) != 0)
            continue;
        if (strcmp(gpu.architecture, t->processor) == 0) {
            d->device.description =
                ek_arena_format(arena, "GPU %d, %s (%s)", d->number, gpu.name, t->processor);
            return NULL;
        }
        ek_text_format(&others, "%s%s", others.length ? ", " : "", gpu.architecture);
    }
    if (!others.length)
        return ek_arena_format(arena, "the %s finds no GPU", runtime->name);
    return ek_arena_format(arena, "the %s finds only %s", runtime->name, ek_text_get(&others));
}

ek_device *ek_gpu_device_open(ek_arena *arena, const ek_target *t, size_t rank, const char **why)
{
    static const ek_device_kind kind = {.name = "gpu",
                                        .load = load,
                                        .allocate = allocate,
                                        .release = release,
                                        .upload = upload,
                                        .download = download,
                                        .launch = launch,
                                        .enqueue = enqueue};
    gpu_device *d = EK_NEW(arena, gpu_device, 1);

    d->device = (ek_device){.kind = &kind, .arena = arena};
    d->runtime = t->machine == EK_MACHINE_NVPTX ? &ek_runtime_cuda : &ek_runtime_hip;
    d->calls = ek_arena_alloc(arena, 1, d->runtime->state_size);
    *why = open_runtime(d);
    if (!*why)
        *why = find_gpu(d, t, rank);
    return *why ? NULL : &d->device;
}
