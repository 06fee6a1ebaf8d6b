/* What both halves of the CPU's two attention solvers know. */
#ifndef EK_PASSES_CPU_ATTENTION_H
#define EK_PASSES_CPU_ATTENTION_H

#include "passes/kernel/attention.h"
#include "passes/solvers/cpu/cost.h"

/* The parameters of `cpu-attention`. `cpu-decode` has only the first. */
enum { EK_CPU_KEYS, EK_CPU_QUERY_VECTORS };

enum {
    EK_WIDEST_MIX = 128,    /* more values than this take several passes over the keys */
    EK_DECODED_TOGETHER = 8 /* queries that share a block of keys while it is in cache */
};

/* Whether vectors of `expr` cost less along the last of `axes` than along the last of `others`. */
bool ek_lies_along(const ek_kernel *k, const ek_cpu *cpu, const ek_expr *expr, const ek_axes *axes,
                   const ek_axes *others);

/* The width of the register tile, for a block of so many vectors of queries. */
int ek_attention_tile(const ek_cpu *cpu, int vectors);

/* The height of a register tile, `vectors` wide, that wastes least on so many rows. */
int ek_attention_rows(const ek_cpu *cpu, int vectors, int64_t count);

#endif
