/* Runs passes for the public API. */
#include "passes/api/pipeline.h"

#include <einkorn/module.h>

#include "passes/api/handle.h"

static ek_status check_whole(const ek_graph *g)
{
    if (g->is_being_edited)
        return EK_REFUSE(g->m->cx, "'%s' is an editor's, so it can only be walked and written",
                         g->name);
    return EK_OK;
}

/* Works on a copy, so that no caller is left holding a graph that a failed pass half changed. */
static ek_status run_atomically(ek_graph *g, const char *pipeline, const ek_pass_options *options)
{
    ek_graph *copy = ek_graph_clone(g);

    EK_TRY(ek_passes_run(copy, pipeline, options));
    *g = *copy;
    return EK_OK;
}

ek_status ek_graph_need_shapes(ek_graph *g, const ek_options *options)
{
    ek_pass_options passes = {.precision = EK_F32};

    EK_TRY(check_whole(g));
    if (ek_graph_properties(g) & EK_HAS_SHAPES)
        return EK_OK;
    if (options)
        passes = ek_options_for_passes(options, 0);
    return run_atomically(g, "shapes", &passes);
}

static ek_status run_passes(ek_graph *g, const char *pipeline, const ek_options *given)
{
    ek_context *cx = g->m->cx;
    ek_options *options;

    EK_NEED(cx, pipeline);
    EK_TRY(check_whole(g));
    EK_TRY(ek_options_copy(&cx->scratch, given, &options));
    EK_TRY(ek_options_need_one_target(options));

    ek_pass_options passes = ek_options_for_passes(options, 0);
    ek_options_report(options, "running passes", 0, 0);
    return run_atomically(g, pipeline, &passes);
}

ek_status ek_graph_run_passes(ek_graph *graph, const char *pipeline, const ek_options *options)
{
    EK_ENTRY(graph, graph->m->cx, run_passes(graph, pipeline, options));
}

const char *ek_pass_get_name(const ek_context *context, size_t position)
{
    const ek_pass *pass = context ? ek_pass_at(context, position) : NULL;

    return pass ? pass->name : NULL;
}

const char *ek_pass_get_summary(const ek_context *context, size_t position)
{
    const ek_pass *pass = context ? ek_pass_at(context, position) : NULL;

    return pass ? pass->summary : NULL;
}
