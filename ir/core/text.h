/* Text that grows in an arena. */
#ifndef EK_IR_TEXT_H
#define EK_IR_TEXT_H

#include <stdarg.h>

#include "ir/core/arena.h"

/* Starts empty, as `{.arena = arena}`. */
typedef struct ek_text {
    ek_arena *arena;
    char *bytes;
    size_t length, capacity;
} ek_text;

void ek_text_append(ek_text *text, const void *bytes, size_t length);
void ek_text_put(ek_text *text, const char *string);
void ek_text_format(ek_text *text, const char *format, ...) EK_PRINTF(2, 3);
void ek_text_vformat(ek_text *text, const char *format, va_list arguments) EK_PRINTF(2, 0);

/* Terminated, and never NULL. Valid until the text grows. */
const char *ek_text_get(const ek_text *text);

/* The length of the character that terminated text starts with, or 0 if it is not UTF-8. */
size_t ek_utf8_decode(const char *text, uint32_t *code);

/* How many of these bytes, from the first, are UTF-8. They need no terminator. */
size_t ek_utf8_span(const char *bytes, size_t length);
bool ek_is_utf8(const char *text);

#endif
