/* Makes up a kernel's operands, so that it can run apart from its graph. */
#include "backend/tuning/operands.h"

#include <math.h>

static ek_status upload(const ek_operands *o, const ek_tensor *tensor, void **memory)
{
    if (!*memory)
        EK_TRY(ek_device_allocate(o->device, o->arena, ek_tensor_bytes(tensor), memory));
    return ek_device_upload(o->device, *memory, tensor->data, ek_tensor_bytes(tensor));
}

/* From seeded weights, so that every packing of one holds the same values. */
static ek_status place_constant(ek_operands *o, ek_node *node, void **memory)
{
    ek_arena *spare = ek_arena_child(o->arena);
    ek_evaluation how = ek_supply_evaluation(&o->supply, NULL);
    ek_tensor *value;

    EK_TRY(ek_evaluate(o->kernel->m, &how, &node, 1, spare, &value));
    EK_TRY(upload(o, value, memory));
    ek_arena_release(spare);
    return EK_OK;
}

static ek_tensor *seed(const ek_operands *o, size_t slot, ek_arena *arena)
{
    return ek_random_tensor(o->supply.random, o->kernel->buffers.items[slot].owner, &o->binding,
                            arena);
}

static ek_status place_input(ek_operands *o, size_t slot, bool positive)
{
    ek_arena *spare = ek_arena_child(o->arena);
    ek_tensor *t = seed(o, slot, spare);

    if (positive && ek_dtype_is(t->dtype, EK_CLASS_FLOAT))
        for (int64_t i = 0, count = ek_tensor_elements(t); i < count; i++)
            ek_scalar_store(t->data, i, t->dtype,
                            (ek_scalar){.f = fabs(ek_scalar_load(t->data, i, t->dtype).f)});
    EK_TRY(upload(o, t, &o->memory[slot]));
    ek_arena_release(spare);
    return EK_OK;
}

/* An element that a candidate fails to write keeps its seeded value, and so shows. */
static ek_status place_result(ek_operands *o, size_t slot)
{
    ek_tensor *before = seed(o, slot, o->arena);

    EK_TRY(upload(o, before, &o->memory[slot]));
    EK_PUSH(o->arena, &o->results,
            (ek_written){o->memory[slot], before, ek_tensor_like(o->arena, before, before->dtype),
                         ek_tensor_like(o->arena, before, before->dtype)});
    return EK_OK;
}

static ek_status choose_dims(ek_operands *o, const ek_graph *g)
{
    o->dims = ek_dims_start(o->arena, g);

    int64_t *wishes = EK_NEW(o->arena, int64_t, o->dims.dims.count);
    for (size_t i = 0; i < o->dims.dims.count; i++)
        wishes[i] = (int64_t)ek_size_typical(o->dims.dims.items[i]);
    if (!ek_dims_choose(&o->dims, wishes))
        return ek_dims_refuse_choice(g);
    o->binding = ek_dims_binding(&o->dims);
    return EK_OK;
}

ek_status ek_operands_create(ek_arena *arena, ek_device *device, ek_graph *g, const ek_kernel *k,
                             ek_operands **operands)
{
    ek_operands *o = *operands = EK_NEW(arena, ek_operands, 1);

    *o = (ek_operands){arena, device, k, .supply = {.random = EK_NEW(arena, ek_random, 1)},
                       .memory = EK_NEW(arena, void *, k->buffers.count)};
    o->supply.random->arena = arena;
    ek_random_study(o->supply.random, g);
    EK_TRY(choose_dims(o, g));
    for (size_t slot = 0; slot < k->buffers.count; slot++)
        if (k->buffers.items[slot].written)
            EK_TRY(place_result(o, slot));
        else if (!k->buffers.items[slot].constant)
            EK_TRY(place_input(o, slot, false));
    return EK_OK;
}

ek_status ek_operands_make_positive(ek_operands *o)
{
    for (size_t slot = 0; slot < o->kernel->buffers.count; slot++)
        if (!o->kernel->buffers.items[slot].written && !o->kernel->buffers.items[slot].constant)
            EK_TRY(place_input(o, slot, true));
    return EK_OK;
}

/* Where the memory of a buffer is kept: with the others that are packed alike, if it is packed. */
static void **home_of(ek_operands *o, const ek_kernel *k, size_t slot)
{
    for (int side = 0; k->contraction && side < 2; side++) {
        const ek_operand *operand = side ? &k->contraction->rhs : &k->contraction->lhs;
        const ek_packing *p = &operand->packing;
        bool is_packed =
            p->word ? k->buffers.items[slot].constant : (size_t)operand->packed_buffer == slot;

        int transform = (size_t)operand->transformed_buffer == slot ? p->winograd : 0;

        if (!p->panel || !(is_packed || transform))
            continue;

        const char *key = ek_arena_format(o->arena, "%d %zu %d %d %d %d %d", side, slot, p->panel,
                                          p->depth, (int)p->dtype, p->word, transform);
        if (!ek_names_find(&o->packed, key))
            ek_names_put(o->arena, &o->packed, key, (const void *)EK_NEW(o->arena, void *, 1));
        return (void **)ek_names_find(&o->packed, key);
    }
    return &o->memory[slot];
}

ek_status ek_operands_bind(ek_operands *o, const ek_step *step, ek_slot **slots)
{
    const ek_kernel *k = step->kernel;
    ek_slot *at = *slots = EK_NEW(o->arena, ek_slot, step->place_count + k->dims.count);

    for (size_t slot = 0; slot < k->buffers.count; slot++) {
        void **home = home_of(o, k, slot);

        if (!*home && k->buffers.items[slot].constant)
            EK_TRY(place_constant(o, k->buffers.items[slot].node, home));
        at++->pointer = *home;
    }
    if (step->solution.workspace) {
        size_t bytes = (size_t)ek_size_evaluate(step->solution.workspace, &o->binding);

        if (bytes > o->workspace_bytes)
            EK_TRY(ek_device_allocate(o->device, o->arena, bytes, &o->workspace));
        o->workspace_bytes = EK_MAX(o->workspace_bytes, bytes);
        at++->pointer = o->workspace;
    }
    EK_EACH (dim, &k->dims)
        at++->dim = ek_size_evaluate(*dim, &o->binding);
    return EK_OK;
}

ek_status ek_operands_reset(const ek_operands *o)
{
    EK_EACH (r, &o->results)
        EK_TRY(ek_device_upload(o->device, r->memory, r->before->data, ek_tensor_bytes(r->before)));
    return EK_OK;
}

ek_status ek_operands_fetch(const ek_operands *o)
{
    EK_EACH (r, &o->results)
        EK_TRY(ek_device_download(o->device, r->found->data, r->memory, ek_tensor_bytes(r->found)));
    return EK_OK;
}
