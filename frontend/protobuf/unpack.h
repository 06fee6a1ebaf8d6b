/*
 * Unpacks protocol buffers with protobuf-c, and adds what it lacks: a limit on nesting, faults that
 * name their byte, and `bytes` fields that stay where they are in the file.
 */
#ifndef EK_FRONTEND_PROTOBUF_UNPACK_H
#define EK_FRONTEND_PROTOBUF_UNPACK_H

#include <protobuf-c/protobuf-c.h>

#include "ir/core/file.h"

/*
 * Unpacks `part`, which lies in `file`, into the arena. Faults are reported at `loc`, with their
 * offsets in the file. Fields that the descriptor lacks are skipped.
 */
ek_status ek_protobuf_unpack(ek_arena *arena, const ProtobufCMessageDescriptor *descriptor,
                             ek_bytes file, ek_bytes part, ek_loc loc, ProtobufCMessage **message);

/* What a `bytes` field of an unpacked message holds: a part of the file. Empty if it is absent. */
ek_bytes ek_protobuf_bytes(ProtobufCBinaryData unpacked);

/* Takes a varint off the front of `rest`. False if it is cut off or too long. */
bool ek_protobuf_varint(ek_bytes *rest, uint64_t *value);

#endif
