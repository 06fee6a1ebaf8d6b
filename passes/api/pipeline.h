/* Passes, for the public calls that need a graph's types. */
#ifndef EK_PASSES_API_PIPELINE_H
#define EK_PASSES_API_PIPELINE_H

#include "passes/api/options.h"

/* Runs `shapes` unless the graph holds it. `options` is a copy, or NULL. */
ek_status ek_graph_need_shapes(ek_graph *g, const ek_options *options);

#endif
