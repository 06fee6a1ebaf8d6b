/* Launch plans as public data. */
#include "passes/api/plan.h"

#include "ir/ops/ranks.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"

/* A step's condition compares sizes, so it is itself a size that is 1 or 0. */
static const ek_size *condition_as_size(ek_context *cx, const ek_expr *when)
{
    if (when->kind == EK_EXPR_CONSTANT)
        return ek_size_constant(cx, when->value.i);
    if (when->prim == EK_PRIM_AND)
        return ek_size_mul(cx, condition_as_size(cx, when->args[0]),
                           condition_as_size(cx, when->args[1]));

    bool is_less = when->prim == EK_PRIM_LT || when->prim == EK_PRIM_LE;
    bool may_equal = when->prim == EK_PRIM_LE || when->prim == EK_PRIM_GE;
    const ek_size *gap = ek_size_sub(cx, ek_expr_as_size(cx, when->args[is_less]),
                                     ek_expr_as_size(cx, when->args[!is_less]));

    gap = ek_size_max(cx, ek_size_affine(cx, gap, 1, may_equal), ek_size_constant(cx, 0));
    return ek_size_min(cx, gap, ek_size_constant(cx, 1));
}

static const ek_place_info *const *describe_places(ek_arena *arena, const ek_plan *plan,
                                                   const ek_step *step)
{
    static const char *const spaces[] = {
        [EK_IN_ARGUMENT] = "argument", [EK_IN_CONSTANTS] = "weights", [EK_IN_ARENA] = "workspace"};
    const ek_place_info **places = EK_NEW(arena, const ek_place_info *, step->place_count + 1);
    const ek_kernel *k = step->kernel;

    for (size_t i = 0; i < step->place_count; i++) {
        const ek_place *place = &step->places[i];
        bool is_argument = place->space == EK_IN_ARGUMENT;

        places[i] =
            EK_PUBLIC(arena, ek_place_info, .space = spaces[place->space], .offset = place->offset,
                      .argument = is_argument ? plan->arguments.items[place->argument].name : NULL,
                      .written = i >= k->buffers.count || k->buffers.items[i].written);
    }
    return places;
}

static ek_stage_info *describe_stage(ek_arena *arena, const ek_stage *stage)
{
    ek_stage_info *info = EK_PUBLIC(arena, ek_stage_info, .block = stage->block);

    for (size_t axis = 0; axis < EK_COUNT(info->grid); axis++)
        info->grid[axis] = stage->grid[axis] ? stage->grid[axis] : ek_size_constant(arena->cx, 1);
    return info;
}

static const ek_step_info *describe_step(const ek_plan *plan, size_t number, const ek_step *step,
                                         ek_stage_completer *complete, const void *user)
{
    ek_arena *arena = &plan->graph->m->arena;
    const ek_solution *solution = &step->solution;
    const ek_node *anchor = step->kernel->anchor;
    const ek_sizes *dims = &step->kernel->dims;
    const char **names = EK_NEW(arena, const char *, dims->count + 1);
    const ek_stage_info **stages = EK_NEW(arena, const ek_stage_info *, solution->stage_count + 1);

    for (size_t i = 0; i < dims->count; i++)
        names[i] = dims->items[i]->name;
    for (int i = 0; i < solution->stage_count; i++) {
        ek_stage_info *info = describe_stage(arena, &solution->stages[i]);

        if (complete)
            complete(info, number, step, i, user);
        stages[i] = info;
    }
    return EK_PUBLIC(arena, ek_step_info, .job = ek_job_new(arena, step->kernel, plan->target),
                     .when = condition_as_size(arena->cx, step->when),
                     .source = ek_choice_source_name(step->source),
                     .answer = ek_solution_describe(arena, solution),
                     .places = describe_places(arena, plan, step), .dims = names, .stages = stages,
                     .collective =
                         ek_is_collective(anchor) ? anchor->op->collective : EK_NO_COLLECTIVE);
}

const ek_plan_info *ek_plan_describe(const ek_plan *plan, ek_stage_completer *complete,
                                     const void *user)
{
    ek_arena *arena = &plan->graph->m->arena;
    EK_LIST(const ek_step_info *) steps = {0};

    for (size_t i = 0; i < plan->steps.count; i++)
        EK_EACH_VARIANT (step, &plan->steps.items[i])
            EK_PUSH(arena, &steps, describe_step(plan, i, step, complete, user));
    EK_PUSH(arena, &steps, NULL);
    return EK_PUBLIC(arena, ek_plan_info, .target = plan->target->name,
                     .workspace_bytes = plan->arena_bytes, .weight_bytes = plan->constants->bytes,
                     .steps = steps.items);
}

static ek_status get_plan(ek_graph *g, const ek_options *given, const ek_plan_info **plan)
{
    ek_context *cx = g->m->cx;
    ek_constant_pool *constants = EK_NEW(&g->m->arena, ek_constant_pool, 1);
    ek_options *options;
    ek_plan *built;

    EK_NEED(cx, plan);
    EK_TRY(ek_options_copy(&cx->scratch, given, &options));
    EK_TRY(ek_options_need_one_target(options));
    EK_TRY(ek_options_need_kernels(options));
    EK_TRY(ek_graph_need_shapes(g, options));

    ek_pass_options passes = ek_options_for_passes(options, 0);
    ek_graph *copy = ek_graph_clone(g);

    EK_TRY(ek_passes_finish(copy, options->passes, &passes));
    EK_TRY(ek_plan_build(copy, passes.target, constants, &built));
    *plan = ek_plan_describe(built, NULL, NULL);
    return EK_OK;
}

ek_status ek_graph_get_plan(ek_graph *graph, const ek_options *options, const ek_plan_info **plan)
{
    EK_ENTRY(graph, graph->m->cx, get_plan(graph, options, plan));
}
