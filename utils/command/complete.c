/* Shell completion, from the tables of commands, options, targets and passes. See utils/shell/. */
#include <string.h>

#include "command.h"

/* The word being typed. Its first `settled` bytes, such as "--target=gfx90a,", stay as they are. */
typedef struct partial {
    const char *text;
    size_t settled;
} partial;

static void offer_part(partial word, const char *candidate, size_t length)
{
    const char *rest = word.text + word.settled;

    if (strlen(rest) <= length && strncmp(candidate, rest, strlen(rest)) == 0)
        printf("%.*s%.*s\n", (int)word.settled, word.text, (int)length, candidate);
}

static void offer(partial word, const char *candidate)
{
    offer_part(word, candidate, strlen(candidate));
}

/* Choices such as "list|merge|clean" are in lower case, and may start a longer text. */
static void offer_choices(partial word, const char *choices)
{
    for (const char *at = choices; *at >= 'a' && *at <= 'z'; at += *at == '|') {
        size_t length = strcspn(at, "| ");

        offer_part(word, at, length);
        at += length;
    }
}

static void offer_values(const ek_cli *cli, int option, partial word)
{
    static const char *const choices[EK_OPTION_COUNT] = {
        [EK_OPTION_DEVICE] = "auto|gpu|sim", [EK_OPTION_PRECISION] = "f32|f16|bf16",
        [EK_OPTION_EMIT] = "llvm|asm",       [EK_OPTION_PASSES] = "default|minimal",
        [EK_OPTION_PRINT_AFTER] = "all",     [EK_OPTION_FORMAT] = "ein|bytecode|linear|dot|yaml"};
    const char *comma = strrchr(word.text + word.settled, ',');

    if (comma)
        word.settled = (size_t)(comma + 1 - word.text);
    for (size_t i = 0; option == EK_OPTION_TARGET && ek_target_get_name(i); i++)
        offer(word, ek_target_get_name(i));
    if (option >= 0 && choices[option])
        offer_choices(word, choices[option]);
    if (option == EK_OPTION_PASSES || option == EK_OPTION_PRINT_AFTER)
        for (size_t i = 0; ek_pass_get_name(cli->cx, i); i++)
            offer(word, ek_pass_get_name(cli->cx, i));
}

/* The option that `word` names, if it takes a value; otherwise -1. */
static int option_with_value(const char *word, size_t length)
{
    for (int id = 0; id < EK_OPTION_COUNT && word[0] == '-'; id++) {
        const ek_cli_option *option = &ek_cli_options[id];
        bool is_long = length == strlen(option->name) + 2 && word[1] == '-' &&
                       strncmp(word + 2, option->name, length - 2) == 0;

        if (option->value && (is_long || (length == 2 && word[1] == option->letter)))
            return id;
    }
    return -1;
}

static void offer_arguments(const ek_cli *cli, const ek_cli_command *command, int count,
                            char **words)
{
    const char *text = words[count - 1], *previous = words[count - 2];
    size_t name_length = strcspn(text, "=");
    int option = option_with_value(previous, strlen(previous));

    for (int i = 1; i < count - 1; i++)
        if (strcmp(words[i], "--") == 0)
            return; /* what follows is files, or another command */
    if (option >= 0) {
        offer_values(cli, option, (partial){text, 0});
    } else if (text[0] == '-' && text[name_length]) {
        offer_values(cli, option_with_value(text, name_length), (partial){text, name_length + 1});
    } else if (strcmp(text, "-") == 0 || strncmp(text, "--", 2) == 0) {
        for (int id = 0; id < EK_OPTION_COUNT; id++)
            if (ek_cli_options[id].commands & command->bit)
                offer(text[1] ? (partial){text, 2} : (partial){"--", 2}, ek_cli_options[id].name);
    } else if (count == 2) {
        offer_choices((partial){text, 0}, command->usage);
    }
}

void ek_cli_complete(const ek_cli *cli, int count, char **words)
{
    partial word = {count ? words[count - 1] : "", 0};
    bool wants_command = count <= 1 || (count == 2 && strcmp(words[0], "help") == 0);

    EK_CLI_EACH (command, ek_cli_commands)
        if (wants_command)
            offer(word, (*command)->name);
        else if (strcmp((*command)->name, words[0]) == 0)
            offer_arguments(cli, *command, count, words);
    if (count == 1 && word.text[0] == '-') {
        offer(word, "--help");
        offer(word, "--version");
    }
}
