/* What the stages that turn a GPU kernel into host code share. */
#ifndef EK_BACKEND_SIM_TRANSLATOR_H
#define EK_BACKEND_SIM_TRANSLATOR_H

#include "backend/sim/worker.h"

/* A value that is also in the frame. */
typedef struct ek_sim_slot {
    LLVMValueRef value;
    uint32_t offset;
    bool is_result;
} ek_sim_slot;

typedef struct ek_sim_translator {
    ek_sim_kernel *kernel;
    ek_sim_message *error;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMTargetDataRef layout; /* the host's */
    LLVMBuilderRef builder;
    LLVMTypeRef i32, i64, pointer;
    LLVMValueRef function, worker, frame; /* the lane's code, and its first two parameters */

    LLVMValueRef *roots;     /* by region: the pointer to it */
    LLVMBasicBlockRef *cuts; /* by stop: the block that ends there, at first with a branch */
    uint32_t staged, staged_size;

    /* The operands and results of the wave operations that await the next stop. */
    ek_sim_slot *slots;
    size_t slot_count;
} ek_sim_translator;

typedef struct ek_sim_intrinsic ek_sim_intrinsic;
typedef void (*ek_sim_host_function)(void);

/* Builds what stands in for a call, and returns its value if it has one, or the call to keep it. */
typedef LLVMValueRef ek_sim_lowering(ek_sim_translator *t, const ek_sim_intrinsic *intrinsic,
                                     LLVMValueRef call);

/* One with no lowering, operation or order means the same on the host, and stays. */
struct ek_sim_intrinsic {
    const char *name; /* with no types after it, it stands for every overload */
    ek_sim_lowering *lower;
    size_t offset;
    ek_sim_host_function host;
    ek_sim_operation *operation;
    ek_sim_order order;
    ek_sim_format format; /* of the operands of mma.sync */
    bool copies;          /* it is cp.async, which is lowered with the loads and stores */
};

/* Of a call, and NULL for anything else or for a call that cannot be simulated. */
const ek_sim_intrinsic *ek_sim_intrinsic_of(LLVMValueRef instruction);
const char *ek_sim_callee_name(LLVMValueRef call);

/* The stages, in order. One that returns false has said why. */
bool ek_sim_lower_intrinsics(ek_sim_translator *t);
bool ek_sim_guard_instructions(ek_sim_translator *t);
bool ek_sim_place_stops(ek_sim_translator *t);
bool ek_sim_make_resumable(ek_sim_translator *t);

/* Says what the kernel has that cannot be simulated, and returns false. */
bool ek_sim_refuse(ek_sim_translator *t, const char *format, ...) EK_PRINTF(2, 3);
bool ek_sim_run_passes(ek_sim_translator *t, const char *passes);

/* Visits each instruction, with the builder before it. `visit` may erase it. */
bool ek_sim_visit(ek_sim_translator *t, bool (*visit)(ek_sim_translator *, LLVMValueRef));
void ek_sim_replace(LLVMValueRef instruction, LLVMValueRef value);

/* Returns the offset of new room in the frame. */
uint32_t ek_sim_reserve(ek_sim_translator *t, uint64_t size, unsigned alignment);

LLVMValueRef ek_sim_build_field(ek_sim_translator *t, LLVMValueRef base, size_t offset);
LLVMValueRef ek_sim_build_address(ek_sim_translator *t, const void *address);
LLVMValueRef ek_sim_build_call(ek_sim_translator *t, ek_sim_host_function host, LLVMTypeRef result,
                               LLVMValueRef *arguments, unsigned count);

/* The lane faults if `happens`, an i1 or a vector of them, is true anywhere. */
void ek_sim_build_forbid(ek_sim_translator *t, LLVMValueRef happens, const char *deed);

#endif
