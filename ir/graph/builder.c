/* Builds typed statements. */
#include "ir/graph/builder.h"

#include <assert.h>

#include "ir/ops/op.h"

void ek_builder_start(ek_builder *b, ek_graph *g, ek_node *origin)
{
    b->cx = g->m->cx;
    b->m = g->m;
    b->g = g;
    b->origin = b->before = origin;
    b->in = (ek_nodes){0};
    b->slots = (ek_table){0};
    b->index_count = 0;
}

const ek_size *ek_build_index(ek_builder *b, const char *name, const ek_size *extent)
{
    static const char *const usual[] = {"i", "j", "k", "l", "m", "n"};
    int number = b->index_count++;

    assert(number < EK_MAX_INDICES);
    if (!name)
        name = (size_t)number < EK_COUNT(usual) ? usual[number]
                                                : ek_arena_format(&b->m->arena, "i%d", number);
    b->indices[number] = (ek_index){name, extent, b->origin->loc};
    return ek_size_index(b->cx, number, extent);
}

void ek_build_indices(ek_builder *b, const ek_type *type, const ek_size **indices)
{
    for (int axis = 0; axis < type->rank; axis++)
        indices[axis] = ek_build_index(b, NULL, type->extents[axis]);
}

int ek_build_slot(ek_builder *b, ek_node *node)
{
    ek_arena *scratch = &b->cx->scratch;
    int *slot = ek_pointers_find(&b->slots, node);

    if (!slot) {
        slot = EK_NEW(scratch, int, 1);
        *slot = (int)b->in.count;
        EK_PUSH(scratch, &b->in, node);
        ek_pointers_put(scratch, &b->slots, node, slot);
    }
    return *slot;
}

const ek_expr *ek_subscripts_check(ek_module *m, const ek_type *type,
                                   const ek_expr *const *subscripts)
{
    const ek_expr *inside = ek_expr_bool(m, true), *zero = ek_expr_number(m, EK_I64, 0);

    for (int axis = 0; axis < type->rank; axis++) {
        const ek_expr *at = subscripts[axis], *extent = ek_expr_size(m, type->extents[axis]);
        inside = ek_expr_binary(m, EK_PRIM_AND, inside, ek_expr_binary(m, EK_PRIM_GE, at, zero));
        inside = ek_expr_binary(m, EK_PRIM_AND, inside, ek_expr_binary(m, EK_PRIM_LT, at, extent));
    }
    return inside;
}

bool ek_subscript_stays_inside(ek_context *cx, const ek_expr *subscript, const ek_size *extent)
{
    const ek_size *size = ek_expr_as_size(cx, subscript);

    return size && ek_size_is_inside(cx, size, extent);
}

bool ek_subscripts_inside(ek_context *cx, const ek_type *type, const ek_expr *const *subscripts)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (!ek_subscript_stays_inside(cx, subscripts[axis], type->extents[axis]))
            return false;
    return true;
}

const ek_expr *ek_build_gather(ek_builder *b, ek_node *node, const ek_expr *const *subscripts,
                               const ek_expr *fallback)
{
    const ek_type *type = node->type;

    if (fallback && ek_subscripts_inside(b->cx, type, subscripts))
        fallback = NULL;
    return ek_expr_read(b->m, type->dtype, ek_build_slot(b, node), type->rank, subscripts,
                        fallback);
}

const ek_expr *ek_build_read(ek_builder *b, ek_node *node, const ek_size *const *subscripts,
                             const ek_expr *fallback)
{
    const ek_expr *at[EK_MAX_RANK];

    for (int axis = 0; axis < node->type->rank; axis++)
        at[axis] = ek_expr_size(b->m, subscripts[axis]);
    return ek_build_gather(b, node, at, fallback);
}

const ek_expr *ek_build_broadcast(ek_builder *b, ek_node *node, const ek_size *const *subscripts,
                                  int rank)
{
    const ek_type *type = node->type;
    const ek_size *at[EK_MAX_RANK];

    for (int axis = 0; axis < type->rank; axis++) {
        const ek_size *subscript = subscripts[rank - type->rank + axis];
        bool stretches =
            ek_size_is(type->extents[axis], 1) && subscript->extent != type->extents[axis];
        at[axis] = stretches ? ek_size_constant(b->cx, 0) : subscript;
    }
    return ek_build_read(b, node, at, NULL);
}

typedef struct adoption {
    ek_builder *b;
    ek_node *const *in;
} adoption;

static const ek_expr *adopt_read(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const adoption *a = user;
    ek_expr moved = *e;

    if (e->kind != EK_EXPR_READ)
        return NULL;
    moved.slot = ek_build_slot(a->b, a->in[e->slot]);
    return ek_expr_rebuild(a->b->m, &moved, args);
}

const ek_expr *ek_build_adopt(ek_builder *b, const ek_expr *e, ek_node *const *in)
{
    return ek_expr_rewrite(b->m, e, adopt_read, &(adoption){b, in});
}

static void forget_inputs(ek_builder *b)
{
    b->in = (ek_nodes){0};
    b->slots = (ek_table){0};
}

/* Renumbers the indices without those that no reducer binds. */
static const ek_expr *drop_idle_indices(ek_builder *b, int rank, const ek_expr *body)
{
    const ek_size *renumbered[EK_MAX_INDICES] = {0};
    ek_exprs reducers = {0};
    uint64_t bound = 0;
    int count = rank;

    ek_expr_collect(&b->cx->scratch, body, EK_EXPR_REDUCE, &reducers);
    EK_EACH (reducer, &reducers)
        bound |= (*reducer)->over;
    EK_EACH_INDEX (index, bound) {
        renumbered[index] = ek_size_index(b->cx, count, b->indices[index].extent);
        b->indices[count++] = b->indices[index];
    }
    if (count < b->index_count)
        body = ek_expr_substitute(b->m, body, renumbered);
    b->index_count = count;
    return body;
}

ek_node *ek_build_op(ek_builder *b, const char *suffix, const ek_op *op, ek_node *const *in,
                     int in_count, const ek_attr *attrs, const ek_type *type)
{
    ek_node *n = ek_node_new(b->g, b->before, op, in, in_count);
    const char *stem = b->origin->name;

    n->name = suffix ? ek_arena_format(&b->m->arena, "%s.%s", stem, suffix) : stem;
    n->loc = b->origin->loc;
    n->type = type;
    n->attrs = EK_COPY(&b->m->arena, attrs, (size_t)op->param_count);
    return n;
}

ek_node *ek_build_statement(ek_builder *b, const char *suffix, int rank, const ek_expr *body)
{
    const ek_size *extents[EK_MAX_INDICES];
    ek_node **offered = b->in.items;

    /* Slots follow the order of reading, so that equal statements have equal bodies. */
    forget_inputs(b);
    body = ek_build_adopt(b, drop_idle_indices(b, rank, body), offered);
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = b->indices[axis].extent;

    ek_node *n = ek_build_op(b, suffix, ek_op_of_kind(EK_OP_INDEX), b->in.items, (int)b->in.count,
                             NULL, ek_type_tensor(b->cx, body->dtype, rank, extents));
    n->body = body;
    n->rank = rank;
    n->index_count = b->index_count;
    n->indices = EK_COPY(&b->m->arena, b->indices, (size_t)b->index_count);
    forget_inputs(b);
    b->index_count = 0;
    return n;
}

ek_node *ek_build_copy(ek_builder *b, const char *suffix, ek_node *node, ek_dtype dtype)
{
    const ek_size *at[EK_MAX_RANK];

    ek_build_indices(b, node->type, at);
    return ek_build_statement(b, suffix, node->type->rank,
                              ek_expr_convert(b->m, dtype, ek_build_read(b, node, at, NULL)));
}

const ek_size *ek_flatten(ek_context *cx, int rank, const ek_size *const *extents,
                          const ek_size *const *subscripts)
{
    const ek_size *position = ek_size_constant(cx, 0);

    for (int axis = 0; axis < rank; axis++)
        position = ek_size_add(cx, ek_size_mul(cx, position, extents[axis]), subscripts[axis]);
    return position;
}

void ek_unflatten(ek_context *cx, int rank, const ek_size *const *extents, const ek_size *position,
                  const ek_size **subscripts)
{
    for (int axis = rank - 1; axis >= 0; axis--) {
        subscripts[axis] = axis ? ek_size_mod(cx, position, extents[axis]) : position;
        position = ek_size_div(cx, position, extents[axis]);
    }
}
