/* The table of element types, and conversions between them. */
#include "ir/types/dtype.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

#define INTEGER(name, bytes, class) {name, bytes, EK_CLASS_##class, 0, 0, EK_SPECIALS_IEEE, 0}
#define FLOAT(name, bytes, mantissa, bias, specials, largest) \
    {name, bytes, EK_CLASS_FLOAT, mantissa, bias, EK_SPECIALS_##specials, largest}

static const ek_dtype_info stored_types[EK_DTYPE_COUNT] = {
    [EK_BOOL] = INTEGER("bool", 1, BOOL),
    [EK_I8] = INTEGER("i8", 1, SIGNED),
    [EK_U8] = INTEGER("u8", 1, UNSIGNED),
    [EK_I16] = INTEGER("i16", 2, SIGNED),
    [EK_U16] = INTEGER("u16", 2, UNSIGNED),
    [EK_I32] = INTEGER("i32", 4, SIGNED),
    [EK_U32] = INTEGER("u32", 4, UNSIGNED),
    [EK_I64] = INTEGER("i64", 8, SIGNED),
    [EK_U64] = INTEGER("u64", 8, UNSIGNED),
    [EK_F16] = FLOAT("f16", 2, 10, 15, IEEE, 65504),
    [EK_BF16] = FLOAT("bf16", 2, 7, 127, IEEE, 0x1.fep127),
    [EK_F32] = FLOAT("f32", 4, 23, 127, IEEE, FLT_MAX),
    [EK_F64] = FLOAT("f64", 8, 52, 1023, IEEE, DBL_MAX),
    [EK_F8E4M3] = FLOAT("f8e4m3", 1, 3, 7, FINITE, 448),
    [EK_F8E5M2] = FLOAT("f8e5m2", 1, 2, 15, IEEE, 57344),
    [EK_F8E4M3FNUZ] = FLOAT("f8e4m3fnuz", 1, 3, 8, UNSIGNED_ZERO, 240),
    [EK_F8E5M2FNUZ] = FLOAT("f8e5m2fnuz", 1, 2, 16, UNSIGNED_ZERO, 57344),
};

/* EK_LITERAL_INT, EK_LITERAL_FLOAT and EK_UNTYPED, which is of no class. Bytecode has the names. */
static const ek_dtype_info private_types[] = {
    INTEGER("int", 8, SIGNED),
    FLOAT("float", 8, 52, 1023, IEEE, DBL_MAX),
    {.name = "?"},
};

const ek_dtype_info *ek_dtype_get(ek_dtype dtype)
{
    assert((int)dtype < EK_DTYPE_COUNT || (dtype >= EK_LITERAL_INT && dtype <= EK_UNTYPED));
    return dtype < EK_DTYPE_PRIVATE ? &stored_types[dtype]
                                    : &private_types[dtype - EK_DTYPE_PRIVATE];
}

bool ek_dtype_find(const char *name, ek_dtype *dtype)
{
    for (int i = 0; i < EK_DTYPE_COUNT; i++)
        if (strcmp(stored_types[i].name, name) == 0) {
            *dtype = (ek_dtype)i;
            return true;
        }
    return false;
}

const char *ek_dtype_name(ek_dtype dtype)
{
    return ek_dtype_get(dtype)->name;
}

int ek_dtype_bytes(ek_dtype dtype)
{
    return ek_dtype_get(dtype)->bytes;
}

bool ek_dtype_is(ek_dtype dtype, ek_class classes)
{
    return ek_dtype_get(dtype)->class & classes;
}

ek_dtype ek_dtype_computed(ek_dtype dtype)
{
    return ek_dtype_is(dtype, EK_CLASS_FLOAT) && ek_dtype_bytes(dtype) < 4 ? EK_F32 : dtype;
}

bool ek_dtype_widens(ek_dtype from, ek_dtype to)
{
    const ek_dtype_info *a = ek_dtype_get(from), *b = ek_dtype_get(to);

    if (from == to)
        return true;
    if (a->bytes >= b->bytes)
        return false;
    if (a->class == EK_CLASS_FLOAT)
        return b->class == EK_CLASS_FLOAT;
    return a->class != EK_CLASS_BOOL && (b->class == EK_CLASS_SIGNED || b->class == a->class);
}

static double power_of_two(int exponent)
{
    return (ek_scalar){.u = (uint64_t)(exponent + 1023) << 52}.f;
}

/* The exponent that `format` gives a magnitude: its own, or that of the subnormals. */
static int exponent_in(const ek_dtype_info *format, double magnitude)
{
    int exponent = (int)((ek_scalar){.f = magnitude}.u >> 52) - 1023;

    return exponent > 1 - format->exponent_bias ? exponent : 1 - format->exponent_bias;
}

static double round_float(double value, const ek_dtype_info *format)
{
    double magnitude = fabs(value);

    if (format->bytes == 8 || isnan(value))
        return value;
    if (magnitude < 2 * format->largest) {
        /* The sum's last bit is the format's, so the addition rounds to nearest even. */
        double shifter = power_of_two(exponent_in(format, magnitude) - format->mantissa_bits + 52);
        magnitude = magnitude + shifter - shifter;
    }
    if (magnitude > format->largest)
        magnitude = format->bytes == 1 ? format->largest : INFINITY;
    if (magnitude == 0 && format->specials == EK_SPECIALS_UNSIGNED_ZERO)
        return 0;
    return copysign(magnitude, value);
}

static double integer_to_float(ek_scalar value, ek_class from, const ek_dtype_info *to)
{
    bool negative = from == EK_CLASS_SIGNED && value.i < 0;
    uint64_t magnitude = negative ? -value.u : value.u;

    /* Bits that f64 would round away become a sticky one, so the value is rounded only once. */
    if (to->bytes < 8 && magnitude >> 53 && magnitude & 0x7ff)
        magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
    return round_float(negative ? -(double)magnitude : (double)magnitude, to);
}

static ek_scalar float_to_integer(double value, const ek_dtype_info *to)
{
    int bits = 8 * to->bytes - (to->class == EK_CLASS_SIGNED);
    uint64_t highest = UINT64_MAX >> (64 - bits);

    if (isnan(value))
        return (ek_scalar){0};
    if (value >= power_of_two(bits))
        return (ek_scalar){.u = highest};
    if (to->class == EK_CLASS_UNSIGNED)
        return (ek_scalar){.u = value > 0 ? (uint64_t)value : 0};
    return value > -power_of_two(bits) ? (ek_scalar){.i = (int64_t)value}
                                       : (ek_scalar){.u = ~highest};
}

static ek_scalar wrap(uint64_t bits, const ek_dtype_info *to)
{
    int spare = 64 - 8 * to->bytes;
    ek_scalar high = {.u = bits << spare};

    return to->class == EK_CLASS_SIGNED ? (ek_scalar){.i = high.i >> spare}
                                        : (ek_scalar){.u = high.u >> spare};
}

ek_scalar ek_scalar_cast(ek_scalar value, ek_dtype from, ek_dtype to)
{
    const ek_dtype_info *target = ek_dtype_get(to);
    ek_class source = ek_dtype_get(from)->class;
    bool is_float = source == EK_CLASS_FLOAT;

    if (target->class == EK_CLASS_BOOL)
        return (ek_scalar){.i = is_float ? value.f != 0 : value.u != 0};
    if (target->class == EK_CLASS_FLOAT)
        return (ek_scalar){.f = is_float ? round_float(value.f, target)
                                         : integer_to_float(value, source, target)};
    return is_float ? float_to_integer(value.f, target) : wrap(value.u, target);
}

static uint32_t sign_bit(const ek_dtype_info *format)
{
    return UINT32_C(1) << (8 * format->bytes - 1);
}

static uint32_t infinity_bits(const ek_dtype_info *format)
{
    return sign_bit(format) - (UINT32_C(1) << format->mantissa_bits);
}

static uint32_t nan_bits(const ek_dtype_info *format)
{
    if (format->specials == EK_SPECIALS_IEEE)
        return infinity_bits(format) | UINT32_C(1) << (format->mantissa_bits - 1);
    return sign_bit(format) - (format->specials == EK_SPECIALS_FINITE);
}

/* Of a float narrower than f32. */
static double decode(uint32_t bits, const ek_dtype_info *format)
{
    uint32_t magnitude = bits & (sign_bit(format) - 1), one = UINT32_C(1) << format->mantissa_bits;
    int field = (int)(magnitude / one);
    double value =
        (magnitude % one + (field ? one : 0)) *
        power_of_two((field ? field : 1) - format->exponent_bias - format->mantissa_bits);

    if (value > format->largest)
        value = magnitude == infinity_bits(format) ? INFINITY : NAN;
    if (bits == nan_bits(format))
        return NAN;
    return bits & sign_bit(format) ? -value : value;
}

static uint32_t encode(double rounded, const ek_dtype_info *format)
{
    uint32_t sign = signbit(rounded) ? sign_bit(format) : 0;

    if (isnan(rounded))
        return nan_bits(format);
    if (isinf(rounded))
        return sign | infinity_bits(format);

    /* A normal number's leading one carries into the exponent field. */
    int exponent = exponent_in(format, fabs(rounded));
    uint32_t field = (uint32_t)(exponent + format->exponent_bias - 1);
    return sign | ((field << format->mantissa_bits) +
                   (uint32_t)(fabs(rounded) * power_of_two(format->mantissa_bits - exponent)));
}

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are the low bytes of a word");

ek_scalar ek_scalar_load(const void *elements, int64_t at, ek_dtype dtype)
{
    const ek_dtype_info *type = ek_dtype_get(dtype);
    union {
        uint64_t bits;
        float single;
    } word = {0};

    memcpy(&word, (const char *)elements + at * type->bytes, (size_t)type->bytes);
    if (type->class == EK_CLASS_BOOL)
        return (ek_scalar){.i = word.bits != 0};
    if (type->class != EK_CLASS_FLOAT || type->bytes == 8)
        return wrap(word.bits, type);
    return (ek_scalar){.f = dtype == EK_F32 ? word.single : decode((uint32_t)word.bits, type)};
}

void ek_scalar_store(void *elements, int64_t at, ek_dtype dtype, ek_scalar value)
{
    const ek_dtype_info *type = ek_dtype_get(dtype);
    union {
        uint64_t bits;
        float single;
    } word = {value.u};

    if (dtype == EK_F32)
        word.single = (float)value.f;
    else if (type->class == EK_CLASS_FLOAT && type->bytes < 4)
        word.bits = encode(round_float(value.f, type), type);
    memcpy((char *)elements + at * type->bytes, &word, (size_t)type->bytes);
}
