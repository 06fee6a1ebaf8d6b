/* One graph of a build, on its way to C. */
#ifndef EK_BACKEND_MODEL_H
#define EK_BACKEND_MODEL_H

#include "backend/host/artefact.h"
#include "backend/host/expression.h"
#include "backend/host/template.h"

/* How emitted code reaches a kind of machine. */
typedef struct ek_c_runtime {
    const char *extension;  /* of the file with the kernels */
    const char *stream;     /* its type, on a GPU */
    const char *calls;      /* the template that wraps a GPU's runtime for NAME.c */
    const char *main_calls; /* and for NAME_main.c */
    const char *main_start; /* the statement that it needs first, if it is alone */
    const char *rank_start; /* and if it is one of several ranks */
} ek_c_runtime;

const ek_c_runtime *ek_c_runtime_of(const ek_target *target);

typedef struct ek_c_model {
    ek_arena *arena;
    const ek_artefact *artefact;
    ek_code *const *codes; /* by target */
    const ek_plan *plan;   /* the first target's; all have the same arguments */
    ek_sizes dims;         /* the signature's, of which a plan may use only some */
    bool on_gpu;
    const char *name; /* the prefix of its files and functions */
    const char *weights_file;
    uint64_t layout;

    /* Set by ek_c_model_describe(). */
    ek_table dim_members;
    const char **io_members;
    bool has_collectives;
} ek_c_model;

void ek_c_model_describe(ek_c_model *model);

/* The fields that every template may use. */
ek_fields ek_c_model_fields(const ek_c_model *model);

/* NAME.h, NAME.c and NAME_main.c. */
void ek_c_header_print(ek_text *out, const ek_c_model *model);
ek_status ek_c_source_print(ek_text *out, const ek_c_model *model);
void ek_c_main_print(ek_text *out, const ek_c_model *model);

/* Sets the fields "platform" and "images" of NAME.c: the launches, and the code they need. */
void ek_c_platform_fill(ek_fields *fields, ek_c_file *file, const ek_c_model *model);

/* Such as "arena + 256". */
const char *ek_c_pointer_text(ek_c_file *file, const ek_c_model *model, const ek_place *place);

/* ranks.c. These add nothing to a model that runs alone. */
bool ek_c_is_distributed(const ek_c_model *model);
void ek_c_ranks_fill_header(ek_fields *fields, const ek_c_model *model);
void ek_c_ranks_fill_source(ek_fields *fields, const ek_c_model *model);
void ek_c_ranks_fill_main(ek_fields *fields, const ek_c_model *model);
void ek_c_collective_print(ek_text *out, ek_c_file *file, const ek_c_model *model,
                           const ek_step *step);

/* streams.c. Likewise for a model with one stream. `*stream` is the one that is in use. */
int ek_c_stream_count(const ek_c_model *model);
void ek_c_streams_fill(ek_fields *fields, const ek_c_model *model);
void ek_c_turn_begin(ek_text *out, const ek_turn *turn, int *stream);
void ek_c_turn_end(ek_text *out, const ek_turn *turn);

/* Such as "mlp.gfx942.hsaco"; a NULL extension is the code object's. */
const char *ek_c_model_file(const ek_c_model *model, size_t target, const char *extension);

/* Such as "mlp.ein:12". It leaves out the folder, so a build is the same wherever it is made. */
const char *ek_c_place_text(ek_arena *arena, ek_loc loc);

#endif
