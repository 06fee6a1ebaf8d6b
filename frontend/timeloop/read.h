/* Reads a Timeloop problem into a module. */
#ifndef EK_FRONTEND_TIMELOOP_READ_H
#define EK_FRONTEND_TIMELOOP_READ_H

#include "frontend/ein/parse.h"
#include "ir/core/file.h"

/* Whether a line starts with `problem:`. */
bool ek_timeloop_recognises(ek_bytes bytes);

/* Adds one graph to `m`. Includes and shapes are found beside the module's path. */
ek_status ek_timeloop_read(ek_module *m, ek_bytes bytes, const ek_parse_options *options);

#endif
