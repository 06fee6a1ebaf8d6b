/* Several devices: the nodes that exchange data among ranks, and the weights that are dealt out. */
#ifndef EK_IR_RANKS_H
#define EK_IR_RANKS_H

#include "ir/ops/op.h"

enum { EK_MAX_RANKS = 1 << 20 };

/* After `lower` every collective is one of these, and works on whole row-major blocks. */
static inline bool ek_is_collective(const ek_node *n)
{
    return n->op->kind == EK_OP_COLLECTIVE;
}

static inline bool ek_collective_sums(ek_collective collective)
{
    return collective == EK_ALL_REDUCE || collective == EK_REDUCE_SCATTER;
}

/* Such as "all_reduce". */
const char *ek_collective_name(ek_collective collective);

/* In elements, as MPI and RCCL count: all of an `all_reduce`, and else one rank's block. */
const ek_size *ek_collective_count(const ek_module *m, const ek_node *n);

/* A weight with `@shard`. Its type is that of one rank's part. */
const ek_op *ek_shard_op(void);

static inline bool ek_is_shard(const ek_node *n)
{
    return n->op == ek_shard_op();
}

/* A typed node's type, or for a shard that of the whole weight, as it is declared and stored. */
const ek_type *ek_node_whole_type(ek_context *cx, const ek_node *n);

bool ek_graph_has_collectives(const ek_graph *g);

/* RANKS, or 1 if the graph has neither collectives nor shards, so that all ranks are alike. */
int64_t ek_graph_ranks(const ek_graph *g);

#endif
