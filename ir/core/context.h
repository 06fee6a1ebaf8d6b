/* The context's insides, and the guard that stands round every public call. */
#ifndef EK_IR_CONTEXT_H
#define EK_IR_CONTEXT_H

#include <locale.h>
#include <setjmp.h>

#include "ir/core/arena.h"
#include "ir/core/diagnostic.h"
#include "ir/core/table.h"

enum {
    EK_MAX_NESTING = 256,
    EK_MAX_RANK = 16,
    EK_MAX_INDICES = 64, /* of one statement, so that a set of them is one word */
    EK_MAX_ERRORS = 50,  /* after which the rest are more noise than help */
    EK_DEFAULT_MAX_NODES = 4000000,

    /* The other limits on unrolling follow the limit on nodes. */
    EK_ITERATIONS_PER_NODE = 4,
    EK_STEPS_PER_NODE = 32,
    EK_BYTES_PER_NODE = 400
};

typedef struct ek_guard {
    jmp_buf escape;
    struct ek_guard *outer;
    locale_t locale; /* the caller's */
} ek_guard;

struct ek_context {
    ek_arena arena;   /* sizes, types and registrations */
    ek_arena scratch; /* rewound after each pass, and released after each public call */
    ek_table sizes, types;
    ek_table texts; /* those of them that the public API has given out */

    ek_diagnostic_handler *handler;
    void *handler_user;
    size_t error_count;

    ek_file_observer *file_observer;
    void *file_observer_user;

    ek_guard *guard;
    ek_status escaping; /* what the guard that is being jumped to will return */
    locale_t c_locale;

    /* Beside the built-in tables. */
    EK_LIST(const struct ek_op *) ops;
    EK_LIST(const struct ek_pass *) passes;
    EK_LIST(const struct ek_solver *) solvers;
    EK_LIST(const struct ek_summary_builder *) formatters;
    EK_LIST(void *) plugins; /* dlopen()'s handles */
};

void ek_guard_enter(ek_context *cx, ek_guard *guard);
ek_status ek_guard_leave(ek_context *cx, ek_status status);
ek_status ek_guard_escaped(ek_context *cx);

/* Leaves the innermost guarded call with EK_NO_MEMORY. */
_Noreturn void ek_out_of_memory(ek_context *cx);

/*
 * Leaves it with a status that has been reported: for a plugin that failed where built-in code
 * cannot. A plugin reaches us only through guarded calls, so no jump crosses its frames.
 */
_Noreturn void ek_abandon(ek_context *cx, ek_status status);

/*
 * The body of a public function: returns the status of `call`, which runs in the C locale, or
 * EK_NO_MEMORY if an arena could not grow.
 */
#define EK_GUARDED(cx, call)               \
    do {                                   \
        ek_guard guard_;                   \
        ek_guard_enter(cx, &guard_);       \
        if (setjmp(guard_.escape))         \
            return ek_guard_escaped(cx);   \
        return ek_guard_leave(cx, (call)); \
    } while (0)

#endif
