/* Reads `.ein` source into a module. */
#include "frontend/ein/elaborator.h"

ek_status ek_parse_ein(ek_module *m, const char *text, size_t length,
                       const ek_parse_options *options)
{
    static const ek_parse_options defaults;
    ek_context *cx = m->cx;
    ek_arena *arena = ek_arena_child(&cx->scratch);
    ek_elaborator el = {
        .reader = {.cx = cx, .arena = arena, .lasting = &m->arena},
        .cx = cx,
        .m = m,
        .arena = arena,
        .options = options ? options : &defaults,
        .scope = "",
    };

    el.bytes_before = ek_bytes_held(&el);
    ek_ranks_define(&el);

    const ek_unit *unit = ek_unit_load(&el, m->path, text, length);
    ek_defines_check(&el, unit);
    for (const ek_statement *s = unit->statements; s && !el.reader.stopped; s = s->next)
        if (s->definition && s->definition->kind == EK_DEFINITION_ENTRY && !s->definition->faulty)
            ek_elaborate_entry(&el, s->definition);
    EK_EACH (loaded, &el.loaded)
        ek_check_dormant_code(&el, *loaded);
    ek_arena_release(arena);
    return el.reader.error_count ? EK_INVALID : EK_OK;
}
