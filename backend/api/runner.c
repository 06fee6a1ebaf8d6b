/* Public runners: the checks on each call, round what backend/run does. */
#include "backend/run/runner.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backend/host/names.h"
#include "backend/run/compare.h"
#include "frontend/tensors/npy.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/api/tensor.h"

static ek_status create(ek_graph *g, const ek_options *given, ek_runner **runner)
{
    ek_context *cx = g->m->cx;
    ek_draft *draft = ek_draft_arena(cx);
    ek_arena *arena = draft->handle;
    ek_options *options;

    EK_NEED(cx, runner);
    EK_TRY(ek_options_copy(arena, given, &options));
    EK_TRY(ek_options_need_one_target(options));
    EK_TRY(ek_graph_need_shapes(g, options));

    ek_runner *r = EK_NEW(arena, ek_runner, 1);
    *r = (ek_runner){.cx = cx, .arena = arena, .options = options, .graph = ek_graph_clone(g)};
    r->given_dims = ek_dims_start(arena, r->graph);
    EK_TRY(ek_runner_load(r));
    r->given_inputs = EK_NEW(arena, const ek_tensor *, r->info.own_ranks * g->inputs.count);

    /* Made last, so that a run's device memory is freed before the device closes. */
    r->prepared_arena = ek_arena_child(arena);
    r->last_arena = ek_arena_child(arena);
    draft->handle = NULL;
    *runner = r;
    return EK_OK;
}

ek_status ek_runner_create(ek_graph *graph, const ek_options *options, ek_runner **runner)
{
    EK_ENTRY(graph, graph->m->cx, create(graph, options, runner));
}

void ek_runner_destroy(ek_runner *runner)
{
    if (runner)
        ek_handle_arena_free(runner->arena);
}

const ek_runner_info *ek_runner_get_info(const ek_runner *runner)
{
    return runner ? &runner->info : NULL;
}

static ek_status find_port(const ek_runner *r, const char *name, bool result, size_t *at)
{
    const ek_graph *g = r->graph;
    const ek_port *ports = result ? g->results.items : g->inputs.items;

    EK_NEED(r->cx, name);
    for (*at = 0; *at < (result ? g->results.count : g->inputs.count); ++*at)
        if (strcmp(ports[*at].name, name) == 0)
            return EK_OK;
    ek_fail(r->cx, EK_MISUSE, g->loc, "'%s' has no %s called '%s'", g->name,
            result ? "result" : "input", name);
    return EK_MISUSE;
}

static ek_status find_dim(const ek_runner *r, const char *name, size_t *at)
{
    const ek_sizes *dims = &r->given_dims.dims;

    EK_NEED(r->cx, name);
    for (*at = 0; *at < dims->count; ++*at)
        if (strcmp(dims->items[*at]->name, name) == 0)
            return EK_OK;
    ek_fail(r->cx, EK_MISUSE, r->graph->loc, "'%s' has no dim called '%s'", r->graph->name, name);
    return EK_MISUSE;
}

static ek_status need_run(const ek_runner *r)
{
    if (r->last)
        return EK_OK;
    ek_fail(r->cx, EK_MISUSE, EK_NOWHERE, "'%s' has not run since its inputs were set",
            r->graph->name);
    return EK_MISUSE;
}

static ek_status select_rank(ek_runner *r, size_t rank)
{
    if (rank - r->info.first_rank >= r->info.own_ranks)
        return ek_fail(r->cx, EK_MISUSE, EK_NOWHERE,
                       "this runner has ranks %zu to %zu, and not %zu", r->info.first_rank,
                       r->info.first_rank + r->info.own_ranks - 1, rank);
    r->selected = rank - r->info.first_rank;
    return EK_OK;
}

ek_status ek_runner_select_rank(ek_runner *runner, size_t rank)
{
    EK_ENTRY(runner, runner->cx, select_rank(runner, rank));
}

static ek_status set_input(ek_runner *r, const char *name, const ek_tensor *tensor)
{
    size_t at;

    EK_TRY(find_port(r, name, false, &at));
    EK_TRY(ek_tensor_check_handle(r->cx, tensor));
    r->given_inputs[r->selected * r->graph->inputs.count + at] = tensor;
    r->last = NULL; /* its launches may read the old tensor where it lay */
    return EK_OK;
}

ek_status ek_runner_set_input(ek_runner *runner, const char *name, const ek_tensor *tensor)
{
    EK_ENTRY(runner, runner->cx, set_input(runner, name, tensor));
}

static ek_status set_dim(ek_runner *r, const char *name, int64_t value)
{
    size_t at;

    EK_TRY(find_dim(r, name, &at));
    return ek_dims_set(&r->given_dims, at, value);
}

ek_status ek_runner_set_dim(ek_runner *runner, const char *name, int64_t value)
{
    EK_ENTRY(runner, runner->cx, set_dim(runner, name, value));
}

static ek_status check_inputs_given(const ek_runner *r)
{
    ek_status status = EK_OK;

    for (size_t i = 0; i < r->graph->inputs.count; i++) {
        const ek_port *port = &r->graph->inputs.items[i];

        if (!r->given_inputs[i])
            status = ek_error(r->cx, port->node->loc, "input '%s' has no value", port->name);
    }
    if (status != EK_OK)
        ek_note(r->cx, EK_NOWHERE, "give inputs as NAME=FILE.npy, or seed them with --random");
    return status;
}

static ek_status run_once(ek_runner *r)
{
    ek_dim_values dims = ek_dims_copy(&r->cx->scratch, &r->given_dims);

    r->last = NULL;
    if (!r->options->random)
        EK_TRY(check_inputs_given(r));
    EK_TRY(ek_dims_read(&dims, r->given_inputs));

    bool is_slow = !r->executable.device || r->executable.device->kind->simulated;
    if (r->options->random)
        EK_TRY(ek_dims_choose_high(&dims, is_slow ? r->reference : NULL));
    for (size_t rank = 0; rank < r->info.own_ranks; rank++)
        EK_TRY(ek_dims_check(&dims, r->given_inputs + rank * r->graph->inputs.count));

    ek_arena_release(r->last_arena);
    ek_options_report(r->options, "running", 0, 0);
    ek_run *run = ek_run_start(r, r->last_arena, &dims, r->given_inputs);
    EK_TRY(ek_run_prepare(r, run));
    EK_TRY(ek_run_execute(r, run));
    r->last = run;
    return EK_OK;
}

ek_status ek_runner_run(ek_runner *runner)
{
    EK_ENTRY(runner, runner->cx, run_once(runner));
}

static ek_status get_dim(const ek_runner *r, const char *name, int64_t *value)
{
    size_t at;

    EK_NEED(r->cx, value);
    EK_TRY(find_dim(r, name, &at));
    EK_TRY(need_run(r));
    *value = r->last->dims.values[at];
    return EK_OK;
}

ek_status ek_runner_get_dim(ek_runner *runner, const char *name, int64_t *value)
{
    EK_ENTRY(runner, runner->cx, get_dim(runner, name, value));
}

static ek_status copy_result(const ek_runner *r, const char *name, ek_tensor **result)
{
    size_t at;

    EK_NEED(r->cx, result);
    EK_TRY(find_port(r, name, true, &at));
    EK_TRY(need_run(r));
    *result = ek_tensor_new_handle(r->cx, r->last[r->selected].results[at]);
    return EK_OK;
}

ek_status ek_runner_copy_result(ek_runner *runner, const char *name, ek_tensor **result)
{
    EK_ENTRY(runner, runner->cx, copy_result(runner, name, result));
}

static ek_status save_results(const ek_runner *r, const char *folder)
{
    ek_arena *scratch = &r->cx->scratch;
    size_t count = r->graph->results.count;
    ek_output *outputs = EK_NEW(scratch, ek_output, count);

    EK_NEED(r->cx, folder);
    EK_TRY(need_run(r));
    for (size_t i = 0; i < count; i++) {
        const char *stem = ek_file_stem(scratch, r->graph->results.items[i].name);

        outputs[i] = ek_npy_output(scratch, ek_arena_format(scratch, "%s/%s.npy", folder, stem),
                                   r->last[r->selected].results[i]);
    }
    EK_TRY(ek_folder_make(r->cx, folder));
    return ek_files_write(r->cx, outputs, count);
}

ek_status ek_runner_save_results(ek_runner *runner, const char *folder)
{
    EK_ENTRY(runner, runner->cx, save_results(runner, folder));
}

/* Widths may differ, since a peer's answer is often f64 or i64 where ours is narrower. */
static bool are_comparable(const ek_tensor *a, const ek_tensor *b)
{
    return ek_dtype_is(a->dtype, EK_CLASS_FLOAT) == ek_dtype_is(b->dtype, EK_CLASS_FLOAT) &&
           a->rank == b->rank &&
           memcmp(a->extents, b->extents, (size_t)a->rank * sizeof *a->extents) == 0;
}

static ek_status compare(const ek_runner *r, const char *name, const ek_tensor *expected,
                         double *error)
{
    ek_context *cx = r->cx;
    size_t at;

    EK_TRY(find_port(r, name, true, &at));
    EK_TRY(ek_tensor_check_handle(cx, expected));
    EK_TRY(need_run(r));

    const ek_tensor *found = r->last[r->selected].results[at];
    ek_loc loc = r->graph->results.items[at].node->loc;
    if (!are_comparable(found, expected))
        return ek_error(cx, loc, "result '%s' is %s, but %s is expected", name,
                        ek_tensor_text(cx, found), ek_tensor_text(cx, expected));

    ek_comparison c = ek_tensors_compare(found, expected, r->info.tolerance);
    if (c.wrong)
        return ek_error(cx, loc, "result '%s' is not as expected: %s", name,
                        ek_comparison_text(cx, &c));
    if (error)
        *error = c.error;
    return EK_OK;
}

ek_status ek_runner_compare(ek_runner *runner, const char *name, const ek_tensor *expected,
                            double *error)
{
    EK_ENTRY(runner, runner->cx, compare(runner, name, expected, error));
}

static ek_status start_timing(const ek_runner *r, double seconds)
{
    const ek_device *device = r->executable.device;

    if (!isfinite(seconds) || seconds < 0)
        return ek_fail(r->cx, EK_MISUSE, EK_NOWHERE, "cannot time for %g seconds", seconds);
    if (!device || device->kind->simulated)
        return ek_fail(r->cx, EK_NO_DEVICE, EK_NOWHERE,
                       "timing needs a real device, and this is %s", r->info.description);
    ek_options_report(r->options, "timing", 0, 0);
    return need_run(r);
}

static ek_status time_all(const ek_runner *r, double seconds, const ek_timing **timing)
{
    EK_NEED(r->cx, timing);
    EK_TRY(start_timing(r, seconds));
    return ek_run_time(r->last, seconds, timing);
}

ek_status ek_runner_time(ek_runner *runner, double seconds, const ek_timing **timing)
{
    EK_ENTRY(runner, runner->cx, time_all(runner, seconds, timing));
}

static ek_status time_each(const ek_runner *r, double seconds, const ek_timing *const **kernels)
{
    EK_NEED(r->cx, kernels);
    EK_TRY(start_timing(r, seconds));
    return ek_run_profile(r->last, seconds, kernels);
}

ek_status ek_runner_profile(ek_runner *runner, double seconds, const ek_timing *const **kernels)
{
    EK_ENTRY(runner, runner->cx, time_each(runner, seconds, kernels));
}

static ek_status measure_peaks(const ek_runner *r, const ek_peaks **peaks)
{
    ek_device *device = r->executable.device;

    EK_NEED(r->cx, peaks);
    if (!device || !device->kind->measure)
        return ek_fail(r->cx, EK_NO_DEVICE, EK_NOWHERE,
                       "peaks are measured on a CPU, and this is %s", r->info.description);
    return device->kind->measure(device, peaks);
}

ek_status ek_runner_measure_peaks(ek_runner *runner, const ek_peaks **peaks)
{
    EK_ENTRY(runner, runner->cx, measure_peaks(runner, peaks));
}

static ek_status count_each(const ek_runner *r, const ek_counts *const **kernels)
{
    ek_device *device = r->executable.device;

    EK_NEED(r->cx, kernels);
    if (!device || !device->kind->count)
        return ek_fail(r->cx, EK_NO_DEVICE, EK_NOWHERE,
                       "counting needs the simulator, and this is %s", r->info.description);
    EK_TRY(need_run(r));

    const ek_plan *plan = r->executable.code->plan;
    const ek_execution *x = r->last->execution;
    const ek_counts **list = EK_NEW(r->last_arena, const ek_counts *, plan->steps.count + 1);

    for (size_t i = 0; i < plan->steps.count; i++) {
        ek_counts *one =
            EK_PUBLIC(r->last_arena, ek_counts, .name = plan->steps.items[i].kernel->name);

        ek_options_report(r->options, "counting", i, plan->steps.count);
        for (size_t at = x->first_launch[i]; at < x->first_launch[i + 1]; at++)
            EK_TRY(device->kind->count(device, &x->launches.items[at], one));
        list[i] = one;
    }
    *kernels = list;
    return EK_OK;
}

ek_status ek_runner_count(ek_runner *runner, const ek_counts *const **kernels)
{
    EK_ENTRY(runner, runner->cx, count_each(runner, kernels));
}

static ek_status verify(const ek_runner *r, const ek_trial *const **trials)
{
    if (!r->options->random)
        return ek_fail(r->cx, EK_MISUSE, EK_NOWHERE,
                       "verifying seeds the inputs, so it needs the option 'random'");
    if (r->executable.link)
        return ek_fail(r->cx, EK_MISUSE, EK_NOWHERE,
                       "verifying runs all ranks in one process, so it takes no exchange");
    return ek_verify_trials(r, trials);
}

ek_status ek_runner_verify(ek_runner *runner, const ek_trial *const **trials)
{
    EK_ENTRY(runner, runner->cx, verify(runner, trials));
}
