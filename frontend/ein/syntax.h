/* From text to a syntax tree: what the lexer, the grammar and their callers share. */
#ifndef EK_FRONTEND_SYNTAX_H
#define EK_FRONTEND_SYNTAX_H

#include "frontend/ein/ast.h"

/* What lasts from one source of a module to the next. */
typedef struct ek_reader {
    ek_context *cx;
    ek_arena *arena;   /* for trees */
    ek_arena *lasting; /* for sources, names and strings, which the IR points at */
    ek_table symbols;
    uint64_t last_variable; /* the highest n of any `?name.n` */
    int error_count;
    bool stopped; /* by a limit: nothing more is read or reported */
} ek_reader;

/* Copies the text, less any byte-order mark. Reports text that is not UTF-8, and returns NULL. */
const ek_source *ek_source_new(ek_reader *reader, const char *path, const char *text,
                               size_t length);

/* What did not parse is reported, and is an EK_STATEMENT_BAD. */
const ek_statement *ek_read_file(ek_reader *reader, const ek_source *source);

/* One expression or range; NULL if it did not parse. */
const ek_ast *ek_read_value(ek_reader *reader, const ek_source *source);

ek_symbol *ek_symbol_of(ek_reader *reader, const char *text);

/* Reports an error, unless reading has stopped, and stops it if that makes too many. */
bool ek_reader_report(ek_reader *reader, ek_loc loc, const char *message);

/* The rest is for lexer.l and grammar.y. */

typedef struct ek_parser {
    ek_reader *reader;
    const ek_source *source;
    void *scanner;
    bool started, wants_value;
    bool failed;

    ek_place token, cursor; /* where the latest token starts and ends */
    ek_place token_end;     /* the same as `cursor`, but for blanks and comments */
    ek_place previous_end;  /* of the token before */
    int open_brackets;

    ek_statements statements;
    const ek_ast *value;
} ek_parser;

/* Runs the grammar over the parser's source. */
void ek_parser_run(ek_parser *p);

void ek_syntax_error(ek_parser *p, ek_place place, const char *format, ...) EK_PRINTF(3, 4);
void ek_syntax_too_deep(ek_parser *p, ek_place place);

/* Reports that the latest token is none of `expected`. */
void ek_syntax_unexpected(ek_parser *p, const char *const *expected, int count);

/* Each decodes the latest token, or reports why it cannot and returns false or NULL. */
bool ek_token_integer(ek_parser *p, const char *text, uint64_t *value);
bool ek_token_real(ek_parser *p, const char *text, double *value);
const char *ek_token_string(ek_parser *p, const char *quoted);
ek_symbol *ek_token_quoted_name(ek_parser *p, const char *quoted);
ek_symbol *ek_token_variable(ek_parser *p, const char *text);
void ek_token_stray(ek_parser *p, const char *character);

/* A copy of `shape`, or an EK_AST_BAD if it nests too deeply. */
ek_ast *ek_ast_new(ek_parser *p, ek_ast shape);

/* A chain of one or two parts; `second` may be NULL. */
ek_asts ek_asts_of(ek_ast *first, ek_ast *second);

#endif
