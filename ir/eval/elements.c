/* Loads, stores, casts and arithmetic on runs of elements. */
#include "ir/eval/elements.h"

#include <string.h>

enum { F64_MANTISSA_BITS = 52, F64_BIAS = 1023, SHORT_SIGN = 0x8000 };

/*
 * A normal f16 or bf16 is an f64 with its low bits cut off and its exponent moved, so these convert
 * by shifting. Subnormals, infinities and NaNs take the general path.
 */
typedef struct short_float {
    ek_dtype dtype;
    int dropped;             /* bits of an f64's mantissa */
    uint64_t rebias;         /* the difference of the biases, at the exponent's place */
    uint64_t least, largest; /* the normal magnitudes, encoded */
} short_float;

static bool is_short_float(ek_dtype dtype)
{
    return dtype == EK_F16 || dtype == EK_BF16;
}

static short_float short_float_of(ek_dtype dtype)
{
    const ek_dtype_info *info = ek_dtype_get(dtype);
    uint64_t least = UINT64_C(1) << info->mantissa_bits;

    return (short_float){.dtype = dtype,
                         .dropped = F64_MANTISSA_BITS - info->mantissa_bits,
                         .rebias = (uint64_t)(F64_BIAS - info->exponent_bias) * least,
                         .least = least,
                         .largest = SHORT_SIGN - least - 1};
}

static inline ek_scalar widen(const short_float *format, uint16_t bits)
{
    uint64_t sign = (uint64_t)(bits & SHORT_SIGN) << 48, magnitude = bits & (SHORT_SIGN - 1);

    if (magnitude >= format->least && magnitude <= format->largest)
        return (ek_scalar){.u = sign | (magnitude + format->rebias) << format->dropped};
    if (magnitude == 0)
        return (ek_scalar){.u = sign};
    return ek_scalar_load(&(uint16_t){bits}, 0, format->dtype);
}

static inline uint16_t narrow(const short_float *format, ek_scalar value)
{
    uint64_t sign = value.u >> 48 & SHORT_SIGN, magnitude = value.u & INT64_MAX;
    uint64_t odd = magnitude >> format->dropped & 1;
    uint64_t below_half = (UINT64_C(1) << (format->dropped - 1)) - 1;
    uint64_t rounded = ((magnitude + below_half + odd) >> format->dropped) - format->rebias;
    uint16_t bits;

    if (rounded >= format->least && rounded <= format->largest)
        return (uint16_t)(sign | rounded);
    if (magnitude == 0)
        return (uint16_t)sign;
    ek_scalar_store(&bits, 0, format->dtype, value);
    return bits;
}

void ek_elements_gather(ek_scalar *out, const ek_tensor *tensor, int64_t base,
                        const ek_scalar *offsets, const ek_scalar *otherwise, int count)
{
    const void *data = tensor->data;
    ek_dtype dtype = tensor->dtype;

#define GATHER(element)                                       \
    for (int i = 0; i < count; i++) {                         \
        int64_t at = base + offsets[i].i;                     \
        out[i] = offsets[i].i < 0 ? otherwise[i] : (element); \
    }
    if (dtype == EK_F32) {
        GATHER((ek_scalar){.f = ((const float *)data)[at]})
    } else if (dtype == EK_F64) {
        GATHER((ek_scalar){.f = ((const double *)data)[at]})
    } else if (is_short_float(dtype)) {
        short_float format = short_float_of(dtype);

        GATHER(widen(&format, ((const uint16_t *)data)[at]))
    } else if (dtype == EK_U8) {
        GATHER((ek_scalar){.u = ((const uint8_t *)data)[at]})
    } else if (dtype == EK_I8) {
        GATHER((ek_scalar){.i = ((const int8_t *)data)[at]})
    } else {
        GATHER(ek_scalar_load(data, at, dtype))
    }
#undef GATHER
}

void ek_elements_store(ek_tensor *tensor, int64_t at, const ek_scalar *values, int count)
{
    void *data = tensor->data;

    if (tensor->dtype == EK_F32) {
        for (int i = 0; i < count; i++)
            ((float *)data)[at + i] = (float)values[i].f;
    } else if (tensor->dtype == EK_F64) {
        memcpy((double *)data + at, values, (size_t)count * sizeof(double));
    } else if (is_short_float(tensor->dtype)) {
        short_float format = short_float_of(tensor->dtype);

        for (int i = 0; i < count; i++)
            ((uint16_t *)data)[at + i] = narrow(&format, values[i]);
    } else if (tensor->dtype == EK_U8 || tensor->dtype == EK_I8) {
        for (int i = 0; i < count; i++)
            ((uint8_t *)data)[at + i] = (uint8_t)values[i].u;
    } else {
        for (int i = 0; i < count; i++)
            ek_scalar_store(data, at + i, tensor->dtype, values[i]);
    }
}

void ek_elements_cast(ek_scalar *out, const ek_scalar *in, ek_dtype from, ek_dtype to, int count)
{
    bool from_float = ek_dtype_is(from, EK_CLASS_FLOAT);

    if (from_float && to == EK_F32) {
        for (int i = 0; i < count; i++)
            out[i].f = (float)in[i].f;
    } else if (from_float && is_short_float(to)) {
        short_float format = short_float_of(to);

        for (int i = 0; i < count; i++)
            out[i] = widen(&format, narrow(&format, in[i]));
    } else {
        for (int i = 0; i < count; i++)
            out[i] = ek_scalar_cast(in[i], from, to);
    }
}

/* Subscripts are nearly always small, and dividing in 32 bits is several times quicker. */
static inline bool divides_short(ek_scalar a, ek_scalar b)
{
    return (a.u | b.u) <= UINT32_MAX && b.u != 0;
}

static inline int64_t floor_div(ek_scalar a, ek_scalar b)
{
    return divides_short(a, b) ? (uint32_t)a.u / (uint32_t)b.u : ek_floor_div(a.i, b.i);
}

static inline int64_t floor_mod(ek_scalar a, ek_scalar b)
{
    return divides_short(a, b) ? (uint32_t)a.u % (uint32_t)b.u : ek_floor_mod(a.i, b.i);
}

typedef void binary_loop(ek_scalar *out, const ek_scalar *a, const ek_scalar *b, int count);

#define BINARY_LOOP(name, field, result)                                                \
    static void name(ek_scalar *out, const ek_scalar *a, const ek_scalar *b, int count) \
    {                                                                                   \
        for (int i = 0; i < count; i++)                                                 \
            out[i].field = (result);                                                    \
    }

BINARY_LOOP(add_floats, f, a[i].f + b[i].f)
BINARY_LOOP(subtract_floats, f, a[i].f - b[i].f)
BINARY_LOOP(multiply_floats, f, a[i].f *b[i].f)
BINARY_LOOP(divide_floats, f, a[i].f / b[i].f)
BINARY_LOOP(add_words, u, a[i].u + b[i].u)
BINARY_LOOP(multiply_words, u, a[i].u *b[i].u)
BINARY_LOOP(divide_words, i, floor_div(a[i], b[i]))
BINARY_LOOP(wrap_words, i, floor_mod(a[i], b[i]))

static const struct {
    binary_loop *floats, *i64;
} loops[EK_PRIM_COUNT] = {
    [EK_PRIM_ADD] = {add_floats, add_words},           [EK_PRIM_SUB] = {subtract_floats, NULL},
    [EK_PRIM_MUL] = {multiply_floats, multiply_words}, [EK_PRIM_DIV] = {divide_floats, NULL},
    [EK_PRIM_FLOOR_DIV] = {NULL, divide_words},        [EK_PRIM_MOD] = {NULL, wrap_words},
};

void ek_elements_apply(ek_scalar *out, ek_prim prim, ek_dtype dtype,
                       const ek_scalar *const *operands, int count)
{
    if (loops[prim].floats && ek_dtype_is(dtype, EK_CLASS_FLOAT)) {
        loops[prim].floats(out, operands[0], operands[1], count);
    } else if (loops[prim].i64 && dtype == EK_I64) {
        loops[prim].i64(out, operands[0], operands[1], count);
    } else {
        int arity = ek_prim_get(prim)->arity;
        ek_scalar args[EK_MAX_ARITY] = {0};

        for (int i = 0; i < count; i++) {
            for (int n = 0; n < arity; n++)
                args[n] = operands[n][i];
            out[i] = ek_prim_apply(prim, dtype, args);
        }
    }
}

void ek_elements_copy(ek_tensor *to, int64_t to_at, const ek_tensor *from, int64_t from_at,
                      int64_t count)
{
    int64_t bytes = ek_dtype_bytes(to->dtype);
    /* Storing a float rounds it, so it needs no cast first. */
    bool floats =
        ek_dtype_is(from->dtype, EK_CLASS_FLOAT) && ek_dtype_is(to->dtype, EK_CLASS_FLOAT);
    ek_scalar offsets[EK_RUN], values[EK_RUN];

    if (count == 0)
        return;
    if (to->dtype == from->dtype) {
        memcpy((char *)to->data + to_at * bytes, (const char *)from->data + from_at * bytes,
               (size_t)(count * bytes));
        return;
    }
    for (int i = 0; i < EK_RUN; i++)
        offsets[i].i = i;
    for (int64_t done = 0; done < count; done += EK_RUN) {
        int run = (int)EK_MIN(count - done, EK_RUN);

        ek_elements_gather(values, from, from_at + done, offsets, offsets, run);
        if (!floats)
            ek_elements_cast(values, values, from->dtype, to->dtype, run);
        ek_elements_store(to, to_at + done, values, run);
    }
}
