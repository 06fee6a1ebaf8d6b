/*
 * Greedy by size: the largest block first, each into the lowest gap among those live with it. That
 * is quadratic where very many are live at once, so there each takes over a dead one's place.
 *
 * Offsets come from the sizes' upper bounds. Where that would waste much on a small run, the same
 * greedy step deals the blocks into slots instead, each as large as its largest block really is.
 */
#include "passes/schedule/allocator.h"

#include <stdlib.h>

enum { TOLERABLE_WASTE = 16 << 20, DEEPEST_SLOT_SIZE = 8 };

/* The average count of rivals that is too many; the bits that a class of sizes tells apart. */
enum { CROWD = 256, CLASS_BITS = 4 };

typedef struct item {
    ek_block *block;
    int64_t bound, start, stop; /* start == stop until it is placed */
    size_t reach;               /* the latest `last` in its subtree */
    struct item *next;          /* of those that die at one step; then of the dead in its class */
} item;

/* The items are an implicit search tree on `first`: the middle of each range is its root. */
static size_t find_reach(item *items, size_t count)
{
    if (count == 0)
        return 0;

    item *root = &items[count / 2];
    size_t left = find_reach(items, count / 2), right = find_reach(root + 1, (count - 1) / 2);
    return root->reach = EK_MAX(root->block->last, EK_MAX(left, right));
}

static size_t find_rivals(item *items, size_t count, const ek_block *block, item **rivals)
{
    if (count == 0 || items[count / 2].reach < block->first)
        return 0;

    item *root = &items[count / 2];
    size_t found = find_rivals(items, count / 2, block, rivals);
    if (root->block->first > block->last)
        return found;
    if (root->block->last >= block->first && root->start < root->stop)
        rivals[found++] = root;
    return found + find_rivals(root + 1, (count - 1) / 2, block, rivals + found);
}

static int largest_first(const void *a, const void *b)
{
    const item *x = *(item *const *)a, *y = *(item *const *)b;

    return x->bound != y->bound ? (x->bound < y->bound) - (x->bound > y->bound) : (x > y) - (x < y);
}

static int lowest_first(const void *a, const void *b)
{
    const item *x = *(item *const *)a, *y = *(item *const *)b;

    return (x->start > y->start) - (x->start < y->start);
}

/* Rounds a size up, by an eighth at most, and numbers the result. */
static size_t find_class(uint64_t *size)
{
    int shift = EK_MAX(64 - __builtin_clzll(*size | 1) - CLASS_BITS, 0);
    uint64_t leading = (*size + (UINT64_C(1) << shift) - 1) >> shift;

    *size = leading << shift;
    return ((size_t)shift << (CLASS_BITS - 1)) + leading;
}

static int64_t place_in_turn(ek_arena *arena, item *items, size_t count, bool in_slots)
{
    item **dying = EK_NEW(arena, item *, items[count / 2].reach + 1);
    item **dead = EK_NEW(arena, item *, 64 << CLASS_BITS);
    size_t step = 0;
    int64_t top = 0;

    for (item *it = items; it < items + count; it++) {
        for (; step < it->block->first; step++)
            while (dying[step]) {
                item *old = dying[step];
                size_t class = find_class(&(uint64_t){(uint64_t)(old->stop - old->start)});

                dying[step] = old->next;
                old->next = dead[class];
                dead[class] = old;
            }

        uint64_t size = in_slots ? 1 : (uint64_t)it->bound;
        item **vacated = &dead[find_class(&size)];

        it->start = *vacated ? (*vacated)->start : top;
        if (__builtin_add_overflow(it->start, size, &it->stop))
            return -1;
        top = EK_MAX(top, it->stop);
        *vacated = *vacated ? (*vacated)->next : NULL;
        it->next = dying[it->block->last];
        dying[it->block->last] = it;
    }
    return top;
}

/* Counts each pair of rivals at the earlier one, by bisection. */
static bool is_crowded(const item *items, size_t count)
{
    size_t pairs = 0;

    for (size_t i = 0; i < count; i++) {
        size_t low = i, high = count;

        while (high - low > 1) {
            size_t middle = low + (high - low) / 2;
            *(items[middle].block->first <= items[i].block->last ? &low : &high) = middle;
        }
        pairs += low - i;
    }
    return 2 * pairs > CROWD * count;
}

/* Returns the highest stop, or -1 on overflow. With `in_slots`, every item has the size 1. */
static int64_t place(ek_arena *arena, item *items, size_t count, bool in_slots)
{
    item **order = EK_NEW(arena, item *, count), **rivals = EK_NEW(arena, item *, count);
    int64_t top = 0;

    if (is_crowded(items, count))
        return place_in_turn(arena, items, count, in_slots);
    for (size_t i = 0; i < count; i++) {
        order[i] = &items[i];
        items[i].start = items[i].stop = 0;
    }
    qsort((void *)order, count, sizeof *order, largest_first);
    for (size_t i = 0; i < count; i++) {
        int64_t size = in_slots ? 1 : order[i]->bound, start = 0;
        size_t rival_count = find_rivals(items, count, order[i]->block, rivals);

        qsort((void *)rivals, rival_count, sizeof *rivals, lowest_first);
        for (size_t r = 0; r < rival_count && rivals[r]->start - start < size; r++)
            start = EK_MAX(start, rivals[r]->stop);
        if (__builtin_add_overflow(start, size, &order[i]->stop))
            return -1;
        order[i]->start = start;
        top = EK_MAX(top, order[i]->stop);
    }
    return top;
}

/* NULL if the offsets grow too complicated. */
static const ek_size *place_in_slots(ek_context *cx, item *items, size_t count, int64_t alignment)
{
    size_t slots = (size_t)place(&cx->scratch, items, count, true);
    const ek_size **ends = EK_NEW(&cx->scratch, const ek_size *, slots + 1);

    for (size_t slot = 0; slot <= slots; slot++)
        ends[slot] = ek_size_constant(cx, 0);
    for (const item *it = items; it < items + count; it++) {
        const ek_size *size = ek_size_max(cx, ends[it->stop], it->block->bytes);
        ends[it->stop] =
            size->depth <= DEEPEST_SLOT_SIZE ? size : ek_size_constant(cx, size->range.high);
    }
    for (size_t slot = 1; slot <= slots; slot++)
        ends[slot] = ek_size_add(cx, ends[slot - 1], ek_size_round_up(cx, ends[slot], alignment));
    if (ends[slots]->range.high == INT64_MAX)
        return NULL;
    for (const item *it = items; it < items + count; it++)
        it->block->offset = ends[it->start];
    return ends[slots];
}

const ek_size *ek_blocks_place(ek_context *cx, ek_block *blocks, size_t count, int64_t alignment)
{
    item *items = EK_NEW(&cx->scratch, item, count);
    int64_t waste = 0;

    for (size_t i = 0; i < count; i++) {
        ek_range range = blocks[i].bytes->range;
        if (range.high > INT64_MAX - alignment)
            return ek_size_unknown(cx);
        items[i] =
            (item){&blocks[i], .bound = (range.high + alignment - 1) / alignment * alignment};
        waste = EK_MAX(waste, range.high - EK_MAX(range.low, 0));
    }
    find_reach(items, count);

    const ek_size *exact =
        waste > TOLERABLE_WASTE ? place_in_slots(cx, items, count, alignment) : NULL;
    if (exact)
        return exact;

    int64_t top = place(&cx->scratch, items, count, false);
    for (size_t i = 0; i < count; i++)
        blocks[i].offset = ek_size_constant(cx, items[i].start);
    return top < 0 ? ek_size_unknown(cx) : ek_size_constant(cx, top);
}
