/* Hash tables in an arena. They cannot be walked, so no output depends on their order. */
#ifndef EK_IR_TABLE_H
#define EK_IR_TABLE_H

#include "ir/core/arena.h"

/* Empty when zeroed. */
typedef struct ek_table {
    struct ek_bucket *buckets;
    size_t count, capacity;
} ek_table;

typedef bool ek_same_key(const void *stored, const void *wanted);

/* The value stored under a key that is the `same` as this one, or NULL. */
void *ek_table_find(const ek_table *table, uint64_t hash, const void *key, ek_same_key *same);

/* Whether this very key is stored, and not just one that is the same. */
bool ek_table_holds(const ek_table *table, uint64_t hash, const void *key);

/* Adds or replaces. The key must live as long as the table. */
void ek_table_put(ek_arena *arena, ek_table *table, uint64_t hash, const void *key,
                  ek_same_key *same, const void *value);

/* Tables keyed by a string's text, and by an address. */
void *ek_names_find(const ek_table *table, const char *name);
void ek_names_put(ek_arena *arena, ek_table *table, const char *name, const void *value);
void *ek_pointers_find(const ek_table *table, const void *key);
void ek_pointers_put(ek_arena *arena, ek_table *table, const void *key, const void *value);

/* The same in every process. */
uint64_t ek_hash_mix(uint64_t hash, uint64_t word);
uint64_t ek_hash_string(const char *text);

#endif
