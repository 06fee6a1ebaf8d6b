/* Says what each kernel of a compiled graph is, and why. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/api/compile.h"
#include "ir/print/print.h"
#include "passes/api/handle.h"
#include "passes/api/plan.h"
#include "passes/tuning/problem.h"

typedef EK_LIST(const ek_source_line *) line_list;

static const char *text_of_line(ek_arena *arena, ek_loc loc)
{
    const char *text = loc.source->text;
    size_t start = EK_MIN(loc.offset, loc.source->length), end = start;

    while (start > 0 && text[start - 1] != '\n')
        start--;
    while (start < end && (text[start] == ' ' || text[start] == '\t'))
        start++;
    while (end < loc.source->length && text[end] != '\n' && text[end] != '\r')
        end++;
    return ek_arena_string(arena, text + start, end - start);
}

/* The calls that led to a place come first, outermost first. */
static void add_lines(ek_arena *arena, ek_loc loc, line_list *lines)
{
    if (loc.call)
        add_lines(arena, loc.call->loc, lines);
    if (!loc.source || !loc.source->text || !loc.line)
        return;
    EK_EACH (line, lines)
        if ((*line)->file == loc.source->path && (*line)->line == (int)loc.line)
            return;
    EK_PUSH(arena, lines,
            EK_PUBLIC(arena, ek_source_line, .file = loc.source->path, .line = (int)loc.line,
                      .text = text_of_line(arena, loc)));
}

const ek_source_line *const *ek_kernel_source_lines(ek_arena *arena, const ek_kernel *k)
{
    line_list lines = {0};

    EK_EACH (n, &k->nodes)
        add_lines(arena, (*n)->loc, &lines);
    EK_PUSH(arena, &lines, NULL);
    return lines.items;
}

static void describe_statements(ek_arena *arena, const ek_kernel *k, ek_kernel_info *info)
{
    const char **fused = EK_NEW(arena, const char *, k->nodes.count + 1);

    for (size_t i = 0; i < k->nodes.count; i++)
        fused[i] = k->nodes.items[i]->name;
    info->fused = fused;
    info->lines = ek_kernel_source_lines(arena, k);
}

static const char *explain_loss(ek_arena *arena, const ek_offer *offer, const ek_step *step)
{
    double offered = offer->best.estimated_us, chosen = step->solution.estimated_us;

    if (offer->refusal)
        return ek_arena_format(arena, "%s", offer->refusal);
    if (step->source == EK_FROM_PIN)
        return ek_arena_format(arena, "another is pinned; its estimate is %.1f us", offered);
    if (step->source != EK_FROM_MODEL)
        return ek_arena_format(arena, "another was measured; its estimate is %.1f us", offered);
    if (offered > chosen)
        return ek_arena_format(arena, "slower: its estimate is %.1f us, against %.1f us", offered,
                               chosen);
    return ek_arena_format(arena, "another is preferred; its estimate is %.1f us", offered);
}

static const ek_answer *const *describe_losers(ek_arena *arena, const ek_code *code,
                                               const ek_step *step, const ek_offers *offers)
{
    EK_LIST(const ek_answer *) losers = {0};

    EK_EACH (offer, offers)
        if (offer->solver != step->solution.solver)
            EK_PUSH(arena, &losers,
                    EK_PUBLIC(arena, ek_answer, .solver = offer->solver->id,
                              .refusal = explain_loss(arena, offer, step)));
    EK_EACH (exclusion, &code->excluded)
        if (exclusion->anchor == step->kernel->anchor)
            EK_PUSH(arena, &losers,
                    EK_PUBLIC(arena, ek_answer, .solver = exclusion->solver->id,
                              .refusal = ek_arena_format(
                                  arena, "as %s: %s",
                                  ek_pin_text(arena, exclusion->solver, &exclusion->params),
                                  exclusion->reason)));
    EK_PUSH(arena, &losers, NULL);
    return losers.items;
}

static int compare_estimates(const void *a, const void *b)
{
    const ek_answer *x = *(const ek_answer *const *)a, *y = *(const ek_answer *const *)b;

    if (x->estimated_us != y->estimated_us)
        return x->estimated_us < y->estimated_us ? -1 : 1;
    return strcmp(x->solver, y->solver);
}

static const ek_answer *const *describe_offers(ek_arena *arena, const ek_offers *offers,
                                               size_t first)
{
    const ek_answer **list = EK_NEW(arena, const ek_answer *, offers->count + 1);
    size_t count = 0;

    EK_EACH (offer, offers)
        if (!offer->refusal)
            list[count++] = ek_solution_describe(arena, &offer->best);
    qsort((void *)list, count, sizeof(const ek_answer *), compare_estimates);
    if (first && first < count)
        list[first] = NULL;
    return list;
}

static const char *describe_launch(ek_arena *arena, const ek_stage *stage, bool on_gpu)
{
    ek_text text = {.arena = arena};

    if (stage->name)
        ek_text_format(&text, "%s: ", stage->name);
    ek_text_put(&text, on_gpu ? "grid [" : "useful threads ");
    for (int axis = 0; axis < (on_gpu ? 3 : 1); axis++)
        ek_text_format(&text, "%s%s", axis ? ", " : "",
                       stage->grid[axis] ? ek_size_text(arena->cx, stage->grid[axis]) : "1");
    if (on_gpu)
        ek_text_format(&text, "], block %d", stage->block);
    return ek_text_get(&text);
}

/* A plan for another range of sizes says when it runs, and what it is. */
static const char *describe_variant(ek_arena *arena, const ek_step *step, const char *launch)
{
    if (!step->variant)
        return launch;
    return ek_arena_format(arena, "if %s, as %s: %s", ek_expr_text(arena->cx, step->when, NULL),
                           ek_pin_text(arena, step->solution.solver, &step->solution.params),
                           launch);
}

static void describe_launches(ek_arena *arena, const ek_code *code, size_t number,
                              ek_kernel_info *info)
{
    bool on_gpu = code->plan->target->machine != EK_MACHINE_CPU;
    EK_LIST(const char *) launches = {0};

    EK_EACH_VARIANT (step, &code->plan->steps.items[number])
        for (int stage = 0; stage < step->solution.stage_count; stage++) {
            const ek_function *f =
                &code->functions.items[code->function_of[number][step->variant][stage]];
            const char *launch = describe_launch(arena, &step->solution.stages[stage], on_gpu);

            EK_PUSH(arena, &launches, describe_variant(arena, step, launch));
            info->vgprs = EK_MAX(info->vgprs, f->vgprs);
            info->sgprs = EK_MAX(info->sgprs, f->sgprs);
            info->lds_bytes = EK_MAX(info->lds_bytes, f->lds_bytes);
            info->scratch_bytes = EK_MAX(info->scratch_bytes, f->scratch_bytes);
        }
    EK_PUSH(arena, &launches, NULL);
    info->launches = launches.items;
}

static const ek_kernel_info *describe_kernel(ek_arena *arena, const ek_code *code, size_t number,
                                             const ek_controls *controls)
{
    const ek_step *step = &code->plan->steps.items[number];
    ek_offers offers = ek_solvers_ask(&arena->cx->scratch, step->kernel, code->plan->target,
                                      &code->excluded, controls);
    ek_kernel_info *info = EK_PUBLIC(arena, ek_kernel_info, .name = step->kernel->name,
                                     .answer = ek_solution_describe(arena, &step->solution),
                                     .source = ek_choice_source_name(step->source),
                                     .rejected = describe_losers(arena, code, step, &offers),
                                     .applicable = describe_offers(arena, &offers, controls->first),
                                     .problem = ek_problem_of(arena, step->kernel).key);

    describe_statements(arena, step->kernel, info);
    describe_launches(arena, code, number, info);
    info->stream = code->plan->concurrency.turns[number].stream;
    return info;
}

const ek_explanation *ek_code_explain(ek_arena *arena, const ek_code *code,
                                      const ek_controls *controls)
{
    const ek_plan *plan = code->plan;
    const ek_kernel_info **kernels = EK_NEW(arena, const ek_kernel_info *, plan->steps.count + 1);

    for (size_t i = 0; i < plan->steps.count; i++)
        kernels[i] = describe_kernel(arena, code, i, controls);
    return EK_PUBLIC(arena, ek_explanation, .target = plan->target->name,
                     .on_gpu = plan->target->machine != EK_MACHINE_CPU,
                     .workspace_bytes = plan->arena_bytes->range.high, .kernels = kernels);
}
