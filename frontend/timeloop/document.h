/*
 * YAML as Timeloop's tools read it, as a tree with places: includes are pasted, aliases shared and
 * merges made. libyaml parses; its own loader would refuse an anchor that is defined again.
 */
#ifndef EK_FRONTEND_TIMELOOP_DOCUMENT_H
#define EK_FRONTEND_TIMELOOP_DOCUMENT_H

#include "ir/core/file.h"
#include "ir/graph/graph.h"

typedef enum ek_yaml_kind { EK_YAML_SCALAR, EK_YAML_LIST, EK_YAML_MAP } ek_yaml_kind;

typedef struct ek_yaml {
    ek_yaml_kind kind;
    int depth;
    size_t weight; /* in nodes, with aliases expanded */
    ek_loc loc;
    const char *text;                /* of a scalar; "" otherwise */
    EK_LIST(struct ek_yaml *) parts; /* a list's items, or a map's keys and values in turn */
    struct ek_yaml_index *index;     /* of a map's keys; made on demand */
} ek_yaml;

/* The tree lives in the scratch arena. Its root is a map. */
ek_status ek_yaml_load(ek_module *m, const char *path, ek_bytes bytes, size_t max_nodes,
                       ek_yaml **root);

/* Gives NULL if `map` is NULL, is no map, or lacks the key. A repeated key is an error. */
ek_status ek_yaml_find(ek_context *cx, ek_yaml *map, const char *key, ek_yaml **value);

/* Fails unless the node is of the kind. `what` names it, as in "'dimensions'". */
ek_status ek_yaml_expect(ek_context *cx, const ek_yaml *node, ek_yaml_kind kind, const char *what);

static inline bool ek_yaml_is_empty(const ek_yaml *node)
{
    return !node || (node->kind == EK_YAML_SCALAR && !*node->text);
}

#endif
