/*
 * A kernel, translated for the host.
 *
 * Its code is one function that runs one lane from a stop to the next, and keeps whatever must
 * outlast a stop in the lane's frame. So a lane is a coroutine with no stack of its own. When all
 * the lanes of a wave have come to a stop, its steps are done for the wave, on their frames.
 */
#ifndef EK_BACKEND_SIM_KERNEL_H
#define EK_BACKEND_SIM_KERNEL_H

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/TargetMachine.h>

#include "backend/sim/hazards.h"
#include "backend/sim/matrix.h"
#include "backend/sim/message.h"

typedef struct ek_sim_worker ek_sim_worker;

/* What every frame starts with. */
typedef struct ek_sim_lane {
    uint32_t item[3];
    uint64_t lanes_below; /* a bit for each lower lane of the wave */
} ek_sim_lane;

/* A global address is the host's. The others are offsets, into LDS and into the frame. */
typedef enum { EK_SIM_GLOBAL, EK_SIM_LDS, EK_SIM_PRIVATE } ek_sim_space;

/* Memory that the kernel can name: an argument's allocation, or a variable. */
typedef struct ek_sim_region {
    char name[96];
    ek_sim_space space;
    uint64_t start, size;
    ek_sim_marks marks; /* zeroed unless its accesses are wanted */
    bool is_read_only;
    bool is_table; /* a constant in the kernel's module */
} ek_sim_region;

/* A load or a store in the kernel's code. */
typedef struct ek_sim_access {
    const ek_sim_region *region; /* where its pointer comes from; NULL if that varies */
    ek_sim_space space;
    uint32_t size, alignment;
    bool writes;
    uint32_t staged; /* where in the frame a store to LDS shows its value first */
} ek_sim_access;

/* A wave operation. Its operands and result are at offsets in each lane's frame. */
typedef struct ek_sim_step ek_sim_step;
typedef void ek_sim_operation(ek_sim_worker *w, const ek_sim_step *step);

struct ek_sim_step {
    ek_sim_operation *run;
    uint32_t operands[10], result, result_size;
    ek_sim_product product;
};

/* Whose memory accesses a stop puts in order. */
typedef enum { EK_SIM_ORDERS_NOTHING, EK_SIM_ORDERS_WAVE, EK_SIM_ORDERS_GROUP } ek_sim_order;

typedef struct ek_sim_stop {
    const char *intrinsic; /* the first that waits here */
    size_t first_step, step_count;
    ek_sim_order order;
} ek_sim_stop;

/* Goes on from a stop, and returns the next. Stop 0 is both the kernel's start and its end. */
typedef uint32_t ek_sim_code(ek_sim_worker *w, char *frame, uint32_t stop);

#define EK_SIM_CODE_SYMBOL "ek.lane"
#define EK_SIM_TABLE_SYMBOL "ek.table.%zu" /* with the region's index */

typedef struct ek_sim_kernel {
    const char *name; /* borrowed */
    const ek_sim_architecture *architecture;
    uint32_t max_block;

    size_t parameter_count;
    ek_sim_parameter *parameters;
    uint64_t *arguments; /* of the current launch; the code reads them here */

    /* The first regions are those of the parameters, and each launch sets them. */
    ek_sim_region *regions;
    ek_sim_access *accesses;
    ek_sim_step *steps;
    ek_sim_stop *stops;
    size_t region_count, access_count, step_count, stop_count;

    size_t frame_size, frame_alignment, lds_size, lds_alignment;
    bool copies;             /* it has cp.async */
    unsigned lds_cell_shift; /* LDS is only ever accessed in whole cells of 2^this bytes */

    /* The module goes when the first launch turns it into code. */
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMOrcLLJITRef jit;
    ek_sim_code *code;
    ek_sim_message complaint; /* LLVM's first error */
} ek_sim_kernel;

/* The caller disposes of it. NULL if LLVM cannot generate code for this machine. */
LLVMTargetMachineRef ek_sim_host_create(void);

/* Fills in a kernel that has only its name and architecture. Release it even after a failure. */
ek_sim_status ek_sim_kernel_translate(ek_sim_kernel *kernel, const char *bitcode, size_t size,
                                      LLVMTargetMachineRef host, ek_sim_message *error);
ek_sim_status ek_sim_kernel_compile(ek_sim_kernel *kernel, LLVMTargetMachineRef host,
                                    ek_sim_message *error);
void ek_sim_kernel_release(ek_sim_kernel *kernel);

/* Keeps `error` as the complaint if it is the first. True if there was none. */
bool ek_sim_kernel_accept(ek_sim_kernel *kernel, LLVMErrorRef error);

/* Runs a compiled kernel on its current arguments. */
ek_sim_status ek_sim_kernel_run(const ek_sim_kernel *kernel, const uint32_t grid[3],
                                const uint32_t block[3], int threads, ek_sim_counters *counters,
                                ek_sim_message *error);

#endif
