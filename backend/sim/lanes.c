/* The wave operations that pass values between lanes. */
#include <string.h>

#include "backend/sim/worker.h"

static void broadcast(const ek_sim_worker *w, const ek_sim_step *step, const void *value)
{
    for (unsigned lane = 0; lane < w->lane_count; lane++)
        memcpy(ek_sim_frame(w, lane) + step->result, value, step->result_size);
}

/* Each lane names its source by a byte address, which wraps round. An absent lane gives 0. */
void ek_sim_permute(ek_sim_worker *w, const ek_sim_step *step)
{
    unsigned last = w->kernel->architecture->wave - 1;

    for (unsigned lane = 0; lane < w->lane_count; lane++) {
        unsigned source = ek_sim_word(w, lane, step->operands[0]) / 4 & last;
        uint32_t value = source < w->lane_count ? ek_sim_word(w, source, step->operands[1]) : 0;

        memcpy(ek_sim_frame(w, lane) + step->result, &value, sizeof value);
    }
}

void ek_sim_read_lane(ek_sim_worker *w, const ek_sim_step *step)
{
    uint32_t source = ek_sim_word(w, 0, step->operands[1]);

    for (w->lane = 0; w->lane < w->lane_count; w->lane++) {
        uint32_t wanted = ek_sim_word(w, w->lane, step->operands[1]);

        if (wanted >= w->lane_count)
            ek_sim_fault(w, "reads lane %u of a wave of %u", wanted, w->lane_count);
        if (wanted != source)
            ek_sim_fault(w, "asks readlane for lane %u, but lane 0 asks for %u", wanted, source);
    }
    broadcast(w, step, ek_sim_frame(w, source) + step->operands[0]);
}

void ek_sim_read_first_lane(ek_sim_worker *w, const ek_sim_step *step)
{
    broadcast(w, step, ek_sim_frame(w, 0) + step->operands[0]);
}

void ek_sim_ballot(ek_sim_worker *w, const ek_sim_step *step)
{
    uint64_t votes = 0;

    for (unsigned lane = 0; lane < w->lane_count; lane++)
        votes |= (uint64_t)(ek_sim_frame(w, lane)[step->operands[0]] & 1) << lane;
    broadcast(w, step, &votes);
}
