/* Uses two models of one build, and one of another, on a CPU or through HIP. */
#include <stdio.h>

#include "check.h"
#include "other/twice_more.h"
#include "out/tally.h"
#include "out/twice.h"

#ifdef ON_GPU
#include <hip/hip_runtime_api.h>
#endif

#define FAILS(call, wanted, text)                        \
    do {                                                 \
        twice_status status = (call);                    \
        CHECK(status == TWICE_STATUS_##wanted);          \
        if (!strstr(twice_status_text(status), text))    \
            CHECK_TEXT(twice_status_text(status), text); \
    } while (0)

/* The simulator's device memory is the host's too. */
static float *allocate(size_t bytes)
{
    void *memory = NULL;

#ifdef ON_GPU
    CHECK(hipMalloc(&memory, bytes) == hipSuccess);
#else
    memory = malloc(bytes);
#endif
    return memset(memory, 0, bytes);
}

static void release(void *memory)
{
#ifdef ON_GPU
    CHECK(hipFree(memory) == hipSuccess);
#else
    free(memory);
#endif
}

static void wait_for_device(void)
{
#ifdef ON_GPU
    CHECK(hipDeviceSynchronize() == hipSuccess);
#endif
}

static unsigned char weights[1 << 14];

static size_t read_weights(const char *path)
{
    return check_read(path, weights, sizeof weights);
}

static void check_bad_weights(void)
{
    size_t size = read_weights("other/twice_more.weights");
    twice_more *foreign;
    twice *model;

    CHECK(twice_more_create(&foreign, weights, size) == TWICE_MORE_STATUS_OK);
    FAILS(twice_create_shared(&model, foreign), BAD_WEIGHTS, "another build");
    twice_more_destroy(foreign);
    FAILS(twice_create(&model, weights, size), BAD_WEIGHTS, "another build");

    size = read_weights("out/pair.weights");
    FAILS(twice_create(&model, NULL, size), BAD_POINTER, "NULL");
    FAILS(twice_create(&model, weights, 5), BAD_WEIGHTS, "these 5 bytes");
    FAILS(twice_create(&model, weights, size - 1), BAD_WEIGHTS, "should have");
    for (size_t at = 0; at < size; at++) {
        weights[at] ^= 0x80;
        CHECK(twice_create(&model, weights, size) == TWICE_STATUS_BAD_WEIGHTS && !model);
        weights[at] ^= 0x80;

        /* In a block of its own, so that a sanitizer sees any read past the cut. */
        void *cut = memcpy(malloc(at + 1), weights, at + 1);
        CHECK(at + 1 == size || twice_create(&model, cut, at + 1) == TWICE_STATUS_BAD_WEIGHTS);
        free(cut);
    }
}

static void check_bad_runs(twice *model, float *x, float *y, void *workspace, size_t size)
{
    twice_dims dims = {2, 0};
    twice_io io = {x, y};

    FAILS(twice_run(model, NULL, &io, workspace, size, NULL), BAD_POINTER, "dims is NULL");
    FAILS(twice_run(model, &(twice_dims){9, 0}, &io, workspace, size, NULL), BAD_SIZE,
          "B is 9, but must be from 0 to 8");
    FAILS(twice_run(model, &(twice_dims){2, 3}, &io, workspace, size, NULL), BAD_SIZE,
          "which fails for B = 2, SKIP = 3");
    FAILS(twice_run(model, &dims, &io, workspace, 1, NULL), BAD_WORKSPACE, "has 1 bytes");
    FAILS(twice_run(model, &dims, &io, NULL, size, NULL), BAD_POINTER, "the workspace is NULL");
    FAILS(twice_run(model, &dims, &(twice_io){x, NULL}, workspace, size, NULL), BAD_POINTER,
          "io->y is NULL");
    FAILS(twice_run(model, &dims, &(twice_io){(char *)x + 1, y}, workspace, size, NULL),
          BAD_POINTER, "not aligned");
    FAILS(twice_run(model, &dims, &(twice_io){x + 4, x}, workspace, size, NULL), BAD_POINTER,
          "io->y is written, but overlaps io->x");
    CHECK(twice_workspace_size(&(twice_dims){-1, 0}) == 0);
    CHECK(!twice_run(model, &(twice_dims){0, 0}, &(twice_io){NULL, NULL}, workspace, size, NULL));
}

#ifndef ON_GPU
/* What is used in place shows a later change to the bytes. */
static void check_in_place(float *x, float *y, void *workspace, size_t size)
{
    size_t bytes = read_weights("out/pair.weights");
    char *file = malloc(bytes + 1);
    twice *model;

    FAILS(twice_create_in_place(&model, memcpy(file + 1, weights, bytes), bytes), BAD_POINTER,
          "not aligned");
    FAILS(twice_create_in_place(&model, memcpy(file, weights, bytes), bytes - 1), BAD_WEIGHTS,
          "should have");
    CHECK(!model && !twice_create_in_place(&model, file, bytes));
    FAILS(twice_set_threads(model, -1), BAD_SIZE, "-1 threads");
    CHECK(!twice_set_threads(model, 2));
    CHECK(!twice_run(model, &(twice_dims){3, 1}, &(twice_io){x, y}, workspace, size, NULL));
    CHECK(y[11] == 4 * x[11] + 1);
    memset(file, 0, bytes);
    CHECK(!twice_run(model, &(twice_dims){3, 1}, &(twice_io){x, y}, workspace, size, NULL));
    CHECK(y[11] == 1);
    twice_destroy(model);
    free(file);
}
#endif

/* The weight is twice the identity. */
int main(void)
{
    size_t size = twice_workspace_size(NULL) + tally_workspace_size(NULL);
    float *x = allocate(256), *y = allocate(256), *total = allocate(16),
          *workspace = allocate(size);
    twice *model;
    tally *borrower;

    check_bad_weights();
    CHECK(twice_create(&model, weights, read_weights("out/pair.weights")) == TWICE_STATUS_OK);
    memset(weights, 0, sizeof weights);
    CHECK(tally_create_shared(&borrower, model) == TALLY_STATUS_OK);
    check_bad_runs(model, x, y, workspace, size);

    for (int n = 0; n < 12; n++)
        x[n] = (float)n - 2;
    CHECK(!twice_run(model, &(twice_dims){3, 1}, &(twice_io){x, y}, workspace, size, NULL));
    for (int run = 0; run < 2; run++)
        CHECK(!tally_run(borrower, &(tally_dims){3, 0}, &(tally_io){x, total}, workspace, size,
                         NULL));
    wait_for_device();
    for (int n = 0; n < 12; n++)
        CHECK(y[n] == (n > 2 ? 4 * x[n] : 0) + 1);
    for (int n = 0; n < 4; n++)
        CHECK(total[n] == 4 * (x[n] + x[n + 4] + x[n + 8]));
#ifndef ON_GPU
    check_in_place(x, y, workspace, size);
#endif

    tally_destroy(borrower);
    twice_destroy(model);
    twice_destroy(NULL);
    release(x);
    release(y);
    release(total);
    release(workspace);
    return 0;
}
