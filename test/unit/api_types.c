// RUN: test-api_types
/* Public sizes and types. */
#include "embedder.h"

static const char *type_text(ek_context *cx, const ek_type *type)
{
    const char *text = NULL;

    CHECK(ek_type_get_text(cx, type, &text) == EK_OK);
    return text;
}

/* (f32[2 * B, 3], f16<8>*) -> (i64) */
static const ek_type *make_signature(ek_context *cx)
{
    const ek_type *parameters[2], *vector, *result, *signature;
    const ek_size *extents[2] = {NULL, number(cx, 3)}, *b;

    CHECK(ek_dim_size_get(cx, "B", 1, 8, &b) == EK_OK);
    CHECK(ek_binary_size_get(cx, "+", b, b, &extents[0]) == EK_OK);
    CHECK(ek_tensor_type_get(cx, EK_F32, 2, extents, &parameters[0]) == EK_OK);
    CHECK(ek_vector_type_get(cx, EK_F16, 8, &vector) == EK_OK);
    CHECK(ek_pointer_type_get(cx, vector, &parameters[1]) == EK_OK);
    CHECK(ek_scalar_type_get(cx, EK_I64, &result) == EK_OK);
    CHECK(ek_signature_type_get(cx, parameters, 2, &result, 1, &signature) == EK_OK);
    return signature;
}

static void test_parts(ek_context *cx, const ek_type *signature)
{
    const ek_type *tensor = ek_type_get_parameter(signature, 0);
    const ek_type *vector = ek_type_get_element(ek_type_get_parameter(signature, 1));
    const ek_size *rows = ek_type_get_extent(tensor, 0);
    const char *names[] = {"B"}, *text;
    int64_t value;

    CHECK_TEXT(type_text(cx, signature), "(f32[2 * B, 3], f16<8>*) -> (i64)");
    CHECK(ek_type_get_kind(signature) == EK_TYPE_SIGNATURE && !ek_type_get_parameter(signature, 2));
    CHECK(ek_type_get_dtype(ek_type_get_result(signature, 0)) == EK_I64);
    CHECK(!ek_type_get_result(signature, 1) && ek_type_get_dtype(signature) == EK_NO_DTYPE);
    CHECK(ek_type_get_kind(vector) == EK_TYPE_VECTOR);
    CHECK(ek_type_get_extent(vector, 0) == number(cx, 8));
    CHECK(ek_type_get_extent(tensor, -1) == number(cx, 3) && ek_type_get_rank(tensor) == 2);
    CHECK(!ek_type_get_extent(tensor, 2) && !ek_type_get_extent(tensor, -3));

    CHECK(ek_size_get_low(rows) == 2 && ek_size_get_high(rows) == 16);
    CHECK(ek_size_get_text(cx, rows, &text) == EK_OK);
    CHECK_TEXT(text, "2 * B");
    CHECK(ek_size_compute(cx, rows, names, (int64_t[]){5}, 1, &value) == EK_OK && value == 10);
    CHECK(ek_size_compute(cx, rows, names, (int64_t[]){9}, 1, &value) == EK_MISUSE);
    CHECK(was_said("'B' needs a value in 1..=8"));
}

static void test_limits(ek_context *cx)
{
    const ek_size *size = number(cx, INT64_MAX);
    const ek_type *type;
    int depth = 1;

    CHECK(ek_binary_size_get(cx, "+", size, size, &size) == EK_INVALID && was_said("2^63"));
    CHECK(ek_dim_size_get(cx, "B", 3, 2, &size) == EK_MISUSE && was_said("from 3 to 2"));
    size = number(cx, -1);
    CHECK(ek_tensor_type_get(cx, EK_F32, 1, &size, &type) == EK_MISUSE && was_said("negative"));

    CHECK(ek_scalar_type_get(cx, EK_F32, &type) == EK_OK);
    while (ek_pointer_type_get(cx, type, &type) == EK_OK)
        depth++;
    CHECK(depth == 256 && was_said("nesting of 256"));

    /* Each of these prints twice as long as the last. */
    CHECK(ek_scalar_type_get(cx, EK_F32, &type) == EK_OK);
    for (depth = 0; ek_signature_type_get(cx, &type, 1, &type, 1, &type) == EK_OK; depth++)
        CHECK(depth < 16);
    CHECK(was_said("65536 parts"));
}

int main(void)
{
    ek_context *cx = make_context(), *other = make_context();
    const ek_type *signature = make_signature(cx), *foreign = make_signature(other), *type;

    CHECK(make_signature(cx) == signature && foreign != signature);
    CHECK(ek_type_get_hash(foreign) == ek_type_get_hash(signature));
    CHECK(ek_pointer_type_get(cx, foreign, &type) == EK_MISUSE && was_said("another context"));
    test_parts(cx, signature);
    test_limits(cx);

    ek_module *module =
        parse(cx, "dim B in 1..=8; export graph g(x: f32[B + B, 3]) -> (y) { y = x; }");
    ek_graph *graph = ek_module_get_graph(module, 0);
    CHECK(ek_graph_run_passes(graph, "shapes", NULL) == EK_OK);
    CHECK(ek_node_get_type(ek_graph_get_input(graph, 0)) == ek_type_get_parameter(signature, 0));

    ek_module_destroy(module);
    ek_context_destroy(other);
    ek_context_destroy(cx);
    return 0;
}
