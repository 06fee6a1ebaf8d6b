// RUN: test-sim-formats

/* The landmarks of each format that matrix instructions read. */
#include <math.h>
#include <stdint.h>

#include "backend/sim/formats.h"
#include "check.h"
#include "ir/core/arena.h"

static const struct {
    ek_sim_format format;
    uint32_t code;
    float value;
} landmarks[] = {
    {EK_SIM_F32, 0xc0490000, -3.140625F},
    {EK_SIM_F16, 0x0001, 0x1p-24F},
    {EK_SIM_F16, 0x7bff, 65504},
    {EK_SIM_F16, 0x8000, -0.0F},
    {EK_SIM_F16, 0xfc00, -INFINITY},
    {EK_SIM_F16, 0x7c01, NAN},
    {EK_SIM_BF16, 0x0001, 0x1p-133F},
    {EK_SIM_BF16, 0x7f7f, 0x1.fep127F},
    {EK_SIM_BF16, 0x7f80, INFINITY},
    {EK_SIM_BF16, 0xffff, NAN},
    {EK_SIM_E4M3, 0x01, 0x1p-9F},
    {EK_SIM_E4M3, 0x7e, 448},
    {EK_SIM_E4M3, 0x80, -0.0F},
    {EK_SIM_E4M3, 0xff, NAN},
    {EK_SIM_E5M2, 0x01, 0x1p-16F},
    {EK_SIM_E5M2, 0x7b, 57344},
    {EK_SIM_E5M2, 0xfc, -INFINITY},
    {EK_SIM_E5M2, 0x7d, NAN},
    {EK_SIM_E4M3_FNUZ, 0x01, 0x1p-10F},
    {EK_SIM_E4M3_FNUZ, 0xff, -240},
    {EK_SIM_E4M3_FNUZ, 0x80, NAN},
    {EK_SIM_E5M2_FNUZ, 0x01, 0x1p-17F},
    {EK_SIM_E5M2_FNUZ, 0x7f, 57344},
    {EK_SIM_E5M2_FNUZ, 0x80, NAN},
    {EK_SIM_I8, 0x80, -128},
    {EK_SIM_U8, 0x80, 128},
};

int main(void)
{
    for (size_t i = 0; i < EK_COUNT(landmarks); i++) {
        float value, wanted = landmarks[i].value;

        ek_sim_format_decode(landmarks[i].format, (const char *)&landmarks[i].code, 1, &value);
        CHECK(isnan(wanted) ? isnan(value)
                            : value == wanted && !signbit(value) == !signbit(wanted));
    }
    return 0;
}
