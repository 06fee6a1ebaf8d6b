/*
 * A reader may refuse any input, but only with a diagnostic, and never by blaming einkorn. What it
 * accepts must get through the passes or be refused there, and must print as source that loads.
 */
#include "utils/fuzzing/readers.h"

#include <einkorn/einkorn.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "frontend/tensors/safetensors.h"
#include "ir/core/context.h"

typedef struct trial {
    ek_context *cx;
    const char *path;
    ek_bytes input;
    char last_error[512];
} trial;

static void remember(const ek_diagnostic *diagnostic, void *user)
{
    trial *t = user;

    if (diagnostic->severity == EK_ERROR)
        (void)snprintf(t->last_error, sizeof t->last_error, "line %d: %s", diagnostic->line,
                       diagnostic->message);
}

static void insist(const trial *t, bool holds, const char *fault)
{
    if (holds)
        return;
    (void)fprintf(stderr, "%s; the last error was: %s\n", fault, t->last_error);
    abort();
}

static bool succeeds(const trial *t, ek_status status)
{
    insist(t, status != EK_INTERNAL, "the status is EK_INTERNAL");
    insist(t, status == EK_OK || *t->last_error, "a call failed in silence");
    return status == EK_OK;
}

static ek_status write_to_stream(const void *bytes, size_t size, void *stream)
{
    return fwrite(bytes, 1, size, stream) == size ? EK_OK : EK_NO_MEMORY;
}

static void print_and_load(trial *t, ek_module *module, bool was_refused)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    ek_module *again = NULL;
    bool printed = succeeds(t, ek_module_write(module, "ein", write_to_stream, stream));

    insist(t, fclose(stream) == 0, "the stream failed");

    /* Bytecode leaves bad extents and types for `shapes` to refuse; source refuses some sooner. */
    if (printed)
        insist(t,
               ek_module_parse(t->cx, "printed.ein", text, size, NULL, &again) == EK_OK ||
                   (was_refused && strstr(t->path, ".einb")),
               "the printed IR does not load");
    ek_module_destroy(again);
    free(text);
}

static void read_workload(trial *t)
{
    static const char *const targets[] = {"cpu:x86-64-v3", "gfx942", "cpu:x86-64-v4", "gfx1100"};
    ek_options *options;
    ek_module *module;

    ek_options_create(t->cx, &options);
    ek_options_set(options, "max-nodes", "300");
    ek_options_set(options, "verify-each", "true");
    ek_options_set(options, "target", targets[t->input.size % EK_COUNT(targets)]);
    if (succeeds(t,
                 ek_module_parse(t->cx, t->path, t->input.data, t->input.size, options, &module))) {
        ek_graph *graph = ek_module_get_graph(module, 0);

        print_and_load(t, module,
                       graph && !succeeds(t, ek_graph_run_passes(graph, "default", options)));
        ek_module_destroy(module);
    }
    ek_options_destroy(options);
}

/* No mutation would get past the header's length and checksum. */
static void read_bytecode(trial *t)
{
    enum { HEADER = 32 };
    const ek_type *type;

    if (t->input.size < HEADER) {
        read_workload(t);
        return;
    }

    char *mended = malloc(t->input.size);
    uint64_t size = t->input.size - HEADER;
    uint64_t fields[] = {htole64(size),
                         htole64(XXH3_64bits((const char *)t->input.data + HEADER, size))};

    insist(t, mended, "memory ran out");
    t->input.data = memcpy(mended, t->input.data, t->input.size);
    memcpy(mended + HEADER - sizeof fields, fields, sizeof fields);
    if (!succeeds(t, ek_type_read(t->cx, mended, t->input.size, &type)))
        read_workload(t);
    free(mended);
}

static void read_trace(trial *t)
{
    const char *const paths[] = {"written.et", NULL};
    const ek_trace_analysis *analysis;
    const ek_trace_node *node;
    ek_trace *trace, *again = NULL;

    if (!succeeds(t, ek_trace_parse(t->cx, t->path, t->input.data, t->input.size, NULL, &trace)))
        return;
    succeeds(t, ek_trace_get_analysis(trace, &analysis));
    succeeds(t, ek_trace_get_node(trace, 0, &node));
    if (t->input.size % 8 == 0 && succeeds(t, ek_trace_save(trace, "chakra", paths)))
        insist(t, ek_trace_load(t->cx, *paths, NULL, &again) == EK_OK, "the copy does not load");
    ek_trace_destroy(again);
    ek_trace_destroy(trace);
}

static void save_input(const trial *t)
{
    (void)remove(t->path); /* some file systems flush a file that is overwritten */

    FILE *file = fopen(t->path, "wb");
    bool written = file && fwrite(t->input.data, 1, t->input.size, file) == t->input.size;

    insist(t, file && fclose(file) == 0 && written, "the input cannot be saved");
}

static void read_npy(trial *t)
{
    ek_dtype wanted = (ek_dtype)(t->input.size % (EK_F8E5M2FNUZ + 1));
    ek_tensor *tensor;
    double last;

    save_input(t);
    if (!succeeds(t, ek_tensor_load(t->cx, t->path, wanted, &tensor)))
        return;

    int64_t count = ek_tensor_get_info(tensor)->count;
    insist(t, !count || ek_tensor_read(tensor, count - 1, 1, EK_F64, &last) == EK_OK,
           "the last element cannot be read");
    ek_tensor_destroy(tensor);
}

static ek_status touch_stored(trial *t)
{
    ek_stored_set set = {0};

    EK_TRY(ek_safetensors_read(&t->cx->scratch, t->path, EK_NOWHERE, &set));
    EK_EACH (stored, &set.all)
        if (!(*stored)->unusable)
            ek_arena_copy(&t->cx->scratch, (*stored)->tensor.data,
                          ek_tensor_bytes(&(*stored)->tensor), 1);
    return EK_OK;
}

static ek_status touch_guarded(trial *t)
{
    EK_GUARDED(t->cx, touch_stored(t));
}

static void read_safetensors(trial *t)
{
    save_input(t);
    succeeds(t, touch_guarded(t));
}

static void ignore_record(const ek_record *record, void *user)
{
    insist(user, record->solver && record->params && record->problem, "a record lacks a field");
}

static void read_database(trial *t)
{
    save_input(t);
    if (succeeds(t, ek_database_list(t->cx, t->path, ignore_record, t)))
        succeeds(t, ek_database_clean(t->cx, t->path, NULL, NULL));
}

static const struct reader {
    const char *name, *path;
    void (*read)(trial *t);
} readers[] = {
    {"ein", "input.ein", read_workload},     {"bytecode", "input.einb", read_bytecode},
    {"onnx", "input.onnx", read_workload},   {"timeloop", "input.yaml", read_workload},
    {"chakra", "input.et", read_trace},      {"miopen", "input.log", read_workload},
    {"npy", "input.npy", read_npy},          {"safetensors", "input.safetensors", read_safetensors},
    {"database", "input.db", read_database},
};

static const struct reader *chosen;

int LLVMFuzzerInitialize(const int *count, char **const *arguments)
{
    static const char option[] = "--reader=";

    for (char *const *word = *arguments; word < *arguments + *count; word++)
        for (size_t i = 0; i < EK_COUNT(readers); i++)
            if (strncmp(*word, option, strlen(option)) == 0 &&
                strcmp(*word + strlen(option), readers[i].name) == 0)
                chosen = &readers[i];
    for (size_t i = 0; !chosen && i < EK_COUNT(readers); i++)
        (void)fprintf(stderr, "%s%s%s\n", i ? "  or " : "give ", option, readers[i].name);
    if (!chosen)
        exit(2);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    trial t = {ek_context_create(), chosen->path, {bytes, size}, ""};

    ek_context_set_handler(t.cx, remember, &t);
    chosen->read(&t);
    ek_context_destroy(t.cx);
    return 0;
}
