/* The insides of a simulated device. */
#ifndef EK_BACKEND_SIM_STATE_H
#define EK_BACKEND_SIM_STATE_H

#include <sys/queue.h>

#include "backend/sim/kernel.h"
#include "backend/sim/object.h"

typedef struct ek_sim_allocation {
    LIST_ENTRY(ek_sim_allocation) link;
    void *start;
    size_t size;
    ek_sim_marks marks; /* made when they are first wanted */
    bool is_marked;     /* by the launch that is running */
} ek_sim_allocation;

struct ek_sim {
    const ek_sim_architecture *architecture;
    const ek_sim_image_format *format;
    int threads;
    LLVMTargetMachineRef host;
    LIST_HEAD(, ek_sim_allocation) allocations;
    size_t used_bytes, total_bytes;
    LIST_HEAD(, ek_sim_module) modules;
    ek_sim_message error;

    bool is_dated;
    ek_sim_moment moment;
    ek_sim_history history;
};

/* NULL outside device memory. */
ek_sim_allocation *ek_sim_allocation_at(const ek_sim *sim, uint64_t address);
void ek_sim_memory_release(ek_sim *sim);

/* Round a dated launch: for each allocation that it can reach, and then once. */
bool ek_sim_start_marking(ek_sim_allocation *block);
ek_sim_status ek_sim_check_marks(ek_sim *sim, const char *kernel, ek_sim_message *error);

#endif
