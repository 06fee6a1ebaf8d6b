/* Runs kernels on this machine: ORC links their object, and OpenMP supplies the threads. */
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/run/device.h"

typedef void cpu_function(const void *arguments, int64_t thread, int64_t threads);

typedef struct cpu_device {
    ek_device device;
    int threads;
    LLVMOrcLLJITRef jit;
    cpu_function **functions;
    char problem[512]; /* the first that ORC reported */
} cpu_device;

/* ORC would otherwise print. This runs inside LLVM, so it must not allocate from an arena. */
static void keep_problem(void *user, LLVMErrorRef error)
{
    cpu_device *cpu = user;
    char *message = LLVMGetErrorMessage(error);

    if (!cpu->problem[0])
        snprintf(cpu->problem, sizeof cpu->problem, "%s", message);
    LLVMDisposeErrorMessage(message);
}

static ek_status check(cpu_device *cpu, LLVMErrorRef error)
{
    if (!error)
        return EK_OK;
    keep_problem(cpu, error);
    return ek_fail(cpu->device.arena->cx, EK_INTERNAL, EK_NOWHERE, "cannot load the kernels: %s",
                   cpu->problem);
}

static ek_status load(ek_device *device, const ek_code *code)
{
    cpu_device *cpu = (cpu_device *)device;

    if (!code->functions.count)
        return EK_OK;
    cpu->functions = EK_NEW(device->arena, cpu_function *, code->functions.count);

    ek_llvm_initialize();
    EK_TRY(check(cpu, LLVMOrcCreateLLJIT(&cpu->jit, NULL)));
    LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(cpu->jit), keep_problem,
                                            cpu);

    LLVMMemoryBufferRef object =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(code->object.data, code->object.size, "kernels");
    EK_TRY(check(
        cpu, LLVMOrcLLJITAddObjectFile(cpu->jit, LLVMOrcLLJITGetMainJITDylib(cpu->jit), object)));

    for (size_t i = 0; i < code->functions.count; i++) {
        LLVMOrcExecutorAddress address;

        EK_TRY(check(cpu, LLVMOrcLLJITLookup(cpu->jit, &address, code->functions.items[i].symbol)));
        memcpy((void *)&cpu->functions[i], &address, sizeof address);
    }
    return EK_OK;
}

static ek_status allocate(ek_device *device, size_t size, void **memory)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (pages == MAP_FAILED)
        return ek_fail(device->arena->cx, EK_NO_MEMORY, EK_NOWHERE, "cannot allocate %zu bytes",
                       size);
    /* Strided walks of a large operand miss the TLB on small pages. */
    madvise(pages, size, MADV_HUGEPAGE);
    *memory = pages;
    return EK_OK;
}

static void release(ek_device *device, void *memory, size_t size)
{
    (void)device;
    munmap(memory, size);
}

/* Every thread of the team calls this, and so meets the same barriers. */
static void run_share(const cpu_device *cpu, const ek_launch *launches, size_t count)
{

    for (size_t i = 0; i < count; i++) {
        int64_t threads = EK_MIN((int64_t)cpu->threads, launches[i].grid[0]);

#pragma omp for schedule(static, 1) nowait
        for (int64_t thread = 0; thread < threads; thread++)
            cpu->functions[launches[i].function](launches[i].slots, thread, threads);

        /* Launches that thread 0 runs alone are in order already. */
        if (i + 1 < count && (threads > 1 || launches[i + 1].grid[0] > 1)) {
#pragma omp barrier
        }
    }
}

static ek_status launch(ek_device *device, const ek_launch *launches, size_t count)
{
    const cpu_device *cpu = (const cpu_device *)device;
    uint32_t team = 1;

    for (size_t i = 0; i < count; i++)
        team = EK_MAX(team, EK_MIN(launches[i].grid[0], (uint32_t)cpu->threads));

#pragma omp parallel num_threads(team)
    run_share(cpu, launches, count);
    return EK_OK;
}

static void close_device(void *resource)
{
    cpu_device *cpu = resource;
    LLVMErrorRef error = cpu->jit ? LLVMOrcDisposeLLJIT(cpu->jit) : NULL;

    if (error)
        LLVMConsumeError(error);
}

ek_device *ek_cpu_device_open(ek_arena *arena, const ek_target *t, int threads, const char **why)
{
    static const ek_device_kind kind = {.name = "cpu",
                                        .is_host = true,
                                        .is_mapped = true,
                                        .load = load,
                                        .allocate = allocate,
                                        .release = release,
                                        .launch = launch};

    if (!ek_host_can_run(t)) {
        *why = "this machine's processor lacks its instructions";
        return NULL;
    }

    cpu_device *cpu = EK_NEW(arena, cpu_device, 1);
    cpu->threads = ek_thread_count(threads);
    cpu->device = (ek_device){&kind, arena,
                              ek_arena_format(arena, "this CPU, on %d thread%s", cpu->threads,
                                              cpu->threads == 1 ? "" : "s")};
    ek_arena_defer(arena, close_device, cpu);
    return &cpu->device;
}
