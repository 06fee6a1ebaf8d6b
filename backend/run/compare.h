/* Compares tensors within a tolerance. */
#ifndef EK_BACKEND_COMPARE_H
#define EK_BACKEND_COMPARE_H

#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

typedef struct ek_comparison {
    const ek_tensor *found, *expected;
    double tolerance;
    int64_t wrong; /* how many elements are out of tolerance */
    int64_t worst; /* the position of the largest difference */
    double error;  /* that difference over the largest finite expected value; may be infinite */
} ek_comparison;

/* Of one shape, and both of floats or neither. Integers, infinities and NaNs must be equal. */
ek_comparison ek_tensors_compare(const ek_tensor *found, const ek_tensor *expected,
                                 double tolerance);

/* Such as "3 of 8 elements differ; at [1, 2] it is 0.5, not 0.25 (...)". In the scratch arena. */
const char *ek_comparison_text(ek_context *cx, const ek_comparison *comparison);

/* The position of the first infinity or NaN, or -1. */
int64_t ek_tensor_find_nonfinite(const ek_tensor *tensor);

/* Such as "[1, 2]" and "0.5", for messages; in the scratch arena. */
const char *ek_position_text(ek_context *cx, const ek_tensor *tensor, int64_t position);
const char *ek_element_text(ek_context *cx, const ek_tensor *tensor, int64_t position);

/* Follows the narrowest float in a typed node or graph whose f32 is stored as `precision`. */
double ek_node_tolerance(ek_context *cx, const ek_node *n, ek_dtype precision);
double ek_graph_tolerance(const ek_graph *g, ek_dtype precision);

/* What the errors of floats that were stored as `found_as` are relative to. */
double ek_tensor_scale(const ek_tensor *expected, ek_dtype found_as);

#endif
