/* The planning half of outside solvers. */
#include "passes/plugin/solver.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "passes/api/linkage.h"
#include "passes/api/plan.h"
#include "passes/api/types.h"

/* Together the last two stay within every GPU's limits on a launch. */
enum { MOST_COMBINATIONS = 4096, LARGEST_BLOCK = 1024, MOST_GROUPS = 1 << 20 };

static ek_status check_dims(const ek_kernel *k, const ek_size *size)
{
    for (size_t i = 0; i < size->count; i++)
        EK_TRY(check_dims(k, size->parts[i].size));
    if (size->kind != EK_SIZE_DIM)
        return EK_OK;
    EK_EACH (dim, &k->dims)
        if (*dim == size)
            return EK_OK;
    return EK_REFUSE(k->m->cx, "'%s' does not use the dim '%s'", k->name, size->name);
}

ek_status ek_kernel_check_size(const ek_kernel *k, const ek_size *size)
{
    EK_TRY(ek_size_check(k->m->cx, size));
    return check_dims(k, size);
}

static const char *refuse_nothing(const ek_kernel *k, const ek_target *t)
{
    (void)k;
    (void)t;
    return NULL;
}

static bool is_listed(const ek_solution *solution)
{
    EK_EACH (params, &solution->solver->fixed_space)
        if (memcmp(params, &solution->params, sizeof *params) == 0)
            return true;
    return false;
}

static ek_status check_proposal(const ek_kernel *k, const ek_proposal *proposal)
{
    ek_context *cx = k->m->cx;

    if (!(proposal->estimated_us >= 0 && isfinite(proposal->estimated_us)))
        return EK_REFUSE(cx, "a proposal needs an estimate that is finite and not negative");
    if (proposal->block < 1 || proposal->block > LARGEST_BLOCK)
        return EK_REFUSE(cx, "a workgroup cannot have %d threads; the limit is %d", proposal->block,
                         LARGEST_BLOCK);
    return ek_kernel_check_size(k, proposal->groups);
}

static const char *plan(const ek_kernel *k, const ek_target *t, ek_solution *solution)
{
    const ek_solver_definition *solver = solution->solver->outside;
    ek_context *cx = k->m->cx;
    const ek_size *one = ek_size_constant(cx, 1);
    ek_proposal proposal = {sizeof proposal, .estimated_us = NAN, .groups = one, .block = 1};

    if (!is_listed(solution))
        return "it does not list these values for its parameters";

    const char *refusal = solver->plan(&ek_job_new(&cx->scratch, k, t)->info,
                                       solution->params.values, &proposal, solver->user);
    if (cx->escaping == EK_NO_MEMORY)
        ek_out_of_memory(cx);
    if (refusal)
        return ek_arena_format(&cx->scratch, "%s", refusal);
    if (check_proposal(k, &proposal) != EK_OK)
        ek_abandon(cx, ek_fail(cx, EK_INTERNAL, k->anchor->loc,
                               "the solver '%s' failed to plan '%s'", solver->name, k->name));

    const ek_size *groups = ek_size_max(cx, proposal.groups, one);
    solution->estimated_us = proposal.estimated_us;
    solution->bound = EK_BOUND_COMPUTE;
    solution->stage_count = 1;
    solution->stages[0] =
        (ek_stage){.grid = {ek_size_min(cx, groups, ek_size_constant(cx, MOST_GROUPS))},
                   .block = t->gpu ? proposal.block : 1};
    return NULL;
}

/* "name: 1, 2, 4". The space becomes its product with those values. */
static ek_status read_param(ek_context *cx, const char *text, int number, ek_solver *row)
{
    size_t length = strcspn(text, ":");
    const ek_space before = row->fixed_space;
    char *end = (char *)text + length;

    row->param_names[number] = ek_arena_string(&cx->scratch, text, length);
    EK_TRY(ek_definition_take_name(cx, &row->param_names[number], "_"));
    for (int i = 0; i < number; i++)
        if (strcmp(row->param_names[i], row->param_names[number]) == 0)
            return EK_REFUSE(cx, "'%s' has the parameter '%s' twice", row->id, row->param_names[i]);

    row->fixed_space = (ek_space){0};
    do {
        const char *start = end + (*end != '\0');

        errno = 0;
        int64_t value = strtoll(start, &end, 10);
        if (errno || end == start || (*end && *end != ','))
            return EK_REFUSE(cx, "'%s' is no parameter; write one like 'rows: 1, 2, 4'", text);
        if (row->fixed_space.count + before.count > MOST_COMBINATIONS)
            return EK_REFUSE(cx, "the parameters of '%s' are past the limit of %d combinations",
                             row->id, MOST_COMBINATIONS);
        EK_EACH (params, &before) {
            params->values[number] = value;
            EK_PUSH(&cx->arena, &row->fixed_space, *params);
        }
    } while (*end);
    return EK_OK;
}

static ek_status register_solver(ek_context *cx, const ek_solver_definition *given)
{
    ek_solver_definition solver;

    EK_TRY(EK_TAKE_STRUCT(cx, ek_solver_definition, user, given, &solver));
    EK_TRY(ek_definition_take_name(cx, &solver.name, "-_"));
    EK_NEED(cx, solver.plan);
    EK_NEED(cx, solver.emit);
    EK_TRY(ek_need_shared_llvm(cx));
    if (ek_solver_find(cx, solver.name))
        return EK_REFUSE(cx, "there is already a solver '%s'", solver.name);

    ek_solver *row = EK_NEW(&cx->arena, ek_solver, 1);
    *row = (ek_solver){.id = solver.name,
                       .refuse = refuse_nothing,
                       .plan = plan,
                       .outside = EK_COPY(&cx->arena, &solver, 1)};
    EK_PUSH(&cx->arena, &row->fixed_space, (ek_params){0});
    for (int i = 0; solver.params && solver.params[i]; i++) {
        if (i == EK_MAX_PARAMS)
            return EK_REFUSE(cx, "'%s' is past the limit of %d parameters", solver.name,
                             EK_MAX_PARAMS);
        EK_TRY(read_param(cx, solver.params[i], i, row));
    }
    EK_PUSH(&cx->arena, &cx->solvers, row);
    return EK_OK;
}

ek_status ek_context_register_solver(ek_context *context, const ek_solver_definition *solver)
{
    EK_ENTRY(context, context, register_solver(context, solver));
}
