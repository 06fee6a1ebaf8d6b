/* The kernel cache. Each of its 256 shards has its own bound, so a write looks at few files. */
#include "backend/compile/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <xxhash.h>

#include "ir/core/table.h"

enum { SHARD_BYTES = 1 << 20, BLOCK_BYTES = 4096 };

/* An entry is an object, then this. Seeding it with the key also catches a misplaced file. */
static uint64_t checksum(const char *key, ek_bytes object)
{
    return XXH3_64bits_withSeed(object.data, object.size, ek_hash_string(key));
}

/* The number is the format's version. */
static char *shard_path(ek_arena *arena, const char *folder, const char *key)
{
    return ek_arena_format(arena, "%s/kernels-1/%.2s", folder, key);
}

bool ek_cache_load(ek_arena *arena, const char *folder, const char *key, ek_bytes *object)
{
    const char *path = ek_arena_format(arena, "%s/%s", shard_path(arena, folder, key), key);
    struct stat facts;
    uint64_t sum;

    if (stat(path, &facts) != 0 || facts.st_size <= (off_t)sizeof sum ||
        facts.st_size > SHARD_BYTES)
        return false;

    size_t size = (size_t)facts.st_size - sizeof sum;
    struct iovec parts[] = {{ek_arena_alloc(arena, size, 1), size}, {&sum, sizeof sum}};
    ek_bytes found = {parts[0].iov_base, size};
    int file = open(path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return false;

    bool intact = readv(file, parts, 2) == facts.st_size && sum == checksum(key, found);

    if (intact) {
        futimens(file, NULL);
        *object = found;
    }
    close(file);
    return intact;
}

typedef struct entry {
    const char *path;
    struct timespec used;
    off_t bytes;
} entry;

static int compare_newest_first(const void *a, const void *b)
{
    struct timespec x = ((const entry *)a)->used, y = ((const entry *)b)->used;

    if (x.tv_sec != y.tv_sec)
        return x.tv_sec < y.tv_sec ? 1 : -1;
    return (x.tv_nsec < y.tv_nsec) - (x.tv_nsec > y.tv_nsec);
}

static void close_folder(void *folder)
{
    closedir(folder);
}

/* Leaves `room` bytes of files. What a killed writer left behind ages out like any entry. */
static void evict(ek_arena *arena, const char *shard, off_t room)
{
    EK_LIST(entry) entries = {0};
    DIR *folder = opendir(shard);
    struct stat facts;

    if (!folder)
        return;
    ek_arena_defer(arena, close_folder, folder);
    for (const struct dirent *file; (file = readdir(folder));) {
        const char *path = ek_arena_format(arena, "%s/%s", shard, file->d_name);

        if (lstat(path, &facts) == 0 && S_ISREG(facts.st_mode))
            EK_PUSH(arena, &entries,
                    (entry){path, facts.st_mtim, EK_MAX(facts.st_size, BLOCK_BYTES)});
    }
    if (entries.count > 0)
        qsort(entries.items, entries.count, sizeof(entry), compare_newest_first);
    EK_EACH (old, &entries) {
        room -= old->bytes;
        if (room < 0)
            unlink(old->path);
    }
}

static void make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
}

/* By renaming, so that a reader sees all of an entry or none. */
static void write_entry(ek_arena *arena, const char *shard, const char *key, ek_bytes object)
{
    const char *path = ek_arena_format(arena, "%s/%s", shard, key);
    char *draft = ek_arena_format(arena, "%s.XXXXXX", path);
    uint64_t sum = checksum(key, object);
    struct iovec parts[] = {{(void *)object.data, object.size}, {&sum, sizeof sum}};

    make_folders(draft);

    int file = mkostemp(draft, O_CLOEXEC);

    if (file < 0)
        return;

    bool whole = writev(file, parts, 2) == (ssize_t)(object.size + sizeof sum);

    if (close(file) != 0 || !whole || rename(draft, path) != 0)
        unlink(draft);
}

void ek_cache_store(ek_arena *arena, const char *folder, const char *key, ek_bytes object)
{
    off_t room = SHARD_BYTES - (off_t)(object.size + sizeof(uint64_t));

    if (room < 0)
        return;

    ek_arena *scratch = ek_arena_child(arena);
    const char *shard = shard_path(scratch, folder, key);

    evict(scratch, shard, room);
    write_entry(scratch, shard, key, object);
    ek_arena_release(scratch);
}
