/* How a load or a store moves through memory as one axis advances. */
#ifndef EK_PASSES_GPU_ACCESS_H
#define EK_PASSES_GPU_ACCESS_H

#include "passes/kernel/kernel.h"
#include "passes/target/gpu.h"

enum { EK_LINE_BYTES = 128 }; /* the least that a cache fetches */

/* A load or a store. */
typedef struct ek_site {
    int buffer, bytes; /* of an element */
    const ek_expr *offset, *condition;
} ek_site;

ek_site ek_site_of_load(const ek_expr *load);

/*
 * What neighbouring points touch, from any point whose place on an axis is a multiple of their
 * number: `span` consecutive elements, under one condition.
 */
typedef struct ek_access_run {
    int span;
    int elements[EK_WIDEST_ACCESS]; /* which of them each point reads */
    int alignment;                  /* of the first, in elements; a power of two up to 16 */
} ek_access_run;

/* False unless `width` points, a power of two, are sure to touch an aligned run. */
bool ek_site_run(ek_context *cx, const ek_site *site, const ek_size *axis, int width,
                 ek_access_run *run);

/* Typical elements from one point to the next, for estimates. `axis` may be NULL. */
double ek_site_stride(ek_context *cx, const ek_site *site, const ek_size *axis);

/* Bytes of cache traffic for each point, when `together` points along an axis are read at once. */
double ek_site_traffic(ek_context *cx, const ek_site *site, const ek_size *axis, double together);

/* What a sweep does at each point. It lives in the context's scratch arena. */
typedef struct ek_sweep_work {
    EK_LIST(ek_site) sites;
    size_t load_count; /* they come first */
    int64_t cost;
} ek_sweep_work;

ek_sweep_work ek_sweep_survey(const ek_kernel *k, const ek_sweep *sweep);

/* The axis that moves fastest, or NULL if there is none. */
const ek_size *ek_fastest_axis(const ek_axes *axes);

/* The largest power of two, up to `most`, that divides every value of a size. */
int ek_size_alignment(const ek_size *size, int most);

#endif
