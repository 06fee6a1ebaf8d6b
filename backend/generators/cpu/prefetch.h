/* Fetches ahead of loops, where the hardware is too slow to or cannot foresee the addresses. */
#ifndef EK_BACKEND_CPU_PREFETCH_H
#define EK_BACKEND_CPU_PREFETCH_H

#include "backend/codegen/emitter.h"

/* Asks for a line to be brought into L2. The address need not be valid. */
void ek_prefetch(ek_emitter *e, LLVMValueRef address);

/* How far a load moves in `steps` along an index; NULL unless that is a fixed distance but 0. */
LLVMValueRef ek_load_distance(ek_emitter *e, const ek_expr *load, int index, int steps);

/* Prefetches what `expr` will read `steps` further along an index, from buffers too big for L2. */
void ek_prefetch_along(ek_emitter *e, const ek_point *point, const ek_expr *expr, int index,
                       int steps);

#endif
