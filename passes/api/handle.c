/* The checks of public arguments, and the lifetimes of public handles. */
#include "passes/api/handle.h"

#include <stdlib.h>
#include <string.h>

#include "ir/graph/graph.h"

ek_status ek_handle_check_context(ek_context *cx, const ek_context *owner, const char *what)
{
    if (owner == cx)
        return EK_OK;
    return ek_fail(cx, EK_MISUSE, EK_NOWHERE, "%s belongs to another context", what);
}

ek_status ek_struct_take(ek_context *cx, const char *type, const void *given, size_t least,
                         void *copy, size_t size)
{
    enum { LONGEST = 4096 };

    if (!given)
        return EK_REFUSE(cx, "an %s must not be null", type);

    size_t given_size = *(const size_t *)given;
    if (given_size < least || given_size > LONGEST)
        return EK_REFUSE(cx, "the 'size' of an %s is %zu; set it to its sizeof", type, given_size);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i])
            return EK_REFUSE(cx, "an %s uses a field that einkorn %s lacks", type, EK_VERSION);
    memset(copy, 0, size);
    memcpy(copy, given, EK_MIN(size, given_size));
    return EK_OK;
}

ek_status ek_writer_call(ek_context *cx, ek_writer *writer, ek_bytes bytes, void *user)
{
    ek_status status = writer(bytes.data, bytes.size, user);

    return status == EK_OK ? EK_OK : ek_fail(cx, status, EK_NOWHERE, "the writer failed");
}

static void discard_draft(void *resource)
{
    const ek_draft *draft = resource;

    if (draft->handle)
        draft->destroy(draft->handle);
}

static ek_draft *start_draft(ek_context *cx, void (*destroy)(void *handle))
{
    ek_draft *draft = EK_NEW(&cx->scratch, ek_draft, 1);

    draft->destroy = destroy;
    ek_arena_defer(&cx->scratch, discard_draft, draft);
    return draft;
}

ek_draft *ek_draft_arena(ek_context *cx)
{
    ek_draft *draft = start_draft(cx, ek_handle_arena_free);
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

static void free_module(void *module)
{
    ek_module_free(module);
}

ek_draft *ek_draft_module(ek_context *cx, const char *path)
{
    ek_draft *draft = start_draft(cx, free_module);

    draft->handle = ek_module_new(cx, path);
    return draft;
}
