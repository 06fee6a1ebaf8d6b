/* Turns each of einkorn's diagnostics, with its notes, into one of the host's. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "plugin.h"

const char *ek_plugin_source_path(const ek_pass_run *run)
{
    return LLVMGetSourceFileName(run->module, &(size_t){0});
}

void ek_plugin_flush(ek_pass_run *run)
{
    if (!run->pending)
        return;

    bool whole = fclose(run->pending) == 0;

    ek_host_report(run->call, whole ? run->pending_text : "einkorn: out of memory",
                   run->pending_is_error, run->in_front_end);
    free(run->pending_text);
    run->pending = NULL;
}

static bool start_diagnostic(ek_pass_run *run, bool is_error)
{
    ek_plugin_flush(run);
    run->pending_is_error = is_error;
    run->pending = open_memstream(&run->pending_text, &run->pending_size);
    if (run->pending)
        fputs("einkorn: ", run->pending);
    else
        ek_host_report(run->call, "einkorn: out of memory", is_error, run->in_front_end);
    return run->pending;
}

void ek_plugin_take_diagnostic(const ek_diagnostic *d, void *user)
{
    ek_pass_run *run = user;
    bool is_inline = d->file && strcmp(d->file, ek_plugin_source_path(run)) == 0;

    if (d->severity != EK_NOTE)
        start_diagnostic(run, d->severity == EK_ERROR);
    else if (run->pending)
        fputs("\n  note: ", run->pending);
    if (!run->pending)
        return;
    if (d->line)
        fprintf(run->pending, "%s:%d:%d: %s\n    %s\n    %*s", is_inline ? "<source>" : d->file,
                d->line, d->column, d->message, d->line_text, d->column, "^");
    else if (d->file && !is_inline)
        fprintf(run->pending, "%s: %s", d->file, d->message);
    else
        fputs(d->message, run->pending);
}

bool ek_plugin_refuse(ek_pass_run *run, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    if (start_diagnostic(run, true))
        vfprintf(run->pending, format, values);
    va_end(values);
    return false;
}
