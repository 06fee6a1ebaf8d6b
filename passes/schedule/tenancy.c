/*
 * Another stream can have a block only past its horizon, but its own stream can have it at once. So
 * the blocks of one stream that have one horizon are first packed among themselves, into a lot.
 */
#include "passes/schedule/tenancy.h"

typedef struct lot {
    size_t position; /* among the arena's blocks */
    EK_LIST(ek_tenancy *) tenancies;
} lot;

ek_tenancy ek_tenancy_of(const ek_concurrency *c, const ek_size *bytes, ek_tasks users)
{
    ek_tenancy t = {.block = {.bytes = bytes, .first = users.items[0]}};

    EK_EACH (user, &users) {
        t.block.last = EK_MAX(t.block.last, *user);
        t.horizon = EK_MAX(t.horizon, c->turns[*user].horizon);
        t.is_shared |= c->turns[*user].stream != c->turns[t.block.first].stream;
    }
    return t;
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

const ek_size *ek_tenancies_place(ek_context *cx, const ek_concurrency *c, ek_tenancy *tenancies,
                                  size_t count, int64_t alignment)
{
    ek_arena *scratch = &cx->scratch;
    ek_block *blocks = EK_NEW(scratch, ek_block, count);
    size_t *position = EK_NEW(scratch, size_t, count), block_count = 0;
    ek_table by_horizon[EK_MAX_STREAMS] = {0};
    EK_LIST(lot *) lots = {0};

    for (size_t i = 0; i < count; i++) {
        ek_tenancy *t = &tenancies[i];
        ek_table *known = &by_horizon[c->turns[t->block.first].stream];
        bool joins = !t->is_shared && t->horizon > t->block.last;
        lot *l = joins ? ek_pointers_find(known, &c->turns[t->horizon]) : NULL;

        position[i] = l ? l->position : block_count++;
        if (!l)
            blocks[position[i]] =
                (ek_block){.bytes = t->block.bytes, .first = t->block.first, .last = t->horizon};
        if (joins && !l) {
            l = EK_COPY(scratch, &(lot){.position = position[i]}, 1);
            ek_pointers_put(scratch, known, &c->turns[t->horizon], l);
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
