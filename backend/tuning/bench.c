/* Compiles, checks and times one kernel's candidates. */
#include "backend/tuning/bench.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "backend/run/compare.h"
#include "backend/run/runner.h"
#include "backend/tuning/operands.h"
#include "ir/core/clock.h"
#include "passes/kernel/resize.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* Short kernels are launched in bursts, so that waiting for the device does not drown them. */
enum { BURST_US = 200, LONGEST_BURST = 64 };

typedef struct device_bench {
    ek_bench bench;
    ek_options options;
    const ek_target *target;
    ek_device *device; /* holds the operands; each batch of code is loaded on another */

    ek_graph *graph;
    ek_operands *operands;
    double tolerance;
    bool reorders; /* sums or products of floats, so candidates round differently */
} device_bench;

typedef struct prepared {
    ek_device *device;
    ek_launch launches[LONGEST_BURST * EK_MAX_STAGES]; /* one run's, over and over */
    size_t count;                                      /* of one run */
} prepared;

static double seconds_now(ek_bench *bench)
{
    (void)bench;
    return ek_milliseconds_now() / 1e3;
}

static const char *processor_name(ek_arena *arena, const ek_target *target)
{
    unsigned words[3][4] = {0};

#if defined(__x86_64__)
    for (unsigned i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &words[i][0], &words[i][1], &words[i][2], &words[i][3]);
#endif

    char *name = ek_arena_string(arena, (const char *)words, sizeof words);
    for (size_t end = strlen(name); end && name[end - 1] == ' '; end--)
        name[end - 1] = '\0';
    return *name ? name + strspn(name, " ") : target->name;
}

static ek_status open_device(ek_bench *bench)
{
    device_bench *b = (device_bench *)bench;
    ek_arena *arena = b->options.arena;

    if (b->target->gpu && (b->options.device == EK_DEVICE_SIM || b->options.with_sim))
        return ek_fail(arena->cx, EK_NO_DEVICE, EK_NOWHERE,
                       "tuning needs a real device, since the simulator's times mean nothing");
    b->options.device = EK_DEVICE_GPU;
    EK_TRY(ek_device_open(&b->options, b->target, &b->device));

    /* A GPU's description starts with its number, which says nothing of its speed. */
    const char *model = strstr(b->device->description, ", ");
    if (b->target->gpu)
        bench->device = model ? model + 2 : b->device->description;
    else
        bench->device = ek_arena_format(arena, "%s, %d thread%s", processor_name(arena, b->target),
                                        bench->threads, bench->threads == 1 ? "" : "s");
    return EK_OK;
}

static ek_status start(ek_bench *bench, ek_arena *arena, ek_graph *g, const ek_kernel *k)
{
    device_bench *b = (device_bench *)bench;

    b->graph = g;
    b->tolerance = 0;
    b->reorders = false;
    EK_EACH (n, &k->nodes)
        b->tolerance = fmax(b->tolerance, ek_node_tolerance(g->m->cx, *n, EK_F32));
    EK_EACH (sweep, &k->sweeps)
        EK_EACH (r, &sweep->reductions)
            b->reorders |= ek_dtype_is(r->value->dtype, EK_CLASS_FLOAT) &&
                           (r->reducer == EK_PRIM_ADD || r->reducer == EK_PRIM_MUL);
    return ek_operands_create(arena, b->device, g, k, &b->operands);
}

/* The graph's own anchor must not get the candidate's notes. */
static ek_status make_step(const device_bench *b, const ek_solution *solution, ek_step *step)
{
    ek_module *m = b->graph->m;
    ek_kernel *k = ek_arena_copy(&m->arena, b->operands->kernel, 1, sizeof *k);

    k->anchor = EK_COPY(&m->arena, k->anchor, 1);
    k->anchor->notes = NULL;
    ek_packing_note(m, k->anchor, &solution->lhs, &solution->rhs);
    EK_TRY(ek_kernel_apply_packing(&k));
    *step = (ek_step){k, *solution, .place_count = k->buffers.count + (solution->workspace != NULL),
                      .when = ek_expr_bool(m, true)};
    return EK_OK;
}

static ek_status prepare(const device_bench *b, ek_device *device, const ek_code *code,
                         size_t number, ek_candidate *c)
{
    ek_operands *o = b->operands;
    const ek_step *step = &code->plan->steps.items[number];
    size_t slot_count = step->place_count + step->kernel->dims.count;
    void **parameters = EK_NEW(o->arena, void *, slot_count);
    prepared *p = c->prepared = EK_NEW(o->arena, prepared, 1);
    ek_text identity = {.arena = o->arena};
    ek_slot *slots;

    p->device = device;
    EK_TRY(ek_operands_bind(o, step, &slots));
    for (size_t i = 0; i < slot_count; i++)
        parameters[i] = &slots[i];
    for (int n = 0; n < step->solution.stage_count; n++) {
        const ek_stage *stage = &step->solution.stages[n];
        ek_launch launch = {step, code->function_of[number][0][n], .block = (uint32_t)stage->block,
                            .slots = slots, .parameters = parameters};
        bool runs = true;

        ek_text_put(&identity, code->functions.items[launch.function].symbol);
        c->spills |= code->functions.items[launch.function].scratch_bytes > 0;
        for (int axis = 0; axis < 3; axis++) {
            int64_t extent =
                stage->grid[axis] ? ek_size_evaluate(stage->grid[axis], &o->binding) : 1;

            runs &= extent > 0;
            launch.grid[axis] = (uint32_t)EK_MIN(extent, INT32_MAX);
            ek_text_format(&identity, " %" PRId64 " ", extent);
        }
        if (runs)
            p->launches[p->count++] = launch;
    }
    for (size_t i = p->count; i < LONGEST_BURST * p->count; i++)
        p->launches[i] = p->launches[i - p->count];
    c->identity = ek_text_get(&identity);
    return EK_OK;
}

/* Candidates stay out of the kernel cache, where they would evict the kernels that are in use. */
static ek_status compile(ek_bench *bench, ek_candidate *const *candidates, size_t count)
{
    const device_bench *b = (device_bench *)bench;
    ek_arena *arena = b->operands->arena;
    ek_compile_options how = {.passes = {.target = b->target}, .threads = bench->threads};
    ek_plan *plan = EK_NEW(arena, ek_plan, 1);
    ek_options for_batch = b->options;
    ek_device *device;
    ek_code *code;

    *plan = (ek_plan){b->graph, b->target, .steps = {EK_NEW(arena, ek_step, count), count, count}};
    for (size_t i = 0; i < count; i++)
        EK_TRY(make_step(b, &candidates[i]->solution, &plan->steps.items[i]));
    EK_TRY(ek_compile_plan(plan, &how, &code));

    for_batch.arena = arena;
    EK_TRY(ek_device_open(&for_batch, b->target, &device));
    EK_TRY(device->kind->load(device, code));
    for (size_t i = 0; i < count; i++)
        EK_TRY(prepare(b, device, code, i, candidates[i]));
    return EK_OK;
}

static ek_status run_burst(const ek_candidate *c, size_t runs, double *us)
{
    const prepared *p = c->prepared;
    double before = ek_milliseconds_now();

    if (p->count)
        EK_TRY(p->device->kind->launch(p->device, p->launches, runs * p->count));
    *us = fmax((ek_milliseconds_now() - before) * 1e3 / (double)runs, 1e-3);
    return EK_OK;
}

static ek_status run_afresh(const ek_operands *o, const ek_candidate *c, double *us)
{
    EK_TRY(ek_operands_reset(o));
    EK_TRY(run_burst(c, 1, us));
    return ek_operands_fetch(o);
}

static ek_status trust(ek_bench *bench, const ek_candidate *c)
{
    ek_operands *o = ((device_bench *)bench)->operands;
    bool finite = true;
    double us;

    EK_TRY(run_afresh(o, c, &us));
    EK_EACH (r, &o->results)
        finite = finite && ek_tensor_find_nonfinite(r->found) < 0;

    /* NaNs would agree with each other, however they were come by. */
    if (!finite) {
        EK_TRY(ek_operands_make_positive(o));
        EK_TRY(run_afresh(o, c, &us));
    }
    EK_EACH (r, &o->results)
        memcpy(r->expected->data, r->found->data, ek_tensor_bytes(r->found));
    return EK_OK;
}

static double integer_at(const ek_tensor *t, int64_t position)
{
    return (double)ek_scalar_load(t->data, position, t->dtype).i;
}

/*
 * An integer made from a sum of floats may land on either side of a step. The error that the
 * tolerance allows before rounding says how far, and also what share of the elements it can tip.
 */
static bool differs_by_rounding(const ek_comparison *c)
{
    int64_t count = ek_tensor_elements(c->found);
    double largest = 1, furthest = 0;

    if (ek_dtype_is(c->found->dtype, EK_CLASS_FLOAT))
        return false;
    for (int64_t i = 0; i < count; i++) {
        largest = fmax(largest, fabs(integer_at(c->expected, i)));
        furthest = fmax(furthest, fabs(integer_at(c->found, i) - integer_at(c->expected, i)));
    }

    double slack = c->tolerance * largest;
    return furthest <= ceil(slack) && (double)c->wrong <= ceil(slack * (double)count);
}

static ek_status check(ek_bench *bench, const ek_candidate *c, const char **difference, double *us)
{
    const device_bench *b = (device_bench *)bench;

    *difference = NULL;
    EK_TRY(run_afresh(b->operands, c, us));
    EK_EACH (r, &b->operands->results) {
        if (memcmp(r->found->data, r->expected->data, ek_tensor_bytes(r->found)) == 0)
            continue;

        ek_comparison found = ek_tensors_compare(r->found, r->expected, b->tolerance);
        if (found.wrong && !(b->reorders && differs_by_rounding(&found)))
            *difference = ek_comparison_text(b->graph->m->cx, &found);
    }
    return EK_OK;
}

static ek_status time_runs(ek_bench *bench, const ek_candidate *c, double seconds, double *us)
{
    double end = seconds_now(bench) + seconds;

    EK_TRY(run_burst(c, 1, us));
    while (seconds_now(bench) < end) {
        double each;

        EK_TRY(run_burst(c, (size_t)fmin(ceil(BURST_US / *us), LONGEST_BURST), &each));
        *us = fmin(*us, each);
    }
    return EK_OK;
}

ek_bench *ek_bench_for(const ek_target *target, void *options)
{
    const ek_options *given = options;
    device_bench *b = EK_NEW(given->arena, device_bench, 1);

    *b = (device_bench){.bench = {.threads = ek_thread_count((int)given->threads),
                                  .seconds_now = seconds_now,
                                  .open = open_device,
                                  .start = start,
                                  .compile = compile,
                                  .trust = trust,
                                  .check = check,
                                  .time = time_runs},
                        .options = *given,
                        .target = target};
    return &b->bench;
}
