/* Reads dims off the inputs of a run, and checks inputs and requirements against them. */
#include "backend/run/dims.h"

#include <inttypes.h>

#include "ir/print/print.h"

void ek_dims_forget(ek_dim_values *d)
{
    for (size_t i = 0; i < d->dims.count; i++) {
        d->values[i] = d->dims.items[i]->range.low;
        d->known[i] = d->values[i] == d->dims.items[i]->range.high;
    }
}

ek_dim_values ek_dims_start(ek_arena *arena, const ek_graph *g)
{
    ek_dim_values d = {.graph = g, .dims = ek_graph_dims(arena, g)};

    d.values = EK_NEW(arena, int64_t, d.dims.count);
    d.known = EK_NEW(arena, bool, d.dims.count);
    ek_dims_forget(&d);
    return d;
}

ek_dim_values ek_dims_copy(ek_arena *arena, const ek_dim_values *d)
{
    ek_dim_values copy = *d;

    copy.values = ek_arena_copy(arena, d->values, d->dims.count, sizeof *d->values);
    copy.known = ek_arena_copy(arena, d->known, d->dims.count, sizeof *d->known);
    return copy;
}

ek_status ek_dims_set(ek_dim_values *d, size_t at, int64_t value)
{
    const ek_size *dim = d->dims.items[at];

    if (value < dim->range.low || value > dim->range.high)
        return ek_error(d->graph->m->cx, d->graph->loc,
                        "%s = %" PRId64 " is outside its range, %" PRId64 "..=%" PRId64, dim->name,
                        value, dim->range.low, dim->range.high);
    d->values[at] = value;
    d->known[at] = true;
    return EK_OK;
}

ek_binding ek_dims_binding(const ek_dim_values *d)
{
    return (ek_binding){.dims = d->dims.items, .dim_values = d->values, .dim_count = d->dims.count};
}

const char *ek_dims_text(ek_arena *arena, const ek_dim_values *d, const ek_table *marked)
{
    ek_text text = {.arena = arena};

    for (size_t i = 0; i < d->dims.count; i++)
        if (!marked || ek_pointers_find(marked, d->dims.items[i]))
            ek_text_format(&text, "%s%s = %" PRId64, text.length ? ", " : "",
                           d->dims.items[i]->name, d->values[i]);
    return ek_text_get(&text);
}

static int64_t evaluate_with(ek_dim_values *d, const ek_size *size, size_t dim, int64_t value)
{
    ek_binding binding = ek_dims_binding(d);

    d->values[dim] = value;
    return ek_size_evaluate(size, &binding);
}

/*
 * Counts the values of a dim at which a size is `wanted`, as far as two, and leaves the dim at the
 * first. It takes the size to be monotonic; ek_dims_check() catches an answer that is wrong.
 */
static int solve(ek_dim_values *d, const ek_size *size, size_t dim, int64_t wanted)
{
    ek_range range = d->dims.items[dim]->range;
    int64_t low = range.low, high = range.high;
    bool rises = evaluate_with(d, size, dim, low) <= evaluate_with(d, size, dim, high);

    while (low < high) {
        int64_t middle = low + (high - low) / 2, found = evaluate_with(d, size, dim, middle);

        if (rises ? found < wanted : found > wanted)
            low = middle + 1;
        else
            high = middle;
    }

    bool another = low < range.high && evaluate_with(d, size, dim, low + 1) == wanted;
    return evaluate_with(d, size, dim, low) == wanted ? 1 + another : 0;
}

/* The one dim of a size that is not known yet, if there is just one. */
static bool find_unknown(const ek_dim_values *d, const ek_size *size, size_t *dim)
{
    ek_table marked = {0};
    int unknown = 0;

    ek_size_mark_dims(&d->graph->m->cx->scratch, size, &marked);
    for (size_t i = 0; i < d->dims.count; i++)
        if (!d->known[i] && ek_pointers_find(&marked, d->dims.items[i])) {
            *dim = i;
            unknown++;
        }
    return unknown == 1;
}

static ek_status refuse_input(ek_context *cx, const ek_port *port, const ek_tensor *input)
{
    return ek_error(cx, port->node->loc, "input '%s' is %s, but the graph takes %s", port->name,
                    ek_tensor_text(cx, input), ek_type_text(cx, port->node->type));
}

static ek_status check_type_and_rank(ek_context *cx, const ek_port *port, const ek_tensor *input)
{
    const ek_type *type = port->node->type;

    if (input->dtype != type->dtype || input->rank != type->rank)
        return refuse_input(cx, port, input);
    return EK_OK;
}

static ek_status refuse_extent(const ek_dim_values *d, const ek_port *port, const ek_tensor *input,
                               int axis, size_t dim)
{
    ek_context *cx = d->graph->m->cx;
    const ek_size *extent = port->node->type->extents[axis], *unknown = d->dims.items[dim];
    const char *range = ek_arena_format(&cx->scratch, "%" PRId64 "..=%" PRId64, unknown->range.low,
                                        unknown->range.high);

    refuse_input(cx, port, input);
    if (extent == unknown)
        ek_note(cx, EK_NOWHERE, "%s = %" PRId64 " is outside its range, %s", unknown->name,
                input->extents[axis], range);
    else
        ek_note(cx, EK_NOWHERE, "no %s in %s makes %s equal %" PRId64, unknown->name, range,
                ek_size_text(cx, extent), input->extents[axis]);
    return EK_INVALID;
}

/* One look at an input: at the extents that are a dim alone, or else at all of them. */
static ek_status read_input(ek_dim_values *d, const ek_port *port, const ek_tensor *input,
                            bool bare_only, bool *learnt)
{
    const ek_type *type = port->node->type;

    EK_TRY(check_type_and_rank(d->graph->m->cx, port, input));
    for (int axis = 0; axis < type->rank; axis++) {
        const ek_size *extent = type->extents[axis];
        size_t dim = 0;

        if ((bare_only && extent->kind != EK_SIZE_DIM) || !find_unknown(d, extent, &dim))
            continue;

        int solutions = solve(d, extent, dim, input->extents[axis]);
        if (solutions == 0)
            return refuse_extent(d, port, input, axis, dim);
        if (solutions == 1)
            d->known[dim] = *learnt = true;
    }
    return EK_OK;
}

ek_status ek_dims_read(ek_dim_values *d, const ek_tensor *const *inputs)
{
    for (bool first = true, learnt = true; learnt; first = false) {
        learnt = first;
        for (size_t i = 0; i < d->graph->inputs.count; i++)
            if (inputs[i])
                EK_TRY(read_input(d, &d->graph->inputs.items[i], inputs[i], first, &learnt));
    }
    return EK_OK;
}

static ek_status check_input(const ek_dim_values *d, const ek_port *port, const ek_tensor *input)
{
    ek_context *cx = d->graph->m->cx;
    ek_binding binding = ek_dims_binding(d);

    EK_TRY(check_type_and_rank(cx, port, input));
    for (int axis = 0; axis < input->rank; axis++) {
        const ek_size *extent = port->node->type->extents[axis];
        int64_t wanted = ek_size_evaluate(extent, &binding);
        ek_table marked = {0};

        if (input->extents[axis] == wanted)
            continue;
        ek_size_mark_dims(&cx->scratch, extent, &marked);
        refuse_input(cx, port, input);
        if (extent->has_dims)
            ek_note(cx, EK_NOWHERE, "axis %d must be %" PRId64 ", since %s", axis, wanted,
                    ek_dims_text(&cx->scratch, d, &marked));
        return EK_INVALID;
    }
    return EK_OK;
}

static ek_status check_requirement(const ek_dim_values *d, const ek_requirement *requirement)
{
    ek_context *cx = d->graph->m->cx;
    ek_binding binding = ek_dims_binding(d);
    ek_table marked = {0};

    if (ek_expr_evaluate(requirement->condition, &binding).i)
        return EK_OK;
    ek_expr_mark_dims(&cx->scratch, requirement->condition, &marked);
    return ek_error(cx, requirement->loc, "this requires %s, but %s",
                    ek_expr_text(cx, requirement->condition, NULL),
                    ek_dims_text(&cx->scratch, d, &marked));
}

ek_status ek_dims_check(const ek_dim_values *d, const ek_tensor *const *inputs)
{
    const ek_graph *g = d->graph;

    for (size_t i = 0; i < d->dims.count; i++) {
        const ek_size *dim = d->dims.items[i];

        if (d->known[i])
            continue;
        ek_error(g->m->cx, g->loc, "the inputs of '%s' do not say what dim '%s' is", g->name,
                 dim->name);
        ek_note(g->m->cx, EK_NOWHERE, "give it a value, as in -D %s=%" PRId64, dim->name,
                dim->range.high);
        return EK_INVALID;
    }
    for (size_t i = 0; i < g->inputs.count; i++)
        if (inputs[i])
            EK_TRY(check_input(d, &g->inputs.items[i], inputs[i]));
    EK_EACH (requirement, &g->requirements)
        EK_TRY(check_requirement(d, requirement));
    return EK_OK;
}
