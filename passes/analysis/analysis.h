/* Facts about typed graphs that several passes need. */
#ifndef EK_PASSES_ANALYSIS_H
#define EK_PASSES_ANALYSIS_H

#include "ir/ops/ranks.h"

static inline bool ek_is_leaf(const ek_node *n)
{
    return n->op->kind == EK_OP_INPUT || n->op->kind == EK_OP_WEIGHT;
}

/* Its result is its first input, changed in place. */
static inline bool ek_is_update(const ek_node *n)
{
    return n->op->kind == EK_OP_STORE || n->op->kind == EK_OP_SCATTER;
}

static inline bool ek_is_reduction(const ek_node *n)
{
    return n->op->kind == EK_OP_INDEX && n->body->kind == EK_EXPR_REDUCE;
}

static inline bool ek_is_map(const ek_node *n)
{
    return n->op->kind == EK_OP_INDEX && !ek_expr_has(n->body, EK_EXPR_REDUCE);
}

/* A concatenation whose parts are stored inside it, so that no kernel computes it. */
static inline bool ek_is_joined(const ek_node *n)
{
    return ek_notes_find(n->notes, "joined") != NULL;
}

static inline bool ek_is_product(const ek_expr *e)
{
    return ek_is_prim(e, EK_PRIM_MUL);
}

bool ek_is_op(const ek_node *n, const char *name);

/* How the graph uses a node. */
typedef struct ek_usage {
    ek_nodes readers; /* over data edges, in order, once for each edge */
    ek_node *update;  /* the first that changes it */
    ek_node *owner;  /* whose buffer holds it: itself, the start of its updates, or a joined node */
    ek_node *latest; /* the end of its chain of updates */

    /* For a part of a joined node: that node, and where the part starts in its owner's buffer. */
    const ek_node *whole;
    const ek_size *start;

    bool is_result, is_inout;
    bool is_sent;     /* by a collective, as it lies in memory */
    bool is_awaited;  /* by an ordering edge */
    bool is_constant; /* a weight, or worth computing from weights at build time */
    bool is_decoded;  /* a constant, or a map of such nodes alone, as a dequantised weight is */
} ek_usage;

/* By id, in the scratch arena. Numbers the graph. */
ek_usage *ek_usage_find(ek_graph *g);

/* Whether nothing needs the old value of what `update` changes. */
bool ek_may_overwrite(const ek_usage *usage, const ek_node *update);

/* Whether nothing outside the graph's kernels sees how `n` lies in memory. */
bool ek_may_choose_layout(const ek_usage *usage, const ek_node *n);

/* Its axes, from slowest to fastest in memory. False if its note is malformed. */
bool ek_layout_get(const ek_node *n, int *order);
void ek_layout_set(ek_module *m, ek_node *n, const int *order);

/* The number in its `@kernel` note, or -1. */
int64_t ek_kernel_of(const ek_node *n);

/* The nodes of each kernel, by its number, in the scratch arena. Some may be empty. */
typedef EK_LIST(ek_nodes) ek_groups;
ek_status ek_groups_find(ek_graph *g, ek_groups *groups);

/* The values of its `@solver` note, or NULL. */
const ek_attr *ek_pin_of(const ek_node *n);

/* The distinct reads of a statement, in the scratch arena. */
ek_exprs ek_reads_of(ek_context *cx, const ek_node *n);

/* The statement's indices, leaving out those of extent 1. */
uint64_t ek_moving_indices(const ek_node *n);

/* The product of the extents of some of a statement's indices. */
const ek_size *ek_points_of(ek_context *cx, const ek_node *n, uint64_t indices);

/* A subscript of `n`, with its indices of extent 1 as 0. NULL if it depends on data. */
const ek_size *ek_plain_subscript(ek_context *cx, const ek_node *n, const ek_expr *subscript);

/* The index that a plain subscript is; else -1. */
int ek_lone_index(ek_context *cx, const ek_node *n, const ek_expr *subscript);

bool ek_read_depends_on_data(const ek_expr *read);

/* Whether a read takes, for each element of `n`, the element in the same place. */
bool ek_read_is_elementwise(ek_context *cx, const ek_node *n, const ek_expr *read);

/* Whether a statement of its own could hold what an unguarded read takes, in no more room. */
bool ek_read_is_compact(ek_context *cx, const ek_node *n, const ek_expr *read);

/* Without the casts that change no value. */
const ek_expr *ek_strip_widening(const ek_expr *e);

/* The product that `n` sums, if one of its two sides is reused across results; else NULL. */
const ek_expr *ek_contracted_product(const ek_node *n);

/* A table of nodes in which equal ones are one: the same op, of the same inputs. */
ek_node *ek_node_unique(ek_arena *arena, ek_table *table, ek_node *n);

static inline uint64_t ek_indices_below(int count)
{
    return count < EK_MAX_INDICES ? EK_INDEX_BIT(count) - 1 : UINT64_MAX;
}

#endif
