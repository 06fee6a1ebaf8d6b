/*
 * Makes and compares tensors on a machine that has no NumPy:
 *     tensors random FILE EXTENT...     f16 from -1 to 1, seeded by the file's name
 *     tensors compare FOUND EXPECTED    prints the largest error over the largest value
 */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "npy.h"

__extension__ typedef _Float16 half;

static void write_random(const char *path, char **extents)
{
    npy array = {.code = "f2"};
    unsigned short seed[3] = {0};

    for (; *extents && array.rank < NPY_MAX_RANK; extents++)
        array.shape[array.rank++] = (int)strtol(*extents, NULL, 10);
    for (const char *c = path; *c; c++)
        seed[2] = *c == '/' ? 0 : (unsigned short)(31 * seed[2] + *c);
    npy_allocate(&array);
    for (size_t i = 0; i < array.count; i++)
        ((half *)array.data)[i] = (half)(float)(2 * erand48(seed) - 1);
    npy_write(path, &array);
    free(array.data);
}

static double element(const npy *array, size_t i)
{
    return array->code[1] == '2' ? (float)((half *)array->data)[i] : ((float *)array->data)[i];
}

static double error_between(const npy *found, const npy *expected)
{
    double largest = 0, worst = 0;

    if (strcmp(found->code, expected->code) != 0 ||
        memcmp(found->shape, expected->shape, sizeof found->shape) != 0)
        return INFINITY;
    if (strcmp(found->code, "f2") != 0 && strcmp(found->code, "f4") != 0)
        return memcmp(found->data, expected->data, found->bytes) != 0 ? INFINITY : 0;
    for (size_t i = 0; i < found->count; i++) {
        double difference = fabs(element(found, i) - element(expected, i));

        if (!isfinite(difference))
            return INFINITY;
        worst = fmax(worst, difference);
        largest = fmax(largest, fabs(element(expected, i)));
    }
    return worst == 0 ? 0 : worst / largest;
}

static bool agree(const char *found_path, const char *expected_path)
{
    npy found = npy_read(found_path), expected = npy_read(expected_path);
    double error = error_between(&found, &expected);

    printf("%.1e\n", error);
    free(found.data);
    free(expected.data);
    return error <= (found.code[1] == '2' ? 1e-2 : 1e-4);
}

int main(int count, char **words)
{
    if (count == 4 && strcmp(words[1], "compare") == 0)
        return !agree(words[2], words[3]);
    if (count < 3 || strcmp(words[1], "random") != 0)
        errx(2, "usage: tensors random FILE EXTENT... | tensors compare FOUND EXPECTED");
    write_random(words[2], words + 3);
    return 0;
}
