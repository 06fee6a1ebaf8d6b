/* Eight threads, with a context each. With an argument they share one, which is a race. */
#include <pthread.h>

#include "workload.h"

enum { THREADS = 8 };

static ek_context *shared;
static pthread_barrier_t start;

static void *work(void *l)
{
    pthread_barrier_wait(&start);
    if (shared)
        ek_context_set_handler(shared, count_error, l);
    else
        CHECK(live(l, "2") == EK_OK);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    life lives[THREADS];

    (void)argv;
    shared = argc > 1 ? ek_context_create() : NULL;
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        lives[i] = (life){.target = i % 2 ? "gfx942" : "cpu", .compiles = true, .runs = i % 2 == 0};
        CHECK(pthread_create(&threads[i], NULL, work, &lives[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0 && lives[i].hash == lives[i % 2].hash);
    ek_context_destroy(shared);
    return 0;
}
