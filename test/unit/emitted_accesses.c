// RUN: test-emitted_accesses
/* Random guarded loads, which the emitter takes for runs, broadcasts or gathers by their offsets.
 */
#include "map_kernel.h"

enum { ELEMENTS = 96, LOADS = 24, ROUNDS = 3 };

typedef struct chance {
    ek_context *cx;
    const ek_size *index;
    uint64_t draws;
} chance;

static int64_t draw(chance *c, const int64_t *choices, size_t count)
{
    return choices[ek_hash_mix(7, c->draws++) % count];
}

#define DRAW(c, ...) draw(c, (int64_t[]){__VA_ARGS__}, EK_COUNT(((int64_t[]){__VA_ARGS__})))

/* Mostly multiples of the lanes, so that often nothing changes within a vector, and at times just.
 */
static const ek_size *random_size(chance *c, int depth)
{
    static const ek_size *(*const operations[])(ek_context *, const ek_size *, const ek_size *) = {
        ek_size_div, ek_size_mod, ek_size_min, ek_size_max};

    if (depth == 0)
        return c->index;

    const ek_size *size = random_size(c, depth - 1);
    int64_t operation = DRAW(c, 0, 0, 1, 1, 1, 2, 3, -1, -1);
    int64_t factor = DRAW(c, 1, 1, 1, 1, 2, -1, 4);

    size = ek_size_affine(c->cx, size, factor, DRAW(c, 0, 0, 0, 4, -8, 1, -1, 3));
    if (operation >= 0)
        size =
            operations[operation](c->cx, size, ek_size_constant(c->cx, DRAW(c, 4, 8, 12, 6, -4)));
    if (DRAW(c, 0, 0, 1))
        size = ek_size_add(c->cx, size, ek_size_affine(c->cx, random_size(c, depth - 1), 4, 0));
    return size;
}

static const ek_expr *random_condition(chance *c, ek_module *m, const ek_size *offset)
{
    const ek_expr *low = ek_expr_compare(m, EK_PRIM_GE, offset, ek_size_constant(c->cx, 0));
    const ek_expr *high = ek_expr_compare(m, EK_PRIM_LT, offset, ek_size_constant(c->cx, ELEMENTS));
    ek_prim relation = (ek_prim)DRAW(c, EK_PRIM_LT, EK_PRIM_LE, EK_PRIM_GT, EK_PRIM_GE, EK_PRIM_NE);
    const ek_size *left = random_size(c, (int)DRAW(c, 0, 1));
    const ek_expr *extra =
        ek_expr_compare(m, relation, left, ek_size_constant(c->cx, DRAW(c, 3, 4, 7, 8, 9, 1000)));

    return ek_expr_binary(m, EK_PRIM_AND, ek_expr_binary(m, EK_PRIM_AND, low, high), extra);
}

static void test_loads(ek_module *m, lane_shape shape, bool written, uint64_t seed)
{
    int64_t points = shape.masked ? 45 : 48;
    map_kernel map = map_kernel_over(m, points);
    chance c = {m->cx, map.index, seed << 32};
    int table = add_buffer(&map, EK_I32, ELEMENTS, written);
    const ek_expr *offsets[LOADS], *conditions[LOADS];
    const int32_t *results[LOADS];

    for (int i = 0; i < ELEMENTS; i++)
        ((int32_t *)map.data.items[table])[i] = i + 1;
    for (int i = 0; i < LOADS; i++) {
        const ek_size *offset = random_size(&c, 1 + i % 3);

        offsets[i] = ek_expr_size(m, offset);
        conditions[i] = random_condition(&c, m, offset);
        results[i] = add_result(&map, ek_expr_load(m, EK_I32, table, offsets[i], conditions[i]));
    }
    run_map(&map, shape);

    for (int i = 0; i < LOADS; i++)
        for (int64_t point = 0; point < points; point++) {
            ek_binding at = {.indices = &point};
            bool taken = ek_expr_evaluate(conditions[i], &at).i;

            CHECK(results[i][point] == (taken ? ek_expr_evaluate(offsets[i], &at).i + 1 : 0));
        }
}

int main(void)
{
    ek_context *cx = ek_context_create();
    ek_module *m = ek_module_new(cx, "accesses");

    /* Each bit of the number picks a variation. */
    for (unsigned n = 0; n < 8 * ROUNDS; n++)
        test_loads(m, (lane_shape){.lanes = 4, .masked = n & 1, .aligned = !(n & 2)}, n & 4, n);
    ek_module_free(m);
    ek_context_destroy(cx);
    return 0;
}
