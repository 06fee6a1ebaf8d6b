/* A launch plan as a host function in LLVM IR, which calls what templates/function*.ll.in define.
 */
#include <einkorn/call.h>

#include "backend/codegen/internal.h"
#include "backend/codegen/machine.h"
#include "backend/llvm/part.h"

enum { DIMS, TENSORS, STREAM };                                 /* the function's parameters */
enum { RUN_WEIGHTS, RUN_WORKSPACE, RUN_STREAM, RUN_WORDS = 5 }; /* %einkorn.run */
enum { REGION_WORDS = 4 };                                      /* %einkorn.region */

typedef struct host {
    ek_emitter *e;
    const ek_code *code;
    LLVMTypeRef pointer;
    LLVMValueRef run, regions;
    LLVMValueRef slots, parameters; /* a launch's arguments, and their addresses */
} host;

static LLVMValueRef word_at(const host *h, LLVMValueRef words, size_t position)
{
    return ek_emit_address(h->e, words, EK_I64, ek_int(h->e, (int64_t)position));
}

static LLVMValueRef load(const host *h, LLVMTypeRef type, LLVMValueRef words, size_t position)
{
    return LLVMBuildLoad2(h->e->builder, type, word_at(h, words, position), "");
}

static void store(const host *h, LLVMValueRef value, LLVMValueRef words, size_t position)
{
    LLVMSetAlignment(LLVMBuildStore(h->e->builder, value, word_at(h, words, position)),
                     sizeof(int64_t));
}

static LLVMValueRef call(const host *h, const char *name, LLVMValueRef *arguments)
{
    LLVMValueRef callee = LLVMGetNamedFunction(h->e->module, name);

    return LLVMBuildCall2(h->e->builder, LLVMGlobalGetValueType(callee), callee, arguments,
                          LLVMCountParams(callee), "");
}

static LLVMValueRef compare(const host *h, LLVMValueRef value, LLVMIntPredicate how, int64_t with)
{
    return LLVMBuildICmp(h->e->builder, how, value, ek_integers(LLVMTypeOf(value), with), "");
}

static void return_unless(const host *h, LLVMValueRef condition, LLVMValueRef status)
{
    LLVMBasicBlockRef leave = LLVMAppendBasicBlockInContext(h->e->llvm, h->e->function, "");
    LLVMBasicBlockRef stay = LLVMAppendBasicBlockInContext(h->e->llvm, h->e->function, "");

    LLVMBuildCondBr(h->e->builder, condition, stay, leave);
    LLVMPositionBuilderAtEnd(h->e->builder, leave);
    LLVMBuildRet(h->e->builder, status);
    LLVMPositionBuilderAtEnd(h->e->builder, stay);
}

static void require(const host *h, LLVMValueRef condition, enum ek_call_status otherwise)
{
    return_unless(h, condition, ek_integers(ek_bits_type(h->e, 32, 1), otherwise));
}

static void require_array(const host *h, LLVMValueRef array, size_t count)
{
    if (count)
        require(h, LLVMBuildIsNotNull(h->e->builder, array, ""), EK_CALL_BAD_POINTER);
}

static LLVMValueRef reserve_words(const host *h, size_t count)
{
    LLVMValueRef words =
        LLVMBuildAlloca(h->e->builder, LLVMArrayType2(h->e->index_type, count), "");

    LLVMSetAlignment(words, sizeof(int64_t));
    return words;
}

static void start_frame(host *h)
{
    const ek_plan *plan = h->code->plan;
    size_t most_arguments = ek_plan_most_arguments(plan);

    h->run = reserve_words(h, RUN_WORDS);
    h->regions = reserve_words(h, REGION_WORDS * plan->arguments.count);
    h->slots = reserve_words(h, most_arguments);
    h->parameters = reserve_words(h, most_arguments);
    for (size_t n = 0; n < RUN_WORDS; n++)
        store(h, n == RUN_STREAM ? LLVMGetParam(h->e->function, STREAM) : LLVMConstNull(h->pointer),
              h->run, n);
    for (size_t n = 0; n < most_arguments; n++)
        store(h, word_at(h, h->slots, n), h->parameters, n);
}

static void check_sizes(const host *h)
{
    const ek_sizes *dims = &h->e->kernel->dims;
    LLVMValueRef values = LLVMGetParam(h->e->function, DIMS);

    require_array(h, values, dims->count);
    for (size_t n = 0; n < dims->count; n++) {
        LLVMValueRef value = h->e->dims[n] = load(h, h->e->index_type, values, n);

        require(h,
                ek_both(h->e, compare(h, value, LLVMIntSGE, dims->items[n]->range.low),
                        compare(h, value, LLVMIntSLE, dims->items[n]->range.high)),
                EK_CALL_BAD_SIZE);
    }
    EK_EACH (requirement, &h->code->plan->graph->requirements)
        require(h, ek_emit_expr(h->e, &EK_SCALAR_POINT, requirement->condition), EK_CALL_BAD_SIZE);
}

static void check_tensors(const host *h)
{
    ek_emitter *e = h->e;
    const ek_plan *plan = h->code->plan;
    LLVMValueRef tensors = LLVMGetParam(e->function, TENSORS);
    LLVMValueRef count = ek_int(e, (int64_t)plan->arguments.count);

    require_array(h, tensors, plan->arguments.count);
    for (size_t n = 0; n < plan->arguments.count; n++) {
        const ek_argument *argument = &plan->arguments.items[n];
        LLVMValueRef region[REGION_WORDS] = {
            LLVMBuildPtrToInt(e->builder, load(h, h->pointer, tensors, n), e->index_type, ""),
            ek_emit_size(e, NULL, ek_type_bytes(e->cx, argument->type)),
            ek_int(e,
                   plan->target->gpu ? EK_BASE_ALIGNMENT : ek_dtype_bytes(argument->type->dtype)),
            ek_int(e, argument->written)};

        for (size_t field = 0; field < REGION_WORDS; field++)
            store(h, region[field], h->regions, REGION_WORDS * n + field);
    }
    require(h, call(h, "einkorn.check", (LLVMValueRef[]){h->regions, count}), EK_CALL_BAD_POINTER);
}

/* Not `inbounds`, since an empty tensor may be null. */
static LLVMValueRef address_of(const host *h, const ek_place *place)
{
    LLVMValueRef offset = ek_emit_size(h->e, NULL, place->offset);
    LLVMValueRef base =
        place->space == EK_IN_ARGUMENT
            ? load(h, h->pointer, LLVMGetParam(h->e->function, TENSORS), place->argument)
            : load(h, h->pointer, h->run,
                   place->space == EK_IN_CONSTANTS ? RUN_WEIGHTS : RUN_WORKSPACE);

    return LLVMBuildGEP2(h->e->builder, ek_bits_type(h->e, 8, 1), base, &offset, 1, "");
}

static void emit_launch(const host *h, const ek_stage *stage, size_t function)
{
    ek_emitter *e = h->e;
    LLVMValueRef grid[3], has_work = NULL;

    for (int axis = 0; axis < 3; axis++) {
        grid[axis] = stage->grid[axis] ? ek_emit_size(e, NULL, stage->grid[axis]) : ek_int(e, 1);
        has_work = ek_both(e, has_work, compare(h, grid[axis], LLVMIntSGT, 0));
    }

    ek_branch launched = ek_if(e, has_work);

    call(h, "einkorn.launch",
         (LLVMValueRef[]){h->run, ek_int(e, (int64_t)function), grid[0], grid[1], grid[2],
                          ek_int(e, stage->block), h->slots, h->parameters});
    ek_end_if(e, &launched);
}

/* A step, or else those that follow it as its alternatives. */
static void emit_step(const host *h, size_t number, const ek_step *step)
{
    ek_emitter *e = h->e;
    ek_branch chosen =
        ek_if(e, step->otherwise ? ek_emit_expr(e, &EK_SCALAR_POINT, step->when) : NULL);
    size_t slot = 0;

    for (; slot < step->place_count; slot++)
        store(h, address_of(h, &step->places[slot]), h->slots, slot);
    EK_EACH (dim, &step->kernel->dims)
        store(h, ek_emit_size(e, NULL, *dim), h->slots, slot++);
    for (int stage = 0; stage < step->solution.stage_count; stage++)
        emit_launch(h, &step->solution.stages[stage],
                    h->code->function_of[number][step->variant][stage]);
    if (step->otherwise) {
        ek_else(e, &chosen);
        emit_step(h, number, step->otherwise);
    }
    ek_end_if(e, &chosen);
}

static void emit_body(host *h)
{
    const ek_plan *plan = h->code->plan;

    start_frame(h);
    check_sizes(h);
    check_tensors(h);

    LLVMValueRef workspace_bytes = ek_emit_size(h->e, NULL, plan->arena_bytes);
    LLVMValueRef status = call(h, "einkorn.begin", (LLVMValueRef[]){h->run, workspace_bytes});

    return_unless(h, compare(h, status, LLVMIntEQ, EK_CALL_OK), status);
    for (size_t number = 0; number < plan->steps.count; number++)
        emit_step(h, number, &plan->steps.items[number]);
    LLVMBuildRet(h->e->builder, call(h, "einkorn.end", &h->run));
}

static void dispose_builder(void *builder)
{
    LLVMDisposeBuilder(builder);
}

ek_status ek_llvm_add_function(ek_part *part, const char *name, ek_bytes weights, int threads)
{
    const ek_plan *plan = part->code->plan;

    EK_TRY(ek_part_open_runtime(part, weights, threads));
    if (LLVMGetNamedFunction(part->module, name) || LLVMGetNamedGlobal(part->module, name))
        return ek_fail(part->arena->cx, EK_MISUSE, EK_NOWHERE,
                       "the function cannot be called '%s', a name that it uses itself", name);

    /* To the emitter, the host is a kernel that has every dim. Scalars suit any CPU. */
    ek_emitter e = {.cx = part->arena->cx,
                    .m = plan->graph->m,
                    .arena = part->arena,
                    .target = ek_cpu_target_at(0),
                    .kernel = &(ek_kernel){.dims = part->dims},
                    .llvm = part->llvm,
                    .module = part->module,
                    .index_type = LLVMInt64TypeInContext(part->llvm),
                    .dims = EK_NEW(part->arena, LLVMValueRef, part->dims.count)};
    host h = {.e = &e, .code = part->code, .pointer = LLVMPointerTypeInContext(e.llvm, 0)};
    LLVMTypeRef parameters[] = {h.pointer, h.pointer, h.pointer};

    e.builder = LLVMCreateBuilderInContext(e.llvm);
    ek_arena_defer(e.arena, dispose_builder, e.builder);
    e.function = LLVMAddFunction(
        e.module, name,
        LLVMFunctionType(ek_bits_type(&e, 32, 1), parameters, EK_COUNT(parameters), false));
    ek_function_mark(&e, LLVMAttributeFunctionIndex, "nounwind", 0);
    LLVMPositionBuilderAtEnd(e.builder, LLVMAppendBasicBlockInContext(e.llvm, e.function, ""));
    emit_body(&h);
    return ek_part_deliver(part);
}
