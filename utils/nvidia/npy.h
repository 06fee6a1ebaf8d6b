/* The .npy files of the bundle's tools. They are ours: version 1, little-endian and row-major. */
#ifndef EK_UTILS_NVIDIA_NPY_H
#define EK_UTILS_NVIDIA_NPY_H

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NPY_PREFIX = 10, NPY_HEADER = 118, NPY_MAX_RANK = 8 };

typedef struct npy {
    char code[3]; /* such as "f2" */
    int rank, shape[NPY_MAX_RANK];
    size_t count, bytes;
    void *data;
} npy;

/* Given its code and shape. */
static void npy_allocate(npy *array)
{
    array->count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        array->count *= (size_t)array->shape[axis];
    array->bytes = array->count * (size_t)(array->code[1] - '0');
    array->data = calloc(array->bytes + 1, 1);
    if (!array->data)
        err(2, "cannot allocate %zu bytes", array->bytes);
}

static npy npy_read(const char *path)
{
    FILE *file = fopen(path, "rb");
    unsigned char prefix[NPY_PREFIX];
    char header[256] = "";
    npy array = {0};

    if (!file)
        err(2, "%s", path);
    if (fread(prefix, sizeof prefix, 1, file) != 1 || fread(header, prefix[8], 1, file) != 1)
        errx(2, "%s is too short", path);

    char *code = strstr(header, "'descr': '"), *at = strchr(header, '(');

    if (!code || !at || prefix[9] != 0)
        errx(2, "%s is not an .npy file of ours", path);
    memcpy(array.code, code + strlen("'descr': '<"), 2);
    for (char *end; *at != ')' && array.rank < NPY_MAX_RANK; at = end) {
        int extent = (int)strtol(at + 1, &end, 10);

        if (end == at + 1)
            break;
        array.shape[array.rank++] = extent;
    }
    npy_allocate(&array);
    if (fread(array.data, 1, array.bytes, file) != array.bytes || fclose(file) != 0)
        errx(2, "%s is too short", path);
    return array;
}

static void npy_write(const char *path, const npy *array)
{
    FILE *file = fopen(path, "wb");

    if (!file)
        err(2, "%s", path);

    int length =
        fprintf(file, "\223NUMPY%c%c%c%c{'descr': '<%s', 'fortran_order': False, 'shape': (", 1, 0,
                NPY_HEADER, 0, array->code);

    for (int axis = 0; axis < array->rank; axis++)
        length += fprintf(file, "%d,", array->shape[axis]);
    if (fprintf(file, "%-*s\n", NPY_PREFIX + NPY_HEADER - 1 - length, ")}") < 0 ||
        fwrite(array->data, 1, array->bytes, file) != array->bytes || fclose(file) != 0)
        err(2, "%s", path);
}

#endif
