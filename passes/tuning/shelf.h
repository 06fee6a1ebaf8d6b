/* The records of all the tuner's databases, by problem. Every failure here is a warning. */
#ifndef EK_PASSES_SHELF_H
#define EK_PASSES_SHELF_H

#include "passes/tuning/tuner.h"

/* Reads the databases, once. */
void ek_shelves_load(ek_tuner *tuner, const ek_controls *controls);

/* A record for a choice, with no device, solver or time yet. */
ek_record ek_record_for(const ek_pass_options *options, const ek_choice *choice);

/*
 * Settles the choice by the first record that can be used. Returns that record, or NULL.
 * `searched_as`, if not NULL, admits only the records that compete with it.
 */
const ek_record *ek_shelves_consult(const ek_pass_options *options, ek_choice *choice,
                                    const ek_record *searched_as);

/* Adds a record to the first database, in place of its rivals if `replace` is set. */
void ek_shelves_store(const ek_pass_options *options, const ek_record *record, bool replace);

/* Removes the target's records for these problems from the first database. */
void ek_shelves_clean(const ek_pass_options *options, const ek_choice *choices, size_t count);

#endif
