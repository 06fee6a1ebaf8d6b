/* Proves that a subscript stays inside its axis, or finds index values at which it does not. */
#include <inttypes.h>

#include "ir/infer/internal.h"

enum { MOST_STEPS = 1 << 15, MOST_CASES = 128 };

typedef enum finding { INSIDE, OUTSIDE, UNDECIDED } finding;

/* Bisects the box of index values, dropping each half that ranges show to be inside. */
typedef struct search {
    ek_context *cx;
    const ek_index *indices;
    const ek_size *subscript, *extent;
    ek_dim_walk dims;
    int steps;

    /* The box. When the finding is OUTSIDE, its first corner is the witness. */
    int64_t first[EK_MAX_INDICES], count[EK_MAX_INDICES];
} search;

bool ek_size_is_affine(ek_context *cx, const ek_size *size)
{
    EK_EACH_INDEX (number, size->indices)
        if (!ek_size_stride(cx, size, number))
            return false;
    return true;
}

static const ek_size *within_box(const ek_size *leaf, void *user)
{
    const search *s = user;
    if (leaf->kind != EK_SIZE_INDEX)
        return ek_size_constant(s->cx, ek_size_evaluate(leaf, &s->dims.binding));

    int number = (int)leaf->value;
    const ek_size *index = ek_size_index(s->cx, number, ek_size_constant(s->cx, s->count[number]));
    return ek_size_affine(s->cx, index, s->count[number] > 1, s->first[number]);
}

static int64_t value_at_corner(const search *s)
{
    ek_binding corner = s->dims.binding;
    corner.indices = s->first;
    return ek_size_evaluate(s->subscript, &corner);
}

static finding search_box(search *s, int64_t extent)
{
    int64_t value = value_at_corner(s);
    if (value < 0 || value >= extent)
        return OUTSIDE;
    if (++s->steps > MOST_STEPS)
        return UNDECIDED;

    int widest = -1;
    EK_EACH_INDEX (number, s->subscript->indices)
        if (s->count[number] > (widest < 0 ? 1 : s->count[widest]))
            widest = number;
    if (widest < 0)
        return INSIDE;
    ek_range range = ek_size_map(s->cx, s->subscript, within_box, s)->range;
    if (range.low >= 0 && range.high < extent)
        return INSIDE;

    int64_t first = s->first[widest], count = s->count[widest];
    s->count[widest] = count / 2;
    finding found = search_box(s, extent);
    if (found != INSIDE)
        return found;

    s->first[widest] = first + count / 2;
    s->count[widest] = count - count / 2;
    found = search_box(s, extent);
    if (found != INSIDE)
        return found;

    s->first[widest] = first;
    s->count[widest] = count;
    return INSIDE;
}

static finding search_each_dim_value(search *s)
{
    do {
        bool empty = false;
        EK_EACH_INDEX (number, s->subscript->indices) {
            s->first[number] = 0;
            s->count[number] = ek_size_evaluate(s->indices[number].extent, &s->dims.binding);
            empty |= s->count[number] <= 0;
        }
        finding found =
            empty ? INSIDE : search_box(s, ek_size_evaluate(s->extent, &s->dims.binding));
        if (found != INSIDE)
            return found;
        if (++s->steps > MOST_STEPS)
            return UNDECIDED;
    } while (ek_dim_walk_next(&s->dims));
    return INSIDE;
}

static search start_search(ek_typing *t, const ek_size *subscript, const ek_size *extent)
{
    ek_arena *arena = t->inference->node_arena;
    ek_table marked = {0};

    ek_size_mark_dims(arena, subscript, &marked);
    ek_size_mark_dims(arena, extent, &marked);
    EK_EACH_INDEX (number, subscript->indices)
        ek_size_mark_dims(arena, t->indices[number].extent, &marked);
    return (search){.cx = t->inference->cx,
                    .indices = t->indices,
                    .subscript = subscript,
                    .extent = extent,
                    .dims = ek_dim_walk_start(t->inference, &marked)};
}

static ek_status report(const search *s, finding found, ek_loc loc, const ek_node *tensor, int axis)
{
    ek_context *cx = s->cx;
    if (found == UNDECIDED)
        return ek_error(cx, loc,
                        "cannot prove that this subscript stays inside axis %d of %s; guard the "
                        "read with 'else'",
                        axis, ek_node_text(cx, tensor));

    ek_text where = {.arena = &cx->scratch};
    EK_EACH_INDEX (number, s->subscript->indices)
        ek_text_format(&where, "%s%s = %" PRId64, where.length ? ", " : " at ",
                       s->indices[number].name, s->first[number]);
    for (size_t i = 0; i < s->dims.binding.dim_count; i++)
        ek_text_format(&where, "%s%s = %" PRId64, i ? ", " : " when ",
                       s->dims.binding.dims[i]->name, s->dims.binding.dim_values[i]);
    return ek_error(cx, loc, "this read leaves axis %d of %s: the subscript is %" PRId64 "%s", axis,
                    ek_node_text(cx, tensor), value_at_corner(s), ek_text_get(&where));
}

ek_status ek_search_subscript(ek_typing *t, const ek_node *tensor, int axis,
                              const ek_size *subscript, const ek_binding *dims)
{
    search s = {.cx = t->inference->cx,
                .indices = t->indices,
                .subscript = subscript,
                .dims = {.binding = *dims}};

    EK_EACH_INDEX (number, subscript->indices)
        s.count[number] = ek_size_evaluate(t->indices[number].extent, dims);
    if (search_box(&s, ek_size_evaluate(tensor->type->extents[axis], dims)) != OUTSIDE)
        return EK_OK;
    return report(&s, OUTSIDE, t->loc, tensor, axis);
}

static int count_uses(const ek_size *size, const ek_size *index)
{
    int uses = size == index;
    for (size_t i = 0; i < size->count; i++)
        uses += count_uses(size->parts[i].size, index);
    return uses;
}

static const ek_size *first_index(const ek_size *size)
{
    for (size_t i = 0; i < size->count; i++)
        if (size->parts[i].size->indices)
            return first_index(size->parts[i].size);
    return size;
}

/* The innermost `//` or `%` by a small constant in `part` that loosens the subscript's bounds. */
static const ek_size *find_periodic(const ek_size *subscript, const ek_size *part, int64_t most)
{
    for (size_t i = 0; i < part->count && part->indices; i++) {
        const ek_size *found = find_periodic(subscript, part->parts[i].size, most);
        if (found)
            return found;
    }
    if (!part->indices || (part->kind != EK_SIZE_DIV && part->kind != EK_SIZE_MOD))
        return NULL;

    const ek_size *period = part->parts[1].size;
    if (!ek_size_is_constant(period) || period->value < 2 || period->value > most)
        return NULL;
    return part->kind == EK_SIZE_MOD || count_uses(subscript, first_index(part)) > 1 ? part : NULL;
}

/*
 * A condition on dims that keeps the subscript inside. It is exact for an affine one, and
 * `i - i % 4` is affine within each remainder of `i`, so those are taken case by case.
 */
static const ek_expr *stays_inside(ek_module *m, const ek_size *subscript, const ek_size *extent,
                                   int64_t cases)
{
    ek_context *cx = m->cx;
    const ek_size *periodic = find_periodic(subscript, subscript, cases);

    if (!periodic)
        return ek_span_inside(m, ek_size_lowest(cx, subscript),
                              ek_size_affine(cx, ek_size_highest(cx, subscript), 1, 1), extent);

    const ek_size *index = first_index(periodic), *by[EK_MAX_INDICES] = {0};
    const ek_expr *all = ek_expr_bool(m, true);
    int64_t period = periodic->parts[1].size->value;

    for (int64_t rest = 0; rest < period; rest++) {
        const ek_size *count =
            ek_size_ceil_div(cx, ek_size_affine(cx, index->extent, 1, -rest), period);
        by[index->value] =
            ek_size_affine(cx, ek_size_index(cx, (int)index->value, count), period, rest);
        const ek_expr *absent =
            ek_expr_compare(m, EK_PRIM_LE, index->extent, ek_size_constant(cx, rest));
        const ek_expr *inside =
            stays_inside(m, ek_size_substitute(cx, subscript, by), extent, cases / period);
        all = ek_expr_binary(m, EK_PRIM_AND, all, ek_expr_binary(m, EK_PRIM_OR, absent, inside));
    }
    return all;
}

static bool require_inside(ek_typing *t, ek_loc loc, const ek_size *subscript,
                           const ek_size *extent, uint64_t scope)
{
    const ek_expr *inside = stays_inside(t->inference->m, subscript, extent, MOST_CASES);
    const ek_size *space[EK_MAX_INDICES];
    int rank = 0;

    EK_EACH_INDEX (number, scope)
        space[rank++] = t->indices[number].extent;
    return ek_require_unless_empty(t->inference, loc, inside, space, rank);
}

/* Sets `conditional` if the subscript is inside only by a requirement, or by never being used. */
static ek_status prove_inside(ek_typing *t, ek_loc loc, const ek_node *tensor, int axis,
                              const ek_size *subscript, uint64_t scope, bool *conditional)
{
    ek_context *cx = t->inference->cx;
    const ek_size *extent = tensor->type->extents[axis];

    if (ek_size_is_inside(cx, subscript, extent))
        return EK_OK;

    /* Loose bounds could refuse good sizes, so try for an exact answer first. */
    search s = start_search(t, subscript, extent);
    bool searched = s.dims.small && !ek_size_is_affine(cx, subscript);
    finding found = searched ? search_each_dim_value(&s) : UNDECIDED;
    if (found == INSIDE)
        return EK_OK;

    if (require_inside(t, loc, subscript, extent, scope)) {
        *conditional = true;
        return EK_OK;
    }
    if (!searched)
        found = search_each_dim_value(&s);
    return found == INSIDE ? EK_OK : report(&s, found, loc, tensor, axis);
}

ek_status ek_refuse_unguarded(ek_context *cx, ek_loc loc, const ek_node *tensor,
                              const ek_expr *subscript)
{
    bool reads = ek_expr_has(subscript, EK_EXPR_READ);
    return ek_error(cx, loc, "this subscript %s, so the read needs a guard: '%s[...] else 0'",
                    reads ? "depends on data" : "is more than arithmetic on indices and sizes",
                    tensor->name);
}

ek_status ek_prove_read(ek_typing *typing, const ek_expr *written, const ek_expr *const *subscripts,
                        uint64_t scope, bool *needs_guard)
{
    ek_context *cx = typing->inference->cx;
    const ek_node *tensor = typing->n->in[written->slot];
    uint64_t unused = scope;
    bool conditional = false;

    for (int axis = 0; axis < written->count; axis++) {
        ek_loc loc = ek_loc_or(written->args[axis]->loc, typing->loc);
        const ek_size *subscript = ek_expr_as_size(cx, subscripts[axis]);
        int alone = ek_lone_index(written->args[axis]);

        if (!subscript)
            return ek_refuse_unguarded(cx, loc, tensor, subscripts[axis]);
        if (alone < 0 || !(typing->agreed & EK_INDEX_BIT(alone)))
            EK_TRY(prove_inside(typing, loc, tensor, axis, subscript, scope, &conditional));
        unused &= ~subscript->indices;
    }
    EK_EACH_INDEX (number, unused)
        *needs_guard |= conditional && typing->indices[number].extent->range.low <= 0;
    return EK_OK;
}
