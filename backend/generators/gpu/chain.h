/*
 * Products in which one's results are the next one's operand, with no trip through LDS. The left
 * operand is a tile. The right one and the result are in registers, with a query to each column.
 *
 * The tile's rows are stored in an order that leaves each lane with consecutive rows of the result.
 * Those are just the run of terms that it needs for the next sum, or that it can store at once.
 */
#ifndef EK_BACKEND_GPU_CHAIN_H
#define EK_BACKEND_GPU_CHAIN_H

#include "backend/generators/gpu/tile.h"
#include "passes/solvers/gpu/attention.h"

/* A wave's matrix: in each lane, a vector for each of its queries and each span of rows. */
typedef struct ek_strip {
    int queries, spans;
    LLVMValueRef *vectors;
} ek_strip;

static inline LLVMValueRef *ek_strip_at(const ek_strip *strip, int query, int span)
{
    return &strip->vectors[query * strip->spans + span];
}

ek_strip ek_strip_make(ek_emitter *e, const ek_attention_plan *plan, int rows);

typedef struct ek_chain {
    const ek_attention_plan *plan;
    int owned;              /* rows of a span of results that a lane holds */
    ek_bit_map first_row;   /* from a lane to the first of those */
    ek_bit_map stored_row;  /* from a row of a tile to its place in LDS */
    int partners;           /* the bits in which the lanes that share a query differ */
    ek_bit_map first_query; /* from a thread */
} ek_chain;

ek_chain ek_chain_make(const ek_gpu *gpu, const ek_attention_plan *plan);

/* How far a lane's query lies from its first. */
int ek_chain_query(const ek_chain *chain, int query);

/* An operand in LDS. A loader writes `written`, and products read `view`. */
typedef struct ek_chain_tile {
    ek_shared_tile written, stored;
    ek_tile_view view;
} ek_chain_tile;

void ek_chain_open_left(ek_emitter *e, const ek_chain *chain, LLVMValueRef start,
                        const ek_staging *staging, ek_chain_tile *tile);
void ek_chain_open_queries(ek_emitter *e, const ek_chain *chain, LLVMValueRef start,
                           ek_chain_tile *tile);

/* A right operand: a tile with a row for each query if `view` is set, and else a strip of runs. */
typedef struct ek_chain_operand {
    const ek_tile_view *view;
    ek_strip runs;
} ek_chain_operand;

/* Moves an operand from its tile to registers. */
void ek_chain_hold(ek_emitter *e, const ek_chain *chain, ek_chain_operand *operand);

/* Rounds a lane's results, and adds its partners' where the instruction wants them all in each. */
LLVMValueRef ek_chain_run(ek_emitter *e, const ek_chain *chain, LLVMValueRef results);

/* Adds the product to `sums`. */
void ek_chain_multiply(ek_emitter *e, const ek_chain *chain, const ek_chain_tile *left,
                       const ek_chain_operand *right, const ek_strip *sums);

#endif
