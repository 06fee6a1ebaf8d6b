/* Targets, as data. Code asks what a target can do, never what it is called. */
#ifndef EK_PASSES_TARGET_H
#define EK_PASSES_TARGET_H

#include "ir/types/dtype.h"

typedef enum ek_machine {
    EK_MACHINE_CPU,
    EK_MACHINE_AMDGPU,
    EK_MACHINE_NVPTX,
    EK_MACHINE_REFERENCE
} ek_machine;

typedef struct ek_target {
    const char *name;
    ek_machine machine;
    const char *triple, *processor, *features; /* as LLVM spells them */

    /* For estimates. Never rely on `units` for a right answer. */
    int units; /* cores, or compute units */
    double gigahertz;
    double bytes_per_us; /* from memory, for the whole device */
    double launch_us;

    const struct ek_cpu *cpu; /* whichever describes the machine; see cpu.h and gpu.h */
    const struct ek_gpu *gpu;
    const struct ek_cpu_dots *dots; /* or NULL */
} ek_target;

/* "cpu" is this machine. NULL if there is no such target. */
const ek_target *ek_target_find(const char *name);

/* Every target in turn, then NULL. */
const ek_target *ek_target_at(size_t position);
const ek_target *ek_cpu_target_at(size_t position);
const ek_target *ek_gpu_target_at(size_t position);

/* The best CPU target that this machine can run, or NULL if it has none. */
const ek_target *ek_host_target(void);
bool ek_host_can_run(const ek_target *target);

#endif
