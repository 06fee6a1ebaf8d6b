/* A real GPU, reached through a runtime that is opened only when it is wanted. */
#ifndef EK_BACKEND_RUN_GPU_H
#define EK_BACKEND_RUN_GPU_H

#include "backend/run/device.h"

/* The calls that HIP and CUDA have alike. Each returns an error code, or 0. */
typedef struct ek_gpu_calls {
    int (*count)(int *count);
    int (*synchronize)(void);
    int (*allocate)(void **memory, size_t size);
    int (*free)(void *memory);
    int (*upload)(void *to, const void *from, size_t size);
    int (*download)(void *to, const void *from, size_t size);
    int (*load)(void **module, const void *image);
    int (*unload)(void *module);
    int (*find)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                  unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                  void *stream, void **parameters, void **extra);
    int (*create_stream)(void **stream, unsigned flags);
    int (*destroy_stream)(void *stream);
    int (*create_event)(void **event, unsigned flags);
    int (*destroy_event)(void *event);
    int (*record)(void *event, void *stream);
    int (*wait)(void *stream, void *event, unsigned flags);
} ek_gpu_calls;

/* A symbol, and where in the runtime's table of calls its address goes. */
typedef struct ek_gpu_entry {
    const char *name;
    size_t offset;
} ek_gpu_entry;

typedef struct ek_gpu_identity {
    char name[256], architecture[256]; /* such as "gfx942" or "sm_90" */
} ek_gpu_identity;

/* `state` starts with an ek_gpu_calls, and goes on with what only this runtime has. */
typedef struct ek_gpu_runtime {
    const char *name;
    const char *libraries[4]; /* tried in turn, up to a NULL */
    const ek_gpu_entry *entries;
    size_t entry_count, state_size;

    const char *(*error_text)(const void *state, int error);
    int (*identify)(const void *state, int number, ek_gpu_identity *gpu);
    int (*make_current)(void *state, int number);

    /* Optional: before any other call, and after the last. */
    int (*start)(const void *state);
    void (*finish)(void *state);

    /* Only where launches ask for their LDS: lets a function have that much. */
    int (*allow_lds)(const void *state, void *function, int bytes);
} ek_gpu_runtime;

extern const ek_gpu_runtime ek_runtime_hip, ek_runtime_cuda;

#endif
