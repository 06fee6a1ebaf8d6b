/* Modules to and from bytecode, with the weights that they hold and the public options. */
#ifndef EK_PASSES_API_BYTECODE_H
#define EK_PASSES_API_BYTECODE_H

#include "ir/bytecode/bytecode.h"
#include "passes/api/options.h"

ek_status ek_module_read_bytecode(ek_module *m, ek_bytes bytes, const ek_options *options);

/* Of some of its graphs. The bytes are in the scratch arena. */
ek_bytes ek_module_as_bytecode(const ek_module *m, ek_graph *const *graphs, size_t count);

#endif
