/* Inlines statements into expressions over buffers. */
#include "passes/kernel/internal.h"

int ek_flat_buffer(ek_flattener *f, ek_node *n)
{
    ek_context *cx = f->m->cx;
    ek_node *owner = f->usage[n->id].owner;
    const ek_node *key = f->usage[n->id].whole ? n : owner;
    int *slot = ek_pointers_find(&f->buffers, key);

    if (!slot) {
        slot = EK_NEW(&cx->scratch, int, 1);
        *slot = (int)f->k->buffers.count;
        ek_pointers_put(&cx->scratch, &f->buffers, key, slot);

        const ek_node *last = f->usage[n->id].latest;
        bool is_callers = owner->op->kind == EK_OP_INPUT || f->usage[last->id].is_result;
        EK_PUSH(&f->m->arena, &f->k->buffers,
                (ek_buffer){.node = n,
                            .owner = owner,
                            .dtype = n->type->dtype,
                            .start = ek_size_constant(cx, 0),
                            .elements = ek_type_elements(cx, n->type),
                            .constant = f->usage[n->id].is_constant,
                            .alignment = is_callers && !f->aligned_arguments
                                             ? ek_dtype_bytes(n->type->dtype)
                                             : EK_BASE_ALIGNMENT});
    }
    return *slot;
}

const ek_expr *ek_flat_offset(ek_flattener *f, const ek_node *n, const ek_expr *const *subscripts)
{
    ek_module *m = f->m;
    const ek_size *stride = ek_size_constant(m->cx, 1), *known = ek_size_constant(m->cx, 0);
    const ek_expr *from_data = NULL;
    int order[EK_MAX_RANK];

    ek_slices_note(f, n, subscripts);
    ek_layout_get(n, order);
    if (f->usage[n->id].whole) {
        known = f->usage[n->id].start;
        n = f->usage[n->id].owner;
    }
    for (int i = n->type->rank - 1; i >= 0; i--) {
        const ek_expr *subscript = subscripts[order[i]];
        const ek_size *size = ek_expr_as_size(m->cx, subscript);
        const ek_size *sum =
            size ? ek_size_add(m->cx, known, ek_size_mul(m->cx, size, stride)) : NULL;

        if (sum && sum->kind != EK_SIZE_UNKNOWN) {
            known = sum;
        } else {
            const ek_expr *step =
                ek_expr_binary(m, EK_PRIM_MUL, subscript, ek_expr_size(m, stride));
            from_data = from_data ? ek_expr_binary(m, EK_PRIM_ADD, from_data, step) : step;
        }
        stride = ek_size_mul(m->cx, stride, n->type->extents[order[i]]);
    }
    if (from_data && ek_size_is(known, 0))
        return from_data;
    return from_data ? ek_expr_binary(m, EK_PRIM_ADD, from_data, ek_expr_size(m, known))
                     : ek_expr_size(m, known);
}

typedef struct instance {
    ek_flattener *f;
    const ek_node *n;
    const ek_size *const *at;
    const ek_expr *condition;
} instance;

/*
 * The value that a guarded read selects, read with no guard, if only its axes of extent 1 need one;
 * else NULL. Interleaving by `concat` then loads each source once for neighbouring points.
 */
static const ek_expr *unguarded_value(const instance *in, ek_node *source,
                                      const ek_expr *const *subscripts)
{
    ek_module *m = in->f->m;
    const ek_expr *at[EK_MAX_RANK];

    for (int axis = 0; axis < source->type->rank; axis++)
        at[axis] = ek_size_is(source->type->extents[axis], 1)
                       ? ek_expr_size(m, ek_size_constant(m->cx, 0))
                       : subscripts[axis];
    return ek_subscripts_inside(m->cx, source->type, at)
               ? ek_flat_value(in->f, source, at, in->condition)
               : NULL;
}

static const ek_expr *flatten_part(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const instance *in = user;
    ek_module *m = in->f->m;

    if (e->kind == EK_EXPR_SIZE) {
        const ek_size *size = ek_size_substitute(m->cx, e->size, in->at);
        if (size->kind == EK_SIZE_UNKNOWN)
            in->f->not_inlinable = in->n;
        return ek_expr_size(m, size);
    }
    if (e->kind != EK_EXPR_READ)
        return NULL;

    ek_node *source = in->n->in[e->slot];
    if (!e->guarded)
        return ek_flat_value(in->f, source, args, in->condition);

    const ek_expr *inside = ek_subscripts_check(m, source->type, args),
                  *fallback = args[e->count - 1];
    const ek_expr *condition = ek_expr_binary(m, EK_PRIM_AND, in->condition, inside);
    const ek_expr *value = ek_flat_value(in->f, source, args, condition);
    const ek_expr *load = value;

    while (load->kind == EK_EXPR_CAST)
        load = load->args[0];
    /* An idle load gives 0 by itself. */
    if (load->kind == EK_EXPR_LOAD && fallback->kind == EK_EXPR_CONSTANT && fallback->value.u == 0)
        return value;

    const ek_expr *unguarded = unguarded_value(in, source, args);
    return ek_expr_select(m, inside, unguarded ? unguarded : value, fallback);
}

const ek_expr *ek_flat_body(ek_flattener *f, const ek_node *n, const ek_expr *part,
                            const ek_size *const *at, const ek_expr *condition)
{
    return ek_expr_rewrite(f->m, part, flatten_part, &(instance){f, n, at, condition});
}

static const ek_expr *inline_map(ek_flattener *f, const ek_node *n,
                                 const ek_expr *const *subscripts, const ek_expr *condition)
{
    ek_module *m = f->m;
    const ek_size *at[EK_MAX_INDICES] = {0};

    /* Interning makes a key of the node, the subscripts and the condition. */
    const ek_expr *key =
        ek_expr_read(m, n->type->dtype, (int)n->id, n->rank, subscripts, condition);
    const ek_expr *value = ek_pointers_find(&f->values, key);
    if (value)
        return value;

    for (int axis = 0; axis < n->rank; axis++) {
        at[axis] = ek_expr_as_size(m->cx, subscripts[axis]);
        if (!at[axis]) {
            f->not_inlinable = n;
            return ek_expr_number(m, n->type->dtype, 0);
        }
    }
    value = ek_flat_body(f, n, n->body, at, condition);
    ek_pointers_put(&m->cx->scratch, &f->values, key, value);
    return value;
}

const ek_expr *ek_flat_value(ek_flattener *f, ek_node *n, const ek_expr *const *subscripts,
                             const ek_expr *condition)
{
    for (int number = 0; number < f->k->reduction_count; number++)
        if (f->reductions[number] == n)
            return ek_expr_reduced(f->m, n->type->dtype, number);
    if (ek_kernel_of(n) == f->number && ek_is_map(n) && !ek_is_joined(n))
        return inline_map(f, n, subscripts, condition);
    return ek_expr_load(f->m, n->type->dtype, ek_flat_buffer(f, n),
                        ek_flat_offset(f, n, subscripts), condition);
}
