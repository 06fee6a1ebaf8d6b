/* Runs a graph on its caller's memory. */
#include <string.h>

#include "backend/run/runner.h"
#include "ir/ops/ranks.h"
#include "passes/api/handle.h"

typedef struct operand {
    const ek_port *port;
    ek_tensor tensor;
    size_t bytes;
    bool written;
} operand;

typedef struct ek_caller {
    /* It only grows, so that a change of sizes costs no page faults. */
    ek_arena *workspace_arena;
    void *workspace;
    size_t workspace_bytes;

    /* For the sizes that are prepared. */
    ek_arena *arena;
    bool prepared;
    ek_dim_values dims;
    ek_binding binding;
    EK_LIST(operand) operands;
    const ek_tensor **inputs; /* a row for each rank, as a runner's; only the first is filled */
    ek_execution *execution;  /* NULL where the tensors must be copied */
} ek_caller;

static void add_operand(ek_caller *c, const ek_port *port, ek_tensor tensor, bool written)
{
    EK_PUSH(c->arena, &c->operands, (operand){port, tensor, 0, written});
}

static ek_status read_sizes(ek_runner *r, ek_caller *c, const int64_t *sizes, size_t count)
{
    const ek_graph *g = r->graph;
    size_t wanted = c->dims.dims.count;

    EK_EACH (port, &g->inputs)
        wanted += (size_t)port->node->type->rank;
    if (count != wanted)
        return EK_REFUSE(r->cx, "'%s' takes %zu extents and dims, not %zu", g->name, wanted, count);

    ek_tensor *inputs = EK_NEW(c->arena, ek_tensor, g->inputs.count);
    c->inputs = EK_NEW(c->arena, const ek_tensor *, r->info.own_ranks * g->inputs.count);
    for (size_t i = 0; i < g->inputs.count; i++) {
        const ek_type *type = g->inputs.items[i].node->type;

        inputs[i] = (ek_tensor){.dtype = type->dtype, .rank = type->rank};
        for (int axis = 0; axis < type->rank; axis++)
            inputs[i].extents[axis] = *sizes++;
        c->inputs[i] = &inputs[i];
    }
    for (size_t i = 0; i < c->dims.dims.count; i++)
        if (sizes[i] != -1)
            EK_TRY(ek_dims_set(&c->dims, i, sizes[i]));
    EK_TRY(ek_dims_read(&c->dims, c->inputs));
    return ek_dims_check(&c->dims, c->inputs);
}

static const int64_t *list_operands(const ek_graph *g, ek_caller *c)
{
    EK_LIST(int64_t) extents = {0};

    for (size_t i = 0; i < g->inputs.count; i++)
        add_operand(c, &g->inputs.items[i], *c->inputs[i], g->inputs.items[i].inout);
    EK_EACH (port, &g->results) {
        ek_tensor result = ek_tensor_describe(port->node->type, &c->binding);

        for (int axis = 0; axis < result.rank; axis++)
            EK_PUSH(c->arena, &extents, result.extents[axis]);
        if (!port->inout)
            add_operand(c, port, result, true);
    }
    EK_EACH (each, &c->operands)
        each->bytes = ek_tensor_bytes(&each->tensor);
    for (size_t i = 0; i < g->inputs.count; i++)
        c->inputs[i] = &c->operands.items[i].tensor;
    return extents.items;
}

static ek_status prepare_launches(ek_runner *r, ek_caller *c)
{
    const ek_size *arena_bytes = r->executable.code->plan->arena_bytes;
    size_t bytes = (size_t)ek_size_evaluate(arena_bytes, &c->binding);

    if (bytes > c->workspace_bytes) {
        size_t ample = EK_MIN(EK_MAX(bytes, 2 * c->workspace_bytes),
                              EK_MAX(bytes, (size_t)arena_bytes->range.high));

        c->workspace_bytes = 0;
        ek_arena_release(c->workspace_arena);
        EK_TRY(ek_device_allocate(r->executable.device, c->workspace_arena, ample, &c->workspace));
        c->workspace_bytes = ample;
    }
    return ek_execution_borrow(c->arena, &r->executable, &c->binding, c->workspace, &c->execution);
}

static ek_caller *start_over(ek_runner *r)
{
    if (!r->caller) {
        ek_caller fresh = {.workspace_arena = ek_arena_child(r->arena),
                           .arena = ek_arena_child(r->arena)};

        r->caller = EK_COPY(r->arena, &fresh, 1);
    }

    ek_caller *c = r->caller;
    ek_arena_release(c->arena);
    *c = (ek_caller){c->workspace_arena, c->workspace, c->workspace_bytes, .arena = c->arena};
    c->dims = ek_dims_copy(c->arena, &r->given_dims);
    ek_dims_forget(&c->dims);
    c->binding = ek_dims_binding(&c->dims);
    return c;
}

static ek_status prepare(ek_runner *r, const int64_t *sizes, size_t count,
                         const int64_t **result_extents)
{
    const ek_device *device = r->executable.device;
    ek_caller *c = start_over(r);

    EK_NEED(r->cx, sizes);
    EK_NEED(r->cx, result_extents);
    EK_TRY(read_sizes(r, c, sizes, count));

    const int64_t *extents = list_operands(r->graph, c);
    if (device && device->kind->is_host && ek_graph_ranks(r->graph) == 1)
        EK_TRY(prepare_launches(r, c));
    c->prepared = true;
    *result_extents = extents;
    return EK_OK;
}

ek_status ek_runner_prepare(ek_runner *runner, const int64_t *sizes, size_t count,
                            const int64_t **result_extents)
{
    EK_ENTRY(runner, runner->cx, prepare(runner, sizes, count, result_extents));
}

static bool overlap(const operand *a, const operand *b)
{
    uintptr_t x = (uintptr_t)a->tensor.data, y = (uintptr_t)b->tensor.data;

    return a->bytes && b->bytes && x < y + b->bytes && y < x + a->bytes;
}

static ek_status take_tensors(ek_context *cx, ek_caller *c, void *const *tensors)
{
    EK_EACH (each, &c->operands) {
        uintptr_t address = (uintptr_t)(each->tensor.data = *tensors++);

        if (each->bytes &&
            (!address || address & ((uintptr_t)ek_dtype_bytes(each->tensor.dtype) - 1)))
            return EK_REFUSE(cx, "'%s' is null, or is not aligned to its elements",
                             each->port->name);
        for (const operand *earlier = c->operands.items; earlier < each; earlier++)
            if ((each->written || earlier->written) && overlap(each, earlier))
                return EK_REFUSE(cx, "'%s' overlaps '%s', and one of them is written",
                                 each->port->name, earlier->port->name);
    }
    return EK_OK;
}

static ek_status call_with_copies(ek_runner *r, const ek_caller *c)
{
    const ek_graph *g = r->graph;
    ek_run *run = ek_run_start(r, ek_arena_child(&r->cx->scratch), &c->dims, c->inputs);

    r->last = NULL; /* it may share the prepared launches */
    EK_TRY(ek_run_prepare(r, run));
    EK_TRY(ek_run_execute(r, run));

    /* The evaluator's results can be its very inputs, so none is overwritten until all are read. */
    ek_table values = {0};
    for (size_t i = 0; i < g->results.count; i++) {
        const ek_tensor *result = run[r->selected].results[i];

        ek_names_put(run->arena, &values, g->results.items[i].name,
                     ek_tensor_cast(run->arena, result, g->results.items[i].node->type->dtype));
    }
    EK_EACH (each, &c->operands)
        if (each->written && each->bytes)
            memcpy(each->tensor.data,
                   ((const ek_tensor *)ek_names_find(&values, each->port->name))->data,
                   each->bytes);
    return EK_OK;
}

static ek_status call(ek_runner *r, void *const *tensors, size_t count)
{
    ek_caller *c = r->caller;

    EK_NEED(r->cx, tensors);
    if (!c || !c->prepared)
        return EK_REFUSE(r->cx, "'%s' is not prepared for any sizes", r->graph->name);
    if (count != c->operands.count)
        return EK_REFUSE(r->cx, "a call of '%s' takes %zu tensors, not %zu", r->graph->name,
                         c->operands.count, count);
    EK_TRY(take_tensors(r->cx, c, tensors));
    if (!c->execution)
        return call_with_copies(r, c);
    ek_execution_lend(c->execution, tensors);
    return ek_execution_run(c->execution, 0, r->executable.code->plan->steps.count);
}

ek_status ek_runner_call(ek_runner *runner, void *const *tensors, size_t count)
{
    EK_ENTRY(runner, runner->cx, call(runner, tensors, count));
}
