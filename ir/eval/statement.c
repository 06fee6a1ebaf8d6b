/* Computes an index statement, by running its formula over every point. */
#include <string.h>

#include "ir/eval/elements.h"
#include "ir/eval/formula.h"

static void spoil_users(const ek_counter *counter)
{
    for (size_t n = 0; n < counter->users.count; n++)
        counter->users.items[n]->stale = true;
}

/* Moves to the next point of the serial axes. After the last it is back at the first, and false. */
static bool next_point(const ek_nest *nest)
{
    for (int n = nest->serial_count - 1; n >= 0; n--) {
        const ek_counter *counter = &nest->axes[n];
        int64_t *position = &counter->cell->values[0].i;

        if (counter->extent == 1)
            continue;
        spoil_users(counter);
        if (++*position < counter->extent)
            return true;
        *position = 0;
    }
    return false;
}

/* Fills the lanes with the points from `start` on, in row-major order. */
static void place_run(ek_nest *nest, int64_t start)
{
    int64_t period = 1; /* points between one move of an axis and the next */

    if (nest->start == start)
        return;
    nest->start = start;
    nest->lanes = (int)EK_MIN(nest->points - start, EK_RUN);
    for (int n = nest->axis_count - 1; n >= nest->serial_count; n--) {
        const ek_counter *counter = &nest->axes[n];
        int64_t position = start / period % counter->extent, left = period - start % period;

        for (int i = 0; i < nest->lanes; i++) {
            counter->cell->values[i].i = position;
            if (--left == 0) {
                left = period;
                position = position + 1 < counter->extent ? position + 1 : 0;
            }
        }
        spoil_users(counter);
        period *= counter->extent;
    }
}

static void fill(ek_scalar *values, ek_scalar value, int count)
{
    for (int i = 0; i < count; i++)
        values[i] = value;
}

static void compute_address(const ek_cell *cell, int lanes)
{
    ek_scalar *offsets = cell->values;

    fill(offsets, (ek_scalar){0}, lanes);
    for (int n = 0; n < cell->count; n++) {
        const ek_scalar *subscripts = cell->args[n]->values;
        ek_tensor_axis axis = cell->axes[n];

        for (int i = 0; i < lanes; i++) {
            bool inside = subscripts[i].u < axis.extent && offsets[i].i >= 0;

            offsets[i].u = inside ? offsets[i].u + subscripts[i].u * axis.stride : UINT64_MAX;
        }
    }
}

static void compute_read(const ek_cell *cell, int lanes)
{
    int64_t base = cell->args[0]->values[0].i;
    const ek_scalar *offsets = cell->args[1]->values, *fallback = cell->args[2]->values;

    if (base < 0)
        memcpy(cell->values, fallback, (size_t)lanes * sizeof *fallback);
    else
        ek_elements_gather(cell->values, cell->tensor, base, offsets, fallback, lanes);
}

static void compute_prim(const ek_cell *cell, int lanes)
{
    const ek_scalar *operands[EK_MAX_ARITY] = {0};

    for (int n = 0; n < cell->count; n++)
        operands[n] = cell->args[n]->values;
    ek_elements_apply(cell->values, cell->prim, cell->dtype, operands, lanes);
}

static const ek_scalar *compute(ek_cell *cell);

static void accumulate(const ek_cell *reducer, ek_scalar *totals, const ek_scalar *terms, int count)
{
    const ek_scalar *operands[] = {totals, terms};

    ek_elements_apply(totals, reducer->prim, reducer->dtype, operands, count);
}

/* Each of another nest's lanes has its own result. */
static void reduce_in_lanes(const ek_cell *cell, int lanes)
{
    do
        accumulate(cell, cell->values, compute(cell->args[0]), lanes);
    while (next_point(cell->nest));
}

/* There is one result, and the lanes are the reducer's own. */
static void reduce_across_lanes(const ek_cell *cell)
{
    ek_nest *nest = cell->nest;
    ek_scalar totals[EK_RUN];

    fill(totals, cell->values[0], nest->most_lanes);
    do {
        for (int64_t start = 0; start < nest->points; start += EK_RUN) {
            place_run(nest, start);
            accumulate(cell, totals, compute(cell->args[0]), nest->lanes);
        }
    } while (next_point(nest));
    for (int i = 0; i < nest->most_lanes; i++)
        accumulate(cell, cell->values, &totals[i], 1);
}

static void compute_reduce(const ek_cell *cell, int lanes)
{
    fill(cell->values, ek_reducer_identity(cell->prim, cell->dtype), lanes);
    if (cell->nest->empty)
        return;
    if (cell->varies)
        reduce_in_lanes(cell, lanes);
    else
        reduce_across_lanes(cell);
}

static const ek_scalar *compute(ek_cell *cell)
{
    if (!cell->stale)
        return cell->values;

    int lanes = cell->varies ? cell->varies->lanes : 1;

    for (int n = 0; n < cell->count && cell->kind != EK_CELL_REDUCE; n++)
        if (cell->args[n]->stale)
            compute(cell->args[n]);

    switch (cell->kind) {
    case EK_CELL_GIVEN:
        break;
    case EK_CELL_SPREAD:
        /* It outlives the run, so it serves the longest. */
        fill(cell->values, cell->args[0]->values[0], cell->varies ? cell->varies->most_lanes : 1);
        break;
    case EK_CELL_PRIM:
        compute_prim(cell, lanes);
        break;
    case EK_CELL_CAST:
        ek_elements_cast(cell->values, cell->args[0]->values, cell->dtype, cell->to, lanes);
        break;
    case EK_CELL_ADDRESS:
        compute_address(cell, lanes);
        break;
    case EK_CELL_READ:
        compute_read(cell, lanes);
        break;
    case EK_CELL_REDUCE:
        compute_reduce(cell, lanes);
        break;
    }
    cell->stale = false;
    return cell->values;
}

static void store_run(ek_tensor *out, ek_cell *body, ek_nest *nest, int64_t row, int64_t start)
{
    place_run(nest, start);
    ek_elements_store(out, row * nest->points + start, compute(body), nest->lanes);
}

/*
 * Whatever the inner loop does not move is computed once. With reducers, that had better be those
 * that a whole row shares; without, the arithmetic on subscripts that a run shares between rows.
 */
void ek_evaluate_statement(const ek_task *task)
{
    ek_nest *nest;
    ek_cell *body = ek_formula_build(task, &nest);
    int64_t rows = ek_tensor_elements(task->out) / nest->points;

    if (ek_expr_has(task->node->body, EK_EXPR_REDUCE)) {
        for (int64_t row = 0; row < rows; row++, next_point(nest))
            for (int64_t start = 0; start < nest->points; start += EK_RUN)
                store_run(task->out, body, nest, row, start);
    } else {
        for (int64_t start = 0; start < nest->points; start += EK_RUN)
            for (int64_t row = 0; row < rows; row++, next_point(nest))
                store_run(task->out, body, nest, row, start);
    }
}
