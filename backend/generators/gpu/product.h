/* A workgroup's tile of sums, held as its waves' fragments, and the products that feed it. */
#ifndef EK_BACKEND_GPU_PRODUCT_H
#define EK_BACKEND_GPU_PRODUCT_H

#include "backend/generators/gpu/tile.h"
#include "passes/solvers/gpu/mma.h"

typedef struct ek_product {
    const ek_mma_plan *plan;
    LLVMValueRef *sums; /* variables, as [fragment along m][fragment along n] */
} ek_product;

/* All zeros. */
ek_product ek_product_make(ek_emitter *e, const ek_mma_plan *plan);

/* Where a thread reads its fragments of one side's tile, whose columns run along k. */
ek_tile_view ek_product_view(ek_emitter *e, const ek_mma_plan *plan, const ek_mma_side *side,
                             const ek_shared_tile *tile);

/* Adds the product of two tiles. */
void ek_product_add(ek_emitter *e, const ek_product *product, const ek_tile_view *m,
                    const ek_tile_view *n);

/* Writes `plan->slab_rows` rows of sums, from row `first` of m, to a tile with columns along n. */
void ek_product_write(ek_emitter *e, const ek_product *product, int first,
                      const ek_shared_tile *slab);

#endif
