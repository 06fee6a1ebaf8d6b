/* Makes a kernel of each group of statements that `fuse` noted. */
#include "passes/kernel/attention.h"

typedef struct group_builder {
    ek_flattener f;
    ek_alignment *alignments;            /* by id */
    const ek_size *row_at[EK_MAX_RANK];  /* by the anchor's axis */
    EK_LIST(ek_sweep) storing;           /* these follow every reduction's sweep */
    const ek_attention_match *attention; /* or NULL */
} group_builder;

static bool is_stored(const ek_flattener *f, const ek_node *n)
{
    const ek_usage *use = &f->usage[n->id];
    bool escapes = use->is_result || use->update || use->readers.count == 0;

    EK_EACH (reader, &use->readers)
        escapes |= ek_kernel_of(*reader) != f->number;
    return escapes;
}

/* Sets the indices of an aligned statement: its rows', and new axes for `swept`. */
static ek_sweep place(group_builder *b, const ek_node *n, uint64_t swept, const ek_size **at)
{
    const ek_alignment *alignment = &b->alignments[n->id];
    ek_sweep sweep = {.axes = ek_axes_of(b->f.m, NULL, 0)};

    for (int index = 0; index < n->index_count; index++)
        at[index] = ek_size_constant(b->f.m->cx, 0);
    for (int row = 0; row < alignment->anchor->rank; row++)
        if (alignment->axis_of_row[row] >= 0)
            at[alignment->axis_of_row[row]] = b->row_at[row];
    EK_EACH_INDEX (index, swept)
        at[index] = ek_axes_add(b->f.k, &sweep.axes, n->indices[index].extent);
    return sweep;
}

static void add_reduction(group_builder *b, const ek_node *n)
{
    ek_flattener *f = &b->f;
    const ek_size *at[EK_MAX_INDICES] = {0};
    ek_sweep sweep = place(b, n, n->body->over, at);
    const ek_expr *value = ek_flat_body(f, n, n->body->args[0], at, ek_expr_bool(f->m, true));

    EK_PUSH(&f->m->arena, &sweep.reductions,
            (ek_reduction){f->k->reduction_count, n->body->prim, value});
    EK_PUSH(&f->m->arena, &f->k->sweeps, sweep);
    f->reductions[f->k->reduction_count++] = n;
}

static bool same_axes(const ek_axes *a, const ek_axes *b)
{
    bool same = a->count == b->count;

    for (size_t i = 0; same && i < a->count; i++)
        same = a->items[i] == b->items[i];
    return same;
}

static void add_store(group_builder *b, ek_node *n)
{
    ek_flattener *f = &b->f;
    const ek_size *at[EK_MAX_INDICES] = {0};
    const ek_expr *subscripts[EK_MAX_RANK], *always = ek_expr_bool(f->m, true);
    ek_sweep own = place(b, n, b->alignments[n->id].inner, at);
    size_t shared = 0;

    for (int axis = 0; axis < n->rank; axis++)
        subscripts[axis] = ek_expr_size(f->m, at[axis]);
    ek_store store = {.condition = always, .value = ek_flat_value(f, n, subscripts, always)};
    store.buffer = ek_flat_buffer(f, n);
    store.offset = ek_flat_offset(f, n, subscripts);
    f->k->buffers.items[store.buffer].written = true;

    while (shared < b->storing.count && !same_axes(&b->storing.items[shared].axes, &own.axes))
        shared++;
    if (shared == b->storing.count)
        EK_PUSH(&f->m->cx->scratch, &b->storing, own);
    EK_PUSH(&f->m->arena, &b->storing.items[shared].stores, store);
}

static ek_status refuse_member(const ek_kernel *k, const ek_node *n)
{
    return ek_error(k->m->cx, n->loc, "'%s' cannot be computed in the kernel of '%s'", n->name,
                    k->anchor->name);
}

static ek_status add_sweeps(group_builder *b)
{
    ek_flattener *f = &b->f;
    ek_kernel *k = f->k;
    const ek_node *anchor = k->anchor;

    if (anchor->op->kind != EK_OP_INDEX)
        ek_sweeps_of_special(f);
    for (int row = 0; row < anchor->rank; row++)
        b->row_at[row] = ek_axes_add(k, &k->rows, anchor->indices[row].extent);
    if (b->attention)
        ek_sweeps_of_attention(f, b->attention, b->row_at);

    EK_EACH (member, &k->nodes) {
        ek_node *n = *member;
        bool reads_aligned = false, aligned = n == anchor;

        for (int i = 0; i < n->in_count; i++)
            reads_aligned |= b->alignments[n->in[i]->id].anchor == anchor || n->in[i] == anchor;
        if (n == anchor ? n->op->kind != EK_OP_INDEX
                        : b->attention && ek_attention_hides(b->attention, n))
            continue;
        if (n == anchor)
            b->alignments[n->id] = ek_alignment_of_anchor(n);
        else if (reads_aligned)
            aligned = ek_align(k->m->cx, n, anchor, b->alignments, &b->alignments[n->id]);

        if (!aligned && (reads_aligned || !ek_is_map(n) || is_stored(f, n)))
            return refuse_member(k, n);
        if (ek_is_reduction(n) && k->reduction_count == EK_MAX_REDUCTIONS)
            return refuse_member(k, n);
        if (b->attention && aligned && n != anchor &&
            (ek_is_reduction(n) || b->alignments[n->id].inner))
            return refuse_member(k, n);
        if (ek_is_reduction(n) && !b->attention)
            add_reduction(b, n);
        if (aligned && is_stored(f, n))
            add_store(b, n);
    }
    EK_EACH (sweep, &b->storing)
        EK_PUSH(&k->m->arena, &k->sweeps, *sweep);
    return f->not_inlinable ? refuse_member(k, f->not_inlinable) : EK_OK;
}

static ek_node *find_anchor(const ek_nodes *nodes)
{
    EK_EACH (n, nodes)
        if (!ek_is_map(*n))
            return *n;
    return nodes->items[nodes->count - 1];
}

/* The attention that starts at the group's first reduction, if all of it is in the group. */
static const ek_attention_match *find_attention(const ek_flattener *f, ek_node *first)
{
    ek_attention_match match;

    if (!ek_attention_find(f->m, f->usage, first, &match) ||
        ek_kernel_of(match.reductions[EK_ATTENTION_MIX]) != f->number ||
        (match.divider && ek_kernel_of(match.divider) != f->number))
        return NULL;
    EK_EACH (n, &match.inner)
        if (ek_kernel_of(*n) != f->number)
            return NULL;
    return EK_COPY(&f->m->cx->scratch, &match, 1);
}

static ek_status build_kernel(group_builder *b, const ek_graph *g, const ek_nodes *nodes,
                              ek_kernel **built)
{
    ek_module *m = b->f.m;
    ek_kernel *k = EK_NEW(&m->arena, ek_kernel, 1);

    *k = (ek_kernel){
        .m = m, .anchor = find_anchor(nodes), .rows = ek_axes_of(m, NULL, 0), .unpacked = k};
    k->nodes =
        (ek_nodes){EK_COPY(&m->arena, nodes->items, nodes->count), nodes->count, nodes->count};
    b->f.number = ek_kernel_of(k->anchor);
    b->attention = find_attention(&b->f, k->anchor);
    if (b->attention)
        k->anchor = b->attention->reductions[EK_ATTENTION_MIX];
    k->name = k->anchor->name;
    if (ek_is_collective(k->anchor) && nodes->count > 1)
        return refuse_member(k, nodes->items[nodes->items[0] == k->anchor]);
    if (nodes->count > EK_MAX_NESTING)
        return refuse_member(k, nodes->items[EK_MAX_NESTING]);
    b->f.k = *built = k;
    EK_TRY(add_sweeps(b));
    ek_slices_apply(&b->f);
    if (b->f.aligned_arguments)
        ek_kernel_align_dims(k, g);
    ek_kernel_tidy_axes(k);
    ek_kernel_find_contraction(k);
    if (b->attention)
        ek_kernel_read_attention(k, b->attention);
    ek_kernel_measure(k);
    return ek_kernel_apply_packing(built);
}

static void drop_joined(ek_nodes *nodes)
{
    size_t kept = 0;

    EK_EACH (n, nodes)
        if (!ek_is_joined(*n))
            nodes->items[kept++] = *n;
    nodes->count = kept;
}

ek_status ek_kernels_build(ek_graph *g, const ek_target *target, ek_kernels *kernels)
{
    ek_module *m = g->m;
    const ek_usage *usage = ek_usage_find(g);
    ek_alignment *alignments = EK_NEW(&m->cx->scratch, ek_alignment, ek_graph_number(g));
    ek_groups groups;

    *kernels = (ek_kernels){0};
    if (!target || target->machine == EK_MACHINE_REFERENCE)
        return ek_fail(m->cx, EK_MISUSE, EK_NOWHERE, "kernels need a CPU or a GPU as their target");
    EK_TRY(ek_groups_find(g, &groups));
    EK_EACH (nodes, &groups) {
        group_builder b = {
            .f = {.m = m, .usage = usage, .aligned_arguments = target->machine != EK_MACHINE_CPU},
            .alignments = alignments};
        ek_kernel *k;
        drop_joined(nodes);
        if (nodes->count == 0)
            continue;

        ek_arena mark = ek_arena_mark(&m->cx->scratch);
        EK_TRY(build_kernel(&b, g, nodes, &k));
        ek_arena_rewind(&m->cx->scratch, mark);
        EK_PUSH(&m->arena, kernels, k);
    }
    return EK_OK;
}
