/* Puts a graph on a device, and runs it there or on the reference evaluator. */
#include "backend/run/runner.h"

#include <string.h>

#include "backend/api/compile.h"
#include "backend/host/constants.h"
#include "backend/run/compare.h"
#include "ir/core/clock.h"
#include "ir/ops/op.h"

static ek_status upload_constants(ek_runner *r, const ek_constant_pool *pool)
{
    ek_device *device = r->executable.device;
    ek_evaluation weights = ek_supply_evaluation(&r->supply, NULL);
    size_t size = (size_t)pool->bytes;

    if (!size)
        return EK_OK;
    ek_options_report(r->options, "packing weights", 0, 0);
    EK_TRY(ek_device_allocate(device, r->arena, size, &r->executable.constants));
    if (device->kind->is_mapped)
        return ek_constants_fill(r->graph->m, pool, &weights, r->executable.constants);

    void *staged = ek_arena_alloc(&r->cx->scratch, size, 1);
    EK_TRY(ek_constants_fill(r->graph->m, pool, &weights, staged));
    return ek_device_upload(device, r->executable.constants, staged, size);
}

static ek_status compile_and_load(ek_runner *r)
{
    ek_device *device = r->executable.device;
    ek_constant_pool *pool = EK_NEW(r->arena, ek_constant_pool, 1);
    ek_compile_options how = ek_options_for_compiling(r->options, 0);
    double start = ek_milliseconds_now();
    ek_code *code;

    how.for_simulator |= device->kind->simulated;
    EK_TRY(ek_compile(r->graph, &how, pool, &code));
    EK_TRY(device->kind->load(device, code));
    r->executable.code = code;
    r->info.compile_ms = ek_milliseconds_now() - start;
    return upload_constants(r, pool);
}

ek_status ek_runner_load(ek_runner *r)
{
    const ek_options *options = r->options;
    const ek_target *target = ek_target_find(options->targets.items[0]);
    ek_device *device = NULL;

    if (!target->gpu && options->device != EK_DEVICE_AUTO)
        ek_warning(r->cx, EK_NOWHERE, "the choice of device has no effect, since '%s' is no GPU",
                   options->targets.items[0]);
    if (target->machine != EK_MACHINE_REFERENCE)
        EK_TRY(ek_device_open(options, target, &device));
    EK_TRY(ek_supply_open(&r->graph, 1, options, &r->supply));

    r->reference = ek_graph_clone(r->graph);
    ek_graph_expand(r->reference);
    r->executable.device = device;
    r->info = (ek_runner_info){
        .size = sizeof r->info,
        .target = target->name,
        .device = device ? device->kind->name : "ref",
        .description = device ? device->description : "the reference evaluator",
        .tolerance = options->tolerance >= 0 ? options->tolerance
                                             : ek_graph_tolerance(r->reference, options->precision),
        .seeded_weights = r->supply.seeds_weights,
    };
    return device ? compile_and_load(r) : EK_OK;
}

ek_run *ek_run_start(const ek_runner *r, ek_arena *arena, const ek_dim_values *dims,
                     const ek_tensor *const *given)
{
    ek_run *run = EK_NEW(arena, ek_run, 1);

    *run = (ek_run){.arena = arena,
                    .dims = ek_dims_copy(arena, dims),
                    .inputs = EK_NEW(arena, const ek_tensor *, r->graph->inputs.count),
                    .supply = r->supply};
    run->binding = ek_dims_binding(&run->dims);
    for (size_t i = 0; i < r->graph->inputs.count; i++) {
        const ek_node *leaf = r->graph->inputs.items[i].node;

        run->inputs[i] = given && given[i]
                             ? given[i]
                             : ek_random_tensor(r->supply.random, leaf, &run->binding, arena);
        ek_names_put(arena, &run->supply.inputs, leaf->name, run->inputs[i]);
    }
    return run;
}

ek_status ek_run_evaluate(ek_run *run, const ek_graph *g, ek_arena *arena, ek_tensor ***results)
{
    ek_evaluation how = ek_supply_evaluation(&run->supply, &run->binding);
    ek_node **wanted = EK_NEW(arena, ek_node *, g->results.count);

    how.wide = true;
    for (size_t i = 0; i < g->results.count; i++)
        wanted[i] = g->results.items[i].node;
    *results = EK_NEW(arena, ek_tensor *, g->results.count);
    return ek_evaluate(g->m, &how, wanted, g->results.count, arena, *results);
}

static bool is_prepared_for(const ek_runner *r, const ek_binding *binding)
{
    return r->prepared && !r->prepared->borrows_input &&
           (!binding->dim_count || memcmp(r->prepared->binding->dim_values, binding->dim_values,
                                          binding->dim_count * sizeof(int64_t)) == 0);
}

ek_status ek_run_prepare(ek_runner *r, ek_run *run)
{
    if (!r->executable.device)
        return EK_OK;
    if (is_prepared_for(r, &run->binding)) {
        run->execution = r->prepared;
        return ek_execution_refill(r->prepared, run->inputs);
    }
    r->prepared = NULL;
    ek_arena_release(r->prepared_arena);

    ek_dim_values dims = ek_dims_copy(r->prepared_arena, &run->dims);
    ek_binding binding = ek_dims_binding(&dims);

    EK_TRY(ek_execution_prepare(r->prepared_arena, &r->executable,
                                EK_COPY(r->prepared_arena, &binding, 1), run->inputs,
                                &r->prepared));
    run->execution = r->prepared;
    return EK_OK;
}

ek_status ek_run_execute(const ek_runner *r, ek_run *run)
{
    const ek_graph *g = r->graph;

    if (!r->executable.device)
        return ek_run_evaluate(run, r->reference, run->arena, &run->results);

    if (!run->execution)
        EK_TRY(ek_execution_prepare(run->arena, &r->executable, &run->binding, run->inputs,
                                    &run->execution));
    EK_TRY(ek_execution_run(run->execution, 0, r->executable.code->plan->steps.count));
    run->results = EK_NEW(run->arena, ek_tensor *, g->results.count);
    for (size_t i = 0; i < g->results.count; i++) {
        const ek_port *port = &g->results.items[i];
        ek_place place = ek_execution_find_result(run->execution, port->name);

        run->results[i] = ek_tensor_new(run->arena, port->node->type, &run->binding);
        EK_TRY(ek_execution_read(run->execution, &place, run->results[i]));
    }
    return EK_OK;
}
