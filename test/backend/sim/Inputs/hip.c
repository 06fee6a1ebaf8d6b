/* Uses libeinkorn-sim as a HIP program would, and breaks each of HIP's rules. */
#include <hip/hip_runtime_api.h>
#include <pthread.h>
#include <stdint.h>

#include "check.h"

/* Errors are given by number, which holds the header to HIP's values too. */
#define FAILS(call, error) expect(call, error, __LINE__)
#define OK(call) FAILS(call, 0)

enum { COUNT = 16, BYTES = COUNT * sizeof(int64_t), THREADS = 4, ROUNDS = 50 };

static hipModule_t module;
static hipFunction_t add;
static hipStream_t main_stream, side_stream;
static int64_t *values;

static void expect(hipError_t found, int wanted, int line)
{
    if ((int)found != wanted)
        check_failed(__FILE__, line, hipGetErrorName(found));
}

static hipError_t launch(unsigned groups, unsigned items, hipStream_t stream, int64_t *to,
                         int64_t amount)
{
    int32_t none = 0;
    void *parameters[] = {&to, &none, &amount};

    return hipModuleLaunchKernel(add, groups, 1, 1, items, 1, 1, 0, stream, parameters, NULL);
}

static int64_t last_of(const int64_t *memory)
{
    int64_t copy[COUNT];

    OK(hipMemcpy(copy, memory, BYTES, hipMemcpyDeviceToHost));
    return copy[COUNT - 1];
}

static void test_device(void)
{
    hipDeviceProp_t properties;
    int count, wave, processors, lds, block;

    OK(hipGetDeviceCount(&count));
    CHECK(count == 1);
    FAILS(hipSetDevice(1), 101);
    OK(hipGetDeviceProperties(&properties, 0));
    FAILS(hipPeekAtLastError(), 101);
    FAILS(hipGetLastError(), 101);
    OK(hipGetLastError());
    OK(hipDeviceGetAttribute(&wave, hipDeviceAttributeWarpSize, 0));
    OK(hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, 0));
    OK(hipDeviceGetAttribute(&lds, hipDeviceAttributeMaxSharedMemoryPerBlock, 0));
    OK(hipDeviceGetAttribute(&block, hipDeviceAttributeMaxThreadsPerBlock, 0));
    CHECK(wave == properties.warpSize && processors == properties.multiProcessorCount);
    CHECK(lds == 65536 && properties.sharedMemPerBlock == 65536);
    CHECK(block == 1024 && properties.maxThreadsPerBlock == 1024);
    fprintf(stderr, "%s with %d processors, waves of %d\n", properties.gcnArchName, processors,
            wave);
}

static void test_loading(const char *path)
{
    static char image[1 << 16];

    check_read(path, image, sizeof image);
    OK(hipModuleLoadData(&module, image));
    FAILS(hipModuleGetFunction(&add, module, "subtract"), 500);
    OK(hipModuleGetFunction(&add, module, "add"));
}

static void test_memory(void)
{
    int64_t host[COUNT + 1] = {0};
    void *memory;

    OK(hipMalloc((void **)&values, BYTES));
    CHECK((uintptr_t)values % 256 == 0 && last_of(values) == -1);
    FAILS(hipMalloc(&memory, SIZE_MAX), 2);
    FAILS(hipFree(values + 1), 1);
    FAILS(hipMemcpy(values, host, sizeof host, hipMemcpyHostToDevice), 1);
    FAILS(hipMemcpy(host, values + 1, BYTES, hipMemcpyDefault), 1);
    FAILS(hipMemcpy(host, values, BYTES, hipMemcpyHostToDevice), 1);
    FAILS(hipMemset(host, 0, 1), 1);
    OK(hipMemset(values, 0, BYTES));
    CHECK(last_of(values) == 0);
}

static void test_launches(void)
{
    struct {
        int64_t *values;
        int32_t small;
        int64_t large;
    } buffer = {values, 2, INT64_C(1) << 40};
    size_t size = sizeof buffer;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     HIP_LAUNCH_PARAM_END};

    OK(launch(4, 4, NULL, values, 5));
    OK(hipModuleLaunchKernel(add, 4, 1, 1, 4, 1, 1, 0, main_stream, NULL, extra));
    CHECK(last_of(values) == (INT64_C(1) << 40) + 7);
    FAILS(launch(0, 4, NULL, values, 1), 1);
    FAILS(launch(1U << 31, 1, NULL, values, 1), 1);
    FAILS(launch(1U << 30, 4, NULL, values, 1), 1);
    FAILS(launch(1, 5, NULL, values, 1), 719);
    FAILS(hipModuleLaunchKernel(add, 1, 65536, 1, 4, 1, 1, 0, NULL, NULL, extra), 1);
    FAILS(hipModuleLaunchKernel(add, 4, 1, 1, 4, 1, 1, 0, NULL, extra, extra), 1);
    FAILS(hipModuleLaunchKernel(add, 4, 1, 1, 4, 1, 1, 0, NULL, NULL, NULL), 1);
    size--;
    FAILS(hipModuleLaunchKernel(add, 4, 1, 1, 4, 1, 1, 0, NULL, NULL, extra), 1);
    FAILS(launch(5, 4, NULL, values, 1), 700);
    FAILS(hipDeviceSynchronize(), 700);
    OK(hipDeviceSynchronize());
}

static void follow(hipStream_t waiter, hipStream_t leader)
{
    hipEvent_t event;

    OK(hipEventCreateWithFlags(&event, hipEventDisableTiming));
    OK(hipEventRecord(event, leader));
    OK(hipStreamWaitEvent(waiter, event, 0));
    OK(hipEventDestroy(event));
}

static void test_graph(void)
{
    hipGraph_t graph;
    hipGraphExec_t executable;
    hipStreamCaptureStatus status;

    OK(hipMemset(values, 0, BYTES));
    OK(hipStreamBeginCapture(main_stream, hipStreamCaptureModeGlobal));
    OK(launch(4, 4, main_stream, values, 1));
    follow(side_stream, main_stream);
    OK(hipStreamIsCapturing(side_stream, &status));
    CHECK(status == hipStreamCaptureStatusActive);
    OK(launch(4, 4, side_stream, values, 10));
    OK(hipMemsetAsync(values, 0, 8, side_stream));
    follow(main_stream, side_stream);
    FAILS(hipStreamEndCapture(side_stream, &graph), 903);
    OK(hipStreamEndCapture(main_stream, &graph));
    CHECK(last_of(values) == 0);

    OK(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
    OK(hipGraphDestroy(graph));
    OK(hipGraphLaunch(executable, side_stream));
    OK(hipStreamSynchronize(side_stream));
    OK(hipGraphLaunch(executable, NULL));
    CHECK(last_of(values) == 22 && values[0] == 0);
    OK(hipGraphExecDestroy(executable));
    FAILS(hipGraphLaunch(executable, NULL), 1);
}

#define SPOILS(mode, call, error)                             \
    do {                                                      \
        OK(hipStreamBeginCapture(main_stream, mode));         \
        FAILS(call, error);                                   \
        FAILS(launch(1, 1, main_stream, values, 1), 901);     \
        FAILS(hipStreamEndCapture(main_stream, &graph), 901); \
    } while (0)

static void test_capture_rules(void)
{
    hipGraph_t graph;
    void *memory;

    FAILS(hipStreamBeginCapture(NULL, hipStreamCaptureModeGlobal), 900);
    FAILS(hipStreamEndCapture(main_stream, &graph), 401);
    SPOILS(hipStreamCaptureModeRelaxed, hipDeviceSynchronize(), 900);
    SPOILS(hipStreamCaptureModeRelaxed, hipStreamSynchronize(main_stream), 900);
    SPOILS(hipStreamCaptureModeGlobal, hipStreamSynchronize(side_stream), 900);
    SPOILS(hipStreamCaptureModeThreadLocal, hipMalloc(&memory, 1), 900);
    SPOILS(hipStreamCaptureModeGlobal, hipFree(values), 900);
    SPOILS(hipStreamCaptureModeRelaxed, hipMemset(values, 0, 1), 906);

    OK(hipStreamBeginCapture(main_stream, hipStreamCaptureModeRelaxed));
    FAILS(hipStreamBeginCapture(main_stream, hipStreamCaptureModeRelaxed), 401);
    OK(hipMalloc(&memory, 1));
    OK(hipFree(memory));
    OK(hipStreamSynchronize(side_stream));
    follow(side_stream, main_stream);
    follow(main_stream, side_stream);
    OK(launch(1, 1, side_stream, values, 1));
    FAILS(hipStreamEndCapture(main_stream, &graph), 904);
    CHECK(graph == NULL);
}

static void *count_up(void *unused)
{
    int64_t *own;
    hipEvent_t start, stop;
    float milliseconds;

    OK(hipMalloc((void **)&own, BYTES));
    OK(hipEventCreate(&start));
    OK(hipEventCreate(&stop));
    OK(hipEventRecord(start, NULL));
    for (int round = 0; round < ROUNDS; round++)
        OK(launch(4, 4, NULL, own, 1));
    FAILS(hipEventElapsedTime(&milliseconds, start, stop), 400);
    OK(hipEventRecord(stop, NULL));
    OK(hipEventElapsedTime(&milliseconds, start, stop));
    CHECK(milliseconds >= 0 && last_of(own) == ROUNDS - 1);
    OK(hipFree(own));
    return unused;
}

static void test_threads(void)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, count_up, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(int count, char **words)
{
    CHECK(count == 2);
    test_device();
    test_loading(words[1]);
    OK(hipStreamCreate(&main_stream));
    OK(hipStreamCreateWithFlags(&side_stream, hipStreamNonBlocking));
    test_memory();
    test_launches();
    test_graph();
    test_capture_rules();
    test_threads();

    OK(hipStreamDestroy(side_stream));
    FAILS(launch(1, 1, side_stream, values, 1), 400);
    OK(hipModuleUnload(module));
    FAILS(launch(1, 1, NULL, values, 1), 400);
    fputs("passed\n", stderr);
    return 0;
}
