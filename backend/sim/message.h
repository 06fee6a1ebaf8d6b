/* Why a call failed. The simulator has no context, and so no diagnostics. */
#ifndef EK_BACKEND_SIM_MESSAGE_H
#define EK_BACKEND_SIM_MESSAGE_H

#include "backend/sim/sim.h"
#include "ir/core/arena.h"

typedef struct ek_sim_message {
    char text[1024];
} ek_sim_message;

/* Replaces the text, and returns `status`. */
ek_sim_status ek_sim_fail(ek_sim_message *message, ek_sim_status status, const char *format, ...)
    EK_PRINTF(3, 4);

#endif
