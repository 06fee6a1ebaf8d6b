/* Seeded values for one kernel's buffers, on a device, for every candidate to share. */
#ifndef EK_BACKEND_TUNING_OPERANDS_H
#define EK_BACKEND_TUNING_OPERANDS_H

#include "backend/run/device.h"
#include "backend/run/dims.h"
#include "passes/api/supply.h"

/* A buffer that the kernel writes. */
typedef struct ek_written {
    void *memory;
    ek_tensor *before, *found, *expected;
} ek_written;

typedef struct ek_operands {
    ek_arena *arena;
    ek_device *device;
    const ek_kernel *kernel;
    ek_dim_values dims; /* typical ones that meet the graph's requirements */
    ek_binding binding;
    ek_supply supply;
    void **memory; /* by buffer */
    EK_LIST(ek_written) results;
    ek_table packed; /* memory, by the operand's side and packing */
    void *workspace;
    size_t workspace_bytes;
} ek_operands;

ek_status ek_operands_create(ek_arena *arena, ek_device *device, ek_graph *g, const ek_kernel *k,
                             ek_operands **operands);

/* Seeds again with no negative floats, for a kernel that takes roots or logarithms of them. */
ek_status ek_operands_make_positive(ek_operands *o);

/* The arguments of a step, whose kernel is the operands' own or a packed form of it. */
ek_status ek_operands_bind(ek_operands *o, const ek_step *step, ek_slot **slots);

/* Puts back what the results held at first; and copies what they hold now to `found`. */
ek_status ek_operands_reset(const ek_operands *o);
ek_status ek_operands_fetch(const ek_operands *o);

#endif
