/* Help, made from the tables of commands, options, targets and passes. */
#include <string.h>

#include "command.h"

enum { HELP_COLUMN = 27 };

void ek_cli_print_targets(FILE *out)
{
    fputs("\nTargets:\n", out);
    for (size_t i = 0; ek_target_get_name(i); i++)
        fprintf(out, "%s%s", i == 0 ? "  " : i % 5 ? ", " : ",\n  ", ek_target_get_name(i));
    fputs("\n  'cpu' is this machine, and 'ref' is the reference evaluator.\n", out);
}

static void print_overview(FILE *out)
{
    fputs("einkorn compiles tensor workloads for AMD and NVIDIA GPUs, and for CPUs.\n\n"
          "Usage: einkorn COMMAND FILE [OPTION...]\n"
          "       einkorn COMMAND --help\n"
          "       einkorn --version\n\n"
          "Commands:\n",
          out);
    EK_CLI_EACH (command, ek_cli_commands)
        fprintf(out, "  %-9s%s\n", (*command)->name, (*command)->summary);
    fprintf(out,
            "\nA FILE of '-' is standard input. The exit status is 0 for success, 1 for bad\n"
            "input or a mismatch, 2 for bad usage and 3 if there is no such device.\n\n"
            "Example:\n  %s\n",
            ek_cli_build.example);
}

static void print_option(const ek_cli_option *option, FILE *out)
{
    int width = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");

    width += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
    fprintf(out, "%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
}

void ek_cli_print_help(const ek_cli *cli, const ek_cli_command *command, FILE *out)
{
    if (!command) {
        print_overview(out);
        return;
    }

    /* Options after `--` would be the other command's. */
    const char *rest = strstr(command->usage, " -- ");
    int own = (int)(rest ? (size_t)(rest - command->usage) : strlen(command->usage));
    fprintf(out, "Usage: einkorn %s %.*s [OPTION...]%s\n\n%s.\n\nOptions:\n", command->name, own,
            command->usage, command->usage + own, command->summary);
    for (int id = 0; id < EK_OPTION_COUNT; id++)
        if (ek_cli_options[id].commands & command->bit)
            print_option(&ek_cli_options[id], out);
    if (ek_cli_options[EK_OPTION_TARGET].commands & command->bit)
        ek_cli_print_targets(out);
    if (command == &ek_cli_opt) {
        fputs("\nPasses:\n", out);
        for (size_t i = 0; ek_pass_get_name(cli->cx, i); i++)
            fprintf(out, "  %-11s%s\n", ek_pass_get_name(cli->cx, i),
                    ek_pass_get_summary(cli->cx, i));
    }
    fprintf(out, "\nExample:\n  %s\n", command->example);
}
