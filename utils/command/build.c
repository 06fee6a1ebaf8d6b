/* einkorn build */
#include "command.h"

static ek_status prepare(ek_cli *cli)
{
    if (ek_cli_get(cli, EK_OPTION_DEPFILE))
        ek_cli_watch_files(cli);
    if (!ek_cli_get(cli, EK_OPTION_OUTPUT))
        return ek_cli_fail(cli, EK_MISUSE, "'build' needs a folder to write to: give -o DIR");
    if (ek_cli_get(cli, EK_OPTION_TARGET))
        return EK_OK;
    ek_cli_fail(cli, EK_MISUSE, "'build' needs to know what to build for: give --target");
    ek_cli_print_targets(stderr);
    return EK_MISUSE;
}

static ek_status write_program(ek_cli *cli, ek_module *module, ek_program *program)
{
    const char *const *paths;

    EK_CLI_TRY(ek_program_write(program, ek_cli_get(cli, EK_OPTION_OUTPUT), &paths));
    ek_cli_list_files(cli, module, paths);
    return ek_cli_get(cli, EK_OPTION_DEPFILE) ? ek_cli_write_depfile(cli) : EK_OK;
}

static ek_status build(ek_cli *cli, ek_module *module)
{
    ek_program *program;

    EK_CLI_TRY(ek_program_create(module, cli->options, &program));

    ek_status status = write_program(cli, module, program);
    ek_program_destroy(program);
    return status;
}

const ek_cli_command ek_cli_build = {
    .name = "build",
    .bit = EK_BUILD,
    .operands = EK_ONE_FILE,
    .usage = "FILE --target TARGET[,TARGET...] -o DIR",
    .summary = "Write the kernels, the weights, and the C that launches them",
    .example = "einkorn build model.ein --target gfx942 -o out --main",
    .prepare = prepare,
    .run = build,
};
