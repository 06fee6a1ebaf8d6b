/* `@` notes. Some act as the statement runs; the rest are kept on its nodes. */
#include <string.h>

#include "frontend/ein/elaborator.h"

static void keep(ek_elaborator *el, const ek_ast *note, ek_annotation **kept)
{
    ek_attr *values = EK_NEW(el->arena, ek_attr, (size_t)note->parts.count);
    size_t count = 0;

    for (const ek_ast *part = note->parts.first; part; part = part->next) {
        bool keyed = part->kind == EK_AST_KEYED;
        const ek_ast *e = keyed ? part->parts.first : part;
        ek_value value = ek_compile_time(el, e);

        if (value.kind == EK_VALUE_EXPR ||
            (value.kind == EK_VALUE_SIZE && value.size->has_variables))
            ek_value_refuse(el, e->place, value, "a value in a note", "a constant");
        values[count] = ek_value_attr(el, e->place, value);
        values[count++].key = keyed ? part->name->text : NULL;
    }
    ek_notes_set(el->m, kept, note->name->text, values, count)->loc = ek_loc_at(el, note->place);
}

static void take_any(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    if (ek_notes_find(notes->kept, note->name->text))
        ek_report(el, note->place, "'@%s' is given twice", note->name->text);
    keep(el, note, &notes->kept);
}

static void take_scope(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    if (note->parts.count != 1) {
        ek_report(el, note->place, "'@scope' takes one string");
        return;
    }

    const char *scope = ek_compile_time_string(el, note->parts.first, "a scope");
    if (scope && *scope)
        notes->scope = ek_arena_format(el->arena, "%s%s.", notes->scope, scope);
}

static void take_after(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    if (!note->parts.count)
        ek_report(el, note->place, "'@after' takes the names of one or more tensors");
    for (const ek_ast *e = note->parts.first; e; e = e->next) {
        if (e->kind != EK_AST_NAME) {
            ek_report(el, e->place, "'@after' takes the names of tensors");
            continue;
        }

        ek_value value = ek_name_value(el, e->name, e->place);
        if (value.kind != EK_VALUE_TENSOR) {
            ek_value_refuse(el, e->place, value, "what '@after' names", "a tensor");
        } else if (!ek_pointers_find(&notes->awaited, value.tensor)) {
            ek_pointers_put(el->arena, &notes->awaited, value.tensor, value.tensor);
            EK_PUSH(el->arena, &notes->after, value.tensor);
        }
    }
}

static void take_solver(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    if (ek_call_positional_count(el, note) != 1)
        ek_report(el, note->place, "'@solver' takes a solver's id, and then any 'key=value' pairs");
    else if (ek_compile_time_string(el, note->parts.first, "a solver's id"))
        take_any(el, note, notes);
}

/* Lists a map's inputs, for one that is broadcast against a tensor which its body does not read. */
static void take_inputs(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    (void)el;
    notes->inputs = note;
}

static void take_shard(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    const ek_ast *axis = note->parts.first;

    if (!notes->on_weight)
        ek_report(el, note->place, "'@shard' belongs on the declaration of a weight");
    else if (notes->shard)
        ek_report(el, note->place, "'@shard' is given twice");
    else if (note->parts.count != 1 || axis->kind != EK_AST_KEYED ||
             strcmp(axis->name->text, "axis") != 0)
        ek_report(el, note->place, "'@shard' takes one value, as in '@shard(axis=0)'");
    else
        notes->shard = note;
}

static const struct {
    const char *name;
    void (*take)(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes);
} checked_notes[] = {
    {"scope", take_scope},   {"after", take_after}, {"solver", take_solver},
    {"inputs", take_inputs}, {"shard", take_shard},
};

static void take(ek_elaborator *el, const ek_ast *note, ek_statement_notes *notes)
{
    ek_guess guess = {.wrong = note->name->text};

    for (size_t i = 0; i < EK_COUNT(checked_notes); i++) {
        if (strcmp(checked_notes[i].name, guess.wrong) == 0) {
            checked_notes[i].take(el, note, notes);
            return;
        }
    }
    if (el->printed || ek_is_source_note(guess.wrong)) {
        take_any(el, note, notes);
    } else if (!ek_is_reported(el, note->place)) {
        for (size_t i = 0; i < EK_COUNT(checked_notes); i++)
            ek_guess_offer(&guess, checked_notes[i].name);
        for (const char *const *name = ek_source_notes; *name; name++)
            ek_guess_offer(&guess, *name);
        ek_report(el, note->place, "unknown note '@%s'%s", guess.wrong, ek_guess_text(el, &guess));
    }
}

ek_statement_notes ek_notes_evaluate(ek_elaborator *el, const ek_ast *notes, bool on_weight)
{
    ek_statement_notes evaluated = {.scope = el->scope, .on_weight = on_weight};

    for (const ek_ast *note = notes; note; note = note->next)
        take(el, note, &evaluated);
    return evaluated;
}

/* The node may have some of these edges already, from a statement of what was called. */
static void add_edges(ek_elaborator *el, const ek_statement_notes *notes, ek_node *n)
{
    size_t others = 0;

    EK_EACH (earlier, &n->after)
        if (!ek_pointers_find(&notes->awaited, *earlier))
            n->after.items[others++] = *earlier;
    n->after.count = others;
    EK_EACH (earlier, &notes->after)
        EK_PUSH(&el->m->arena, &n->after, *earlier);
}

void ek_notes_apply(ek_elaborator *el, const ek_statement_notes *notes, ek_node *n)
{
    if (notes->after.count)
        add_edges(el, notes, n);
    for (const ek_annotation *note = notes->kept; note; note = note->next)
        if (!ek_notes_find(n->notes, note->name))
            ek_notes_set(el->m, &n->notes, note->name, note->values.items, note->values.count)
                ->loc = note->loc;
}

void ek_notes_apply_to_graph(ek_elaborator *el, const ek_ast *notes)
{
    for (const ek_ast *note = notes; note; note = note->next)
        keep(el, note, &el->g->notes);
    el->printed = ek_notes_find(el->g->notes, "holds");
    if (notes && !el->printed)
        ek_report(el, notes->place, "unknown note '@%s' on a graph", notes->name->text);
}
