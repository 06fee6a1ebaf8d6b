/* A graph's launch plan as a trace, with the attributes and types that ASTRA-sim reads. */
#include <math.h>

#include "ir/ops/ranks.h"
#include "passes/api/bounds.h"
#include "passes/api/options.h"
#include "passes/api/work.h"
#include "passes/kernel/resize.h"
#include "passes/plan/plan.h"
#include "passes/schedule/edges.h"
#include "passes/solvers/collective.h"
#include "passes/trace/trace.h"

enum { MOST_ATTRIBUTES = 4 };

static const int64_t comm_types[] = {
    [EK_ALL_REDUCE] = 0, [EK_ALL_GATHER] = 2, [EK_ALL_TO_ALL] = 6, [EK_REDUCE_SCATTER] = 7};

typedef struct tracer {
    ek_context *cx;
    ek_trace *t;
    const ek_plan *plan;
    const ek_pass_options *passes;
    const ek_usage *usage;
    ek_dependencies edges;
    ek_binding bounds;
    size_t *lifetime_of; /* by node id, one more than its place among the lifetimes */
    size_t *listed_for;  /* by step, one more than the latest step that it is a parent of */
    ek_text chakra;
} tracer;

typedef struct message {
    EkChakra__Node node;
    EkChakra__Attribute attributes[MOST_ATTRIBUTES], *pointers[MOST_ATTRIBUTES];
} message;

static EkChakra__Attribute *add_attribute(message *m, const char *name)
{
    EkChakra__Attribute *attribute = m->pointers[m->node.n_attr] = &m->attributes[m->node.n_attr];

    *attribute = (EkChakra__Attribute)EK_CHAKRA__ATTRIBUTE__INIT;
    attribute->name = (char *)name;
    m->node.n_attr++;
    return attribute;
}

static void add_signed(message *m, const char *name, int64_t value)
{
    EkChakra__Attribute *attribute = add_attribute(m, name);

    attribute->value_case = EK_CHAKRA_VALUE(INT64);
    attribute->int64_val = value;
}

static void add_unsigned(message *m, const char *name, int64_t value)
{
    EkChakra__Attribute *attribute = add_attribute(m, name);

    attribute->value_case = EK_CHAKRA_VALUE(UINT64);
    attribute->uint64_val = (uint64_t)value;
}

/* At least 1, since ASTRA-sim divides by counts, and stops early at a node of no bytes. */
static int64_t whole_count(double value)
{
    return value < 0x1p63 ? (int64_t)fmax(ceil(value), 1) : INT64_MAX;
}

/* A plan is costed at typical sizes, so a kernel with dims is costed again at their bounds. */
static double estimate_at_bounds(const tracer *r, const ek_step *step)
{
    double best = INFINITY;

    if (!step->kernel->dims.count)
        return step->solution.estimated_us;

    const ek_kernel *largest = ek_kernel_resized(step->kernel->unpacked, 1);
    ek_offers offers =
        ek_solvers_ask(&r->cx->scratch, largest, r->plan->target, NULL, r->passes->controls);
    EK_EACH (offer, &offers)
        if (!offer->refusal)
            best = fmin(best, offer->best.estimated_us);
    return isfinite(best) ? best : step->solution.estimated_us;
}

static int64_t buffer_bytes(ek_context *cx, const ek_buffer *buffer)
{
    return ek_saturated_product(ek_size_at_bounds(cx, buffer->elements),
                                ek_dtype_bytes(buffer->dtype));
}

/* Extends the lifetimes of what the kernel touches, and returns the bytes that it makes. */
static int64_t track_tensors(tracer *r, const ek_kernel *k, size_t step)
{
    ek_trace *t = r->t;
    int64_t made = 0;

    EK_EACH (buffer, &k->buffers) {
        const ek_node *owner = buffer->owner;
        bool is_input = owner->op->kind == EK_OP_INPUT;
        size_t *number = &r->lifetime_of[owner->id];

        if (buffer->constant)
            continue;
        if (!*number) {
            ek_lifetime tensor = {.name = ek_arena_format(t->arena, "%s", owner->name),
                                  .bytes = ek_bytes_at_bounds(r->cx, owner->type),
                                  .first = is_input ? 0 : step};

            EK_PUSH(t->arena, &t->lifetimes, tensor);
            *number = t->lifetimes.count;
            made = ek_saturated_sum(made, is_input ? 0 : tensor.bytes);
        }

        ek_lifetime *tensor = &t->lifetimes.items[*number - 1];
        bool is_kept = r->usage[owner->id].is_result || r->usage[buffer->node->id].is_result;
        tensor->last = EK_MAX(tensor->last, is_kept ? r->plan->steps.count - 1 : step);
    }
    return made;
}

static void describe_work(tracer *r, const ek_kernel *k, size_t step, message *m)
{
    add_attribute(m, "is_cpu_op")->value_case = EK_CHAKRA_VALUE(BOOL);
    if (ek_is_collective(k->anchor)) {
        m->node.type = EK_TRACE_COLLECTIVE;
        add_signed(m, "comm_type", comm_types[k->anchor->op->collective]);
        add_signed(m, "comm_size", buffer_bytes(r->cx, &k->buffers.items[EK_SENT]));
    } else {
        m->node.type = EK_TRACE_COMPUTE;
        add_signed(m, "num_ops", whole_count(ek_kernel_flops_at(k->unpacked, &r->bounds)));
        add_unsigned(m, "tensor_size", whole_count(ek_kernel_bytes_at(k->unpacked, &r->bounds)));
    }
    add_unsigned(m, "output_bytes", track_tensors(r, k, step));
}

/* Data parents first, then the control parents that are none of those. */
static void list_parents(tracer *r, size_t step, EkChakra__Node *node)
{
    ek_parent_walk w = ek_parents_of(&r->edges, EK_ALL_EDGES, step);
    size_t count = 0;

    node->data_deps = EK_NEW(&r->cx->scratch, uint64_t, w.data.count + w.control.count);
    for (ek_task parent; ek_parent_next(&w, &parent); r->listed_for[parent] = step + 1)
        if (r->listed_for[parent] != step + 1)
            node->data_deps[count++] = parent;
    node->n_data_deps = count;
}

static ek_status add_step(tracer *r, size_t number)
{
    const ek_step *step = &r->plan->steps.items[number];
    double duration_us = estimate_at_bounds(r, step);
    message m = {.node = EK_CHAKRA__NODE__INIT};

    m.node.has_id = m.node.has_type = m.node.has_duration_micros = true;
    m.node.id = number;
    m.node.name = (char *)step->kernel->name;
    m.node.duration_micros = (uint64_t)whole_count(duration_us);
    m.node.attr = m.pointers;
    describe_work(r, step->kernel, number, &m);

    /* Some readers ignore control edges, so the file has none. The trace tells the kinds apart. */
    list_parents(r, number, &m.node);
    ek_trace_encode(&r->chakra, &m.node);

    ek_tasks control = ek_task_list(&r->edges.control, number);
    m.node.n_data_deps = ek_task_list(&r->edges.data, number).count;
    m.node.ctrl_deps = EK_NEW(&r->cx->scratch, uint64_t, control.count);
    EK_EACH (parent, &control)
        m.node.ctrl_deps[m.node.n_ctrl_deps++] = *parent;
    m.node.duration_micros = 0;
    EK_TRY(ek_trace_add(r->t, &m.node));

    ek_trace_record *record = &r->t->records.items[number];
    r->t->summary.total_us += record->duration_us = duration_us;
    record->lane = (uint8_t)r->plan->concurrency.turns[number].stream;
    return EK_OK;
}

/* ASTRA-sim aborts on a file with no nodes, so that of a graph with no kernels gets one. */
static void encode_idle_node(ek_text *chakra)
{
    message m = {.node = EK_CHAKRA__NODE__INIT};

    m.node.name = "idle";
    m.node.has_type = m.node.has_duration_micros = true;
    m.node.type = EK_TRACE_COMPUTE;
    m.node.duration_micros = 1;
    m.node.attr = m.pointers;
    add_attribute(&m, "is_cpu_op")->value_case = EK_CHAKRA_VALUE(BOOL);
    add_signed(&m, "num_ops", whole_count(0));
    add_unsigned(&m, "tensor_size", whole_count(0));
    ek_trace_encode(chakra, &m.node);
}

static ek_status add_steps(ek_trace *t, const ek_plan *plan, const ek_pass_options *passes)
{
    ek_context *cx = t->arena->cx;
    int64_t *highest = EK_NEW(&cx->scratch, int64_t, plan->dims.count);
    tracer r = {.cx = cx,
                .t = t,
                .plan = plan,
                .passes = passes,
                .usage = ek_usage_find(plan->graph),
                .edges = ek_kernel_dependencies(plan->graph, plan->steps.count),
                .bounds = {plan->dims.items, highest, plan->dims.count, NULL},
                .lifetime_of = EK_NEW(&cx->scratch, size_t, ek_graph_number(plan->graph)),
                .listed_for = EK_NEW(&cx->scratch, size_t, plan->steps.count),
                .chakra.arena = t->arena};

    for (size_t i = 0; i < plan->dims.count; i++)
        highest[i] = plan->dims.items[i]->range.high;
    if (!plan->steps.count)
        encode_idle_node(&r.chakra);
    for (size_t step = 0; step < plan->steps.count; step++)
        EK_TRY(add_step(&r, step));
    t->chakra = (ek_bytes){r.chakra.bytes, r.chakra.length};
    return EK_OK;
}

static ek_status create_trace(ek_graph *original, const ek_options *given, ek_trace **trace)
{
    ek_module *m = original->m;
    ek_options *options;
    ek_draft *draft;
    ek_plan *plan;

    EK_NEED(m->cx, trace);
    EK_TRY(ek_options_copy(&m->cx->scratch, given, &options));
    EK_TRY(ek_options_need_one_target(options));

    ek_pass_options passes = ek_options_for_passes(options, 0);
    ek_graph *g = ek_graph_clone(original);
    passes.keeps_collectives = true;
    ek_options_report(options, "running passes", 0, 0);
    EK_TRY(ek_passes_finish(g, options->passes, &passes));
    EK_TRY(ek_plan_build(g, passes.target, EK_NEW(&m->arena, ek_constant_pool, 1), &plan));

    ek_trace *t = ek_trace_start(m->cx, m->path, &draft);
    t->is_graph = true;
    t->summary.name = ek_arena_format(t->arena, "%s", g->name);
    t->summary.ranks = m->ranks;
    EK_TRY(add_steps(t, plan, &passes));
    return ek_trace_finish(t, draft, trace);
}

ek_status ek_graph_create_trace(ek_graph *graph, const ek_options *options, ek_trace **trace)
{
    EK_ENTRY(graph, graph->m->cx, create_trace(graph, options, trace));
}
