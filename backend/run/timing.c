/* Times launches by the wall clock. */
#include <stdlib.h>

#include "backend/api/compile.h"
#include "backend/run/exchange.h"
#include "backend/run/runner.h"
#include "ir/core/clock.h"
#include "passes/api/handle.h"
#include "passes/solvers/select.h"

enum { MIN_REPEATS = 3, MAX_SAMPLES = 1000000, WARM_UP_SHARE = 10 };

typedef EK_LIST(double) samples;

static int compare_times(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;

    return (left > right) - (left < right);
}

/* Runs the plan again and again in `parts` parts: whole, or step by step. Each gets a timing. */
static ek_status time_parts(const ek_run *run, size_t parts, double seconds, ek_timing *timings)
{
    ek_arena *scratch = &run->arena->cx->scratch;
    size_t steps = run->execution->executable->code->plan->steps.count, repeats = 0;
    samples *times = EK_NEW(scratch, samples, parts);
    double budget = seconds * 1e3, start = ek_milliseconds_now();

    /* Caches fill, threads start and clocks rise. */
    for (bool more = true; more;) {
        EK_TRY(ek_execution_run(run->execution, 0, steps));
        more = ek_milliseconds_now() - start < budget / WARM_UP_SHARE;
        EK_TRY(ek_execution_agree(run->execution, &more));
    }

    start = ek_milliseconds_now();
    for (bool more = true; more;) {
        for (size_t part = 0; part < parts; part++) {
            double before = ek_milliseconds_now();
            EK_TRY(ek_execution_run(run->execution, part, steps / parts));
            double taken = ek_milliseconds_now() - before;

            EK_PUSH(scratch, &times[part], taken);
        }
        repeats++;
        more = repeats < MIN_REPEATS ||
               (repeats * parts < MAX_SAMPLES && ek_milliseconds_now() - start < budget);
        EK_TRY(ek_execution_agree(run->execution, &more));
    }

    for (size_t part = 0; part < parts; part++) {
        double *sorted = times[part].items;

        qsort(sorted, repeats, sizeof *sorted, compare_times);
        timings[part].repeats = repeats;
        timings[part].min_ms = sorted[0];
        timings[part].median_ms = (sorted[(repeats - 1) / 2] + sorted[repeats / 2]) / 2;
    }
    return EK_OK;
}

/* Adds the work of the variant that runs, and returns that. */
static const ek_step *add_work(const ek_run *run, const ek_step *first, ek_timing *timing)
{
    const ek_step *step = ek_step_choose(first, &run->binding);

    timing->flops += ek_kernel_flops_at(step->kernel, &run->binding);
    timing->bytes += ek_kernel_bytes_at(step->kernel, &run->binding);
    return step;
}

ek_status ek_run_time(const ek_run *run, double seconds, const ek_timing **timing)
{
    const ek_plan *plan = run->execution->executable->code->plan;
    ek_timing *all = EK_PUBLIC(run->arena, ek_timing, .name = plan->graph->name);

    EK_TRY(time_parts(run, 1, seconds, all));
    EK_EACH (step, &plan->steps)
        add_work(run, step, all);
    *timing = all;
    return EK_OK;
}

ek_status ek_run_profile(const ek_run *run, double seconds, const ek_timing *const **kernels)
{
    const ek_plan *plan = run->execution->executable->code->plan;
    ek_timing *timings = EK_NEW(run->arena, ek_timing, plan->steps.count);
    const ek_timing **list = EK_NEW(run->arena, const ek_timing *, plan->steps.count + 1);

    if (plan->steps.count)
        EK_TRY(time_parts(run, plan->steps.count, seconds, timings));
    for (size_t i = 0; i < plan->steps.count; i++) {
        ek_timing *one = &timings[i];
        const ek_step *step = add_work(run, &plan->steps.items[i], one);

        one->size = sizeof *one;
        one->name = step->kernel->name;
        one->solver = step->solution.solver->id;
        one->pin = ek_pin_text(run->arena, step->solution.solver, &step->solution.params);
        one->lines = ek_kernel_source_lines(run->arena, step->kernel);
        list[i] = one;
    }
    *kernels = list;
    return EK_OK;
}
