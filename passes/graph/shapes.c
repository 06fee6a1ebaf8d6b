/* The `shapes` pass. */
#include "ir/infer/infer.h"
#include "passes/manager/pass.h"

static ek_status run(ek_graph *g, const ek_pass_options *options)
{
    (void)options;
    return ek_graph_properties(g) & EK_HAS_SHAPES ? EK_OK : ek_graph_infer(g, false);
}

const ek_pass ek_pass_shapes = {
    .name = "shapes",
    .summary = "propagate types and sizes, infer index ranges, prove reads in bounds",
    .keeps = EK_EVERYTHING,
    .makes = EK_HAS_SHAPES,
    .run = run,
};
