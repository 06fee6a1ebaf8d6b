/* Whole files, read by mapping and written by renaming. */
#include "ir/core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ir/core/context.h"
#include "ir/core/poison.h"

bool ek_bytes_start_with(ek_bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

ek_bytes ek_bytes_unmarked(ek_bytes text)
{
    static const char mark[] = "\xEF\xBB\xBF";
    size_t skipped = ek_bytes_start_with(text, mark) ? strlen(mark) : 0;

    return (ek_bytes){text.size ? (const char *)text.data + skipped : "", text.size - skipped};
}

/* Nothing can depend on a pipe, or on a file that is only in memory. */
static void observe(const ek_context *cx, const char *path)
{
    struct stat facts;

    if (cx->file_observer && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_nlink)
        cx->file_observer(path, cx->file_observer_user);
}

/* What a read holds. It is registered before it is filled, so nothing can leak. */
struct ek_file {
    void *mapping;
    char *copy;
    size_t size;
};

/* The bytes that are mapped beyond the file's end, which the address sanitizer should guard. */
static size_t rest_of_page(const ek_file *file)
{
    return -file->size % (size_t)getpagesize();
}

static void release_file(void *resource)
{
    ek_file *file = resource;

    if (file->mapping) {
        EK_UNPOISON((char *)file->mapping + file->size, rest_of_page(file));
        munmap(file->mapping, file->size);
    }
    free(file->copy);
}

/* For what cannot be mapped, such as a pipe. These functions leave the cause in errno. */
static bool copy_stream(int descriptor, ek_file *file)
{
    FILE *copy = open_memstream(&file->copy, &file->size);
    char block[1 << 14];
    ssize_t got = -1;

    if (!copy)
        return false;
    while ((got = TEMP_FAILURE_RETRY(read(descriptor, block, sizeof block))) > 0)
        if (fwrite(block, 1, (size_t)got, copy) != (size_t)got)
            break;
    return fclose(copy) == 0 && got == 0;
}

static bool load(int descriptor, ek_file *file)
{
    struct stat facts;

    if (fstat(descriptor, &facts) != 0)
        return false;
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0)
        return copy_stream(descriptor, file);

    void *mapping = mmap(NULL, (size_t)facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED)
        return false;
    *file = (ek_file){.mapping = mapping, .size = (size_t)facts.st_size};
    EK_POISON((char *)mapping + file->size, rest_of_page(file));
    return true;
}

ek_status ek_file_open(ek_arena *arena, const char *path, ek_loc wanted_at, ek_bytes *bytes,
                       const ek_file **opened)
{
    ek_file *file = EK_NEW(arena, ek_file, 1);
    ek_arena_defer(arena, release_file, file);

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int cause = descriptor >= 0 && load(descriptor, file) ? 0 : errno;
    if (descriptor >= 0)
        close(descriptor);
    observe(arena->cx, path);
    if (cause)
        return ek_fail(arena->cx, EK_IO, wanted_at, "cannot read '%s': %s", path, strerror(cause));
    *bytes = (ek_bytes){file->mapping ? file->mapping : file->copy, file->size};
    *opened = file;
    return EK_OK;
}

ek_status ek_file_read(ek_arena *arena, const char *path, ek_loc wanted_at, ek_bytes *bytes)
{
    const ek_file *file;

    return ek_file_open(arena, path, wanted_at, bytes, &file);
}

void ek_file_forget(const ek_file *file, size_t count)
{
    if (file && file->mapping)
        madvise(file->mapping, EK_MIN(count, file->size), MADV_DONTNEED);
}

const char *ek_path_absolute(ek_arena *arena, const char *path)
{
    char *folder = EK_NEW(arena, char, PATH_MAX);

    if (path[0] == '/' || !getcwd(folder, PATH_MAX))
        return path;
    return ek_arena_format(arena, "%s/%s", folder, path);
}

const char *ek_path_beside(ek_arena *arena, const char *neighbour, const char *path)
{
    const char *slash = neighbour && path[0] != '/' ? strrchr(neighbour, '/') : NULL;

    return slash ? ek_arena_format(arena, "%.*s/%s", (int)(slash - neighbour), neighbour, path)
                 : ek_arena_string(arena, path, strlen(path));
}

static bool make_folder(const char *path)
{
    struct stat facts;

    if (stat(path, &facts) != 0)
        return mkdir(path, 0777) == 0 || errno == EEXIST;
    errno = ENOTDIR;
    return S_ISDIR(facts.st_mode);
}

ek_status ek_folder_make(ek_context *cx, const char *path)
{
    size_t length = strlen(path);

    for (size_t end = EK_MIN(length, 1); end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        const char *folder = ek_arena_string(&cx->scratch, path, end);
        if (!make_folder(folder))
            return ek_fail(cx, EK_IO, EK_NOWHERE, "cannot make the folder '%s': %s", folder,
                           strerror(errno));
    }
    return EK_OK;
}

/* Where an output is written, and the file that this then replaces: NULL if it is the same. */
typedef struct draft {
    const char *path, *replaces;
    FILE *file;
    bool is_litter; /* made, and not yet renamed */
} draft;

static draft draft_for(ek_arena *arena, const char *path, uint64_t token)
{
    struct stat facts;
    char *real = EK_NEW(arena, char, PATH_MAX);

    /* Renaming would replace a device or a link, rather than write to it. */
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return (draft){.path = path};
    if (realpath(path, real))
        path = real;
    const char *name = ek_arena_format(arena, ".einkorn-%016" PRIx64, token);
    return (draft){.path = ek_path_beside(arena, path, name), .replaces = path};
}

static void discard_draft(void *resource)
{
    const draft *to = resource;

    if (to->file)
        (void)fclose(to->file);
    if (to->is_litter)
        unlink(to->path);
}

ek_status ek_file_refuse(ek_context *cx, const char *path)
{
    return ek_fail(cx, EK_IO, EK_NOWHERE, "cannot write '%s': %s", path, strerror(errno));
}

static ek_status write_draft(ek_context *cx, draft *to, const ek_output *output)
{
    to->file = fopen(to->path, to->replaces ? "wbxe" : "wbe");
    if (!to->file)
        return ek_file_refuse(cx, output->path);
    to->is_litter = to->replaces != NULL;
    for (size_t i = 0; i < output->part_count; i++) {
        ek_bytes part = output->parts[i];

        if (part.size && fwrite(part.data, 1, part.size, to->file) != part.size)
            return ek_file_refuse(cx, output->path);
    }
    if (output->stream)
        EK_TRY(output->stream(output->user, to->file));

    bool closed = fclose(to->file) == 0;
    to->file = NULL;
    return closed ? EK_OK : ek_file_refuse(cx, output->path);
}

static ek_status write_drafts(ek_arena *arena, const ek_output *outputs, size_t count)
{
    draft *drafts = EK_NEW(arena, draft, count);

    for (size_t i = 0; i < count; i++) {
        uint64_t token;

        if (getrandom(&token, sizeof token, 0) < 0)
            return ek_file_refuse(arena->cx, outputs[i].path);
        drafts[i] = draft_for(arena, outputs[i].path, token);
        ek_arena_defer(arena, discard_draft, &drafts[i]);
    }
    for (size_t i = 0; i < count; i++)
        EK_TRY(write_draft(arena->cx, &drafts[i], &outputs[i]));
    for (size_t i = 0; i < count; i++) {
        if (drafts[i].replaces && rename(drafts[i].path, drafts[i].replaces) != 0)
            return ek_file_refuse(arena->cx, outputs[i].path);
        drafts[i].is_litter = false;
    }
    return EK_OK;
}

ek_status ek_files_write(ek_context *cx, const ek_output *outputs, size_t count)
{
    ek_arena *arena = ek_arena_child(&cx->scratch);
    ek_status status = write_drafts(arena, outputs, count);

    ek_arena_release(arena);
    return status;
}
