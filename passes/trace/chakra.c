/* Traces from Chakra files, and back. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frontend/tensors/impostor.h"
#include "passes/api/options.h"
#include "passes/trace/trace.h"

/* A trace's node is far smaller than a graph's, so the limit on nodes goes further. */
enum { NODES_PER_NODE = 4, EDGES_PER_NODE = 16, REPORT_BYTES = 1 << 22 };

static bool ends_with(const char *text, size_t length, const char *suffix)
{
    return length >= strlen(suffix) &&
           strncasecmp(text + length - strlen(suffix), suffix, strlen(suffix)) == 0;
}

static size_t without(const char *text, size_t length, const char *suffix)
{
    return ends_with(text, length, suffix) ? length - strlen(suffix) : length;
}

bool ek_file_is_trace(const char *path)
{
    struct stat facts;
    char start[32];

    if (!path)
        return false;
    if (ends_with(path, without(path, strlen(path), ".gz"), ".et"))
        return true;

    /* What is read of a pipe would be lost. */
    int file =
        stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    ssize_t got = read(file, start, sizeof start);
    close(file);
    return got > 0 && ek_chakra_recognises((ek_bytes){start, (size_t)got});
}

static ek_status check_limits(const ek_trace *t, const ek_chakra_stream *s)
{
    bool has_room = t->summary.nodes / NODES_PER_NODE < t->max_nodes;

    if (has_room &&
        (t->summary.data_edges + t->summary.control_edges) / EDGES_PER_NODE < t->max_nodes)
        return EK_OK;
    return ek_chakra_refuse(s, "the trace reaches the limit on %s, %zu; --max-nodes raises it",
                            has_room ? "edges" : "nodes",
                            t->max_nodes * (has_room ? EDGES_PER_NODE : NODES_PER_NODE));
}

/* `file` is NULL for bytes that are not a file's. */
static ek_status read_nodes(ek_trace *t, const ek_options *options, const ek_file *file)
{
    const char *path = t->loc.source->path, *slash = strrchr(path, '/'),
               *name = slash ? slash + 1 : path;
    const EkChakra__Metadata *metadata;
    size_t reported = 0;

    if (!ek_chakra_recognises(t->chakra))
        EK_TRY(ek_refuse_impostor(t->arena->cx, t->loc, t->chakra, "a Chakra trace"));
    t->max_nodes = options->max_nodes ? options->max_nodes : t->max_nodes;
    ek_chakra_stream *s = ek_chakra_open(t->arena->cx, t->chakra, t->loc, t->max_nodes);
    EK_TRY(ek_chakra_read_metadata(s, &metadata));
    t->summary.version =
        ek_arena_format(t->arena, "%s", metadata->version ? metadata->version : "");
    t->summary.name =
        ek_arena_string(t->arena, name, without(name, without(name, strlen(name), ".gz"), ".et"));

    for (;;) {
        const EkChakra__Node *node;

        EK_TRY(ek_chakra_next_node(s, &node));
        if (!node)
            return EK_OK;
        EK_TRY(ek_trace_add(t, node));
        EK_TRY(check_limits(t, s));

        /* A run of zeros is all nodes of id 0, so there is no need to read on to report it. */
        if (t->records.count > 1 && t->records.items[t->records.count - 2].id == node->id)
            return EK_OK;
        if (ek_chakra_progress(s) - reported >= REPORT_BYTES) {
            reported = ek_chakra_progress(s);
            ek_file_forget(file, reported);
            ek_options_report(options, "reading the trace (MiB)", reported >> 20,
                              t->chakra.size >> 20);
        }
    }
}

static ek_status load(ek_context *cx, const char *path, const ek_bytes *bytes,
                      const ek_options *given, ek_trace **trace)
{
    const ek_file *file = NULL;
    ek_options *options;
    ek_draft *draft;

    EK_NEED(cx, path);
    EK_NEED(cx, trace);
    if (bytes && bytes->size)
        EK_NEED(cx, bytes->data);
    EK_TRY(ek_options_copy(&cx->scratch, given, &options));

    ek_trace *t = ek_trace_start(cx, path, &draft);
    if (bytes)
        t->chakra = (ek_bytes){ek_arena_copy(t->arena, bytes->data, bytes->size, 1), bytes->size};
    else
        EK_TRY(ek_file_open(t->arena, path, EK_NOWHERE, &t->chakra, &file));
    EK_TRY(read_nodes(t, options, file));
    return ek_trace_finish(t, draft, trace);
}

ek_status ek_trace_load(ek_context *context, const char *path, const ek_options *options,
                        ek_trace **trace)
{
    EK_ENTRY(context, context, load(context, path, NULL, options, trace));
}

ek_status ek_trace_parse(ek_context *context, const char *path, const void *bytes, size_t size,
                         const ek_options *options, ek_trace **trace)
{
    EK_ENTRY(context, context, load(context, path, &(ek_bytes){bytes, size}, options, trace));
}

static ek_status copy_messages(const ek_trace *t, ek_text *out)
{
    ek_chakra_stream *s = ek_chakra_open(t->arena->cx, t->chakra, t->loc, t->max_nodes);

    for (;;) {
        ek_bytes message;

        EK_TRY(ek_chakra_next_message(s, &message));
        if (!message.data)
            return EK_OK;
        ek_chakra_put_bytes(out, message);
    }
}

static ek_status save(ek_trace *t, const char *format, const char *const *paths)
{
    ek_context *cx = t->arena->cx;
    ek_text text = {.arena = &cx->scratch};
    EK_LIST(ek_output) outputs = {0};

    EK_NEED(cx, format);
    EK_NEED(cx, paths);
    bool packs = strcmp(format, "chakra.gz") == 0;
    if (packs || strcmp(format, "chakra") == 0)
        EK_TRY(copy_messages(t, &text));
    else if (strcmp(format, "dot") == 0)
        ek_trace_print_dot(&text, t);
    else
        return EK_REFUSE(cx, "there is no format '%s'; a trace's are chakra, chakra.gz and dot",
                         format);

    ek_bytes bytes = {text.bytes, text.length};
    if (packs)
        bytes = ek_gzip(&cx->scratch, bytes);
    const char *slash = *paths ? strrchr(*paths, '/') : NULL;
    if (slash && slash > *paths)
        EK_TRY(ek_folder_make(cx, ek_arena_string(&cx->scratch, *paths, (size_t)(slash - *paths))));
    for (; *paths; paths++)
        EK_PUSH(&cx->scratch, &outputs, ek_output_of(*paths, &bytes, 1));
    return ek_files_write(cx, outputs.items, outputs.count);
}

ek_status ek_trace_save(ek_trace *trace, const char *format, const char *const *paths)
{
    EK_ENTRY(trace, trace->arena->cx, save(trace, format, paths));
}
