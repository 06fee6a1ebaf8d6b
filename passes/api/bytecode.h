/* Loads a module from bytecode, as the public options ask. */
#ifndef EK_PASSES_API_BYTECODE_H
#define EK_PASSES_API_BYTECODE_H

#include "ir/bytecode/bytecode.h"
#include "passes/api/options.h"

ek_status ek_module_read_bytecode(ek_module *m, ek_bytes bytes, const ek_options *options);

#endif
