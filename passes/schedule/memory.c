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

/* Of a buffer, by the id of its owner. */
typedef struct life {
    size_t last;     /* the last kernel to touch it */
    bool has_a_home; /* the caller holds it, or it has its block already */
} life;

static life *find_lives(ek_graph *g)
{
    const ek_usage *usage = ek_usage_find(g);
    life *lives = EK_NEW(&g->m->cx->scratch, life, ek_graph_number(g));

    EK_EACH_NODE (n, g) {
        life *own = &lives[usage[n->id].owner->id];

        own->has_a_home |= usage[n->id].is_result || ek_is_leaf(n);
        EK_EACH (reader, &usage[n->id].readers)
            own->last = EK_MAX(own->last, (size_t)ek_kernel_of(*reader));
    }
    return lives;
}

static void add_block(ek_context *cx, demand *d, tenant who, const ek_size *bytes, size_t first,
                      size_t last)
{
    EK_PUSH(&cx->scratch, &d->blocks, (ek_block){.bytes = bytes, .first = first, .last = last});
    EK_PUSH(&cx->scratch, &d->tenants, who);
}

static ek_status add_blocks(const ek_kernel *k, const ek_target *target, life *lives, demand *d)
{
    ek_context *cx = k->m->cx;
    size_t step = (size_t)ek_kernel_of(k->anchor);
    const ek_size *workspace = NULL;
    ek_variants variants;

    EK_EACH (buffer, &k->buffers) {
        ek_node *owner = buffer->owner;

        if (!buffer->written || lives[owner->id].has_a_home)
            continue;
        lives[owner->id].has_a_home = true;
        add_block(cx, d, (tenant){owner, "arena"}, ek_type_bytes(cx, owner->type), step,
                  EK_MAX(step, lives[owner->id].last));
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
    life *lives = find_lives(g);
    ek_kernels kernels;
    demand d = {0};

    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_EACH (k, &kernels)
        EK_TRY(add_blocks(*k, options->target, lives, &d));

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
