/* Functions with a CPU kernel's signature that do nothing but multiply, or read. */
#ifndef EK_BACKEND_PROBES_H
#define EK_BACKEND_PROBES_H

#include "backend/compile/program.h"

enum { EK_PROBE_STREAMS = 4 };

/* `ek_probe_multiply` takes `turns`. In `ek_probe_read`, each share reads `turns` lines of each
 * stream. */
typedef struct ek_probe_arguments {
    int64_t turns;
    const void *memory;
} ek_probe_arguments;

typedef struct ek_probes {
    ek_bytes object;
    int flops_per_turn, bytes_per_turn; /* of one share */
} ek_probes;

/* LLVM compiles them, so that their speed does not depend on how einkorn was built. */
ek_status ek_probes_compile(ek_arena *arena, const ek_target *target, ek_probes *probes);

#endif
