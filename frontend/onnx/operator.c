/* Finds a node's row, runs it, and takes its outputs. */
#include "frontend/onnx/operator.h"

#include <stdlib.h>
#include <string.h>

const ek_onnx_family *const ek_onnx_families[] = {
#define EK_ONNX_FAMILY(id) &ek_onnx_##id,
#include "frontend/onnx/operators/families.def"
#undef EK_ONNX_FAMILY
    NULL};

/* The rows of one name, newest first. */
typedef struct version {
    const ek_onnx_operator *row;
    struct version *older;
    int64_t since;
    ek_onnx_signature signature; /* parsed when it is first used */
} version;

void ek_onnx_index_operators(ek_onnx_reader *r)
{
    for (const ek_onnx_family *const *family = ek_onnx_families; *family; family++)
        for (const ek_onnx_operator *row = (*family)->rows; row->name; row++) {
            size_t length = strcspn(row->name, "-");
            const char *name = ek_onnx_full_name(r->arena, (*family)->domain,
                                                 ek_arena_string(r->arena, row->name, length));
            version found = {row, ek_names_find(&r->operators, name),
                             .since = -strtoll(row->name + length, NULL, 10)};

            ek_names_put(r->arena, &r->operators, name, EK_COPY(r->arena, &found, 1));
        }
}

static version *find_version(ek_onnx_call *c)
{
    ek_onnx_reader *r = c->r;
    version *found = ek_names_find(&r->operators, c->name);
    const char *domain = ek_onnx_full_name(r->arena, c->node->domain, "");
    const int64_t *opset = ek_names_find(c->scope->opsets, domain);

    if (!found)
        ek_onnx_unsupported(r, ek_arena_format(r->arena, "the operator %s", c->name), c->label);
    else if (!opset)
        ek_error(r->cx, c->loc, "the model imports no opset for the domain '%s'", c->node->domain);
    if (!found || !opset)
        return NULL;
    c->opset = *opset;
    while (found->older && found->since > c->opset)
        found = found->older;
    if (!found->signature.outputs.count)
        found->signature = ek_onnx_signature_parse(r->arena, found->row->signature);
    return found;
}

/* A single value that is known needs no kernel, and its readers can see what it is. */
static ek_node *finish_output(ek_onnx_call *c, ek_node *n, const char *name)
{
    ek_onnx_reader *r = c->r;

    name = ek_arena_format(&r->m->arena, "%s", name);
    if (ek_size_is(ek_type_elements(r->cx, n->type), 1) && !ek_node_uniform_value(n)) {
        const ek_onnx_known *known = ek_onnx_fold(r, n);

        if (!known->obstacle)
            n = ek_onnx_add_uniform(r, c->loc, name, n->type, ek_onnx_known_at(r->m, known, 0));
        ek_onnx_try(c, ek_script_settle(r->script));
    }
    if (n->loc.source == c->loc.source)
        n->name = name;
    return n;
}

static void take_outputs(ek_onnx_call *c, const ek_onnx_signature *signature)
{
    for (size_t i = 0; i < c->node->n_output; i++) {
        const char *name = c->node->output[i];
        ek_onnx_value *output = &c->outputs[i];

        if (!*name || output->sequence)
            continue;
        if (!output->node) {
            if (i >= signature->outputs.count || !ek_onnx_has(c, signature->outputs.items[i].name))
                ek_onnx_refuse(c, "with output %zu in this form", i);
            output->node = ek_onnx_tensor(c, signature->outputs.items[i].name);
        }
        output->node = finish_output(c, output->node, name);
    }
}

static bool run_row(ek_onnx_call *c, const version *found)
{
    if (setjmp(c->escape))
        return false;
    ek_onnx_signature_bind(c, &found->signature);
    if (found->row->prepare)
        found->row->prepare(c);
    if (found->row->statements)
        ek_onnx_run(c, found->row->statements);
    take_outputs(c, &found->signature);
    return true;
}

/* Its subgraphs may hold more that is unsupported. */
static void survey_subgraphs(ek_onnx_call *c)
{
    for (size_t i = 0; i < c->node->n_attribute; i++) {
        const Ekonnx__Graph *graph = c->node->attribute[i]->g;
        ek_onnx_scope inner = {c->scope, {0}, c->scope->opsets, c->scope->attributes};

        for (size_t k = 0; graph && k < graph->n_input; k++)
            ek_onnx_define(c->r, &inner, c->loc, graph->input[k]->name, (ek_onnx_value){0});
        if (graph)
            ek_onnx_walk_graph(c->r, &inner, graph);
    }
}

void ek_onnx_translate(ek_onnx_call *c)
{
    const version *found = find_version(c);
    const char *stem = c->node->n_output && *c->node->output[0] ? c->node->output[0] : c->name;

    if (found)
        ek_onnx_signature_check(c, &found->signature);
    if (!found || c->spoiled) {
        survey_subgraphs(c);
        return;
    }
    ek_script_enter(c->r->script, &c->frame, c->loc, stem);
    if (!run_row(c, found))
        memset(c->outputs, 0, c->node->n_output * sizeof *c->outputs);
    ek_script_leave(c->r->script, &c->frame);
}
