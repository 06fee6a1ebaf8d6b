/* A file of stored weights, and how a graph's `weight` nodes are found in it. */
#ifndef EK_FRONTEND_WEIGHTS_H
#define EK_FRONTEND_WEIGHTS_H

#include "frontend/tensors/safetensors.h"
#include "ir/graph/graph.h"

typedef struct ek_weights ek_weights;

/* Opens safetensors, or the index of a sharded set. All of it lives, and stays mapped, in `arena`.
 */
ek_status ek_weights_open(ek_arena *arena, const char *path, ek_loc wanted_at,
                          const ek_weights **weights);

/* Weights that a model holds itself. The set and the path are borrowed. */
const ek_weights *ek_weights_of_set(ek_arena *arena, const char *path, const ek_stored_set *set);

/* As it is stored, or NULL. */
const ek_stored *ek_weights_find(const ek_weights *weights, const ek_node *weight);
bool ek_weights_has(const ek_weights *weights, const ek_node *weight);

/* Reports each weight of a typed graph that does not fit the file, at its declaration. */
ek_status ek_weights_match(const ek_weights *weights, const ek_graph *g, bool allow_missing);

/* In the node's type: a view of the file, which may be misaligned, or else a copy in `arena`. */
ek_status ek_weights_fetch(const ek_weights *weights, const ek_node *weight, ek_arena *arena,
                           const ek_tensor **value);

#endif
