/* What a file may make us read, by naming other files. */
#include "ir/core/reach.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ir/core/file.h"

static bool holds(const char *folder, const char *real_path)
{
    char real[PATH_MAX];

    if (!realpath(folder, real))
        return false;

    size_t length = real[1] ? strlen(real) : 0;
    return strncmp(real_path, real, length) == 0 &&
           (real_path[length] == '/' || !real_path[length]);
}

bool ek_path_leaves(ek_arena *arena, const char *owner, const char *folder, const char *path)
{
    char real[PATH_MAX], target[PATH_MAX];
    struct stat facts;

    if (!realpath(path, real))
        return stat(path, &facts) == 0;
    return !holds(ek_path_beside(arena, owner, folder), real) &&
           !(realpath(owner, target) && holds(ek_path_beside(arena, target, folder), real));
}

bool ek_name_leaves_folder(ek_arena *arena, const char *owner, const char *name)
{
    return *name == '/' || strstr(ek_arena_format(arena, "/%s/", name), "/../") ||
           ek_path_leaves(arena, owner, ".", ek_path_beside(arena, owner, name));
}

bool ek_path_is_special(const char *path)
{
    struct stat facts;

    return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode);
}
