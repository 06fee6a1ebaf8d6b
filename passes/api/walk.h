/* What the public walk shares with the editor. */
#ifndef EK_PASSES_API_WALK_H
#define EK_PASSES_API_WALK_H

#include "ir/graph/graph.h"

/* What stands for `n` by now, in a graph that has not been swept. */
ek_node *ek_node_current(const ek_node *n);

/* As ek_expr_get_op() names it. */
const char *ek_prim_public_name(ek_prim prim);

#endif
