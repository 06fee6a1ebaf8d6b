/*
 * A best-first search. It starts from the solvers' own spaces, in the model's order, and each
 * candidate that does well adds its neighbours: the same with one parameter a step away.
 */
#include "passes/tuning/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "passes/tuning/tuner.h"

enum {
    FEWEST_CANDIDATES = 4,
    USUAL_CANDIDATES = 100,
    HOPELESS = 20,        /* times the model's best estimate: never compiled */
    SLOW = 3,             /* times the best time: dropped after one run */
    SMALL_PARAMETER = 16, /* up to here, a step of one matters */
    FINALISTS = 3,
    FINAL_ROUNDS = 8,
    RUNS_PER_TURN = 5 /* of a long kernel, so that some run meets no interruption */
};

#define SAMPLE_SECONDS 0.004
#define SEARCH_SHARE 0.85    /* of the time; the finalists get the rest */
#define REFERENCE_SHARE 0.25 /* of the time, that the generic solver may be expected to take */
#define STEP_DOUBT 1.05      /* each step from the solvers' own proposals */
#define IDLE_STEP_DOUBT 1.5  /* a step that changes no estimate mostly changes nothing */
#define CLEAR_WIN 0.99       /* less than this, and the model's choice stays */

typedef EK_LIST(ek_candidate *) candidates;

typedef struct searcher {
    ek_search *search;
    ek_bench *bench;
    ek_arena *arena;
    candidates pool; /* the model's choice is first */
    ek_table known, identities;
    ek_candidate *best;
    bool has_generic_reference, disputed;
} searcher;

static ek_candidate *propose(searcher *s, const ek_solver *solver, const ek_params *params)
{
    const ek_pass_options *options = s->search->options;
    ek_request request = {solver, .excluded = options->excluded, .controls = options->controls};
    const char *pin = ek_pin_text(s->arena, solver, params);
    ek_candidate c = {.solution = {.solver = solver, .params = *params}};

    if (ek_names_find(&s->known, pin))
        return NULL;
    ek_names_put(s->arena, &s->known, pin, pin);
    if (ek_solution_plan(s->search->kernel, options->target, &request, &c.solution) ||
        (s->pool.count &&
         c.solution.estimated_us > HOPELESS * s->pool.items[0]->solution.estimated_us))
        return NULL;
    c.promise = c.solution.estimated_us;
    EK_PUSH(s->arena, &s->pool, EK_COPY(s->arena, &c, 1));
    return s->pool.items[s->pool.count - 1];
}

static void propose_spaces(searcher *s)
{
    const ek_search *search = s->search;
    const ek_solution *modelled = ek_offers_best(search->offers);

    propose(s, modelled->solver, &modelled->params);
    EK_EACH (offer, search->offers) {
        if (offer->refusal)
            continue;

        ek_space space = ek_solver_space(offer->solver, search->kernel->unpacked,
                                         search->options->target, s->arena);
        EK_EACH (params, &space)
            propose(s, offer->solver, params);
    }
}

/* `worth` is the origin's time, on the scale of the estimates. */
static void propose_neighbours(searcher *s, const ek_solution *origin, double worth)
{
    for (int i = 0; i < ek_solver_param_count(origin->solver); i++) {
        int64_t value = origin->params.values[i], step = value <= SMALL_PARAMETER;
        int64_t values[] = {value / 2, EK_MIN(value, INT32_MAX) * 2, value - step, value + step};

        for (size_t n = 0; n < EK_COUNT(values); n++) {
            ek_params params = origin->params;

            params.values[i] = values[n];

            ek_candidate *c = propose(s, origin->solver, &params);
            if (c)
                c->promise *= worth / origin->estimated_us *
                              (c->promise == origin->estimated_us ? IDLE_STEP_DOUBT : STEP_DOUBT);
        }
    }
}

bool ek_search_has_choice(const ek_search *search)
{
    searcher s = {(ek_search *)search, .arena = &search->kernel->m->cx->scratch};

    propose_spaces(&s);
    propose_neighbours(&s, &s.pool.items[0]->solution, 1);
    return s.pool.count > 1;
}

static double seconds_until(const searcher *s, double deadline)
{
    const ek_controls *controls = s->search->options->controls;

    if (controls->stop && controls->stop(controls->stop_user))
        return 0;
    return deadline - s->bench->seconds_now(s->bench);
}

/* A small budget tunes a few kernels, and leaves the rest for another run. */
static double seconds_left(const searcher *s)
{
    const ek_search *search = s->search;

    return seconds_until(s, search->tried < FEWEST_CANDIDATES ? search->last_deadline
                                                              : search->deadline);
}

/* Of the candidates in a state, the one with the lowest figure; it is marked as dropped. */
static ek_candidate *take_lowest(const searcher *s, unsigned state)
{
    ek_candidate *lowest = NULL;

    EK_EACH (item, &s->pool) {
        ek_candidate *c = *item;

        if (c->state == state &&
            (!lowest || (state == EK_TIMED ? c->measured_us < lowest->measured_us
                                           : c->promise < lowest->promise)))
            lowest = c;
    }
    if (lowest)
        lowest->state = EK_DROPPED;
    return lowest;
}

static void reject(searcher *s, ek_candidate *c, const char *difference)
{
    const ek_kernel *k = s->search->kernel;

    c->state = EK_WRONG;
    s->search->wrong++;
    s->disputed = !s->has_generic_reference;
    if (!s->disputed)
        ek_warning(k->m->cx, k->anchor->loc, "%s computes '%s' wrongly, and is left out: %s",
                   ek_pin_text(s->arena, c->solution.solver, &c->solution.params), k->name,
                   difference);
}

/* A launch cannot be cut short, so none starts that is expected to pass the deadline. */
static bool fits_in_time(const searcher *s, const ek_candidate *c)
{
    const ek_candidate *first = s->pool.items[0];

    return c->promise / first->promise * first->measured_us * 1e-6 < seconds_left(s);
}

static ek_status try_candidate(searcher *s, ek_candidate *c)
{
    const ek_candidate *first = s->pool.items[0];
    const char *difference;

    if ((c->spills && c != first) || ek_names_find(&s->identities, c->identity))
        return EK_OK;
    ek_names_put(s->arena, &s->identities, c->identity, c);
    s->search->tried++;
    EK_TRY(s->bench->check(s->bench, c, &difference, &c->measured_us));
    if (difference) {
        reject(s, c, difference);
        return EK_OK;
    }

    /* A first run also pays for cold caches and pages, which matters only if it is short. */
    if (s->best && c->measured_us > fmax(SLOW * s->best->measured_us, SAMPLE_SECONDS * 1e6))
        return EK_OK;
    EK_TRY(s->bench->time(s->bench, c, SAMPLE_SECONDS, &c->measured_us));
    if (s->best && c->measured_us > SLOW * s->best->measured_us)
        return EK_OK;
    c->state = EK_TIMED;
    if (!s->best || c->measured_us < s->best->measured_us)
        s->best = c;
    propose_neighbours(s, &c->solution,
                       first->solution.estimated_us * c->measured_us / first->measured_us);
    return EK_OK;
}

/*
 * The generic solver's results are the right ones. Where it would eat the budget, the model's
 * choice stands in for it, for as long as every candidate agrees.
 */
static ek_status set_reference(searcher *s, bool insist)
{
    ek_candidate *generic = EK_NEW(s->arena, ek_candidate, 1), *first = take_lowest(s, EK_UNTRIED);
    ek_candidate *both[] = {first, generic};

    generic->solution.solver = &ek_solver_generic;
    ek_solver_generic.plan(s->search->kernel->unpacked, s->search->options->target,
                           &generic->solution);

    /* It is estimated for the target's nominal machine, and this one may have one core free. */
    double cores = s->search->options->target->cpu ? s->search->options->target->units : 1;
    s->has_generic_reference =
        insist || generic->solution.estimated_us * cores * 1e-6 <
                      REFERENCE_SHARE * seconds_until(s, s->search->deadline);
    EK_TRY(s->bench->compile(s->bench, both, 1 + (size_t)s->has_generic_reference));
    EK_TRY(s->bench->trust(s->bench, both[s->has_generic_reference]));
    return try_candidate(s, first);
}

static ek_status explore(searcher *s)
{
    const ek_controls *controls = s->search->options->controls;
    size_t limit = controls->first ? controls->first : USUAL_CANDIDATES;
    ek_candidate **batch = EK_NEW(s->arena, ek_candidate *, (size_t)s->bench->threads);
    double reserve = (1 - SEARCH_SHARE) * seconds_until(s, s->search->deadline), last_batch = 0;

    while (!s->disputed && seconds_left(s) > fmax(reserve + last_batch, 0)) {
        size_t room = EK_MIN((size_t)s->bench->threads, limit - s->search->tried), count = 0;
        double start = s->bench->seconds_now(s->bench);

        while (count < room && (batch[count] = take_lowest(s, EK_UNTRIED)))
            count++;
        if (!count)
            return EK_OK;
        ek_tuner_report_progress(s->search->options->tuner, s->search->tried);
        EK_TRY(s->bench->compile(s->bench, batch, count));
        last_batch = s->bench->seconds_now(s->bench) - start;
        for (size_t i = 0; i < count && !s->disputed; i++)
            if (fits_in_time(s, batch[i]))
                EK_TRY(try_candidate(s, batch[i]));
    }
    s->search->cut_short = s->search->tried < limit;
    return EK_OK;
}

/* The best of many noisy times flatters, so the leaders and the model's choice take turns anew. */
static ek_status hold_final(searcher *s)
{
    ek_candidate *first = s->pool.items[0], *finalists[1 + FINALISTS];
    bool first_is_right = first->state == EK_TIMED;
    size_t count = 0;

    if (first_is_right)
        finalists[count++] = first;
    first->state = EK_DROPPED;
    while (count < EK_COUNT(finalists) && (finalists[count] = take_lowest(s, EK_TIMED)))
        count++;

    double turn = fmin(fmax(SAMPLE_SECONDS, RUNS_PER_TURN * s->best->measured_us * 1e-6),
                       seconds_left(s) / (FINAL_ROUNDS * (1 + FINALISTS)));
    for (int round = 0; round < FINAL_ROUNDS && count > 1 && seconds_left(s) > 0; round++)
        for (size_t i = 0; i < count; i++) {
            double us;

            EK_TRY(s->bench->time(s->bench, finalists[i], turn, &us));
            finalists[i]->measured_us = round ? fmin(us, finalists[i]->measured_us) : us;
        }

    for (size_t i = 0; i < count; i++)
        if (finalists[i]->measured_us < s->best->measured_us)
            s->best = finalists[i];
    if (first_is_right && s->best->measured_us > CLEAR_WIN * first->measured_us)
        s->best = first;
    s->search->model_us = first_is_right ? first->measured_us : 0;
    s->search->best_us = s->best->measured_us;
    s->search->winner = s->best->solution;
    return EK_OK;
}

static ek_status search_once(searcher *s, bool insist_on_generic)
{
    const ek_kernel *k = s->search->kernel;

    s->search->tried = s->search->wrong = 0;
    s->search->cut_short = false;
    propose_spaces(s);
    EK_TRY(s->bench->start(s->bench, s->arena, s->search->graph, k));
    EK_TRY(set_reference(s, insist_on_generic));
    EK_TRY(explore(s));
    if (s->disputed)
        return EK_OK;
    if (!s->best)
        return ek_fail(k->m->cx, EK_INTERNAL, k->anchor->loc, "no candidate gave the right values");
    return hold_final(s);
}

ek_status ek_search_run(ek_search *search, ek_bench *bench)
{
    ek_arena *arena = ek_arena_child(&search->kernel->m->cx->scratch);

    for (bool insist = false;; insist = true) {
        searcher s = {search, bench, .arena = arena};
        ek_status status = search_once(&s, insist);

        ek_arena_release(arena);
        if (status != EK_OK || !s.disputed)
            return status;
    }
}
