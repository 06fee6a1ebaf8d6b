/* Builds typed statements ahead of a node, for expansions and passes. */
#ifndef EK_IR_BUILDER_H
#define EK_IR_BUILDER_H

#include "ir/graph/graph.h"

/* Declare the result's indices, then the reducers'; build a body; end with ek_build_statement(). */
typedef struct ek_builder {
    ek_context *cx;
    ek_module *m;
    ek_graph *g;
    const ek_node *origin; /* gives new nodes their place in the source, and their names' stem */
    ek_node *before;       /* NULL appends */

    ek_nodes in;
    ek_table slots;
    ek_index indices[EK_MAX_INDICES];
    int index_count;
} ek_builder;

/* Builds just ahead of `origin`. */
void ek_builder_start(ek_builder *b, ek_graph *g, ek_node *origin);

/* A NULL name picks one. */
const ek_size *ek_build_index(ek_builder *b, const char *name, const ek_size *extent);

/* An index for each axis of `type`. */
void ek_build_indices(ek_builder *b, const ek_type *type, const ek_size **indices);

/* The statement's slot for `node`, which becomes an input if it is none yet. */
int ek_build_slot(ek_builder *b, ek_node *node);

/* `fallback` is NULL for an unguarded read. It is dropped where the subscripts prove it idle. */
const ek_expr *ek_build_read(ek_builder *b, ek_node *node, const ek_size *const *subscripts,
                             const ek_expr *fallback);
const ek_expr *ek_build_gather(ek_builder *b, ek_node *node, const ek_expr *const *subscripts,
                               const ek_expr *fallback);

/* Reads `node` as NumPy broadcasts it against `rank` subscripts. */
const ek_expr *ek_build_broadcast(ek_builder *b, ek_node *node, const ek_size *const *subscripts,
                                  int rank);

/*
 * Makes an `index` node, named "ORIGIN.suffix" or for a NULL suffix as the origin, and clears the
 * builder for the next. Inputs and reducers' indices that the body does not use are dropped.
 */
ek_node *ek_build_statement(ek_builder *b, const char *suffix, int rank, const ek_expr *body);

/* A statement that copies `node`, casting it if `dtype` is not its own. */
ek_node *ek_build_copy(ek_builder *b, const char *suffix, ek_node *node, ek_dtype dtype);

/* A node of a library op, whose type the caller knows. The attributes are copied. */
ek_node *ek_build_op(ek_builder *b, const char *suffix, const ek_op *op, ek_node *const *in,
                     int in_count, const ek_attr *attrs, const ek_type *type);

/* An expression whose slots refer to `in`, with the builder's slots instead. */
const ek_expr *ek_build_adopt(ek_builder *b, const ek_expr *e, ek_node *const *in);

/* The condition under which the subscripts lie inside `type`. */
const ek_expr *ek_subscripts_check(ek_module *m, const ek_type *type,
                                   const ek_expr *const *subscripts);

/* Whether every subscript is certain to lie inside `type`. */
bool ek_subscripts_inside(ek_context *cx, const ek_type *type, const ek_expr *const *subscripts);

/* Whether a subscript is sure to lie inside an axis. */
bool ek_subscript_stays_inside(ek_context *cx, const ek_expr *subscript, const ek_size *extent);

/* Row-major: the position of `subscripts` among `extents`, and the subscripts of a position. */
const ek_size *ek_flatten(ek_context *cx, int rank, const ek_size *const *extents,
                          const ek_size *const *subscripts);
void ek_unflatten(ek_context *cx, int rank, const ek_size *const *extents, const ek_size *position,
                  const ek_size **subscripts);

#endif
