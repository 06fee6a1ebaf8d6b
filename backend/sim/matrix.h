/* Matrix instructions: D = A B + C, with each matrix spread over the lanes of a wave. */
#ifndef EK_BACKEND_SIM_MATRIX_H
#define EK_BACKEND_SIM_MATRIX_H

#include <stdbool.h>

#include "backend/sim/architecture.h"
#include "backend/sim/formats.h"

enum { EK_SIM_MAX_TILE = 32, EK_SIM_MAX_DEPTH = 64 };

/*
 * Lane l holds part of row l % tile of A, and of that column of B, C and D. The lanes that share a
 * row or column are dealt its elements in turn, a run at a time.
 */
typedef struct ek_sim_matrix {
    const char *intrinsic;
    unsigned families;
    unsigned tile, depth; /* A is tile x depth */
    unsigned input_run;   /* of A and B; with a run of `depth`, every lane holds a whole row */
    unsigned output_run;  /* of C and D */
    ek_sim_format formats[2];
} ek_sim_matrix;

/* An instruction at one place in a kernel. */
typedef struct ek_sim_product {
    const ek_sim_matrix *matrix;
    ek_sim_format formats[2];
    bool saturates;
    unsigned inputs, outputs;        /* how many elements a lane holds */
    uint8_t depth[EK_SIM_MAX_DEPTH]; /* the k of each element that a row's lanes hold, in order */
    uint8_t place[EK_SIM_MAX_TILE];  /* where in that order a column's lanes hold each row of D */
} ek_sim_product;

/* False if the architecture has no such instruction. */
bool ek_sim_product_init(ek_sim_product *product, const ek_sim_architecture *architecture,
                         const char *intrinsic);

#endif
