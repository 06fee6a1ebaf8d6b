/* The state of `shapes`, and what the ops' shape rules can ask of it. */
#ifndef EK_IR_INFERENCE_H
#define EK_IR_INFERENCE_H

#include "ir/graph/graph.h"

typedef struct ek_inference {
    ek_context *cx;
    ek_module *m;
    ek_graph *g;
    bool proved;          /* see ek_graph_infer() */
    bool failed;          /* after which an unbound variable is a consequence, not news */
    bool stopped;         /* by too many errors */
    size_t errors_before; /* the context's count, when the graph began */

    ek_arena *arena;      /* lasts for the graph */
    ek_arena *node_arena; /* released after each node */
    ek_attr *attrs;       /* the current node's, for its rule to normalise */

    ek_table variables;
    EK_LIST(struct ek_check *) postponed;
    ek_table verdicts, required;      /* by condition */
    const struct ek_corners *corners; /* see refute.c */
} ek_inference;

/* For nodes that join a typed graph one by one. It knows the graph's requirements. */
ek_inference *ek_inference_new(ek_arena *arena, ek_graph *g);
ek_status ek_node_infer(ek_inference *inference, ek_node *n);

/*
 * Conditions on sizes. One that depends on a dim joins the graph's requirements. Each is false
 * if no values of the dims can satisfy it, and the caller then reports the error.
 */
bool ek_require(ek_inference *inference, ek_loc loc, const ek_expr *condition);
bool ek_require_equal(ek_inference *inference, ek_loc loc, const ek_size *a, const ek_size *b);
bool ek_require_at_most(ek_inference *inference, ek_loc loc, const ek_size *a, const ek_size *b);

/* For a condition that matters only if a space of these extents has a point in it. */
bool ek_require_unless_empty(ek_inference *inference, ek_loc loc, const ek_expr *condition,
                             const ek_size *const *extents, int rank);

/* The condition that the positions `start..end` lie inside an axis. */
const ek_expr *ek_span_inside(ek_module *m, const ek_size *start, const ek_size *end,
                              const ek_size *extent);

/* Checks the rank, that no extent is negative, and that the bytes can be counted. */
ek_status ek_infer_check_shape(ek_inference *inference, const ek_node *n, ek_dtype dtype, int rank,
                               const ek_size *const *extents);

/* Checks as above, and gives the node its type. */
ek_status ek_infer_result(ek_inference *inference, ek_node *n, ek_dtype dtype, int rank,
                          const ek_size *const *extents);

/* A shape that operands are broadcast into, one by one. It starts zeroed. */
typedef struct ek_broadcast {
    int rank;
    const ek_size *extents[EK_MAX_RANK];
    const ek_node *givers[EK_MAX_RANK];
} ek_broadcast;

/* Adds the first `rank` axes of `operand`. */
ek_status ek_infer_broadcast(ek_inference *inference, ek_loc loc, ek_broadcast *shape,
                             const ek_node *operand, int rank);

/* `e` as a value of `dtype` if it is a literal, else `e`. NULL after an error. */
const ek_expr *ek_infer_adapt(ek_inference *inference, ek_loc loc, const ek_expr *e,
                              ek_dtype dtype);

/* The shape rules of the nodes that are no library op. */
ek_status ek_infer_input(ek_inference *inference, ek_node *n);
ek_status ek_infer_weight(ek_inference *inference, ek_node *n);
ek_status ek_infer_map(ek_inference *inference, ek_node *n);
ek_status ek_infer_statement(ek_inference *inference, ek_node *n);

/* For messages: "'x' (f32[2, 3])", and "floats". */
const char *ek_node_text(ek_context *cx, const ek_node *n);
const char *ek_classes_text(ek_class classes);

#endif
