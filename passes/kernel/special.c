/* Rows and sweeps for the kinds that are no index statement: updates, scans, sorts, collectives. */
#include <assert.h>

#include "passes/kernel/internal.h"

static const ek_expr *add_axis(ek_flattener *f, ek_axes *axes, const ek_size *extent)
{
    return ek_expr_size(f->m, ek_axes_add(f->k, axes, extent));
}

/* Makes a row axis of every axis of `type` but one. */
static void add_rows(ek_flattener *f, const ek_type *type, int skipped, const ek_expr **at)
{
    for (int axis = 0; axis < type->rank; axis++)
        if (axis != skipped)
            at[axis] = add_axis(f, &f->k->rows, type->extents[axis]);
}

static const ek_expr *read_input(ek_flattener *f, int slot, const ek_expr *const *at)
{
    return ek_flat_value(f, f->k->anchor->in[slot], at, ek_expr_bool(f->m, true));
}

static void store_result(ek_flattener *f, ek_sweep *sweep, const ek_expr *const *at,
                         const ek_expr *condition, const ek_expr *value)
{
    ek_node *n = f->k->anchor;
    int buffer = ek_flat_buffer(f, n);

    f->k->buffers.items[buffer].node = n;
    f->k->buffers.items[buffer].written = true;
    EK_PUSH(&f->m->arena, &sweep->stores,
            (ek_store){buffer, ek_flat_offset(f, n, at), condition, value});
}

static void sweep_store(ek_flattener *f, const ek_node *n, ek_sweep *sweep)
{
    const ek_attr *corner = ek_node_attr(n, "at");
    const ek_expr *from[EK_MAX_RANK], *to[EK_MAX_RANK];

    add_rows(f, n->in[1]->type, -1, from);
    for (int axis = 0; axis < n->type->rank; axis++) {
        const ek_size *start = ek_attr_as_size(f->m->cx, &corner->items[axis]);
        to[axis] = ek_expr_binary(f->m, EK_PRIM_ADD, from[axis], ek_expr_size(f->m, start));
    }
    store_result(f, sweep, to, ek_expr_bool(f->m, true), read_input(f, 1, from));
}

static void sweep_scatter(ek_flattener *f, const ek_node *n, ek_sweep *sweep)
{
    ek_module *m = f->m;
    const ek_type *picks = n->in[1]->type;
    const ek_expr *from[EK_MAX_RANK], *to[EK_MAX_RANK];
    int along = (int)ek_node_int(n, "axis");

    assert(along >= 0 && picks->rank >= 0);
    add_rows(f, n->type, along, to);
    for (int axis = 0; axis < n->type->rank; axis++)
        if (axis != along)
            from[axis < along ? axis : axis + picks->rank - 1] = to[axis];
    for (int axis = 0; axis < picks->rank; axis++)
        from[along + axis] = add_axis(f, &sweep->axes, picks->extents[axis]);

    const ek_expr *pick = ek_expr_convert(m, EK_I64, read_input(f, 1, from + along));
    const ek_expr *wrapped =
        ek_expr_binary(m, EK_PRIM_ADD, pick, ek_expr_size(m, n->type->extents[along]));
    const ek_expr *negative = ek_expr_binary(m, EK_PRIM_LT, pick, ek_expr_number(m, EK_I64, 0));
    to[along] = ek_dtype_is(picks->dtype, EK_CLASS_SIGNED)
                    ? ek_expr_select(m, negative, wrapped, pick)
                    : pick;

    const ek_expr *inside = ek_subscripts_check(m, n->type, to), *value = read_input(f, 2, from);
    if (ek_node_bool(n, "add"))
        value = ek_expr_binary(m, EK_PRIM_ADD, ek_flat_value(f, n->in[0], to, inside), value);
    sweep->order = EK_ORDER_SERIAL;
    store_result(f, sweep, to, inside, value);
}

static void sweep_scan(ek_flattener *f, const ek_node *n, ek_sweep *sweep)
{
    const ek_expr *at[EK_MAX_RANK];
    int along = (int)ek_node_int(n, "axis");

    add_rows(f, n->type, along, at);
    at[along] = add_axis(f, &sweep->axes, n->type->extents[along]);
    sweep->order = EK_ORDER_SERIAL;
    EK_PUSH(&f->m->arena, &sweep->reductions, (ek_reduction){0, EK_PRIM_ADD, read_input(f, 0, at)});
    f->k->reduction_count = 1;
    store_result(f, sweep, at, ek_expr_bool(f->m, true), ek_expr_reduced(f->m, n->type->dtype, 0));
}

static void sweep_sort(ek_flattener *f, const ek_node *n, ek_sweep *sweep)
{
    const ek_expr *at[EK_MAX_RANK];
    int along = (int)ek_node_int(n, "axis");

    add_rows(f, n->type, along, at);

    /* The axis stays even if its extent is 1: it is what gets stored. */
    const ek_size *index =
        ek_size_index(f->m->cx, (int)f->k->rows.count, n->in[0]->type->extents[along]);
    at[along] = ek_expr_size(f->m, index);
    sweep->axes = ek_axes_of(f->m, &index, 1);
    sweep->order = EK_ORDER_RANKED;
    sweep->keep = n->type->extents[along];
    store_result(f, sweep, at, ek_expr_bool(f->m, true), read_input(f, 0, at));
}

/* It computes nothing, and only names its buffers: the sent one, then the received one. */
static void sweep_collective(ek_flattener *f, const ek_node *n, ek_sweep *sweep)
{
    (void)sweep;
    ek_flat_buffer(f, n->in[0]);

    int received = ek_flat_buffer(f, f->k->anchor);
    f->k->buffers.items[received].written = true;
}

void ek_sweeps_of_special(ek_flattener *f)
{
    static void (*const makers[])(ek_flattener *, const ek_node *, ek_sweep *) = {
        [EK_OP_STORE] = sweep_store,
        [EK_OP_SCATTER] = sweep_scatter,
        [EK_OP_SCAN] = sweep_scan,
        [EK_OP_SORT] = sweep_sort,
        [EK_OP_COLLECTIVE] = sweep_collective,
    };
    ek_sweep sweep = {.axes = ek_axes_of(f->m, NULL, 0)};

    makers[f->k->anchor->op->kind](f, f->k->anchor, &sweep);
    EK_PUSH(&f->m->arena, &f->k->sweeps, sweep);
}
