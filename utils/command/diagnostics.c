/* Prints diagnostics as compilers do: the place, the message, the line and a caret. */
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* How many characters of a long line are shown on each side of the caret. */
enum { REACH = 100 };

static const char bold[] = "\033[1m", green[] = "\033[1;32m", plain[] = "\033[0m";

static const struct {
    const char *name, *colour;
} severities[] = {
    [EK_ERROR] = {"error", "\033[1;31m"},
    [EK_WARNING] = {"warning", "\033[1;35m"},
    [EK_NOTE] = {"note", "\033[1;36m"},
};

static void set_style(const ek_cli *cli, FILE *out, const char *style)
{
    if (cli->colour)
        fputs(style, out);
}

/* Text from a user's file must not steer the terminal. */
static void put_visible(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];

        fputc((byte < ' ' && byte != '\t') || byte == 0x7f ? '?' : byte, out);
    }
}

/* In UTF-8, and no further than the end. */
static const char *skip_characters(const char *text, int count)
{
    for (; *text && count > 0; count--)
        do
            text++;
        while ((*text & 0xc0) == 0x80);
    return text;
}

static void put_line(const ek_cli *cli, FILE *out, const char *line, int column)
{
    const char *start = skip_characters(line, column - 1 - REACH);
    const char *caret = skip_characters(line, column - 1), *end = skip_characters(caret, REACH);

    fputs(start > line ? "..." : "", out);
    put_visible(out, start, (size_t)(end - start));
    fprintf(out, "%s\n%s", *end ? "..." : "", start > line ? "   " : "");
    for (const char *at = start; at < caret; at = skip_characters(at, 1))
        fputc(*at == '\t' ? '\t' : ' ', out);
    set_style(cli, out, green);
    fputc('^', out);
    set_style(cli, out, plain);
    fputc('\n', out);
}

static void put_diagnostic(const ek_cli *cli, FILE *out, const ek_diagnostic *d)
{
    const char *place = d->file ? d->file : "einkorn";

    set_style(cli, out, bold);
    put_visible(out, place, strlen(place));
    if (d->line)
        fprintf(out, ":%d:%d", d->line, d->column);
    fputs(": ", out);
    set_style(cli, out, severities[d->severity].colour);
    fprintf(out, "%s: ", severities[d->severity].name);
    set_style(cli, out, plain);
    put_visible(out, d->message, strlen(d->message));
    fputc('\n', out);
    if (d->line_text)
        put_line(cli, out, d->line_text, d->column);
}

/* In one write, so that the diagnostics of parallel jobs do not mingle. */
void ek_cli_print_diagnostic(const ek_diagnostic *diagnostic, void *user)
{
    ek_cli *cli = user;
    char *text = NULL;
    size_t length = 0;
    FILE *out = ek_cli_allocated(open_memstream(&text, &length));

    put_diagnostic(cli, out, diagnostic);
    fclose(out);
    ek_cli_progress_hide(cli);
    fflush(stdout);
    fwrite(ek_cli_allocated(text), 1, length, stderr);
    free(text);
}

static EK_PRINTF(3, 0) void report(ek_cli *cli, ek_severity severity, const char *format,
                                   va_list arguments)
{
    char *message = ek_cli_vformat(format, arguments);

    ek_cli_print_diagnostic(&(ek_diagnostic){.severity = severity, .message = message}, cli);
    free(message);
}

ek_status ek_cli_fail(ek_cli *cli, ek_status status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(cli, EK_ERROR, format, arguments);
    va_end(arguments);
    return status;
}

void ek_cli_note(ek_cli *cli, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(cli, EK_NOTE, format, arguments);
    va_end(arguments);
}

void ek_cli_announce_device(ek_cli *cli, const ek_runner *runner)
{
    const ek_runner_info *info = ek_runner_get_info(runner);
    const char *asked = ek_cli_get(cli, EK_OPTION_DEVICE);
    bool had_choice = strcmp(info->device, "gpu") == 0 || strcmp(info->device, "sim") == 0;

    if (had_choice && !cli->device_announced && (!asked || strcmp(asked, "auto") == 0))
        ek_cli_note(cli, "running on %s", info->description);
    cli->device_announced = true;
}
