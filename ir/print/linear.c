/* The `linear` dump: a line for each node, grouped under the first sink that needs it. */
#include <string.h>

#include "ir/print/layout.h"
#include "ir/print/spelling.h"
#include "ir/types/name.h"

static const char *const dtype_names[EK_DTYPE_COUNT] = {
    [EK_BOOL] = "BOOL",
    [EK_I8] = "S8",
    [EK_U8] = "U8",
    [EK_I16] = "S16",
    [EK_U16] = "U16",
    [EK_I32] = "S32",
    [EK_U32] = "U32",
    [EK_I64] = "S64",
    [EK_U64] = "U64",
    [EK_F16] = "FLOAT16",
    [EK_BF16] = "BFLOAT16",
    [EK_F32] = "FLOAT32",
    [EK_F64] = "FLOAT64",
    [EK_F8E4M3] = "FLOAT8_E4M3",
    [EK_F8E5M2] = "FLOAT8_E5M2",
    [EK_F8E4M3FNUZ] = "FLOAT8_E4M3FNUZ",
    [EK_F8E5M2FNUZ] = "FLOAT8_E5M2FNUZ",
};

static void write_extents(ek_text *out, const ek_type *type)
{
    for (int axis = 0; axis < type->rank; axis++) {
        ek_text_put(out, axis ? " x " : "");
        if (type->extents[axis]->has_variables)
            ek_text_put(out, "?");
        else
            ek_size_print(out, type->extents[axis], NULL, EK_BINDS_ATOM);
    }
}

static void write_ports(ek_text *out, const char *side, const ek_port *ports, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const ek_type *type = ek_node_shown_type(ports[i].node);

        ek_text_format(out, "%s #%zu { name: ", side, i);
        ek_name_print(out, ports[i].name);
        ek_text_put(out, type ? ", shape: [ " : ", shape: ?");
        if (type) {
            write_extents(out, type);
            ek_text_put(out, type->rank ? " ]" : "]");
        }
        ek_text_put(out, " }\n");
    }
}

static void write_comment(ek_text *out, const char *comment)
{
    do {
        size_t length = strcspn(comment, "\n");

        ek_text_format(out, "; %.*s\n", (int)length, comment);
        comment += length;
    } while (*comment++);
}

static void write_node(const ek_dump *dump, const ek_node *n)
{
    ek_text *out = dump->out;
    ek_summary summary = ek_dump_summarize(dump, n);
    const ek_type *type = ek_node_shown_type(n);

    EK_EACH (comment, &summary.comments)
        write_comment(out, *comment);
    ek_text_put(out, ek_symbols_get(dump->symbols, n));
    if (type) {
        ek_text_put(out, " : Tensor<");
        write_extents(out, type);
        ek_text_format(out, ", %s>", type->dtype == EK_UNTYPED ? "?" : dtype_names[type->dtype]);
    }
    ek_text_put(out, " = ");
    ek_summary_print(out, &summary);
    ek_text_put(out, "\n");
}

/* Data edges and then ordering edges; NULL past the last. */
static const ek_node *edge_of(const ek_node *n, size_t edge)
{
    size_t in_count = (size_t)n->in_count;

    if (edge < in_count)
        return n->in[edge];
    return edge - in_count < n->after.count ? n->after.items[edge - in_count] : NULL;
}

typedef struct walk {
    const ek_node **path; /* a stack of its own, since a graph can be millions of nodes deep */
    size_t *next_edge;    /* by id */
    bool *seen;
} walk;

/* Writes, in post-order, what `sink` needs and no earlier group has. */
static void write_group(const ek_dump *dump, walk *w, const ek_node *sink)
{
    size_t depth = 0;

    for (const ek_node *next = sink; next || depth;) {
        if (!next) {
            write_node(dump, w->path[--depth]);
        } else if (!w->seen[next->id]) {
            w->seen[next->id] = true;
            w->path[depth++] = next;
        }
        next = depth ? edge_of(w->path[depth - 1], w->next_edge[w->path[depth - 1]->id]++) : NULL;
    }
}

static ek_status write_linear(const ek_dump *dump)
{
    ek_graph *g = dump->g;
    size_t count = dump->node_count;
    walk w = {EK_NEW(dump->arena, const ek_node *, count), EK_NEW(dump->arena, size_t, count),
              EK_NEW(dump->arena, bool, count)};
    const size_t *uses = ek_graph_count_uses(dump->arena, g);

    if (g->m->graphs.count > 1) {
        ek_text_put(dump->out, "; graph ");
        ek_name_print(dump->out, g->name);
        ek_text_put(dump->out, "\n");
    }
    write_ports(dump->out, "In", g->inputs.items, g->inputs.count);
    write_ports(dump->out, "Out", g->results.items, g->results.count);
    ek_text_put(dump->out, g->inputs.count || g->results.count ? "\n" : "");

    for (size_t i = 0; i < g->results.count; i++) {
        const ek_node *result = g->results.items[i].node;

        write_group(dump, &w, result);
        ek_text_format(dump->out, "%%%zu = output(index: %zu, from: %s)\n\n", count + i, i,
                       ek_symbols_get(dump->symbols, result));
    }
    EK_EACH_NODE (n, g) {
        if (!uses[n->id] && !w.seen[n->id]) {
            write_group(dump, &w, n);
            ek_text_put(dump->out, "\n");
        }
    }
    return EK_OK;
}

const ek_dump_layout ek_dump_linear = {"linear", write_linear};
