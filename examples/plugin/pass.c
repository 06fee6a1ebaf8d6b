/* Exporters write SiLU as x * sigmoid(x). This finds it again. */
#include <string.h>

#include "example.h"

static bool is(const ek_expr *expr, const char *op)
{
    return strcmp(ek_expr_get_op(expr), op) == 0;
}

static const ek_expr *find_silu(ek_editor *e, const ek_expr *part, void *user)
{
    (void)user;
    for (size_t side = 0; is(part, "*") && side < 2; side++) {
        const ek_expr *x = ek_expr_get_argument(part, side);
        const ek_expr *gate = ek_expr_get_argument(part, 1 - side);

        /* Expressions are interned, so == compares them. */
        if (is(gate, "sigmoid") && ek_expr_get_argument(gate, 0) == x)
            return ek_editor_apply(e, "silu", x, NULL, NULL);
    }
    return NULL;
}

static ek_status run(ek_editor *e, void *user)
{
    const ek_graph *graph = ek_editor_get_graph(e);

    for (const ek_node *n = ek_graph_get_first_node(graph); n; n = ek_node_get_next(n))
        ek_editor_rewrite(e, n, find_silu, user);
    return ek_editor_get_status(e);
}

const ek_pass_definition example_pass = {
    .size = sizeof example_pass,
    .name = "find-silu",
    .summary = "turn x * sigmoid(x) into silu(x)",
    .run = run,
};
