/* Reads MIOpenDriver command lines, and logs that hold them, into a module. */
#ifndef EK_FRONTEND_MIOPEN_READ_H
#define EK_FRONTEND_MIOPEN_READ_H

#include "frontend/ein/parse.h"
#include "ir/core/file.h"

/* Whether any line is a command. */
bool ek_miopen_recognises(ek_bytes bytes);

/*
 * Adds a graph to `m` for each distinct problem. A command that cannot be served is a warning, or
 * an error if none can be. The bytes are copied.
 */
ek_status ek_miopen_read(ek_module *m, ek_bytes bytes, const ek_parse_options *options);

#endif
