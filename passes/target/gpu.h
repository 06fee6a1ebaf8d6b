/* What a GPU can do: its resources, its rates, and its matrix instructions as table rows. */
#ifndef EK_PASSES_GPU_H
#define EK_PASSES_GPU_H

#include "passes/target/target.h"

enum {
    EK_MAP_BITS = 10,
    EK_MAX_BLOCK = 1 << EK_MAP_BITS, /* threads in a workgroup */
    EK_WIDEST_ACCESS = 16            /* bytes that a lane moves in one instruction */
};

/*
 * Sends a number to the exclusive or of the images of its set bits. Fragment layouts, the division
 * of a tile among threads and LDS swizzles all have this form, so they compose.
 */
typedef struct ek_bit_map {
    int images[EK_MAP_BITS];
} ek_bit_map;

int ek_bit_map_apply(const ek_bit_map *map, int number);

/* A number's place in a matrix. */
typedef struct ek_spread {
    ek_bit_map row, column;
} ek_spread;

/* How a wave holds a matrix: the cell in element e of lane l is at `lane`(l) + `element`(e). */
typedef struct ek_fragment {
    int elements;
    ek_spread lane, element;
} ek_fragment;

typedef enum ek_matrix_call {
    EK_CALL_PLAIN,      /* no intrinsic: a multiplication and an addition in each lane */
    EK_CALL_MFMA,       /* (a, b, c, 0, 0, 0) */
    EK_CALL_MMA,        /* two of mma.sync, with the operands swapped; ldmatrix reads them */
    EK_CALL_WMMA,       /* (a, b, c), overloaded on the types of c and a */
    EK_CALL_WMMA_SIGNED /* (true, a, true, b, c, false), overloaded likewise */
} ek_matrix_call;

/* D[rows, columns] = A[rows, depth] B[depth, columns] + C, by one wave. C is laid out as D is. */
typedef struct ek_matrix_op {
    const char *intrinsic;
    ek_matrix_call call;
    ek_dtype operand, accumulator;
    ek_dtype word; /* the intrinsic takes the bits of A and of B as elements of this type */
    int cycles;    /* for which it occupies a SIMD */
    int rows, columns, depth;
    const ek_fragment *a, *b, *d;
} ek_matrix_op;

typedef struct ek_gpu {
    int wave;  /* lanes */
    int simds; /* in a compute unit */
    int lds_bytes;
    int lds_width; /* bytes across all its banks, which it serves in a cycle */

    bool copies; /* from memory to LDS, asynchronously */

    /* Occupancy. Registers are 32 bits in each lane. */
    int waves_per_simd, registers_per_simd, registers_per_wave, register_granule;
    int groups_per_unit;   /* 0 if only their waves limit them */
    int address_registers; /* for each load in flight, where no scalar register can be its base */

    /* Workgroups are dealt to the chiplets in turn, and each chiplet has its own L2. */
    int chiplets;

    /* For estimates. Rates are for one compute unit. */
    int vector_cycles; /* for which a simple instruction occupies a SIMD */
    int memory_cycles; /* that a load waits */
    int group_cycles;  /* that starting a workgroup takes, where that matters */
    int l1_bytes_per_cycle, l2_bytes_per_cycle;

    const ek_matrix_op *matrix_ops; /* narrowest operands first */
    size_t matrix_op_count;
} ek_gpu;

/*
 * The quickest exact way to sum products of these types. Its operand and accumulator may be wider
 * than those given. Where no instruction serves, it is an outer product in plain arithmetic.
 */
ek_matrix_op ek_gpu_matrix_op(const ek_gpu *gpu, ek_dtype lhs, ek_dtype rhs, ek_dtype accumulator);

/* How many such workgroups a compute unit holds at once; 0 if one would spill or overflow LDS. */
int ek_gpu_occupancy(const ek_gpu *gpu, int threads, int registers, int64_t lds_bytes);

#endif
