/* Counts of work and bytes, with each dim at its upper bound. They saturate at INT64_MAX. */
#ifndef EK_PASSES_API_WORK_H
#define EK_PASSES_API_WORK_H

#include "ir/graph/graph.h"

/* Of counts, which are not negative. */
int64_t ek_saturated_sum(int64_t a, int64_t b);
int64_t ek_saturated_product(int64_t a, int64_t b);

int64_t ek_bytes_at_bounds(ek_context *cx, const ek_type *type);

/* Whether each term of a reduction is a multiply-add. */
bool ek_sums_products(const ek_expr *reduction);
int64_t ek_statement_macs(ek_context *cx, const ek_node *n);

/* A copy with its ops expanded. Each of its nodes knows the id of the one that it came from. */
ek_graph *ek_graph_expand_copy(ek_graph *g);
size_t ek_origin_of(const ek_node *n);

#endif
