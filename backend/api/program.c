/* Public programs: every graph of a module, compiled for every target. */
#include "backend/api/program.h"

#include "backend/host/artefact.h"
#include "backend/report/page.h"
#include "backend/tuning/bench.h"
#include "ir/ops/ranks.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/api/supply.h"
#include "passes/tuning/tuner.h"

static void report_compiled(size_t done, size_t total, void *options)
{
    ek_options_report(options, "compiling kernels", done, total);
}

ek_compile_options ek_options_for_compiling(const ek_options *options, size_t target)
{
    ek_pass_options passes = ek_options_for_passes(options, target);

    passes.tuner->bench_for = ek_bench_for;
    passes.tuner->bench_user = (void *)options;
    return (ek_compile_options){
        .passes = passes,
        .pipeline = options->passes,
        .threads = (int)options->threads,
        .cache_folder = options->cache,
        .for_simulator = options->with_sim && passes.target->gpu,
        .keep_llvm = options->emit_llvm,
        .keep_assembly = options->emit_assembly,
        .progress = report_compiled,
        .user = (void *)options,
    };
}

static ek_status compile_graph(ek_program *p, ek_graph *g)
{
    EK_TRY(ek_graph_need_shapes(g, p->options));
    EK_PUSH(p->arena, &p->graphs, ek_graph_clone(g));
    for (size_t target = 0; target < p->options->targets.count; target++) {
        ek_compile_options how = ek_options_for_compiling(p->options, target);
        ek_code *code;

        ek_options_report(p->options, "running passes", 0, 0);
        EK_TRY(ek_compile(g, &how, &p->constants, &code));
        EK_PUSH(p->arena, &p->codes, code);
    }
    return EK_OK;
}

static ek_status create(ek_module *m, const ek_options *given, ek_program **program)
{
    ek_context *cx = m->cx;
    ek_draft *draft = ek_draft_arena(cx);
    ek_arena *arena = draft->handle;
    ek_options *options;

    EK_NEED(cx, program);
    EK_TRY(ek_options_copy(arena, given, &options));
    EK_TRY(ek_options_need_targets(options));
    EK_TRY(ek_options_need_kernels(options));
    if (!m->graphs.count)
        return ek_error(cx, ek_loc_of_file(&cx->scratch, m->path), "no graph is exported");

    ek_program *p = EK_NEW(arena, ek_program, 1);
    *p = (ek_program){.m = m, .arena = arena, .options = options};
    EK_EACH (g, &m->graphs)
        EK_TRY(compile_graph(p, *g));
    draft->handle = NULL;
    *program = p;
    return EK_OK;
}

ek_status ek_program_create(ek_module *module, const ek_options *options, ek_program **program)
{
    EK_ENTRY(module, module->cx, create(module, options, program));
}

void ek_program_destroy(ek_program *program)
{
    if (program)
        ek_handle_arena_free(program->arena);
}

size_t ek_program_count_weight_blocks(const ek_program *p)
{
    EK_EACH (code, &p->codes)
        EK_EACH_NODE (n, (*code)->plan->graph)
            if (ek_is_shard(n))
                return (size_t)p->m->ranks;
    return 1;
}

static ek_status write_files(ek_program *p, const char *folder, const char *const **paths)
{
    ek_context *cx = p->m->cx;
    ek_outputs outputs = {0};
    ek_options *options;
    ek_supply supply;

    EK_NEED(cx, folder);
    EK_TRY(ek_options_copy(&cx->scratch, p->options, &options));
    EK_TRY(ek_supply_open(p->graphs.items, p->graphs.count, options, &supply));

    size_t files = ek_program_count_weight_blocks(p);
    ek_evaluation *weights = EK_NEW(&cx->scratch, ek_evaluation, files);
    for (supply.rank = 0; supply.rank < files; supply.rank++)
        weights[supply.rank] = ek_supply_evaluation(EK_COPY(&cx->scratch, &supply, 1), NULL);

    ek_artefact artefact = {.m = p->m,
                            .folder = folder,
                            .target_names = options->targets.items,
                            .target_count = options->targets.count,
                            .graphs = p->graphs.items,
                            .codes = p->codes.items,
                            .graph_count = p->graphs.count,
                            .constants = &p->constants,
                            .weights_files = files,
                            .weights = weights,
                            .with_main = options->main};

    EK_TRY(ek_artefact_emit(&cx->scratch, &artefact, &outputs));

    const char **written = EK_NEW(p->arena, const char *, outputs.count + 1);
    for (size_t i = 0; i < outputs.count; i++)
        written[i] = ek_arena_format(p->arena, "%s", outputs.items[i].path);

    ek_options_report(options, "packing weights", 0, 0);
    EK_TRY(ek_folder_make(cx, folder));
    EK_TRY(ek_files_write(cx, outputs.items, outputs.count));
    if (paths)
        *paths = written;
    return EK_OK;
}

ek_status ek_program_write(ek_program *program, const char *folder, const char *const **paths)
{
    EK_ENTRY(program, program->m->cx, write_files(program, folder, paths));
}

ek_status ek_program_find_graph(const ek_program *p, const ek_graph *graph, size_t *at)
{
    ek_context *cx = p->m->cx;

    EK_NEED(cx, graph);
    EK_TRY(ek_options_need_one_target(p->options));
    for (*at = 0; *at < p->graphs.count; ++*at)
        if (p->m->graphs.items[*at] == graph)
            return EK_OK;
    return EK_REFUSE(cx, "graph '%s' is not of the program's module", graph->name);
}

static ek_status explain(ek_program *p, const ek_graph *graph, const ek_explanation **explanation)
{
    size_t at;

    EK_TRY(ek_program_find_graph(p, graph, &at));
    EK_NEED(p->m->cx, explanation);
    *explanation = ek_code_explain(p->arena, p->codes.items[at], &p->options->controls);
    return EK_OK;
}

ek_status ek_program_explain(ek_program *program, const ek_graph *graph,
                             const ek_explanation **explanation)
{
    EK_ENTRY(program, program->m->cx, explain(program, graph, explanation));
}

static ek_status write_html(ek_program *p, ek_writer *writer, void *user)
{
    ek_context *cx = p->m->cx;
    ek_page_graph *graphs = EK_NEW(&cx->scratch, ek_page_graph, p->graphs.count);

    EK_NEED(cx, writer);
    for (size_t i = 0; i < p->graphs.count; i++) {
        EK_TRY(explain(p, p->m->graphs.items[i], &graphs[i].explanation));
        graphs[i].code = p->codes.items[i];
    }
    return ek_writer_call(cx, writer, ek_page_render(p->m, graphs, p->graphs.count), user);
}

ek_status ek_program_write_html(ek_program *program, ek_writer *writer, void *user)
{
    EK_ENTRY(program, program->m->cx, write_html(program, writer, user));
}
