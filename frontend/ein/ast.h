/* The syntax tree of a `.ein` file. */
#ifndef EK_FRONTEND_AST_H
#define EK_FRONTEND_AST_H

#include "ir/graph/prim.h"

/* Within a source that the reader of the tree knows. */
typedef struct ek_place {
    uint32_t offset, line;
} ek_place;

/* A name, interned: equal means the same pointer. */
typedef struct ek_symbol {
    const char *text; /* lives in the module */
    size_t local;     /* its innermost entry among the elaborator's locals, from 1; else 0 */
    uint64_t search;  /* the last search for repeats that met it */
} ek_symbol;

/* Items linked by `next`. */
#define EK_CHAIN(type)      \
    struct {                \
        type *first, *last; \
        int count;          \
    }

#define EK_CHAIN_APPEND(chain, item) \
    ((chain).last = *((chain).count++ ? &(chain).last->next : &(chain).first) = (item))

typedef enum ek_ast_kind {
    EK_AST_BAD, /* stands for a fault that has been reported */
    EK_AST_INTEGER,
    EK_AST_REAL,
    EK_AST_BOOL,     /* `integer` */
    EK_AST_STRING,   /* `text` */
    EK_AST_TEMPLATE, /* "a{b}c": its parts, joined */
    EK_AST_LIST,
    EK_AST_NAME,
    EK_AST_VARIABLE,  /* ?name */
    EK_AST_UNKNOWN,   /* ? */
    EK_AST_OPERATOR,  /* `prim` of the parts */
    EK_AST_CALL,      /* head(parts) */
    EK_AST_SUBSCRIPT, /* head[parts]: a read, an item of a list, a type, or an assignment's target
                       */
    EK_AST_REDUCE,    /* head(part), where the head is a subscript */
    EK_AST_GUARD,     /* part else part */
    EK_AST_KEYED,     /* name = part, or name in part */
    EK_AST_INOUT,     /* inout name */
    EK_AST_RANGE,     /* part..part, with the end included if `integer` */
    EK_AST_NOTE       /* @name(parts) */
} ek_ast_kind;

typedef struct ek_ast ek_ast;
typedef EK_CHAIN(ek_ast) ek_asts;

struct ek_ast {
    ek_ast_kind kind;
    int depth;
    ek_place place;
    union {
        uint64_t integer;
        double real;
        const char *text;
        ek_prim prim;
        ek_symbol *name;
        const ek_ast *head;
    };
    ek_asts parts;
    ek_ast *next;
};

/* A tensor parameter, an attribute or a result. */
typedef struct ek_ast_parameter {
    ek_symbol *name;
    ek_place place;
    bool inout;
    const ek_ast *type;   /* a subscript, or NULL; an attribute's is a name inside any lists */
    const ek_ast *preset; /* an attribute's default, or NULL */
    const ek_ast *notes;
    struct ek_ast_parameter *next;
} ek_ast_parameter;

typedef EK_CHAIN(ek_ast_parameter) ek_ast_parameters;

typedef enum ek_statement_kind {
    EK_STATEMENT_BAD,     /* stands for text that did not parse */
    EK_STATEMENT_ASSIGN,  /* targets: type = value; a bare call has no targets */
    EK_STATEMENT_INDEX,   /* target[indices]: type = value */
    EK_STATEMENT_WEIGHT,  /* weight target: type = value */
    EK_STATEMENT_CONST,   /* keyed targets */
    EK_STATEMENT_REQUIRE, /* value */
    EK_STATEMENT_FOR,     /* for target in value body */
    EK_STATEMENT_IF,      /* if value body else otherwise */
    /* Only at the top of a file. */
    EK_STATEMENT_DIM,     /* keyed targets */
    EK_STATEMENT_IMPORT,  /* value */
    EK_STATEMENT_WEIGHTS, /* value */
    EK_STATEMENT_DEFINE   /* definition */
} ek_statement_kind;

typedef struct ek_statement {
    ek_statement_kind kind;
    ek_place place;
    ek_asts targets;
    const ek_ast *type, *value, *notes;
    const struct ek_statement *body, *otherwise;
    struct ek_definition *definition;
    struct ek_statement *next;
} ek_statement;

typedef EK_CHAIN(ek_statement) ek_statements;

typedef enum ek_definition_kind {
    EK_DEFINITION_OP,
    EK_DEFINITION_GRAPH,
    EK_DEFINITION_ENTRY
} ek_definition_kind;

typedef struct ek_definition {
    ek_definition_kind kind;
    ek_symbol *name;
    ek_place place;
    ek_ast_parameters tensors, attributes, results;
    const ek_ast *notes;
    const ek_statement *body;

    /* Kept by the elaborator. */
    struct ek_unit *unit;
    bool faulty;  /* its signature is; that has been reported */
    bool running; /* it is being inlined */
} ek_definition;

#endif
