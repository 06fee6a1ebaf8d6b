/* Prints a model's header, and the parts of its source that no target changes. */
#include "backend/host/model.h"

#include <inttypes.h>
#include <string.h>

#include "backend/host/names.h"
#include "ir/ops/ranks.h"
#include "ir/print/print.h"

const ek_c_runtime *ek_c_runtime_of(const ek_target *target)
{
    static const ek_c_runtime runtimes[] = {
        [EK_MACHINE_CPU] = {"o", NULL, NULL, ek_template_main_cpu_c, "", ""},
        [EK_MACHINE_AMDGPU] = {"hsaco", "hipStream_t", ek_template_hip_c, ek_template_main_hip_c,
                               "", "    ek_check_call(\"hipSetDevice\", hipSetDevice(ek_rank));\n"},
        [EK_MACHINE_NVPTX] = {"ptx", "CUstream", ek_template_cuda_c, ek_template_main_cuda_c,
                              "    ek_device_open(0);\n", "    ek_device_open(ek_rank);\n"},
    };

    return &runtimes[target->machine];
}

void ek_c_model_describe(ek_c_model *model)
{
    ek_arena *arena = model->arena;
    const char **members = EK_NEW(arena, const char *, model->dims.count);

    for (size_t n = 0; n < model->dims.count; n++)
        members[n] = model->dims.items[n]->name;
    ek_c_members(arena, members, model->dims.count);
    for (size_t n = 0; n < model->dims.count; n++)
        ek_pointers_put(arena, &model->dim_members, model->dims.items[n], members[n]);

    /* The communicator goes first, so it is a tensor of that name that gets another. */
    const char **io = EK_NEW(arena, const char *, model->plan->arguments.count + 1);
    model->has_collectives = ek_graph_has_collectives(model->plan->graph);
    model->io_members = io + model->has_collectives;
    io[0] = "communicator";
    for (size_t n = 0; n < model->plan->arguments.count; n++)
        model->io_members[n] = model->plan->arguments.items[n].name;
    ek_c_members(arena, io, model->plan->arguments.count + model->has_collectives);
}

const char *ek_c_place_text(ek_arena *arena, ek_loc loc)
{
    const char *file =
        loc.source && loc.source->path ? basename(loc.source->path) : "an unknown place";

    return loc.line ? ek_arena_format(arena, "%s:%" PRIu32, file, loc.line) : file;
}

const char *ek_c_model_file(const ek_c_model *model, size_t target, const char *extension)
{
    char *file =
        ek_arena_format(model->arena, "%s.%s.%s", model->name,
                        ek_file_stem(model->arena, model->artefact->target_names[target]),
                        extension ? extension : ek_c_runtime_of(model->plan->target)->extension);

    /* A colon would end a rule's targets in a makefile. */
    for (char *colon = file; (colon = strchr(colon, ':'));)
        *colon = '-';
    return file;
}

ek_fields ek_c_model_fields(const ek_c_model *model)
{
    ek_arena *arena = model->arena;
    const ek_graph *g = model->plan->graph;
    ek_fields fields = {.arena = arena};
    ek_text *targets = ek_field(&fields, "targets");

    for (size_t n = 0; n < model->artefact->target_count; n++)
        ek_text_format(targets, "%s%s", n ? ", " : "", model->codes[n]->plan->target->name);
    ek_field_add(&fields, "banner", "The graph '%s' of %s, compiled for %s by einkorn %s.",
                 ek_c_comment(arena, g->name),
                 ek_c_comment(arena, ek_c_place_text(arena, (ek_loc){.source = g->loc.source})),
                 ek_text_get(targets), ek_version_get());
    ek_field_add(&fields, "name", "%s", model->name);
    ek_field_add(&fields, "NAME", "%s", ek_c_upper_case(arena, model->name));
    ek_field_add(&fields, "type", "%s", ek_c_type_name(arena, model->name));
    ek_field_add(&fields, "base_alignment", "%d", EK_BASE_ALIGNMENT);
    return fields;
}

/* C has no empty structs. */
static void close_members(ek_text *members)
{
    if (!members->length)
        ek_text_put(members, "    char unused; /* this graph has none */\n");
}

/* Starts a member's comment with its own name, if that had to change. */
static const char *renaming(ek_arena *arena, const char *name, const char *member)
{
    return strcmp(name, member) ? ek_arena_format(arena, "'%s': ", ek_c_comment(arena, name)) : "";
}

void ek_c_header_print(ek_text *out, const ek_c_model *model)
{
    ek_arena *arena = model->arena;
    ek_fields fields = ek_c_model_fields(model);

    EK_EACH (dim, &model->dims) {
        const char *member = ek_pointers_find(&model->dim_members, *dim);

        ek_field_add(&fields, "dim_members", "    int64_t %s; /* %s%" PRId64 " to %" PRId64 " */\n",
                     member, renaming(arena, (*dim)->name, member), (*dim)->range.low,
                     (*dim)->range.high);
    }
    EK_EACH (argument, &model->plan->arguments) {
        const char *member = model->io_members[argument - model->plan->arguments.items];

        ek_field_add(&fields, "io_members", "    %svoid *%s; /* %s%s, %s */\n",
                     argument->written ? "" : "const ", member,
                     renaming(arena, argument->name, member),
                     ek_c_comment(arena, ek_type_text(arena->cx, argument->type)),
                     !argument->written ? "read"
                     : argument->read   ? "updated in place"
                                        : "written");
    }
    ek_c_ranks_fill_header(&fields, model);
    ek_text_put(ek_field(&fields, "sharing"),
                ek_c_stream_count(model) > 1
                    ? "The model has streams of its own, so only one thread may call this at a time"
                    : "Threads may share a model if each has its own workspace");
    close_members(ek_field(&fields, "dim_members"));
    close_members(ek_field(&fields, "io_members"));

    ek_field_add(&fields, "weights_file", "%s", ek_c_comment(arena, model->weights_file));
    if (model->on_gpu) {
        ek_field_add(&fields, "memory", "device memory, each aligned to %d bytes",
                     EK_BASE_ALIGNMENT);
        ek_field_add(&fields, "run_summary", "only enqueues kernels on `stream`, a %s",
                     ek_c_runtime_of(model->plan->target)->stream);
    } else {
        ek_field_add(&fields, "memory", "host memory, each aligned as its elements are");
        ek_field_add(&fields, "run_summary", "computes the results. `stream` is ignored");
        ek_template_expand(ek_field(&fields, "cpu_calls"), ek_template_cpu_h, &fields);
    }
    ek_template_expand(out, ek_template_model_h, &fields);
}

static void print_range_check(ek_text *out, ek_c_file *file, const char *failure,
                              const ek_size *dim)
{
    const char *value = ek_c_size(file, dim, EK_BINDS_ATOM);

    ek_text_format(out,
                   "    if (%s < %" PRId64 " || %s > %" PRId64 ")\n"
                   "        return ek_fail(%s, \"%%s is %%\" PRId64 \", but must be from %" PRId64
                   " to %" PRId64 "\",\n"
                   "                       %s, %s);\n",
                   value, dim->range.low, value, dim->range.high, failure, dim->range.low,
                   dim->range.high, ek_c_string(file->arena, dim->name), value);
}

static ek_status print_requirement(ek_text *out, ek_c_file *file, const char *failure,
                                   const ek_requirement *requirement)
{
    ek_arena *arena = file->arena;
    const char *condition = ek_c_expr(file, requirement->condition);
    const char *text = ek_expr_text(arena->cx, requirement->condition, NULL);
    ek_text format = {.arena = arena}, values = {.arena = arena};
    ek_table marked = {0};

    if (!condition)
        return ek_error(arena->cx, requirement->loc,
                        "emitted C cannot check '%s': it uses u64 or a float narrower than f32",
                        text);
    ek_expr_mark_dims(arena, requirement->condition, &marked);

    ek_sizes dims = ek_module_marked_dims(arena, file->m, &marked);

    EK_EACH (dim, &dims) {
        ek_text_format(&format, " \"%s %%s = %%\" PRId64", dim == dims.items ? " for" : ",");
        ek_text_format(&values, ", %s, %s", ek_c_string(arena, (*dim)->name),
                       ek_c_size(file, *dim, EK_BINDS_ATOM));
    }
    text = ek_arena_format(arena, "%s requires %s", ek_c_place_text(arena, requirement->loc), text);
    ek_text_format(out,
                   "    if (!%s)\n"
                   "        return ek_fail(%s, \"%%s, which fails\"%s,\n"
                   "                       %s%s);\n",
                   condition, failure, ek_text_get(&format), ek_c_string(arena, text),
                   ek_text_get(&values));
    return EK_OK;
}

static ek_status fill_size_checks(ek_fields *fields, ek_c_file *file, const ek_c_model *model)
{
    const char *prefix = ek_text_get(ek_field(fields, "NAME"));
    const char *failure = ek_arena_format(model->arena, "%s_STATUS_BAD_SIZE", prefix);
    ek_text *out = ek_field(fields, "size_checks");

    if (model->dims.count)
        ek_text_format(
            out,
            "    if (!dims)\n        return ek_fail(%s_STATUS_BAD_POINTER, \"dims is NULL\");\n",
            prefix);
    else
        ek_text_put(out, "    (void)dims;\n");
    EK_EACH (dim, &model->dims)
        print_range_check(out, file, failure, *dim);
    EK_EACH (requirement, &model->plan->graph->requirements)
        EK_TRY(print_requirement(out, file, failure, requirement));
    return EK_OK;
}

/* The workspace's size is asked for without a model, so it must serve every target. */
static void fill_memory_checks(ek_fields *fields, ek_c_file *file, const ek_c_model *model)
{
    ek_context *cx = model->arena->cx;
    const ek_size *workspace = model->plan->arena_bytes;

    for (size_t target = 1; target < model->artefact->target_count; target++)
        workspace = ek_size_max(cx, workspace, model->codes[target]->plan->arena_bytes);
    ek_field_add(fields, "workspace", "%s", ek_c_size(file, workspace, EK_BINDS_ELSE));
    ek_field_add(fields, "most_workspace", "%" PRId64, workspace->range.high);

    EK_EACH (argument, &model->plan->arguments) {
        const char *member = model->io_members[argument - model->plan->arguments.items];

        ek_field_add(fields, "regions", "        {\"io->%s\", io->%s, %s, %d, %s},\n", member,
                     member, ek_c_size(file, ek_type_bytes(cx, argument->type), EK_BINDS_ELSE),
                     model->on_gpu ? EK_BASE_ALIGNMENT : ek_dtype_bytes(argument->type->dtype),
                     argument->written ? "EK_WRITTEN" : "EK_READ");
    }
}

ek_status ek_c_source_print(ek_text *out, const ek_c_model *model)
{
    ek_fields fields = ek_c_model_fields(model);
    ek_c_file file = {model->arena, model->artefact->m, "dims->", &model->dim_members, 0};

    ek_field_add(&fields, "layout", "0x%016" PRIx64, model->layout);
    ek_field_add(&fields, "weights_bytes", "%" PRId64, model->artefact->constants->bytes);
    ek_field_add(&fields, "weights_files", "%zu", model->artefact->weights_files);
    ek_c_ranks_fill_source(&fields, model);
    ek_text_put(ek_field(&fields, "weights_format"), ek_template_weights_format_h);
    EK_TRY(fill_size_checks(&fields, &file, model));
    fill_memory_checks(&fields, &file, model);
    ek_c_platform_fill(&fields, &file, model);
    ek_c_helpers(ek_field(&fields, "helpers"), &file);
    ek_template_expand(out, ek_template_model_c, &fields);
    return EK_OK;
}
