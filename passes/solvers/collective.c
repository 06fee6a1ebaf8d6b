/* What the libraries can sum, and how long an exchange takes. */
#include "passes/solvers/collective.h"

#include <math.h>

/* Round figures for links within one machine. They choose nothing, and only inform. */
static const double step_us = 5, gpu_bytes_per_us = 50e3, cpu_bytes_per_us = 5e3;

/* MPI has no 16-bit floats, and Open MPI's sums of narrow integers may saturate, not wrap. */
ek_dtype ek_summed_dtype(const ek_target *t, ek_dtype dtype)
{
    int bytes = ek_dtype_bytes(dtype);

    if (bytes >= 4 || t->machine == EK_MACHINE_REFERENCE)
        return dtype;
    if (ek_dtype_is(dtype, EK_CLASS_FLOAT))
        return t->gpu && bytes == 2 ? dtype : EK_F32;
    return t->gpu && bytes == 1 ? dtype : EK_I32;
}

/* Each rank sends all but its own part once, and for an `all_reduce` twice. */
ek_solution ek_collective_solution(const ek_kernel *k, const ek_target *t)
{
    static const ek_solver solver = {.id = "collective"};
    const ek_buffer *sent = &k->buffers.items[EK_SENT], *got = &k->buffers.items[EK_RECEIVED];
    double ranks = (double)k->m->ranks, rounds = k->anchor->op->collective == EK_ALL_REDUCE ? 2 : 1;
    double bytes = fmax(ek_size_typical(sent->elements), ek_size_typical(got->elements)) *
                   ek_dtype_bytes(sent->dtype) * (ranks - 1) / ranks;
    double waiting = step_us * ceil(log2(ranks));
    double moving = bytes / (t->gpu ? gpu_bytes_per_us : cpu_bytes_per_us);

    return (ek_solution){.solver = &solver,
                         .estimated_us = t->launch_us + rounds * (waiting + moving),
                         .bound = moving > waiting ? EK_BOUND_MEMORY : EK_BOUND_LAUNCH};
}
