/* The example plugin's op alone, or with a solver that needs no LLVM to be registered. */
#include <einkorn/plugin.h>

extern const ek_op_definition example_op;

#ifdef WITH_SOLVER
static const char *plan(const ek_job_info *job, const int64_t *params, ek_proposal *proposal,
                        void *user)
{
    (void)job, (void)params, (void)proposal, (void)user;
    return "it takes no job";
}

static ek_status emit(ek_emitter *emitter, const ek_job_info *job, const int64_t *params,
                      void *user)
{
    (void)emitter, (void)job, (void)params, (void)user;
    return EK_INTERNAL;
}
#endif

static ek_status load(ek_context *context)
{
#ifdef WITH_SOLVER
    ek_solver_definition solver = {sizeof solver, "idle", .plan = plan, .emit = emit};

    return ek_context_register_solver(context, &solver);
#else
    return ek_context_register_op(context, &example_op);
#endif
}

EK_PLUGIN("small", load);
