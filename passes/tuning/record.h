/* The text of a tuning database: a JSON object to a line, as docs/tuning.md describes it. */
#ifndef EK_PASSES_RECORD_H
#define EK_PASSES_RECORD_H

#include <einkorn/tuning.h>

#include "ir/core/file.h"
#include "passes/solvers/solver.h"

typedef EK_LIST(ek_record) ek_records;

/*
 * Adds the records in a file's bytes, and counts its damaged lines. Fails, by name, on a newer
 * version and on a file of another kind.
 */
ek_status ek_records_parse(ek_arena *arena, const char *path, ek_bytes bytes, ek_records *records,
                           size_t *damaged);

/* One line, with its ending. */
void ek_record_print(ek_text *out, const ek_record *record);

/* Equal for records that compete: those of one problem, target, device and limits. */
const char *ek_record_contest(ek_arena *arena, const ek_record *record);

/* Sets the solver and parameters that a record names, or says why this version has none such. */
const char *ek_record_resolve(ek_context *cx, const ek_record *record, ek_solution *solution);

#endif
