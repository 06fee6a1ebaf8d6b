/*
 * Chooses dims that meet a graph's requirements. Those are any conditions at all, so this is a
 * backtracking search with a budget, which tries more candidates for each dim in each round.
 */
#include "backend/run/dims.h"

enum { FIRST_REACH = 4, REACH_GROWTH = 16, LAST_REACH = 16384, TRIES_PER_ROUND = 200000 };
enum { HUGE_ELEMENTS = 1 << 27, AFFORDABLE_POINTS = 200000000 };

typedef struct level {
    size_t dim;
    int64_t wish; /* inside the dim's range */
    EK_LIST(int64_t) candidates;
    ek_exprs conditions; /* those that can be decided once this dim is set, and no sooner */
} level;

typedef struct search {
    ek_dim_values *dims;
    EK_LIST(level) levels;
    int tries_left;
} search;

static void offer(ek_arena *arena, level *at, ek_range range, int64_t base, int64_t step)
{
    int64_t value;

    if (!__builtin_add_overflow(base, step, &value) && range.low <= value && value <= range.high)
        EK_PUSH(arena, &at->candidates, value);
}

/* Best first: near the wish, round numbers on each side of it, and then the ends of the range. */
static void list_candidates(ek_arena *arena, level *at, ek_range range, int reach)
{
    int64_t wish = at->wish;

    at->candidates.count = 0;
    offer(arena, at, range, wish, 0);
    for (int step = 1; step <= reach; step++) {
        offer(arena, at, range, wish, step);
        offer(arena, at, range, wish, -step);
    }
    for (int shift = 1; shift < 63; shift++) {
        int64_t unit = INT64_C(1) << shift, below = ek_floor_div(wish, unit) * unit;

        if (below > range.low)
            offer(arena, at, range, below, 0);
        offer(arena, at, range, below, unit);
    }
    for (int step = 0; step < reach; step++) {
        offer(arena, at, range, range.low, step);
        offer(arena, at, range, range.high, -step);
    }
}

static bool conditions_hold(const search *s, const level *at)
{
    ek_binding binding = ek_dims_binding(s->dims);

    EK_EACH (condition, &at->conditions)
        if (!ek_expr_evaluate(*condition, &binding).i)
            return false;
    return true;
}

static bool descend(search *s, size_t depth)
{
    if (depth == s->levels.count)
        return true;

    const level *at = &s->levels.items[depth];
    EK_EACH (value, &at->candidates) {
        if (s->tries_left-- <= 0)
            return false;
        s->dims->values[at->dim] = *value;
        if (conditions_hold(s, at) && descend(s, depth + 1))
            return true;
    }
    return false;
}

/* Bisects from a solution towards one dim's wish, which finds the very edge of an inequality. */
static void approach_wish(const search *s, const level *moved)
{
    int64_t *value = &s->dims->values[moved->dim], good = *value, bad = moved->wish;

    while ((*value = good + (bad - good) / 2) != good) {
        bool holds = true;

        EK_EACH (at, &s->levels)
            holds = holds && conditions_hold(s, at);
        *(holds ? &good : &bad) = *value;
    }
}

/* A requirement on known dims alone goes to no level: no choice can mend it. */
static void assign_condition(ek_arena *arena, search *s, const ek_expr *condition)
{
    ek_table marked = {0};
    level *last = NULL;

    ek_expr_mark_dims(arena, condition, &marked);
    EK_EACH (at, &s->levels)
        if (ek_pointers_find(&marked, s->dims->dims.items[at->dim]))
            last = at;
    if (last)
        EK_PUSH(arena, &last->conditions, condition);
}

bool ek_dims_choose(ek_dim_values *dims, const int64_t *wishes)
{
    ek_arena *arena = &dims->graph->m->cx->scratch;
    search s = {.dims = dims};

    for (size_t i = 0; i < dims->dims.count; i++) {
        ek_range range = dims->dims.items[i]->range;

        if (!dims->known[i])
            EK_PUSH(arena, &s.levels,
                    (level){.dim = i, .wish = EK_MIN(EK_MAX(wishes[i], range.low), range.high)});
    }
    EK_EACH (requirement, &dims->graph->requirements)
        assign_condition(arena, &s, requirement->condition);

    for (int reach = FIRST_REACH; reach <= LAST_REACH; reach *= REACH_GROWTH) {
        EK_EACH (at, &s.levels)
            list_candidates(arena, at, dims->dims.items[at->dim]->range, reach);
        s.tries_left = TRIES_PER_ROUND;
        if (!descend(&s, 0))
            continue;
        EK_EACH (at, &s.levels) {
            approach_wish(&s, at);
            dims->known[at->dim] = true;
        }
        return true;
    }
    return false;
}

ek_status ek_dims_refuse_choice(const ek_graph *g)
{
    return ek_error(g->m->cx, g->loc,
                    "found no sizes that meet the requirements of '%s'; give some with -D",
                    g->name);
}

/* The product of a node's indices' extents, or of its result's. */
static double count_points(const ek_node *n, const ek_binding *binding)
{
    int count = n->index_count ? n->index_count : n->type->rank;
    double points = 1;

    for (int i = 0; i < count; i++)
        points *= (double)ek_size_evaluate(
            n->index_count ? n->indices[i].extent : n->type->extents[i], binding);
    return points;
}

bool ek_dims_are_affordable(const ek_dim_values *dims, const ek_graph *expanded)
{
    ek_binding binding = ek_dims_binding(dims);
    double points = 0;

    EK_EACH_NODE (n, expanded)
        points += count_points(n, &binding);
    return points <= AFFORDABLE_POINTS;
}

bool ek_dims_empty_a_node(const ek_dim_values *dims, const ek_graph *expanded)
{
    ek_binding binding = ek_dims_binding(dims);

    EK_EACH_NODE (n, expanded)
        if (count_points(n, &binding) == 0)
            return true;
    return false;
}

static bool makes_huge_tensor(const ek_dim_values *dims)
{
    ek_binding binding = ek_dims_binding(dims);

    EK_EACH_NODE (n, dims->graph) {
        const ek_size *elements = ek_type_elements(dims->graph->m->cx, n->type);

        if (elements->has_dims && ek_size_evaluate(elements, &binding) > HUGE_ELEMENTS)
            return true;
    }
    return false;
}

static bool is_too_high(const ek_dim_values *dims, const ek_graph *slow)
{
    return makes_huge_tensor(dims) || (slow && !ek_dims_are_affordable(dims, slow));
}

ek_status ek_dims_choose_high(ek_dim_values *dims, const ek_graph *slow)
{
    ek_arena *arena = &dims->graph->m->cx->scratch;
    int64_t *wishes = EK_NEW(arena, int64_t, dims->dims.count), cap = 1;
    ek_dim_values given = *dims;
    bool found = false;

    for (size_t i = 0; i < given.dims.count; i++)
        cap = EK_MAX(cap, given.known[i] ? 1 : given.dims.items[i]->range.high);
    for (; cap > 0 && (!found || is_too_high(dims, slow)); cap /= 2) {
        ek_dim_values choice = ek_dims_copy(arena, &given);

        for (size_t i = 0; i < given.dims.count; i++)
            wishes[i] = cap;
        if (ek_dims_choose(&choice, wishes)) {
            *dims = choice;
            found = true;
        }
    }
    return found ? EK_OK : ek_dims_refuse_choice(given.graph);
}
