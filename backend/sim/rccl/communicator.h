/* A rank's end of a communicator, and how RCCL's calls start. */
#ifndef EK_BACKEND_SIM_RCCL_COMMUNICATOR_H
#define EK_BACKEND_SIM_RCCL_COMMUNICATOR_H

#include "backend/sim/hip/runtime.h"
#include "backend/sim/rccl/rccl.h"
#include "ir/core/arena.h"

typedef struct ek_rccl_member {
    ek_hip_object object;
    uint64_t group; /* what its ranks have in common */
    int rank, ranks, device;
} ek_rccl_member;

#define EK_RCCL_REQUIRE(condition, error) \
    do {                                  \
        if (!(condition))                 \
            return error;                 \
    } while (0)

#define EK_RCCL_ENTER()                                                      \
    __attribute__((cleanup(ek_hip_leave))) bool has_device = ek_hip_enter(); \
    EK_RCCL_REQUIRE(has_device, ncclUnhandledCudaError)

#endif
