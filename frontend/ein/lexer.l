/* The tokens of `.ein`. The text is known to be UTF-8, with no NUL bytes. */

%top {
#include <math.h>

#include "frontend/ein/grammar.h"

#define YYSTYPE EK_YYSTYPE
#define YY_DECL static int scan(YYSTYPE *yylval_param, void *yyscanner)

/* The scanner reads from memory, so only allocation can fail, and the arena reports that. */
#define YY_FATAL_ERROR(message) assert(!(message))
#include <assert.h>
}

%option reentrant bison-bridge prefix="ek_yy" extra-type="ek_parser *"
%option 8bit never-interactive nodefault noinput nounput noyywrap warn
%option noyyalloc noyyrealloc noyyfree

%{
#define YY_USER_ACTION                \
    yyextra->token = yyextra->cursor; \
    yyextra->cursor.offset += (uint32_t)yyleng;

#define OPERATOR(token, id) return yylval->prim = EK_PRIM_##id, TOKEN_##token
#define DECODED(token, succeeded) return (succeeded) ? TOKEN_##token : TOKEN_EK_YYerror
#define STRING(token) DECODED(token, yylval->text = ek_token_string(yyextra, yytext))
#define REFUSE(...) return ek_syntax_error(yyextra, yyextra->token, __VA_ARGS__), TOKEN_EK_YYerror
%}

/* Inside the braces of a string. */
%s HOLE

digits     [0-9]+
exponent   [eE][-+]?{digits}
identifier [A-Za-z_][A-Za-z0-9_]*
quoted     `([^`\\\n]|\\.)*`
text       ([^"{\\\n]|\\.)*

%%

<INITIAL>"#".*     |
[ \t\r\f\v]+       ;
<INITIAL>\n        yyextra->cursor.line++;

"import"           return TOKEN_IMPORT;
"weights"          return TOKEN_WEIGHTS;
"const"            return TOKEN_CONST;
"dim"              return TOKEN_DIM;
"require"          return TOKEN_REQUIRE;
"op"               return TOKEN_OP;
"graph"            return TOKEN_GRAPH;
"export"           return TOKEN_EXPORT;
"weight"           return TOKEN_WEIGHT;
"for"              return TOKEN_FOR;
"in"               return TOKEN_IN;
"if"               return TOKEN_IF;
"else"             return TOKEN_ELSE;
"inout"            return TOKEN_INOUT;
"true"|"false"     yylval->integer = *yytext == 't'; return TOKEN_BOOL;
"inf"              yylval->real = INFINITY; return TOKEN_REAL;
"nan"              yylval->real = NAN; return TOKEN_REAL;

"or"               OPERATOR(OR, OR);
"and"              OPERATOR(AND, AND);
"not"              OPERATOR(NOT, NOT);
"=="               OPERATOR(COMPARE, EQ);
"!="               OPERATOR(COMPARE, NE);
"<"                OPERATOR(COMPARE, LT);
"<="               OPERATOR(COMPARE, LE);
">"                OPERATOR(COMPARE, GT);
">="               OPERATOR(COMPARE, GE);
"|"                OPERATOR(BIT_OR, BIT_OR);
"^"                OPERATOR(BIT_XOR, BIT_XOR);
"&"                OPERATOR(BIT_AND, BIT_AND);
"<<"               OPERATOR(SHIFT, SHL);
">>"               OPERATOR(SHIFT, SHR);
"+"                OPERATOR(PLUS, ADD);
"-"                OPERATOR(MINUS, SUB);
"*"                OPERATOR(PRODUCT, MUL);
"/"                OPERATOR(PRODUCT, DIV);
"//"               OPERATOR(PRODUCT, FLOOR_DIV);
"%"                OPERATOR(PRODUCT, MOD);
"~"                OPERATOR(BIT_NOT, BIT_NOT);

"->"               return TOKEN_ARROW;
".."               return TOKEN_UNTIL;
"..="              return TOKEN_THROUGH;
[(\[]              yyextra->open_brackets++; return *yytext;
[)\]]              yyextra->open_brackets -= yyextra->open_brackets > 0; return *yytext;
<INITIAL>[{};]     yyextra->open_brackets = 0; return *yytext;
[,:=?]             return *yytext;

{identifier}       yylval->name = ek_symbol_of(yyextra->reader, yytext); return TOKEN_NAME;
{quoted}           DECODED(NAME, yylval->name = ek_token_quoted_name(yyextra, yytext));
"@"{identifier}    yylval->name = ek_symbol_of(yyextra->reader, yytext + 1); return TOKEN_NOTE;
"?"{identifier}("."{digits})* {
    yylval->name = ek_token_variable(yyextra, yytext + 1);
    return TOKEN_VARIABLE;
}

{digits}|0[xX][0-9a-fA-F]+ {
    DECODED(INTEGER, ek_token_integer(yyextra, yytext, &yylval->integer));
}
{digits}("."{digits})?{exponent}? DECODED(REAL, ek_token_real(yyextra, yytext, &yylval->real));

<INITIAL>\"{text}\"  STRING(STRING);
<INITIAL>\"{text}"{" BEGIN(HOLE); STRING(STRING_HEAD);
<HOLE>"}"{text}"{"   STRING(STRING_MIDDLE);
<HOLE>"}"{text}\"    BEGIN(INITIAL); STRING(STRING_TAIL);

    /* Mistakes that deserve words of their own. */
\"                 {
    if (YY_START == INITIAL)
        REFUSE("this string does not end on its line");
    BEGIN(INITIAL);
    REFUSE("a '{' in this string has no '}'; write '\\{' for a brace");
}
<HOLE>"}"|\n       {
    BEGIN(INITIAL);
    yyextra->cursor.line += *yytext == '\n';
    REFUSE("this string does not end on its line");
}
"`"                REFUSE("this name has no closing back quote");
'[^'\n]*'          REFUSE("strings go in double quotes");
{digits}"."/[^.0-9] REFUSE("a digit must follow a decimal point: write '%s0'", yytext);
"."{digits}        REFUSE("a digit must come before a decimal point: write '0%s'", yytext);
{digits}("."{digits})?{identifier} REFUSE("'%s' is not a number", yytext);
"**"               REFUSE("there is no '**'; write pow(a, b)");
"&&"               REFUSE("there is no '&&'; write 'and'");
"||"               REFUSE("there is no '||'; write 'or'");
"!"                REFUSE("there is no '!'; write 'not'");
"@"                REFUSE("a note's name must follow '@'; a matrix product is matmul(a, b)");
[-+*/]"="          REFUSE("there is no '%s'; write 'a = a %c b'", yytext, *yytext);
[\xC0-\xF7][\x80-\xBF]+|. ek_token_stray(yyextra, yytext); return TOKEN_EK_YYerror;

<<EOF>>            yyextra->token = yyextra->cursor; return TOKEN_END;

%%

void *yyalloc(yy_size_t size, yyscan_t scanner)
{
    return ek_arena_alloc(yyget_extra(scanner)->reader->arena, size, 1);
}

/* Only a buffer that is refilled, or a stack of several, ever grows. */
void *yyrealloc(void *memory, yy_size_t size, yyscan_t scanner)
{
    assert(!memory);
    return yyalloc(size, scanner);
}

void yyfree(void *memory, yyscan_t scanner)
{
}

int ek_grammar_lex(EK_YYSTYPE *value, ek_place *place, ek_parser *p)
{
    int token = p->wants_value ? TOKEN_START_VALUE : TOKEN_START_FILE;

    if (p->started) {
        p->previous_end = p->token_end;
        token = scan(value, p->scanner);
        p->token_end = p->cursor;
    }
    p->started = true;
    *place = p->token;
    if (p->open_brackets > EK_MAX_NESTING)
        ek_syntax_too_deep(p, p->token);
    return p->reader->stopped ? TOKEN_END : token;
}

void ek_parser_run(ek_parser *p)
{
    p->token = p->cursor = p->token_end = (ek_place){.line = 1};
    yylex_init_extra(p, &p->scanner);
    yy_scan_bytes(p->source->text, (int)p->source->length, p->scanner);
    if (ek_yyparse(p) != 0) {
        ek_statement *rest = EK_NEW(p->reader->arena, ek_statement, 1);

        rest->kind = EK_STATEMENT_BAD;
        EK_CHAIN_APPEND(p->statements, rest);
    }
}
