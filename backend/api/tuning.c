/* The public call that tunes a module. */
#include <einkorn/tuning.h>

#include "backend/api/compile.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/tuning/database.h"
#include "passes/tuning/tuner.h"

/* A build goes on without a database; a tuning that can keep nothing would be time lost. */
static ek_status need_database(ek_context *cx, const ek_controls *controls)
{
    ek_records records = {0};
    ek_bytes bytes;
    size_t damaged;

    if (controls->no_database)
        return EK_OK;
    if (!controls->databases.count)
        return ek_fail(cx, EK_MISUSE, EK_NOWHERE, "tuning needs a database; name one with --db");

    const char *path = controls->databases.items[0];
    EK_TRY(ek_database_append(cx, path, NULL));
    EK_TRY(ek_file_read(&cx->scratch, path, EK_NOWHERE, &bytes));
    return ek_records_parse(&cx->scratch, path, bytes, &records, &damaged);
}

static ek_status tune(ek_module *m, const ek_options *given, ek_tuning_handler *handler, void *user)
{
    ek_context *cx = m->cx;
    ek_options *options;
    const char *why;

    EK_TRY(ek_options_copy(&cx->scratch, given, &options));
    EK_TRY(ek_options_need_one_target(options));
    EK_TRY(ek_options_need_kernels(options));
    options->controls.search = true;

    ek_pass_options passes = ek_options_for_compiling(options, 0).passes;
    if (!ek_tuner_open_bench(passes.tuner, passes.target, &why))
        return ek_fail(cx, EK_NO_DEVICE, EK_NOWHERE, "%s", why);
    if (!m->graphs.count)
        return ek_error(cx, ek_loc_of_file(&cx->scratch, m->path), "no graph is exported");
    EK_TRY(need_database(cx, passes.controls));

    passes.tuner->listener = handler;
    passes.tuner->listener_user = user;
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_graph_need_shapes(*g, options));
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_passes_run(ek_graph_clone(*g), options->passes ? options->passes : "default",
                             &passes));
    if (passes.tuner->lost_records)
        return ek_fail(cx, EK_IO, EK_NOWHERE, "some winners are not in '%s'",
                       passes.controls->databases.items[0]);
    return EK_OK;
}

ek_status ek_module_tune(ek_module *module, const ek_options *options, ek_tuning_handler *handler,
                         void *user)
{
    EK_ENTRY(module, module->cx, tune(module, options, handler, user));
}
