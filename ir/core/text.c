/* Text that grows in an arena. */
#include "ir/core/text.h"

#include <stdio.h>
#include <string.h>

static char *extend(ek_text *text, size_t length)
{
    if (text->length + length >= text->capacity) {
        size_t capacity = EK_MAX(2 * text->capacity, text->length + length + 16);
        char *bytes = ek_arena_alloc(text->arena, capacity, 1);

        if (text->length)
            memcpy(bytes, text->bytes, text->length);
        text->bytes = bytes;
        text->capacity = capacity;
    }
    text->length += length;
    text->bytes[text->length] = '\0';
    return text->bytes + text->length - length;
}

void ek_text_append(ek_text *text, const void *bytes, size_t length)
{
    if (length)
        memcpy(extend(text, length), bytes, length);
}

void ek_text_put(ek_text *text, const char *string)
{
    ek_text_append(text, string, strlen(string));
}

void ek_text_vformat(ek_text *text, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);
    int measured = vsnprintf(NULL, 0, format, again);
    va_end(again);

    size_t length = (size_t)EK_MAX(measured, 0);
    vsnprintf(extend(text, length), length + 1, format, arguments);
}

void ek_text_format(ek_text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *ek_text_get(const ek_text *text)
{
    return text->bytes ? text->bytes : "";
}

size_t ek_utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;

    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    *code &= 0x7Fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3Fu);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

size_t ek_utf8_span(const char *bytes, size_t length)
{
    size_t at = 0;

    for (size_t step = 1; step && at < length; at += step) {
        char character[5] = {0};
        uint32_t code;

        step = ek_utf8_decode(memcpy(character, bytes + at, EK_MIN(length - at, 4)), &code);
    }
    return at;
}

bool ek_is_utf8(const char *text)
{
    return !text[ek_utf8_span(text, strlen(text))];
}
