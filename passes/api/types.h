/* What public sizes and types share. Each check reports EK_MISUSE. */
#ifndef EK_PASSES_API_TYPES_H
#define EK_PASSES_API_TYPES_H

#include "ir/types/type.h"

/* It is not null, and is of this context. A size must also be free of indices. */
ek_status ek_size_check(ek_context *cx, const ek_size *size);
ek_status ek_type_check(ek_context *cx, const ek_type *type);

ek_status ek_dtype_check(ek_context *cx, ek_dtype dtype);

/* Sets `*text` to the context's one copy of `made`, so that asking again costs no memory. */
ek_status ek_text_give(ek_context *cx, const char *made, const char **text);

#endif
