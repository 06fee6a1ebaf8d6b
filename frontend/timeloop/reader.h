/* What the files of the Timeloop reader share. */
#ifndef EK_FRONTEND_TIMELOOP_READER_H
#define EK_FRONTEND_TIMELOOP_READER_H

#include "frontend/ein/parse.h"
#include "frontend/timeloop/document.h"
#include "frontend/timeloop/problem.h"

typedef struct ek_timeloop_reader {
    ek_context *cx;
    ek_module *m;
    const ek_parse_options *options;
    size_t max_nodes, warnings;
    ek_yaml *variables;
    ek_table used_defines, dims;

    /* Of the problem being read. */
    ek_einsum *e;
    ek_yaml *instance; /* NULL if it is a string */
    ek_table coefficients;
    int64_t starts[EK_MAX_DIMENSIONS]; /* where a string has a dimension start; else 0 */
} ek_timeloop_reader;

/* values.c. Each reports why it cannot give a value; `what` is as in "the bound of 'N'". */

/* What `-D` gives for a name, or NULL. */
const char *ek_timeloop_define(ek_timeloop_reader *r, const char *name);

/* An integer, or the name of one in `-D` or `variables`. */
ek_status ek_timeloop_integer(ek_timeloop_reader *r, const char *text, ek_loc loc, const char *what,
                              int64_t *value);

/* Sets a dimension's bound from text as above, or from `-D`. A range makes a run-time dim. */
ek_status ek_timeloop_bound(ek_timeloop_reader *r, ek_dimension *d, const char *text, ek_loc loc);

ek_status ek_timeloop_switch(ek_context *cx, const ek_yaml *node, const char *what, bool *value);
ek_status ek_timeloop_check_defines(ek_timeloop_reader *r, ek_loc loc);

/* shapes.c. An empty name stands for the default shape. */
ek_status ek_timeloop_load_shape(ek_timeloop_reader *r, const char *name, ek_loc loc,
                                 ek_yaml **file);

/* strings.c: the fused form. Bounds come first, since projections need their starts. */
ek_status ek_timeloop_read_box(ek_timeloop_reader *r, const ek_yaml *instance);
ek_status ek_timeloop_read_subscripts(ek_timeloop_reader *r, const ek_yaml *projection,
                                      ek_projection *space);

#endif
