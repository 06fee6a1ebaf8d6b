/* The lifetimes of public handles. */
#include "passes/api/handle.h"

#include <stdlib.h>

ek_status ek_handle_check_context(ek_context *cx, const ek_context *owner, const char *what)
{
    if (owner == cx)
        return EK_OK;
    return ek_fail(cx, EK_MISUSE, EK_NOWHERE, "%s belongs to another context", what);
}

static void discard_draft(void *resource)
{
    const ek_draft *draft = resource;

    if (draft->handle)
        draft->destroy(draft->handle);
}

ek_draft *ek_draft_start(ek_context *cx, void (*destroy)(void *handle))
{
    ek_draft *draft = EK_NEW(&cx->scratch, ek_draft, 1);

    draft->destroy = destroy;
    ek_arena_defer(&cx->scratch, discard_draft, draft);
    return draft;
}

ek_draft *ek_draft_arena(ek_context *cx)
{
    ek_draft *draft = ek_draft_start(cx, ek_handle_arena_free);
    ek_arena *arena = malloc(sizeof *arena);

    if (!arena)
        ek_out_of_memory(cx);
    *arena = (ek_arena){.cx = cx};
    draft->handle = arena;
    return draft;
}

void ek_handle_arena_free(void *arena)
{
    ek_arena_release(arena);
    free(arena);
}
