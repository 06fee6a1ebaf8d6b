/*
 * Tensor kernels in plain C, with no build step:
 *
 *     clang -O2 -fpass-plugin=libeinkorn-llvm.so nearest.c -o nearest
 *
 * It finds the nearest of some centres to each point. Add -fopenmp to use every core.
 */
#include <einkorn/call.h>

#include <stdint.h>
#include <stdio.h>

enum { POINTS = 5, CENTRES = 3 };

int main(void)
{
    const float points[POINTS][2] = {{1, 0}, {9, 1}, {0, 7}, {3, 4}, {6, 0}};
    const float centres[CENTRES][2] = {{0, 0}, {10, 0}, {0, 10}};
    int64_t nearest[POINTS];
    float distance[POINTS];

    int status = einkorn_call(
        "dim P in 1..=1000000;\n"
        "dim C in 1..=1024;\n"
        "export graph assign(points: f32[P, 2], centres: f32[C, 2]) -> (nearest, distance) {\n"
        "  squared[p, c] = sum[k](square(points[p, k] - centres[c, k]));\n"
        "  nearest = argmin(squared, axis=1);\n"
        "  distance[p] = sqrt(min[c](squared[p, c]));\n"
        "}\n",
        POINTS, CENTRES, points, centres, nearest, distance);

    if (status != EK_CALL_OK)
        return status;
    for (int p = 0; p < POINTS; p++)
        printf("point %d is %.2f from centre %d\n", p, distance[p], (int)nearest[p]);
    return 0;
}
