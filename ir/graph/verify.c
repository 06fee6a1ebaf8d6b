/* Checks the IR's invariants. Whatever breaks one is a fault in einkorn or in a plugin. */
#include "ir/graph/verify.h"

#include "ir/ops/op.h"

typedef struct verifier {
    ek_graph *g;
    bool typed;
    ek_arena *arena;
    ek_node **nodes; /* by id */
    size_t node_count;

    const ek_node *n; /* NULL while the requirements are checked */
    ek_table visited; /* from each expression to the last node that it was checked for */
} verifier;

/* The checks return what is wrong, or NULL. */
#define CHECK(condition, fault) \
    do {                        \
        if (!(condition))       \
            return fault;       \
    } while (0)

#define CHECK_PART(call)             \
    do {                             \
        const char *fault_ = (call); \
        if (fault_)                  \
            return fault_;           \
    } while (0)

static bool comes_before(const verifier *v, const ek_node *n, size_t position)
{
    return n && n->id < position && v->nodes[n->id] == n && !n->replacement;
}

static bool is_of_kind(const verifier *v, ek_op_kind kind)
{
    return v->n && v->n->op->kind == kind;
}

static bool is_extent(const ek_size *size)
{
    return size && size->kind != EK_SIZE_UNKNOWN && !size->indices && !size->has_variables;
}

static const char *check_size(const verifier *v, const ek_size *size)
{
    if (size->kind == EK_SIZE_INDEX) {
        CHECK(is_of_kind(v, EK_OP_INDEX) && size->value < v->n->index_count,
              "uses an index that it does not declare");
        CHECK(!v->typed || size->extent == v->n->indices[size->value].extent,
              "uses an index with another extent than it declares");
    }
    CHECK(!v->typed || (!size->has_variables && size->kind != EK_SIZE_UNKNOWN),
          "uses a size that is not known");
    for (size_t i = 0; i < size->count && size->indices; i++)
        CHECK_PART(check_size(v, size->parts[i].size));
    return NULL;
}

static const char *check_prim(const verifier *v, const ek_expr *e)
{
    const ek_prim_info *prim = ek_prim_get(e->prim);

    CHECK(e->count == prim->arity, "gives an operation the wrong number of operands");
    if (!v->typed)
        return NULL;

    int first = e->prim == EK_PRIM_SELECT;
    ek_dtype dtype = e->args[first]->dtype;
    CHECK(!first || e->args[0]->dtype == EK_BOOL, "selects by a value that is no bool");
    for (int i = first; i < e->count; i++)
        CHECK(e->args[i]->dtype == dtype, "mixes the types of operands");
    CHECK(ek_dtype_is(dtype, prim->operands), "gives an operation a type that it does not take");
    CHECK(e->dtype == (prim->gives_bool ? EK_BOOL : dtype), "has an operation of the wrong type");
    return NULL;
}

static const char *check_access(const verifier *v, const ek_expr *e)
{
    bool whole = e->kind == EK_EXPR_WHOLE;

    CHECK(is_of_kind(v, whole ? EK_OP_MAP : EK_OP_INDEX), "reads in a way that its op does not");
    CHECK(e->slot >= 0 && e->slot < v->n->in_count, "reads an input that it does not have");
    if (!v->typed)
        return NULL;

    const ek_type *type = v->n->in[e->slot]->type;
    CHECK(e->dtype == type->dtype, "reads an input as another type than it has");
    if (whole)
        return NULL;
    CHECK(ek_read_rank(e) == type->rank, "reads an input with the wrong number of subscripts");
    for (int axis = 0; axis < type->rank; axis++)
        CHECK(e->args[axis]->dtype == EK_I64, "has a subscript that is no i64");
    CHECK(!e->guarded || ek_read_fallback(e)->dtype == e->dtype,
          "has a fallback of the wrong type");
    return NULL;
}

static const char *check_reducer(const verifier *v, const ek_expr *e)
{
    CHECK(is_of_kind(v, EK_OP_INDEX) && e->count == 1, "has a reducer out of place");
    EK_EACH_INDEX (number, e->over)
        CHECK(number >= v->n->rank && number < v->n->index_count,
              "reduces over an index that is no reducer's");
    CHECK(!v->typed || e->dtype == e->args[0]->dtype, "has a reducer of the wrong type");
    return NULL;
}

static const char *check_expr(verifier *v, const ek_expr *e)
{
    const void *owner = v->n ? (const void *)v->n : v->g;
    if (ek_pointers_find(&v->visited, e) == owner)
        return NULL;
    ek_pointers_put(v->arena, &v->visited, e, owner);

    for (int i = 0; i < e->count; i++)
        CHECK_PART(check_expr(v, e->args[i]));
    CHECK(!v->typed || (int)e->dtype < EK_DTYPE_COUNT, "has an expression with no type");

    switch (e->kind) {
    case EK_EXPR_CONSTANT:
        return NULL;
    case EK_EXPR_SIZE:
        return check_size(v, e->size);
    case EK_EXPR_PRIM:
        return check_prim(v, e);
    case EK_EXPR_CAST:
        return e->count == 1 ? NULL : "has a cast without one operand";
    case EK_EXPR_WHOLE:
    case EK_EXPR_READ:
        return check_access(v, e);
    case EK_EXPR_REDUCE:
        return check_reducer(v, e);
    default:
        return "has an expression that belongs in a kernel";
    }
}

static const char *check_edges(const verifier *v, const ek_node *n)
{
    CHECK(n->prev == (n->id ? v->nodes[n->id - 1] : NULL), "is linked to the wrong neighbour");
    CHECK(!n->replacement, "was replaced, but not swept");
    CHECK(n->in_count >= n->op->min_inputs && n->in_count <= n->op->max_inputs,
          "has the wrong number of inputs");
    for (int slot = 0; slot < n->in_count; slot++)
        CHECK(comes_before(v, n->in[slot], n->id), "has an input that does not come before it");
    EK_EACH (earlier, &n->after)
        CHECK(comes_before(v, *earlier, n->id), "is ordered after a node that is not before it");
    return NULL;
}

static const char *check_type(const ek_node *n)
{
    CHECK(n->type && n->type->kind == EK_TYPE_TENSOR && (int)n->type->dtype < EK_DTYPE_COUNT,
          "has no tensor type");
    CHECK(!n->declared, "still has a declared type");
    CHECK(n->type->rank <= EK_MAX_RANK, "is past the limit on rank");
    for (int axis = 0; axis < n->type->rank; axis++)
        CHECK(is_extent(n->type->extents[axis]), "has an extent that is not known");
    CHECK(!n->body || n->body->dtype == n->type->dtype, "has a body of another type than its own");
    return NULL;
}

static const char *check_indices(const verifier *v, const ek_node *n)
{
    CHECK(n->rank >= 0 && n->rank <= n->index_count && n->index_count <= EK_MAX_INDICES,
          "has an impossible number of indices");
    EK_EACH_INDEX (number, n->body->indices)
        CHECK(number < n->rank, "uses an index outside its reducer");
    if (!v->typed)
        return NULL;

    CHECK(n->rank == n->type->rank, "has not one index for each axis");
    for (int i = 0; i < n->index_count; i++) {
        CHECK(is_extent(n->indices[i].extent), "has an index with no extent");
        CHECK(i >= n->rank || n->indices[i].extent == n->type->extents[i],
              "has an index whose extent is not that of its axis");
    }
    return NULL;
}

static const char *check_node(verifier *v, const ek_node *n)
{
    CHECK(n->op && n->op->shape, "has no op of one result");
    CHECK_PART(check_edges(v, n));
    CHECK(n->attrs || !n->op->param_count, "lacks its attributes");
    for (int i = 0; i < n->op->param_count; i++)
        CHECK(n->attrs[i].kind != EK_ATTR_NONE || n->op->params[i].presence == EK_OPTIONAL,
              "lacks an attribute");

    bool has_body = is_of_kind(v, EK_OP_MAP) || is_of_kind(v, EK_OP_INDEX);
    CHECK(has_body == (n->body != NULL), "must have a body just if it is a map or a statement");
    if (v->typed)
        CHECK_PART(check_type(n));
    if (is_of_kind(v, EK_OP_INDEX))
        CHECK_PART(check_indices(v, n));
    return has_body ? check_expr(v, n->body) : NULL;
}

static const char *check_interface(verifier *v)
{
    const ek_graph *g = v->g;

    CHECK(g->last == (v->node_count ? v->nodes[v->node_count - 1] : NULL), "has lost its end");
    EK_EACH (input, &g->inputs)
        CHECK(comes_before(v, input->node, v->node_count) && input->node->op->kind == EK_OP_INPUT,
              "has a parameter that is none of its inputs");
    EK_EACH (result, &g->results)
        CHECK(comes_before(v, result->node, v->node_count), "has a result that is not in it");
    EK_EACH (requirement, &g->requirements) {
        CHECK_PART(check_expr(v, requirement->condition));
        CHECK(!v->typed || requirement->condition->dtype == EK_BOOL,
              "has a requirement that is no bool");
    }
    return NULL;
}

static ek_status check_graph(verifier *v)
{
    ek_graph *g = v->g;
    ek_context *cx = g->m->cx;

    v->node_count = ek_graph_number(g);
    v->nodes = EK_NEW(v->arena, ek_node *, v->node_count);
    EK_EACH_NODE (n, g) {
        v->n = v->nodes[n->id] = n;
        const char *fault = check_node(v, n);
        if (fault)
            return ek_fail(cx, EK_INTERNAL, n->loc, "invalid IR: '%s' %s", n->name, fault);
    }
    v->n = NULL;
    const char *fault = check_interface(v);
    if (fault)
        return ek_fail(cx, EK_INTERNAL, g->loc, "invalid IR: graph '%s' %s", g->name, fault);
    return EK_OK;
}

ek_status ek_graph_verify(ek_graph *g, bool typed)
{
    verifier v = {.g = g, .typed = typed, .arena = ek_arena_child(&g->m->cx->scratch)};
    ek_status status = check_graph(&v);

    ek_arena_release(v.arena);
    return status;
}
