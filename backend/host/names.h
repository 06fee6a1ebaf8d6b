/* Users' names, made safe for C and for paths. None is refused. */
#ifndef EK_BACKEND_NAMES_H
#define EK_BACKEND_NAMES_H

#include "ir/core/text.h"

/* Different names give different stems, and each is one part of a path, and not hidden. */
const char *ek_file_stem(ek_arena *arena, const char *name);

/* Replaces each name by a distinct member of a struct. One that is safe as it stands is kept. */
void ek_c_members(ek_arena *arena, const char **names, size_t count);

/* Likewise for graphs: the prefixes of their files and functions. */
void ek_c_prefixes(ek_arena *arena, const char **names, size_t count);

/* The prefix itself, unless C or its library has that word. */
const char *ek_c_type_name(ek_arena *arena, const char *prefix);

const char *ek_c_upper_case(ek_arena *arena, const char *name);

/* A string literal with its quotes, and text that is harmless inside a comment. Both are ASCII. */
const char *ek_c_string(ek_arena *arena, const char *text);
const char *ek_c_comment(ek_arena *arena, const char *text);

#endif
