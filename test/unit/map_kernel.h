/* Builds a map kernel by hand, and runs it on this machine with a chosen shape of lanes. */
#ifndef EK_TEST_MAP_KERNEL_H
#define EK_TEST_MAP_KERNEL_H

#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "backend/codegen/machine.h"
#include "backend/compile/unit.h"
#include "check.h"

typedef struct map_kernel {
    ek_kernel kernel;
    ek_sweep sweep;
    const ek_size *index;
    EK_LIST(void *) data; /* by buffer */
} map_kernel;

typedef struct lane_shape {
    int lanes;
    bool masked;  /* the points need not fill the last vector */
    bool aligned; /* the emitter is told that vectors start on multiples of `lanes` */
} lane_shape;

static map_kernel map_kernel_over(ek_module *m, int64_t points)
{
    const ek_size *extent = ek_size_constant(m->cx, points);

    return (map_kernel){.kernel = {.m = m, .rows.points = extent},
                        .index = ek_size_index(m->cx, 0, extent)};
}

static int add_buffer(map_kernel *map, ek_dtype dtype, int64_t elements, bool written)
{
    ek_module *m = map->kernel.m;
    void *data = ek_arena_alloc(&m->arena, (size_t)elements, (size_t)ek_dtype_bytes(dtype));

    EK_PUSH(&m->arena, &map->data, data);
    EK_PUSH(&m->arena, &map->kernel.buffers,
            (ek_buffer){.dtype = dtype,
                        .elements = ek_size_constant(m->cx, elements),
                        .written = written,
                        .alignment = 16});
    return (int)map->data.count - 1;
}

/* Stores `value` at each point, in a new buffer. */
static void *add_result(map_kernel *map, const ek_expr *value)
{
    ek_module *m = map->kernel.m;
    int buffer = add_buffer(map, value->dtype, map->index->extent->value, true);

    EK_PUSH(&m->arena, &map->sweep.stores,
            (ek_store){buffer, ek_expr_size(m, map->index), ek_expr_bool(m, true), value});
    return map->data.items[buffer];
}

static void generate_map(ek_emitter *e)
{
    const int64_t *params = e->solution->params.values;
    ek_point point = {.lanes = (int)params[0], .along = 0, .aligned = params[2]};
    const ek_size *points = e->kernel->rows.points;
    LLVMValueRef stop = ek_emit_size(e, NULL, points);
    ek_loop loop = ek_loop_begin(e, ek_int(e, 0), stop, ek_int(e, point.lanes));

    point.indices[0] = loop.counter;
    if (params[1])
        point.active = ek_less(e, ek_emit_size(e, &point, ek_size_index(e->cx, 0, points)), stop);
    ek_emit_sweeps(e, &point);
    ek_loop_end(e, &loop);
}

static LLVMMemoryBufferRef compile_map(map_kernel *map, lane_shape shape)
{
    ek_module *m = map->kernel.m;
    char fault[EK_FAULT_LENGTH] = "";
    ek_solution solution = {.params = {{shape.lanes, shape.masked, shape.aligned}}};
    ek_emitter e = {.cx = m->cx,
                    .m = m,
                    .arena = ek_arena_child(&m->arena),
                    .target = ek_host_target(),
                    .kernel = &map->kernel,
                    .solution = &solution,
                    .llvm = ek_llvm_context_create(fault)};
    LLVMTargetMachineRef machine = ek_llvm_machine_create(e.target, fault);
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);

    map->kernel.sweeps.items = &map->sweep;
    map->kernel.sweeps.count = 1;
    e.module = ek_llvm_module_create(e.llvm, e.target, "");
    LLVMSetModuleDataLayout(e.module, layout);
    ek_emit_function(&e, generate_map);
    CHECK(!LLVMVerifyModule(e.module, LLVMPrintMessageAction, NULL));
    CHECK(!LLVMRunPasses(e.module, ek_llvm_passes, machine, options));

    LLVMMemoryBufferRef object = ek_llvm_emit(machine, e.module, LLVMObjectFile, fault);

    CHECK_TEXT(fault, "");
    ek_arena_release(e.arena);
    LLVMContextDispose(e.llvm);
    LLVMDisposeTargetData(layout);
    LLVMDisposePassBuilderOptions(options);
    LLVMDisposeTargetMachine(machine);
    return object;
}

static void run_map(map_kernel *map, lane_shape shape)
{
    LLVMMemoryBufferRef object = compile_map(map, shape);
    void (*function)(const void *, int64_t, int64_t);
    LLVMOrcExecutorAddress address;
    LLVMOrcLLJITRef jit;

    CHECK(!LLVMOrcCreateLLJIT(&jit, NULL));
    CHECK(!LLVMOrcLLJITAddObjectFile(jit, LLVMOrcLLJITGetMainJITDylib(jit), object));
    CHECK(!LLVMOrcLLJITLookup(jit, &address, EK_UNNAMED_FUNCTION));
    memcpy((void *)&function, &address, sizeof function);
    function((const void *)map->data.items, 0, 1);
    CHECK(!LLVMOrcDisposeLLJIT(jit));
}

#endif
