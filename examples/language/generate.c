/*
 * Greedy generation with a build of gpt2.ein or llama.ein: token ids in, token ids out.
 *
 * Compile it with LOGITS_BYTES and CACHE_BYTES set to the sizes of those tensors, with USE_HIP for
 * a GPU build, and with USE_MPI for a CPU build of several ranks. generate.py does that.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "decode.h"
#include "prefill.h"

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "generate: %s: %s\n", what, why);
    exit(EXIT_FAILURE);
}

#ifdef USE_MPI
#define COMMUNICATOR .communicator = MPI_COMM_WORLD

static int rank;

/* WEIGHTS is then the name of each rank's file, up to ".RANK.weights". */
static const char *join(const char *weights)
{
    static char own[FILENAME_MAX];
    int provided;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (snprintf(own, sizeof own, "%s.%d.weights", weights, rank) >= (int)sizeof own)
        fail(weights, strerror(ENAMETOOLONG));
    return own;
}

static void leave(void)
{
    MPI_Finalize();
}
#else
#define COMMUNICATOR

static const int rank = 0;

static const char *join(const char *weights)
{
    return weights;
}

static void leave(void)
{
}
#endif

#ifdef USE_HIP
#include <hip/hip_runtime_api.h>

static void check_hip(hipError_t error)
{
    if (error != hipSuccess)
        fail("HIP", hipGetErrorString(error));
}

static void *allocate(size_t bytes)
{
    void *memory;

    check_hip(hipMalloc(&memory, bytes));
    return memory;
}

static void release(void *memory)
{
    check_hip(hipFree(memory));
}

/* This waits for the runs before it, since they are on the default stream. */
static void copy(void *to, const void *from, size_t bytes)
{
    check_hip(hipMemcpy(to, from, bytes, hipMemcpyDefault));
}
#else
static void *allocate(size_t bytes)
{
    void *memory;

    if (posix_memalign(&memory, 64, bytes) != 0)
        fail("allocating", strerror(ENOMEM));
    return memory;
}

static void release(void *memory)
{
    free(memory);
}

static void copy(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}
#endif

static void check_prefill(prefill_status status)
{
    if (status)
        fail("prefill", prefill_status_text(status));
}

static void check_decode(decode_status status)
{
    if (status)
        fail("decode", decode_status_text(status));
}

static int32_t parse_number(const char *text, int32_t lowest, int32_t highest)
{
    char *end;
    long value = strtol(text, &end, 10);

    if (end == text || *end || value < lowest || value > highest) {
        fprintf(stderr, "generate: '%s' is not a number from %" PRId32 " to %" PRId32 "\n", text,
                lowest, highest);
        exit(2);
    }
    return (int32_t)value;
}

static prefill *load(const char *path)
{
    FILE *file = fopen(path, "rb");
    long size = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *bytes =
        size < 0 ? MAP_FAILED : mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    prefill *model;

    if (bytes == MAP_FAILED)
        fail(path, strerror(errno));
    check_prefill(prefill_create(&model, bytes, (size_t)size));
    munmap(bytes, (size_t)size);
    fclose(file);
    return model;
}

/* What both graphs work on, in the device's memory. */
typedef struct state {
    int32_t *tokens, *best;
    float *cache, *logits;
} state;

static void run_prefill(const prefill *model, const state *s, int length)
{
    prefill_dims dims = {.NEW = length, .PAST = 0};
    prefill_io io = {
        .tokens = s->tokens, .cache = s->cache, .logits = s->logits, .best = s->best, COMMUNICATOR};
    size_t size = prefill_workspace_size(&dims);
    void *workspace = allocate(size);

    check_prefill(prefill_run(model, &dims, &io, workspace, size, NULL));
    release(workspace);
}

static int32_t print_best(const state *s)
{
    int32_t token;

    copy(&token, s->best, sizeof token);
    if (rank == 0 && (printf("%" PRId32 "\n", token) < 0 || fflush(stdout) != 0))
        fail("standard output", strerror(errno));
    return token;
}

/* Prints `count` tokens, of which the first is the one that prefill chose. */
static void run_decode(const decode *model, const state *s, int length, int count)
{
    decode_io io = {
        .tokens = s->tokens, .cache = s->cache, .logits = s->logits, .best = s->best, COMMUNICATOR};
    size_t size = decode_workspace_size(NULL);
    void *workspace = allocate(size);
    int32_t token = print_best(s);

    for (decode_dims dims = {.PAST = length}; --count > 0; dims.PAST++) {
        copy(s->tokens, &token, sizeof token);
        check_decode(decode_run(model, &dims, &io, workspace, size, NULL));
        token = print_best(s);
    }
    release(workspace);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fputs("usage: generate WEIGHTS COUNT TOKEN...\n", stderr);
        return 2;
    }

    int count = parse_number(argv[2], 1, INT32_MAX), length = argc - 3;
    state s = {.tokens = allocate((size_t)length * sizeof *s.tokens),
               .best = allocate(sizeof *s.best),
               .cache = allocate(CACHE_BYTES),
               .logits = allocate(LOGITS_BYTES)};

    for (int i = 0; i < length; i++) {
        int32_t token = parse_number(argv[3 + i], 0, LOGITS_BYTES / sizeof *s.logits - 1);

        copy(&s.tokens[i], &token, sizeof token);
    }

    prefill *first = load(join(argv[1]));
    decode *second;

    check_decode(decode_create_shared(&second, first));
    run_prefill(first, &s, length);
    run_decode(second, &s, length, count);

    decode_destroy(second);
    prefill_destroy(first);
    release(s.tokens);
    release(s.best);
    release(s.cache);
    release(s.logits);
    leave();
    return EXIT_SUCCESS;
}
