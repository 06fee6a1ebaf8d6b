/* Gives a statement a new body. The node stays where it is, with its id and its notes. */
#ifndef EK_PASSES_RESTATE_H
#define EK_PASSES_RESTATE_H

#include "ir/graph/builder.h"

/* Declares the indices of `n`, as they are. */
void ek_restate_begin(ek_builder *b, ek_graph *g, ek_node *n);
void ek_restate_end(ek_builder *b, ek_node *n, const ek_expr *body);

/* Ends a statement whose indices the caller declared anew. The caller also mends its readers. */
void ek_restate_as(ek_builder *b, ek_node *n, int rank, const ek_expr *body);

/*
 * Moves a part of the body in hand to a statement of its own, and returns a read of that. Its axes
 * are the part's indices in their order, but with `fastest` last. It has no id until the graph is
 * numbered again.
 */
const ek_expr *ek_restate_apart(ek_builder *b, const char *suffix, const ek_expr *part,
                                int fastest);

#endif
