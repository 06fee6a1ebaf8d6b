/* einkorn run */
#include <stdlib.h>
#include <string.h>

#include "command.h"

static const double timing_seconds = 1;
static const char rank_mark[] = "{rank}";

/* One rank's tensors. They follow the signature's lists, with NULL for no file. */
typedef struct files {
    ek_tensor **inputs, **expected;
} files;

/* One graph's run. */
typedef struct job {
    ek_cli *cli;
    ek_graph *graph;
    const ek_signature *signature;
    files *files; /* for each rank of this process that has been loaded */
    size_t file_count;
    ek_runner *runner;
    json_t *record;
} job;

static bool is_profiled(const ek_cli *cli)
{
    return ek_cli_get(cli, EK_OPTION_PROFILE) || ek_cli_get(cli, EK_OPTION_TRACE);
}

static bool is_timed(const ek_cli *cli)
{
    return ek_cli_get(cli, EK_OPTION_BENCH) || is_profiled(cli);
}

static ek_status check_assignments(ek_cli *cli, const char *const *assignments)
{
    EK_CLI_EACH (assignment, assignments)
        if (!strchr(*assignment, '='))
            return ek_cli_fail(cli, EK_MISUSE, "'%s' is not of the form NAME=FILE.npy",
                               *assignment);
    return EK_OK;
}

/* With the rank's number for each mark. The caller frees it. */
static char *path_for_rank(const char *path, size_t rank)
{
    char *own = NULL;
    size_t size;
    FILE *out = ek_cli_allocated(open_memstream(&own, &size));

    for (const char *mark; (mark = strstr(path, rank_mark)); path = mark + strlen(rank_mark))
        fprintf(out, "%.*s%zu", (int)(mark - path), path, rank);
    fputs(path, out);
    return ek_cli_allocated(fclose(out) == 0 ? own : NULL);
}

/* An imported model may read its sizes off the file. */
static ek_status offer_input(ek_cli *cli, const char *assignment)
{
    char *own = path_for_rank(assignment, ek_cli_job_rank());
    ek_status status = ek_options_set(cli->options, "input", own);

    free(own);
    return status;
}

static ek_status prepare(ek_cli *cli)
{
    const char *device = ek_cli_get(cli, EK_OPTION_DEVICE);

    if (is_timed(cli) && device && strcmp(device, "sim") == 0)
        return ek_cli_fail(cli, EK_MISUSE, "the simulator gives no timings");
    EK_CLI_TRY(ek_cli_join_job(cli));
    EK_CLI_TRY(check_assignments(cli, cli->operands + 1));
    EK_CLI_EACH (assignment, cli->operands + 1)
        EK_CLI_TRY(offer_input(cli, *assignment));
    return check_assignments(cli, cli->values[EK_OPTION_EXPECT]);
}

/* Names and paths may both hold '=', so an assignment is matched against the names there are. */
static ek_status load_tensor(job *j, size_t rank, const char *assignment, const char *role,
                             const ek_value_info *const *values, ek_tensor **tensors)
{
    for (size_t i = 0; values[i]; i++) {
        const char *name = values[i]->name;
        size_t length = strlen(name);

        if (strncmp(assignment, name, length) != 0 || assignment[length] != '=')
            continue;
        if (tensors[i])
            return ek_cli_fail(j->cli, EK_MISUSE, "%s '%s' is given twice", role, name);

        char *path = path_for_rank(assignment + length + 1, rank);
        ek_status status = ek_tensor_load(j->cli->cx, path, values[i]->dtype, &tensors[i]);
        free(path);
        return status;
    }
    ek_cli_fail(j->cli, EK_INVALID, "'%s' has no %s called '%.*s'", ek_graph_get_name(j->graph),
                role, (int)strcspn(assignment, "="), assignment);
    ek_cli_note(j->cli, "it is %s", j->signature->text);
    return EK_INVALID;
}

static ek_tensor **make_slots(const ek_value_info *const *values)
{
    size_t count = 0;

    while (values[count])
        count++;
    return (ek_tensor **)ek_cli_allocated(calloc(count + 1, sizeof(ek_tensor *)));
}

static void free_slots(const ek_value_info *const *values, ek_tensor **tensors)
{
    for (size_t i = 0; values[i]; i++)
        ek_tensor_destroy(tensors[i]);
    free((void *)tensors);
}

/* Whether loading has taken the input as a constant. */
static bool is_fixed(const job *j, const char *assignment)
{
    EK_CLI_EACH (name, j->signature->fixed_inputs)
        if (strncmp(assignment, *name, strlen(*name)) == 0 && assignment[strlen(*name)] == '=')
            return true;
    return false;
}

static ek_status load_files(job *j, size_t rank)
{
    j->files = ek_cli_allocated(reallocarray(j->files, j->file_count + 1, sizeof *j->files));

    files *own = &j->files[j->file_count++];
    *own = (files){make_slots(j->signature->inputs), make_slots(j->signature->results)};
    EK_CLI_EACH (assignment, j->cli->operands + 1)
        if (!is_fixed(j, *assignment))
            EK_CLI_TRY(
                load_tensor(j, rank, *assignment, "input", j->signature->inputs, own->inputs));
    EK_CLI_EACH (assignment, j->cli->values[EK_OPTION_EXPECT])
        EK_CLI_TRY(
            load_tensor(j, rank, *assignment, "result", j->signature->results, own->expected));
    return EK_OK;
}

/* Calls `visit` for each rank of this process, with the runner turned to it. */
static ek_status each_rank(job *j, ek_status (*visit)(job *j, size_t rank, size_t position))
{
    const ek_runner_info *info = ek_runner_get_info(j->runner);

    for (size_t i = 0; i < info->own_ranks; i++) {
        EK_CLI_TRY(ek_runner_select_rank(j->runner, info->first_rank + i));
        EK_CLI_TRY(visit(j, info->first_rank + i, i));
    }
    return ek_runner_select_rank(j->runner, info->first_rank);
}

static ek_status set_inputs(job *j, size_t rank, size_t position)
{
    if (position == j->file_count)
        EK_CLI_TRY(load_files(j, rank));

    ek_tensor *const *inputs = j->files[position].inputs;
    for (size_t i = 0; j->signature->inputs[i]; i++)
        if (inputs[i])
            EK_CLI_TRY(ek_runner_set_input(j->runner, j->signature->inputs[i]->name, inputs[i]));
    return EK_OK;
}

/* Files come first, so that a wrong one is found without waiting for the compiler. */
static ek_status start(job *j)
{
    ek_cli *cli = j->cli;

    EK_CLI_TRY(load_files(j, ek_cli_job_rank()));
    EK_CLI_TRY(ek_runner_create(j->graph, cli->options, &j->runner));
    if (is_timed(cli) && strcmp(ek_runner_get_info(j->runner)->device, "sim") == 0)
        return ek_cli_fail(cli, EK_NO_DEVICE, "timing needs a real device, and there is only %s",
                           ek_runner_get_info(j->runner)->description);
    if (ek_runner_get_info(j->runner)->first_rank > 0)
        ek_cli_allocated(freopen("/dev/null", "w", stdout)); /* rank 0 speaks for all */
    else
        ek_cli_announce_device(cli, j->runner);
    return each_rank(j, set_inputs);
}

static ek_status describe_run(job *j)
{
    const ek_runner_info *info = ek_runner_get_info(j->runner);

    j->record = ek_cli_add_record(j->cli, j->graph);
    ek_cli_put(j->record, "target", ek_cli_text(info->target));
    ek_cli_put(j->record, "device", ek_cli_text(info->device));

    if (info->ranks > 1)
        ek_cli_put(j->record, "ranks", json_integer((json_int_t)info->ranks));

    bool is_chosen = ek_cli_get(j->cli, EK_OPTION_RANDOM) && info->first_rank == 0;
    return ek_cli_put_dims(j->cli, j->record, j->signature, j->runner,
                           is_chosen ? "this run" : NULL);
}

static ek_status summarise_results(job *j)
{
    json_t *results = ek_cli_put(j->record, "results", json_object());

    EK_CLI_EACH (result, j->signature->results) {
        const char *name = (*result)->name;
        ek_tensor *tensor;

        EK_CLI_TRY(ek_runner_copy_result(j->runner, name, &tensor));

        ek_status status =
            ek_cli_summarise(j->cli, ek_cli_put(results, name, json_object()), name, tensor);
        ek_tensor_destroy(tensor);
        EK_CLI_TRY(status);
    }
    return EK_OK;
}

static ek_status compare_results(job *j, size_t rank, size_t position)
{
    ek_tensor *const *expected = j->files[position].expected;
    json_t *errors = position ? json_object_get(j->record, "errors")
                              : ek_cli_put(j->record, "errors", json_object());
    ek_status status = EK_OK;

    for (size_t i = 0; j->signature->results[i]; i++) {
        const char *name = j->signature->results[i]->name;
        double error;

        if (!expected[i])
            continue;
        if (ek_runner_compare(j->runner, name, expected[i], &error) != EK_OK) {
            status = EK_INVALID;
            continue;
        }
        if (!position || error > json_number_value(json_object_get(errors, name)))
            ek_cli_put(errors, name, ek_cli_real(error));
        if (ek_runner_get_info(j->runner)->own_ranks > 1)
            ek_cli_say(j->cli, "rank %zu: ", rank);
        ek_cli_say(j->cli, "%s: ok, with an error of %.2g and a tolerance of %g\n", name, error,
                   ek_runner_get_info(j->runner)->tolerance);
    }
    if (status != EK_OK && ek_runner_get_info(j->runner)->ranks > 1)
        ek_cli_note(j->cli, "that is on rank %zu", rank);
    ek_cli_put(j->record, "ok", json_boolean(status == EK_OK));
    return status;
}

static ek_status bench(job *j)
{
    const ek_runner_info *info = ek_runner_get_info(j->runner);
    const ek_timing *timing;

    EK_CLI_TRY(ek_runner_time(j->runner, timing_seconds, &timing));
    ek_cli_put(j->record, "compile_ms", ek_cli_real(info->compile_ms));
    ek_cli_put_timing(j->record, timing);
    ek_cli_say(j->cli, "%s: median %.4g ms, min %.4g ms, in %zu runs on %s; compiled in %.0f ms\n",
               timing->name, timing->median_ms, timing->min_ms, timing->repeats, info->description,
               info->compile_ms);
    return EK_OK;
}

/* Unless the folder's name tells ranks apart, all but rank 0 get one inside it. */
static ek_status save_results(job *j, size_t rank, size_t position)
{
    const char *given = ek_cli_get(j->cli, EK_OPTION_OUTPUT);

    (void)position;
    if (ek_runner_get_info(j->runner)->ranks == 1)
        rank = ek_cli_job_rank(); /* the processes of a job may each run a graph alone */

    char *folder = rank == 0 || strstr(given, rank_mark) ? path_for_rank(given, rank)
                                                         : ek_cli_format("%s/rank%zu", given, rank);
    ek_status status = ek_runner_save_results(j->runner, folder);
    free(folder);
    return status;
}

static ek_status perform(job *j)
{
    const char *folder = ek_cli_get(j->cli, EK_OPTION_OUTPUT);

    EK_CLI_TRY(start(j));
    EK_CLI_TRY(ek_runner_run(j->runner));
    EK_CLI_TRY(describe_run(j));
    if (ek_cli_get(j->cli, EK_OPTION_EXPECT))
        EK_CLI_TRY(each_rank(j, compare_results));
    else if (!folder && !is_timed(j->cli))
        EK_CLI_TRY(summarise_results(j));
    if (ek_cli_get(j->cli, EK_OPTION_BENCH))
        EK_CLI_TRY(bench(j));
    if (is_profiled(j->cli))
        EK_CLI_TRY(ek_cli_profile(j->cli, j->record, j->graph, j->runner, timing_seconds));
    return folder ? each_rank(j, save_results) : EK_OK;
}

static ek_status run_graph(ek_cli *cli, ek_graph *graph)
{
    job j = {.cli = cli, .graph = graph};

    EK_CLI_TRY(ek_graph_get_signature(graph, &j.signature));

    ek_status status = perform(&j);
    ek_runner_destroy(j.runner);
    for (size_t i = 0; i < j.file_count; i++) {
        free_slots(j.signature->inputs, j.files[i].inputs);
        free_slots(j.signature->results, j.files[i].expected);
    }
    free(j.files);
    return status;
}

static ek_status run(ek_cli *cli, ek_module *module)
{
    bool has_files = cli->operands[1] || ek_cli_get(cli, EK_OPTION_OUTPUT) ||
                     ek_cli_get(cli, EK_OPTION_EXPECT) || ek_cli_get(cli, EK_OPTION_TRACE);

    if (!has_files || !ek_module_get_graph(module, 1))
        return ek_cli_each_graph(cli, module, run_graph);

    ek_cli_fail(cli, EK_MISUSE,
                "'%s' exports several graphs, so the files could be for any of them", cli->file);
    for (size_t i = 0; ek_module_get_graph(module, i); i++)
        ek_cli_note(cli, "%s --graph %s", i ? "or" : "give",
                    ek_graph_get_name(ek_module_get_graph(module, i)));
    return EK_MISUSE;
}

const ek_cli_command ek_cli_run = {
    .name = "run",
    .bit = EK_RUN,
    .operands = EK_FILE_AND_INPUTS,
    .usage = "FILE [NAME=INPUT.npy...]",
    .summary = "Run a graph, and print, write, compare or time its results",
    .example = "einkorn run model.ein x=x.npy -o results",
    .prepare = prepare,
    .run = run,
};
