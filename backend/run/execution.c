/* Turns a launch plan into launches, and moves their arguments to and from the device. */
#include "backend/run/execution.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

/* A copy of an input is better aligned, and on huge pages. Past this size memory matters more. */
enum { LARGEST_COPY = 256 << 20 };

static size_t evaluate_bytes(const ek_execution *x, const ek_size *size)
{
    return size ? (size_t)ek_size_evaluate(size, x->binding) : 0;
}

static void *address_of(const ek_execution *x, const ek_place *place)
{
    char *base = place->space == EK_IN_ARGUMENT ? x->arguments[place->argument]
                 : place->space == EK_IN_ARENA  ? x->workspace
                                                : x->executable->constants;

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
    const ek_step *step = &code->plan->steps.items[number];

    while (!ek_expr_evaluate(step->when, x->binding).i)
        step = step->otherwise;

    const ek_sizes *dims = &step->kernel->dims;
    size_t count = step->place_count + dims->count;
    ek_slot *slots = EK_NEW(arena, ek_slot, count);
    void **parameters = EK_NEW(arena, void *, count);

    for (size_t i = 0; i < count; i++) {
        if (i < step->place_count)
            slots[i].pointer = address_of(x, &step->places[i]);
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

static ek_execution *new_execution(ek_arena *arena, const ek_executable *executable,
                                   const ek_binding *binding)
{
    const ek_plan *plan = executable->code->plan;
    ek_execution x = {.executable = executable,
                      .binding = binding,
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

ek_status ek_execution_prepare(ek_arena *arena, const ek_executable *executable,
                               const ek_binding *binding, const ek_tensor *const *inputs,
                               ek_execution **execution)
{
    const ek_plan *plan = executable->code->plan;
    ek_execution *x = new_execution(arena, executable, binding);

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
    ek_execution *x = new_execution(arena, executable, binding);

    x->workspace = workspace;
    return add_steps(arena, x, execution);
}

void ek_execution_lend(const ek_execution *x, void *const *arguments)
{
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

ek_status ek_execution_run(const ek_execution *x, size_t first, size_t count)
{
    ek_device *device = x->executable->device;
    size_t start = x->first_launch[first], stop = x->first_launch[first + count];

    return start < stop ? device->kind->launch(device, x->launches.items + start, stop - start)
                        : EK_OK;
}

ek_status ek_execution_read(const ek_execution *x, const ek_place *place, ek_tensor *tensor)
{
    return ek_device_download(x->executable->device, tensor->data, address_of(x, place),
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
