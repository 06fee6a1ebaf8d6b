/* What the CPU solvers know of a processor. */
#ifndef EK_PASSES_CPU_H
#define EK_PASSES_CPU_H

#include "passes/target/target.h"

/* The figures are those of a modest core of its family. They steer speed, never answers. */
typedef struct ek_cpu {
    int vector_bytes, vector_registers;
    bool has_masks; /* loads and stores can leave lanes out without a branch for each */

    /* Vector instructions that can start in one cycle. */
    int fmas_per_cycle, operations_per_cycle, loads_per_cycle;
    int fma_latency; /* in cycles */

    /* Steps of k in one turn of a tile's loop. More would spill where LLVM pairs their loads. */
    int tile_unroll;

    /* Of one core. */
    int line_bytes, l1_bytes, l2_bytes;
    int l3_bytes_per_cycle;
} ek_cpu;

#endif
