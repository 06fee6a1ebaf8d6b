/* The `yaml` dump: a document for each graph. */
#include <string.h>
#include <yaml.h>

#include "ir/print/layout.h"

typedef struct writer {
    const ek_dump *dump;
    yaml_emitter_t emitter;
    yaml_event_t event;
    bool failed;
} writer;

static int append_output(void *out, unsigned char *bytes, size_t size)
{
    ek_text_append(out, bytes, size);
    return 1;
}

static void delete_emitter(void *emitter)
{
    yaml_emitter_delete(emitter);
}

/* Takes what the call that filled in `event` returned. */
static void emit(writer *w, int initialized)
{
    if (initialized && w->failed)
        yaml_event_delete(&w->event);
    else
        w->failed = !initialized || !yaml_emitter_emit(&w->emitter, &w->event);
}

static void emit_scalar(writer *w, const char *text, yaml_scalar_style_t style)
{
    emit(w, yaml_scalar_event_initialize(&w->event, NULL, NULL, (const yaml_char_t *)text,
                                         (int)strlen(text), 1, 1, style));
}

static void emit_word(writer *w, const char *word)
{
    emit_scalar(w, word, YAML_PLAIN_SCALAR_STYLE);
}

/* Always quoted, or a tensor called `no` would load as a bool. */
static void emit_text(writer *w, const char *text)
{
    emit_scalar(w, text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static void emit_field(writer *w, const char *key, const char *text)
{
    if (text) {
        emit_word(w, key);
        emit_text(w, text);
    }
}

static void emit_flag(writer *w, const char *key, bool set)
{
    if (set) {
        emit_word(w, key);
        emit_word(w, "true");
    }
}

static void begin_mapping(writer *w, yaml_mapping_style_t style)
{
    emit(w, yaml_mapping_start_event_initialize(&w->event, NULL, NULL, 1, style));
}

static void end_mapping(writer *w)
{
    emit(w, yaml_mapping_end_event_initialize(&w->event));
}

static void begin_list(writer *w, const char *key, yaml_sequence_style_t style)
{
    emit_word(w, key);
    emit(w, yaml_sequence_start_event_initialize(&w->event, NULL, NULL, 1, style));
}

static void end_list(writer *w)
{
    emit(w, yaml_sequence_end_event_initialize(&w->event));
}

static void emit_edges(writer *w, const char *key, ek_node *const *nodes, size_t count)
{
    begin_list(w, key, YAML_FLOW_SEQUENCE_STYLE);
    for (size_t i = 0; i < count; i++)
        emit_text(w, ek_symbols_get(w->dump->symbols, nodes[i]));
    end_list(w);
}

static void emit_ports(writer *w, const char *key, const ek_port *ports, size_t count)
{
    begin_list(w, key, YAML_BLOCK_SEQUENCE_STYLE);
    for (size_t i = 0; i < count; i++) {
        begin_mapping(w, YAML_FLOW_MAPPING_STYLE);
        emit_field(w, "name", ports[i].name);
        emit_field(w, "node", ek_symbols_get(w->dump->symbols, ports[i].node));
        emit_flag(w, "inout", ports[i].inout);
        end_mapping(w);
    }
    end_list(w);
}

static void emit_node(writer *w, const ek_node *n)
{
    ek_summary summary = ek_dump_summarize(w->dump, n);

    begin_mapping(w, YAML_BLOCK_MAPPING_STYLE);
    emit_field(w, "id", ek_symbols_get(w->dump->symbols, n));
    emit_field(w, "name", n->name);
    emit_field(w, "op", summary.op);
    emit_field(w, "type", ek_dump_type_text(w->dump, n));
    emit_edges(w, "inputs", n->in, (size_t)n->in_count);
    if (n->after.count)
        emit_edges(w, "after", n->after.items, n->after.count);

    emit_word(w, "arguments");
    begin_mapping(w, YAML_FLOW_MAPPING_STYLE);
    EK_EACH (argument, &summary.arguments) {
        emit_text(w, argument->name);
        emit_text(w, argument->value);
    }
    end_mapping(w);
    emit_flag(w, "partial", summary.partial);

    if (summary.comments.count) {
        begin_list(w, "comments", YAML_FLOW_SEQUENCE_STYLE);
        EK_EACH (comment, &summary.comments)
            emit_text(w, *comment);
        end_list(w);
    }
    end_mapping(w);
}

static ek_status write_yaml(const ek_dump *dump)
{
    const ek_graph *g = dump->g;
    writer *w = EK_NEW(dump->arena, writer, 1);

    w->dump = dump;
    if (!yaml_emitter_initialize(&w->emitter))
        ek_out_of_memory(g->m->cx);
    ek_arena_defer(dump->arena, delete_emitter, &w->emitter);
    yaml_emitter_set_output(&w->emitter, append_output, dump->out);
    yaml_emitter_set_unicode(&w->emitter, 1);
    yaml_emitter_set_width(&w->emitter, -1);

    emit(w, yaml_stream_start_event_initialize(&w->event, YAML_UTF8_ENCODING));
    emit(w, yaml_document_start_event_initialize(&w->event, NULL, NULL, NULL, 0));
    begin_mapping(w, YAML_BLOCK_MAPPING_STYLE);
    emit_field(w, "graph", g->name);
    emit_ports(w, "inputs", g->inputs.items, g->inputs.count);
    emit_ports(w, "results", g->results.items, g->results.count);
    begin_list(w, "nodes", YAML_BLOCK_SEQUENCE_STYLE);
    EK_EACH_NODE (n, g)
        emit_node(w, n);
    end_list(w);
    end_mapping(w);
    emit(w, yaml_document_end_event_initialize(&w->event, 1));
    emit(w, yaml_stream_end_event_initialize(&w->event));

    if (w->failed)
        return ek_error(g->m->cx, g->loc, "cannot write this graph as YAML: %s",
                        w->emitter.problem ? w->emitter.problem : "a name is not UTF-8");
    return EK_OK;
}

const ek_dump_layout ek_dump_yaml = {"yaml", write_yaml};
