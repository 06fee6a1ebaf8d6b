/* The emitting half of outside solvers. */
#ifndef EK_BACKEND_OUTSIDE_H
#define EK_BACKEND_OUTSIDE_H

#include "backend/codegen/emitter.h"

/* Calls the solver. If that fails, so does the public call that is running. */
ek_generator ek_generate_outside;

#endif
