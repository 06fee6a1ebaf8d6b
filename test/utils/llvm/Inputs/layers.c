/* Runs workloads through markers, and compares them with plain loops. -DON_GPU makes it use HIP. */
#include <einkorn/call.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

#ifdef ON_GPU
#include <hip/hip_runtime_api.h>
#define OPTIONS "target = gfx942; with-sim"
#define STREAM , stream
static hipStream_t stream;
#else
#define OPTIONS ""
#define STREAM
#endif

#ifndef MOST_ROWS
#define MOST_ROWS 300
#endif

enum { INNER = 48, COLUMNS = 37 };

static const char classify[] =
    "dim B in 0..=4096; require B != 13;"
    "export graph classify(x: f32[B, 48], w: f32[37, 48], inout calls: f32[1]) -> (p) {"
    "  bias[c < 37] = f32(c) / 16;" /* known when compiling, so it is among the weights */
    "  p = softmax(linear(x, w, bias), axis=-1);"
    "  calls = calls + 1;"
    "}";

/* The simulator's pinned memory can be reached from both sides. */
static float *make_floats(size_t count)
{
    void *memory = NULL;

#ifdef ON_GPU
    CHECK(hipHostMalloc(&memory, count * sizeof(float), 0) == hipSuccess);
#else
    CHECK((memory = malloc(count * sizeof(float))) != NULL);
#endif
    float *values = memory;

    for (size_t i = 0; i < count; i++)
        values[i] = (float)((i * 7919 + count) % 101) / 101 - 0.5F;
    return values;
}

static int run(int rows, const float *x, const float *w, float *calls, float *p)
{
    int status = einkorn_call_with(classify, OPTIONS, rows, x, w, calls, p STREAM);

#ifdef ON_GPU
    CHECK(hipStreamSynchronize(stream) == hipSuccess);
#endif
    return status;
}

static void check_row(const float *x, const float *w, const float *p)
{
    double powers[COLUMNS], total = 0;

    for (int c = 0; c < COLUMNS; c++) {
        double score = c / 16.0;

        for (int k = 0; k < INNER; k++)
            score += (double)x[k] * w[c * INNER + k];
        total += powers[c] = exp(score);
    }
    for (int c = 0; c < COLUMNS; c++)
        CHECK(fabs(p[c] - powers[c] / total) < 1e-5);
}

int main(void)
{
    float *x = make_floats((size_t)MOST_ROWS * INNER), *w = make_floats((size_t)COLUMNS * INNER);
    float *p = make_floats((size_t)MOST_ROWS * COLUMNS), *calls = make_floats(1);
    const int sizes[] = {1, 17, MOST_ROWS};

#ifdef ON_GPU
    CHECK(hipStreamCreate(&stream) == hipSuccess);
#endif
    *calls = 0;

    int status = run(0, NULL, w, calls, NULL);

    printf("status %d\n", status);
    if (status != EK_CALL_OK)
        exit(0);
    for (int n = 0; n < 3; n++) {
        for (int i = 0; i < sizes[n] * COLUMNS; i++)
            p[i] = -1;
        CHECK(run(sizes[n], x, w, calls, p) == EK_CALL_OK);
        for (size_t row = 0; row < (size_t)sizes[n]; row++)
            check_row(x + row * INNER, w, p + row * COLUMNS);
    }
    CHECK(run(-1, x, w, calls, p) == EK_CALL_BAD_SIZE);
    CHECK(run(4097, x, w, calls, p) == EK_CALL_BAD_SIZE);
    CHECK(run(13, x, w, calls, p) == EK_CALL_BAD_SIZE);
    CHECK(run(2, x, NULL, calls, p) == EK_CALL_BAD_POINTER);
    CHECK(run(2, (const float *)((const char *)x + 1), w, calls, p) == EK_CALL_BAD_POINTER);
    CHECK(run(2, x, w, calls, x + (size_t)2 * INNER - 4) == EK_CALL_BAD_POINTER);
    CHECK(run(2, p + 4, w, calls, p) == EK_CALL_BAD_POINTER);
    CHECK(run(2, w, w, calls, p) == EK_CALL_OK); /* inputs may overlap */
    printf("%g calls ran\n", *calls);
    exit(0);
}
