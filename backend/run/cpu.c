/* Runs kernels on this machine: ORC links their object, and a team of threads shares each. */
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/host/templates/team.h"
#include "backend/run/device.h"
#include "backend/run/probes.h"
#include "ir/core/clock.h"

/* The memory is far more than a cache holds. Its odd size keeps the streams in different sets. */
enum { PROBE_TURNS = 1 << 18, PROBE_BYTES = 383 << 20, PROBE_MS = 100, PROBE_REPEATS = 3 };

typedef struct cpu_device {
    ek_device device;
    const ek_target *target;
    int threads;
    ek_team team; /* started by the first launch that is worth sharing */
    LLVMOrcLLJITRef jit;
    ek_cpu_kernel **functions;
    ek_peaks peaks;    /* zeroed until they are measured */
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

static ek_status add_object(cpu_device *cpu, ek_bytes bytes)
{
    if (!cpu->jit) {
        ek_llvm_initialize();
        EK_TRY(check(cpu, LLVMOrcCreateLLJIT(&cpu->jit, NULL)));
        LLVMOrcExecutionSessionSetErrorReporter(LLVMOrcLLJITGetExecutionSession(cpu->jit),
                                                keep_problem, cpu);
    }

    LLVMMemoryBufferRef object =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data, bytes.size, "kernels");
    return check(
        cpu, LLVMOrcLLJITAddObjectFile(cpu->jit, LLVMOrcLLJITGetMainJITDylib(cpu->jit), object));
}

static ek_status find_function(cpu_device *cpu, const char *symbol, ek_cpu_kernel **function)
{
    LLVMOrcExecutorAddress address;

    EK_TRY(check(cpu, LLVMOrcLLJITLookup(cpu->jit, &address, symbol)));
    memcpy((void *)function, &address, sizeof address);
    return EK_OK;
}

static ek_status load(ek_device *device, const ek_code *code)
{
    cpu_device *cpu = (cpu_device *)device;

    if (!code->functions.count)
        return EK_OK;
    cpu->functions = EK_NEW(device->arena, ek_cpu_kernel *, code->functions.count);
    EK_TRY(add_object(cpu, code->object));
    for (size_t i = 0; i < code->functions.count; i++)
        EK_TRY(find_function(cpu, code->functions.items[i].symbol, &cpu->functions[i]));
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

static void run(cpu_device *cpu, ek_cpu_kernel *function, int64_t shares, const void *arguments)
{
    if (shares > 1 && !cpu->team.process)
        ek_team_start(&cpu->team, cpu->threads);
    ek_team_run(&cpu->team, function, shares, arguments);
}

static ek_status launch(ek_device *device, const ek_launch *launches, size_t count)
{
    cpu_device *cpu = (cpu_device *)device;

    for (const ek_launch *l = launches; l < launches + count; l++)
        run(cpu, cpu->functions[l->function], l->grid[0], l->slots);
    return EK_OK;
}

/* In billions a second, at best, of what each thread does `per_turn` of. */
static ek_status probe(cpu_device *cpu, const char *symbol, ek_probe_arguments arguments,
                       int per_turn, double *rate)
{
    double start = ek_milliseconds_now(), now = start;
    ek_cpu_kernel *function;

    EK_TRY(find_function(cpu, symbol, &function));
    for (int repeat = 0; repeat < PROBE_REPEATS || now - start < PROBE_MS; repeat++) {
        double before = ek_milliseconds_now();

        run(cpu, function, cpu->threads, &arguments);
        now = ek_milliseconds_now();

        double done = (double)arguments.turns * per_turn * (double)(cpu->team.helpers + 1);
        *rate = EK_MAX(*rate, done / (now - before) / 1e6);
    }
    return EK_OK;
}

static ek_status find_peaks(cpu_device *cpu)
{
    ek_device *device = &cpu->device;
    ek_arena *scratch = &device->arena->cx->scratch;
    ek_peaks found = {.size = sizeof found};
    ek_probes probes;
    void *memory;

    EK_TRY(ek_device_allocate(device, scratch, PROBE_BYTES, &memory));
    memset(memory, 1, PROBE_BYTES);
    EK_TRY(ek_probes_compile(scratch, cpu->target, &probes));
    EK_TRY(add_object(cpu, probes.object));
    EK_TRY(probe(cpu, "ek_probe_multiply", (ek_probe_arguments){PROBE_TURNS, NULL},
                 probes.flops_per_turn, &found.gflops));
    EK_TRY(probe(cpu, "ek_probe_read",
                 (ek_probe_arguments){PROBE_BYTES / probes.bytes_per_turn / cpu->threads, memory},
                 probes.bytes_per_turn, &found.gbytes_per_s));
    cpu->peaks = found;
    return EK_OK;
}

static ek_status measure(ek_device *device, const ek_peaks **peaks)
{
    cpu_device *cpu = (cpu_device *)device;

    if (!cpu->peaks.size)
        EK_TRY(find_peaks(cpu));
    *peaks = &cpu->peaks;
    return EK_OK;
}

static void close_device(void *resource)
{
    cpu_device *cpu = resource;
    LLVMErrorRef error = cpu->jit ? LLVMOrcDisposeLLJIT(cpu->jit) : NULL;

    if (error)
        LLVMConsumeError(error);
    ek_team_stop(&cpu->team);
}

ek_device *ek_cpu_device_open(ek_arena *arena, const ek_target *t, int threads, const char **why)
{
    static const ek_device_kind kind = {.name = "cpu",
                                        .is_host = true,
                                        .is_mapped = true,
                                        .load = load,
                                        .allocate = allocate,
                                        .release = release,
                                        .launch = launch,
                                        .measure = measure};

    if (!ek_host_can_run(t)) {
        *why = "this machine's processor lacks its instructions";
        return NULL;
    }

    cpu_device *cpu = EK_NEW(arena, cpu_device, 1);
    cpu->target = t;
    cpu->threads = ek_thread_count(threads);
    cpu->device = (ek_device){&kind, arena,
                              ek_arena_format(arena, "this CPU, on %d thread%s", cpu->threads,
                                              cpu->threads == 1 ? "" : "s")};
    ek_arena_defer(arena, close_device, cpu);
    return &cpu->device;
}
