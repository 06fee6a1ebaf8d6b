/* Runs definitions: inlined for a call, or as an entry point. */
#include "frontend/ein/elaborator.h"

/* One run of a definition. */
typedef struct activation {
    ek_definition *d;
    ek_frame frame;
    ek_node **tensors;     /* the arguments, and at the end the last values of the inout ones */
    ek_value *attributes;  /* bad where the call gives none */
    const ek_type **types; /* of the tensors and then the results; NULL where there is none */
} activation;

static activation activate(ek_elaborator *el, ek_definition *d)
{
    size_t tensors = (size_t)d->tensors.count;

    return (activation){
        .d = d,
        .frame = {.unit = d->unit, .definition = d},
        .tensors = EK_NEW(el->arena, ek_node *, tensors),
        .attributes = EK_NEW(el->arena, ek_value, (size_t)d->attributes.count),
        .types = EK_NEW(el->arena, const ek_type *, tensors + (size_t)d->results.count),
    };
}

static void evaluate_types(ek_elaborator *el, const ek_ast_parameter *first, const ek_type **types)
{
    for (const ek_ast_parameter *p = first; p; p = p->next)
        *types++ = p->type ? ek_compile_time_type(el, p->type) : NULL;
}

static void declare(ek_elaborator *el, ek_node *n, const ek_type *type, const char *kind,
                    const ek_ast_parameter *p)
{
    n->declared = type;
    n->role = ek_arena_format(&el->m->arena, "%s '%s' of '%s'", kind, p->name->text,
                              el->frame->definition->name->text);
}

/* `n`, by way of a node that has `shapes` check its type. */
static ek_node *checked(ek_elaborator *el, ek_node *n, const ek_type *type, const char *kind,
                        const ek_ast_parameter *p)
{
    if (!n || !type || n->declared == type)
        return n;

    ek_node *check = ek_add_identity(el, p->place, n);
    check->name = ek_scoped_name(el, p->name->text);
    declare(el, check, type, kind, p);
    return check;
}

static ek_node *last_value(ek_elaborator *el, const ek_ast_parameter *p, const ek_type *type)
{
    const ek_entry *entry = ek_local_get(el, p->name);

    if (el->frame->abandoned || (el->frame->damaged && !entry->defined))
        return NULL;
    if (!entry->defined) {
        ek_report(el, p->place, "the result '%s' is never assigned", p->name->text);
        return NULL;
    }
    if (entry->value.kind != EK_VALUE_TENSOR) {
        ek_value_refuse(el, p->place, entry->value, "a result", "a tensor");
        return NULL;
    }

    /* Here the type also gives the statement's indices their ranges. */
    ek_node *n = entry->value.tensor;
    if (type && entry->indexed && !n->declared)
        declare(el, n, type, "result", p);
    return checked(el, n, type, "result", p);
}

/* The parameters are bound, and their types are known. */
static void run_body(ek_elaborator *el, activation *a, ek_node **results)
{
    const ek_type **result_types = a->types + a->d->tensors.count;
    int i = 0;

    evaluate_types(el, a->d->results.first, result_types);
    a->d->running = true;
    ek_run_statements(el, a->d->body);
    a->d->running = false;
    if (el->reader.stopped)
        return;
    for (const ek_ast_parameter *p = a->d->results.first; p; p = p->next, i++)
        results[i] = last_value(el, p, result_types[i]);
    i = 0;
    for (const ek_ast_parameter *p = a->d->tensors.first; p; p = p->next, i++)
        if (p->inout)
            a->tensors[i] = last_value(el, p, el->printed ? NULL : a->types[i]);
}

static ek_node *evaluate_inout(ek_elaborator *el, const ek_ast *argument, const ek_ast_parameter *p)
{
    if (argument->kind != EK_AST_INOUT) {
        ek_report(el, argument->place, "'%s' is an inout parameter, so pass 'inout' and a name",
                  p->name->text);
        return NULL;
    }

    ek_value value = ek_name_value(el, argument->name, argument->place);
    if (value.kind == EK_VALUE_TENSOR)
        return value.tensor;
    ek_value_refuse(el, argument->place, value, "an inout argument", "a tensor");
    return NULL;
}

static bool evaluate_attribute(ek_elaborator *el, const ek_ast *call, const ek_ast *keyed,
                               activation *a)
{
    const ek_ast *e = keyed->parts.first;
    ek_guess guess = {.wrong = keyed->name->text};
    ek_value *value = a->attributes;

    for (const ek_ast_parameter *p = a->d->attributes.first; p; p = p->next, value++) {
        if (p->name == keyed->name) {
            *value = ek_attribute_convert(el, e->place, p, ek_compile_time(el, e));
            return value->kind != EK_VALUE_BAD;
        }
    }
    for (const ek_ast_parameter *p = a->d->attributes.first; p; p = p->next)
        ek_guess_offer(&guess, p->name->text);
    ek_call_refuse_key(el, call, keyed, &guess);
    return false;
}

/* In the caller's frame. A faulty tensor is no reason to stop, since no decision rests on one. */
static bool evaluate_arguments(ek_elaborator *el, const ek_ast *call, activation *a)
{
    const ek_definition *d = a->d;
    const ek_ast *e = call->parts.first;
    int count = ek_call_positional_count(el, call), i = 0;
    bool good = true;

    if (count >= 0 && count != d->tensors.count)
        ek_call_refuse_count(el, call, "tensor", d->tensors.count, d->tensors.count, count);
    if (count != d->tensors.count)
        return false;

    const ek_ast *again = ek_find_repeat(el, e, EK_AST_INOUT);
    if (again)
        ek_report(el, again->place, "'%s' is passed as inout twice", again->name->text);
    for (const ek_ast_parameter *p = d->tensors.first; p; p = p->next, e = e->next)
        a->tensors[i++] = p->inout ? evaluate_inout(el, e, p) : ek_evaluate_tensor(el, e, NULL);
    for (; e; e = e->next)
        good &= evaluate_attribute(el, call, e, a);
    i = 0;
    for (const ek_ast_parameter *p = d->attributes.first; p && good; p = p->next, i++) {
        good = p->preset || a->attributes[i].kind != EK_VALUE_BAD;
        if (!good)
            ek_report(el, call->place, "'%s' needs the attribute '%s'", d->name->text,
                      p->name->text);
    }
    return good;
}

/* Defaults may use the variables of the types, and the types may use any attribute. */
static void bind_attributes(ek_elaborator *el, activation *a)
{
    const ek_ast_parameter *first = a->d->attributes.first;
    const ek_value *given = a->attributes;

    for (const ek_ast_parameter *p = first; p; p = p->next)
        ek_name_bind(el, p->name, p->place, "an attribute", *given++);
    if (a->d->kind != EK_DEFINITION_ENTRY)
        ek_signature_bind_variables(el, a->d);
    for (const ek_ast_parameter *p = first; p; p = p->next) {
        ek_entry *entry = ek_local_get(el, p->name);

        entry->defined = entry->value.kind != EK_VALUE_BAD;
    }
    for (const ek_ast_parameter *p = first; p; p = p->next) {
        if (!ek_local_get(el, p->name)->defined) {
            ek_value preset = ek_compile_time(el, p->preset);

            ek_name_bind(el, p->name, p->place, "an attribute",
                         ek_attribute_convert(el, p->preset->place, p, preset));
        }
    }
}

static void inline_call(ek_elaborator *el, const ek_ast *call, activation *a, ek_node **results)
{
    ek_call *site = EK_NEW(&el->m->arena, ek_call, 1);
    int i = 0;

    *site = (ek_call){a->d->name->text, ek_loc_at(el, call->place)};
    a->frame.call = site;
    ek_frame_enter(el, &a->frame);
    bind_attributes(el, a);
    evaluate_types(el, a->d->tensors.first, a->types);
    for (const ek_ast_parameter *p = a->d->tensors.first; p; p = p->next, i++) {
        ek_node *n = checked(el, a->tensors[i], a->types[i], "parameter", p);

        ek_name_assign(el, p->name, p->place, NULL, ek_value_from_tensor(n));
    }
    run_body(el, a, results);
    ek_frame_leave(el);

    i = 0;
    for (const ek_ast *e = call->parts.first; i < a->d->tensors.count; e = e->next, i++)
        if (e->kind == EK_AST_INOUT && a->tensors[i])
            ek_name_assign(el, e->name, e->place, NULL, ek_value_from_tensor(a->tensors[i]));
}

void ek_call_definition(ek_elaborator *el, const ek_ast *call, ek_definition *d, ek_node **results)
{
    if (d->running) {
        ek_report(el, call->place, "'%s' is called from within itself; there is no recursion",
                  d->name->text);
        return;
    }

    activation a = activate(el, d);
    if (evaluate_arguments(el, call, &a) && ek_spend(el, call->place, EK_WORK_CALLS, 1) &&
        ek_nest(el, call->place, EK_NESTING_CALLS)) {
        inline_call(el, call, &a, results);
        ek_unnest(el, EK_NESTING_CALLS);
    }
}

/* A printed graph names its ports and dims side by side. */
static void check_port_name(ek_elaborator *el, const ek_ast_parameter *p)
{
    if (ek_pointers_find(&el->dims, p->name))
        ek_report(el, p->place, "'%s' is a dim, so it cannot name an input or a result",
                  p->name->text);
}

static void add_input(ek_elaborator *el, const ek_ast_parameter *p, const ek_type *type)
{
    ek_statement_notes notes = ek_notes_evaluate(el, p->notes, false);
    ek_node *n = ek_add_node(el, p->place, ek_op_of_kind(EK_OP_INPUT), NULL, 0);
    bool known = !type || type->dtype != EK_UNTYPED;

    for (int axis = 0; type && axis < type->rank; axis++)
        known &=
            type->extents[axis]->kind != EK_SIZE_UNKNOWN && !type->extents[axis]->has_variables;
    if (!known)
        ek_report(el, p->type->place, "the type of an input cannot have a '?' in it");
    check_port_name(el, p);
    n->name = p->name->text;
    n->declared = type;
    ek_notes_apply(el, &notes, n);
    ek_name_bind(el, p->name, p->place, NULL, ek_value_from_tensor(n));
    EK_PUSH(&el->m->arena, &el->g->inputs, (ek_port){n->name, n, p->inout});
}

void ek_elaborate_entry(ek_elaborator *el, ek_definition *d)
{
    activation a = activate(el, d);
    ek_node **results = EK_NEW(el->arena, ek_node *, (size_t)d->results.count);
    ek_arena *lasting = &el->m->arena;
    int i = 0;

    ek_frame_enter(el, &a.frame);
    el->g = ek_graph_new(el->m, d->name->text, ek_loc_at(el, d->place));
    el->last_variable = el->reader.last_variable;
    ek_notes_apply_to_graph(el, d->notes);
    EK_EACH (requirement, &el->requirements)
        EK_PUSH(lasting, &el->g->requirements, *requirement);

    evaluate_types(el, d->tensors.first, a.types);
    for (const ek_ast_parameter *p = d->tensors.first; p; p = p->next)
        add_input(el, p, a.types[i++]);
    run_body(el, &a, results);

    for (const ek_ast_parameter *p = d->results.first; p; p = p->next) {
        check_port_name(el, p);
        EK_PUSH(lasting, &el->g->results, (ek_port){p->name->text, *results++, false});
    }
    i = 0;
    for (const ek_ast_parameter *p = d->tensors.first; p; p = p->next, i++)
        if (p->inout)
            EK_PUSH(lasting, &el->g->results, (ek_port){p->name->text, a.tensors[i], true});
    ek_graph_number(el->g);
    ek_frame_leave(el);
}
