/* The driver: passes, generators, LLVM and the linker, choosing again where a kernel spills. */
#include "backend/compile/program.h"

#include <string.h>

#include "backend/codegen/machine.h"
#include "backend/compile/code_object.h"
#include "backend/compile/ptx.h"
#include "backend/compile/unit.h"
#include "passes/solvers/collective.h"

static void release_machine(void *machine)
{
    LLVMDisposeTargetMachine(machine);
}

static ek_status open_target(ek_compilation *c)
{
    char fault[EK_FAULT_LENGTH] = "";

    if (!ek_hooks_of(c->target))
        return ek_fail(c->cx, EK_MISUSE, EK_NOWHERE, "target '%s' has no machine code",
                       c->target->name);
    c->machine = ek_llvm_machine_create(c->target, fault);
    if (!c->machine)
        return ek_fail(c->cx, EK_INTERNAL, EK_NOWHERE, "this LLVM cannot compile for %s: %s",
                       c->target->name, fault);
    ek_arena_defer(c->arena, release_machine, c->machine);

    LLVMTargetDataRef data = LLVMCreateTargetDataLayout(c->machine);
    char *layout = LLVMCopyStringRepOfTargetData(data);

    LLVMDisposeTargetData(data);
    ek_arena_defer(c->arena, ek_llvm_message_release, layout);
    c->layout = layout;
    return EK_OK;
}

static ek_status generate_step(ek_compilation *c, size_t round, const ek_step *step,
                               size_t *functions, ek_units *units)
{
    for (int stage = 0; stage < step->solution.stage_count; stage++) {
        ek_unit *unit;

        EK_TRY(ek_unit_generate(c, step, stage, &unit));
        if (unit->round != round) {
            unit->round = round;
            unit->position = units->count;
            EK_PUSH(c->arena, units, unit);
        }
        functions[stage] = unit->position;
    }
    return EK_OK;
}

/* Lists the plan's distinct functions in order of first use. */
static ek_status generate_plan(ek_compilation *c, size_t round, ek_code *code, ek_units *units)
{
    const ek_plan *plan = code->plan;

    *units = (ek_units){0};
    code->function_of =
        ek_arena_alloc(&c->graph->m->arena, plan->steps.count, sizeof *code->function_of);
    for (size_t i = 0; i < plan->steps.count; i++)
        EK_EACH_VARIANT (step, &plan->steps.items[i])
            EK_TRY(generate_step(c, round, step, code->function_of[i][step->variant], units));
    return EK_OK;
}

static void collect_functions(ek_compilation *c, const ek_units *units, ek_code *code)
{
    code->functions.count = 0;
    EK_EACH (unit, units) {
        if (c->target->machine == EK_MACHINE_NVPTX)
            ek_ptx_measure((*unit)->object, &(*unit)->function);
        else if (c->target->gpu)
            ek_code_object_measure((*unit)->object, &(*unit)->function);
        EK_PUSH(&c->graph->m->arena, &code->functions, (*unit)->function);
    }
}

static int spilled_bytes(const ek_code *code, const ek_step *step, const size_t *functions)
{
    int bytes = 0;

    for (int stage = 0; stage < step->solution.stage_count; stage++)
        bytes = EK_MAX(bytes, code->functions.items[functions[stage]].scratch_bytes);
    return bytes;
}

static bool is_excluded(const ek_code *code, const ek_step *step)
{
    EK_EACH (old, &code->excluded)
        if (old->anchor == step->kernel->anchor && old->solver == step->solution.solver &&
            memcmp(&old->params, &step->solution.params, sizeof old->params) == 0)
            return true;
    return false;
}

/* Whether any solution was newly excluded. A pinned or a generic one has to stay. */
static bool exclude_spills(ek_arena *arena, ek_code *code)
{
    size_t before = code->excluded.count;

    for (size_t i = 0; i < code->plan->steps.count; i++)
        EK_EACH_VARIANT (step, &code->plan->steps.items[i]) {
            const ek_solution *solution = &step->solution;
            int bytes = spilled_bytes(code, step, code->function_of[i][step->variant]);

            if (bytes == 0 || step->source == EK_FROM_PIN ||
                solution->solver == &ek_solver_generic || is_excluded(code, step))
                continue;

            const char *reason = ek_arena_format(arena, "spills %d bytes a thread", bytes);

            EK_PUSH(
                arena, &code->excluded,
                (ek_exclusion){step->kernel->anchor, solution->solver, solution->params, reason});
        }
    return code->excluded.count > before;
}

/* The pass that widens sums may have been skipped, or have run for another target. */
static ek_status check_sums(const ek_compilation *c)
{
    EK_EACH_NODE (n, c->graph)
        if (ek_collective_sums(n->op->collective) &&
            ek_summed_dtype(c->target, n->type->dtype) != n->type->dtype)
            return ek_error(c->cx, n->loc,
                            "ranks on %s cannot sum %s; run the pass 'collectives' for this target",
                            c->target->name, ek_dtype_name(n->type->dtype));
    return EK_OK;
}

static ek_status plan_graph(ek_compilation *c, ek_constant_pool *constants, ek_code *code)
{
    ek_plan *plan;

    EK_TRY(ek_plan_build(c->graph, c->target, constants, &plan));
    code->plan = plan;
    return EK_OK;
}

/* A plan may be dropped, so each one has a pool of its own. No code depends on the pool. */
static ek_status compile_rounds(ek_compilation *c, ek_table *packings, ek_code *code,
                                ek_units *units)
{
    ek_pass_options passes = c->options->passes;

    passes.excluded = &code->excluded;
    passes.packings = packings;
    EK_TRY(ek_passes_finish(c->graph, c->options->pipeline, &passes));
    EK_TRY(check_sums(c));
    for (size_t round = 1;; round++) {
        EK_TRY(plan_graph(c, EK_NEW(c->arena, ek_constant_pool, 1), code));
        EK_TRY(generate_plan(c, round, code, units));
        EK_TRY(ek_units_compile(c, units));
        collect_functions(c, units, code);
        if (!exclude_spills(&c->graph->m->arena, code))
            return EK_OK;
        EK_TRY(ek_passes_run(c->graph, "solvers,pack,variants,memory", &passes));
    }
}

static ek_status compile(ek_compilation *c, ek_constant_pool *constants, ek_code *code)
{
    ek_units units = {0};

    EK_TRY(open_target(c));
    EK_TRY(compile_rounds(c, &constants->packings, code, &units));

    /* A graph that launches nothing still gets an object that loads. */
    if (units.count == 0) {
        EK_PUSH(c->arena, &units, NULL);
        EK_TRY(ek_unit_generate(c, NULL, 0, units.items));
        EK_TRY(ek_units_compile(c, &units));
    }
    EK_TRY(ek_units_link(c, &units, &code->object));
    if (c->options->keep_llvm || c->options->keep_assembly)
        EK_TRY(ek_units_list(c, &units, code));
    return plan_graph(c, constants, code);
}

ek_status ek_compile(ek_graph *g, const ek_compile_options *options, ek_constant_pool *constants,
                     ek_code **code)
{
    ek_context *cx = g->m->cx;
    ek_compilation c = {.cx = cx,
                        .arena = ek_arena_child(&cx->scratch),
                        .graph = ek_graph_clone(g),
                        .options = options,
                        .target = options->passes.target};
    ek_code *result = EK_NEW(&g->m->arena, ek_code, 1);
    ek_status status = compile(&c, constants, result);

    ek_arena_release(c.arena);
    *code = status == EK_OK ? result : NULL;
    return status;
}

static ek_status compile_steps(ek_compilation *c, ek_code *code)
{
    ek_units units;

    EK_TRY(open_target(c));
    EK_TRY(generate_plan(c, 1, code, &units));
    EK_TRY(ek_units_compile(c, &units));
    collect_functions(c, &units, code);
    return ek_units_link(c, &units, &code->object);
}

ek_status ek_compile_plan(const ek_plan *plan, const ek_compile_options *options, ek_code **code)
{
    ek_module *m = plan->graph->m;
    ek_compilation c = {.cx = m->cx,
                        .arena = ek_arena_child(&m->cx->scratch),
                        .graph = plan->graph,
                        .options = options,
                        .target = plan->target};

    *code = EK_NEW(&m->arena, ek_code, 1);
    (*code)->plan = plan;

    ek_status status = compile_steps(&c, *code);
    ek_arena_release(c.arena);
    return status;
}
