/* The LLVM pass plugin: what its files share. It is a client of the public API, and nothing else.
 */
#ifndef EK_UTILS_LLVM_PLUGIN_H
#define EK_UTILS_LLVM_PLUGIN_H

#include <einkorn/einkorn.h>

#include <stdio.h>

#include "host.h"

/* A source with its options, compiled into the module. Calls that give the same share one. */
typedef struct ek_workload {
    struct ek_workload *next;
    char *source, *options;
    ek_module *module;
    const ek_signature *signature;
    bool on_gpu;
    LLVMValueRef function;
} ek_workload;

typedef struct ek_pass_run {
    ek_context *cx;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    const char *defaults;
    bool in_front_end;
    ek_workload *workloads;

    LLVMValueRef call; /* the one being worked on */

    /* A diagnostic that may yet get notes. */
    FILE *pending;
    char *pending_text;
    size_t pending_size;
    bool pending_is_error;
} ek_pass_run;

/* report.c. Diagnostics go to the host at the run's call; the last must be flushed. */
ek_diagnostic_handler ek_plugin_take_diagnostic;
void ek_plugin_flush(ek_pass_run *run);
bool ek_plugin_refuse(ek_pass_run *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The path that a call's source is given, so that its imports and weights lie beside the host's. */
const char *ek_plugin_source_path(const ek_pass_run *run);

/* constants.c. The string that `pointer` must lead to whenever it is used, or NULL. */
const char *ek_plugin_find_string(LLVMValueRef pointer, size_t *length);

/* pass.c. Whether this is a marker, and if so whether it takes options. */
bool ek_plugin_is_marker(LLVMValueRef function, bool *takes_options);

/* workload.c. NULL, after an error, if the call's source does not compile. */
const ek_workload *ek_plugin_find_workload(ek_pass_run *run, bool has_options);
void ek_plugin_free_workloads(ek_pass_run *run);

#endif
