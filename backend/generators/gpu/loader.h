/*
 * Brings tiles of an operand, which may be any expression, into LDS. It works in two steps so that
 * arithmetic can run between them: a fetch only starts the loads, and a commit waits for them,
 * computes the expression and writes the tile. Where the staging is a copy, the fetch sends the
 * data straight to LDS and the commit does nothing: the caller groups the copies and waits for
 * them.
 *
 * Tiles come from the last to the first. Only the last can pass the end of k, so a loop over the
 * others tests nothing. Past that end a tile holds 0; past the last row it repeats earlier rows.
 */
#ifndef EK_BACKEND_GPU_LOADER_H
#define EK_BACKEND_GPU_LOADER_H

#include "backend/generators/gpu/tile.h"
#include "passes/solvers/gpu/staging.h"

typedef struct ek_loader ek_loader;

/* What to load. None of the axes may be empty when the loader runs. */
typedef struct ek_feed {
    const ek_operand *operand;
    const ek_axes *batch, *rows, *depth;
    const ek_point *batch_point;
    LLVMValueRef first_row;
    LLVMValueRef last_tile; /* along k: the number of the tile to fetch first */
} ek_feed;

/* Emits all that is the same for every tile. It lives in the emitter's arena. */
ek_loader *ek_loader_create(ek_emitter *e, const ek_feed *feed, const ek_staging *staging,
                            const ek_shared_tile *tile);

/* The next tile goes so many bytes beyond the one that the loader was made with. */
void ek_loader_aim(ek_emitter *e, ek_loader *loader, LLVMValueRef bytes);

void ek_loader_fetch_last(ek_emitter *e, ek_loader *loader);

/*
 * Fetches the tile before `latest`, the one fetched last. If that was tile 0 it comes again, for a
 * pipeline's idle last trip.
 */
void ek_loader_fetch_before(ek_emitter *e, ek_loader *loader, LLVMValueRef latest);

void ek_loader_commit(ek_emitter *e, ek_loader *loader);

#endif
