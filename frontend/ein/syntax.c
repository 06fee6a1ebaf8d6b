/* Builds syntax trees, and words syntax errors. */
#include "frontend/ein/syntax.h"

#include <string.h>

ek_symbol *ek_symbol_of(ek_reader *reader, const char *text)
{
    ek_symbol *symbol = ek_names_find(&reader->symbols, text);

    if (!symbol) {
        symbol = EK_NEW(reader->arena, ek_symbol, 1);
        symbol->text = ek_arena_string(reader->lasting, text, strlen(text));
        ek_names_put(reader->arena, &reader->symbols, symbol->text, symbol);
    }
    return symbol;
}

bool ek_reader_report(ek_reader *reader, ek_loc loc, const char *message)
{
    if (reader->stopped)
        return false;
    if (reader->error_count++ == EK_MAX_ERRORS) {
        ek_error(reader->cx, loc, "stopping after %d errors", EK_MAX_ERRORS);
        reader->stopped = true;
        return false;
    }
    ek_error(reader->cx, loc, "%s", message);
    return true;
}

void ek_syntax_error(ek_parser *p, ek_place place, const char *format, ...)
{
    ek_text message = {.arena = p->reader->arena};
    ek_loc loc = {.source = p->source, .offset = place.offset, .line = place.line};
    va_list arguments;

    va_start(arguments, format);
    ek_text_vformat(&message, format, arguments);
    va_end(arguments);
    ek_reader_report(p->reader, loc, ek_text_get(&message));
    p->failed = true;
}

void ek_syntax_too_deep(ek_parser *p, ek_place place)
{
    ek_syntax_error(p, place, "this nests too deeply: the limit on nesting is %d", EK_MAX_NESTING);
    p->reader->stopped = true;
}

void ek_syntax_unexpected(ek_parser *p, const char *const *expected, int count)
{
    enum { LONGEST_QUOTE = 40 };
    ek_text wanted = {.arena = p->reader->arena};
    int length = (int)(p->cursor.offset - p->token.offset);
    bool ends_statement = false;

    for (int i = 0; i < count; i++) {
        ek_text_format(&wanted, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " or ", expected[i]);
        ends_statement |= strcmp(expected[i], "';'") == 0;
    }
    if (ends_statement && (length == 0 || p->token.line > p->previous_end.line))
        ek_syntax_error(p, p->previous_end, "expected ';' at the end of the statement");
    else if (length == 0)
        ek_syntax_error(p, p->previous_end, "expected %s, but the text ends", ek_text_get(&wanted));
    else if (length > LONGEST_QUOTE)
        ek_syntax_error(p, p->token, "expected %s", ek_text_get(&wanted));
    else
        ek_syntax_error(p, p->token, "expected %s, found '%.*s'", ek_text_get(&wanted), length,
                        p->source->text + p->token.offset);
}

ek_ast *ek_ast_new(ek_parser *p, ek_ast shape)
{
    if (shape.kind == EK_AST_REDUCE)
        shape.depth = shape.head->depth;
    for (const ek_ast *part = shape.parts.first; part; part = part->next)
        shape.depth = EK_MAX(shape.depth, part->depth + 1);
    if (shape.depth > EK_MAX_NESTING) {
        ek_syntax_too_deep(p, shape.place);
        shape = (ek_ast){.kind = EK_AST_BAD, .place = shape.place};
    }
    return ek_arena_copy(p->reader->arena, &shape, 1, sizeof shape);
}

ek_asts ek_asts_of(ek_ast *first, ek_ast *second)
{
    first->next = second;
    return second ? (ek_asts){first, second, 2} : (ek_asts){first, first, 1};
}

const ek_statement *ek_read_file(ek_reader *reader, const ek_source *source)
{
    ek_parser p = {.reader = reader, .source = source};

    ek_parser_run(&p);
    return p.statements.first;
}

const ek_ast *ek_read_value(ek_reader *reader, const ek_source *source)
{
    ek_parser p = {.reader = reader, .source = source, .wants_value = true};

    ek_parser_run(&p);
    return p.failed ? NULL : p.value;
}
