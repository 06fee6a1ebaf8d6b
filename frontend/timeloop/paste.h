/* A YAML file with its `{{include_text('PATH')}}` pasted in, and where each part came from. */
#ifndef EK_FRONTEND_TIMELOOP_PASTE_H
#define EK_FRONTEND_TIMELOOP_PASTE_H

#include "ir/core/file.h"
#include "ir/core/text.h"
#include "ir/graph/graph.h"

typedef struct ek_piece {
    size_t start; /* in the pasted text */
    ek_loc loc;
} ek_piece;

typedef struct ek_pasted {
    ek_text text;
    EK_LIST(ek_piece) pieces; /* at least one */
} ek_pasted;

/* The sources live in the module, and the rest in the scratch arena. */
ek_status ek_paste_includes(ek_module *m, const char *path, ek_bytes bytes, size_t max_nodes,
                            ek_pasted *pasted);

/* A place in pasted text. Starts as `{.pasted = pasted}`. */
typedef struct ek_paste_cursor {
    const ek_pasted *pasted;
    size_t characters, offset, next_piece;
    ek_loc loc;
} ek_paste_cursor;

/* The place of a character, as libyaml counts them. Moving forwards is cheap. */
ek_loc ek_paste_locate(ek_paste_cursor *cursor, size_t characters);

/* Reads a file that a problem names. Timeloop's collections keep what they share one folder up. */
ek_status ek_paste_read(const ek_module *m, ek_arena *arena, const char *path, ek_loc loc,
                        ek_bytes *bytes);

#endif
