/* The first step of the `layout` pass. */
#ifndef EK_PASSES_IMAGES_H
#define EK_PASSES_IMAGES_H

#include "passes/analysis/analysis.h"
#include "passes/target/target.h"

/*
 * Gives convolutions an image that can be laid out, and that `fuse` will not compute in the loader
 * from a tensor that lies the old way. On a CPU, an image with few channels gets its padding
 * instead. Returns whether the graph has changed.
 */
bool ek_images_store(ek_graph *g, const ek_usage *usage, const ek_target *target);

#endif
