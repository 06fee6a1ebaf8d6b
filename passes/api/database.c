/* The public calls that list, merge and clean tuning databases. */
#include "passes/tuning/database.h"

#include "passes/api/handle.h"

static ek_status list(ek_context *cx, const char *path, ek_record_handler *handler, void *user)
{
    ek_records records = {0};

    EK_NEED(cx, path);
    EK_NEED(cx, handler);
    EK_TRY(ek_database_read(&cx->scratch, path, &records));
    EK_EACH (record, &records)
        handler(record, user);
    return EK_OK;
}

ek_status ek_database_list(ek_context *context, const char *path, ek_record_handler *handler,
                           void *user)
{
    EK_ENTRY(context, context, list(context, path, handler, user));
}

typedef struct tidying {
    ek_records added;
    bool drops_unknown;
    size_t kept, removed;
} tidying;

static void keep_fastest(ek_arena *arena, ek_records *records, size_t damaged, void *user)
{
    tidying *t = user;
    ek_table leaders = {0};
    ek_solution unused;

    EK_EACH (record, &t->added)
        EK_PUSH(arena, records, *record);
    EK_EACH (record, records) {
        const char *contest = ek_record_contest(arena, record);

        /* Another version may use what this one cannot, but it must not oust what this one can. */
        if (ek_record_resolve(arena->cx, record, &unused)) {
            if (t->drops_unknown)
                continue;
            contest = ek_arena_format(arena, "%s\n%s\n%s", contest, record->solver, record->params);
        }

        ek_record *leader = ek_names_find(&leaders, contest);

        if (!leader)
            ek_names_put(arena, &leaders, contest, &records->items[t->kept]);
        if (!leader || record->measured_us < leader->measured_us)
            *(leader ? leader : &records->items[t->kept++]) = *record;
    }
    t->removed = damaged + records->count - t->kept;
    records->count = t->kept;
}

static ek_status merge(ek_context *cx, const char *path, const char *const *inputs, size_t *kept)
{
    tidying t = {0};

    EK_NEED(cx, path);
    EK_NEED(cx, inputs);
    for (; *inputs; inputs++)
        EK_TRY(ek_database_read(&cx->scratch, *inputs, &t.added));
    EK_TRY(ek_database_rewrite(cx, path, keep_fastest, &t));
    if (kept)
        *kept = t.kept;
    return EK_OK;
}

ek_status ek_database_merge(ek_context *context, const char *path, const char *const *inputs,
                            size_t *kept)
{
    EK_ENTRY(context, context, merge(context, path, inputs, kept));
}

static ek_status clean(ek_context *cx, const char *path, size_t *kept, size_t *removed)
{
    tidying t = {.drops_unknown = true};
    ek_bytes unused;

    EK_NEED(cx, path);
    /* Rewriting alone would make a file of a misspelt name. */
    EK_TRY(ek_file_read(&cx->scratch, path, EK_NOWHERE, &unused));
    EK_TRY(ek_database_rewrite(cx, path, keep_fastest, &t));
    if (kept)
        *kept = t.kept;
    if (removed)
        *removed = t.removed;
    return EK_OK;
}

ek_status ek_database_clean(ek_context *context, const char *path, size_t *kept, size_t *removed)
{
    EK_ENTRY(context, context, clean(context, path, kept, removed));
}
