/* Outside ops: a row of the op table, whose rule and expansion lend an editor to the callbacks. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "passes/editor/editor.h"
#include "passes/plugin/plugin.h"

enum { DEEPEST = 32 }; /* of an op inside its own expansion; each level costs much stack */

typedef struct outside_op {
    ek_op row;
    ek_op_definition definition;
    int depth;
} outside_op;

static outside_op *outside_of(const ek_node *n)
{
    return (outside_op *)n->op;
}

static ek_editor *lend(ek_inference *inference, ek_arena *arena, ek_graph *g, const ek_node *n,
                       ek_editor_role role)
{
    ek_editor *e = ek_editor_new(arena, g, inference, role);

    ek_editor_place(e, (ek_node *)n);
    ek_node_mark_dims(arena, n, &e->dims);
    EK_EACH (input, &e->operands)
        ek_node_mark_dims(arena, *input, &e->dims);
    return e;
}

static ek_status failed(ek_context *cx, ek_status status, size_t errors, const ek_node *n,
                        const char *part)
{
    return ek_callback_failed(cx, status, errors, n->loc,
                              ek_arena_format(&cx->scratch, "the %s of '%s'", part, n->op->name));
}

static ek_status check_expansion(ek_editor *e, const ek_node *n, const ek_node *given,
                                 ek_node **result)
{
    EK_TRY(e->status);
    if (!given)
        return EK_INTERNAL;
    EK_TRY(ek_editor_take_node(e, given, result));
    if ((*result)->type != n->type)
        return EK_REFUSE(e->cx, "the shape rule of '%s' gives %s, but its expansion %s",
                         n->op->name, ek_type_text(e->cx, n->type),
                         ek_type_text(e->cx, (*result)->type));
    return EK_OK;
}

static ek_status run_expansion(ek_editor *e, const ek_node *n, ek_node **result)
{
    outside_op *op = outside_of(n);
    size_t errors = e->cx->error_count;

    if (op->depth == DEEPEST)
        return ek_error(e->cx, n->loc, "'%s' expands to itself past the limit of %d times",
                        n->op->name, DEEPEST);
    op->depth++;
    const ek_node *given = op->definition.expand(e, n, op->definition.user);
    op->depth--;

    ek_status status = check_expansion(e, n, given, result);
    return status == EK_OK ? EK_OK : failed(e->cx, status, errors, n, "expansion");
}

static ek_status run_rule(ek_editor *e, ek_node *n)
{
    const ek_op_definition *definition = &outside_of(n)->definition;
    size_t errors = e->cx->error_count;
    const ek_type *type = definition->shape(e, n, definition->user);
    ek_status status = e->status ? e->status
                       : type    ? ek_editor_take_tensor_type(e, type)
                                 : EK_INTERNAL;

    if (status != EK_OK)
        return failed(e->cx, status, errors, n, "shape rule");
    return ek_infer_result(e->inference, n, type->dtype, type->rank, type->extents);
}

/*
 * The node is also expanded, into a graph that is dropped. So the expansion's errors come where a
 * user looks for them, and what it requires of the dims is checked before every run.
 */
static ek_status infer(ek_inference *inference, ek_node *n)
{
    ek_arena *arena = ek_arena_child(inference->node_arena);
    ek_graph trial = {.m = inference->m, .name = inference->g->name};
    ek_status status = run_rule(lend(inference, arena, &trial, n, EK_FOR_SHAPE_RULE), n);
    ek_node *result;

    if (status == EK_OK) {
        ek_editor *e = lend(inference, arena, &trial, n, EK_FOR_EXPANSION);

        e->before = NULL;
        status = run_expansion(e, n, &result);
    }
    ek_arena_release(arena);

    /* `shapes` would take any failure for the input's. */
    if (status != EK_OK && status != EK_INVALID)
        ek_abandon(inference->cx, status);
    return status;
}

static ek_node *expand(ek_builder *b, const ek_node *n)
{
    ek_arena *arena = ek_arena_child(&b->cx->scratch);
    ek_editor *e = lend(ek_inference_new(arena, b->g), arena, b->g, n, EK_FOR_EXPANSION);
    ek_node *result = NULL;
    ek_status status = run_expansion(e, n, &result);

    ek_arena_release(arena);
    if (status != EK_OK)
        ek_abandon(b->cx, status);
    return result;
}

static bool read_default(const char *text, ek_param *param)
{
    char *end;

    param->presence = EK_DEFAULTED;
    if (param->kind == EK_PARAM_BOOL) {
        param->preset = strcmp(text, "true") == 0;
        return param->preset || strcmp(text, "false") == 0;
    }
    param->preset = strtod(text, &end);
    if (end == text || *end || param->kind == EK_PARAM_STRING)
        return false;
    return param->kind == EK_PARAM_FLOAT ||
           (param->preset == trunc(param->preset) && fabs(param->preset) <= 0x1p53);
}

/* "name: kind", and perhaps "= default". */
static ek_status read_param(ek_context *cx, const char *text, ek_param *param)
{
    static const char *const kinds[] = {[EK_PARAM_INT] = "int",     [EK_PARAM_SIZE] = "dim",
                                        [EK_PARAM_FLOAT] = "float", [EK_PARAM_BOOL] = "bool",
                                        [EK_PARAM_STRING] = "str",  [EK_PARAM_LIST] = "list"};
    char name[64], kind[8];
    int used = 0;
    bool good = sscanf(text, " %63[^: ] : %7[a-z] %n", name, kind, &used) == 2;
    const char *rest = text + used;

    while (good && strcmp(kinds[param->kind], kind) != 0)
        good = ++param->kind < EK_COUNT(kinds);
    if (good && *rest)
        good = *rest == '=' && read_default(rest + 1 + strspn(rest + 1, " "), param);
    if (!good)
        return EK_REFUSE(cx, "'%s' is no attribute; write one like 'eps: float = 1e-5'", text);
    param->name = name;
    return ek_definition_take_name(cx, &param->name, "_");
}

static ek_status read_params(ek_context *cx, const char *const *texts, ek_op *row)
{
    EK_LIST(ek_param) params = {0};

    for (; texts && *texts; texts++) {
        ek_param param = {0};

        EK_TRY(read_param(cx, *texts, &param));
        EK_EACH (earlier, &params)
            if (strcmp(earlier->name, param.name) == 0)
                return EK_REFUSE(cx, "'%s' has the attribute '%s' twice", row->name, param.name);
        EK_PUSH(&cx->arena, &params, param);
    }
    row->params = params.items;
    row->param_count = (int)params.count;
    return EK_OK;
}

static bool is_taken(const ek_context *cx, const char *name)
{
    static const ek_op_kind unnamed[] = {EK_OP_INPUT, EK_OP_WEIGHT, EK_OP_MAP, EK_OP_INDEX};
    ek_prim prim;
    ek_dtype dtype;

    for (size_t i = 0; i < EK_COUNT(unnamed); i++)
        if (strcmp(ek_op_of_kind(unnamed[i])->name, name) == 0)
            return true;
    return ek_op_find(cx, name) || ek_prim_find(name, &prim) || ek_dtype_find(name, &dtype);
}

static ek_status register_op(ek_context *cx, const ek_op_definition *given)
{
    ek_op_definition op;

    EK_TRY(EK_TAKE_STRUCT(cx, ek_op_definition, user, given, &op));
    EK_TRY(ek_definition_take_name(cx, &op.name, "_"));
    EK_NEED(cx, op.shape);
    EK_NEED(cx, op.expand);
    if (is_taken(cx, op.name))
        return EK_REFUSE(cx, "there is already an op '%s'", op.name);
    if (op.min_inputs < 0 || op.min_inputs > op.max_inputs)
        return EK_REFUSE(cx, "'%s' cannot take from %d to %d inputs", op.name, op.min_inputs,
                         op.max_inputs);

    outside_op *kept = EK_NEW(&cx->arena, outside_op, 1);
    kept->definition = op;
    kept->row = (ek_op){.name = op.name,
                        .kind = EK_OP_LIBRARY,
                        .min_inputs = op.min_inputs,
                        .max_inputs = op.max_inputs,
                        .shape = infer,
                        .expand = expand};
    EK_TRY(read_params(cx, op.attrs, &kept->row));
    EK_PUSH(&cx->arena, &cx->ops, &kept->row);
    return EK_OK;
}

ek_status ek_context_register_op(ek_context *context, const ek_op_definition *op)
{
    EK_ENTRY(context, context, register_op(context, op));
}
