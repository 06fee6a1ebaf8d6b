/* Subgraphs. They are unrolled, so conditions and counts must be known. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

enum { TURN_COST = 32 }; /* in nodes */

void ek_onnx_spend_turns(ek_onnx_call *c, int64_t turns)
{
    ek_onnx_try(c, ek_onnx_spend(c->r, c->loc, (size_t)EK_MIN(turns, UINT32_MAX) * TURN_COST));
}

/* Walks the subgraph of an attribute with these inputs, and gives its outputs. */
static ek_onnx_value *call_subgraph(ek_onnx_call *c, const char *name, const ek_onnx_value *inputs,
                                    size_t input_count, size_t output_count)
{
    ek_onnx_reader *r = c->r;
    const Ekonnx__Graph *graph =
        ((const Ekonnx__Attribute *)ek_names_find(&c->attributes, name))->g;
    ek_onnx_scope inner = {c->scope, {0}, c->scope->opsets, c->scope->attributes};
    ek_onnx_value *outputs = EK_NEW(r->arena, ek_onnx_value, output_count);

    if (graph->n_input != input_count || graph->n_output != output_count)
        ek_onnx_fail(c, "'%s' must have %zu inputs and %zu outputs", name, input_count,
                     output_count);
    ek_onnx_try(
        c, ek_onnx_spend(r, c->loc, TURN_COST + input_count + output_count + graph->n_initializer));
    ek_onnx_try(c, ek_onnx_spend_text(r, c->loc, &graph->base));
    for (size_t i = 0; i < input_count; i++)
        ek_onnx_try(c, ek_onnx_define(r, &inner, c->loc, graph->input[i]->name, inputs[i]));
    ek_onnx_walk_graph(r, &inner, graph);
    for (size_t i = 0; i < output_count && !r->stopped; i++)
        outputs[i] = ek_onnx_find(r, &inner, c->loc, graph->output[i]->name);
    for (size_t i = 0; i < output_count; i++)
        ek_onnx_try(c, ek_onnx_is_spoiled(outputs[i]) ? EK_INVALID : EK_OK);
    return outputs;
}

static void branch(ek_onnx_call *c)
{
    const char *name = ek_onnx_int(c, "condition") ? "then_branch" : "else_branch";
    const ek_onnx_value *outputs = call_subgraph(c, name, NULL, 0, c->node->n_output);

    for (size_t i = 0; i < c->node->n_output; i++)
        c->outputs[i] = outputs[i];
}

static ek_node *plain_tensor(ek_onnx_call *c, ek_onnx_value value)
{
    if (!value.node || value.bits)
        ek_onnx_refuse(c, "of what is no plain tensor");
    return value.node;
}

ek_node *ek_onnx_join(ek_onnx_call *c, const ek_nodes *parts, int64_t axis, bool stacks)
{
    if (!parts->count)
        ek_onnx_refuse(c, "with nothing to join");
    for (size_t i = 0; i < parts->count; i++)
        ek_onnx_let_tensor(c, ek_arena_format(c->r->arena, "part%zu", i), parts->items[i]);
    ek_onnx_let_int(c, "parts", (int64_t)parts->count);
    ek_onnx_let_int(c, "along", axis);
    ek_onnx_run(c, stacks ? "joined = concat($(parts: unsqueeze(part#, axis=along),) axis=along);"
                          : "joined = concat($(parts: part#,) axis=along);");
    return ek_onnx_tensor(c, "joined");
}

/* The body's inputs are the turn, the condition and the state; its outputs lack the turn. */
static void loop(ek_onnx_call *c)
{
    enum { TURN, CONDITION, STATE };
    size_t count = EK_MAX(c->node->n_input, STATE), carried = count - STATE;
    ek_onnx_value *state = EK_NEW(c->r->arena, ek_onnx_value, count);
    ek_nodes *gathered = EK_NEW(c->r->arena, ek_nodes, c->node->n_output);
    int64_t turns = ek_onnx_has(c, "turns") ? ek_onnx_int(c, "turns") : INT64_MAX;
    bool has_condition = ek_onnx_has(c, "condition");

    if (c->node->n_output < carried || (!has_condition && turns == INT64_MAX))
        ek_onnx_fail(c, "it needs an end, and an output for each part of its state");
    for (size_t i = STATE; i < count; i++) {
        if (!c->inputs[i])
            ek_onnx_fail(c, "it needs input %zu", i);
        state[i] = *c->inputs[i];
    }
    ek_onnx_run(c, "if not has_condition { condition = true; }");
    for (int64_t turn = 0; turn < turns && (!has_condition || ek_onnx_int(c, "condition"));
         turn++) {
        ek_onnx_let_int(c, "number", turn);
        ek_onnx_run(c, "turn = number;");
        state[TURN].node = ek_onnx_tensor(c, "turn");
        state[CONDITION].node = ek_onnx_tensor(c, "condition");

        const ek_onnx_value *next = call_subgraph(c, "body", state, count, 1 + c->node->n_output);
        ek_onnx_let_tensor(c, "condition", plain_tensor(c, *next++));
        for (size_t i = 0; i < c->node->n_output; i++)
            if (i < carried)
                state[STATE + i] = next[i];
            else
                EK_PUSH(c->r->arena, &gathered[i], plain_tensor(c, next[i]));
    }
    for (size_t i = 0; i < c->node->n_output; i++)
        c->outputs[i] = i < carried
                            ? state[STATE + i]
                            : (ek_onnx_value){.node = ek_onnx_join(c, &gathered[i], 0, true)};
}

/* An item of a list that is all zeros if it is left out. */
static int64_t item_of(ek_onnx_call *c, const char *name, size_t position)
{
    const Ekonnx__Attribute *list = ek_names_find(&c->attributes, name);

    if (list && position >= list->n_ints)
        ek_onnx_fail(c, "'%s' is too short", name);
    return list ? list->ints[position] : 0;
}

/* Binds `x` to a scanned input, and the names round the axis that is scanned. */
static void choose_scanned(ek_onnx_call *c, size_t carried, size_t position)
{
    ek_node *x = c->inputs[carried + position]->node;

    ek_onnx_let_tensor(c, "x", x);
    ek_onnx_around(c, x->type,
                   ek_onnx_axis(c, item_of(c, "scan_input_axes", position), x->type->rank));
}

static void batched_scan(ek_onnx_call *c)
{
    ek_onnx_refuse(c, "of opset 8, which has a batch axis");
}

static void scan(ek_onnx_call *c)
{
    size_t count = c->node->n_input, scanned = (size_t)ek_onnx_int(c, "num_scan_inputs");
    size_t carried = count - scanned, results = c->node->n_output;
    ek_onnx_value *state = EK_NEW(c->r->arena, ek_onnx_value, count);
    ek_nodes *gathered = EK_NEW(c->r->arena, ek_nodes, results);

    if (!scanned || scanned > count || results < carried)
        ek_onnx_fail(c, "'num_scan_inputs' does not fit its inputs and outputs");
    for (size_t i = 0; i < carried; i++)
        state[i] = *c->inputs[i];
    choose_scanned(c, carried, 0);

    int64_t turns = ek_onnx_int(c, "K");
    for (int64_t turn = 0; turn < turns; turn++) {
        for (size_t i = 0; i < scanned; i++) {
            choose_scanned(c, carried, i);
            if (ek_onnx_int(c, "K") != turns)
                ek_onnx_fail(c, "the scanned inputs differ in length");
            ek_onnx_let_int(c, "k",
                            item_of(c, "scan_input_directions", i) ? turns - 1 - turn : turn);
            ek_onnx_run(c, "item[$a $z] = x[$a k, $z];");
            state[carried + i].node = ek_onnx_tensor(c, "item");
        }

        const ek_onnx_value *next = call_subgraph(c, "body", state, count, results);
        for (size_t i = 0; i < results; i++)
            if (i < carried)
                state[i] = next[i];
            else
                EK_PUSH(c->r->arena, &gathered[i], plain_tensor(c, next[i]));
    }
    for (size_t i = 0; i < carried; i++)
        c->outputs[i] = state[i];
    for (size_t i = carried; i < results; i++) {
        ek_node *all =
            ek_onnx_join(c, &gathered[i], item_of(c, "scan_output_axes", i - carried), true);

        ek_onnx_around(c, all->type, ek_onnx_axis(c, ek_onnx_int(c, "along"), all->type->rank));
        if (item_of(c, "scan_output_directions", i - carried))
            ek_onnx_run(c, "joined[$a k < K, $z] = joined[$a K - 1 - k, $z];");
        c->outputs[i].node = ek_onnx_tensor(c, "joined");
    }
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"If",   "condition; then_branch:graph! else_branch:graph! -> ys*", branch, NULL},
    {"Loop", "turns? condition? state*?&; body:graph! -> ys*",          loop,   NULL},
    {"Scan", "xs*?; body:graph! num_scan_inputs:int! directions:ints -> ys*", batched_scan, NULL},
    {"Scan-9", "xs*; body:graph! num_scan_inputs:int! scan_input_axes:ints scan_input_directions:ints "
             "scan_output_axes:ints scan_output_directions:ints -> ys*", scan,  NULL},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_control = {"Subgraphs", "", rows};
