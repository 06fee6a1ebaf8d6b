/* einkorn verify */
#include <string.h>

#include "command.h"

static ek_status prepare(ek_cli *cli)
{
    return ek_options_set(cli->options, "random", "true");
}

static void print_trial(ek_cli *cli, json_t *record, const ek_signature *signature,
                        const ek_trial *trial)
{
    json_t *dims = ek_cli_put(record, "dims", json_object());

    for (size_t i = 0; signature->dims[i]; i++)
        ek_cli_put(dims, signature->dims[i]->name, json_integer(trial->dims[i]));
    ek_cli_put(record, "skipped", json_boolean(trial->skipped));

    ek_cli_say(cli, "  %s%s", trial->sizes, *trial->sizes ? ": " : "");
    if (trial->skipped) {
        ek_cli_say(cli, "skipped, as too much work for the reference (-D asks for it)\n");
        return;
    }
    ek_cli_put(record, "error", ek_cli_real(trial->error));
    ek_cli_say(cli, "error %.2g\n", trial->error);
}

static ek_status verify_runner(ek_cli *cli, ek_graph *graph, ek_runner *runner)
{
    const ek_runner_info *info = ek_runner_get_info(runner);
    const ek_signature *signature;
    const ek_trial *const *trials;

    EK_CLI_TRY(ek_graph_get_signature(graph, &signature));
    ek_cli_announce_device(cli, runner);

    ek_status status = ek_runner_verify(runner, &trials);
    const char *weights = !signature->weights[0] ? "no"
                          : info->seeded_weights ? "seeded"
                                                 : "stored";
    json_t *record = ek_cli_add_record(cli, graph);

    ek_cli_put(record, "target", ek_cli_text(info->target));
    ek_cli_put(record, "device", ek_cli_text(info->device));
    ek_cli_put(record, "seeded_weights", json_boolean(info->seeded_weights));
    ek_cli_put(record, "tolerance", ek_cli_real(info->tolerance));
    ek_cli_put(record, "ok", json_boolean(status == EK_OK));
    EK_CLI_TRY(status);

    if (cli->operands[1])
        ek_cli_say(cli, "%s: ", cli->file);
    ek_cli_say(cli, "%s: ok on ", ek_graph_get_name(graph));
    if (info->ranks > 1)
        ek_cli_say(cli, "%zu ranks of ", info->ranks);
    ek_cli_say(cli, "%s%s, with %s weights and a tolerance of %g\n",
               strcmp(info->device, "sim") == 0 ? "simulated " : "", info->target, weights,
               info->tolerance);

    json_t *list = ek_cli_put(record, "trials", json_array());
    EK_CLI_EACH (trial, trials)
        print_trial(cli, ek_cli_append(list, json_object()), signature, *trial);
    return EK_OK;
}

static ek_status verify_graph(ek_cli *cli, ek_graph *graph)
{
    ek_runner *runner;

    EK_CLI_TRY(ek_runner_create(graph, cli->options, &runner));

    ek_status status = verify_runner(cli, graph, runner);
    ek_runner_destroy(runner);
    return status;
}

static ek_status verify(ek_cli *cli, ek_module *module)
{
    return ek_cli_each_graph(cli, module, verify_graph);
}

const ek_cli_command ek_cli_verify = {
    .name = "verify",
    .bit = EK_VERIFY,
    .operands = EK_MANY_FILES,
    .usage = "FILE...",
    .summary = "Compare a target with the reference evaluator, on seeded inputs",
    .example = "einkorn verify model.ein --target gfx942 --seed 7",
    .prepare = prepare,
    .run = verify,
};
