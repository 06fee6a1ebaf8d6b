/* Loads modules, from each kind of input. */
#include <einkorn/module.h>

#include <string.h>

#include "frontend/chakra/stream.h"
#include "frontend/miopen/read.h"
#include "frontend/onnx/read.h"
#include "frontend/tensors/impostor.h"
#include "frontend/timeloop/read.h"
#include "ir/core/file.h"
#include "passes/api/bytecode.h"
#include "passes/api/handle.h"
#include "passes/api/options.h"

typedef struct input_kind {
    const char *extension;
    bool (*recognises)(ek_bytes bytes);
    ek_status (*read)(ek_module *m, ek_bytes bytes, const ek_options *options);
} input_kind;

/* A stray NUL further in is left for the lexer, which can say where it is. */
static bool is_text(ek_bytes bytes)
{
    enum { SAMPLE_BYTES = 256 };

    return !bytes.size || !memchr(bytes.data, 0, EK_MIN(bytes.size, SAMPLE_BYTES));
}

static ek_parse_options parse_options(const ek_options *options)
{
    return (ek_parse_options){.defines = options->defines.items,
                              .define_count = options->defines.count,
                              .max_nodes = options->max_nodes};
}

static ek_status read_ein(ek_module *m, ek_bytes bytes, const ek_options *options)
{
    ek_parse_options parse = parse_options(options);

    /* The size of a job is a `-D` that comes before the user's own. */
    if (options->link.ranks) {
        ek_arena *scratch = &m->cx->scratch;
        ek_define *defines = EK_NEW(scratch, ek_define, 1 + parse.define_count);

        defines[0] = (ek_define){"RANKS", ek_arena_format(scratch, "%zu", options->link.ranks)};
        for (size_t i = 0; i < parse.define_count; i++)
            defines[1 + i] = parse.defines[i];
        parse.defines = defines;
        parse.define_count++;
    }
    return ek_parse_ein(m, bytes.size ? bytes.data : "", bytes.size, &parse);
}

static ek_status read_miopen(ek_module *m, ek_bytes bytes, const ek_options *options)
{
    ek_parse_options parse = parse_options(options);

    return ek_miopen_read(m, bytes, &parse);
}

static ek_status read_timeloop(ek_module *m, ek_bytes bytes, const ek_options *options)
{
    ek_parse_options parse = parse_options(options);

    return ek_timeloop_read(m, bytes, &parse);
}

static ek_status refuse_trace(ek_module *m, ek_bytes bytes, const ek_options *options)
{
    (void)bytes;
    (void)options;
    return ek_error(m->cx, ek_loc_of_file(&m->cx->scratch, m->path),
                    "this is a Chakra trace or gzip data, and no workload to compile; check, "
                    "stats, deps and export read a trace from a file, but not from a pipe");
}

static ek_status read_onnx(ek_module *m, ek_bytes bytes, const ek_options *options)
{
    return ek_onnx_read(m, bytes,
                        &(ek_onnx_options){parse_options(options), options->inputs.items,
                                           options->inputs.count, options->assume_bounds,
                                           options->weights});
}

/* A known extension decides. Otherwise the first row that recognises the content does. */
static const input_kind kinds[] = {
    {".einb", ek_bytecode_recognises, ek_module_read_bytecode},
    {".onnx", ek_onnx_recognises, read_onnx},
    {".et", ek_chakra_recognises, refuse_trace},
    {".yaml", ek_timeloop_recognises, read_timeloop},
    {".yml", ek_timeloop_recognises, read_timeloop},
    {".log", ek_miopen_recognises, read_miopen},
    {".ein", is_text, read_ein},
};

static const input_kind *find_kind(const char *path, ek_bytes bytes)
{
    /* No text starts as bytecode does, so that is known under any name. */
    const char *extension = ek_bytecode_recognises(bytes) ? ".einb" : strrchr(path, '.');

    for (size_t i = 0; extension && i < EK_COUNT(kinds); i++)
        if (strcasecmp(extension, kinds[i].extension) == 0)
            return &kinds[i];
    for (size_t i = 0; i < EK_COUNT(kinds); i++)
        if (kinds[i].recognises(bytes))
            return &kinds[i];
    return NULL;
}

static ek_status keep_one_graph(ek_module *m, const char *name)
{
    ek_context *cx = m->cx;

    EK_EACH (g, &m->graphs)
        if (strcmp((*g)->name, name) == 0) {
            m->graphs.items[0] = *g;
            m->graphs.count = 1;
            return EK_OK;
        }
    ek_error(cx, ek_loc_of_file(&cx->scratch, m->path), "no graph called '%s' is exported", name);
    EK_EACH (g, &m->graphs)
        ek_note(cx, (*g)->loc, "'%s' is exported here", (*g)->name);
    return EK_INVALID;
}

/* Reads the file if there are no `bytes`. A model's weights stay where they are in its content. */
static ek_status read_module(ek_context *cx, const char *path, const ek_bytes *bytes,
                             const ek_options *given, ek_module **module)
{
    ek_bytes content = bytes ? *bytes : (ek_bytes){0};
    ek_options *options;

    EK_NEED(cx, path);
    EK_NEED(cx, module);
    if (content.size)
        EK_NEED(cx, bytes->data);
    EK_TRY(ek_options_copy(&cx->scratch, given, &options));

    ek_draft *draft = ek_draft_module(cx, path);
    ek_module *m = draft->handle;
    ek_arena *mapping = ek_arena_child(&m->arena);
    if (!bytes)
        EK_TRY(ek_file_read(mapping, path, EK_NOWHERE, &content));

    EK_TRY(ek_refuse_impostor(cx, ek_loc_of_file(&cx->scratch, path), content, "a workload"));

    const input_kind *kind = find_kind(path, content);
    if (!kind)
        return ek_error(cx, ek_loc_of_file(&cx->scratch, path),
                        "this is binary data, and no kind of workload that einkorn reads");
    if (bytes && kind->read == read_onnx)
        content.data = ek_arena_copy(mapping, content.data, content.size, 1);
    EK_TRY(kind->read(m, content, options));
    if (!m->weights)
        ek_arena_release(mapping);
    if (options->graph)
        EK_TRY(keep_one_graph(m, options->graph));
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_graph_restore(*g));
    draft->handle = NULL;
    *module = m;
    return EK_OK;
}

ek_status ek_module_parse(ek_context *context, const char *path, const void *bytes, size_t size,
                          const ek_options *options, ek_module **module)
{
    EK_ENTRY(context, context,
             read_module(context, path, &(ek_bytes){bytes, size}, options, module));
}

ek_status ek_module_load(ek_context *context, const char *path, const ek_options *options,
                         ek_module **module)
{
    EK_ENTRY(context, context, read_module(context, path, NULL, options, module));
}

void ek_module_destroy(ek_module *module)
{
    ek_module_free(module);
}

ek_graph *ek_module_get_graph(const ek_module *module, size_t position)
{
    return module && position < module->graphs.count ? module->graphs.items[position] : NULL;
}

const char *ek_graph_get_name(const ek_graph *graph)
{
    return graph ? graph->name : NULL;
}
