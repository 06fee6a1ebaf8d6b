/* Bytecode (`.einb`): modules and types, in a form that every later release reads. */
#ifndef EK_IR_BYTECODE_H
#define EK_IR_BYTECODE_H

#include "ir/core/file.h"
#include "ir/graph/graph.h"

bool ek_bytecode_recognises(ek_bytes bytes);

/* Whether a note records what a pass chose, and so binds only the release that wrote it. */
typedef bool ek_note_test(const char *name);

/* The bytes are in the scratch arena. `graphs` are some of the module's. */
ek_bytes ek_bytecode_of_graphs(const ek_module *m, ek_graph *const *graphs, size_t count,
                               ek_note_test *is_decision);
ek_bytes ek_bytecode_of_type(ek_context *cx, const ek_type *type);

typedef struct ek_bytecode_options {
    size_t max_nodes;

    /* May replace a dim by a constant or by a dim within its range. NULL reports an error. */
    const ek_size *(*narrow)(const ek_size *dim, void *user);
    void *user;
} ek_bytecode_options;

/*
 * Fills an empty module with well-formed graphs. As in printed IR, their types are only declared
 * until ek_graph_restore() has checked them. Decisions are left out if another release made them,
 * or if a dim was narrowed.
 */
ek_status ek_bytecode_read_module(ek_module *m, ek_bytes bytes, const ek_bytecode_options *options);

/* `path` names the bytes in messages. */
ek_status ek_bytecode_read_type(ek_context *cx, const char *path, ek_bytes bytes,
                                const ek_type **type);

#endif
