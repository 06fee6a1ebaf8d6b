/* Whole files, read by mapping and written by renaming. */
#ifndef EK_IR_FILE_H
#define EK_IR_FILE_H

#include <stdio.h>

#include "ir/core/diagnostic.h"

typedef struct ek_bytes {
    const void *data;
    size_t size;
} ek_bytes;

bool ek_bytes_start_with(ek_bytes bytes, const char *prefix);

/* Text without its byte-order mark, if it has one. The data is never NULL. */
ek_bytes ek_bytes_unmarked(ek_bytes text);

/* The bytes live until the arena is released. A failure is reported at `wanted_at`. */
ek_status ek_file_read(ek_arena *arena, const char *path, ek_loc wanted_at, ek_bytes *bytes);

/* The same, for one pass over a large file. Forgetting its start only frees memory. */
typedef struct ek_file ek_file;
ek_status ek_file_open(ek_arena *arena, const char *path, ek_loc wanted_at, ek_bytes *bytes,
                       const ek_file **opened);
void ek_file_forget(const ek_file *file, size_t count);

/* `path` as seen from the folder that holds `neighbour`. */
const char *ek_path_beside(ek_arena *arena, const char *neighbour, const char *path);

/* For a path that is to be saved: a relative one would be read from wherever that is. */
const char *ek_path_absolute(ek_arena *arena, const char *path);

/* Makes the folder and its parents. */
ek_status ek_folder_make(ek_context *cx, const char *path);

/* A file whose contents are its parts, joined. */
typedef struct ek_output {
    const char *path;
    const ek_bytes *parts;
    size_t part_count;

    /* Or, if set, writes contents that are too large to hold. It reports its own failures. */
    ek_status (*stream)(const void *user, FILE *file);
    const void *user;
} ek_output;

static inline ek_output ek_output_of(const char *path, const ek_bytes *parts, size_t count)
{
    return (ek_output){.path = path, .parts = parts, .part_count = count};
}

/* Reports that a write failed, for the cause in errno. */
ek_status ek_file_refuse(ek_context *cx, const char *path);

/* No file is replaced until all are written, so a failure leaves the earlier ones as they were. */
ek_status ek_files_write(ek_context *cx, const ek_output *outputs, size_t count);

#endif
