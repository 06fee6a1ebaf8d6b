/* The safetensors format, whole or in shards. */
#ifndef EK_FRONTEND_SAFETENSORS_H
#define EK_FRONTEND_SAFETENSORS_H

#include "ir/core/file.h"
#include "ir/eval/tensor.h"

typedef struct ek_stored {
    const char *key;
    const char *path;     /* of the file, or shard, that holds it */
    const char *unusable; /* why it can be no weight, which matters only if it is asked for */
    ek_tensor tensor;     /* a view of the file, so perhaps not aligned */
    size_t begin, end;    /* in bytes, after the header */
} ek_stored;

typedef struct ek_stored_set {
    EK_LIST(const ek_stored *) all;
    ek_table by_key;
} ek_stored_set;

/* Fills an empty set. A path that ends in `.json` is the index of a set of shards. */
ek_status ek_safetensors_read(ek_arena *arena, const char *path, ek_loc wanted_at,
                              ek_stored_set *set);

/* The format's name for a type. */
const char *ek_safetensors_dtype_name(ek_dtype dtype);

/* For ek_files_write(). It borrows the tensors' data. Fails if a file is there that it did not
 * make. */
ek_status ek_safetensors_output(ek_arena *arena, const char *path, const ek_stored_set *set,
                                ek_output *output);

#endif
