// RUN: test-emitted_operations
/* Every operation and cast, on every type's awkward values, against the reference's meaning. */
#include <inttypes.h>
#include <math.h>

#include "map_kernel.h"

enum { VALUES = 64, POINTS = VALUES * VALUES, CAST_POINTS = 1 << 16 };

static const double awkward_floats[VALUES / 2] = {
    0,      0.1,    0.5,   1,     1.5,     2,     2.5,   3,      7,        10,     88.5,
    103,    127.5,  255.5, 448,   709.5,   745,   65504, 65520,  1e5,      0x1p31, 0x1p32,
    0x1p63, 0x1p64, 1e30,  1e300, 0x1p-24, 1e-20, 1e-40, 1e-310, INFINITY, NAN};

static const int64_t awkward_integers[VALUES / 2] = {
    0,         1,         2,          3,          5,           7,
    8,         9,         15,         16,         17,          31,
    32,        33,        63,         64,         65,          100,
    127,       128,       255,        256,        32767,       32768,
    65535,     INT32_MAX, 0x80000000, UINT32_MAX, 0x123456789, INT64_MAX - 1,
    INT64_MAX, INT64_MIN};

static ek_scalar awkward_value(ek_dtype dtype, int number)
{
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return (ek_scalar){.f = awkward_floats[number / 2] * (number % 2 ? -1 : 1)};

    uint64_t value = (uint64_t)awkward_integers[number / 2];

    return ek_scalar_cast((ek_scalar){.u = number % 2 ? -value : value}, EK_I64, dtype);
}

/* In units of the last place. What is not listed must be exact. */
static const double tolerances[EK_PRIM_COUNT] = {
    [EK_PRIM_EXP] = 1,  [EK_PRIM_LOG] = 1, [EK_PRIM_SIN] = 2, [EK_PRIM_COS] = 2,
    [EK_PRIM_TANH] = 3, [EK_PRIM_ERF] = 2, [EK_PRIM_POW] = 1, [EK_PRIM_FLOOR_DIV] = 1,
};

static bool agree(ek_dtype dtype, ek_scalar found, ek_scalar wanted, double ulps)
{
    const ek_dtype_info *format = ek_dtype_get(dtype);

    if (format->class != EK_CLASS_FLOAT)
        return found.u == wanted.u;
    if (isnan(wanted.f))
        return isnan(found.f);
    if (ulps == 0 || isinf(wanted.f))
        return found.u == wanted.u;

    int exponent = EK_MAX(wanted.f == 0 ? INT32_MIN : ilogb(wanted.f), 1 - format->exponent_bias);

    return fabs(found.f - wanted.f) <= ldexp(ulps, exponent - format->mantissa_bits);
}

static void expect(const char *what, ek_dtype from, const ek_scalar *args, ek_dtype to,
                   ek_scalar found, ek_scalar wanted, double ulps)
{
    bool holds = agree(to, found, wanted, ulps);

    if (!holds)
        fprintf(stderr,
                "%s of %s %#" PRIx64 " (%g), %#" PRIx64 " (%g): %#" PRIx64 ", not %#" PRIx64 "\n",
                what, ek_dtype_name(from), args[0].u, args[0].f, args[1].u, args[1].f, found.u,
                wanted.u);
    CHECK(holds);
}

static const ek_expr *add_input(map_kernel *map, ek_dtype dtype)
{
    ek_module *m = map->kernel.m;
    int buffer = add_buffer(map, dtype, map->index->extent->value, false);

    return ek_expr_load(m, dtype, buffer, ek_expr_size(m, map->index), ek_expr_bool(m, true));
}

/* Narrow floats share f32's math functions, which are the slow ones to compile. */
static bool is_tested(ek_prim prim, ek_dtype dtype)
{
    const ek_prim_info *info = ek_prim_get(prim);

    return ek_dtype_is(dtype, info->operands) && !info->define && prim != EK_PRIM_SELECT &&
           (ek_dtype_computed(dtype) == dtype || info->cost <= 8);
}

static void test_operations(ek_module *m, ek_dtype dtype, int lanes)
{
    map_kernel map = map_kernel_over(m, POINTS);
    const ek_expr *operands[2];
    void *results[EK_PRIM_COUNT] = {0};

    for (int side = 0; side < 2; side++) {
        operands[side] = add_input(&map, dtype);
        for (int i = 0; i < POINTS; i++)
            ek_scalar_store(map.data.items[side], i, dtype,
                            awkward_value(dtype, side ? i % VALUES : i / VALUES));
    }
    for (ek_prim prim = 0; prim < EK_PRIM_COUNT; prim++)
        if (is_tested(prim, dtype))
            results[prim] = add_result(&map, ek_expr_prim(m, prim, operands));
    run_map(&map, (lane_shape){.lanes = lanes});

    for (ek_prim prim = 0; prim < EK_PRIM_COUNT; prim++)
        for (int i = 0; results[prim] && i < POINTS; i++) {
            ek_dtype type = ek_prim_get(prim)->gives_bool ? EK_BOOL : dtype;
            ek_scalar args[] = {ek_scalar_load(map.data.items[0], i, dtype),
                                ek_scalar_load(map.data.items[1], i, dtype)};
            ek_scalar wanted = ek_scalar_cast(ek_prim_apply(prim, dtype, args), type, type);

            expect(ek_prim_get(prim)->spelling, dtype, args, type,
                   ek_scalar_load(results[prim], i, type), wanted, tolerances[prim]);
        }
}

/*
 * Every value of the types up to 16 bits. Wider ones get a short run of random bits, then zeros
 * give or take one: these are the ties of the narrower types, and their nearest neighbours.
 */
static void fill_for_casts(void *data, ek_dtype dtype)
{
    int bytes = ek_dtype_bytes(dtype);

    for (uint64_t i = 0; i < CAST_POINTS; i++) {
        uint64_t random = ek_hash_mix(1, i), bits = i;
        int kept = 1 + (int)(ek_hash_mix(2, i) % 26), shift = (int)(ek_hash_mix(3, i) % 64);

        if (bytes > 2 && ek_dtype_is(dtype, EK_CLASS_FLOAT)) {
            double tie = ldexp((double)((int64_t)random >> (63 - kept)), shift + shift / 2 - 50);

            ek_scalar_store(&bits, 0, dtype, (ek_scalar){.f = i % 64 ? tie : tie * 0x1p-110});
        } else if (bytes > 2) {
            bits = (uint64_t)((int64_t)random >> (63 - kept)) << shift % (8 * bytes);
        }
        bits += bytes > 2 ? i % 3 - 1 : 0;
        memcpy((char *)data + i * (size_t)bytes, &bits, (size_t)bytes);
    }
    for (int i = 0; bytes > 2 && i < VALUES; i++)
        ek_scalar_store(data, i, dtype, awkward_value(dtype, i));
}

static void test_casts(ek_module *m, ek_dtype from, int lanes)
{
    int points = ek_dtype_bytes(from) == 1 ? 256 : CAST_POINTS;
    map_kernel map = map_kernel_over(m, CAST_POINTS);
    const ek_expr *operand = add_input(&map, from);
    void *results[EK_DTYPE_COUNT];

    fill_for_casts(map.data.items[0], from);
    for (int to = 0; to < EK_DTYPE_COUNT; to++)
        results[to] = add_result(&map, ek_expr_cast(m, (ek_dtype)to, operand));
    run_map(&map, (lane_shape){.lanes = lanes});

    for (ek_dtype to = 0; (int)to < EK_DTYPE_COUNT; to++)
        for (int i = 0; to != from && i < points; i++) {
            ek_scalar args[2] = {ek_scalar_load(map.data.items[0], i, from)};

            expect(ek_dtype_name(to), from, args, to, ek_scalar_load(results[to], i, to),
                   ek_scalar_cast(args[0], from, to), 0);
        }
}

int main(void)
{
    ek_context *cx = ek_context_create();

    for (ek_dtype dtype = 0; (int)dtype < EK_DTYPE_COUNT; dtype++)
        for (int lanes = 1; lanes <= 4; lanes *= 4) {
            ek_module *m = ek_module_new(cx, "operations");

            test_operations(m, dtype, lanes);
            test_casts(m, dtype, lanes);
            ek_module_free(m);
        }
    ek_context_destroy(cx);
    return 0;
}
