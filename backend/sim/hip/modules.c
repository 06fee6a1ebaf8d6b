/* Modules, and launches of their kernels. */
#include <stdlib.h>
#include <string.h>

#include "backend/sim/hip/runtime.h"

enum { USUAL_SHARED_BYTES = 48 << 10 };

typedef struct {
    ek_hip_object object;
    ek_sim_module *loaded;
} module_object;

typedef struct {
    ek_hip_object object;
    const module_object *module;
    ek_sim_function *found;
    unsigned most_shared_bytes;
} function_object;

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    ek_sim_module *loaded;

    EK_HIP_ENTER();
    EK_HIP_REQUIRE(module && image, hipErrorInvalidValue);
    EK_HIP_TRY(ek_hip_convert(ek_sim_load(ek_hip.sim, image, &loaded)));

    module_object *made = ek_hip_object_create(EK_HIP_MODULE, sizeof *made);

    if (!made) {
        ek_sim_unload(ek_hip.sim, loaded);
        return ek_hip_note(hipErrorOutOfMemory);
    }
    made->loaded = loaded;
    *module = made->object.handle;
    return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module)
{
    EK_HIP_ENTER();

    module_object *owner = ek_hip_object_find(EK_HIP_MODULE, module);

    EK_HIP_REQUIRE(owner, hipErrorInvalidHandle);
    for (ek_hip_object *object = ek_hip.objects, *next; object; object = next) {
        next = object->next;
        if (object->kind == EK_HIP_FUNCTION && ((function_object *)object)->module == owner)
            ek_hip_object_destroy(object);
    }
    ek_sim_unload(ek_hip.sim, owner->loaded);
    ek_hip_object_destroy(&owner->object);
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *name)
{
    EK_HIP_ENTER();

    module_object *owner = ek_hip_object_find(EK_HIP_MODULE, module);
    ek_sim_function *found;

    EK_HIP_REQUIRE(function && name, hipErrorInvalidValue);
    EK_HIP_REQUIRE(owner, hipErrorInvalidHandle);
    EK_HIP_TRY(ek_hip_convert(ek_sim_find(ek_hip.sim, owner->loaded, name, &found)));
    for (ek_hip_object *object = ek_hip.objects; object; object = object->next) {
        if (object->kind == EK_HIP_FUNCTION && ((function_object *)object)->found == found) {
            *function = object->handle;
            return hipSuccess;
        }
    }

    function_object *made = ek_hip_object_create(EK_HIP_FUNCTION, sizeof *made);

    EK_HIP_REQUIRE(made, hipErrorOutOfMemory);
    made->module = owner;
    made->found = found;
    made->most_shared_bytes = USUAL_SHARED_BYTES;
    *function = made->object.handle;
    return hipSuccess;
}

hipError_t ek_hip_allow_shared_bytes(hipFunction_t function, unsigned bytes)
{
    EK_HIP_ENTER();

    function_object *kernel = ek_hip_object_find(EK_HIP_FUNCTION, function);

    EK_HIP_REQUIRE(kernel, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(bytes <= ek_hip.architecture->lds_bytes, hipErrorInvalidValue);
    kernel->most_shared_bytes = bytes;
    return hipSuccess;
}

/* In PTX all of a kernel's variables are in the memory that the launch asks for. */
static bool suits(const function_object *kernel, unsigned shared_bytes)
{
    if (ek_hip.architecture->family != EK_SIM_HOPPER)
        return shared_bytes <= ek_hip.architecture->lds_bytes;
    return shared_bytes >= ek_sim_get_lds_bytes(kernel->found) &&
           shared_bytes <= kernel->most_shared_bytes;
}

static hipError_t perform_launch(const ek_hip_work *work)
{
    /* A graph may have outlived the module. */
    const function_object *function = ek_hip_object_find(EK_HIP_FUNCTION, work->launch.function);

    EK_HIP_REQUIRE(function, hipErrorInvalidHandle);

    void **parameters = (void **)calloc(work->argument_count + 1, sizeof *parameters);

    EK_HIP_REQUIRE(parameters, hipErrorOutOfMemory);
    for (size_t i = 0; i < work->argument_count; i++)
        parameters[i] = (void *)&work->arguments[i];

    ek_sim_status status = ek_sim_launch(ek_hip.sim, function->found, work->launch.grid,
                                         work->launch.block, parameters, NULL);

    free((void *)parameters);
    return ek_hip_convert(status);
}

static bool is_well_formed(void *const *extra)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr) */
    return extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER && extra[1] &&
           extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[3] && extra[4] == HIP_LAUNCH_PARAM_END;
    /* NOLINTEND(performance-no-int-to-ptr) */
}

/* In the buffer that `extra` gives, the arguments lie in order, each aligned to its size. */
static bool copy_arguments(ek_hip_work *work, const ek_sim_parameter *parameters,
                           void *const *pointers, void *const *extra)
{
    size_t offset = 0;

    if (extra && (pointers || !is_well_formed(extra)))
        return false;
    for (size_t i = 0; i < work->argument_count; i++) {
        size_t size = parameters[i].size;
        const void *value = pointers ? pointers[i] : NULL;

        offset = (offset + size - 1) / size * size;
        if (extra && offset + size <= *(const size_t *)extra[3])
            value = (const char *)extra[1] + offset;
        if (!value)
            return false;
        memcpy(&work->arguments[i], value, size);
        offset += size;
    }
    return true;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                 void **parameters, void **extra)
{
    EK_HIP_ENTER();

    const function_object *kernel = ek_hip_object_find(EK_HIP_FUNCTION, function);
    ek_hip_work launch = {
        .perform = perform_launch,
        .launch = {function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}},
    };

    EK_HIP_REQUIRE(kernel, hipErrorInvalidHandle);
    EK_HIP_REQUIRE(suits(kernel, shared_bytes), hipErrorInvalidValue);
    EK_HIP_TRY(ek_hip_convert(
        ek_sim_check_launch(ek_hip.sim, kernel->found, launch.launch.grid, launch.launch.block)));

    const ek_sim_parameter *wanted = ek_sim_get_parameters(kernel->found, &launch.argument_count);
    ek_hip_work *work = calloc(1, sizeof *work + launch.argument_count * sizeof *work->arguments);

    EK_HIP_REQUIRE(work, hipErrorOutOfMemory);
    *work = launch;

    hipError_t error = copy_arguments(work, wanted, parameters, extra)
                           ? ek_hip_enqueue(stream, work)
                           : hipErrorInvalidValue;

    free(work);
    return ek_hip_note(error);
}
