/*
 * Timeloop problems, made from dimensions and projections, and written from any workload. Set the
 * `size` of a struct that you fill in to its sizeof.
 */
#ifndef EINKORN_TIMELOOP_H
#define EINKORN_TIMELOOP_H

#include <einkorn/options.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_data_space {
    size_t size;
    const char *name;
    bool written;
    int rank;

    /*
     * A row for each axis, with a coefficient for each dimension: the axis's subscript is the sum
     * of the dimensions times these. A negative subscript reads 0, and is not written.
     */
    const int64_t *projection;
} ek_data_space;

/* At each point of the dimensions, the product of the spaces that are read is added to the rest. */
typedef struct ek_problem {
    size_t size;
    const char *name;
    int dimension_count;
    const char *const *dimensions;
    const int64_t *bounds;
    const ek_data_space *const *spaces; /* ends with NULL */
} ek_problem;

/*
 * Makes a module of one graph, named after the first problem. The list ends with NULL, and is
 * copied. Data spaces of one name are one tensor: a result if it is written, else an input.
 */
ek_status ek_module_create_from_problems(ek_context *context, const ek_problem *const *problems,
                                         ek_dtype dtype, ek_module **module);

/* A contraction that was written, or a node that has no problem. */
typedef struct ek_exported_problem {
    size_t size;
    const char *graph, *node;
    const char *path;         /* NULL if it was not written */
    int64_t macs;             /* of what was written */
    const char *const *omits; /* what the format cannot express; ends with NULL */
} ek_exported_problem;

/*
 * Writes a YAML file into the folder for each contraction of each graph, with each dim at its upper
 * bound. The list that it gives ends with NULL, and lives as long as the module.
 */
ek_status ek_module_export_timeloop(ek_module *module, const char *folder,
                                    const ek_exported_problem *const **exported);

#ifdef __cplusplus
}
#endif

#endif
