/* Decodes the inputs of matrix instructions. */
#include "backend/sim/formats.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Magnitudes from `special` up are not finite. A format with no -0 uses that code for NaN. */
typedef struct {
    unsigned bytes, mantissa_bits, bias, special, infinity;
    enum { HAS_NEGATIVE_ZERO, NO_NEGATIVE_ZERO } zeros;
} description;

/* clang-format off */
static const description formats[] = {
    [EK_SIM_F32]       = {.bytes = 4},
    [EK_SIM_F16]       = {2, 10,  15, 0x7c00, 0x7c00, HAS_NEGATIVE_ZERO},
    [EK_SIM_BF16]      = {2,  7, 127, 0x7f80, 0x7f80, HAS_NEGATIVE_ZERO},
    [EK_SIM_E4M3]      = {1,  3,   7,   0x7f,      0, HAS_NEGATIVE_ZERO},
    [EK_SIM_E5M2]      = {1,  2,  15,   0x7c,   0x7c, HAS_NEGATIVE_ZERO},
    [EK_SIM_E4M3_FNUZ] = {1,  3,   8,   0x80,      0, NO_NEGATIVE_ZERO},
    [EK_SIM_E5M2_FNUZ] = {1,  2,  16,   0x80,      0, NO_NEGATIVE_ZERO},
    [EK_SIM_I8]        = {.bytes = 1},
    [EK_SIM_U8]        = {.bytes = 1},
};
/* clang-format on */

static float from_bits(uint32_t bits)
{
    float value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Moves the fields to where a float has them, and multiplies away the difference in bias. */
static inline float decode_float(const description *format, uint32_t code)
{
    uint32_t sign = 1U << (8 * format->bytes - 1), magnitude = code & (sign - 1);
    float value = from_bits(magnitude << (23 - format->mantissa_bits)) *
                  from_bits((254 - format->bias) << 23);

    if (magnitude >= format->special)
        value = magnitude == format->infinity ? INFINITY : NAN;
    if (code == sign && format->zeros == NO_NEGATIVE_ZERO)
        value = NAN;
    return value * from_bits(0x3f800000 | (code & sign) << (32 - 8 * format->bytes));
}

unsigned ek_sim_format_bytes(ek_sim_format format)
{
    return formats[format].bytes;
}

void ek_sim_format_decode(ek_sim_format format, const char *packed, unsigned count, float *values)
{
    const description described = formats[format];
    const uint8_t *bytes = (const uint8_t *)packed;

    for (size_t i = 0; i < count; i++) {
        if (format == EK_SIM_F32)
            memcpy(&values[i], bytes + 4 * i, sizeof(float));
        else if (described.bytes == 2)
            values[i] = decode_float(&described, bytes[2 * i] | (uint32_t)bytes[2 * i + 1] << 8);
        else if (described.mantissa_bits)
            values[i] = decode_float(&described, bytes[i]);
        else
            values[i] = format == EK_SIM_I8 ? (float)(int8_t)bytes[i] : (float)bytes[i];
    }
}
