// RUN: test-gpu_layouts
// REQUIRES: corpus
/* The targets' fragment layouts, against every cell of the tables from AMD's calculator. */
#include "check.h"
#include "passes/target/gpu.h"

static const struct {
    const char *target, *table;
    ek_dtype operand;
} instructions[] = {
    {"gfx90a", "cdna2.v_mfma_f32_16x16x16bf16_1k", EK_BF16},
    {"gfx90a", "cdna2.v_mfma_f32_16x16x16f16", EK_F16},
    {"gfx90a", "cdna2.v_mfma_f32_16x16x4f32", EK_F32},
    {"gfx942", "cdna3.v_mfma_f32_16x16x16_bf16", EK_BF16},
    {"gfx942", "cdna3.v_mfma_f32_16x16x16_f16", EK_F16},
    {"gfx942", "cdna3.v_mfma_f32_16x16x32_fp8_fp8", EK_F8E4M3FNUZ},
    {"gfx942", "cdna3.v_mfma_f32_16x16x4_f32", EK_F32},
    {"gfx1100", "rdna3.v_wmma_f32_16x16x16_bf16", EK_BF16},
    {"gfx1100", "rdna3.v_wmma_f32_16x16x16_f16", EK_F16},
    {"gfx1201", "rdna4.v_wmma_f32_16x16x16_bf16", EK_BF16},
    {"gfx1201", "rdna4.v_wmma_f32_16x16x16_f16", EK_F16},
};

/* The line that the table must have for a lane. */
static void print_lane(char *line, size_t size, char matrix, const ek_fragment *fragment, int lane)
{
    size_t length = (size_t)snprintf(line, size, "%d", lane);

    for (int element = 0; element < fragment->elements; element++) {
        int row = ek_bit_map_apply(&fragment->lane.row, lane) +
                  ek_bit_map_apply(&fragment->element.row, element);
        int column = ek_bit_map_apply(&fragment->lane.column, lane) +
                     ek_bit_map_apply(&fragment->element.column, element);
        length +=
            (size_t)snprintf(line + length, size - length, ",%c[%d][%d]", matrix, row, column);
    }
}

static void check_table(const char *table, char matrix, const ek_fragment *fragment, int wave)
{
    char path[4096], found[1024], wanted[1024];

    (void)snprintf(path, sizeof path, "%s/matrix-layouts/%s.%c.csv", getenv("EINKORN_CORPUS"),
                   table, matrix);
    FILE *file = fopen(path, "r");
    CHECK(file);
    CHECK(fgets(wanted, sizeof wanted, file)); /* the heading */
    for (int lane = 0; lane < wave; lane++) {
        CHECK(fgets(wanted, sizeof wanted, file));
        char *rest = wanted;
        print_lane(found, sizeof found, matrix, fragment, lane);
        CHECK_TEXT(found, strsep(&rest, "\r\n"));
    }
    CHECK(!fgets(wanted, sizeof wanted, file));
    CHECK(fclose(file) == 0);
}

int main(void)
{
    for (size_t i = 0; i < sizeof instructions / sizeof instructions[0]; i++) {
        const ek_gpu *gpu = ek_target_find(instructions[i].target)->gpu;
        ek_dtype operand = instructions[i].operand;
        ek_matrix_op op = ek_gpu_matrix_op(gpu, operand, operand, EK_F32);

        CHECK(op.intrinsic && op.operand == operand);
        check_table(instructions[i].table, 'A', op.a, gpu->wave);
        check_table(instructions[i].table, 'B', op.b, gpu->wave);
        check_table(instructions[i].table, 'D', op.d, gpu->wave);
    }
    return 0;
}
