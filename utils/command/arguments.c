/* Reads a command's arguments, by the table of options. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* What getopt_long() returns for an operand, and for the long form of the first option. */
enum { OPERAND = 1, FIRST_LONG = 256 };

const ek_cli_option ek_cli_options[EK_OPTION_COUNT] = {
#define EK_OPTION(id, name, letter, value, commands, handling, help) \
    {name, letter, value, commands, EK_##handling, help},
#include "options.def"
#undef EK_OPTION
};

const char *ek_cli_get(const ek_cli *cli, ek_cli_option_id option)
{
    const char *last = NULL;

    EK_CLI_EACH (value, cli->values[option])
        last = *value;
    return last;
}

static void append(const char **list, const char *item)
{
    while (*list)
        list++;
    *list = item;
}

/* -1 if there is none. An abbreviation is none, since a later option could make it ambiguous. */
static int find_option(int code, const char *typed)
{
    for (int id = 0; id < EK_OPTION_COUNT; id++) {
        const ek_cli_option *option = &ek_cli_options[id];

        if (code == FIRST_LONG + id)
            return strcspn(typed + 2, "=") == strlen(option->name) ? id : -1;
        if (code == option->letter)
            return id;
    }
    return -1;
}

static ek_status take_option(ek_cli *cli, int code, const char *typed)
{
    const char *command = cli->command->name, *value = optarg ? optarg : "true";
    int id = find_option(code, typed), length = (int)strcspn(typed, "=");

    if (code == ':' || !*value)
        return ek_cli_fail(cli, EK_MISUSE, "option '%.*s' needs a value", length, typed);
    if (code == '?' && optopt >= FIRST_LONG)
        return ek_cli_fail(cli, EK_MISUSE, "option '%.*s' takes no value", length, typed);

    const ek_cli_option *option = id < 0 ? NULL : &ek_cli_options[id];
    bool applies = option && option->commands & cli->command->bit;
    if (!applies && !(option && option->handling & EK_TOLERATED)) {
        ek_cli_fail(cli, EK_MISUSE, "'%s' has no option '%.*s'", command, length, typed);
        ek_cli_note(cli, "'einkorn %s --help' lists its options", command);
        return EK_MISUSE;
    }
    if (applies)
        append(cli->values[id], value);
    return EK_OK;
}

/* Plugins come first, since an option may name what they register. */
static ek_status apply_options(ek_cli *cli)
{
    EK_CLI_EACH (path, cli->values[EK_OPTION_LOAD_PLUGIN])
        EK_CLI_TRY(ek_context_load_plugin(cli->cx, *path));
    for (int id = 0; id < EK_OPTION_COUNT; id++)
        EK_CLI_EACH (value, cli->values[id])
            if (ek_cli_options[id].handling & EK_FORWARDED)
                EK_CLI_TRY(ek_options_set(cli->options, ek_cli_options[id].name, *value));
    return EK_OK;
}

static ek_status check_operands(ek_cli *cli)
{
    const ek_cli_command *command = cli->command;

    if (!cli->operands[0])
        ek_cli_fail(cli, EK_MISUSE, "'%s' needs %s", command->name,
                    command->operands == EK_NO_WORKLOAD ? "an action" : "a file");
    else if (cli->operands[1] && command->operands == EK_ONE_FILE)
        ek_cli_fail(cli, EK_MISUSE, "'%s' takes one file, but '%s' is a second", command->name,
                    cli->operands[1]);
    else
        return EK_OK;
    ek_cli_note(cli, "usage: einkorn %s %s", command->name, command->usage);
    return EK_MISUSE;
}

ek_status ek_cli_parse(ek_cli *cli, int argc, char **argv)
{
    struct option longs[EK_OPTION_COUNT + 1] = {0};
    char letters[2 * EK_OPTION_COUNT + 3] = "-:"; /* operands in order; no messages of its own */
    size_t letter_count = strlen(letters), room = (size_t)argc + 1;

    /* One block holds every list, and each has room for every argument. */
    cli->operands =
        (const char **)ek_cli_allocated(calloc((EK_OPTION_COUNT + 1) * room, sizeof(char *)));
    for (int id = 0; id < EK_OPTION_COUNT; id++) {
        const ek_cli_option *option = &ek_cli_options[id];

        cli->values[id] = cli->operands + (size_t)(id + 1) * room;
        longs[id] = (struct option){.name = option->name,
                                    .has_arg = option->value ? required_argument : no_argument,
                                    .val = FIRST_LONG + id};
        if (option->letter)
            letters[letter_count++] = option->letter;
        if (option->letter && option->value)
            letters[letter_count++] = ':';
    }

    for (;;) {
        const char *typed = argv[optind];
        int code = getopt_long(argc, argv, letters, longs, NULL);

        if (code == -1)
            break;
        if (code == OPERAND)
            append(cli->operands, optarg);
        else
            EK_CLI_TRY(take_option(cli, code, typed));
        if (ek_cli_get(cli, EK_OPTION_HELP))
            return apply_options(cli);
    }
    while (optind < argc)
        append(cli->operands, argv[optind++]);
    EK_CLI_TRY(apply_options(cli));
    return check_operands(cli);
}
