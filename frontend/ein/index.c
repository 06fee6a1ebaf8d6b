/* Index statements: their indices, reads and reducers. */
#include "frontend/ein/elaborator.h"

const ek_ast *ek_index_name(const ek_ast *e)
{
    if (e->kind == EK_AST_OPERATOR && e->prim == EK_PRIM_LT)
        e = e->parts.first;
    return e->kind == EK_AST_NAME ? e : NULL;
}

/* Numbers the indices in a pair of brackets. Their bounds cannot see them. */
static bool number_indices(ek_elaborator *el, const ek_ast *brackets)
{
    bool good = true;

    for (const ek_ast *e = brackets->parts.first; e; e = e->next) {
        const ek_ast *name = ek_index_name(e);

        if (!name) {
            ek_report(el, e->place, "expected an index, as in 'i' or 'i < N'");
            return false;
        }
        if (el->index_count == EK_MAX_INDICES) {
            ek_report(el, e->place, "too many indices: the limit for one statement is %d",
                      EK_MAX_INDICES);
            return false;
        }

        ek_index index = {.name = name->name->text, .loc = ek_loc_at(el, name->place)};
        if (name != e) {
            index.extent = ek_compile_time_extent(el, e->parts.last, "an index's bound");
            good &= index.extent != NULL;
        }
        el->indices[el->index_count++] = index;
    }
    return good;
}

/* Evaluates `body` with the indices of `brackets` in sight, and adds them to `numbers`. */
static const ek_expr *evaluate_under(ek_elaborator *el, const ek_ast *brackets, const ek_ast *body,
                                     uint64_t *numbers)
{
    int number = el->index_count, count = 0;
    bool good = true;

    if (!number_indices(el, brackets))
        return NULL;

    ek_entry *hidden = EK_NEW(el->arena, ek_entry, (size_t)brackets->parts.count);
    for (const ek_ast *e = brackets->parts.first; e; e = e->next, number++, count++) {
        const ek_ast *name = ek_index_name(e);
        ek_value index = ek_value_from_size(ek_size_index(el->cx, number, NULL));
        const ek_entry *earlier = &hidden[count];

        *numbers |= EK_INDEX_BIT(number);
        hidden[count] = ek_name_bind(el, name->name, name->place, "an index", index);
        if (earlier->value.kind == EK_VALUE_SIZE && earlier->value.size->indices) {
            ek_report(el, name->place, "'%s' is already an index here; indices must be distinct",
                      name->name->text);
            good = false;
        }
    }

    const ek_expr *expr = ek_value_written(el, body->place, ek_evaluate_expression(el, body));
    while (count--)
        ek_name_restore(el, &hidden[count]);
    return good ? expr : NULL;
}

static bool reads_elements(ek_elaborator *el, ek_place place, const char *what)
{
    if (el->mode == EK_MODE_WHOLE)
        ek_report(el, place,
                  "%s needs an index statement; list the result's indices, as in 'y[i] = ...', or "
                  "'y[] = ...' at rank 0",
                  what);
    else if (el->mode == EK_MODE_COMPILE_TIME)
        ek_report(el, place, "%s is not known at compile time", what);
    return el->mode == EK_MODE_ELEMENTS;
}

ek_value ek_evaluate_read(ek_elaborator *el, const ek_ast *read, ek_node *n, const ek_ast *fallback)
{
    const ek_expr *args[EK_MAX_RANK + 1];
    ek_expr shape = {.kind = EK_EXPR_READ, .guarded = fallback, .args = args};

    if (!reads_elements(el, read->place, "a read of an element") || !ek_rank_fits(el, read))
        return EK_BAD_VALUE;
    shape.slot = ek_body_slot(el, n);
    for (const ek_ast *e = read->parts.first; e; e = e->next)
        args[shape.count++] = ek_value_written(el, e->place, ek_evaluate_expression(el, e));
    if (fallback)
        args[shape.count++] =
            ek_value_written(el, fallback->place, ek_evaluate_expression(el, fallback));
    return ek_value_from_expr(el, read->place, shape);
}

ek_value ek_evaluate_reduce(ek_elaborator *el, const ek_ast *e)
{
    const ek_ast *brackets = e->head;
    const char *name = brackets->head->name->text;
    const ek_expr *body;
    ek_expr shape = {.kind = EK_EXPR_REDUCE, .count = 1, .args = &body};

    if (!ek_reducer_find(name, &shape.prim)) {
        ek_report(el, e->place, "'%s' is not a reducer; there are sum, prod, max and min", name);
        return EK_BAD_VALUE;
    }
    if (!reads_elements(el, e->place, "a reducer"))
        return EK_BAD_VALUE;
    if (!brackets->parts.count) {
        ek_report(el, e->place, "'%s' needs at least one index", name);
        return EK_BAD_VALUE;
    }
    body = evaluate_under(el, brackets, e->parts.first, &shape.over);
    return ek_value_from_expr(el, e->place, shape);
}

ek_node *ek_evaluate_index_statement(ek_elaborator *el, const ek_statement *s)
{
    const ek_ast *target = s->targets.first;
    uint64_t numbers = 0;

    if (!ek_rank_fits(el, target))
        return NULL;
    el->index_count = 0;

    ek_body body = ek_body_begin(el, EK_MODE_ELEMENTS);
    ek_node *n = ek_body_end(el, body, s->place, evaluate_under(el, target, s->value, &numbers));
    if (n) {
        n->rank = target->parts.count;
        n->index_count = el->index_count;
        n->indices =
            ek_arena_copy(&el->m->arena, el->indices, (size_t)n->index_count, sizeof(ek_index));
    }
    return n;
}
