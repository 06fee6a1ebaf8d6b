/* Source files: their imports, and the definitions that each can call. */
#include <limits.h>
#include <stdlib.h>

#include "frontend/ein/elaborator.h"
#include "ir/core/file.h"
#include "ir/core/reach.h"

/* One name for a file, however it was reached. */
static const char *identity_of(ek_elaborator *el, const char *path)
{
    char *resolved = EK_NEW(el->arena, char, PATH_MAX);

    return realpath(path, resolved) ? resolved : path;
}

/* `place` is where the definition, or the import that brings it, is written. */
static void add_definition(ek_elaborator *el, ek_place place, const ek_definition *d)
{
    ek_unit *unit = el->frame->unit;
    const ek_definition *other = ek_pointers_find(&unit->definitions, d->name);

    if (!other) {
        ek_pointers_put(el->arena, &unit->definitions, d->name, d);
        EK_PUSH(el->arena, &unit->definition_names, d->name);
    } else if (other != d) {
        ek_loc loc = {other->unit->source, NULL, other->place.offset, other->place.line};

        ek_report_clash(el, place, d->name->text, loc);
    }
}

static const ek_unit *find_or_load(ek_elaborator *el, const ek_ast *written)
{
    const char *path = ek_path_beside(el->arena, el->frame->unit->source->path, written->text);
    const ek_unit *unit = ek_names_find(&el->units, identity_of(el, path));
    ek_bytes bytes;

    if (unit && unit->loading) {
        ek_report(el, written->place, "this import makes a cycle: '%s' is still being imported",
                  unit->source->path);
        return NULL;
    }
    if (ek_path_is_special(path)) {
        ek_report(el, written->place, "cannot import '%s': it is not a regular file", path);
        return NULL;
    }
    if (unit || !ek_nest(el, written->place, EK_NESTING_IMPORTS))
        return unit;
    if (ek_file_read(el->arena, path, ek_loc_at(el, written->place), &bytes) == EK_OK)
        unit = ek_unit_load(el, path, bytes.data, bytes.size);
    else
        el->reader.error_count++;
    ek_unnest(el, EK_NESTING_IMPORTS);
    return unit;
}

static void run_import(ek_elaborator *el, const ek_statement *import)
{
    const ek_unit *imported = find_or_load(el, import->value);

    el->frame->unit->damaged |= !imported || imported->damaged;
    for (const ek_statement *s = imported ? imported->statements : NULL; s; s = s->next)
        if (s->kind == EK_STATEMENT_DEFINE)
            add_definition(el, import->value->place, s->definition);
}

static void run_top_level(ek_elaborator *el, const ek_statement *s)
{
    if (s->kind == EK_STATEMENT_BAD) {
        el->frame->unit->damaged = true;
    } else if (s->kind == EK_STATEMENT_IMPORT) {
        run_import(el, s);
    } else if (s->kind == EK_STATEMENT_DEFINE) {
        s->definition->unit = el->frame->unit;
        ek_signature_check(el, s->definition);
        add_definition(el, s->definition->place, s->definition);
    } else {
        ek_run_global(el, s);
    }
}

ek_unit *ek_unit_load(ek_elaborator *el, const char *path, const char *text, size_t length)
{
    ek_unit *unit = EK_NEW(el->arena, ek_unit, 1);
    ek_frame frame = {.unit = unit};
    size_t held = ek_bytes_held(el);

    ek_names_put(el->arena, &el->units, identity_of(el, path), unit);
    unit->source = ek_source_new(&el->reader, path, text, length);
    unit->damaged = !unit->source;
    unit->statements = unit->source ? ek_read_file(&el->reader, unit->source) : NULL;
    el->bytes_before += ek_bytes_held(el) - held;
    EK_PUSH(el->arena, &el->loaded, unit);

    unit->loading = true;
    ek_frame_enter(el, &frame);
    for (const ek_statement *s = unit->statements; s && !el->reader.stopped; s = s->next)
        run_top_level(el, s);
    ek_frame_leave(el);
    unit->loading = false;
    if (el->reader.stopped)
        unit->statements = NULL;
    return unit;
}
