/*
 * Lets an importer build a graph by running `.ein` statements, a few at a time, over names that it
 * binds. Nodes are typed as they are made, so the importer can look at them before it goes on.
 */
#ifndef EK_FRONTEND_SCRIPT_H
#define EK_FRONTEND_SCRIPT_H

#include "frontend/ein/elaborator.h"
#include "ir/infer/inference.h"

typedef struct ek_script {
    ek_elaborator el;
    ek_inference *inference;
    ek_unit unit;    /* the statements that are running, with the prelude's definitions in sight */
    ek_table parsed; /* by text */
    ek_node *typed;  /* the last node that has been */
} ek_script;

/* `prelude` defines ops that the statements may call. The script lives in `arena`. */
ek_script *ek_script_open(ek_arena *arena, ek_graph *g, const ek_parse_options *options,
                          const char *prelude);

/* A set of names. Its nodes and errors are all placed at `loc`, and its nodes named after `stem`.
 */
typedef struct ek_script_frame {
    ek_frame frame;
    ek_loc outer_origin;
    const char *outer_scope;
} ek_script_frame;

void ek_script_enter(ek_script *s, ek_script_frame *frame, ek_loc loc, const char *stem);
void ek_script_leave(ek_script *s, const ek_script_frame *frame);

/* A name that is not bound has a bad value, and binding one to a bad value unbinds it. */
void ek_script_bind(ek_script *s, const char *name, ek_value value);
ek_value ek_script_get(ek_script *s, const char *name);
ek_value ek_script_list(ek_script *s, const ek_value *items, size_t count);

/* Names and consts outlive the statements, and later ones may define them afresh. */
ek_status ek_script_run(ek_script *s, const char *statements);

/* Fails at `loc` once the import holds more memory than unrolled code may. */
ek_status ek_script_check_memory(ek_script *s, ek_loc loc);

/* Types the nodes that the importer has appended by itself. */
ek_status ek_script_settle(ek_script *s);

/* The value of a node that is one scalar, perhaps broadcast; else NULL. */
const ek_expr *ek_node_uniform_value(const ek_node *n);

#endif
