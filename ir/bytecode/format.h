/* What the writer and the reader of bytecode agree on. docs/bytecode.md gives the grammar. */
#ifndef EK_IR_BYTECODE_FORMAT_H
#define EK_IR_BYTECODE_FORMAT_H

#include "ir/bytecode/bytecode.h"

enum { EK_BYTECODE_VERSION = 1 };

/*
 * A shared value is defined where it is first used. After that it goes by its number among those
 * of its pool, which it gets when its definition ends, so none can refer to itself.
 */
enum { EK_REFERENCE_NONE, EK_REFERENCE_NEW, EK_REFERENCE_FIRST };

typedef enum ek_pool {
    EK_POOL_STRING,
    EK_POOL_SOURCE,
    EK_POOL_CALL,
    EK_POOL_SIZE,
    EK_POOL_TYPE,
    EK_POOL_EXPR,
    EK_POOL_COUNT
} ek_pool;

/* No value of an enum is stored: each has a word, which must never change. */
typedef struct ek_vocabulary {
    const char *noun;
    const char *const *words;
    size_t count;
} ek_vocabulary;

extern const ek_vocabulary ek_size_words, ek_type_words, ek_expr_words, ek_attr_words;

/* A header and then the payload, which is these parts joined, in `arena`. */
ek_bytes ek_bytecode_seal(ek_arena *arena, const ek_bytes *parts, size_t count);

/* Checks the header, and that the payload is as it was sealed. */
ek_status ek_bytecode_unseal(ek_context *cx, ek_loc file, ek_bytes bytes, ek_bytes *payload);

#endif
