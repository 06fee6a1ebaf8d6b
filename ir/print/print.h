/* Prints IR as `.ein` that parses back to the same IR. */
#ifndef EK_IR_PRINT_H
#define EK_IR_PRINT_H

#include "ir/graph/graph.h"

void ek_module_print(ek_text *out, ek_module *m);
void ek_graph_print(ek_text *out, ek_graph *g);

/* For messages; in the context's scratch arena. `n` names slots and indices, and may be NULL. */
const char *ek_expr_text(ek_context *cx, const ek_expr *e, const ek_node *n);

#endif
