/* What the kinds of outside definition share. */
#ifndef EK_PASSES_PLUGIN_H
#define EK_PASSES_PLUGIN_H

#include <einkorn/plugin.h>

#include "passes/api/handle.h"

/* Checks that `*taken` is letters, digits and `others`, and copies it into the context. */
ek_status ek_definition_take_name(ek_context *cx, const char **taken, const char *others);

/*
 * The status of a callback that failed, or that left a failure in what it was lent. EK_INVALID is
 * the input's fault; all else but a lack of memory is the plugin's. `errors` is the context's count
 * from before the call, so that a silent failure still gets a message. `who` is like "the pass
 * 'x'".
 */
ek_status ek_callback_failed(ek_context *cx, ek_status status, size_t errors, ek_loc loc,
                             const char *who);

#endif
