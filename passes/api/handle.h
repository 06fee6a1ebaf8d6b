/* What the public calls share: checking their arguments, and the lifetimes of their handles. */
#ifndef EK_PASSES_API_HANDLE_H
#define EK_PASSES_API_HANDLE_H

#include <einkorn/module.h>

#include "ir/core/context.h"
#include "ir/core/file.h"
#include "ir/core/text.h"

/* As EK_GUARDED(), where the context is reached through a handle that may be null. */
#define EK_ENTRY(handle, cx, call) \
    do {                           \
        if (!(handle))             \
            return EK_MISUSE;      \
        EK_GUARDED(cx, call);      \
    } while (0)

/*
 * As EK_ENTRY(), for a handle that remembers its first failure in `status`, and does nothing after
 * it. The first returns that status; the second what `call` leaves in `made`, or NULL.
 */
#define EK_STICKY(handle, cx, call) \
    EK_STICKY_ENTRY(handle, cx, ek_status, (handle) ? (handle)->status : EK_MISUSE, EK_OK, call)
#define EK_STICKY_MAKES(handle, cx, type, call) EK_STICKY_ENTRY(handle, cx, type, NULL, made, call)

#define EK_STICKY_ENTRY(handle, cx, type, failure, success, call) \
    do {                                                          \
        ek_guard guard_;                                          \
        if (!(handle) || (handle)->status != EK_OK)               \
            return failure;                                       \
        ek_guard_enter(cx, &guard_);                              \
        if (setjmp(guard_.escape)) {                              \
            (handle)->status = ek_guard_escaped(cx);              \
            return failure;                                       \
        }                                                         \
        __attribute__((unused)) type made = 0;                    \
        (handle)->status = ek_guard_leave(cx, (call));            \
        return (handle)->status == EK_OK ? (success) : (failure); \
    } while (0)

/* Reports a wrong call, and is EK_MISUSE. */
#define EK_REFUSE(cx, ...) (ek_fail(cx, EK_MISUSE, EK_NOWHERE, __VA_ARGS__), EK_MISUSE)

#define EK_NEED(cx, argument)                                         \
    do {                                                              \
        if (!(argument))                                              \
            return EK_REFUSE(cx, "'%s' must not be null", #argument); \
    } while (0)

#define EK_NEED_PATH(cx, path)                                             \
    do {                                                                   \
        if (!(path) || !*(path))                                           \
            return EK_REFUSE(cx, "'%s' must not be null or empty", #path); \
    } while (0)

/* Text that enters the IR must print as source. NULL is allowed. */
#define EK_NEED_TEXT(cx, text)                                 \
    do {                                                       \
        if ((text) && !ek_is_utf8(text))                       \
            return EK_REFUSE(cx, "'%s' must be UTF-8", #text); \
    } while (0)

#define EK_NEED_NAME(cx, name)  \
    do {                        \
        EK_NEED_PATH(cx, name); \
        EK_NEED_TEXT(cx, name); \
    } while (0)

/* A public struct in `arena`, with its size set and the given designated fields. */
#define EK_PUBLIC(arena, type, ...) \
    ((type *)ek_arena_copy(arena, &(type){.size = sizeof(type), __VA_ARGS__}, 1, sizeof(type)))

/*
 * Copies a struct that a caller filled in. An older caller's may stop after `last`, which is the
 * last field of its first release and never changes; the rest becomes 0. A newer caller's may be
 * longer, and is refused only if it uses a field that this release lacks.
 */
#define EK_TAKE_STRUCT(cx, type, last, given, copy)                                           \
    ek_struct_take(cx, #type, given, offsetof(type, last) + sizeof(__typeof__((copy)->last)), \
                   copy, sizeof(type))

ek_status ek_struct_take(ek_context *cx, const char *type, const void *given, size_t least,
                         void *copy, size_t size);

/* Fails unless `owner` is `cx`. `what` names the handle. */
ek_status ek_handle_check_context(ek_context *cx, const ek_context *owner, const char *what);

/* Gives the bytes to a caller's writer, and reports its failure. */
ek_status ek_writer_call(ek_context *cx, ek_writer *writer, ek_bytes bytes, void *user);

/*
 * A handle that is being made. Unless `handle` is NULL again by then, it is destroyed when the
 * public call returns, so that neither an error nor a failed allocation leaks it.
 */
typedef struct ek_draft {
    void *handle;
    void (*destroy)(void *handle);
} ek_draft;

/* A draft whose handle is a new arena, for a public handle to live in and to own. */
ek_draft *ek_draft_arena(ek_context *cx);
void ek_handle_arena_free(void *arena);

/* A draft whose handle is a new module. */
ek_draft *ek_draft_module(ek_context *cx, const char *path);

#endif
