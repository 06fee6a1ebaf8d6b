/* Asks solvers for their best solutions, and notes and reads back the choice. */
#include "passes/solvers/select.h"

#include <inttypes.h>
#include <string.h>

#include "ir/types/name.h"
#include "passes/solvers/collective.h"

static const char *const source_names[] = {[EK_FROM_MODEL] = "model",
                                           [EK_FROM_PIN] = "pin",
                                           [EK_FROM_DATABASE] = "db",
                                           [EK_FROM_SEARCH] = "search"};

const char *ek_choice_source_name(ek_choice_source source)
{
    return source_names[source];
}

int64_t ek_solution_workspace(const ek_solution *solution)
{
    return solution->workspace ? solution->workspace->range.high : 0;
}

const char *ek_params_text(ek_arena *arena, const ek_solver *solver, const ek_params *params)
{
    ek_text text = {.arena = arena};

    for (int i = 0; i < ek_solver_param_count(solver); i++)
        ek_text_format(&text, "%s%s=%" PRId64, i ? ", " : "", solver->param_names[i],
                       params->values[i]);
    return ek_text_get(&text);
}

const char *ek_pin_text(ek_arena *arena, const ek_solver *solver, const ek_params *params)
{
    const char *values = ek_params_text(arena, solver, params);
    ek_text pin = {.arena = arena};

    ek_text_put(&pin, "@solver(");
    ek_string_print(&pin, solver->id);
    ek_text_format(&pin, "%s%s)", *values ? ", " : "", values);
    return ek_text_get(&pin);
}

static const char *find_exclusion(const ek_kernel *k, const ek_solution *s,
                                  const ek_exclusions *excluded)
{
    for (size_t i = 0; excluded && i < excluded->count; i++) {
        const ek_exclusion *x = &excluded->items[i];
        if (x->anchor == k->anchor && x->solver == s->solver &&
            memcmp(&x->params, &s->params, sizeof s->params) == 0)
            return x->reason;
    }
    return NULL;
}

bool ek_packing_equal(const ek_packing *a, const ek_packing *b)
{
    return a->panel == b->panel &&
           (!a->panel || (a->depth == b->depth && a->dtype == b->dtype && a->word == b->word &&
                          a->winograd == b->winograd));
}

/* Each solver is as likely to win as another, however large its space, and anew at each size. */
static double scrambled_us(const ek_kernel *k, const ek_solution *s, uint64_t seed)
{
    enum { RANGE = 1000 };
    uint64_t of_solver = ek_hash_mix(seed, ek_hash_string(s->solver->id) ^ k->rows.points->hash);
    uint64_t of_params = of_solver;

    for (int i = 0; i < EK_MAX_PARAMS; i++)
        of_params = ek_hash_mix(of_params, (uint64_t)s->params.values[i]);
    return (double)(RANGE * (1 + of_solver % RANGE) + of_params % RANGE);
}

const char *ek_solution_plan(const ek_kernel *k, const ek_target *t, const ek_request *request,
                             ek_solution *s)
{
    const ek_controls *controls = request->controls;

    for (int i = 0; i < EK_MAX_PARAMS; i++)
        if (request->fixed >> i & 1)
            s->params.values[i] = request->params.values[i];

    const char *refusal = find_exclusion(k, s, request->excluded);
    if (!refusal)
        refusal = s->solver->plan(k->unpacked, t, s);
    if (!refusal && ((request->lhs && !ek_packing_equal(request->lhs, &s->lhs)) ||
                     (request->rhs && !ek_packing_equal(request->rhs, &s->rhs))))
        refusal = "it packs the weight in another way";
    if (!refusal && controls && controls->caps_workspace &&
        (uint64_t)ek_solution_workspace(s) > controls->max_workspace)
        refusal = ek_arena_format(
            &k->m->cx->scratch, "it needs %" PRId64 " bytes of workspace, past the cap of %" PRIu64,
            ek_solution_workspace(s), controls->max_workspace);
    if (controls && controls->scramble)
        s->estimated_us = scrambled_us(k, s, controls->scramble);
    return refusal;
}

static const char *refuse_kernel(const ek_kernel *k, const ek_target *t, const ek_request *request)
{
    bool dynamic = k->dims.count || (request->controls && request->controls->dynamic_only);

    if (ek_is_collective(k->anchor))
        return "it is a collective, which MPI or RCCL computes";
    if (dynamic && request->solver->needs_fixed_sizes)
        return "it cannot take sizes at run time";
    return request->solver->refuse(k->unpacked, t);
}

ek_offer ek_solver_ask(const ek_kernel *k, const ek_target *t, const ek_request *request)
{
    const ek_solver *solver = request->solver;
    ek_offer offer = {.solver = solver, .refusal = refuse_kernel(k, t, request)};
    ek_space space = {0};

    if (offer.refusal)
        return offer;

    ek_arena *scratch = &k->m->cx->scratch, mark = ek_arena_mark(scratch);
    if (__builtin_popcount(request->fixed) < ek_solver_param_count(solver))
        space = ek_solver_space(solver, k->unpacked, t, scratch);
    if (space.count == 0)
        EK_PUSH(scratch, &space, request->params);

    EK_EACH (params, &space) {
        ek_solution s = {.solver = solver, .params = *params};
        const char *refusal = ek_solution_plan(k, t, request, &s);
        if (!refusal && (!offer.best.solver || s.estimated_us < offer.best.estimated_us))
            offer.best = s;
        if (!offer.refusal)
            offer.refusal = refusal;
    }
    /* A refusal's words may lie in the scratch arena. */
    offer.refusal = offer.best.solver ? NULL : ek_arena_format(&k->m->arena, "%s", offer.refusal);
    ek_arena_rewind(scratch, mark);
    return offer;
}

static bool is_listed(const ek_controls *controls, const ek_solver *solver)
{
    EK_EACH (listed, &controls->only)
        if (*listed == solver)
            return true;
    return false;
}

/* A list that names no solver for this kernel leaves it all the others. */
static void keep_listed(const ek_controls *controls, ek_offers *offers)
{
    bool served = false;

    EK_EACH (offer, offers)
        served |= !offer->refusal && is_listed(controls, offer->solver);
    EK_EACH (offer, offers)
        if (served && !offer->refusal && !is_listed(controls, offer->solver))
            *offer = (ek_offer){offer->solver, .refusal = "not among the solvers asked for"};
}

/* The generic solver's estimate is the roughest, so it must win by a wide margin. */
static double handicapped_us(const ek_solution *s)
{
    return s->solver == &ek_solver_generic ? 2 * s->estimated_us : s->estimated_us;
}

const ek_solution *ek_offers_best(const ek_offers *offers)
{
    const ek_solution *best = NULL;

    EK_EACH (offer, offers)
        if (!offer->refusal && (!best || handicapped_us(&offer->best) < handicapped_us(best)))
            best = &offer->best;
    return best;
}

ek_offers ek_solvers_ask(ek_arena *arena, const ek_kernel *k, const ek_target *t,
                         const ek_exclusions *excluded, const ek_controls *controls)
{
    ek_offers offers = {0};

    for (size_t i = 0; !ek_is_collective(k->anchor) && ek_solver_at(k->m->cx, i); i++) {
        ek_request request = {
            .solver = ek_solver_at(k->m->cx, i), .excluded = excluded, .controls = controls};
        EK_PUSH(arena, &offers, ek_solver_ask(k, t, &request));
    }
    if (controls)
        keep_listed(controls, &offers);
    return offers;
}

static ek_status refuse_solver_name(ek_context *cx, const ek_annotation *note, const char *id)
{
    ek_text known = {.arena = &cx->scratch};

    if (!id)
        return ek_error(cx, note->loc, "'@%s' needs a solver's name first, in quotes", note->name);
    for (size_t i = 0; ek_solver_at(cx, i); i++)
        ek_text_format(&known, "%s%s", i ? ", " : "", ek_solver_at(cx, i)->id);
    return ek_error(cx, note->loc, "there is no solver '%s'; choose from %s", id,
                    ek_text_get(&known));
}

static ek_status read_param(ek_context *cx, const ek_annotation *note, const ek_attr *value,
                            ek_request *request)
{
    const ek_solver *solver = request->solver;
    ek_text known = {.arena = &cx->scratch};

    if (!value->key)
        return ek_error(cx, note->loc, "a solver's parameters are written as 'name=value'");
    for (int i = 0; i < ek_solver_param_count(solver); i++) {
        ek_text_format(&known, "%s%s", i ? ", " : "", solver->param_names[i]);
        if (strcmp(solver->param_names[i], value->key) != 0)
            continue;
        request->fixed |= 1U << i;
        if (!ek_attr_as_int(value, &request->params.values[i]))
            return ek_error(cx, note->loc, "the parameter '%s' must be a constant integer",
                            value->key);
        return EK_OK;
    }
    return ek_error(cx, note->loc, "the solver '%s' has no parameter '%s'; it has %s", solver->id,
                    value->key, known.length ? ek_text_get(&known) : "none");
}

ek_status ek_solution_of_note(const ek_kernel *k, const ek_target *t, const ek_annotation *note,
                              const ek_controls *controls, ek_solution *solution)
{
    ek_context *cx = k->m->cx;
    const char *id = note->values.count ? ek_attr_as_string(note->values.items) : NULL;
    ek_request request = {.solver = id ? ek_solver_find(cx, id) : NULL, .controls = controls};

    if (!request.solver)
        return refuse_solver_name(cx, note, id);
    for (size_t i = 1; i < note->values.count; i++)
        EK_TRY(read_param(cx, note, &note->values.items[i], &request));

    ek_offer offer = ek_solver_ask(k, t, &request);
    if (offer.refusal)
        return ek_error(cx, note->loc, "the solver '%s' cannot compute '%s' on %s: %s", id, k->name,
                        t->name, offer.refusal);
    *solution = offer.best;
    return EK_OK;
}

size_t ek_solution_attrs(ek_module *m, const ek_solution *solution, ek_attr *values)
{
    const ek_solver *solver = solution->solver;
    int count = ek_solver_param_count(solver);

    values[0] = ek_attr_of_string(m, solver->id);
    for (int i = 0; i < count; i++)
        values[1 + i] =
            ek_attr_keyed(solver->param_names[i], ek_attr_of_int(m, solution->params.values[i]));
    return 1 + (size_t)count;
}

void ek_choice_note(const ek_kernel *k, const ek_solution *solution, ek_choice_source source)
{
    ek_attr values[1 + EK_MAX_PARAMS], origin = ek_attr_of_string(k->m, source_names[source]);
    size_t count = ek_solution_attrs(k->m, solution, values);

    ek_notes_set(k->m, &k->anchor->notes, "plan", values, count)->loc = k->anchor->loc;
    ek_notes_set(k->m, &k->anchor->notes, "source", &origin, 1);
}

ek_status ek_choice_read(const ek_kernel *k, const ek_target *t, ek_solution *solution,
                         ek_choice_source *source)
{
    const ek_annotation *note = ek_notes_find(k->anchor->notes, "plan");
    const char *origin = ek_attr_as_string(ek_notes_first(k->anchor->notes, "source"));

    *source = EK_FROM_MODEL;
    if (ek_is_collective(k->anchor)) {
        *solution = ek_collective_solution(k, t);
        return EK_OK;
    }
    if (!note)
        return ek_error(k->m->cx, k->anchor->loc, "'%s' lacks its '@plan' note", k->name);
    for (size_t i = 0; origin && i < EK_COUNT(source_names); i++)
        if (strcmp(origin, source_names[i]) == 0)
            *source = (ek_choice_source)i;
    return ek_solution_of_note(k, t, note, NULL, solution);
}
