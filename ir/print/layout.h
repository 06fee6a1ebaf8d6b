/* What a dump's layout is given. */
#ifndef EK_IR_LAYOUT_H
#define EK_IR_LAYOUT_H

#include "ir/print/dump.h"

/* One graph being dumped. Its nodes are numbered. */
typedef struct ek_dump {
    ek_text *out;
    ek_arena *arena;
    ek_graph *g;
    size_t node_count;
    const ek_symbols *symbols;
    ek_table ports;             /* of the inputs, by node */
    ek_summary_builder builder; /* the injected one; `build` may be NULL */
} ek_dump;

struct ek_dump_layout {
    const char *name;
    ek_status (*write)(const ek_dump *dump);
};

extern const ek_dump_layout ek_dump_linear, ek_dump_dot, ek_dump_yaml;

/* For the inside of a quoted string. */
void ek_dot_escape(ek_text *out, const char *text);

ek_summary ek_dump_summarize(const ek_dump *dump, const ek_node *n);

/* NULL if the node has no type yet. */
const char *ek_dump_type_text(const ek_dump *dump, const ek_node *n);

#endif
