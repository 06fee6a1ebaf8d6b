/* Matrix products, and Einsum. */
#include <ctype.h>
#include <string.h>

#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

static void store_factors(ek_onnx_call *c)
{
    ek_onnx_store_factor(c, "a");
    ek_onnx_store_factor(c, "b");
}

void ek_onnx_gemm(ek_onnx_call *c)
{
    store_factors(c);
    ek_onnx_match(c, ek_onnx_int(c, "transB") ? "b[N,I]" : "b[I,N]");

    const ek_type *bias = ek_onnx_has(c, "c") ? ek_onnx_type(c, "c") : NULL;
    ek_onnx_let_bool(c, "is_row",
                     bias && bias->rank == 1 && bias->extents[0] == ek_onnx_size(c, "N"));
    ek_onnx_run(c, "const lead = rank - 2;");
    ek_onnx_run(
        c, "if transA and rank > 1 { a = transpose(a, perm=[$(lead: #,) lead + 1, lead]); }"
           "const adds = has_c and beta != 0, is_plain = alpha == 1 and (beta == 1 or not adds);"
           "if transB and is_plain and adds and is_row {"
           "  y = linear(a, b, c);"
           "} else {"
           "  if transB { y = linear(a, b); } else { y = matmul(a, b); }"
           "  if is_plain and adds { y = y + c; }"
           "  else if adds { y = T(alpha * F(y) + beta * F(c)); }"
           "  else if not is_plain { y = T(alpha * F(y)); }"
           "}");
    if (bias && bias->rank > ek_onnx_type(c, "a")->rank)
        ek_onnx_fail(c, "its third input has more axes than the product");
}

/* An index is a letter, or an axis that "..." stands for. Those count back from the last. */
enum { LETTERS = 128, LABELS = LETTERS + EK_MAX_RANK };

typedef struct term {
    int rank;
    int labels[EK_MAX_RANK];
} term;

typedef struct equation {
    ek_onnx_call *c;
    term *operands, result;
    const ek_size *extents[LABELS];
    size_t last_use[LABELS]; /* by operand, with the result after them all */
    int uses[LABELS], hidden_axes;
} equation;

static void add_label(const equation *e, term *t, int label)
{
    if (t->rank == EK_MAX_RANK)
        ek_onnx_fail(e->c, "a term passes the limit on rank, %d", EK_MAX_RANK);
    t->labels[t->rank++] = label;
}

static term read_term(const equation *e, const char *text, int hidden_axes)
{
    const char *dots = strstr(text, "...");
    term t = {0};

    for (; *text; text++) {
        if (text == dots) {
            for (int back = hidden_axes; back > 0; back--)
                add_label(e, &t, LETTERS + back - 1);
            text += 2;
        } else if (isalpha((unsigned char)*text)) {
            add_label(e, &t, *text);
        } else if (*text != ' ') {
            ek_onnx_fail(e->c, "the equation has a stray character");
        }
    }
    return t;
}

static void read_operand(equation *e, const char *text, size_t position)
{
    const ek_type *type = e->c->inputs[position]->node->type;
    int hidden_axes = type->rank - read_term(e, text, 0).rank;
    term *t = &e->operands[position];

    *t = read_term(e, text, hidden_axes);
    if (t->rank != type->rank)
        ek_onnx_fail(e->c, "'%s' does not fit %s", text, ek_type_text(e->c->r->cx, type));
    e->hidden_axes = EK_MAX(e->hidden_axes, hidden_axes);
    for (int axis = 0; axis < t->rank; axis++) {
        int label = t->labels[axis];

        if (!e->extents[label] || ek_size_is(e->extents[label], 1))
            e->extents[label] = type->extents[axis];
        e->last_use[label] = position;
        e->uses[label]++;
    }
}

static void read_equation(equation *e, size_t count)
{
    char *rest = ek_arena_format(e->c->r->arena, "%s", ek_onnx_string(e->c, "equation"));
    char *arrow = strstr(rest, "->");

    if (arrow)
        *arrow = '\0';
    for (size_t i = 0; i < count; i++) {
        const char *text = strsep(&rest, ",");

        if (!rest != (i + 1 == count))
            ek_onnx_fail(e->c, "the equation must have a term for each input");
        read_operand(e, text, i);
    }
    e->result = read_term(e, arrow ? arrow + 2 : "...", e->hidden_axes);
    for (int label = 0; !arrow && label < LETTERS; label++)
        if (e->uses[label] == 1)
            add_label(e, &e->result, label);
    for (int axis = 0; axis < e->result.rank; axis++) {
        int label = e->result.labels[axis];

        if (!e->uses[label] || e->last_use[label] == count)
            ek_onnx_fail(e->c, "each letter of the result must be an input's, and occur once");
        e->last_use[label] = count;
    }
}

/* Gives every axis its label's extent, so that each index has a range wherever it is used. */
static void bind_operand(equation *e, const char *name, size_t position)
{
    const term *t = &e->operands[position];
    const ek_node *n = e->c->inputs[position]->node;
    const ek_size *shape[EK_MAX_RANK] = {0};
    bool stretches = false;

    for (int axis = 0; axis < t->rank; axis++) {
        shape[axis] = e->extents[t->labels[axis]];
        stretches |= shape[axis] != n->type->extents[axis];
    }
    ek_onnx_let_list(e->c, "shape", shape, (size_t)t->rank);
    ek_onnx_say(e->c, stretches ? "%s = broadcast(xs%zu, shape);" : "%s = xs%zu;", name, position);
}

static const char *indices(const equation *e, const term *t)
{
    ek_text text = {.arena = e->c->r->arena};

    for (int axis = 0; axis < t->rank; axis++)
        if (t->labels[axis] < LETTERS)
            ek_text_format(&text, "%c_, ", t->labels[axis]);
        else
            ek_text_format(&text, "i%d, ", t->labels[axis] - LETTERS);
    return ek_text_get(&text);
}

/* Multiplies `y`, whose term is `held`, by the next operand, and sums what nothing later needs. */
static term contract(equation *e, const term *held, size_t position, bool is_last)
{
    const term *factors[] = {held, position ? &e->operands[position] : &(term){0}};
    term kept = {0}, summed = {0};
    bool seen[LABELS] = {0};

    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < factors[side]->rank; axis++) {
            int label = factors[side]->labels[axis];

            if (!seen[label])
                add_label(e, e->last_use[label] > position ? &kept : &summed, label);
            seen[label] = true;
        }
    if (is_last)
        kept = e->result;

    const char *product = ek_arena_format(e->c->r->arena, position ? "y[%s] * x[%s]" : "y[%s]%s",
                                          indices(e, held), indices(e, factors[1]));
    if (summed.rank)
        ek_onnx_say(e->c, "y[%s] = sum[%s](%s);", indices(e, &kept), indices(e, &summed), product);
    else
        ek_onnx_say(e->c, "y[%s] = %s;", indices(e, &kept), product);
    return kept;
}

static void einsum(ek_onnx_call *c)
{
    size_t count = c->node->n_input;
    equation e = {.c = c, .operands = EK_NEW(c->r->arena, term, count)};

    read_equation(&e, count);
    bind_operand(&e, "y", 0);

    term held = e.operands[0];
    for (size_t i = count > 1; i < count; i++) {
        bind_operand(&e, "x", i);
        held = contract(&e, &held, i, i + 1 == count);
    }
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"MatMul", "a b", store_factors, "y = matmul(a, b);"},
    {"Gemm", "a b c?; alpha=1.0 beta=1.0 transA=false transB=false", ek_onnx_gemm, NULL},
    {"GroupedMatMul", "x[M,I] w[G,W0,W1] groups[M,S] b?; transB=false", NULL,
     "if transB { w = transpose(w, perm=[0, 2, 1]); }"
     "y[m, s, n] = sum[i](W(x[m, i]) * W(w[groups[m, s], i, n] else 0));"
     "if has_b { y = y + W(gather(b, groups, axis=0)); }"
     "y = T(y);"},
    {"Einsum", "xs*; equation:string!", einsum, NULL},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_products = {"Products", "", rows};
