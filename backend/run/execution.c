/* Turns a launch plan into launches, and moves their arguments to and from the device. */
#include "backend/run/execution.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "backend/run/exchange.h"
#include "ir/ops/ranks.h"

/* A copy of an input is better aligned, and on huge pages. Past this size memory matters more. */
enum { LARGEST_COPY = 256 << 20 };

static size_t evaluate_bytes(const ek_execution *x, const ek_size *size)
{
    return size ? (size_t)ek_size_evaluate(size, x->binding) : 0;
}

void *ek_execution_address(const ek_execution *x, const ek_place *place)
{
    char *base = place->space == EK_IN_ARGUMENT ? x->arguments[place->argument]
                 : place->space == EK_IN_ARENA  ? x->workspace
                                                : x->constants;

    return base ? base + evaluate_bytes(x, place->offset) : NULL;
}

/* `input` is NULL for a result. */
static ek_status place_argument(ek_arena *arena, ek_execution *x, const ek_argument *argument,
                                const ek_tensor *input, void **memory)
{
    ek_device *device = x->executable->device;
    size_t size = evaluate_bytes(x, ek_type_bytes(arena->cx, argument->type));

    if (input && device->kind->is_host && !argument->written && size > LARGEST_COPY) {
        *memory = input->data;
        x->borrows_input = true;
        return EK_OK;
    }
    EK_TRY(ek_device_allocate(device, arena, size, memory));
    if (input)
        return ek_device_upload(device, *memory, input->data, size);

    /* An element that no kernel writes then shows as NaN or -1, and not as a likely 0. */
    if (size && device->kind->is_mapped)
        memset(*memory, 0xff, size);
    return EK_OK;
}

/* HIP counts each axis's threads in 32 bits, and old runtimes do not check y and z. */
static int64_t grid_limit(const ek_stage *stage, int axis)
{
    return axis ? UINT16_MAX : EK_MIN(INT32_MAX, UINT32_MAX / (int64_t)stage->block);
}

static ek_status add_launch(ek_arena *arena, ek_execution *x, const ek_stage *stage,
                            ek_launch launch)
{
    const ek_kernel *kernel = launch.step->kernel;
    int64_t grid[3];

    for (int axis = 0; axis < 3; axis++) {
        grid[axis] = stage->grid[axis] ? ek_size_evaluate(stage->grid[axis], x->binding) : 1;
        if (grid[axis] <= 0)
            return EK_OK;
    }
    for (int axis = 0; axis < 3; axis++) {
        int64_t limit = grid_limit(stage, axis);

        if (grid[axis] > limit && !x->executable->device->kind->is_host)
            return ek_error(arena->cx, kernel->anchor->loc,
                            "kernel '%s' needs %" PRId64
                            " workgroups along %c, past HIP's limit of "
                            "%" PRId64,
                            kernel->name, grid[axis], "xyz"[axis], limit);
        launch.grid[axis] = (uint32_t)EK_MIN(grid[axis], limit);
    }
    launch.block = (uint32_t)stage->block;
    EK_PUSH(arena, &x->launches, launch);
    return EK_OK;
}

static ek_status add_step(ek_arena *arena, ek_execution *x, size_t number)
{
    const ek_code *code = x->executable->code;
    const ek_step *step = ek_step_choose(&code->plan->steps.items[number], x->binding);
    const ek_sizes *dims = &step->kernel->dims;
    size_t count = step->place_count + dims->count;
    ek_slot *slots = EK_NEW(arena, ek_slot, count);
    void **parameters = EK_NEW(arena, void *, count);

    for (size_t i = 0; i < count; i++) {
        if (i < step->place_count)
            slots[i].pointer = ek_execution_address(x, &step->places[i]);
        else
            slots[i].dim = ek_size_evaluate(dims->items[i - step->place_count], x->binding);
        parameters[i] = &slots[i];
    }
    for (size_t i = 0; i < step->place_count; i++)
        if (step->places[i].space == EK_IN_ARGUMENT)
            EK_PUSH(arena, &x->uses,
                    (ek_argument_use){&slots[i], step->places[i].argument,
                                      evaluate_bytes(x, step->places[i].offset)});
    for (int stage = 0; stage < step->solution.stage_count; stage++) {
        ek_launch launch = {.step = step,
                            .function = code->function_of[number][step->variant][stage],
                            .slots = slots,
                            .parameters = parameters};

        EK_TRY(add_launch(arena, x, &step->solution.stages[stage], launch));
    }
    x->first_launch[number + 1] = x->launches.count;
    return EK_OK;
}

static ek_execution *new_execution(ek_arena *arena, const ek_executable *executable, size_t rank,
                                   const ek_binding *binding)
{
    const ek_plan *plan = executable->code->plan;
    ek_execution x = {.executable = executable,
                      .binding = binding,
                      .passing = ek_arena_child(arena),
                      .constants = executable->constants[rank],
                      .arguments = EK_NEW(arena, void *, plan->arguments.count),
                      .first_launch = EK_NEW(arena, size_t, plan->steps.count + 1)};

    return EK_COPY(arena, &x, 1);
}

static ek_status add_steps(ek_arena *arena, ek_execution *x, ek_execution **execution)
{
    for (size_t i = 0; i < x->executable->code->plan->steps.count; i++)
        EK_TRY(add_step(arena, x, i));
    *execution = x;
    return EK_OK;
}

ek_status ek_execution_prepare(ek_arena *arena, const ek_executable *executable, size_t rank,
                               const ek_binding *binding, const ek_tensor *const *inputs,
                               ek_execution **execution)
{
    const ek_plan *plan = executable->code->plan;
    ek_execution *x = new_execution(arena, executable, rank, binding);

    for (size_t i = 0; i < plan->arguments.count; i++)
        EK_TRY(place_argument(arena, x, &plan->arguments.items[i],
                              i < plan->graph->inputs.count ? inputs[i] : NULL, &x->arguments[i]));
    EK_TRY(ek_device_allocate(executable->device, arena, evaluate_bytes(x, plan->arena_bytes),
                              &x->workspace));
    return add_steps(arena, x, execution);
}

ek_status ek_execution_borrow(ek_arena *arena, const ek_executable *executable,
                              const ek_binding *binding, void *workspace, ek_execution **execution)
{
    ek_execution *x = new_execution(arena, executable, 0, binding);

    x->workspace = workspace;
    return add_steps(arena, x, execution);
}

void ek_execution_lend(const ek_execution *x, void *const *arguments)
{
    for (size_t i = 0; i < x->executable->code->plan->arguments.count; i++)
        x->arguments[i] = arguments[i];
    EK_EACH (use, &x->uses) {
        char *base = arguments[use->argument];

        use->slot->pointer = base ? base + use->offset : NULL;
    }
}

ek_status ek_execution_refill(const ek_execution *x, const ek_tensor *const *inputs)
{
    for (size_t i = 0; i < x->executable->code->plan->graph->inputs.count; i++)
        EK_TRY(ek_device_upload(x->executable->device, x->arguments[i], inputs[i]->data,
                                ek_tensor_bytes(inputs[i])));
    return EK_OK;
}

static const ek_launch *launches_of(const ek_execution *x, size_t first, size_t end, size_t *count)
{
    *count = x->first_launch[end] - x->first_launch[first];
    return *count ? x->launches.items + x->first_launch[first] : NULL;
}

/* The kernels between two collectives go to the device together. */
static ek_status run_in_order(const ek_execution *x, size_t first, size_t end)
{
    ek_device *device = x->executable->device;
    const ek_step *steps = x->executable->code->plan->steps.items;

    for (size_t stop = first; first < end; first = ++stop) {
        while (stop < end && !ek_is_collective(steps[stop].kernel->anchor))
            stop++;
        for (const ek_execution *each = x; each; each = each->next_rank) {
            size_t count;
            const ek_launch *launches = launches_of(each, first, stop, &count);

            if (count)
                EK_TRY(device->kind->launch(device, launches, count));
        }
        if (stop < end)
            EK_TRY(ek_execution_exchange(x, &steps[stop]));
    }
    return EK_OK;
}

static ek_status take_turn(const ek_execution *x, size_t number)
{
    ek_device *device = x->executable->device;
    const ek_plan *plan = x->executable->code->plan;
    const ek_turn *turn = &plan->concurrency.turns[number];
    const ek_step *step = &plan->steps.items[number];

    if (ek_is_collective(step->kernel->anchor)) {
        ek_turn waiting = *turn;

        waiting.event = EK_NO_EVENT;
        EK_TRY(device->kind->enqueue(device, &waiting, NULL, 0));
        EK_TRY(ek_execution_exchange(x, step));
        return device->kind->enqueue(device, &(ek_turn){.event = turn->event}, NULL, 0);
    }
    for (const ek_execution *each = x; each; each = each->next_rank) {
        size_t count;
        const ek_launch *launches = launches_of(each, number, number + 1, &count);

        EK_TRY(device->kind->enqueue(device, turn, launches, count));
    }
    return EK_OK;
}

ek_status ek_execution_run(const ek_execution *x, size_t first, size_t count)
{
    ek_device *device = x->executable->device;
    const ek_plan *plan = x->executable->code->plan;

    if (plan->concurrency.stream_count <= 1 || count < plan->steps.count)
        return run_in_order(x, first, first + count);
    EK_TRY(device->kind->enqueue(device, &plan->concurrency.fork, NULL, 0));
    for (size_t number = 0; number < count; number++)
        EK_TRY(take_turn(x, number));
    EK_TRY(device->kind->enqueue(device, &plan->concurrency.join, NULL, 0));
    return device->kind->launch(device, NULL, 0);
}

ek_status ek_execution_read(const ek_execution *x, const ek_place *place, ek_tensor *tensor)
{
    return ek_device_download(x->executable->device, tensor->data, ek_execution_address(x, place),
                              ek_tensor_bytes(tensor));
}

ek_place ek_execution_find_result(const ek_execution *x, const char *name)
{
    const ek_plan *plan = x->executable->code->plan;
    size_t at = plan->arguments.count;

    /* From the end, since a result may be called as an input is. */
    do
        assert(at > 0);
    while (strcmp(plan->arguments.items[--at].name, name) != 0);
    return (ek_place){.space = EK_IN_ARGUMENT, .argument = at};
}
