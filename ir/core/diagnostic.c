/* Turns a place and a message into a call of the embedder's handler. */
#include "ir/core/diagnostic.h"

#include <string.h>

#include "ir/core/context.h"
#include "ir/core/text.h"

enum { MOST_CALL_NOTES = 8 };

ek_loc ek_loc_of_file(ek_arena *arena, const char *path)
{
    ek_source *source = EK_NEW(arena, ek_source, 1);

    source->path = ek_arena_string(arena, path, strlen(path));
    return (ek_loc){.source = source};
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static void quote_line(ek_context *cx, ek_loc loc, ek_diagnostic *report)
{
    const char *text = loc.source->text;
    size_t at = EK_MIN(loc.offset, loc.source->length), start = at, stop = at;

    while (start > 0 && !ends_line(text[start - 1]))
        start--;
    while (stop < loc.source->length && !ends_line(text[stop]))
        stop++;
    report->line = (int)loc.line;
    report->line_text = ek_arena_string(&cx->scratch, text + start, stop - start);
    report->column = 1;
    for (size_t i = start; i < at; i++)
        report->column += (text[i] & 0xc0) != 0x80; /* UTF-8 continues a character with these */
}

static void deliver(ek_context *cx, ek_severity severity, ek_loc loc, const char *message)
{
    ek_diagnostic report = {.size = sizeof report, .severity = severity, .message = message};

    if (loc.source)
        report.file = loc.source->path;
    if (loc.source && loc.source->text && loc.line)
        quote_line(cx, loc, &report);
    cx->handler(&report, cx->handler_user);
}

EK_PRINTF(4, 0)
static void report(ek_context *cx, ek_severity severity, ek_loc loc, const char *format,
                   va_list arguments)
{
    ek_text message = {.arena = &cx->scratch};

    cx->error_count += severity == EK_ERROR;
    if (!cx->handler)
        return;
    if (loc.source && loc.source->part)
        ek_text_format(&message, "%s: ", loc.source->part);
    ek_text_vformat(&message, format, arguments);
    deliver(cx, severity, loc, ek_text_get(&message));

    const ek_call *call = severity == EK_NOTE ? NULL : loc.call;
    for (int shown = 0; call && shown < MOST_CALL_NOTES; call = call->loc.call, shown++)
        deliver(cx, EK_NOTE, call->loc,
                ek_arena_format(&cx->scratch, "in this call of '%s'", call->callee));
}

#define REPORT(severity)                              \
    do {                                              \
        va_list arguments;                            \
        va_start(arguments, format);                  \
        report(cx, severity, loc, format, arguments); \
        va_end(arguments);                            \
    } while (0)

ek_status ek_error(ek_context *cx, ek_loc loc, const char *format, ...)
{
    REPORT(EK_ERROR);
    return EK_INVALID;
}

ek_status ek_fail(ek_context *cx, ek_status status, ek_loc loc, const char *format, ...)
{
    REPORT(EK_ERROR);
    return status;
}

void ek_warning(ek_context *cx, ek_loc loc, const char *format, ...)
{
    REPORT(EK_WARNING);
}

void ek_note(ek_context *cx, ek_loc loc, const char *format, ...)
{
    REPORT(EK_NOTE);
}
