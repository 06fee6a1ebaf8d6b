/*
 * Dumps: views of a graph for people and other tools. A dump is a layout, which asks a summary
 * builder what to say about each node.
 */
#ifndef EK_IR_DUMP_H
#define EK_IR_DUMP_H

#include "ir/graph/graph.h"

/* What one dump calls the nodes of one graph. */
typedef struct ek_symbols ek_symbols;

/* Such as "%3"; "(null)" for NULL. */
const char *ek_symbols_get(const ek_symbols *symbols, const ek_node *n);

typedef struct ek_summary_argument {
    const char *name, *value;
} ek_summary_argument;

/* Its strings must last until the dump ends, as those in `arena` do. */
typedef struct ek_summary {
    ek_arena *arena;
    const char *op;
    EK_LIST(ek_summary_argument) arguments;
    EK_LIST(const char *) comments;
    bool partial; /* some arguments are left out */

    /* For a registered formatter. */
    const ek_node *node;
    const char *const *inputs; /* their symbols, by slot */
    ek_status status;
} ek_summary;

void ek_summary_add(ek_summary *summary, const char *name, const char *value);

/*
 * Whether a formatter that is registered on the context describes the node; if so, in `summary`.
 * `symbols` are by id. If the formatter fails, so does the public call that is running.
 */
bool ek_summary_ask(ek_arena *arena, const ek_node *n, const char *const *symbols,
                    ek_summary *summary);

/* Such as `conv(x: %1, stride: 2)`. */
void ek_summary_print(ek_text *out, const ek_summary *summary);

/* `build` returns false to decline: what it wrote is dropped, and the default builder answers. */
typedef struct ek_summary_builder {
    bool (*build)(const ek_node *n, ek_summary *summary, void *state);
    void *state;
} ek_summary_builder;

/* Called once for each graph. The symbols and the arena last until that graph is dumped. */
typedef struct ek_summary_factory {
    ek_summary_builder (*make)(ek_arena *arena, const ek_symbols *symbols, void *user);
    void *user;
} ek_summary_factory;

typedef struct ek_dump_layout ek_dump_layout;

/* "linear", "dot" or "yaml"; NULL for any other name. */
const ek_dump_layout *ek_dump_layout_find(const char *name);

/* `factory` may be NULL. A module's dump is those of its graphs, one after another. */
ek_status ek_graph_dump(ek_text *out, ek_graph *g, const ek_dump_layout *layout,
                        const ek_summary_factory *factory);
ek_status ek_module_dump(ek_text *out, ek_module *m, const ek_dump_layout *layout,
                         const ek_summary_factory *factory);

#endif
