/* Reads code objects and PTX. A runtime gives an image no size, so its structure is trusted. */
#ifndef EK_BACKEND_SIM_OBJECT_H
#define EK_BACKEND_SIM_OBJECT_H

#include "backend/sim/architecture.h"
#include "backend/sim/message.h"

typedef struct ek_sim_image_format {
    /* Whether this is an image for the architecture, with bitcode for every kernel. */
    ek_sim_status (*check)(const void *image, const ek_sim_architecture *architecture,
                           ek_sim_message *error);

    /* A kernel's bitcode in a checked image. The caller frees it. */
    ek_sim_status (*copy_bitcode)(const void *image, const char *kernel, char **bitcode,
                                  size_t *size);
} ek_sim_image_format;

extern const ek_sim_image_format ek_sim_code_object, ek_sim_ptx;

#endif
