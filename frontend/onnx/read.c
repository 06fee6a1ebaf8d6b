/* Reads a model: its functions, its graph and its results; and reports what is unsupported. */
#include "frontend/onnx/reader.h"

#include <string.h>

#include "frontend/onnx/operator.h"
#include "frontend/protobuf/unpack.h"
#include "frontend/tensors/impostor.h"
#include "ir/core/reach.h"

typedef struct ek_onnx_refusal {
    const char *what;
    ek_text places;
    ek_table listed;
} refusal;

enum { MOST_PLACES = 20, VERSION_TAG = 0x08 };

/* Every writer starts with the version of the format: field 1, a small number. */
bool ek_onnx_recognises(ek_bytes bytes)
{
    const uint8_t *start = bytes.data;

    return bytes.size > 2 && start[0] == VERSION_TAG && start[1] < 0x20;
}

ek_loc ek_onnx_loc(ek_onnx_reader *r, const char *format, ...)
{
    ek_source *source = EK_COPY(&r->m->arena, &(ek_source){.path = r->m->path}, 1);
    ek_text part = {.arena = r->arena};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&part, format, arguments);
    va_end(arguments);
    source->part = ek_arena_string(&r->m->arena, part.bytes, part.length);
    return (ek_loc){.source = source};
}

ek_status ek_onnx_unsupported(ek_onnx_reader *r, const char *what, const char *where)
{
    refusal *known = ek_names_find(&r->refused, what);

    if (!known) {
        known = EK_COPY(r->arena, (&(refusal){what, .places.arena = r->arena}), 1);
        ek_names_put(r->arena, &r->refused, what, known);
        EK_PUSH(r->arena, &r->refusals, known);
    }
    if (!ek_names_find(&known->listed, where) && known->listed.count < MOST_PLACES)
        ek_text_format(&known->places, "%s%s", known->listed.count ? ", " : "", where);
    ek_names_put(r->arena, &known->listed, where, where);
    return EK_INVALID;
}

static void report_refusals(ek_onnx_reader *r)
{
    ek_text list = {.arena = r->arena};

    EK_EACH (item, &r->refusals) {
        const refusal *each = *item;

        ek_text_format(&list, "%s%s (%s", list.length ? "; " : "", each->what,
                       ek_text_get(&each->places));
        if (each->listed.count > MOST_PLACES)
            ek_text_format(&list, " and %zu more", each->listed.count - MOST_PLACES);
        ek_text_put(&list, ")");
    }
    if (list.length)
        ek_error(r->cx, r->g->loc, "unsupported: %s", ek_text_get(&list));
}

/* Exporters declare shapes loosely, and other runtimes go by what the nodes give. */
static void check_declared(ek_onnx_reader *r, ek_loc loc, const Ekonnx__TensorType *declared,
                           const ek_type *type)
{
    const Ekonnx__Shape *shape = declared->shape;
    ek_onnx_element element = ek_onnx_element_get(declared->elem_type);
    bool agrees = !shape || !shape->n_dim || shape->n_dim == (size_t)type->rank;

    for (size_t axis = 0; shape && agrees && axis < shape->n_dim; axis++)
        agrees = shape->dim[axis]->dim_value <= 0 || !ek_size_is_constant(type->extents[axis]) ||
                 shape->dim[axis]->dim_value == type->extents[axis]->value;
    if (declared->elem_type && element.dtype != type->dtype)
        ek_error(r->cx, loc, "it is declared to hold %s, but its node gives %s", element.name,
                 ek_type_text(r->cx, type));
    else if (!agrees)
        ek_warning(r->cx, loc, "it is declared with another shape than its node gives, %s",
                   ek_type_text(r->cx, type));
}

static void read_results(ek_onnx_reader *r, const ek_onnx_scope *scope, const Ekonnx__Graph *graph)
{
    ek_table seen = {0};

    if (!graph->n_output)
        ek_error(r->cx, r->g->loc, "the graph has no outputs");
    for (size_t i = 0; i < graph->n_output; i++) {
        const Ekonnx__Port *port = graph->output[i];
        const char *name = ek_arena_format(&r->m->arena, "%s", port->name);
        ek_loc loc = ek_onnx_loc(r, "output '%s'", name);
        ek_onnx_value value = ek_onnx_find(r, scope, loc, name);

        if (ek_onnx_is_spoiled(value) || ek_names_find(&seen, name))
            continue;
        if (value.sequence || value.bits) {
            ek_onnx_unsupported(r,
                                value.bits ? "a result of 2-bit or 4-bit integers"
                                           : "a result that is a sequence",
                                loc.source->part);
            continue;
        }
        if (port->type && port->type->tensor_type)
            check_declared(r, loc, port->type->tensor_type, value.node->type);
        ek_names_put(r->arena, &seen, name, name);
        EK_PUSH(&r->m->arena, &r->g->results, (ek_port){name, value.node, false});
    }
}

static ek_status unpack(ek_onnx_reader *r, ek_bytes bytes, const Ekonnx__Model **model)
{
    ProtobufCMessage *message;

    if (!bytes.size || *(const uint8_t *)bytes.data != VERSION_TAG)
        return ek_report_impostor(r->cx, r->g->loc, bytes, "an ONNX model");
    EK_TRY(ek_protobuf_unpack(r->arena, &ekonnx__model__descriptor, bytes, bytes, r->g->loc,
                              &message));
    *model = (const Ekonnx__Model *)message;
    if ((*model)->graph && (*model)->n_opset_import)
        return EK_OK;
    return ek_error(r->cx, r->g->loc, "at byte %zu: the file ends, and has had no %s", bytes.size,
                    (*model)->graph ? "opset" : "graph");
}

/* The run opens the file again, which a pipe would not bear. */
static ek_status open_replacements(ek_onnx_reader *r, const char *path)
{
    if (ek_path_is_special(path))
        return ek_error(r->cx, r->g->loc, "the weights file '%s' is not a regular file", path);
    return ek_weights_open(&r->m->arena, path, EK_NOWHERE, &r->replacements);
}

static ek_status read_model(ek_onnx_reader *r, ek_bytes bytes)
{
    size_t errors_before = r->cx->error_count;
    const Ekonnx__Model *model = NULL;
    ek_onnx_scope scope = {0};

    EK_TRY(unpack(r, bytes, &model));
    if (r->options->weights)
        EK_TRY(open_replacements(r, r->options->weights));
    EK_TRY(ek_onnx_read_opsets(r, model->opset_import, model->n_opset_import, &scope));
    for (size_t i = 0; i < model->n_functions; i++) {
        const Ekonnx__Function *f = model->functions[i];
        const char *name = ek_onnx_full_name(r->arena, f->domain, f->name);

        ek_names_put(r->arena, &r->functions, ek_arena_format(r->arena, "%s:%s", name, f->overload),
                     f);
    }
    r->script = ek_script_open(r->arena, r->g, &r->options->parse, ek_onnx_prelude);
    ek_onnx_index_operators(r);

    ek_onnx_read_inputs(r, &scope, model->graph);
    ek_onnx_walk_graph(r, &scope, model->graph);
    if (!r->stopped)
        read_results(r, &scope, model->graph);
    report_refusals(r);
    if (r->cx->error_count > errors_before)
        return EK_INVALID;
    ek_graph_prune(r->g);
    r->m->weights = ek_weights_of_set(&r->m->arena, r->m->path, r->weights);
    return EK_OK;
}

ek_status ek_onnx_read(ek_module *m, ek_bytes bytes, const ek_onnx_options *options)
{
    ek_onnx_reader r = {
        .cx = m->cx,
        .m = m,
        .g = ek_graph_new(m, ek_module_stem(m), ek_loc_of_file(&m->arena, m->path)),
        .arena = ek_arena_child(&m->cx->scratch),
        .options = options,
        .weights = EK_NEW(&m->arena, ek_stored_set, 1),
    };
    ek_status status = read_model(&r, bytes);

    ek_arena_release(r.arena);
    return status;
}
