// RUN: rm -rf %t && mkdir %t && cd %t && test-selection

/*
 * The order of sources and the search, with a planted solver on a scripted bench, whose clock moves
 * only as candidates run. "Row N" is a row of the decision table of MIOpen's FindSolution.
 */
#include <einkorn/einkorn.h>

#include <unistd.h>

#include "backend/tuning/bench.h"
#include "passes/api/options.h"
#include "passes/tuning/database.h"
#include "passes/tuning/tuner.h"
#include "test/unit/check.h"

/* The values of the planted solver's one parameter, in the model's order. */
enum { MODELLED = 1, CRAWLING, MISTAKEN, ROOMY, MIDDLING, SPILLING, SHAPES };

static const double true_us[SHAPES] = {[MODELLED] = 1000, [CRAWLING] = 400000, [MISTAKEN] = 10,
                                       [ROOMY] = 400,     [MIDDLING] = 700,    [SPILLING] = 20};

static struct {
    double clock;
    int mistaken, checks[SHAPES], timings[SHAPES], stop_after;
    bool reference_is_mistaken, fails, excludes;
    const char *device, *problem;
    char said[4096];
} world;

static const char *refuse(const ek_kernel *k, const ek_target *t)
{
    (void)t;
    return k->contraction ? NULL : "not a contraction";
}

static void list_shapes(const ek_kernel *k, const ek_target *t, ek_arena *arena, ek_space *space)
{
    (void)k;
    (void)t;
    for (int shape = 1; shape < SHAPES; shape++)
        EK_PUSH(arena, space, (ek_params){{shape}});
}

/* The estimates are so low that no built-in solver is worth trying. */
static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    int64_t shape = solution->params.values[0];

    (void)t;
    if (shape < 1 || shape >= SHAPES)
        return "no such shape";
    solution->estimated_us = 1e-3 * (10 + (double)shape);
    solution->workspace = shape == ROOMY ? ek_size_constant(k->m->cx, 4096) : NULL;
    return NULL;
}

static const char *const former_ids[] = {"sown", NULL};
static const ek_solver planted = {.id = "planted",
                                  .param_names = {"shape"},
                                  .former_ids = former_ids,
                                  .needs_fixed_sizes = true,
                                  .refuse = refuse,
                                  .space = list_shapes,
                                  .plan = plan};

static int shape_of(const ek_candidate *c)
{
    return c->solution.solver == &planted ? (int)c->solution.params.values[0] : 0;
}

static double run_once(const ek_candidate *c)
{
    double us = shape_of(c) ? true_us[shape_of(c)] : 5000;

    world.clock += us * 1e-6;
    return us;
}

static double seconds_now(ek_bench *bench)
{
    (void)bench;
    return world.clock;
}

static ek_status open_bench(ek_bench *bench)
{
    bench->device = world.device;
    return EK_OK;
}

static ek_status start(ek_bench *bench, ek_arena *arena, ek_graph *g, const ek_kernel *k)
{
    (void)bench;
    (void)g;
    return world.fails ? ek_error(arena->cx, k->anchor->loc, "the device is lost") : EK_OK;
}

static ek_status compile(ek_bench *bench, ek_candidate *const *candidates, size_t count)
{
    static const char *const identities[SHAPES] = {"0", "1", "2", "3", "4", "5", "6"};

    (void)bench;
    world.clock += 0.1;
    for (size_t i = 0; i < count; i++) {
        candidates[i]->identity = identities[shape_of(candidates[i])];
        candidates[i]->spills = shape_of(candidates[i]) == SPILLING;
    }
    return EK_OK;
}

static ek_status trust(ek_bench *bench, const ek_candidate *c)
{
    (void)bench;
    world.reference_is_mistaken = shape_of(c) == world.mistaken;
    return EK_OK;
}

static ek_status check(ek_bench *bench, const ek_candidate *c, const char **difference, double *us)
{
    (void)bench;
    world.checks[shape_of(c)]++;
    *difference =
        (shape_of(c) == world.mistaken) == world.reference_is_mistaken ? NULL : "it is off";
    *us = run_once(c);
    return EK_OK;
}

static ek_status time_runs(ek_bench *bench, const ek_candidate *c, double seconds, double *us)
{
    (void)bench;
    world.timings[shape_of(c)]++;
    world.clock += seconds;
    *us = run_once(c);
    return EK_OK;
}

static ek_bench *scripted_bench(const ek_target *target, void *options)
{
    ek_bench bench = {NULL, 1, seconds_now, open_bench, start, compile, trust, check, time_runs};

    (void)target;
    return EK_COPY(((ek_options *)options)->arena, &bench, 1);
}

static ek_bench *(*bench_for)(const ek_target *target, void *options) = scripted_bench;

static bool should_stop(void *user)
{
    (void)user;
    return world.stop_after && world.timings[world.stop_after];
}

static void hear(const ek_diagnostic *d, void *user)
{
    size_t used = strlen(world.said);

    (void)user;
    snprintf(world.said + used, sizeof world.said - used, "%s: %s\n",
             d->severity == EK_ERROR ? "error" : "warning", d->message);
}

static bool said(const char *text)
{
    return strstr(world.said, text);
}

static const char *source;
static char answer[256];

/* As if every one of them had spilled. */
static const ek_exclusions *exclude_tuned_plans(const ek_kernel *k, const ek_target *t)
{
    ek_arena *scratch = &k->m->cx->scratch;
    ek_exclusions *excluded = EK_NEW(scratch, ek_exclusions, 1);
    const ek_solver *solver;

    for (size_t i = 0; (solver = ek_solver_at(k->m->cx, i)); i++) {
        ek_space space = {0};

        if (solver != &ek_solver_generic && !solver->refuse(k, t))
            solver->space(k, t, scratch, &space);
        EK_EACH (params, &space)
            EK_PUSH(scratch, excluded, (ek_exclusion){k->anchor, solver, *params, "it spills"});
    }
    return excluded;
}

static ek_status select_first(ek_module *m, const ek_options *given)
{
    ek_arena *scratch = &m->cx->scratch;
    ek_graph *g = m->graphs.items[0];
    ek_options *options;
    ek_kernels kernels;
    ek_solution chosen;
    ek_choice_source from;

    EK_TRY(ek_options_copy(scratch, given, &options));
    options->tuner->bench_for = bench_for;
    options->tuner->bench_user = options;

    ek_pass_options passes = ek_options_for_passes(options, 0);
    EK_TRY(ek_passes_run(g, "default", &passes));
    EK_TRY(ek_kernels_build(g, passes.target, &kernels));
    if (world.excludes) {
        passes.excluded = exclude_tuned_plans(kernels.items[0], passes.target);
        EK_TRY(ek_passes_run(g, "solvers", &passes));
    }
    EK_TRY(ek_choice_read(kernels.items[0], passes.target, &chosen, &from));
    world.problem = ek_problem_of(&m->cx->arena, kernels.items[0]).key;
    snprintf(answer, sizeof answer, "%s %s %s", ek_choice_source_name(from), chosen.solver->id,
             ek_params_text(scratch, chosen.solver, &chosen.params));
    return EK_OK;
}

static ek_context *cx;

static ek_status guarded_select(ek_module *m, const ek_options *options)
{
    EK_GUARDED(cx, select_first(m, options));
}

/* The first kernel's choice, under options such as "search first=2"; or "error". */
static const char *choose(const char *pin, const char *settings)
{
    char text[512], words[256];
    ek_options *options;
    ek_module *m;

    world.said[0] = '\0';
    world.clock = 1;
    memset(world.checks, 0, sizeof world.checks);
    memset(world.timings, 0, sizeof world.timings);
    snprintf(text, sizeof text, "%s %s; }", source, pin);
    snprintf(words, sizeof words, "db=user.db %s", settings);
    CHECK(!ek_options_create(cx, &options) && !ek_options_set_stop(options, should_stop, NULL));
    for (char *rest = words, *value; (value = strtok_r(rest, " ", &rest));) {
        const char *name = strsep(&value, "=");

        CHECK(ek_options_set(options, name, value ? value : "true") == EK_OK);
    }
    CHECK(ek_module_parse(cx, "test.ein", text, strlen(text), NULL, &m) == EK_OK);

    ek_status status = guarded_select(m, options);
    ek_module_destroy(m);
    ek_options_destroy(options);
    return status == EK_OK ? answer : "error";
}

static ek_status plant_record(const char *path, const char *solver, const char *params, double us)
{
    ek_record record = {sizeof record, world.problem, "", ek_host_target()->name, world.device, "",
                        solver,        params,        us};

    EK_GUARDED(cx, ek_database_append(cx, path, &record));
}

static void count_record(const ek_record *record, void *count)
{
    (void)record;
    ++*(int *)count;
}

static int count_records(const char *path)
{
    int count = 0;

    CHECK(access(path, F_OK) != 0 || ek_database_list(cx, path, count_record, &count) == EK_OK);
    return count;
}

static void start_afresh(void)
{
    unlink("user.db");
    unlink("system.db");
    source = "export graph g(a: f32[64, 64]) -> (y) { y = matmul(a, a)";
    world.mistaken = MISTAKEN;
    world.device = "this";
    world.stop_after = 0;
    world.fails = false;

    /* Row 9, with no measuring. */
    CHECK_TEXT(choose("", ""), "model planted shape=1");
    CHECK(!world.said[0] && world.clock == 1);
}

static void check_search(void)
{
    /* Row 8. The fastest candidate is wrong, the next spills, and one is a thousand times slower.
     */
    CHECK_TEXT(choose("", "search"), "search planted shape=4");
    CHECK(said("shape=3) computes 'y' wrongly") && !said("error"));
    CHECK(world.checks[MISTAKEN] == 1 && !world.timings[MISTAKEN] && !world.checks[SPILLING]);
    CHECK(world.checks[CRAWLING] == 1 && !world.timings[CRAWLING]);

    /* Row 6, even when a search is asked for; and row 2. */
    CHECK_TEXT(choose("", "search"), "db planted shape=4");
    CHECK(world.clock == 1 && count_records("user.db") == 1);
    CHECK_TEXT(choose("", "no-db"), "model planted shape=1");
}

static void note_time(const ek_record *record, void *us)
{
    *(double *)us = record->measured_us;
}

static void check_retune(void)
{
    double us = 0;

    /* Row 4. Asking for it alone is enough, and the stale record goes although it claims less. */
    CHECK(plant_record("user.db", "planted", "shape=5", 1) == EK_OK);
    CHECK_TEXT(choose("", "retune"), "search planted shape=4");
    CHECK_TEXT(choose("", ""), "db planted shape=4");

    /* The stored time is the winner's own, with nothing subtracted. */
    CHECK(count_records("user.db") == 1 && !ek_database_list(cx, "user.db", note_time, &us));
    CHECK(us == true_us[ROOMY]);
}

static void check_budget(void)
{
    CHECK_TEXT(choose("", "search budget=0.7 no-db"), "search planted shape=1");
    CHECK(world.clock < 1.7 && world.checks[CRAWLING] && !world.checks[MIDDLING]);
    CHECK_TEXT(choose("", "search first=2 no-db"), "search planted shape=1");
    CHECK(world.checks[CRAWLING] && !world.checks[MISTAKEN] && !count_records("user.db"));

    /* With no time to compare, nothing is stored that would keep a later search away. */
    CHECK_TEXT(choose("", "search budget=0.1"), "model planted shape=1");
    CHECK(!count_records("user.db"));

    /* An interrupted search keeps its best so far. */
    world.stop_after = ROOMY;
    CHECK_TEXT(choose("", "search"), "search planted shape=4");
    CHECK(!world.checks[MIDDLING] && count_records("user.db") == 1);
}

static void check_wrong_model(void)
{
    /* Here the generic solver is too slow to be the reference, until two candidates disagree. */
    source = "export graph g(a: f32[8192, 8192]) -> (y) { y = matmul(a, a)";
    world.mistaken = MODELLED;
    CHECK_TEXT(choose("", "search"), "search planted shape=3");
    CHECK(said("shape=1) computes 'y' wrongly") && !said("shape=2)"));
}

static void check_pins(void)
{
    static const char *const settings[] = {"",       "no-db", "search",
                                           "retune", "clean", "solver=generic"};

    /* Row 5. No control discards a pin, though one that contradicts it is an error. */
    CHECK(plant_record("user.db", "planted", "shape=4", 1) == EK_OK);
    for (size_t i = 0; i < EK_COUNT(settings); i++) {
        CHECK_TEXT(choose("@solver(\"planted\", shape=5)", settings[i]), "pin planted shape=5");
        CHECK(world.clock == 1);
    }
    CHECK_TEXT(choose("@solver(\"planted\")", "dynamic-only"), "error");
    CHECK_TEXT(choose("@solver(\"planted\", shape=4)", "max-workspace=0"), "error");
    CHECK_TEXT(choose("@solver(\"sown\", shape=2)", ""), "pin planted shape=2");

    /* An invalid one is an error of its own, which blames no database. */
    CHECK_TEXT(choose("@solver(\"planted\", shape=9)", "search"), "error");
    CHECK(said("error: the solver 'planted' cannot compute 'y'") && !said(".db"));
}

static void check_records(void)
{
    /* The system's lies under the user's; there, the id comes before a former one (row 7). */
    CHECK(plant_record("system.db", "planted", "shape=2", 1) == EK_OK);
    CHECK_TEXT(choose("", "db=system.db"), "db planted shape=2");

    /* An invalid record is a warning, and hides neither those of former ids nor the system's. */
    CHECK(plant_record("user.db", "planted", "shape=9", 1) == EK_OK);
    CHECK(plant_record("user.db", "planted", "form=1", 1) == EK_OK);
    CHECK(plant_record("user.db", "uprooted", "", 1) == EK_OK);
    CHECK_TEXT(choose("", ""), "model planted shape=1");
    CHECK_TEXT(choose("", "db=system.db"), "db planted shape=2");
    CHECK(said("cannot be used: no such shape") && said("there is no solver 'uprooted'"));
    CHECK(said("'form=1' are not the parameters") && !said("error"));
    CHECK(plant_record("user.db", "sown", "shape=5", 2) == EK_OK);
    CHECK_TEXT(choose("", "db=system.db"), "db planted shape=5");
    CHECK(plant_record("user.db", "planted", "shape=4", 3) == EK_OK);
    CHECK_TEXT(choose("", "db=system.db"), "db planted shape=4");

    /* Row 3. Former ids go too; the system's file, and other problems, stay. */
    world.problem = "another";
    CHECK(plant_record("user.db", "planted", "shape=4", 3) == EK_OK);
    CHECK_TEXT(choose("", "clean db=system.db"), "db planted shape=2");
    CHECK(count_records("user.db") == 1 && count_records("system.db") == 1);
    CHECK_TEXT(choose("", ""), "model planted shape=1");
}

static void check_devices(void)
{
    /* Another device's record serves until this one has its own, and stops no search. */
    world.device = "other";
    CHECK(plant_record("user.db", "planted", "shape=5", 1) == EK_OK);
    world.device = "this";
    CHECK_TEXT(choose("", ""), "db planted shape=5");
    CHECK_TEXT(choose("", "retune"), "search planted shape=4");
    CHECK_TEXT(choose("", ""), "db planted shape=4");
    world.device = "other";
    CHECK_TEXT(choose("", ""), "db planted shape=5");
    world.device = "third";
    CHECK_TEXT(choose("", "search"), "search planted shape=4");
    CHECK_TEXT(choose("", "target=gfx942"), "model planted shape=1");
}

static void check_failures(void)
{
    world.fails = true;
    CHECK_TEXT(choose("", "search"), "model planted shape=1");
    CHECK(said("warning: the search for 'y' failed: the device is lost") && !said("error"));

    /* A winner that cannot be stored is still used. */
    world.fails = false;
    CHECK(symlink("absent/user.db", "user.db") == 0);
    CHECK_TEXT(choose("", "search"), "search planted shape=4");
    CHECK(said("warning: cannot write the tuning database 'user.db'") && !said("error"));
}

static void check_limits(void)
{
    /* What won under a cap is kept for that cap, and does not pass for the best of all. */
    CHECK_TEXT(choose("", "search max-workspace=4095"), "search planted shape=5");
    CHECK_TEXT(choose("", "max-workspace=4095"), "db planted shape=5");
    CHECK_TEXT(choose("", ""), "model planted shape=1");
    CHECK_TEXT(choose("", "search"), "search planted shape=4");
    CHECK_TEXT(choose("", "max-workspace=4KiB"), "db planted shape=4");
    CHECK_TEXT(choose("", "max-workspace=0"), "model planted shape=1");
    CHECK(!world.said[0]);

    /* The limits bind records, searches and the model alike. */
    CHECK(strstr(choose("", "dynamic-only"), "model cpu-contract"));
    CHECK_TEXT(choose("", "solver=generic"), "model generic ");

    /* Row 1: a solver with one plan is not timed. */
    CHECK_TEXT(choose("", "solver=generic search"), "model generic ");
    CHECK(world.clock == 1 && !world.said[0]);

    /* Naming a solver starves no kernel of another kind. */
    source = "export graph g(a: f32[64, 64]) -> (y) { y = exp(a)";
    CHECK(strstr(choose("", "solver=planted"), "model cpu-map"));
    source = "dim N in 1..=64; export graph g(a: f32[N, 64], b: f32[64, 64]) -> (y)"
             "{ y = matmul(a, b)";
    CHECK(strstr(choose("", ""), "model cpu-"));
}

static void check_fallback(void)
{
    /* It is no fall if the generic solver is asked for. */
    source = "export graph g(a: f32[512, 512]) -> (y) { y = matmul(a, a)";
    CHECK_TEXT(choose("", "solver=generic"), "model generic ");
    CHECK(!world.said[0]);
    world.excludes = true;
    CHECK_TEXT(choose("", ""), "model generic ");
    CHECK(said("warning: the contraction 'y' falls back to the generic solver"));
    world.excludes = false;
}

static ek_status (*real_compile)(ek_bench *bench, ek_candidate *const *candidates, size_t count);

/* Every candidate but the model's launches nothing, which no right one could match for speed. */
static ek_status compile_idlers(ek_bench *bench, ek_candidate *const *candidates, size_t count)
{
    for (size_t i = 0; i < count && world.checks[0]; i++)
        candidates[i]->solution.stages[0].grid[0] = ek_size_constant(cx, 0);
    world.checks[0] = 1;
    return real_compile(bench, candidates, count);
}

static ek_bench *rigged_bench(const ek_target *target, void *options)
{
    ek_bench *bench = ek_bench_for(target, options);

    real_compile = bench->compile;
    bench->compile = compile_idlers;
    return bench;
}

static void catch_idler(const char *graph)
{
    char modelled[sizeof answer];

    start_afresh();
    source = graph;
    snprintf(modelled, sizeof modelled, "%s", strchr(choose("", "solver=cpu-contract"), ' '));
    bench_for = rigged_bench;
    CHECK(strstr(choose("", "solver=cpu-contract search first=2 budget=1000"), modelled));
    CHECK(strstr(answer, "search") && said("wrongly, and is left out") && said("elements differ"));
}

static void check_real_bench(void)
{
    catch_idler("export graph g(a: f32[9, 40]) -> (y) { weight w: f32[40, 24]; y = matmul(a, w)");

    /* Truth values are never more than one apart, and still do not pass for rounding. */
    catch_idler("export graph g(a: f32[40, 40]) -> (y) { y = matmul(a, a) > 0");

    /* It is the kernel's own floats that set the tolerance, not the graph's narrowest. */
    catch_idler("export graph g(inout y: f32[40, 40], a: f32[40, 40]) -> (z) {"
                "y = y + matmul(a, a) / 1000; z = f8e5m2(reduce_sum(y, axes=[0]))");
}

int main(void)
{
    void (*const checks[])(void) = {check_search,      check_retune,    check_budget,
                                    check_wrong_model, check_pins,      check_records,
                                    check_devices,     check_failures,  check_limits,
                                    check_fallback,    check_real_bench};

    cx = ek_context_create();
    ek_context_set_handler(cx, hear, NULL);
    EK_PUSH(&cx->arena, &cx->solvers, &planted);
    for (size_t i = 0; i < EK_COUNT(checks); i++) {
        start_afresh();
        checks[i]();
    }
    ek_context_destroy(cx);
    return 0;
}
