/*
 * Folds small tensors into constants and expressions over dims. It works on the expansions of
 * nodes, so it serves whatever chain of operators an exporter computes a shape with.
 */
#include <string.h>

#include "frontend/onnx/reader.h"

enum { MOST_ELEMENTS = 4096, MOST_STEPS = 1 << 17, HEAVIEST = 256 };

/* The elements of one statement, in turn. */
typedef struct folding {
    ek_onnx_reader *r;
    const ek_node *n;
    const ek_size *at[EK_MAX_INDICES];
    int64_t steps;
} folding;

const ek_expr *ek_onnx_known_at(ek_module *m, const ek_onnx_known *known, int64_t at)
{
    if (!known->tensor)
        return known->elements[at];

    ek_dtype dtype = known->tensor->dtype;
    size_t width = (size_t)ek_dtype_bytes(dtype);
    ek_scalar aligned;
    memcpy(&aligned, (const char *)known->tensor->data + (size_t)at * width, width);
    return ek_expr_constant(m, dtype, ek_scalar_load(&aligned, 0, dtype));
}

/* An input may have become a constant since. */
static const ek_onnx_known *recall(const ek_onnx_reader *r, const ek_node *n)
{
    const ek_onnx_known *known = ek_pointers_find(&r->known, n);

    return known && known->obstacle && known->obstacle->op->kind == EK_OP_WEIGHT ? NULL : known;
}

static const ek_expr *fold_expr(folding *f, const ek_expr *e);

static const ek_expr *fold_read(folding *f, const ek_expr *e, const ek_expr *const *args)
{
    const ek_node *source = f->n->in[e->slot];
    int64_t position = 0;

    for (int axis = 0; axis < ek_read_rank(e); axis++) {
        int64_t at = args[axis]->value.i, extent = source->type->extents[axis]->value;

        if (args[axis]->kind != EK_EXPR_CONSTANT)
            return NULL;
        if (at < 0 || at >= extent)
            return e->guarded ? args[e->count - 1] : NULL;
        position = position * extent + at;
    }
    return ek_onnx_known_at(f->r->m, recall(f->r, source), position);
}

static const ek_expr *fold_reducer(folding *f, const ek_expr *e, uint64_t over)
{
    ek_module *m = f->r->m;
    int index = ek_index_after(over, -1);

    if (index < 0)
        return fold_expr(f, e->args[0]);

    const ek_size *extent = f->n->indices[index].extent;
    const ek_expr *total = ek_expr_constant(m, e->dtype, ek_reducer_identity(e->prim, e->dtype));
    if (!ek_size_is_constant(extent) || extent->value > MOST_STEPS - f->steps)
        return NULL;
    f->steps += extent->value;
    for (int64_t i = 0; i < extent->value; i++) {
        f->at[index] = ek_size_constant(m->cx, i);

        const ek_expr *term = fold_reducer(f, e, over & ~EK_INDEX_BIT(index));
        if (!term || total->weight > HEAVIEST)
            return NULL;
        total = i ? ek_expr_binary(m, e->prim, total, term) : term;
    }
    return total;
}

/* Exporters pass sizes through floats and 32-bit integers, and they come out as sizes again. */
static const ek_expr *rebuild(ek_module *m, const ek_expr *e, const ek_expr *const *args)
{
    const ek_expr *result = ek_expr_rebuild(m, e, args);

    if (result->kind == EK_EXPR_CONSTANT || result->kind == EK_EXPR_SIZE)
        return result;
    if (e->kind == EK_EXPR_PRIM && ek_prim_get(e->prim)->gives_bool) {
        const ek_size *a = ek_onnx_exact_size(m->cx, args[0]);
        const ek_size *b = ek_onnx_exact_size(m->cx, args[1]);

        return a && b ? ek_expr_compare(m, e->prim, a, b) : result;
    }

    const ek_size *size = result->dtype == EK_I64 ? ek_onnx_exact_size(m->cx, result) : NULL;
    return size ? ek_expr_size(m, size) : result;
}

/* NULL if it cannot be folded, or only at great cost. */
static const ek_expr *fold_expr(folding *f, const ek_expr *e)
{
    ek_module *m = f->r->m;
    const ek_expr *args[EK_MAX_RANK + 1], *result;

    if (++f->steps > MOST_STEPS)
        return NULL;
    if (e->kind == EK_EXPR_REDUCE)
        return fold_reducer(f, e, e->over);
    for (int i = 0; i < e->count; i++) {
        args[i] = fold_expr(f, e->args[i]);
        if (!args[i])
            return NULL;
    }
    if (e->kind == EK_EXPR_READ)
        return fold_read(f, e, args);
    result = e->kind == EK_EXPR_SIZE ? ek_expr_size(m, ek_size_substitute(m->cx, e->size, f->at))
                                     : rebuild(m, e, args);
    if (result->size && (result->size->kind == EK_SIZE_UNKNOWN || result->size->weight > HEAVIEST))
        return NULL;
    return result->weight > HEAVIEST ? NULL : result;
}

static bool fold_statement(ek_onnx_reader *r, const ek_node *n, ek_onnx_known *known)
{
    folding f = {.r = r, .n = n};

    for (int64_t position = 0; position < known->count; position++) {
        int64_t rest = position;

        for (int axis = n->rank; axis--; rest /= n->type->extents[axis]->value)
            f.at[axis] = ek_size_constant(r->cx, rest % n->type->extents[axis]->value);
        known->elements[position] = fold_expr(&f, n->body);
        if (!known->elements[position])
            return false;
    }
    return true;
}

static bool fold_scan(ek_onnx_reader *r, const ek_node *n, ek_onnx_known *known)
{
    int axis = (int)ek_node_int(n, "axis");
    int64_t extent = n->type->extents[axis]->value, stride = 1;

    while (++axis < n->type->rank)
        stride *= n->type->extents[axis]->value;
    for (int64_t at = 0; at < known->count; at++) {
        const ek_expr *e = ek_onnx_known_at(r->m, recall(r, n->in[0]), at);

        known->elements[at] = at / stride % extent ? ek_expr_binary(r->m, EK_PRIM_ADD,
                                                                    known->elements[at - stride], e)
                                                   : e;
        if (known->elements[at]->weight > HEAVIEST)
            return false;
    }
    return true;
}

static bool fold_scatter(ek_onnx_reader *r, const ek_node *n, ek_onnx_known *known)
{
    const ek_onnx_known *positions = recall(r, n->in[1]), *part = recall(r, n->in[2]);
    int64_t extent = n->type->extents[0]->value, row = extent ? known->count / extent : 0;

    if (ek_node_int(n, "axis") != 0 || ek_node_bool(n, "add"))
        return false;
    for (int64_t at = 0; at < known->count; at++)
        known->elements[at] = ek_onnx_known_at(r->m, recall(r, n->in[0]), at);
    for (int64_t at = 0; at < part->count && row; at++) {
        const ek_expr *position = ek_onnx_known_at(r->m, positions, at / row);

        if (position->kind != EK_EXPR_CONSTANT || position->value.u >= (uint64_t)extent)
            return false;
        known->elements[position->value.i * row + at % row] = ek_onnx_known_at(r->m, part, at);
    }
    return true;
}

/* The expansion goes into a graph of its own, which nothing else sees. */
static bool fold_expansion(ek_onnx_reader *r, const ek_node *n, ek_onnx_known *known)
{
    ek_graph side = {.m = r->m};
    ek_node *copy = ek_node_new(&side, NULL, n->op, n->in, n->in_count);

    *copy = (ek_node){.op = n->op,
                      .name = n->name,
                      .loc = n->loc,
                      .type = n->type,
                      .in = copy->in,
                      .in_count = n->in_count,
                      .attrs = n->attrs,
                      .body = n->body};
    EK_PUSH(r->arena, &side.results, (ek_port){.node = copy});
    ek_graph_expand(&side);
    *known = *ek_onnx_fold(r, side.results.items[0].node);
    return !known->obstacle;
}

static bool is_small(const ek_onnx_reader *r, const ek_node *n)
{
    return ek_type_is_static(n->type) && ek_type_elements(r->cx, n->type)->value <= MOST_ELEMENTS;
}

/* What is known of a node whose inputs have been folded, as far as it needs them. */
static ek_onnx_known fold_node(ek_onnx_reader *r, ek_node *n)
{
    static bool (*const folders[])(ek_onnx_reader *, const ek_node *,
                                   ek_onnx_known *) = {[EK_OP_LIBRARY] = fold_expansion,
                                                       [EK_OP_MAP] = fold_expansion,
                                                       [EK_OP_INDEX] = fold_statement,
                                                       [EK_OP_SCAN] = fold_scan,
                                                       [EK_OP_SCATTER] = fold_scatter};
    ek_onnx_known known = {.count = ek_type_elements(r->cx, n->type)->value};
    ek_op_kind kind = n->op->kind;

    if (kind == EK_OP_WEIGHT) {
        const ek_stored *stored = ek_names_find(&r->weights->by_key, n->attrs[0].string);

        known.tensor = &stored->tensor;
        return known;
    }
    if (!is_small(r, n) || kind >= EK_COUNT(folders) || !folders[kind])
        return (ek_onnx_known){.obstacle = n};
    for (int slot = 0; slot < n->in_count; slot++)
        if (recall(r, n->in[slot])->obstacle)
            return *recall(r, n->in[slot]);
    known.elements = EK_NEW(r->arena, const ek_expr *, (size_t)known.count);
    return folders[kind](r, n, &known) ? known : (ek_onnx_known){.obstacle = n};
}

/* Chains can be as long as the model, so this keeps a stack of its own. */
const ek_onnx_known *ek_onnx_fold(ek_onnx_reader *r, ek_node *wanted)
{
    ek_nodes stack = {0};

    EK_PUSH(r->arena, &stack, wanted);
    while (stack.count) {
        ek_node *n = stack.items[stack.count - 1];
        size_t depth = stack.count;

        if (!recall(r, n) && is_small(r, n))
            for (int slot = 0; slot < n->in_count; slot++)
                if (!recall(r, n->in[slot]))
                    EK_PUSH(r->arena, &stack, n->in[slot]);
        if (stack.count > depth)
            continue;
        stack.count--;
        if (!recall(r, n)) {
            ek_onnx_known known = fold_node(r, n);

            ek_pointers_put(r->arena, &r->known, n, EK_COPY(r->arena, &known, 1));
        }
    }
    return recall(r, wanted);
}
