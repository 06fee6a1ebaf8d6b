/* The op table. A library op is a row: its name, attributes, shape rule and expansion. */
#ifndef EK_IR_OP_H
#define EK_IR_OP_H

#include "ir/graph/builder.h"

/* What remains after `lower`, but for the first two. Passes and backends know only these. */
typedef enum ek_op_kind {
    EK_OP_LIBRARY, /* has an expansion */
    EK_OP_MAP,     /* `body` over whole tensors, broadcast; it has an expansion too */
    EK_OP_INPUT,
    EK_OP_WEIGHT,    /* attribute: key */
    EK_OP_INDEX,     /* an index statement */
    EK_OP_STORE,     /* inputs: x, part. Attribute: at */
    EK_OP_SCATTER,   /* inputs: x, i, part. Attributes: axis, add */
    EK_OP_SCAN,      /* `cumsum`. Attribute: axis */
    EK_OP_SORT,      /* `top_k_indices`. Attributes: k, axis */
    EK_OP_COLLECTIVE /* an exchange among ranks; see ranks.h */
} ek_op_kind;

typedef enum ek_param_kind {
    EK_PARAM_INT,   /* a constant once `shapes` has run */
    EK_PARAM_SIZE,  /* an integer that may use dims */
    EK_PARAM_FLOAT, /* any number, which may use dims */
    EK_PARAM_BOOL,
    EK_PARAM_STRING,
    EK_PARAM_LIST /* or one number, where the op allows it; its shape rule checks the items */
} ek_param_kind;

typedef struct ek_param {
    const char *name;
    ek_param_kind kind;
    enum {
        EK_REQUIRED,
        EK_POSITIONAL, /* required, and written after the tensors with no keyword */
        EK_DEFAULTED,  /* to `preset` */
        EK_OPTIONAL    /* EK_ATTR_NONE if left out */
    } presence;
    double preset;
} ek_param;

enum { EK_ANY_NUMBER = INT32_MAX };

struct ek_inference; /* see ir/infer/inference.h */

struct ek_op {
    const char *name;
    ek_op_kind kind;
    int min_inputs, max_inputs;
    const ek_param *params;
    int param_count;

    /* Sets the node's type, or reports why it has none. Axes are not negative afterwards. */
    ek_status (*shape)(struct ek_inference *inference, ek_node *n);

    /* Builds what `n` means, and returns the node that stands for it. It may use other ops. */
    ek_node *(*expand)(ek_builder *b, const ek_node *n);

    /* Its multiply-adds, if they are fewer than the terms of its expansion; else NULL. */
    const ek_size *(*macs)(ek_context *cx, const ek_node *n);

    /* For an op with several results: the ops, of one signature, that give one each. */
    const char *results[2];

    ek_collective collective; /* what it exchanges among ranks, itself or in its expansion */
};

/* Registered ops, then library ops. NULL if there is none. */
const ek_op *ek_op_find(const ek_context *cx, const char *name);

/* The one op of any kind but EK_OP_LIBRARY. */
const ek_op *ek_op_of_kind(ek_op_kind kind);

/* The library's ops in turn, then NULL. */
const ek_op *ek_op_at(size_t position);

/* The value of a parameter that a call leaves out. */
ek_attr ek_param_default(ek_module *m, const ek_param *param);

/* By name, which the node's op must have. */
const ek_attr *ek_node_attr(const ek_node *n, const char *name);
int64_t ek_node_int(const ek_node *n, const char *name);
bool ek_node_bool(const ek_node *n, const char *name);

/*
 * Replaces each library op and `map` of a typed graph by its expansion. Every node of an expansion
 * takes the op's ordering edges and notes.
 */
void ek_graph_expand(ek_graph *g);

#endif
