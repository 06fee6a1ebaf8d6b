/* Positions of the largest or smallest floats, where rounding decides between near equals. */
#ifndef EK_BACKEND_TIES_H
#define EK_BACKEND_TIES_H

#include "backend/run/runner.h"

/*
 * If the result numbered `result` holds positions in computed floats, `expected` takes the run's
 * position wherever the reference's floats at the two are within the tolerance of each other.
 */
ek_status ek_run_settle_ties(const ek_runner *runner, ek_run *run, size_t rank, size_t result,
                             ek_tensor *expected);

#endif
