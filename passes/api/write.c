/* Prints modules and graphs for the public API, as `.ein`, as bytecode or as a dump. */
#include <einkorn/module.h>

#include <string.h>

#include "ir/print/dump.h"
#include "ir/print/print.h"
#include "passes/api/bytecode.h"
#include "passes/api/handle.h"

/* One graph, or if `g` is NULL the whole module. The text is in the scratch arena. */
static ek_status format_ir(ek_module *m, ek_graph *g, const char *format, ek_bytes *bytes)
{
    ek_text text = {.arena = &m->cx->scratch};

    EK_NEED(m->cx, format);
    if (strcmp(format, "bytecode") == 0) {
        *bytes = ek_module_as_bytecode(m, g ? &g : m->graphs.items, g ? 1 : m->graphs.count);
        return EK_OK;
    }

    const ek_dump_layout *layout = ek_dump_layout_find(format);
    if (layout)
        EK_TRY(g ? ek_graph_dump(&text, g, layout, NULL) : ek_module_dump(&text, m, layout, NULL));
    else if (strcmp(format, "ein") != 0)
        return ek_fail(
            m->cx, EK_MISUSE, EK_NOWHERE,
            "there is no format '%s'; the formats are ein, bytecode, linear, dot and yaml", format);
    else if (g)
        ek_graph_print(&text, g);
    else
        ek_module_print(&text, m);
    *bytes = (ek_bytes){ek_text_get(&text), text.length};
    return EK_OK;
}

static ek_status write_ir(ek_module *m, ek_graph *g, const char *format, ek_writer *writer,
                          void *user)
{
    ek_bytes bytes = {0};

    EK_NEED(m->cx, writer);
    EK_TRY(format_ir(m, g, format, &bytes));
    return ek_writer_call(m->cx, writer, bytes, user);
}

ek_status ek_module_write(ek_module *module, const char *format, ek_writer *writer, void *user)
{
    EK_ENTRY(module, module->cx, write_ir(module, NULL, format, writer, user));
}

ek_status ek_graph_write(ek_graph *graph, const char *format, ek_writer *writer, void *user)
{
    EK_ENTRY(graph, graph->m->cx, write_ir(graph->m, graph, format, writer, user));
}

static ek_status save_ir(ek_module *m, const char *format, const char *path)
{
    ek_bytes bytes = {0};

    EK_NEED(m->cx, path);
    EK_TRY(format_ir(m, NULL, format, &bytes));
    return ek_files_write(m->cx, &(ek_output){.path = path, .parts = &bytes, .part_count = 1}, 1);
}

ek_status ek_module_save(ek_module *module, const char *format, const char *path)
{
    EK_ENTRY(module, module->cx, save_ir(module, format, path));
}

static ek_status save_bytes(ek_context *cx, const char *path, const void *bytes, size_t size)
{
    EK_NEED(cx, path);
    if (size)
        EK_NEED(cx, bytes);
    return ek_files_write(
        cx, &(ek_output){.path = path, .parts = &(ek_bytes){bytes, size}, .part_count = 1}, 1);
}

ek_status ek_file_save(ek_context *context, const char *path, const void *bytes, size_t size)
{
    EK_ENTRY(context, context, save_bytes(context, path, bytes, size));
}
