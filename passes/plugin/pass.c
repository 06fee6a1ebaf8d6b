/* Outside passes, which are lent an editor. */
#include "passes/manager/pass.h"

#include <string.h>

#include "ir/print/print.h"
#include "passes/editor/editor.h"
#include "passes/plugin/plugin.h"

typedef struct outside_pass {
    ek_pass row;
    ek_pass_definition definition;
} outside_pass;

static ek_status run(const ek_pass *row, ek_graph *g)
{
    const ek_pass_definition *pass = &((const outside_pass *)row)->definition;
    ek_context *cx = g->m->cx;
    ek_arena *arena = ek_arena_child(&cx->scratch);
    ek_editor *e = ek_editor_new(arena, g, ek_inference_new(arena, g), EK_FOR_PASS);
    const char *who = ek_arena_format(arena, "the pass '%s'", row->name);
    size_t errors = cx->error_count, required = g->requirements.count;
    ek_status status = pass->run(e, pass->user);

    if (status != EK_OK || e->status != EK_OK)
        return ek_callback_failed(cx, e->status ? e->status : status, errors, ek_editor_loc(e),
                                  who);

    /* A run checks the requirements that the graph's signature shows, and no others. */
    if (g->requirements.count > required) {
        const ek_requirement *added = &g->requirements.items[required];

        return ek_fail(cx, EK_INTERNAL, added->loc, "%s needs '%s', which '%s' does not require",
                       who, ek_expr_text(cx, added->condition, NULL), g->name);
    }
    if (ek_editor_settle(e) != EK_OK)
        return ek_fail(cx, EK_INTERNAL, g->loc, "%s broke the IR of '%s'", who, g->name);
    return EK_OK;
}

static ek_status register_pass(ek_context *cx, const ek_pass_definition *given)
{
    ek_pass_definition pass;

    EK_TRY(EK_TAKE_STRUCT(cx, ek_pass_definition, user, given, &pass));
    EK_TRY(ek_definition_take_name(cx, &pass.name, "-_"));
    EK_NEED(cx, pass.run);
    if (ek_pass_find(cx, pass.name) || strcmp(pass.name, "default") == 0 ||
        strcmp(pass.name, "minimal") == 0)
        return EK_REFUSE(cx, "there is already a pass '%s'", pass.name);

    /* Its editor drops the properties, if anything changes. */
    outside_pass *kept = EK_NEW(&cx->arena, outside_pass, 1);
    kept->definition = pass;
    kept->row =
        (ek_pass){.name = pass.name,
                  .summary = ek_arena_format(&cx->arena, "%s", pass.summary ? pass.summary : ""),
                  .needs = EK_HAS_SHAPES,
                  .keeps = EK_EVERYTHING,
                  .run_outside = run};
    EK_PUSH(&cx->arena, &cx->passes, &kept->row);
    return EK_OK;
}

ek_status ek_context_register_pass(ek_context *context, const ek_pass_definition *pass)
{
    EK_ENTRY(context, context, register_pass(context, pass));
}
