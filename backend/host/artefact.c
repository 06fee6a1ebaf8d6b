/* Gathers the files of a build. */
#include "backend/host/artefact.h"

#include <string.h>

#include "backend/host/constants.h"
#include "backend/host/model.h"
#include "backend/host/names.h"

static const char *path_of(const ek_c_model *model, const char *file)
{
    const char *folder = model->artefact->folder;
    bool joins = *folder && folder[strlen(folder) - 1] != '/';

    return ek_arena_format(model->arena, "%s%s%s", folder, joins ? "/" : "", file);
}

static void add_file(ek_outputs *outputs, const ek_c_model *model, const char *file, ek_bytes bytes)
{
    ek_output output = ek_output_of(path_of(model, file), EK_COPY(model->arena, &bytes, 1), 1);

    EK_PUSH(model->arena, outputs, output);
}

/* Takes the text, and leaves it empty for the next file. */
static void add_text(ek_outputs *outputs, const ek_c_model *model, const char *suffix,
                     ek_text *text)
{
    add_file(outputs, model, ek_arena_format(model->arena, "%s%s", model->name, suffix),
             (ek_bytes){text->bytes, text->length});
    *text = (ek_text){.arena = text->arena};
}

static ek_status add_model(ek_outputs *outputs, ek_c_model *model)
{
    ek_text text = {.arena = model->arena};

    ek_c_model_describe(model);
    ek_c_header_print(&text, model);
    add_text(outputs, model, ".h", &text);
    EK_TRY(ek_c_source_print(&text, model));
    add_text(outputs, model, ".c", &text);
    if (model->artefact->with_main) {
        ek_c_main_print(&text, model);
        add_text(outputs, model, "_main.c", &text);
    }
    for (size_t target = 0; target < model->artefact->target_count; target++) {
        const ek_code *code = model->codes[target];

        add_file(outputs, model, ek_c_model_file(model, target, NULL), code->object);
        if (code->llvm.data)
            add_file(outputs, model, ek_c_model_file(model, target, "ll"), code->llvm);
        if (code->assembly.data)
            add_file(outputs, model, ek_c_model_file(model, target, "s"), code->assembly);
    }
    return EK_OK;
}

/* A source with no extension, such as standard input, has no name to give. */
static const char *weights_stem(ek_arena *arena, const ek_artefact *artefact,
                                const char *first_graph)
{
    const char *file = basename(artefact->m->path), *dot = strrchr(file, '.');

    if (artefact->graph_count == 1 || !dot || dot == file)
        return first_graph;
    return ek_file_stem(arena, ek_arena_string(arena, file, (size_t)(dot - file)));
}

static const char *weights_file(ek_arena *arena, const ek_artefact *artefact, const char *stem,
                                const char *rank)
{
    if (artefact->weights_files == 1)
        return ek_arena_format(arena, "%s.weights", stem);
    return ek_arena_format(arena, "%s.%s.weights", stem, rank);
}

static void add_weights(ek_outputs *outputs, const ek_c_model *model, const char *stem, size_t rank)
{
    const ek_artefact *artefact = model->artefact;
    const char *name =
        weights_file(model->arena, artefact, stem, ek_arena_format(model->arena, "%zu", rank));
    ek_weights_file file = {.path = path_of(model, name),
                            .m = artefact->m,
                            .pool = artefact->constants,
                            .weights = &artefact->weights[rank],
                            .layout = model->layout,
                            .rank = rank};

    EK_PUSH(model->arena, outputs, ek_constants_output(EK_COPY(model->arena, &file, 1)));
}

ek_status ek_artefact_emit(ek_arena *arena, const ek_artefact *artefact, ek_outputs *outputs)
{
    const char **names = EK_NEW(arena, const char *, artefact->graph_count);

    if (!artefact->graph_count)
        return EK_OK;
    for (size_t n = 0; n < artefact->graph_count; n++)
        names[n] = artefact->graphs[n]->name;
    ek_c_prefixes(arena, names, artefact->graph_count);

    const char *stem = weights_stem(arena, artefact, names[0]);
    const ek_c_model common = {.arena = arena,
                               .artefact = artefact,
                               .on_gpu = artefact->codes[0]->plan->target->gpu != NULL,
                               .weights_file = weights_file(arena, artefact, stem, "{rank}"),
                               .layout = ek_constants_layout(arena, artefact->constants)};

    for (size_t n = 0; n < artefact->graph_count; n++) {
        ek_c_model model = common;

        model.name = names[n];
        model.codes = &artefact->codes[n * artefact->target_count];
        model.plan = model.codes[0]->plan;
        model.dims = ek_graph_dims(arena, artefact->graphs[n]);
        EK_TRY(add_model(outputs, &model));
    }
    for (size_t rank = 0; rank < artefact->weights_files; rank++)
        add_weights(outputs, &common, stem, rank);
    return EK_OK;
}
