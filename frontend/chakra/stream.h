/*
 * A Chakra file, plain or gzip, as a series of messages: one of metadata, then the nodes. Only one
 * is held at a time, so memory does not follow the file's size.
 */
#ifndef EK_FRONTEND_CHAKRA_STREAM_H
#define EK_FRONTEND_CHAKRA_STREAM_H

#include "frontend/chakra/chakra.pb-c.h"
#include "ir/core/file.h"
#include "ir/core/text.h"

/* An attribute's `value_case`, as in EK_CHAKRA_VALUE(INT64). */
#define EK_CHAKRA_VALUE(type) EK_CHAKRA__ATTRIBUTE__VALUE_##type##_VAL

typedef struct ek_chakra_stream ek_chakra_stream;

/* Whether the first bytes of a file are gzip's, or those of a metadata record. */
bool ek_chakra_recognises(ek_bytes start);

/* It lives in the scratch arena. Faults are reported at `loc`, with their byte. */
ek_chakra_stream *ek_chakra_open(ek_context *cx, ek_bytes file, ek_loc loc, size_t max_nodes);

/* What these give is valid until the next call. At the end they give NULL, as data or as a node. */
ek_status ek_chakra_next_message(ek_chakra_stream *s, ek_bytes *message);
ek_status ek_chakra_read_metadata(ek_chakra_stream *s, const EkChakra__Metadata **metadata);
ek_status ek_chakra_next_node(ek_chakra_stream *s, const EkChakra__Node **node);

/* How much of the file has been read. */
size_t ek_chakra_progress(const ek_chakra_stream *s);

/* Reports a fault of the latest message. */
ek_status ek_chakra_refuse(const ek_chakra_stream *s, const char *format, ...) EK_PRINTF(2, 3);

/* The node's attribute of this name, if it is an integer that is not negative; else `otherwise`. */
int64_t ek_chakra_count(const EkChakra__Node *node, const char *name, int64_t otherwise);

/* write.c. Each adds a message, after its length. */
void ek_chakra_put_bytes(ek_text *out, ek_bytes message);
void ek_chakra_put_message(ek_text *out, const ProtobufCMessage *message);

ek_bytes ek_gzip(ek_arena *arena, ek_bytes plain);

#endif
