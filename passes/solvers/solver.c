/* The table of solvers. */
#include "passes/solvers/solver.h"

#include <string.h>

static const ek_solver *const built_in[] = {
#define EK_SOLVER(name) &ek_solver_##name,
#include "passes/solvers/solvers.def"
#undef EK_SOLVER
};

const ek_solver *ek_solver_at(const ek_context *cx, size_t position)
{
    if (position < EK_COUNT(built_in))
        return built_in[position];
    position -= EK_COUNT(built_in);
    return position < cx->solvers.count ? cx->solvers.items[position] : NULL;
}

const ek_solver *ek_solver_find(const ek_context *cx, const char *id)
{
    const ek_solver *solver, *renamed = NULL;

    for (size_t position = 0; (solver = ek_solver_at(cx, position)); position++) {
        if (strcmp(solver->id, id) == 0)
            return solver;
        for (const char *const *former = solver->former_ids; former && *former; former++)
            if (strcmp(*former, id) == 0)
                renamed = solver;
    }
    return renamed;
}

int ek_solver_param_count(const ek_solver *solver)
{
    int count = 0;

    while (count < EK_MAX_PARAMS && solver->param_names[count])
        count++;
    return count;
}

ek_space ek_solver_space(const ek_solver *solver, const ek_kernel *k, const ek_target *t,
                         ek_arena *arena)
{
    ek_space space = solver->fixed_space;

    if (solver->space)
        solver->space(k, t, arena, &space);
    return space;
}
