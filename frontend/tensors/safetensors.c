/* Reads safetensors: a header's length in 8 bytes, that much JSON, then the tensors end to end. */
#include "frontend/tensors/safetensors.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "frontend/tensors/impostor.h"
#include "ir/core/reach.h"

enum { LENGTH_BYTES = 8 };

static const char *const dtype_names[EK_DTYPE_COUNT] = {
    [EK_BOOL] = "BOOL",
    [EK_I8] = "I8",
    [EK_U8] = "U8",
    [EK_I16] = "I16",
    [EK_U16] = "U16",
    [EK_I32] = "I32",
    [EK_U32] = "U32",
    [EK_I64] = "I64",
    [EK_U64] = "U64",
    [EK_F16] = "F16",
    [EK_BF16] = "BF16",
    [EK_F32] = "F32",
    [EK_F64] = "F64",
    [EK_F8E4M3] = "F8_E4M3",
    [EK_F8E5M2] = "F8_E5M2",
    [EK_F8E4M3FNUZ] = "F8_E4M3FNUZ",
    [EK_F8E5M2FNUZ] = "F8_E5M2FNUZ",
};

const char *ek_safetensors_dtype_name(ek_dtype dtype)
{
    return dtype_names[dtype];
}

typedef struct reader {
    ek_context *cx;
    ek_arena *arena;
    const char *path;
    ek_loc loc;
    ek_bytes data; /* what follows the header */
} reader;

static reader reader_of(ek_arena *arena, const char *path)
{
    return (reader){
        .cx = arena->cx, .arena = arena, .path = path, .loc = ek_loc_of_file(arena, path)};
}

static void release_json(void *json)
{
    json_decref(json);
}

/* The object, and so the strings in it, lives as long as the arena. */
static ek_status parse_object(const reader *r, const char *what, ek_bytes text, json_t **object)
{
    json_error_t error;

    *object = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES, &error);
    if (!*object)
        return ek_error(r->cx, r->loc, "the %s is not valid JSON at its byte %d: %s", what,
                        error.position, error.text);
    ek_arena_defer(r->arena, release_json, *object);
    if (!json_is_object(*object))
        return ek_error(r->cx, r->loc, "the %s is not a JSON object", what);
    return EK_OK;
}

static ek_status bad_field(const reader *r, const char *key, const json_t *entry, const char *field,
                           const char *expected)
{
    enum { SHOWN = 200 };
    char *found = json_dumps(json_object_get(entry, field), JSON_ENCODE_ANY);

    ek_arena_defer(r->arena, free, found);
    return ek_error(r->cx, r->loc, "tensor '%s': \"%s\" must be %s, but is %.*s", key, field,
                    expected, SHOWN, found ? found : "missing");
}

static bool is_list_of_sizes(const json_t *list)
{
    for (size_t n = 0; n < json_array_size(list); n++) {
        const json_t *item = json_array_get(list, n);

        if (!json_is_integer(item) || json_integer_value(item) < 0)
            return false;
    }
    return json_is_array(list);
}

static int64_t size_at(const json_t *list, size_t position)
{
    return json_integer_value(json_array_get(list, position));
}

static void describe(const reader *r, ek_stored *stored, const char *type, const json_t *shape)
{
    int dtype = 0;

    while (dtype < EK_DTYPE_COUNT && strcmp(dtype_names[dtype], type) != 0)
        dtype++;
    if (dtype == EK_DTYPE_COUNT) {
        stored->unusable = ek_arena_format(r->arena, "'%s' is not an element type", type);
    } else if (json_array_size(shape) > EK_MAX_RANK) {
        stored->unusable = ek_arena_format(r->arena, "its rank of %zu is past the limit of %d",
                                           json_array_size(shape), EK_MAX_RANK);
    } else {
        stored->tensor = (ek_tensor){.dtype = (ek_dtype)dtype, .rank = (int)json_array_size(shape)};
        for (int axis = 0; axis < stored->tensor.rank; axis++)
            stored->tensor.extents[axis] = size_at(shape, (size_t)axis);
    }
}

static ek_status read_entry(const reader *r, const json_t *entry, ek_stored *stored)
{
    const char *key = stored->key, *type = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");

    if (!type)
        return bad_field(r, key, entry, "dtype", "a string");
    if (!is_list_of_sizes(shape))
        return bad_field(r, key, entry, "shape", "a list of sizes");
    if (!is_list_of_sizes(offsets) || json_array_size(offsets) != 2 ||
        size_at(offsets, 0) > size_at(offsets, 1))
        return bad_field(r, key, entry, "data_offsets", "two offsets in order");
    stored->begin = (size_t)size_at(offsets, 0);
    stored->end = (size_t)size_at(offsets, 1);
    if (stored->end > r->data.size)
        return ek_error(r->cx, r->loc,
                        "the file is cut off: tensor '%s' ends at byte %zu of the data, but there "
                        "are only %zu",
                        key, stored->end, r->data.size);

    describe(r, stored, type, shape);
    stored->tensor.data = (char *)r->data.data + stored->begin;
    if (!stored->unusable && ek_tensor_bytes(&stored->tensor) != stored->end - stored->begin)
        return ek_error(r->cx, r->loc,
                        "tensor '%s' is %s, which takes %zu bytes, but its offsets %zu and %zu "
                        "give it %zu",
                        key, ek_tensor_text(r->cx, &stored->tensor),
                        ek_tensor_bytes(&stored->tensor), stored->begin, stored->end,
                        stored->end - stored->begin);
    return EK_OK;
}

static int in_file_order(const void *left, const void *right)
{
    const ek_stored *a = *(const ek_stored *const *)left, *b = *(const ek_stored *const *)right;

    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    return strcmp(a->key, b->key);
}

/* The format has no checksum, so gaps, overlaps and spare bytes are the only signs of damage. */
static ek_status check_tiling(const reader *r, ek_stored_set *set)
{
    size_t end = 0;

    if (set->all.count)
        qsort((void *)set->all.items, set->all.count, sizeof(void *), in_file_order);
    EK_EACH (stored, &set->all) {
        if ((*stored)->begin != end)
            return ek_error(r->cx, r->loc,
                            "tensor '%s' starts at byte %zu of the data, but those before it end "
                            "at %zu",
                            (*stored)->key, (*stored)->begin, end);
        end = (*stored)->end;
    }
    if (end != r->data.size)
        return ek_error(r->cx, r->loc, "the tensors take %zu bytes, but the file has %zu of data",
                        end, r->data.size);
    return EK_OK;
}

static void add(ek_arena *arena, ek_stored_set *set, const ek_stored *stored)
{
    EK_PUSH(arena, &set->all, stored);
    ek_names_put(arena, &set->by_key, stored->key, stored);
}

static ek_status read_file(ek_arena *arena, const char *path, ek_loc wanted_at, ek_stored_set *set)
{
    reader r = reader_of(arena, path);
    ek_bytes file;
    json_t *header, *entry;
    const char *key;

    EK_TRY(ek_file_read(arena, path, wanted_at, &file));

    const unsigned char *bytes = file.data;

    if (file.size <= LENGTH_BYTES || bytes[LENGTH_BYTES] != '{')
        return ek_report_impostor(r.cx, r.loc, file, "a safetensors file");

    size_t length = ek_scalar_load(bytes, 0, EK_U64).u;
    if (length > file.size - LENGTH_BYTES)
        return ek_error(r.cx, r.loc,
                        "the file is cut off: its header takes %zu bytes, but there are only %zu",
                        length, file.size - LENGTH_BYTES);
    EK_TRY(parse_object(&r, "header", (ek_bytes){bytes + LENGTH_BYTES, length}, &header));
    r.data = (ek_bytes){bytes + LENGTH_BYTES + length, file.size - LENGTH_BYTES - length};

    json_object_foreach(header, key, entry)
    {
        if (strcmp(key, "__metadata__") == 0)
            continue;

        ek_stored *stored = EK_NEW(arena, ek_stored, 1);

        *stored = (ek_stored){.key = key, .path = path};
        EK_TRY(read_entry(&r, entry, stored));
        add(arena, set, stored);
    }
    return check_tiling(&r, set);
}

static ek_status read_shard(const reader *r, const char *name, const char *key,
                            ek_stored_set *shard)
{
    const char *path = ek_path_beside(r->arena, r->path, name);

    if (ek_name_leaves_folder(r->arena, r->path, name))
        return ek_error(r->cx, r->loc,
                        "the shard '%s' of tensor '%s' is outside the index's folder", name, key);
    if (ek_path_is_special(path))
        return ek_error(r->cx, r->loc, "the shard '%s' of tensor '%s' is not a file", name, key);
    return read_file(r->arena, path, r->loc, shard);
}

static ek_status add_from_shard(const reader *r, ek_table *shards, const char *name,
                                const char *key, ek_stored_set *set)
{
    ek_stored_set *shard = name ? ek_names_find(shards, name) : NULL;

    if (!name)
        return ek_error(r->cx, r->loc, "the shard of tensor '%s' is not a file's name", key);
    if (!shard) {
        shard = EK_NEW(r->arena, ek_stored_set, 1);
        EK_TRY(read_shard(r, name, key, shard));
        ek_names_put(r->arena, shards, name, shard);
    }

    const ek_stored *stored = ek_names_find(&shard->by_key, key);

    if (!stored)
        return ek_error(r->cx, r->loc, "tensor '%s' is not in its shard '%s'", key, name);
    add(r->arena, set, stored);
    return EK_OK;
}

static ek_status read_index(ek_arena *arena, const char *path, ek_loc wanted_at, ek_stored_set *set)
{
    reader r = reader_of(arena, path);
    ek_table shards = {0};
    ek_bytes text;
    json_t *index, *map, *shard;
    const char *key;

    EK_TRY(ek_file_read(arena, path, wanted_at, &text));
    EK_TRY(ek_refuse_impostor(r.cx, r.loc, text, "an index of shards"));
    EK_TRY(parse_object(&r, "index", ek_bytes_unmarked(text), &index));
    map = json_object_get(index, "weight_map");
    if (!json_is_object(map))
        return ek_error(r.cx, r.loc, "the index has no \"weight_map\" from tensors to shards");

    json_object_foreach(map, key, shard)
    {
        EK_TRY(add_from_shard(&r, &shards, json_string_value(shard), key, set));
    }
    return EK_OK;
}

ek_status ek_safetensors_read(ek_arena *arena, const char *path, ek_loc wanted_at,
                              ek_stored_set *set)
{
    const char *extension = strrchr(path, '.');
    bool sharded = extension && strcasecmp(extension, ".json") == 0;

    return (sharded ? read_index : read_file)(arena, path, wanted_at, set);
}
