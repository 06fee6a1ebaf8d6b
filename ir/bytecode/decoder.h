/*
 * What the readers of bytecode share. A right checksum proves nothing about the writer, so every
 * value is checked, and is built by the calls that any other maker of IR uses.
 */
#ifndef EK_IR_BYTECODE_DECODER_H
#define EK_IR_BYTECODE_DECODER_H

#include "ir/bytecode/format.h"

/* Sharing can describe far more than a file holds, so each value says how large it is in full. */
typedef struct ek_shared {
    const void *value;
    int depth;
    int64_t weight;
} ek_shared;

typedef struct ek_decoder {
    ek_context *cx;
    ek_arena *arena;   /* released when reading ends */
    ek_arena *lasting; /* for what the IR points at */
    ek_loc file;
    const uint8_t *start, *at, *end;
    jmp_buf escape;

    EK_LIST(ek_shared) pools[EK_POOL_COUNT];
    int nesting;
    ek_shared open[EK_POOL_COUNT]; /* the measures of each pool's innermost definition, so far */

    /* For a module. */
    ek_module *m;
    const ek_bytecode_options *options;
    ek_table dim_names;
    bool declares_dims, keeps_decisions;
    size_t node_count;
} ek_decoder;

/* decoder.c */

/* Checks the envelope, and that `take` reads the whole of a payload that holds `content`. */
ek_status ek_decode(ek_decoder *d, const char *path, ek_bytes bytes, const char *content,
                    void (*take)(ek_decoder *d, void *result), void *result);

/* Both leave ek_decode() with EK_INVALID. The second is for a fault that has been reported. */
_Noreturn void ek_decoder_refuse(ek_decoder *d, const char *format, ...) EK_PRINTF(2, 3);
_Noreturn void ek_decoder_abandon(ek_decoder *d);

#define EK_EXPECT(d, condition, ...) ((condition) ? (void)0 : ek_decoder_refuse(d, __VA_ARGS__))

/* Bracket any reading that may recur. */
void ek_decoder_nest(ek_decoder *d);
void ek_decoder_unnest(ek_decoder *d);

/* Adds a name to a set, and refuses one that is there. */
void ek_decoder_claim(ek_decoder *d, ek_table *taken, const char *name);

uint64_t ek_take_number(ek_decoder *d, uint64_t highest);
int64_t ek_take_signed(ek_decoder *d);

/* Of things that are still to come, and take a byte or more each. */
size_t ek_take_count(ek_decoder *d, size_t highest);

/* Follows a reference, calling `define` if it is a new one. NULL if it is to nothing. */
const void *ek_take_shared(ek_decoder *d, ek_pool pool, const void *(*define)(ek_decoder *d));

const char *ek_take_optional_path(ek_decoder *d); /* which alone need not be UTF-8 */
const char *ek_take_optional_string(ek_decoder *d);
const char *ek_take_string(ek_decoder *d);
unsigned ek_take_kind(ek_decoder *d, const ek_vocabulary *vocabulary);
ek_loc ek_take_loc(ek_decoder *d);

/* read_types.c. Each may give NULL. An extent is free of indices. */
const ek_size *ek_take_size(ek_decoder *d);
const ek_size *ek_take_extent(ek_decoder *d);
const ek_type *ek_take_type(ek_decoder *d);

/* read_weights.c: those that end a module. */
ek_held_weights ek_take_weights(ek_decoder *d);

/* read_values.c. Expressions come back as written ones. A closed one reads no tensor or index. */
const ek_expr *ek_take_expr(ek_decoder *d);
const ek_expr *ek_take_closed_expr(ek_decoder *d);
ek_attr ek_take_attr(ek_decoder *d);
ek_annotation *ek_take_notes(ek_decoder *d);

#endif
