/* The one file that a self-contained package compiles differently. */
#include "passes/api/linkage.h"

#ifndef EK_HIDES_LLVM
#define EK_HIDES_LLVM false
#endif

ek_status ek_need_shared_llvm(ek_context *cx)
{
    if (!EK_HIDES_LLVM)
        return EK_OK;
    return ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                   "this self-contained einkorn has an LLVM of its own, so it can exchange no LLVM "
                   "IR with other code; use one that CMake installed");
}
