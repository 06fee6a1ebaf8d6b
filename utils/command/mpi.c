/*
 * Makes this process one rank of a job that Open MPI's `mpirun` started. The library is opened at
 * the first collective, so einkorn needs it for nothing else. Its handles are addresses of symbols.
 */
#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

enum { THREAD_FUNNELED = 1 };

typedef int mpi_sum(const void *sent, void *received, int count, void *type, void *op, void *comm);
typedef int mpi_move(const void *sent, int sent_count, void *sent_type, void *received,
                     int received_count, void *received_type, void *comm);

static struct {
    void *library, *world, *sum;
    void *f32, *f64, *u8, *u16, *u32, *u64;
    int (*start)(int *argc, char ***argv, int wanted, int *provided), (*finish)(void);
    mpi_sum *all_reduce, *reduce_scatter;
    mpi_move *all_gather, *all_to_all;
} mpi;

static const struct {
    const char *name;
    void *place;
} symbols[] = {
    {"MPI_Init_thread", (void *)&mpi.start},
    {"MPI_Finalize", (void *)&mpi.finish},
    {"MPI_Allreduce", (void *)&mpi.all_reduce},
    {"MPI_Reduce_scatter_block", (void *)&mpi.reduce_scatter},
    {"MPI_Allgather", (void *)&mpi.all_gather},
    {"MPI_Alltoall", (void *)&mpi.all_to_all},
    {"ompi_mpi_comm_world", (void *)&mpi.world},
    {"ompi_mpi_op_sum", (void *)&mpi.sum},
    {"ompi_mpi_float", (void *)&mpi.f32},
    {"ompi_mpi_double", (void *)&mpi.f64},
    {"ompi_mpi_uint8_t", (void *)&mpi.u8},
    {"ompi_mpi_uint16_t", (void *)&mpi.u16},
    {"ompi_mpi_uint32_t", (void *)&mpi.u32},
    {"ompi_mpi_uint64_t", (void *)&mpi.u64},
};

/* A rank that fails just exits, which makes `mpirun` end those that are waiting for it. */
static void finish(int status, void *unused)
{
    (void)unused;
    if (status == EXIT_SUCCESS)
        mpi.finish();
}

static ek_status start(ek_cli *cli)
{
    void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    int provided;

    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = library ? dlsym(library, symbols[i].name) : NULL;

        if (!address)
            return ek_cli_fail(cli, EK_NO_DEVICE, "Open MPI does not load: %s", dlerror());
        memcpy(symbols[i].place, (const void *)&address, sizeof address);
    }
    if (mpi.start(NULL, NULL, THREAD_FUNNELED, &provided) != 0)
        return ek_cli_fail(cli, EK_NO_DEVICE, "Open MPI does not start");
    on_exit(finish, NULL);
    mpi.library = library;
    return EK_OK;
}

/* Unsigned words serve for every integer's sum, which wraps, and for all that is only moved. */
static void *type_of(ek_dtype dtype)
{
    switch (dtype) {
    case EK_F32:
        return mpi.f32;
    case EK_F64:
        return mpi.f64;
    case EK_I64:
    case EK_U64:
        return mpi.u64;
    case EK_I32:
    case EK_U32:
        return mpi.u32;
    case EK_I16:
    case EK_U16:
    case EK_F16:
    case EK_BF16:
        return mpi.u16;
    default:
        return mpi.u8;
    }
}

static ek_status exchange(ek_collective collective, const void *sent, void *received, int64_t count,
                          ek_dtype dtype, void *cli)
{
    if (count > INT_MAX)
        return ek_cli_fail(cli, EK_INVALID, "%" PRId64 " elements are past MPI's limit of %d",
                           count, INT_MAX);
    if (!mpi.library)
        EK_CLI_TRY(start(cli));

    void *type = type_of(dtype);
    int n = (int)count, error;

    if (collective == EK_ALL_REDUCE || collective == EK_REDUCE_SCATTER)
        error = (collective == EK_ALL_REDUCE ? mpi.all_reduce : mpi.reduce_scatter)(
            sent, received, n, type, mpi.sum, mpi.world);
    else
        error = (collective == EK_ALL_GATHER ? mpi.all_gather : mpi.all_to_all)(
            sent, n, type, received, n, type, mpi.world);
    return error ? EK_IO : EK_OK;
}

static size_t read_number(const char *variable)
{
    const char *text = getenv(variable);

    return text ? strtoul(text, NULL, 10) : 0;
}

size_t ek_cli_job_rank(void)
{
    return read_number("OMPI_COMM_WORLD_RANK");
}

ek_status ek_cli_join_job(ek_cli *cli)
{
    size_t ranks = read_number("OMPI_COMM_WORLD_SIZE");

    return ranks > 1
               ? ek_options_set_exchange(cli->options, ek_cli_job_rank(), ranks, exchange, cli)
               : EK_OK;
}
