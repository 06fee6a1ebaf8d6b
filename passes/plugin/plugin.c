/* Loads plugins, and checks what every outside definition has. */
#include "passes/plugin/plugin.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

ek_status ek_definition_take_name(ek_context *cx, const char **taken, const char *others)
{
    const char *name = *taken;

    EK_NEED_NAME(cx, name);
    for (const char *at = name; *at; at++) {
        bool is_letter = (*at | ' ') >= 'a' && (*at | ' ') <= 'z';

        if (!is_letter && (at == name || !((*at >= '0' && *at <= '9') || strchr(others, *at))))
            return EK_REFUSE(
                cx, "'%s' is no name: after a letter come letters, digits and any of \"%s\"", name,
                others);
    }
    *taken = ek_arena_format(&cx->arena, "%s", name);
    return EK_OK;
}

ek_status ek_callback_failed(ek_context *cx, ek_status status, size_t errors, ek_loc loc,
                             const char *who)
{
    /* A callback that ran out of memory in a call of ours may have no way to say so. */
    if (cx->escaping == EK_NO_MEMORY)
        status = EK_NO_MEMORY;
    if (cx->error_count > errors && (status == EK_INVALID || status == EK_NO_MEMORY))
        return status;
    return ek_fail(cx, status == EK_NO_MEMORY ? status : EK_INTERNAL, loc, "%s failed", who);
}

static void close_library(void *library)
{
    dlclose(library);
}

static ek_status check_plugin(ek_context *cx, ek_loc loc, const ek_plugin *plugin)
{
    if (!plugin)
        return ek_error(cx, loc, "this library is no plugin: it lacks EK_PLUGIN()");
    if (plugin->abi != EK_PLUGIN_ABI)
        return ek_error(cx, loc,
                        "the plugin '%s' has ABI version %u, but einkorn %s takes version %d; "
                        "build it again with this einkorn's headers",
                        plugin->name ? plugin->name : "", plugin->abi, EK_VERSION, EK_PLUGIN_ABI);
    if (!plugin->name || !plugin->load)
        return ek_error(cx, loc, "this plugin lacks its name or its function");
    return EK_OK;
}

/* A plugin of another version may need functions that we lack, and its version says more. */
static ek_status report_unloadable(ek_context *cx, ek_loc loc, const char *path)
{
    const char *reason = ek_arena_format(&cx->scratch, "%s", dlerror());
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);

    if (library) {
        ek_arena_defer(&cx->scratch, close_library, library);
        EK_TRY(check_plugin(cx, loc, dlsym(library, "einkorn_plugin")));
    }
    return ek_error(cx, loc, "cannot load this plugin: %s", reason);
}

static ek_status start_plugin(ek_context *cx, ek_loc loc, void *library)
{
    const ek_plugin *plugin = dlsym(library, "einkorn_plugin");
    const ek_context before = *cx;

    EK_TRY(check_plugin(cx, loc, plugin));
    EK_PUSH(&cx->arena, &cx->plugins, library);

    ek_status status = plugin->load(cx);
    if (status == EK_OK)
        return EK_OK;
    cx->ops.count = before.ops.count;
    cx->passes.count = before.passes.count;
    cx->solvers.count = before.solvers.count;
    cx->formatters.count = before.formatters.count;
    cx->plugins.count = before.plugins.count;
    return ek_callback_failed(cx, status, before.error_count, loc,
                              ek_arena_format(&cx->scratch, "loading '%s'", plugin->name));
}

static ek_status load(ek_context *cx, const char *path)
{
    EK_NEED_PATH(cx, path);

    ek_loc loc = ek_loc_of_file(&cx->scratch, path);
    if (access(path, R_OK) != 0)
        return ek_fail(cx, EK_IO, loc, "cannot read this plugin: %s", strerror(errno));

    /* Without a slash, dlopen() would search the system's folders. */
    path = ek_arena_format(&cx->scratch, "%s%s", strchr(path, '/') ? "" : "./", path);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return report_unloadable(cx, loc, path);
    ek_arena_defer(&cx->arena, close_library, library);
    EK_EACH (loaded, &cx->plugins)
        if (*loaded == library)
            return EK_OK;
    return start_plugin(cx, loc, library);
}

ek_status ek_context_load_plugin(ek_context *context, const char *path)
{
    EK_ENTRY(context, context, load(context, path));
}
