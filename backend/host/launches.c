/* Prints a plan's launches, and what a GPU or a CPU needs round them. */
#include <inttypes.h>
#include <string.h>

#include "backend/host/embed.h"
#include "backend/host/model.h"
#include "backend/host/names.h"
#include "ir/ops/ranks.h"

enum { LINE_WIDTH = 100 };

/* A list that breaks its lines, and starts each new one with `indent`. */
typedef struct wrapped {
    ek_text *out;
    const char *indent;
    size_t count;
} wrapped;

static void wrapped_add(wrapped *list, const char *item)
{
    ek_text *out = list->out;
    const char *line = memrchr(out->bytes, '\n', out->length);
    size_t column = line ? (size_t)(out->bytes + out->length - line) : out->length;

    if (list->count++ && column + strlen(item) + 4 > LINE_WIDTH)
        ek_text_format(out, ",\n%s", list->indent);
    else if (list->count > 1)
        ek_text_put(out, ", ");
    ek_text_put(out, item);
}

static wrapped comment_line(ek_text *out, const char *label)
{
    ek_text_format(out, "\n     * %-8s", label);
    return (wrapped){out, "     *         ", 0};
}

static void print_solver(ek_text *out, const ek_step *step)
{
    const ek_solver *solver = step->solution.solver;
    wrapped list = comment_line(out, step->variant ? "Or:" : "Solver:");

    wrapped_add(&list, ek_c_comment(out->arena, solver->id));
    for (int n = 0; n < ek_solver_param_count(solver); n++)
        wrapped_add(&list, ek_arena_format(out->arena, "%s=%" PRId64,
                                           ek_c_comment(out->arena, solver->param_names[n]),
                                           step->solution.params.values[n]));
}

static void print_comment(ek_text *out, const ek_step *step, size_t number)
{
    ek_arena *arena = out->arena;
    const ek_kernel *k = step->kernel;
    const ek_call *call = k->anchor->loc.call;
    wrapped list;

    ek_text_format(out, "\n    /*\n     * Kernel %zu: %s", number, ek_c_comment(arena, k->name));
    list = comment_line(out, "Source:");
    wrapped_add(&list, ek_c_comment(arena, ek_c_place_text(arena, k->anchor->loc)));
    for (; call; call = call->loc.call)
        wrapped_add(&list, ek_c_comment(arena, ek_arena_format(arena, "in '%s' at %s", call->callee,
                                                               ek_c_place_text(arena, call->loc))));
    list = comment_line(out, "Fused:");
    EK_EACH (n, &k->nodes)
        wrapped_add(&list, ek_c_comment(arena, (*n)->name));
    EK_EACH_VARIANT (variant, step)
        print_solver(out, variant);
    ek_text_put(out, "\n     */\n");
}

const char *ek_c_pointer_text(ek_c_file *file, const ek_c_model *model, const ek_place *place)
{
    const char *base = place->space == EK_IN_CONSTANTS ? "weights" : "arena";

    if (place->space == EK_IN_ARGUMENT)
        base = ek_arena_format(file->arena, "%sio->%s",
                               ek_size_is(place->offset, 0) ? "" : "(const char *)",
                               model->io_members[place->argument]);
    if (ek_size_is(place->offset, 0))
        return base;
    return ek_arena_format(file->arena, "%s + %s", base,
                           ek_c_size(file, place->offset, EK_BINDS_PRODUCT));
}

static const char *extent_text(ek_c_file *file, const ek_stage *stage, int axis)
{
    return stage->grid[axis] ? ek_c_size(file, stage->grid[axis], EK_BINDS_ELSE) : "1";
}

static void print_launch(ek_text *out, ek_c_file *file, const ek_c_model *model,
                         const ek_step *step, const ek_stage *stage, const char *symbol)
{
    const char *margin = ek_expr_is_true(step->when) ? "    " : "        ";
    wrapped arguments = {out, ek_arena_format(file->arena, "%s%23s", margin, ""), 0};

    if (model->on_gpu)
        ek_text_format(out, "%sek_launch(queue, %s, (ek_grid){%s, %s, %s}, %d,\n", margin, symbol,
                       extent_text(file, stage, 0), extent_text(file, stage, 1),
                       extent_text(file, stage, 2), stage->block);
    else
        ek_text_format(out, "%sek_team_run(team, %s, %s,\n", margin, symbol,
                       extent_text(file, stage, 0));
    ek_text_format(out, "%s          EK_ARGUMENTS(", margin);
    for (size_t n = 0; n < step->place_count; n++)
        wrapped_add(&arguments, ek_arena_format(file->arena, "{%s}",
                                                ek_c_pointer_text(file, model, &step->places[n])));
    EK_EACH (dim, &step->kernel->dims)
        wrapped_add(&arguments, ek_arena_format(file->arena, "{.size = %s}",
                                                ek_c_size(file, *dim, EK_BINDS_ELSE)));
    ek_text_put(out, "));\n");
}

static void print_step(ek_text *out, ek_c_file *file, const ek_c_model *model, const ek_code *code,
                       size_t number)
{
    const ek_step *first = &code->plan->steps.items[number];

    if (ek_is_collective(first->kernel->anchor))
        ek_c_collective_print(out, file, model, first);
    EK_EACH_VARIANT (step, first) {
        const size_t *functions = code->function_of[number][step->variant];

        if (step->otherwise)
            ek_text_format(out, "    %sif (%s) {\n", step->variant ? "} else " : "",
                           ek_c_expr(file, step->when));
        else if (step->variant)
            ek_text_put(out, "    } else {\n");
        for (int stage = 0; stage < step->solution.stage_count; stage++)
            print_launch(out, file, model, step, &step->solution.stages[stage],
                         code->functions.items[functions[stage]].symbol);
    }
    ek_text_put(out, first->otherwise ? "    }\n" : "");
}

/* The rest of a function whose head is printed. */
static void print_launches(ek_text *out, ek_c_file *file, const ek_c_model *model,
                           const ek_code *code)
{
    const ek_concurrency *c = &code->plan->concurrency;
    int stream = 0;

    ek_text_format(out, "    (void)%s, (void)dims, (void)io, (void)weights, (void)arena;\n",
                   model->on_gpu ? "queue" : "team");
    ek_c_turn_end(out, &c->fork);
    for (size_t number = 0; number < code->plan->steps.count; number++) {
        print_comment(out, &code->plan->steps.items[number], number);
        ek_c_turn_begin(out, &c->turns[number], &stream);
        print_step(out, file, model, code, number);
        ek_c_turn_end(out, &c->turns[number]);
    }
    ek_text_put(out, c->join.wait_count ? "\n" : "");
    ek_c_turn_begin(out, &c->join, &stream);
    if (!model->on_gpu)
        ek_text_format(out, "    return %s_STATUS_OK;\n",
                       ek_c_upper_case(file->arena, model->name));
    ek_text_put(out, "}\n");
}

static void print_symbols(ek_text *out, const ek_code *code, const char *indent, const char *quote)
{
    EK_EACH (function, &code->functions)
        ek_text_format(out, "%s%s%s%s,\n", indent, quote, function->symbol, quote);
}

/* Whole words take the least text that strict C99 allows without a decoder. */
static void fill_image(ek_fields *fields, const ek_code *code, const char *processor)
{
    size_t size = code->object.size, count = size / sizeof(uint64_t) + 1;
    uint64_t *words = EK_NEW(fields->arena, uint64_t, count);
    ek_text *declarations = ek_field(fields, "image_declarations"),
            *out = ek_field(fields, "images");
    size_t line_start = 0;

    ek_text_format(declarations, "\nstatic const char *const ek_kernel_names_%s[] = {\n",
                   processor);
    print_symbols(declarations, code, "    ", "\"");
    ek_text_format(declarations,
                   "    NULL,\n};\n\nstatic const uint64_t ek_image_%s[%zu]; /* see the end */\n",
                   processor, count);

    if (size)
        memcpy(words, code->object.data, size);
    ek_text_format(out, "\n/* The code object for %s, in little-endian words. */\n", processor);
    ek_text_format(out, "static const uint64_t ek_image_%s[%zu] = {", processor, count);
    for (size_t n = 0; n < count; n++) {
        if (n == 0 || out->length - line_start > LINE_WIDTH - sizeof "0x0123456789abcdef") {
            line_start = out->length;
            ek_text_put(out, "\n");
        }
        ek_text_format(out, "%#" PRIx64 ",", words[n]);
    }
    ek_text_put(out, "\n};\n");
}

static void fill_gpu_target(ek_fields *fields, ek_c_file *file, const ek_c_model *model,
                            const ek_code *code)
{
    const char *processor = code->plan->target->processor;
    ek_text *out = ek_field(fields, "launches");

    ek_text_format(out,
                   "\nstatic void ek_enqueue_%s(ek_queue *queue, const %s_dims *dims,\n"
                   "    const %s_io *io, const char *weights, char *arena)\n{\n",
                   processor, model->name, model->name);
    if (code->functions.count) {
        ek_text_put(out, "    enum {\n");
        print_symbols(out, code, "        ", "");
        ek_text_put(out, "    };\n\n");
    }
    print_launches(out, file, model, code);
    fill_image(fields, code, processor);
    ek_field_add(
        fields, "target_rows",
        "    {\"%s\", ek_enqueue_%s, ek_kernel_names_%s, ek_image_%s, sizeof ek_image_%s},\n",
        processor, processor, processor, processor, processor);
}

static void fill_gpu(ek_fields *fields, ek_c_file *file, const ek_c_model *model)
{
    size_t most_kernels = 1, most_arguments = 1;

    for (size_t target = 0; target < model->artefact->target_count; target++) {
        const ek_code *code = model->codes[target];

        fill_gpu_target(fields, file, model, code);
        most_kernels = EK_MAX(most_kernels, code->functions.count);
        most_arguments = EK_MAX(most_arguments, ek_plan_most_arguments(code->plan));
    }
    ek_field_add(fields, "most_kernels", "%zu", most_kernels);
    ek_field_add(fields, "most_arguments", "%zu", most_arguments);

    /* Only CUDA asks for these, and its builds have one target. */
    EK_EACH (function, &model->codes[0]->functions)
        ek_field_add(fields, "shared_bytes", "    %d, /* %s */\n", function->lds_bytes,
                     function->symbol);
    if (!model->codes[0]->functions.count)
        ek_field_add(fields, "shared_bytes", "    0,\n");
    ek_c_streams_fill(fields, model);
    ek_template_expand(ek_field(fields, "runtime"), ek_c_runtime_of(model->plan->target)->calls,
                       fields);
}

/* What the targets whose names start so add to those above, as __builtin_cpu_supports() spells it.
 */
static const struct {
    const char *target, *features[6];
} extensions[] = {
    {"cpu:x86-64-v", {"avx2", "fma", "bmi", "bmi2"}},
    {"cpu:x86-64-v4", {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}},
    {"cpu:x86-64-v4-vnni", {"avx512vnni"}},
};

static void fill_feature_checks(ek_fields *fields, const ek_target *target)
{
    for (size_t n = 0; n < EK_COUNT(extensions); n++) {
        if (strncmp(extensions[n].target, target->name, strlen(extensions[n].target)) != 0)
            continue;
        if (n == 0)
            ek_field_add(fields, "feature_checks", "    __builtin_cpu_init();\n");
        for (const char *const *feature = extensions[n].features; *feature; feature++)
            ek_field_add(fields, "feature_checks",
                         "    if (!__builtin_cpu_supports(\"%s\"))\n"
                         "        return ek_lacks(\"%s\");\n",
                         *feature, *feature);
    }
}

static void fill_cpu(ek_fields *fields, ek_c_file *file, const ek_c_model *model)
{
    const ek_code *code = model->codes[0];
    ek_text *out = ek_field(fields, "launches");
    int64_t most_threads = 1;

    ek_field_add(fields, "object_file", "%s", ek_c_model_file(model, 0, NULL));
    EK_EACH (function, &code->functions)
        ek_field_add(fields, "kernel_declarations", "ek_cpu_kernel %s;\n", function->symbol);
    ek_text_format(out,
                   "\nstatic %s_status ek_compute(const ek_team *team, const %s_dims *dims,\n"
                   "    const %s_io *io, const char *weights, char *arena)\n{\n",
                   model->name, model->name, model->name);
    print_launches(out, file, model, code);
    fill_feature_checks(fields, code->plan->target);
    ek_c_object_embed(ek_field(fields, "images"), model->name, code->object);

    EK_EACH (first, &code->plan->steps)
        EK_EACH_VARIANT (step, first)
            for (int stage = 0; stage < step->solution.stage_count; stage++)
                most_threads =
                    EK_MAX(most_threads, step->solution.stages[stage].grid[0]->range.high);
    ek_field_add(fields, "most_threads", "%" PRId64, most_threads);
    ek_text_put(ek_field(fields, "team"), ek_template_team_h);
}

void ek_c_platform_fill(ek_fields *fields, ek_c_file *file, const ek_c_model *model)
{
    (model->on_gpu ? fill_gpu : fill_cpu)(fields, file, model);
    ek_template_expand(ek_field(fields, "platform"),
                       model->on_gpu ? ek_template_gpu_c : ek_template_cpu_c, fields);
}
