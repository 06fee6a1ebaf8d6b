/*
 * Finds unknown names in code that did not run: definitions that nothing calls, branches not taken
 * and empty loops. No value is known here, so a name that is bound anywhere in a body will do.
 */
#include "frontend/ein/elaborator.h"

static void mark_bound(ek_elaborator *el, ek_symbol *name)
{
    ek_local_get(el, name)->defined = true;
}

static void bind_indices(ek_elaborator *el, const ek_ast *brackets)
{
    for (const ek_ast *e = brackets->parts.first; e; e = e->next)
        if (ek_index_name(e))
            mark_bound(el, ek_index_name(e)->name);
}

static void bind_targets(ek_elaborator *el, const ek_statement *first)
{
    for (const ek_statement *s = first; s; s = s->next) {
        el->frame->damaged |= s->kind == EK_STATEMENT_BAD;
        for (const ek_ast *target = s->targets.first; target; target = target->next)
            mark_bound(el, s->kind == EK_STATEMENT_INDEX ? target->head->name : target->name);
        if (s->kind == EK_STATEMENT_INDEX)
            bind_indices(el, s->targets.first);
        bind_targets(el, s->body);
        bind_targets(el, s->otherwise);
    }
}

static void check_expressions(ek_elaborator *el, const ek_ast *first)
{
    for (const ek_ast *e = first; e; e = e->next) {
        if (e->kind == EK_AST_NAME || e->kind == EK_AST_INOUT)
            ek_name_value(el, e->name, e->place);
        else if (e->kind == EK_AST_SUBSCRIPT)
            check_expressions(el, e->head);
        else if (e->kind == EK_AST_CALL)
            ek_call_check_name(el, e);
        else if (e->kind == EK_AST_REDUCE)
            bind_indices(el, e->head);
        check_expressions(el, e->parts.first);
    }
}

static void check_statements(ek_elaborator *el, const ek_statement *first)
{
    for (const ek_statement *s = first; s; s = s->next) {
        for (const ek_ast *target = s->targets.first; target; target = target->next)
            check_expressions(el, target->parts.first);
        check_expressions(el, s->type ? s->type->parts.first : NULL);
        check_expressions(el, s->value);
        check_expressions(el, s->notes);
        check_statements(el, s->body);
        check_statements(el, s->otherwise);
    }
}

static void check_definition(ek_elaborator *el, const ek_definition *d)
{
    ek_frame frame = {.unit = d->unit, .definition = d};

    ek_frame_enter(el, &frame);
    for (const ek_ast_parameter *p = d->attributes.first; p; p = p->next)
        mark_bound(el, p->name);
    ek_signature_bind_variables(el, d);
    for (const ek_ast_parameter *p = d->tensors.first; p; p = p->next)
        mark_bound(el, p->name);
    bind_targets(el, d->body);
    check_statements(el, d->body);
    ek_frame_leave(el);
}

void ek_check_dormant_code(ek_elaborator *el, const ek_unit *unit)
{
    for (const ek_statement *s = unit->statements; s && !el->reader.stopped; s = s->next)
        if (s->definition && !s->definition->faulty)
            check_definition(el, s->definition);
}
