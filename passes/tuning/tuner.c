/* Decides which kernels are looked up and which are searched, and shares out the budget. */
#include "passes/tuning/tuner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "passes/tuning/attempt.h"
#include "passes/tuning/search.h"
#include "passes/tuning/shelf.h"

enum { USUAL_BUDGET_SECONDS = 30 };

/* A problem that awaits its search. */
typedef struct job {
    ek_search search;
    ek_bench *bench;
    const ek_choice *choice;
    ek_record record;
    ek_solution *winner;
    double weight;
} job;

typedef struct session {
    ek_graph *graph;
    const ek_pass_options *options;
    ek_tuner *tuner;
    ek_bench *bench;
    EK_LIST(job) jobs;
} session;

bool ek_tuner_is_news(ek_tuner *tuner, const char *text)
{
    if (!tuner)
        return true;
    if (ek_names_find(&tuner->said, text))
        return false;
    ek_names_put(tuner->arena, &tuner->said, ek_arena_format(tuner->arena, "%s", text), tuner);
    return true;
}

void ek_tuner_report_progress(const ek_tuner *tuner, size_t tried)
{
    char activity[2 * sizeof tuner->activity];

    (void)snprintf(activity, sizeof activity, "%s, candidate %zu", tuner->activity, tried + 1);
    if (tuner->progress)
        tuner->progress(activity, 0, 0, tuner->progress_user);
}

typedef struct opened {
    ek_bench *bench;
    const char *fault;
} opened;

static ek_status open_bench(void *bench)
{
    return ((ek_bench *)bench)->open(bench);
}

ek_bench *ek_tuner_open_bench(ek_tuner *tuner, const ek_target *target, const char **why)
{
    opened *o = ek_pointers_find(&tuner->benches, target);

    if (!o) {
        o = EK_NEW(tuner->arena, opened, 1);
        o->bench = tuner->bench_for ? tuner->bench_for(target, tuner->bench_user) : NULL;

        const char *fault = o->bench ? ek_attempt(tuner->arena->cx, open_bench, o->bench)
                                     : "running passes alone compiles no kernel";
        o->fault = fault ? ek_arena_format(tuner->arena, "%s", fault) : NULL;
        ek_pointers_put(tuner->arena, &tuner->benches, target, o);
    }
    *why = o->fault;
    return o->fault ? NULL : o->bench;
}

static void tell(const session *r, const ek_choice *choice, const char *outcome,
                 const ek_search *won)
{
    const ek_search *s = won ? won : &(ek_search){0};
    ek_arena *scratch = &r->graph->m->cx->scratch;
    ek_tuned_kernel report = {
        .size = sizeof report,
        .graph = r->graph->name,
        .name = choice->kernel->name,
        .problem = choice->problem.key,
        .summary = choice->problem.summary,
        .outcome = outcome,
        .pin = won ? ek_pin_text(scratch, s->winner.solver, &s->winner.params) : NULL,
        .tried = s->tried,
        .wrong = s->wrong,
        .model_us = s->model_us,
        .best_us = s->best_us,
    };

    if (r->tuner->listener &&
        ek_tuner_is_news(r->tuner, ek_arena_format(scratch, "%s %s", report.problem, outcome)))
        r->tuner->listener(&report, r->tuner->listener_user);
}

/* Where the winner for an open choice will be, or NULL if a record has settled it. */
static const ek_solution *plan_search(session *r, ek_choice *choice)
{
    const ek_controls *controls = r->options->controls;
    ek_arena *arena = r->tuner->arena;
    job j = {.search = {r->graph, choice->kernel, r->options, .offers = &choice->offers},
             .bench = r->bench,
             .choice = choice,
             .record = ek_record_for(r->options, choice)};

    j.record.device = r->bench->device;

    const char *contest = ek_record_contest(arena, &j.record);
    j.winner = ek_names_find(&r->tuner->searched, contest);
    if (j.winner)
        return j.winner;
    if (!controls->retune && ek_shelves_consult(r->options, choice, &j.record)) {
        tell(r, choice, "recorded", NULL);
        return NULL;
    }
    j.winner = EK_NEW(arena, ek_solution, 1);
    j.weight = ek_offers_best(&choice->offers)->estimated_us;
    ek_names_put(arena, &r->tuner->searched, contest, j.winner);
    if (controls->shards &&
        strtoull(j.record.problem, NULL, 16) % controls->shards != controls->shard)
        tell(r, choice, "other shard", NULL);
    else if (!ek_search_has_choice(&j.search))
        tell(r, choice, "one plan", NULL);
    else
        EK_PUSH(&arena->cx->scratch, &r->jobs, j);
    return j.winner;
}

static ek_status run_search(void *user)
{
    job *j = user;

    return ek_search_run(&j->search, j->bench);
}

static void run_job(const session *r, job *j)
{
    const ek_kernel *k = j->choice->kernel;
    const char *fault = ek_attempt(k->m->cx, run_search, j);

    if (fault) {
        ek_warning(k->m->cx, k->anchor->loc, "the search for '%s' failed: %s", k->name, fault);
        tell(r, j->choice, "failed", NULL);
        return;
    }

    /* A record of the model's choice alone would only keep a later search away. */
    if (j->search.cut_short && j->search.tried < 2) {
        tell(r, j->choice, "out of time", NULL);
        return;
    }
    *j->winner = j->search.winner;
    j->record.solver = j->winner->solver->id;
    j->record.params = ek_params_text(&k->m->cx->scratch, j->winner->solver, &j->winner->params);
    j->record.measured_us = j->search.best_us;
    ek_shelves_store(r->options, &j->record, r->options->controls->retune);
    tell(r, j->choice, "tuned", &j->search);
}

static int compare_heaviest_first(const void *a, const void *b)
{
    const job *x = a, *y = b;

    if (x->weight != y->weight)
        return x->weight < y->weight ? 1 : -1;
    return (x->choice > y->choice) - (x->choice < y->choice);
}

/* The graphs that are still to come get equal shares of what is left. */
static double graph_deadline(const session *r, double now)
{
    ek_tuner *tuner = r->tuner;
    double budget = r->options->controls->budget;
    size_t graphs = r->graph->m->graphs.count;

    if (!tuner->deadline)
        tuner->deadline = now + (budget ? budget : USUAL_BUDGET_SECONDS);
    graphs = graphs > tuner->graphs_searched ? graphs - tuner->graphs_searched : 1;
    return now + (tuner->deadline - now) / (double)graphs;
}

/* Half of the time is shared equally, and half by estimate. What one leaves goes to the rest. */
static void run_jobs(session *r)
{
    const ek_controls *controls = r->options->controls;
    double deadline = graph_deadline(r, r->bench->seconds_now(r->bench));

    r->tuner->graphs_searched++;
    if (r->jobs.count)
        qsort(r->jobs.items, r->jobs.count, sizeof(job), compare_heaviest_first);
    for (size_t i = 0; i < r->jobs.count; i++) {
        job *j = &r->jobs.items[i];
        double now = r->bench->seconds_now(r->bench);

        if (now >= r->tuner->deadline || (controls->stop && controls->stop(controls->stop_user))) {
            tell(r, j->choice, "out of time", NULL);
            continue;
        }

        double weight_left = 0;
        for (size_t later = i; later < r->jobs.count; later++)
            weight_left += r->jobs.items[later].weight;

        double share = (j->weight / weight_left + 1 / (double)(r->jobs.count - i)) / 2;
        j->search.last_deadline = r->tuner->deadline;
        j->search.deadline = now + share * (deadline - now);
        (void)snprintf(r->tuner->activity, sizeof r->tuner->activity, "tuning kernel %zu of %zu",
                       i + 1, r->jobs.count);
        ek_tuner_report_progress(r->tuner, 0);
        run_job(r, j);
    }
}

static void search_all(session *r, ek_choice *choices, size_t count)
{
    ek_context *cx = r->graph->m->cx;
    const ek_solution **winners = EK_NEW(&cx->scratch, const ek_solution *, count);
    const char *why;

    r->bench = ek_tuner_open_bench(r->tuner, r->options->target, &why);
    if (!r->bench) {
        if (ek_tuner_is_news(r->tuner, why))
            ek_warning(cx, EK_NOWHERE, "nothing is searched: %s", why);
        return;
    }
    for (size_t i = 0; i < count; i++)
        if (choices[i].solution.solver)
            tell(r, &choices[i], "pinned", NULL);
        else
            winners[i] = plan_search(r, &choices[i]);
    run_jobs(r);
    for (size_t i = 0; i < count; i++)
        if (winners[i] && winners[i]->solver) {
            ek_solution solution = {winners[i]->solver, .params = winners[i]->params};
            ek_request request = {solution.solver, .excluded = r->options->excluded};

            if (ek_solution_plan(choices[i].kernel, r->options->target, &request, &solution))
                continue;
            choices[i].solution = solution;
            choices[i].source = EK_FROM_SEARCH;
        }
}

void ek_tuner_choose(ek_graph *g, const ek_pass_options *options, ek_choice *choices, size_t count)
{
    const ek_controls *controls = options->controls;
    session r = {g, options, .tuner = options->tuner};

    ek_shelves_load(r.tuner, controls);
    if (controls->clean)
        ek_shelves_clean(options, choices, count);
    if (controls->search || controls->retune)
        search_all(&r, choices, count);
    for (size_t i = 0; i < count; i++)
        if (!choices[i].solution.solver)
            ek_shelves_consult(options, &choices[i], NULL);
}
