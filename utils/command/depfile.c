/*
 * --depfile: a rule for Make and Ninja that lists every file that was read. Its target is the
 * depfile itself, which is written last: Ninja refuses any output that it was not told of.
 */
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* The paths are the keys of a JSON object, which keeps each once and in order. */
static json_t *files_read;

static void note_file(const char *path, void *files)
{
    json_object_set_new_nocheck(files, path, json_null());
}

void ek_cli_watch_files(ek_cli *cli)
{
    files_read = json_object();
    ek_context_set_file_observer(cli->cx, note_file, files_read);
}

static void put_path(FILE *out, const char *path)
{
    for (; *path; path++) {
        if (strchr(" \t#:", *path))
            fputc('\\', out);
        if (*path == '$')
            fputc('$', out);
        fputc(*path, out);
    }
}

/* No escape for these suits both tools, and Make would run what follows a semicolon. */
static bool can_be_spelled(const char *path)
{
    return !strpbrk(path, "\n\r;|\\");
}

ek_status ek_cli_write_depfile(ek_cli *cli)
{
    const char *target = ek_cli_get(cli, EK_OPTION_DEPFILE), *path;
    json_t *unused;

    json_object_foreach(files_read, path, unused)
    {
        if (!can_be_spelled(path))
            return ek_cli_fail(
                cli, EK_INVALID,
                "a depfile cannot list '%s', which has a line break, ';', '|' or '\\'", path);
    }

    char *text = NULL;
    size_t size = 0;
    FILE *out = ek_cli_allocated(open_memstream(&text, &size));

    put_path(out, target);
    fputc(':', out);
    json_object_foreach(files_read, path, unused)
    {
        fputs(" \\\n  ", out);
        put_path(out, path);
    }
    fputc('\n', out);
    ek_cli_allocated(fclose(out) == 0 ? text : NULL);

    ek_status status = ek_file_save(cli->cx, target, text, size);
    free(text);
    return status;
}
