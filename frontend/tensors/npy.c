/* Reads and writes `.npy`: a magic, a version, a length, a Python dictionary, then the elements. */
#include "frontend/tensors/npy.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

#include "frontend/tensors/impostor.h"

static const char magic[] = "\223NUMPY";

enum { MAGIC_BYTES = sizeof magic - 1, VERSIONED_BYTES = MAGIC_BYTES + 2, DATA_ALIGNMENT = 64 };

/* NumPy's codes, without their byte order. */
static const char *const codes[EK_DTYPE_COUNT] = {
    [EK_BOOL] = "b1", [EK_I8] = "i1",  [EK_U8] = "u1",  [EK_I16] = "i2",
    [EK_U16] = "u2",  [EK_I32] = "i4", [EK_U32] = "u4", [EK_I64] = "i8",
    [EK_U64] = "u8",  [EK_F16] = "f2", [EK_F32] = "f4", [EK_F64] = "f8"};

const char *ek_npy_code(ek_dtype dtype)
{
    return (int)dtype < EK_DTYPE_COUNT ? codes[dtype] : NULL;
}

typedef struct header {
    const char *next, *end;
    const char *descr;
    bool has_order, has_shape, column_major;
    ek_tensor tensor;
} header;

/* Skips blanks, and then `word` if it comes next. */
static bool accept(header *h, const char *word)
{
    size_t length = strlen(word);

    while (h->next < h->end && *h->next && strchr(" \t\r\n", *h->next))
        h->next++;
    if ((size_t)(h->end - h->next) < length || memcmp(h->next, word, length) != 0)
        return false;
    h->next += length;
    return true;
}

static const char *accept_string(header *h, ek_arena *arena)
{
    if (!accept(h, "'") && !accept(h, "\""))
        return NULL;

    const char *start = h->next, *stop = memchr(start, start[-1], (size_t)(h->end - start));

    if (!stop)
        return NULL;
    h->next = stop + 1;
    return ek_arena_string(arena, start, (size_t)(stop - start));
}

static bool accept_extent(header *h, int64_t *extent)
{
    const char *start = h->next;

    for (*extent = 0; h->next < h->end && *h->next >= '0' && *h->next <= '9'; h->next++)
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *h->next - '0', extent))
            return false;
    return h->next > start;
}

/* These return NULL, or what is wrong. */
static const char *parse_shape(header *h)
{
    ek_tensor *tensor = &h->tensor;

    if (h->has_shape || !accept(h, "("))
        return "'shape' is not one tuple";
    while (!accept(h, ")")) {
        if (tensor->rank == EK_MAX_RANK)
            return "'shape' is past the limit of 16 on rank";
        if (!accept_extent(h, &tensor->extents[tensor->rank++]))
            return "an extent is not a number from 0 to 2^63 - 1";
        accept(h, "L"); /* Python 2's long integers */
        accept(h, ",");
    }
    h->has_shape = true;
    return NULL;
}

static const char *parse_value(header *h, const char *key, ek_arena *arena)
{
    if (strcmp(key, "shape") == 0)
        return parse_shape(h);
    if (strcmp(key, "descr") == 0) {
        h->descr = accept_string(h, arena);
        return h->descr ? NULL : "'descr' is not a simple type";
    }
    if (strcmp(key, "fortran_order") == 0) {
        h->column_major = accept(h, "True");
        h->has_order = h->column_major || accept(h, "False");
        return h->has_order ? NULL : "'fortran_order' is neither True nor False";
    }
    return ek_arena_format(arena, "'%s' is not a key of the format", key);
}

static const char *parse_dictionary(header *h, ek_arena *arena)
{
    if (!accept(h, "{"))
        return "it is not a dictionary";
    while (!accept(h, "}")) {
        const char *key = accept_string(h, arena);
        const char *fault = key && accept(h, ":") ? parse_value(h, key, arena) : "a key is missing";

        if (fault)
            return fault;
        accept(h, ",");
    }
    if (!h->descr || !h->has_order || !h->has_shape)
        return "it must give 'descr', 'fortran_order' and 'shape'";
    return NULL;
}

/* Leaves `h->end` at the first element. */
static ek_status read_header(ek_arena *arena, ek_loc loc, ek_bytes file, header *h)
{
    const unsigned char *bytes = file.data;
    size_t length = 0;

    if (file.size < VERSIONED_BYTES || memcmp(bytes, magic, MAGIC_BYTES) != 0)
        return ek_report_impostor(arena->cx, loc, file, "a whole .npy file");

    int major = bytes[MAGIC_BYTES], minor = bytes[MAGIC_BYTES + 1];
    size_t start = VERSIONED_BYTES + (major == 1 ? 2 : 4);

    if (major < 1 || major > 3)
        return ek_error(arena->cx, loc, "this is version %d.%d of .npy, but only 1 to 3 are known",
                        major, minor);
    for (size_t at = start; at > VERSIONED_BYTES && start <= file.size; at--)
        length = length << 8 | bytes[at - 1];
    if (start + length > file.size)
        return ek_error(arena->cx, loc, "the file is cut off at byte %zu of a header of %zu",
                        file.size, start + length);
    h->next = (const char *)bytes + start;
    h->end = h->next + length;

    const char *fault = parse_dictionary(h, arena);

    return fault ? ek_error(arena->cx, loc, "the .npy header cannot be read: %s", fault) : EK_OK;
}

static bool numpy_lacks(ek_dtype dtype)
{
    return (int)dtype < EK_DTYPE_COUNT && !codes[dtype];
}

/* ml_dtypes saves bf16 as V2, f8e5m2 as f1, and its other 8-bit floats as V1. */
static ek_dtype dtype_of_code(const char *code, ek_dtype wanted)
{
    bool wants_byte = numpy_lacks(wanted) && ek_dtype_bytes(wanted) == 1;

    if (strcmp(code, "V2") == 0 || (wanted == EK_BF16 && strcmp(code, "u2") == 0))
        return EK_BF16;
    if (strcmp(code, "f1") == 0)
        return EK_F8E5M2;
    if (wants_byte && (strcmp(code, "V1") == 0 || strcmp(code, "u1") == 0))
        return wanted;
    for (int dtype = 0; dtype < EK_DTYPE_COUNT; dtype++)
        if (codes[dtype] && strcmp(codes[dtype], code) == 0)
            return (ek_dtype)dtype;
    return EK_UNTYPED;
}

/* Where element `at`, counted in row-major order, lies in a column-major file. */
static int64_t column_major_offset(const ek_tensor *tensor, int64_t at)
{
    int64_t offset = 0;

    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset = offset * tensor->extents[axis] + at % tensor->extents[axis];
        at /= tensor->extents[axis];
    }
    return offset;
}

static ek_tensor *rearrange(ek_arena *arena, const header *h, bool big_endian)
{
    ek_tensor *tensor = ek_tensor_like(arena, &h->tensor, h->tensor.dtype);
    int64_t elements = ek_tensor_elements(tensor), width = ek_dtype_bytes(tensor->dtype);
    char *to = tensor->data;

    for (int64_t at = 0; at < elements; at++) {
        const char *from =
            h->end + width * (h->column_major ? column_major_offset(tensor, at) : at);

        for (int64_t byte = 0; byte < width; byte++)
            *to++ = from[big_endian ? width - 1 - byte : byte];
    }
    return tensor;
}

ek_status ek_npy_read(ek_arena *arena, const char *path, ek_dtype wanted, ek_tensor **tensor)
{
    ek_loc loc = ek_loc_of_file(arena, path);
    ek_bytes file;
    header h = {0};

    EK_TRY(ek_file_read(arena, path, EK_NOWHERE, &file));
    EK_TRY(read_header(arena, loc, file, &h));
    assert(h.descr);
    h.tensor.dtype = dtype_of_code(h.descr + strspn(h.descr, "<>|="), wanted);
    if (h.tensor.dtype == EK_UNTYPED)
        return ek_error(arena->cx, loc, "NumPy's type '%s' is not an element type", h.descr);

    size_t start = (size_t)(h.end - (const char *)file.data);
    bool big_endian = h.descr[0] == '>';

    if (ek_tensor_bytes(&h.tensor) > file.size - start)
        return ek_error(arena->cx, loc, "the file is cut off: %s takes %zu bytes, but it has %zu",
                        ek_tensor_text(arena->cx, &h.tensor), ek_tensor_bytes(&h.tensor),
                        file.size - start);
    h.tensor.data = (void *)h.end;
    if (h.column_major || big_endian || (uintptr_t)h.end % ek_dtype_bytes(h.tensor.dtype))
        *tensor = rearrange(arena, &h, big_endian);
    else
        *tensor = EK_COPY(arena, &h.tensor, 1);
    if (numpy_lacks(wanted) && h.tensor.dtype == EK_F32)
        *tensor = ek_tensor_cast(arena, *tensor, wanted);
    return EK_OK;
}

ek_output ek_npy_output(ek_arena *arena, const char *path, const ek_tensor *tensor)
{
    ek_bytes *parts = EK_NEW(arena, ek_bytes, 2);
    ek_text head = {.arena = arena};
    const size_t start = VERSIONED_BYTES + 2;

    if (numpy_lacks(tensor->dtype))
        tensor = ek_tensor_cast(arena, tensor, EK_F32);
    ek_text_put(&head, magic);
    ek_text_append(&head, "\1\0\0\0", start - MAGIC_BYTES);
    ek_text_format(&head, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                   ek_dtype_bytes(tensor->dtype) == 1 ? '|' : '<', ek_npy_code(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        ek_text_format(&head, "%s%" PRId64, axis ? ", " : "", tensor->extents[axis]);
    ek_text_put(&head, tensor->rank == 1 ? ",), }" : "), }");
    ek_text_format(&head, "%*s\n", (int)(DATA_ALIGNMENT - 1 - head.length % DATA_ALIGNMENT), "");
    head.bytes[VERSIONED_BYTES] = (char)((head.length - start) & UINT8_MAX);
    head.bytes[VERSIONED_BYTES + 1] = (char)((head.length - start) >> 8);

    parts[0] = (ek_bytes){head.bytes, head.length};
    parts[1] = (ek_bytes){tensor->data, ek_tensor_bytes(tensor)};
    return ek_output_of(path, parts, 2);
}
