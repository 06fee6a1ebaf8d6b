/* distances(a, b): how far each row of a[M, D] is from each row of b[N, D]. */
#include "example.h"

static const ek_type *shape(ek_editor *e, const ek_node *node, void *user)
{
    const ek_type *a = ek_node_get_type(ek_node_get_input(node, 0));
    const ek_type *b = ek_node_get_type(ek_node_get_input(node, 1)), *type = NULL;

    (void)user;
    if (ek_type_get_rank(a) != 2 || ek_type_get_rank(b) != 2) {
        ek_editor_fail(e, "the points must be matrices, but have ranks %d and %d",
                       ek_type_get_rank(a), ek_type_get_rank(b));
        return NULL;
    }

    /* If this depends on a dim, the host checks it before each run. */
    ek_editor_require(e, ek_editor_apply(e, "==", ek_editor_size(e, ek_type_get_extent(a, 1)),
                                         ek_editor_size(e, ek_type_get_extent(b, 1)), NULL));

    const ek_size *extents[] = {ek_type_get_extent(a, 0), ek_type_get_extent(b, 0)};
    ek_tensor_type_get(ek_editor_get_context(e), ek_type_get_dtype(a), 2, extents, &type);
    return type;
}

/* y[m, n] = sqrt(sum[d](square(a[m, d] - b[n, d]))) */
static const ek_node *expand(ek_editor *e, const ek_node *node, void *user)
{
    const ek_node *a = ek_node_get_input(node, 0), *b = ek_node_get_input(node, 1);
    const ek_expr *m = ek_editor_index(e, "m", ek_type_get_extent(ek_node_get_type(a), 0));
    const ek_expr *n = ek_editor_index(e, "n", ek_type_get_extent(ek_node_get_type(b), 0));
    const ek_expr *d = ek_editor_index(e, "d", ek_type_get_extent(ek_node_get_type(a), 1));
    const ek_expr *from = ek_editor_read(e, a, (const ek_expr *[]){m, d}, 2, NULL);
    const ek_expr *to = ek_editor_read(e, b, (const ek_expr *[]){n, d}, 2, NULL);
    const ek_expr *gap = ek_editor_apply(e, "-", from, to, NULL);
    const ek_expr *body =
        ek_editor_reduce(e, "sum", d, ek_editor_apply(e, "square", gap, NULL, NULL));
    int64_t squared = 0;

    (void)user;
    ek_expr_get_integer(ek_attr_get_scalar(ek_node_get_attr(node, "squared")), &squared);
    if (!squared)
        body = ek_editor_apply(e, "sqrt", body, NULL, NULL);
    return ek_editor_add_statement(e, NULL, (const ek_expr *[]){m, n}, 2, body);
}

const ek_op_definition example_op = {
    .size = sizeof example_op,
    .name = "distances",
    .min_inputs = 2,
    .max_inputs = 2,
    .attrs = (const char *const[]){"squared: bool = false", NULL},
    .shape = shape,
    .expand = expand,
};
