/* An editor's maps and statements. A body's slots and indices are the editor's until it is added.
 */
#include "passes/editor/editor.h"

typedef struct body_check {
    ek_editor *e;
    uint64_t reduced; /* the indices that its reducers bind */
    const char *fault;
} body_check;

static const char stale[] = "has a part from before the editor moved";

static const ek_size *check_leaf(const ek_size *leaf, void *user)
{
    body_check *c = user;

    if (leaf->kind == EK_SIZE_INDEX &&
        (leaf->value >= c->e->index_count || leaf->extent != c->e->indices[leaf->value].extent))
        c->fault = stale;
    return leaf;
}

static bool reads_an_operand(const ek_editor *e, const ek_expr *part)
{
    const ek_type *type =
        (size_t)part->slot < e->operands.count ? e->operands.items[part->slot]->type : NULL;

    return type && type->dtype == part->dtype &&
           (part->kind == EK_EXPR_WHOLE || ek_read_rank(part) == type->rank);
}

static uint64_t reduced_within(ek_context *cx, const ek_expr *part)
{
    ek_exprs reducers = {0};
    uint64_t reduced = 0;

    ek_expr_collect(&cx->scratch, part, EK_EXPR_REDUCE, &reducers);
    EK_EACH (reducer, &reducers)
        reduced |= (*reducer)->over;
    return reduced;
}

static const ek_expr *check_part(const ek_expr *part, const ek_expr *const *args, void *user)
{
    body_check *c = user;

    if (part->kind == EK_EXPR_SIZE)
        ek_size_map(c->e->cx, part->size, check_leaf, c);
    if ((part->kind == EK_EXPR_WHOLE || part->kind == EK_EXPR_READ) &&
        !reads_an_operand(c->e, part))
        c->fault = stale;
    EK_EACH_INDEX (number, part->over)
        if (number >= c->e->index_count)
            c->fault = stale;
    if (part->over && part->over & reduced_within(c->e->cx, args[0]))
        c->fault = "reduces over an index inside a reducer over the same";
    c->reduced |= part->over;
    return NULL;
}

static body_check check_body(ek_editor *e, const ek_expr *body)
{
    body_check c = {.e = e};

    ek_expr_rewrite(e->m, body, check_part, &c);
    return c;
}

typedef struct adoption {
    ek_builder *b;
    const ek_nodes *operands;
} adoption;

static const ek_expr *adopt_whole(const ek_expr *part, const ek_expr *const *args, void *user)
{
    const adoption *a = user;

    (void)args;
    if (part->kind != EK_EXPR_WHOLE)
        return NULL;
    return ek_expr_whole(a->b->m, part->dtype, ek_build_slot(a->b, a->operands->items[part->slot]));
}

/* `type`, if not NULL, is a shape that the map keeps even if no operand is left to give it. */
static ek_status add_map(ek_editor *e, const char *name, const ek_type *type, const ek_expr *body,
                         const ek_node **made)
{
    ek_node origin;
    ek_builder b;

    EK_TRY(ek_editor_start_node(e, name, "map", &origin, &b));
    EK_TRY(ek_editor_take_expr(e, &body));

    const char *fault = check_body(e, body).fault;
    if (body->indices || ek_expr_has(body, EK_EXPR_READ) || ek_expr_has(body, EK_EXPR_REDUCE))
        fault = "uses indices or reads elements, so it must be a statement";
    if (fault)
        return EK_REFUSE(e->cx, "the map '%s' %s", origin.name, fault);

    body = ek_expr_rewrite(e->m, body, adopt_whole, &(adoption){&b, &e->operands});

    ek_node *n =
        ek_build_op(&b, NULL, ek_op_of_kind(EK_OP_MAP), b.in.items, (int)b.in.count, NULL, type);
    n->body = body;
    return ek_editor_finish_node(e, n, made);
}

const ek_node *ek_editor_add_map(ek_editor *editor, const char *name, const ek_expr *body)
{
    EK_EDITOR_MAKES(editor, ek_node, add_map(editor, name, NULL, body, &made));
}

/* `axes` are the numbers of the result's indices. */
static ek_status build_statement(ek_editor *e, const char *name, const int *axes, int rank,
                                 const ek_expr *body, ek_node **n)
{
    const ek_size *renumbered[EK_MAX_INDICES] = {0};
    uint64_t results = 0;
    ek_node origin;
    ek_builder b;

    EK_TRY(ek_editor_start_node(e, name, "index", &origin, &b));
    EK_TRY(ek_editor_take_expr(e, &body));
    for (int axis = 0; axis < rank; axis++)
        results |= EK_INDEX_BIT(axes[axis]);

    body_check c = check_body(e, body);
    if (ek_expr_has(body, EK_EXPR_WHOLE))
        c.fault = "uses a whole tensor, which only a map can";
    else if (__builtin_popcountll(results) != rank || results & c.reduced)
        c.fault = "has an index twice among those of its result and its reducers";
    else if (body->indices & ~results)
        c.fault = "uses an index that is neither its result's nor a reducer's";
    if (c.fault)
        return EK_REFUSE(e->cx, "the statement '%s' %s", origin.name, c.fault);

    for (int axis = 0; axis < rank; axis++) {
        const ek_index *index = &e->indices[axes[axis]];
        renumbered[axes[axis]] = ek_build_index(&b, index->name, index->extent);
    }
    EK_EACH_INDEX (number, c.reduced)
        renumbered[number] = ek_build_index(&b, e->indices[number].name, e->indices[number].extent);
    body = ek_build_adopt(&b, ek_expr_substitute(e->m, body, renumbered), e->operands.items);
    *n = ek_build_statement(&b, NULL, rank, body);
    return EK_OK;
}

static ek_status add_statement(ek_editor *e, const char *name, const ek_expr *const *indices,
                               size_t count, const ek_expr *body, const ek_node **made)
{
    int axes[EK_MAX_RANK];
    ek_node *n;

    if (count > EK_MAX_RANK)
        return ek_error(e->cx, ek_editor_loc(e),
                        "a statement has rank %zu, but the limit on rank is %d", count,
                        EK_MAX_RANK);
    for (size_t axis = 0; axis < count; axis++)
        EK_TRY(ek_editor_take_index(e, indices ? indices[axis] : NULL, &axes[axis]));
    EK_TRY(build_statement(e, name, axes, (int)count, body, &n));
    return ek_editor_finish_node(e, n, made);
}

const ek_node *ek_editor_add_statement(ek_editor *editor, const char *name,
                                       const ek_expr *const *indices, size_t count,
                                       const ek_expr *body)
{
    EK_EDITOR_MAKES(editor, ek_node, add_statement(editor, name, indices, count, body, &made));
}

static bool has_new_reads(ek_context *cx, const ek_expr *old, const ek_expr *body)
{
    ek_exprs reads = {0};

    ek_expr_collect(&cx->scratch, old, EK_EXPR_READ, &reads);

    size_t count = reads.count;
    ek_expr_collect(&cx->scratch, body, EK_EXPR_READ, &reads);
    return reads.count > count;
}

ek_status ek_editor_add_rewritten(ek_editor *e, const ek_expr *body, const ek_node **made)
{
    const ek_node *old = e->at;
    int axes[EK_MAX_RANK];
    ek_node *n;

    if (old->op->kind == EK_OP_MAP)
        return add_map(e, NULL, old->type, body, made);
    for (int axis = 0; axis < old->rank; axis++)
        axes[axis] = axis;
    EK_TRY(build_statement(e, NULL, axes, old->rank, body, &n));

    /* Folded views can hide the facts that proved the old reads, so those are not proved again. */
    e->inference->proved = !has_new_reads(e->cx, old->body, body);

    ek_status status = ek_editor_finish_node(e, n, made);
    e->inference->proved = false;
    return status;
}
