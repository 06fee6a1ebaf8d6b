/*
 * Runs a model with several streams on the simulator: plainly, as a graph, and with each HIP call
 * failing in turn. The linker's --wrap puts the functions below between the model and the library.
 */
#include <hip/hip_runtime_api.h>

#include "check.h"
#include "fan.h"

enum { BYTES = 16 * 16 * 4 };

static int calls_left = -1, live;

/* NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-macro-parentheses, misc-use-internal-linkage) */
#define WRAP(name, may_fail, taken, parameters, arguments)                             \
    hipError_t __real_##name parameters, __wrap_##name parameters;                     \
    hipError_t __wrap_##name parameters                                                \
    {                                                                                  \
        hipError_t error =                                                             \
            may_fail && calls_left-- == 0 ? hipErrorUnknown : __real_##name arguments; \
        live += !error * (taken);                                                      \
        return error;                                                                  \
    }

// clang-format off
WRAP(hipGetDevice, 1, 0, (int *d), (d))
WRAP(hipGetDevicePropertiesR0600, 1, 0, (hipDeviceProp_t *p, int d), (p, d))
WRAP(hipModuleLoadData, 1, 1, (hipModule_t *m, const void *image), (m, image))
WRAP(hipModuleGetFunction, 1, 0, (hipFunction_t *f, hipModule_t m, const char *name), (f, m, name))
WRAP(hipMalloc, 1, 1, (void **memory, size_t size), (memory, size))
WRAP(hipMemcpy, 1, 0, (void *to, const void *from, size_t n, hipMemcpyKind k), (to, from, n, k))
WRAP(hipStreamCreateWithFlags, 1, 1, (hipStream_t *s, unsigned flags), (s, flags))
WRAP(hipEventCreateWithFlags, 1, 1, (hipEvent_t *e, unsigned flags), (e, flags))
WRAP(hipEventRecord, 1, 0, (hipEvent_t e, hipStream_t s), (e, s))
WRAP(hipStreamWaitEvent, 1, 0, (hipStream_t s, hipEvent_t e, unsigned flags), (s, e, flags))
WRAP(hipModuleLaunchKernel, 1, 0,
     (hipFunction_t f, unsigned x, unsigned y, unsigned z, unsigned i, unsigned j, unsigned k,
      unsigned shared, hipStream_t s, void **parameters, void **extra),
     (f, x, y, z, i, j, k, shared, s, parameters, extra))
WRAP(hipModuleUnload, 0, -1, (hipModule_t m), (m))
WRAP(hipFree, 0, -1, (void *memory), (memory))
WRAP(hipStreamDestroy, 0, -1, (hipStream_t s), (s))
WRAP(hipEventDestroy, 0, -1, (hipEvent_t e), (e))
// clang-format on
/* NOLINTEND(*-reserved-identifier, cert-dcl*, *-macro-parentheses, misc-use-internal-linkage) */

static char weights[1 << 16], *memory;
static size_t weights_size, workspace_size;
static hipStream_t stream;

static fan_status run(const fan *model)
{
    fan_io io = {.x = memory, .y = memory + BYTES, .z = memory + BYTES + BYTES};

    return fan_run(model, NULL, &io, (char *)io.z + BYTES, workspace_size, stream);
}

/* The simulator objects to this unless the caller's stream has waited for all the others. */
static void overwrite(void)
{
    CHECK(!hipMemsetAsync(memory, 0x3c, (size_t)3 * BYTES + workspace_size, stream));
}

static void fetch(char *results)
{
    CHECK(
        !hipMemcpyAsync(results, memory + BYTES, (size_t)2 * BYTES, hipMemcpyDeviceToHost, stream));
    CHECK(!hipStreamSynchronize(stream));
}

static hipGraphExec_t capture(const fan *model)
{
    hipGraph_t graph;
    hipGraphExec_t executable;

    CHECK(!hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    fan_status status = run(model);
    CHECK(!hipStreamEndCapture(stream, &graph) && (!status || calls_left < 0));
    CHECK(!hipGraphInstantiateWithFlags(&executable, graph, 0) && !hipGraphDestroy(graph));
    return executable;
}

static fan *fail_creation(void)
{
    fan *model;
    int failures = 0, before = live;

    for (; calls_left = failures, fan_create(&model, weights, weights_size); failures++)
        CHECK(!model && live == before);
    calls_left = -1;
    printf("creation fails in %d places, and takes %d objects\n", failures, live - before);
    return model;
}

static void fail_runs(const fan *model)
{
    int failures = 0;

    for (; calls_left = failures, run(model); failures++) {
        CHECK(strstr(fan_status_text(FAN_STATUS_RUNTIME_ERROR), " failed: unknown error"));
        overwrite();
        calls_left = failures;
        CHECK(!hipGraphExecDestroy(capture(model)));
    }
    calls_left = -1;
    printf("a run fails in %d places\n", failures);
}

int main(int count, char **arguments)
{
    static char plain[2 * BYTES], replayed[2 * BYTES];
    const char *mode = count > 1 ? arguments[1] : "";
    fan *model;

    weights_size = check_read("out/fan.weights", weights, sizeof weights);
    workspace_size = fan_workspace_size(NULL);
    CHECK(!hipMalloc((void **)&memory, (size_t)3 * BYTES + workspace_size));
    CHECK(!hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    if (strcmp(mode, "fail") == 0) {
        model = fail_creation();
        fail_runs(model);
    } else {
        CHECK(!fan_create(&model, weights, weights_size));
    }

    if (strcmp(mode, "graph") != 0) {
        overwrite();
        CHECK(!run(model) && !run(model));
        fetch(plain);
    }
    overwrite();

    hipGraphExec_t executable = capture(model);
    CHECK(!hipGraphLaunch(executable, stream) && !hipGraphLaunch(executable, stream));
    fetch(replayed);
    CHECK(memcmp(plain, replayed, sizeof plain) == 0 && plain[3] != 0x3c);

    fan_destroy(model);
    CHECK(!hipGraphExecDestroy(executable) && !hipStreamDestroy(stream) && !hipFree(memory) &&
          live == 0);
    return 0;
}
