/* Where the values of inputs and weights come from: the caller, a weights file, or a seed. */
#ifndef EK_PASSES_API_SUPPLY_H
#define EK_PASSES_API_SUPPLY_H

#include "frontend/tensors/weights.h"
#include "ir/eval/evaluate.h"
#include "ir/eval/random.h"
#include "passes/api/options.h"

typedef struct ek_supply {
    const ek_weights *stored; /* may be NULL */
    ek_random *random;        /* NULL unless the option is set */
    bool seeds_weights;
    ek_table inputs; /* tensors, by name */
    size_t rank;     /* whose part of each sharded weight it gives */
} ek_supply;

const char *ek_supply_key(const ek_node *weight);

/* For typed graphs of one module; it lives in the options' arena. Fails if a weight has no value.
 */
ek_status ek_supply_open(ek_graph *const *graphs, size_t count, const ek_options *options,
                         ek_supply *supply);

/* For ek_evaluate(). Inputs must be in the supply; `binding` may be NULL if none is wanted. */
ek_evaluation ek_supply_evaluation(ek_supply *supply, const ek_binding *binding);

#endif
