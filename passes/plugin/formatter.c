/* Outside formatters, and the summaries that they fill in. */
#include "ir/print/dump.h"
#include "passes/plugin/plugin.h"

#define SUMMARY_DOES(summary, call) EK_STICKY(summary, (summary)->arena->cx, call)

static ek_status register_formatter(ek_context *cx, ek_formatter *formatter, void *user)
{
    ek_summary_builder builder = {formatter, user};

    EK_NEED(cx, formatter);
    EK_PUSH(&cx->arena, &cx->formatters, EK_COPY(&cx->arena, &builder, 1));
    return EK_OK;
}

ek_status ek_context_register_formatter(ek_context *context, ek_formatter *formatter, void *user)
{
    EK_ENTRY(context, context, register_formatter(context, formatter, user));
}

/* A line break would end a comment of `.ein` or a node's line of a dump, and dumps are UTF-8. */
static const char *one_line(ek_summary *summary, const char *text)
{
    ek_text line = {.arena = summary->arena};

    while (*text) {
        uint32_t code;
        size_t length = ek_utf8_decode(text, &code);

        if (length && code >= ' ')
            ek_text_append(&line, text, length);
        else
            ek_text_format(&line, "\\x%02x", (unsigned char)*text);
        text += EK_MAX(length, 1);
    }
    return ek_text_get(&line);
}

static ek_status set_op(ek_summary *summary, const char *op)
{
    EK_NEED(summary->arena->cx, op);
    summary->op = one_line(summary, op);
    return EK_OK;
}

ek_status ek_summary_set_op(ek_summary *summary, const char *op)
{
    SUMMARY_DOES(summary, set_op(summary, op));
}

static ek_status add_input(ek_summary *summary, const char *name, size_t position)
{
    EK_NEED(summary->arena->cx, name);
    if (position >= (size_t)summary->node->in_count)
        return EK_REFUSE(summary->arena->cx, "'%s' has no input %zu", summary->node->name,
                         position);
    ek_summary_add(summary, one_line(summary, name), summary->inputs[position]);
    return EK_OK;
}

ek_status ek_summary_add_input(ek_summary *summary, const char *name, size_t position)
{
    SUMMARY_DOES(summary, add_input(summary, name, position));
}

EK_PRINTF(3, 0)
static ek_status add_argument(ek_summary *summary, const char *name, const char *format,
                              va_list arguments)
{
    ek_text value = {.arena = summary->arena};

    EK_NEED(summary->arena->cx, name);
    EK_NEED(summary->arena->cx, format);
    ek_text_vformat(&value, format, arguments);
    ek_summary_add(summary, one_line(summary, name), one_line(summary, ek_text_get(&value)));
    return EK_OK;
}

EK_PRINTF(3, 0)
static ek_status add_guarded(ek_summary *summary, const char *name, const char *format,
                             va_list arguments)
{
    SUMMARY_DOES(summary, add_argument(summary, name, format, arguments));
}

ek_status ek_summary_add_argument(ek_summary *summary, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ek_status status = add_guarded(summary, name, format, arguments);
    va_end(arguments);
    return status;
}

static ek_status add_comment(ek_summary *summary, const char *comment)
{
    EK_NEED(summary->arena->cx, comment);
    EK_PUSH(summary->arena, &summary->comments, one_line(summary, comment));
    return EK_OK;
}

ek_status ek_summary_add_comment(ek_summary *summary, const char *comment)
{
    SUMMARY_DOES(summary, add_comment(summary, comment));
}
