/* Moving an editor, and replacing nodes. */
#include "passes/editor/editor.h"

static ek_status move(ek_editor *e, const ek_node *node)
{
    ek_node *at = NULL;

    EK_TRY(ek_editor_need_role(e, EK_FOR_PASS, "move its editor"));
    if (node)
        EK_TRY(ek_editor_take_node(e, node, &at));
    ek_editor_place(e, at);
    return EK_OK;
}

ek_status ek_editor_move(ek_editor *editor, const ek_node *node)
{
    EK_EDITOR_DOES(editor, move(editor, node));
}

static void inherit(ek_module *m, ek_node *heir, const ek_node *n)
{
    const ek_annotation *pin = ek_notes_find(n->notes, "solver");

    EK_EACH (earlier, &n->after)
        ek_node_wait_for(m, heir, *earlier);
    if (pin)
        ek_notes_set(m, &heir->notes, pin->name, pin->values.items, pin->values.count)->loc =
            pin->loc;
}

static ek_status replace(ek_editor *e, const ek_node *node, const ek_node *by)
{
    ek_node *old, *new;

    EK_TRY(ek_editor_need_role(e, EK_FOR_PASS, "replace a node"));
    EK_TRY(ek_editor_take_node(e, node, &old));
    EK_TRY(ek_editor_take_node(e, by, &new));
    if (old->op->kind == EK_OP_INPUT)
        return EK_REFUSE(e->cx, "'%s' is an input, so it cannot be replaced", old->name);
    if (old->type != new->type)
        return EK_REFUSE(e->cx, "%s cannot be replaced by %s, which has another type",
                         ek_node_text(e->cx, old), ek_node_text(e->cx, new));
    for (size_t i = 0; old == e->at && i < e->added.count; i++)
        inherit(e->m, e->added.items[i], old);
    ek_node_replace(old, new);
    e->changed |= old != new;
    return EK_OK;
}

ek_status ek_editor_replace(ek_editor *editor, const ek_node *node, const ek_node *by)
{
    EK_EDITOR_DOES(editor, replace(editor, node, by));
}

typedef struct rewriting {
    ek_editor *e;
    const ek_node *n;
    ek_rewrite_rule *rule;
    void *user;
} rewriting;

static ek_status check_outcome(const rewriting *r, const ek_expr *part, const ek_expr **outcome)
{
    ek_editor *e = r->e;

    EK_TRY(e->status);
    if (e->at != r->n)
        return EK_REFUSE(e->cx, "a rule cannot move its editor");
    if (!*outcome)
        return EK_OK;
    EK_TRY(ek_editor_take_expr(e, outcome));
    if ((*outcome)->dtype != part->dtype)
        return EK_REFUSE(e->cx, "a rule turned a part of '%s' from %s to %s", r->n->name,
                         ek_dtype_name(part->dtype), ek_dtype_name((*outcome)->dtype));
    return EK_OK;
}

static const ek_expr *apply_rule(const ek_expr *old, const ek_expr *const *args, void *user)
{
    const rewriting *r = user;
    ek_editor *e = r->e;
    const ek_expr *part = ek_expr_rebuild(e->m, old, args);
    const ek_expr *outcome = e->status ? NULL : r->rule(e, part, r->user);

    e->status = check_outcome(r, part, &outcome);
    return outcome && !e->status ? outcome : part;
}

static ek_status rewrite(ek_editor *e, const ek_node *node, ek_rewrite_rule *rule, void *user)
{
    const ek_node *rewritten;

    EK_NEED(e->cx, node);
    EK_NEED(e->cx, rule);
    EK_TRY(move(e, node));
    node = e->at;
    if (!node->body)
        return EK_OK;

    const ek_expr *body =
        ek_expr_rewrite(e->m, node->body, apply_rule, &(rewriting){e, node, rule, user});
    if (e->status || body == node->body)
        return e->status;
    EK_TRY(ek_editor_add_rewritten(e, body, &rewritten));
    return replace(e, node, rewritten);
}

ek_status ek_editor_rewrite(ek_editor *editor, const ek_node *node, ek_rewrite_rule *rule,
                            void *user)
{
    EK_EDITOR_DOES(editor, rewrite(editor, node, rule, user));
}
