// RUN: test-elements
/* The evaluator's quick conversions give the same bits as the scalar ones. */
#include "ir/eval/elements.h"

#include <math.h>

#include "check.h"

static bool same(ek_scalar a, ek_scalar b)
{
    return a.u == b.u || (isnan(a.f) && isnan(b.f));
}

static void check_rounding(ek_dtype dtype, double value)
{
    ek_scalar in = {.f = value}, cast;
    uint16_t quick, plain;

    ek_elements_store(&(ek_tensor){.dtype = dtype, .data = &quick}, 0, &in, 1);
    ek_scalar_store(&plain, 0, dtype, in);
    CHECK(quick == plain);
    ek_elements_cast(&cast, &in, EK_F64, dtype, 1);
    CHECK(same(cast, ek_scalar_cast(in, EK_F64, dtype)));
}

/* Every code, and both sides of every tie. */
static void check_codes(ek_dtype dtype)
{
    for (uint32_t code = 0; code < UINT16_MAX; code++) {
        uint16_t pair[] = {(uint16_t)code, (uint16_t)(code + 1)};
        ek_scalar offsets[] = {{.i = 0}, {.i = 1}}, values[2];

        ek_elements_gather(values, &(ek_tensor){.dtype = dtype, .data = pair}, 0, offsets, offsets,
                           2);
        CHECK(same(values[0], ek_scalar_load(pair, 0, dtype)));

        double tie = (values[0].f + values[1].f) / 2;

        check_rounding(dtype, values[0].f);
        check_rounding(dtype, values[0].f * 1.001);
        check_rounding(dtype, tie);
        check_rounding(dtype, nextafter(tie, 0));
        check_rounding(dtype, nextafter(tie, 2 * tie));
    }
    check_rounding(dtype, 65520);
    check_rounding(dtype, -1e300);
    check_rounding(dtype, 1e-310);
}

static void check_division(ek_prim prim)
{
    static const int64_t edges[] = {INT64_MIN, -7, -1, 0, 1, 7, UINT32_MAX, 1LL << 32, INT64_MAX};

    for (size_t a = 0; a < EK_COUNT(edges); a++) {
        for (size_t b = 0; b < EK_COUNT(edges); b++) {
            ek_scalar args[] = {{.i = edges[a]}, {.i = edges[b]}}, quick;

            ek_elements_apply(&quick, prim, EK_I64, (const ek_scalar *[]){args, args + 1}, 1);
            CHECK(quick.i == ek_prim_apply(prim, EK_I64, args).i);
        }
    }
}

int main(void)
{
    check_codes(EK_F16);
    check_codes(EK_BF16);
    check_division(EK_PRIM_FLOOR_DIV);
    check_division(EK_PRIM_MOD);
    return 0;
}
