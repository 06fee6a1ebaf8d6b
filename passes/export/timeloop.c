/* Writes problems in the form that Timeloop itself reads. */
#include <einkorn/timeloop.h>

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "ir/core/file.h"
#include "passes/api/bounds.h"
#include "passes/api/handle.h"
#include "passes/api/pipeline.h"
#include "passes/export/contractions.h"

enum { MOST_DATA_SPACES = 5, LONGEST_FILE_STEM = 100 };

typedef struct writer {
    ek_module *m;
    ek_found_problem *found;
    ek_text spaces, coefficients;
    ek_table space_names, coefficient_names;

    /* Timeloop's dimensions have one letter. One more, of bound 1, may serve axes with no terms. */
    char letters[EK_MAX_DIMENSIONS + 1];
    bool needs_unit;
} writer;

/* YAML forbids these, or ends a line at them. A brace could start Jinja, which Timeloop runs. */
static bool needs_escape(uint32_t code)
{
    return code < ' ' || (code >= 0x7F && code < 0xA0) || code == '"' || code == '\\' ||
           code == '{' || code == 0x2028 || code == 0x2029 || code == 0xFEFF || code == 0xFFFE ||
           code == 0xFFFF;
}

static void put_quoted(ek_text *out, const char *text)
{
    ek_text_put(out, "\"");
    while (*text) {
        uint32_t code;
        size_t length = ek_utf8_decode(text, &code);

        if (length && !needs_escape(code))
            ek_text_append(out, text, length);
        else
            ek_text_format(out, "\\u%04" PRIx32, length ? code : (unsigned char)*text);
        text += EK_MAX(length, 1);
    }
    ek_text_put(out, "\"");
}

/* Each dimension gets its own initial if that is free. */
static void choose_letters(writer *w, const ek_einsum *e)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    const char *spare = alphabet;

    for (size_t i = 0; i < e->dimensions.count; i++) {
        int initial = toupper((unsigned char)*e->dimensions.items[i].name);

        if (isalpha(initial) && !memchr(w->letters, initial, sizeof w->letters))
            w->letters[i] = (char)initial;
    }
    for (size_t i = 0; i <= e->dimensions.count; i++)
        for (; !w->letters[i]; spare++)
            if (!memchr(w->letters, *spare, sizeof w->letters))
                w->letters[i] = *spare;
}

static void put_term(writer *w, const ek_summand *term)
{
    ek_arena *scratch = &w->m->cx->scratch;
    char letter = w->letters[term->dimension];
    uint64_t step =
        term->coefficient < 0 ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    const char *name = ek_arena_format(scratch, "%c_by_%" PRIu64, letter, step);

    if (step == 1) {
        ek_text_format(&w->spaces, "[%c]", letter);
        return;
    }
    ek_text_format(&w->spaces, "[%c, %s]", letter, name);
    if (!ek_names_find(&w->coefficient_names, name))
        ek_text_format(&w->coefficients, "    - {name: %s, default: %" PRIu64 "}\n", name, step);
    ek_names_put(scratch, &w->coefficient_names, name, name);
}

static void put_space(writer *w, const ek_projection *space)
{
    ek_arena *scratch = &w->m->cx->scratch;
    const char *name = space->name;

    for (int copy = 2; ek_names_find(&w->space_names, name); copy++)
        name = ek_arena_format(scratch, "%s_%d", space->name, copy);
    ek_names_put(scratch, &w->space_names, name, name);
    ek_text_put(&w->spaces, "    - name: ");
    put_quoted(&w->spaces, name);
    ek_text_format(&w->spaces, "\n      projection:%s\n", space->axes.count ? "" : " []");

    EK_EACH (axis, &space->axes) {
        ek_text_put(&w->spaces, "      - [");
        EK_EACH (term, &axis->terms) {
            ek_text_put(&w->spaces, term == axis->terms.items ? "" : ", ");
            put_term(w, term);
            if (term->coefficient < 0)
                ek_problem_omit(w->m, w->found, "that '%s' is walked backwards", space->name);
        }
        if (!axis->terms.count)
            put_term(w, &(ek_summand){w->found->einsum->dimensions.count, 1});
        if (axis->offset)
            ek_problem_omit(w->m, w->found, "the offsets in the subscripts of '%s'", space->name);
        w->needs_unit |= !axis->terms.count;
        ek_text_put(&w->spaces, "]\n");
    }
    if (space->is_written)
        ek_text_put(&w->spaces, "      read_write: true\n");
}

static ek_bytes spell_problem(ek_module *m, ek_found_problem *found)
{
    ek_arena *scratch = &m->cx->scratch;
    writer w = {.m = m, .found = found, .spaces.arena = scratch, .coefficients.arena = scratch};
    const ek_einsum *e = found->einsum;
    ek_text out = {.arena = scratch};

    choose_letters(&w, e);
    EK_EACH (space, &e->spaces)
        put_space(&w, space);
    EK_EACH (omission, &found->omits) {
        ek_text_put(&out, "# Leaves out ");
        put_quoted(&out, *omission);
        ek_text_put(&out, "\n");
    }

    size_t count = e->dimensions.count + w.needs_unit;
    ek_text_put(&out, "problem:\n  version: 0.4\n  shape:\n    name: ");
    put_quoted(&out, e->name);
    ek_text_put(&out, "\n    dimensions: [");
    for (size_t i = 0; i < count; i++)
        ek_text_format(&out, "%s%c", i ? ", " : "", w.letters[i]);
    ek_text_format(&out, "]\n%s%s    data_spaces:\n%s  instance:%s\n",
                   w.coefficients.length ? "    coefficients:\n" : "", ek_text_get(&w.coefficients),
                   ek_text_get(&w.spaces), count ? "" : " {}");
    for (size_t i = 0; i < count; i++)
        ek_text_format(
            &out, "    %c: %" PRId64 "\n", w.letters[i],
            i < e->dimensions.count ? ek_size_at_bounds(m->cx, e->dimensions.items[i].bound) : 1);
    return (ek_bytes){out.bytes, out.length};
}

static bool is_expressible(ek_module *m, ek_found_problem *found)
{
    const ek_einsum *e = found->einsum;

    if (e && e->spaces.count > MOST_DATA_SPACES)
        ek_problem_omit(m, found, "more than %d data spaces", MOST_DATA_SPACES);
    else if (e && e->dimensions.count >= EK_MAX_DIMENSIONS)
        ek_problem_omit(m, found, "%d dimensions or more", EK_MAX_DIMENSIONS);
    else
        return e;
    return false;
}

/* The number keeps the files apart and in order, so the names need only be safe. */
static const char *name_file(ek_module *m, const char *folder, size_t number, const char *graph,
                             const char *node)
{
    char *stem = ek_arena_format(&m->cx->scratch, "%04zu_%s_%s", number, graph, node);

    for (char *at = stem; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && *at != '.')
            *at = '_';
    return ek_arena_format(&m->arena, "%s%s%.*s.yaml", folder,
                           folder[strlen(folder) - 1] == '/' ? "" : "/", LONGEST_FILE_STEM, stem);
}

static ek_status export_timeloop(ek_module *m, const char *folder,
                                 const ek_exported_problem *const **exported)
{
    ek_context *cx = m->cx;
    EK_LIST(const ek_exported_problem *) all = {0};
    EK_LIST(ek_output) files = {0};

    EK_NEED_PATH(cx, folder);
    EK_NEED(cx, exported);
    EK_EACH (g, &m->graphs)
        EK_TRY(ek_graph_need_shapes(*g, NULL));
    EK_EACH (g, &m->graphs) {
        ek_found_problems problems = ek_problems_find(*g);

        EK_EACH (found, &problems) {
            ek_exported_problem *entry =
                EK_PUBLIC(&m->arena, ek_exported_problem, .graph = (*g)->name, .node = found->node);

            if (is_expressible(m, found)) {
                ek_bytes text = spell_problem(m, found);

                entry->path = name_file(m, folder, files.count, entry->graph, entry->node);
                entry->macs = ek_size_at_bounds(cx, ek_einsum_macs(cx, found->einsum));
                EK_PUSH(&cx->scratch, &files,
                        ek_output_of(entry->path, EK_COPY(&cx->scratch, &text, 1), 1));
            }
            EK_PUSH(&m->arena, &found->omits, NULL);
            entry->omits = found->omits.items;
            EK_PUSH(&m->arena, &all, entry);
        }
    }
    EK_PUSH(&m->arena, &all, NULL);
    EK_TRY(ek_folder_make(cx, folder));
    EK_TRY(ek_files_write(cx, files.items, files.count));
    *exported = all.items;
    return EK_OK;
}

ek_status ek_module_export_timeloop(ek_module *module, const char *folder,
                                    const ek_exported_problem *const **exported)
{
    EK_ENTRY(module, module->cx, export_timeloop(module, folder, exported));
}
