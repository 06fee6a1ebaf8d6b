/* Makes nodes, and gathers the inputs of those that have a body. */
#include "frontend/ein/elaborator.h"

ek_node *ek_add_node(ek_elaborator *el, ek_place place, const ek_op *op, ek_node *const *in,
                     int count)
{
    ek_node *n = ek_node_new(el->g, NULL, op, in, count);

    ek_spend(el, place, EK_WORK_NODES, 1);
    el->sure_nodes++;
    n->name = NULL;
    n->loc = ek_loc_at(el, place);
    return n;
}

ek_node *ek_add_identity(ek_elaborator *el, ek_place place, ek_node *n)
{
    ek_node *map = ek_add_node(el, place, ek_op_of_kind(EK_OP_MAP), &n, 1);

    el->sure_nodes--;
    map->body = ek_value_from_expr(el, place, (ek_expr){.kind = EK_EXPR_WHOLE}).expr;
    return map;
}

ek_body ek_body_begin(ek_elaborator *el, ek_mode mode)
{
    ek_body body = {el->mode, el->first_operand};

    el->mode = mode;
    el->first_operand = el->operands.count;
    return body;
}

/* Nodes are not numbered yet, so while one is an operand its id says where. */
int ek_body_slot(ek_elaborator *el, ek_node *n)
{
    if (n->id < el->first_operand || n->id >= el->operands.count ||
        el->operands.items[n->id].node != n) {
        EK_PUSH(el->arena, &el->operands, (ek_operand){n, n->id});
        n->id = el->operands.count - 1;
    }
    return (int)(n->id - el->first_operand);
}

ek_node *ek_body_end(ek_elaborator *el, ek_body body, ek_place place, const ek_expr *expr)
{
    size_t count = el->operands.count - el->first_operand;
    ek_node **in = EK_NEW(el->arena, ek_node *, count), *n = NULL;

    for (size_t i = 0; i < count; i++) {
        const ek_operand *operand = &el->operands.items[el->first_operand + i];

        in[i] = operand->node;
        in[i]->id = operand->outer_id;
    }
    if (expr) {
        ek_op_kind kind = el->mode == EK_MODE_WHOLE ? EK_OP_MAP : EK_OP_INDEX;

        n = ek_add_node(el, place, ek_op_of_kind(kind), in, (int)count);
        n->body = expr;
    }
    el->operands.count = el->first_operand;
    el->first_operand = body.outer_first_operand;
    el->mode = body.outer_mode;
    return n;
}

ek_node *ek_evaluate_tensor(ek_elaborator *el, const ek_ast *e, const ek_ast *inputs)
{
    ek_body body = ek_body_begin(el, EK_MODE_WHOLE);

    for (const ek_ast *input = inputs ? inputs->parts.first : NULL; input; input = input->next)
        ek_evaluate_operand(el, input);

    ek_value value = inputs ? ek_evaluate_operand(el, e) : ek_evaluate_expression(el, e);
    if (value.kind != EK_VALUE_TENSOR)
        return ek_body_end(el, body, e->place, ek_value_written(el, e->place, value));
    ek_body_end(el, body, e->place, NULL);
    return value.tensor;
}
