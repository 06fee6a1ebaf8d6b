/* Puts a graph on a device, and runs it there or on the reference evaluator. */
#include "backend/run/runner.h"

#include <string.h>

#include "backend/api/compile.h"
#include "backend/host/constants.h"
#include "backend/run/compare.h"
#include "ir/core/clock.h"
#include "ir/ops/ranks.h"

static ek_status upload_constants(ek_runner *r, const ek_constant_pool *pool, size_t rank,
                                  void **memory)
{
    ek_device *device = r->executable.device;
    ek_supply supply = r->supply;
    ek_evaluation weights = ek_supply_evaluation(&supply, NULL);
    size_t size = (size_t)pool->bytes;

    if (!size)
        return EK_OK;
    supply.rank = rank;
    ek_options_report(r->options, "packing weights", 0, 0);
    EK_TRY(ek_device_allocate(device, r->arena, size, memory));
    if (device->kind->is_mapped)
        return ek_constants_fill(r->graph->m, pool, &weights, *memory);

    void *staged = ek_arena_alloc(&r->cx->scratch, size, 1);
    EK_TRY(ek_constants_fill(r->graph->m, pool, &weights, staged));
    return ek_device_upload(device, *memory, staged, size);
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
    r->executable.constants = EK_NEW(r->arena, void *, r->info.own_ranks);
    for (size_t i = 0; i < r->info.own_ranks; i++)
        EK_TRY(upload_constants(r, pool, r->info.first_rank + i, &r->executable.constants[i]));
    return EK_OK;
}

/* A graph that is the same on all ranks runs as one, whatever process this is. */
static ek_status find_ranks(ek_runner *r)
{
    const ek_link *link = &r->options->link;
    ek_runner_info *info = &r->info;

    info->ranks = info->own_ranks = (size_t)ek_graph_ranks(r->graph);
    if (!link->exchange || (info->ranks == 1 && !ek_graph_has_collectives(r->graph)))
        return EK_OK;
    if (link->ranks != info->ranks)
        return ek_fail(r->cx, EK_MISUSE, r->graph->loc,
                       "RANKS is %zu, but the job has %zu processes", info->ranks, link->ranks);
    if (!r->executable.device)
        return ek_fail(
            r->cx, EK_MISUSE, EK_NOWHERE,
            "the reference evaluator runs all ranks in one process; set RANKS, and start only one");
    r->executable.link = link;
    info->first_rank = link->rank;
    info->own_ranks = 1;
    return EK_OK;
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
    EK_TRY(find_ranks(r));
    return device ? compile_and_load(r) : EK_OK;
}

static void supply_inputs(const ek_runner *r, ek_run *run, const ek_run *first,
                          const ek_tensor *const *given)
{
    for (size_t i = 0; i < r->graph->inputs.count; i++) {
        const ek_node *leaf = r->graph->inputs.items[i].node;

        run->inputs[i] = !given ? NULL : given[i] ? given[i] : first->inputs[i];
        if (!run->inputs[i]) {
            ek_random random = *r->supply.random;

            random.seed += given ? 0 : run->supply.rank;
            run->inputs[i] = ek_random_tensor(&random, leaf, &run->binding, run->arena);
        }
        ek_names_put(run->arena, &run->supply.inputs, leaf->name, run->inputs[i]);
    }
}

ek_run *ek_run_start(const ek_runner *r, ek_arena *arena, const ek_dim_values *dims,
                     const ek_tensor *const *given)
{
    size_t inputs = r->graph->inputs.count, ranks = r->info.own_ranks;
    ek_run *runs = EK_NEW(arena, ek_run, ranks);

    for (size_t i = 0; i < ranks; i++) {
        ek_run *run = &runs[i];

        *run = (ek_run){.arena = arena,
                        .dims = ek_dims_copy(arena, dims),
                        .inputs = EK_NEW(arena, const ek_tensor *, inputs),
                        .supply = r->supply,
                        .next_rank = i + 1 < ranks ? run + 1 : NULL};
        run->binding = ek_dims_binding(&run->dims);
        run->supply.rank = r->info.first_rank + i;
        supply_inputs(r, run, runs, given ? given + i * inputs : NULL);
    }
    return runs;
}

ek_status ek_run_evaluate_nodes(ek_run *run, ek_module *m, const ek_nodes *wanted, bool wide,
                                ek_arena *arena, ek_tensor ***values)
{
    EK_LIST(ek_evaluation) how = {0};

    for (; run; run = run->next_rank) {
        EK_PUSH(arena, &how, ek_supply_evaluation(&run->supply, &run->binding));
        how.items[how.count - 1].wide = wide;
    }
    *values = EK_NEW(arena, ek_tensor *, how.count * wanted->count);
    return ek_evaluate_ranks(m, how.items, how.count, wanted->items, wanted->count, arena, *values);
}

ek_status ek_run_evaluate(ek_run *run, const ek_graph *g, ek_arena *arena, ek_tensor ***results)
{
    ek_nodes wanted = {0};

    EK_EACH (port, &g->results)
        EK_PUSH(arena, &wanted, port->node);
    return ek_run_evaluate_nodes(run, g->m, &wanted, true, arena, results);
}

ek_status ek_run_lay_out(const ek_runner *r, const ek_run *run, ek_arena *arena,
                         const ek_binding *binding, ek_execution **execution)
{
    ek_execution *next = NULL, *x;

    for (size_t i = r->info.own_ranks; i-- > 0; next = x) {
        EK_TRY(ek_execution_prepare(arena, &r->executable, i, binding, run[i].inputs, &x));
        x->next_rank = next;
        x->borrows_input |= next && next->borrows_input;
    }
    *execution = next;
    return EK_OK;
}

static void adopt(ek_run *run, const ek_execution *x)
{
    for (; run && x; run = run->next_rank, x = x->next_rank)
        run->execution = x;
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
        for (adopt(run, r->prepared); run; run = run->next_rank)
            EK_TRY(ek_execution_refill(run->execution, run->inputs));
        return EK_OK;
    }
    r->prepared = NULL;
    ek_arena_release(r->prepared_arena);

    ek_dim_values dims = ek_dims_copy(r->prepared_arena, &run->dims);
    ek_binding binding = ek_dims_binding(&dims);

    EK_TRY(ek_run_lay_out(r, run, r->prepared_arena, EK_COPY(r->prepared_arena, &binding, 1),
                          &r->prepared));
    adopt(run, r->prepared);
    return EK_OK;
}

static ek_status read_results(const ek_graph *g, ek_run *run)
{
    run->results = EK_NEW(run->arena, ek_tensor *, g->results.count);
    for (size_t i = 0; i < g->results.count; i++) {
        const ek_port *port = &g->results.items[i];
        ek_place place = ek_execution_find_result(run->execution, port->name);

        run->results[i] = ek_tensor_new(run->arena, port->node->type, &run->binding);
        EK_TRY(ek_execution_read(run->execution, &place, run->results[i]));
    }
    return EK_OK;
}

ek_status ek_run_execute(const ek_runner *r, ek_run *run)
{
    if (!r->executable.device) {
        EK_TRY(ek_run_evaluate(run, r->reference, run->arena, &run->results));
        for (; run->next_rank; run = run->next_rank)
            run->next_rank->results = run->results + r->graph->results.count;
        return EK_OK;
    }
    if (!run->execution) {
        ek_execution *x;

        EK_TRY(ek_run_lay_out(r, run, run->arena, &run->binding, &x));
        adopt(run, x);
    }
    EK_TRY(ek_execution_run(run->execution, 0, r->executable.code->plan->steps.count));
    for (; run; run = run->next_rank)
        EK_TRY(read_results(r->graph, run));
    return EK_OK;
}
