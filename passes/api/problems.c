/* Modules made straight from dimensions and projections. */
#include <einkorn/timeloop.h>

#include <inttypes.h>
#include <string.h>

#include "frontend/timeloop/problem.h"
#include "passes/api/handle.h"

static ek_status copy_space(ek_module *m, const ek_data_space *given, ek_einsum *e)
{
    ek_context *cx = m->cx;
    ek_projection *space;

    EK_NEED_NAME(cx, given->name);
    if (given->rank < 0)
        return EK_REFUSE(cx, "the rank of '%s' is %d", given->name, given->rank);
    if (given->rank && e->dimensions.count)
        EK_NEED(cx, given->projection);
    EK_TRY(ek_einsum_add_space(&m->arena, e, given->name, given->written, e->loc, &space));

    for (size_t row = 0; row < (size_t)given->rank; row++) {
        ek_projected_axis *axis;

        EK_TRY(ek_projection_add_axis(&m->arena, space, &axis));
        for (size_t i = 0; i < e->dimensions.count; i++) {
            ek_summand term = {i, given->projection[row * e->dimensions.count + i]};

            if (term.coefficient)
                EK_TRY(ek_axis_add_term(&m->arena, axis, term, e->loc));
        }
    }
    return EK_OK;
}

static ek_status copy_problem(ek_module *m, const ek_problem *given, ek_einsum *e)
{
    ek_context *cx = m->cx;

    e->name = ek_arena_string(&m->arena, given->name, strlen(given->name));
    e->loc = ek_loc_of_file(&m->arena, e->name);
    if (given->dimension_count < 0)
        return EK_REFUSE(cx, "'%s' has %d dimensions", e->name, given->dimension_count);
    for (int i = 0; i < given->dimension_count; i++) {
        EK_NEED(cx, given->dimensions);
        EK_NEED(cx, given->bounds);
        EK_NEED_NAME(cx, given->dimensions[i]);
        if (given->bounds[i] < 1)
            return ek_error(cx, e->loc,
                            "the bound of '%s' is %" PRId64
                            ", but a dimension needs at least one value",
                            given->dimensions[i], given->bounds[i]);
        EK_TRY(ek_einsum_add_dimension(&m->arena, e, given->dimensions[i], e->loc));
        e->dimensions.items[i].bound = ek_size_constant(cx, given->bounds[i]);
    }
    EK_NEED(cx, given->spaces);
    for (size_t i = 0; given->spaces[i]; i++) {
        ek_data_space space;

        EK_TRY(EK_TAKE_STRUCT(cx, ek_data_space, projection, given->spaces[i], &space));
        EK_TRY(copy_space(m, &space, e));
    }
    return EK_OK;
}

static ek_status from_problems(ek_context *cx, const ek_problem *const *problems, ek_dtype dtype,
                               ek_module **module)
{
    size_t count = 0;

    EK_NEED(cx, problems);
    EK_NEED(cx, problems[0]);
    EK_NEED(cx, module);
    if ((unsigned)dtype >= EK_DTYPE_COUNT || !ek_dtype_is(dtype, EK_CLASS_NUMBER))
        return EK_REFUSE(cx, "a problem's elements must be of a type of numbers");
    while (problems[count])
        count++;

    ek_problem *taken = EK_NEW(&cx->scratch, ek_problem, count);
    for (size_t i = 0; i < count; i++) {
        EK_TRY(EK_TAKE_STRUCT(cx, ek_problem, spaces, problems[i], &taken[i]));
        EK_NEED_NAME(cx, taken[i].name);
    }

    ek_draft *draft = ek_draft_module(cx, taken->name);
    ek_module *m = draft->handle;
    ek_einsum *einsums = EK_NEW(&m->arena, ek_einsum, count);

    for (size_t i = 0; i < count; i++)
        EK_TRY(copy_problem(m, &taken[i], &einsums[i]));
    EK_TRY(ek_einsums_build(m, einsums[0].name, dtype, einsums, count));
    draft->handle = NULL;
    *module = m;
    return EK_OK;
}

ek_status ek_module_create_from_problems(ek_context *context, const ek_problem *const *problems,
                                         ek_dtype dtype, ek_module **module)
{
    EK_ENTRY(context, context, from_problems(context, problems, dtype, module));
}
