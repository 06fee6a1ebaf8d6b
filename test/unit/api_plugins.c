// RUN: test-api_plugins %t
// RUN: FileCheck %s < %t/twice.sm_90.ptx
/* Definitions and callbacks that are wrong: each gives a status and a message, and no more. */
#include <einkorn/emitter.h>
#include <llvm-c/Core.h>
#include <math.h>

#include "embedder.h"

/* The callbacks misbehave in the way that this names, and else do their job. */
static const char *fault = "";

static bool is(const char *name)
{
    return strcmp(fault, name) == 0;
}

static const ek_type *shape(ek_editor *e, const ek_node *node, void *user)
{
    const ek_node *x = ek_node_get_input(node, 0);
    const ek_type *type = ek_node_get_type(x);

    (void)user;
    if (is("rule adds"))
        ek_editor_add_map(e, NULL, ek_editor_whole(e, x));
    return is("no type") ? NULL : is("scalar type") ? ek_type_get_element(type) : type;
}

/* The first `count` elements of each row, and then zeros. */
static const ek_node *expand(ek_editor *e, const ek_node *node, void *user)
{
    const ek_node *x = ek_node_get_input(node, 0);
    const ek_expr *count = ek_attr_get_scalar(ek_node_get_attr(node, "count"));
    const ek_expr *i = ek_editor_index(e, "i", ek_type_get_extent(ek_node_get_type(x), 0));
    const ek_expr *j = ek_editor_index(e, "j", ek_editor_to_size(e, count));
    const ek_expr *at[] = {i, j};
    const ek_node *part =
        ek_editor_add_statement(e, "part", at, 2, ek_editor_read(e, x, at, 2, NULL));

    (void)user;
    if (is("no node") || is("wrong type") || is("itself"))
        return is("no node") ? NULL : is("itself") ? node : part;
    if (is("recursion"))
        return ek_editor_add_op(e, NULL, "head", &x, 1, NULL, 0);
    if (is("expansion replaces"))
        ek_editor_replace(e, part, part);
    at[1] = ek_editor_index(e, "j", ek_type_get_extent(ek_node_get_type(x), 1));
    return ek_editor_add_statement(e, NULL, at, 2,
                                   ek_editor_read(e, part, at, 2, ek_editor_real(e, EK_F32, 0)));
}

static ek_status run(ek_editor *e, void *user)
{
    const ek_node *y = ek_graph_get_result(ek_editor_get_graph(e), 0);
    const ek_size *size = ek_type_get_extent(ek_node_get_type(y), 0);

    (void)user;
    ek_editor_destroy(e);
    if (is("cycle"))
        ek_editor_replace(e, y, ek_editor_add_map(e, "later", ek_editor_whole(e, y)));
    if (is("pass commits"))
        ek_editor_commit(e);
    if (is("pass adds a result"))
        ek_editor_add_result(e, "extra", y);
    if (is("pass adds a weight"))
        ek_editor_add_weight(e, "w", ek_node_get_type(y));
    if (is("pass adds a dim") && !ek_dim_size_get(ek_editor_get_context(e), "K", 1, 2, &size))
        ek_editor_size(e, size);
    if (is("pass requires"))
        ek_editor_require(e, ek_editor_apply(e, "<", ek_editor_size(e, size),
                                             ek_editor_integer(e, EK_I64, 9), NULL));
    if (is("pass refuses"))
        ek_editor_move(e, y), ek_editor_fail(e, "no %s", "thanks");
    return is("silence") ? EK_INVALID : EK_OK;
}

static const char *plan(const ek_job_info *job, const int64_t *params, ek_proposal *proposal,
                        void *user)
{
    (void)user;
    CHECK((params[0] == 1 || params[0] == 3) && (params[1] == -2 || params[1] == 5));
    proposal->estimated_us = is("no estimate") ? NAN : (double)(params[0] + 5 - params[1]);
    proposal->block = is("wide block") ? 2048 : 32;
    proposal->groups = is("no groups") ? NULL : number(job->context, 2);
    if (is("strange dim"))
        ek_dim_size_get(job->context, "STRANGE", 1, 2, &proposal->groups);
    return NULL;
}

static void call(LLVMBuilderRef b, const char *name, LLVMTypeRef result)
{
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(b)));
    LLVMTypeRef type = LLVMFunctionType(result, NULL, 0, false);

    LLVMBuildCall2(b, type, LLVMAddFunction(module, name, type), NULL, 0, "");
}

/* Reads a table through a function, both of which the module defines. */
static void use_helper(LLVMBuilderRef b, LLVMTypeRef i32, bool defines_table)
{
    LLVMBasicBlockRef here = LLVMGetInsertBlock(b);
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(here));
    LLVMValueRef table = LLVMAddGlobal(module, i32, "table");

    if (defines_table)
        LLVMSetInitializer(table, LLVMConstInt(i32, 7, false));
    LLVMSetGlobalConstant(table, true);
    call(b, "helper", LLVMVoidTypeInContext(LLVMGetTypeContext(i32)));
    LLVMPositionBuilderAtEnd(
        b, LLVMAppendBasicBlockInContext(LLVMGetTypeContext(i32),
                                         LLVMGetNamedFunction(module, "helper"), ""));
    LLVMSetVolatile(LLVMBuildLoad2(b, i32, table, ""), true);
    LLVMBuildRetVoid(b);
    LLVMPositionBuilderAtEnd(b, here);
}

static void misbehave(ek_emitter *e, LLVMBuilderRef b, LLVMValueRef row)
{
    LLVMTypeRef i32 = LLVMInt32TypeInContext(LLVMGetTypeContext(LLVMTypeOf(row)));

    if (is("invalid IR"))
        LLVMBuildAdd(b, row, LLVMConstNull(i32), "");
    if (is("narrow position"))
        ek_emitter_row(e, LLVMConstNull(i32));
    if (is("no contraction"))
        ek_emitter_lhs(e, row, row, row);
    if (is("library call"))
        call(b, "rand", i32);
    if (is("other intrinsic"))
        call(b, "llvm.nvvm.read.ptx.sreg.tid.x", i32);
    if (is("helper") || is("library variable"))
        use_helper(b, i32, is("helper"));
    if (is("bad assembly")) {
        LLVMTypeRef type = LLVMFunctionType(i32, NULL, 0, false);
        LLVMValueRef code = LLVMGetInlineAsm(type, "", 0, "={nowhere}", 10, true, false,
                                             LLVMInlineAsmDialectATT, false);

        LLVMBuildCall2(b, type, code, NULL, 0, "");
    }
    if (is("returns"))
        LLVMBuildRetVoid(b);
}

/* for (row = worker; row < rows; row += workers) */
static ek_status emit(ek_emitter *e, const ek_job_info *job, const int64_t *params, void *user)
{
    LLVMBuilderRef b = ek_emitter_get_builder(e);
    LLVMValueRef first = ek_emitter_worker(e), step = ek_emitter_workers(e);
    LLVMValueRef rows = ek_emitter_size(e, job->rows);
    LLVMBasicBlockRef entry = LLVMGetInsertBlock(b), blocks[3];

    (void)params, (void)user;
    for (int i = 0; i < 3; i++)
        blocks[i] = LLVMAppendBasicBlockInContext(LLVMGetTypeContext(LLVMTypeOf(rows)),
                                                  LLVMGetBasicBlockParent(entry), "");
    LLVMBuildBr(b, blocks[0]);
    LLVMPositionBuilderAtEnd(b, blocks[0]);

    LLVMValueRef row = LLVMBuildPhi(b, LLVMTypeOf(rows), "");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, row, rows, ""), blocks[1], blocks[2]);
    LLVMPositionBuilderAtEnd(b, blocks[1]);
    ek_emitter_row(e, row);
    LLVMAddIncoming(row, (LLVMValueRef[]){first, LLVMBuildAdd(b, row, step, "")},
                    (LLVMBasicBlockRef[]){entry, LLVMGetInsertBlock(b)}, 2);
    LLVMBuildBr(b, blocks[0]);
    LLVMPositionBuilderAtEnd(b, blocks[2]);
    misbehave(e, b, row);
    return is("emitter gives up") ? EK_IO : EK_OK;
}

static bool format(const ek_node *node, ek_summary *summary, void *user)
{
    (void)user;
    ek_summary_add_comment(summary, "two\nlines");
    return strcmp(ek_node_get_op(node), "head") == 0 &&
           ek_summary_add_input(summary, "of", is("no such input")) == EK_OK;
}

static const ek_op_definition op = {
    sizeof op, "head", 1, 1, (const char *const[]){"count: dim = 2", NULL}, shape, expand, NULL};
static const ek_pass_definition pass = {sizeof pass, "meddle", NULL, run, NULL};
static const ek_solver_definition solver = {
    sizeof solver, "plain", (const char *const[]){"a: 3, 1", "b: -2, 5", NULL}, plan, emit, NULL};

static const char source[] = "dim N in 1..=300; dim W in 1..=6;\n"
                             "export graph g(x: f32[N, W]) -> (y) {\n"
                             "  y = head(x, count=3);\n"
                             "}\n";

static ek_status work(ek_context *cx, const char *target)
{
    ek_options *options =
        OPTIONS(cx, "target", target, "solver", "plain", "random", "true", "passes",
                "shapes,meddle,default", "device", target[0] == 'g' ? "sim" : "auto");
    ek_module *module = parse(cx, source);
    ek_runner *runner = NULL;
    ek_status status = ek_module_write(module, "yaml", keep_written, NULL);

    if (status == EK_OK)
        status = ek_runner_create(ek_module_get_graph(module, 0), options, &runner);
    if (status == EK_OK)
        status = ek_runner_verify(runner, NULL);
    ek_runner_destroy(runner);
    ek_module_destroy(module);
    ek_options_destroy(options);
    return status;
}

static void test_callbacks(ek_context *cx)
{
    static const struct {
        const char *fault;
        ek_status status;
        const char *message;
    } cases[] = {
        {"no type", EK_INTERNAL, "3:the shape rule of 'head' failed"},
        {"scalar type", EK_INTERNAL, "needs a tensor type"},
        {"rule adds", EK_INTERNAL, "a shape rule cannot add a node"},
        {"no node", EK_INTERNAL, "3:the expansion of 'head' failed"},
        {"wrong type", EK_INTERNAL, "gives f32[N, W], but its expansion f32[N, 3]"},
        {"itself", EK_INTERNAL, "neither an input of the op"},
        {"recursion", EK_INVALID, "expands to itself"},
        {"expansion replaces", EK_INTERNAL, "an expansion cannot replace"},
        {"cycle", EK_INTERNAL, "the pass 'meddle' broke the IR of 'g'"},
        {"pass commits", EK_INTERNAL, "a pass cannot commit"},
        {"pass adds a result", EK_INTERNAL, "a pass cannot add a result"},
        {"pass adds a weight", EK_INTERNAL, "a pass cannot add a weight"},
        {"pass adds a dim", EK_INTERNAL, "a pass cannot bring in the dim 'K'"},
        {"pass requires", EK_INTERNAL, "needs 'N < 9', which 'g' does not require"},
        {"pass refuses", EK_INVALID, "3:no thanks"},
        {"silence", EK_INTERNAL, "the pass 'meddle' failed"},
        {"no estimate", EK_INTERNAL, "needs an estimate"},
        {"wide block", EK_INTERNAL, "2048 threads"},
        {"no groups", EK_INTERNAL, "failed to plan"},
        {"strange dim", EK_INTERNAL, "does not use the dim 'STRANGE'"},
        {"invalid IR", EK_INTERNAL, "solver 'plain' made invalid LLVM IR"},
        {"narrow position", EK_INTERNAL, "must be an i64"},
        {"no contraction", EK_INTERNAL, "is no contraction"},
        {"library call", EK_INTERNAL, "cannot call 'rand'"},
        {"other intrinsic", EK_INTERNAL, "cannot call 'llvm.nvvm"},
        {"library variable", EK_INTERNAL, "cannot use 'table'"},
        {"bad assembly", EK_INTERNAL, "LLVM cannot compile"},
        {"returns", EK_INTERNAL, "not in an open block"},
        {"emitter gives up", EK_INTERNAL, "the solver 'plain' failed"},
        {"no such input", EK_INTERNAL, "has no input 1"},
    };

    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        fault = cases[i].fault;

        ek_status status = work(cx, "cpu");
        CHECK(was_said(cases[i].message) && status == cases[i].status);
    }
    fault = "";
    CHECK(work(cx, "cpu") == EK_OK && work(cx, "gfx1100") == EK_OK);
}

static void test_effects(ek_context *cx)
{
    ek_module *module = parse(cx, source);
    ek_graph *graph = ek_module_get_graph(module, 0);
    ek_options *options = OPTIONS(cx, "solver", "plain");
    const ek_signature *signature;

    /* What only the expansion needs is a requirement from the start. */
    CHECK(ek_graph_get_signature(graph, &signature) == EK_OK && signature->requirements[0]);
    CHECK(strstr(text_of(graph), "head(x, count=3);  # head(of: x); two\\x0alines\n"));

    /* An expansion can also fail later, where built-in ones cannot. */
    fault = "no node";
    CHECK(ek_graph_run_passes(graph, "lower", NULL) == EK_INTERNAL && was_said("'head' failed"));
    fault = "";

    /* A pass that changes nothing undoes nothing. */
    CHECK(ek_graph_run_passes(graph, "default,meddle", options) == EK_OK);
    CHECK(strstr(text_of(graph), "@plan(\"plain\", a=1, b=5)"));
    ek_options_destroy(options);
    ek_module_destroy(module);
}

/*
 * Each kernel has its own helpers, even in PTX, which no linker joins.
 *
 * CHECK:     .u32 ek_twice_x_{{.*}} = 7;
 * CHECK-NOT: helper
 * CHECK:     .u32 ek_twice_y_{{.*}} = 7;
 */
static void test_helpers(ek_context *cx, const char *folder)
{
    ek_module *module = parse(cx, "export graph twice(a: f32[3], b: f32[5]) -> (x, y) {\n"
                                  "  x = a + 1; y = b * 2;\n"
                                  "}\n");

    fault = "helper";
    for (const char *const *target = (const char *const[]){"cpu", "gfx942", "sm_90", NULL}; *target;
         target++) {
        ek_options *options = OPTIONS(cx, "target", *target, "solver", "plain");
        ek_program *program;
        const char *const *paths;

        CHECK(ek_program_create(module, options, &program) == EK_OK);
        CHECK(ek_program_write(program, folder, &paths) == EK_OK);
        ek_program_destroy(program);
        ek_options_destroy(options);
    }
    ek_module_destroy(module);
}

#define REFUSED(kind, message, ...)                                                  \
    do {                                                                             \
        ek_##kind##_definition d = kind;                                             \
        d.name = "fresh";                                                            \
        __VA_ARGS__;                                                                 \
        CHECK(ek_context_register_##kind(cx, &d) == EK_MISUSE && was_said(message)); \
    } while (0)

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void test_definitions(ek_context *cx)
{
    struct {
        ek_pass_definition known;
        int64_t newer;
    } longer = {{sizeof longer, "longer", NULL, run, NULL}, 1};

    REFUSED(op, "set it to its sizeof", d.size = 0);
    REFUSED(op, "already an op 'head'", d.name = "head");
    REFUSED(op, "already an op 'relu'", d.name = "relu");
    REFUSED(op, "already an op 'map'", d.name = "map");
    REFUSED(op, "is no name", d.name = "two words");
    REFUSED(op, "must not be null", d.expand = NULL);
    REFUSED(op, "from 1 to 0 inputs", d.max_inputs = 0);
    REFUSED(op, "is no attribute", d.attrs = TEXTS("a: tensor"));
    REFUSED(op, "is no attribute", d.attrs = TEXTS("a: int = 0.5"));
    REFUSED(op, "is no attribute", d.attrs = TEXTS("a"));
    REFUSED(op, "'a' twice", d.attrs = TEXTS("a: int", "a: bool = true"));
    REFUSED(pass, "already a pass", d.name = "default");
    REFUSED(pass, "is no name", d.name = "a,b");
    REFUSED(solver, "already a solver", d.name = "generic");
    REFUSED(solver, "is no parameter", d.params = TEXTS("a"));
    REFUSED(solver, "is no parameter", d.params = TEXTS("a: 1,"));
    REFUSED(solver, "'a' twice", d.params = TEXTS("a: 1", "a: 2"));
    REFUSED(solver, "limit of 8",
            d.params = TEXTS("a:1", "b:1", "c:1", "d:1", "e:1", "f:1", "g:1", "h:1", "i:1"));

    CHECK(ek_context_register_pass(cx, &longer.known) == EK_MISUSE && was_said("lacks"));
    longer.newer = 0;
    CHECK(ek_context_register_pass(cx, &longer.known) == EK_OK);
}

int main(int argc, char **argv)
{
    ek_context *cx = make_context(), *other = make_context();
    ek_module *module;

    CHECK(!ek_context_register_op(cx, &op) && !ek_context_register_pass(cx, &pass));
    CHECK(!ek_context_register_solver(cx, &solver));
    CHECK(!ek_context_register_formatter(cx, format, NULL));
    CHECK(ek_module_parse(other, "g.ein", source, strlen(source), NULL, &module) == EK_INVALID);
    CHECK(was_said("'head'"));
    test_definitions(cx);
    test_callbacks(cx);
    test_effects(cx);
    CHECK(argc == 2);
    test_helpers(cx, argv[1]);
    ek_context_destroy(other);
    ek_context_destroy(cx);
    return 0;
}
