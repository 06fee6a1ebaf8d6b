/* Plans how a workgroup copies a tile of an operand from memory to LDS. */
#ifndef EK_PASSES_GPU_STAGING_H
#define EK_PASSES_GPU_STAGING_H

#include "passes/solvers/gpu/access.h"

/* The best way to read an operand, whatever the tile. Its rows are its own m or n. */
typedef struct ek_reading {
    ek_packing packing;
    bool along_k; /* else along its rows, and threads transpose what they read */
    int width;    /* the most points that one load may serve */

    /* For estimates. */
    double bytes;   /* loaded for each point */
    double traffic; /* cache bytes for each point */
    int loads, guards;
    int cursor_registers; /* for each place along k that a thread tracks by itself */
    int64_t cost;         /* of computing a point from its loads */
} ek_reading;

/* `staged` is the type that LDS will hold. */
ek_reading ek_reading_choose(const ek_kernel *k, const ek_operand *operand, const ek_axes *rows,
                             const ek_axes *depth, ek_dtype staged);

/*
 * A tile, divided among threads. Each takes a grid of patches. It loads a patch in vectors along
 * the reading's direction, and writes it to LDS in vectors along k.
 */
typedef struct ek_staging {
    ek_reading reading;
    int rows, depth;
    int patch_rows, patch_depth;
    int row_repeats, depth_repeats; /* the grid, whose steps divide the tile evenly */
    ek_spread threads;              /* each one's first patch; columns run along k */
    bool copied; /* to LDS as it lies in memory, with no pass through registers */
} ek_staging;

/* All are powers of two, and the tile has a point for each thread at least. */
ek_staging ek_staging_plan(const ek_reading *reading, ek_dtype staged, int rows, int depth,
                           int threads);

/* For a GPU that can copy: makes the plan a copy, if the operand allows that. */
void ek_staging_try_copy(ek_staging *staging, const ek_operand *operand, ek_dtype staged,
                         int threads);

/* Points in each vector that a thread loads. */
int ek_staging_width(const ek_staging *staging);

/* Cache bytes for the whole tile. */
double ek_staging_traffic(const ek_staging *staging);

/* What one thread needs for one tile. */
int ek_staging_vectors(const ek_staging *staging);
int ek_staging_registers(const ek_gpu *gpu, const ek_staging *staging);
double ek_staging_instructions(const ek_staging *staging);

#endif
