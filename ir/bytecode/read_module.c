/* Reads nodes, graphs and modules. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "ir/bytecode/decoder.h"
#include "ir/graph/verify.h"
#include "ir/ops/ranks.h"

static const ek_op *take_op(ek_decoder *d)
{
    const ek_op *uncallable[] = {ek_op_of_kind(EK_OP_INPUT), ek_op_of_kind(EK_OP_WEIGHT),
                                 ek_op_of_kind(EK_OP_MAP), ek_op_of_kind(EK_OP_INDEX),
                                 ek_shard_op()};
    const char *name = ek_take_string(d);

    for (size_t i = 0; i < EK_COUNT(uncallable); i++)
        if (strcmp(uncallable[i]->name, name) == 0)
            return uncallable[i];
    if (ek_op_find(d->cx, name))
        return ek_op_find(d->cx, name);
    ek_error(d->cx, d->file, "this bytecode uses the op '%s', which is not known here", name);
    ek_note(d->cx, EK_NOWHERE, "if a plugin or a later release has it, load or use that");
    ek_decoder_abandon(d);
}

static ek_nodes take_edges(ek_decoder *d, ek_node *const *earlier, size_t earlier_count)
{
    size_t count = ek_take_count(d, earlier_count ? INT_MAX : 0);
    ek_nodes edges = {EK_NEW(d->lasting, ek_node *, count), count, count};

    for (size_t i = 0; i < count; i++)
        edges.items[i] = earlier[earlier_count - 1 - ek_take_number(d, earlier_count - 1)];
    return edges;
}

/* By name, so an op may gain attributes that have defaults. */
static const ek_attr *take_attrs(ek_decoder *d, const ek_op *op)
{
    ek_attr *attrs = EK_NEW(d->lasting, ek_attr, (size_t)op->param_count);

    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--) {
        ek_attr attr = ek_take_attr(d);
        int at = 0;

        EK_EXPECT(d, attr.key, "an attribute of '%s' has no name", op->name);
        while (at < op->param_count && strcmp(op->params[at].name, attr.key) != 0)
            at++;
        EK_EXPECT(d, at < op->param_count, "'%s' has no attribute '%s'", op->name, attr.key);
        EK_EXPECT(d, !attrs[at].key, "'%s' is given '%s' twice", op->name, attr.key);
        attrs[at] = attr;
    }
    for (int i = 0; i < op->param_count; i++)
        if (!attrs[i].key)
            attrs[i] = ek_attr_keyed(op->params[i].name, ek_param_default(d->m, &op->params[i]));
    return attrs;
}

static void take_indices(ek_decoder *d, ek_node *n)
{
    size_t count = ek_take_count(d, EK_MAX_INDICES);
    ek_index *indices = EK_NEW(d->lasting, ek_index, count);

    n->rank = (int)ek_take_number(d, EK_MIN(count, EK_MAX_RANK));
    for (size_t i = 0; i < count; i++) {
        indices[i].name = ek_take_optional_string(d);
        indices[i].extent = ek_take_extent(d);
        indices[i].loc = ek_take_loc(d);
        if (!indices[i].name)
            indices[i].name = ek_arena_format(d->lasting, "i%zu", i);
    }
    n->indices = indices;
    n->index_count = (int)count;
}

static bool is_dealt_to_all(const ek_module *m, const ek_node *shard)
{
    int64_t axis, ranks;

    return ek_attr_as_int(ek_node_attr(shard, "axis"), &axis) &&
           ek_attr_as_int(ek_node_attr(shard, "ranks"), &ranks) && ranks == m->ranks;
}

static ek_node *take_node(ek_decoder *d, ek_graph *g, ek_node *const *earlier, size_t position)
{
    ek_node *n = ek_node_new(g, NULL, take_op(d), NULL, 0);

    n->name = ek_take_string(d);
    n->loc = ek_take_loc(d);
    n->declared = ek_take_type(d);
    EK_EXPECT(d, !n->declared || n->declared->kind == EK_TYPE_TENSOR, "'%s' is no tensor", n->name);
    n->role = ek_take_optional_string(d);

    ek_nodes in = take_edges(d, earlier, position);
    n->in = in.items;
    n->in_count = (int)in.count;
    n->after = take_edges(d, earlier, position);
    n->attrs = take_attrs(d, n->op);
    EK_EXPECT(d, !ek_is_shard(n) || is_dealt_to_all(d->m, n), "'%s' is not dealt to every rank",
              n->name);
    if (n->op->kind == EK_OP_INDEX)
        take_indices(d, n);
    if (n->op->kind == EK_OP_INDEX || n->op->kind == EK_OP_MAP)
        n->body = ek_take_expr(d);
    n->notes = ek_take_notes(d);
    return n;
}

static ek_port take_port(ek_decoder *d, ek_node *const *nodes, size_t count, ek_table *taken)
{
    ek_port port = {.name = ek_take_string(d)};

    ek_decoder_claim(d, taken, port.name);
    EK_EXPECT(d, count, "'%s' has no node", port.name);
    port.node = nodes[ek_take_number(d, count - 1)];
    port.inout = ek_take_number(d, 1);
    EK_EXPECT(d, !port.inout || !ek_names_find(&d->dim_names, port.name),
              "'%s' is a dim and an inout parameter", port.name);
    return port;
}

/*
 * Each input is one parameter, and each `inout` parameter is one result. Otherwise a dim, an input
 * and a result may share a name, as they may in ONNX.
 */
static void take_ports(ek_decoder *d, ek_graph *g, ek_node *const *nodes, size_t count)
{
    ek_table inputs = {0}, results = {0}, inouts = {0};
    size_t input_count = 0, inout_count = 0;

    for (size_t left = ek_take_count(d, count); left > 0; left--) {
        ek_port port = take_port(d, nodes, count, &inputs);

        EK_EXPECT(d, strcmp(port.name, port.node->name) == 0, "'%s' is not its input", port.name);
        if (port.inout)
            ek_decoder_claim(d, &inouts, port.name);
        EK_PUSH(d->lasting, &g->inputs, port);
    }
    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--) {
        ek_port port = take_port(d, nodes, count, &results);

        EK_EXPECT(d, port.inout == (ek_names_find(&inouts, port.name) != NULL),
                  "'%s' is inout on one side only", port.name);
        inout_count += port.inout;
        EK_PUSH(d->lasting, &g->results, port);
    }
    EK_EACH_NODE (n, g)
        input_count += n->op->kind == EK_OP_INPUT;
    EK_EXPECT(d, input_count == g->inputs.count && inout_count == inouts.count,
              "the ports of '%s' do not match its inputs", g->name);
}

static void take_nodes(ek_decoder *d, ek_graph *g)
{
    size_t count = ek_take_count(d, SIZE_MAX);

    d->node_count += count;
    EK_EXPECT(d, d->node_count <= d->options->max_nodes,
              "it is past the limit of %zu nodes, which --max-nodes raises", d->options->max_nodes);

    ek_node **nodes = EK_NEW(d->arena, ek_node *, count);
    for (size_t i = 0; i < count; i++)
        nodes[i] = take_node(d, g, nodes, i);
    take_ports(d, g, nodes, count);
}

static void take_graph(ek_decoder *d, ek_table *names)
{
    const char *name = ek_take_string(d);
    ek_graph *g = ek_graph_new(d->m, name, ek_take_loc(d));
    bool typed = ek_take_number(d, 1);

    ek_decoder_claim(d, names, name);
    g->notes = ek_take_notes(d);
    if (typed && !ek_notes_find(g->notes, "holds")) {
        ek_attr shapes = ek_attr_of_string(d->m, "shapes");

        ek_notes_set(d->m, &g->notes, "holds", &shapes, 1);
    }
    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--) {
        ek_requirement requirement = {.condition = ek_take_closed_expr(d)};

        requirement.loc = ek_take_loc(d);
        EK_PUSH(d->lasting, &g->requirements, requirement);
    }
    take_nodes(d, g);
    if (ek_graph_verify(g, false) != EK_OK) {
        ek_note(d->cx, d->file, "this bytecode does not hold a valid graph");
        ek_decoder_abandon(d);
    }
}

/* Weights that have left their place may have moved with the bytecode. */
static const char *find_weights(ek_module *m, const char *stored)
{
    const char *slash = stored ? strrchr(stored, '/') : NULL;
    if (!slash || access(stored, F_OK) == 0)
        return stored;

    const char *beside = ek_path_beside(&m->arena, m->path, slash + 1);
    return access(beside, F_OK) == 0 ? beside : stored;
}

static void take_dims(ek_decoder *d)
{
    d->declares_dims = true;
    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--)
        ek_take_size(d);
    d->declares_dims = false;
    EK_EACH (dim, &d->m->dims)
        ek_decoder_claim(d, &d->dim_names, (*dim)->name);
}

static void take_module(ek_decoder *d, void *weights)
{
    ek_module *m = d->m;
    ek_table names = {0};

    d->keeps_decisions = strcmp(ek_take_string(d), EK_VERSION) == 0;
    m->weights_path = find_weights(m, ek_take_optional_path(d));
    m->weights_loc = ek_take_loc(d);
    m->ranks = (int64_t)ek_take_number(d, EK_MAX_RANKS);
    EK_EXPECT(d, m->ranks, "there are no ranks");
    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--) {
        const char *name = ek_take_string(d);

        EK_PUSH(d->lasting, &m->fixed_inputs, name);
    }
    take_dims(d);
    for (size_t left = ek_take_count(d, INT_MAX); left > 0; left--)
        take_graph(d, &names);
    *(ek_held_weights *)weights = ek_take_weights(d);
}

ek_status ek_bytecode_read_module(ek_module *m, ek_bytes bytes, const ek_bytecode_options *options,
                                  ek_held_weights *weights)
{
    ek_decoder d = {.cx = m->cx, .m = m, .options = options};

    return ek_decode(&d, m->path, bytes, "module", take_module, weights);
}
