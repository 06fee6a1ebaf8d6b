/* Reads the options of solver selection that are more than a switch or a number. */
#ifndef EK_PASSES_API_CONTROLS_H
#define EK_PASSES_API_CONTROLS_H

#include "passes/solvers/controls.h"

/* Returns what follows the number, or NULL if there is none. */
const char *ek_read_number(const char *text, uint64_t *number);

/* Returns NULL, or what the option takes. A bad value changes nothing. */
typedef const char *ek_control_reader(ek_arena *arena, ek_controls *controls, const char *value);

ek_control_reader ek_read_database, ek_read_solvers, ek_read_max_workspace, ek_read_budget,
    ek_read_shard;

/* Moves what the controls point to into `arena`. */
void ek_controls_keep(ek_arena *arena, ek_controls *controls);

#endif
