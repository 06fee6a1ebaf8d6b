/* Names and strings, as `.ein` spells them. */
#ifndef EK_IR_NAME_H
#define EK_IR_NAME_H

#include "ir/core/text.h"

/* Letters, digits and `_`, with no digit first. It may be a keyword. */
bool ek_name_is_word(const char *name);

/*
 * A name that is no identifier, or is a keyword, goes in back quotes. Inside those and inside
 * strings, a backslash escapes itself and the quote, and `\xHH` is a control character. Strings
 * also escape their braces, which would otherwise interpolate.
 */
void ek_name_print(ek_text *out, const char *name);
void ek_string_print(ek_text *out, const char *string);

#endif
