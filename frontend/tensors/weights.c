/* Finds a graph's weights among stored tensors. */
#include "frontend/tensors/weights.h"

#include <string.h>

#include "ir/ops/ranks.h"

struct ek_weights {
    ek_context *cx;
    const char *path;
    ek_stored_set stored;
};

ek_status ek_weights_open(ek_arena *arena, const char *path, ek_loc wanted_at,
                          const ek_weights **weights)
{
    ek_weights *opened = EK_NEW(arena, ek_weights, 1);

    opened->cx = arena->cx;
    opened->path = ek_arena_string(arena, path, strlen(path));
    EK_TRY(ek_safetensors_read(arena, opened->path, wanted_at, &opened->stored));
    *weights = opened;
    return EK_OK;
}

const ek_weights *ek_weights_of_set(ek_arena *arena, const char *path, const ek_stored_set *set)
{
    return EK_COPY(arena, (&(ek_weights){arena->cx, path, *set}), 1);
}

static const char *key_of(const ek_node *weight)
{
    return ek_attr_as_string(ek_node_attr(weight, "key"));
}

const ek_stored *ek_weights_find(const ek_weights *weights, const ek_node *weight)
{
    return key_of(weight) ? ek_names_find(&weights->stored.by_key, key_of(weight)) : NULL;
}

bool ek_weights_has(const ek_weights *weights, const ek_node *weight)
{
    return ek_weights_find(weights, weight) != NULL;
}

/* Whether `longer` is `shorter` inside further scopes, as "model.fc.bias" is "fc.bias". */
static bool adds_scopes(const char *longer, const char *shorter)
{
    size_t length = strlen(longer), tail = strlen(shorter);

    return length > tail && longer[length - tail - 1] == '.' &&
           strcmp(longer + length - tail, shorter) == 0;
}

/* The characters left in the longer key once the start and end that both share are taken off. */
static size_t difference(const char *a, const char *b)
{
    size_t a_end = strlen(a), b_end = strlen(b), start = 0;

    while (start < a_end && a[start] == b[start])
        start++;
    while (a_end > start && b_end > start && a[a_end - 1] == b[b_end - 1]) {
        a_end--;
        b_end--;
    }
    return EK_MAX(a_end, b_end) - start;
}

/* Keys usually go wrong in one place: a scope is left out, or one word is misspelt. */
static const ek_stored *near_miss(const ek_weights *weights, const char *key)
{
    const ek_stored *nearest = NULL;
    size_t least = strlen(key) / 3 + 2;

    EK_EACH (stored, &weights->stored.all) {
        const char *other = (*stored)->key;
        size_t distance =
            adds_scopes(key, other) || adds_scopes(other, key) ? 0 : difference(key, other);

        if (distance < least) {
            least = distance;
            nearest = *stored;
        }
    }
    return nearest;
}

static ek_status report_missing(const ek_weights *weights, const ek_node *weight, bool guesses)
{
    const ek_stored *near = guesses ? near_miss(weights, key_of(weight)) : NULL;

    if (near)
        return ek_error(weights->cx, weight->loc, "weight '%s' is not in '%s'; did you mean '%s'?",
                        key_of(weight), weights->path, near->key);
    return ek_error(weights->cx, weight->loc, "weight '%s' is not in '%s'", key_of(weight),
                    weights->path);
}

static bool has_shape(const ek_tensor *tensor, const ek_type *type)
{
    for (int axis = 0; axis < EK_MIN(tensor->rank, type->rank); axis++)
        if (!ek_size_is(type->extents[axis], tensor->extents[axis]))
            return false;
    return tensor->rank == type->rank;
}

static bool converts(ek_dtype from, ek_dtype to)
{
    return from == to || (ek_dtype_is(from, EK_CLASS_FLOAT) && ek_dtype_is(to, EK_CLASS_FLOAT));
}

static ek_status check(const ek_weights *weights, const ek_node *weight, const ek_stored *stored)
{
    ek_context *cx = weights->cx;

    if (stored->unusable)
        return ek_error(cx, weight->loc, "weight '%s' in '%s' cannot be used: %s", stored->key,
                        stored->path, stored->unusable);

    const ek_type *declared = ek_node_whole_type(cx, weight);
    bool shaped = has_shape(&stored->tensor, declared);

    if (shaped && converts(stored->tensor.dtype, weight->type->dtype))
        return EK_OK;
    return ek_error(cx, weight->loc, "weight '%s' is declared as %s, but is %s in '%s'%s",
                    stored->key, ek_type_text(cx, declared), ek_tensor_text(cx, &stored->tensor),
                    stored->path, shaped ? "; only floats are converted" : "");
}

ek_status ek_weights_match(const ek_weights *weights, const ek_graph *g, bool allow_missing)
{
    size_t faults = 0;

    EK_EACH_NODE (n, g) {
        if (n->op->kind != EK_OP_WEIGHT)
            continue;

        const ek_stored *stored = ek_weights_find(weights, n);

        /* A guess reads every stored key, so only the first faults get one. */
        if (stored)
            faults += check(weights, n, stored) != EK_OK;
        else if (!allow_missing)
            report_missing(weights, n, faults++ < EK_MAX_ERRORS);
    }
    return faults ? EK_INVALID : EK_OK;
}

ek_status ek_weights_fetch(const ek_weights *weights, const ek_node *weight, ek_arena *arena,
                           const ek_tensor **value)
{
    const ek_stored *stored = ek_weights_find(weights, weight);

    if (!stored)
        return report_missing(weights, weight, true);
    EK_TRY(check(weights, weight, stored));

    const ek_tensor *tensor = &stored->tensor;

    if (tensor->dtype != weight->type->dtype)
        tensor = ek_tensor_cast(arena, ek_tensor_aligned(arena, tensor), weight->type->dtype);
    *value = tensor;
    return EK_OK;
}
