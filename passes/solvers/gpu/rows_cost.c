/* The time and resources of one launch of a map and reduce plan. */
#include "passes/solvers/gpu/rows.h"

#include <math.h>

enum { EXCHANGE_CYCLES = 60, BARRIER_CYCLES = 200, SPARE_REGISTERS = 24 };

/* One thread's part in a stage. */
typedef struct tally {
    double instructions, traffic, waiting;
    double waste; /* of memory bandwidth, as a factor */
    int registers, lds_bytes;
} tally;

/* Whether lanes along a sweep each read a line of the main tensor, as with codes in [k / 8][n]. */
static bool is_scattered(const ek_kernel *k, const ek_axes *axes, const ek_site *site)
{
    ek_context *cx = k->m->cx;
    double bytes = ek_size_typical(k->buffers.items[site->buffer].elements) * site->bytes;

    return axes->count >= 2 && ek_site_stride(cx, site, ek_fastest_axis(axes)) == 0 &&
           ek_site_stride(cx, site, axes->items[axes->count - 2]) * site->bytes >= EK_LINE_BYTES &&
           2 * bytes >= ek_kernel_bytes(k);
}

static void tally_sweep(const ek_kernel *k, const ek_gpu *gpu, const ek_rows_plan *plan,
                        const ek_sweep *sweep, tally *sum)
{
    ek_context *cx = k->m->cx;
    ek_sweep_work work = ek_sweep_survey(k, sweep);
    bool along_rows = plan->across > 1 || !sweep->axes.count;
    const ek_size *axis = ek_fastest_axis(along_rows ? &k->rows : &sweep->axes);
    int width = plan->row_width * ek_sweep_width(plan, sweep),
        copies = ek_sweep_unroll(plan, sweep, &work);
    int lanes = EK_MIN(plan->across > 1 ? plan->across : plan->team, gpu->wave);
    double trips = ceil(ek_size_typical(sweep->axes.points) /
                        ((double)plan->split * plan->team * ek_sweep_width(plan, sweep)));
    double instructions = (double)work.cost * width + 4, traffic = 0;
    int words = 0;

    EK_EACH (site, &work.sites) {
        ek_access_run run;
        bool whole = ek_site_run(cx, site, axis, width, &run);
        int pieces =
            whole ? (run.span * site->bytes + EK_WIDEST_ACCESS - 1) / EK_WIDEST_ACCESS : width;
        double wasted = whole ? 1 : width; /* each piece of a vector touches all of its lines */
        double moved = width * wasted * ek_site_traffic(cx, site, axis, (double)lanes * width);

        if (plan->turn) {
            double turns = fmax((double)lanes * width / plan->turn, 1);
            moved = width * fmin(wasted * ek_site_traffic(cx, site, axis, plan->turn),
                                 ek_site_traffic(cx, site, ek_rows_crossing(k), turns));
        }

        if (!along_rows && is_scattered(k, &sweep->axes, site)) {
            /* Other workgroups fetch the same lines again, for their own rows. */
            moved = EK_LINE_BYTES;
            sum->waste = fmax(sum->waste, moved * plan->team / (plan->block * site->bytes));
        }

        instructions += pieces * (ek_expr_is_true(site->condition) ? 3 : 8);
        traffic += fmax(fmin(moved, (double)EK_LINE_BYTES * pieces), 4.0 * pieces);
        words += whole ? (run.span * site->bytes + 3) / 4 : 2 * width;

        /* Workgroups that share a line are on different chiplets, so each fetches all of it. */
        if (plan->across > 1 && sweep->axes.count && ek_site_stride(cx, site, axis) == 1 &&
            plan->across * width < ek_size_typical(axis->extent))
            sum->waste =
                fmax(sum->waste, (double)EK_LINE_BYTES / (plan->across * width * site->bytes));
    }

    sum->instructions += trips * instructions;
    sum->traffic += trips * traffic;
    sum->waiting += (work.load_count ? ceil(trips / copies) : 0) * gpu->memory_cycles;
    sum->registers = EK_MAX(sum->registers, EK_MIN(words * copies, 48) + 3 * width);
}

static void tally_exchange(const ek_gpu *gpu, const ek_rows_plan *plan, const ek_sweep *sweep,
                           tally *sum)
{
    int near = EK_MIN(plan->team, EK_MAX(gpu->wave / plan->across, 1)), far = plan->team / near;

    EK_EACH (reduction, &sweep->reductions) {
        int bytes = EK_MAX(ek_dtype_bytes(reduction->value->dtype), 4);

        sum->instructions += 3 * plan->row_width * (ek_log2(near) + far - 1);
        sum->waiting += ek_log2(near) * EXCHANGE_CYCLES + (far > 1) * BARRIER_CYCLES;
        if (far > 1)
            sum->lds_bytes += far * plan->across * plan->row_width * bytes;
    }
}

const char *ek_rows_add_stage(const ek_kernel *k, const ek_target *t, const ek_rows_plan *plan,
                              int stage, ek_solution *solution)
{
    static const char *const names[EK_MAX_STAGES] = {NULL, "second", "third"};
    const ek_gpu *gpu = t->gpu;
    tally sum = {.instructions = 8.0 * (double)(1 + k->rows.count), .waste = 1};
    int parts = ek_stage_parts(k, plan, stage);

    EK_EACH (sweep, &k->sweeps) {
        int own_stage = ek_sweep_stage(k, plan, sweep);
        if (own_stage == stage)
            tally_sweep(k, gpu, plan, sweep, &sum);
        if (own_stage <= stage && ek_sweep_reduces(sweep))
            tally_exchange(gpu, plan, sweep, &sum);
        if (own_stage < stage && ek_sweep_reduces(sweep))
            sum.waiting += ceil((double)plan->split / plan->team) * gpu->memory_cycles;
    }
    if (sum.lds_bytes > gpu->lds_bytes)
        return "the partial results do not fit in LDS";

    int width = plan->row_width * plan->sweep_width;
    int registers = sum.registers + k->reduction_count * width + SPARE_REGISTERS;
    double issue = sum.instructions * gpu->vector_cycles;
    double busy = fmax(issue * plan->block / gpu->wave / gpu->simds,
                       sum.traffic * plan->block / gpu->l1_bytes_per_cycle);
    const ek_size *groups = ek_size_affine(k->m->cx, ek_rows_groups(k, plan), parts, 0);
    ek_effort effort = {.groups = ek_size_typical(groups),
                        .resident = ek_gpu_occupancy(gpu, plan->block, registers, sum.lds_bytes),
                        .busy = busy,
                        .alone = fmax(busy, issue) + sum.waiting,
                        .bytes = parts == plan->split ? ek_kernel_bytes(k) * sum.waste : 0};

    if (!effort.resident)
        return "its values do not fit in registers";
    ek_solution_add_stage(k->m->cx, solution, names[stage], groups, plan->block);
    ek_solution_add_effort(t, solution, &effort);
    return NULL;
}
