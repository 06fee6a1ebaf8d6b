/* Open addressing with linear probing. */
#include "ir/core/table.h"

#include <string.h>
#include <xxhash.h>

struct ek_bucket {
    uint64_t hash;
    const void *key, *value;
};

/* The bucket that holds the key, or the empty one where it belongs. */
static struct ek_bucket *probe(const ek_table *table, uint64_t hash, const void *key,
                               ek_same_key *same)
{
    for (size_t at = hash;; at++) {
        struct ek_bucket *bucket = &table->buckets[at & (table->capacity - 1)];
        if (!bucket->key || (bucket->hash == hash && same(bucket->key, key)))
            return bucket;
    }
}

static bool same_pointer(const void *stored, const void *wanted)
{
    return stored == wanted;
}

static bool same_name(const void *stored, const void *wanted)
{
    return strcmp(stored, wanted) == 0;
}

static void grow(ek_arena *arena, ek_table *table)
{
    ek_table grown = {.count = table->count, .capacity = EK_MAX(2 * table->capacity, 8)};

    grown.buckets = EK_NEW(arena, struct ek_bucket, grown.capacity);
    for (size_t i = 0; i < table->capacity; i++) {
        const struct ek_bucket *old = &table->buckets[i];
        if (old->key)
            *probe(&grown, old->hash, old->key, same_pointer) = *old;
    }
    *table = grown;
}

void *ek_table_find(const ek_table *table, uint64_t hash, const void *key, ek_same_key *same)
{
    return table->count ? (void *)probe(table, hash, key, same)->value : NULL;
}

bool ek_table_holds(const ek_table *table, uint64_t hash, const void *key)
{
    return ek_table_find(table, hash, key, same_pointer) != NULL;
}

void ek_table_put(ek_arena *arena, ek_table *table, uint64_t hash, const void *key,
                  ek_same_key *same, const void *value)
{
    if (4 * table->count >= 3 * table->capacity)
        grow(arena, table);
    struct ek_bucket *bucket = probe(table, hash, key, same);
    table->count += !bucket->key;
    *bucket = (struct ek_bucket){hash, key, value};
}

void *ek_names_find(const ek_table *table, const char *name)
{
    return ek_table_find(table, ek_hash_string(name), name, same_name);
}

void ek_names_put(ek_arena *arena, ek_table *table, const char *name, const void *value)
{
    ek_table_put(arena, table, ek_hash_string(name), name, same_name, value);
}

void *ek_pointers_find(const ek_table *table, const void *key)
{
    return ek_table_find(table, ek_hash_mix(0, (uintptr_t)key), key, same_pointer);
}

void ek_pointers_put(ek_arena *arena, ek_table *table, const void *key, const void *value)
{
    ek_table_put(arena, table, ek_hash_mix(0, (uintptr_t)key), key, same_pointer, value);
}

uint64_t ek_hash_mix(uint64_t hash, uint64_t word)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);

    hash = ((hash << 23 | hash >> 41) + word + 1) * golden_ratio;
    return hash ^ hash >> 29;
}

uint64_t ek_hash_string(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}
