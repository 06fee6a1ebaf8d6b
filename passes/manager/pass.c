/* The pass manager: finds passes by name, checks what they need, and records what holds. */
#include "passes/manager/pass.h"

#include <string.h>

#include "ir/core/clock.h"
#include "ir/graph/verify.h"
#include "ir/infer/infer.h"

enum { MOST_NOTES = 3 };

static const ek_pass *const built_in[] = {
#define EK_PASS(name) &ek_pass_##name,
#include "passes/manager/passes.def"
#undef EK_PASS
};

/* By bit. The notes record the decisions behind a property, and go when it does. */
static const struct {
    const char *name, *notes[MOST_NOTES];
} properties[] = {
    {"shapes", {NULL}},
    {"lowered", {NULL}},
    {"storage", {"layout", "joined"}},
    {"kernels", {"kernel", "constant"}},
    {"schedule", {"stream"}},
    {"solvers", {"plan", "source"}},
    {"packed", {"pack", "below", "above"}},
    {"memory", {"arena", "workspace"}},
};

const ek_pass *ek_pass_at(const ek_context *cx, size_t position)
{
    if (position < EK_COUNT(built_in))
        return built_in[position];
    position -= EK_COUNT(built_in);
    return position < cx->passes.count ? cx->passes.items[position] : NULL;
}

const ek_pass *ek_pass_find(const ek_context *cx, const char *name)
{
    size_t position = 0;

    while (ek_pass_at(cx, position) && strcmp(ek_pass_at(cx, position)->name, name) != 0)
        position++;
    return ek_pass_at(cx, position);
}

static unsigned property_named(const ek_attr *name)
{
    for (size_t bit = 0; name->kind == EK_ATTR_STRING && bit < EK_COUNT(properties); bit++)
        if (strcmp(name->string, properties[bit].name) == 0)
            return 1U << bit;
    return 0;
}

unsigned ek_graph_properties(const ek_graph *g)
{
    const ek_annotation *holds = ek_notes_find(g->notes, "holds");
    unsigned held = 0;

    for (size_t i = 0; holds && i < holds->values.count; i++)
        held |= property_named(&holds->values.items[i]);
    return held;
}

bool ek_note_is_decision(const char *name)
{
    for (size_t bit = 0; bit < EK_COUNT(properties); bit++)
        for (size_t i = 0; i < MOST_NOTES && properties[bit].notes[i]; i++)
            if (strcmp(properties[bit].notes[i], name) == 0)
                return true;
    return strcmp(name, "holds") == 0 || strcmp(name, "stored") == 0 ||
           strcmp(name, "estimate") == 0;
}

static void remove_notes(ek_graph *g, const char *name)
{
    ek_notes_remove(&g->notes, name);
    EK_EACH_NODE (n, g)
        ek_notes_remove(&n->notes, name);
}

static void forget_decisions(ek_graph *g, unsigned behind)
{
    for (size_t bit = 0; bit < EK_COUNT(properties); bit++)
        for (size_t i = 0; behind >> bit & 1 && i < MOST_NOTES && properties[bit].notes[i]; i++)
            remove_notes(g, properties[bit].notes[i]);
}

void ek_graph_set_properties(ek_graph *g, unsigned held)
{
    ek_attr names[EK_COUNT(properties)];
    size_t count = 0;

    forget_decisions(g, ek_graph_properties(g) & ~held);
    for (size_t bit = 0; bit < EK_COUNT(properties); bit++)
        if (held >> bit & 1)
            names[count++] = ek_attr_of_string(g->m, properties[bit].name);
    if (count)
        ek_notes_set(g->m, &g->notes, "holds", names, count);
}

static ek_status verify(ek_graph *g)
{
    unsigned held = ek_graph_properties(g);

    EK_TRY(ek_graph_verify(g, held & EK_HAS_SHAPES));
    return ek_properties_verify(g, held);
}

ek_status ek_graph_restore(ek_graph *g)
{
    const ek_annotation *holds = ek_notes_find(g->notes, "holds");
    unsigned held = ek_graph_properties(g);

    /* Each property builds on those before it. */
    if (holds && ((size_t)__builtin_popcount(held) != holds->values.count || held & (held + 1)))
        return ek_error(g->m->cx, holds->loc, "'@holds' does not list what a run of passes leaves");
    if (held & EK_HAS_SHAPES)
        EK_TRY(ek_graph_infer(g, true));
    return verify(g);
}

static ek_status run_pass(ek_graph *g, const ek_pass *pass, const ek_pass_options *options);

static ek_status meet_needs(ek_graph *g, const ek_pass *pass, const ek_pass_options *options)
{
    for (size_t i = 0; i < EK_COUNT(built_in); i++) {
        const ek_pass *maker = built_in[i];
        if (!(maker->makes & pass->needs & ~ek_graph_properties(g)))
            continue;
        if (!maker->is_implied)
            return ek_fail(g->m->cx, EK_MISUSE, EK_NOWHERE, "the pass '%s' needs '%s' to run first",
                           pass->name, maker->name);
        EK_TRY(run_pass(g, maker, options));
    }
    return EK_OK;
}

static ek_status run_pass(ek_graph *g, const ek_pass *pass, const ek_pass_options *options)
{
    EK_TRY(meet_needs(g, pass, options));

    ek_arena *scratch = &g->m->cx->scratch, mark = ek_arena_mark(scratch);
    double start = ek_milliseconds_now();
    ek_graph_set_properties(g, ek_graph_properties(g) & (pass->keeps | pass->needs));
    forget_decisions(g, pass->makes & ~ek_graph_properties(g)); /* edited text may have some */
    EK_TRY(pass->run ? pass->run(g, options) : pass->run_outside(pass, g));
    ek_graph_sweep(g);
    ek_graph_set_properties(g, ek_graph_properties(g) | pass->makes);

    ek_arena_rewind(scratch, mark);

    double milliseconds = ek_milliseconds_now() - start;
    if (options->verify_each && verify(g) != EK_OK)
        return ek_fail(g->m->cx, EK_INTERNAL, g->loc, "the pass '%s' broke the IR of '%s'",
                       pass->name, g->name);
    if (options->observe)
        options->observe(pass->name, g, milliseconds, options->user);
    return EK_OK;
}

static ek_status run_built_in(ek_graph *g, bool optimise, const ek_pass_options *options)
{
    ek_pass_options chosen = *options;
    size_t first = EK_COUNT(built_in);

    while (first > 0 && !(built_in[first - 1]->makes & ek_graph_properties(g)))
        first--;
    chosen.separate_kernels |= !optimise;
    for (size_t i = first; i < EK_COUNT(built_in); i++)
        if (!built_in[i]->only_reports && (optimise || !built_in[i]->only_optimises))
            EK_TRY(run_pass(g, built_in[i], &chosen));
    return EK_OK;
}

static ek_status refuse_name(ek_context *cx, const char *name)
{
    ek_text known = {.arena = &cx->scratch};

    for (size_t i = 0; ek_pass_at(cx, i); i++)
        ek_text_format(&known, "%s, ", ek_pass_at(cx, i)->name);
    return ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                   "there is no pass '%s'; choose from %sdefault and minimal", name,
                   ek_text_get(&known));
}

ek_status ek_passes_run(ek_graph *g, const char *pipeline, const ek_pass_options *options)
{
    ek_context *cx = g->m->cx;
    char *rest = ek_arena_string(&cx->scratch, pipeline, strlen(pipeline));

    for (const char *name = strtok_r(rest, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        const ek_pass *pass = ek_pass_find(cx, name);
        bool is_default = strcmp(name, "default") == 0;

        if (pass)
            EK_TRY(run_pass(g, pass, options));
        else if (is_default || strcmp(name, "minimal") == 0)
            EK_TRY(run_built_in(g, is_default, options));
        else
            return refuse_name(cx, name);
    }
    return EK_OK;
}

ek_status ek_passes_finish(ek_graph *g, const char *pipeline, const ek_pass_options *options)
{
    /* Saved IR may have been edited, and to place its blocks again is simpler than to check them.
     */
    if (ek_graph_properties(g) & EK_HAS_MEMORY)
        EK_TRY(run_pass(g, &ek_pass_memory, options));
    EK_TRY(ek_passes_run(g, pipeline ? pipeline : "default", options));
    if (ek_graph_properties(g) & EK_HAS_MEMORY)
        return EK_OK;
    return ek_fail(g->m->cx, EK_MISUSE, EK_NOWHERE,
                   "the pipeline '%s' stops before 'memory'; end it with 'default' or 'minimal'",
                   pipeline);
}
