/* Element types, and single values of them. */
#ifndef EK_IR_DTYPE_H
#define EK_IR_DTYPE_H

#include <einkorn/core.h>

enum { EK_DTYPE_COUNT = EK_F8E5M2FNUZ + 1 };

/* Values from here on are the compiler's own; no tensor has one. */
#define EK_DTYPE_PRIVATE 100

/* Before `shapes`: 64-bit literals that adapt to the type they meet, and types yet to be found. */
#define EK_LITERAL_INT ((ek_dtype)EK_DTYPE_PRIVATE)
#define EK_LITERAL_FLOAT ((ek_dtype)(EK_DTYPE_PRIVATE + 1))
#define EK_UNTYPED ((ek_dtype)(EK_DTYPE_PRIVATE + 2))

static inline bool ek_dtype_is_literal(ek_dtype dtype)
{
    return dtype == EK_LITERAL_INT || dtype == EK_LITERAL_FLOAT;
}

/* Bits, so that a set of classes is a mask. */
typedef enum ek_class {
    EK_CLASS_NONE = 0,
    EK_CLASS_BOOL = 1,
    EK_CLASS_SIGNED = 2,
    EK_CLASS_UNSIGNED = 4,
    EK_CLASS_FLOAT = 8,
    EK_CLASS_INTEGER = EK_CLASS_SIGNED | EK_CLASS_UNSIGNED,
    EK_CLASS_NUMBER = EK_CLASS_INTEGER | EK_CLASS_FLOAT,
    EK_CLASS_ANY = EK_CLASS_NUMBER | EK_CLASS_BOOL
} ek_class;

typedef enum ek_specials {
    EK_SPECIALS_IEEE,         /* the top exponent holds infinities and NaNs */
    EK_SPECIALS_FINITE,       /* no infinity; NaN is all ones */
    EK_SPECIALS_UNSIGNED_ZERO /* no infinity; NaN takes the place of -0 */
} ek_specials;

typedef struct ek_dtype_info {
    const char *name;
    int bytes;
    ek_class class;
    int mantissa_bits, exponent_bias; /* floats only, as is the rest */
    ek_specials specials;
    double largest;
} ek_dtype_info;

const ek_dtype_info *ek_dtype_get(ek_dtype dtype);
bool ek_dtype_find(const char *name, ek_dtype *dtype);
const char *ek_dtype_name(ek_dtype dtype);
int ek_dtype_bytes(ek_dtype dtype);
bool ek_dtype_is(ek_dtype dtype, ek_class classes);

/* The type that arithmetic is done in: f32 for the narrower floats, else `dtype` itself. */
ek_dtype ek_dtype_computed(ek_dtype dtype);

/* Whether every value of `from` is a value of `to`, within floats or within integers. */
bool ek_dtype_widens(ek_dtype from, ek_dtype to);

/* Floats are in `f`. Integers are in `i`, extended by their signedness; a bool is 0 or 1. */
typedef union ek_scalar {
    int64_t i;
    uint64_t u;
    double f;
} ek_scalar;

/* The language's cast. It rounds a float even when both types are the same. */
ek_scalar ek_scalar_cast(ek_scalar value, ek_dtype from, ek_dtype to);

/* Element `at` of an array. Storing rounds as a cast does. */
ek_scalar ek_scalar_load(const void *elements, int64_t at, ek_dtype dtype);
void ek_scalar_store(void *elements, int64_t at, ek_dtype dtype, ek_scalar value);

#endif
