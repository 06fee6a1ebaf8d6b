/* Walks the nodes of graphs and local functions, and keeps their names. */
#include <inttypes.h>
#include <string.h>

#include "frontend/onnx/operator.h"

const char *ek_onnx_full_name(ek_arena *arena, const char *domain, const char *name)
{
    return *domain && strcmp(domain, "ai.onnx") != 0 ? ek_arena_format(arena, "%s.%s", domain, name)
                                                     : name;
}

/* A function that imports no opsets has its caller's. */
ek_status ek_onnx_read_opsets(ek_onnx_reader *r, Ekonnx__Opset *const *opsets, size_t count,
                              ek_onnx_scope *scope)
{
    ek_table *table = EK_NEW(r->arena, ek_table, 1);

    for (size_t i = 0; i < count; i++) {
        const char *domain = ek_onnx_full_name(r->arena, opsets[i]->domain, "");
        int64_t version = opsets[i]->version;

        if (!*domain && (version < EK_ONNX_OLDEST_OPSET || version > EK_ONNX_NEWEST_OPSET))
            return ek_error(r->cx, r->g->loc,
                            "the model has opset %" PRId64 ", but only opsets %d to %d are read",
                            version, EK_ONNX_OLDEST_OPSET, EK_ONNX_NEWEST_OPSET);
        ek_names_put(r->arena, table, domain, &opsets[i]->version);
        scope->opsets = table;
    }
    return EK_OK;
}

ek_status ek_onnx_define(ek_onnx_reader *r, ek_onnx_scope *scope, ek_loc loc, const char *name,
                         ek_onnx_value value)
{
    if (ek_names_find(&scope->values, name))
        return ek_error(r->cx, loc, "'%s' is defined twice", name);
    if (*name)
        ek_names_put(r->arena, &scope->values, name, EK_COPY(r->arena, &value, 1));
    return EK_OK;
}

static const ek_onnx_value *look_up(const ek_onnx_scope *scope, const char *name)
{
    const ek_onnx_value *value = NULL;

    for (; scope && !value; scope = scope->outer)
        value = ek_names_find(&scope->values, name);
    return value;
}

ek_onnx_value ek_onnx_find(ek_onnx_reader *r, const ek_onnx_scope *scope, ek_loc loc,
                           const char *name)
{
    const ek_onnx_value *defined = look_up(scope, name);
    ek_onnx_value value = {0};

    if (!defined)
        ek_error(r->cx, loc, "'%s' is no input, initialiser, or output of an earlier node", name);
    else if (!defined->stored)
        value = *defined;
    else if (ek_onnx_read_tensor(r, defined->stored, name, &value) != EK_OK)
        value = (ek_onnx_value){0};
    return value;
}

/* Stands, in a function, for an input that its call leaves out. */
static const ek_nodes left_out;

static bool is_given(const ek_onnx_scope *scope, const char *name)
{
    const ek_onnx_value *value = look_up(scope, name);

    return *name && !(value && value->sequence == &left_out);
}

static void gather_inputs(ek_onnx_call *c)
{
    c->inputs = EK_NEW(c->r->arena, const ek_onnx_value *, c->node->n_input);
    for (size_t i = 0; i < c->node->n_input; i++) {
        if (!is_given(c->scope, c->node->input[i]))
            continue;

        ek_onnx_value value = ek_onnx_find(c->r, c->scope, c->loc, c->node->input[i]);
        c->inputs[i] = EK_COPY(c->r->arena, &value, 1);
        c->spoiled |= ek_onnx_is_spoiled(value);
    }
}

/* One that refers to an attribute which the function's call lacks is left out. */
static void gather_attributes(ek_onnx_call *c)
{
    ek_onnx_reader *r = c->r;

    for (size_t i = 0; i < c->node->n_attribute; i++) {
        const Ekonnx__Attribute *written = c->node->attribute[i], *value = written;
        const char *reference = written->ref_attr_name;

        if (*reference && c->scope->attributes)
            value = ek_names_find(c->scope->attributes, reference);
        if (*reference && (!c->scope->attributes || (value && value->g)))
            ek_onnx_object(c, "with '%s' taken from elsewhere", written->name);
        else if (ek_names_find(&c->attributes, written->name))
            c->spoiled = ek_error(r->cx, c->loc, "attribute '%s' is given twice", written->name);
        else if (value)
            ek_names_put(r->arena, &c->attributes, written->name, value);
    }
}

static void walk_nodes(ek_onnx_reader *r, ek_onnx_scope *scope, Ekonnx__Node *const *nodes,
                       size_t count);

static void pass_attributes(ek_onnx_call *c, const Ekonnx__Function *f)
{
    ek_arena *arena = c->r->arena;
    ek_table declared = {0};

    for (size_t i = 0; i < f->n_attribute; i++)
        ek_names_put(arena, &declared, f->attribute[i], f);
    for (size_t i = 0; i < f->n_attribute_proto; i++) {
        const Ekonnx__Attribute *preset = f->attribute_proto[i];

        ek_names_put(arena, &declared, preset->name, f);
        if (!ek_names_find(&c->attributes, preset->name))
            ek_names_put(arena, &c->attributes, preset->name, preset);
    }
    for (size_t i = 0; i < c->node->n_attribute; i++)
        if (!ek_names_find(&declared, c->node->attribute[i]->name))
            ek_onnx_object(c, "with the attribute '%s'", c->node->attribute[i]->name);
}

static ek_status call_function(ek_onnx_call *c, const Ekonnx__Function *f)
{
    ek_onnx_reader *r = c->r;
    ek_onnx_scope body = {.opsets = c->scope->opsets, .attributes = &c->attributes};

    if (c->node->n_input > f->n_input || c->node->n_output > f->n_output)
        return ek_error(r->cx, c->loc, "the function has only %zu inputs and %zu outputs",
                        f->n_input, f->n_output);
    EK_TRY(ek_onnx_spend_text(r, c->loc, &f->base));
    pass_attributes(c, f);
    EK_TRY(ek_onnx_read_opsets(r, f->opset_import, f->n_opset_import, &body));
    for (size_t i = 0; i < f->n_input; i++) {
        const ek_onnx_value *given = i < c->node->n_input ? c->inputs[i] : NULL;

        EK_TRY(ek_onnx_define(r, &body, c->loc, f->input[i],
                              given ? *given : (ek_onnx_value){.sequence = &left_out}));
    }
    walk_nodes(r, &body, f->node, f->n_node);
    for (size_t i = 0; i < c->node->n_output && !r->stopped; i++)
        if (*c->node->output[i])
            c->outputs[i] = ek_onnx_find(r, &body, c->loc, f->output[i]);
    return EK_OK;
}

static const char *node_label(ek_onnx_reader *r, const Ekonnx__Node *node, size_t position)
{
    if (*node->name)
        return ek_arena_format(r->arena, "node '%s'", node->name);
    if (node->n_output && *node->output[0])
        return ek_arena_format(r->arena, "the node that gives '%s'", node->output[0]);
    return ek_arena_format(r->arena, "node %zu", position);
}

ek_status ek_onnx_spend(ek_onnx_reader *r, ek_loc loc, size_t nodes)
{
    size_t most = r->options->parse.max_nodes ? r->options->parse.max_nodes : EK_DEFAULT_MAX_NODES;

    if (r->stopped)
        return EK_INVALID;
    if (r->depth > EK_MAX_NESTING)
        r->stopped = ek_error(r->cx, loc, "functions and subgraphs pass the limit on nesting, %d",
                              EK_MAX_NESTING);
    else if (nodes > most - r->visits)
        r->stopped = ek_error(r->cx, loc,
                              "unrolled, the model passes the limit of %zu nodes; --max-nodes "
                              "raises it",
                              most);
    else if (ek_script_check_memory(r->script, loc) != EK_OK)
        r->stopped = true;
    else
        r->visits += nodes;
    return r->stopped ? EK_INVALID : EK_OK;
}

ek_status ek_onnx_spend_text(ek_onnx_reader *r, ek_loc loc, const ProtobufCMessage *body)
{
    enum { BYTES_PER_NODE = 256 };

    return ek_onnx_spend(r, loc, protobuf_c_message_get_packed_size(body) / BYTES_PER_NODE);
}

static void visit(ek_onnx_reader *r, ek_onnx_scope *scope, const Ekonnx__Node *node,
                  size_t position)
{
    ek_onnx_call c = {.r = r, .scope = scope, .node = node, .label = node_label(r, node, position)};

    c.name = ek_onnx_full_name(r->arena, node->domain, node->op_type);
    c.loc = ek_onnx_loc(r, "%s (%s)", c.label, node->op_type);
    c.outputs = EK_NEW(r->arena, ek_onnx_value, node->n_output);
    if (ek_onnx_spend(r, c.loc, 1) != EK_OK)
        return;
    gather_inputs(&c);
    gather_attributes(&c);

    const Ekonnx__Function *function =
        r->functions.count ? ek_names_find(&r->functions, ek_arena_format(r->arena, "%s:%s", c.name,
                                                                          node->overload))
                           : NULL;
    if (function)
        call_function(&c, function);
    else
        ek_onnx_translate(&c);
    for (size_t i = 0; i < node->n_output; i++)
        ek_onnx_define(r, scope, c.loc, node->output[i], c.outputs[i]);
}

static void walk_nodes(ek_onnx_reader *r, ek_onnx_scope *scope, Ekonnx__Node *const *nodes,
                       size_t count)
{
    size_t errors_before = r->cx->error_count;

    r->depth++;
    for (size_t i = 0; i < count && !r->stopped; i++) {
        visit(r, scope, nodes[i], i);
        r->stopped |=
            r->script->el.reader.stopped || r->cx->error_count - errors_before > EK_MAX_ERRORS;
    }
    r->depth--;
}

void ek_onnx_walk_graph(ek_onnx_reader *r, ek_onnx_scope *scope, const Ekonnx__Graph *graph)
{
    if (graph->n_sparse_initializer) {
        r->stopped = ek_onnx_unsupported(r, "sparse initialisers", "the graph");
        return;
    }
    for (size_t i = 0; i < graph->n_initializer; i++) {
        const Ekonnx__Tensor *stored = graph->initializer[i];
        const ek_onnx_value *input = ek_names_find(&scope->values, stored->name);

        if (!input || input->stored)
            ek_onnx_define(r, scope, r->g->loc, stored->name, (ek_onnx_value){.stored = stored});
    }
    walk_nodes(r, scope, graph->node, graph->n_node);
}
