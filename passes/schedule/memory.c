/* The `memory` pass: places intermediates and solver workspace in one arena. */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"
#include "passes/plan/plan.h"
#include "passes/schedule/allocator.h"

/* Where a block's offset is noted. */
typedef struct tenant {
    ek_node *node;
    const char *note;
} tenant;

typedef struct demand {
    EK_LIST(ek_block) blocks;
    EK_LIST(tenant) tenants;
} demand;

/* By the graph's data edges: the last kernel to touch the buffer. False if the caller holds it. */
static bool find_last_use(const ek_usage *usage, const ek_node *n, size_t *last)
{
    for (; n; n = usage[n->id].update) {
        if (usage[n->id].is_result)
            return false;
        EK_EACH (reader, &usage[n->id].readers)
            *last = EK_MAX(*last, (size_t)ek_kernel_of(*reader));
    }
    return true;
}

static void add_block(ek_context *cx, demand *d, tenant who, const ek_size *bytes, size_t first,
                      size_t last)
{
    EK_PUSH(&cx->scratch, &d->blocks, (ek_block){.bytes = bytes, .first = first, .last = last});
    EK_PUSH(&cx->scratch, &d->tenants, who);
}

static ek_status add_blocks(const ek_kernel *k, const ek_target *target, const ek_usage *usage,
                            demand *d)
{
    ek_context *cx = k->m->cx;
    size_t step = (size_t)ek_kernel_of(k->anchor);
    const ek_size *workspace = NULL;
    ek_variants variants;

    EK_EACH (buffer, &k->buffers) {
        size_t last = step;
        if (buffer->written && buffer->node == buffer->owner &&
            find_last_use(usage, buffer->node, &last))
            add_block(cx, d, (tenant){buffer->node, "arena"}, ek_type_bytes(cx, buffer->node->type),
                      step, last);
    }
    EK_TRY(ek_variants_read(k, target, &variants));
    for (size_t i = 0; i < variants.count; i++) {
        const ek_size *own = variants.items[i].solution.workspace;
        if (own)
            workspace = workspace ? ek_size_max(cx, workspace, own) : own;
    }
    if (workspace)
        add_block(cx, d, (tenant){k->anchor, "workspace"}, workspace, step, step);
    return EK_OK;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_module *m = g->m;
    const ek_usage *usage = ek_usage_find(g);
    ek_kernels kernels;
    demand d = {0};

    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_EACH (k, &kernels)
        EK_TRY(add_blocks(*k, options->target, usage, &d));

    const ek_size *total =
        ek_blocks_place(m->cx, d.blocks.items, d.blocks.count, EK_BLOCK_ALIGNMENT);
    if (total->kind == EK_SIZE_UNKNOWN)
        return ek_error(m->cx, g->loc,
                        "the intermediates of '%s' need 2^63 bytes or more, the limit on sizes",
                        g->name);
    for (size_t i = 0; i < d.blocks.count; i++) {
        ek_attr offset = ek_attr_of_size(m, d.blocks.items[i].offset);
        ek_notes_set(m, &d.tenants.items[i].node->notes, d.tenants.items[i].note, &offset, 1);
    }

    ek_attr bytes = ek_attr_of_size(m, total);
    ek_notes_set(m, &g->notes, "arena", &bytes, 1);
    return EK_OK;
}

const ek_pass ek_pass_memory = {
    .name = "memory",
    .summary = "place intermediates and solver workspace in one arena",
    .needs = EK_UP_TO(EK_IS_PACKED),
    .makes = EK_HAS_MEMORY,
    .run = run,
};
