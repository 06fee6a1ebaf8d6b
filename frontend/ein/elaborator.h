/*
 * The elaborator runs a syntax tree at compile time. Loops, conditions, constants and calls happen
 * now, and each operation on tensors leaves a node in the graph.
 *
 * A fault is reported once, and gives a bad value, a NULL or false. Whatever is handed one of those
 * passes it on in silence, so one mistake makes one message.
 */
#ifndef EK_FRONTEND_ELABORATOR_H
#define EK_FRONTEND_ELABORATOR_H

#include "frontend/ein/parse.h"
#include "frontend/ein/syntax.h"
#include "ir/ops/op.h"

typedef enum ek_value_kind {
    EK_VALUE_BAD,
    EK_VALUE_CONSTANT, /* `scalar` of `dtype`, which may be a literal type */
    EK_VALUE_SIZE,     /* an index, or a size over dims and variables */
    EK_VALUE_EXPR,     /* any other scalar: a written expression */
    EK_VALUE_TENSOR,
    EK_VALUE_STRING,
    EK_VALUE_LIST,
    EK_VALUE_ELEMENT /* a type variable */
} ek_value_kind;

typedef struct ek_value {
    ek_value_kind kind;
    ek_dtype dtype;
    union {
        ek_scalar scalar;
        const ek_size *size;
        const ek_expr *expr;
        ek_node *tensor;
        const char *string;
        const struct ek_value_list *list;
        const ek_type *element;
    };
} ek_value;

typedef struct ek_value_list {
    int count, depth;
    int64_t weight; /* items at every depth */
    ek_value items[];
} ek_value_list;

#define EK_BAD_VALUE ((ek_value){.kind = EK_VALUE_BAD})

/* What a name stands for. */
typedef struct ek_entry {
    ek_symbol *name;
    ek_place place;
    bool defined;
    const char *fixed_as; /* "a const", "an index"...; NULL if it may be assigned */
    bool indexed;         /* its last assignment was an index statement */
    ek_value value;
    size_t hidden; /* the `local` of its symbol before this entry */
} ek_entry;

/* One source file. */
typedef struct ek_unit {
    const ek_source *source;
    const ek_statement *statements;
    ek_table globals, definitions; /* by symbol; the definitions include imported ones */
    EK_LIST(const ek_symbol *) global_names, definition_names;
    bool loading;
    bool damaged; /* part of it was lost to an error, so a missing name is no news */
} ek_unit;

/* One call that is being inlined, an entry point, or the top of a file. */
typedef struct ek_frame {
    ek_unit *unit;
    const ek_definition *definition; /* NULL at the top of a file */
    const ek_call *call;
    struct ek_frame *caller;
    size_t first_local;
    bool damaged;   /* as for a unit */
    bool abandoned; /* a requirement failed, so the rest would only echo that */
} ek_frame;

/* What an expression may do with tensors. */
typedef enum ek_mode { EK_MODE_COMPILE_TIME, EK_MODE_WHOLE, EK_MODE_ELEMENTS } ek_mode;

typedef enum ek_nesting {
    EK_NESTING_CALLS,
    EK_NESTING_BLOCKS,
    EK_NESTING_IMPORTS,
    EK_NESTING_EXPRESSIONS,
    EK_NESTING_KINDS
} ek_nesting;

typedef enum ek_work {
    EK_WORK_NODES,
    EK_WORK_CALLS,
    EK_WORK_ITERATIONS,
    EK_WORK_STEPS, /* parts of expressions that were evaluated */
    EK_WORK_BYTES,
    EK_WORK_KINDS
} ek_work;

typedef struct ek_operand {
    ek_node *node;
    size_t outer_id;
} ek_operand;

typedef struct ek_elaborator {
    ek_reader reader;
    ek_context *cx;
    ek_module *m;
    ek_arena *arena; /* released when parsing ends */
    const ek_parse_options *options;

    ek_table units;    /* by real path */
    ek_table dims;     /* the first declaration of each, by symbol */
    ek_table defines;  /* the names that `-D` has been applied to */
    ek_table reported; /* places, by their address in the source */
    EK_LIST(const ek_unit *) loaded;
    EK_LIST(ek_requirement) requirements;
    uint64_t searches; /* for repeated names, so far */

    ek_entry ranks;         /* RANKS, which every definition sees */
    bool ranks_are_settled; /* it has been read or declared, so no `const` may change it */

    int nesting[EK_NESTING_KINDS];
    uint64_t work[EK_WORK_KINDS];
    size_t bytes_before; /* what the arenas hold that is no work of unrolling */
    uint64_t sure_nodes; /* those whose making depends on no value, only on which statements run */
    uint64_t decisions;  /* runs of an `if` or a `for` that a local could steer */

    ek_graph *g;
    bool printed; /* the graph has `@holds`, so it is printed IR */
    uint64_t last_variable;
    ek_frame *frame;
    EK_LIST(ek_entry) locals; /* of every frame, outermost first */
    const char *scope;        /* empty, or ends with a dot */
    ek_loc origin;            /* if it is somewhere, it stands for every place: see script.h */

    ek_mode mode;
    const ek_expr *recent[256];   /* by a hash of where each was written */
    EK_LIST(ek_operand) operands; /* of every body being built, outermost first */
    size_t first_operand;
    ek_index indices[EK_MAX_INDICES];
    int index_count;
} ek_elaborator;

/* report.c */

ek_loc ek_loc_at(const ek_elaborator *el, ek_place place);

/* True if it was reported: a place gets one error, however often loops and calls come by. */
bool ek_report(ek_elaborator *el, ek_place place, const char *format, ...) EK_PRINTF(3, 4);
bool ek_is_reported(const ek_elaborator *el, ek_place place);
void ek_report_clash(ek_elaborator *el, ek_place place, const char *name, ek_loc earlier);

/* Finds the known name that is nearest a wrong one. Starts as `{.wrong = name}`. */
typedef struct ek_guess {
    const char *wrong, *best;
    size_t distance;
} ek_guess;

void ek_guess_offer(ek_guess *guess, const char *name);

/* "; did you mean 'x'?", or nothing. */
const char *ek_guess_text(ek_elaborator *el, const ek_guess *guess);

/* Each is false past its limit, which stops the elaborator. */
bool ek_nest(ek_elaborator *el, ek_place place, ek_nesting what);
void ek_unnest(ek_elaborator *el, ek_nesting what);
bool ek_can_afford(ek_elaborator *el, ek_place place, ek_work what, uint64_t amount);
bool ek_spend(ek_elaborator *el, ek_place place, ek_work what, uint64_t amount);
bool ek_has_room(ek_elaborator *el, ek_place place);
size_t ek_bytes_held(const ek_elaborator *el);

/* scope.c */

void ek_frame_enter(ek_elaborator *el, ek_frame *frame);
void ek_frame_leave(ek_elaborator *el);

/* The frame's entry for a name, which may not be `defined`. Valid until another is made. */
ek_entry *ek_local_get(ek_elaborator *el, ek_symbol *name);

/* A local or a visible global; else NULL. */
const ek_entry *ek_name_find(const ek_elaborator *el, const ek_symbol *name);
ek_value ek_name_value(ek_elaborator *el, const ek_symbol *name, ek_place place);

/* Binds a name whatever it stood for, and returns that, for ek_name_restore(). */
ek_entry ek_name_bind(ek_elaborator *el, ek_symbol *name, ek_place place, const char *fixed_as,
                      ek_value value);
void ek_name_restore(ek_elaborator *el, const ek_entry *earlier);

/* As ek_name_bind(), but refuses to change what is fixed. */
void ek_name_assign(ek_elaborator *el, ek_symbol *name, ek_place place, const char *fixed_as,
                    ek_value value);

/* Among a chain's items of a kind, the first whose name an earlier one has; or NULL. */
const ek_ast *ek_find_repeat(ek_elaborator *el, const ek_ast *first, ek_ast_kind kind);

/* The dotted name of something in the current `@scope`; lives in the module. */
const char *ek_scoped_name(ek_elaborator *el, const char *name);

/* value.c */

ek_value ek_value_from_int(int64_t value);
ek_value ek_value_from_bool(bool value);
ek_value ek_value_from_size(const ek_size *size);
ek_value ek_value_from_tensor(ek_node *n);

/* A bad value if it is past the limits on expressions. */
ek_value ek_value_from_expr(ek_elaborator *el, ek_place place, ek_expr shape);

bool ek_value_is_scalar(ek_value value);
bool ek_value_is(ek_value value, ek_class classes); /* a constant of one of those */
const ek_size *ek_value_as_size(ek_elaborator *el, ek_value value);
const char *ek_value_describe(ek_elaborator *el, ek_value value);

/* Reports "`what` must be `wanted`, but...", unless the value is bad. */
void ek_value_refuse(ek_elaborator *el, ek_place place, ek_value value, const char *what,
                     const char *wanted);

/* NULL for anything but a scalar. */
const ek_expr *ek_value_written(ek_elaborator *el, ek_place place, ek_value value);
ek_attr ek_value_attr(ek_elaborator *el, ek_place place, ek_value value);

/* fold.c: operations on values, done now if their operands allow. */

ek_value ek_value_apply(ek_elaborator *el, ek_place place, ek_prim prim, const ek_value *operands,
                        const ek_place *places);
ek_value ek_value_cast(ek_elaborator *el, ek_place place, const ek_type *to, ek_value value);

/* expression.c */

ek_value ek_evaluate_expression(ek_elaborator *el, const ek_ast *e);

/* `prim` of the expression `first` and those after it. */
ek_value ek_evaluate_prim(ek_elaborator *el, ek_place place, ek_prim prim, const ek_ast *first);

/* As ek_evaluate_expression(), but a whole tensor becomes an operand of the body being built. */
ek_value ek_evaluate_operand(ek_elaborator *el, const ek_ast *e);

/* constant.c: expressions that may not touch tensors. `what` names them in messages. */

ek_value ek_compile_time(ek_elaborator *el, const ek_ast *e);
bool ek_compile_time_int(ek_elaborator *el, const ek_ast *e, const char *what, int64_t *value);
const char *ek_compile_time_string(ek_elaborator *el, const ek_ast *e, const char *what);
const ek_size *ek_compile_time_extent(ek_elaborator *el, const ek_ast *e, const char *what);

/* Both ends are included; an empty range has `low > high`. */
bool ek_compile_time_range(ek_elaborator *el, const ek_ast *e, ek_range *range);

/* The element type that a name or variable stands for; else NULL, and nothing is reported. */
const ek_type *ek_element_find(ek_elaborator *el, const ek_ast *head);
const ek_type *ek_compile_time_type(ek_elaborator *el, const ek_ast *e);
bool ek_rank_fits(ek_elaborator *el, const ek_ast *subscript);

/* node.c. A node has no name until its statement ends. */

ek_node *ek_add_node(ek_elaborator *el, ek_place place, const ek_op *op, ek_node *const *in,
                     int count);

/* A `map` that passes `n` on. */
ek_node *ek_add_identity(ek_elaborator *el, ek_place place, ek_node *n);

/* Collects the inputs of a `map` or `index` node while its body is evaluated. */
typedef struct ek_body {
    ek_mode outer_mode;
    size_t outer_first_operand;
} ek_body;

ek_body ek_body_begin(ek_elaborator *el, ek_mode mode);
int ek_body_slot(ek_elaborator *el, ek_node *n);

/* Makes the node, unless `expr` is NULL. */
ek_node *ek_body_end(ek_elaborator *el, ek_body body, ek_place place, const ek_expr *expr);

/* The node that a whole-tensor expression stands for. `inputs` is an `@inputs` note, or NULL. */
ek_node *ek_evaluate_tensor(ek_elaborator *el, const ek_ast *e, const ek_ast *inputs);

/* index.c */

/* The name in `i` or `i < N`; else NULL. */
const ek_ast *ek_index_name(const ek_ast *e);

ek_value ek_evaluate_read(ek_elaborator *el, const ek_ast *read, ek_node *n,
                          const ek_ast *fallback);
ek_value ek_evaluate_reduce(ek_elaborator *el, const ek_ast *e);
ek_node *ek_evaluate_index_statement(ek_elaborator *el, const ek_statement *s);

/* call.c, library.c and inline.c. A call fills in `count` results; on a fault they stay NULL. */

ek_value ek_evaluate_call(ek_elaborator *el, const ek_ast *call);
void ek_call_for_results(ek_elaborator *el, const ek_ast *call, ek_node **results, int count);

/* Reports a call of a name that nothing defines. */
void ek_call_check_name(ek_elaborator *el, const ek_ast *call);

/* Checks that keyed arguments come last and differ. Returns how many precede them, or -1. */
int ek_call_positional_count(ek_elaborator *el, const ek_ast *call);
const ek_ast *ek_call_keyed(const ek_ast *call, const char *key);
void ek_call_refuse_key(ek_elaborator *el, const ek_ast *call, const ek_ast *argument,
                        const ek_guess *guess);
void ek_call_refuse_count(ek_elaborator *el, const ek_ast *call, const char *noun, int least,
                          int most, int given);

void ek_call_library(ek_elaborator *el, const ek_ast *call, const ek_op *op, ek_node **results);
void ek_call_definition(ek_elaborator *el, const ek_ast *call, ek_definition *d, ek_node **results);

/* Adds the graph of an entry point to the module. */
void ek_elaborate_entry(ek_elaborator *el, ek_definition *d);

/* signature.c */

/* Reports what is wrong with a signature whoever calls it, and marks the definition faulty. */
void ek_signature_check(ek_elaborator *el, ek_definition *d);

/* The value as the attribute's declared type has it. */
ek_value ek_attribute_convert(ek_elaborator *el, ek_place place, const ek_ast_parameter *attribute,
                              ek_value value);

/* Binds a fresh variable to each name in the parameters' types that stands for nothing yet. */
void ek_signature_bind_variables(ek_elaborator *el, const ek_definition *d);

/* notes.c */

/* A statement's notes, evaluated. */
typedef struct ek_statement_notes {
    const char *scope;
    ek_nodes after;
    ek_table awaited; /* the same nodes */
    const ek_ast *inputs, *shard;
    ek_annotation *kept;
    bool on_weight;
} ek_statement_notes;

ek_statement_notes ek_notes_evaluate(ek_elaborator *el, const ek_ast *notes, bool on_weight);
void ek_notes_apply(ek_elaborator *el, const ek_statement_notes *notes, ek_node *n);
void ek_notes_apply_to_graph(ek_elaborator *el, const ek_ast *notes);

/* statement.c */

void ek_run_statements(ek_elaborator *el, const ek_statement *first);
void ek_run_require(ek_elaborator *el, const ek_statement *s);

/* dormant.c */

void ek_check_dormant_code(ek_elaborator *el, const ek_unit *unit);

/* globals.c and unit.c */

void ek_run_global(ek_elaborator *el, const ek_statement *s);

/* The value of a `-D`. If that is a range, it is bad, and `range` is set unless it is NULL. */
ek_value ek_define_evaluate(ek_elaborator *el, const ek_define *define, ek_range *range);

/* Sets RANKS to its `-D`, or to 1. */
void ek_ranks_define(ek_elaborator *el);

/* Reports each `-D` that nothing in the main unit or its imports took. */
void ek_defines_check(ek_elaborator *el, const ek_unit *unit);

/* Reads a file and those it imports, and runs their globals. */
ek_unit *ek_unit_load(ek_elaborator *el, const char *path, const char *text, size_t length);

#endif
