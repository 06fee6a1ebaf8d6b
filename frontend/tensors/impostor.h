/* Files that people mistake for a model or its tensors. */
#ifndef EK_FRONTEND_IMPOSTOR_H
#define EK_FRONTEND_IMPOSTOR_H

#include "ir/core/file.h"

/* Fails if the file is plainly something other than the `expected` kind, and says what. */
ek_status ek_refuse_impostor(ek_context *cx, ek_loc file, ek_bytes bytes, const char *expected);

/* Reports that a file is not the `expected` kind, and what it is if that is plain. */
ek_status ek_report_impostor(ek_context *cx, ek_loc file, ek_bytes bytes, const char *expected);

#endif
