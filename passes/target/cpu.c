/* The CPU targets, and which of them this machine can run. */
#include "passes/target/cpu.h"

#include "ir/core/arena.h"

enum { X86_64_V3, X86_64_V4, X86_64_V4_VNNI, AARCH64 };

static const ek_cpu avx2 = {
    .vector_bytes = 32,
    .vector_registers = 16,
    .has_masks = true,
    .fmas_per_cycle = 2,
    .operations_per_cycle = 3,
    .loads_per_cycle = 2,
    .fma_latency = 4,
    .tile_unroll = 4,
    .line_bytes = 64,
    .l1_bytes = 32 << 10,
    .l2_bytes = 512 << 10,
    .l2_bytes_per_cycle = 16,
    .l3_bytes_per_cycle = 16,
};

static const ek_cpu avx512 = {
    .vector_bytes = 64,
    .vector_registers = 32,
    .has_masks = true,
    .lookup = "llvm.x86.avx512.permvar.sf.512",
    .fmas_per_cycle = 2,
    .operations_per_cycle = 2,
    .loads_per_cycle = 2,
    .fma_latency = 4,
    .tile_unroll = 4,
    .line_bytes = 64,
    .l1_bytes = 32 << 10,
    .l2_bytes = 1 << 20,
    .l2_bytes_per_cycle = 21,
    .l3_bytes_per_cycle = 8,
};

static const ek_cpu neon = {
    .vector_bytes = 16,
    .vector_registers = 32,
    .fmas_per_cycle = 2,
    .operations_per_cycle = 2,
    .loads_per_cycle = 2,
    .fma_latency = 4,
    .tile_unroll = 1,
    .line_bytes = 64,
    .l1_bytes = 64 << 10,
    .l2_bytes = 512 << 10,
    .l2_bytes_per_cycle = 16,
    .l3_bytes_per_cycle = 16,
};

static const ek_cpu_dots avx2_dots = {NULL, "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd",
                                      2};
static const ek_cpu_dots avx512_dots = {NULL, "llvm.x86.avx512.pmaddubs.w.512",
                                        "llvm.x86.avx512.pmaddw.d.512", 2};
static const ek_cpu_dots vnni_dots = {.of_fours = "llvm.x86.avx512.vpdpbusd.512", .cost = 1};

/* A nominal machine rather than the host, so that a build is the same wherever it is made. */
#define NOMINAL_CPU(bandwidth)                                                          \
    .machine = EK_MACHINE_CPU, .units = 4, .gigahertz = 3, .bytes_per_us = (bandwidth), \
    .launch_us = 0.5

static const ek_target targets[] = {
    [X86_64_V3] = {.name = "cpu:x86-64-v3",
                   .triple = "x86_64-unknown-linux-gnu",
                   .processor = "x86-64-v3",
                   .features = "",
                   .cpu = &avx2,
                   .dots = &avx2_dots,
                   NOMINAL_CPU(64e3)},
    [X86_64_V4] = {.name = "cpu:x86-64-v4",
                   .triple = "x86_64-unknown-linux-gnu",
                   .processor = "x86-64-v4",
                   .features = "-prefer-256-bit,+prfchw",
                   .cpu = &avx512,
                   .dots = &avx512_dots,
                   NOMINAL_CPU(96e3)},
    [X86_64_V4_VNNI] = {.name = "cpu:x86-64-v4-vnni",
                        .triple = "x86_64-unknown-linux-gnu",
                        .processor = "x86-64-v4",
                        .features = "-prefer-256-bit,+prfchw,+avx512vnni",
                        .cpu = &avx512,
                        .dots = &vnni_dots,
                        NOMINAL_CPU(96e3)},
    [AARCH64] = {.name = "cpu:aarch64",
                 .triple = "aarch64-unknown-linux-gnu",
                 .processor = "generic",
                 .features = "+neon",
                 .cpu = &neon,
                 NOMINAL_CPU(40e3)},
};

const ek_target *ek_cpu_target_at(size_t position)
{
    return position < EK_COUNT(targets) ? &targets[position] : NULL;
}

bool ek_host_can_run(const ek_target *target)
{
#if defined(__x86_64__)
    bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
              __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    bool v4 = v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
              __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
              __builtin_cpu_supports("avx512vl");

    return (v3 && target == &targets[X86_64_V3]) || (v4 && target == &targets[X86_64_V4]) ||
           (v4 && __builtin_cpu_supports("avx512vnni") && target == &targets[X86_64_V4_VNNI]);
#elif defined(__aarch64__)
    return target == &targets[AARCH64];
#else
    (void)target;
    return false;
#endif
}

/* Within a family, later rows are better. */
const ek_target *ek_host_target(void)
{
    for (size_t i = EK_COUNT(targets); i-- > 0;)
        if (ek_host_can_run(&targets[i]))
            return &targets[i];
    return NULL;
}
