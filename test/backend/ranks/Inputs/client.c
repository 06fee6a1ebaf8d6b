/* One thread drives two simulated GPUs, which it can because a run only enqueues. */
#include <hip/hip_runtime_api.h>
#include <rccl/rccl.h>

#include "check.h"
#include "sum.h"

enum { COUNT = 8, BYTES = COUNT * sizeof(float) };

static struct rank {
    sum *model;
    sum_io io;
    void *workspace;
    hipStream_t stream;
    hipGraphExec_t graph;
} ranks[SUM_RANKS];

static sum_status run(int rank)
{
    struct rank *r = &ranks[rank];

    CHECK(!hipSetDevice(rank));
    return sum_run(r->model, NULL, &r->io, r->workspace, sum_workspace_size(NULL), r->stream);
}

static void start(int rank, ncclUniqueId id)
{
    struct rank *r = &ranks[rank];
    float x[COUNT];
    void *memory;

    for (int i = 0; i < COUNT; i++)
        x[i] = (float)(i + 10 * rank);
    CHECK(!hipSetDevice(rank) && !sum_create(&r->model, NULL, 0) && !hipStreamCreate(&r->stream));
    CHECK(!hipMalloc(&memory, 1 << 12) && !hipMemcpy(memory, x, BYTES, hipMemcpyHostToDevice));
    r->io = (sum_io){.x = memory, .y = (char *)memory + BYTES};
    r->workspace = (char *)r->io.y + BYTES;
    CHECK_TEXT(sum_status_text(run(rank)), "io->communicator is not set");

    ncclComm_t communicator;

    if (rank == 0) {
        CHECK(!ncclCommInitRank(&communicator, 1, id, 0));
        r->io.communicator = communicator;
        CHECK_TEXT(sum_status_text(run(0)),
                   "this build is for 2 ranks, but the communicator has 1");
        CHECK(!ncclCommDestroy(communicator));
    }
    CHECK(!ncclCommInitRank(&communicator, SUM_RANKS, id, rank));
    r->io.communicator = communicator;
}

static void check_and_clear(void)
{
    for (int rank = 0; rank < SUM_RANKS; rank++) {
        float y[COUNT];

        CHECK(!hipSetDevice(rank) && !hipMemcpy(y, ranks[rank].io.y, BYTES, hipMemcpyDeviceToHost));
        for (int i = 0; i < COUNT; i++)
            CHECK(y[i] == (float)(2 * (2 * i + 10) + 1));
        CHECK(!hipMemset(ranks[rank].io.y, 0, BYTES));
    }
}

int main(void)
{
    ncclUniqueId id;

    CHECK(!ncclGetUniqueId(&id));
    start(0, id);
    start(1, id);

    CHECK(!run(0) && hipStreamQuery(ranks[0].stream) == hipErrorNotReady && !run(1));
    check_and_clear();

    for (int rank = 0; rank < SUM_RANKS; rank++) {
        hipGraph_t graph;

        CHECK(!hipStreamBeginCapture(ranks[rank].stream, hipStreamCaptureModeGlobal) && !run(rank));
        CHECK(!hipStreamEndCapture(ranks[rank].stream, &graph));
        CHECK(!hipGraphInstantiateWithFlags(&ranks[rank].graph, graph, 0) &&
              !hipGraphDestroy(graph));
        CHECK(!hipGraphLaunch(ranks[rank].graph, ranks[rank].stream));
    }
    check_and_clear();

    /* A group that is no all-to-all is refused. */
    CHECK(!ncclGroupStart());
    CHECK(!ncclSend(ranks[1].io.x, 1, ncclUint8, 0, ranks[1].io.communicator, ranks[1].stream));
    CHECK(ncclGroupEnd() == ncclInvalidUsage);

    for (int rank = 0; rank < SUM_RANKS; rank++) {
        struct rank *r = &ranks[rank];

        CHECK(!ncclAllReduce(r->io.x, r->io.y, COUNT - (size_t)rank, ncclFloat32, ncclSum,
                             r->io.communicator, r->stream));
    }
    CHECK(hipDeviceSynchronize() == hipErrorIllegalAddress);
    return 0;
}
