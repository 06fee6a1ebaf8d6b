/* Finds every node's type. */
#ifndef EK_IR_INFER_H
#define EK_IR_INFER_H

#include "ir/graph/graph.h"

/*
 * Binds size and type variables, types every expression, infers index ranges and proves reads in
 * bounds. What depends on a dim becomes a requirement of the graph. It reports as many errors as
 * it can. Maps that only check a declared type are removed.
 *
 * `proved` is for saved IR that had its types before. Folded views can hide the facts that first
 * proved its reads, so they are only searched for a counter-example.
 */
ek_status ek_graph_infer(ek_graph *g, bool proved);

/* For messages: the size with its variables named as in the source. In the scratch arena. */
const char *ek_size_written_text(ek_context *cx, const ek_size *size);

#endif
