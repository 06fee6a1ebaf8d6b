/* Stored tensors. They become weights that are views of the model, or of its external data. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frontend/onnx/reader.h"
#include "frontend/protobuf/unpack.h"
#include "ir/core/reach.h"

enum { EXTERNAL = 1 };

ek_onnx_element ek_onnx_element_get(int64_t code)
{
    static const ek_onnx_element elements[] = {
        [1] = {"float", EK_F32, 0},
        [2] = {"uint8", EK_U8, 0},
        [3] = {"int8", EK_I8, 0},
        [4] = {"uint16", EK_U16, 0},
        [5] = {"int16", EK_I16, 0},
        [6] = {"int32", EK_I32, 0},
        [7] = {"int64", EK_I64, 0},
        [8] = {"string", EK_UNTYPED, 0},
        [9] = {"bool", EK_BOOL, 0},
        [10] = {"float16", EK_F16, 0},
        [11] = {"double", EK_F64, 0},
        [12] = {"uint32", EK_U32, 0},
        [13] = {"uint64", EK_U64, 0},
        [14] = {"complex64", EK_UNTYPED, 0},
        [15] = {"complex128", EK_UNTYPED, 0},
        [16] = {"bfloat16", EK_BF16, 0},
        [17] = {"float8e4m3fn", EK_F8E4M3, 0},
        [18] = {"float8e4m3fnuz", EK_F8E4M3FNUZ, 0},
        [19] = {"float8e5m2", EK_F8E5M2, 0},
        [20] = {"float8e5m2fnuz", EK_F8E5M2FNUZ, 0},
        [21] = {"uint4", EK_U8, 4},
        [22] = {"int4", EK_I8, 4},
        [23] = {"float4e2m1", EK_UNTYPED, 0},
        [24] = {"float8e8m0", EK_UNTYPED, 0},
        [25] = {"uint2", EK_U8, 2},
        [26] = {"int2", EK_I8, 2},
        [27] = {"float6e2m3", EK_UNTYPED, 0},
        [28] = {"float6e3m2", EK_UNTYPED, 0},
    };

    return code > 0 && code < (int64_t)EK_COUNT(elements)
               ? elements[code]
               : (ek_onnx_element){"undefined", EK_UNTYPED, 0};
}

static ek_status map_external(ek_onnx_reader *r, ek_loc loc, const char *location, ek_bytes *file)
{
    const char *path = ek_path_beside(r->arena, r->m->path, location);
    const ek_bytes *mapped = ek_names_find(&r->files, path);

    if (mapped) {
        *file = *mapped;
        return EK_OK;
    }
    if (ek_name_leaves_folder(r->arena, r->m->path, location))
        return ek_error(r->cx, loc, "its external data, '%s', is outside the model's folder",
                        location);
    if (access(path, R_OK) != 0)
        return ek_fail(r->cx, EK_IO, loc, "cannot read its external data, '%s': %s", path,
                       strerror(errno));
    if (ek_path_is_special(path))
        return ek_error(r->cx, loc, "its external data, '%s', is not a file", location);
    EK_TRY(ek_file_read(&r->m->arena, path, loc, file));
    ek_names_put(r->arena, &r->files, path, EK_COPY(r->arena, file, 1));
    return EK_OK;
}

static ek_status read_count(ek_onnx_reader *r, ek_loc loc, const Ekonnx__Entry *entry,
                            size_t *count)
{
    char *end;

    errno = 0;
    *count = strtoull(entry->value, &end, 10);
    if (errno || *end || *entry->value < '0' || *entry->value > '9')
        return ek_error(r->cx, loc, "the %s of its external data, '%s', is no number of bytes",
                        entry->key, entry->value);
    return EK_OK;
}

static ek_status read_external(ek_onnx_reader *r, ek_loc loc, const Ekonnx__Tensor *stored,
                               size_t length, ek_bytes *bytes)
{
    const char *location = "";
    size_t offset = 0;
    ek_bytes file = {0};

    for (size_t i = 0; i < stored->n_external_data; i++) {
        const Ekonnx__Entry *entry = stored->external_data[i];

        if (strcmp(entry->key, "location") == 0)
            location = entry->value;
        else if (strcmp(entry->key, "offset") == 0)
            EK_TRY(read_count(r, loc, entry, &offset));
        else if (strcmp(entry->key, "length") == 0)
            EK_TRY(read_count(r, loc, entry, &length));
    }
    EK_TRY(map_external(r, loc, location, &file));
    if (offset > file.size || length > file.size - offset)
        return ek_error(r->cx, loc,
                        "it takes %zu bytes from byte %zu of '%s', which is cut off at byte %zu",
                        length, offset, location, file.size);
    *bytes = (ek_bytes){(const char *)file.data + offset, length};
    return EK_OK;
}

/* Narrow types are listed as wider integers, whose first bytes are theirs. */
static ek_bytes read_listed(ek_onnx_reader *r, const Ekonnx__Tensor *t, ek_dtype dtype)
{
    const struct {
        const void *items;
        size_t count, size;
    } lists[] = {{t->float_data, t->n_float_data, 4},
                 {t->double_data, t->n_double_data, 8},
                 {t->int64_data, t->n_int64_data, 8},
                 {t->uint64_data, t->n_uint64_data, 8},
                 {t->int32_data, t->n_int32_data, 4}};
    __auto_type list = &lists[dtype == EK_F32                      ? 0
                              : dtype == EK_F64                    ? 1
                              : dtype == EK_I64                    ? 2
                              : dtype == EK_U32 || dtype == EK_U64 ? 3
                                                                   : 4];
    size_t width = (size_t)ek_dtype_bytes(dtype);
    char *bytes = ek_arena_alloc(&r->m->arena, list->count, width);

    for (size_t i = 0; i < list->count; i++)
        memcpy(bytes + i * width, (const char *)list->items + i * list->size, width);
    return (ek_bytes){bytes, list->count * width};
}

static ek_status read_shape(ek_onnx_reader *r, ek_loc loc, const Ekonnx__Tensor *stored,
                            ek_tensor *tensor)
{
    int64_t bound = ek_dtype_bytes(tensor->dtype);

    if (stored->n_dims > EK_MAX_RANK)
        return ek_error(r->cx, loc, "it has %zu axes, but the limit on rank is %d", stored->n_dims,
                        EK_MAX_RANK);
    for (; tensor->rank < (int)stored->n_dims; tensor->rank++) {
        int64_t extent = tensor->extents[tensor->rank] = stored->dims[tensor->rank];

        if (extent < 0 || __builtin_mul_overflow(bound, EK_MAX(extent, 1), &bound))
            return ek_error(r->cx, loc,
                            "extent %" PRId64 " is negative, or passes the limit of 2^63 bytes",
                            extent);
    }
    return EK_OK;
}

static ek_status read_elements(ek_onnx_reader *r, ek_loc loc, const Ekonnx__Tensor *stored,
                               ek_tensor *tensor)
{
    ek_bytes bytes = ek_protobuf_bytes(stored->raw_data);

    if (stored->data_location == EXTERNAL)
        EK_TRY(read_external(r, loc, stored, ek_tensor_bytes(tensor), &bytes));
    else if (!bytes.size)
        bytes = read_listed(r, stored, tensor->dtype);
    if (bytes.size != ek_tensor_bytes(tensor))
        return ek_error(r->cx, loc, "%s takes %zu bytes, but %zu are stored",
                        ek_tensor_text(r->cx, tensor), ek_tensor_bytes(tensor), bytes.size);
    for (size_t i = 0; tensor->dtype == EK_BOOL && i < bytes.size; i++)
        if (((const uint8_t *)bytes.data)[i] > 1)
            return ek_error(r->cx, loc, "element %zu is neither true nor false", i);
    tensor->data = (void *)bytes.data;
    return EK_OK;
}

static const ek_type *type_of(ek_context *cx, const ek_tensor *tensor)
{
    const ek_size *extents[EK_MAX_RANK];

    for (int axis = 0; axis < tensor->rank; axis++)
        extents[axis] = ek_size_constant(cx, tensor->extents[axis]);
    return ek_type_tensor(cx, tensor->dtype, tensor->rank, extents);
}

/* Subgraphs and functions may use a name again, but keys must differ, and suit safetensors. */
void ek_onnx_hold(ek_onnx_reader *r, ek_node *n, const ek_tensor *tensor)
{
    ek_arena *arena = &r->m->arena;
    const char *key = n->name;

    while (ek_names_find(&r->weights->by_key, key) || strcmp(key, "__metadata__") == 0)
        key = ek_arena_format(arena, "%s_%zu", key, r->weights->all.count);

    ek_stored *stored =
        EK_COPY(arena, (&(ek_stored){.key = key, .path = r->m->path, .tensor = *tensor}), 1);
    EK_PUSH(arena, &r->weights->all, stored);
    ek_names_put(arena, &r->weights->by_key, key, stored);

    ek_attr attr = ek_attr_keyed("key", ek_attr_of_string(r->m, key));
    n->op = ek_op_of_kind(EK_OP_WEIGHT);
    n->attrs = EK_COPY(arena, &attr, 1);
    n->type = type_of(r->cx, tensor);
}

ek_node *ek_onnx_add_uniform(ek_onnx_reader *r, ek_loc loc, const char *name, const ek_type *type,
                             const ek_expr *value)
{
    ek_node *n = ek_node_new(r->g, NULL, ek_op_of_kind(EK_OP_MAP), NULL, 0);
    ek_attr extents[EK_MAX_RANK];

    n->name = name;
    n->loc = loc;
    n->body = value;
    if (!type->rank)
        return n;
    for (int axis = 0; axis < type->rank; axis++)
        extents[axis] = ek_attr_of_size(r->m, type->extents[axis]);

    ek_attr shape = ek_attr_keyed("shape", ek_attr_of_list(r->m, extents, (size_t)type->rank));
    ek_node *all = ek_node_new(r->g, NULL, ek_op_find(r->cx, "broadcast"), &n, 1);
    n->name = ek_arena_format(&r->m->arena, "%s.value", name);
    all->name = name;
    all->loc = loc;
    all->attrs = EK_COPY(&r->m->arena, &shape, 1);
    return all;
}

/* A tensor may be folded into the graph, so it is replaced here, and not only when it runs. */
static ek_status replace(ek_onnx_reader *r, ek_loc loc, const char *name, ek_tensor *tensor)
{
    ek_attr key = ek_attr_keyed("key", ek_attr_of_string(r->m, name));
    ek_node weight = {.op = ek_op_of_kind(EK_OP_WEIGHT),
                      .loc = loc,
                      .type = type_of(r->cx, tensor),
                      .attrs = &key};
    const ek_tensor *given = tensor;

    if (ek_weights_has(r->replacements, &weight))
        EK_TRY(ek_weights_fetch(r->replacements, &weight, &r->m->arena, &given));
    *tensor = *given;
    return EK_OK;
}

static ek_node *add_tensor(ek_onnx_reader *r, ek_loc loc, const char *name, const ek_tensor *tensor)
{
    name = ek_arena_format(&r->m->arena, "%s", name);
    if (ek_tensor_elements(tensor) == 1)
        return ek_onnx_add_uniform(r, loc, name, type_of(r->cx, tensor),
                                   ek_onnx_known_at(r->m, &(ek_onnx_known){.tensor = tensor}, 0));

    ek_node *n = ek_node_new(r->g, NULL, ek_op_of_kind(EK_OP_WEIGHT), NULL, 0);
    n->name = name;
    n->loc = loc;
    ek_onnx_hold(r, n, tensor);
    return n;
}

/* The weight stays packed, low bits first. Whatever reads it widens it. */
static ek_status unpack_bits(ek_onnx_reader *r, ek_loc loc, const ek_tensor *whole,
                             ek_onnx_value *value)
{
    const ek_type *type = type_of(r->cx, whole);
    ek_text at = {.arena = r->arena}, indices = at;
    ek_script_frame frame;
    int bits = value->bits;

    ek_text_put(&at, "0");
    for (int axis = 0; axis < whole->rank; axis++) {
        at = (ek_text){r->arena, .bytes = ek_arena_format(r->arena, "(%s) * %" PRId64 " + i%d",
                                                          at.bytes, whole->extents[axis], axis)};
        ek_text_format(&indices, "i%d < %" PRId64 ", ", axis, whole->extents[axis]);
    }
    ek_script_enter(r->script, &frame, loc, value->node->name);
    ek_script_bind(r->script, "packed", ek_value_from_tensor(value->node));
    ek_status status = ek_script_run(
        r->script,
        ek_arena_format(r->arena,
                        "codes[%s] = %s(packed[(%s) // %d] << u8(%d - (%s) %% %d * %d)) >> %d;",
                        ek_text_get(&indices), ek_dtype_name(type->dtype), at.bytes, 8 / bits,
                        8 - bits, at.bytes, 8 / bits, bits, 8 - bits));
    value->node = ek_script_get(r->script, "codes").tensor;
    ek_script_leave(r->script, &frame);
    return status;
}

static ek_status read_tensor(ek_onnx_reader *r, const Ekonnx__Tensor *stored, const char *name,
                             ek_onnx_value *value)
{
    ek_loc loc = ek_onnx_loc(r, "tensor '%s'", name);
    ek_onnx_element element = ek_onnx_element_get(stored->data_type);
    ek_tensor whole = {.dtype = element.dtype};

    if (element.dtype == EK_UNTYPED)
        return ek_onnx_unsupported(r, ek_arena_format(r->arena, "the type %s", element.name),
                                   loc.source->part);
    if (stored->segment)
        return ek_onnx_unsupported(r, "a tensor in segments", loc.source->part);
    EK_TRY(read_shape(r, loc, stored, &whole));

    ek_tensor held = whole;
    if (element.bits) {
        int64_t count = ek_tensor_elements(&whole), per_byte = 8 / element.bits;

        held = (ek_tensor){EK_U8, 1, {count / per_byte + (count % per_byte != 0)}, NULL};
    }
    EK_TRY(read_elements(r, loc, stored, &held));
    if (r->replacements)
        EK_TRY(replace(r, loc, name, &held));
    *value = (ek_onnx_value){add_tensor(r, loc, name, &held), .bits = element.bits};
    EK_TRY(ek_script_settle(r->script));
    return element.bits ? unpack_bits(r, loc, &whole, value) : EK_OK;
}

ek_status ek_onnx_read_tensor(ek_onnx_reader *r, const Ekonnx__Tensor *stored, const char *name,
                              ek_onnx_value *value)
{
    ek_onnx_value *read = ek_pointers_find(&r->tensors, stored);

    if (!read) {
        read = EK_NEW(r->arena, ek_onnx_value, 1);
        ek_pointers_put(r->arena, &r->tensors, stored, read);
        if (read_tensor(r, stored, name, read) != EK_OK)
            *read = (ek_onnx_value){0};
    }
    *value = *read;
    return ek_onnx_is_spoiled(*value) ? EK_INVALID : EK_OK;
}
