/* Results on standard output, as text and as JSON. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

void *ek_cli_allocated(void *memory)
{
    if (memory)
        return memory;
    fputs("einkorn: error: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

char *ek_cli_vformat(const char *format, va_list arguments)
{
    char *text;

    return ek_cli_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *ek_cli_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = ek_cli_vformat(format, arguments);
    va_end(arguments);
    return text;
}

ek_status ek_cli_write_stream(const void *bytes, size_t size, void *stream)
{
    fwrite(bytes, 1, size, stream);
    return EK_OK;
}

void ek_cli_say(ek_cli *cli, const char *format, ...)
{
    va_list arguments;

    if (ek_cli_get(cli, EK_OPTION_JSON))
        return;
    ek_cli_progress_hide(cli);
    va_start(arguments, format);
    char *text = ek_cli_vformat(format, arguments);
    va_end(arguments);

    /* Names from a user's file must not steer the terminal. */
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at) && *at != '\n' && *at != '\t')
            *at = '?';
    fputs(text, stdout);
    free(text);
}

ek_cli_quantity ek_cli_bytes(int64_t bytes)
{
    static const char prefixes[] = "KMGTPE";
    ek_cli_quantity quantity;
    double scaled = (double)bytes / 1024;
    const char *prefix = prefixes;

    for (; scaled >= 1024; prefix++)
        scaled /= 1024;
    if (bytes < 1024)
        snprintf(quantity.text, sizeof quantity.text, "%" PRId64 " B", bytes);
    else
        snprintf(quantity.text, sizeof quantity.text, "%.1f %ciB", scaled, *prefix);
    return quantity;
}

const char *ek_cli_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* JSON is UTF-8 and a path need not be. Such a text is read as Latin-1, which loses nothing. */
json_t *ek_cli_text(const char *text)
{
    json_t *string = json_string(text);

    if (string)
        return string;

    char *wide = ek_cli_allocated(malloc(2 * strlen(text) + 1)), *next = wide;
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte >= 0x80)
            *next++ = (char)(0xc0 | *byte >> 6);
        *next++ = (char)(*byte >= 0x80 ? *byte & 0xbf : *byte);
    }
    string = json_stringn(wide, (size_t)(next - wide));
    free(wide);
    return string;
}

json_t *ek_cli_real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *ek_cli_texts(const char *const *texts)
{
    json_t *array = json_array();

    EK_CLI_EACH (text, texts)
        ek_cli_append(array, ek_cli_text(*text));
    return array;
}

json_t *ek_cli_lines(const ek_source_line *const *lines)
{
    json_t *array = json_array();

    EK_CLI_EACH (line, lines) {
        json_t *place = ek_cli_append(array, json_object());

        ek_cli_put(place, "file", ek_cli_text((*line)->file));
        ek_cli_put(place, "line", json_integer((*line)->line));
    }
    return array;
}

json_t *ek_cli_extents(const int64_t *extents, int rank)
{
    json_t *array = json_array();

    for (int axis = 0; axis < rank; axis++)
        ek_cli_append(array, json_integer(extents[axis]));
    return array;
}

json_t *ek_cli_put(json_t *object, const char *key, json_t *value)
{
    json_t *name = ek_cli_text(key);

    json_object_set_new(object, json_string_value(name), value);
    json_decref(name);
    return value;
}

json_t *ek_cli_append(json_t *array, json_t *value)
{
    json_array_append_new(array, value);
    return value;
}

json_t *ek_cli_add_record(ek_cli *cli, const ek_graph *graph)
{
    json_t *record = ek_cli_append(cli->records, json_object());

    ek_cli_put(record, "file", ek_cli_text(cli->file));
    ek_cli_put(record, "graph", ek_cli_text(ek_graph_get_name(graph)));
    return record;
}

void ek_cli_list_files(ek_cli *cli, const ek_module *module, const char *const *paths)
{
    for (size_t i = 0; ek_module_get_graph(module, i); i++)
        ek_cli_put(ek_cli_add_record(cli, ek_module_get_graph(module, i)), "files",
                   ek_cli_texts(paths));
    EK_CLI_EACH (path, paths)
        ek_cli_say(cli, "%s\n", *path);
}

ek_status ek_cli_put_dims(ek_cli *cli, json_t *record, const ek_signature *signature,
                          ek_runner *runner, const char *run)
{
    json_t *dims = ek_cli_put(record, "dims", json_object());

    EK_CLI_EACH (dim, signature->dims) {
        int64_t value;

        EK_CLI_TRY(ek_runner_get_dim(runner, (*dim)->name, &value));
        ek_cli_put(dims, (*dim)->name, json_integer(value));
        if (run)
            ek_cli_note(cli, "%s = %" PRId64 " in %s", (*dim)->name, value, run);
    }
    return EK_OK;
}
