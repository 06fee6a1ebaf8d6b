/* Stands between some work and the embedder's handler. */
#include "passes/tuning/attempt.h"

#include <stdio.h>

typedef struct filter {
    ek_diagnostic_handler *handler;
    void *user;
    bool after_error;
    char message[1024]; /* not in an arena, since the error may be that memory ran out */
} filter;

static void keep_errors(const ek_diagnostic *diagnostic, void *user)
{
    filter *f = user;

    if (diagnostic->severity != EK_NOTE)
        f->after_error = diagnostic->severity == EK_ERROR;
    if (f->after_error && !f->message[0])
        (void)snprintf(f->message, sizeof f->message, "%s", diagnostic->message);
    if (!f->after_error && f->handler)
        f->handler(diagnostic, f->user);
}

static ek_status guarded(ek_context *cx, ek_status (*work)(void *user), void *user)
{
    EK_GUARDED(cx, work(user));
}

const char *ek_attempt(ek_context *cx, ek_status (*work)(void *user), void *user)
{
    filter f = {.handler = cx->handler, .user = cx->handler_user};
    size_t errors = cx->error_count;

    ek_context_set_handler(cx, keep_errors, &f);
    ek_status status = guarded(cx, work, user);
    ek_context_set_handler(cx, f.handler, f.user);
    cx->error_count = errors;
    return status == EK_OK ? NULL : ek_arena_format(&cx->scratch, "%s", f.message);
}
