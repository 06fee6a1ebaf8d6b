// RUN: test-gpu_tiles
/*
 * For every way of staging a tile: the threads write each byte of it once, and neither their writes
 * nor the reads of a fragment collide in a bank. Banks are 4 bytes wide.
 */
#include "backend/generators/gpu/tile.h"
#include "check.h"
#include "passes/solvers/gpu/staging.h"

enum { MOST_BANKS = 64, BANK_BYTES = 4, LARGEST_TILE = 256 * 256 };

static int offset(const ek_shared_tile *tile, int row, int column)
{
    return ek_bit_map_apply(&tile->offsets.row, row) ^
           ek_bit_map_apply(&tile->offsets.column, column);
}

/* Lanes that are served together may share a word, but not otherwise a bank. */
static void check_banks(int banks, const int *offsets, int lanes, int bytes)
{
    int words[MOST_BANKS];

    memset(words, -1, sizeof words);
    for (int lane = 0; lane < lanes; lane++) {
        for (int at = offsets[lane]; at < offsets[lane] + bytes; at++) {
            int word = at / BANK_BYTES;
            CHECK(words[word % banks] < 0 || words[word % banks] == word);
            words[word % banks] = word;
        }
    }
}

static void check_writes(int banks, const ek_staging *s, const ek_shared_tile *tile, int threads)
{
    static char written[LARGEST_TILE];
    int size = s->rows * s->depth * ek_dtype_bytes(tile->dtype), total = 0;
    int bytes = s->patch_depth * ek_dtype_bytes(tile->dtype);
    int together = banks * BANK_BYTES / EK_MAX(bytes, BANK_BYTES), offsets[EK_MAX_BLOCK];

    memset(written, 0, (size_t)size);
    for (int write = 0; write < s->row_repeats * s->patch_rows * s->depth_repeats; write++) {
        int row = write / s->depth_repeats, column = write % s->depth_repeats;

        row = row / s->patch_rows * (s->rows / s->row_repeats) + row % s->patch_rows;
        column *= s->depth / s->depth_repeats;
        for (int t = 0; t < threads; t++) {
            offsets[t] = offset(tile, row + ek_bit_map_apply(&s->threads.row, t),
                                column + ek_bit_map_apply(&s->threads.column, t));
            for (int at = offsets[t]; at < offsets[t] + bytes; at++, total++)
                CHECK(at < size && !written[at]++);
        }
        check_banks(banks, offsets, together, bytes);
    }
    CHECK(total == size);
}

/* A 16-byte read serves some rows of a fragment together with the others, a chunk further on. */
static void check_reads(int banks, const ek_staging *s, const ek_shared_tile *tile)
{
    int chunk = EK_WIDEST_ACCESS / ek_dtype_bytes(tile->dtype), lanes = banks / 4, offsets[16];

    for (int row = 0; row < s->rows; row += lanes) {
        for (int column = 0; column < s->depth; column += chunk) {
            for (int lane = 0; lane < lanes; lane++)
                offsets[lane] =
                    offset(tile, row + lane, lane < 4 || lane >= 12 ? column : column ^ chunk);
            check_banks(banks, offsets, lanes, EK_WIDEST_ACCESS);
        }
    }
}

static void check_tiles(const ek_gpu *gpu, const ek_reading *reading, ek_dtype dtype)
{
    int bytes = ek_dtype_bytes(dtype), banks = gpu->lds_width / BANK_BYTES;

    for (int rows = 16; rows <= 256; rows *= 2) {
        for (int depth = 64 / bytes; depth <= 256 / bytes; depth *= 2) {
            for (int threads = 64; threads <= EK_MIN(rows * depth, 512); threads *= 2) {
                ek_staging s = ek_staging_plan(reading, dtype, rows, depth, threads);
                ek_shared_tile tile = ek_tile_make(gpu, NULL, dtype, rows, depth, &s.threads);

                check_writes(banks, &s, &tile, threads);
                check_reads(banks, &s, &tile);
            }
        }
    }
}

int main(void)
{
    const ek_dtype dtypes[] = {EK_I8, EK_F16, EK_F32, EK_F64};
    const ek_gpu *gpus[] = {ek_target_find("gfx942")->gpu, ek_target_find("gfx950")->gpu};

    for (size_t g = 0; g < EK_COUNT(gpus); g++) {
        for (size_t i = 0; i < EK_COUNT(dtypes); i++) {
            for (int width = EK_WIDEST_ACCESS / ek_dtype_bytes(dtypes[i]); width; width /= 2) {
                check_tiles(gpus[g], &(ek_reading){.along_k = true, .width = width}, dtypes[i]);
                check_tiles(gpus[g], &(ek_reading){.along_k = false, .width = width}, dtypes[i]);
            }
        }
    }
    return 0;
}
