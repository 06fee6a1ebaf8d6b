/* From the text of options to the controls of solver selection. */
#include "passes/api/controls.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *ek_read_number(const char *text, uint64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !errno ? end : NULL;
}

const char *ek_read_database(ek_arena *arena, ek_controls *controls, const char *value)
{
    if (!*value)
        return "a path";
    EK_EACH (path, &controls->databases)
        if (strcmp(*path, value) == 0)
            return NULL;
    EK_PUSH(arena, &controls->databases, ek_arena_string(arena, value, strlen(value)));
    return NULL;
}

static const char *list_solvers(ek_context *cx)
{
    ek_text known = {.arena = &cx->scratch};

    for (size_t i = 0; ek_solver_at(cx, i); i++)
        ek_text_format(&known, "%s%s", i ? ", " : "some of ", ek_solver_at(cx, i)->id);
    return ek_text_get(&known);
}

const char *ek_read_solvers(ek_arena *arena, ek_controls *controls, const char *value)
{
    size_t before = controls->only.count;

    for (char *rest = ek_arena_string(arena, value, strlen(value)); rest;) {
        const ek_solver *solver = ek_solver_find(arena->cx, strsep(&rest, ","));

        if (!solver) {
            controls->only.count = before;
            return list_solvers(arena->cx);
        }
        EK_PUSH(arena, &controls->only, solver);
    }
    return NULL;
}

const char *ek_read_max_workspace(ek_arena *arena, ek_controls *controls, const char *value)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB"};
    uint64_t number;
    const char *unit = ek_read_number(value, &number);

    (void)arena;
    for (size_t i = 0; unit && i < EK_COUNT(units); i++)
        if (strcmp(unit, units[i]) == 0 && number <= UINT64_MAX >> 10 * i) {
            controls->caps_workspace = true;
            controls->max_workspace = number << 10 * i;
            return NULL;
        }
    return "a number of bytes, such as 0 or 64MiB";
}

const char *ek_read_budget(ek_arena *arena, ek_controls *controls, const char *value)
{
    char *end;
    double seconds = strtod(value, &end);

    (void)arena;
    if (*end || !isfinite(seconds) || seconds <= 0)
        return "a positive number of seconds";
    controls->budget = seconds;
    return NULL;
}

/* Job arrays count from 0 or from 1, so shard N is shard 0. */
const char *ek_read_shard(ek_arena *arena, ek_controls *controls, const char *value)
{
    uint64_t shard, shards = 0;
    const char *rest = ek_read_number(value, &shard);

    (void)arena;
    rest = rest && *rest == '/' ? ek_read_number(rest + 1, &shards) : NULL;
    if (!rest || *rest || !shards || shard > shards)
        return "I/N, with I from 0 to N - 1 or from 1 to N";
    controls->shard = shard % shards;
    controls->shards = shards;
    return NULL;
}

void ek_controls_keep(ek_arena *arena, ek_controls *controls)
{
    ek_controls from = *controls;

    memset(&controls->only, 0, sizeof controls->only);
    EK_EACH (solver, &from.only)
        EK_PUSH(arena, &controls->only, *solver);
    memset(&controls->databases, 0, sizeof controls->databases);
    EK_EACH (path, &from.databases)
        ek_read_database(arena, controls, *path);
}
