// RUN: test-allocator

/* Where very many blocks are live at once, none overlap, and the short-lived ones share places. */
#include "passes/schedule/allocator.h"
#include "test/unit/check.h"

enum { COUNT = 3000, ALIGNMENT = 256 };

/* A small bound gives fixed offsets, and a large one gives slots that follow the dim. */
static void check_crowd(ek_context *cx, int64_t bound)
{
    const ek_size *dim = ek_size_dim(cx, "N", 1, bound);
    ek_binding binding = {&dim, &bound, 1, NULL};
    ek_block *blocks = EK_NEW(&cx->scratch, ek_block, COUNT);
    int64_t start[COUNT], stop[COUNT], lasting = 0;

    for (size_t i = 0; i < COUNT; i++) {
        bool lasts = i % 5 == 0;
        int64_t bytes = lasts ? 1024 : 64 * (int64_t)(1 + ek_hash_mix(i, 0) % 16);

        blocks[i] = (ek_block){ek_size_affine(cx, dim, bytes, 0), i, lasts ? COUNT : i + 2, NULL};
        lasting += lasts ? bytes * bound : 0;
    }

    int64_t total = ek_size_evaluate(ek_blocks_place(cx, blocks, COUNT, ALIGNMENT), &binding);
    CHECK(total >= lasting && total < lasting + lasting / 10);
    for (size_t i = 0; i < COUNT; i++) {
        start[i] = ek_size_evaluate(blocks[i].offset, &binding);
        stop[i] = start[i] + ek_size_evaluate(blocks[i].bytes, &binding);
        CHECK(start[i] >= 0 && start[i] % ALIGNMENT == 0 && stop[i] <= total);
        for (size_t j = 0; j < i; j++)
            CHECK(blocks[j].last < i || stop[i] <= start[j] || stop[j] <= start[i]);
    }
}

int main(void)
{
    ek_context *cx = ek_context_create();

    check_crowd(cx, 36);
    check_crowd(cx, 1 << 24);
    ek_context_destroy(cx);
    return 0;
}
