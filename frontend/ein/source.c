/* Checks that source text is UTF-8, and decodes its literals. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "frontend/ein/syntax.h"
#include "ir/core/file.h"

/* Why the source cannot be read, with `loc` moved to the place; or NULL. */
static const char *encoding_fault(ek_arena *arena, const ek_source *source, ek_loc *loc)
{
    const char *text = source->text;
    ek_bytes bytes = {text, source->length};

    if (ek_bytes_start_with(bytes, "\xFF\xFE") || ek_bytes_start_with(bytes, "\xFE\xFF"))
        return "this file is UTF-16; save it as UTF-8";
    if (memchr(text, 0, source->length))
        return "this file has NUL bytes, so it is binary or UTF-16; source must be UTF-8 text";

    for (loc->line = 1; loc->offset < source->length;) {
        const char *at = text + loc->offset;
        uint32_t code;
        size_t length = ek_utf8_decode(at, &code);

        if (!length)
            return ek_arena_format(arena, "byte 0x%02X is not valid here in UTF-8; save as UTF-8",
                                   (unsigned char)*at);
        if (code == '\r' && at[1] != '\n' && at[1] != '\r' && at[1] != '\0')
            return "this line ends with a lone carriage return; save the file with LF or CRLF";
        loc->line += code == '\n';
        loc->offset += (uint32_t)length;
    }
    return NULL;
}

const ek_source *ek_source_new(ek_reader *reader, const char *path, const char *text, size_t length)
{
    enum { LONGEST_SOURCE = INT32_MAX - 2 }; /* flex counts in `int`, and adds two bytes */
    ek_source *source = EK_NEW(reader->lasting, ek_source, 1);
    ek_bytes unmarked = ek_bytes_unmarked((ek_bytes){text, length});
    ek_loc loc = {.source = source};
    const char *fault = "this file is too long: the limit on source text is 2 GiB";

    source->path = ek_arena_string(reader->lasting, path, strlen(path));
    if (length <= LONGEST_SOURCE) {
        source->length = unmarked.size;
        source->text = ek_arena_string(reader->lasting, unmarked.data, unmarked.size);
        fault = encoding_fault(reader->arena, source, &loc);
    }
    if (fault)
        ek_reader_report(reader, loc, fault);
    return fault ? NULL : source;
}

bool ek_token_integer(ek_parser *p, const char *text, uint64_t *value)
{
    errno = 0;
    *value = strtoull(text, NULL, text[1] == 'x' || text[1] == 'X' ? 16 : 10);
    if (errno != ERANGE)
        return true;
    ek_syntax_error(p, p->token, "this integer does not fit in 64 bits");
    return false;
}

bool ek_token_real(ek_parser *p, const char *text, double *value)
{
    *value = strtod(text, NULL);
    if (isfinite(*value))
        return true;
    ek_syntax_error(p, p->token, "this number is too large for f64; infinity is 'inf'");
    return false;
}

/* The character that an escape stands for, with `at` moved to its end; 0 if it is no escape. */
static char unescape(const char **at)
{
    const char *text = ++*at;

    if (strchr("\\\"`{}", *text))
        return *text;
    if (*text != 'x' || strspn(text + 1, "01234567") < 1 ||
        strspn(text + 2, "0123456789abcdefABCDEF") < 1)
        return 0;
    *at += 2;
    return (char)strtol((char[]){text[1], text[2], 0}, NULL, 16);
}

/* What lies between two one-byte delimiters. */
static char *unquote(ek_parser *p, ek_arena *arena, const char *quoted, size_t length)
{
    char *text = EK_NEW(arena, char, length), *out = text;

    for (const char *at = quoted + 1; at < quoted + length - 1; at++) {
        ek_place place = {p->token.offset + (uint32_t)(at - quoted), p->token.line};

        *out = *at;
        if (*at == '\\')
            *out = unescape(&at);
        if (!*out) {
            ek_syntax_error(
                p, place, "unknown escape; there are \\\\, \\\", \\`, \\{, \\} and \\x01 to \\x7F");
            return NULL;
        }
        out++;
    }
    return text;
}

const char *ek_token_string(ek_parser *p, const char *quoted)
{
    return unquote(p, p->reader->lasting, quoted, strlen(quoted));
}

ek_symbol *ek_token_quoted_name(ek_parser *p, const char *quoted)
{
    const char *text = unquote(p, p->reader->arena, quoted, strlen(quoted));

    return text ? ek_symbol_of(p->reader, text) : NULL;
}

ek_symbol *ek_token_variable(ek_parser *p, const char *text)
{
    const char *dot = strrchr(text, '.');
    uint64_t number = dot ? strtoull(dot + 1, NULL, 10) : 0;

    /* Counting on from a lower number never reaches one past this. */
    if (number <= INT64_MAX)
        p->reader->last_variable = EK_MAX(p->reader->last_variable, number);
    return ek_symbol_of(p->reader, text);
}

void ek_token_stray(ek_parser *p, const char *character)
{
    uint32_t code;

    ek_utf8_decode(character, &code);
    if (code < ' ' || code == 0x7F)
        ek_syntax_error(p, p->token, "stray control character U+%04" PRIX32, code);
    else if (code < 0x80)
        ek_syntax_error(p, p->token, "stray '%s'", character);
    else
        ek_syntax_error(p, p->token,
                        "stray '%s' (U+%04" PRIX32 "); only comments, strings and names in back "
                        "quotes may go beyond ASCII",
                        character, code);
}
