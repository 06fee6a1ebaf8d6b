/*
 * protobuf-c recurses without limit, copies every `bytes` field, and fails without saying where. So
 * it is given a digest of the message: the fields that it knows, with their framing checked, and
 * with each `bytes` field replaced by an ek_bytes that points into the file.
 */
#include "frontend/protobuf/unpack.h"

#include <inttypes.h>
#include <string.h>

#include "ir/core/context.h"
#include "ir/core/text.h"

enum { VARINT = 0, FIXED_64 = 1, COUNTED = 2, FIXED_32 = 5, LENGTH_BYTES = 5 };

typedef struct digest {
    ek_text out;
    ek_bytes file;
    ek_loc loc;
    int depth;
} digest;

/* One field as it stands in the file. */
typedef struct field {
    const char *start, *after_tag;
    uint64_t number;
    int wire;
    ek_bytes content;
} field;

bool ek_protobuf_varint(ek_bytes *rest, uint64_t *value)
{
    const uint8_t *bytes = rest->data;

    *value = 0;
    for (size_t i = 0; i < EK_MIN(rest->size, 10); i++) {
        *value |= (uint64_t)(bytes[i] & 0x7F) << (7 * i);
        if (bytes[i] < 0x80) {
            *rest = (ek_bytes){bytes + i + 1, rest->size - i - 1};
            return true;
        }
    }
    return false;
}

static ek_status refuse(const digest *d, const char *at, const ProtobufCMessageDescriptor *message,
                        const char *fault)
{
    return ek_error(d->out.arena->cx, d->loc, "at byte %td, in a %s: %s",
                    at - (const char *)d->file.data, message->short_name, fault);
}

/* Takes a field off the front of `rest`, or says what is wrong with it. */
static const char *take_field(const digest *d, ek_bytes *rest, field *f)
{
    const char *end = (const char *)rest->data + rest->size;
    bool ends_file = end == (const char *)d->file.data + d->file.size;
    const char *cut_off = ends_file ? "the file is cut off" : "a field runs past the message's end";
    uint64_t tag, size = 0;

    f->start = rest->data;
    if (!ek_protobuf_varint(rest, &tag))
        return cut_off;
    f->after_tag = rest->data;
    f->number = tag >> 3;
    f->wire = (int)(tag & 7);
    if (!f->number || tag > UINT32_MAX || f->after_tag - f->start > LENGTH_BYTES)
        return "this is no field";
    if (f->wire == FIXED_32 || f->wire == FIXED_64)
        size = f->wire == FIXED_32 ? 4 : 8;
    else if (f->wire != VARINT && f->wire != COUNTED)
        return "this is no field";
    else if (!ek_protobuf_varint(rest, &size))
        return cut_off;
    if (f->wire == VARINT)
        size = 0;
    if (size > rest->size)
        return ek_arena_format(&d->out.arena->cx->scratch,
                               "%s; %" PRIu64 " bytes are due, and %zu are left", cut_off, size,
                               rest->size);
    f->content = (ek_bytes){rest->data, size};
    *rest = (ek_bytes){(const char *)rest->data + size, rest->size - size};
    return NULL;
}

static int wire_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_FLOAT:
        return FIXED_32;
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return FIXED_64;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return COUNTED;
    default:
        return VARINT;
    }
}

static bool holds_whole_numbers(ek_bytes packed, int wire)
{
    uint64_t ignored;

    if (wire != VARINT)
        return packed.size % (wire == FIXED_32 ? 4 : 8) == 0;
    while (packed.size)
        if (!ek_protobuf_varint(&packed, &ignored))
            return false;
    return true;
}

/* What is wrong with a field, if anything, given what it is declared as. */
static const char *misfit(const field *f, const ProtobufCFieldDescriptor *declared)
{
    int wire = wire_of(declared->type);

    if (f->wire == COUNTED && wire != COUNTED && declared->label == PROTOBUF_C_LABEL_REPEATED)
        return holds_whole_numbers(f->content, wire) ? NULL : "ends inside a number";
    if (f->wire != wire)
        return "is encoded as another type";
    if (declared->type == PROTOBUF_C_TYPE_STRING && memchr(f->content.data, 0, f->content.size))
        return "holds a NUL character";
    if (declared->type == PROTOBUF_C_TYPE_STRING &&
        ek_utf8_span(f->content.data, f->content.size) < f->content.size)
        return "is not UTF-8";
    return NULL;
}

static ek_status digest_message(digest *d, const ProtobufCMessageDescriptor *message,
                                ek_bytes bytes);

/* The length comes first but is known last, so it is padded to a fixed width. */
static ek_status digest_counted(digest *d, const field *f, const ProtobufCFieldDescriptor *declared)
{
    ek_text_append(&d->out, f->start, (size_t)(f->after_tag - f->start));
    size_t length_at = d->out.length;
    ek_text_append(&d->out, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);

    if (declared->type == PROTOBUF_C_TYPE_MESSAGE)
        EK_TRY(digest_message(d, declared->descriptor, f->content));
    else if (declared->type == PROTOBUF_C_TYPE_BYTES)
        ek_text_append(&d->out, &f->content, sizeof f->content);
    else
        ek_text_append(&d->out, f->content.data, f->content.size);

    size_t length = d->out.length - length_at - LENGTH_BYTES;
    for (int i = 0; i < LENGTH_BYTES; i++)
        d->out.bytes[length_at + i] =
            (char)((length >> (7 * i) & 0x7F) | (i + 1 < LENGTH_BYTES ? 0x80 : 0));
    return EK_OK;
}

static ek_status digest_message(digest *d, const ProtobufCMessageDescriptor *message,
                                ek_bytes bytes)
{
    uint64_t seen = 0;

    if (++d->depth > EK_MAX_NESTING)
        return refuse(d, bytes.data, message, "messages pass the limit on nesting, 256");
    while (bytes.size) {
        field f;
        const char *fault = take_field(d, &bytes, &f);

        if (fault)
            return refuse(d, f.start, message, fault);
        const ProtobufCFieldDescriptor *declared =
            protobuf_c_message_descriptor_get_field(message, (unsigned)f.number);
        if (!declared)
            continue;

        /* No writer splits a message in parts, and merging them would take quadratic time. */
        uint64_t bit = UINT64_C(1) << ((declared - message->fields) % 64);
        bool single = declared->label != PROTOBUF_C_LABEL_REPEATED;
        if (declared->type == PROTOBUF_C_TYPE_MESSAGE && single && seen & bit)
            fault = "occurs twice";
        else
            fault = misfit(&f, declared);
        seen |= bit;
        if (fault)
            return refuse(d, f.start, message,
                          ek_arena_format(d->out.arena, "field '%s' %s", declared->name, fault));

        if (f.wire == COUNTED)
            EK_TRY(digest_counted(d, &f, declared));
        else
            ek_text_append(&d->out, f.start, (size_t)((const char *)bytes.data - f.start));
    }
    d->depth--;
    return EK_OK;
}

static void *allocate(void *arena, size_t size)
{
    return ek_arena_alloc(arena, 1, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

ek_status ek_protobuf_unpack(ek_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                             ek_bytes file, ek_bytes part, ek_loc loc, ProtobufCMessage **message)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
    digest d = {.out.arena = ek_arena_child(arena), .file = file, .loc = loc};

    EK_TRY(digest_message(&d, descriptor, part));
    *message = protobuf_c_message_unpack(descriptor, &allocator, d.out.length,
                                         (const uint8_t *)ek_text_get(&d.out));
    ek_arena_release(d.out.arena);
    return *message ? EK_OK : refuse(&d, part.data, descriptor, "it cannot be decoded");
}

ek_bytes ek_protobuf_bytes(ProtobufCBinaryData unpacked)
{
    ek_bytes bytes = {"", 0};

    if (unpacked.len == sizeof bytes)
        memcpy(&bytes, unpacked.data, sizeof bytes);
    return bytes;
}
