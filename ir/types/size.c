/* Interning of sizes, their leaves, and walks over them. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "ir/types/size_internal.h"

/* A size that may not exist yet. */
typedef struct size_key {
    const ek_size *shape;
    const ek_term *parts;
    size_t count;
} size_key;

static bool is_size(const void *stored, const void *wanted)
{
    const ek_size *size = stored;
    const size_key *key = wanted;
    const ek_size *shape = key->shape;

    return size->kind == shape->kind && size->value == shape->value &&
           size->extent == shape->extent && size->count == key->count &&
           (!size->name || strcmp(size->name, shape->name) == 0) &&
           (size->kind != EK_SIZE_DIM ||
            (size->range.low == shape->range.low && size->range.high == shape->range.high)) &&
           (!key->count || memcmp(size->parts, key->parts, key->count * sizeof(ek_term)) == 0);
}

static uint64_t hash_of(const size_key *key)
{
    const ek_size *shape = key->shape;
    uint64_t hash = ek_hash_mix(shape->kind, (uint64_t)shape->value);

    if (shape->name)
        hash = ek_hash_mix(hash, ek_hash_string(shape->name));
    if (shape->kind == EK_SIZE_DIM)
        hash =
            ek_hash_mix(ek_hash_mix(hash, (uint64_t)shape->range.low), (uint64_t)shape->range.high);
    if (shape->extent)
        hash = ek_hash_mix(hash, shape->extent->hash);
    for (size_t i = 0; i < key->count; i++)
        hash = ek_hash_mix(ek_hash_mix(hash, (uint64_t)key->parts[i].factor),
                           key->parts[i].size->hash);
    return hash;
}

static void derive_facts(ek_size *size)
{
    size->indices = size->kind == EK_SIZE_INDEX ? EK_INDEX_BIT(size->value) : 0;
    size->has_dims = size->kind == EK_SIZE_DIM;
    size->has_variables = size->kind == EK_SIZE_VARIABLE;
    size->depth = 0;
    size->weight = 1;
    for (size_t i = 0; i < size->count; i++) {
        const ek_size *part = size->parts[i].size;
        size->indices |= part->indices;
        size->has_dims |= part->has_dims;
        size->has_variables |= part->has_variables;
        size->depth = EK_MAX(size->depth, part->depth + 1);
        size->weight += part->weight;
    }
    size->range = ek_size_find_range(size);
}

static bool is_new(const void *stored, const void *wanted)
{
    return stored == wanted;
}

const ek_size *ek_size_intern(ek_context *cx, const ek_size *shape, const ek_term *parts,
                              size_t count)
{
    size_key key = {shape, parts, count};
    uint64_t hash = hash_of(&key);
    ek_size *size = ek_table_find(&cx->sizes, hash, &key, is_size);

    if (size)
        return size;
    for (size_t i = 0, weight = 0; i < count; i++) {
        const ek_size *part = parts[i].size;
        weight += (size_t)part->weight;
        if (part->kind == EK_SIZE_UNKNOWN || part->depth >= EK_MAX_NESTING ||
            weight > EK_MAX_WEIGHT)
            return ek_size_unknown(cx);
    }

    size = ek_arena_alloc(&cx->arena, 1, sizeof *size + count * sizeof *parts);
    *size = *shape;
    size->hash = hash;
    size->count = count;
    if (count)
        memcpy(size->parts, parts, count * sizeof *parts);
    if (shape->name)
        size->name = ek_arena_string(&cx->arena, shape->name, strlen(shape->name));
    derive_facts(size);
    ek_table_put(&cx->arena, &cx->sizes, hash, size, is_new, size);
    return size;
}

const ek_size *ek_size_pair(ek_context *cx, ek_size_kind kind, const ek_size *a, const ek_size *b)
{
    return ek_size_intern(cx, &(ek_size){.kind = kind}, (ek_term[]){{1, a}, {1, b}}, 2);
}

const ek_size *ek_size_constant(ek_context *cx, int64_t value)
{
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_CONSTANT, .value = value}, NULL, 0);
}

const ek_size *ek_size_unknown(ek_context *cx)
{
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_UNKNOWN}, NULL, 0);
}

const ek_size *ek_size_dim(ek_context *cx, const char *name, int64_t low, int64_t high)
{
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_DIM, .name = name, .range = {low, high}},
                          NULL, 0);
}

const ek_size *ek_size_variable(ek_context *cx, const char *name)
{
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_VARIABLE, .name = name}, NULL, 0);
}

const ek_size *ek_size_index(ek_context *cx, int number, const ek_size *extent)
{
    assert(number >= 0 && number < EK_MAX_INDICES);
    return ek_size_intern(cx, &(ek_size){.kind = EK_SIZE_INDEX, .value = number, .extent = extent},
                          NULL, 0);
}

#define ORDER_BY(a, b)                 \
    do {                               \
        if ((a) != (b))                \
            return (a) < (b) ? -1 : 1; \
    } while (0)

int ek_size_compare(const ek_size *a, const ek_size *b)
{
    if (a == b)
        return 0;
    /* By first index, so that a subscript reads from its outermost index to its constant. */
    ORDER_BY((unsigned)ek_index_after(a->indices, -1), (unsigned)ek_index_after(b->indices, -1));
    ORDER_BY(a->kind, b->kind);
    ORDER_BY(a->name ? strcmp(a->name, b->name) : 0, 0);
    ORDER_BY(a->count, b->count);
    for (size_t i = 0; i < a->count; i++) {
        if (a->parts[i].size != b->parts[i].size)
            return ek_size_compare(a->parts[i].size, b->parts[i].size);
        ORDER_BY(a->parts[i].factor, b->parts[i].factor);
    }
    ORDER_BY(a->value, b->value);
    return a->hash < b->hash ? -1 : 1;
}

const ek_size *ek_size_combine(ek_context *cx, ek_size_kind kind, const ek_size *a,
                               const ek_size *b)
{
    static const ek_size *(*const operators[])(ek_context *, const ek_size *, const ek_size *) = {
        [EK_SIZE_DIV] = ek_size_div, [EK_SIZE_MOD] = ek_size_mod,     [EK_SIZE_MIN] = ek_size_min,
        [EK_SIZE_MAX] = ek_size_max, [EK_SIZE_PRODUCT] = ek_size_mul,
    };

    return operators[kind](cx, a, b);
}

const ek_size *ek_size_map(ek_context *cx, const ek_size *size, ek_leaf_mapper *replace, void *user)
{
    if (size->kind <= EK_SIZE_VARIABLE)
        return replace(size, user);
    if (size->count == 0)
        return size;

    const ek_size *result = size->kind == EK_SIZE_SUM ? ek_size_constant(cx, size->value) : NULL;
    for (size_t i = 0; i < size->count; i++) {
        const ek_size *part = ek_size_map(cx, size->parts[i].size, replace, user);
        if (size->kind == EK_SIZE_SUM)
            result = ek_size_add_scaled(cx, result, size->parts[i].factor, part);
        else
            result = result ? ek_size_combine(cx, size->kind, result, part) : part;
    }
    return ek_size_rejoin(cx, result);
}

static const ek_size *substitute_index(const ek_size *leaf, void *user)
{
    const ek_size *const *by = (const ek_size *const *)user;

    return leaf->kind == EK_SIZE_INDEX && by[leaf->value] ? by[leaf->value] : leaf;
}

const ek_size *ek_size_substitute(ek_context *cx, const ek_size *size, const ek_size *const *by)
{
    return size->indices ? ek_size_map(cx, size, substitute_index, (void *)by) : size;
}

int64_t ek_floor_div(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return (int64_t)((uint64_t)a * (uint64_t)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

int64_t ek_floor_mod(int64_t a, int64_t b)
{
    return b ? (int64_t)((uint64_t)a - (uint64_t)ek_floor_div(a, b) * (uint64_t)b) : 0;
}

typedef int64_t leaf_value(const ek_size *leaf, const ek_binding *binding);

static int64_t evaluate(const ek_size *size, leaf_value *leaf, const ek_binding *binding)
{
    if (size->kind <= EK_SIZE_VARIABLE)
        return leaf(size, binding);
    if (size->kind >= EK_SIZE_PRODUCT) {
        uint64_t total = size->kind == EK_SIZE_PRODUCT ? 1 : (uint64_t)size->value;
        for (const ek_term *part = size->parts; part < size->parts + size->count; part++) {
            uint64_t value = (uint64_t)part->factor * (uint64_t)evaluate(part->size, leaf, binding);
            total = size->kind == EK_SIZE_PRODUCT ? total * value : total + value;
        }
        return (int64_t)total;
    }

    int64_t a = evaluate(size->parts[0].size, leaf, binding);
    int64_t b = evaluate(size->parts[1].size, leaf, binding);
    if (size->kind == EK_SIZE_DIV)
        return ek_floor_div(a, b);
    if (size->kind == EK_SIZE_MOD)
        return ek_floor_mod(a, b);
    return size->kind == EK_SIZE_MIN ? EK_MIN(a, b) : EK_MAX(a, b);
}

static int64_t bound_value(const ek_size *leaf, const ek_binding *binding)
{
    if (leaf->kind == EK_SIZE_INDEX)
        return binding->indices[leaf->value];
    for (size_t i = 0; i < binding->dim_count; i++)
        if (binding->dims[i] == leaf)
            return binding->dim_values[i];
    assert(!"a size was evaluated without one of its dims");
    return 0;
}

int64_t ek_size_evaluate(const ek_size *size, const ek_binding *binding)
{
    return evaluate(size, bound_value, binding);
}

static int64_t typical_value(const ek_size *leaf, const ek_binding *binding)
{
    (void)binding;
    if (leaf->kind != EK_SIZE_DIM || leaf->range.high <= 0)
        return leaf->range.low;
    double middle = sqrt((double)EK_MAX(leaf->range.low, 1)) * sqrt((double)leaf->range.high);
    return middle < (double)leaf->range.high ? llround(middle) : leaf->range.high;
}

double ek_size_typical(const ek_size *size)
{
    return (double)evaluate(size, typical_value, NULL);
}
