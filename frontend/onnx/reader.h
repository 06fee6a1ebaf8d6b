/*
 * The state of the ONNX reader. It walks the model's nodes in order, and runs each one's operator
 * as a script that appends typed nodes to the graph. A node that fails spoils its outputs, and the
 * walk goes on, so that all that is unsupported can be reported at once.
 */
#ifndef EK_FRONTEND_ONNX_READER_H
#define EK_FRONTEND_ONNX_READER_H

#include "frontend/ein/script.h"
#include "frontend/onnx/onnx.pb-c.h"
#include "frontend/onnx/read.h"
#include "frontend/tensors/weights.h"

enum { EK_ONNX_OLDEST_OPSET = 7, EK_ONNX_NEWEST_OPSET = 29 };

/* What a name of the model stands for. Zeroed, it is spoiled. */
typedef struct ek_onnx_value {
    ek_node *node;
    const Ekonnx__Tensor *stored; /* an initialiser, which gets its node when it is first used */
    const ek_nodes *sequence;
    int bits; /* 2 or 4, for such integers in a node of bytes; else 0 */
} ek_onnx_value;

/* The names of a graph, a subgraph, or one call of a local function. */
typedef struct ek_onnx_scope {
    const struct ek_onnx_scope *outer; /* whose names are in sight; NULL in a function */
    ek_table values;
    const ek_table *opsets;     /* by domain */
    const ek_table *attributes; /* of the function's call, by name; NULL outside functions */
} ek_onnx_scope;

typedef struct ek_onnx_reader {
    ek_context *cx;
    ek_module *m;
    ek_graph *g;
    ek_arena *arena; /* released when reading ends */
    const ek_onnx_options *options;
    ek_script *script;

    ek_table operators, functions;  /* by domain and name */
    ek_table files;                 /* of external data, by real path */
    ek_stored_set *weights;         /* in the module */
    const ek_weights *replacements; /* from the option `weights`, or NULL */
    ek_table tensors;               /* the value of each stored tensor that has been used */
    ek_table known;                 /* by node */

    EK_LIST(struct ek_onnx_refusal *) refusals;
    ek_table refused; /* the same, by what they say */
    int depth;
    size_t visits;
    bool stopped; /* by a limit */
} ek_onnx_reader;

/* read.c */

/* A place in the model, such as "input 'x'", for messages to start with. */
ek_loc ek_onnx_loc(ek_onnx_reader *r, const char *format, ...) EK_PRINTF(2, 3);

/* Adds to the one message that lists all that is unsupported. Returns EK_INVALID. */
ek_status ek_onnx_unsupported(ek_onnx_reader *r, const char *what, const char *where);

/* walk.c */

ek_status ek_onnx_read_opsets(ek_onnx_reader *r, Ekonnx__Opset *const *opsets, size_t count,
                              ek_onnx_scope *scope);
const char *ek_onnx_full_name(ek_arena *arena, const char *domain, const char *name);

ek_status ek_onnx_define(ek_onnx_reader *r, ek_onnx_scope *scope, ek_loc loc, const char *name,
                         ek_onnx_value value);

/* Gives a spoiled value after an error, and for a name that is spoiled. */
ek_onnx_value ek_onnx_find(ek_onnx_reader *r, const ek_onnx_scope *scope, ek_loc loc,
                           const char *name);

/* Counts work that unrolling repeats. Past a limit, it stops the reader. */
ek_status ek_onnx_spend(ek_onnx_reader *r, ek_loc loc, size_t nodes);

/* Inlining a function or a subgraph reads all its names again, however few its nodes are. */
ek_status ek_onnx_spend_text(ek_onnx_reader *r, ek_loc loc, const ProtobufCMessage *body);

/* Defines the initialisers that no input has taken the place of, and translates the nodes. */
void ek_onnx_walk_graph(ek_onnx_reader *r, ek_onnx_scope *scope, const Ekonnx__Graph *graph);

static inline bool ek_onnx_is_spoiled(ek_onnx_value value)
{
    return !value.node && !value.sequence;
}

/* inputs.c */

/* Defines the graph's inputs, and the dims that their types name. */
void ek_onnx_read_inputs(ek_onnx_reader *r, ek_onnx_scope *scope, const Ekonnx__Graph *graph);

/* Turns an input into a weight with the value that the run gives it, or asks for that value. */
ek_status ek_onnx_fix_input(ek_onnx_reader *r, ek_loc loc, ek_node *n);

/* tensors.c */

typedef struct ek_onnx_element {
    const char *name;
    ek_dtype dtype; /* EK_UNTYPED if there is none like it */
    int bits;       /* as in a value */
} ek_onnx_element;

ek_onnx_element ek_onnx_element_get(int64_t code);

ek_status ek_onnx_read_tensor(ek_onnx_reader *r, const Ekonnx__Tensor *stored, const char *name,
                              ek_onnx_value *value);

/* Makes `n` a weight of the module. The elements must live as long as that does. */
void ek_onnx_hold(ek_onnx_reader *r, ek_node *n, const ek_tensor *tensor);

/* Appends nodes for a value of `type` whose elements are all `value`. */
ek_node *ek_onnx_add_uniform(ek_onnx_reader *r, ek_loc loc, const char *name, const ek_type *type,
                             const ek_expr *value);

/* known.c */

/* The elements of a node, if they are constants and expressions over dims. */
typedef struct ek_onnx_known {
    ek_node *obstacle; /* or else an input, or a node that is too large or too hard to fold */
    const ek_tensor *tensor;
    const ek_expr **elements; /* if there is no tensor */
    int64_t count;
} ek_onnx_known;

const ek_onnx_known *ek_onnx_fold(ek_onnx_reader *r, ek_node *wanted);
const ek_expr *ek_onnx_known_at(ek_module *m, const ek_onnx_known *known, int64_t at);

/* exact.c */

/* The size that an expression of any type always equals, or NULL. */
const ek_size *ek_onnx_exact_size(ek_context *cx, const ek_expr *e);

#endif
