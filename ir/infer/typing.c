/* Rebuilds written expressions as typed ones. Nothing casts implicitly, but literals adapt. */
#include <inttypes.h>
#include <math.h>

#include "ir/infer/internal.h"

/* Gives one type to literals. Constants can share parts, so each is visited once. */
typedef struct adaptation {
    ek_inference *inference;
    ek_loc loc;
    ek_table done;
} adaptation;

typedef struct typed_part {
    const ek_expr *typed;
    uint64_t scope;
} typed_part;

const char *ek_classes_text(ek_class classes)
{
    switch (classes) {
    case EK_CLASS_BOOL:
        return "bool";
    case EK_CLASS_INTEGER:
        return "integers";
    case EK_CLASS_FLOAT:
        return "floats";
    default:
        return "numbers";
    }
}

static bool fits(int64_t value, ek_dtype dtype)
{
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return fabs((double)value) <= ek_dtype_get(dtype)->largest;
    if (value < 0 && ek_dtype_is(dtype, EK_CLASS_UNSIGNED))
        return false;
    return ek_scalar_cast((ek_scalar){.i = value}, EK_I64, dtype).i == value;
}

static const ek_expr *adapt_constant(adaptation *a, const ek_expr *e, ek_dtype dtype)
{
    ek_context *cx = a->inference->cx;
    ek_loc loc = ek_loc_or(e->loc, a->loc);
    const char *type = ek_dtype_name(dtype);
    bool integer = e->dtype == EK_LITERAL_INT;

    if (!integer && !ek_dtype_is(dtype, EK_CLASS_FLOAT))
        ek_error(cx, loc, "the float %g meets the type %s; cast one of them", e->value.f, type);
    else if (dtype == EK_BOOL)
        ek_error(cx, loc, "the integer %" PRId64 " meets a bool; write true or false", e->value.i);
    else if (integer && !fits(e->value.i, dtype))
        ek_error(cx, loc, "the integer %" PRId64 " does not fit in %s", e->value.i, type);
    else
        return ek_expr_constant(a->inference->m, dtype,
                                ek_scalar_cast(e->value, integer ? EK_I64 : EK_F64, dtype));
    return NULL;
}

static const ek_expr *adapt(adaptation *a, const ek_expr *e, ek_dtype dtype)
{
    if (!ek_dtype_is_literal(e->dtype))
        return e;
    if (e->kind == EK_EXPR_CONSTANT)
        return adapt_constant(a, e, dtype);

    const ek_expr *adapted = ek_pointers_find(&a->done, e);
    if (adapted && adapted->dtype == dtype)
        return adapted;
    if (e->dtype == EK_LITERAL_FLOAT ? !ek_dtype_is(dtype, EK_CLASS_FLOAT) : dtype == EK_BOOL) {
        ek_error(a->inference->cx, ek_loc_or(e->loc, a->loc),
                 "%s meets the type %s; cast one of them",
                 e->dtype == EK_LITERAL_FLOAT ? "a float" : "an integer", ek_dtype_name(dtype));
        return NULL;
    }

    /* A type passes through `select` and reducers. Arithmetic is done wide, and adapts after. */
    ek_dtype inner = dtype;
    if (e->kind == EK_EXPR_PRIM && e->prim != EK_PRIM_SELECT)
        inner = e->dtype == EK_LITERAL_INT ? EK_I64 : ek_dtype_computed(dtype);

    const ek_expr *args[EK_MAX_ARITY] = {0};
    for (int i = 0; i < e->count; i++) {
        args[i] = adapt(a, e->args[i], inner);
        if (!args[i])
            return NULL;
    }
    ek_module *m = a->inference->m;
    adapted = e->kind == EK_EXPR_PRIM ? ek_expr_prim(m, e->prim, args)
                                      : ek_expr_reduce(m, e->prim, e->over, args[0]);
    adapted = ek_expr_convert(m, dtype, adapted);
    ek_pointers_put(a->inference->node_arena, &a->done, e, adapted);
    return adapted;
}

const ek_expr *ek_infer_adapt(ek_inference *inference, ek_loc loc, const ek_expr *e, ek_dtype dtype)
{
    return adapt(&(adaptation){.inference = inference, .loc = loc}, e, dtype);
}

/* Like `e`, but with these arguments, and a type that is still to be settled. */
static const ek_expr *still_literal(ek_typing *t, const ek_expr *e, const ek_expr *const *args,
                                    ek_dtype dtype)
{
    ek_expr shape = *e;
    shape.args = args;
    shape.dtype = dtype;
    return ek_expr_written(t->inference->m, &shape);
}

static bool takes(ek_typing *t, ek_loc loc, const char *what, ek_class classes, ek_dtype dtype)
{
    dtype = ek_dtype_settled(dtype);
    if (ek_dtype_is(dtype, classes))
        return true;
    ek_error(t->inference->cx, loc, "'%s' takes %s, not %s", what, ek_classes_text(classes),
             ek_dtype_name(dtype));
    return false;
}

/* The type that operands share, or EK_UNTYPED after an error. */
static ek_dtype shared_type(ek_typing *t, ek_loc loc, const ek_prim_info *prim,
                            const ek_expr *const *operands, int count)
{
    ek_dtype shared = prim->operands == EK_CLASS_FLOAT ? EK_LITERAL_FLOAT : EK_LITERAL_INT;

    for (int i = 0; i < count; i++) {
        ek_dtype dtype = operands[i]->dtype;
        if (ek_dtype_is_literal(shared)) {
            shared = dtype == EK_LITERAL_INT ? shared : dtype;
        } else if (!ek_dtype_is_literal(dtype) && dtype != shared) {
            ek_error(t->inference->cx, loc, "the operands of '%s' are %s and %s; cast one of them",
                     prim->spelling, ek_dtype_name(shared), ek_dtype_name(dtype));
            return EK_UNTYPED;
        }
    }
    return takes(t, loc, prim->spelling, prim->operands, shared) ? shared : EK_UNTYPED;
}

static const ek_expr *type_prim(ek_typing *t, ek_loc loc, const ek_expr *e, const ek_expr **args)
{
    const ek_prim_info *prim = ek_prim_get(e->prim);
    int first = e->prim == EK_PRIM_SELECT;

    if (first && args[0]->dtype != EK_BOOL) {
        ek_error(t->inference->cx, ek_loc_or(e->args[0]->loc, loc),
                 "the condition of 'select' must be bool, not %s",
                 ek_dtype_name(ek_dtype_settled(args[0]->dtype)));
        return NULL;
    }
    ek_dtype dtype = shared_type(t, loc, prim, args + first, e->count - first);
    if (dtype == EK_UNTYPED)
        return NULL;
    if (ek_dtype_is_literal(dtype) && !prim->gives_bool)
        return still_literal(t, e, args, dtype);

    for (int i = first; i < e->count; i++) {
        args[i] = ek_infer_adapt(t->inference, loc, args[i], ek_dtype_settled(dtype));
        if (!args[i])
            return NULL;
    }
    return ek_expr_prim(t->inference->m, e->prim, args);
}

static const ek_expr *type_cast(ek_typing *t, ek_loc loc, const ek_expr *e, const ek_expr *value)
{
    ek_dtype to = e->dtype;
    if (e->to && ek_resolve_dtype(t->inference, loc, e->to, &to) != EK_OK)
        return NULL;

    ek_dtype from = ek_dtype_settled(value->dtype);
    if (value->kind == EK_EXPR_CONSTANT)
        from = value->dtype == EK_LITERAL_FLOAT ? EK_F64 : from;
    else if (ek_dtype_is(to, EK_CLASS_FLOAT))
        from = ek_dtype_computed(to);
    value = ek_infer_adapt(t->inference, loc, value, from);
    return value ? ek_expr_cast(t->inference->m, to, value) : NULL;
}

static const ek_expr *type_reduce(ek_typing *t, ek_loc loc, const ek_expr *e, const ek_expr *body)
{
    if (!takes(t, loc, ek_reducer_name(e->prim), ek_prim_get(e->prim)->operands, body->dtype))
        return NULL;
    if (ek_dtype_is_literal(body->dtype))
        return still_literal(t, e, &body, body->dtype);
    return ek_expr_reduce(t->inference->m, e->prim, e->over, body);
}

static const ek_expr *type_subscript(ek_typing *t, ek_loc loc, const ek_expr *subscript)
{
    ek_dtype dtype = ek_dtype_settled(subscript->dtype);

    if (!ek_dtype_is(dtype, EK_CLASS_INTEGER)) {
        ek_error(t->inference->cx, loc, "a subscript must be an integer, not %s",
                 ek_dtype_name(dtype));
        return NULL;
    }
    subscript = ek_infer_adapt(t->inference, loc, subscript, EK_I64);
    return subscript ? ek_expr_convert(t->inference->m, EK_I64, subscript) : NULL;
}

static const ek_expr *type_fallback(ek_typing *t, ek_loc loc, const ek_node *tensor,
                                    const ek_expr *fallback)
{
    ek_dtype dtype = tensor->type->dtype;

    fallback = ek_infer_adapt(t->inference, loc, fallback, dtype);
    if (!fallback || fallback->dtype == dtype)
        return fallback;
    ek_error(t->inference->cx, loc, "the value after 'else' is %s, but '%s' holds %s",
             ek_dtype_name(fallback->dtype), tensor->name, ek_dtype_name(dtype));
    return NULL;
}

static const ek_expr *type_read(ek_typing *t, ek_loc loc, const ek_expr *e, const ek_expr **args,
                                uint64_t scope)
{
    ek_module *m = t->inference->m;
    const ek_node *tensor = t->n->in[e->slot];
    ek_dtype dtype = tensor->type->dtype;
    int rank = ek_read_rank(e);
    bool needs_guard = false;

    for (int i = 0; i < e->count; i++) {
        ek_loc place = ek_loc_or(e->args[i]->loc, loc);
        args[i] =
            i < rank ? type_subscript(t, place, args[i]) : type_fallback(t, place, tensor, args[i]);
        if (!args[i])
            return NULL;
    }
    if (e->guarded)
        return ek_expr_read(m, dtype, e->slot, rank, args, args[rank]);
    if (!t->inference->proved && ek_prove_read(t, e, args, scope, &needs_guard) != EK_OK)
        return NULL;
    if (t->inference->proved && ek_refute_read(t, e, args, scope) != EK_OK)
        return NULL;
    return ek_expr_read(m, dtype, e->slot, rank, args,
                        needs_guard ? ek_expr_number(m, dtype, 0) : NULL);
}

static const ek_expr *type_operation(ek_typing *t, ek_loc loc, const ek_expr *e, uint64_t scope)
{
    const ek_expr **args = EK_NEW(t->inference->node_arena, const ek_expr *, (size_t)e->count);
    bool typed = true;

    for (int i = 0; i < e->count; i++) {
        args[i] = ek_type_expr(t, e->args[i], scope | e->over);
        typed = typed && args[i];
    }
    if (!typed)
        return NULL;

    switch (e->kind) {
    case EK_EXPR_PRIM:
        return type_prim(t, loc, e, args);
    case EK_EXPR_CAST:
        return type_cast(t, loc, e, args[0]);
    case EK_EXPR_REDUCE:
        return type_reduce(t, loc, e, args[0]);
    default:
        return type_read(t, loc, e, args, scope);
    }
}

const ek_expr *ek_type_expr(ek_typing *typing, const ek_expr *e, uint64_t scope)
{
    ek_inference *inference = typing->inference;
    ek_loc loc = ek_loc_or(e->loc, typing->loc);

    if (e->kind == EK_EXPR_CONSTANT)
        return ek_dtype_is_literal(e->dtype) ? e
                                             : ek_expr_constant(inference->m, e->dtype, e->value);
    if (e->kind == EK_EXPR_WHOLE)
        return ek_expr_whole(inference->m, typing->n->in[e->slot]->type->dtype, e->slot);
    if (e->kind == EK_EXPR_SIZE) {
        const ek_size *size = ek_resolve_size(inference, loc, e->size, typing->indices);
        return size ? ek_expr_size(inference->m, size) : NULL;
    }

    /* A read is proved within its scope, so a part that recurs in another is typed again. */
    typed_part *part = ek_pointers_find(&typing->typed, e);
    if (!part || part->scope != scope) {
        part = EK_NEW(inference->node_arena, typed_part, 1);
        *part = (typed_part){type_operation(typing, loc, e, scope), scope};
        ek_pointers_put(inference->node_arena, &typing->typed, e, part);
    }
    return part->typed;
}
