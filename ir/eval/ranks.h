/* Ranks that live in one process: what each gets of a weight, and of a collective. */
#ifndef EK_IR_EVAL_RANKS_H
#define EK_IR_EVAL_RANKS_H

#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

/* One rank's part of the whole weight that a shard is cut from. */
ek_tensor *ek_shard_take(ek_arena *arena, const ek_node *shard, const ek_tensor *whole,
                         size_t rank);

/* Fills `out` with what `rank` receives when each rank r sends `sent[r]`. */
void ek_tensors_exchange(ek_collective collective, const ek_tensor *const *sent, size_t ranks,
                         size_t rank, ek_tensor *out);

#endif
