/* einkorn import */
#include <string.h>
#include <sys/stat.h>

#include "command.h"

static bool are_one_file(const char *path, const char *other)
{
    struct stat a, b;

    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static ek_status prepare(ek_cli *cli)
{
    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT);

    if (!path || strcmp(path, "-") == 0)
        return ek_cli_fail(cli, EK_MISUSE, "'import' needs a file to write: give -o FILE.ein");

    const char *extension = strrchr(path, '.');
    if (!(extension && strcasecmp(extension, ".ein") == 0) && are_one_file(path, cli->operands[0]))
        return ek_cli_fail(cli, EK_MISUSE, "'import' would write source over '%s', which it reads",
                           path);
    return EK_OK;
}

static ek_status import(ek_cli *cli, ek_module *module)
{
    const char *paths[3] = {ek_cli_get(cli, EK_OPTION_OUTPUT)};

    EK_CLI_TRY(ek_module_save_source(module, paths[0], cli->options, &paths[1]));
    ek_cli_list_files(cli, module, paths);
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
