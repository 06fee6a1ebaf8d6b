/* Making expressions: interning, and the folding that keeps typed ones canonical. */
#include "ir/graph/expr.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "ir/graph/graph.h"

enum { HEAVIEST = 1 << 29 };

static void derive_facts(ek_expr *e)
{
    uint64_t hash = ek_hash_mix((uint64_t)e->kind << 16 | (uint64_t)e->dtype << 8 | e->prim,
                                (uint64_t)e->slot << 1 | e->guarded);

    hash = ek_hash_mix(hash, e->size ? e->size->hash : e->value.u ^ e->over);
    e->indices = e->size ? e->size->indices : 0;
    e->kinds = 1U << e->kind;
    e->depth = 0;
    e->weight = 1;
    for (int i = 0; i < e->count; i++) {
        const ek_expr *arg = e->args[i];
        hash = ek_hash_mix(hash, arg->hash);
        e->indices |= arg->indices & ~e->over;
        e->kinds |= arg->kinds;
        e->depth = EK_MAX(e->depth, arg->depth + 1);
        e->weight = EK_MIN(e->weight + arg->weight, HEAVIEST);
    }
    e->hash = hash;
}

const ek_expr *ek_expr_written(ek_module *m, const ek_expr *shape)
{
    ek_expr *e = ek_arena_copy(&m->arena, shape, 1, sizeof *shape);

    e->args = EK_COPY(&m->arena, shape->args, (size_t)shape->count);
    derive_facts(e);
    return e;
}

static bool same_expr(const void *stored, const void *wanted)
{
    const ek_expr *a = stored, *b = wanted;
    bool same = a->kind == b->kind && a->dtype == b->dtype && a->prim == b->prim &&
                a->slot == b->slot && a->guarded == b->guarded && a->value.u == b->value.u &&
                a->size == b->size && a->over == b->over && a->count == b->count;

    for (int i = 0; same && i < a->count; i++)
        same = a->args[i] == b->args[i];
    return same;
}

bool ek_expr_is_written_as(const ek_expr *e, const ek_expr *shape)
{
    return same_expr(e, shape) && e->to == shape->to && e->loc.source == shape->loc.source &&
           e->loc.offset == shape->loc.offset && e->loc.call == shape->loc.call;
}

static const ek_expr *intern(ek_module *m, ek_expr shape)
{
    derive_facts(&shape);
    const ek_expr *e = ek_table_find(&m->exprs, shape.hash, &shape, same_expr);

    if (!e) {
        e = ek_expr_written(m, &shape);
        ek_table_put(&m->arena, &m->exprs, e->hash, e, same_expr, e);
    }
    return e;
}

const ek_expr *ek_expr_constant(ek_module *m, ek_dtype dtype, ek_scalar value)
{
    value = ek_scalar_cast(value, dtype, dtype);
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT) && isnan(value.f))
        value.f = NAN; /* all print alike */
    return intern(m, (ek_expr){.kind = EK_EXPR_CONSTANT, .dtype = dtype, .value = value});
}

const ek_expr *ek_expr_number(ek_module *m, ek_dtype dtype, double value)
{
    return ek_expr_constant(m, dtype, ek_scalar_cast((ek_scalar){.f = value}, EK_F64, dtype));
}

const ek_expr *ek_expr_bool(ek_module *m, bool value)
{
    return ek_expr_constant(m, EK_BOOL, (ek_scalar){.i = value});
}

bool ek_expr_is_true(const ek_expr *e)
{
    return e->kind == EK_EXPR_CONSTANT && e->dtype == EK_BOOL && e->value.u;
}

bool ek_expr_is_false(const ek_expr *e)
{
    return e->kind == EK_EXPR_CONSTANT && e->dtype == EK_BOOL && !e->value.u;
}

const ek_expr *ek_expr_size(ek_module *m, const ek_size *size)
{
    if (ek_size_is_constant(size))
        return ek_expr_constant(m, EK_I64, (ek_scalar){.i = size->value});
    return intern(m, (ek_expr){.kind = EK_EXPR_SIZE, .dtype = EK_I64, .size = size});
}

const ek_size *ek_expr_as_size(ek_context *cx, const ek_expr *e)
{
    if (e->kind == EK_EXPR_CONSTANT && (e->dtype == EK_I64 || e->dtype == EK_LITERAL_INT))
        return ek_size_constant(cx, e->value.i);
    return e->kind == EK_EXPR_SIZE ? e->size : NULL;
}

static const ek_expr *compare_sizes(ek_module *m, ek_prim prim, const ek_size *a, const ek_size *b)
{
    /* Whether the comparison holds when a < b, when a == b, and when a > b. */
    static const bool outcomes[EK_PRIM_COUNT][3] = {
        [EK_PRIM_EQ] = {0, 1, 0}, [EK_PRIM_NE] = {1, 0, 1}, [EK_PRIM_LT] = {1, 0, 0},
        [EK_PRIM_LE] = {1, 1, 0}, [EK_PRIM_GT] = {0, 0, 1}, [EK_PRIM_GE] = {0, 1, 1},
    };
    ek_context *cx = m->cx;
    bool possible[3] = {!ek_size_at_most(cx, b, a), true, !ek_size_at_most(cx, a, b)};
    bool seen[2] = {false, false};

    if (possible[0] != possible[2])
        possible[1] = !ek_size_at_most(cx, ek_size_affine(cx, possible[0] ? a : b, 1, 1),
                                       possible[0] ? b : a);
    for (int i = 0; i < 3; i++)
        seen[outcomes[prim][i]] |= possible[i];
    return seen[0] && seen[1] ? NULL : ek_expr_bool(m, seen[1]);
}

/* NULL unless the operands are sizes and the result is one, or is decided. */
static const ek_expr *fold_sizes(ek_module *m, ek_prim prim, const ek_expr *const *args)
{
    const ek_prim_info *info = ek_prim_get(prim);
    const ek_size *sizes[EK_MAX_ARITY] = {0};

    for (int i = 0; i < info->arity; i++) {
        sizes[i] = ek_expr_as_size(m->cx, args[i]);
        if (!sizes[i])
            return NULL;
    }
    if (info->gives_bool)
        return compare_sizes(m, prim, sizes[0], sizes[1]);

    const ek_size *result = ek_prim_apply_to_sizes(m->cx, prim, sizes);
    return result ? ek_expr_size(m, result) : NULL;
}

static bool is_one(const ek_expr *e)
{
    return e->kind == EK_EXPR_CONSTANT &&
           (ek_dtype_is(e->dtype, EK_CLASS_FLOAT) ? e->value.f == 1 : e->value.i == 1);
}

/* The operand that the operation gives back whatever the values are, NaN and -0 included; or NULL.
 */
static const ek_expr *pass_through(ek_prim prim, const ek_expr *const *args)
{
    if (prim == EK_PRIM_SELECT && args[0]->kind == EK_EXPR_CONSTANT)
        return args[args[0]->value.u ? 1 : 2];
    if (prim == EK_PRIM_SELECT)
        return args[1] == args[2] ? args[1] : NULL;
    if (prim != EK_PRIM_AND && prim != EK_PRIM_OR && prim != EK_PRIM_MUL)
        return NULL;
    for (int side = 0; side < 2; side++) {
        const ek_expr *e = args[side], *other = args[!side];
        if (prim == EK_PRIM_MUL && is_one(e))
            return other;
        if (prim != EK_PRIM_MUL && (e->kind == EK_EXPR_CONSTANT || e == other))
            return e->value.i == (prim == EK_PRIM_AND) ? other : e;
    }
    return NULL;
}

const ek_expr *ek_expr_prim(ek_module *m, ek_prim prim, const ek_expr *const *args)
{
    const ek_prim_info *info = ek_prim_get(prim);
    ek_dtype operands = args[info->arity - 1]->dtype;
    ek_dtype dtype = info->gives_bool ? EK_BOOL : operands;
    ek_scalar values[EK_MAX_ARITY];
    int known = 0;

    for (; known < info->arity && args[known]->kind == EK_EXPR_CONSTANT; known++)
        values[known] = args[known]->value;
    if (known == info->arity)
        return ek_expr_constant(m, dtype, ek_prim_apply(prim, operands, values));

    const ek_expr *folded = fold_sizes(m, prim, args);
    if (!folded)
        folded = pass_through(prim, args);
    return folded ? folded
                  : intern(m, (ek_expr){.kind = EK_EXPR_PRIM,
                                        .dtype = dtype,
                                        .prim = prim,
                                        .count = info->arity,
                                        .args = args});
}

const ek_expr *ek_expr_unary(ek_module *m, ek_prim prim, const ek_expr *a)
{
    assert(ek_prim_get(prim)->arity == 1);
    return ek_expr_prim(m, prim, (const ek_expr *[EK_MAX_ARITY]){a, a, a});
}

const ek_expr *ek_expr_binary(ek_module *m, ek_prim prim, const ek_expr *a, const ek_expr *b)
{
    assert(ek_prim_get(prim)->arity == 2);
    return ek_expr_prim(m, prim, (const ek_expr *[EK_MAX_ARITY]){a, b, b});
}

const ek_expr *ek_expr_select(ek_module *m, const ek_expr *c, const ek_expr *a, const ek_expr *b)
{
    return ek_expr_prim(m, EK_PRIM_SELECT, (const ek_expr *[]){c, a, b});
}

const ek_expr *ek_expr_compare(ek_module *m, ek_prim prim, const ek_size *a, const ek_size *b)
{
    return ek_expr_binary(m, prim, ek_expr_size(m, a), ek_expr_size(m, b));
}

const ek_expr *ek_expr_cast(ek_module *m, ek_dtype dtype, const ek_expr *a)
{
    while (a->kind == EK_EXPR_CAST && a->dtype != dtype && a->args[0]->dtype != a->dtype &&
           ek_dtype_widens(a->args[0]->dtype, a->dtype) && ek_dtype_computed(a->dtype) == a->dtype)
        a = a->args[0];

    /* A stored f8e5m2 may be infinite, which a cast makes its largest number. */
    bool is_rounded = a->kind == EK_EXPR_CAST || ek_dtype_computed(dtype) == dtype ||
                      (a->kind == EK_EXPR_LOAD && dtype != EK_F8E5M2);
    if (a->kind == EK_EXPR_CONSTANT)
        return ek_expr_constant(m, dtype, ek_scalar_cast(a->value, a->dtype, dtype));
    if (a->dtype == dtype && is_rounded)
        return a;
    return intern(m, (ek_expr){.kind = EK_EXPR_CAST, .dtype = dtype, .count = 1, .args = &a});
}

const ek_expr *ek_expr_convert(ek_module *m, ek_dtype dtype, const ek_expr *a)
{
    return a->dtype == dtype ? a : ek_expr_cast(m, dtype, a);
}

const ek_expr *ek_expr_whole(ek_module *m, ek_dtype dtype, int slot)
{
    return intern(m, (ek_expr){.kind = EK_EXPR_WHOLE, .dtype = dtype, .slot = slot});
}

const ek_expr *ek_expr_read(ek_module *m, ek_dtype dtype, int slot, int rank,
                            const ek_expr *const *subscripts, const ek_expr *fallback)
{
    const ek_expr *args[EK_MAX_RANK + 1];

    assert(rank <= EK_MAX_RANK);
    for (int i = 0; i < rank; i++)
        args[i] = subscripts[i];
    args[rank] = fallback;
    return intern(m, (ek_expr){.kind = EK_EXPR_READ,
                               .dtype = dtype,
                               .slot = slot,
                               .guarded = fallback != NULL,
                               .count = rank + (fallback != NULL),
                               .args = args});
}

const ek_expr *ek_expr_reduce(ek_module *m, ek_prim reducer, uint64_t over, const ek_expr *body)
{
    if (!over)
        return body;
    return intern(m, (ek_expr){.kind = EK_EXPR_REDUCE,
                               .dtype = body->dtype,
                               .prim = reducer,
                               .over = over,
                               .count = 1,
                               .args = &body});
}

const ek_expr *ek_expr_load(ek_module *m, ek_dtype dtype, int buffer, const ek_expr *offset,
                            const ek_expr *condition)
{
    if (ek_expr_is_false(condition))
        return ek_expr_number(m, dtype, 0);
    return intern(m, (ek_expr){.kind = EK_EXPR_LOAD,
                               .dtype = dtype,
                               .slot = buffer,
                               .count = 2,
                               .args = (const ek_expr *[]){offset, condition}});
}

const ek_expr *ek_expr_reduced(ek_module *m, ek_dtype dtype, int number)
{
    return intern(m, (ek_expr){.kind = EK_EXPR_REDUCED, .dtype = dtype, .slot = number});
}

const ek_expr *ek_expr_rebuild(ek_module *m, const ek_expr *shape, const ek_expr *const *args)
{
    switch (shape->kind) {
    case EK_EXPR_CONSTANT:
        return ek_expr_constant(m, shape->dtype, shape->value);
    case EK_EXPR_SIZE:
        return ek_expr_size(m, shape->size);
    case EK_EXPR_PRIM:
        return ek_expr_prim(m, shape->prim, args);
    case EK_EXPR_CAST:
        return ek_expr_cast(m, shape->dtype, args[0]);
    case EK_EXPR_WHOLE:
        return ek_expr_whole(m, shape->dtype, shape->slot);
    case EK_EXPR_READ:
        return ek_expr_read(m, shape->dtype, shape->slot, ek_read_rank(shape), args,
                            shape->guarded ? args[shape->count - 1] : NULL);
    case EK_EXPR_REDUCE:
        return ek_expr_reduce(m, shape->prim, shape->over, args[0]);
    case EK_EXPR_LOAD:
        return ek_expr_load(m, shape->dtype, shape->slot, args[0], args[1]);
    default:
        return ek_expr_reduced(m, shape->dtype, shape->slot);
    }
}
