/* The header of a bytecode file, and the words that stand for kinds. */
#include "ir/bytecode/format.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* As PNG's, the signature does not survive a transfer as text. */
static const char signature[8] = {'\x89', 'E', 'I', 'N', 'B', '\r', '\n', '\0'};
enum { NAME_BYTES = 5 };

/* Every version starts with the first two. */
typedef struct header {
    char signature[sizeof signature];
    uint64_t version, size, checksum;
} header;

#define VOCABULARY(noun, ...) \
    {noun, (const char *const[]){__VA_ARGS__}, EK_COUNT(((const char *const[]){__VA_ARGS__}))}

// clang-format off
const ek_vocabulary ek_size_words = VOCABULARY("size",
    [EK_SIZE_INDEX] = "index", [EK_SIZE_DIM] = "dim", [EK_SIZE_VARIABLE] = "variable",
    [EK_SIZE_DIV] = "//", [EK_SIZE_MOD] = "%", [EK_SIZE_MIN] = "minimum", [EK_SIZE_MAX] = "maximum",
    [EK_SIZE_PRODUCT] = "product", [EK_SIZE_SUM] = "sum", [EK_SIZE_CONSTANT] = "constant",
    [EK_SIZE_UNKNOWN] = "unknown");

const ek_vocabulary ek_type_words = VOCABULARY("type",
    [EK_TYPE_SCALAR] = "scalar", [EK_TYPE_VARIABLE] = "variable", [EK_TYPE_VECTOR] = "vector",
    [EK_TYPE_TENSOR] = "tensor", [EK_TYPE_POINTER] = "pointer", [EK_TYPE_SIGNATURE] = "signature");

const ek_vocabulary ek_expr_words = VOCABULARY("expression",
    [EK_EXPR_CONSTANT] = "constant", [EK_EXPR_SIZE] = "size", [EK_EXPR_PRIM] = "apply",
    [EK_EXPR_CAST] = "cast", [EK_EXPR_WHOLE] = "whole", [EK_EXPR_READ] = "read",
    [EK_EXPR_REDUCE] = "reduce");

const ek_vocabulary ek_attr_words = VOCABULARY("attribute",
    [EK_ATTR_NONE] = "none", [EK_ATTR_SCALAR] = "scalar", [EK_ATTR_STRING] = "string",
    [EK_ATTR_LIST] = "list");
// clang-format on

bool ek_bytecode_recognises(ek_bytes bytes)
{
    return bytes.size >= NAME_BYTES && memcmp(bytes.data, signature, NAME_BYTES) == 0;
}

ek_bytes ek_bytecode_seal(ek_arena *arena, const ek_bytes *parts, size_t count)
{
    size_t size = 0;

    for (size_t i = 0; i < count; i++)
        size += parts[i].size;

    header *h = ek_arena_alloc(arena, 1, sizeof *h + size);
    char *end = (char *)(h + 1);
    for (size_t i = 0; i < count; i++)
        if (parts[i].size)
            end = mempcpy(end, parts[i].data, parts[i].size);
    *h = (header){.version = htole64(EK_BYTECODE_VERSION),
                  .size = htole64(size),
                  .checksum = htole64(XXH3_64bits(h + 1, size))};
    memcpy(h->signature, signature, sizeof signature);
    return (ek_bytes){h, sizeof *h + size};
}

ek_status ek_bytecode_unseal(ek_context *cx, ek_loc file, ek_bytes bytes, ek_bytes *payload)
{
    header h;

    if (!ek_bytecode_recognises(bytes))
        return ek_error(cx, file, "this is not einkorn's bytecode");
    if (bytes.size < sizeof h)
        return ek_error(cx, file, "this bytecode is cut off inside its header");
    memcpy(&h, bytes.data, sizeof h);
    *payload = (ek_bytes){(const char *)bytes.data + sizeof h, bytes.size - sizeof h};

    uint64_t version = le64toh(h.version), size = le64toh(h.size);
    if (memcmp(h.signature, signature, sizeof signature) != 0)
        return ek_error(cx, file, "this bytecode's signature is damaged; was it copied as text?");
    if (version == 0 || version > EK_BYTECODE_VERSION)
        return ek_error(cx, file,
                        "this is bytecode of version %" PRIu64 ", and einkorn " EK_VERSION
                        " reads versions 1 to %d",
                        version, EK_BYTECODE_VERSION);
    if (size != payload->size)
        return ek_error(cx, file, "this bytecode %s: %zu bytes follow its header, not %" PRIu64,
                        payload->size < size ? "is cut off" : "runs on", payload->size, size);
    if (le64toh(h.checksum) != XXH3_64bits(payload->data, payload->size))
        return ek_error(cx, file, "this bytecode is damaged: its checksum does not match");
    return EK_OK;
}
