/* Takes quantised operands apart, and packs what they load. */
#include "passes/kernel/codes.h"

#include <math.h>

#include "passes/kernel/internal.h"

enum { LARGEST_ZERO = 255, PACKED_RANK = 4 /* beside the axes of k */ };

static const ek_size *last_depth(const ek_kernel *k)
{
    return k->contraction->k.items[k->contraction->k.count - 1];
}

static int64_t divisors_gcd(const ek_size *size, const ek_size *axis, int64_t found)
{
    if (!(size->indices & axis->indices))
        return found;
    if (size->kind == EK_SIZE_DIV && ek_size_is_constant(size->parts[1].size))
        return ek_gcd(found, size->parts[1].size->value);
    for (size_t i = 0; i < size->count; i++)
        found = divisors_gcd(size->parts[i].size, axis, found);
    return found;
}

int64_t ek_load_period(ek_module *m, const ek_expr *load, const ek_size *axis)
{
    ek_context *cx = m->cx;
    const ek_size *by[EK_MAX_INDICES] = {0};
    int64_t extent = axis->extent->value;

    if (!(load->indices & axis->indices))
        return extent;

    int64_t period = divisors_gcd(ek_expr_as_size(cx, load->args[0]), axis, 0);
    if (period < 2 || period >= extent || !~load->indices)
        return 1;

    const ek_size *within =
        ek_size_index(cx, __builtin_ctzll(~load->indices), ek_size_constant(cx, period));
    const ek_size *coarse =
        ek_size_index(cx, (int)axis->value, ek_size_ceil_div(cx, axis->extent, period));

    by[axis->value] = ek_size_add(cx, ek_size_affine(cx, coarse, period, 0), within);
    return ek_expr_substitute(m, load, by)->indices & within->indices ? 1 : period;
}

static int64_t count_steps(ek_module *m, const ek_expr *load, const ek_size *axis)
{
    return (axis->extent->value - 1) / ek_load_period(m, load, axis) + 1;
}

/* The bytes that lie side by side when this load is packed with a word of `word`. */
static int load_word(const ek_kernel *k, const ek_expr *load, int word)
{
    return ek_dtype_bytes(load->dtype) == 1 && count_steps(k->m, load, last_depth(k)) % word == 0
               ? word
               : 1;
}

ek_exprs ek_packable_loads(const ek_kernel *k)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    ek_exprs loads = {0}, packable = {0};

    if (!c->k.count || c->k.count + PACKED_RANK > EK_MAX_RANK ||
        !ek_size_is_constant(c->k.points) || c->k.points->value == 0)
        return packable;
    ek_expr_collect(&cx->scratch, c->rhs.value, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads) {
        const ek_size *points = ek_size_mul(cx, c->batch.points, c->n.points);

        if (!((*load)->indices & c->n.indices) || !ek_is_weight_load(k, *load))
            continue;
        EK_EACH (axis, &c->k)
            points = ek_size_affine(cx, points, count_steps(k->m, *load, *axis), 0);
        if (ek_is_worth_packing(k, *load, points) && packable.count < EK_MOST_PACKED_LOADS)
            EK_PUSH(&cx->scratch, &packable, *load);
    }
    return packable;
}

bool ek_rhs_is_quantised(const ek_kernel *k)
{
    ek_exprs loads = ek_packable_loads(k);

    EK_EACH (load, &loads)
        if (ek_dtype_is((*load)->dtype, EK_CLASS_INTEGER) || ek_dtype_bytes((*load)->dtype) == 1)
            return true;
    return false;
}

/* Gives the statement that packs a load, and where the load's element then lies. */
static ek_node *build_packed(const ek_kernel *k, const ek_expr *load, const ek_size **offset)
{
    ek_context *cx = k->m->cx;
    const ek_contraction *c = k->contraction;
    const ek_size *by[EK_MAX_INDICES] = {0}, *at[EK_MAX_RANK];
    const ek_size *panel = ek_size_constant(cx, c->rhs.packing.panel);
    const ek_size *word = ek_size_constant(cx, load_word(k, load, c->rhs.packing.word));
    const ek_size *column = ek_axes_position(cx, &c->n), *last = NULL, *step = NULL;
    ek_graph apart = {.m = k->m};
    ek_builder b;

    ek_builder_start(&b, &apart, k->buffers.items[load->slot].node);
    b.before = NULL;
    at[0] = ek_axes_position(cx, &c->batch);
    ek_axes_place(cx, &c->batch, ek_build_index(&b, NULL, c->batch.points), by);
    at[1] = ek_size_div(cx, column, panel);

    const ek_size *first = ek_size_mul(
        cx, ek_build_index(&b, NULL, ek_size_ceil_div(cx, c->n.points, panel->value)), panel);

    EK_EACH (axis, &c->k) {
        const ek_size *together = *axis == last_depth(k) ? word : ek_size_constant(cx, 1);
        int64_t period = ek_load_period(k->m, load, *axis);
        int64_t words = count_steps(k->m, load, *axis) / together->value;

        step = ek_size_div(cx, *axis, ek_size_constant(cx, period));
        at[b.index_count] = ek_size_div(cx, step, together);
        last = ek_build_index(&b, NULL, ek_size_constant(cx, words));
        by[(*axis)->value] = ek_size_affine(cx, last, period * together->value, 0);
    }
    at[b.index_count] = ek_size_mod(cx, column, panel);

    const ek_size *outer = ek_size_add(cx, first, ek_build_index(&b, NULL, panel));
    const ek_size **deepest = &by[last_depth(k)->value];

    at[b.index_count] = ek_size_mod(cx, step, word);
    *deepest = ek_size_add(cx, *deepest,
                           ek_size_affine(cx, ek_build_index(&b, NULL, word),
                                          ek_load_period(k->m, load, last_depth(k)), 0));
    ek_axes_place(cx, &c->n, outer, by);

    ek_node *packed = ek_build_packed(&b, k, load, by, load->dtype,
                                      ek_expr_compare(k->m, EK_PRIM_LT, outer, c->n.points));
    *offset = ek_flatten(cx, packed->type->rank, packed->type->extents, at);
    return packed;
}

typedef struct replacement {
    ek_exprs from, to;
} replacement;

static const ek_expr *replace_part(const ek_expr *e, const ek_expr *const *args, void *user)
{
    const replacement *r = user;

    (void)args;
    for (size_t i = 0; i < r->from.count; i++)
        if (r->from.items[i] == e)
            return r->to.items[i];
    return NULL;
}

/* Whether a load other than those in `packed` reads the slot. */
static bool stays_in_use(const ek_kernel *k, const ek_exprs *packed, int slot)
{
    ek_exprs loads = {0};

    ek_expr_collect(&k->m->cx->scratch, k->contraction->rhs.value, EK_EXPR_LOAD, &loads);
    EK_EACH (load, &loads)
        if ((*load)->slot == slot && !replace_part(*load, NULL, &(replacement){*packed, *packed}))
            return true;
    return ek_is_loaded_elsewhere(k, &k->contraction->rhs, slot);
}

void ek_codes_pack(ek_kernel *k)
{
    ek_module *m = k->m;
    ek_operand *rhs = &k->contraction->rhs;
    replacement r = {.from = ek_packable_loads(k)};
    ek_kernel before = *k;

    before.buffers.items = EK_COPY(&m->cx->scratch, k->buffers.items, k->buffers.count);
    EK_EACH (load, &r.from) {
        int slot = (*load)->slot;
        ek_buffer buffer = before.buffers.items[slot];
        const ek_size *offset;

        if (k->buffers.items[slot].node != buffer.node || stays_in_use(k, &r.from, slot)) {
            slot = (int)k->buffers.count;
            EK_PUSH(&m->arena, &k->buffers, buffer);
        }
        buffer.node = buffer.owner = build_packed(&before, *load, &offset);
        buffer.elements = ek_type_elements(m->cx, buffer.node->type);
        k->buffers.items[slot] = buffer;
        EK_PUSH(
            &m->arena, &r.to,
            ek_expr_load(m, buffer.dtype, slot, ek_expr_size(m, offset), ek_expr_bool(m, true)));
    }
    rhs->value = ek_expr_rewrite(m, rhs->value, replace_part, &r);
    rhs->packed_loads = r.to;
}

static void sort_factors(const ek_kernel *k, const ek_expr *e, ek_coding *coding)
{
    ek_module *m = k->m;
    ek_dtype dtype = k->contraction->accumulator;
    const ek_expr **part = e->indices & last_depth(k)->indices ? &coding->rest : &coding->scale;

    e = ek_strip_widening(e);
    if (part == &coding->rest && ek_is_product(e) && ek_dtype_computed(e->dtype) == dtype) {
        sort_factors(k, e->args[0], coding);
        sort_factors(k, e->args[1], coding);
        return;
    }
    e = ek_expr_convert(m, dtype, e);
    *part = *part ? ek_expr_binary(m, EK_PRIM_MUL, *part, e) : e;
}

static bool is_byte(ek_dtype dtype)
{
    return dtype == EK_I8 || dtype == EK_U8;
}

/* Whether it holds every difference of two bytes. */
static bool is_roomy(ek_dtype dtype)
{
    return ek_dtype_bytes(dtype) > 1 && dtype != EK_BF16 && !ek_dtype_is(dtype, EK_CLASS_UNSIGNED);
}

/* Without the casts that would keep the value of a byte, or of a difference of two. */
static const ek_expr *strip_casts(const ek_expr *e)
{
    while (e->kind == EK_EXPR_CAST &&
           (is_roomy(e->dtype) || (e->dtype == EK_BF16 && is_byte(e->args[0]->dtype))))
        e = e->args[0];
    return e;
}

static const ek_expr *as_zero(ek_module *m, const ek_expr *e, double sign)
{
    e = strip_casts(e);
    if (e->kind != EK_EXPR_CONSTANT)
        return sign > 0 && is_byte(e->dtype) ? ek_expr_convert(m, EK_I32, e) : NULL;

    double value = ek_scalar_cast(e->value, e->dtype, EK_F64).f;
    return fabs(value) <= LARGEST_ZERO && value == floor(value)
               ? ek_expr_number(m, EK_I32, sign * value)
               : NULL;
}

static void find_nibble(const ek_kernel *k, ek_coding *coding)
{
    ek_module *m = k->m;
    ek_exprs parts = {0};

    ek_expr_collect(&m->cx->scratch, coding->rest, EK_EXPR_PRIM, &parts);
    EK_EACH (part, &parts) {
        ek_dtype dtype = (*part)->dtype;

        if ((*part)->prim != EK_PRIM_BIT_AND || (*part)->args[1] != ek_expr_number(m, dtype, 15))
            continue;

        const ek_expr *given = ek_expr_reduced(m, dtype, 0);
        replacement r = {{.items = part, .count = 1}, {.items = &given, .count = 1}};
        const ek_expr *rule = ek_expr_rewrite(m, coding->rest, replace_part, &r);

        if (!(rule->indices & (last_depth(k)->indices | k->contraction->n.indices))) {
            coding->nibble = (*part)->args[0];
            coding->of_nibble = rule;
        }
    }
}

ek_coding ek_coding_of(const ek_kernel *k, const ek_operand *operand)
{
    ek_module *m = k->m;
    ek_coding coding = {0};

    sort_factors(k, operand->value, &coding);
    if (!coding.rest)
        coding.rest = ek_expr_number(m, k->contraction->accumulator, 1);
    find_nibble(k, &coding);

    const ek_expr *code = strip_casts(coding.rest), *zero = ek_expr_number(m, EK_I32, 0);

    if (code->kind == EK_EXPR_PRIM && (code->prim == EK_PRIM_SUB || code->prim == EK_PRIM_ADD) &&
        is_roomy(ek_dtype_computed(code->dtype))) {
        zero = as_zero(m, code->args[1], code->prim == EK_PRIM_SUB ? 1 : -1);
        code = strip_casts(code->args[0]);
    }
    if (is_byte(code->dtype) && zero && !(zero->indices & last_depth(k)->indices)) {
        coding.code = code;
        coding.zero = zero;
    }
    return coding;
}
