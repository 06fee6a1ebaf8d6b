/* Splits a Chakra file into messages, unpacking gzip as it goes, and has protobuf-c decode them. */
#include "frontend/chakra/stream.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

#include "frontend/protobuf/unpack.h"
#include "ir/core/context.h"

enum {
    LONGEST_MESSAGE = 64 << 20,
    MOST_DECODED_BYTES = 512 << 20, /* of one message: two bytes in a file can ask for a hundred */
    LONGEST_VARINT = 10,
    WINDOW_BYTES = 1 << 16,

    /* Gzip may unpack to so many times its size, and so many bytes for each node of the limit. */
    MOST_EXPANSION = 128,
    FREE_BYTES_PER_NODE = 16
};

struct ek_chakra_stream {
    ek_context *cx;
    ek_loc loc;
    ek_bytes file, ahead;         /* `ahead` is plain, and not yet handed out */
    uint64_t offset, next_offset; /* of the latest message and the next, in plain bytes */

    bool is_gzip, ends_member;
    z_stream zlib;
    size_t taken; /* of a gzip file */
    uint64_t unpacked, free_bytes;
    char *window;
    size_t window_size;

    ek_arena *decoded, empty;
    size_t decoded_bytes;
};

static bool is_gzip(ek_bytes start)
{
    return start.size >= 3 && memcmp(start.data, "\x1f\x8b\x08", 3) == 0;
}

/* There is no magic number. The record starts with a version such as "1.0.0", or an attribute. */
bool ek_chakra_recognises(ek_bytes start)
{
    enum { VERSION_TAG = 0x0a, ATTRIBUTE_TAG = 0x12, NAME_TAG = 0x0a };
    uint64_t length, tag, field_length;

    if (is_gzip(start))
        return true;
    if (!ek_protobuf_varint(&start, &length) || !ek_protobuf_varint(&start, &tag) ||
        !ek_protobuf_varint(&start, &field_length) || field_length >= length || start.size < 2)
        return false;

    const char *field = start.data;
    return tag == VERSION_TAG
               ? field[0] >= '0' && field[0] <= '9' && field[1] == '.' && field_length < ' '
               : tag == ATTRIBUTE_TAG && field[0] == NAME_TAG;
}

static void end_inflating(void *zlib)
{
    inflateEnd(zlib);
}

ek_chakra_stream *ek_chakra_open(ek_context *cx, ek_bytes file, ek_loc loc, size_t max_nodes)
{
    ek_chakra_stream *s = EK_NEW(&cx->scratch, ek_chakra_stream, 1);

    *s = (ek_chakra_stream){.cx = cx,
                            .loc = loc,
                            .file = file,
                            .ahead = is_gzip(file) ? (ek_bytes){0} : file,
                            .is_gzip = is_gzip(file),
                            .free_bytes = EK_MIN(max_nodes, UINT32_MAX) * FREE_BYTES_PER_NODE,
                            .decoded = ek_arena_child(&cx->scratch)};
    s->empty = ek_arena_mark(s->decoded);
    if (!s->is_gzip)
        return s;
    if (inflateInit2(&s->zlib, MAX_WBITS + 16) != Z_OK)
        ek_out_of_memory(cx);
    ek_arena_defer(&cx->scratch, end_inflating, &s->zlib);
    return s;
}

ek_status ek_chakra_refuse(const ek_chakra_stream *s, const char *format, ...)
{
    ek_text fault = {.arena = &s->cx->scratch};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&fault, format, arguments);
    va_end(arguments);
    return ek_error(s->cx, s->loc, "at byte %" PRIu64 "%s: %s", s->offset,
                    s->is_gzip ? " of the unpacked file" : "", fault.bytes);
}

size_t ek_chakra_progress(const ek_chakra_stream *s)
{
    return s->is_gzip ? s->taken : s->next_offset;
}

/* Fills some of the window's free end. A file may be several gzip members, joined. */
static ek_status inflate_more(ek_chakra_stream *s)
{
    z_stream *z = &s->zlib;

    if (s->ends_member)
        inflateReset(z);
    z->next_in = (const Bytef *)s->file.data + s->taken;
    z->avail_in = (uInt)EK_MIN(s->file.size - s->taken, UINT_MAX);
    z->next_out = (Bytef *)s->window + s->ahead.size;
    z->avail_out = (uInt)(s->window_size - s->ahead.size);

    int result = inflate(z, Z_NO_FLUSH);
    size_t made = s->window_size - s->ahead.size - z->avail_out;
    s->taken = (size_t)(z->next_in - (const Bytef *)s->file.data);
    s->ahead.size += made;
    s->unpacked += made;
    s->ends_member = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR)
        ek_out_of_memory(s->cx);
    if (result != Z_OK && result != Z_STREAM_END)
        return ek_error(s->cx, s->loc, "at byte %zu: the gzip data is %s%s", s->taken,
                        z->msg ? "damaged: " : "cut off", z->msg ? z->msg : "");
    if (s->unpacked > s->free_bytes && s->unpacked / MOST_EXPANSION > s->taken)
        return ek_error(s->cx, s->loc,
                        "at byte %zu: the gzip data passes the limit of unpacking to %d times its "
                        "size; unpack it first, or raise --max-nodes",
                        s->taken, MOST_EXPANSION);
    return EK_OK;
}

/* Has `wanted` bytes ahead, or all that remain. The window grows only as real bytes fill it. */
static ek_status look_ahead(ek_chakra_stream *s, size_t wanted)
{
    while (s->is_gzip && s->ahead.size < wanted && !(s->ends_member && s->taken == s->file.size)) {
        if (s->ahead.size == s->window_size) {
            s->window_size = EK_MAX(2 * s->window_size, WINDOW_BYTES);
            s->window = EK_NEW(&s->cx->scratch, char, s->window_size);
        }
        if (s->ahead.size && s->ahead.data != s->window)
            memmove(s->window, s->ahead.data, s->ahead.size);
        s->ahead.data = s->window;
        EK_TRY(inflate_more(s));
    }
    return EK_OK;
}

ek_status ek_chakra_next_message(ek_chakra_stream *s, ek_bytes *message)
{
    uint64_t length;

    *message = (ek_bytes){0};
    s->offset = s->next_offset;
    EK_TRY(look_ahead(s, LONGEST_VARINT));
    if (!s->ahead.size)
        return EK_OK;

    size_t before = s->ahead.size;
    if (!ek_protobuf_varint(&s->ahead, &length))
        return ek_chakra_refuse(s, "a message's length is cut off, or is no number");
    if (length > LONGEST_MESSAGE)
        return ek_chakra_refuse(s, "a message claims %" PRIu64 " bytes, past the limit of %d MiB",
                                length, LONGEST_MESSAGE >> 20);
    s->next_offset += before - s->ahead.size + length;
    EK_TRY(look_ahead(s, length));
    if (s->ahead.size < length)
        return ek_chakra_refuse(
            s, "the file is cut off: a message claims %" PRIu64 " bytes, and %zu are left", length,
            s->ahead.size);
    *message = (ek_bytes){s->ahead.data, length};
    s->ahead = (ek_bytes){(const char *)s->ahead.data + length, s->ahead.size - length};
    return EK_OK;
}

static void *allocate(void *stream, size_t size)
{
    ek_chakra_stream *s = stream;

    s->decoded_bytes += size;
    return s->decoded_bytes > MOST_DECODED_BYTES ? NULL : ek_arena_alloc(s->decoded, 1, size);
}

static void keep(void *stream, void *memory)
{
    (void)stream;
    (void)memory;
}

/* No message here holds one of its own kind, so protobuf-c's recursion is bounded. */
static void *decode(ek_chakra_stream *s, const ProtobufCMessageDescriptor *descriptor,
                    ek_bytes bytes)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = s};

    ek_arena_rewind(s->decoded, s->empty);
    s->decoded_bytes = 0;
    return protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
}

ek_status ek_chakra_read_metadata(ek_chakra_stream *s, const EkChakra__Metadata **metadata)
{
    ek_bytes bytes;

    EK_TRY(ek_chakra_next_message(s, &bytes));
    if (!bytes.data)
        return ek_chakra_refuse(s, "the file is empty, and a Chakra trace starts with metadata");

    /* A node in its place would be lost. Every field of a node from 3 on is unknown here. */
    *metadata = decode(s, &ek_chakra__metadata__descriptor, bytes);
    if (*metadata && ((*metadata)->version || (*metadata)->n_attr || !bytes.size))
        return EK_OK;
    return ek_chakra_refuse(s, "the first message is no metadata record, so this is no Chakra "
                               "trace, or one of a schema before 0.0.4");
}

ek_status ek_chakra_next_node(ek_chakra_stream *s, const EkChakra__Node **node)
{
    ek_bytes bytes;

    EK_TRY(ek_chakra_next_message(s, &bytes));
    *node = bytes.data ? decode(s, &ek_chakra__node__descriptor, bytes) : NULL;
    if (*node || !bytes.data)
        return EK_OK;
    if (s->decoded_bytes > MOST_DECODED_BYTES)
        return ek_chakra_refuse(s, "a node passes the limit of %d MiB once it is decoded",
                                MOST_DECODED_BYTES >> 20);
    return ek_chakra_refuse(s, "this message does not decode as a Chakra node");
}

/* Writers differ in which integer type they choose. -1 if it has none. */
static int64_t integer_of(const EkChakra__Attribute *a)
{
    switch (a->value_case) {
    case EK_CHAKRA_VALUE(UINT64):
    case EK_CHAKRA_VALUE(FIXED64):
        return (int64_t)EK_MIN(a->uint64_val, INT64_MAX);
    case EK_CHAKRA_VALUE(INT64):
    case EK_CHAKRA_VALUE(SINT64):
    case EK_CHAKRA_VALUE(SFIXED64):
        return a->int64_val;
    case EK_CHAKRA_VALUE(UINT32):
    case EK_CHAKRA_VALUE(FIXED32):
        return a->uint32_val;
    case EK_CHAKRA_VALUE(INT32):
    case EK_CHAKRA_VALUE(SINT32):
    case EK_CHAKRA_VALUE(SFIXED32):
        return a->int32_val;
    default:
        return -1;
    }
}

int64_t ek_chakra_count(const EkChakra__Node *node, const char *name, int64_t otherwise)
{
    for (size_t i = 0; i < node->n_attr; i++) {
        const EkChakra__Attribute *a = node->attr[i];

        if (a->name && strcmp(a->name, name) == 0)
            return integer_of(a) < 0 ? otherwise : integer_of(a);
    }
    return otherwise;
}
