/* How this copy of einkorn is linked. */
#ifndef EK_PASSES_API_LINKAGE_H
#define EK_PASSES_API_LINKAGE_H

#include "ir/core/diagnostic.h"

/* Fails in a self-contained package, whose hidden LLVM must not meet the objects of another. */
ek_status ek_need_shared_llvm(ek_context *cx);

#endif
