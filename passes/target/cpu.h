/* What the CPU solvers know of a processor. */
#ifndef EK_PASSES_CPU_H
#define EK_PASSES_CPU_H

#include "passes/target/target.h"

/* The figures are those of a modest core of its family. They steer speed, never answers. */
typedef struct ek_cpu {
    int vector_bytes, vector_registers;
    bool has_masks;     /* loads and stores can leave lanes out without a branch for each */
    const char *lookup; /* LLVM's intrinsic that picks f32 lanes by the low 4 bits; or NULL */

    /* Vector instructions that can start in one cycle. */
    int fmas_per_cycle, operations_per_cycle, loads_per_cycle;
    int fma_latency; /* in cycles */

    /* Steps of k in one turn of a tile's loop. More would spill where LLVM pairs their loads. */
    int tile_unroll;

    /* Of one core. */
    int line_bytes, l1_bytes, l2_bytes;
    int l2_bytes_per_cycle, l3_bytes_per_cycle;
} ek_cpu;

/* LLVM's intrinsics that multiply a vector's integers, and add neighbouring products. */
typedef struct ek_cpu_dots {
    const char *of_fours;                       /* u8 by i8, onto i32; or NULL */
    const char *of_byte_pairs, *of_short_pairs; /* u8 by i8 into i16, and i16 into i32 */
    int cost;                                   /* of a vector of fours, in multiply-adds */
} ek_cpu_dots;

#endif
