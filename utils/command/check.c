/* einkorn check */
#include <inttypes.h>

#include "command.h"

static size_t put_types(json_t *record, const char *key, const ek_value_info *const *values)
{
    json_t *types = ek_cli_put(record, key, json_object());

    EK_CLI_EACH (value, values)
        ek_cli_put(types, (*value)->name, ek_cli_text((*value)->type));
    return json_object_size(types);
}

static ek_status print_signature(ek_cli *cli, ek_graph *graph)
{
    const ek_signature *signature;

    EK_CLI_TRY(ek_graph_get_signature(graph, &signature));

    json_t *record = ek_cli_add_record(cli, graph);
    ek_cli_put(record, "signature", ek_cli_text(signature->text));
    if (cli->operands[1])
        ek_cli_say(cli, "%s: ", cli->file);
    ek_cli_say(cli, "%s\n", signature->text);

    put_types(record, "inputs", signature->inputs);
    put_types(record, "results", signature->results);
    size_t weights = put_types(record, "weights", signature->weights);

    json_t *dims = ek_cli_put(record, "dims", json_object());
    EK_CLI_EACH (dim, signature->dims) {
        const int64_t range[] = {(*dim)->low, (*dim)->high};

        ek_cli_put(dims, (*dim)->name, ek_cli_extents(range, 2));
        ek_cli_say(cli, "  dim %s in %" PRId64 "..=%" PRId64 "\n", (*dim)->name, range[0],
                   range[1]);
    }

    ek_cli_put(record, "requirements", ek_cli_texts(signature->requirements));
    EK_CLI_EACH (requirement, signature->requirements)
        ek_cli_say(cli, "  require %s\n", *requirement);
    if (weights)
        ek_cli_say(cli, "  %zu weight%s\n", weights, ek_cli_plural(weights));
    return EK_OK;
}

static ek_status check(ek_cli *cli, ek_module *module)
{
    if (!ek_module_get_graph(module, 0)) {
        ek_cli_note(cli, "'%s' exports no graph, so no shapes are checked", cli->file);
        return EK_OK;
    }
    EK_CLI_TRY(ek_cli_each_graph(cli, module, print_signature));
    return ek_module_match_weights(module, cli->options);
}

const ek_cli_command ek_cli_check = {
    .name = "check",
    .bit = EK_CHECK,
    .operands = EK_MANY_FILES,
    .usage = "FILE...",
    .summary = "Infer shapes, match weights, and print each graph's signature",
    .example = "einkorn check model.ein --weights model.safetensors",
    .run = check,
    .run_trace = ek_cli_check_trace,
};
