/* Deals tasks to streams, and finds the events that keep them in order. */
#ifndef EK_PASSES_STREAMS_H
#define EK_PASSES_STREAMS_H

#include "passes/schedule/resolver.h"

enum { EK_MAX_STREAMS = 16, EK_NO_EVENT = -1 };

/* A task's place on its stream: it waits for some events, runs, and may then record one. */
typedef struct ek_turn {
    int stream; /* 0 is the caller's */
    int wait_count;
    const int *waits;
    int event;

    /* By stream: its last task that may start before this one ends, if that comes after this. */
    const ek_task *horizons;
} ek_turn;

/* No event is recorded twice in a run, and no wait follows from the others. */
typedef struct ek_concurrency {
    int stream_count, event_count;
    const ek_turn *turns; /* by task */
    ek_turn fork, join;   /* on stream 0, before the first task and after the last */
} ek_concurrency;

/* In both, tasks are numbered in an order that respects the edges. */

/* Gives each task a stream below `most`. Those that `must_stay` are on stream 0. */
int *ek_streams_assign(ek_arena *arena, const ek_dependencies *d, const bool *must_stay, int most);

/* For any such choice. The result lives in `arena`. */
ek_concurrency ek_streams_order(ek_arena *arena, const ek_dependencies *d, const int *streams);

#endif
