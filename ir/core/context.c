/* Contexts, and the guard round public calls. */
#include "ir/core/context.h"

#include <assert.h>
#include <stdlib.h>

const char *ek_version_get(void)
{
    return EK_VERSION;
}

ek_context *ek_context_create(void)
{
    ek_context *cx = calloc(1, sizeof *cx);

    if (!cx)
        return NULL;
    cx->arena.cx = cx->scratch.cx = cx;
    cx->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!cx->c_locale) {
        free(cx);
        return NULL;
    }
    return cx;
}

void ek_context_destroy(ek_context *context)
{
    if (!context)
        return;
    ek_arena_release(&context->scratch);
    ek_arena_release(&context->arena);
    freelocale(context->c_locale);
    free(context);
}

void ek_context_set_handler(ek_context *context, ek_diagnostic_handler *handler, void *user)
{
    if (!context)
        return;
    context->handler = handler;
    context->handler_user = user;
}

void ek_context_set_file_observer(ek_context *context, ek_file_observer *observer, void *user)
{
    if (!context)
        return;
    context->file_observer = observer;
    context->file_observer_user = user;
}

void ek_guard_enter(ek_context *cx, ek_guard *guard)
{
    guard->outer = cx->guard;
    guard->locale = uselocale(cx->c_locale);
    cx->guard = guard;
}

ek_status ek_guard_leave(ek_context *cx, ek_status status)
{
    uselocale(cx->guard->locale);
    cx->guard = cx->guard->outer;
    if (!cx->guard) {
        ek_arena_release(&cx->scratch);
        cx->escaping = EK_OK;
    }
    return status;
}

ek_status ek_guard_escaped(ek_context *cx)
{
    /* Not through ek_fail(), which allocates. */
    ek_diagnostic report = {
        .size = sizeof report, .severity = EK_ERROR, .message = "out of memory"};

    ek_status status = ek_guard_leave(cx, cx->escaping);

    if (status != EK_NO_MEMORY)
        return status;
    cx->error_count++;
    if (cx->handler)
        cx->handler(&report, cx->handler_user);
    return EK_NO_MEMORY;
}

_Noreturn void ek_out_of_memory(ek_context *cx)
{
    ek_abandon(cx, EK_NO_MEMORY);
}

_Noreturn void ek_abandon(ek_context *cx, ek_status status)
{
    assert(cx->guard && "a public call allocated outside EK_GUARDED");
    cx->escaping = status;
    longjmp(cx->guard->escape, 1);
}
