/* Operators that make tensors from attributes and sizes. */
#include <math.h>
#include <string.h>

#include "frontend/onnx/operator.h"
#include "frontend/onnx/operators/shared.h"

enum { FLOAT = 1, INT64 = 7 };

static void constant(ek_onnx_call *c)
{
    const Ekonnx__Attribute *ints = ek_names_find(&c->attributes, "value_ints");
    const Ekonnx__Attribute *floats = ek_names_find(&c->attributes, "value_floats");

    if (c->attributes.count != 1 || c->node->n_output != 1)
        ek_onnx_fail(c, "it needs one value and one output");
    if (!ints && !floats) {
        ek_onnx_run(c, "if has_value { y = value; } else if has_value_int { y = value_int; }"
                       "else { y = value_float; }");
        return;
    }

    int64_t count = (int64_t)(ints ? ints->n_ints : floats->n_floats);
    Ekonnx__Tensor list = {.n_dims = 1, .dims = &count, .data_type = ints ? INT64 : FLOAT};
    if (ints) {
        list.int64_data = ints->ints;
        list.n_int64_data = ints->n_ints;
    } else {
        list.float_data = floats->floats;
        list.n_float_data = floats->n_floats;
    }
    ek_onnx_try(c, ek_onnx_read_tensor(c->r, EK_COPY(c->r->arena, &list, 1), c->node->output[0],
                                       c->outputs));
}

/* As a literal, a factor would turn its product into a plain sum, which has no matrix kernels. */
void ek_onnx_store_factor(ek_onnx_call *c, const char *name)
{
    enum { BYTES_PER_NODE = 256 }; /* so that the limit on nodes bounds this memory too */
    ek_node *n = ek_onnx_tensor(c, name);
    const ek_expr *value = ek_node_uniform_value(strcmp(n->op->name, "reshape") ? n : n->in[0]);

    if (!value || value->kind != EK_EXPR_CONSTANT || !ek_type_is_static(n->type) ||
        ek_type_elements(c->r->cx, n->type)->value <= 1)
        return;

    ek_tensor tensor = ek_tensor_describe(n->type, NULL);
    size_t size = ek_tensor_bytes(&tensor), done = (size_t)ek_dtype_bytes(value->dtype);

    ek_onnx_try(c, ek_onnx_spend(c->r, c->loc, size / BYTES_PER_NODE));
    tensor.data = ek_arena_alloc(&c->r->m->arena, size, 1);
    ek_scalar_store(tensor.data, 0, value->dtype, value->value);
    for (; done < size; done *= 2)
        memcpy((char *)tensor.data + done, tensor.data, EK_MIN(done, size - done));
    n->in_count = 0;
    ek_onnx_hold(c->r, n, &tensor);
}

static void filled(ek_onnx_call *c)
{
    ek_sizes shape = ek_onnx_sizes(c, "shape");
    const ek_expr *value =
        ek_onnx_has(c, "value") ? ek_onnx_peek(c, "value") : ek_expr_number(c->r->m, EK_F32, 0);

    if (!value)
        ek_onnx_fail(c, "'value' must have one element");
    ek_onnx_let_list(c, "sizes", shape.items, shape.count);
    ek_onnx_let_tensor(c, "value",
                       ek_onnx_add_uniform(c->r, c->loc, "value",
                                           ek_type_tensor(c->r->cx, value->dtype, 0, NULL), value));
    ek_onnx_run(c, "y = broadcast(value, sizes);");
}

static void shape(ek_onnx_call *c)
{
    const ek_type *x = ek_onnx_type(c, "x");
    int64_t ends[] = {ek_onnx_int(c, "start"),
                      ek_onnx_has(c, "end") ? ek_onnx_int(c, "end") : x->rank};

    for (int i = 0; i < 2; i++)
        ends[i] = ends[i] < 0 ? EK_MAX(ends[i] + x->rank, 0) : EK_MIN(ends[i], x->rank);
    ek_onnx_let_list(c, "listed", x->extents + ends[0], (size_t)EK_MAX(ends[1] - ends[0], 0));
    ek_onnx_let_int(c, "count", EK_MAX(ends[1] - ends[0], 0));
}

static bool is_whole(ek_onnx_call *c, const char *name)
{
    ek_exprs elements = ek_onnx_elements(c, name);

    return elements.count == 1 && ek_onnx_exact_size(c->r->cx, elements.items[0]);
}

static void range(ek_onnx_call *c)
{
    if (is_whole(c, "start") && is_whole(c, "limit") && is_whole(c, "delta")) {
        ek_onnx_let(c, "start", ek_onnx_size(c, "start"));
        ek_onnx_let(c, "limit", ek_onnx_size(c, "limit"));
        ek_onnx_let_int(c, "delta", ek_onnx_int(c, "delta"));
        ek_onnx_need(c, "delta != 0", "'delta' is 0");
        ek_onnx_run(c,
                    "const count = (sign(delta) * (limit - start) + abs(delta) - 1) // abs(delta);"
                    "y[i < maximum(count, 0)] = T(start + i * delta);");
        return;
    }

    double start = ek_onnx_real(c, "start"), delta = ek_onnx_real(c, "delta");
    double count = ceil((ek_onnx_real(c, "limit") - start) / delta);
    if (!(fabs(count) < 0x1p62))
        ek_onnx_fail(c, "the range has no end");
    ek_onnx_let_int(c, "count", (int64_t)fmax(count, 0));
    ek_onnx_let_real(c, "start", start);
    ek_onnx_let_real(c, "delta", delta);
    ek_onnx_widen_to_stash_type(c);
    ek_onnx_run(c, "y[i < count] = T(start + F(i) * delta);");
}

/* Older exporters count to a size by asking where a tensor of ones is not 0. */
static void non_zero(ek_onnx_call *c)
{
    const ek_expr *value = ek_node_uniform_value(ek_onnx_tensor(c, "x"));

    if (!value || !ek_expr_is_true(ek_expr_convert(c->r->m, EK_BOOL, value)) ||
        ek_onnx_type(c, "x")->rank != 1)
        ek_onnx_refuse(c, "whose result has a size that depends on data");
}

static void eye(ek_onnx_call *c)
{
    if (ek_onnx_has(c, "dtype"))
        ek_onnx_let_dtype(c, "T", ek_onnx_dtype(c, "dtype"));
}

static void one_hot(ek_onnx_call *c)
{
    const ek_type *positions = ek_onnx_type(c, "positions");
    int axis = ek_onnx_axis(c, ek_onnx_int(c, "axis"), positions->rank + 1);

    ek_onnx_run(c, "depth = i64(depth);");
    ek_onnx_let(c, "depth", ek_onnx_size(c, "depth"));
    ek_onnx_let_list(c, "before", positions->extents, (size_t)axis);
    ek_onnx_let_list(c, "after", positions->extents + axis, (size_t)(positions->rank - axis));
}

/* clang-format off */
static const ek_onnx_operator rows[] = {
    {"Constant", "; value:tensor value_int:int value_ints:ints value_float:float value_floats:floats",
     constant, NULL},
    {"ConstantOfShape", "shape; value:tensor", filled, NULL},
    {"Shape", "x~; start=0 end:int", shape,
     "y[i < count] = $(listed: select(i == #, i64(listed[#]), 0) +) i64(0);"},
    {"Size", "x~", NULL, "y = $(extents: extents[#] *) i64(1);"},
    {"Range", "start limit delta; stash_type=1", range, NULL},
    {"NonZero", "x", non_zero, "y[axis < 1, i < extents[0]] = i;"},
    {"EyeLike", "x[M,N]; dtype:int k=0", eye, "y[i < M, j < N] = T(j - i == k);"},
    {"OneHot", "positions depth values[2]; axis=-1", one_hot,
     "hot = wrapped(i64(positions), extent=depth);"
     "y[$a k < depth, $z] = select(hot[$a $z] == k, values[1], values[0]);"},
    {0},
};
/* clang-format on */

const ek_onnx_family ek_onnx_constants = {"Constants and sizes", "", rows};
