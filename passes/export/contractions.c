/*
 * A sum of products becomes a problem: its indices are the dimensions, and its factors the data
 * spaces. An index that is divided, as a grouped convolution's channel is, becomes two.
 */
#include "passes/export/contractions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/ops/rules.h"
#include "ir/ops/window.h"
#include "passes/analysis/analysis.h"
#include "passes/api/bounds.h"
#include "passes/api/work.h"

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

void ek_problem_omit(ek_module *m, ek_found_problem *found, const char *format, ...)
{
    ek_text text = {.arena = &m->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&text, format, arguments);
    va_end(arguments);
    EK_EACH (earlier, &found->omits)
        if (strcmp(*earlier, text.bytes) == 0)
            return;
    EK_PUSH(&m->arena, &found->omits, text.bytes);
}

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
    bool selects = e->kind == EK_EXPR_PRIM && e->prim == EK_PRIM_SELECT;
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

static const ek_expr *without_casts(const ek_expr *e)
{
    return e->kind == EK_EXPR_CAST ? without_casts(e->args[0]) : e;
}

/* `result` is `n`, or the statement that finishes it. */
static ek_found_problem from_sum(ek_module *m, const ek_node *n, const ek_expr *sum,
                                 const ek_node *result)
{
    ek_found_problem found = {.node = result->name};
    finder f = {.cx = m->cx, .m = m, .found = &found};
    uint64_t kept = sum->indices | ek_indices_below(n->rank);

    EK_EACH_INDEX (number, kept | sum->over)
        f.indices[number] = (ek_index){.name = n->indices[number].name,
                                       .extent = at_bounds(f.cx, n->indices[number].extent)};
    add_factors(&f, n, sum->args[0]);
    EK_PUSH(&f.cx->scratch, &f.accesses, dense_access(&f, result->name, kept));
    if (without_casts(n->body) != sum ||
        (result != n && without_casts(result->body)->kind != EK_EXPR_READ))
        ek_problem_omit(m, &found, "what is done to the sum, such as adding a bias");
    finish_problem(&f, result->name);
    return found;
}

/* Its statement gathers by remainders. As a problem it scatters, and needs none. */
static ek_found_problem from_conv_transpose(ek_module *m, const ek_node *n)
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

/* A library op may expand to "y.sum", and then "y", which adds a bias and rounds. */
static ek_node *find_finisher(ek_context *cx, ek_node *n)
{
    ek_node *next = n->next;
    bool finishes = next && ek_is_reduction(n) && ek_sums_products(n->body) && ek_is_map(next) &&
                    strcmp(n->name, ek_arena_format(&cx->scratch, "%s.sum", next->name)) == 0;

    return finishes ? next : n;
}

/* Returns the last node that it has dealt with. */
static ek_node *add_statement(ek_module *m, ek_node *n, ek_found_problems *all)
{
    ek_node *result = find_finisher(m->cx, n);
    ek_exprs reductions = {0};
    size_t before = all->count;

    if (n->op->kind == EK_OP_INDEX)
        ek_expr_collect(&m->cx->scratch, n->body, EK_EXPR_REDUCE, &reductions);
    EK_EACH (reduction, &reductions)
        if (ek_sums_products(*reduction))
            EK_PUSH(&m->arena, all, from_sum(m, n, *reduction, result));
    if (all->count == before)
        EK_PUSH(&m->arena, all, (ek_found_problem){.node = n->name});
    return result;
}

ek_found_problems ek_problems_find(ek_graph *g)
{
    ek_module *m = g->m;
    ek_graph *expanded = ek_graph_clone(g);
    ek_found_problems all = {0}, whole = {0};
    int64_t number = 0;

    /* Expansions inherit notes, so this one marks all that stands for a node that is done. */
    EK_EACH_NODE (n, expanded) {
        if (!n->problem && n->op->expand != ek_expand_conv_transpose)
            continue;
        if (!whole.count || !n->problem || whole.items[whole.count - 1].einsum != n->problem)
            EK_PUSH(&m->cx->scratch, &whole,
                    n->problem ? (ek_found_problem){.node = n->name, .einsum = n->problem}
                               : from_conv_transpose(m, n));

        ek_attr mark = ek_attr_of_int(m, (int64_t)whole.count - 1);
        ek_notes_set(m, &n->notes, "found", &mark, 1);
    }
    ek_graph_expand(expanded);

    size_t added = 0;
    EK_EACH_NODE (n, expanded) {
        if (!ek_attr_as_int(ek_notes_first(n->notes, "found"), &number)) {
            if (!ek_is_leaf(n))
                n = add_statement(m, n, &all);
        } else if ((size_t)number == added && added < whole.count) {
            EK_PUSH(&m->arena, &all, whole.items[added++]);
        }
    }
    return all;
}
