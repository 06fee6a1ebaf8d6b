/*
 * Any stream can have a block past its horizon, but those that use it know sooner that it is free.
 * So blocks with the same streams and the same horizon are first packed among themselves, as a lot.
 */
#include "passes/schedule/tenancy.h"

typedef struct lot {
    size_t position; /* among the arena's blocks */
    EK_LIST(ek_tenancy *) tenancies;
} lot;

ek_tenancy ek_tenancy_of(const ek_concurrency *c, const ek_size *bytes, ek_tasks users)
{
    ek_tenancy t = {.block = {.bytes = bytes, .first = users.items[0]}};

    EK_EACH (user, &users)
        t.streams |= 1U << c->turns[*user].stream;
    EK_EACH (user, &users)
        for (int s = 0; s < c->stream_count; s++) {
            size_t horizon = c->turns[*user].horizons[s];

            t.horizon = EK_MAX(t.horizon, horizon);
            if (t.streams >> s & 1)
                t.block.last = EK_MAX(t.block.last, horizon);
        }
    return t;
}

static bool same_lot(const void *stored, const void *wanted)
{
    const ek_tenancy *a = stored, *b = wanted;

    return a->streams == b->streams && a->horizon == b->horizon;
}

/* Sets offsets from the start of the lot, and returns its size. */
static const ek_size *pack(ek_context *cx, const lot *l, int64_t alignment)
{
    ek_block *blocks = EK_NEW(&cx->scratch, ek_block, l->tenancies.count);

    for (size_t i = 0; i < l->tenancies.count; i++)
        blocks[i] = l->tenancies.items[i]->block;

    const ek_size *bytes = ek_blocks_place(cx, blocks, l->tenancies.count, alignment);
    for (size_t i = 0; i < l->tenancies.count; i++)
        l->tenancies.items[i]->block.offset = blocks[i].offset;
    return bytes;
}

const ek_size *ek_tenancies_place(ek_context *cx, ek_tenancy *tenancies, size_t count,
                                  int64_t alignment)
{
    ek_arena *scratch = &cx->scratch;
    ek_block *blocks = EK_NEW(scratch, ek_block, count);
    size_t *position = EK_NEW(scratch, size_t, count), block_count = 0;
    ek_table known = {0};
    EK_LIST(lot *) lots = {0};

    for (size_t i = 0; i < count; i++) {
        ek_tenancy *t = &tenancies[i];
        uint64_t hash = ek_hash_mix(t->streams, t->horizon);
        bool joins = t->horizon > t->block.last;
        lot *l = joins ? ek_table_find(&known, hash, t, same_lot) : NULL;

        position[i] = l ? l->position : block_count++;
        if (!l)
            blocks[position[i]] =
                (ek_block){.bytes = t->block.bytes, .first = t->block.first, .last = t->horizon};
        if (joins && !l) {
            l = EK_COPY(scratch, &(lot){.position = position[i]}, 1);
            ek_table_put(scratch, &known, hash, t, same_lot, l);
            EK_PUSH(scratch, &lots, l);
        }
        if (joins)
            EK_PUSH(scratch, &l->tenancies, t);
    }
    EK_EACH (l, &lots) {
        blocks[(*l)->position].bytes = pack(cx, *l, alignment);
        if (blocks[(*l)->position].bytes->kind == EK_SIZE_UNKNOWN)
            return ek_size_unknown(cx);
    }

    const ek_size *total = ek_blocks_place(cx, blocks, block_count, alignment);
    for (size_t i = 0; i < count && total->kind != EK_SIZE_UNKNOWN; i++) {
        const ek_size *start = blocks[position[i]].offset, *within = tenancies[i].block.offset;
        tenancies[i].block.offset = within ? ek_size_add(cx, start, within) : start;
    }
    return total;
}
