/* Work that may fail without failing its caller. */
#ifndef EK_PASSES_ATTEMPT_H
#define EK_PASSES_ATTEMPT_H

#include "ir/core/context.h"

/*
 * Returns NULL, or the message of the work's first error, which lives in the scratch arena. Errors
 * and their notes do not reach the embedder; warnings do.
 */
const char *ek_attempt(ek_context *cx, ek_status (*work)(void *user), void *user);

#endif
