/* Runs a stage's generator, and finds the function among those made already by its hash. */
#include <inttypes.h>
#include <llvm-c/Analysis.h>
#include <llvm-c/BitWriter.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "backend/codegen/machine.h"
#include "backend/compile/unit.h"
#include "backend/generators/outside.h"

/* Of each name in a symbol. */
enum { NAME_LENGTH = 32 };

static const struct {
    const ek_solver *solver;
    ek_generator *generate;
} generators[] = {
#define EK_SOLVER(name) {&ek_solver_##name, ek_generate_##name},
#include "passes/solvers/solvers.def"
#undef EK_SOLVER
};

static ek_generator *generator_of(const ek_solver *solver)
{
    for (size_t i = 0; i < EK_COUNT(generators); i++)
        if (generators[i].solver == solver)
            return generators[i].generate;
    return solver->outside ? ek_generate_outside : NULL;
}

static void hash_into(char *digits, const void *data, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(data, size);

    (void)snprintf(digits, EK_KEY_DIGITS + 1, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

/* Keeps ASCII letters and digits, and ends each run of them with one underscore. */
static void put_name(ek_text *symbol, const char *name)
{
    size_t limit = symbol->length + NAME_LENGTH;

    for (const char *at = name;; at++) {
        bool plain = (*at >= '0' && *at <= '9') || ((*at | ' ') >= 'a' && (*at | ' ') <= 'z');

        if (plain && symbol->length < limit)
            ek_text_append(symbol, at, 1);
        else if (symbol->bytes[symbol->length - 1] != '_')
            ek_text_put(symbol, "_");
        if (!*at)
            return;
    }
}

/*
 * ek_GRAPH_KERNEL_HASH. The hash tells apart what the names do not, once they are made safe. Unlike
 * a position, it survives edits elsewhere in the graph, and so the cached object does too.
 */
static const char *make_symbol(ek_compilation *c, const ek_step *step, int stage,
                               const char *code_hash)
{
    const char *stage_name = step->solution.stages[stage].name;
    uint64_t hash = ek_hash_mix(ek_hash_string(c->graph->name), ek_hash_string(code_hash));
    ek_text stem = {.arena = c->arena};
    const char *symbol;

    ek_text_put(&stem, "ek_");
    put_name(&stem, c->graph->name);
    put_name(&stem, step->kernel->name);
    put_name(&stem, stage_name ? stage_name : "");
    do
        symbol = ek_arena_format(&c->graph->m->arena, "%s%08" PRIx32, ek_text_get(&stem),
                                 (uint32_t)hash++);
    while (ek_names_find(&c->symbols, symbol));
    ek_names_put(c->arena, &c->symbols, symbol, symbol);
    return symbol;
}

static void set_key(const ek_compilation *c, ek_unit *unit, const char *code_hash)
{
    const ek_target *t = c->target;
    unsigned llvm[3];

    LLVMGetVersion(&llvm[0], &llvm[1], &llvm[2]);

    const char *recipe = ek_arena_format(
        c->arena, "%s\n%u.%u.%u\n%s\n%s\n%s\n%s\n%d\n%s\n%s", ek_version_get(), llvm[0], llvm[1],
        llvm[2], t->triple, t->processor, t->features, ek_llvm_passes, c->options->for_simulator,
        unit->function.symbol, code_hash);

    hash_into(unit->key, recipe, strlen(recipe));
}

static ek_unit *intern_unit(ek_compilation *c, const ek_step *step, int stage, ek_bytes bitcode)
{
    char code_hash[EK_KEY_DIGITS + 1];

    hash_into(code_hash, bitcode.data, bitcode.size);

    ek_unit *unit = ek_names_find(&c->units, code_hash);

    if (unit)
        return unit;
    unit = EK_NEW(c->arena, ek_unit, 1);
    unit->kernel = step ? step->kernel : NULL;
    unit->function.symbol = step ? make_symbol(c, step, stage, code_hash) : "";
    unit->function.bitcode =
        (ek_bytes){ek_arena_copy(&c->graph->m->arena, bitcode.data, bitcode.size, 1), bitcode.size};
    set_key(c, unit, code_hash);
    ek_names_put(c->arena, &c->units, ek_arena_string(c->arena, code_hash, EK_KEY_DIGITS), unit);
    return unit;
}

static ek_status emit_stage(ek_compilation *c, ek_emitter *e, const ek_step *step, int stage)
{
    const ek_solver *solver = step->solution.solver;
    ek_generator *generate = generator_of(solver);
    ek_loc loc = step->kernel->anchor->loc;
    char *report = NULL;

    if (!generate)
        return ek_fail(c->cx, EK_INTERNAL, loc, "solver '%s' has no kernel generator", solver->id);
    e->kernel = step->kernel;
    e->solution = &step->solution;
    e->stage = stage;
    ek_emit_function(e, generate);
    if (!c->options->passes.verify_each && !solver->outside)
        return EK_OK;

    bool broken = LLVMVerifyModule(e->module, LLVMReturnStatusAction, &report);

    ek_arena_defer(e->arena, ek_llvm_message_release, report);
    if (broken)
        return ek_fail(c->cx, EK_INTERNAL, loc, "solver '%s' made invalid LLVM IR for '%s': %s",
                       solver->id, step->kernel->name, report);
    return EK_OK;
}

ek_status ek_unit_generate(ek_compilation *c, const ek_step *step, int stage, ek_unit **unit)
{
    ek_emitter e = {.cx = c->cx, .m = c->graph->m, .target = c->target};

    e.arena = ek_arena_child(c->arena);
    e.llvm = ek_llvm_context_create(EK_NEW(e.arena, char, EK_FAULT_LENGTH));
    ek_arena_defer(e.arena, ek_llvm_context_release, e.llvm);
    e.module = ek_llvm_module_create(e.llvm, c->target, c->layout);
    if (step)
        EK_TRY(emit_stage(c, &e, step, stage));

    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(e.module);

    ek_arena_defer(e.arena, ek_llvm_buffer_release, bitcode);
    *unit = intern_unit(c, step, stage, ek_llvm_bytes(bitcode));
    ek_arena_release(e.arena);
    return EK_OK;
}
