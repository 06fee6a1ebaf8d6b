/* Places in source text, and reports about them. */
#ifndef EK_IR_DIAGNOSTIC_H
#define EK_IR_DIAGNOSTIC_H

#include "ir/core/arena.h"

typedef struct ek_source {
    const char *path;
    const char *text; /* NULL for a binary file */
    size_t length;
    const char *part; /* of a binary file, such as "input 'x'"; messages start with it. Or NULL */
} ek_source;

/* Zeroed means nowhere. */
typedef struct ek_loc {
    const ek_source *source;
    const struct ek_call *call; /* the call that was being inlined here, if any */
    uint32_t offset;            /* in bytes */
    uint32_t line;              /* from 1; 0 stands for the whole file */
} ek_loc;

typedef struct ek_call {
    const char *callee;
    ek_loc loc;
} ek_call;

#define EK_NOWHERE ((ek_loc){0})

/* Stands for a whole file. */
ek_loc ek_loc_of_file(ek_arena *arena, const char *path);

/*
 * Report a fault once, where it is found, with the offending values; callers forward the status.
 * Errors and warnings add a note for each call that led to `loc`. ek_error() returns EK_INVALID.
 */
ek_status ek_error(ek_context *cx, ek_loc loc, const char *format, ...) EK_PRINTF(3, 4);
ek_status ek_fail(ek_context *cx, ek_status status, ek_loc loc, const char *format, ...)
    EK_PRINTF(4, 5);
void ek_warning(ek_context *cx, ek_loc loc, const char *format, ...) EK_PRINTF(3, 4);
void ek_note(ek_context *cx, ek_loc loc, const char *format, ...) EK_PRINTF(3, 4);

#define EK_TRY(call)               \
    do {                           \
        ek_status tried_ = (call); \
        if (tried_ != EK_OK)       \
            return tried_;         \
    } while (0)

#endif
