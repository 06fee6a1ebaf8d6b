/* The `memory` pass: places intermediates and solver workspace in one arena. */
#include "passes/analysis/analysis.h"
#include "passes/manager/pass.h"
#include "passes/schedule/edges.h"
#include "passes/schedule/tenancy.h"
#include "passes/solvers/variants.h"

/* Where a block's offset is noted. */
typedef struct tenant {
    ek_node *node;
    const char *note;
} tenant;

typedef struct demand {
    ek_concurrency concurrency;
    EK_LIST(ek_tenancy) tenancies;
    EK_LIST(tenant) tenants;
    ek_task_lists users; /* by the id of a buffer's owner */
    bool *is_placed;     /* likewise */
} demand;

static void add_block(ek_context *cx, demand *d, tenant who, const ek_size *bytes, ek_tasks users)
{
    EK_PUSH(&cx->scratch, &d->tenancies, ek_tenancy_of(&d->concurrency, bytes, users));
    EK_PUSH(&cx->scratch, &d->tenants, who);
}

static ek_status add_blocks(const ek_kernel *k, const ek_target *target, demand *d)
{
    ek_context *cx = k->m->cx;
    ek_task step = (ek_task)ek_kernel_of(k->anchor);
    const ek_size *workspace = NULL;
    ek_variants variants;

    EK_EACH (buffer, &k->buffers) {
        ek_node *owner = buffer->owner;

        if (!buffer->written || d->is_placed[owner->id])
            continue;
        d->is_placed[owner->id] = true;

        ek_tasks users = ek_task_list(&d->users, owner->id);
        if (users.count)
            add_block(cx, d, (tenant){owner, "arena"}, ek_type_bytes(cx, owner->type), users);
    }
    EK_TRY(ek_variants_read(k, target, &variants));
    for (size_t i = 0; i < variants.count; i++) {
        const ek_size *own = variants.items[i].solution.workspace;
        if (own)
            workspace = workspace ? ek_size_max(cx, workspace, own) : own;
    }
    if (workspace)
        add_block(cx, d, (tenant){k->anchor, "workspace"}, workspace, (ek_tasks){&step, 1});
    return EK_OK;
}

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    ek_module *m = g->m;
    ek_kernels kernels;
    demand d = {.users = ek_buffer_users(g, ek_kernel_count(g)),
                .is_placed = EK_NEW(&m->cx->scratch, bool, ek_graph_number(g))};

    EK_TRY(ek_kernels_build(g, options->target, &kernels));
    EK_TRY(ek_concurrency_read(&m->cx->scratch, g, options->target, &d.concurrency));
    EK_EACH (k, &kernels)
        EK_TRY(add_blocks(*k, options->target, &d));

    const ek_size *total =
        ek_tenancies_place(m->cx, d.tenancies.items, d.tenancies.count, EK_BLOCK_ALIGNMENT);
    if (total->kind == EK_SIZE_UNKNOWN)
        return ek_error(m->cx, g->loc,
                        "the intermediates of '%s' need 2^63 bytes or more, the limit on sizes",
                        g->name);
    for (size_t i = 0; i < d.tenancies.count; i++) {
        ek_attr offset = ek_attr_of_size(m, d.tenancies.items[i].block.offset);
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
