/* Saves a module as source to be read and edited, with its weights beside it. */
#include <einkorn/module.h>

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "ir/ops/op.h"
#include "ir/print/print.h"
#include "ir/types/name.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/api/supply.h"

/* "/layer.0/Mul_output_0" becomes "layer_0_Mul", which needs no quotes. */
static const char *plain_name(ek_arena *arena, const char *name)
{
    static const char usual[] = "_output_0";
    ek_text plain = {.arena = arena};
    bool after_gap = false;

    while (*name) {
        if (strncmp(name, usual, strlen(usual)) == 0) {
            name += strlen(usual);
        } else if (isalnum((unsigned char)*name)) {
            if (plain.length ? after_gap : isdigit((unsigned char)*name))
                ek_text_put(&plain, plain.length ? "_" : "v");
            ek_text_append(&plain, name++, 1);
            after_gap = false;
        } else {
            after_gap = true;
            name++;
        }
    }
    return plain.length ? ek_text_get(&plain) : "v";
}

/* With no `@holds` note, whatever a person changes is checked as source is. */
static ek_graph *as_source(ek_graph *g)
{
    ek_graph *copy = ek_graph_clone(g);

    if (ek_graph_properties(copy) == EK_HAS_SHAPES)
        ek_notes_remove(&copy->notes, "holds");
    EK_EACH_NODE (n, copy)
        if (n->op->kind != EK_OP_INPUT)
            n->name = plain_name(&g->m->arena, n->name);
    EK_EACH (port, &copy->results)
        if (!port->inout && port->node->op->kind != EK_OP_INPUT)
            port->node->name = port->name;
    return copy;
}

/* A workload that names no file for its weights is saved without one. */
static ek_status gather_weights(ek_module *m, const ek_options *options, ek_stored_set *used)
{
    ek_supply supply;

    if (!m->weights && !m->weights_path && !options->weights)
        return EK_OK;
    EK_TRY(ek_supply_open(m->graphs.items, m->graphs.count, options, &supply));
    EK_EACH (g, &m->graphs)
        EK_EACH_NODE (n, *g) {
            const ek_stored *stored = n->op->kind == EK_OP_WEIGHT && supply.stored
                                          ? ek_weights_find(supply.stored, n)
                                          : NULL;

            if (stored && !ek_names_find(&used->by_key, stored->key)) {
                ek_names_put(options->arena, &used->by_key, stored->key, stored);
                EK_PUSH(options->arena, &used->all, stored);
            }
        }
    return EK_OK;
}

static const char *weights_beside(ek_arena *arena, const char *path)
{
    const char *dot = strrchr(basename(path), '.');
    size_t stem = dot && strcasecmp(dot, ".ein") == 0 ? (size_t)(dot - path) : strlen(path);

    return ek_arena_format(arena, "%.*s.safetensors", (int)stem, path);
}

static ek_status save_source(ek_module *m, const char *path, const ek_options *given,
                             const char **weights_path)
{
    ek_arena *arena = &m->cx->scratch;
    ek_text text = {.arena = arena};
    ek_stored_set used = {0};
    ek_output outputs[2];
    ek_options *options;

    EK_NEED(m->cx, path);
    EK_NEED(m->cx, weights_path);
    EK_TRY(ek_options_copy(arena, given, &options));
    if (!m->graphs.count)
        return ek_error(m->cx, ek_loc_of_file(arena, m->path), "this exports no graph");
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_graph_need_shapes(*g, options));
    EK_TRY(gather_weights(m, options, &used));

    const char *beside = used.all.count ? weights_beside(&m->arena, path) : NULL;
    if (beside) {
        EK_TRY(ek_safetensors_output(arena, beside, &used, &outputs[1]));
        ek_text_put(&text, "weights ");
        ek_string_print(&text, basename(beside));
        ek_text_put(&text, m->dims.count ? ";\n" : ";\n\n");
    }

    ek_module shown = *m;
    shown.weights_path = NULL;
    shown.graphs.items = EK_NEW(arena, ek_graph *, m->graphs.count);
    for (size_t i = 0; i < m->graphs.count; i++)
        shown.graphs.items[i] = as_source(m->graphs.items[i]);
    ek_module_print(&text, &shown);
    outputs[0] = ek_output_of(path, &(ek_bytes){ek_text_get(&text), text.length}, 1);
    EK_TRY(ek_files_write(m->cx, outputs, beside ? 2 : 1));
    *weights_path = beside;
    return EK_OK;
}

ek_status ek_module_save_source(ek_module *module, const char *path, const ek_options *options,
                                const char **weights_path)
{
    EK_ENTRY(module, module->cx, save_source(module, path, options, weights_path));
}
