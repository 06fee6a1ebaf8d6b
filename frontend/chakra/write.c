/* Joins messages into a Chakra file. */
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "frontend/chakra/stream.h"
#include "ir/core/context.h"

typedef struct text_buffer {
    ProtobufCBuffer base;
    ek_text *out;
} text_buffer;

static void put_length(ek_text *out, size_t length)
{
    for (; length >= 0x80; length >>= 7)
        ek_text_append(out, &(uint8_t){(uint8_t)(length | 0x80)}, 1);
    ek_text_append(out, &(uint8_t){(uint8_t)length}, 1);
}

/* Chakra's Python reader stops at an empty message, so one gets its first field, left empty. */
void ek_chakra_put_bytes(ek_text *out, ek_bytes message)
{
    if (!message.size)
        message = (ek_bytes){out->length ? "\x08" : "\x0a", 2};
    put_length(out, message.size);
    ek_text_append(out, message.data, message.size);
}

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes)
{
    ek_text_append(((text_buffer *)buffer)->out, bytes, length);
}

void ek_chakra_put_message(ek_text *out, const ProtobufCMessage *message)
{
    text_buffer buffer = {.base.append = append, .out = out};

    put_length(out, protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack_to_buffer(message, &buffer.base);
}

static void end_deflating(void *zlib)
{
    deflateEnd(zlib);
}

ek_bytes ek_gzip(ek_arena *arena, ek_bytes plain)
{
    enum { MEMORY_LEVEL = 8 };
    z_stream *z = EK_NEW(arena, z_stream, 1);

    if (deflateInit2(z, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        ek_out_of_memory(arena->cx);
    ek_arena_defer(arena, end_deflating, z);

    size_t room = deflateBound(z, plain.size);
    Bytef *packed = z->next_out = EK_NEW(arena, Bytef, room);
    z->next_in = plain.data;
    do {
        z->avail_in = (uInt)EK_MIN(plain.size - z->total_in, UINT_MAX);
        z->avail_out = (uInt)EK_MIN(room - z->total_out, UINT_MAX);
    } while (deflate(z, z->avail_in < UINT_MAX ? Z_FINISH : Z_NO_FLUSH) == Z_OK);
    return (ek_bytes){packed, z->total_out};
}
