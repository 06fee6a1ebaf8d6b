/* Links a graph's objects with LLD, in this process and without touching the file system. */
#include <ar.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/compile/code_object.h"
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

/* LLD reads only files, so this makes one in memory. -1 on failure. */
static int open_in_memory(const ek_text *contents)
{
    int file = memfd_create("einkorn", MFD_CLOEXEC);

    for (size_t done = 0; file >= 0 && done < contents->length;) {
        ssize_t written = write(file, contents->bytes + done, contents->length - done);

        if (written < 0) {
            close(file);
            return -1;
        }
        done += (size_t)written;
    }
    return file;
}

static ek_status run_linker(ek_compilation *c, const ek_text *archive, ek_bytes *linked)
{
    int file = open_in_memory(archive);
    char path[32];
    LLVMMemoryBufferRef output;

    if (file < 0)
        return ek_fail(c->cx, EK_IO, EK_NOWHERE, "cannot pass the kernels to the linker: %s",
                       strerror(errno));
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    const char *arguments[] = {"ld.lld",
                               c->target->gpu ? "-shared" : "-r",
                               "--no-undefined",
                               "--threads=1",
                               "--whole-archive",
                               path,
                               "-o",
                               "-"};
    bool done = ek_lld_run(arguments, EK_COUNT(arguments), &output);
    ek_bytes bytes = ek_llvm_bytes(output);

    close(file);
    ek_arena_defer(c->arena, ek_llvm_buffer_release, output);
    if (!done)
        return ek_fail(c->cx, EK_INTERNAL, c->graph->loc, "cannot link the kernels of '%s': %.*s",
                       c->graph->name, (int)bytes.size, (const char *)bytes.data);
    *linked = (ek_bytes){ek_arena_copy(&c->graph->m->arena, bytes.data, bytes.size, 1), bytes.size};
    return EK_OK;
}

ek_status ek_units_link(ek_compilation *c, const ek_units *units, ek_bytes *linked)
{
    ek_bytes *objects = EK_NEW(c->arena, ek_bytes, units->count);

    for (size_t i = 0; i < units->count; i++)
        objects[i] = units->items[i]->object;
    if (c->target->gpu && !ek_code_objects_merge_notes(c->arena, objects, units->count))
        return ek_fail(c->cx, EK_INTERNAL, c->graph->loc,
                       "the kernels of '%s' have malformed metadata", c->graph->name);

    ek_text archive = make_archive(c->arena, objects, units->count);

    return run_linker(c, &archive, linked);
}
