// RUN: test-verify
/* The verifier accepts a sound graph, and names each kind of damage that a pass could do to it. */
#include "ir/graph/verify.h"

#include "check.h"
#include "frontend/ein/parse.h"
#include "ir/infer/infer.h"

static const char source[] = "export graph g(x: f32[4, 3], h: f16[4]) -> (y) {\n"
                             "  s[i] = sum[k](x[i, k]);\n"
                             "  y = s + f32(h);\n"
                             "}\n";

static char message[256];

static void keep_message(const ek_diagnostic *diagnostic, void *user)
{
    (void)user;
    snprintf(message, sizeof message, "%s", diagnostic->message);
}

typedef struct sample {
    ek_module *m;
    ek_graph *g;
    ek_node *x, *h, *s, *y;
} sample;

static sample make_sample(ek_context *cx)
{
    ek_module *m = ek_module_new(cx, "sample.ein");
    CHECK(ek_parse_ein(m, source, strlen(source), &(ek_parse_options){0}) == EK_OK);

    ek_graph *g = m->graphs.items[0];
    CHECK(ek_graph_verify(g, false) == EK_OK);
    CHECK(ek_graph_verify(g, true) == EK_INTERNAL);
    CHECK(ek_graph_infer(g, false) == EK_OK);
    CHECK(ek_graph_verify(g, true) == EK_OK);
    return (sample){m, g, g->first, g->first->next, g->last->prev, g->last};
}

/* `damage` is done to a fresh sample, `t`. */
#define CHECK_FAULT(damage, fault)                        \
    do {                                                  \
        sample t = make_sample(cx);                       \
        damage;                                           \
        CHECK(ek_graph_verify(t.g, true) == EK_INTERNAL); \
        CHECK_TEXT(message, "invalid IR: " fault);        \
        ek_module_free(t.m);                              \
    } while (0)

static void test_edges(ek_context *cx)
{
    CHECK_FAULT(ek_node_move(t.g, t.s, NULL), "'y' has an input that does not come before it");
    CHECK_FAULT(EK_PUSH(&t.m->arena, &t.s->after, t.y),
                "'s' is ordered after a node that is not before it");
    CHECK_FAULT(ek_node_replace(t.y, t.s), "'y' was replaced, but not swept");
    CHECK_FAULT(t.y->in_count = 1, "'y' reads an input that it does not have");
    CHECK_FAULT(t.g->inputs.items[0].node = t.s,
                "graph 'g' has a parameter that is none of its inputs");
}

static void test_types(ek_context *cx)
{
    CHECK_FAULT(t.y->type = t.h->type, "'y' has a body of another type than its own");
    CHECK_FAULT(t.y->in[0] = t.h, "'y' reads an input as another type than it has");
    CHECK_FAULT(t.x->type = t.s->type, "'s' reads an input with the wrong number of subscripts");
    CHECK_FAULT(t.y->body =
                    ek_expr_binary(t.m, EK_PRIM_ADD, ek_expr_whole(t.m, EK_F16, 1), t.y->body),
                "'y' mixes the types of operands");
}

static void test_indices(ek_context *cx)
{
    const ek_size *five = ek_size_constant(cx, 5);

    CHECK_FAULT(t.s->body = t.s->body->args[0], "'s' uses an index outside its reducer");
    CHECK_FAULT(t.s->body = ek_expr_reduce(t.m, EK_PRIM_ADD, EK_INDEX_BIT(0), t.s->body),
                "'s' reduces over an index that is no reducer's");
    CHECK_FAULT(t.s->type = ek_type_tensor(cx, EK_F32, 1, &five),
                "'s' has an index whose extent is not that of its axis");
    CHECK_FAULT(((ek_index *)t.s->indices)[1].extent = five,
                "'s' uses an index with another extent than it declares");
}

int main(void)
{
    ek_context *cx = ek_context_create();

    CHECK(cx);
    ek_context_set_handler(cx, keep_message, NULL);
    test_edges(cx);
    test_types(cx);
    test_indices(cx);
    ek_context_destroy(cx);
    return 0;
}
