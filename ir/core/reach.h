/* What a file may make us read, by naming other files. */
#ifndef EK_IR_REACH_H
#define EK_IR_REACH_H

#include "ir/core/arena.h"

/*
 * Whether `path`, with its links followed, leaves `folder` as that is seen from `owner`. A download
 * cache links its files into one store, so the folder counts from the owner's target too. A path
 * that leads nowhere does not leave, since reading it fails.
 */
bool ek_path_leaves(ek_arena *arena, const char *owner, const char *folder, const char *path);

/* The same for a name of a file beside `owner`, which also may not be absolute or have a `..`. */
bool ek_name_leaves_folder(ek_arena *arena, const char *owner, const char *name);

/* Whether it exists and is no regular file. Reading a pipe or a device may never end. */
bool ek_path_is_special(const char *path);

#endif
