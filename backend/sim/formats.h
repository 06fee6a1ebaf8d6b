/* The number formats that matrix instructions read. */
#ifndef EK_BACKEND_SIM_FORMATS_H
#define EK_BACKEND_SIM_FORMATS_H

typedef enum {
    EK_SIM_F32,
    EK_SIM_F16,
    EK_SIM_BF16,
    EK_SIM_E4M3,
    EK_SIM_E5M2,
    EK_SIM_E4M3_FNUZ,
    EK_SIM_E5M2_FNUZ,
    EK_SIM_I8,
    EK_SIM_U8,
} ek_sim_format;

unsigned ek_sim_format_bytes(ek_sim_format format);

/* Exact, since a float holds every value of every format. */
void ek_sim_format_decode(ek_sim_format format, const char *packed, unsigned count, float *values);

#endif
