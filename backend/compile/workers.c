/* Compiles units in parallel. Each is compiled alone, so the result is the same on any thread. */
#include <llvm-c/Core.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "backend/compile/cache.h"
#include "backend/compile/unit.h"

/* LLVM recurses over long chains of instructions. */
enum { WORKER_STACK_BYTES = 16 << 20 };

typedef struct queue {
    const ek_compilation *c;
    ek_units units;
    atomic_size_t taken, done;
} queue;

static bool compile_next(queue *q, LLVMTargetMachineRef machine)
{
    size_t next = atomic_fetch_add(&q->taken, 1);

    if (next >= q->units.count)
        return false;
    ek_unit_compile(q->units.items[next], q->c, machine);
    atomic_fetch_add(&q->done, 1);
    return true;
}

static void *work(void *shared)
{
    queue *q = shared;
    char fault[EK_FAULT_LENGTH] = "";
    LLVMTargetMachineRef machine = ek_llvm_machine_create(q->c->target, fault);

    while (compile_next(q, machine))
        continue;
    LLVMDisposeTargetMachine(machine);
    return NULL;
}

int ek_thread_count(int asked)
{
    cpu_set_t cores;

    if (asked > 0)
        return asked;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static void report_progress(queue *q)
{
    const ek_compile_options *options = q->c->options;

    if (options->progress)
        options->progress(atomic_load(&q->done), q->units.count, options->user);
}

/* The calling thread works too, so a thread that cannot start only costs time. */
static void drain(queue *q)
{
    size_t wanted = (size_t)ek_thread_count(q->c->options->threads);
    size_t helpers = EK_MIN(wanted, q->units.count) - 1, started = 0;
    pthread_t *threads = EK_NEW(q->c->arena, pthread_t, helpers);
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
    while (started < helpers && pthread_create(&threads[started], &attributes, work, q) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    while (compile_next(q, q->c->machine))
        report_progress(q);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    report_progress(q);
}

static int compare_longest_first(const void *a, const void *b)
{
    size_t x = (*(ek_unit *const *)a)->function.bitcode.size,
           y = (*(ek_unit *const *)b)->function.bitcode.size;

    return (x < y) - (x > y);
}

static void release_compiled(void *resource)
{
    ek_unit *unit = resource;

    if (unit->compiled)
        LLVMDisposeMemoryBuffer(unit->compiled);
}

static ek_status report_fault(const ek_compilation *c, const ek_unit *unit)
{
    const ek_kernel *k = unit->kernel;

    return ek_fail(c->cx, EK_INTERNAL, k ? k->anchor->loc : c->graph->loc,
                   "LLVM cannot compile '%s' for %s: %s", k ? k->name : c->graph->name,
                   c->target->name, unit->fault);
}

ek_status ek_units_compile(ek_compilation *c, const ek_units *units)
{
    const char *cache = c->options->cache_folder;
    queue q = {.c = c};

    EK_EACH (item, units) {
        ek_unit *unit = *item;

        if (unit->object.size ||
            (cache && ek_cache_load(c->arena, cache, unit->key, &unit->object)))
            continue;
        ek_arena_defer(c->arena, release_compiled, unit);
        EK_PUSH(c->arena, &q.units, unit);
    }
    if (q.units.count == 0)
        return EK_OK;
    qsort((void *)q.units.items, q.units.count, sizeof(ek_unit *), compare_longest_first);
    drain(&q);
    EK_EACH (item, &q.units) {
        ek_unit *unit = *item;

        if (!unit->compiled)
            return report_fault(c, unit);
        unit->object = ek_llvm_bytes(unit->compiled);
        if (cache)
            ek_cache_store(c->arena, cache, unit->key, unit->object);
    }
    return EK_OK;
}
