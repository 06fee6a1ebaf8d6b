// RUN: test-api_editor
/* Building, walking and rewriting graphs through the public API. */
#include "embedder.h"

#define EXPRS(...) ((const ek_expr *[]){__VA_ARGS__})

static const ek_node *find(const ek_graph *graph, const char *name)
{
    const ek_node *n = ek_graph_get_first_node(graph);

    while (n && strcmp(ek_node_get_name(n), name) != 0)
        n = ek_node_get_next(n);
    CHECK(n);
    return n;
}

static void build(ek_context *cx, ek_editor *e)
{
    const ek_size *extents[] = {NULL, number(cx, 3)};
    const ek_type *matrix, *vector;

    CHECK(ek_dim_size_get(cx, "N", 1, 8, &extents[0]) == EK_OK);
    CHECK(ek_tensor_type_get(cx, EK_F32, 2, extents, &matrix) == EK_OK);
    CHECK(ek_tensor_type_get(cx, EK_F32, 1, extents + 1, &vector) == EK_OK);

    const ek_node *x = ek_editor_add_input(e, "x", matrix);
    const ek_node *total = ek_editor_add_input(e, "total", vector);
    const ek_attr *axis = ek_editor_scalar_attr(e, NULL, ek_editor_integer(e, EK_I64, 0));
    const ek_attr *axes = ek_editor_list_attr(e, "axes", &axis, 1);
    const ek_node *sums = ek_editor_add_op(e, "sums", "reduce_sum", &x, 1, &axes, 1);
    const ek_expr *added =
        ek_editor_apply(e, "+", ek_editor_whole(e, total), ek_editor_whole(e, sums), NULL);
    ek_editor_add_result(e, "total", ek_editor_add_map(e, "next", added));

    /* Two reducers share `k`, which was made before the result's index. */
    const ek_expr *k = ek_editor_index(e, "k", extents[1]),
                  *n = ek_editor_index(e, "n", extents[0]);
    const ek_expr *left = ek_editor_apply(e, "-", k, ek_editor_integer(e, EK_I64, 1), NULL);
    const ek_expr *shifted =
        ek_editor_read(e, x, EXPRS(n, left), 2, ek_editor_real(e, EK_F32, 0.5));
    const ek_expr *most = ek_editor_reduce(e, "max", k, ek_editor_read(e, x, EXPRS(n, k), 2, NULL));
    const ek_expr *body =
        ek_editor_apply(e, "*", ek_editor_reduce(e, "sum", k, shifted), most, NULL);
    ek_editor_add_result(e, "y", ek_editor_add_statement(e, "y", &n, 1, body));
}

static void check_result(ek_runner *runner, const char *name, const float *wanted, int64_t count)
{
    ek_tensor *result;

    CHECK(ek_runner_copy_result(runner, name, &result) == EK_OK);
    CHECK(ek_tensor_get_info(result)->count == count);
    for (int64_t i = 0; i < count; i++)
        CHECK(((const float *)ek_tensor_get_info(result)->elements)[i] == wanted[i]);
    ek_tensor_destroy(result);
}

static void run_built(ek_context *cx, ek_graph *graph, const char *target)
{
    ek_options *options = OPTIONS(cx, "target", target, "verify-each", "true");
    ek_tensor *x, *total;
    ek_runner *runner;

    CHECK(!ek_tensor_create(cx, EK_F32, 2, (int64_t[]){2, 3}, (float[]){1, 2, 3, 4, 5, 6}, &x));
    CHECK(!ek_tensor_create(cx, EK_F32, 1, (int64_t[]){3}, (float[]){10, 20, 30}, &total));
    CHECK(ek_runner_create(graph, options, &runner) == EK_OK);
    CHECK(!ek_runner_set_input(runner, "x", x) && !ek_runner_set_input(runner, "total", total));
    CHECK(ek_runner_run(runner) == EK_OK);
    check_result(runner, "y", (float[]){10.5F, 57}, 2);
    check_result(runner, "total", (float[]){15, 27, 39}, 3);
    ek_runner_destroy(runner);
    ek_tensor_destroy(x);
    ek_tensor_destroy(total);
    ek_options_destroy(options);
}

static void test_building(ek_context *cx)
{
    static const char wanted[] =
        "dim N in 1..=8;\n\n"
        "export graph built(x: f32[N, 3], inout total: f32[3]) -> (y: f32[N]) @holds(\"shapes\") "
        "{\n"
        "  sums: f32[3] = reduce_sum(x, axes=[0]);\n"
        "  next: f32[3] = total + sums;\n"
        "  y[n < N]: f32[N] = sum[k < 3](x[n, k - 1] else 0.5) * max[k < 3](x[n, k]);\n"
        "  total = next;\n"
        "}\n";
    ek_module *module, *parsed = parse(cx, wanted);
    ek_program *empty;
    ek_graph *graph;
    ek_editor *e;

    CHECK(ek_module_create(cx, "built", &module) == EK_OK);
    CHECK(ek_module_add_graph(module, "built", &graph) == EK_OK);
    CHECK(ek_module_add_graph(module, "built", &graph) == EK_MISUSE && was_said("already"));
    CHECK(ek_program_create(module, NULL, &empty) == EK_OK);
    ek_program_destroy(empty);
    CHECK(ek_editor_create(graph, &e) == EK_OK);
    build(cx, e);
    CHECK(!ek_graph_get_first_node(graph) && ek_editor_commit(e) == EK_OK);
    CHECK(ek_editor_move(e, NULL) == EK_MISUSE && was_said("has committed"));
    ek_editor_destroy(e);

    CHECK_TEXT(text_of(graph), wanted);
    CHECK_TEXT(ek_node_get_name(ek_graph_get_result(graph, 0)), "y");
    run_built(cx, graph, "cpu");
    run_built(cx, graph, "ref");
    ek_module_destroy(parsed);
    ek_module_destroy(module);
}

static const char source[] = "dim N in 1..=8;\n"
                             "export graph g(x: f32[N, 4], n: i32[4]) -> (y, z) {\n"
                             "  a = -x;\n"
                             "  p = pad(a, pad=[[0, 0], [1, 2]], value=1.5);\n"
                             "  y = exp(x) @after(p) @solver(\"generic\");\n"
                             "  z[i] = sum[k](p[i, k + 1] * f32(n[k]));\n"
                             "}\n";

static void test_walking(ek_graph *graph)
{
    const ek_node *p = find(graph, "p"), *z = ek_graph_get_result(graph, 1);
    const ek_attr *after = ek_attr_get_item(ek_attr_get_item(ek_node_get_attr(p, "pad"), 1), 1);
    const ek_expr *value = ek_attr_get_scalar(ek_node_get_attr(p, "value"));
    const ek_expr *product = ek_expr_get_argument(ek_node_get_body(z), 0);
    const ek_expr *read = ek_expr_get_argument(product, 0);
    int64_t integer;
    double real;

    CHECK_TEXT(ek_node_get_op(p), "pad");
    CHECK(ek_expr_get_integer(ek_attr_get_scalar(after), &integer) && integer == 2);
    CHECK(ek_expr_get_real(value, &real) && real == 1.5 && !ek_expr_get_integer(value, NULL));
    CHECK(!ek_node_get_attr(p, "axis") && !ek_node_get_body(p) && !ek_node_get_input(p, 1));
    CHECK_TEXT(ek_expr_get_op(ek_node_get_body(ek_node_get_input(p, 0))), "neg");
    CHECK(ek_node_get_after(ek_graph_get_result(graph, 0), 0) == p);
    CHECK_TEXT(ek_expr_get_op(ek_node_get_body(z)), "sum");
    CHECK_TEXT(ek_expr_get_op(ek_expr_get_argument(product, 1)), "cast");
    CHECK_TEXT(ek_expr_get_op(ek_expr_get_argument(read, 0)), "size");
    CHECK(ek_node_get_operand(z, read) == p && !ek_node_get_operand(z, product));
}

static void test_rewriting(ek_graph *graph)
{
    ek_editor *e;

    CHECK(ek_editor_create(graph, &e) == EK_OK);

    const ek_graph *copy = ek_editor_get_graph(e);
    const ek_node *x = find(copy, "x"), *p = find(copy, "p"), *y = find(copy, "y");
    const ek_attr *attrs[] = {ek_node_get_attr(p, "value"), ek_node_get_attr(p, "pad")};

    ek_editor_move(e, find(copy, "z"));
    CHECK(ek_editor_get_index(e, 0) ==
          ek_editor_index(e, "i", ek_type_get_extent(ek_node_get_type(x), 0)));
    CHECK(ek_editor_get_index(e, 1) && !ek_editor_get_index(e, 2));
    CHECK_TEXT(ek_attr_get_string(ek_editor_string_attr(e, "mode", "größe")), "größe");
    CHECK(!ek_attr_get_string(attrs[0]));

    ek_editor_move(e, p);
    ek_editor_replace(e, p, ek_editor_add_op(e, "q", "pad", &x, 1, attrs, 2));
    ek_editor_move(e, y);

    const ek_expr *bias =
        ek_editor_whole(e, ek_editor_add_weight(e, "b", ek_node_get_type(find(copy, "n"))));
    const ek_expr *sum =
        ek_editor_apply(e, "+", ek_node_get_body(y), ek_editor_cast(e, EK_F32, bias), NULL);
    ek_editor_replace(e, y, ek_editor_add_map(e, NULL, sum));
    CHECK(ek_node_get_input(find(copy, "z"), 0) == find(copy, "q"));
    CHECK(ek_editor_commit(e) == EK_OK);
    ek_editor_destroy(e);

    CHECK(strstr(text_of(graph), "q: f32[N, 7] = pad(x, pad=[[0, 0], [1, 2]], value=1.5);"));
    CHECK(strstr(written, "y: f32[N, 4] = exp(x) + f32(b) @after(q) @solver(\"generic\");"));
    CHECK(strstr(written, "(q[i, k + 1] * f32(n[k]))"));
    CHECK(ek_graph_run_passes(graph, "default", NULL) == EK_OK);
}

static const ek_expr *to_f16(ek_editor *e, const ek_expr *part, void *user)
{
    (void)user;
    return ek_editor_cast(e, EK_F16, part);
}

/* Makes mistake number `which`, and returns what should be said of it; NULL past the last. */
static const char *make_mistake(ek_editor *e, const ek_graph *original, int which)
{
    ek_context *cx = ek_editor_get_context(e);
    const ek_graph *g = ek_editor_get_graph(e);
    const ek_node *x = find(g, "x"), *n = find(g, "n"), *a = find(g, "a"), *y = find(g, "y");
    const ek_expr *whole = ek_editor_whole(e, x), *i = ek_editor_index(e, "i", number(cx, 5));
    const ek_expr *element = ek_editor_read(e, n, &i, 1, NULL);
    const ek_expr *total = ek_editor_reduce(e, "sum", i, i);
    const ek_attr *text = ek_editor_string_attr(e, "perm", "no");
    const ek_size *dim;

#define MISTAKE(message, ...) \
    if (which-- == 0) {       \
        __VA_ARGS__;          \
        return message;       \
    }
    MISTAKE("not a node of the graph", ek_editor_whole(e, find(original, "x")))
    MISTAKE("f32 and i32", ek_editor_apply(e, "+", whole, ek_editor_whole(e, n), NULL))
    MISTAKE("takes 2 operands", ek_editor_apply(e, "+", whole, NULL, NULL))
    MISTAKE("takes floats", ek_editor_apply(e, "exp", i, NULL, NULL))
    MISTAKE("must be bool", ek_editor_apply(e, "select", whole, whole, whole))
    MISTAKE("no elementwise", ek_editor_apply(e, "conv", whole, NULL, NULL))
    MISTAKE("read with 1 subscript", ek_editor_read(e, x, &i, 1, NULL))
    MISTAKE("must be an integer", ek_editor_read(e, n, &whole, 1, NULL))
    MISTAKE("the fallback is f32", ek_editor_read(e, n, &i, 1, whole))
    MISTAKE("i = 4", ek_editor_add_statement(e, "s", &i, 1, element))
    MISTAKE("guard", element = ek_editor_read(e, n, &i, 1, ek_editor_integer(e, EK_I32, 0)),
            ek_editor_add_statement(e, "s", &i, 1, ek_editor_read(e, n, &element, 1, NULL)))
    MISTAKE("neither its result's", ek_editor_add_statement(e, "s", NULL, 0, element))
    MISTAKE("an index twice", ek_editor_add_statement(e, "s", EXPRS(i, i), 2, i))
    MISTAKE("an index twice", ek_editor_add_statement(e, "s", &i, 1, total))
    MISTAKE("over the same",
            ek_editor_add_statement(e, "s", NULL, 0, ek_editor_reduce(e, "sum", i, total)))
    MISTAKE("only a map can", ek_editor_add_statement(e, "s", &i, 1, whole))
    MISTAKE("none of the editor's", ek_editor_add_statement(e, "s", &element, 1, i))
    MISTAKE("must be a statement", ek_editor_add_map(e, "m", element))
    MISTAKE("before the editor moved", ek_editor_move(e, NULL), ek_editor_add_map(e, "m", whole))
    MISTAKE("before the editor moved", ek_editor_move(e, NULL),
            ek_editor_add_statement(e, "s", NULL, 0, total))
    MISTAKE("cannot broadcast",
            ek_editor_add_map(
                e, "m", ek_editor_apply(e, "+", whole, ek_editor_whole(e, find(g, "p")), NULL)))
    MISTAKE("apply it in a map", ek_editor_add_op(e, "o", "relu", &x, 1, NULL, 0))
    MISTAKE("'top_k_values'", ek_editor_add_op(e, "o", "top_k", &x, 1, NULL, 0))
    MISTAKE("cannot take 1 input", ek_editor_add_op(e, "o", "matmul", &x, 1, NULL, 0))
    MISTAKE("needs the attribute 'axis'", ek_editor_add_op(e, "o", "softmax", &x, 1, NULL, 0))
    MISTAKE("no attribute 'perm'", ek_editor_add_op(e, "o", "softmax", &x, 1, &text, 1))
    MISTAKE("must be a list", ek_editor_add_op(e, "o", "transpose", &x, 1, &text, 1))
    MISTAKE("dims and numbers alone", ek_editor_scalar_attr(e, "axis", i))
    MISTAKE("depends on a dim", ek_editor_add_weight(e, "w", ek_node_get_type(x)))
    MISTAKE("already names", ek_editor_add_input(e, "N", ek_node_get_type(x)))
    MISTAKE("already names", ek_editor_add_result(e, "y", x))
    MISTAKE("cannot be written back", ek_editor_add_result(e, "n", x))
    MISTAKE("another dim 'N'", ek_dim_size_get(cx, "N", 1, 9, &dim), ek_editor_size(e, dim))
    MISTAKE("cannot hold", ek_editor_require(e, ek_editor_integer(e, EK_BOOL, 0)))
    MISTAKE("is an input", ek_editor_replace(e, x, a))
    MISTAKE("another type", ek_editor_replace(e, a, n))
    MISTAKE("does not come before it", ek_editor_replace(e, a, y))
    MISTAKE("from f32 to f16", ek_editor_rewrite(e, a, to_f16, NULL))
    MISTAKE("nesting of 256", while (whole) whole = ek_editor_apply(e, "exp", whole, NULL, NULL))
    MISTAKE("too many indices", for (int k = 0; k < 64; k++) ek_editor_index(e, "k", number(cx, k)))
    MISTAKE("only be walked", CHECK(ek_graph_run_passes((ek_graph *)g, "lower", NULL)),
            ek_editor_fail(e, "stop"))
    return NULL;
}

static void test_mistakes(ek_graph *graph)
{
    char *before = strdup(text_of(graph));
    const char *message = "";

    for (int which = 0; message; which++) {
        ek_editor *e;

        CHECK(ek_editor_create(graph, &e) == EK_OK);
        message = make_mistake(e, graph, which);
        CHECK(message ? ek_editor_commit(e) != EK_OK && was_said(message) : which == 41);
        CHECK(!message || (!ek_editor_real(e, EK_F32, 1) && !messages[0]));
        CHECK_TEXT(text_of(graph), before);
        ek_editor_destroy(e);
    }
    free(before);
}

/* The later commit would undo the earlier one. */
static void test_two_editors(ek_graph *graph)
{
    ek_editor *early, *late;

    CHECK(!ek_editor_create(graph, &early) && !ek_editor_create(graph, &late));
    ek_editor_add_result(early, "kept", ek_graph_get_result(ek_editor_get_graph(early), 0));
    CHECK(ek_editor_commit(early) == EK_OK);
    CHECK(ek_editor_commit(late) == EK_MISUSE && was_said("has changed since"));
    CHECK(strstr(text_of(graph), "kept"));
    ek_editor_destroy(early);
    ek_editor_destroy(late);
}

static void test_names_that_are_not_text(ek_context *cx, ek_module *module, ek_graph *graph)
{
    const char *bad = "gr\xF6\xDF";
    const ek_size *dim;

    CHECK(ek_dim_size_get(cx, bad, 1, 2, &dim) == EK_MISUSE && was_said("must be UTF-8"));
    CHECK(ek_module_add_graph(module, bad, &graph) == EK_MISUSE && was_said("must be UTF-8"));
    for (int which = 0; which < 5; which++) {
        ek_editor *e;

        CHECK(ek_editor_create(graph, &e) == EK_OK);

        const ek_node *x = ek_graph_get_input(ek_editor_get_graph(e), 0);
        CHECK(which != 0 || !ek_editor_add_input(e, bad, ek_node_get_type(x)));
        CHECK(which != 1 || !ek_editor_add_map(e, bad, ek_editor_whole(e, x)));
        CHECK(which != 2 || !ek_editor_index(e, bad, number(cx, 2)));
        CHECK(which != 3 || !ek_editor_string_attr(e, "mode", bad));
        CHECK(which != 4 || ek_editor_add_result(e, bad, x));
        CHECK(ek_editor_commit(e) == EK_MISUSE && was_said("must be UTF-8"));
        ek_editor_destroy(e);
    }
}

int main(void)
{
    ek_context *cx = make_context();
    ek_module *module = parse(cx, source);
    ek_graph *graph = ek_module_get_graph(module, 0);

    test_building(cx);
    test_walking(graph);
    CHECK(!ek_node_get_type(find(graph, "p")));
    CHECK(ek_graph_run_passes(graph, "shapes", NULL) == EK_OK);
    test_walking(graph);
    test_mistakes(graph);
    test_rewriting(graph);
    test_two_editors(graph);
    test_names_that_are_not_text(cx, module, graph);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return 0;
}
