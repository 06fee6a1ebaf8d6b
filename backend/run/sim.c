/* Runs GPU kernels on the simulator. */
#include "backend/sim/sim.h"
#include "backend/run/device.h"

typedef struct sim_device {
    ek_device device;
    ek_sim *sim;
    ek_sim_function **functions;

    uint64_t time;
    ek_sim_moment streams[EK_MAX_STREAMS];
    ek_sim_clock *events;
} sim_device;

static ek_status check(const sim_device *d, ek_sim_status status, ek_loc loc)
{
    if (status == EK_SIM_OK)
        return EK_OK;
    return ek_fail(d->device.arena->cx, status == EK_SIM_NO_MEMORY ? EK_NO_MEMORY : EK_INTERNAL,
                   loc, "on the simulator: %s", ek_sim_get_error(d->sim));
}

static ek_status load(ek_device *device, const ek_code *code)
{
    sim_device *d = (sim_device *)device;
    ek_sim_module *module;

    d->events = EK_NEW(device->arena, ek_sim_clock, (size_t)code->plan->concurrency.event_count);
    if (!code->functions.count)
        return EK_OK;
    d->functions = EK_NEW(device->arena, ek_sim_function *, code->functions.count);
    EK_TRY(check(d, ek_sim_load(d->sim, code->object.data, &module), EK_NOWHERE));
    for (size_t i = 0; i < code->functions.count; i++) {
        const char *symbol = code->functions.items[i].symbol;

        EK_TRY(check(d, ek_sim_find(d->sim, module, symbol, &d->functions[i]), EK_NOWHERE));
    }
    return EK_OK;
}

static ek_status allocate(ek_device *device, size_t size, void **memory)
{
    sim_device *d = (sim_device *)device;

    return check(d, ek_sim_allocate(d->sim, size, memory), EK_NOWHERE);
}

static void release(ek_device *device, void *memory, size_t size)
{
    (void)size;
    ek_sim_free(((sim_device *)device)->sim, memory);
}

static ek_status simulate(ek_device *device, const ek_launch *l, ek_sim_counters *counters)
{
    sim_device *d = (sim_device *)device;
    const uint32_t block[3] = {l->block, 1, 1};
    ek_sim_status status =
        ek_sim_launch(d->sim, d->functions[l->function], l->grid, block, l->parameters, counters);

    return check(d, status, l->step->kernel->anchor->loc);
}

static ek_status launch(ek_device *device, const ek_launch *launches, size_t count)
{
    ek_sim_retire(((sim_device *)device)->sim, NULL);
    for (size_t i = 0; i < count; i++)
        EK_TRY(simulate(device, &launches[i], NULL));
    return EK_OK;
}

static ek_status enqueue(ek_device *device, const ek_turn *turn, const ek_launch *launches,
                         size_t count)
{
    sim_device *d = (sim_device *)device;
    ek_sim_moment *now = &d->streams[turn->stream];
    ek_status status = EK_OK;

    now->stream = (unsigned)turn->stream;
    now->clock.times[turn->stream] = ++d->time;
    for (int i = 0; i < turn->wait_count; i++)
        ek_sim_clock_merge(&now->clock, &d->events[turn->waits[i]]);
    if (turn->event != EK_NO_EVENT)
        d->events[turn->event] = now->clock;

    ek_sim_set_moment(d->sim, now);
    for (size_t i = 0; i < count && status == EK_OK; i++)
        status = simulate(device, &launches[i], NULL);
    ek_sim_set_moment(d->sim, NULL);
    return status;
}

static ek_status count_launch(ek_device *device, const ek_launch *l, ek_counts *counts)
{
    ek_sim_counters seen = {0};

    EK_TRY(simulate(device, l, &seen));
    counts->matrix_instructions += seen.matrix_instructions;
    counts->lds_instructions += seen.lds_instructions;
    counts->lds_conflicts += seen.lds_conflicts;
    counts->global_bytes_fetched += seen.global_bytes_fetched;
    counts->global_bytes_wasted += seen.global_bytes_wasted;
    return EK_OK;
}

static void close_device(void *resource)
{
    ek_sim_destroy(((sim_device *)resource)->sim);
}

ek_device *ek_sim_device_open(ek_arena *arena, const ek_target *t, int threads, const char **why)
{
    static const ek_device_kind kind = {.name = "sim",
                                        .is_mapped = true,
                                        .simulated = true,
                                        .load = load,
                                        .allocate = allocate,
                                        .release = release,
                                        .launch = launch,
                                        .enqueue = enqueue,
                                        .count = count_launch};
    sim_device *d = EK_NEW(arena, sim_device, 1);

    d->device = (ek_device){&kind, arena, ek_arena_format(arena, "a simulated %s", t->name)};
    ek_arena_defer(arena, close_device, d);

    ek_sim_status status = ek_sim_create(t->processor, threads, &d->sim);
    if (status == EK_SIM_NO_MEMORY)
        ek_out_of_memory(arena->cx);
    if (status == EK_SIM_OK)
        return &d->device;
    *why = "the simulator does not know it";
    return NULL;
}
