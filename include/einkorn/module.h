/*
 * Modules and their graphs: loading, signatures, statistics, passes and dumps. None of it needs
 * LLVM. A module belongs to one context, and to the thread that is using it. Its graphs, and
 * whatever is returned about them, live until it is destroyed.
 */
#ifndef EINKORN_MODULE_H
#define EINKORN_MODULE_H

#include <einkorn/options.h>
#include <einkorn/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The kind of input is told from its content and extension. Options: define, graph, max-nodes;
 * and for ONNX, input and assume-bounds. An ONNX file must not change while its module lives. */
ek_status ek_module_load(ek_context *context, const char *path, const ek_options *options,
                         ek_module **module);

/* The bytes are copied. `path` names them in messages; imports and weights are found beside it. */
ek_status ek_module_parse(ek_context *context, const char *path, const void *bytes, size_t size,
                          const ek_options *options, ek_module **module);

/* Destroy the module's programs and runners first. NULL is allowed. */
void ek_module_destroy(ek_module *module);

/* The entry points in the order of the source, then NULL. */
ek_graph *ek_module_get_graph(const ek_module *module, size_t position);
const char *ek_graph_get_name(const ek_graph *graph);

/*
 * Runs a pipeline such as "shapes,lower" or "default". If a pass fails, the graph stays as it was.
 * Options: target, precision, streams, verify-each, those that steer solvers, and the observer.
 */
ek_status ek_graph_run_passes(ek_graph *graph, const char *pipeline, const ek_options *options);

/* The passes that a pipeline can name, then NULL. */
const char *ek_pass_get_name(const ek_context *context, size_t position);
const char *ek_pass_get_summary(const ek_context *context, size_t position);

/* Gets bytes that are valid only during the call. Any status but EK_OK ends the dump with it. */
typedef ek_status ek_writer(const void *bytes, size_t size, void *user);

/*
 * `format` is "ein", "bytecode", "linear", "dot" or "yaml". The first two load again as the same
 * IR, and bytecode does so in every later release.
 */
ek_status ek_module_write(ek_module *module, const char *format, ek_writer *writer, void *user);
ek_status ek_graph_write(ek_graph *graph, const char *format, ek_writer *writer, void *user);

/* As ek_module_write(), to a file that is replaced whole or not at all. */
ek_status ek_module_save(ek_module *module, const char *format, const char *path);

/*
 * Saves source with plain names, and beside it a safetensors file of the weights that it uses.
 * `*weights_path` becomes the path of that, or NULL if there are none. Options: weights.
 */
ek_status ek_module_save_source(ek_module *module, const char *path, const ek_options *options,
                                const char **weights_path);

/* Writes any bytes in that way, for a client's own reports. */
ek_status ek_file_save(ek_context *context, const char *path, const void *bytes, size_t size);

/* Bytecode of a type alone. Reading gives the very pointer that making it in that context gives. */
ek_status ek_type_write(ek_context *context, const ek_type *type, ek_writer *writer, void *user);
ek_status ek_type_read(ek_context *context, const void *bytes, size_t size, const ek_type **type);

/* The calls below, and those that compile, first run `shapes` on a graph that has not had it. */

typedef enum ek_shrinking { EK_SHRUNK, EK_NO_SMALLER, EK_NO_MORE_WAYS } ek_shrinking;

/*
 * For reducing a failing program: cuts nodes out of a graph, which changes what it computes. Ways
 * count from 0, boldest first. A graph that is past `shapes` has none.
 */
ek_status ek_graph_shrink(ek_graph *graph, size_t way, ek_shrinking *outcome);

/* An input, a weight or a result. */
typedef struct ek_value_info {
    size_t size;
    const char *name; /* a weight's is its key */
    const char *type; /* such as "f32[B, 10]" */
    ek_dtype dtype;
    int rank;
    const int64_t *extents; /* with each dim at its upper bound */
    bool inout;             /* so it is among both the inputs and the results */
    const ek_type *type_handle;
} ek_value_info;

/* A run-time size. Both bounds are included. */
typedef struct ek_dim_info {
    size_t size;
    const char *name;
    int64_t low, high;
} ek_dim_info;

/* Each list ends with NULL. */
typedef struct ek_signature {
    size_t size;
    const char *text; /* such as "net(x: f32[B, 4]) -> (y: f32[B, 2])" */
    const ek_value_info *const *inputs, *const *weights, *const *results;
    const ek_dim_info *const *dims;
    const char *const *requirements; /* conditions on the dims, which each run checks */
    const char *const *fixed_inputs; /* of an ONNX model: loading took them as constants */
} ek_signature;

ek_status ek_graph_get_signature(ek_graph *graph, const ek_signature **signature);

/* The work of one node, with each dim at its upper bound. */
typedef struct ek_node_statistics {
    size_t size;
    const char *name, *op, *type;
    int64_t macs;  /* multiply-adds: the terms of its sums of products */
    int64_t bytes; /* of its operands and its result */
} ek_node_statistics;

typedef struct ek_statistics {
    size_t size;
    int64_t macs, bytes; /* the nodes' sums */
    int64_t input_bytes, weight_bytes, result_bytes;
    const ek_node_statistics *const *nodes; /* all but inputs and weights; ends with NULL */
} ek_statistics;

ek_status ek_graph_get_statistics(ek_graph *graph, const ek_statistics **statistics);

/*
 * Checks every graph's weights against the file that the options or the source name, if either
 * does. A file that is absent is only a warning here.
 */
ek_status ek_module_match_weights(ek_module *module, const ek_options *options);

#ifdef __cplusplus
}
#endif

#endif
