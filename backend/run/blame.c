/*
 * Finds where a wrong result comes from. The compiled graph still means something to the reference
 * evaluator: if that meaning is wrong, a pass is at fault, and otherwise a kernel is.
 */
#include <string.h>

#include "backend/run/compare.h"
#include "backend/run/runner.h"
#include "passes/analysis/concatenation.h"

typedef struct inquiry {
    const ek_runner *runner;
    ek_run *run;
    ek_tensor *const *expected;
    ek_arena *passing; /* for what one comparison needs */
    const char *pass;  /* the first after which the graph was wrong */
} inquiry;

static bool means_the_same(const inquiry *q, ek_graph *g)
{
    ek_graph *expanded = ek_graph_clone(g);
    ek_tensor **results;

    ek_graph_expand(expanded);
    bool same = ek_run_evaluate(q->run, expanded, q->passing, &results) == EK_OK;
    for (size_t i = 0; same && i < q->runner->info.own_ranks * g->results.count; i++)
        same = !ek_tensors_compare(results[i], q->expected[i], q->runner->info.tolerance).wrong;
    ek_arena_release(q->passing);
    return same;
}

static void observe_pass(const char *pass, ek_graph *g, double milliseconds, void *user)
{
    inquiry *q = user;

    (void)milliseconds;
    if (!q->pass && !means_the_same(q, g))
        q->pass = pass;
}

static void blame_pass(inquiry *q)
{
    const ek_runner *r = q->runner;
    ek_pass_options options = ek_options_for_passes(r->options, 0);

    options.excluded = &r->executable.code->excluded;
    options.observe = observe_pass;
    options.user = q;
    ek_passes_run(ek_graph_clone(r->graph), r->options->passes ? r->options->passes : "default",
                  &options);
    if (q->pass)
        ek_note(r->cx, EK_NOWHERE,
                "no kernel is at fault: the graph itself evaluates differently after pass '%s'",
                q->pass);
    else
        ek_note(r->cx, EK_NOWHERE,
                "no kernel is at fault: the graph itself evaluates differently after the passes");
}

/* A buffer's node, row-major, from the bytes of its owner: which may have a layout, or more parts.
 */
static const ek_tensor *undo_layout(ek_arena *arena, const ek_buffer *buffer,
                                    const ek_tensor *stored, const ek_binding *binding)
{
    ek_tensor *plain = ek_tensor_new(arena, buffer->node->type, binding);
    size_t width = (size_t)ek_dtype_bytes(stored->dtype);
    int64_t strides[EK_MAX_RANK] = {0}, count = ek_tensor_elements(plain);
    int64_t start = ek_is_joined(buffer->owner) ? ek_size_evaluate(buffer->start, binding) : 0;

    for (int axis = 0; axis < plain->rank; axis++)
        strides[axis] = ek_size_evaluate(ek_stride_of(arena->cx, buffer->owner, axis), binding);
    for (int64_t position = 0; position < count; position++) {
        int64_t offset = start, rest = position;

        for (int axis = stored->rank - 1; axis >= 0; axis--) {
            offset += rest % plain->extents[axis] * strides[axis];
            rest /= plain->extents[axis];
        }
        memcpy((char *)plain->data + position * width, (char *)stored->data + offset * width,
               width);
    }
    return plain;
}

/* The nodes that kernels write. For each rank, `values` maps them to what the evaluator gives. */
static ek_status evaluate_written(const inquiry *q, const ek_plan *plan, ek_table *values)
{
    ek_run *run = q->run;
    ek_nodes written = {0};

    EK_EACH (step, &plan->steps)
        EK_EACH (buffer, &step->kernel->buffers)
            if (buffer->written)
                EK_PUSH(run->arena, &written, buffer->node);

    ek_tensor **tensors;
    EK_TRY(ek_run_evaluate_nodes(run, plan->graph->m, &written, false, run->arena, &tensors));
    for (size_t i = 0; i < q->runner->info.own_ranks * written.count; i++)
        ek_pointers_put(run->arena, &values[i / written.count], written.items[i % written.count],
                        tensors[i]);
    return EK_OK;
}

/* EK_INVALID, with a note, if the step that has just run wrote something wrong. */
static ek_status check_step(const inquiry *q, const ek_execution *x, const ek_step *step,
                            const ek_table *values)
{
    ek_context *cx = q->runner->cx;
    const ek_kernel *kernel = step->kernel;

    for (size_t i = 0; i < kernel->buffers.count; i++) {
        const ek_node *n = kernel->buffers.items[i].node;

        if (!kernel->buffers.items[i].written)
            continue;

        ek_tensor *stored =
            ek_tensor_new(q->passing, kernel->buffers.items[i].owner->type, x->binding);
        ek_place whole = step->places[i];
        whole.offset =
            ek_size_sub(cx, whole.offset, ek_buffer_skipped_bytes(cx, &kernel->buffers.items[i]));
        EK_TRY(ek_execution_read(x, &whole, stored));

        ek_comparison c = ek_tensors_compare(
            undo_layout(q->passing, &kernel->buffers.items[i], stored, x->binding),
            ek_pointers_find(values, n), q->runner->info.tolerance);
        if (c.wrong) {
            ek_note(cx, kernel->anchor->loc,
                    "the first kernel that differs is '%s', from solver '%s'. In '%s', %s",
                    kernel->name, step->solution.solver->id, n->name, ek_comparison_text(cx, &c));
            return EK_INVALID;
        }
        ek_arena_release(q->passing);
    }
    return EK_OK;
}

/* Runs the plan afresh, and stops at the first step that goes wrong. */
static ek_status blame_kernel(const inquiry *q)
{
    const ek_executable *executable = &q->runner->executable;
    const ek_plan *plan = executable->code->plan;
    ek_run *run = q->run;
    ek_table *values = EK_NEW(run->arena, ek_table, q->runner->info.own_ranks);
    ek_execution *x;

    EK_TRY(evaluate_written(q, plan, values));
    EK_TRY(ek_run_lay_out(q->runner, run, run->arena, &run->binding, &x));
    for (size_t i = 0; i < plan->steps.count; i++) {
        EK_TRY(ek_execution_run(x, i, 1));
        const ek_table *own = values;
        for (const ek_execution *each = x; each; each = each->next_rank)
            EK_TRY(check_step(q, each, &plan->steps.items[i], own++));
    }
    return EK_OK;
}

void ek_run_blame(const ek_runner *r, ek_run *run, ek_tensor *const *expected)
{
    inquiry q = {r, run, expected, ek_arena_child(run->arena), NULL};

    ek_options_report(r->options, "looking for the cause", 0, 0);
    if (!means_the_same(&q, r->executable.code->plan->graph))
        blame_pass(&q);
    else if (blame_kernel(&q) == EK_OK)
        ek_note(r->cx, EK_NOWHERE,
                "no one kernel is out of tolerance: rounding may add up past it, or may tip a "
                "comparison");
}
