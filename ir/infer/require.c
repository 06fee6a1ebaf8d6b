/* Decides conditions on sizes, and leaves to the host those that depend on a dim. */
#include "ir/infer/internal.h"

enum { MOST_COMBINATIONS = 4096, HEAVIEST_CONDITION = 1024 };

/* Whether a condition can hold, and whether it can fail. */
typedef struct outlook {
    bool can_hold, can_fail;
} outlook;

ek_dim_walk ek_dim_walk_start(ek_inference *inference, const ek_table *marked)
{
    ek_sizes dims = ek_module_marked_dims(inference->node_arena, inference->m, marked);
    int64_t *values = EK_NEW(inference->node_arena, int64_t, dims.count);
    double combinations = 1;

    for (size_t i = 0; i < dims.count; i++) {
        values[i] = dims.items[i]->range.low;
        combinations *= (double)dims.items[i]->range.high - (double)values[i] + 1;
    }
    return (ek_dim_walk){
        .binding = {.dims = dims.items, .dim_values = values, .dim_count = dims.count},
        .values = values,
        .small = combinations <= MOST_COMBINATIONS,
    };
}

bool ek_dim_walk_next(ek_dim_walk *walk)
{
    for (size_t i = walk->binding.dim_count; i-- > 0;) {
        ek_range range = walk->binding.dims[i]->range;
        if (walk->values[i] < range.high) {
            walk->values[i]++;
            return true;
        }
        walk->values[i] = range.low;
    }
    return false;
}

/* Ranges have already decided what they can; this finds the likes of `2 * N == 7`. */
static outlook try_every_value(ek_inference *inference, const ek_expr *condition)
{
    ek_table marked = {0};
    ek_expr_mark_dims(inference->node_arena, condition, &marked);
    ek_dim_walk walk = ek_dim_walk_start(inference, &marked);
    outlook seen = {0};

    if (!walk.small || condition->weight > HEAVIEST_CONDITION)
        return (outlook){.can_hold = true, .can_fail = true};
    do {
        bool holds = ek_expr_evaluate(condition, &walk.binding).i;
        seen.can_hold |= holds;
        seen.can_fail |= !holds;
    } while (!(seen.can_hold && seen.can_fail) && ek_dim_walk_next(&walk));
    return seen;
}

static outlook decide(ek_inference *inference, const ek_expr *condition)
{
    if (condition->kind == EK_EXPR_CONSTANT)
        return (outlook){ek_expr_is_true(condition), ek_expr_is_false(condition)};

    outlook *known = ek_pointers_find(&inference->verdicts, condition);
    if (!known) {
        known = EK_NEW(inference->arena, outlook, 1);
        *known = try_every_value(inference, condition);
        ek_pointers_put(inference->arena, &inference->verdicts, condition, known);
    }
    return *known;
}

static bool is_required(const ek_inference *inference, const ek_expr *condition)
{
    return ek_expr_is_true(condition) || ek_pointers_find(&inference->required, condition);
}

/* So that a stated `a and b` spares the graph a second `a`. */
void ek_require_remember(ek_inference *inference, const ek_expr *condition)
{
    if (is_required(inference, condition))
        return;
    ek_pointers_put(inference->arena, &inference->required, condition, condition);
    if (ek_is_prim(condition, EK_PRIM_AND)) {
        ek_require_remember(inference, condition->args[0]);
        ek_require_remember(inference, condition->args[1]);
    }
}

bool ek_require(ek_inference *inference, ek_loc loc, const ek_expr *condition)
{
    if (is_required(inference, condition))
        return true;

    outlook outcome = decide(inference, condition);
    if (outcome.can_fail && inference->proved && ek_refute_condition(inference, condition))
        return false;
    if (outcome.can_hold && outcome.can_fail) {
        ek_require_remember(inference, condition);
        EK_PUSH(&inference->m->arena, &inference->g->requirements,
                (ek_requirement){condition, loc});
    }
    return outcome.can_hold;
}

bool ek_require_equal(ek_inference *inference, ek_loc loc, const ek_size *a, const ek_size *b)
{
    if (a->kind == EK_SIZE_UNKNOWN || b->kind == EK_SIZE_UNKNOWN)
        return false;
    if (a == b || is_required(inference, ek_expr_compare(inference->m, EK_PRIM_EQ, b, a)))
        return true;
    return ek_require(inference, loc, ek_expr_compare(inference->m, EK_PRIM_EQ, a, b));
}

bool ek_require_at_most(ek_inference *inference, ek_loc loc, const ek_size *a, const ek_size *b)
{
    if (a->kind == EK_SIZE_UNKNOWN || b->kind == EK_SIZE_UNKNOWN)
        return false;
    return ek_require(inference, loc, ek_expr_compare(inference->m, EK_PRIM_LE, a, b));
}

bool ek_require_unless_empty(ek_inference *inference, ek_loc loc, const ek_expr *condition,
                             const ek_size *const *extents, int rank)
{
    if (is_required(inference, condition))
        return true;

    ek_module *m = inference->m;
    const ek_size *zero = ek_size_constant(inference->cx, 0);
    const ek_expr *empty = ek_expr_bool(m, false);
    for (int axis = 0; axis < rank; axis++) {
        const ek_expr *is_zero = ek_expr_compare(m, EK_PRIM_LE, extents[axis], zero);
        empty = ek_expr_binary(m, EK_PRIM_OR, empty, is_zero);
    }
    if (!decide(inference, empty).can_fail)
        return true;

    /* What works only when there is nothing to do is a mistake, not a requirement. */
    const ek_expr *filled = ek_expr_unary(m, EK_PRIM_NOT, empty);
    if (!decide(inference, ek_expr_binary(m, EK_PRIM_AND, filled, condition)).can_hold)
        return false;
    return ek_require(inference, loc, ek_expr_binary(m, EK_PRIM_OR, empty, condition));
}

const ek_expr *ek_span_inside(ek_module *m, const ek_size *start, const ek_size *end,
                              const ek_size *extent)
{
    if (start->kind == EK_SIZE_UNKNOWN || end->kind == EK_SIZE_UNKNOWN)
        return ek_expr_bool(m, false);
    return ek_expr_binary(m, EK_PRIM_AND,
                          ek_expr_compare(m, EK_PRIM_LE, ek_size_constant(m->cx, 0), start),
                          ek_expr_compare(m, EK_PRIM_LE, end, extent));
}
