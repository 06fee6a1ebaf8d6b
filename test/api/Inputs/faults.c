/* A plugin that is wrong in the way that a macro says. */
#include <einkorn/plugin.h>

static ek_status run(ek_editor *editor, void *user)
{
    (void)user;
    return ek_editor_get_status(editor);
}

#ifdef NEEDS_MORE
ek_status ek_context_register_marvel(ek_context *context);
#endif

static ek_status load(ek_context *context)
{
    ek_pass_definition pass = {sizeof pass, "idle", "do nothing", run, NULL};
    ek_status status = ek_context_register_pass(context, &pass);

#ifdef NEEDS_MORE
    status = ek_context_register_marvel(context);
#endif
#ifdef FAILS
    status = EK_IO;
#endif
    return status;
}

#ifdef ABI
#undef EK_PLUGIN_ABI
#define EK_PLUGIN_ABI ABI
#endif

EK_PLUGIN("faulty", load);
