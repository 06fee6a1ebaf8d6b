// RUN: test-team

/* Each share runs, and is seen by the next kernel, however many threads lead or are missing. */
#include <sys/wait.h>
#include <unistd.h>

#include "backend/host/templates/team.h"
#include "check.h"

enum { ITEMS = 60, ROUNDS = 2000, THREADS = 5 };

typedef struct step {
    const int *from;
    int *to;
} step;

/* Each item comes from another share's. */
static void advance(const void *arguments, int64_t share, int64_t shares)
{
    const step *s = arguments;

    for (int64_t i = share; i < ITEMS; i += shares)
        s->to[i] = s->from[(i + 1) % ITEMS] + 1;
}

static void *lead(void *team)
{
    int values[2][ITEMS] = {{0}};

    for (int round = 0; round < ROUNDS; round++) {
        ek_team_run(team, advance, 1 + round % (THREADS + 2),
                    &(step){values[round % 2], values[1 - round % 2]});
        ek_team_run(team, NULL, 0, NULL);
    }
    for (int i = 0; i < ITEMS; i++)
        CHECK(values[ROUNDS % 2][i] == ROUNDS);
    return NULL;
}

static void wait_for_sleep(const ek_team *team)
{
    for (int64_t n = 0; n < team->helpers; n++)
        while (!(__atomic_load_n(&team->seats[n].state, __ATOMIC_RELAXED) & EK_SEAT_SLEPT_ON))
            usleep(1000);
}

/* No share ends until all have begun, so each needs a thread of its own. */
static void meet(const void *arguments, int64_t share, int64_t shares)
{
    int *begun = *(int *const *)arguments;

    (void)share;
    __atomic_add_fetch(begun, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(begun, __ATOMIC_RELAXED) < shares)
        usleep(100);
}

int main(void)
{
    ek_team team;
    pthread_t rival;
    int begun = 0, status;

    alarm(120);
    ek_team_start(&team, THREADS);
    CHECK(pthread_create(&rival, NULL, lead, &team) == 0);
    lead(&team);
    CHECK(pthread_join(rival, NULL) == 0);

    wait_for_sleep(&team);
    ek_team_run(&team, meet, THREADS, &(int *){&begun});
    CHECK(begun == THREADS);

    if (fork() == 0) {
        lead(&team);
        ek_team_stop(&team);
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    ek_team_stop(&team);
    return 0;
}
