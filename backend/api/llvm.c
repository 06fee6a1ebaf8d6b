/* The public calls that put a program into the caller's LLVM module. */
#include <einkorn/llvm.h>

#include "backend/api/program.h"
#include "backend/host/constants.h"
#include "backend/llvm/part.h"
#include "passes/api/handle.h"
#include "passes/api/linkage.h"
#include "passes/api/supply.h"

static ek_status pack_weights(ek_program *p)
{
    ek_arena *scratch = &p->m->cx->scratch;
    size_t size = (size_t)p->constants.bytes, blocks = ek_program_count_weight_blocks(p);
    ek_options *options;
    ek_supply supply;

    if (p->packed.data)
        return EK_OK;
    if (blocks > 1 && p->options->link.rank >= blocks)
        return EK_REFUSE(p->m->cx, "RANKS is %zu, so the weights have no shards for rank %zu",
                         blocks, p->options->link.rank);
    EK_TRY(ek_options_copy(scratch, p->options, &options));
    EK_TRY(ek_supply_open(p->graphs.items, p->graphs.count, options, &supply));

    ek_evaluation weights = ek_supply_evaluation(&supply, NULL);
    char *block = EK_NEW(p->arena, char, size + EK_BLOCK_ALIGNMENT);

    block += -(uintptr_t)block % EK_BLOCK_ALIGNMENT;
    EK_TRY(ek_constants_fill(p->m, &p->constants, &weights, block));
    p->packed = (ek_bytes){block, size};
    return EK_OK;
}

static ek_status get_weights(ek_program *p, const void **bytes, size_t *size)
{
    EK_NEED(p->m->cx, bytes);
    EK_NEED(p->m->cx, size);
    EK_TRY(pack_weights(p));
    *bytes = p->packed.data;
    *size = p->packed.size;
    return EK_OK;
}

ek_status ek_program_get_weights(ek_program *program, const void **bytes, size_t *size)
{
    EK_ENTRY(program, program->m->cx, get_weights(program, bytes, size));
}

static ek_status start_part(const ek_program *p, const ek_graph *graph, LLVMModuleRef module,
                            ek_part *part)
{
    ek_context *cx = p->m->cx;
    size_t at;

    EK_TRY(ek_program_find_graph(p, graph, &at));
    EK_NEED(cx, module);
    *part = (ek_part){.arena = &cx->scratch,
                      .code = p->codes.items[at],
                      .dims = ek_graph_dims(&cx->scratch, p->graphs.items[at]),
                      .destination = module};
    return ek_need_shared_llvm(cx);
}

static ek_status add_kernels(ek_program *p, const ek_graph *graph, LLVMModuleRef module)
{
    ek_part part;

    EK_TRY(start_part(p, graph, module, &part));
    return ek_llvm_add_kernels(&part);
}

ek_status ek_program_add_kernels(ek_program *program, const ek_graph *graph, LLVMModuleRef module)
{
    EK_ENTRY(program, program->m->cx, add_kernels(program, graph, module));
}

static ek_status add_function(ek_program *p, const ek_graph *graph, LLVMModuleRef module,
                              const char *name)
{
    ek_part part;

    EK_TRY(start_part(p, graph, module, &part));
    EK_NEED(p->m->cx, name);
    if (!*name)
        return EK_REFUSE(p->m->cx, "the function's name is empty");
    EK_TRY(pack_weights(p));
    return ek_llvm_add_function(&part, name, p->packed, (int)p->options->threads);
}

ek_status ek_program_add_function(ek_program *program, const ek_graph *graph, LLVMModuleRef module,
                                  const char *name)
{
    EK_ENTRY(program, program->m->cx, add_function(program, graph, module, name));
}
