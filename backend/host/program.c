/* Prints NAME_main.c: the tables that tell the fixed program about one model. */
#include <inttypes.h>
#include <math.h>

#include "backend/host/model.h"
#include "backend/host/names.h"
#include "frontend/tensors/npy.h"

static unsigned code_of(ek_dtype dtype, double value)
{
    uint16_t code = 0;

    ek_scalar_store(&code, 0, dtype, (ek_scalar){.f = value});
    return code;
}

static void print_element(ek_text *out, ek_dtype dtype)
{
    const ek_dtype_info *info = ek_dtype_get(dtype);
    const char *code = ek_npy_code(dtype);

    ek_text_format(out, "static const ek_element ek_%s = {.name = \"%s\", .bytes = %d, ",
                   info->name, info->name, info->bytes);
    if (code) {
        ek_text_format(out, ".codes = \"%s\"};\n", code);
        return;
    }
    ek_text_format(
        out,
        ".codes = \"f4 V%d u%d%s\",\n    .least = 0x1p%d, .per_octave = %d, .largest = %#x, "
        ".has_infinity = %d, .not_a_number = %#x};\n",
        info->bytes, info->bytes, dtype == EK_F8E5M2 ? " f1" : "",
        1 - info->exponent_bias - info->mantissa_bits, 1 << info->mantissa_bits,
        code_of(dtype, info->largest), info->specials == EK_SPECIALS_IEEE, code_of(dtype, NAN));
}

static void fill_tensor(ek_fields *fields, ek_c_file *file, const ek_c_model *model, size_t n)
{
    const ek_argument *argument = &model->plan->arguments.items[n];
    const ek_type *type = argument->type;
    ek_arena *arena = model->arena;
    const char *result = ek_arena_format(arena, "%s.npy", ek_file_stem(arena, argument->name));
    ek_text *shapes = ek_field(fields, "shapes");

    ek_field_add(fields, "tensor_rows",
                 "    {.name = %s, .result_file = %s, .element = &ek_%s, .is_input = %s},\n",
                 ek_c_string(arena, argument->name),
                 argument->written ? ek_c_string(arena, result) : "NULL",
                 ek_dtype_name(type->dtype), argument->read ? "true" : "false");
    ek_field_add(fields, "io_assignments", "    io.%s = ek_tensors[%zu].device;\n",
                 model->io_members[n], n);
    ek_text_format(shapes, "    ek_expect(&ek_tensors[%zu], (ek_shape){%d, {", n, type->rank);
    for (int axis = 0; axis < type->rank; axis++)
        ek_text_format(shapes, "%s%s", axis ? ", " : "",
                       ek_c_size(file, type->extents[axis], EK_BINDS_ELSE));
    ek_text_put(shapes, type->rank ? "}});\n" : "0}});\n");
}

typedef struct setting {
    const ek_size *dim, *value;
} setting;

static const ek_size *apply_setting(const ek_size *leaf, void *user)
{
    const setting *set = user;

    return leaf == set->dim ? set->value : leaf;
}

static const ek_size *with_dim(ek_context *cx, const ek_size *size, const ek_size *dim,
                               int64_t value)
{
    return ek_size_map(cx, size, apply_setting, &(setting){dim, ek_size_constant(cx, value)});
}

/* If an input's extent is linear in a dim, that follows once the extent's other dims are known. */
static void print_inference(ek_text *out, ek_c_file *file, const ek_c_model *model, size_t input,
                            int axis, size_t unknown)
{
    ek_context *cx = file->arena->cx;
    const ek_size *extent = model->plan->arguments.items[input].type->extents[axis];
    const ek_size *dim = model->dims.items[unknown], *rest = with_dim(cx, extent, dim, 0);
    const ek_size *step = ek_size_sub(cx, with_dim(cx, extent, dim, 1), rest);
    ek_table used = {0};
    int conditions = 0;

    if (rest == extent || ek_size_add(cx, ek_size_mul(cx, step, dim), rest) != extent)
        return;
    ek_size_mark_dims(file->arena, extent, &used);
    for (size_t other = 0; other < model->dims.count; other++)
        if (other != unknown && ek_pointers_find(&used, model->dims.items[other]))
            ek_text_format(out, "%sek_dims[%zu].known", conditions++ ? " && " : "        if (",
                           other);
    ek_text_format(out, "%s        ek_learn(&ek_dims[%zu], &ek_tensors[%zu], %d, %s, %s);\n",
                   conditions ? ")\n    " : "", unknown, input, axis,
                   ek_c_size(file, step, EK_BINDS_ELSE), ek_c_size(file, rest, EK_BINDS_ELSE));
}

/* Each round finds another dim, if any is left to find. */
static void print_inferences(ek_text *out, ek_c_file *file, const ek_c_model *model)
{
    if (!model->dims.count)
        return;
    ek_text_format(out, "    for (int round = 0; round < %zu; round++) {\n", model->dims.count);
    for (size_t n = 0; n < model->plan->arguments.count; n++) {
        const ek_argument *argument = &model->plan->arguments.items[n];

        for (int axis = 0; argument->read && axis < argument->type->rank; axis++)
            for (size_t dim = 0; dim < model->dims.count; dim++)
                print_inference(out, file, model, n, axis, dim);
    }
    ek_text_put(out, "    }\n");
}

static const char *usage_text(const ek_c_model *model)
{
    ek_text usage = {.arena = model->arena};

    ek_text_format(&usage, "usage: %s_main %s", model->name, model->weights_file);
    EK_EACH (argument, &model->plan->arguments)
        if (argument->read)
            ek_text_format(&usage, " %s=FILE.npy", argument->name);
    EK_EACH (dim, &model->dims)
        ek_text_format(&usage, " [%s=N]", (*dim)->name);
    ek_text_put(&usage, " [-o DIR]\n");
    return ek_c_string(model->arena, ek_text_get(&usage));
}

void ek_c_main_print(ek_text *out, const ek_c_model *model)
{
    ek_fields fields = ek_c_model_fields(model);
    ek_c_file file = {model->arena, model->artefact->m, "ek_sizes.", &model->dim_members, 0};
    const ek_c_runtime *runtime = ek_c_runtime_of(model->plan->target);
    bool printed[EK_DTYPE_COUNT] = {0};

    EK_EACH (dim, &model->dims)
        ek_field_add(&fields, "dim_rows", "    {%s, &%s, %" PRId64 ", %" PRId64 ", false},\n",
                     ek_c_string(model->arena, (*dim)->name), ek_c_size(&file, *dim, EK_BINDS_ATOM),
                     (*dim)->range.low, (*dim)->range.high);
    for (size_t n = 0; n < model->plan->arguments.count; n++) {
        ek_dtype dtype = model->plan->arguments.items[n].type->dtype;

        if (!printed[dtype])
            print_element(ek_field(&fields, "elements"), dtype);
        printed[dtype] = true;
        fill_tensor(&fields, &file, model, n);
    }
    print_inferences(ek_field(&fields, "inferences"), &file, model);
    ek_c_helpers(ek_field(&fields, "helpers"), &file);

    ek_field_add(&fields, "max_rank", "%d", EK_MAX_RANK);
    ek_field_add(&fields, "usage", "%s", usage_text(model));
    ek_field_add(&fields, "needs_weights", "%s",
                 model->artefact->constants->bytes ? "true" : "false");
    ek_text_put(ek_field(&fields, "create"), model->on_gpu ? "create" : "create_in_place");
    ek_text_put(ek_field(&fields, "npy"), ek_template_main_npy_c);
    ek_text_put(ek_field(&fields, "device"), runtime->main_calls);
    ek_text_put(ek_field(&fields, "device_start"),
                ek_c_is_distributed(model) ? runtime->rank_start : runtime->main_start);
    ek_c_ranks_fill_main(&fields, model);
    ek_template_expand(out, ek_template_main_c, &fields);
}
