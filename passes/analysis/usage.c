/* Who reads, updates and returns each node, and which nodes are known at build time. */
#include "passes/analysis/concatenation.h"

/* What folding a constant may cost in any case, and what it may cost for each byte that it reads.
 */
enum { FREE_BYTES = 1 << 16, FREE_STEPS = 1 << 22, STEPS_PER_BYTE = 8 };

static bool may_hold_codes(ek_dtype dtype)
{
    return dtype != EK_BOOL &&
           ek_dtype_bytes(dtype) <= (ek_dtype_is(dtype, EK_CLASS_FLOAT) ? 1 : 4);
}

/* Folding must not undo a quantised weight, nor leave the evaluator a product of large ones. */
static bool is_worth_folding(ek_context *cx, const ek_usage *usage, const ek_node *n)
{
    const ek_size *steps = n->indices ? ek_points_of(cx, n, ek_indices_below(n->index_count))
                                      : ek_type_elements(cx, n->type);
    double read = 0, allowance = FREE_BYTES;

    /* Integers may be packed codes, which `w & 15` and `w >> 4` would each store in full. */
    for (int i = 0; i < n->in_count; i++) {
        const ek_node *source = n->in[i];
        size_t shares =
            ek_dtype_is(source->type->dtype, EK_CLASS_FLOAT) ? 1 : usage[source->id].readers.count;

        read += (double)ek_type_bytes(cx, source->type)->range.high / (double)shares;
        if (may_hold_codes(source->type->dtype))
            allowance = 0; /* quantised, however small */
    }
    return (double)ek_type_bytes(cx, n->type)->range.high <= allowance + 1.25 * read &&
           (double)steps->range.high <= FREE_STEPS + STEPS_PER_BYTE * read;
}

static bool is_constant(ek_module *m, const ek_usage *usage, const ek_node *n)
{
    ek_table dims = {0};

    if (ek_is_leaf(n))
        return n->op->kind == EK_OP_WEIGHT;
    if (n->in_count == 0 || ek_is_update(n) || n->op->collective || usage[n->id].update ||
        usage[n->id].is_result || (ek_is_reduction(n) && ek_pin_of(n)))
        return false;
    for (int i = 0; i < n->in_count; i++)
        if (!usage[n->in[i]->id].is_constant)
            return false;
    /* Constants are stored row-major, and a rewrite after its layout may have made it cheap. */
    if (ek_notes_find(n->notes, "layout"))
        return false;
    ek_node_mark_dims(&m->cx->scratch, n, &dims);
    return ek_module_marked_dims(&m->cx->scratch, m, &dims).count == 0 &&
           is_worth_folding(m->cx, usage, n);
}

static bool is_decoded(const ek_usage *usage, const ek_node *n)
{
    bool decoded = n->in_count > 0 && ek_is_map(n);

    for (int i = 0; i < n->in_count; i++)
        decoded &= usage[n->in[i]->id].is_decoded;
    return decoded || usage[n->id].is_constant;
}

/* The owner of `n` is known by now, since it comes later. */
static void place_parts(ek_context *cx, ek_usage *usage, const ek_node *n)
{
    const ek_usage *own = &usage[n->id];
    ek_concatenation c;

    if (!ek_concatenation_find(cx, n, &c) || !ek_parts_fit(usage, n, &c))
        return;
    EK_EACH (part, &c.parts) {
        ek_usage *use = &usage[part->node->id];
        const ek_size *start = ek_size_mul(cx, part->start, ek_stride_of(cx, own->owner, c.axis));

        use->whole = n;
        use->owner = own->owner;
        use->start = own->whole ? ek_size_add(cx, own->start, start) : start;
    }
}

ek_usage *ek_usage_find(ek_graph *g)
{
    ek_context *cx = g->m->cx;
    ek_usage *usage = EK_NEW(&cx->scratch, ek_usage, ek_graph_number(g));

    EK_EACH (port, &g->inputs)
        usage[port->node->id].is_inout = port->inout;
    EK_EACH (port, &g->results)
        usage[port->node->id].is_result = true;
    EK_EACH_NODE (n, g) {
        usage[n->id].owner = ek_is_update(n) ? usage[n->in[0]->id].owner : n;
        if (ek_is_update(n) && !usage[n->in[0]->id].update)
            usage[n->in[0]->id].update = n;
        for (int i = 0; i < n->in_count; i++)
            EK_PUSH(&cx->scratch, &usage[n->in[i]->id].readers, n);
        if (ek_is_collective(n))
            usage[n->in[0]->id].is_sent = true;
        EK_EACH (earlier, &n->after)
            usage[(*earlier)->id].is_awaited = true;
    }
    EK_EACH_NODE (n, g) {
        usage[n->id].is_constant = is_constant(g->m, usage, n);
        usage[n->id].is_decoded = is_decoded(usage, n);
    }
    for (ek_node *n = g->last; n; n = n->prev) {
        usage[n->id].latest = usage[n->id].update ? usage[usage[n->id].update->id].latest : n;
        if (ek_is_joined(n))
            place_parts(cx, usage, n);
    }
    return usage;
}

bool ek_may_overwrite(const ek_usage *usage, const ek_node *update)
{
    const ek_node *old = update->in[0];
    const ek_usage *use = &usage[old->id];
    size_t count = use->readers.count;

    return (!ek_is_leaf(old) || use->is_inout) && !use->is_result &&
           use->readers.items[count - 1] == update &&
           (count == 1 || use->readers.items[count - 2] != update);
}

bool ek_may_choose_layout(const ek_usage *usage, const ek_node *n)
{
    const ek_usage *use = &usage[n->id];

    return n->op->kind == EK_OP_INDEX && !use->is_constant && !use->is_result && !use->update &&
           !use->is_sent;
}

ek_status ek_groups_find(ek_graph *g, ek_groups *groups)
{
    ek_arena *scratch = &g->m->cx->scratch;
    size_t limit = ek_graph_number(g);

    *groups = (ek_groups){0};
    EK_EACH_NODE (n, g) {
        int64_t kernel = ek_kernel_of(n);
        if (kernel < 0)
            continue;
        if ((size_t)kernel >= limit)
            return ek_error(g->m->cx, n->loc,
                            "the kernel number of '%s' is not below %zu, the count of nodes",
                            n->name, limit);
        while (groups->count <= (size_t)kernel)
            EK_PUSH(scratch, groups, (ek_nodes){0});
        EK_PUSH(scratch, &groups->items[kernel], n);
    }
    return EK_OK;
}
