/* Recurrent layers. They are unrolled, so their length must be known. */
#include <string.h>
#include <strings.h>

#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

typedef struct activation {
    const char *name, *formula; /* of `t`, `alpha` and `beta` */
    double alpha, beta;
} activation;

static const activation activations[] = {
    {"Relu", "relu(t)", 0, 0},
    {"Tanh", "tanh(t)", 0, 0},
    {"Sigmoid", "sigmoid(t)", 0, 0},
    {"Affine", "alpha * t + beta", 1, 0},
    {"LeakyRelu", "select(t < 0, alpha * t, t)", 0.01, 0},
    {"ThresholdedRelu", "select(t > alpha, t, 0)", 1, 0},
    {"ScaledTanh", "alpha * tanh(beta * t)", 1, 1},
    {"HardSigmoid", "clip(alpha * t + beta, 0, 1)", 0.2, 0.5},
    {"Elu", "select(t < 0, alpha * expm1(t), t)", 1, 0},
    {"Softsign", "t / (1 + abs(t))", 0, 0},
    {"Softplus", "softplus(t)", 0, 0},
};

enum { MOST_ACTIVATIONS = 3 };

typedef struct layer {
    ek_onnx_call *c;
    int gates, activation_count;
    const char *presets[MOST_ACTIVATIONS];
    void (*step)(const struct layer *l); /* from `given`, `h` and `cell`: `new_h` and `new_cell` */

    activation chosen[MOST_ACTIVATIONS]; /* for this direction */
    size_t alphas_taken, betas_taken;
} layer;

static const activation *find_activation(ek_onnx_call *c, const char *name)
{
    for (size_t i = 0; i < EK_COUNT(activations); i++)
        if (strcasecmp(activations[i].name, name) == 0)
            return &activations[i];
    ek_onnx_refuse(c, "with the activation %s", name);
}

/* The lists of parameters have items only for the activations that take one. */
static void take_parameter(ek_onnx_call *c, const char *list, size_t *taken, double *value)
{
    ek_exprs given = ek_onnx_elements(c, list);

    if (*taken < given.count)
        *value = given.items[(*taken)++]->value.f;
}

static void choose_activations(layer *l, int direction)
{
    ek_value named = ek_script_get(l->c->r->script, "activations");

    for (int i = 0; i < l->activation_count; i++) {
        int position = direction * l->activation_count + i;
        activation *a = &l->chosen[i];

        if (named.kind == EK_VALUE_LIST && position >= named.list->count)
            ek_onnx_fail(l->c, "'activations' is too short");
        *a = *find_activation(l->c, named.kind == EK_VALUE_LIST ? named.list->items[position].string
                                                                : l->presets[i]);
        if (strstr(a->formula, "alpha"))
            take_parameter(l->c, "activation_alpha", &l->alphas_taken, &a->alpha);
        if (strstr(a->formula, "beta"))
            take_parameter(l->c, "activation_beta", &l->betas_taken, &a->beta);
    }
}

/* Only what goes into a gate is clipped. */
static void activate(const layer *l, int which, const char *result, const char *value, bool is_gate)
{
    const activation *a = &l->chosen[which];

    ek_onnx_let_real(l->c, "alpha", a->alpha);
    ek_onnx_let_real(l->c, "beta", a->beta);
    ek_onnx_say(l->c, "t = %s; if %s { t = clip(t, -clip, clip); } %s = %s;", value,
                is_gate ? "has_clip" : "false", result, a->formula);
}

#define GATE(x, n) "slice(" x ", axis=-1, start=" #n " * H, stop=(" #n " + 1) * H)"

static void plain_step(const layer *l)
{
    activate(l, 0, "new_h", "given + linear(h, r1, rb)", true);
}

static void gru_step(const layer *l)
{
    ek_onnx_run(l->c, "held = linear(h, r1, rb);");
    activate(l, 0, "update", GATE("given", 0) " + " GATE("held", 0), true);
    activate(l, 0, "reset", GATE("given", 1) " + " GATE("held", 1), true);
    if (ek_onnx_int(l->c, "linear_before_reset"))
        ek_onnx_run(l->c, "held = reset * " GATE("held", 2) ";");
    else
        ek_onnx_run(l->c, "held = linear(reset * h, slice(r1, axis=0, start=2 * H, stop=3 * H),"
                          "              " GATE("rb", 2) ");");
    activate(l, 1, "fresh", GATE("given", 2) " + held", true);
    ek_onnx_run(l->c, "new_h = (1 - update) * fresh + update * h;");
}

#define PEEK(n, cell) "if has_peepholes { gate = gate + " GATE("p1", n) " * " cell "; }"

static void lstm_step(const layer *l)
{
    ek_onnx_run(l->c,
                "all = given + linear(h, r1, rb); gate = " GATE("all", 0) ";" PEEK(0, "cell"));
    activate(l, 0, "take", "gate", true);
    ek_onnx_run(l->c, "gate = " GATE("all", 2) ";" PEEK(2, "cell"));
    activate(l, 0, "hold", "gate", true);
    activate(l, 1, "fresh", GATE("all", 3), true);
    ek_onnx_run(l->c, "if input_forget { hold = 1 - take; }"
                      "new_cell = hold * cell + take * fresh;"
                      "gate = " GATE("all", 1) ";" PEEK(1, "new_cell"));
    activate(l, 0, "show", "gate", true);
    activate(l, 2, "shown", "new_cell", false);
    ek_onnx_run(l->c, "new_h = show * shown;");
}

/* A step past a sequence's length gives 0, and leaves the state as it was. */
static ek_node *run_direction(layer *l, bool backwards)
{
    ek_onnx_call *c = l->c;
    int64_t length = ek_onnx_int(c, "S");
    ek_nodes steps = {0};

    ek_onnx_spend_turns(c, length);
    ek_onnx_run(c, "w1[g, i] = W(w[d, g, i]); r1[g, i] = W(r[d, g, i]);"
                   "wb[g < G] = W(b[d, g]); rb[g < G] = W(b[d, G + g]);"
                   "if has_peepholes { p1[g] = W(peepholes[d, g]); }"
                   "h[n, i] = W(first_h[d, n, i]); cell[n, i] = W(first_cell[d, n, i]);"
                   "projected = linear(W(x), w1, wb);");
    steps.items = EK_NEW(c->r->arena, ek_node *, (size_t)length);
    for (; steps.count < (size_t)length; steps.count++) {
        int64_t step = backwards ? length - 1 - (int64_t)steps.count : (int64_t)steps.count;

        ek_onnx_let_int(c, "step", step);
        ek_onnx_run(c, "given[n, g] = projected[step, n, g]; new_cell = cell;");
        l->step(l);
        ek_onnx_run(c, "if has_lengths {"
                       "  runs = step < unsqueeze(lengths, axis=1);"
                       "  h = select(runs, new_h, h);"
                       "  cell = select(runs, new_cell, cell);"
                       "  new_h = select(runs, new_h, 0);"
                       "} else { h = new_h; cell = new_cell; }");
        steps.items[step] = ek_onnx_tensor(c, "new_h");
    }
    return ek_onnx_join(c, &steps, 0, true);
}

static void run_layer(layer *l)
{
    ek_onnx_call *c = l->c;
    int directions = ek_onnx_is(c, "direction", "bidirectional") ? 2 : 1;
    ek_nodes outputs = {0}, last_h = {0}, last_cell = {0};

    ek_onnx_let_int(c, "D", directions);
    ek_onnx_let_bool(c, "has_peepholes", ek_onnx_has(c, "peepholes"));
    ek_onnx_let_bool(c, "has_first_cell", ek_onnx_has(c, "first_cell"));
    ek_onnx_run(c, "if layout {"
                   "  x = transpose(x, perm=[1, 0, 2]);"
                   "  if has_first_h { first_h = transpose(first_h, perm=[1, 0, 2]); }"
                   "  if has_first_cell { first_cell = transpose(first_cell, perm=[1, 0, 2]); }"
                   "}");
    ek_onnx_match(c, "x[S,N,I] r[D,G,H] r[D,G,hidden_size] w[D,G,I] lengths[N] first_h[D,N,H] "
                     "first_cell[D,N,H]");
    ek_onnx_let_int(c, "gates", l->gates);
    ek_onnx_need(c, "G == gates * H", "the weights must have a row for each unit of each gate");
    ek_onnx_run(c, "const both = 2 * G, three = 3 * H;"
                   "if not has_b { b = broadcast(T(0), [D, both]); }"
                   "if not has_first_h { first_h = broadcast(T(0), [D, N, H]); }"
                   "if not has_first_cell { first_cell = broadcast(T(0), [D, N, H]); }");
    ek_onnx_match(c, "b[D,both] peepholes[D,three]");
    for (int d = 0; d < directions; d++) {
        ek_onnx_let_int(c, "d", d);
        choose_activations(l, d);

        ek_node *output = run_direction(l, d || ek_onnx_is(c, "direction", "reverse"));
        EK_PUSH(c->r->arena, &outputs, output);
        EK_PUSH(c->r->arena, &last_h, ek_onnx_tensor(c, "h"));
        EK_PUSH(c->r->arena, &last_cell, ek_onnx_tensor(c, "cell"));
    }
    ek_onnx_let_tensor(c, "y", ek_onnx_join(c, &outputs, 1, true));
    ek_onnx_let_tensor(c, "last_h", ek_onnx_join(c, &last_h, ek_onnx_int(c, "layout"), true));
    ek_onnx_let_tensor(c, "last_cell", ek_onnx_join(c, &last_cell, ek_onnx_int(c, "layout"), true));
    ek_onnx_run(c, "if layout { y = transpose(y, perm=[2, 0, 1, 3]); }"
                   "y = T(y); last_h = T(last_h); last_cell = T(last_cell);");
}

static void rnn(ek_onnx_call *c)
{
    run_layer(&(layer){c, 1, 1, {"Tanh"}, .step = plain_step});
}

static void gru(ek_onnx_call *c)
{
    run_layer(&(layer){c, 3, 2, {"Sigmoid", "Tanh"}, .step = gru_step});
}

static void lstm(ek_onnx_call *c)
{
    run_layer(&(layer){c, 4, 3, {"Sigmoid", "Tanh", "Tanh"}, .step = lstm_step});
}

/* Gives the keys `G` heads, and the queries `H`; and makes what the rule leaves out do nothing. */
static void prepare_linear_attention(ek_onnx_call *c)
{
    bool decays = strstr(ek_onnx_string(c, "update_rule"), "gated");
    bool corrects = strstr(ek_onnx_string(c, "update_rule"), "delta");

    if (decays != ek_onnx_has(c, "decay") || corrects != ek_onnx_has(c, "rate"))
        ek_onnx_fail(c, "its inputs are not those of its 'update_rule'");
    ek_onnx_run(c, "const H = select(v_num_heads > 0, v_num_heads, q_num_heads);"
                   "const G = select(v_num_heads > 0, v_num_heads, kv_num_heads);");
    ek_onnx_need(c,
                 "q_num_heads > 0 and kv_num_heads > 0 and H % G == 0 and H % q_num_heads == 0 "
                 "and G % kv_num_heads == 0",
                 "the numbers of heads do not divide each other");
    ek_onnx_split_heads(c, "q", "q_num_heads");
    ek_onnx_split_heads(c, "k", "kv_num_heads");
    ek_onnx_split_heads(c, "v", "G");
    if (decays)
        ek_onnx_split_heads(c, "decay", "G");
    ek_onnx_match(c, "q[B,q_num_heads,S,E] k[B,kv_num_heads,S,E] v[B,G,S,V] past[B,G,E,V]");
    ek_onnx_let_dtype(c, "P", ek_onnx_type(c, ek_onnx_has(c, "past") ? "past" : "q")->dtype);
    ek_onnx_run(c,
                "k[b, g < G, s, e] = F(k[b, g // (G // kv_num_heads), s, e]);"
                "if has_decay { decay = broadcast(exp(F(decay)), [B, G, S, E]); }"
                "if has_rate { rate = broadcast(F(rate), [B, S, G]); }"
                "if has_past { state = F(past); } else { state = broadcast(F(0), [B, G, E, V]); }");
}

static void linear_attention(ek_onnx_call *c)
{
    ek_nodes outputs = {0}, states = {0};

    prepare_linear_attention(c);
    ek_onnx_spend_turns(c, ek_onnx_int(c, "S"));
    for (int64_t step = 0; step < ek_onnx_int(c, "S"); step++) {
        ek_onnx_let_int(c, "s", step);
        ek_onnx_run(c, "if has_decay { state[b, g, e, u] = state[b, g, e, u] * decay[b, g, s, e]; }"
                       "news[b, g, u] = F(v[b, g, s, u]);"
                       "if has_rate {"
                       "  news[b, g, u] = rate[b, s, g] *"
                       "      (news[b, g, u] - sum[e](state[b, g, e, u] * k[b, g, s, e]));"
                       "}"
                       "state[b, g, e, u] = state[b, g, e, u] + k[b, g, s, e] * news[b, g, u];"
                       "out[b, h < H, u] = sum[e](F(q[b, h // (H // q_num_heads), s, e]) *"
                       "                          state[b, h // (H // G), e, u]);");
        EK_PUSH(c->r->arena, &outputs, ek_onnx_tensor(c, "out"));
        EK_PUSH(c->r->arena, &states, ek_onnx_tensor(c, "state"));
    }
    ek_onnx_let_tensor(c, "y", ek_onnx_join(c, &outputs, 1, true));
    ek_onnx_let_tensor(c, "states", ek_onnx_join(c, &states, 1, true));
}

#define INPUTS "x w r b? lengths? first_h?"
#define ATTRIBUTES                                                                   \
    "activation_alpha:floats activation_beta:floats activations:strings clip:float " \
    "direction=forward|reverse|bidirectional hidden_size:int layout=false"

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"RNN",  INPUTS "; " ATTRIBUTES " -> y last_h", rnn, NULL},
    {"GRU",  INPUTS "; " ATTRIBUTES " linear_before_reset=false -> y last_h", gru, NULL},
    {"LSTM", INPUTS " first_cell? peepholes?; " ATTRIBUTES " input_forget=false -> y last_h last_cell",
     lstm, NULL},
    {"LinearAttention",
     "q k v past? decay? rate?; q_num_heads:int! kv_num_heads:int! v_num_heads=0 chunk_size=64 "
     "scale=0.0 update_rule=gated_delta|linear|gated|delta -> y present states", linear_attention,
     "if scale == 0 { y = y * rsqrt(F(E)); } else { y = y * scale; }"
     "y = reshape(T(y), [B, S, H * V]);"
     "present = P(state);"
     "states = P(states);"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_recurrent = {"Recurrent layers", "", rows};
