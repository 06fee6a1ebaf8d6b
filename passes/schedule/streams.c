/*
 * Each task gets a vector clock: for every stream, the latest point of it that is sure to be done
 * when the task is. A wait is needed only for what no clock covers already, which leaves the
 * transitive reduction of the edges between streams, and no set of events is smaller.
 *
 * Side streams wait for stream 0 alone, since old HIP runtimes may crash when they capture others.
 */
#include "passes/schedule/streams.h"

#include <string.h>

#include "ir/core/context.h"

/* In no real unit: all kernels count alike, and a wait for less. */
enum { TASK_TIME = 4, WAIT_TIME = 1 };

/* Points are numbered from 1: the fork, the tasks, and the join. 0 is none. */
enum { FORK = 1, FIRST_TASK };

typedef struct point {
    int stream, event;
    uint32_t *clock;
    uint64_t end; /* estimated */
} point;

typedef struct timetable {
    ek_arena *arena;
    int width;
    point *points;
    uint32_t tails[EK_MAX_STREAMS];
} timetable;

/* Points on different streams. */
typedef struct frontier {
    uint32_t items[EK_MAX_STREAMS];
    size_t count;
} frontier;

static void place(timetable *t, uint32_t number, int stream, const frontier *waits, uint64_t start)
{
    uint32_t *clock = EK_COPY(t->arena, t->points[t->tails[stream]].clock, (size_t)t->width);

    for (size_t i = 0; i < waits->count; i++)
        for (int s = 0; s < t->width; s++)
            clock[s] = EK_MAX(clock[s], t->points[waits->items[i]].clock[s]);
    clock[stream] = t->tails[stream] = number;
    t->points[number] = (point){stream, EK_NO_EVENT, clock, start + TASK_TIME};
}

static timetable start_timetable(ek_arena *arena, size_t task_count, int width)
{
    timetable t = {arena, width, EK_NEW(arena, point, FIRST_TASK + task_count + 1), {0}};

    t.points[0].clock = EK_NEW(arena, uint32_t, (size_t)width);
    place(&t, FORK, 0, &(frontier){0}, 0);
    return t;
}

static bool follows(const timetable *t, uint32_t later, uint32_t earlier)
{
    return t->points[later].clock[t->points[earlier].stream] >= earlier;
}

/* Of the latest point that is needed on each stream, those that come before no other. */
static frontier reduce(const timetable *t, const uint32_t *latest)
{
    frontier needed = {0};

    for (int s = 0; s < t->width; s++) {
        bool implied = !latest[s];

        for (int other = 0; other < t->width && !implied; other++)
            implied = other != s && follows(t, latest[other], latest[s]);
        if (!implied)
            needed.items[needed.count++] = latest[s];
    }
    return needed;
}

static frontier find_needs(const timetable *t, const ek_dependencies *d, size_t task)
{
    ek_parent_walk walk = ek_parents_of(d, EK_ALL_EDGES, task);
    uint32_t latest[EK_MAX_STREAMS] = {FORK};

    for (ek_task parent; ek_parent_next(&walk, &parent);) {
        int stream = t->points[FIRST_TASK + parent].stream;
        latest[stream] = EK_MAX(latest[stream], FIRST_TASK + parent);
    }
    return reduce(t, latest);
}

static frontier find_waits(const timetable *t, const frontier *needs, int stream)
{
    frontier waits = {0};

    for (size_t i = 0; i < needs->count; i++)
        if (!follows(t, t->tails[stream], needs->items[i]))
            waits.items[waits.count++] = needs->items[i];
    return waits;
}

/* UINT64_MAX if the stream may not wait for these. */
static uint64_t estimate_start(const timetable *t, const frontier *waits, int stream)
{
    uint64_t start = t->points[t->tails[stream]].end;

    for (size_t i = 0; i < waits->count; i++) {
        const point *awaited = &t->points[waits->items[i]];

        if (stream && awaited->stream)
            return UINT64_MAX;
        start = EK_MAX(start, awaited->end);
    }
    return start + WAIT_TIME * waits->count;
}

int *ek_streams_assign(ek_arena *arena, const ek_dependencies *d, const bool *must_stay, int most)
{
    int *streams = EK_NEW(arena, int, d->count);
    timetable t = start_timetable(arena, d->count, most);

    for (size_t task = 0; task < d->count; task++) {
        frontier needs = find_needs(&t, d, task), chosen = {0};
        uint64_t earliest = UINT64_MAX;

        for (int stream = 0; stream < (must_stay[task] ? 1 : most); stream++) {
            frontier waits = find_waits(&t, &needs, stream);
            uint64_t start = estimate_start(&t, &waits, stream);

            if (start < earliest) {
                earliest = start;
                chosen = waits;
                streams[task] = stream;
            }
        }
        place(&t, (uint32_t)(FIRST_TASK + task), streams[task], &chosen, earliest);
    }
    return streams;
}

static ek_turn take_turn(ek_arena *arena, timetable *t, size_t number, int stream,
                         const frontier *needs, int *event_count)
{
    frontier waits = find_waits(t, needs, stream);
    int *events = EK_NEW(arena, int, waits.count);

    for (size_t i = 0; i < waits.count; i++) {
        point *awaited = &t->points[waits.items[i]];

        if (awaited->event == EK_NO_EVENT)
            awaited->event = (*event_count)++;
        events[i] = awaited->event;
    }
    place(t, (uint32_t)number, stream, &waits, 0);
    return (ek_turn){stream, (int)waits.count, events, EK_NO_EVENT, NULL};
}

/* Going backwards, the last task of stream `s` that does not follow this one only moves back. */
static void find_horizons(ek_arena *arena, const timetable *t, ek_turn *turns, size_t count)
{
    uint32_t *before = EK_NEW(t->arena, uint32_t, FIRST_TASK + count); /* on the same stream */
    uint32_t last[EK_MAX_STREAMS] = {0}, unordered[EK_MAX_STREAMS][EK_MAX_STREAMS];

    for (uint32_t number = FIRST_TASK; number < FIRST_TASK + count; number++) {
        before[number] = last[t->points[number].stream];
        last[t->points[number].stream] = number;
    }
    for (int s = 0; s < t->width; s++)
        memcpy(unordered[s], last, sizeof last);
    for (size_t task = count; task-- > 0;) {
        uint32_t number = (uint32_t)(FIRST_TASK + task);
        ek_task *horizons = EK_NEW(arena, ek_task, (size_t)t->width);
        uint32_t *rivals = unordered[turns[task].stream];

        for (int s = 0; s < t->width; s++) {
            while (follows(t, rivals[s], number))
                rivals[s] = before[rivals[s]];
            horizons[s] = EK_MAX(number, rivals[s]) - FIRST_TASK;
        }
        turns[task].horizons = horizons;
    }
}

ek_concurrency ek_streams_order(ek_arena *arena, const ek_dependencies *d, const int *streams)
{
    ek_turn *turns = EK_NEW(arena, ek_turn, d->count);
    ek_concurrency c = {.stream_count = 1, .turns = turns};

    for (size_t task = 0; task < d->count; task++)
        c.stream_count = EK_MAX(c.stream_count, streams[task] + 1);

    timetable t = start_timetable(&arena->cx->scratch, d->count, c.stream_count);
    for (size_t task = 0; task < d->count; task++) {
        frontier needs = find_needs(&t, d, task);
        turns[task] =
            take_turn(arena, &t, FIRST_TASK + task, streams[task], &needs, &c.event_count);
    }

    frontier tails = reduce(&t, t.tails);
    c.join = take_turn(arena, &t, FIRST_TASK + d->count, 0, &tails, &c.event_count);
    c.fork.event = t.points[FORK].event;
    for (size_t task = 0; task < d->count; task++)
        turns[task].event = t.points[FIRST_TASK + task].event;
    find_horizons(arena, &t, turns, d->count);
    return c;
}
