/* The fixed text of emitted C, which lives in templates/, and the fields that fill it in. */
#ifndef EK_BACKEND_TEMPLATE_H
#define EK_BACKEND_TEMPLATE_H

#include "ir/core/table.h"
#include "ir/core/text.h"

extern const char ek_template_model_h[], ek_template_model_c[], ek_template_weights_format_h[];
extern const char ek_template_gpu_c[], ek_template_hip_c[], ek_template_cuda_c[],
    ek_template_cpu_c[], ek_template_cpu_h[], ek_template_team_h[];
extern const char ek_template_main_c[], ek_template_main_npy_c[];
extern const char ek_template_main_hip_c[], ek_template_main_cuda_c[], ek_template_main_cpu_c[];
extern const char ek_template_function_ll[], ek_template_function_cpu_ll[],
    ek_template_function_hip_ll[];
extern const char ek_template_streams_c[], ek_template_ranks_c[], ek_template_mpi_c[],
    ek_template_rccl_c[];
extern const char ek_template_main_ranks_c[], ek_template_main_mpi_c[], ek_template_main_rccl_c[];

/* Starts empty, as `{.arena = arena}`. */
typedef struct ek_fields {
    ek_arena *arena;
    ek_table texts;
} ek_fields;

/* A field's text, to append to. It starts empty. */
ek_text *ek_field(ek_fields *fields, const char *key);
void ek_field_add(ek_fields *fields, const char *key, const char *format, ...) EK_PRINTF(3, 4);

/* Appends the template with each `${key}` replaced. A field's text is never itself expanded. */
void ek_template_expand(ek_text *out, const char *template, ek_fields *fields);

#endif
