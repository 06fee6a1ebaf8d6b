/* Checks the IR's invariants. */
#ifndef EK_IR_VERIFY_H
#define EK_IR_VERIFY_H

#include "ir/graph/graph.h"

/* Edges, arities, slots and indices; and if the graph is `typed`, that its types agree. */
ek_status ek_graph_verify(ek_graph *g, bool typed);

#endif
