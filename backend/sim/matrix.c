/* The table of matrix instructions, and the one routine that does them all. */
#include "backend/sim/matrix.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "backend/sim/worker.h"

#define MFMA "llvm.amdgcn.mfma."
#define WMMA "llvm.amdgcn.wmma."
#define CDNA (EK_SIM_CDNA2 | EK_SIM_CDNA3 | EK_SIM_CDNA4)
#define SINCE_CDNA3 (EK_SIM_CDNA3 | EK_SIM_CDNA4)

/* clang-format off */
#define BOTH(format) {EK_SIM_##format, EK_SIM_##format}

/* An instruction for each pair of 8-bit floats. */
#define PAIRS(prefix, suffix, fp8, bf8, ...)                              \
    {prefix ".fp8.fp8" suffix, __VA_ARGS__, {EK_SIM_##fp8, EK_SIM_##fp8}}, \
    {prefix ".fp8.bf8" suffix, __VA_ARGS__, {EK_SIM_##fp8, EK_SIM_##bf8}}, \
    {prefix ".bf8.fp8" suffix, __VA_ARGS__, {EK_SIM_##bf8, EK_SIM_##fp8}}, \
    {prefix ".bf8.bf8" suffix, __VA_ARGS__, {EK_SIM_##bf8, EK_SIM_##bf8}}

static const ek_sim_matrix matrices[] = {
    /* intrinsic                             families    tile depth runs */
    {MFMA "f32.16x16x4f32",                  CDNA,         16,  4,  1, 4, BOTH(F32)},
    {MFMA "f32.32x32x2f32",                  CDNA,         32,  2,  1, 4, BOTH(F32)},
    {MFMA "f32.16x16x16f16",                 CDNA,         16, 16,  4, 4, BOTH(F16)},
    {MFMA "f32.32x32x8f16",                  CDNA,         32,  8,  4, 4, BOTH(F16)},
    {MFMA "f32.16x16x16bf16.1k",             CDNA,         16, 16,  4, 4, BOTH(BF16)},
    {MFMA "f32.32x32x8bf16.1k",              CDNA,         32,  8,  4, 4, BOTH(BF16)},
    {MFMA "i32.16x16x16i8",                  EK_SIM_CDNA2, 16, 16,  4, 4, BOTH(I8)},
    {MFMA "i32.32x32x8i8",                   EK_SIM_CDNA2, 32,  8,  4, 4, BOTH(I8)},
    {MFMA "i32.16x16x32.i8",                 SINCE_CDNA3,  16, 32,  8, 4, BOTH(I8)},
    {MFMA "i32.32x32x16.i8",                 SINCE_CDNA3,  32, 16,  8, 4, BOTH(I8)},
    {MFMA "f32.16x16x32.f16",                EK_SIM_CDNA4, 16, 32,  8, 4, BOTH(F16)},
    {MFMA "f32.32x32x16.f16",                EK_SIM_CDNA4, 32, 16,  8, 4, BOTH(F16)},
    {MFMA "f32.16x16x32.bf16",               EK_SIM_CDNA4, 16, 32,  8, 4, BOTH(BF16)},
    {MFMA "f32.32x32x16.bf16",               EK_SIM_CDNA4, 32, 16,  8, 4, BOTH(BF16)},
    {MFMA "i32.16x16x64.i8",                 EK_SIM_CDNA4, 16, 64, 16, 4, BOTH(I8)},
    {MFMA "i32.32x32x32.i8",                 EK_SIM_CDNA4, 32, 32, 16, 4, BOTH(I8)},
    {WMMA "f32.16x16x16.f16.v8f32.v16f16",   EK_SIM_RDNA3, 16, 16, 16, 1, BOTH(F16)},
    {WMMA "f32.16x16x16.bf16.v8f32.v16i16",  EK_SIM_RDNA3, 16, 16, 16, 1, BOTH(BF16)},
    {WMMA "i32.16x16x16.iu8.v8i32.v4i32",    EK_SIM_RDNA3, 16, 16, 16, 1, BOTH(I8)},
    {WMMA "f32.16x16x16.f16.v8f32.v8f16",    EK_SIM_RDNA4, 16, 16,  4, 8, BOTH(F16)},
    {WMMA "f32.16x16x16.bf16.v8f32.v8i16",   EK_SIM_RDNA4, 16, 16,  4, 8, BOTH(BF16)},
    {WMMA "i32.16x16x16.iu8.v8i32.v2i32",    EK_SIM_RDNA4, 16, 16,  8, 8, BOTH(I8)},
    PAIRS(MFMA "f32.16x16x32", "", E4M3_FNUZ, E5M2_FNUZ,   EK_SIM_CDNA3, 16, 32, 8, 4),
    PAIRS(MFMA "f32.32x32x16", "", E4M3_FNUZ, E5M2_FNUZ,   EK_SIM_CDNA3, 32, 16, 8, 4),
    PAIRS(MFMA "f32.16x16x32", "", E4M3, E5M2,             EK_SIM_CDNA4, 16, 32, 8, 4),
    PAIRS(MFMA "f32.32x32x16", "", E4M3, E5M2,             EK_SIM_CDNA4, 32, 16, 8, 4),
    PAIRS(WMMA "f32.16x16x16", ".v8f32.v2i32", E4M3, E5M2, EK_SIM_RDNA4, 16, 16, 8, 8),
};
/* clang-format on */

/* Which element of a row or column is the one at `position` among those that its lanes hold. */
static uint8_t dealt(unsigned position, unsigned count, unsigned held, unsigned run)
{
    unsigned lanes = count / held, lane = position / held, element = position % held;

    return (uint8_t)((element / run * lanes + lane) * run + element % run);
}

bool ek_sim_product_init(ek_sim_product *product, const ek_sim_architecture *architecture,
                         const char *intrinsic)
{
    for (const ek_sim_matrix *m = matrices; m < matrices + EK_COUNT(matrices); m++) {
        if (!(m->families & architecture->family) || strcmp(m->intrinsic, intrinsic) != 0)
            continue;

        unsigned lanes = architecture->wave / m->tile;

        *product = (ek_sim_product){
            .matrix = m,
            .formats = {m->formats[0], m->formats[1]},
            .inputs = EK_MAX(m->depth / lanes, m->input_run),
            .outputs = m->tile / lanes,
        };
        for (unsigned i = 0; i < m->depth; i++)
            product->depth[i] = dealt(i, m->depth, product->inputs, m->input_run);
        for (unsigned i = 0; i < m->tile; i++)
            product->place[dealt(i, m->tile, product->outputs, m->output_run)] = (uint8_t)i;
        return true;
    }
    return false;
}

/* Every lane holds its part of C and D in whole quads, so they are worked on where they lie. */
typedef float quad __attribute__((vector_size(16), may_alias));

/* A or B, by k, and then by row in the order of `place`, or by column. */
typedef struct {
    _Alignas(quad) float at[EK_SIM_MAX_DEPTH][EK_SIM_MAX_TILE];
} panel;

/* The 16-bit instructions of CDNA 2 read a subnormal operand as 0. */
static void flush_subnormals(ek_sim_format format, float *values, unsigned count)
{
    float least = format == EK_SIM_F16 ? 0x1p-14F : format == EK_SIM_BF16 ? FLT_MIN : 0;

    for (unsigned i = 0; i < count; i++)
        if (fabsf(values[i]) < least)
            values[i] = 0;
}

static void gather(const ek_sim_worker *w, const ek_sim_step *step, int side, panel *into)
{
    const ek_sim_product *p = &step->product;
    unsigned tile = p->matrix->tile, bytes = p->inputs * ek_sim_format_bytes(p->formats[side]);
    unsigned count = tile * p->matrix->depth, lanes = count / p->inputs;
    uint32_t packed[EK_SIM_MAX_WAVE * 8];
    float values[EK_SIM_MAX_TILE * EK_SIM_MAX_DEPTH];
    uint32_t *word = packed;
    const float *value = values;

    for (unsigned lane = 0; lane < lanes; lane++)
        for (unsigned offset = 0; offset < bytes; offset += sizeof *word)
            memcpy(word++, ek_sim_frame(w, lane) + step->operands[side] + offset, sizeof *word);
    ek_sim_format_decode(p->formats[side], (const char *)packed, count, values);
    if (w->kernel->architecture->family == EK_SIM_CDNA2)
        flush_subnormals(p->formats[side], values, count);
    for (unsigned first = 0; first < p->matrix->depth; first += p->inputs)
        for (unsigned line = 0; line < tile; line++)
            for (unsigned i = first; i < first + p->inputs; i++)
                into->at[p->depth[i]][side == 0 ? p->place[line] : line] = *value++;
}

/* Where several lanes each hold a whole row, the hardware may read any of them. */
static void check_copies(ek_sim_worker *w, const ek_sim_step *step, int side)
{
    const ek_sim_product *p = &step->product;
    size_t bytes = (size_t)p->inputs * ek_sim_format_bytes(p->formats[side]);
    uint32_t offset = step->operands[side];

    for (w->lane = p->matrix->tile; w->lane < w->lane_count; w->lane++) {
        unsigned twin = w->lane % p->matrix->tile;

        if (memcmp(ek_sim_frame(w, w->lane) + offset, ek_sim_frame(w, twin) + offset, bytes) != 0)
            ek_sim_fault(w, "its %c operand of %s differs from that of lane %u", "AB"[side],
                         p->matrix->intrinsic, twin);
    }
}

/* A sum of 64 products of bytes is below 2^24, so floats made it exactly. */
static quad add_integers(quad start, quad sums, bool saturates)
{
    int32_t totals[4];

    memcpy(totals, &start, sizeof totals);
    for (int i = 0; i < 4; i++)
        if (__builtin_add_overflow(totals[i], (int32_t)sums[i], &totals[i]) && saturates)
            totals[i] = sums[i] < 0 ? INT32_MIN : INT32_MAX;
    memcpy(&start, totals, sizeof totals);
    return start;
}

/* The 16 elements from place `first` on, in every column of D. */
static void multiply_rows(const ek_sim_worker *w, const ek_sim_step *step, const panel *a,
                          const panel *b, unsigned first)
{
    const ek_sim_product *p = &step->product;
    unsigned tile = p->matrix->tile, depth = p->matrix->depth;
    bool integers = p->matrix->formats[0] == EK_SIM_I8;
    char *holders[4];

    for (unsigned q = 0, place = first; q < 4; q++, place += 4)
        holders[q] =
            ek_sim_frame(w, place / p->outputs * tile) + place % p->outputs * sizeof(float);
    for (unsigned column = 0; column < tile; column++) {
        size_t from = column * w->frame_stride + step->operands[2];
        size_t to = column * w->frame_stride + step->result;
        quad sums[4];

#pragma GCC unroll 4
        for (int q = 0; q < 4; q++)
            sums[q] = integers ? (quad){0} : *(const quad *)(holders[q] + from);
        for (unsigned k = 0; k < depth; k++) {
#pragma GCC unroll 4
            for (int q = 0; q < 4; q++)
                sums[q] += ((const quad *)&a->at[k][first])[q] * b->at[k][column];
        }
#pragma GCC unroll 4
        for (int q = 0; q < 4; q++)
            *(quad *)(holders[q] + to) =
                integers ? add_integers(*(const quad *)(holders[q] + from), sums[q], p->saturates)
                         : sums[q];
    }
}

void ek_sim_multiply(ek_sim_worker *w, const ek_sim_step *step)
{
    const ek_sim_matrix *m = step->product.matrix;
    panel sides[2];

    if (w->lane_count < w->kernel->architecture->wave)
        ek_sim_fault(w, "%s needs a whole wave, but this one has %u lanes", m->intrinsic,
                     w->lane_count);
    for (int side = 0; side < 2; side++) {
        if (m->input_run == m->depth)
            check_copies(w, step, side);
        gather(w, step, side, &sides[side]);
    }
    for (unsigned first = 0; first < m->tile; first += 16)
        multiply_rows(w, step, &sides[0], &sides[1], first);
    w->counters.matrix_instructions++;
}
