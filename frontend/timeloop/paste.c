/* Pastes included files. Timeloop runs Jinja over its input; this is the one call that is read. */
#include "frontend/timeloop/paste.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "frontend/ein/syntax.h"
#include "ir/core/reach.h"

/* Included text may come to so many bytes for each node of the limit. Opening a file counts too. */
enum { BYTES_PER_NODE = 16, BYTES_PER_FILE = 4096 };

typedef struct open_file {
    const struct open_file *includer;
    struct stat identity;
    int depth;
} open_file;

typedef struct paster {
    ek_reader reader;
    const ek_module *m;
    ek_pasted *out;
    size_t included_bytes, max_nodes;
} paster;

static ek_status paste_file(paster *p, const open_file *file, const char *path, ek_bytes bytes);

/* Steps over blanks and then `word`. NULL if it is not there, or if `at` is NULL. */
static const char *after(const char *at, const char *word)
{
    if (!at)
        return NULL;
    at += strspn(at, " \t");
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

/* The end of the call that starts at `at`, or NULL if none does. */
static const char *take_call(ek_arena *arena, const char *at, const char **argument)
{
    const char *open = after(after(after(after(at, "{{"), "include_text"), "("), "");

    if (!open || (*open != '\'' && *open != '"'))
        return NULL;

    size_t length = strcspn(open + 1, *open == '"' ? "\"\n" : "'\n");
    if (open[length + 1] != *open)
        return NULL;
    *argument = ek_arena_string(arena, open + 1, length);
    return after(after(open + length + 2, ")"), "}}");
}

static bool is_yaml(const char *path)
{
    char real[PATH_MAX];
    const char *extension = realpath(path, real) ? strrchr(real, '.') : NULL;

    return extension && (strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0);
}

ek_status ek_paste_read(const ek_module *m, ek_arena *arena, const char *path, ek_loc loc,
                        ek_bytes *bytes)
{
    if (ek_path_leaves(arena, m->path, is_yaml(path) ? ".." : ".", path))
        return ek_error(m->cx, loc,
                        "cannot include '%s': outside the problem's folder, only YAML files under "
                        "the folder above it are read",
                        path);
    if (ek_path_is_special(path))
        return ek_error(m->cx, loc, "cannot include '%s': it is not a regular file", path);
    return ek_file_read(arena, path, loc, bytes);
}

static ek_status include(paster *p, const open_file *includer, const char *name, ek_loc loc)
{
    ek_context *cx = p->reader.cx;
    const char *path = ek_path_beside(&cx->scratch, loc.source->path, name);
    open_file file = {.includer = includer, .depth = includer->depth + 1};
    ek_arena *held = ek_arena_child(&cx->scratch);
    ek_bytes bytes;

    if (file.depth > EK_MAX_NESTING)
        return ek_error(cx, loc, "includes nest too deeply: the limit on nesting is %d",
                        EK_MAX_NESTING);
    EK_TRY(ek_paste_read(p->m, held, path, loc, &bytes));
    if (stat(path, &file.identity) != 0)
        return ek_error(cx, loc, "'%s' went missing while it was read", path);
    for (const open_file *open = includer; open; open = open->includer)
        if (open->identity.st_dev == file.identity.st_dev &&
            open->identity.st_ino == file.identity.st_ino)
            return ek_error(cx, loc, "'%s' includes itself: the includes form a cycle", path);

    p->included_bytes += bytes.size + BYTES_PER_FILE;
    if (p->included_bytes / BYTES_PER_NODE > EK_MAX(p->max_nodes, EK_DEFAULT_MAX_NODES))
        return ek_error(cx, loc,
                        "the included files pass the limit on nodes, %zu, at %d bytes a node; "
                        "--max-nodes raises it",
                        EK_MAX(p->max_nodes, EK_DEFAULT_MAX_NODES), BYTES_PER_NODE);

    ek_status status = paste_file(p, &file, path, bytes);
    ek_arena_release(held);
    return status;
}

static void add_piece(paster *p, ek_loc from, uint32_t end)
{
    EK_PUSH(p->reader.arena, &p->out->pieces, (ek_piece){p->out->text.length, from});
    ek_text_append(&p->out->text, from.source->text + from.offset, end - from.offset);
}

static ek_status paste_file(paster *p, const open_file *file, const char *path, ek_bytes bytes)
{
    const ek_source *source = ek_source_new(&p->reader, path, bytes.data, bytes.size);
    ek_loc loc = {.source = source, .line = 1}, unpasted = loc;
    bool in_comment = false;

    if (!source)
        return EK_INVALID;
    while (loc.offset < source->length) {
        const char *at = source->text + loc.offset, *name = NULL;

        if (*at == '#' && (!loc.offset || strchr(" \t\n", at[-1])))
            in_comment = true;
        if (*at == '\n') {
            in_comment = false;
            loc.line++;
        }
        if (in_comment || at[0] != '{' || (at[1] != '{' && at[1] != '%')) {
            loc.offset++;
            continue;
        }

        const char *end = take_call(p->reader.arena, at, &name);
        if (!end)
            return ek_error(p->reader.cx, loc,
                            "this file is a Jinja template; render it first, since only "
                            "{{include_text('PATH')}} is read");
        add_piece(p, unpasted, loc.offset);
        EK_TRY(include(p, file, name, loc));
        loc.offset = (uint32_t)(end - source->text);
        unpasted = loc;
    }
    add_piece(p, unpasted, loc.offset);
    return EK_OK;
}

ek_status ek_paste_includes(ek_module *m, const char *path, ek_bytes bytes, size_t max_nodes,
                            ek_pasted *pasted)
{
    paster p = {.reader = {.cx = m->cx, .arena = &m->cx->scratch, .lasting = &m->arena},
                .m = m,
                .out = pasted,
                .max_nodes = max_nodes};
    open_file outermost = {0};

    *pasted = (ek_pasted){.text.arena = &m->cx->scratch};
    if (stat(path, &outermost.identity) != 0)
        outermost = (open_file){0}; /* the bytes need not be a file's */
    return paste_file(&p, &outermost, path, bytes);
}

ek_loc ek_paste_locate(ek_paste_cursor *cursor, size_t characters)
{
    const ek_pasted *pasted = cursor->pasted;
    const char *text = ek_text_get(&pasted->text);
    ek_paste_cursor c =
        characters < cursor->characters ? (ek_paste_cursor){.pasted = pasted} : *cursor;

    for (;; c.offset++, c.loc.offset++) {
        while (c.next_piece < pasted->pieces.count &&
               pasted->pieces.items[c.next_piece].start <= c.offset)
            c.loc = pasted->pieces.items[c.next_piece++].loc;

        bool starts_character = (text[c.offset] & 0xC0) != 0x80;
        if (c.offset == pasted->text.length || (starts_character && c.characters == characters))
            break;
        c.characters += starts_character;
        c.loc.line += text[c.offset] == '\n';
    }
    *cursor = c;
    return c.loc;
}
