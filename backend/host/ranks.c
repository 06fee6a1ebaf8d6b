/* The parts of emitted code that several ranks need: collectives, and the checks before them. */
#include <inttypes.h>

#include "backend/host/model.h"
#include "backend/host/names.h"
#include "passes/solvers/collective.h"

static const struct library {
    const char *name, *header, *communicator;
} libraries[] = {
    [EK_MACHINE_CPU] = {"MPI", "mpi.h", "MPI_Comm"},
    [EK_MACHINE_AMDGPU] = {"RCCL", "rccl/rccl.h", "ncclComm_t"},
    [EK_MACHINE_NVPTX] = {"NCCL", "nccl.h", "ncclComm_t"},
};

static void name_library(ek_fields *fields, const ek_c_model *model)
{
    const struct library *library = &libraries[model->plan->target->machine];

    ek_text_put(ek_field(fields, "collectives_library"), library->name);
    ek_text_put(ek_field(fields, "collectives_header"), library->header);
    ek_text_put(ek_field(fields, "communicator_type"), library->communicator);
}

bool ek_c_is_distributed(const ek_c_model *model)
{
    return model->has_collectives || model->artefact->weights_files > 1;
}

void ek_c_ranks_fill_header(ek_fields *fields, const ek_c_model *model)
{
    if (ek_c_is_distributed(model))
        ek_field_add(fields, "ranks",
                     "enum { %s_RANKS = %" PRId64 " }; /* each runs a model of its own */\n\n",
                     ek_c_upper_case(model->arena, model->name), model->artefact->m->ranks);
    if (!model->has_collectives)
        return;
    if (model->on_gpu) {
        ek_field_add(fields, "io_members",
                     "    void *communicator; /* this rank's ncclComm_t */\n");
        return;
    }
    ek_field_add(fields, "includes", "#include <mpi.h>\n");
    ek_field_add(fields, "io_members", "    MPI_Comm communicator;\n");
}

void ek_c_ranks_fill_source(ek_fields *fields, const ek_c_model *model)
{
    ek_text *out = ek_field(fields, "collectives");

    if (!model->has_collectives)
        return;
    name_library(fields, model);
    ek_template_expand(out, model->on_gpu ? ek_template_rccl_c : ek_template_mpi_c, fields);
    ek_template_expand(out, ek_template_ranks_c, fields);
    ek_field_add(fields, "check_ranks", "    EK_TRY(ek_check_ranks(&model->upload, io));\n");
}

/* Ranks could not agree on how long they have run, so they make a fixed number of runs. */
void ek_c_ranks_fill_main(ek_fields *fields, const ek_c_model *model)
{
    bool alone = !ek_c_is_distributed(model);

    ek_text_put(ek_field(fields, "enough_ms"), alone ? "500" : "INFINITY");
    ek_text_put(ek_field(fields, "enough_runs"), alone ? "100" : "10");
    ek_text_put(ek_field(fields, "serve"),
                alone ? "    ek_read_inputs();\n    ek_serve(weights_path, folder);\n"
                      : "    ek_serve_all(weights_path, folder);\n");
    if (alone)
        return;
    name_library(fields, model);
    ek_template_expand(ek_field(fields, "ranks"), ek_template_main_ranks_c, fields);
    ek_template_expand(ek_field(fields, "serve_all"),
                       model->on_gpu ? ek_template_main_rccl_c : ek_template_main_mpi_c, fields);
    ek_field_add(fields, "per_rank", "__thread ");
    ek_field_add(fields, "own_input", "            tensor->path = ek_own_path(tensor->path);\n");
    ek_field_add(fields, "own_weights",
                 "    weights_path = weights_path ? ek_own_path(weights_path) : NULL;\n");
    ek_field_add(fields, "own_folder", "    folder = folder ? ek_own_folder(folder) : NULL;\n");
    if (model->has_collectives)
        ek_field_add(fields, "io_assignments", "    io.communicator = ek_communicator;\n");
}

/* Unsigned types serve for every integer's sum, which wraps, and for all that is only moved. */
static const char *type_name(ek_dtype dtype, bool on_gpu)
{
    static const char *const floats[EK_DTYPE_COUNT][2] = {[EK_F16] = {NULL, "ncclFloat16"},
                                                          [EK_BF16] = {NULL, "ncclBfloat16"},
                                                          [EK_F32] = {"MPI_FLOAT", "ncclFloat32"},
                                                          [EK_F64] = {"MPI_DOUBLE", "ncclFloat64"}};
    static const char *const words[][2] = {[1] = {"MPI_UINT8_T", "ncclUint8"},
                                           [2] = {"MPI_UINT16_T", NULL},
                                           [4] = {"MPI_UINT32_T", "ncclUint32"},
                                           [8] = {"MPI_UINT64_T", "ncclUint64"}};

    return floats[dtype][on_gpu] ? floats[dtype][on_gpu] : words[ek_dtype_bytes(dtype)][on_gpu];
}

void ek_c_collective_print(ek_text *out, ek_c_file *file, const ek_c_model *model,
                           const ek_step *step)
{
    const ek_node *n = step->kernel->anchor;
    bool as_bytes = model->on_gpu && !ek_collective_sums(n->op->collective);
    int units = as_bytes ? ek_dtype_bytes(n->type->dtype) : 1;
    const char *type = type_name(as_bytes ? EK_U8 : n->type->dtype, model->on_gpu);
    const ek_size *count = ek_size_affine(file->m->cx, ek_collective_count(file->m, n), units, 0);

    ek_text_format(out, "    %sEK_%s, %s, %s,\n                %s, %s, io->communicator)%s;\n",
                   model->on_gpu ? "ek_exchange(queue, " : "EK_TRY(ek_exchange(",
                   ek_c_upper_case(file->arena, ek_collective_name(n->op->collective)),
                   ek_c_pointer_text(file, model, &step->places[EK_SENT]),
                   ek_c_pointer_text(file, model, &step->places[EK_RECEIVED]),
                   ek_c_size(file, count, EK_BINDS_ELSE), type, model->on_gpu ? "" : ")");
}
