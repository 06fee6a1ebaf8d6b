/*
 * Tuning, and the databases that keep what it finds. Only ek_module_tune() needs the backend. Any
 * number of threads and processes may use one database at once.
 */
#ifndef EINKORN_TUNING_H
#define EINKORN_TUNING_H

#include <einkorn/options.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What became of one kernel. Valid only during the callback. */
typedef struct ek_tuned_kernel {
    size_t size;
    const char *graph, *name;
    const char *problem, *summary; /* as in a record */

    /* "tuned", "recorded", "pinned", "one plan", "other shard", "out of time" or "failed" */
    const char *outcome;

    /* The rest is set only if it was tuned. */
    const char *pin;          /* the `@solver` note that chooses the winner */
    size_t tried;             /* distinct candidates that ran, the wrong and the slow included */
    size_t wrong;             /* those whose values differed */
    double model_us, best_us; /* measured; the first is 0 if the model's choice was wrong */
} ek_tuned_kernel;

typedef void ek_tuning_handler(const ek_tuned_kernel *kernel, void *user);

/*
 * Measures candidates for each distinct kernel that has no record for this device. Each winner is
 * in the first database before `handler`, which may be NULL, hears of it. It needs a real device
 * (or gives EK_NO_DEVICE) and a database that it can write, but no weights.
 */
ek_status ek_module_tune(ek_module *module, const ek_options *options, ek_tuning_handler *handler,
                         void *user);

/* Asked on the caller's thread between candidates. True ends a search as its budget would. */
typedef bool ek_stop_handler(void *user);
ek_status ek_options_set_stop(ek_options *options, ek_stop_handler *handler, void *user);

/* The winner of one search. Valid only during the callback. */
typedef struct ek_record {
    size_t size;
    const char *problem; /* a hash of the whole kernel */
    const char *summary; /* of the kernel, for people */
    const char *target, *device;
    const char *limits; /* that narrowed the search; empty if none did */
    const char *solver, *params;
    double measured_us;
} ek_record;

typedef void ek_record_handler(const ek_record *record, void *user);

/* In the file's order. A damaged line is a warning. */
ek_status ek_database_list(ek_context *context, const char *path, ek_record_handler *handler,
                           void *user);

/*
 * Adds the records of `inputs`, a list that ends with NULL, to `path`, which is made if need be. Of
 * those for one problem, target, device and limits, the fastest stays. `kept` may be NULL.
 */
ek_status ek_database_merge(ek_context *context, const char *path, const char *const *inputs,
                            size_t *kept);

/*
 * Removes damaged lines, records that name an unknown solver or parameter, and records that a
 * faster one hides. `kept` and `removed` may be NULL.
 */
ek_status ek_database_clean(ek_context *context, const char *path, size_t *kept, size_t *removed);

#ifdef __cplusplus
}
#endif

#endif
