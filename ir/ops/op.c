/* The op table, and access to a node's attributes by name. */
#include <assert.h>
#include <string.h>

#include "ir/ops/ranks.h"
#include "ir/ops/rules.h"

// clang-format off
#define NEEDS(name, kind)          {#name, EK_PARAM_##kind, EK_REQUIRED, 0}
#define PRESET(name, kind, preset) {#name, EK_PARAM_##kind, EK_DEFAULTED, preset}
#define OPTIONAL(name, kind)       {#name, EK_PARAM_##kind, EK_OPTIONAL, 0}
#define SHAPE                      {"shape", EK_PARAM_LIST, EK_POSITIONAL, 0}
// clang-format on
#define AXIS NEEDS(axis, INT)
#define MANY EK_ANY_NUMBER
#define NO_PARAMS .params = NULL
#define PARAMS(...)                            \
    .params = (const ek_param[]){__VA_ARGS__}, \
    .param_count = sizeof((const ek_param[]){__VA_ARGS__}) / sizeof(ek_param)

static const ek_op ops[] = {
#define EK_OP(name, kind, fewest, most, rule, expansion, ...) \
    {name, EK_OP_##kind, fewest, most, .shape = (rule), .expand = (expansion), __VA_ARGS__},
#include "ir/ops/ops.def"
#undef EK_OP
};

enum { SHARD = 4, FIRST_CALLABLE };

const ek_op *ek_shard_op(void)
{
    return &ops[SHARD];
}

const ek_op *ek_op_at(size_t position)
{
    return position < EK_COUNT(ops) - FIRST_CALLABLE ? &ops[FIRST_CALLABLE + position] : NULL;
}

const ek_op *ek_op_find(const ek_context *cx, const char *name)
{
    EK_EACH (registered, &cx->ops)
        if (strcmp((*registered)->name, name) == 0)
            return *registered;
    for (size_t i = FIRST_CALLABLE; i < EK_COUNT(ops); i++)
        if (strcmp(ops[i].name, name) == 0)
            return &ops[i];
    return NULL;
}

const ek_op *ek_op_of_kind(ek_op_kind kind)
{
    const ek_op *op = ops;
    while (op->kind != kind)
        op++;
    return op;
}

ek_attr ek_param_default(ek_module *m, const ek_param *param)
{
    if (param->presence != EK_DEFAULTED)
        return (ek_attr){.kind = EK_ATTR_NONE};
    if (param->kind == EK_PARAM_BOOL)
        return ek_attr_of_bool(m, param->preset != 0);
    if (param->kind == EK_PARAM_FLOAT)
        return ek_attr_of_real(m, param->preset);
    return ek_attr_of_int(m, (int64_t)param->preset);
}

const ek_attr *ek_node_attr(const ek_node *n, const char *name)
{
    int i = 0;
    while (i < n->op->param_count && strcmp(n->op->params[i].name, name) != 0)
        i++;
    assert(i < n->op->param_count);
    return &n->attrs[i];
}

int64_t ek_node_int(const ek_node *n, const char *name)
{
    const ek_expr *value = ek_node_attr(n, name)->scalar;
    assert(value->kind == EK_EXPR_CONSTANT);
    return value->value.i;
}

bool ek_node_bool(const ek_node *n, const char *name)
{
    return ek_node_int(n, name) != 0;
}
