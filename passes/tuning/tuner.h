/* The two sources of a choice that lie between a pin and the model: records, and searches. */
#ifndef EK_PASSES_TUNER_H
#define EK_PASSES_TUNER_H

#include "passes/manager/pass.h"
#include "passes/tuning/bench.h"
#include "passes/tuning/problem.h"
#include "passes/tuning/record.h"

/* It lasts for all the graphs of one program or runner, and starts with only `arena` set. */
typedef struct ek_tuner {
    ek_arena *arena;

    /* Each may be NULL. */
    ek_bench *(*bench_for)(const ek_target *target, void *user);
    void *bench_user;
    ek_progress_handler *progress;
    void *progress_user;
    ek_tuning_handler *listener;
    void *listener_user;

    /* What follows is its own. */
    bool loaded, unwritable;
    bool lost_records; /* a winner could not be stored */
    ek_table shelves;  /* lists of records, by problem */
    ek_table benches;  /* by target */
    ek_table searched; /* solutions, by contest; one with no solver if there was no winner */
    ek_table said;     /* what must not be reported twice */
    double deadline;
    size_t graphs_searched;
    char activity[48];
} ek_tuner;

/* A kernel on its way through the sources. */
typedef struct ek_choice {
    const ek_kernel *kernel;
    ek_problem_name problem;
    ek_offers offers;     /* unless it is pinned; their sizes may be another kernel's */
    ek_solution solution; /* its solver is NULL until a source has spoken */
    ek_choice_source source;
} ek_choice;

/*
 * Settles what it can of one graph's open choices. Nothing here fails: trouble with a database or
 * with a search is a warning, and leaves the choice to the next source.
 */
void ek_tuner_choose(ek_graph *g, const ek_pass_options *options, ek_choice *choices, size_t count);

/* Whether this is the first call with this text. A NULL tuner remembers nothing. */
bool ek_tuner_is_news(ek_tuner *tuner, const char *text);

void ek_tuner_report_progress(const ek_tuner *tuner, size_t tried);

/* NULL, with the reason, if the target has no real device here. */
ek_bench *ek_tuner_open_bench(ek_tuner *tuner, const ek_target *target, const char **why);

#endif
