/*
 * The kernel cache: a file for each object, named by a key of hexadecimal digits. Any number of
 * processes may share it. It only saves time, so none of its failures is reported.
 */
#ifndef EK_BACKEND_CACHE_H
#define EK_BACKEND_CACHE_H

#include "ir/core/file.h"

/* False if the entry is missing or damaged. The bytes live in the arena. */
bool ek_cache_load(ek_arena *arena, const char *folder, const char *key, ek_bytes *object);

/* May evict the entries that were used longest ago. */
void ek_cache_store(ek_arena *arena, const char *folder, const char *key, ek_bytes object);

#endif
