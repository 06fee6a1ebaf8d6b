/* Walks a graph for the reference evaluator, keeping each value only until its last use. */
#include "ir/eval/evaluate.h"

#include "ir/eval/kinds.h"
#include "ir/ops/op.h"

typedef struct value {
    const ek_node *node;
    struct value **in;
    int in_count; /* found so far */
    size_t uses;  /* still to come */
    bool wanted;

    ek_arena *arena;
    const ek_tensor *tensor; /* as its users read it */
    ek_tensor *result;       /* if it is wanted */
} value;

typedef struct evaluator {
    const ek_evaluation *how;
    ek_arena *work, *task_arena, *results;
    ek_table by_node;
    EK_LIST(value *) order, path;

    const struct evaluator *peers; /* of every rank, itself among them */
    size_t ranks;
} evaluator;

static value *value_new(evaluator *ev, const ek_node *n)
{
    value *v = EK_NEW(ev->work, value, 1);

    v->node = n;
    v->in = EK_NEW(ev->work, value *, n->in_count);
    ek_pointers_put(ev->work, &ev->by_node, n, v);
    EK_PUSH(ev->work, &ev->path, v);
    return v;
}

/* Adds what `n` needs to the order, depth first, so that a weight is fetched just ahead of use. */
static value *schedule(evaluator *ev, const ek_node *n)
{
    value *root = ek_pointers_find(&ev->by_node, n);

    if (!root)
        root = value_new(ev, n);
    while (ev->path.count) {
        value *v = ev->path.items[ev->path.count - 1];

        if (v->in_count == v->node->in_count) {
            ev->path.count--;
            EK_PUSH(ev->work, &ev->order, v);
            continue;
        }

        const ek_node *next = v->node->in[v->in_count];
        value *input = ek_pointers_find(&ev->by_node, next);

        if (!input)
            input = value_new(ev, next);
        input->uses++;
        v->in[v->in_count++] = input;
    }
    return root;
}

/* An update keeps the form of what it updates, so a large cache is never widened. */
static ek_dtype held_dtype(const evaluator *ev, const value *v)
{
    ek_op_kind kind = v->node->op->kind;
    ek_dtype dtype = v->node->type->dtype;

    if (kind == EK_OP_STORE || kind == EK_OP_SCATTER)
        return v->in[0]->tensor->dtype;
    return ev->how->wide && v->uses && ek_dtype_is(dtype, EK_CLASS_FLOAT) ? EK_F64 : dtype;
}

/* Its operands; for a collective, the operand of each rank. */
static const ek_tensor **gather_operands(const evaluator *ev, const value *v)
{
    bool exchanges = v->node->op->kind == EK_OP_COLLECTIVE;
    size_t count = exchanges ? ev->ranks : (size_t)v->in_count;
    const ek_tensor **in = EK_NEW(ev->task_arena, const ek_tensor *, count);

    for (size_t i = 0; i < count; i++) {
        const value *source =
            exchanges ? ek_pointers_find(&ev->peers[i].by_node, v->node->in[0]) : v->in[i];
        in[i] = source->tensor;
    }
    return in;
}

static ek_status compute(evaluator *ev, value *v)
{
    static void (*const kinds[])(const ek_task *) = {
        [EK_OP_INDEX] = ek_evaluate_statement, [EK_OP_STORE] = ek_evaluate_store,
        [EK_OP_SCATTER] = ek_evaluate_scatter, [EK_OP_SCAN] = ek_evaluate_scan,
        [EK_OP_SORT] = ek_evaluate_sort,       [EK_OP_COLLECTIVE] = ek_evaluate_collective};
    const ek_node *n = v->node;

    if (n->op->kind >= EK_COUNT(kinds) || !kinds[n->op->kind])
        return ek_fail(ev->work->cx, EK_INTERNAL, n->loc, "'%s' must be expanded to be evaluated",
                       n->op->name);

    ek_tensor shape = ek_tensor_describe(n->type, &ev->how->binding);
    ek_dtype dtype = held_dtype(ev, v);
    bool is_result = v->wanted && dtype == shape.dtype;
    ek_tensor *out = ek_tensor_like(is_result ? ev->results : v->arena, &shape, dtype);
    const ek_tensor **in = gather_operands(ev, v);

    if (ek_tensor_elements(out))
        kinds[n->op->kind](&(ek_task){n, &ev->how->binding, in, out, ev->task_arena,
                                      (size_t)(ev - ev->peers), ev->ranks});
    ek_arena_release(ev->task_arena);
    v->tensor = out;
    v->result = is_result ? out : NULL;
    return EK_OK;
}

static ek_status produce(evaluator *ev, value *v)
{
    ek_op_kind kind = v->node->op->kind;

    v->arena = ek_arena_child(ev->work);
    if (kind == EK_OP_INPUT || kind == EK_OP_WEIGHT) {
        EK_TRY(ev->how->fetch(v->node, ev->how->user, v->arena, &v->tensor));
        v->tensor = ek_tensor_aligned(v->arena, v->tensor);
    } else {
        EK_TRY(compute(ev, v));
    }
    if (v->wanted && !v->result)
        v->result = ek_tensor_cast(ev->results, v->tensor, v->node->type->dtype);
    return EK_OK;
}

static void release_spent(value *v)
{
    for (int slot = 0; slot < v->in_count; slot++)
        if (--v->in[slot]->uses == 0)
            ek_arena_release(v->in[slot]->arena);
    if (v->uses == 0)
        ek_arena_release(v->arena);
}

/* Every rank has the same order, and keeps an operand until all have used it. */
static ek_status produce_all(evaluator *peers, size_t ranks)
{
    for (size_t n = 0; n < peers->order.count; n++) {
        for (evaluator *ev = peers; ev < peers + ranks; ev++)
            EK_TRY(produce(ev, ev->order.items[n]));
        for (evaluator *ev = peers; ev < peers + ranks; ev++)
            release_spent(ev->order.items[n]);
    }
    return EK_OK;
}

ek_status ek_evaluate_ranks(ek_module *m, const ek_evaluation *how, size_t ranks,
                            ek_node *const *wanted, size_t count, ek_arena *arena,
                            ek_tensor **values)
{
    ek_arena *work = ek_arena_child(&m->cx->scratch), *task_arena = ek_arena_child(work);
    evaluator *peers = EK_NEW(work, evaluator, ranks);

    for (size_t r = 0; r < ranks; r++) {
        peers[r] = (evaluator){&how[r], work, task_arena, arena, .peers = peers, .ranks = ranks};
        for (size_t n = 0; n < count; n++)
            schedule(&peers[r], wanted[n])->wanted = true;
    }

    ek_status status = produce_all(peers, ranks);
    for (size_t n = 0; n < ranks * count && status == EK_OK; n++)
        values[n] = schedule(&peers[n / count], wanted[n % count])->result;
    ek_arena_release(work);
    return status;
}

ek_status ek_evaluate(ek_module *m, const ek_evaluation *how, ek_node *const *wanted, size_t count,
                      ek_arena *arena, ek_tensor **values)
{
    return ek_evaluate_ranks(m, how, 1, wanted, count, arena, values);
}
