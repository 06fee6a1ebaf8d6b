/* Recognises a contraction: axes sort into batch, m, n and k by the operands that they appear in.
 */
#include "passes/kernel/codes.h"
#include "passes/kernel/internal.h"

enum { MOST_FACTORS = 8 };

const ek_expr *ek_kernel_product(const ek_kernel *k)
{
    const ek_sweep *sweeps = k->sweeps.items;

    if (k->sweeps.count != 2 || k->reduction_count != 1 || sweeps[1].axes.count ||
        sweeps[0].reductions.items[0].reducer != EK_PRIM_ADD)
        return NULL;

    /* An integer product wraps in its own width, so only a float's cast can be looked through. */
    const ek_expr *value = sweeps[0].reductions.items[0].value;
    if (ek_dtype_is(value->dtype, EK_CLASS_FLOAT))
        value = ek_strip_widening(value);
    return ek_is_product(value) ? value : NULL;
}

static size_t list_factors(const ek_expr *e, const ek_expr **factors, size_t room)
{
    if (!ek_is_product(e) || room == 1) {
        factors[0] = e;
        return 1;
    }
    size_t count = list_factors(e->args[0], factors, room - 1);
    return count + list_factors(e->args[1], factors + count, room - count);
}

static bool are_two_sides(const ek_expr *const *sides, uint64_t rows)
{
    return sides[0] && sides[1] && ek_expr_has(sides[0], EK_EXPR_LOAD) &&
           ek_expr_has(sides[1], EK_EXPR_LOAD) && (sides[0]->indices ^ sides[1]->indices) & rows;
}

/* The product as it is written, unless regrouping its factors gives each side rows of its own. */
static bool find_sides(ek_module *m, const ek_expr *product, uint64_t rows, const ek_expr **sides)
{
    const ek_expr *factors[MOST_FACTORS], *grouped[2] = {NULL, NULL};
    size_t count = list_factors(product, factors, MOST_FACTORS);
    uint64_t first = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t own = factors[i]->indices & rows;
        first = first ? first : own;
        const ek_expr **side = &grouped[(own & ~first) != 0];
        *side = *side ? ek_expr_binary(m, EK_PRIM_MUL, *side, factors[i]) : factors[i];
    }

    uint64_t a = product->args[0]->indices & rows, b = product->args[1]->indices & rows;
    bool regroup = !(a & ~b && b & ~a) && are_two_sides(grouped, rows);
    for (int side = 0; side < 2; side++)
        sides[side] = ek_strip_widening(regroup ? grouped[side] : product->args[side]);
    return are_two_sides(sides, rows);
}

bool ek_is_weight_load(const ek_kernel *k, const ek_expr *value)
{
    ek_context *cx = k->m->cx;
    ek_table dims = {0};

    if (value->kind != EK_EXPR_LOAD || !k->buffers.items[value->slot].constant ||
        !ek_expr_as_size(cx, value->args[0]) || ek_expr_has(value->args[1], EK_EXPR_LOAD))
        return false;
    ek_expr_mark_dims(&cx->scratch, value, &dims);
    return ek_module_marked_dims(&cx->scratch, k->m, &dims).count == 0;
}

/* Packing must take no more room than about the weight itself: not so for a window over one. */
bool ek_is_worth_packing(const ek_kernel *k, const ek_expr *load, const ek_size *points)
{
    return ek_size_is_constant(points) && points->value > 0 &&
           points->value / 4 <= k->buffers.items[load->slot].elements->value;
}

static bool can_pack(const ek_kernel *k, const ek_contraction *c, const ek_axes *own,
                     const ek_expr *value)
{
    const ek_size *counts[] = {c->batch.points, own->points, c->k.points};

    return ek_is_weight_load(k, value) &&
           ek_is_worth_packing(k, value, ek_size_product(k->m->cx, counts, EK_COUNT(counts)));
}

void ek_kernel_find_contraction(ek_kernel *k)
{
    const ek_expr *product = ek_kernel_product(k), *sides[2];

    if (!product || !find_sides(k->m, product, k->rows.indices, sides))
        return;

    uint64_t unshared = sides[0]->indices ^ sides[1]->indices;
    ek_axes outer = ek_rows_among(k, unshared, 0);
    int right = !(sides[0]->indices & outer.items[outer.count - 1]->indices);
    ek_contraction *c = k->contraction = EK_NEW(&k->m->arena, ek_contraction, 1);

    c->batch = ek_rows_among(k, ~unshared, 0);
    c->m = ek_rows_among(k, unshared & sides[!right]->indices, 0);
    c->n = ek_rows_among(k, unshared & sides[right]->indices, 0);
    c->k = k->sweeps.items[0].axes;
    c->lhs = (ek_operand){.value = sides[!right], .constant = can_pack(k, c, &c->m, sides[!right])};
    c->rhs = (ek_operand){.value = sides[right], .constant = can_pack(k, c, &c->n, sides[right])};
    c->rhs.quantised = ek_rhs_is_quantised(k);
    c->accumulator = ek_dtype_computed(k->sweeps.items[0].reductions.items[0].value->dtype);
}
