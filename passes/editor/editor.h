/* The insides of the public editor. It checks all that the IR's own builders take on trust. */
#ifndef EK_PASSES_EDITOR_H
#define EK_PASSES_EDITOR_H

#include <einkorn/editor.h>

#include "ir/infer/inference.h"
#include "ir/ops/op.h"
#include "passes/api/handle.h"
#include "passes/api/types.h"
#include "passes/api/walk.h"

/* Whom an editor is for. Each may do all that those before it may. */
typedef enum ek_editor_role {
    EK_FOR_SHAPE_RULE,
    EK_FOR_EXPANSION, /* adds nodes */
    EK_FOR_PASS,      /* moves and replaces */
    EK_FOR_OWNER      /* changes the signature: ports, weights and dims */
} ek_editor_role;

struct ek_editor {
    ek_context *cx;
    ek_module *m;
    ek_arena *arena;
    ek_editor_role role;
    ek_status status;

    ek_graph *g;
    ek_graph *original;            /* that an owner's commit replaces; NULL once it has */
    const ek_node *original_first; /* passes and commits give a graph new nodes */
    ek_inference *inference;
    ek_table known; /* the nodes that calls may name */
    ek_table ports; /* by name */
    ek_table dims;  /* those that an editor which is lent may use */
    bool changed;

    /* Where it is. Expressions refer to `operands` by slot, and to `indices` by number. */
    ek_node *at;     /* gives new nodes their names and places; may be NULL */
    ek_node *before; /* NULL appends */
    ek_nodes added, operands;
    ek_table slots;
    ek_index indices[EK_MAX_INDICES];
    int index_count;
};

#define EK_EDITOR_DOES(editor, call) EK_STICKY(editor, (editor)->cx, call)
#define EK_EDITOR_MAKES(editor, type, call) \
    EK_STICKY_MAKES(editor, (editor)->cx, const type *, call)

/* editor.c */

/* In `arena`, and at the end of `g`. A pass's or an owner's knows every node of the graph. */
ek_editor *ek_editor_new(ek_arena *arena, ek_graph *g, ek_inference *inference,
                         ek_editor_role role);
void ek_editor_place(ek_editor *e, ek_node *at);
void ek_editor_know(ek_editor *e, const ek_node *n);
ek_loc ek_editor_loc(const ek_editor *e);

/* Sweeps and verifies a pass's or an owner's graph. */
ek_status ek_editor_settle(ek_editor *e);

/* `what` finishes "cannot...". */
ek_status ek_editor_need_role(const ek_editor *e, ek_editor_role role, const char *what);

/* Checks a node that a call names, and gives what stands for it by now. */
ek_status ek_editor_take_node(ek_editor *e, const ek_node *node, ek_node **taken);

/* These check a size that enters the module, and declare its dims there. */
ek_status ek_editor_take_size(ek_editor *e, const ek_size *size);
ek_status ek_editor_take_tensor_type(ek_editor *e, const ek_type *type);

/* expressions.c */

/* Checks an expression that a call names, and gives a literal its 64-bit type. */
ek_status ek_editor_take_expr(ek_editor *e, const ek_expr **expr);

/* As ek_editor_take_expr(), for one that must be made of dims and numbers. */
ek_status ek_editor_take_scalar(ek_editor *e, const ek_expr **expr);

/* The number of an index of the editor's. */
ek_status ek_editor_take_index(ek_editor *e, const ek_expr *index, int *number);

/* attributes.c: one for each of the op's parameters. */
ek_status ek_editor_bind_attrs(ek_editor *e, const ek_op *op, const ek_attr *const *given,
                               size_t count, const ek_attr **attrs);

/* nodes.c. The builder takes a name and a place from `origin`; `op` is the name of last resort. */
ek_status ek_editor_start_node(ek_editor *e, const char *name, const char *op, ek_node *origin,
                               ek_builder *b);
ek_status ek_editor_finish_node(ek_editor *e, ek_node *n, const ek_node **made);

/* bodies.c: a node like the one that the editor is at, with another body. */
ek_status ek_editor_add_rewritten(ek_editor *e, const ek_expr *body, const ek_node **made);

#endif
