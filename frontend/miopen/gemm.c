/* The `gemm` bases: alpha * op(a) * op(b) + beta * c, in a batch. */
#include "frontend/miopen/graph.h"

static const ek_driver_flag flags[] = {
    {'m', "a_h", "256"},      {'k', "a_w", "256"},  {'n', "b_w", "256"},  {'b', "batch_count", "1"},
    {'C', "isColMajor", "1"}, {'u', "transA", "0"}, {'v', "transB", "0"}, {'A', "alpha", "1"},
    {'B', "beta", "0"},       {'F', "forw", NULL},
};

static ek_driver_tensor matrices(ek_driver_command *c, const char *rows, const char *columns,
                                 bool transposed)
{
    bool by_columns = transposed != ek_driver_switch(c, "isColMajor");

    return (ek_driver_tensor){
        .dtype = c->dtype,
        .rank = 3,
        .extents = {ek_driver_extent(c, "batch_count"), ek_driver_extent(c, rows),
                    ek_driver_extent(c, columns)},
        .order = {0, 1 + by_columns, 2 - by_columns},
    };
}

static void write_gemm(ek_driver_command *c)
{
    ek_driver_tensor a = matrices(c, "a_h", "a_w", ek_driver_switch(c, "transA"));
    ek_driver_tensor b = matrices(c, "a_w", "b_w", ek_driver_switch(c, "transB"));
    ek_driver_tensor y = matrices(c, "a_h", "b_w", false);
    const char *lhs = ek_driver_input(c, "a", &a), *rhs = ek_driver_input(c, "b", &b);

    ek_driver_blend(c, "y", "c", &y, ek_arena_format(c->arena, "matmul(%s, %s)", lhs, rhs));
    ek_driver_count_terms(c, &y, (double)a.extents[2]);
}

const ek_driver_base ek_driver_gemm = {
    .name = "gemm", .flags = flags, .flag_count = EK_COUNT(flags), .write = write_gemm};
