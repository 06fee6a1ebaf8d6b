/* What the parts of `einkorn reduce` share. */
#ifndef EK_UTILS_REDUCE_H
#define EK_UTILS_REDUCE_H

#include "command.h"

/* The holder frees the bytes. A NUL follows them. */
typedef struct ek_cli_source {
    char *bytes;
    size_t size;
    const char *const *plugins; /* that it needs to load; ends with NULL */
} ek_cli_source;

/* edits.c. Writes an edit's smaller version number `way`, or nothing; false past its last way. */
typedef bool ek_cli_edit(const ek_cli_source *source, size_t way, FILE *smaller);

ek_cli_edit ek_cli_drop_lines, ek_cli_drop_tokens, ek_cli_lower_numbers;

/* failure.c. How a command ended. */
typedef struct ek_cli_failure {
    int status;     /* as waitpid() gives it; 0 if it passed, or did not print `--match` */
    char words[64]; /* the start of its first error, without names and numbers */
    double seconds;
} ek_cli_failure;

/* Runs the operands after the first on `path`. A `patience` of 0 seconds waits for ever. */
ek_status ek_cli_try_command(ek_cli *cli, const char *path, unsigned patience,
                             ek_cli_failure *failure);

#endif
