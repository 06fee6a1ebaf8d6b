/*
 * Contexts, statuses and diagnostics.
 *
 * All state lives in a context. One thread uses a context, and everything made from it, at a time;
 * contexts on different threads share nothing. Callers own what `_create` returns and borrow what
 * `_get` returns. The library never prints, exits or reads the environment.
 */
#ifndef EINKORN_CORE_H
#define EINKORN_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define EK_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))
#else
#define EK_PRINTF(format_at, first)
#endif

typedef struct ek_context ek_context;
typedef struct ek_module ek_module; /* a workload: its sizes, weights and graphs */
typedef struct ek_graph ek_graph;   /* one entry point of a module */
typedef struct ek_tensor ek_tensor; /* dense row-major values on the host */

/* Every status but EK_OK comes with at least one diagnostic. */
typedef enum ek_status {
    EK_OK,
    EK_INVALID,   /* the input is wrong, or past a limit */
    EK_MISUSE,    /* the call is wrong: a null, an unknown name, a bad option */
    EK_NO_DEVICE, /* the target cannot run here */
    EK_IO,        /* a file could not be read or written */
    EK_NO_MEMORY,
    EK_INTERNAL /* a fault in einkorn or in a plugin */
} ek_status;

typedef enum ek_dtype {
    EK_BOOL,
    EK_I8,
    EK_U8,
    EK_I16,
    EK_U16,
    EK_I32,
    EK_U32,
    EK_I64,
    EK_U64,
    EK_F16,
    EK_BF16,
    EK_F32,
    EK_F64,
    EK_F8E4M3,
    EK_F8E5M2,
    EK_F8E4M3FNUZ,
    EK_F8E5M2FNUZ,
    EK_NO_DTYPE = 127
} ek_dtype;

/* What ranks do together. Sums are of all ranks, and blocks lie in order of rank. */
typedef enum ek_collective {
    EK_NO_COLLECTIVE,
    EK_ALL_REDUCE,     /* each receives the sum of all that is sent */
    EK_ALL_GATHER,     /* each sends one block, and receives everyone's */
    EK_REDUCE_SCATTER, /* each sends a block for every rank, and receives the sum of its own */
    EK_ALL_TO_ALL      /* each sends a block for every rank, and receives one from every rank */
} ek_collective;

typedef enum ek_severity { EK_ERROR, EK_WARNING, EK_NOTE } ek_severity;

/* Valid only during the callback. A note belongs to the error or warning before it. */
typedef struct ek_diagnostic {
    size_t size; /* of this struct, which may grow */
    ek_severity severity;
    const char *message;
    const char *file;      /* NULL if there is no place */
    int line, column;      /* from 1, in characters; 0 if only the file is known */
    const char *line_text; /* without its line ending; NULL if `line` is 0 */
} ek_diagnostic;

typedef void ek_diagnostic_handler(const ek_diagnostic *diagnostic, void *user);

const char *ek_version_get(void);

/* Returns NULL if memory runs out. */
ek_context *ek_context_create(void);

/* Destroy what was made from the context first. NULL is allowed. */
void ek_context_destroy(ek_context *context);

/* Without a handler, diagnostics are dropped. */
void ek_context_set_handler(ek_context *context, ek_diagnostic_handler *handler, void *user);

/*
 * Gets the path of each file that is read: sources, imports, weights and tuning databases, but not
 * the kernel cache. A path is valid only during the call, and may come more than once.
 */
typedef void ek_file_observer(const char *path, void *user);
void ek_context_set_file_observer(ek_context *context, ek_file_observer *observer, void *user);

#ifdef __cplusplus
}
#endif

#endif
