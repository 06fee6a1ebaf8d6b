/* Links a graph's objects with LLD, in this process and without touching the file system. */
#include <ar.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/compile/code_object.h"
#include "backend/compile/ptx.h"
#include "backend/compile/shims.h"
#include "backend/compile/unit.h"

/* An archive lets any number of objects through one descriptor. */
static ek_text make_archive(ek_arena *arena, const ek_bytes *objects, size_t count)
{
    ek_text archive = {.arena = arena};

    ek_text_put(&archive, ARMAG);
    for (size_t i = 0; i < count; i++) {
        /* Name, date, owner, group, mode and size. */
        ek_text_format(&archive, "%-16s%-12d%-6d%-6d%-8d%-10zu" ARFMAG, "kernel.o/", 0, 0, 0, 644,
                       objects[i].size);
        ek_text_append(&archive, objects[i].data, objects[i].size);
        ek_text_append(&archive, "\n", objects[i].size % 2);
    }
    return archive;
}

/*
 * LLD takes only paths, so it gets those of descriptors. It would replace a file by renaming, but
 * it writes straight to a pipe, which we copy into a file in memory as it works.
 */
enum { INPUT, OUTPUT, PIPE_READ, PIPE_WRITE, DESCRIPTOR_COUNT };

typedef struct channels {
    int files[DESCRIPTOR_COUNT];
    int lost; /* why some output could not be kept, as an errno */
} channels;

static void close_channel(channels *to, int which)
{
    if (to->files[which] >= 0)
        close(to->files[which]);
    to->files[which] = -1;
}

static void close_channels(void *to)
{
    for (int which = 0; which < DESCRIPTOR_COUNT; which++)
        close_channel(to, which);
}

static bool write_all(int file, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, bytes, size));

        if (written < 0)
            return false;
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

static bool open_channels(channels *to, const ek_text *archive)
{
    return (to->files[INPUT] = memfd_create("objects", MFD_CLOEXEC)) >= 0 &&
           (to->files[OUTPUT] = memfd_create("linked", MFD_CLOEXEC)) >= 0 &&
           pipe2(&to->files[PIPE_READ], O_CLOEXEC) == 0 &&
           write_all(to->files[INPUT], archive->bytes, archive->length);
}

static void drain_pipe(channels *to)
{
    char block[1 << 14];
    ssize_t got;

    while ((got = TEMP_FAILURE_RETRY(read(to->files[PIPE_READ], block, sizeof block))) > 0)
        if (!write_all(to->files[OUTPUT], block, (size_t)got))
            to->lost = errno;
}

typedef struct linking {
    channels *to;
    const char *const *arguments;
    size_t count;
    LLVMMemoryBufferRef errors;
} linking;

/* LLD keeps the sections that it reads until its thread ends, so each link has a thread. */
static void *link_on_thread(void *shared)
{
    linking *l = shared;

    l->errors = ek_lld_run(l->arguments, l->count);
    close_channel(l->to, PIPE_WRITE);
    return NULL;
}

static const char *path_of(ek_arena *arena, int file)
{
    return ek_arena_format(arena, "/proc/self/fd/%d", file);
}

static ek_status report(const ek_compilation *c, ek_status status, ek_bytes reason)
{
    return ek_fail(c->cx, status, c->graph->loc, "cannot link the kernels of '%s': %.*s",
                   c->graph->name, (int)reason.size, (const char *)reason.data);
}

static ek_status report_errno(const ek_compilation *c, int cause)
{
    const char *reason = strerror(cause);

    return report(c, EK_IO, (ek_bytes){reason, strlen(reason)});
}

static ek_status run_linker(ek_compilation *c, channels *to)
{
    const char *kind = c->target->gpu ? "-shared" : "-r";
    const char *input = path_of(c->arena, to->files[INPUT]);
    const char *output = path_of(c->arena, to->files[PIPE_WRITE]);
    const char *arguments[] = {
        "ld.lld", kind, "--no-undefined", "--threads=1", "--whole-archive", input, "-o", output};
    linking l = {to, arguments, EK_COUNT(arguments), NULL};
    pthread_t linker;
    int cause = pthread_create(&linker, NULL, link_on_thread, &l);

    if (cause)
        return report_errno(c, cause);
    drain_pipe(to);
    pthread_join(linker, NULL);
    if (l.errors) {
        ek_arena_defer(c->arena, ek_llvm_buffer_release, l.errors);
        return report(c, EK_INTERNAL, ek_llvm_bytes(l.errors));
    }
    return to->lost ? report_errno(c, to->lost) : EK_OK;
}

static ek_status link_archive(ek_compilation *c, const ek_text *archive, ek_bytes *linked)
{
    channels *to = EK_NEW(c->arena, channels, 1);

    *to = (channels){.files = {-1, -1, -1, -1}};
    ek_arena_defer(c->arena, close_channels, to);
    if (!open_channels(to, archive))
        return report_errno(c, errno);
    EK_TRY(run_linker(c, to));
    EK_TRY(ek_file_read(c->arena, path_of(c->arena, to->files[OUTPUT]), c->graph->loc, linked));
    linked->data = ek_arena_copy(&c->graph->m->arena, linked->data, linked->size, 1);
    return EK_OK;
}

ek_status ek_units_link(ek_compilation *c, const ek_units *units, ek_bytes *linked)
{
    ek_bytes *objects = EK_NEW(c->arena, ek_bytes, units->count);

    for (size_t i = 0; i < units->count; i++)
        objects[i] = units->items[i]->object;
    if (c->target->machine == EK_MACHINE_NVPTX) {
        *linked = ek_ptx_link(&c->graph->m->arena, objects, units->count);
        return EK_OK;
    }
    if (c->target->gpu && !ek_code_objects_merge_notes(c->arena, objects, units->count))
        return ek_fail(c->cx, EK_INTERNAL, c->graph->loc,
                       "the kernels of '%s' have malformed metadata", c->graph->name);

    ek_text archive = make_archive(c->arena, objects, units->count);

    return link_archive(c, &archive, linked);
}
