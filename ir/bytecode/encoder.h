/* What the writers of bytecode share. Each ek_put_ has an ek_take_ that reads what it wrote. */
#ifndef EK_IR_BYTECODE_ENCODER_H
#define EK_IR_BYTECODE_ENCODER_H

#include "ir/bytecode/format.h"

typedef struct ek_encoder {
    ek_context *cx;
    ek_arena *arena;
    ek_text out;
    const ek_bytecode_content *content; /* NULL for a type alone */

    /* From each value that has been defined to its reference. */
    ek_table defined[EK_POOL_COUNT];
} ek_encoder;

void ek_put_number(ek_encoder *e, uint64_t number);
void ek_put_string(ek_encoder *e, const char *string);
void ek_put_loc(ek_encoder *e, ek_loc loc);
void ek_put_size(ek_encoder *e, const ek_size *size);
void ek_put_type(ek_encoder *e, const ek_type *type);
void ek_put_expr(ek_encoder *e, const ek_expr *x);
void ek_put_attr(ek_encoder *e, const char *key, const ek_attr *attr);
void ek_put_notes(ek_encoder *e, const ek_annotation *notes);

#endif
