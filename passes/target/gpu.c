/* The GPU targets. Rates follow from published peaks; latencies are rough, and none is measured. */
#include "passes/target/gpu.h"

#include "ir/core/arena.h"

/* clang-format off */

/* A lane holds one row of A and one column of B. The arguments give its place along k. */
#define OPERANDS(name, count, lane_4, lane_5, ...)                                       \
    static const ek_fragment name##_a = {                                                \
        count, {{{1, 2, 4, 8}}, {{0, 0, 0, 0, lane_4, lane_5}}}, {{{0}}, {{__VA_ARGS__}}}}; \
    static const ek_fragment name##_b = {                                                \
        count, {{{0, 0, 0, 0, lane_4, lane_5}}, {{1, 2, 4, 8}}}, {{{__VA_ARGS__}}, {{0}}}}

/*       name       elements  lane bits 4, 5  element bits */
OPERANDS(mfma_4,    1,        1,  2,          0);
OPERANDS(mfma_16,   4,        4,  8,          1, 2);
OPERANDS(mfma_32,   8,        8,  16,         1, 2, 4);
OPERANDS(mfma_64,   16,       16, 32,         1, 2, 4, 8);
OPERANDS(rdna3,     16,       0,  0,          1, 2, 4, 8);
OPERANDS(rdna4,     8,        4,  0,          1, 2, 8);
OPERANDS(rdna4_8,   8,        8,  0,          1, 2, 4);

static const ek_fragment mfma_d  = {4, {{{0, 0, 0, 0, 4, 8}}, {{1, 2, 4, 8}}}, {.row = {{1, 2}}}};
static const ek_fragment rdna3_d = {8, {{{0, 0, 0, 0, 1}}, {{1, 2, 4, 8}}}, {.row = {{2, 4, 8}}}};
static const ek_fragment rdna4_d = {8, {{{0, 0, 0, 0, 8}}, {{1, 2, 4, 8}}}, {.row = {{1, 2, 4}}}};

/*
 * Two of mma.sync.m16n8 make the transpose of a 16 x 16 product. Four lanes share a row of A, or a
 * column of B or D, and also the one that is eight further on.
 */
/*                                       lane: row, column             element: row, column */
static const ek_fragment mma_16_a = {8,  {{{0, 0, 1, 2, 4}}, {{2, 4}}}, {{{0, 0, 8}}, {{1, 8}}}};
static const ek_fragment mma_32_a = {16, {{{0, 0, 1, 2, 4}}, {{4, 8}}}, {{{0, 0, 0, 8}}, {{1, 2, 16}}}};
static const ek_fragment mma_16_b = {8,  {{{2, 4}}, {{0, 0, 1, 2, 4}}}, {{{1, 0, 8}}, {{0, 8}}}};
static const ek_fragment mma_32_b = {16, {{{4, 8}}, {{0, 0, 1, 2, 4}}}, {{{1, 2, 0, 16}}, {{0, 0, 8}}}};
static const ek_fragment mma_d    = {8,  {{{2, 4}}, {{0, 0, 1, 2, 4}}}, {{{1, 0, 8}}, {{0, 8}}}};

#define MMA(name, operand, accumulator, word, cycles, depth)                        \
    {"llvm.nvvm.mma.m16n8k" #depth ".row.col." name, EK_CALL_MMA, EK_##operand,     \
     EK_##accumulator, EK_##word, cycles, 16, 16, depth, &mma_##depth##_a, &mma_##depth##_b, &mma_d}
#define MFMA(name, operand, accumulator, word, cycles, depth)                                 \
    {"llvm.amdgcn.mfma." name, EK_CALL_MFMA, EK_##operand, EK_##accumulator, EK_##word, cycles, \
     16, 16, depth, &mfma_##depth##_a, &mfma_##depth##_b, &mfma_d}
#define WMMA(name, call, operand, accumulator, word, cycles, operands, result)                   \
    {"llvm.amdgcn.wmma." name, EK_CALL_##call, EK_##operand, EK_##accumulator, EK_##word, cycles, \
     16, 16, 16, &operands##_a, &operands##_b, &result##_d}

static const ek_matrix_op cdna2_ops[] = {
    /*   intrinsic               operand     sum  word cycles depth */
    MFMA("i32.16x16x16i8",       I8,         I32, I32, 32,    16),
    MFMA("f32.16x16x16f16",      F16,        F32, F16, 32,    16),
    MFMA("f32.16x16x16bf16.1k",  BF16,       F32, I16, 32,    16),
    MFMA("f32.16x16x4f32",       F32,        F32, F32, 32,    4),
};

static const ek_matrix_op cdna3_ops[] = {
    MFMA("i32.16x16x32.i8",      I8,         I32, I64, 16,    32),
    MFMA("f32.16x16x32.fp8.fp8", F8E4M3FNUZ, F32, I64, 16,    32),
    MFMA("f32.16x16x32.bf8.bf8", F8E5M2FNUZ, F32, I64, 16,    32),
    MFMA("f32.16x16x16f16",      F16,        F32, F16, 16,    16),
    MFMA("f32.16x16x16bf16.1k",  BF16,       F32, I16, 16,    16),
    MFMA("f32.16x16x4f32",       F32,        F32, F32, 32,    4),
};

static const ek_matrix_op cdna4_ops[] = {
    MFMA("i32.16x16x64.i8",      I8,         I32, I32,  16,   64),
    MFMA("f32.16x16x32.fp8.fp8", F8E4M3,     F32, I64,  16,   32),
    MFMA("f32.16x16x32.bf8.bf8", F8E5M2,     F32, I64,  16,   32),
    MFMA("f32.16x16x32.f16",     F16,        F32, F16,  16,   32),
    MFMA("f32.16x16x32.bf16",    BF16,       F32, BF16, 16,   32),
    MFMA("f32.16x16x4f32",       F32,        F32, F32,  32,   4),
};

static const ek_matrix_op rdna3_ops[] = {
    /*   intrinsic               call         operand sum  word cycles layouts */
    WMMA("i32.16x16x16.iu8",     WMMA_SIGNED, I8,     I32, I32, 32,    rdna3,   rdna3),
    WMMA("f32.16x16x16.f16",     WMMA,        F16,    F32, F16, 32,    rdna3,   rdna3),
    WMMA("f32.16x16x16.bf16",    WMMA,        BF16,   F32, I16, 32,    rdna3,   rdna3),
};

static const ek_matrix_op rdna4_ops[] = {
    WMMA("i32.16x16x16.iu8",     WMMA_SIGNED, I8,     I32, I32, 8,     rdna4_8, rdna4),
    WMMA("f32.16x16x16.fp8.fp8", WMMA,        F8E4M3, F32, I32, 8,     rdna4_8, rdna4),
    WMMA("f32.16x16x16.bf8.bf8", WMMA,        F8E5M2, F32, I32, 8,     rdna4_8, rdna4),
    WMMA("f32.16x16x16.f16",     WMMA,        F16,    F32, F16, 16,    rdna4,   rdna4),
    WMMA("f32.16x16x16.bf16",    WMMA,        BF16,   F32, I16, 16,    rdna4,   rdna4),
};

/* mma.sync is taken to reach two thirds of the peak. TF32 would round, so f32 is plain. */
static const ek_matrix_op hopper_ops[] = {
    MMA("s8",                I8,     I32, I32, 12, 32),
    MMA("f32.e4m3.e4m3.f32", F8E4M3, F32, I32, 24, 32),
    MMA("f32.e5m2.e5m2.f32", F8E5M2, F32, I32, 24, 32),
    MMA("f32.f32",           F16,    F32, F16, 12, 16),
    MMA("bf16",              BF16,   F32, I32, 12, 16),
};

/* A lane has 255 registers. Plans leave some, since no spill shows until the driver compiles. */
static const ek_gpu hopper = {
    .wave = 32, .simds = 4, .lds_bytes = 227 << 10, .lds_width = 128, .copies = true,
    .waves_per_simd = 16, .registers_per_simd = 512, .registers_per_wave = 244,
    .register_granule = 8, .groups_per_unit = 32, .address_registers = 2,
    .chiplets = 1, .vector_cycles = 1, .memory_cycles = 700, .group_cycles = 100,
    .l1_bytes_per_cycle = 128, .l2_bytes_per_cycle = 40,
    .matrix_ops = hopper_ops, .matrix_op_count = EK_COUNT(hopper_ops)};

#define CDNA .wave = 64, .simds = 4, .waves_per_simd = 8, .registers_per_simd = 512, \
    .register_granule = 8, .vector_cycles = 4
#define RDNA .wave = 32, .simds = 2, .waves_per_simd = 16, .registers_per_simd = 1536, \
    .register_granule = 24, .vector_cycles = 1

#define AMD(id, family, ops, unit_count, clock, gigabytes, lds_kib, banks, dies)             \
    {.name = (id), .machine = EK_MACHINE_AMDGPU, .triple = "amdgcn-amd-amdhsa",              \
     .processor = (id), .features = "", .units = (unit_count), .gigahertz = (clock),         \
     .bytes_per_us = (gigabytes) * 1e3, .launch_us = 3,                                      \
     .gpu = &(const ek_gpu){family, .lds_bytes = (lds_kib) << 10, .lds_width = 4 * (banks),  \
         .registers_per_wave = 256, .chiplets = (dies), .memory_cycles = 700,                \
         .l1_bytes_per_cycle = 64, .l2_bytes_per_cycle = 32,                                 \
         .matrix_ops = (ops), .matrix_op_count = EK_COUNT(ops)}}

static const ek_target targets[] = {
    /*  name       family matrix     units GHz   GB/s  LDS KiB, banks  chiplets */
    AMD("gfx90a",  CDNA,  cdna2_ops, 110,  1.7,  1600, 64,      32,    1),
    AMD("gfx942",  CDNA,  cdna3_ops, 304,  2.1,  5300, 64,      32,    8),
    AMD("gfx950",  CDNA,  cdna4_ops, 256,  2.4,  8000, 160,     64,    8),
    AMD("gfx1100", RDNA,  rdna3_ops, 96,   2.5,  960,  64,      32,    1),
    AMD("gfx1201", RDNA,  rdna4_ops, 64,   2.97, 640,  64,      32,    1),

    /* An H100 SXM. The 8-bit floats of mma.sync need PTX 8.4. */
    {.name = "sm_90", .machine = EK_MACHINE_NVPTX, .triple = "nvptx64-nvidia-cuda",
     .processor = "sm_90", .features = "+ptx84", .units = 132, .gigahertz = 1.75,
     .bytes_per_us = 3350e3, .launch_us = 3, .gpu = &hopper},
};

/* An outer product with a cell to each lane: eight columns, and as many rows as that leaves. */
static const ek_fragment plain_a = {1, .lane = {.row = {{0, 0, 0, 1, 2, 4}}}};
static const ek_fragment plain_b = {1, .lane = {.column = {{1, 2, 4}}}};
static const ek_fragment plain_d = {1, .lane = {{{0, 0, 0, 1, 2, 4}}, {{1, 2, 4}}}};

/* clang-format on */

const ek_target *ek_gpu_target_at(size_t position)
{
    return position < EK_COUNT(targets) ? &targets[position] : NULL;
}

int ek_bit_map_apply(const ek_bit_map *map, int number)
{
    int image = 0;

    for (int bit = 0; bit < EK_MAP_BITS; bit++)
        if (number >> bit & 1)
            image ^= map->images[bit];
    return image;
}

static bool holds(ek_dtype wide, ek_dtype narrow)
{
    return wide == narrow || ek_dtype_widens(narrow, wide);
}

ek_matrix_op ek_gpu_matrix_op(const ek_gpu *gpu, ek_dtype lhs, ek_dtype rhs, ek_dtype accumulator)
{
    /* Sums wrap, so the low bits of a wider sum are the narrow one. */
    if (!ek_dtype_is(accumulator, EK_CLASS_FLOAT) && ek_dtype_bytes(accumulator) <= 4)
        accumulator = EK_I32;

    for (size_t i = 0; i < gpu->matrix_op_count; i++) {
        const ek_matrix_op *op = &gpu->matrix_ops[i];
        if (op->accumulator == accumulator && holds(op->operand, lhs) && holds(op->operand, rhs))
            return *op;
    }
    return (ek_matrix_op){
        .call = EK_CALL_PLAIN,
        .operand = accumulator,
        .accumulator = accumulator,
        .word = accumulator,
        .cycles = gpu->vector_cycles * (accumulator == EK_F32 ? 1 : 4),
        .rows = gpu->wave / 8,
        .columns = 8,
        .depth = 1,
        .a = &plain_a,
        .b = &plain_b,
        .d = &plain_d,
    };
}

int ek_gpu_occupancy(const ek_gpu *gpu, int threads, int registers, int64_t lds_bytes)
{
    if (registers > gpu->registers_per_wave)
        return 0;

    int granules = (registers + gpu->register_granule - 1) / gpu->register_granule;
    int waves = gpu->registers_per_simd / (granules * gpu->register_granule);
    int groups = EK_MIN(waves, gpu->waves_per_simd) * gpu->simds * gpu->wave / threads;

    if (gpu->groups_per_unit)
        groups = EK_MIN(groups, gpu->groups_per_unit);
    return lds_bytes ? (int)EK_MIN(groups, gpu->lds_bytes / lds_bytes) : groups;
}
