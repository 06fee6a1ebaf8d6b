/*
 * From ids to positions. Most traces have rising ids and parents close behind their children. Those
 * are found in memory that is cached; a hash table, which is not, is made only for the rest.
 */
#include <inttypes.h>

#include "passes/trace/trace.h"

enum { NEARBY = 1024, AHEAD = 16 };

struct ek_id_index {
    ek_arena *arena;
    const ek_trace_record *records;
    size_t count;
    bool rises;

    /* Under the mask, one more than a position, or 0. Above it, the hash, which spares a visit. */
    ek_task *slots, mask;
};

/* Salted with an address, so that no file can be made to collide. No output depends on it. */
static ek_task hash_of(const ek_id_index *index, uint64_t id)
{
    return (ek_task)ek_hash_mix(ek_hash_mix((uintptr_t)index->slots, id), 0);
}

/* The id's slot, or the empty one where it belongs. */
static ek_task *find_slot(const ek_id_index *index, uint64_t id, size_t near)
{
    ek_task hash = hash_of(index, id), mask = index->mask, at = hash & mask;

    if (near + AHEAD < index->count)
        __builtin_prefetch(&index->slots[hash_of(index, index->records[near + AHEAD].id) & mask]);
    for (ek_task slot; (slot = index->slots[at]); at = (at + 1) & mask)
        if ((slot & ~mask) == (hash & ~mask) && index->records[(slot & mask) - 1].id == id)
            break;
    return &index->slots[at];
}

/* Returns how many went in before an id was repeated. */
static size_t fill_table(ek_id_index *index)
{
    while (index->mask < index->count + index->count / 2)
        index->mask = 2 * index->mask + 1;
    index->slots = EK_NEW(index->arena, ek_task, (size_t)index->mask + 1);
    for (size_t position = 0; position < index->count; position++) {
        uint64_t id = index->records[position].id;
        ek_task *slot = find_slot(index, id, position);

        if (*slot)
            return position;
        *slot = (hash_of(index, id) & ~index->mask) | (ek_task)(position + 1);
    }
    return index->count;
}

ek_status ek_ids_index(const ek_trace *t, ek_arena *arena, ek_id_index **made)
{
    ek_id_index *index = *made = EK_NEW(arena, ek_id_index, 1);
    const ek_trace_record *records = t->records.items;

    *index =
        (ek_id_index){.arena = arena, .records = records, .count = t->records.count, .rises = true};
    for (size_t position = 1; position < index->count && index->rises; position++)
        index->rises = records[position - 1].id < records[position].id;

    size_t again = index->rises ? index->count : fill_table(index);
    if (again == index->count)
        return EK_OK;

    size_t first = (*find_slot(index, records[again].id, again) & index->mask) - 1;
    return ek_error(
        arena->cx, t->loc,
        "the id %" PRIu64 " is repeated: by node %s at position %zu, and node %s at position %zu",
        records[again].id, ek_trace_describe(t, first), first, ek_trace_describe(t, again), again);
}

ek_task ek_ids_find(ek_id_index *index, uint64_t id, size_t near)
{
    const ek_trace_record *records = index->records;
    uint64_t lowest = records[0].id, span = records[index->count - 1].id - lowest;
    size_t low = near - EK_MIN(near, NEARBY);

    if (index->rises && id - lowest > span)
        return EK_NO_TASK;
    if (index->rises && span == index->count - 1)
        return (ek_task)(id - lowest);
    if (index->rises && records[low].id <= id && id <= records[near].id) {
        for (size_t left = near - low + 1; left > 1; left -= left / 2)
            low += records[low + left / 2].id <= id ? left / 2 : 0;
        return records[low].id == id ? (ek_task)low : EK_NO_TASK;
    }
    if (!index->slots)
        fill_table(index);
    return (*find_slot(index, id, near) & index->mask) - 1;
}
