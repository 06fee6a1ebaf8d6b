/* Runs the statements of a definition's body. */
#include "frontend/ein/elaborator.h"
#include "ir/ops/ranks.h"

static bool is_running(const ek_elaborator *el)
{
    return !el->reader.stopped && !el->frame->abandoned;
}

static ek_node *evaluate_weight(ek_elaborator *el, const ek_statement *s, const ek_type *type,
                                const ek_ast *shard)
{
    int64_t axis = 0;
    const char *key = s->value ? ek_compile_time_string(el, s->value, "a weight's key")
                               : s->targets.first->name->text;

    for (const ek_frame *frame = el->frame; frame; frame = frame->caller)
        if (frame->definition->kind == EK_DEFINITION_OP)
            ek_report(el, s->place, "an op owns no weights; make '%s' a graph, or pass this to it",
                      frame->definition->name->text);
    if (!key || !type ||
        (shard &&
         !ek_compile_time_int(el, shard->parts.first->parts.first, "the axis of a shard", &axis)))
        return NULL;

    ek_node *n =
        ek_add_node(el, s->place, shard ? ek_shard_op() : ek_op_of_kind(EK_OP_WEIGHT), NULL, 0);
    ek_attr attrs[] = {ek_attr_keyed("key", ek_attr_of_string(el->m, ek_scoped_name(el, key))),
                       ek_attr_keyed("axis", ek_attr_of_int(el->m, axis)),
                       ek_attr_keyed("ranks", ek_attr_of_int(el->m, el->m->ranks))};
    n->attrs = EK_COPY(&el->m->arena, attrs, (size_t)n->op->param_count);
    return n;
}

static const ek_ast *target_name(const ek_ast *target)
{
    return target->kind == EK_AST_SUBSCRIPT ? target->head : target;
}

/* What a node inside a statement's expression is called, after the name of the target. */
static const char *part_name(const ek_node *n)
{
    const ek_expr *body = n->body;

    if (body && body->kind == EK_EXPR_CAST)
        return "cast";
    if (body && body->kind == EK_EXPR_PRIM && ek_prim_get(body->prim)->binds == EK_BINDS_ATOM)
        return ek_prim_get(body->prim)->spelling;
    return n->op->name;
}

static void bind_targets(ek_elaborator *el, const ek_statement *s, ek_node *const *results)
{
    const ek_ast *again = ek_find_repeat(el, s->targets.first, EK_AST_NAME);

    if (again)
        ek_report(el, again->place, "'%s' is assigned twice at once", again->name->text);
    for (const ek_ast *target = s->targets.first; target; target = target->next, results++) {
        const ek_ast *name = target_name(target);

        if (*results && !(*results)->name)
            (*results)->name = ek_scoped_name(el, name->name->text);
        ek_name_assign(el, name->name, name->place, NULL, ek_value_from_tensor(*results));
        ek_local_get(el, name->name)->indexed = s->kind == EK_STATEMENT_INDEX;
    }
}

/* Gives the nodes after `before` their notes, and names to those that are no target's. */
static void finish_nodes(ek_elaborator *el, const ek_statement *s, const ek_statement_notes *notes,
                         const ek_node *before)
{
    const ek_ast *stem = s->targets.first ? target_name(s->targets.first) : s->value->head;

    for (ek_node *n = before ? before->next : el->g->first; n && ek_has_room(el, s->place);
         n = n->next) {
        if (!n->name)
            n->name = ek_arena_format(&el->m->arena, "%s%s.%s", el->scope, stem->name->text,
                                      part_name(n));
        ek_notes_apply(el, notes, n);
    }
}

/* The value of a statement that has one target. */
static ek_node *evaluate_single(ek_elaborator *el, const ek_statement *s,
                                const ek_statement_notes *notes)
{
    const ek_type *type = s->type ? ek_compile_time_type(el, s->type) : NULL;
    const ek_node *before = el->g->last;
    ek_node *n = s->kind == EK_STATEMENT_WEIGHT  ? evaluate_weight(el, s, type, notes->shard)
                 : s->kind == EK_STATEMENT_INDEX ? ek_evaluate_index_statement(el, s)
                                                 : ek_evaluate_tensor(el, s->value, notes->inputs);

    if (!n)
        return NULL;

    /* `y = x` only names a node, unless it has a type or notes that need one of their own. */
    bool made_nodes = el->g->last != before, is_own = made_nodes && !n->name;
    if ((type && !is_own) || (!made_nodes && (notes->kept || notes->after.count)))
        n = ek_add_identity(el, s->place, n);
    if (type)
        n->declared = type;
    return n;
}

static void run_assignment(ek_elaborator *el, const ek_statement *s)
{
    ek_statement_notes notes = ek_notes_evaluate(el, s->notes, s->kind == EK_STATEMENT_WEIGHT);
    const char *outer_scope = el->scope;
    const ek_node *before = el->g->last;
    ek_node *single = NULL, **results = &single;

    el->scope = notes.scope;
    if (s->targets.count == 1) {
        single = evaluate_single(el, s, &notes);
    } else {
        results = EK_NEW(el->arena, ek_node *, (size_t)s->targets.count);
        if (s->type)
            ek_report(el, s->type->place, "a statement with several targets cannot have a type");
        ek_call_for_results(el, s->value, results, s->targets.count);
    }
    bind_targets(el, s, results);
    finish_nodes(el, s, &notes, before);
    el->scope = outer_scope;
}

static void run_const(ek_elaborator *el, const ek_statement *s)
{
    for (const ek_ast *e = s->targets.first; e; e = e->next)
        ek_name_assign(el, e->name, e->place, "a const", ek_compile_time(el, e->parts.first));
}

/* Notes the values that a failed condition was made of. */
static void note_values(ek_elaborator *el, const ek_ast *e, ek_table *noted)
{
    const ek_entry *entry = e->kind == EK_AST_NAME ? ek_name_find(el, e->name) : NULL;

    if (entry && !ek_pointers_find(noted, e->name)) {
        ek_pointers_put(el->arena, noted, e->name, e);
        ek_note(el->cx, ek_loc_at(el, e->place), "'%s' is %s", e->name->text,
                ek_value_describe(el, entry->value));
    }
    for (const ek_ast *part = e->parts.first; part; part = part->next)
        note_values(el, part, noted);
}

void ek_run_require(ek_elaborator *el, const ek_statement *s)
{
    ek_value condition = ek_compile_time(el, s->value);

    if (condition.kind == EK_VALUE_EXPR) {
        ek_requirement requirement = {condition.expr, ek_loc_at(el, s->place)};

        ek_spend(el, s->place, EK_WORK_NODES, 1);
        if (el->frame->definition)
            EK_PUSH(&el->m->arena, &el->g->requirements, requirement);
        else
            EK_PUSH(el->arena, &el->requirements, requirement);
    } else if (!ek_value_is(condition, EK_CLASS_BOOL)) {
        ek_value_refuse(el, s->value->place, condition, "a requirement", "a bool");
    } else if (!condition.scalar.i) {
        if (ek_report(el, s->place, "this requirement does not hold"))
            note_values(el, s->value, &(ek_table){0});
        el->frame->abandoned = true;
    }
}

/* A block's consts outlive it, but the next block or iteration may define them afresh. */
static void run_block(ek_elaborator *el, ek_place place, const ek_statement *first)
{
    if (!first || !ek_nest(el, place, EK_NESTING_BLOCKS))
        return;
    ek_run_statements(el, first);
    for (const ek_statement *s = first; s; s = s->next)
        if (s->kind == EK_STATEMENT_CONST)
            for (const ek_ast *e = s->targets.first; e; e = e->next)
                ek_local_get(el, e->name)->fixed_as = NULL;
    ek_unnest(el, EK_NESTING_BLOCKS);
}

static bool uses_a_local(const ek_elaborator *el, const ek_ast *e)
{
    bool uses = e->kind == EK_AST_NAME ? e->name->local > el->frame->first_local
                                       : e->kind == EK_AST_SUBSCRIPT && uses_a_local(el, e->head);

    for (const ek_ast *part = e->parts.first; part && !uses; part = part->next)
        uses = uses_a_local(el, part);
    return uses;
}

/*
 * An iteration that decided nothing is the pattern of those to come, so a loop that must pass the
 * limit on nodes is refused before it has filled the memory.
 */
static void run_iteration(ek_elaborator *el, const ek_statement *s, uint64_t to_come)
{
    uint64_t nodes_before = el->sure_nodes, decisions_before = el->decisions, nodes;

    run_block(el, s->place, s->body);
    if (__builtin_mul_overflow(el->sure_nodes - nodes_before, to_come, &nodes))
        nodes = UINT64_MAX;
    if (el->decisions == decisions_before && is_running(el))
        ek_can_afford(el, s->place, EK_WORK_NODES, nodes);
}

static void run_for(ek_elaborator *el, const ek_statement *s)
{
    const ek_ast *counter = s->targets.first;
    ek_range range;

    el->decisions += uses_a_local(el, s->value);
    if (!ek_compile_time_range(el, s->value, &range)) {
        el->frame->damaged = true;
        return;
    }
    if (range.low > range.high)
        return;

    uint64_t last = (uint64_t)range.high - (uint64_t)range.low;
    if (!ek_spend(el, s->place, EK_WORK_ITERATIONS, EK_MAX(last, last + 1)))
        return;

    ek_entry hidden = *ek_local_get(el, counter->name);
    for (uint64_t i = 0; s->body && i <= last && is_running(el); i++) {
        ek_name_bind(el, counter->name, counter->place, "a loop's counter",
                     ek_value_from_int(range.low + (int64_t)i));
        run_iteration(el, s, last - i);
    }
    ek_name_restore(el, &hidden);
}

static void run_if(ek_elaborator *el, const ek_statement *s)
{
    ek_value condition = ek_compile_time(el, s->value);

    el->decisions += uses_a_local(el, s->value);
    if (ek_value_is(condition, EK_CLASS_BOOL)) {
        run_block(el, s->place, condition.scalar.i ? s->body : s->otherwise);
    } else {
        ek_value_refuse(el, s->value->place, condition, "the condition of 'if'",
                        "a bool made of constants and attributes");
        el->frame->damaged = true;
    }
}

static void run_bad(ek_elaborator *el, const ek_statement *s)
{
    (void)s;
    el->frame->damaged = true;
}

void ek_run_statements(ek_elaborator *el, const ek_statement *first)
{
    static void (*const runners[])(ek_elaborator *, const ek_statement *) = {
        [EK_STATEMENT_BAD] = run_bad,          [EK_STATEMENT_ASSIGN] = run_assignment,
        [EK_STATEMENT_INDEX] = run_assignment, [EK_STATEMENT_WEIGHT] = run_assignment,
        [EK_STATEMENT_CONST] = run_const,      [EK_STATEMENT_REQUIRE] = ek_run_require,
        [EK_STATEMENT_FOR] = run_for,          [EK_STATEMENT_IF] = run_if,
    };

    for (const ek_statement *s = first; s && is_running(el); s = s->next)
        if (ek_has_room(el, s->place))
            runners[s->kind](el, s);
}
