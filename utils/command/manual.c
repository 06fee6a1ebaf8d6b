/* The man page, in roff, from the tables of commands, options, targets and passes. */
#include "command.h"

/* Text stays text: no hyphen, quote or backslash is typeset, and no line becomes a request. */
static void put_text(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++)
        if (*text == '-')
            fputs("\\-", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else
            putchar(*text);
}

static void put_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_text(text);
    fputs(after, stdout);
}

static void print_commands(void)
{
    puts(".SH COMMANDS");
    EK_CLI_EACH (command, ek_cli_commands) {
        put_between(".TP\n\\fBeinkorn ", (*command)->name, "\\fR ");
        put_between("", (*command)->usage, "\n");
        put_between("", (*command)->summary, ".\n");
    }
}

static void print_option(const ek_cli_option *option)
{
    const char *separator = " ";

    puts(".TP");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    put_between("\\fB\\-\\-", option->name, "\\fR");
    if (option->value)
        put_between(" \\fI", option->value, "\\fR");
    put_between("\n", option->help, "\n.br\nFor");
    EK_CLI_EACH (command, ek_cli_commands)
        if (option->commands & (*command)->bit) {
            put_between(separator, (*command)->name, "");
            separator = ", ";
        }
    puts(".");
}

void ek_cli_print_manual(const ek_cli *cli)
{
    printf(".TH EINKORN 1 \"\" \"einkorn %s\"\n.nh\n.ad l\n", ek_version_get());
    puts(".SH NAME\n"
         "einkorn \\- compile tensor workloads for GPUs and CPUs\n"
         ".SH SYNOPSIS\n"
         "\\fBeinkorn\\fR \\fICOMMAND FILE\\fR [\\fIOPTION\\fR...]\n"
         ".SH DESCRIPTION\n"
         "einkorn turns a workload into kernels and one C file that launches them.\n"
         "It needs no GPU to compile, and runs the same workload on the CPU or on a simulator.\n"
         "A \\fIFILE\\fR of \\fB\\-\\fR is standard input.");
    print_commands();
    puts(".SH OPTIONS");
    for (int id = 0; id < EK_OPTION_COUNT; id++)
        print_option(&ek_cli_options[id]);
    puts(".SH TARGETS");
    for (size_t i = 0; ek_target_get_name(i); i++)
        put_between(i ? ", " : "", ek_target_get_name(i), "");
    puts(".\n\\fBcpu\\fR is this machine, and \\fBref\\fR is the reference evaluator.\n.SH PASSES");
    for (size_t i = 0; ek_pass_get_name(cli->cx, i); i++) {
        put_between(".TP 12\n\\fB", ek_pass_get_name(cli->cx, i), "\\fR\n");
        put_between("", ek_pass_get_summary(cli->cx, i), "\n");
    }
    puts(".SH EXIT STATUS\n"
         "0 for success, 1 for bad input or a mismatch, 2 for bad usage,\n"
         "and 3 if there is no such device.\n"
         ".SH ENVIRONMENT\n"
         ".TP\n.B EINKORN_DB\nTuning databases, as \\fB\\-\\-db\\fR gives them.\n"
         ".TP\n.BR XDG_CACHE_HOME \", \" XDG_DATA_HOME\n"
         "Their \\fBeinkorn\\fR folders hold compiled kernels, and the user's tuning database.\n"
         ".TP\n.B NO_COLOR\nDiagnostics are not coloured, even on a terminal.\n"
         ".SH EXAMPLES\n.nf");
    EK_CLI_EACH (command, ek_cli_commands)
        put_between("", (*command)->example, "\n");
    puts(".fi\n.SH SEE ALSO\n"
         "The manual, in \\fIshare/doc/einkorn\\fR under the prefix that einkorn is installed in.");
}
