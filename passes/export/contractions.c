/*
 * A sum of products becomes a problem: its indices are the dimensions, and its factors the data
 * spaces. An index that is divided, as a grouped convolution's channel is, becomes two.
 */
#include "passes/export/contractions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ir/ops/window.h"
#include "passes/analysis/analysis.h"
#include "passes/api/bounds.h"

typedef struct access {
    const ek_node *tensor; /* NULL if the sum is only a part of its statement */
    const char *name;
    int rank;
    const ek_size *at[EK_MAX_RANK];
} access;

typedef struct finder {
    ek_context *cx;
    ek_module *m;
    ek_found_problem *found;
    ek_index indices[EK_MAX_INDICES]; /* by number; a NULL extent is no dimension */
    EK_LIST(access) accesses;         /* the result is last */
} finder;

static const ek_size *at_bounds(ek_context *cx, const ek_size *size)
{
    return ek_size_constant(cx, ek_size_at_bounds(cx, size));
}

/* NULL if there is no room. */
static const ek_size *add_index(finder *f, const char *name, const ek_size *extent)
{
    for (int number = 0; number < EK_MAX_INDICES; number++)
        if (!f->indices[number].extent) {
            f->indices[number] = (ek_index){.name = name, .extent = at_bounds(f->cx, extent)};
            return ek_size_index(f->cx, number, f->indices[number].extent);
        }
    return NULL;
}

static const ek_size *fix_leaf(const ek_size *leaf, void *user)
{
    const finder *f = user;

    return leaf->kind == EK_SIZE_INDEX
               ? ek_size_index(f->cx, (int)leaf->value, at_bounds(f->cx, leaf->extent))
               : at_bounds(f->cx, leaf);
}

/* One subscript that has a value for each point of some indices. */
static const ek_size *dense_over(const finder *f, uint64_t indices)
{
    const ek_size *position = ek_size_constant(f->cx, 0);

    EK_EACH_INDEX (number, indices) {
        const ek_size *extent = f->indices[number].extent;

        position = ek_size_add(f->cx, ek_size_mul(f->cx, position, extent),
                               ek_size_index(f->cx, number, extent));
    }
    return position;
}

static access dense_access(const finder *f, const char *name, uint64_t indices)
{
    access a = {.name = name};

    EK_EACH_INDEX (number, indices) {
        bool is_last = a.rank == EK_MAX_RANK - 1;

        a.at[a.rank++] =
            dense_over(f, is_last ? indices >> number << number : EK_INDEX_BIT(number));
        if (is_last)
            break;
    }
    return a;
}

static void add_read(finder *f, const ek_node *tensor, const ek_expr *read)
{
    access a = {.tensor = tensor, .name = tensor->name, .rank = ek_read_rank(read)};

    for (int axis = 0; axis < a.rank; axis++) {
        const ek_size *size = ek_expr_as_size(f->cx, read->args[axis]);

        a.at[axis] =
            size ? ek_size_map(f->cx, size, fix_leaf, f) : dense_over(f, read->args[axis]->indices);
        if (!size)
            ek_problem_omit(f->m, f->found, "the gathering along axis %d of '%s'", axis, a.name);
    }
    EK_PUSH(&f->cx->scratch, &f->accesses, a);
}

static void add_factors(finder *f, const ek_node *n, const ek_expr *e)
{
    bool selects = ek_is_prim(e, EK_PRIM_SELECT);
    ek_exprs reads = {0};

    if (!ek_expr_has(e, EK_EXPR_READ)) {
        ek_problem_omit(f->m, f->found, "a factor that is no tensor");
    } else if (e->kind == EK_EXPR_READ) {
        add_read(f, n->in[e->slot], e);
    } else if (e->kind == EK_EXPR_CAST || ek_is_product(e)) {
        for (int i = 0; i < e->count; i++)
            add_factors(f, n, e->args[i]);
    } else if (selects &&
               (ek_expr_has(e->args[1], EK_EXPR_READ) || ek_expr_has(e->args[2], EK_EXPR_READ))) {
        ek_problem_omit(f->m, f->found, "a condition on its terms");
        add_factors(f, n, e->args[ek_expr_has(e->args[1], EK_EXPR_READ) ? 1 : 2]);
    } else {
        ek_expr_collect(&f->cx->scratch, e, EK_EXPR_READ, &reads);
        const ek_expr *widest = reads.items[0];
        EK_EACH (read, &reads)
            if ((*read)->indices == e->indices)
                widest = *read;

        const ek_node *tensor = n->in[widest->slot];
        ek_problem_omit(f->m, f->found, "what is done to '%s' before it is multiplied",
                        tensor->name);
        if (widest->indices == e->indices)
            add_read(f, tensor, widest);
        else
            EK_PUSH(&f->cx->scratch, &f->accesses, dense_access(f, tensor->name, e->indices));
    }
}

/* `i // c` or `i % c`, where c divides the extent of i. */
static const ek_size *find_division(const ek_size *size)
{
    if (size->kind == EK_SIZE_DIV || size->kind == EK_SIZE_MOD) {
        const ek_size *index = size->parts[0].size, *divisor = size->parts[1].size;

        if (index->kind == EK_SIZE_INDEX && ek_size_is_constant(divisor) && divisor->value > 1 &&
            index->extent->value > 0 && index->extent->value % divisor->value == 0)
            return size;
    }
    for (size_t i = 0; i < size->count; i++) {
        const ek_size *found = find_division(size->parts[i].size);

        if (found)
            return found;
    }
    return NULL;
}

static bool split_one_index(finder *f)
{
    const ek_size *division = NULL, *by[EK_MAX_INDICES] = {0};

    EK_EACH (a, &f->accesses)
        for (int axis = 0; axis < a->rank && !division; axis++)
            division = find_division(a->at[axis]);
    if (!division)
        return false;

    const ek_size *index = division->parts[0].size, *divisor = division->parts[1].size;
    const ek_size *group = add_index(f, "g", ek_size_div(f->cx, index->extent, divisor));
    if (!group)
        return false;
    f->indices[index->value].extent = divisor;
    by[index->value] = ek_size_add(f->cx, ek_size_mul(f->cx, group, divisor),
                                   ek_size_index(f->cx, (int)index->value, divisor));
    EK_EACH (a, &f->accesses)
        for (int axis = 0; axis < a->rank; axis++)
            a->at[axis] = ek_size_substitute(f->cx, a->at[axis], by);
    return true;
}

static ek_projected_axis project(finder *f, const access *a, int number, const size_t *dimension_of)
{
    const ek_size *subscript = a->at[number];
    ek_projected_axis axis = {0};

    EK_EACH_INDEX (index, a->at[number]->indices) {
        const ek_size *stride = ek_size_stride(f->cx, a->at[number], index);

        if (stride && ek_size_is_constant(stride))
            continue;
        subscript = dense_over(f, subscript->indices);
        ek_problem_omit(f->m, f->found, "the subscript of axis %d of '%s', which is not affine",
                        number, a->name);
    }
    EK_EACH_INDEX (index, subscript->indices)
        EK_PUSH(&f->m->arena, &axis.terms,
                (ek_summand){dimension_of[index], ek_size_stride(f->cx, subscript, index)->value});
    return axis;
}

/* Offsets are dropped, so padding makes a data space larger than its tensor, and slicing smaller.
 */
static void compare_extents(finder *f, const ek_einsum *e, const access *a,
                            const ek_projection *space)
{
    for (int axis = 0; a->tensor && axis < a->rank; axis++) {
        int64_t whole = ek_size_at_bounds(f->cx, a->tensor->type->extents[axis]);
        int64_t reached = 1;

        EK_EACH (term, &space->axes.items[axis].terms)
            reached = ek_size_at_bounds(
                f->cx,
                ek_size_affine(
                    f->cx, ek_size_affine(f->cx, e->dimensions.items[term->dimension].bound, 1, -1),
                    llabs(term->coefficient), reached));

        if (reached != whole)
            ek_problem_omit(f->m, f->found, "the %s of '%s': axis %d has %" PRId64 ", not %" PRId64,
                            reached > whole ? "padding" : "unused part", a->name, axis, reached,
                            whole);
    }
}

static void finish_problem(finder *f, const char *name)
{
    ek_arena *arena = &f->m->arena;
    ek_einsum *e = EK_NEW(arena, ek_einsum, 1);
    size_t dimension_of[EK_MAX_INDICES];

    while (split_one_index(f))
        continue;
    e->name = name;
    for (int number = 0; number < EK_MAX_INDICES; number++) {
        const ek_index *index = &f->indices[number];

        dimension_of[number] = e->dimensions.count;
        if (index->extent && ek_size_is(index->extent, 0)) {
            ek_problem_omit(f->m, f->found, "a contraction with no terms");
            return;
        }
        if (index->extent)
            EK_PUSH(arena, &e->dimensions,
                    (ek_dimension){.name = index->name, .bound = index->extent});
    }
    EK_EACH (a, &f->accesses) {
        ek_projection space = {.name = a->name,
                               .is_written = e->spaces.count + 1 == f->accesses.count};

        for (int axis = 0; axis < a->rank; axis++)
            EK_PUSH(arena, &space.axes, project(f, a, axis, dimension_of));
        compare_extents(f, e, a, &space);
        EK_PUSH(arena, &e->spaces, space);
    }
    f->found->einsum = e;
}

ek_found_problem ek_problem_of_sum(ek_module *m, const ek_node *n, const ek_expr *sum,
                                   const char *name)
{
    ek_found_problem found = {.node = name};
    finder f = {.cx = m->cx, .m = m, .found = &found};
    uint64_t kept = sum->indices | ek_indices_below(n->rank);

    EK_EACH_INDEX (number, kept | sum->over)
        f.indices[number] = (ek_index){.name = n->indices[number].name,
                                       .extent = at_bounds(f.cx, n->indices[number].extent)};
    add_factors(&f, n, sum->args[0]);
    EK_PUSH(&f.cx->scratch, &f.accesses, dense_access(&f, name, kept));
    finish_problem(&f, name);
    return found;
}

ek_found_problem ek_problem_of_conv_transpose(ek_module *m, const ek_node *n)
{
    ek_context *cx = m->cx;
    ek_found_problem found = {.node = n->name};
    finder f = {.cx = cx, .m = m, .found = &found};
    const ek_type *xs = n->in[0]->type, *ws = n->in[1]->type;
    access x = {.tensor = n->in[0], .name = n->in[0]->name, .rank = xs->rank};
    access w = {.tensor = n->in[1], .name = n->in[1]->name, .rank = xs->rank};
    access y = {.tensor = n, .name = n->name, .rank = xs->rank};
    const ek_size *groups = ek_size_constant(cx, ek_node_int(n, "groups"));

    x.at[0] = y.at[0] = add_index(&f, "n", xs->extents[0]);
    x.at[1] = w.at[0] = add_index(&f, "c", ws->extents[0]);
    w.at[1] = add_index(&f, "k", ws->extents[1]);
    const ek_size *group =
        ek_size_div(cx, x.at[1], at_bounds(cx, ek_size_div(cx, ws->extents[0], groups)));
    y.at[1] = ek_size_add(cx, ek_size_mul(cx, group, at_bounds(cx, ws->extents[1])), w.at[1]);
    for (int axis = EK_FIRST_SPATIAL; axis < xs->rank; axis++) {
        ek_window window = ek_window_get(cx, n, axis, ws->extents[axis]);

        x.at[axis] = add_index(&f, "p", xs->extents[axis]);
        w.at[axis] = add_index(&f, "r", ws->extents[axis]);
        y.at[axis] = ek_size_add(cx, ek_size_affine(cx, x.at[axis], window.stride, 0),
                                 ek_size_affine(cx, w.at[axis], window.dilation, 0));
    }
    EK_PUSH(&cx->scratch, &f.accesses, x);
    EK_PUSH(&cx->scratch, &f.accesses, w);
    EK_PUSH(&cx->scratch, &f.accesses, y);
    if (n->in_count > 2)
        ek_problem_omit(m, &found, "the bias");
    finish_problem(&f, n->name);
    return found;
}
