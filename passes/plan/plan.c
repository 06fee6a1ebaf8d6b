/* Reads the passes' notes into a launch plan. */
#include "passes/plan/plan.h"

#include "passes/schedule/edges.h"

typedef struct planner {
    ek_module *m;
    ek_plan *plan;
    ek_constant_pool *pool;
    ek_table arguments; /* from a buffer's owner to its place */
    ek_table canonical; /* from this graph's constants to the pool's */
} planner;

/* The pool's node for the same value, whichever graph made it. Only packing adds new inputs. */
static ek_node *canonical_constant(planner *p, const ek_node *n)
{
    ek_arena *arena = &p->m->arena;
    ek_node *copy = ek_arena_copy(arena, n, 1, sizeof *n);

    copy->in = EK_NEW(arena, ek_node *, (size_t)n->in_count);
    for (int i = 0; i < n->in_count; i++) {
        ek_node *known = ek_pointers_find(&p->canonical, n->in[i]);

        copy->in[i] = known ? known : canonical_constant(p, n->in[i]);
    }
    return ek_node_unique(arena, &p->pool->canonical, copy);
}

static ek_status place_constant(planner *p, const ek_node *n, ek_place *place)
{
    ek_context *cx = p->m->cx;
    ek_constant_pool *pool = p->pool;
    ek_node *node = canonical_constant(p, n);
    const ek_size *offset = ek_pointers_find(&pool->by_value, node);

    if (!offset) {
        const ek_size *bytes = ek_type_bytes(cx, node->type);
        offset = ek_size_round_up(cx, ek_size_constant(cx, pool->bytes), EK_BLOCK_ALIGNMENT);

        const ek_size *end = ek_size_add(cx, offset, bytes);
        if (!ek_size_is_constant(end))
            return ek_error(cx, n->loc, "the weights need 2^63 bytes or more, the limit on sizes");
        EK_PUSH(&p->m->arena, &pool->entries, (ek_constant){node, offset->value, bytes->value});
        ek_pointers_put(&p->m->arena, &pool->by_value, node, offset);
        pool->bytes = end->value;
    }
    *place = (ek_place){.space = EK_IN_CONSTANTS, .offset = offset};
    return EK_OK;
}

static ek_status read_size_note(ek_context *cx, const ek_annotation *notes, const char *note,
                                const char *owner, ek_loc loc, const ek_size **size)
{
    *size = ek_attr_as_size(cx, ek_notes_first(notes, note));
    return *size ? EK_OK : ek_error(cx, loc, "'%s' lacks its '@%s' note", owner, note);
}

static ek_status place_in_arena(ek_context *cx, const ek_node *n, const char *note, ek_place *place)
{
    place->space = EK_IN_ARENA;
    return read_size_note(cx, n->notes, note, n->name, n->loc, &place->offset);
}

static ek_status place_buffer(planner *p, const ek_buffer *buffer, ek_place *place)
{
    const ek_place *argument = ek_pointers_find(&p->arguments, buffer->owner);

    if (buffer->constant)
        return place_constant(p, buffer->node, place);
    if (argument)
        *place = *argument;
    else
        EK_TRY(place_in_arena(p->m->cx, buffer->owner, "arena", place));
    place->offset = ek_size_add(p->m->cx, place->offset, ek_buffer_skipped_bytes(p->m->cx, buffer));
    return EK_OK;
}

static ek_status place_step(planner *p, ek_step *step)
{
    const ek_kernel *k = step->kernel;
    ek_place *places = EK_NEW(&p->m->arena, ek_place, k->buffers.count + 1);

    step->places = places;
    step->place_count = k->buffers.count;
    for (size_t i = 0; i < k->buffers.count; i++)
        EK_TRY(place_buffer(p, &k->buffers.items[i], &places[i]));
    if (!step->solution.workspace)
        return EK_OK;
    return place_in_arena(p->m->cx, k->anchor, "workspace", &places[step->place_count++]);
}

static ek_status add_step(planner *p, const ek_kernel *k)
{
    ek_variants variants;
    ek_step step = {0};

    EK_TRY(ek_variants_read(k, p->plan->target, &variants));
    for (size_t i = variants.count; i-- > 0;) {
        const ek_variant *v = &variants.items[i];
        const ek_step *later = step.kernel ? EK_COPY(&p->m->arena, &step, 1) : NULL;

        step = (ek_step){.kernel = v->kernel,
                         .solution = v->solution,
                         .source = variants.source,
                         .when = v->when,
                         .otherwise = later,
                         .variant = (int)i};
        EK_TRY(place_step(p, &step));
    }
    EK_PUSH(&p->m->arena, &p->plan->steps, step);
    return EK_OK;
}

static void add_argument(planner *p, const ek_port *port, const ek_node *owner, bool is_input)
{
    ek_arena *scratch = &p->m->cx->scratch;
    ek_place place = {EK_IN_ARGUMENT, p->plan->arguments.count, ek_size_constant(p->m->cx, 0)};

    ek_pointers_put(scratch, &p->arguments, owner, EK_COPY(scratch, &place, 1));
    EK_PUSH(&p->m->arena, &p->plan->arguments,
            (ek_argument){port->name, port->node->type, .read = is_input,
                          .written = !is_input || port->inout});
}

ek_status ek_plan_build(ek_graph *g, const ek_target *target, ek_constant_pool *constants,
                        ek_plan **plan)
{
    ek_module *m = g->m;
    const ek_usage *usage = ek_usage_find(g);
    planner p = {.m = m, .plan = EK_NEW(&m->arena, ek_plan, 1), .pool = constants};
    ek_kernels kernels;

    *p.plan = (ek_plan){
        .graph = g, .target = target, .dims = ek_graph_dims(&m->arena, g), .constants = constants};
    EK_TRY(read_size_note(m->cx, g->notes, "arena", g->name, g->loc, &p.plan->arena_bytes));
    EK_EACH (port, &g->inputs)
        add_argument(&p, port, port->node, true);
    EK_EACH (port, &g->results)
        if (!port->inout)
            add_argument(&p, port, usage[port->node->id].owner, false);
    EK_EACH_NODE (n, g)
        if (usage[n->id].is_constant)
            ek_pointers_put(&m->cx->scratch, &p.canonical, n, canonical_constant(&p, n));

    EK_TRY(ek_kernels_build(g, target, &kernels));
    EK_TRY(ek_concurrency_read(&m->arena, g, target, &p.plan->concurrency));
    EK_EACH (k, &kernels)
        EK_TRY(add_step(&p, *k));
    *plan = p.plan;
    return EK_OK;
}

const ek_step *ek_step_choose(const ek_step *first, const ek_binding *binding)
{
    const ek_step *step = first;

    while (!ek_expr_evaluate(step->when, binding).i)
        step = step->otherwise;
    return step;
}

size_t ek_plan_most_arguments(const ek_plan *plan)
{
    size_t most = 0;

    EK_EACH (first, &plan->steps)
        EK_EACH_VARIANT (step, first)
            most = EK_MAX(most, step->place_count + step->kernel->dims.count);
    return most;
}
