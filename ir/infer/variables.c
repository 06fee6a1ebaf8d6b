/* Binds size and type variables, and runs each check that mentions some once they are bound. */
#include <string.h>

#include "ir/infer/infer.h"
#include "ir/infer/internal.h"

/* A `require` of the source, or else that an axis of a node has its declared extent. */
typedef struct ek_check {
    ek_requirement requirement;
    const ek_node *n;
    int axis;
    bool done;
} ek_check;

typedef struct variable {
    const ek_size *size;
    const ek_type *element;
    EK_LIST(ek_check *) waiting;
} variable;

static ek_status run_check(ek_inference *inference, ek_check *check);

/* `key` is the variable as a size or as a type. */
static variable *variable_of(ek_inference *inference, const void *key)
{
    variable *v = ek_pointers_find(&inference->variables, key);
    if (!v) {
        v = EK_NEW(inference->arena, variable, 1);
        ek_pointers_put(inference->arena, &inference->variables, key, v);
    }
    return v;
}

static ek_status wake(ek_inference *inference, variable *v)
{
    ek_status status = EK_OK;
    for (size_t i = 0; i < v->waiting.count; i++)
        if (run_check(inference, v->waiting.items[i]) != EK_OK)
            status = EK_INVALID;
    return status;
}

static const ek_size *first_unbound(ek_inference *inference, const ek_size *size)
{
    if (size->kind == EK_SIZE_VARIABLE)
        return variable_of(inference, size)->size ? NULL : size;

    const ek_size *found = NULL;
    for (size_t i = 0; i < size->count && size->has_variables && !found; i++)
        found = first_unbound(inference, size->parts[i].size);
    return found;
}

/* Without the number that makes a variable's name fresh. */
static const char *variable_text(ek_context *cx, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? ek_arena_string(&cx->scratch, name, (size_t)(dot - name)) : name;
}

/* A dim prints as its bare name, and with a range this wide nothing simplifies. */
static const ek_size *as_written(const ek_size *leaf, void *cx)
{
    if (leaf->kind != EK_SIZE_VARIABLE)
        return leaf;
    return ek_size_dim(cx, variable_text(cx, leaf->name), 0, INT64_MAX);
}

const char *ek_size_written_text(ek_context *cx, const ek_size *size)
{
    return ek_size_text(cx, ek_size_map(cx, size, as_written, cx));
}

static const char *declared_text(ek_context *cx, const ek_type *type)
{
    ek_text text = {.arena = &cx->scratch};
    bool generic = type->element->kind == EK_TYPE_VARIABLE;

    ek_text_format(&text, "%s[",
                   generic ? variable_text(cx, type->element->name) : ek_dtype_name(type->dtype));
    for (int axis = 0; axis < type->rank; axis++)
        ek_text_format(&text, "%s%s", axis ? ", " : "",
                       ek_size_written_text(cx, type->extents[axis]));
    ek_text_put(&text, "]");
    return ek_text_get(&text);
}

ek_status ek_declared_mismatch(ek_inference *inference, const ek_node *n, const char *actual)
{
    ek_context *cx = inference->cx;
    const char *role = n->role ? n->role : ek_arena_format(&cx->scratch, "'%s'", n->name);
    return ek_error(cx, n->loc, "%s is declared %s, but %s", role, declared_text(cx, n->declared),
                    actual);
}

/* `detail` names a part of the declared type, and `value` is what that part stands for. */
static ek_status mismatch(ek_inference *inference, const ek_node *n, const ek_type *actual,
                          const char *detail, const char *value)
{
    ek_text text = {.arena = &inference->cx->scratch};
    ek_text_format(&text, "has type %s", ek_type_text(inference->cx, actual));
    if (strcmp(detail, value) != 0)
        ek_text_format(&text, "; %s is %s here", detail, value);
    return ek_declared_mismatch(inference, n, ek_text_get(&text));
}

/* Binds a variable that stands alone nowhere, from an axis declared as `factor * N + offset`. */
static ek_status solve(ek_inference *inference, const ek_size *unknown)
{
    ek_context *cx = inference->cx;
    variable *v = variable_of(inference, unknown);

    EK_EACH (waiting, &v->waiting) {
        ek_check *check = *waiting;
        const ek_size *sum = check->n ? check->n->declared->extents[check->axis] : NULL;
        if (!sum || sum->kind != EK_SIZE_SUM || sum->count != 1 || sum->parts[0].size != unknown)
            continue;
        const ek_size *actual = check->n->type->extents[check->axis];
        const ek_size *multiple = ek_size_sub(cx, actual, ek_size_constant(cx, sum->value));
        v->size = ek_size_div(cx, multiple, ek_size_constant(cx, sum->parts[0].factor));

        /* Sizes that use the variable have been simplified as if it cannot be negative. */
        if (!ek_require_at_most(inference, check->n->loc, ek_size_constant(cx, 0), v->size)) {
            check->done = true;
            return mismatch(inference, check->n, check->n->type, variable_text(cx, unknown->name),
                            "negative");
        }
        return wake(inference, v);
    }
    return EK_OK;
}

static ek_status unbound(ek_inference *inference, ek_loc loc, const char *name)
{
    if (inference->failed)
        return EK_INVALID;
    return ek_error(inference->cx, loc, "no parameter's type gives '%s' a value",
                    variable_text(inference->cx, name));
}

typedef struct resolver {
    ek_inference *inference;
    const ek_index *indices;
} resolver;

static const ek_size *resolve_leaf(const ek_size *leaf, void *user)
{
    const resolver *r = user;
    if (leaf->kind == EK_SIZE_VARIABLE)
        return variable_of(r->inference, leaf)->size;
    if (leaf->kind == EK_SIZE_INDEX)
        return ek_size_index(r->inference->cx, (int)leaf->value, r->indices[leaf->value].extent);
    return leaf;
}

const ek_size *ek_resolve_size(ek_inference *inference, ek_loc loc, const ek_size *size,
                               const ek_index *indices)
{
    ek_context *cx = inference->cx;
    if (size->indices && !indices) {
        ek_error(cx, loc, "a size here cannot depend on an index");
        return NULL;
    }
    for (const ek_size *unknown; (unknown = first_unbound(inference, size));) {
        if (solve(inference, unknown) != EK_OK)
            return NULL;
        if (!variable_of(inference, unknown)->size) {
            unbound(inference, loc, unknown->name);
            return NULL;
        }
    }

    const ek_size *resolved = size;
    if (size->has_variables || size->indices)
        resolved = ek_size_map(cx, size, resolve_leaf, &(resolver){inference, indices});
    if (resolved->kind != EK_SIZE_UNKNOWN)
        return resolved;
    ek_error(cx, loc, "the size '%s' is not known to be below the limit of 2^63",
             ek_size_written_text(cx, size));
    return NULL;
}

ek_status ek_resolve_dtype(ek_inference *inference, ek_loc loc, const ek_type *element,
                           ek_dtype *dtype)
{
    const ek_type *bound =
        element->kind == EK_TYPE_VARIABLE ? variable_of(inference, element)->element : element;
    if (!bound)
        return unbound(inference, loc, element->name);
    *dtype = bound->dtype;
    return EK_OK;
}

static ek_status check_extent(ek_inference *inference, const ek_check *check)
{
    ek_context *cx = inference->cx;
    const ek_node *n = check->n;
    const ek_size *declared = check->n->declared->extents[check->axis];
    const ek_size *wanted = ek_resolve_size(inference, n->loc, declared, NULL);

    if (!wanted)
        return EK_INVALID;
    if (ek_require_equal(inference, n->loc, n->type->extents[check->axis], wanted))
        return EK_OK;
    return mismatch(inference, n, n->type, ek_size_written_text(cx, declared),
                    ek_size_text(cx, wanted));
}

static void list_values(ek_inference *inference, const ek_size *size, ek_table *listed,
                        ek_text *text)
{
    for (size_t i = 0; i < size->count; i++)
        list_values(inference, size->parts[i].size, listed, text);
    if ((size->kind != EK_SIZE_VARIABLE && size->kind != EK_SIZE_DIM) ||
        ek_pointers_find(listed, size))
        return;

    ek_context *cx = inference->cx;
    ek_text_put(text, text->length ? ", " : ", with ");
    ek_pointers_put(inference->node_arena, listed, size, size);
    if (size->kind == EK_SIZE_DIM)
        ek_text_format(text, "%s in %lld..=%lld", size->name, (long long)size->range.low,
                       (long long)size->range.high);
    else
        ek_text_format(text, "%s = %s", variable_text(cx, size->name),
                       ek_size_text(cx, variable_of(inference, size)->size));
}

static ek_status check_condition(ek_inference *inference, const ek_requirement *requirement)
{
    ek_context *cx = inference->cx;
    ek_typing typing = {.inference = inference, .loc = requirement->loc};
    const ek_expr *condition = ek_type_expr(&typing, requirement->condition, 0);

    if (!condition)
        return EK_INVALID;
    if (condition->dtype != EK_BOOL)
        return ek_error(cx, requirement->loc, "'require' takes a bool, not %s",
                        ek_dtype_name(ek_dtype_settled(condition->dtype)));
    if (ek_require(inference, requirement->loc, condition))
        return EK_OK;

    ek_text values = {.arena = &cx->scratch};
    ek_table listed = {0};
    ek_exprs sizes = {0};
    ek_expr_collect(inference->node_arena, requirement->condition, EK_EXPR_SIZE, &sizes);
    EK_EACH (size, &sizes)
        list_values(inference, (*size)->size, &listed, &values);
    return ek_error(cx, requirement->loc, "this requirement cannot hold%s", ek_text_get(&values));
}

/* A variable that the check mentions and that has no value yet, or NULL. */
static const void *awaited(ek_inference *inference, const ek_check *check)
{
    if (check->n)
        return first_unbound(inference, check->n->declared->extents[check->axis]);

    ek_exprs parts = {0};
    ek_expr_collect(inference->node_arena, check->requirement.condition, EK_EXPR_SIZE, &parts);
    ek_expr_collect(inference->node_arena, check->requirement.condition, EK_EXPR_CAST, &parts);
    EK_EACH (part, &parts) {
        const ek_expr *e = *part;
        if (e->kind == EK_EXPR_SIZE && first_unbound(inference, e->size))
            return first_unbound(inference, e->size);
        if (e->to && e->to->kind == EK_TYPE_VARIABLE && !variable_of(inference, e->to)->element)
            return e->to;
    }
    return NULL;
}

static ek_status force_check(ek_inference *inference, ek_check *check)
{
    if (check->done)
        return EK_OK;
    check->done = true;
    return check->n ? check_extent(inference, check)
                    : check_condition(inference, &check->requirement);
}

static ek_status run_check(ek_inference *inference, ek_check *check)
{
    const void *key = awaited(inference, check);
    if (!key)
        return force_check(inference, check);

    variable *v = variable_of(inference, key);
    EK_PUSH(inference->arena, &v->waiting, check);
    return EK_OK;
}

static ek_status start_check(ek_inference *inference, ek_check check)
{
    if (!awaited(inference, &check))
        return force_check(inference, &check);

    ek_check *kept = ek_arena_copy(inference->arena, &check, 1, sizeof check);
    EK_PUSH(inference->arena, &inference->postponed, kept);
    return run_check(inference, kept);
}

ek_status ek_check_requirement(ek_inference *inference, const ek_requirement *requirement)
{
    return start_check(inference, (ek_check){.requirement = *requirement});
}

ek_status ek_finish_checks(ek_inference *inference)
{
    EK_EACH (postponed, &inference->postponed) {
        ek_check *check = *postponed;

        if (ek_inference_gives_up(inference, check->n ? check->n->loc : check->requirement.loc))
            break;
        if (force_check(inference, check) != EK_OK)
            inference->failed = true;
    }
    return inference->failed ? EK_INVALID : EK_OK;
}

static ek_status match_element(ek_inference *inference, const ek_node *n)
{
    const ek_type *wanted = n->declared->element;
    if (wanted->kind != EK_TYPE_VARIABLE)
        return wanted == n->type->element ? EK_OK : mismatch(inference, n, n->type, "", "");

    variable *v = variable_of(inference, wanted);
    if (!v->element) {
        v->element = n->type->element;
        return wake(inference, v);
    }
    if (v->element == n->type->element)
        return EK_OK;
    return mismatch(inference, n, n->type, variable_text(inference->cx, wanted->name),
                    ek_dtype_name(v->element->dtype));
}

ek_status ek_match_declared(ek_inference *inference, const ek_node *n)
{
    if (n->declared->rank != n->type->rank)
        return mismatch(inference, n, n->type, "", "");
    EK_TRY(match_element(inference, n));

    for (int axis = 0; axis < n->type->rank; axis++) {
        const ek_size *wanted = n->declared->extents[axis];
        if (wanted->kind == EK_SIZE_VARIABLE && first_unbound(inference, wanted)) {
            variable *v = variable_of(inference, wanted);
            v->size = n->type->extents[axis];
            EK_TRY(wake(inference, v));
        } else if (wanted->kind != EK_SIZE_UNKNOWN) {
            EK_TRY(start_check(inference, (ek_check){.n = n, .axis = axis}));
        }
    }
    return EK_OK;
}
