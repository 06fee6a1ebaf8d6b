/* Finds the fastest solution for one kernel by measuring. */
#ifndef EK_PASSES_SEARCH_H
#define EK_PASSES_SEARCH_H

#include "passes/manager/pass.h"
#include "passes/tuning/bench.h"

typedef struct ek_search {
    ek_graph *graph;
    const ek_kernel *kernel;
    const ek_pass_options *options; /* with controls and a tuner */
    const ek_offers *offers;
    double deadline;      /* on the bench's clock */
    double last_deadline; /* until which it may go on, while it has compared next to nothing */

    /* What it found. */
    ek_solution winner;
    double best_us, model_us;
    size_t tried, wrong;
    bool cut_short; /* by the clock or by the caller */
} ek_search;

/* Whether there is more than one solution to compare. */
bool ek_search_has_choice(const ek_search *search);

/* The bench must be open. The model's choice is always tried, however near the deadline is. */
ek_status ek_search_run(ek_search *search, ek_bench *bench);

#endif
