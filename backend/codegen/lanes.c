/* How a size changes from lane to lane. This decides between vector, scalar and gathered access. */
#include "backend/codegen/internal.h"

/* Either factor divides a product that is too large to hold. */
static int64_t divisor_of_product(int64_t a, int64_t b)
{
    int64_t product;

    return ek_gcd(__builtin_mul_overflow(a, b, &product) ? a : product, 0);
}

static int64_t divisor_of_parts(const ek_point_values *v, const ek_size *size)
{
    int64_t divisor = 0;

    for (size_t i = 0; i < size->count; i++) {
        int64_t part = ek_lanes_divisor(v, size->parts[i].size);

        divisor = ek_gcd(divisor, divisor_of_product(size->parts[i].factor, part));
    }
    return divisor;
}

int64_t ek_lanes_divisor(const ek_point_values *v, const ek_size *size)
{
    const ek_point *point = v->point;
    int64_t product = 1;

    if (!(size->indices & v->varying) || !point->aligned)
        return ek_size_divisor(size);
    switch (size->kind) {
    case EK_SIZE_INDEX:
        return size->value == point->along ? point->lanes : 1;
    case EK_SIZE_SUM:
        return ek_gcd(size->value, divisor_of_parts(v, size));
    case EK_SIZE_PRODUCT:
        for (size_t i = 0; i < size->count; i++)
            product = divisor_of_product(product, ek_lanes_divisor(v, size->parts[i].size));
        return product;
    case EK_SIZE_DIV:
        return 1;
    default:
        return divisor_of_parts(v, size);
    }
}

/* Whether all lanes of `size` lie between the same two multiples of `period`, which may be 0. */
static bool stays_in_period(const ek_point_values *v, const ek_size *size, int64_t step,
                            int64_t period)
{
    bool is_sum = size->kind == EK_SIZE_SUM;
    int64_t grain = is_sum ? divisor_of_parts(v, size) : ek_lanes_divisor(v, size);
    int64_t span, last;

    grain = ek_gcd(grain, period);
    return !__builtin_mul_overflow(step, v->point->lanes - 1, &span) &&
           !__builtin_add_overflow(is_sum ? ek_floor_mod(size->value, grain) : 0, span, &last) &&
           last >= 0 && last < grain;
}

static bool step_of_sum(const ek_point_values *v, const ek_size *size, int64_t *step)
{
    for (size_t i = 0; i < size->count; i++) {
        int64_t part;

        if (!ek_lanes_step(v, size->parts[i].size, &part) ||
            __builtin_mul_overflow(part, size->parts[i].factor, &part) ||
            __builtin_add_overflow(*step, part, step))
            return false;
    }
    return true;
}

static bool step_of_division(const ek_point_values *v, const ek_size *size, int64_t *step)
{
    const ek_size *dividend = size->parts[0].size, *divisor = size->parts[1].size;
    int64_t inner;

    if ((divisor->indices & v->varying) || !ek_lanes_step(v, dividend, &inner))
        return false;
    if (size->kind == EK_SIZE_MOD)
        *step = inner;
    return inner == 0 || (divisor->range.low > 0 &&
                          stays_in_period(v, dividend, inner, ek_size_divisor(divisor)));
}

bool ek_lanes_step(const ek_point_values *v, const ek_size *size, int64_t *step)
{
    *step = 0;
    if (!(size->indices & v->varying))
        return size->kind != EK_SIZE_UNKNOWN;
    switch (size->kind) {
    case EK_SIZE_INDEX:
        *step = 1;
        return ek_lanes_of(v->point->indices[size->value]) == 1;
    case EK_SIZE_SUM:
        return step_of_sum(v, size, step);
    case EK_SIZE_DIV:
    case EK_SIZE_MOD:
        return step_of_division(v, size, step);
    default:
        for (size_t i = 0; i < size->count; i++)
            if (!ek_lanes_step(v, size->parts[i].size, step) || *step != 0)
                return false;
        return true;
    }
}

bool ek_lanes_share_sign(const ek_point_values *v, const ek_size *size)
{
    int64_t step;

    return ek_lanes_step(v, size, &step) && (step == 0 || stays_in_period(v, size, step, 0));
}
