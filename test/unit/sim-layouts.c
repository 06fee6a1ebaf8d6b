// RUN: test-sim-layouts
// REQUIRES: corpus

/* Holds the simulator's matrix layouts against every cell of AMD's own tables. */
#include <glob.h>

#include "backend/sim/matrix.h"
#include "check.h"
#include "ir/core/arena.h"

static const struct {
    const char *table, *architecture, *intrinsic;
} instructions[] = {
    {"cdna2.v_mfma_f32_16x16x16bf16_1k.", "gfx90a", "mfma.f32.16x16x16bf16.1k"},
    {"cdna2.v_mfma_f32_16x16x16f16.", "gfx90a", "mfma.f32.16x16x16f16"},
    {"cdna2.v_mfma_f32_16x16x4f32.", "gfx90a", "mfma.f32.16x16x4f32"},
    {"cdna2.v_mfma_f32_32x32x2f32.", "gfx90a", "mfma.f32.32x32x2f32"},
    {"cdna2.v_mfma_f32_32x32x8bf16_1k.", "gfx90a", "mfma.f32.32x32x8bf16.1k"},
    {"cdna2.v_mfma_f32_32x32x8f16.", "gfx90a", "mfma.f32.32x32x8f16"},
    {"cdna3.v_mfma_f32_16x16x16_bf16.", "gfx942", "mfma.f32.16x16x16bf16.1k"},
    {"cdna3.v_mfma_f32_16x16x16_f16.", "gfx942", "mfma.f32.16x16x16f16"},
    {"cdna3.v_mfma_f32_16x16x32_fp8_fp8.", "gfx942", "mfma.f32.16x16x32.fp8.fp8"},
    {"cdna3.v_mfma_f32_16x16x4_f32.", "gfx942", "mfma.f32.16x16x4f32"},
    {"cdna3.v_mfma_f32_32x32x2_f32.", "gfx942", "mfma.f32.32x32x2f32"},
    {"cdna3.v_mfma_f32_32x32x8_bf16.", "gfx942", "mfma.f32.32x32x8bf16.1k"},
    {"cdna3.v_mfma_f32_32x32x8_f16.", "gfx942", "mfma.f32.32x32x8f16"},
    {"rdna3.v_wmma_f32_16x16x16_bf16.", "gfx1100", "wmma.f32.16x16x16.bf16.v8f32.v16i16"},
    {"rdna3.v_wmma_f32_16x16x16_f16.", "gfx1100", "wmma.f32.16x16x16.f16.v8f32.v16f16"},
    {"rdna4.v_wmma_f32_16x16x16_bf16.", "gfx1201", "wmma.f32.16x16x16.bf16.v8f32.v8i16"},
    {"rdna4.v_wmma_f32_16x16x16_f16.", "gfx1201", "wmma.f32.16x16x16.f16.v8f32.v8f16"},
};

/* A cell reads like "A[row][column]". */
static void check_cell(const ek_sim_product *p, unsigned lane, unsigned element, char *cell)
{
    unsigned tile = p->matrix->tile, share = lane / tile;
    char matrix = cell[0];
    unsigned long row = strtoul(cell + 2, &cell, 10), column = strtoul(cell + 2, NULL, 10);

    CHECK((matrix == 'A' ? row : column) == lane % tile);
    if (matrix == 'D')
        CHECK(row < tile && p->place[row] == share * p->outputs + element);
    else
        CHECK(p->depth[(share * p->inputs + element) % p->matrix->depth] ==
              (matrix == 'A' ? column : row));
}

static void check_table(const char *path, const ek_sim_architecture *architecture,
                        const ek_sim_product *product)
{
    FILE *file = fopen(path, "r");
    char line[1024];
    unsigned lane = 0;

    CHECK(file && fgets(line, sizeof line, file));
    for (; fgets(line, sizeof line, file); lane++) {
        unsigned element = 0;
        char *cell = line;

        CHECK(strtoul(line, NULL, 10) == lane);
        while ((cell = strchr(cell, ',')))
            check_cell(product, lane, element++, ++cell);
        CHECK(element == (strchr(line, 'D') ? product->outputs : product->inputs));
    }
    CHECK(lane == architecture->wave && fclose(file) == 0);
}

int main(void)
{
    char text[4096];
    glob_t tables;

    snprintf(text, sizeof text, "%s/matrix-layouts/*.csv", getenv("EINKORN_CORPUS"));
    CHECK(glob(text, 0, NULL, &tables) == 0 && tables.gl_pathc == 3 * EK_COUNT(instructions));
    for (size_t t = 0; t < tables.gl_pathc; t++) {
        size_t i = 0;
        ek_sim_product product;

        while (!strstr(tables.gl_pathv[t], instructions[i].table))
            CHECK(++i < EK_COUNT(instructions));

        const ek_sim_architecture *found = ek_sim_architecture_named(instructions[i].architecture);

        snprintf(text, sizeof text, "llvm.amdgcn.%s", instructions[i].intrinsic);
        CHECK(ek_sim_product_init(&product, found, text));
        check_table(tables.gl_pathv[t], found, &product);
    }
    globfree(&tables);
    return 0;
}
