/* Sequences. They exist only while the model is read, so positions in them must be known. */
#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

static ek_nodes *new_sequence(ek_onnx_call *c, size_t length)
{
    ek_nodes *sequence = EK_NEW(c->r->arena, ek_nodes, 1);

    ek_onnx_try(c, ek_onnx_spend(c->r, c->loc, length));
    if (c->node->n_output)
        c->outputs[0].sequence = sequence;
    return sequence;
}

static const ek_nodes *given_sequence(ek_onnx_call *c)
{
    if (!c->inputs[0]->sequence)
        ek_onnx_fail(c, "its first input must be a sequence");
    return c->inputs[0]->sequence;
}

/* One of `places`, which is one more than the items where one can be inserted at the end. */
static size_t position_among(ek_onnx_call *c, size_t places)
{
    int64_t position =
        ek_onnx_has(c, "position") ? ek_onnx_int(c, "position") : (int64_t)places - 1;

    position += position < 0 ? (int64_t)given_sequence(c)->count : 0;
    if (position < 0 || position >= (int64_t)places)
        ek_onnx_fail(c, "the position is outside the sequence");
    return (size_t)position;
}

static void construct(ek_onnx_call *c)
{
    ek_nodes *sequence = new_sequence(c, c->node->n_input);

    for (size_t i = 0; i < c->node->n_input && c->inputs[i]; i++)
        EK_PUSH(c->r->arena, sequence, c->inputs[i]->node);
}

/* Inserts `x` if there is one, and else erases. */
static void edit(ek_onnx_call *c)
{
    const ek_nodes *old = given_sequence(c);
    bool inserts = ek_onnx_has(c, "x");
    size_t position = position_among(c, old->count + inserts);
    ek_nodes *sequence = new_sequence(c, old->count);

    for (size_t i = 0; i <= old->count; i++) {
        if (i == position && inserts)
            EK_PUSH(c->r->arena, sequence, ek_onnx_tensor(c, "x"));
        if (i < old->count && (i != position || inserts))
            EK_PUSH(c->r->arena, sequence, old->items[i]);
    }
}

static void item(ek_onnx_call *c)
{
    ek_onnx_let_tensor(c, "y",
                       given_sequence(c)->items[position_among(c, given_sequence(c)->count)]);
}

static void length(ek_onnx_call *c)
{
    ek_onnx_let_int(c, "count", (int64_t)given_sequence(c)->count);
}

static void join(ek_onnx_call *c)
{
    ek_onnx_join(c, given_sequence(c), ek_onnx_int(c, "axis"), ek_onnx_int(c, "new_axis"));
}

static void split(ek_onnx_call *c)
{
    bool is_listed = ek_onnx_has(c, "split") && ek_onnx_type(c, "split")->rank;
    ek_sizes lengths = is_listed ? ek_onnx_sizes(c, "split") : (ek_sizes){0};

    ek_onnx_along_axis(c);
    if (!is_listed) {
        int64_t each = ek_onnx_has(c, "split") ? ek_onnx_int(c, "split") : 1;

        if (each < 1)
            ek_onnx_fail(c, "a part's length must be positive");
        ek_onnx_spend_turns(c, ek_onnx_int(c, "K") / each);
        for (int64_t rest = ek_onnx_int(c, "K"); rest > 0; rest -= each)
            EK_PUSH(c->r->arena, &lengths, ek_size_constant(c->r->cx, EK_MIN(each, rest)));
    }

    ek_nodes *sequence = new_sequence(c, 0);
    ek_onnx_cut(c, &lengths, sequence);
    for (size_t i = 0;
         i < sequence->count && !ek_onnx_has(c, "split") && !ek_onnx_int(c, "keepdims"); i++) {
        ek_onnx_let_tensor(c, "part", sequence->items[i]);
        ek_onnx_run(c, "part = squeeze(part, axis=axis);");
        sequence->items[i] = ek_onnx_tensor(c, "part");
    }
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"SequenceEmpty",      "; dtype:int",                    construct, NULL},
    {"SequenceConstruct",  "xs*",                            construct, NULL},
    {"SequenceInsert",     "items& x position?",             edit,      NULL},
    {"SequenceErase",      "items& position?",               edit,      NULL},
    {"SequenceAt",         "items& position",                item,      NULL},
    {"SequenceLength",     "items&",                         length,    "y = count;"},
    {"SplitToSequence",    "x split?; axis=0 keepdims=1",    split,     NULL},
    {"ConcatFromSequence", "items&; axis:int! new_axis=0",   join,      "y = joined;"},
    {"OptionalHasElement", "x?",                             NULL,      "y = has_x;"},
    {"OptionalGetElement", "x",                              NULL,      "y = x;"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_sequences = {"Sequences and optionals", "", rows};
