/* The wall clock, for measuring intervals. */
#include "ir/core/clock.h"

#include <time.h>

double ek_milliseconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}
