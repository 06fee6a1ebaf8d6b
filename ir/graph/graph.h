/* Modules, graphs and nodes: SSA over tensors, with one result to a node. */
#ifndef EK_IR_GRAPH_H
#define EK_IR_GRAPH_H

#include "ir/graph/attr.h"

typedef struct ek_op ek_op;
typedef struct ek_node ek_node;
typedef EK_LIST(ek_node *) ek_nodes;

/* One index of a statement. Before `shapes`, `extent` is its explicit bound, or NULL. */
typedef struct ek_index {
    const char *name;
    const ek_size *extent;
    ek_loc loc;
} ek_index;

struct ek_node {
    const ek_op *op;
    const char *name; /* need not be unique; the printer tells equal names apart */
    ek_loc loc;

    const ek_type *type;     /* NULL before `shapes` */
    const ek_type *declared; /* what the source says it is, if anything; `shapes` consumes it */
    const char *role;        /* why it is declared, for messages: "parameter 'x' of 'dense'" */

    ek_node **in; /* data edges */
    int in_count;
    ek_nodes after; /* ordering edges */

    const ek_attr *attrs; /* one for each attribute of the op, in the op's order */
    ek_annotation *notes;

    /* `map` and `index` nodes. The result's `rank` indices come first, then the reducers'. */
    const ek_expr *body;
    const ek_index *indices;
    int rank, index_count;
    const struct ek_einsum *problem; /* the Timeloop problem that it computes, if any */

    ek_node *prev, *next;
    ek_node *replacement; /* see ek_node_replace() */
    size_t id;            /* its position, as of the last ek_graph_number() */
};

/* A parameter or a result. An `inout` parameter is both, under one name. */
typedef struct ek_port {
    const char *name;
    ek_node *node;
    bool inout;
} ek_port;

/* A condition on sizes. What `shapes` cannot prove stays, and the host checks it. */
typedef struct ek_requirement {
    const ek_expr *condition;
    ek_loc loc;
} ek_requirement;

struct ek_graph {
    ek_module *m;
    const char *name;
    ek_loc loc;
    ek_node *first, *last; /* producers precede consumers, over both kinds of edge */
    EK_LIST(ek_port) inputs, results;
    EK_LIST(ek_requirement) requirements; /* the module's global ones too */
    ek_annotation *notes;
    bool is_being_edited; /* it is an editor's, and may not be whole yet */
};

/*
 * Graphs, nodes, names and expressions live in the module's arena until it is destroyed. Sizes and
 * types belong to the context, which must outlive its modules.
 */
struct ek_module {
    ek_context *cx;
    ek_arena arena;
    ek_table exprs;
    const char *path;         /* of the main source */
    const char *weights_path; /* as seen from the working folder; NULL if none is named */
    ek_loc weights_loc;
    const struct ek_weights *weights;   /* those that a model holds itself, or NULL */
    EK_LIST(const char *) fixed_inputs; /* a model's inputs that were taken as constants */
    int64_t ranks;                      /* RANKS: how many devices run each graph together */
    EK_LIST(const ek_size *) dims;      /* in order of declaration */
    EK_LIST(ek_graph *) graphs;
};

#define EK_EACH_NODE(n, g) for (ek_node *n = (g)->first; n; (n) = (n)->next)

ek_module *ek_module_new(ek_context *cx, const char *path);
void ek_module_free(ek_module *m);

/* Its file's name with no extension, to name a graph by. A byte that is not UTF-8 becomes '_'. */
const char *ek_module_stem(ek_module *m);

/* Added to the module's list. */
ek_graph *ek_graph_new(ek_module *m, const char *name, ek_loc loc);

/* A copy that passes can change apart from the original. It is not in the module's list. */
ek_graph *ek_graph_clone(ek_graph *g);

/* Placed ahead of `before`, or last if that is NULL. The inputs are copied. */
ek_node *ek_node_new(ek_graph *g, ek_node *before, const ek_op *op, ek_node *const *in,
                     int in_count);
void ek_node_move(ek_graph *g, ek_node *n, ek_node *before);

/* Adds an ordering edge, unless it is there. */
void ek_node_wait_for(ek_module *m, ek_node *n, ek_node *earlier);

/*
 * Sends the users of `n` to `by`. There are no use lists: an edge changes when its node is next
 * given to ek_node_resolve(), which a pass does as it walks, or at the next ek_graph_sweep().
 */
void ek_node_replace(ek_node *n, ek_node *by);
void ek_node_resolve(ek_node *n);

/* Resolves every edge, unlinks the replaced nodes, and numbers the rest. */
void ek_graph_sweep(ek_graph *g);

/* Sweeps, and also unlinks every node but the inputs that no result needs. */
void ek_graph_prune(ek_graph *g);

/* Sets each node's id to its position, for side tables, and returns the count. */
size_t ek_graph_number(ek_graph *g);

/* By id, how many data edges and results use each node. Numbers the graph. */
size_t *ek_graph_count_uses(ek_arena *arena, ek_graph *g);

/* The dims that the graph mentions, in order of declaration. */
typedef EK_LIST(const ek_size *) ek_sizes;
ek_sizes ek_graph_dims(ek_arena *arena, const ek_graph *g);

/* Gather dims into a table, empty at first, which ek_module_marked_dims() then lists. */
void ek_size_mark_dims(ek_arena *arena, const ek_size *size, ek_table *marked);
void ek_expr_mark_dims(ek_arena *arena, const ek_expr *e, ek_table *marked);
void ek_node_mark_dims(ek_arena *arena, const ek_node *n, ek_table *marked);
ek_sizes ek_module_marked_dims(ek_arena *arena, const ek_module *m, const ek_table *marked);

#endif
