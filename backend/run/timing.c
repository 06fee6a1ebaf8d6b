/* Times launches by the wall clock. */
#include <stdlib.h>

#include "backend/run/runner.h"
#include "ir/core/clock.h"

enum { MIN_REPEATS = 3, MAX_REPEATS = 1000000, WARM_UP_SHARE = 10 };

static int compare_times(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;

    return (left > right) - (left < right);
}

ek_status ek_run_time(const ek_run *run, size_t first, size_t count, double seconds,
                      ek_timing *timing)
{
    EK_LIST(double) times = {0};
    double budget = seconds * 1e3, start = ek_milliseconds_now();

    /* Caches fill, threads start and clocks rise. */
    do
        EK_TRY(ek_execution_run(run->execution, first, count));
    while (ek_milliseconds_now() - start < budget / WARM_UP_SHARE);

    start = ek_milliseconds_now();
    do {
        double before = ek_milliseconds_now();
        EK_TRY(ek_execution_run(run->execution, first, count));
        double taken = ek_milliseconds_now() - before;

        EK_PUSH(&run->arena->cx->scratch, &times, taken);
    } while (times.count < MIN_REPEATS ||
             (times.count < MAX_REPEATS && ek_milliseconds_now() - start < budget));

    qsort(times.items, times.count, sizeof *times.items, compare_times);
    timing->repeats = times.count;
    timing->min_ms = times.items[0];
    timing->median_ms = (times.items[(times.count - 1) / 2] + times.items[times.count / 2]) / 2;
    return EK_OK;
}
