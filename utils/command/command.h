/* The `einkorn` command: what its files share. It uses the public API, and nothing else. */
#ifndef EK_UTILS_COMMAND_H
#define EK_UTILS_COMMAND_H

#include <einkorn/einkorn.h>

#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>

#define EK_CLI_TRY(call)           \
    do {                           \
        ek_status tried_ = (call); \
        if (tried_ != EK_OK)       \
            return tried_;         \
    } while (0)

/* Visits a pointer to each item of one of the API's lists, which end with NULL. */
#define EK_CLI_EACH(item, list) for (__typeof__((list)[0]) *(item) = (list); *(item); (item)++)

typedef enum ek_cli_option_id {
#define EK_OPTION(id, ...) EK_OPTION_##id,
#include "options.def"
#undef EK_OPTION
    EK_OPTION_COUNT
} ek_cli_option_id;

/* Bits, so that an option can list the commands that it belongs to. */
enum {
    EK_CHECK = 1 << 0,
    EK_BUILD = 1 << 1,
    EK_RUN = 1 << 2,
    EK_VERIFY = 1 << 3,
    EK_EXPLAIN = 1 << 4,
    EK_OPT = 1 << 5,
    EK_STATS = 1 << 6,
    EK_IMPORT = 1 << 7,
    EK_DEPS = 1 << 8,
    EK_EXPORT = 1 << 9,
    EK_REDUCE = 1 << 10,
    EK_TUNE = 1 << 11,
    EK_DB = 1 << 12,
    EK_RUNNING = EK_RUN | EK_VERIFY,
    EK_COMPILING = EK_RUNNING | EK_BUILD | EK_EXPLAIN | EK_TUNE,
    EK_PLANNING = EK_COMPILING | EK_OPT | EK_DEPS | EK_EXPORT,
    EK_EVERY = EK_PLANNING | EK_CHECK | EK_STATS | EK_IMPORT
};

typedef struct ek_cli_option {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what help calls its value; NULL for a switch */
    unsigned commands;
    enum {
        EK_OWN = 0,       /* the command acts on it */
        EK_FORWARDED = 1, /* ek_options_set() takes it under the same name */
        EK_TOLERATED = 2, /* the commands that it cannot affect accept it too */
        EK_SHARED = EK_FORWARDED | EK_TOLERATED
    } handling;
    const char *help;
} ek_cli_option;

typedef struct ek_cli ek_cli;

typedef struct ek_cli_command {
    const char *name;
    unsigned bit;
    enum {
        EK_ONE_FILE,
        EK_MANY_FILES,
        EK_FILE_AND_INPUTS,
        EK_FILE_AND_COMMAND,
        EK_NO_WORKLOAD
    } operands;
    const char *usage, *summary, *example;

    /* Checks and completes the options, before any file is read. May be NULL. */
    ek_status (*prepare)(ek_cli *cli);
    ek_status (*run)(ek_cli *cli, ek_module *module);
    ek_status (*run_trace)(ek_cli *cli, ek_trace *trace); /* NULL if it takes no Chakra trace */
} ek_cli_command;

extern const ek_cli_option ek_cli_options[EK_OPTION_COUNT];
extern const ek_cli_command *const ek_cli_commands[]; /* ends with NULL */
extern const ek_cli_command ek_cli_check, ek_cli_build, ek_cli_run, ek_cli_verify, ek_cli_explain,
    ek_cli_tune, ek_cli_db, ek_cli_opt, ek_cli_import, ek_cli_stats, ek_cli_deps, ek_cli_export,
    ek_cli_reduce;

struct ek_cli {
    ek_context *cx;
    ek_options *options;
    const ek_cli_command *command;

    /* Lists that end with NULL: what is no option, and each option's values in order. */
    const char **operands, **values[EK_OPTION_COUNT];

    const char *file; /* the one that is being worked on */
    json_t *records;  /* what --json prints */
    struct ek_cli_progress *progress;
    double deadline; /* of all searches, in seconds on the monotonic clock */
    bool colour, device_announced;
};

/* main.c */
ek_status ek_cli_need_graph(ek_cli *cli, const ek_module *module);

/* One bad graph does not stop the rest; the first failure is returned. */
ek_status ek_cli_each_graph(ek_cli *cli, ek_module *module,
                            ek_status (*visit)(ek_cli *cli, ek_graph *graph));

/* The caller frees the bytes, even if errno has the cause of a failure. */
bool ek_cli_read_stream(FILE *stream, char **bytes, size_t *size);

/* arguments.c. The option's last value, "true" for a switch, or NULL if it was not given. */
const char *ek_cli_get(const ek_cli *cli, ek_cli_option_id option);
ek_status ek_cli_parse(ek_cli *cli, int argc, char **argv);

/* db.c. Gives the options their databases, from --db, the environment and the usual places. */
ek_status ek_cli_choose_databases(ek_cli *cli);

/* stopping.c. The files that are still to come get equal shares of what is left of --budget. */
ek_status ek_cli_start_budget(ek_cli *cli);
ek_status ek_cli_share_budget(ek_cli *cli, size_t files_left);

double ek_cli_seconds_now(void);

/* From now on a signal only asks for work to stop. The second gives its number, or 0. */
void ek_cli_catch_interruptions(void);
int ek_cli_interruption(void);

/* help.c. A NULL command gives the overview. */
void ek_cli_print_help(const ek_cli *cli, const ek_cli_command *command, FILE *out);
void ek_cli_print_targets(FILE *out);

/* depfile.c */
void ek_cli_watch_files(ek_cli *cli);
ek_status ek_cli_write_depfile(ek_cli *cli);

/* manual.c */
void ek_cli_print_manual(const ek_cli *cli);

/* complete.c. Prints what the last of the words could become, one to a line. */
void ek_cli_complete(const ek_cli *cli, int count, char **words);

/* diagnostics.c. These write to standard error. */
ek_diagnostic_handler ek_cli_print_diagnostic;
ek_status ek_cli_fail(ek_cli *cli, ek_status status, const char *format, ...) EK_PRINTF(3, 4);
void ek_cli_note(ek_cli *cli, const char *format, ...) EK_PRINTF(2, 3);

/* Says which device `--device auto` took, once. */
void ek_cli_announce_device(ek_cli *cli, const ek_runner *runner);

/* progress.c. Hiding lasts until the library next reports; do it before writing anything. */
void ek_cli_progress_start(ek_cli *cli);
void ek_cli_progress_hide(ek_cli *cli);
void ek_cli_progress_stop(ek_cli *cli);

/* output.c. A command gives each result as text and as JSON, and --json picks which is seen. */
void ek_cli_say(ek_cli *cli, const char *format, ...) EK_PRINTF(2, 3);
json_t *ek_cli_add_record(ek_cli *cli, const ek_graph *graph);
json_t *ek_cli_text(const char *text);
json_t *ek_cli_real(double value);
json_t *ek_cli_texts(const char *const *texts);
json_t *ek_cli_lines(const ek_source_line *const *lines);
json_t *ek_cli_extents(const int64_t *extents, int rank);

/* The files that were written, for each of the module's graphs. */
void ek_cli_list_files(ek_cli *cli, const ek_module *module, const char *const *paths);

/* The dims of the latest run. With `run`, which is as in "this run", each gets a note too. */
ek_status ek_cli_put_dims(ek_cli *cli, json_t *record, const ek_signature *signature,
                          ek_runner *runner, const char *run);

/* Each takes `value`, and returns it to be filled in. */
json_t *ek_cli_put(json_t *object, const char *key, json_t *value);
json_t *ek_cli_append(json_t *array, json_t *value);

/* Such as "1.5 MiB". */
typedef struct ek_cli_quantity {
    char text[32];
} ek_cli_quantity;

ek_cli_quantity ek_cli_bytes(int64_t bytes);
const char *ek_cli_plural(size_t count);

/* A writer for a `FILE`. A failure stays in the stream. */
ek_status ek_cli_write_stream(const void *bytes, size_t size, void *stream);

/* These exit if memory has run out. The caller frees a text. */
void *ek_cli_allocated(void *memory);
char *ek_cli_format(const char *format, ...) EK_PRINTF(1, 2);
char *ek_cli_vformat(const char *format, va_list arguments) EK_PRINTF(1, 0);

/* profile.c */
void ek_cli_put_timing(json_t *record, const ek_timing *timing);
ek_status ek_cli_profile(ek_cli *cli, json_t *record, const ek_graph *graph, ek_runner *runner,
                         double seconds);

/* trace.c. A timeline in the Trace Event format. Spans on one lane of a process must not overlap.
 */
typedef struct ek_cli_trace {
    FILE *stream;
    char *text;
    size_t length, events;
} ek_cli_trace;

void ek_cli_trace_start(ek_cli_trace *trace);
void ek_cli_trace_name_process(ek_cli_trace *trace, int process, const char *name);
void ek_cli_trace_name_lane(ek_cli_trace *trace, int process, int lane, const char *name);

/* `details`, an object or NULL, is borrowed. */
void ek_cli_trace_span(ek_cli_trace *trace, int process, int lane, const char *name,
                       double start_us, double duration_us, json_t *details);

void ek_cli_trace_count(ek_cli_trace *trace, int process, const char *name, double at_us,
                        int64_t value);

/* Writes the file, and frees the trace. */
ek_status ek_cli_trace_finish(ek_cli *cli, ek_cli_trace *trace, const char *path);

/* chakra.c. The record holds the counts of nodes and edges, which are also said. */
json_t *ek_cli_add_trace_record(ek_cli *cli, const ek_trace_info *summary, bool is_graph);
ek_status ek_cli_check_trace(ek_cli *cli, ek_trace *trace);
ek_status ek_cli_count_trace(ek_cli *cli, ek_trace *trace);

/* mpi.c. Under `mpirun`, gives the options this process's rank and a way to the others. */
ek_status ek_cli_join_job(ek_cli *cli);
size_t ek_cli_job_rank(void); /* 0 outside a job */

/* summary.c */
ek_status ek_cli_summarise(ek_cli *cli, json_t *record, const char *name, const ek_tensor *tensor);

#endif
