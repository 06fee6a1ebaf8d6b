/* Reads `.ein` source into a module. */
#ifndef EK_FRONTEND_PARSE_H
#define EK_FRONTEND_PARSE_H

#include "ir/graph/graph.h"

/* `-D name=value`: sets a const, or fixes or bounds a dim. */
typedef struct ek_define {
    const char *name, *value;
} ek_define;

typedef struct ek_parse_options {
    const ek_define *defines;
    size_t define_count;
    size_t max_nodes; /* 0 means EK_DEFAULT_MAX_NODES */
} ek_parse_options;

/*
 * Adds a graph to `m` for each entry point, with loops unrolled and calls inlined. It infers no
 * shapes. The text is copied; imports and weights are found beside the module's path.
 */
ek_status ek_parse_ein(ek_module *m, const char *text, size_t length,
                       const ek_parse_options *options);

#endif
