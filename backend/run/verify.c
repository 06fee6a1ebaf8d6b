/* Compares a device with the reference evaluator, at several sizes of each dim. */
#include <string.h>

#include "backend/run/compare.h"
#include "backend/run/runner.h"
#include "backend/run/ties.h"
#include "passes/api/handle.h"

/*
 * Where each trial would like the dims. Dim n takes value n of its row, so that a kernel which
 * mixes up two dims is found out. The last rows are primes, and one past common tiles.
 */
static const struct {
    int64_t values[3];
    bool always;
} wish_rows[] = {
    {{INT64_MIN, INT64_MIN, INT64_MIN}, true},
    {{1, 1, 1}, true},
    {{3, 5, 7}, true},
    {{37, 17, 65}, false},
    {{129, 257, 67}, false},
    {{INT64_MAX, INT64_MAX, INT64_MAX}, false},
};

typedef EK_LIST(ek_trial *) trial_list;

/* A wish below a dim's range moves up by its lowest value, so that the rows still differ. */
static bool choose_sizes(const ek_runner *r, size_t row, ek_dim_values *dims)
{
    *dims = ek_dims_start(r->arena, r->graph);

    int64_t *wishes = EK_NEW(&r->cx->scratch, int64_t, dims->dims.count);
    for (size_t i = 0; i < dims->dims.count; i++) {
        int64_t wish = wish_rows[row].values[i % 3], low = dims->dims.items[i]->range.low;

        wishes[i] = wish > 1 && wish <= low && low < INT64_MAX - wish ? (low + wish) | 1 : wish;
    }
    return ek_dims_choose(dims, wishes);
}

static bool was_tried(const trial_list *trials, const char *sizes)
{
    EK_EACH (trial, trials)
        if (strcmp((*trial)->sizes, sizes) == 0)
            return true;
    return false;
}

static const char *describe_place(const ek_runner *r, const ek_trial *trial)
{
    return *trial->sizes ? ek_arena_format(&r->cx->scratch, " with %s", trial->sizes) : "";
}

/* NaN equals NaN whatever led to it, so such a result would prove nothing. */
static ek_status check_finite(const ek_runner *r, const ek_trial *trial, ek_tensor *const *expected)
{
    for (size_t i = 0; i < r->info.own_ranks * r->graph->results.count; i++) {
        const ek_port *port = &r->graph->results.items[i % r->graph->results.count];
        int64_t at = ek_tensor_find_nonfinite(expected[i]);

        if (at < 0)
            continue;
        ek_error(r->cx, port->node->loc,
                 "result '%s' is not finite on seeded values%s: the reference gives %s at %s",
                 port->name, describe_place(r, trial), ek_element_text(r->cx, expected[i], at),
                 ek_position_text(r->cx, expected[i], at));
        ek_note(r->cx, EK_NOWHERE,
                "to check it on inputs of your own, run it with --target ref and -o, then with "
                "--expect");
        return EK_INVALID;
    }
    return EK_OK;
}

static ek_status compare_rank(const ek_runner *r, ek_run *runs, size_t rank,
                              ek_tensor *const *expected, ek_trial *trial)
{
    const char *whose = r->info.ranks > 1 ? ek_arena_format(runs->arena, " of rank %zu", rank) : "";
    ek_status status = EK_OK;

    for (size_t i = 0; i < r->graph->results.count; i++) {
        const ek_port *port = &r->graph->results.items[i];

        EK_TRY(ek_run_settle_ties(r, runs, rank, i, expected[i]));

        ek_comparison c = ek_tensors_compare(runs[rank].results[i], expected[i], r->info.tolerance);

        trial->error = EK_MAX(trial->error, c.error);
        if (c.wrong)
            status =
                ek_error(r->cx, port->node->loc, "result '%s'%s on %s is not the reference's%s: %s",
                         port->name, whose, r->info.target, describe_place(r, trial),
                         ek_comparison_text(r->cx, &c));
    }
    return status;
}

static ek_status run_trial(const ek_runner *r, ek_run *run, ek_trial *trial)
{
    ek_status status = EK_OK;
    ek_tensor **expected;

    EK_TRY(ek_run_evaluate(run, r->reference, run->arena, &expected));
    /* The maximum or the mean of nothing is rightly not finite. */
    if (!ek_dims_empty_a_node(&run->dims, r->reference))
        EK_TRY(check_finite(r, trial, expected));
    EK_TRY(ek_run_execute(r, run));

    for (size_t rank = 0; rank < r->info.own_ranks && status == EK_OK; rank++)
        status = compare_rank(r, run, rank, expected + rank * r->graph->results.count, trial);
    if (status != EK_OK)
        ek_run_blame(r, run, expected);
    return status;
}

ek_status ek_verify_trials(const ek_runner *r, const ek_trial *const **trials)
{
    ek_arena *arena = ek_arena_child(&r->cx->scratch);
    trial_list done = {0};

    for (size_t row = 0; row < EK_COUNT(wish_rows); row++) {
        ek_dim_values dims;

        if (!choose_sizes(r, row, &dims))
            continue;

        const char *sizes = ek_dims_text(r->arena, &dims, NULL);
        if (was_tried(&done, sizes))
            continue;

        bool needed = wish_rows[row].always || !done.count;
        ek_trial *trial =
            EK_PUBLIC(r->arena, ek_trial, .sizes = sizes, .dims = dims.values,
                      .skipped = !needed && !ek_dims_are_affordable(&dims, r->reference));

        EK_PUSH(r->arena, &done, trial);
        if (trial->skipped)
            continue;
        ek_options_report(r->options,
                          ek_arena_format(arena, "verifying%s", describe_place(r, trial)), 0, 0);
        EK_TRY(ek_dims_check(&dims, EK_NEW(arena, const ek_tensor *, r->graph->inputs.count)));
        EK_TRY(run_trial(r, ek_run_start(r, arena, &dims, NULL), trial));
        ek_arena_release(arena);
    }
    if (!done.count)
        return ek_dims_refuse_choice(r->graph);

    EK_PUSH(r->arena, &done, NULL);
    if (trials)
        *trials = (const ek_trial *const *)done.items;
    return EK_OK;
}
