/* Reads code objects. HIP gives an image no size, so its section headers are trusted. */
#ifndef EK_BACKEND_SIM_OBJECT_H
#define EK_BACKEND_SIM_OBJECT_H

#include "backend/sim/architecture.h"
#include "backend/sim/message.h"

/* Whether this is a code object for the architecture, with bitcode for every kernel. */
ek_sim_status ek_sim_object_check(const void *image, const ek_sim_architecture *architecture,
                                  ek_sim_message *error);

/* A kernel's bitcode in a checked object, or NULL. */
const char *ek_sim_object_get_bitcode(const void *image, const char *kernel, size_t *size);

#endif
