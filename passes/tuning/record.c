/* Reads and prints records. Each line stands alone, so damage to one costs no other. */
#include "passes/tuning/record.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/tensors/impostor.h"

#define MARK "einkorn-db"

enum { VERSION = 1 };

#define FIELD(name) {#name, offsetof(ek_record, name)}

static const struct {
    const char *name;
    size_t offset;
} texts[] = {FIELD(problem), FIELD(summary), FIELD(target), FIELD(device),
             FIELD(limits),  FIELD(solver),  FIELD(params)};

static const char **text_of(const ek_record *record, size_t field)
{
    return (const char **)((const char *)record + texts[field].offset);
}

static void release_json(void *json)
{
    json_decref(json);
}

static bool read_fields(ek_arena *arena, const json_t *line, ek_record *record)
{
    *record = (ek_record){.size = sizeof *record,
                          .measured_us = json_number_value(json_object_get(line, "measured_us"))};
    for (size_t i = 0; i < EK_COUNT(texts); i++) {
        const char *text = json_string_value(json_object_get(line, texts[i].name));

        if (!text)
            return false;
        *text_of(record, i) = ek_arena_string(arena, text, strlen(text));
    }
    return record->measured_us > 0;
}

static ek_status parse_line(ek_arena *arena, const char *path, ek_bytes line, ek_arena *spare,
                            ek_records *records, size_t *damaged)
{
    json_t *json = json_loadb(line.data, line.size, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(json, MARK));
    ek_record record;

    ek_arena_defer(spare, release_json, json);
    if (version > VERSION)
        return ek_error(
            arena->cx, EK_NOWHERE,
            "'%s' is a tuning database of version %lld, and einkorn %s reads version %d", path,
            (long long)version, ek_version_get(), VERSION);
    if (version == VERSION && read_fields(arena, json, &record))
        EK_PUSH(arena, records, record);
    else
        ++*damaged;
    return EK_OK;
}

static bool starts_alike(const char *at, const char *end, const char *prefix)
{
    return memcmp(at, prefix, EK_MIN((size_t)(end - at), strlen(prefix))) == 0;
}

ek_status ek_records_parse(ek_arena *arena, const char *path, ek_bytes bytes, ek_records *records,
                           size_t *damaged)
{
    ek_arena *spare = ek_arena_child(arena);
    size_t before = records->count;

    *damaged = 0;
    if (!bytes.size)
        return EK_OK;

    EK_TRY(ek_refuse_impostor(arena->cx, ek_loc_of_file(spare, path), bytes, "a tuning database"));

    const char *start = bytes.data, *end = start + bytes.size;
    if (bytes.size >= 3 && starts_alike(start, end, "\xef\xbb\xbf"))
        start += 3;
    for (const char *at = start; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        ek_bytes line = {at, (size_t)((newline ? newline : end) - at)};

        if (line.size > (*at == '\r'))
            EK_TRY(parse_line(arena, path, line, spare, records, damaged));
        ek_arena_release(spare);
        at = newline ? newline + 1 : end;
    }
    if (*damaged && records->count == before && !starts_alike(start, end, "{\"" MARK "\""))
        return ek_error(arena->cx, EK_NOWHERE, "'%s' is not a tuning database", path);
    return EK_OK;
}

void ek_record_print(ek_text *out, const ek_record *record)
{
    json_t *line = json_pack("{si}", MARK, VERSION);
    int faults = 0;

    for (size_t i = 0; i < EK_COUNT(texts); i++)
        faults |= json_object_set_new(line, texts[i].name, json_string(*text_of(record, i)));
    faults |= json_object_set_new(line, "measured_us", json_real(record->measured_us));

    char *text = faults ? NULL : json_dumps(line, JSON_REAL_PRECISION(6));
    json_decref(line);
    if (!text)
        ek_out_of_memory(out->arena->cx);
    ek_arena_defer(out->arena, free, text);
    ek_text_format(out, "%s\n", text);
}

const char *ek_record_contest(ek_arena *arena, const ek_record *record)
{
    return ek_arena_format(arena, "%s\n%s\n%s\n%s", record->problem, record->target, record->device,
                           record->limits);
}

static bool read_params(const char *text, const ek_solver *solver, ek_params *params)
{
    for (int i = 0; i < ek_solver_param_count(solver); i++) {
        size_t length = strlen(solver->param_names[i]);
        char *end;

        text += strspn(text, ", ");
        if (strncmp(text, solver->param_names[i], length) != 0 || text[length] != '=')
            return false;
        errno = 0;
        params->values[i] = strtoll(text + length + 1, &end, 10);
        if (errno || end == text + length + 1)
            return false;
        text = end;
    }
    return !*text;
}

const char *ek_record_resolve(ek_context *cx, const ek_record *record, ek_solution *solution)
{
    *solution = (ek_solution){.solver = ek_solver_find(cx, record->solver)};
    if (!solution->solver)
        return ek_arena_format(&cx->scratch, "there is no solver '%s'", record->solver);
    if (!read_params(record->params, solution->solver, &solution->params))
        return ek_arena_format(&cx->scratch, "'%s' are not the parameters of '%s'", record->params,
                               record->solver);
    return NULL;
}
