/*
 * A line of progress on a terminal, once work has lasted a second. A thread of its own draws it,
 * since the library may be silent for long.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "command.h"

enum { TICKS_PER_SECOND = 10, NANOSECONDS_PER_SECOND = 1000000000 };

typedef struct ek_cli_progress {
    pthread_t thread;
    pthread_mutex_t lock; /* for all that follows, and for drawing */
    pthread_cond_t stop;
    char activity[64]; /* short, so that it never wraps; empty while hidden */
    bool drawn, stopping;
} progress;

static void wait_a_tick(progress *p)
{
    struct timespec until;

    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += NANOSECONDS_PER_SECOND / TICKS_PER_SECOND;
    until.tv_sec += until.tv_nsec / NANOSECONDS_PER_SECOND;
    until.tv_nsec %= NANOSECONDS_PER_SECOND;
    pthread_cond_clockwait(&p->stop, &p->lock, CLOCK_MONOTONIC, &until);
}

static void *draw(void *user)
{
    progress *p = user;

    pthread_mutex_lock(&p->lock);
    for (int ticks = 0; !p->stopping; ticks++) {
        if (ticks >= TICKS_PER_SECOND && p->activity[0]) {
            fprintf(stderr, "\r%s (%d s)\033[K", p->activity, ticks / TICKS_PER_SECOND);
            p->drawn = true;
        }
        wait_a_tick(p);
    }
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

static void update(const char *activity, size_t done, size_t total, void *user)
{
    progress *p = user;

    pthread_mutex_lock(&p->lock);
    if (total)
        snprintf(p->activity, sizeof p->activity, "%s: %zu of %zu", activity, done, total);
    else
        snprintf(p->activity, sizeof p->activity, "%s", activity);
    pthread_mutex_unlock(&p->lock);
}

void ek_cli_progress_start(ek_cli *cli)
{
    const char *terminal = getenv("TERM");

    if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
        return;

    progress *p = ek_cli_allocated(malloc(sizeof *p));
    *p = (progress){.lock = PTHREAD_MUTEX_INITIALIZER, .stop = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&p->thread, NULL, draw, p) != 0) {
        free(p);
        return;
    }
    cli->progress = p;
    ek_options_set_progress(cli->options, update, p);
}

void ek_cli_progress_hide(ek_cli *cli)
{
    progress *p = cli->progress;

    if (!p)
        return;
    pthread_mutex_lock(&p->lock);
    if (p->drawn)
        fputs("\r\033[K", stderr);
    p->drawn = false;
    p->activity[0] = '\0';
    pthread_mutex_unlock(&p->lock);
}

void ek_cli_progress_stop(ek_cli *cli)
{
    progress *p = cli->progress;

    if (!p)
        return;
    ek_cli_progress_hide(cli);
    pthread_mutex_lock(&p->lock);
    p->stopping = true;
    pthread_cond_signal(&p->stop);
    pthread_mutex_unlock(&p->lock);
    pthread_join(p->thread, NULL);

    ek_options_set_progress(cli->options, NULL, NULL);
    cli->progress = NULL;
    free(p);
}
