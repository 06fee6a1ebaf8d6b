/*
 * Packed operands. The `@pack` note says how; here it becomes a statement over the weight, which
 * the evaluator computes at build time, and a load from that in the kernel.
 */
#include "passes/kernel/codes.h"
#include "passes/kernel/internal.h"
#include "passes/kernel/winograd.h"

enum { LARGEST_STEP = 1 << 12 };

static const char *const side_names[] = {"lhs", "rhs"};

void ek_packing_note(ek_module *m, ek_node *anchor, const ek_packing *lhs, const ek_packing *rhs)
{
    ek_attr sides[3];
    size_t count = 0;

    for (int side = 0; side < 2; side++) {
        const ek_packing *packing = side ? rhs : lhs;
        ek_attr fields[] = {ek_attr_of_int(m, packing->panel), ek_attr_of_int(m, packing->depth),
                            ek_attr_of_string(m, ek_dtype_name(packing->dtype)),
                            ek_attr_of_int(m, packing->word)};
        if (packing->panel)
            sides[count++] = ek_attr_keyed(
                side_names[side], ek_attr_of_list(m, fields, EK_COUNT(fields) - !packing->word));
    }
    if (rhs->winograd)
        sides[count++] = ek_attr_keyed("winograd", ek_attr_of_int(m, rhs->winograd));
    if (count)
        ek_notes_set(m, &anchor->notes, "pack", sides, count);
}

static bool read_packing(const ek_attr *fields, ek_packing *packing)
{
    int64_t panel, depth, word = 0;
    bool has_word = fields->count == 4 && ek_attr_as_int(&fields->items[3], &word) && word > 0;

    if (fields->count != (has_word ? 4 : 3) || !ek_attr_as_int(&fields->items[0], &panel) ||
        !ek_attr_as_int(&fields->items[1], &depth) || !ek_attr_as_string(&fields->items[2]))
        return false;
    *packing = (ek_packing){.panel = (int)panel, .depth = (int)depth, .word = (int)word};
    return EK_MIN(panel, depth) > 0 && EK_MAX(EK_MAX(panel, depth), word) <= LARGEST_STEP &&
           ek_dtype_find(fields->items[2].string, &packing->dtype);
}

static void list_extents(const ek_axes *axes, const ek_size **extents)
{
    for (size_t i = 0; i < axes->count; i++)
        extents[i] = axes->items[i]->extent;
}

const ek_size *ek_axes_position(ek_context *cx, const ek_axes *axes)
{
    const ek_size *extents[EK_MAX_INDICES];

    list_extents(axes, extents);
    return ek_flatten(cx, (int)axes->count, extents, axes->items);
}

void ek_axes_place(ek_context *cx, const ek_axes *axes, const ek_size *position, const ek_size **by)
{
    const ek_size *extents[EK_MAX_INDICES], *at[EK_MAX_INDICES];

    list_extents(axes, extents);
    ek_unflatten(cx, (int)axes->count, extents, position, at);
    for (size_t i = 0; i < axes->count; i++)
        by[axes->items[i]->value] = at[i];
}

/* Whether the axes step through `offset` as one axis would. */
static bool act_as_one(ek_context *cx, const ek_axes *axes, const ek_size *offset)
{
    for (size_t i = 1; i < axes->count; i++) {
        const ek_size *outer = ek_size_stride(cx, offset, (int)axes->items[i - 1]->value);
        const ek_size *inner = ek_size_stride(cx, offset, (int)axes->items[i]->value);

        if (!inner || outer != ek_size_mul(cx, inner, axes->items[i]->extent))
            return false;
    }
    return true;
}

/*
 * The operand's own axes where they fit, since a flat position costs a division at each element.
 * Axes that only the other operand needs apart are joined, or two kernels that pack one weight
 * alike would each have a copy.
 */
static const ek_size *build_depth(ek_builder *b, const ek_axes *k, int depth, const ek_size *offset,
                                  const ek_size **by)
{
    if (k->points->value % depth == 0 && k->count + 3 <= EK_MAX_RANK &&
        !act_as_one(b->cx, k, offset)) {
        EK_EACH (index, k)
            by[(*index)->value] = ek_build_index(b, NULL, (*index)->extent);
        return ek_size_constant(b->cx, 0);
    }
    const ek_size *position = ek_build_index(b, NULL, ek_size_round_up(b->cx, k->points, depth));
    ek_axes_place(b->cx, k, position, by);
    return position;
}

ek_node *ek_build_packed(ek_builder *b, const ek_kernel *k, const ek_expr *load,
                         const ek_size *const *by, ek_dtype dtype, const ek_expr *real)
{
    ek_module *m = k->m;
    ek_node *weight = k->buffers.items[load->slot].node;
    const ek_size *at[EK_MAX_RANK];

    real = ek_expr_binary(m, EK_PRIM_AND, ek_expr_substitute(m, load->args[1], by), real);
    ek_unflatten(m->cx, weight->type->rank, weight->type->extents,
                 ek_expr_as_size(m->cx, load->args[0]), at);
    for (int axis = 0; axis < weight->type->rank; axis++)
        at[axis] = ek_size_substitute(m->cx, at[axis], by);

    const ek_expr *zero = ek_expr_number(m, load->dtype, 0);
    const ek_expr *value = ek_build_read(b, weight, at, ek_expr_is_true(real) ? NULL : zero);
    return ek_build_statement(b, "packed", b->index_count,
                              ek_expr_convert(m, dtype, ek_expr_select(m, real, value, zero)));
}

static ek_node *build_packed(const ek_kernel *k, const ek_axes *own, const ek_operand *operand)
{
    ek_module *m = k->m;
    ek_context *cx = m->cx;
    const ek_contraction *c = k->contraction;
    const ek_packing *packing = &operand->packing;
    const ek_expr *load = operand->value;
    ek_node *weight = k->buffers.items[load->slot].node;
    const ek_size *offset = ek_expr_as_size(cx, load->args[0]);
    const ek_size *by[EK_MAX_INDICES] = {0};
    ek_graph apart = {.m = m};
    ek_builder b;

    ek_builder_start(&b, &apart, weight);
    b.before = NULL;
    ek_axes_place(cx, &c->batch, ek_build_index(&b, NULL, c->batch.points), by);
    const ek_size *panel =
        ek_build_index(&b, NULL, ek_size_ceil_div(cx, own->points, packing->panel));
    const ek_size *deep = build_depth(&b, &c->k, packing->depth, offset, by);
    const ek_size *outer =
        ek_size_add(cx, ek_size_affine(cx, panel, packing->panel, 0),
                    ek_build_index(&b, NULL, ek_size_constant(cx, packing->panel)));
    ek_axes_place(cx, own, outer, by);

    return ek_build_packed(&b, k, load, by, packing->dtype,
                           ek_expr_binary(m, EK_PRIM_AND,
                                          ek_expr_compare(m, EK_PRIM_LT, outer, own->points),
                                          ek_expr_compare(m, EK_PRIM_LT, deep, c->k.points)));
}

bool ek_is_loaded_elsewhere(const ek_kernel *k, const ek_operand *operand, int slot)
{
    const ek_contraction *c = k->contraction;
    ek_exprs loads = ek_kernel_collect(k, &k->sweeps.items[1], EK_EXPR_LOAD);
    bool found = false;

    ek_expr_collect(&k->m->cx->scratch, (operand == &c->lhs ? &c->rhs : &c->lhs)->value,
                    EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads)
        found |= (*load)->slot == slot;
    return found;
}

static void pack_operand(ek_kernel *k, const ek_axes *own, ek_operand *operand)
{
    ek_module *m = k->m;
    ek_context *cx = m->cx;
    const ek_contraction *c = k->contraction;
    const ek_packing *packing = &operand->packing;
    ek_buffer buffer = k->buffers.items[operand->value->slot];

    buffer.node = buffer.owner = build_packed(k, own, operand);
    buffer.dtype = packing->dtype;
    buffer.elements = ek_type_elements(cx, buffer.node->type);
    operand->packed_buffer = operand->value->slot;
    if (ek_is_loaded_elsewhere(k, operand, operand->value->slot)) {
        operand->packed_buffer = (int)k->buffers.count;
        EK_PUSH(&m->arena, &k->buffers, buffer);
    }
    k->buffers.items[operand->packed_buffer] = buffer;

    const ek_size *panel = ek_size_constant(cx, packing->panel), *outer = ek_axes_position(cx, own);
    const ek_size *extents[] = {c->batch.points, ek_size_ceil_div(cx, own->points, packing->panel),
                                ek_size_round_up(cx, c->k.points, packing->depth), panel};
    const ek_size *at[] = {ek_axes_position(cx, &c->batch), ek_size_div(cx, outer, panel),
                           ek_axes_position(cx, &c->k), ek_size_mod(cx, outer, panel)};
    operand->value =
        ek_expr_load(m, packing->dtype, operand->packed_buffer,
                     ek_expr_size(m, ek_flatten(cx, 4, extents, at)), ek_expr_bool(m, true));
}

static ek_status transform_filter(ek_kernel *k, const ek_annotation *note)
{
    const ek_attr *wanted = ek_attr_find(&note->values, "winograd");
    ek_operand *rhs = &k->contraction->rhs;
    int64_t side;

    if (!wanted)
        return EK_OK;
    if (!ek_attr_as_int(wanted, &side) || !ek_winograd_exists(side) ||
        !ek_winograd_fits(k->contraction) || rhs->packing.depth != 1 || rhs->packing.word ||
        rhs->packing.dtype != EK_F32)
        return ek_error(k->m->cx, note->loc, "the rhs of '%s' cannot be transformed like this",
                        k->name);

    ek_buffer buffer = k->buffers.items[rhs->packed_buffer];

    rhs->packing.winograd = (int)side;
    rhs->transformed_buffer = (int)k->buffers.count;
    buffer.node = buffer.owner = ek_winograd_transform(k->m, buffer.node, k->contraction);
    buffer.elements = ek_type_elements(k->m->cx, buffer.node->type);
    EK_PUSH(&k->m->arena, &k->buffers, buffer);
    return EK_OK;
}

ek_status ek_kernel_apply_packing(ek_kernel **kernel)
{
    const ek_annotation *note = ek_notes_find((*kernel)->anchor->notes, "pack");
    ek_module *m = (*kernel)->m;

    if (!note)
        return EK_OK;
    if (!(*kernel)->contraction)
        return ek_error(m->cx, note->loc, "'%s' is no contraction, so it has nothing to pack",
                        (*kernel)->name);

    ek_kernel *k = *kernel = ek_kernel_copy(*kernel);
    ek_contraction *c = k->contraction;
    for (int side = 0; side < 2; side++) {
        const ek_attr *fields = ek_attr_find(&note->values, side_names[side]);
        ek_operand *operand = side ? &c->rhs : &c->lhs;
        if (fields && !(read_packing(fields, &operand->packing) &&
                        (operand->packing.word ? operand->quantised : operand->constant)))
            return ek_error(m->cx, note->loc, "the %s of '%s' cannot be packed like this",
                            side_names[side], k->name);
        if (fields && operand->packing.word)
            ek_codes_pack(k);
        else if (fields)
            pack_operand(k, side ? &c->n : &c->m, operand);
    }
    EK_TRY(transform_filter(k, note));

    ek_reduction *sum = k->sweeps.items[0].reductions.items;
    sum->value = ek_expr_binary(m, EK_PRIM_MUL, ek_expr_convert(m, c->accumulator, c->lhs.value),
                                ek_expr_convert(m, c->accumulator, c->rhs.value));
    ek_kernel_measure(k);
    return EK_OK;
}
