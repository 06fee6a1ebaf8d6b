/* Fetches ahead of loops, where the hardware is too slow to or cannot foresee the addresses. */
#ifndef EK_BACKEND_CPU_PREFETCH_H
#define EK_BACKEND_CPU_PREFETCH_H

#include "backend/codegen/emitter.h"

/* Bytes by which a stream from memory is fetched early: more than arrive in one miss's time. */
enum { EK_STREAM_AHEAD = 8192 };

/* Asks for a line to be brought into L2. The address need not be valid. */
void ek_prefetch(ek_emitter *e, LLVMValueRef address);

/* The same in one of the kernel's buffers. If that is written, other cores give the line up. */
void ek_prefetch_element(ek_emitter *e, int slot, LLVMValueRef offset);

/* How far a load moves in `steps` along an index; NULL unless that is a fixed distance but 0. */
LLVMValueRef ek_load_distance(ek_emitter *e, const ek_expr *load, int index, int steps);

/* Prefetches what `expr` will read `steps` further along an index, from buffers too big for L2. */
void ek_prefetch_along(ek_emitter *e, const ek_point *point, const ek_expr *expr, int index,
                       int steps);

/*
 * Prefetches ahead of a sweep's loads that go through all of a weight, or of a large buffer, `rows`
 * rows side by side.
 */
void ek_prefetch_streams(ek_emitter *e, const ek_point *point, const ek_sweep *sweep, int rows);

#endif
