/*
 * Building and rewriting graphs. An editor checks each thing as it is made, by the rules of the
 * language, so every node has its type at once. A plugin's callbacks are lent one.
 *
 * An editor remembers its first failure, which goes to the context's handler. From then on each
 * call does nothing, and returns NULL or that status. So calls can be nested, with one check at the
 * end. Strings and lists are copied; what is returned lives as long as the module. An editor
 * belongs to the context of its graph, and to the thread that is using it.
 */
#ifndef EINKORN_EDITOR_H
#define EINKORN_EDITOR_H

#include <einkorn/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ek_editor ek_editor;

/* A module with no graphs. `path` names it in messages. */
ek_status ek_module_create(ek_context *context, const char *path, ek_module **module);

/* A new entry point, with no inputs, nodes or results. */
ek_status ek_module_add_graph(ek_module *module, const char *name, ek_graph **graph);

/* Edits a copy of the graph, after running `shapes` on the graph if it has not had it. */
ek_status ek_editor_create(ek_graph *graph, ek_editor **editor);

/*
 * Verifies the copy and makes it the graph, which on failure stays as it was. If anything changed,
 * the passes after `shapes` must run again. The editor can then only be destroyed. It is refused
 * if passes or another editor have changed the graph meanwhile.
 */
ek_status ek_editor_commit(ek_editor *editor);

/* NULL is allowed. An editor that was lent is left alone. */
void ek_editor_destroy(ek_editor *editor);

ek_status ek_editor_get_status(const ek_editor *editor);
ek_context *ek_editor_get_context(const ek_editor *editor);

/* The copy, whose nodes are those that the editor takes. An op's callbacks get NULL. */
const ek_graph *ek_editor_get_graph(const ek_editor *editor);

/* Reports an error at the node that the editor is at, and fails it with EK_INVALID. */
ek_status ek_editor_fail(ek_editor *editor, const char *format, ...) EK_PRINTF(2, 3);

/*
 * An editor starts at the end of its graph, which NULL stands for. New nodes go just ahead of the
 * node that it is at, and take that one's place in the source. The parts of that node's body can be
 * used in new expressions. Moving ends the life of all other expressions that read or use indices.
 */
ek_status ek_editor_move(ek_editor *editor, const ek_node *node);

/* Expressions. Nothing casts implicitly. They are simplified as they are made. */

const ek_expr *ek_editor_integer(ek_editor *editor, ek_dtype dtype, int64_t value);
const ek_expr *ek_editor_real(ek_editor *editor, ek_dtype dtype, double value);
const ek_expr *ek_editor_size(ek_editor *editor, const ek_size *size); /* an i64 */
const ek_expr *ek_editor_cast(ek_editor *editor, ek_dtype dtype, const ek_expr *operand);

/* An elementwise operation, named as by ek_expr_get_op(). Operands that it lacks are NULL. */
const ek_expr *ek_editor_apply(ek_editor *editor, const char *op, const ek_expr *a,
                               const ek_expr *b, const ek_expr *c);

/* For a map. */
const ek_expr *ek_editor_whole(ek_editor *editor, const ek_node *node);

/*
 * For a statement. An index is an i64 below its extent, and the same name and extent give the same
 * one; there can be 64 between moves. The first ones are those of the node that the editor is at.
 */
const ek_expr *ek_editor_index(ek_editor *editor, const char *name, const ek_size *extent);
const ek_expr *ek_editor_get_index(ek_editor *editor, size_t position); /* NULL past the end */

/* With a NULL `fallback`, the read must be proved in bounds when its statement is added. */
const ek_expr *ek_editor_read(ek_editor *editor, const ek_node *node,
                              const ek_expr *const *subscripts, size_t count,
                              const ek_expr *fallback);

/* `reducer` is "sum", "prod", "max" or "min". */
const ek_expr *ek_editor_reduce(ek_editor *editor, const char *reducer, const ek_expr *index,
                                const ek_expr *term);

/* The size that an i64 over dims and numbers is, such as the value of a `dim` attribute. */
const ek_size *ek_editor_to_size(ek_editor *editor, const ek_expr *expr);

/* A bool over dims and numbers: proved now, or else checked by the host before each run. */
ek_status ek_editor_require(ek_editor *editor, const ek_expr *condition);

/* Attributes. A list's items need no name. */

const ek_attr *ek_editor_scalar_attr(ek_editor *editor, const char *name, const ek_expr *value);
const ek_attr *ek_editor_string_attr(ek_editor *editor, const char *name, const char *value);
const ek_attr *ek_editor_list_attr(ek_editor *editor, const char *name, const ek_attr *const *items,
                                   size_t count);

/* Nodes. With a NULL name, one takes that of the node that the editor is at, or else of its op. */

/* A library op or a registered one. The attributes may be another node's; a shape is "shape". */
const ek_node *ek_editor_add_op(ek_editor *editor, const char *name, const char *op,
                                const ek_node *const *inputs, size_t input_count,
                                const ek_attr *const *attrs, size_t attr_count);
const ek_node *ek_editor_add_map(ek_editor *editor, const char *name, const ek_expr *body);

/* name[indices] = body */
const ek_node *ek_editor_add_statement(ek_editor *editor, const char *name,
                                       const ek_expr *const *indices, size_t count,
                                       const ek_expr *body);

/*
 * The signature. Only an editor that you created can change it, or bring in a new dim. A weight's
 * name is its key. A result with an input's name makes that input `inout`.
 */
const ek_node *ek_editor_add_weight(ek_editor *editor, const char *name, const ek_type *type);
const ek_node *ek_editor_add_input(ek_editor *editor, const char *name, const ek_type *type);
ek_status ek_editor_add_result(ek_editor *editor, const char *name, const ek_node *node);

/* Rewriting, which an op's callbacks cannot do. A walk can go on from a node that was replaced. */

/*
 * Removes `node`, and gives its users `by`, which must have its type and come before them. If the
 * editor is at `node`, the nodes that were added there take its ordering edges and its `@solver`.
 */
ek_status ek_editor_replace(ek_editor *editor, const ek_node *node, const ek_node *by);

/* Returns what a part of a body is to become, with the same type; or NULL to keep it. */
typedef const ek_expr *ek_rewrite_rule(ek_editor *editor, const ek_expr *part, void *user);

/*
 * Moves to the node, gives `rule` each part of its body from the leaves up, and replaces the node
 * if any changed. A node with no body is left alone.
 */
ek_status ek_editor_rewrite(ek_editor *editor, const ek_node *node, ek_rewrite_rule *rule,
                            void *user);

#ifdef __cplusplus
}
#endif

#endif
