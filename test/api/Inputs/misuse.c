/* Makes each call in a process of its own. misuse.py includes this, and defines make_calls(). */
#include <einkorn/emitter.h>
#include <einkorn/llvm.h>
#include <llvm-c/Core.h>
#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

#include "embedder.h"

typedef struct handles {
    ek_context *context;
    ek_options *options;
    ek_module *module;
    ek_graph *graph;
    ek_tensor *tensor;
    ek_program *program;
    ek_runner *runner;
    const ek_size *size;
    const ek_type *type;
    const ek_node *node;
    const ek_attr *attr;
    const ek_expr *expr;
    ek_editor *editor;
    const ek_job *job;
    ek_trace *trace;
    ek_resolver *resolver;
    ek_summary *summary;
    ek_emitter *emitter;
    LLVMValueRef position;
    LLVMModuleRef llvm;
} handles;

typedef enum expectation {
    SURVIVED,         /* any status, but a failure has a message */
    REFUSED,          /* EK_MISUSE, with a message */
    REFUSED_SILENTLY, /* EK_MISUSE: there is no context to tell */
} expectation;

enum { SECONDS = 20 };

// NOLINTBEGIN(misc-use-internal-linkage): only make_calls() uses these
static handles own, foreign;
_Alignas(16) char zeros[4096]; /* any output, and any empty list */
static int call_count, fault_count;

long do_nothing(void)
{
    return 0;
}

bool is_expected(expectation expected, ek_status status)
{
    if (expected == SURVIVED)
        return status == EK_OK || messages[0];
    return status == EK_MISUSE && (expected == REFUSED_SILENTLY || messages[0]);
}

void await(pid_t child, const char *call)
{
    int outcome;

    CHECK(child > 0 && waitpid(child, &outcome, 0) == child);
    call_count++;
    if (outcome != 0) {
        fprintf(stderr, "%s: %s\n", call,
                WIFSIGNALED(outcome) ? strsignal(WTERMSIG(outcome))
                                     : "the wrong status, or no message");
        fault_count++;
    }
}

// NOLINTEND(misc-use-internal-linkage)

#define TRY(place, expected, ...)                         \
    if (strcmp(#place, here) == 0) {                      \
        pid_t child = fork();                             \
        if (child == 0) {                                 \
            messages[0] = '\0';                           \
            alarm(SECONDS);                               \
            _exit(!is_expected(expected, (__VA_ARGS__))); \
        }                                                 \
        await(child, #__VA_ARGS__);                       \
    }

/* Those whose TRY() names this place. */
void make_calls(const char *here);

static bool format(const ek_node *node, ek_summary *summary, void *user)
{
    (void)user;
    if (!own.summary && ek_node_get_input(node, 0)) {
        own.summary = summary;
        make_calls("summary");
    }
    return false;
}

static const char *plan(const ek_job_info *job, const int64_t *params, ek_proposal *proposal,
                        void *user)
{
    (void)job, (void)params, (void)user;
    proposal->estimated_us = 0;
    return NULL;
}

static ek_status emit(ek_emitter *emitter, const ek_job_info *job, const int64_t *params,
                      void *user)
{
    (void)job, (void)params, (void)user;
    if (!own.emitter) {
        own.emitter = emitter;
        own.position = ek_emitter_worker(emitter);
        make_calls("emitter");
    }
    return EK_OK;
}

static void make_editor(handles *h)
{
    CHECK(ek_editor_create(h->graph, &h->editor) == EK_OK);
    h->node = ek_graph_get_input(ek_editor_get_graph(h->editor), 0);
    h->type = ek_node_get_type(h->node);
    h->size = ek_type_get_extent(h->type, 0);
    h->expr = ek_editor_whole(h->editor, h->node);
    h->attr = ek_editor_string_attr(h->editor, "x", "x");
    CHECK(h->attr);
}

static handles make_handles(void)
{
    handles h = {.context = make_context(),
                 .llvm = LLVMModuleCreateWithNameInContext("", LLVMContextCreate())};
    const ek_plan_info *info;

    h.options = OPTIONS(h.context, "threads", "1", "random", "true");
    h.module = parse(h.context, "export graph g(x: f32[2, 2]) -> (y) { y = matmul(x, x); }");
    h.graph = ek_module_get_graph(h.module, 0);
    CHECK(ek_tensor_create(h.context, EK_F32, 2, (int64_t[]){2, 2}, NULL, &h.tensor) == EK_OK);
    CHECK(ek_program_create(h.module, h.options, &h.program) == EK_OK);
    CHECK(ek_runner_create(h.graph, h.options, &h.runner) == EK_OK && !ek_runner_run(h.runner));
    CHECK(ek_program_get_plan(h.program, h.graph, &info) == EK_OK);
    h.job = info->steps[0]->job;
    CHECK(ek_graph_create_trace(h.graph, h.options, &h.trace) == EK_OK);
    CHECK(ek_trace_create_resolver(h.trace, EK_ALL_EDGES, &h.resolver) == EK_OK);
    make_editor(&h);
    return h;
}

int main(void)
{
    ek_solver_definition solver = {sizeof solver, "probe", NULL, plan, emit, NULL};
    ek_program *program;

    own = make_handles();
    foreign = make_handles();
    make_calls("main");

    CHECK(ek_context_register_formatter(own.context, format, NULL) == EK_OK);
    CHECK(ek_context_register_solver(own.context, &solver) == EK_OK);
    text_of(own.graph);
    CHECK(ek_program_create(own.module, own.options, &program) == EK_OK);
    ek_program_destroy(program);
    printf("%d calls\n", call_count);
    return fault_count != 0;
}
