// RUN: test-dump
/* An injected summary builder speaks in every layout, and the default answers if it declines. */
#include "ir/print/dump.h"
#include "check.h"
#include "frontend/ein/parse.h"
#include "ir/ops/op.h"

static const char source[] = "export graph f(a: f32[2, 2]) -> (y) { y = relu(matmul(a, a)); }";

typedef struct tally {
    int builders, questions;
    const ek_symbols *symbols;
} tally;

static bool summarize_matmul(const ek_node *n, ek_summary *summary, void *state)
{
    tally *seen = state;

    seen->questions++;
    summary->op = "my.product";
    summary->partial = true;
    ek_summary_add(summary, "lhs", ek_symbols_get(seen->symbols, n->in_count ? n->in[0] : NULL));
    ek_summary_add(summary, "bias", ek_symbols_get(seen->symbols, NULL));
    EK_PUSH(summary->arena, &summary->comments, "two\nlines");
    return strcmp(n->op->name, "matmul") == 0;
}

static ek_summary_builder make_builder(ek_arena *arena, const ek_symbols *symbols, void *user)
{
    tally *seen = user;

    (void)arena;
    seen->builders++;
    seen->symbols = symbols;
    return (ek_summary_builder){summarize_matmul, seen};
}

static const char *dump(ek_module *m, const char *layout)
{
    tally seen = {0};
    ek_text text = {.arena = &m->arena};

    CHECK(ek_module_dump(&text, m, ek_dump_layout_find(layout),
                         &(ek_summary_factory){make_builder, &seen}) == EK_OK);
    CHECK(seen.builders == 1 && seen.questions == 3);
    return ek_text_get(&text);
}

int main(void)
{
    ek_context *cx = ek_context_create();
    ek_module *m = ek_module_new(cx, "dump.ein");

    CHECK(ek_parse_ein(m, source, strlen(source), &(ek_parse_options){0}) == EK_OK);
    CHECK_TEXT(dump(m, "linear"), "In #0 { name: a, shape: [ 2 x 2 ] }\n"
                                  "Out #0 { name: y, shape: ? }\n"
                                  "\n"
                                  "%0 : Tensor<2 x 2, FLOAT32> = input(index: 0)\n"
                                  "; two\n"
                                  "; lines\n"
                                  "%1 = my.product(lhs: %0, bias: (null), ...)\n"
                                  "%2 = map(arg0: %1, body: relu(arg0))\n"
                                  "%3 = output(index: 0, from: %2)\n"
                                  "\n");

    const char *dot = dump(m, "dot");
    CHECK(strstr(dot, "%1 = my.product\\llhs: %0\\lbias: (null)\\l...\\l"));
    CHECK(strstr(dot, "%2 = map\\larg0: %1\\l"));

    const char *yaml = dump(m, "yaml");
    CHECK(strstr(yaml, "op: \"my.product\"") && strstr(yaml, "partial: true"));
    CHECK(strstr(yaml, "op: \"map\""));

    CHECK(!ek_dump_layout_find("json"));
    ek_module_free(m);
    ek_context_destroy(cx);
    return 0;
}
