/* Seeded values for inputs and weights, chosen so that deep networks stay finite. */
#ifndef EK_IR_RANDOM_H
#define EK_IR_RANDOM_H

#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

/* Starts as `{.arena = arena, .seed = seed}`. */
typedef struct ek_random {
    ek_arena *arena;
    uint64_t seed;
    ek_table inputs, weights; /* by name and by key, what each is used for */
} ek_random;

/* Learns what a typed graph, which it leaves unchanged, does with its inputs and weights. */
void ek_random_study(ek_random *random, ek_graph *g);

/*
 * The value of an input or weight. It follows from the seed, the name or key, and the study, so
 * a compiled copy of the studied graph gets the same values.
 */
ek_tensor *ek_random_tensor(const ek_random *random, const ek_node *leaf, const ek_binding *binding,
                            ek_arena *arena);

#endif
