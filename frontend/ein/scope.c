/*
 * Names. A frame has at most one entry for each, on a stack that all frames share. Every symbol
 * knows its innermost entry, so finding a local takes no search.
 */
#include "frontend/ein/elaborator.h"

void ek_frame_enter(ek_elaborator *el, ek_frame *frame)
{
    frame->caller = el->frame;
    frame->first_local = el->locals.count;
    el->frame = frame;
}

void ek_frame_leave(ek_elaborator *el)
{
    while (el->locals.count > el->frame->first_local) {
        const ek_entry *entry = &el->locals.items[--el->locals.count];

        entry->name->local = entry->hidden;
    }
    el->frame = el->frame->caller;
}

ek_entry *ek_local_get(ek_elaborator *el, ek_symbol *name)
{
    if (name->local <= el->frame->first_local) {
        EK_PUSH(el->arena, &el->locals, (ek_entry){.name = name, .hidden = name->local});
        name->local = el->locals.count;
    }
    return &el->locals.items[name->local - 1];
}

static bool sees_globals(const ek_frame *frame)
{
    return !frame->definition || frame->definition->kind != EK_DEFINITION_OP;
}

const ek_entry *ek_name_find(const ek_elaborator *el, const ek_symbol *name)
{
    if (name->local > el->frame->first_local && el->locals.items[name->local - 1].defined)
        return &el->locals.items[name->local - 1];
    if (name == el->ranks.name)
        return &el->ranks;
    return sees_globals(el->frame) ? ek_pointers_find(&el->frame->unit->globals, name) : NULL;
}

static const char *unknown_name_hint(ek_elaborator *el, const ek_symbol *name)
{
    const ek_frame *frame = el->frame;
    ek_guess guess = {.wrong = name->text};

    if (ek_pointers_find(&frame->unit->globals, name))
        return "; an op sees no globals, so pass it as an attribute or make this a graph";
    for (size_t i = frame->first_local; i < el->locals.count; i++)
        if (el->locals.items[i].defined)
            ek_guess_offer(&guess, el->locals.items[i].name->text);
    if (sees_globals(frame))
        EK_EACH (global, &frame->unit->global_names)
            ek_guess_offer(&guess, (*global)->text);
    if (!guess.best && el->mode == EK_MODE_ELEMENTS)
        return "; an index must be on the left, or in a reducer's brackets";
    return ek_guess_text(el, &guess);
}

ek_value ek_name_value(ek_elaborator *el, const ek_symbol *name, ek_place place)
{
    const ek_entry *entry = ek_name_find(el, name);

    el->ranks_are_settled |= entry == &el->ranks;
    if (entry)
        return entry->value;
    if (!el->frame->damaged && !el->frame->unit->damaged && !ek_is_reported(el, place))
        ek_report(el, place, "unknown name '%s'%s", name->text, unknown_name_hint(el, name));
    return EK_BAD_VALUE;
}

ek_entry ek_name_bind(ek_elaborator *el, ek_symbol *name, ek_place place, const char *fixed_as,
                      ek_value value)
{
    ek_entry *entry = ek_local_get(el, name), earlier = *entry;

    *entry = (ek_entry){.name = name,
                        .place = place,
                        .defined = true,
                        .fixed_as = fixed_as,
                        .value = value,
                        .hidden = earlier.hidden};
    return earlier;
}

void ek_name_restore(ek_elaborator *el, const ek_entry *earlier)
{
    *ek_local_get(el, earlier->name) = *earlier;
}

void ek_name_assign(ek_elaborator *el, ek_symbol *name, ek_place place, const char *fixed_as,
                    ek_value value)
{
    const ek_entry *entry = ek_local_get(el, name);

    if (!entry->fixed_as)
        ek_name_bind(el, name, place, fixed_as, value);
    else if (ek_report(el, place, "'%s' is %s, and cannot change", name->text, entry->fixed_as))
        ek_note(el->cx, ek_loc_at(el, entry->place), "'%s' is defined here", name->text);
}

const ek_ast *ek_find_repeat(ek_elaborator *el, const ek_ast *first, ek_ast_kind kind)
{
    el->searches++;
    for (const ek_ast *e = first; e; e = e->next) {
        if (e->kind != kind)
            continue;
        if (e->name->search == el->searches)
            return e;
        e->name->search = el->searches;
    }
    return NULL;
}

const char *ek_scoped_name(ek_elaborator *el, const char *name)
{
    return *el->scope ? ek_arena_format(&el->m->arena, "%s%s", el->scope, name) : name;
}
