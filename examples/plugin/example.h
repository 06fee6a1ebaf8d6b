/* An einkorn plugin with one of each kind of extension. docs/plugins.md goes through it. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <einkorn/plugin.h>

extern const ek_op_definition example_op;
extern const ek_pass_definition example_pass;
extern const ek_solver_definition example_solver;
ek_formatter example_formatter;

#endif
