/* A simulated device: its modules, and launches. */
#include "backend/sim/sim.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/sim/state.h"

struct ek_sim_function {
    LIST_ENTRY(ek_sim_function) link;
    ek_sim_kernel kernel;
    char name[];
};

struct ek_sim_module {
    LIST_ENTRY(ek_sim_module) link;
    const void *image;
    LIST_HEAD(, ek_sim_function) functions;
};

ek_sim_status ek_sim_create(const char *architecture, int threads, ek_sim **sim)
{
    const ek_sim_architecture *named = ek_sim_architecture_named(architecture);
    LLVMTargetMachineRef host = named ? ek_sim_host_create() : NULL;

    *sim = host ? malloc(sizeof **sim) : NULL;
    if (!*sim) {
        LLVMDisposeTargetMachine(host);
        return host ? EK_SIM_NO_MEMORY : EK_SIM_BAD_VALUE;
    }
    **sim = (ek_sim){
        .architecture = named,
        .format = named->machine ? &ek_sim_code_object : &ek_sim_ptx,
        .host = host,
        .threads = threads,
        .total_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
    };
    return EK_SIM_OK;
}

void ek_sim_destroy(ek_sim *sim)
{
    if (!sim)
        return;
    for (ek_sim_module *module = LIST_FIRST(&sim->modules), *next; module; module = next) {
        next = LIST_NEXT(module, link);
        ek_sim_unload(sim, module);
    }
    ek_sim_memory_release(sim);
    LLVMDisposeTargetMachine(sim->host);
    free(sim);
}

const char *ek_sim_get_error(const ek_sim *sim)
{
    return sim->error.text;
}

ek_sim_status ek_sim_load(ek_sim *sim, const void *image, ek_sim_module **module)
{
    ek_sim_status status = sim->format->check(image, sim->architecture, &sim->error);

    *module = NULL;
    if (status != EK_SIM_OK)
        return status;
    *module = calloc(1, sizeof **module);
    if (!*module)
        return ek_sim_fail(&sim->error, EK_SIM_NO_MEMORY, "out of memory loading a code object");
    (*module)->image = image;
    LIST_INSERT_HEAD(&sim->modules, *module, link);
    return EK_SIM_OK;
}

static void destroy_function(ek_sim_function *function)
{
    ek_sim_kernel_release(&function->kernel);
    free(function);
}

void ek_sim_unload(ek_sim *sim, ek_sim_module *module)
{
    (void)sim;
    if (!module)
        return;
    for (ek_sim_function *f = LIST_FIRST(&module->functions), *next; f; f = next) {
        next = LIST_NEXT(f, link);
        destroy_function(f);
    }
    LIST_REMOVE(module, link);
    free(module);
}

ek_sim_status ek_sim_find(ek_sim *sim, ek_sim_module *module, const char *name,
                          ek_sim_function **function)
{
    for (*function = LIST_FIRST(&module->functions); *function;
         *function = LIST_NEXT(*function, link))
        if (strcmp((*function)->name, name) == 0)
            return EK_SIM_OK;

    size_t size, name_size = strlen(name) + 1;
    char *bitcode = NULL;
    ek_sim_status status = sim->format->copy_bitcode(module->image, name, &bitcode, &size);

    if (status == EK_SIM_NOT_FOUND)
        return ek_sim_fail(&sim->error, EK_SIM_NOT_FOUND, "the code object has no kernel '%s'",
                           name);

    ek_sim_function *made = bitcode ? calloc(1, sizeof *made + name_size) : NULL;

    if (!made) {
        free(bitcode);
        return ek_sim_fail(&sim->error, EK_SIM_NO_MEMORY, "out of memory loading '%s'", name);
    }
    made->kernel.name = memcpy(made->name, name, name_size);
    made->kernel.architecture = sim->architecture;
    status = ek_sim_kernel_translate(&made->kernel, bitcode, size, sim->host, &sim->error);
    free(bitcode);
    if (status != EK_SIM_OK) {
        destroy_function(made);
        return status;
    }
    LIST_INSERT_HEAD(&module->functions, made, link);
    *function = made;
    return EK_SIM_OK;
}

const ek_sim_parameter *ek_sim_get_parameters(const ek_sim_function *function, size_t *count)
{
    *count = function->kernel.parameter_count;
    return function->kernel.parameters;
}

size_t ek_sim_get_lds_bytes(const ek_sim_function *function)
{
    return function->kernel.lds_size;
}

ek_sim_status ek_sim_check_launch(ek_sim *sim, const ek_sim_function *function,
                                  const uint32_t grid[3], const uint32_t block[3])
{
    uint64_t block_size = 1;
    bool fits = true;

    for (int axis = 0; axis < 3; axis++) {
        uint64_t items = (uint64_t)grid[axis] * block[axis];

        fits &= items > 0 && items <= UINT32_MAX && block[axis] <= EK_SIM_MAX_BLOCK &&
                grid[axis] <= (axis == 0 ? INT32_MAX : EK_SIM_MAX_GRID_HEIGHT);
        block_size *= block[axis];
    }
    if (!fits || block_size > EK_SIM_MAX_BLOCK)
        return ek_sim_fail(&sim->error, EK_SIM_BAD_VALUE,
                           "kernel '%s': a grid of (%u, %u, %u) blocks of (%u, %u, %u) is empty or "
                           "too large",
                           function->name, grid[0], grid[1], grid[2], block[0], block[1], block[2]);
    if (block_size > function->kernel.max_block)
        return ek_sim_fail(&sim->error, EK_SIM_BLOCK_TOO_LARGE,
                           "kernel '%s' takes blocks of up to %u work-items, not %" PRIu64,
                           function->name, function->kernel.max_block, block_size);
    return EK_SIM_OK;
}

/* A pointer argument lets the kernel reach the whole allocation that it points into. */
static bool bind_argument(const ek_sim *sim, ek_sim_kernel *kernel, size_t index, const void *value)
{
    ek_sim_region *region = &kernel->regions[index];
    uint64_t *argument = &kernel->arguments[index];

    memcpy(argument, value, kernel->parameters[index].size);

    ek_sim_allocation *block =
        kernel->parameters[index].is_pointer ? ek_sim_allocation_at(sim, *argument) : NULL;

    region->start = block ? (uintptr_t)block->start : *argument;
    region->size = block ? block->size : 0;
    snprintf(region->name, sizeof region->name, "%sargument %zu", block ? "the allocation of " : "",
             index);
    region->marks = (ek_sim_marks){0};
    if (!block || !sim->is_dated)
        return true;
    if (!ek_sim_start_marking(block))
        return false;
    region->marks = block->marks;
    return true;
}

ek_sim_status ek_sim_launch(ek_sim *sim, ek_sim_function *function, const uint32_t grid[3],
                            const uint32_t block[3], void *const *parameters,
                            ek_sim_counters *counters)
{
    ek_sim_kernel *kernel = &function->kernel;
    ek_sim_status status = ek_sim_check_launch(sim, function, grid, block);

    if (status == EK_SIM_OK)
        status = ek_sim_kernel_compile(kernel, sim->host, &sim->error);
    if (status != EK_SIM_OK)
        return status;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (!bind_argument(sim, kernel, i, parameters[i]))
            return ek_sim_fail(&sim->error, EK_SIM_NO_MEMORY, "out of memory running kernel '%s'",
                               function->name);
    status = ek_sim_kernel_run(kernel, grid, block, sim->threads, counters, &sim->error);
    if (sim->is_dated && status == EK_SIM_OK)
        return ek_sim_check_marks(sim, function->name, &sim->error);
    if (sim->is_dated)
        (void)ek_sim_check_marks(sim, function->name,
                                 &(ek_sim_message){0}); /* only to clear them */
    return status;
}
