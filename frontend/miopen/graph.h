/*
 * Writes the `.ein` graph of a command. Statements see every tensor as [N, C, spatial...]; inputs
 * and results are stored as their layouts say, and views lie between.
 */
#ifndef EK_FRONTEND_MIOPEN_GRAPH_H
#define EK_FRONTEND_MIOPEN_GRAPH_H

#include "frontend/miopen/command.h"

typedef struct ek_driver_tensor {
    ek_dtype dtype;
    int rank;
    int64_t extents[EK_DRIVER_MOST_AXES];
    int order[EK_DRIVER_MOST_AXES]; /* the axes as they are stored, slowest first; or all 0 */
    int64_t vector;                 /* if above 1, so many channels make a last axis */
} ek_driver_tensor;

/* One spatial axis of a window that slides over a `wide` tensor to give a `narrow` one. */
typedef struct ek_driver_window {
    char letter; /* d, h or w */
    int64_t wide, narrow, taps, stride, pad, dilation;
} ek_driver_window;

/* The flag of a window's axis: "pad" gives "pad_h". */
const char *ek_driver_axis_flag(ek_driver_command *c, const char *stem, const ek_driver_window *w);

/* Sets `narrow`, after any `--pad_mode` has set `pad` if `repads`. */
void ek_driver_slide(ek_driver_command *c, ek_driver_window *w, bool repads);

/* Of all the windows together. */
double ek_driver_taps(const ek_driver_window *windows, int count);

/* Sets the order from a name such as "NHWC", which `flag` gave. NULL changes nothing. */
void ek_driver_layout(ek_driver_command *c, ek_driver_tensor *t, const char *flag,
                      const char *layout);

/* Refuses a problem that reduces `each` terms for every element of `t`, if they cannot be counted.
 */
void ek_driver_count_terms(ek_driver_command *c, const ek_driver_tensor *t, double each);

/* Declares an input, and returns an expression for it. */
const char *ek_driver_input(ek_driver_command *c, const char *name, const ek_driver_tensor *t);

/* Defines a result from an expression. */
void ek_driver_result(ek_driver_command *c, const char *name, const ek_driver_tensor *t,
                      const char *format, ...) EK_PRINTF(4, 5);

/* Defines a result as `--alpha` times a value, plus `--beta` times an input called `earlier`. */
void ek_driver_blend(ek_driver_command *c, const char *name, const char *earlier,
                     const ek_driver_tensor *t, const char *value);

/* Adds a statement, given without its semicolon. */
void ek_driver_state(ek_driver_command *c, const char *format, ...) EK_PRINTF(2, 3);

/* "[1, 2, 3]". */
const char *ek_driver_list(ek_driver_command *c, const int64_t *values, int count);

/*
 * The pattern once for each window, joined. In it `@` is the axis's letter, and `$w`, `$n`, `$t`,
 * `$s`, `$p` and `$d` are the fields that start so.
 */
const char *ek_driver_each(ek_driver_command *c, const ek_driver_window *windows, int count,
                           const char *pattern, const char *separator);

#endif
