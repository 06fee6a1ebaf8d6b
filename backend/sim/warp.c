/* The wave operations of NVIDIA GPUs, as the PTX ISA defines them. No hardware has confirmed them.
 */
#include <string.h>

#include "backend/sim/worker.h"

enum { WARP = 32, WORD = 4, ROWS = 16, COLUMNS = 8, MOST_DEPTH = 32 };

/* The operands of mma.sync: four registers of A, two of B, and four of C. */
enum { FIRST_A = 0, FIRST_B = 4, FIRST_C = 6, SUMS = 4 };

static void need_whole_warp(ek_sim_worker *w)
{
    if (w->lane_count < WARP)
        ek_sim_fault(w, "a .sync instruction needs a whole warp, but this one has %u lanes",
                     w->lane_count);
}

static char *at(const ek_sim_worker *w, unsigned lane, size_t offset)
{
    return ek_sim_frame(w, lane) + offset;
}

/* shfl.sync.bfly(members, value, distance, clamp) */
void ek_sim_shuffle_butterfly(ek_sim_worker *w, const ek_sim_step *step)
{
    need_whole_warp(w);
    for (w->lane = 0; w->lane < WARP; w->lane++) {
        uint32_t members = ek_sim_word(w, w->lane, step->operands[0]);
        uint32_t source = w->lane ^ (ek_sim_word(w, w->lane, step->operands[2]) % WARP);
        uint32_t clamp = ek_sim_word(w, w->lane, step->operands[3]), segment = clamp >> 8 & 31;
        uint32_t last = (w->lane & segment) | (clamp & 31 & ~segment);

        if (members != UINT32_MAX)
            ek_sim_fault(w, "leaves lanes out of a shuffle that the whole warp reaches");
        memcpy(at(w, w->lane, step->result),
               at(w, source <= last ? source : w->lane, step->operands[1]), WORD);
    }
}

/*
 * ldmatrix.m8n8.x4.b16, once each lane has read the row that it points to. Lanes 8j to 8j + 7 have
 * the rows of matrix j. Of each matrix, lane l receives two neighbouring cells of row l / 4.
 */
static void deal_matrices(ek_sim_worker *w, const ek_sim_step *step, bool transposes)
{
    const size_t cell_bytes = 2;

    need_whole_warp(w);
    for (unsigned lane = 0; lane < WARP; lane++) {
        for (unsigned cell = 0; cell < 8; cell++) {
            unsigned matrix = cell / 2, row = lane / 4, column = lane % 4 * 2 + cell % 2;
            unsigned holder = 8 * matrix + (transposes ? column : row);

            memcpy(at(w, lane, step->result + cell * cell_bytes),
                   at(w, holder, step->operands[0] + (transposes ? row : column) * cell_bytes),
                   cell_bytes);
        }
    }
}

void ek_sim_deal_matrices(ek_sim_worker *w, const ek_sim_step *step)
{
    deal_matrices(w, step, false);
}

void ek_sim_deal_transposes(ek_sim_worker *w, const ek_sim_step *step)
{
    deal_matrices(w, step, true);
}

/*
 * Four lanes make a group, and a register holds neighbours along k. Within its group a lane has a
 * quarter of one half of k. The group's number is its row of A, or its column of B.
 */
static const struct {
    bool of_b;
    unsigned line, half; /* what the register adds to the row, and its half of k */
} registers[FIRST_C] = {
    {false, 0, 0}, {false, 8, 0}, {false, 0, 1}, {false, 8, 1}, {true, 0, 0}, {true, 0, 1},
};

/* mma.sync.m16n8k16 and m16n8k32, with A by rows and B by columns. */
void ek_sim_multiply_warp(ek_sim_worker *w, const ek_sim_step *step)
{
    ek_sim_format format = step->product.formats[0];
    unsigned each = WORD / ek_sim_format_bytes(format), depth = 8 * each;
    float a[ROWS][MOST_DEPTH] = {0}, b[COLUMNS][MOST_DEPTH] = {0};

    need_whole_warp(w);
    for (unsigned lane = 0; lane < WARP; lane++) {
        for (unsigned r = FIRST_A; r < FIRST_C; r++) {
            float *line = (registers[r].of_b ? b : a)[lane / 4 + registers[r].line];
            unsigned k = registers[r].half * depth / 2 + lane % 4 * each;

            ek_sim_format_decode(format, at(w, lane, step->operands[r]), each, line + k);
        }
    }
    for (unsigned lane = 0; lane < WARP; lane++) {
        for (unsigned i = 0; i < SUMS; i++) {
            const float *row = a[lane / 4 + i / 2 * 8], *column = b[lane % 4 * 2 + i % 2];
            uint32_t bits = ek_sim_word(w, lane, step->operands[FIRST_C + i]);
            float sum = 0;

            if (format != EK_SIM_I8)
                memcpy(&sum, &bits, WORD);
            for (unsigned k = 0; k < depth; k++)
                sum += row[k] * column[k];
            /* A sum of 32 products of bytes is below 2^24, so floats made it exactly. */
            if (format == EK_SIM_I8)
                bits += (uint32_t)(int32_t)sum;
            else
                memcpy(&bits, &sum, WORD);
            memcpy(at(w, lane, step->result + i * WORD), &bits, WORD);
        }
    }
    w->counters.matrix_instructions++;
}
