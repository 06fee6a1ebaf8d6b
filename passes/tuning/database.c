/* Reads, appends to and rewrites a database that other processes are writing too. */
#include "passes/tuning/database.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_REOPENINGS = 10000 };

ek_status ek_database_read(ek_arena *arena, const char *path, ek_records *records)
{
    ek_arena *spare = ek_arena_child(&arena->cx->scratch);
    ek_bytes bytes;
    size_t damaged;

    EK_TRY(ek_file_read(spare, path, EK_NOWHERE, &bytes));
    EK_TRY(ek_records_parse(arena, path, bytes, records, &damaged));
    ek_arena_release(spare);
    if (damaged) {
        ek_warning(arena->cx, EK_NOWHERE, "skipped %zu damaged line%s of the tuning database '%s'",
                   damaged, damaged == 1 ? "" : "s", path);
        ek_note(arena->cx, EK_NOWHERE, "'einkorn db clean' removes damaged lines");
    }
    return EK_OK;
}

/* A file that is open for appending, and locked, until its arena is released. */
typedef struct writer {
    ek_arena *arena;
    const char *path;
    int descriptor;
    bool locked; /* some cluster file systems have no locks */
    struct stat facts;
} writer;

static void close_file(void *resource)
{
    writer *w = resource;

    if (w->descriptor >= 0)
        close(w->descriptor);
    w->descriptor = -1;
}

static ek_status refuse_write(const writer *w, const char *why)
{
    return ek_fail(w->arena->cx, EK_IO, EK_NOWHERE, "cannot write the tuning database '%s': %s",
                   w->path, why);
}

/* Whoever held the lock may have renamed another file into place, so look again once it is ours. */
static ek_status open_locked(writer *w)
{
    struct stat named;

    EK_TRY(ek_folder_make(w->arena->cx, ek_path_beside(w->arena, w->path, ".")));
    for (int tries = 0; tries < MOST_REOPENINGS; tries++) {
        close_file(w);
        w->descriptor = open(w->path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
        if (w->descriptor < 0)
            return refuse_write(w, strerror(errno));
        w->locked = TEMP_FAILURE_RETRY(flock(w->descriptor, LOCK_EX)) == 0;
        if (fstat(w->descriptor, &w->facts) != 0)
            return refuse_write(w, strerror(errno));
        if (stat(w->path, &named) == 0 && named.st_ino == w->facts.st_ino)
            return EK_OK;
    }
    return refuse_write(w, "it keeps being replaced");
}

static writer *new_writer(ek_context *cx, const char *path)
{
    writer *w = EK_NEW(&cx->scratch, writer, 1);

    *w = (writer){.arena = ek_arena_child(&cx->scratch), .path = path, .descriptor = -1};
    ek_arena_defer(w->arena, close_file, w);
    return w;
}

static ek_status append(writer *w, const ek_record *record)
{
    ek_text line = {.arena = w->arena};
    char last = '\n';

    EK_TRY(open_locked(w));
    if (!record)
        return EK_OK;

    /* A writer that was cut short must not take this record with it. */
    if (w->facts.st_size && pread(w->descriptor, &last, 1, w->facts.st_size - 1) == 1 &&
        last != '\n')
        ek_text_put(&line, "\n");
    ek_record_print(&line, record);

    ssize_t written = TEMP_FAILURE_RETRY(write(w->descriptor, line.bytes, line.length));
    if (written != (ssize_t)line.length)
        return refuse_write(w, strerror(written < 0 ? errno : ENOSPC));
    if (S_ISREG(w->facts.st_mode) && fdatasync(w->descriptor) != 0)
        return refuse_write(w, strerror(errno));
    return EK_OK;
}

ek_status ek_database_append(ek_context *cx, const char *path, const ek_record *record)
{
    writer *w = new_writer(cx, path);
    ek_status status = append(w, record);

    ek_arena_release(w->arena);
    return status;
}

/* The new file is on disk before it takes the name, and keeps the mode that shares it. */
static ek_status replace_file(const writer *w, const ek_text *text)
{
    char *real = EK_NEW(w->arena, char, PATH_MAX);

    if (!S_ISREG(w->facts.st_mode))
        return refuse_write(w, "it is not a regular file");
    if (!realpath(w->path, real))
        return refuse_write(w, strerror(errno));

    char *draft = ek_arena_format(w->arena, "%s.XXXXXX", real);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return refuse_write(w, strerror(errno));

    errno = ENOSPC; /* what a short write means */
    bool replaced = write(file, ek_text_get(text), text->length) == (ssize_t)text->length &&
                    fchmod(file, w->facts.st_mode & ALLPERMS) == 0 && fsync(file) == 0 &&
                    rename(draft, real) == 0;
    int cause = errno;

    close(file);
    if (replaced)
        return EK_OK;
    unlink(draft);
    return refuse_write(w, strerror(cause));
}

static ek_status rewrite(writer *w, ek_records_editor *edit, void *user)
{
    ek_text text = {.arena = w->arena};
    ek_records records = {0};
    ek_bytes bytes;
    size_t damaged;

    EK_TRY(open_locked(w));
    if (!w->locked && w->facts.st_size)
        return refuse_write(w, "its file system has no locks, so records can only be added");
    EK_TRY(ek_file_read(w->arena, w->path, EK_NOWHERE, &bytes));
    EK_TRY(ek_records_parse(w->arena, w->path, bytes, &records, &damaged));
    edit(w->arena, &records, damaged, user);
    EK_EACH (record, &records)
        ek_record_print(&text, record);
    return replace_file(w, &text);
}

ek_status ek_database_rewrite(ek_context *cx, const char *path, ek_records_editor *edit, void *user)
{
    writer *w = new_writer(cx, path);
    ek_status status = rewrite(w, edit, user);

    ek_arena_release(w->arena);
    return status;
}
