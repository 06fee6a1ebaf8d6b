/* A collective is work on each rank's stream. It happens when all of them have come to it. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/sim/formats.h"
#include "backend/sim/rccl/communicator.h"

typedef struct ek_rccl_kind {
    const char *name;
    bool sums;
    bool sends_blocks, receives_blocks; /* one for each rank, and not just one */
} ek_rccl_kind;

static const ek_rccl_kind all_reduce = {"ncclAllReduce", .sums = true},
                          all_gather = {"ncclAllGather", .receives_blocks = true},
                          reduce_scatter = {"ncclReduceScatter", .sums = true,
                                            .sends_blocks = true},
                          all_to_all = {"ncclSend", .sends_blocks = true, .receives_blocks = true};

static const size_t type_bytes[] = {1, 1, 4, 4, 8, 8, 2, 4, 8, 2};

/* To nearest even. A sum of two such floats is never too small to be exact. */
static uint16_t narrow(float value, int fraction_bits)
{
    int bias = (1 << (14 - fraction_bits)) - 1, exponent = 0;
    int infinity = (2 * bias + 1) << fraction_bits, sign = signbit(value) ? 0x8000 : 0;

    if (!isfinite(value))
        return (uint16_t)(sign | infinity | (isnan(value) ? 1 << (fraction_bits - 1) : 0));
    (void)frexpf(value, &exponent);
    exponent = value == 0 ? 1 - bias : EK_MAX(exponent - 1, 1 - bias);

    int code = ((exponent + bias - 1) << fraction_bits) +
               (int)nearbyint(ldexp(fabsf(value), fraction_bits - exponent));
    return (uint16_t)(sign | EK_MIN(code, infinity));
}

/* Each step rounds to the type, as it may on a ring of GPUs. */
static void add(ncclDataType_t type, char *total, const char *term)
{
    union {
        uint64_t word;
        float single;
        double real;
    } a = {0}, b = {0};

    if (type == ncclFloat16 || type == ncclBfloat16) {
        ek_sim_format format = type == ncclFloat16 ? EK_SIM_F16 : EK_SIM_BF16;

        ek_sim_format_decode(format, total, 1, &a.single);
        ek_sim_format_decode(format, term, 1, &b.single);
        a.word = narrow(a.single + b.single, type == ncclFloat16 ? 10 : 7);
    } else {
        memcpy(&a, total, type_bytes[type]);
        memcpy(&b, term, type_bytes[type]);
        if (type == ncclFloat32)
            a.single += b.single;
        else if (type == ncclFloat64)
            a.real += b.real;
        else
            a.word += b.word;
    }
    memcpy(total, &a, type_bytes[type]);
}

static size_t bytes_of(const ek_hip_collective *c, bool blocks)
{
    return c->count * type_bytes[c->type] * (blocks ? (size_t)c->ranks : 1);
}

static void receive(ek_hip_work *const *calls, size_t rank, char *out)
{
    const ek_hip_collective *c = &calls[rank]->collective;
    size_t block = bytes_of(c, false);

    for (size_t peer = 0; peer < (size_t)c->ranks; peer++) {
        const char *in =
            (const char *)calls[peer]->collective.sent + (c->kind->sends_blocks ? rank * block : 0);

        if (!c->kind->sums || peer == 0)
            memcpy(out + peer * block, in, block);
        else
            for (size_t at = 0; at < block; at += type_bytes[c->type])
                add((ncclDataType_t)c->type, out + at, in + at);
    }
}

static hipError_t check_call(const ek_hip_work *call, const ek_hip_collective *first)
{
    const ek_hip_collective *c = &call->collective;
    size_t sent = bytes_of(c, c->kind->sends_blocks),
           received = bytes_of(c, c->kind->receives_blocks);
    const char *fault = NULL;

    if (c->kind != first->kind || c->count != first->count || c->type != first->type)
        fault = "does not match rank 0's collective in kind, count and type";
    else if (ek_sim_bytes_at(ek_hip.sim, c->sent) < sent ||
             ek_sim_bytes_at(ek_hip.sim, c->received) < received)
        fault = "goes outside device memory";
    if (fault) {
        (void)fprintf(stderr, "einkorn-sim: %s on rank %d %s\n", c->kind->name, c->rank, fault);
        return hipErrorIllegalAddress;
    }
    ek_sim_set_moment(ek_hip.sim, &call->moment);
    return ek_hip_convert(
        ek_sim_check_call(ek_hip.sim, c->kind->name, c->sent, sent, c->received, received));
}

/* Results are staged, since a call may work in place. */
static hipError_t exchange(ek_hip_work *const *calls)
{
    const ek_hip_collective *first = &calls[0]->collective;
    size_t ranks = (size_t)first->ranks, size = bytes_of(first, first->kind->receives_blocks);

    for (size_t rank = 0; rank < ranks; rank++)
        EK_HIP_TRY(check_call(calls[rank], first));
    if (!size)
        return hipSuccess;

    char *staged = calloc(ranks, size);
    EK_HIP_REQUIRE(staged, hipErrorOutOfMemory);
    for (size_t rank = 0; rank < ranks; rank++)
        receive(calls, rank, staged + rank * size);
    for (size_t rank = 0; rank < ranks; rank++)
        memcpy(calls[rank]->collective.received, staged + rank * size, size);
    free(staged);
    return hipSuccess;
}

bool ek_hip_collective_try(const ek_hip_work *one)
{
    ek_hip_work *calls[EK_HIP_MAX_DEVICES] = {0};
    int ranks = one->collective.ranks, rank = 0;

    for (ek_hip_work *work = ek_hip.backlog; work; work = work->next)
        if (!work->perform && work->collective.group == one->collective.group &&
            !calls[work->collective.rank])
            calls[work->collective.rank] = work;
    do {
        if (!calls[rank] || !ek_hip_is_ready(calls[rank]))
            return false;
    } while (++rank < ranks);

    hipError_t error = exchange(calls);
    ek_hip.fault = error ? error : ek_hip.fault;
    for (rank = 0; rank < ranks; rank++)
        ek_hip_backlog_remove(calls[rank]);
    return true;
}

static ncclResult_t enqueue(const ek_rccl_kind *kind, const void *sent, void *received,
                            size_t count, ncclDataType_t type, ncclRedOp_t op, ncclComm_t comm,
                            void *stream)
{
    EK_RCCL_ENTER();

    const ek_rccl_member *member = ek_hip_object_find(EK_HIP_COMMUNICATOR, comm);
    const ek_hip_stream *on = ek_hip_stream_find(stream);

    EK_RCCL_REQUIRE(member && on && on->device == member->device, ncclInvalidArgument);
    EK_RCCL_REQUIRE((size_t)type < EK_COUNT(type_bytes) && op == ncclSum, ncclInvalidArgument);
    EK_RCCL_REQUIRE(count <= SIZE_MAX / sizeof(uint64_t) / EK_HIP_MAX_DEVICES, ncclInvalidArgument);

    ek_hip_work work = {.collective = {kind, member->group, member->rank, member->ranks, sent,
                                       received, count, (int)type}};
    return ek_hip_enqueue(stream, &work) == hipSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclAllReduce(const void *sent, void *received, size_t count, ncclDataType_t type,
                           ncclRedOp_t op, ncclComm_t comm, void *stream)
{
    return enqueue(&all_reduce, sent, received, count, type, op, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *sent, void *received, size_t count, ncclDataType_t type,
                               ncclRedOp_t op, ncclComm_t comm, void *stream)
{
    return enqueue(&reduce_scatter, sent, received, count, type, op, comm, stream);
}

ncclResult_t ncclAllGather(const void *sent, void *received, size_t count, ncclDataType_t type,
                           ncclComm_t comm, void *stream)
{
    return enqueue(&all_gather, sent, received, count, type, ncclSum, comm, stream);
}

/* The sends of the thread's group, or its receives. */
typedef struct transfers {
    const char *start;
    size_t count;
    ncclDataType_t type;
    ncclComm_t comm;
    void *stream;
    int peers;
} transfers;

static _Thread_local struct {
    bool is_open;
    transfers sends, receives;
} group;

static bool are_alike(const transfers *a, const transfers *b)
{
    return a->count == b->count && a->type == b->type && a->comm == b->comm &&
           a->stream == b->stream && a->peers == b->peers;
}

static ncclResult_t add_transfer(transfers *all, transfers next)
{
    EK_RCCL_REQUIRE((size_t)next.type < EK_COUNT(type_bytes), ncclInvalidArgument);
    EK_RCCL_REQUIRE(group.is_open && next.peers == all->peers, ncclInvalidUsage);
    if (!all->peers)
        *all = next;

    size_t offset = (size_t)all->peers * all->count * type_bytes[all->type];
    EK_RCCL_REQUIRE(are_alike(all, &next) &&
                        (uintptr_t)next.start - (uintptr_t)all->start == offset,
                    ncclInvalidUsage);
    all->peers++;
    return ncclSuccess;
}

ncclResult_t ncclSend(const void *sent, size_t count, ncclDataType_t type, int peer,
                      ncclComm_t comm, void *stream)
{
    return add_transfer(&group.sends, (transfers){sent, count, type, comm, stream, peer});
}

ncclResult_t ncclRecv(void *received, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      void *stream)
{
    return add_transfer(&group.receives, (transfers){received, count, type, comm, stream, peer});
}

ncclResult_t ncclGroupStart(void)
{
    EK_RCCL_REQUIRE(!group.is_open, ncclInvalidUsage);
    group.sends = group.receives = (transfers){0};
    group.is_open = true;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    const transfers *sends = &group.sends;
    int ranks = 0;

    EK_RCCL_REQUIRE(group.is_open, ncclInvalidUsage);
    group.is_open = false;
    if (!sends->peers && !group.receives.peers)
        return ncclSuccess;
    EK_RCCL_REQUIRE(are_alike(sends, &group.receives) &&
                        ncclCommCount(sends->comm, &ranks) == ncclSuccess && ranks == sends->peers,
                    ncclInvalidUsage);
    return enqueue(&all_to_all, sends->start, (void *)group.receives.start, sends->count,
                   sends->type, ncclSum, sends->comm, sends->stream);
}
