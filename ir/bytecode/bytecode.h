/* Bytecode (`.einb`): modules and types, in a form that every later release reads. */
#ifndef EK_IR_BYTECODE_H
#define EK_IR_BYTECODE_H

#include "ir/core/file.h"
#include "ir/eval/tensor.h"
#include "ir/graph/graph.h"

bool ek_bytecode_recognises(ek_bytes bytes);

/* A weight that a model holds itself, and that so goes into its bytecode. */
typedef struct ek_held_weight {
    const char *key;
    ek_tensor tensor;
} ek_held_weight;

typedef EK_LIST(ek_held_weight) ek_held_weights;

typedef struct ek_bytecode_content {
    ek_graph *const *graphs; /* some of the module's */
    size_t graph_count;
    ek_held_weights weights;

    /* Whether a note records what a pass chose, and so binds only the release that wrote it. */
    bool (*is_decision)(const char *name);
} ek_bytecode_content;

/* The bytes are in the scratch arena. */
ek_bytes ek_bytecode_of_module(const ek_module *m, const ek_bytecode_content *content);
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
 * or if a dim was narrowed. The weights are copied into the module's arena.
 */
ek_status ek_bytecode_read_module(ek_module *m, ek_bytes bytes, const ek_bytecode_options *options,
                                  ek_held_weights *weights);

/* `path` names the bytes in messages. */
ek_status ek_bytecode_read_type(ek_context *cx, const char *path, ek_bytes bytes,
                                const ek_type **type);

#endif
