/* Finds, ranks, validates, adds and removes the records of a kernel. */
#include "passes/tuning/shelf.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "passes/tuning/attempt.h"
#include "passes/tuning/database.h"

typedef struct entry {
    const ek_record *record;
    size_t file; /* among the databases */
} entry;

typedef EK_LIST(entry) shelf;

static bool same(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

typedef struct reading {
    ek_arena *arena;
    const char *path;
    ek_records records;
} reading;

static ek_status read_file(void *user)
{
    reading *r = user;

    return ek_database_read(r->arena, r->path, &r->records);
}

static void shelve(ek_tuner *tuner, const ek_record *record, size_t file)
{
    shelf *found = ek_names_find(&tuner->shelves, record->problem);

    if (!found) {
        found = EK_NEW(tuner->arena, shelf, 1);
        ek_names_put(tuner->arena, &tuner->shelves, record->problem, found);
    }
    EK_PUSH(tuner->arena, found, (entry){record, file});
}

void ek_shelves_load(ek_tuner *tuner, const ek_controls *controls)
{
    ek_context *cx = tuner->arena->cx;

    if (tuner->loaded || controls->no_database)
        return;
    tuner->loaded = true;
    for (size_t file = 0; file < controls->databases.count; file++) {
        reading r = {tuner->arena, .path = controls->databases.items[file]};

        if (file == 0 && is_absent(r.path))
            continue;

        const char *fault = ek_attempt(cx, read_file, &r);
        if (fault) {
            ek_warning(cx, EK_NOWHERE, "%s; going on without it", fault);
            tuner->unwritable |= file == 0;
            continue;
        }
        EK_EACH (record, &r.records)
            shelve(tuner, record, file);
    }
}

/* A winner among some candidates must not pass for the winner among all. */
static const char *describe_limits(ek_arena *arena, const ek_pass_options *options,
                                   const ek_choice *choice)
{
    const ek_controls *controls = options->controls;
    ek_text limits = {.arena = arena};

    if (controls->only.count || controls->dynamic_only) {
        ek_offers all = ek_solvers_ask(arena, choice->kernel, options->target, NULL, NULL);
        bool narrowed = false;

        for (size_t i = 0; i < all.count; i++)
            narrowed |= choice->offers.items[i].refusal && !all.items[i].refusal;
        EK_EACH (offer, &choice->offers)
            if (narrowed && !offer->refusal)
                ek_text_format(&limits, "%s%s", limits.length ? "," : "solver=", offer->solver->id);
    }
    if (controls->caps_workspace)
        ek_text_format(&limits, "%smax-workspace=%" PRIu64, limits.length ? " " : "",
                       controls->max_workspace);
    return ek_text_get(&limits);
}

ek_record ek_record_for(const ek_pass_options *options, const ek_choice *choice)
{
    return (ek_record){.size = sizeof(ek_record),
                       .problem = choice->problem.key,
                       .summary = choice->problem.summary,
                       .target = options->target->name,
                       .limits = describe_limits(options->tuner->arena, options, choice)};
}

/* The device here, but only if it would tell records apart, since opening a GPU takes time. */
static const char *deciding_device(const ek_pass_options *options, const shelf *found)
{
    const char *why;

    EK_EACH (e, found)
        if (!same(e->record->device, found->items[0].record->device)) {
            const ek_bench *bench = ek_tuner_open_bench(options->tuner, options->target, &why);

            return bench ? bench->device : "";
        }
    return "";
}

static bool comes_before(ek_context *cx, const ek_record *wanted, const entry *pair[2])
{
    double ranks[2][5];

    for (int side = 0; side < 2; side++) {
        const ek_record *r = pair[side]->record;
        const ek_solver *solver = ek_solver_find(cx, r->solver);
        double rank[] = {!same(r->device, wanted->device), (double)pair[side]->file,
                         !same(r->limits, wanted->limits), solver && !same(solver->id, r->solver),
                         r->measured_us};

        memcpy(ranks[side], rank, sizeof rank);
    }
    for (size_t i = 0; i < EK_COUNT(ranks[0]); i++)
        if (ranks[0][i] != ranks[1][i])
            return ranks[0][i] < ranks[1][i];
    return false;
}

static entry take_first(ek_context *cx, const ek_record *wanted, shelf *entries)
{
    entry *first = entries->items;

    EK_EACH (e, entries)
        if (comes_before(cx, wanted, (const entry *[]){e, first}))
            first = e;

    entry taken = *first;
    *first = entries->items[--entries->count];
    return taken;
}

/* The model has a plan with exactly these parameters, or the reason why not. */
static const char *replan(const ek_pass_options *options, const ek_kernel *k,
                          const ek_controls *controls, ek_solution *solution)
{
    ek_request request = {
        solution->solver, .fixed = EK_INDEX_BIT(ek_solver_param_count(solution->solver)) - 1,
        .params = solution->params, .excluded = options->excluded, .controls = controls};
    ek_offer offer = ek_solver_ask(k, options->target, &request);

    if (!offer.refusal)
        *solution = offer.best;
    return offer.refusal;
}

/* A record that only the controls rule out is not at fault, and gets no warning. */
static bool use_record(const ek_pass_options *options, entry e, ek_choice *choice)
{
    const ek_kernel *k = choice->kernel;
    ek_context *cx = k->m->cx;
    const char *path = options->controls->databases.items[e.file];
    ek_solution solution;
    const char *fault = ek_record_resolve(cx, e.record, &solution);

    if (!fault)
        fault = replan(options, k, NULL, &solution);
    if (fault && ek_tuner_is_news(options->tuner, ek_arena_format(&cx->scratch, "%s %s %s", path,
                                                                  e.record->problem, fault)))
        ek_warning(cx, k->anchor->loc, "the record for '%s' in '%s' cannot be used: %s", k->name,
                   path, fault);
    if (fault || replan(options, k, options->controls, &solution))
        return false;
    EK_EACH (offer, &choice->offers)
        if (offer->solver == solution.solver && offer->refusal)
            return false;
    choice->solution = solution;
    choice->source = EK_FROM_DATABASE;
    return true;
}

const ek_record *ek_shelves_consult(const ek_pass_options *options, ek_choice *choice,
                                    const ek_record *searched_as)
{
    ek_context *cx = choice->kernel->m->cx;
    const shelf *found = ek_names_find(&options->tuner->shelves, choice->problem.key);
    shelf fitting = {0};

    if (!found)
        return NULL;

    ek_record wanted = searched_as ? *searched_as : ek_record_for(options, choice);
    EK_EACH (e, found) {
        const ek_record *r = e->record;
        bool competes =
            same(r->limits, wanted.limits) && (!searched_as || same(r->device, wanted.device));

        if (same(r->target, wanted.target) && (competes || (!searched_as && !*r->limits)))
            EK_PUSH(&cx->scratch, &fitting, *e);
    }
    if (!searched_as)
        wanted.device = deciding_device(options, &fitting);
    while (fitting.count) {
        entry e = take_first(cx, &wanted, &fitting);

        if (use_record(options, e, choice))
            return e.record;
    }
    return NULL;
}

/* A change to the first database. */
typedef struct change {
    ek_context *cx;
    const char *path;
    const ek_record *added; /* may be NULL */
    bool removes;           /* its rivals, and the target's records for these problems */
    const char *target;
    ek_table problems;
} change;

static void edit(ek_arena *arena, ek_records *records, size_t damaged, void *user)
{
    const change *c = user;
    const char *contest = c->added ? ek_record_contest(arena, c->added) : "";
    size_t kept = 0;

    (void)damaged;
    EK_EACH (r, records)
        if (!same(ek_record_contest(arena, r), contest) &&
            !(ek_names_find(&c->problems, r->problem) && same(r->target, c->target)))
            records->items[kept++] = *r;
    records->count = kept;
    if (c->added)
        EK_PUSH(arena, records, *c->added);
}

static ek_status write_change(void *user)
{
    const change *c = user;

    return c->removes ? ek_database_rewrite(c->cx, c->path, edit, user)
                      : ek_database_append(c->cx, c->path, c->added);
}

static void apply(const ek_pass_options *options, change *c)
{
    ek_tuner *tuner = options->tuner;

    if (options->controls->no_database || !options->controls->databases.count)
        return;
    c->cx = tuner->arena->cx;
    c->path = options->controls->databases.items[0];

    const char *fault = tuner->unwritable ? NULL : ek_attempt(c->cx, write_change, c);
    if (fault)
        ek_warning(c->cx, EK_NOWHERE, "%s; going on without changing it", fault);
    tuner->unwritable |= fault != NULL;
    tuner->lost_records |= tuner->unwritable;
}

static bool has_rival(ek_tuner *tuner, const ek_record *record)
{
    ek_arena *scratch = &tuner->arena->cx->scratch;
    const shelf *found = ek_names_find(&tuner->shelves, record->problem);

    if (found)
        EK_EACH (e, found)
            if (e->file == 0 &&
                same(ek_record_contest(scratch, e->record), ek_record_contest(scratch, record)))
                return true;
    return false;
}

void ek_shelves_store(const ek_pass_options *options, const ek_record *record, bool replace)
{
    change c = {.added = record, .removes = replace};

    apply(options, &c);

    /*
     * Its rivals could not be used, or there would have been no search. One that claims to be
     * faster would outlast it in a merge, so they go, if the file can be rewritten.
     */
    if (!replace && !options->tuner->unwritable && has_rival(options->tuner, record)) {
        c.removes = true;
        ek_attempt(c.cx, write_change, &c);
    }
}

void ek_shelves_clean(const ek_pass_options *options, const ek_choice *choices, size_t count)
{
    change c = {.removes = true, .target = options->target->name};

    for (const ek_choice *choice = choices; choice < choices + count; choice++) {
        shelf *found = ek_names_find(&options->tuner->shelves, choice->problem.key);
        size_t kept = 0;

        if (!found)
            continue;
        EK_EACH (e, found)
            if (e->file != 0 || !same(e->record->target, c.target))
                found->items[kept++] = *e;
        if (kept < found->count)
            ek_names_put(options->tuner->arena, &c.problems, choice->problem.key, choice);
        found->count = kept;
    }
    if (c.problems.count)
        apply(options, &c);
}
