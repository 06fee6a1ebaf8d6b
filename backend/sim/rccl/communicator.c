/* Makes and destroys communicators. Unlike RCCL's, these calls never wait for other ranks. */
#include "backend/sim/rccl/communicator.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct identity {
    uint64_t process, group;
} identity;

static uint64_t groups;

const char *ncclGetErrorString(ncclResult_t result)
{
    static const char *const texts[] = {"no error",
                                        "a call to the device's runtime failed",
                                        "out of memory",
                                        "internal error",
                                        "an argument is not valid",
                                        "the call is not allowed"};

    return (size_t)result < EK_COUNT(texts) ? texts[result] : "unknown error";
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    EK_RCCL_ENTER();
    EK_RCCL_REQUIRE(id, ncclInvalidArgument);
    memset(id, 0, sizeof *id);
    memcpy(id, &(identity){(uint64_t)getpid(), ++groups}, sizeof(identity));
    return ncclSuccess;
}

static ncclResult_t refuse(const char *reason)
{
    (void)fprintf(stderr, "einkorn-sim: %s\n", reason);
    return ncclInvalidUsage;
}

static ncclResult_t join(ncclComm_t *comm, uint64_t group, int ranks, int rank, int device)
{
    EK_RCCL_REQUIRE(comm && rank >= 0 && rank < ranks, ncclInvalidArgument);
    if (ranks > ek_hip.device_count || device < 0 || device >= ek_hip.device_count)
        return refuse("each rank needs a device; set EINKORN_SIM_DEVICES");
    for (const ek_hip_object *object = ek_hip.objects; object; object = object->next) {
        const ek_rccl_member *other = (const ek_rccl_member *)object;

        if (object->kind != EK_HIP_COMMUNICATOR || other->group != group)
            continue;
        EK_RCCL_REQUIRE(other->ranks == ranks && other->rank != rank, ncclInvalidArgument);
        if (other->device == device)
            return refuse("two ranks cannot share a device");
    }

    ek_rccl_member *made = ek_hip_object_create(EK_HIP_COMMUNICATOR, sizeof *made);

    EK_RCCL_REQUIRE(made, ncclSystemError);
    *made = (ek_rccl_member){made->object, group, rank, ranks, device};
    *comm = made->object.handle;
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    identity known;

    EK_RCCL_ENTER();
    memcpy(&known, &id, sizeof known);
    if (known.process != (uint64_t)getpid())
        return refuse("simulated ranks must be in the process that made their id");
    return join(comm, known.group, ranks, rank, ek_hip_device);
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int ranks, const int *devices)
{
    EK_RCCL_ENTER();
    EK_RCCL_REQUIRE(comms && ranks > 0, ncclInvalidArgument);
    groups++;
    for (int rank = 0; rank < ranks; rank++) {
        ncclResult_t result =
            join(&comms[rank], groups, ranks, rank, devices ? devices[rank] : rank);

        if (result == ncclSuccess)
            continue;
        while (rank-- > 0)
            ek_hip_object_destroy(ek_hip_object_find(EK_HIP_COMMUNICATOR, comms[rank]));
        return result;
    }
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    EK_RCCL_ENTER();

    ek_hip_object *found = ek_hip_object_find(EK_HIP_COMMUNICATOR, comm);

    EK_RCCL_REQUIRE(found, comm ? ncclInvalidArgument : ncclSuccess);
    ek_hip_object_destroy(found);
    return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *ranks)
{
    EK_RCCL_ENTER();

    const ek_rccl_member *found = ek_hip_object_find(EK_HIP_COMMUNICATOR, comm);

    EK_RCCL_REQUIRE(found && ranks, ncclInvalidArgument);
    *ranks = found->ranks;
    return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    EK_RCCL_ENTER();

    const ek_rccl_member *found = ek_hip_object_find(EK_HIP_COMMUNICATOR, comm);

    EK_RCCL_REQUIRE(found && rank, ncclInvalidArgument);
    *rank = found->rank;
    return ncclSuccess;
}
