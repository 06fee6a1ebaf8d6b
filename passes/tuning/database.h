/*
 * A tuning database's file. Readers take no lock. Writers append a line at a time, or rename a
 * whole new file into place, so a kill at any moment loses no record that was finished.
 */
#ifndef EK_PASSES_DATABASE_H
#define EK_PASSES_DATABASE_H

#include "passes/tuning/record.h"

/* Adds the file's records. Damaged lines are a warning. */
ek_status ek_database_read(ek_arena *arena, const char *path, ek_records *records);

/* These two make the file, and its folder, if need be. A NULL record only shows that they can. */
ek_status ek_database_append(ek_context *cx, const char *path, const ek_record *record);

/* Replaces the records by what `edit` leaves of them. No other writer comes between. */
typedef void ek_records_editor(ek_arena *arena, ek_records *records, size_t damaged, void *user);
ek_status ek_database_rewrite(ek_context *cx, const char *path, ek_records_editor *edit,
                              void *user);

#endif
