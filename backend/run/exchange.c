/* A runner's collectives go through the host's memory. */
#include "backend/run/exchange.h"

#include "ir/eval/elements.h"
#include "ir/eval/ranks.h"
#include "passes/solvers/collective.h"

/* The buffer itself if the host can reach it, or else room for a copy. */
static ek_tensor *view(const ek_execution *x, const ek_step *step, int which, ek_arena *arena)
{
    const ek_type *type = step->kernel->buffers.items[which].node->type;

    if (!x->executable->device->kind->is_mapped)
        return ek_tensor_new(arena, type, x->binding);

    ek_tensor tensor = ek_tensor_describe(type, x->binding);
    tensor.data = ek_execution_address(x, &step->places[which]);
    return EK_COPY(arena, &tensor, 1);
}

static ek_status call_handler(const ek_executable *executable, ek_collective collective,
                              const void *sent, void *received, int64_t count, ek_dtype dtype)
{
    const ek_link *link = executable->link;
    ek_status status = link->exchange(collective, sent, received, count, dtype, link->user);

    if (status == EK_OK)
        return EK_OK;
    return ek_fail(executable->device->arena->cx, status, EK_NOWHERE, "%s failed on rank %zu",
                   ek_collective_name(collective), link->rank);
}

/* A handler is spared the narrow sums that only a GPU's plan has. */
static ek_status send_away(const ek_execution *x, const ek_node *n, const ek_tensor *sent,
                           ek_tensor *received)
{
    const ek_module *m = x->executable->code->plan->graph->m;
    int64_t count = ek_size_evaluate(ek_collective_count(m, n), x->binding);
    ek_tensor *wide = received;

    if (ek_collective_sums(n->op->collective) && ek_dtype_bytes(sent->dtype) < 4) {
        sent = ek_tensor_cast(x->passing, sent,
                              ek_dtype_is(sent->dtype, EK_CLASS_FLOAT) ? EK_F32 : EK_I32);
        wide = ek_tensor_like(x->passing, received, sent->dtype);
    }
    EK_TRY(
        call_handler(x->executable, n->op->collective, sent->data, wide->data, count, sent->dtype));
    if (wide != received)
        ek_elements_copy(received, 0, wide, 0, ek_tensor_elements(wide));
    return EK_OK;
}

ek_status ek_execution_exchange(const ek_execution *x, const ek_step *step)
{
    ek_device *device = x->executable->device;
    const ek_node *n = step->kernel->anchor;
    EK_LIST(const ek_tensor *) sent = {0};
    size_t rank = 0;

    ek_arena_release(x->passing);
    for (const ek_execution *each = x; each; each = each->next_rank) {
        ek_tensor *own = view(each, step, EK_SENT, x->passing);

        if (!ek_tensor_elements(own))
            return EK_OK;
        if (!device->kind->is_mapped)
            EK_TRY(ek_execution_read(each, &step->places[EK_SENT], own));
        EK_PUSH(x->passing, &sent, own);
    }
    for (const ek_execution *each = x; each; each = each->next_rank) {
        ek_tensor *received = view(each, step, EK_RECEIVED, x->passing);

        if (x->executable->link)
            EK_TRY(send_away(x, n, sent.items[0], received));
        else
            ek_tensors_exchange(n->op->collective, sent.items, sent.count, rank++, received);
        if (!device->kind->is_mapped)
            EK_TRY(ek_device_upload(device, ek_execution_address(each, &step->places[EK_RECEIVED]),
                                    received->data, ek_tensor_bytes(received)));
    }
    return EK_OK;
}

ek_status ek_execution_agree(const ek_execution *x, bool *wish)
{
    int32_t objects = !*wish, objections = objects;

    if (x->executable->link)
        EK_TRY(call_handler(x->executable, EK_ALL_REDUCE, &objects, &objections, 1, EK_I32));
    *wish = objections == 0;
    return EK_OK;
}
