/* The table of simulated GPUs. */
#include "backend/sim/architecture.h"

#include <string.h>

#include "ir/core/arena.h"

/* clang-format off */
static const ek_sim_architecture architectures[] = {
    /* name     features            family     machine version CUs
     * wave  LDS  line banks phases */
    {"gfx90a",  ":sramecc+:xnack-", EK_SIM_CDNA2, 0x3f,  9, 0, 110,
       64,  65536,  64, 32, {0, 1, 2, 3, 1, 0, 3, 2}},
    {"gfx942",  ":sramecc+:xnack-", EK_SIM_CDNA3, 0x4c,  9, 4, 304,
       64,  65536, 128, 32, {0, 1, 2, 3, 1, 0, 3, 2}},
    {"gfx950",  ":sramecc+:xnack-", EK_SIM_CDNA4, 0x4f,  9, 5, 256,
       64, 163840, 128, 64, {0, 1, 1, 0, 1, 0, 0, 1}},
    {"gfx1100", "",                 EK_SIM_RDNA3, 0x41, 11, 0,  48,
       32,  65536, 128, 32, {0, 1, 2, 3, 1, 0, 3, 2}},
    {"gfx1201", "",                 EK_SIM_RDNA4, 0x4e, 12, 0,  32,
       32,  65536, 128, 32, {0, 0, 1, 1, 2, 2, 3, 3}},
    {"sm_90",   "",                 EK_SIM_HOPPER,   0,  9, 0, 132,
       32, 232448, 128, 32, {0, 0, 1, 1, 2, 2, 3, 3}},
};
/* clang-format on */

const ek_sim_architecture *ek_sim_architecture_named(const char *name)
{
    for (size_t i = 0; i < EK_COUNT(architectures); i++)
        if (strcmp(architectures[i].name, name) == 0)
            return &architectures[i];
    return NULL;
}

const ek_sim_architecture *ek_sim_architecture_of_machine(unsigned machine)
{
    for (size_t i = 0; i < EK_COUNT(architectures); i++)
        if (machine && architectures[i].machine == machine)
            return &architectures[i];
    return NULL;
}
