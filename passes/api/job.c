/* Public jobs, and asking solvers about them. */
#include <string.h>

#include "passes/api/handle.h"
#include "passes/api/plan.h"
#include "passes/target/cpu.h"
#include "passes/target/gpu.h"

static void describe_contraction(ek_context *cx, const ek_contraction *c, ek_job_info *info)
{
    info->batch = c->batch.points;
    info->m = c->m.points;
    info->n = c->n.points;
    info->k = c->k.points;
    info->run = c->n.count ? c->n.items[c->n.count - 1]->extent : ek_size_constant(cx, 1);
    info->accumulator = c->accumulator;
}

ek_job *ek_job_new(ek_arena *arena, const ek_kernel *k, const ek_target *t)
{
    ek_job *job = EK_NEW(arena, ek_job, 1);
    const ek_node **nodes = EK_NEW(arena, const ek_node *, k->nodes.count + 1);

    for (size_t i = 0; i < k->nodes.count; i++)
        nodes[i] = k->nodes.items[i];
    job->kernel = k;
    job->target = t;
    job->info = (ek_job_info){
        .size = sizeof job->info,
        .context = k->m->cx,
        .name = k->name,
        .nodes = nodes,
        .rows = k->rows.points,
        .operations = ek_kernel_operations(k),
        .bytes = ek_kernel_bytes(k),
        .accumulator = EK_NO_DTYPE,
        .target = t->name,
        .on_gpu = t->gpu != NULL,
        .units = t->units,
        .lanes = t->gpu ? t->gpu->wave : t->cpu->vector_bytes / (int)sizeof(float),
    };
    if (k->contraction)
        describe_contraction(k->m->cx, k->contraction, &job->info);
    return job;
}

const ek_job_info *ek_job_get_info(const ek_job *job)
{
    return job ? &job->info : NULL;
}

const char *ek_solver_get_name(const ek_context *context, size_t position)
{
    const ek_solver *solver = context ? ek_solver_at(context, position) : NULL;

    return solver ? solver->id : NULL;
}

const ek_answer *ek_solution_describe(ek_arena *arena, const ek_solution *solution)
{
    static const char *const bounds[] = {
        [EK_BOUND_LAUNCH] = "launch", [EK_BOUND_MEMORY] = "memory", [EK_BOUND_COMPUTE] = "compute"};
    const ek_solver *solver = solution->solver;
    int count = ek_solver_param_count(solver);
    const ek_solver_param **params = EK_NEW(arena, const ek_solver_param *, count + 1);

    for (int i = 0; i < count; i++)
        params[i] = EK_PUBLIC(arena, ek_solver_param, .name = solver->param_names[i],
                              .value = solution->params.values[i]);
    return EK_PUBLIC(arena, ek_answer, .solver = solver->id, .bound = bounds[solution->bound],
                     .params = params, .pin = ek_pin_text(arena, solver, &solution->params),
                     .estimated_us = solution->estimated_us,
                     .workspace_bytes = ek_solution_workspace(solution));
}

static ek_status fix_param(ek_context *cx, const char *name, int64_t value, ek_request *request)
{
    const ek_solver *solver = request->solver;

    EK_NEED(cx, name);
    for (int i = 0; i < ek_solver_param_count(solver); i++)
        if (strcmp(solver->param_names[i], name) == 0) {
            request->fixed |= 1U << i;
            request->params.values[i] = value;
            return EK_OK;
        }
    return EK_REFUSE(cx, "the solver '%s' has no parameter '%s'", solver->id, name);
}

static ek_status ask(const ek_job *job, const char *solver, const char *const *names,
                     const int64_t *values, size_t count, const ek_answer **answer)
{
    ek_module *m = job->kernel->m;

    EK_NEED(m->cx, solver);
    EK_NEED(m->cx, answer);

    ek_request request = {.solver = ek_solver_find(m->cx, solver)};
    if (!request.solver)
        return EK_REFUSE(m->cx, "there is no solver '%s'", solver);
    for (size_t i = 0; i < count; i++) {
        EK_NEED(m->cx, names);
        EK_NEED(m->cx, values);
        EK_TRY(fix_param(m->cx, names[i], values[i], &request));
    }

    ek_offer offer = ek_solver_ask(job->kernel, job->target, &request);
    *answer = offer.refusal ? EK_PUBLIC(&m->arena, ek_answer, .solver = request.solver->id,
                                        .refusal = offer.refusal)
                            : ek_solution_describe(&m->arena, &offer.best);
    return EK_OK;
}

ek_status ek_job_ask(const ek_job *job, const char *solver, const char *const *names,
                     const int64_t *values, size_t count, const ek_answer **answer)
{
    EK_ENTRY(job, job->info.context, ask(job, solver, names, values, count, answer));
}
