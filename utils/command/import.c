/* einkorn import */
#include <string.h>

#include "command.h"

static ek_status prepare(ek_cli *cli)
{
    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT);

    if (!path || strcmp(path, "-") == 0)
        return ek_cli_fail(cli, EK_MISUSE, "'import' needs a file to write: give -o FILE.ein");
    return EK_OK;
}

static ek_status import(ek_cli *cli, ek_module *module)
{
    const char *paths[3] = {ek_cli_get(cli, EK_OPTION_OUTPUT)};

    EK_CLI_TRY(ek_module_save_source(module, paths[0], cli->options, &paths[1]));
    for (size_t i = 0; ek_module_get_graph(module, i); i++)
        ek_cli_put(ek_cli_add_record(cli, ek_module_get_graph(module, i)), "files",
                   ek_cli_texts(paths));
    EK_CLI_EACH (path, paths)
        ek_cli_say(cli, "%s\n", *path);
    return EK_OK;
}

const ek_cli_command ek_cli_import = {
    .name = "import",
    .bit = EK_IMPORT,
    .operands = EK_ONE_FILE,
    .usage = "FILE -o OUT.ein",
    .summary = "Write a workload as source to edit, with its weights beside it",
    .example = "einkorn import model.onnx -D batch=1..=64 -o model.ein",
    .prepare = prepare,
    .run = import,
};
