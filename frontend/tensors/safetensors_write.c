/* Writes safetensors. */
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "frontend/tensors/safetensors.h"

enum { LENGTH_BYTES = 8, WIDEST = 8 };

/* Every header starts so. A checkpoint often has the very name that an import would take. */
static const char mark[] = "{\"__metadata__\":{\"producer\":\"einkorn\"}";

static ek_status check_replaceable(ek_arena *arena, const char *path)
{
    ek_bytes old;

    if (access(path, F_OK) != 0)
        return EK_OK;
    EK_TRY(ek_file_read(arena, path, EK_NOWHERE, &old));
    if (old.size > LENGTH_BYTES + strlen(mark) &&
        memcmp((const char *)old.data + LENGTH_BYTES, mark, strlen(mark)) == 0)
        return EK_OK;
    return ek_fail(arena->cx, EK_IO, EK_NOWHERE,
                   "'%s' exists, and einkorn did not write it; move it, or choose another name",
                   path);
}

static ek_status put_entry(ek_text *header, const ek_stored *stored, size_t offset)
{
    const ek_tensor *tensor = &stored->tensor;
    size_t room = 6 * strlen(stored->key) + 3; /* if every character is escaped */
    char *quoted = EK_NEW(header->arena, char, room);
    json_t *key = json_string(stored->key);
    size_t length = key ? json_dumpb(key, quoted, room, JSON_ENCODE_ANY) : 0;

    json_decref(key);
    if (!length)
        return ek_error(header->arena->cx, EK_NOWHERE, "the key of weight '%s' is not UTF-8",
                        stored->key);
    ek_text_format(header, ",%s:{\"dtype\":\"%s\",\"shape\":[", quoted,
                   ek_safetensors_dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        ek_text_format(header, "%s%" PRId64, axis ? "," : "", tensor->extents[axis]);
    ek_text_format(header, "],\"data_offsets\":[%zu,%zu]}", offset,
                   offset + ek_tensor_bytes(tensor));
    return EK_OK;
}

/* The format allows no gaps, so the widest types go first, which leaves every tensor aligned. */
ek_status ek_safetensors_output(ek_arena *arena, const char *path, const ek_stored_set *set,
                                ek_output *output)
{
    ek_bytes *parts = EK_NEW(arena, ek_bytes, set->all.count + 2), *next = parts + 2;
    ek_text header = {.arena = arena};
    size_t offset = 0;

    EK_TRY(check_replaceable(arena, path));
    ek_text_put(&header, mark);
    for (int width = WIDEST; width; width /= 2)
        EK_EACH (stored, &set->all) {
            const ek_tensor *tensor = &(*stored)->tensor;

            if (ek_dtype_bytes(tensor->dtype) != width)
                continue;
            EK_TRY(put_entry(&header, *stored, offset));
            *next++ = (ek_bytes){tensor->data, ek_tensor_bytes(tensor)};
            offset += ek_tensor_bytes(tensor);
        }
    ek_text_format(&header, "}%*s", (int)(WIDEST - 1 - header.length % WIDEST), "");

    uint64_t length = header.length;
    parts[0] = (ek_bytes){EK_COPY(arena, &length, 1), LENGTH_BYTES};
    parts[1] = (ek_bytes){header.bytes, header.length};
    *output = ek_output_of(path, parts, set->all.count + 2);
    return EK_OK;
}
