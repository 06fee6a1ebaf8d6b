/* The GPUs that can be simulated. On purpose, the compiler's targets share none of this. */
#ifndef EK_BACKEND_SIM_ARCHITECTURE_H
#define EK_BACKEND_SIM_ARCHITECTURE_H

#include <stdint.h>

enum { EK_SIM_MAX_WAVE = 64, EK_SIM_MAX_BLOCK = 1024, EK_SIM_MAX_GRID_HEIGHT = 65535 };

/* Bits, so that an instruction can list the families that have it. */
typedef enum {
    EK_SIM_CDNA2 = 1,
    EK_SIM_CDNA3 = 2,
    EK_SIM_CDNA4 = 4,
    EK_SIM_RDNA3 = 8,
    EK_SIM_RDNA4 = 16,
    EK_SIM_HOPPER = 32,
} ek_sim_family;

typedef struct ek_sim_architecture {
    const char *name;
    const char *features; /* what HIP appends to the name */
    ek_sim_family family;
    unsigned machine; /* the low byte of a code object's flags; 0 with PTX */
    int major, minor;
    int processors; /* as HIP counts them */
    unsigned wave, lds_bytes, cache_line;

    /*
     * LDS serves a wave in phases, each of as many lanes as would fill the 4-byte banks. Those
     * are consecutive lanes, but for 16-byte reads: this has the phase of each four of 32 lanes.
     */
    unsigned banks;
    uint8_t wide_read_phases[8];
} ek_sim_architecture;

/* NULL if there is none. */
const ek_sim_architecture *ek_sim_architecture_named(const char *name);
const ek_sim_architecture *ek_sim_architecture_of_machine(unsigned machine);

#endif
