/*
 * Walking a graph. It is SSA over tensors: each node gives one, and comes after those that it
 * reads.
 *
 * These calls change nothing and cannot fail. A part that is absent, a position past the end, and a
 * NULL argument give NULL or false, so calls can be nested. All that they return lives as long as
 * the module. Passes and editors give a graph new nodes; the old ones can still be read.
 */
#ifndef EINKORN_GRAPH_H
#define EINKORN_GRAPH_H

#include <einkorn/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_node ek_node;
typedef struct ek_attr ek_attr; /* a scalar, a string or a list of attributes */
typedef struct ek_expr ek_expr; /* a scalar. After `shapes`, equal means the same pointer */

const ek_node *ek_graph_get_first_node(const ek_graph *graph);

/* In the order of the graph's signature. */
const ek_node *ek_graph_get_input(const ek_graph *graph, size_t position);
const ek_node *ek_graph_get_result(const ek_graph *graph, size_t position);

const ek_node *ek_node_get_next(const ek_node *node);
const char *ek_node_get_name(const ek_node *node);    /* need not be unique */
const ek_type *ek_node_get_type(const ek_node *node); /* NULL before `shapes` */

/*
 * An op that `.ein` calls, such as "conv"; or "input" or "weight"; or one with a body: "map", which
 * is elementwise over whole tensors, or "index", a statement in index notation.
 */
const char *ek_node_get_op(const ek_node *node);
const ek_expr *ek_node_get_body(const ek_node *node);
const ek_attr *ek_node_get_attr(const ek_node *node, const char *name);

/* Its data edges, and its ordering edges. */
const ek_node *ek_node_get_input(const ek_node *node, size_t position);
const ek_node *ek_node_get_after(const ek_node *node, size_t position);

/* The input that a "whole" or a "read" in the node's body refers to. */
const ek_node *ek_node_get_operand(const ek_node *node, const ek_expr *expr);

const ek_expr *ek_attr_get_scalar(const ek_attr *attr);
const char *ek_attr_get_string(const ek_attr *attr);
const ek_attr *ek_attr_get_item(const ek_attr *attr, size_t position);

/*
 *     op                           is                                  arguments
 *     "constant"                   a number or a bool
 *     "size"                       an i64 made of dims and indices
 *     "whole"                      in a map: an input, broadcast
 *     "read"                       in a statement: an input's element  subscripts
 *     "guarded"                    a read with an `else`               subscripts, fallback
 *     "sum", "prod", "max", "min"  a reducer                           its term
 *     "cast"                                                           its operand
 *     "+", "<", "and", "exp", ...  as `.ein` spells it                 its operands
 *
 * Negation is "neg", and GELU's approximation is "gelu_tanh".
 */
const char *ek_expr_get_op(const ek_expr *expr);
const ek_expr *ek_expr_get_argument(const ek_expr *expr, size_t position);
ek_dtype ek_expr_get_dtype(const ek_expr *expr); /* EK_NO_DTYPE if it is not known yet */

/* Whether it is a constant integer or bool; whether it is any constant. `value` may be NULL. */
bool ek_expr_get_integer(const ek_expr *expr, int64_t *value);
bool ek_expr_get_real(const ek_expr *expr, double *value);

#ifdef __cplusplus
}
#endif

#endif
