/*
 * A team of threads for CPU kernels. The thread that calls ek_team_run() leads: it offers a share
 * to each helper, does share 0, and then takes back any that is still on offer. So helper n nearly
 * always does share n and finds its data in cache, but one that has lost its core holds nobody up.
 * Whoever waits spins, then gives way to other threads, and sleeps after about a millisecond.
 */
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>

#ifndef _UNISTD_H
long syscall(long number, ...); /* strict C99 hides it, and all else that Linux adds */
#endif

typedef void ek_cpu_kernel(const void *arguments, int64_t share, int64_t shares);

enum { EK_SEAT_IDLE, EK_SEAT_OFFERED, EK_SEAT_TAKEN, EK_SEAT_DISMISSED, EK_SEAT_SLEPT_ON };
enum { EK_TEAM_SPINS = 2048, EK_TEAM_YIELDS = 4096, EK_TEAM_STACK_BYTES = 4 << 20 };
enum { EK_FUTEX_WAIT = 128, EK_FUTEX_WAKE = 129 };

/* All that a helper and the leader exchange. Processors fetch cache lines in pairs. */
typedef struct __attribute__((__aligned__(128))) ek_seat {
    uint32_t state;
    int led; /* in the first seat: some thread is leading the team */
    ek_cpu_kernel *kernel;
    const void *arguments;
    int64_t share, shares;
    pthread_t thread;
} ek_seat;

/* Zeroed, it has no helpers. */
typedef struct ek_team {
    ek_seat *seats;
    int64_t helpers;
    void *memory;
    long process; /* a child of fork() has the seats, but nobody in them */
} ek_team;

static inline void ek_team_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ __volatile__("isb");
#endif
}

/* Returns when the seat has left `state`, or may have. */
static inline void ek_seat_wait(ek_seat *seat, uint32_t state)
{
    uint32_t asleep = state | EK_SEAT_SLEPT_ON;

    for (int turn = 0; turn < EK_TEAM_SPINS + EK_TEAM_YIELDS; turn++) {
        if (__atomic_load_n(&seat->state, __ATOMIC_RELAXED) != state)
            break;
        if (turn < EK_TEAM_SPINS)
            ek_team_pause();
        else
            sched_yield();
    }
    if (__atomic_load_n(&seat->state, __ATOMIC_RELAXED) == asleep ||
        __atomic_compare_exchange_n(&seat->state, &state, asleep, 0, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
        syscall(SYS_futex, &seat->state, EK_FUTEX_WAIT, asleep, NULL);
}

static inline uint32_t ek_seat_state(const ek_seat *seat)
{
    return __atomic_load_n(&seat->state, __ATOMIC_ACQUIRE) & ~(uint32_t)EK_SEAT_SLEPT_ON;
}

static inline void ek_seat_set(ek_seat *seat, uint32_t state)
{
    if (__atomic_exchange_n(&seat->state, state, __ATOMIC_RELEASE) & EK_SEAT_SLEPT_ON)
        syscall(SYS_futex, &seat->state, EK_FUTEX_WAKE, INT32_MAX);
}

/* Does the seat's share if it is on offer, with the seat in `state` meanwhile. */
static inline int ek_seat_claim(ek_seat *seat, uint32_t state)
{
    uint32_t offered = EK_SEAT_OFFERED;

    if (!__atomic_compare_exchange_n(&seat->state, &offered, state, 0, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        return 0;
    seat->kernel(seat->arguments, seat->share, seat->shares);
    return 1;
}

static inline void *ek_seat_serve(void *own)
{
    ek_seat *seat = own;

    for (uint32_t state; (state = ek_seat_state(seat)) != EK_SEAT_DISMISSED;) {
        if (state == EK_SEAT_IDLE)
            ek_seat_wait(seat, EK_SEAT_IDLE);
        else if (ek_seat_claim(seat, EK_SEAT_TAKEN))
            ek_seat_set(seat, EK_SEAT_IDLE);
    }
    return NULL;
}

static inline void ek_team_lead(const ek_team *team, ek_cpu_kernel *kernel, int64_t shares,
                                const void *arguments)
{
    for (int64_t n = 0; n < shares - 1; n++) {
        team->seats[n].kernel = kernel;
        team->seats[n].arguments = arguments;
        team->seats[n].shares = shares;
    }
    for (int64_t n = 0; n < shares - 1; n++)
        ek_seat_set(&team->seats[n], EK_SEAT_OFFERED);
    kernel(arguments, 0, shares);
    for (int64_t n = 0; n < shares - 1; n++)
        if (ek_seat_state(&team->seats[n]) == EK_SEAT_OFFERED)
            ek_seat_claim(&team->seats[n], EK_SEAT_IDLE);
    for (int64_t n = 0; n < shares - 1; n++)
        while (ek_seat_state(&team->seats[n]) != EK_SEAT_IDLE)
            ek_seat_wait(&team->seats[n], EK_SEAT_TAKEN);
}

/* Runs a kernel in at most `shares` shares: alone, if another thread is leading the team. */
static inline void ek_team_run(const ek_team *team, ek_cpu_kernel *kernel, int64_t shares,
                               const void *arguments)
{
    if (shares > 1 && team->helpers &&
        !__atomic_exchange_n(&team->seats->led, 1, __ATOMIC_ACQUIRE)) {
        ek_team_lead(team, kernel, shares > team->helpers ? team->helpers + 1 : shares, arguments);
        __atomic_store_n(&team->seats->led, 0, __ATOMIC_RELEASE);
    } else if (shares > 0) {
        kernel(arguments, 0, 1);
    }
}

/* How many cores the calling thread may use. */
static inline int64_t ek_team_cores(void)
{
    uint64_t cores[128] = {0};
    int64_t count = 0;

    syscall(SYS_sched_getaffinity, 0, sizeof cores, cores);
    for (size_t n = 0; n < sizeof cores / sizeof *cores; n++)
        count += __builtin_popcountll(cores[n]);
    return count ? count : 1;
}

/* `threads` counts the leader. A helper that cannot start only costs time. */
static inline void ek_team_start(ek_team *team, int64_t threads)
{
    pthread_attr_t attributes;

    *team = (ek_team){.process = syscall(SYS_getpid)};
    team->memory = threads > 1 ? calloc((size_t)threads, sizeof(ek_seat)) : NULL;
    if (!team->memory)
        return;
    team->seats = (void *)((char *)team->memory + -(uintptr_t)team->memory % sizeof(ek_seat));
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, EK_TEAM_STACK_BYTES);
    for (; team->helpers < threads - 1; team->helpers++) {
        ek_seat *seat = &team->seats[team->helpers];

        *seat = (ek_seat){.state = EK_SEAT_SLEPT_ON, .share = team->helpers + 1};
        if (pthread_create(&seat->thread, &attributes, ek_seat_serve, seat) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
}

static inline void ek_team_stop(ek_team *team)
{
    for (int64_t n = 0; n < team->helpers && team->process == syscall(SYS_getpid); n++) {
        ek_seat_set(&team->seats[n], EK_SEAT_DISMISSED);
        pthread_join(team->seats[n].thread, NULL);
    }
    free(team->memory);
    *team = (ek_team){0};
}
