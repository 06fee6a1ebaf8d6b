/* The grammar of `.ein`. Its actions only build the tree; the elaborator gives it meaning. */

%require "3.6"
%expect 0
%define api.pure full
%define api.prefix {ek_yy}
%define api.token.prefix {TOKEN_}
%define api.location.type {ek_place}
%define parse.error custom
%locations
%param {ek_parser *p}

%code requires {
#include "frontend/ein/syntax.h"
}

%code provides {
int ek_grammar_lex(EK_YYSTYPE *value, ek_place *place, ek_parser *p);
}

%code {
#undef yylex
#define yylex ek_grammar_lex

/* The stack never grows, so the parser never allocates. A level of nesting takes under 8 slots. */
#define YYINITDEPTH (8 * EK_MAX_NESTING)
#define YYMAXDEPTH YYINITDEPTH

#define YYLLOC_DEFAULT(place, parts, count) ((place) = YYRHSLOC(parts, (count) ? 1 : 0))

#define NEW(type, ...) ek_arena_copy(p->reader->arena, &(type){__VA_ARGS__}, 1, sizeof(type))
#define AST(what, at, ...) ek_ast_new(p, (ek_ast){.kind = EK_AST_##what, .place = at, __VA_ARGS__})
#define OPERATOR(at, id, a, b) AST(OPERATOR, at, .prim = id, .parts = ek_asts_of(a, b))
#define STATEMENT(what, at, ...) \
    NEW(ek_statement, .kind = EK_STATEMENT_##what, .place = at, __VA_ARGS__)
#define PARAMETER(at, ...) NEW(ek_ast_parameter, .place = at, __VA_ARGS__)

/* With custom reports, bison calls this only when its stack is full. */
static void yyerror(const ek_place *place, ek_parser *p, const char *message)
{
    (void)message;
    ek_syntax_too_deep(p, *place);
}
}

%union {
    uint64_t integer;
    double real;
    const char *text;
    ek_symbol *name;
    ek_prim prim;
    ek_ast *ast;
    ek_asts asts;
    ek_ast_parameter *parameter;
    ek_ast_parameters parameters;
    ek_statement *statement;
    ek_statements statements;
    ek_definition_kind definition_kind;
}

%token END 0 "the end"
%token START_FILE START_VALUE
%token IMPORT "import" WEIGHTS "weights" CONST "const" DIM "dim" REQUIRE "require"
%token OP "op" GRAPH "graph" EXPORT "export" WEIGHT "weight"
%token FOR "for" IN "in" IF "if" ELSE "else" INOUT "inout"
%token ARROW "->" UNTIL ".." THROUGH "..="
%token <name> NAME "a name" VARIABLE NOTE
%token <integer> INTEGER BOOL
%token <real> REAL
%token <text> STRING "a string" STRING_HEAD STRING_MIDDLE STRING_TAIL "the rest of the string"
%token <prim> OR AND NOT COMPARE BIT_OR BIT_XOR BIT_AND SHIFT PLUS MINUS PRODUCT BIT_NOT

%right "else"
%left OR
%left AND
%precedence NOT
%nonassoc COMPARE
%left BIT_OR
%left BIT_XOR
%left BIT_AND
%left SHIFT
%left PLUS MINUS
%left PRODUCT
%precedence BIT_NOT

%type <ast> expression operand head name call subscript string range argument note
%type <ast> constant dim annotation attribute_type
%type <asts> expressions expression_list arguments argument_list template
%type <asts> names constants dims notes
%type <parameter> tensor attribute result
%type <parameters> tensors tensor_list attributes attribute_list results result_list
%type <statement> global definition statement anywhere conditional otherwise block
%type <statements> statements
%type <definition_kind> definition_kind

%%

start
    : START_FILE globals
    | START_VALUE expression { p->value = $2; }
    | START_VALUE range      { p->value = $2; }
    ;

globals
    : %empty
    | globals global { EK_CHAIN_APPEND(p->statements, $2); }
    ;

/* Recovery skips to the next keyword that starts a global, and over any body on the way. */
global
    : "import" STRING ';'  { $$ = STATEMENT(IMPORT, @1, .value = AST(STRING, @2, .text = $2)); }
    | "weights" string ';' { $$ = STATEMENT(WEIGHTS, @1, .value = $2); }
    | "dim" dims ';'       { $$ = STATEMENT(DIM, @1, .targets = $2); }
    | anywhere
    | definition
    | error                { $$ = STATEMENT(BAD, @1); }
    | error block          { $$ = STATEMENT(BAD, @1); }
    ;

anywhere
    : "const" constants ';'    { $$ = STATEMENT(CONST, @1, .targets = $2); }
    | "require" expression ';' { $$ = STATEMENT(REQUIRE, @1, .value = $2); }
    ;

constants
    : constant               { $$ = ek_asts_of($1, NULL); }
    | constants ',' constant { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

constant
    : NAME '=' expression { $$ = AST(KEYED, @1, .name = $1, .parts = ek_asts_of($3, NULL)); }
    ;

dims
    : dim          { $$ = ek_asts_of($1, NULL); }
    | dims ',' dim { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

dim
    : NAME "in" range { $$ = AST(KEYED, @1, .name = $1, .parts = ek_asts_of($3, NULL)); }
    ;

range
    : expression ".." expression  { $$ = AST(RANGE, @2, .parts = ek_asts_of($1, $3)); }
    | expression "..=" expression { $$ = AST(RANGE, @2, .integer = 1, .parts = ek_asts_of($1, $3)); }
    ;

/* Definitions */

definition
    : definition_kind NAME '(' tensors attributes ')' "->" '(' results ')' notes block {
        ek_definition *d = NEW(ek_definition, .kind = $definition_kind, .name = $NAME,
                               .place = @NAME, .tensors = $tensors, .attributes = $attributes,
                               .results = $results, .notes = $notes.first, .body = $block);
        $$ = STATEMENT(DEFINE, @1, .definition = d);
    }
    ;

definition_kind
    : "op"             { $$ = EK_DEFINITION_OP; }
    | "graph"          { $$ = EK_DEFINITION_GRAPH; }
    | "export" "graph" { $$ = EK_DEFINITION_ENTRY; }
    ;

tensors
    : %empty { $$ = (ek_ast_parameters){0}; }
    | tensor_list
    | tensor_list ','
    ;

tensor_list
    : tensor                 { $$ = (ek_ast_parameters){$1, $1, 1}; }
    | tensor_list ',' tensor { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

tensor
    : result notes         { $$ = $1; $$->notes = $2.first; }
    | "inout" result notes { $$ = $2; $$->notes = $3.first; $$->inout = true; }
    ;

attributes
    : %empty                 { $$ = (ek_ast_parameters){0}; }
    | ';'                    { $$ = (ek_ast_parameters){0}; }
    | ';' attribute_list     { $$ = $2; }
    | ';' attribute_list ',' { $$ = $2; }
    ;

attribute_list
    : attribute                    { $$ = (ek_ast_parameters){$1, $1, 1}; }
    | attribute_list ',' attribute { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

attribute
    : NAME ':' attribute_type { $$ = PARAMETER(@1, .name = $1, .type = $3); }
    | NAME ':' attribute_type '=' expression {
        $$ = PARAMETER(@1, .name = $1, .type = $3, .preset = $5);
    }
    ;

attribute_type
    : name
    | "dim"                  { $$ = AST(NAME, @1, .name = ek_symbol_of(p->reader, "dim")); }
    | '[' attribute_type ']' { $$ = AST(LIST, @1, .parts = ek_asts_of($2, NULL)); }
    ;

results
    : %empty { $$ = (ek_ast_parameters){0}; }
    | result_list
    | result_list ','
    ;

result_list
    : result                 { $$ = (ek_ast_parameters){$1, $1, 1}; }
    | result_list ',' result { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

result
    : NAME annotation { $$ = PARAMETER(@1, .name = $1, .type = $2); }
    ;

annotation
    : %empty        { $$ = NULL; }
    | ':' subscript { $$ = $2; }
    ;

/* Statements. Recovery skips to the end of one, or of its block. */

block
    : '{' statements '}' { $$ = $2.first; }
    | '{' statements error '}' {
        EK_CHAIN_APPEND($2, STATEMENT(BAD, @3));
        $$ = $2.first;
    }
    ;

statements
    : %empty               { $$ = (ek_statements){0}; }
    | statements statement { $$ = $1; EK_CHAIN_APPEND($$, $2); }
    ;

statement
    : names annotation '=' expression notes ';' {
        $$ = STATEMENT(ASSIGN, @1, .targets = $1, .type = $2, .value = $4, .notes = $5.first);
    }
    | name '(' arguments ')' notes ';' {
        ek_ast *call = AST(CALL, @1, .head = $1, .parts = $3);
        $$ = STATEMENT(ASSIGN, @1, .value = call, .notes = $5.first);
    }
    | name '[' expressions ']' annotation '=' expression notes ';' {
        ek_ast *target = AST(SUBSCRIPT, @1, .head = $1, .parts = $3);
        $$ = STATEMENT(INDEX, @1, .targets = ek_asts_of(target, NULL), .type = $5, .value = $7,
                       .notes = $8.first);
    }
    | "weight" name ':' subscript notes ';' {
        $$ = STATEMENT(WEIGHT, @2, .targets = ek_asts_of($2, NULL), .type = $4, .notes = $5.first);
    }
    | "weight" name ':' subscript '=' expression notes ';' {
        $$ = STATEMENT(WEIGHT, @2, .targets = ek_asts_of($2, NULL), .type = $4, .value = $6,
                       .notes = $7.first);
    }
    | "for" name "in" range block {
        $$ = STATEMENT(FOR, @1, .targets = ek_asts_of($2, NULL), .value = $4, .body = $5);
    }
    | conditional
    | anywhere
    | error ';'             { $$ = STATEMENT(BAD, @1); yyerrok; }
    | error block otherwise { $$ = STATEMENT(BAD, @1); }
    ;

conditional
    : "if" expression block otherwise {
        $$ = STATEMENT(IF, @1, .value = $2, .body = $3, .otherwise = $4);
    }
    ;

otherwise
    : %empty             { $$ = NULL; }
    | "else" block       { $$ = $2; }
    | "else" conditional { $$ = $2; }
    ;

names
    : name           { $$ = ek_asts_of($1, NULL); }
    | names ',' name { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

notes
    : %empty     { $$ = (ek_asts){0}; }
    | notes note { $$ = $1; EK_CHAIN_APPEND($$, $2); }
    ;

note
    : NOTE                   { $$ = AST(NOTE, @1, .name = $1); }
    | NOTE '(' arguments ')' { $$ = AST(NOTE, @1, .name = $1, .parts = $3); }
    ;

/* Expressions */

expression
    : operand
    | expression "else" expression  { $$ = AST(GUARD, @2, .parts = ek_asts_of($1, $3)); }
    | expression OR expression      { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression AND expression     { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression COMPARE expression { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression BIT_OR expression  { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression BIT_XOR expression { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression BIT_AND expression { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression SHIFT expression   { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression PLUS expression    { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression MINUS expression   { $$ = OPERATOR(@2, $2, $1, $3); }
    | expression PRODUCT expression { $$ = OPERATOR(@2, $2, $1, $3); }
    | NOT expression                { $$ = OPERATOR(@1, $1, $2, NULL); }
    | BIT_NOT expression            { $$ = OPERATOR(@1, $1, $2, NULL); }
    | MINUS expression %prec BIT_NOT { $$ = OPERATOR(@1, EK_PRIM_NEG, $2, NULL); }
    | PLUS expression %prec BIT_NOT  { $$ = $2; }
    ;

operand
    : INTEGER                      { $$ = AST(INTEGER, @1, .integer = $1); }
    | REAL                         { $$ = AST(REAL, @1, .real = $1); }
    | BOOL                         { $$ = AST(BOOL, @1, .integer = $1); }
    | '?'                          { $$ = AST(UNKNOWN, @1); }
    | '(' expression ')'           { $$ = $2; }
    | '[' expressions ']'          { $$ = AST(LIST, @1, .parts = $2); }
    | subscript '(' expression ')' { $$ = AST(REDUCE, @1, .head = $1, .parts = ek_asts_of($3, NULL)); }
    | subscript
    | call
    | head
    | string
    ;

name
    : NAME { $$ = AST(NAME, @1, .name = $1); }
    ;

head
    : name
    | VARIABLE { $$ = AST(VARIABLE, @1, .name = $1); }
    ;

subscript
    : head '[' expressions ']' { $$ = AST(SUBSCRIPT, @1, .head = $1, .parts = $3); }
    ;

call
    : head '(' arguments ')' { $$ = AST(CALL, @1, .head = $1, .parts = $3); }
    ;

expressions
    : %empty { $$ = (ek_asts){0}; }
    | expression_list
    | expression_list ','
    ;

expression_list
    : expression                     { $$ = ek_asts_of($1, NULL); }
    | expression_list ',' expression { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

arguments
    : %empty { $$ = (ek_asts){0}; }
    | argument_list
    | argument_list ','
    ;

argument_list
    : argument                   { $$ = ek_asts_of($1, NULL); }
    | argument_list ',' argument { $$ = $1; EK_CHAIN_APPEND($$, $3); }
    ;

argument
    : expression
    | constant
    | "inout" NAME { $$ = AST(INOUT, @2, .name = $2); }
    ;

string
    : STRING { $$ = AST(STRING, @1, .text = $1); }
    | template STRING_TAIL {
        EK_CHAIN_APPEND($1, AST(STRING, @2, .text = $2));
        $$ = AST(TEMPLATE, @1, .parts = $1);
    }
    ;

template
    : STRING_HEAD expression { $$ = ek_asts_of(AST(STRING, @1, .text = $1), $2); }
    | template STRING_MIDDLE expression {
        $$ = $1;
        EK_CHAIN_APPEND($$, AST(STRING, @2, .text = $2));
        EK_CHAIN_APPEND($$, $3);
    }
    ;

%%

static bool is_among(yysymbol_kind_t token, const yysymbol_kind_t *tokens, int count)
{
    for (int i = 0; i < count; i++)
        if (tokens[i] == token)
            return true;
    return false;
}

/* Tokens that would only continue what is complete without them go unmentioned. */
static bool is_worth_naming(yysymbol_kind_t token)
{
    return token != YYSYMBOL_ELSE && token != YYSYMBOL_VARIABLE && token != YYSYMBOL_NOTE &&
           token != YYSYMBOL_STRING_HEAD && token != YYSYMBOL_STRING_MIDDLE &&
           (token < YYSYMBOL_OR || token > YYSYMBOL_BIT_NOT);
}

static const char *token_words(ek_parser *p, yysymbol_kind_t token)
{
    const char *name = yysymbol_name(token);
    bool literal = token >= YYSYMBOL_IMPORT && token <= YYSYMBOL_THROUGH;

    return literal ? ek_arena_format(p->reader->arena, "'%s'", name) : name;
}

static int yyreport_syntax_error(const yypcontext_t *context, ek_parser *p)
{
    yysymbol_kind_t found = yypcontext_token(context), tokens[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, tokens, YYNTOKENS);
    const char *words[YYNTOKENS];
    int word_count = 0;

    /* After an error, an early end is more likely its echo than news. */
    if (found == YYSYMBOL_YYEOF && p->failed)
        return 0;
    if (found == YYSYMBOL_COMPARE && is_among(YYSYMBOL_PRODUCT, tokens, count)) {
        ek_syntax_error(p, p->token, "comparisons do not chain; write 'a < b and b < c'");
        return 0;
    }
    if (found == YYSYMBOL_DIM && p->source->text[p->cursor.offset] == '=') {
        ek_syntax_error(p, p->token, "'dim' is a keyword; the library's ops take 'axis' or 'axes'");
        return 0;
    }
    if (is_among(YYSYMBOL_INTEGER, tokens, count))
        words[word_count++] = "an expression";
    else if (is_among(YYSYMBOL_FOR, tokens, count))
        words[word_count++] = "a statement or '}'";
    else if (is_among(YYSYMBOL_IMPORT, tokens, count))
        words[word_count++] = "a definition or a global";
    else
        for (int i = 0; i < count; i++)
            if (is_worth_naming(tokens[i]))
                words[word_count++] = token_words(p, tokens[i]);
    ek_syntax_unexpected(p, words, word_count);
    return 0;
}
