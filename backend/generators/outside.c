/* The public emitter, which outside solvers are lent. */
#include "backend/generators/outside.h"

#include <einkorn/emitter.h>

#include <string.h>

#include "backend/codegen/internal.h"
#include "passes/api/plan.h"
#include "passes/plugin/solver.h"

enum { MOST_LANES = 64 };

#define EMITTER_DOES(emitter, call) EK_STICKY(emitter, (emitter)->cx, call)
#define EMITTER_MAKES(emitter, call) EK_STICKY_MAKES(emitter, (emitter)->cx, LLVMValueRef, call)

static ek_status check_builder(ek_emitter *e)
{
    LLVMBasicBlockRef block = LLVMGetInsertBlock(e->builder);

    if (block && LLVMGetBasicBlockParent(block) == e->function &&
        !LLVMGetBasicBlockTerminator(block))
        return EK_OK;
    return EK_REFUSE(e->cx, "the builder is not in an open block of the kernel's function");
}

/* LLVM's code generator would end the process on another machine's intrinsic. */
static bool suits_target(const ek_target *target, const char *intrinsic)
{
    static const struct {
        const char *prefix, *triple;
    } families[] = {{"llvm.amdgcn.", "amdgcn"},
                    {"llvm.nvvm.", "nvptx"},
                    {"llvm.x86.", "x86"},
                    {"llvm.aarch64.", "aarch64"}};

    for (size_t i = 0; i < EK_COUNT(families); i++)
        if (strncmp(intrinsic, families[i].prefix, strlen(families[i].prefix)) == 0)
            return strncmp(target->triple, families[i].triple, strlen(families[i].triple)) == 0;
    return true;
}

/* Each kernel has its own copy of a helper or a table, since they are linked together. */
static ek_status check_globals(ek_emitter *e)
{
    for (LLVMValueRef f = LLVMGetFirstFunction(e->module); f; f = LLVMGetNextFunction(f)) {
        const char *name = LLVMGetValueName2(f, &(size_t){0});

        if (LLVMIsDeclaration(f) && !(LLVMGetIntrinsicID(f) && suits_target(e->target, name)))
            return EK_REFUSE(e->cx, "a kernel for %s cannot call '%s'", e->target->name, name);
        if (!LLVMIsDeclaration(f) && f != e->function)
            LLVMSetLinkage(f, LLVMInternalLinkage);
    }
    for (LLVMValueRef v = LLVMGetFirstGlobal(e->module); v; v = LLVMGetNextGlobal(v)) {
        if (LLVMIsDeclaration(v))
            return EK_REFUSE(e->cx, "a kernel cannot use '%s', which its module does not define",
                             LLVMGetValueName2(v, &(size_t){0}));
        LLVMSetLinkage(v, LLVMInternalLinkage);
    }
    return EK_OK;
}

void ek_generate_outside(ek_emitter *e)
{
    const ek_solver_definition *solver = e->solution->solver->outside;
    const ek_job *job = ek_job_new(e->arena, e->kernel, e->target);
    size_t errors = e->cx->error_count;
    ek_status status = solver->emit(e, &job->info, e->solution->params.values, solver->user);

    if (e->status != EK_OK)
        status = e->status;
    if (status == EK_OK)
        status = check_builder(e);
    if (status == EK_OK)
        status = check_globals(e);
    if (status != EK_OK)
        ek_abandon(e->cx,
                   ek_callback_failed(e->cx, status, errors, e->kernel->anchor->loc,
                                      ek_arena_format(e->arena, "the solver '%s'", solver->name)));
}

LLVMBuilderRef ek_emitter_get_builder(const ek_emitter *emitter)
{
    return emitter ? emitter->builder : NULL;
}

/* A copy whose index type is i64: only the kernel's own sizes are known to fit a narrower one. */
static ek_emitter widened(ek_emitter *e)
{
    ek_emitter wide = *e;

    wide.index_type = ek_bits_type(e, 64, 1);
    wide.dims = EK_NEW(e->arena, LLVMValueRef, e->kernel->dims.count);
    for (size_t i = 0; i < e->kernel->dims.count; i++)
        wide.dims[i] = LLVMBuildSExt(e->builder, e->dims[i], wide.index_type, "");
    return wide;
}

static ek_status emit_worker(ek_emitter *e, bool count, LLVMValueRef *made)
{
    EK_TRY(check_builder(e));
    if (!e->target->gpu) {
        *made = count ? e->threads : e->thread;
        return EK_OK;
    }

    const ek_stage *stage = &e->solution->stages[e->stage];
    ek_emitter wide = widened(e);
    LLVMValueRef group =
        count ? ek_emit_size(&wide, NULL, stage->grid[0]) : ek_emit_group_id(&wide, 0);
    LLVMValueRef first = ek_mul(&wide, group, ek_int(&wide, stage->block));

    *made = count ? first : ek_add(&wide, first, ek_emit_thread_id(&wide));
    return EK_OK;
}

LLVMValueRef ek_emitter_worker(ek_emitter *emitter)
{
    EMITTER_MAKES(emitter, emit_worker(emitter, false, &made));
}

LLVMValueRef ek_emitter_workers(ek_emitter *emitter)
{
    EMITTER_MAKES(emitter, emit_worker(emitter, true, &made));
}

static ek_status emit_size(ek_emitter *e, const ek_size *size, LLVMValueRef *made)
{
    EK_TRY(check_builder(e));
    EK_TRY(ek_kernel_check_size(e->kernel, size));

    ek_emitter wide = widened(e);
    *made = ek_emit_size(&wide, NULL, size);
    return EK_OK;
}

LLVMValueRef ek_emitter_size(ek_emitter *emitter, const ek_size *size)
{
    EMITTER_MAKES(emitter, emit_size(emitter, size, &made));
}

static ek_status place(ek_emitter *e, ek_point *point, const ek_axes *axes, LLVMValueRef position)
{
    EK_TRY(check_builder(e));
    EK_NEED(e->cx, position);
    if (LLVMTypeOf(position) != ek_bits_type(e, 64, 1))
        return EK_REFUSE(e->cx, "a position must be an i64, in the builder's LLVM context");
    ek_point_place(e, point, axes, LLVMBuildTrunc(e->builder, position, e->index_type, ""));
    return EK_OK;
}

static ek_status emit_row(ek_emitter *e, LLVMValueRef row)
{
    ek_point point = EK_SCALAR_POINT;

    EK_TRY(place(e, &point, &e->kernel->rows, row));
    ek_emit_sweeps(e, &point);
    return EK_OK;
}

ek_status ek_emitter_row(ek_emitter *emitter, LLVMValueRef row)
{
    EMITTER_DOES(emitter, emit_row(emitter, row));
}

/* A point of a contraction's batch, whose lanes lie along the last axis of n. */
static ek_status start_point(ek_emitter *e, LLVMValueRef batch, int lanes, ek_point *point)
{
    const ek_contraction *c = e->kernel->contraction;

    if (!c)
        return EK_REFUSE(e->cx, "'%s' is no contraction", e->kernel->name);

    const ek_size *axis = c->n.count ? c->n.items[c->n.count - 1] : NULL;
    if (lanes < 1 || lanes > MOST_LANES || (lanes > 1 && !axis))
        return EK_REFUSE(e->cx, "'%s' cannot have vectors of %d lanes", e->kernel->name, lanes);
    *point = (ek_point){.lanes = lanes, .along = lanes > 1 ? (int)axis->value : -1};
    return place(e, point, &c->batch, batch);
}

static ek_status emit_operand(ek_emitter *e, bool is_rhs, LLVMValueRef batch, LLVMValueRef outer,
                              LLVMValueRef k, int lanes, LLVMValueRef *made)
{
    const ek_contraction *c = e->kernel->contraction;
    ek_point point;

    EK_TRY(start_point(e, batch, lanes, &point));
    EK_TRY(place(e, &point, is_rhs ? &c->n : &c->m, outer));
    EK_TRY(place(e, &point, &c->k, k));

    const ek_expr *value = is_rhs ? c->rhs.value : c->lhs.value;
    *made = ek_emit_expr(e, &point, ek_expr_convert(e->m, c->accumulator, value));
    return EK_OK;
}

LLVMValueRef ek_emitter_lhs(ek_emitter *emitter, LLVMValueRef batch, LLVMValueRef m, LLVMValueRef k)
{
    EMITTER_MAKES(emitter, emit_operand(emitter, false, batch, m, k, 1, &made));
}

LLVMValueRef ek_emitter_rhs(ek_emitter *emitter, LLVMValueRef batch, LLVMValueRef n, LLVMValueRef k,
                            int lanes)
{
    EMITTER_MAKES(emitter, emit_operand(emitter, true, batch, n, k, lanes, &made));
}

static ek_status emit_finish(ek_emitter *e, LLVMValueRef batch, LLVMValueRef m, LLVMValueRef n,
                             LLVMValueRef sum)
{
    const ek_contraction *c = e->kernel->contraction;
    ek_point point;

    EK_NEED(e->cx, sum);
    EK_TRY(start_point(e, batch, ek_lanes_of(sum), &point));
    if (LLVMTypeOf(sum) != ek_held_type(e, c->accumulator, point.lanes))
        return EK_REFUSE(e->cx, "the sum of '%s' must be %s", e->kernel->name,
                         ek_dtype_name(c->accumulator));
    EK_TRY(place(e, &point, &c->m, m));
    EK_TRY(place(e, &point, &c->n, n));
    point.reduced[0] = sum;
    ek_emit_stores(e, &point, &e->kernel->sweeps.items[1]);
    return EK_OK;
}

ek_status ek_emitter_finish(ek_emitter *emitter, LLVMValueRef batch, LLVMValueRef m, LLVMValueRef n,
                            LLVMValueRef sum)
{
    EMITTER_DOES(emitter, emit_finish(emitter, batch, m, n, sum));
}
