/*
 * The whole C API but emitter.h, which needs LLVM's headers, and the pass plugin's call.h. Link
 * with -leinkorn, and for program.h, runner.h and llvm.h with -leinkorn-backend too.
 *
 * A call that is given a null, or a handle of another context, returns EK_MISUSE; but options may
 * be NULL, for the defaults. A call that fails leaves its outputs as they were. The library owns
 * every struct that it returns, and may add fields at the end: check `size` before reading a field
 * that is newer than the oldest library you run with. Names and strings are UTF-8; a path may
 * be any bytes.
 */
#ifndef EINKORN_H
#define EINKORN_H

#include <einkorn/core.h>
#include <einkorn/editor.h>
#include <einkorn/graph.h>
#include <einkorn/llvm.h>
#include <einkorn/module.h>
#include <einkorn/options.h>
#include <einkorn/plan.h>
#include <einkorn/plugin.h>
#include <einkorn/program.h>
#include <einkorn/runner.h>
#include <einkorn/tensor.h>
#include <einkorn/timeloop.h>
#include <einkorn/trace.h>
#include <einkorn/tuning.h>
#include <einkorn/types.h>

#endif
