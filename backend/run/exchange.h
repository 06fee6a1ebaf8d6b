/* Collectives in a runner: among ranks of this process, or through the embedder's handler. */
#ifndef EK_BACKEND_EXCHANGE_H
#define EK_BACKEND_EXCHANGE_H

#include "backend/run/execution.h"

/* Does a collective's step for `x` and the ranks that follow it. */
ek_status ek_execution_exchange(const ek_execution *x, const ek_step *step);

/* Leaves `*wish` true only if it is so in every process, so that all take the same turns. */
ek_status ek_execution_agree(const ek_execution *x, bool *wish);

#endif
