/* einkorn explain */
#include <inttypes.h>
#include <string.h>

#include "command.h"

static void print_origin(ek_cli *cli, json_t *record, const ek_kernel_info *kernel)
{
    ek_cli_put(record, "lines", ek_cli_lines(kernel->lines));
    EK_CLI_EACH (line, kernel->lines)
        ek_cli_say(cli, "  %-10s%s:%d: %s\n", line == kernel->lines ? "source" : "", (*line)->file,
                   (*line)->line, (*line)->text);

    ek_cli_put(record, "fused", ek_cli_texts(kernel->fused));
    ek_cli_say(cli, "  fused     ");
    EK_CLI_EACH (name, kernel->fused)
        ek_cli_say(cli, "%s%s", *name, name[1] ? ", " : "\n");
}

static void print_choice(ek_cli *cli, json_t *record, const ek_kernel_info *kernel)
{
    ek_cli_put(record, "solver", ek_cli_text(kernel->answer->solver));
    ek_cli_say(cli, "  solver    %s", kernel->answer->solver);

    json_t *params = ek_cli_put(record, "params", json_object());
    EK_CLI_EACH (param, kernel->answer->params) {
        ek_cli_put(params, (*param)->name, json_integer((*param)->value));
        ek_cli_say(cli, " %s=%" PRId64, (*param)->name, (*param)->value);
    }

    ek_cli_put(record, "source", ek_cli_text(kernel->source));
    ek_cli_put(record, "problem", ek_cli_text(kernel->problem));
    ek_cli_put(record, "pin", ek_cli_text(kernel->answer->pin));
    ek_cli_put(record, "estimated_us", ek_cli_real(kernel->answer->estimated_us));
    ek_cli_put(record, "bound", ek_cli_text(kernel->answer->bound));
    ek_cli_say(cli, ", from the %s\n  pin       %s\n  estimate  %.1f us, bound by %s\n",
               kernel->source, kernel->answer->pin, kernel->answer->estimated_us,
               kernel->answer->bound);
}

static void print_resources(ek_cli *cli, json_t *record, const ek_kernel_info *kernel, bool on_gpu)
{
    EK_CLI_EACH (launch, kernel->launches)
        ek_cli_say(cli, "  %-10s%s\n", launch == kernel->launches ? "launch" : "", *launch);

    ek_cli_put(record, "workspace_bytes", json_integer(kernel->answer->workspace_bytes));
    if (kernel->answer->workspace_bytes)
        ek_cli_say(cli, "  workspace %s\n", ek_cli_bytes(kernel->answer->workspace_bytes).text);
    if (!on_gpu)
        return;
    ek_cli_put(record, "stream", json_integer(kernel->stream));
    if (kernel->stream)
        ek_cli_say(cli, "  stream    %d\n", kernel->stream);
    ek_cli_put(record, "vgprs", json_integer(kernel->vgprs));
    ek_cli_put(record, "sgprs", json_integer(kernel->sgprs));
    ek_cli_put(record, "lds_bytes", json_integer(kernel->lds_bytes));
    ek_cli_put(record, "scratch_bytes", json_integer(kernel->scratch_bytes));
    ek_cli_say(cli, "  resources ");
    /* PTX has no count, since the driver allocates its registers. */
    if (kernel->sgprs || kernel->vgprs)
        ek_cli_say(cli, "%d VGPRs, %d SGPRs, ", kernel->vgprs, kernel->sgprs);
    ek_cli_say(cli, "%s of LDS, %s of scratch\n", ek_cli_bytes(kernel->lds_bytes).text,
               ek_cli_bytes(kernel->scratch_bytes).text);
}

static void print_counts(ek_cli *cli, json_t *record, const ek_counts *counts)
{
    json_t *object = ek_cli_put(record, "counters", json_object());
    int64_t fetched = (int64_t)counts->global_bytes_fetched;
    int64_t wasted = (int64_t)counts->global_bytes_wasted;

    ek_cli_put(object, "matrix_instructions", json_integer((int64_t)counts->matrix_instructions));
    ek_cli_put(object, "lds_instructions", json_integer((int64_t)counts->lds_instructions));
    ek_cli_put(object, "lds_conflicts", json_integer((int64_t)counts->lds_conflicts));
    ek_cli_put(object, "global_bytes_fetched", json_integer(fetched));
    ek_cli_put(object, "global_bytes_wasted", json_integer(wasted));
    ek_cli_say(cli, "  simulated %" PRIu64 " matrix instructions\n", counts->matrix_instructions);
    ek_cli_say(
        cli, "            %" PRIu64 " LDS instructions lose %" PRIu64 " cycles to bank conflicts\n",
        counts->lds_instructions, counts->lds_conflicts);
    ek_cli_say(cli, "            global loads fetch %s and waste %s\n", ek_cli_bytes(fetched).text,
               ek_cli_bytes(wasted).text);
}

static void print_row(ek_cli *cli, const ek_answer *row, const char *verdict)
{
    ek_cli_say(cli, "  %-15s%10.1f us%12s  %-9s%s\n", row->solver, row->estimated_us,
               ek_cli_bytes(row->workspace_bytes).text, row->bound, verdict);
}

/* The winner, then each solver's best by estimate. */
static void print_applicable(ek_cli *cli, json_t *record, const ek_kernel_info *kernel)
{
    json_t *list = ek_cli_put(record, "applicable", json_array());

    ek_cli_say(cli, "\n  %-15s%13s%12s  %-9s%s\n", "solver", "estimate", "workspace", "bound",
               "pin, or why not");
    print_row(cli, kernel->answer, "chosen");
    EK_CLI_EACH (row, kernel->applicable) {
        json_t *entry = ek_cli_append(list, json_object());

        ek_cli_put(entry, "solver", ek_cli_text((*row)->solver));
        ek_cli_put(entry, "pin", ek_cli_text((*row)->pin));
        ek_cli_put(entry, "estimated_us", ek_cli_real((*row)->estimated_us));
        ek_cli_put(entry, "bound", ek_cli_text((*row)->bound));
        ek_cli_put(entry, "workspace_bytes", json_integer((*row)->workspace_bytes));
        if (strcmp((*row)->pin, kernel->answer->pin) != 0)
            print_row(cli, *row, (*row)->pin);
    }
}

/* A solver's first rejection tells of its best offer; any others tell of plans that spilled. */
static bool has_row(const ek_kernel_info *kernel, const ek_answer *const *loser)
{
    bool listed = false;

    EK_CLI_EACH (row, kernel->applicable)
        listed |= strcmp((*row)->solver, (*loser)->solver) == 0;
    for (const ek_answer *const *earlier = kernel->rejected; earlier < loser; earlier++)
        listed &= strcmp((*earlier)->solver, (*loser)->solver) != 0;
    return listed && strcmp((*loser)->solver, kernel->answer->solver) != 0;
}

static void print_losers(ek_cli *cli, json_t *record, const ek_kernel_info *kernel)
{
    json_t *rejected = ek_cli_put(record, "rejected", json_array());

    EK_CLI_EACH (loser, kernel->rejected) {
        json_t *entry = ek_cli_append(rejected, json_object());

        ek_cli_put(entry, "solver", ek_cli_text((*loser)->solver));
        ek_cli_put(entry, "reason", ek_cli_text((*loser)->refusal));
        if (!has_row(kernel, loser))
            ek_cli_say(cli, "  %-15s%13s%12s  %-9s%s\n", (*loser)->solver, "-", "-", "-",
                       (*loser)->refusal);
    }
}

/* `counts` is NULL, or has an entry for each kernel. */
static json_t *print_graph(ek_cli *cli, const ek_graph *graph, const ek_explanation *explanation,
                           const ek_counts *const *counts)
{
    double total_us = 0;
    size_t count = 0;

    for (; explanation->kernels[count]; count++)
        total_us += explanation->kernels[count]->answer->estimated_us;

    json_t *record = ek_cli_add_record(cli, graph);
    ek_cli_put(record, "target", ek_cli_text(explanation->target));
    ek_cli_put(record, "workspace_bytes", json_integer(explanation->workspace_bytes));
    ek_cli_say(cli, "%s%s on %s: %zu kernel%s, an estimated %.1f us, %s of workspace\n",
               json_array_size(cli->records) > 1 ? "\n" : "", ek_graph_get_name(graph),
               explanation->target, count, ek_cli_plural(count), total_us,
               ek_cli_bytes(explanation->workspace_bytes).text);

    json_t *kernels = ek_cli_put(record, "kernels", json_array());
    for (size_t i = 0; i < count; i++) {
        const ek_kernel_info *kernel = explanation->kernels[i];
        json_t *entry = ek_cli_append(kernels, json_object());

        ek_cli_put(entry, "name", ek_cli_text(kernel->name));
        ek_cli_say(cli, "\nkernel %s\n", kernel->name);
        print_origin(cli, entry, kernel);
        print_choice(cli, entry, kernel);
        print_resources(cli, entry, kernel, explanation->on_gpu);
        if (counts)
            print_counts(cli, entry, counts[i]);
        print_applicable(cli, entry, kernel);
        print_losers(cli, entry, kernel);
    }
    return record;
}

static ek_status print_counted_graph(ek_cli *cli, ek_graph *graph,
                                     const ek_explanation *explanation, ek_runner *runner)
{
    const ek_signature *signature;
    const ek_counts *const *counts;

    EK_CLI_TRY(ek_graph_get_signature(graph, &signature));
    EK_CLI_TRY(ek_runner_run(runner));
    EK_CLI_TRY(ek_runner_count(runner, &counts));
    return ek_cli_put_dims(cli, print_graph(cli, graph, explanation, counts), signature, runner,
                           "the simulated run");
}

static ek_status explain_graph(ek_cli *cli, ek_program *program, ek_graph *graph)
{
    const ek_explanation *explanation;
    ek_runner *runner;

    EK_CLI_TRY(ek_program_explain(program, graph, &explanation));
    if (!ek_cli_get(cli, EK_OPTION_COUNTERS)) {
        print_graph(cli, graph, explanation, NULL);
        return EK_OK;
    }
    if (!explanation->on_gpu)
        return ek_cli_fail(cli, EK_MISUSE, "--counters simulates a GPU, but the target is %s",
                           explanation->target);
    EK_CLI_TRY(ek_options_set(cli->options, "device", "sim"));
    EK_CLI_TRY(ek_options_set(cli->options, "random", "true"));
    EK_CLI_TRY(ek_runner_create(graph, cli->options, &runner));

    ek_status status = print_counted_graph(cli, graph, explanation, runner);
    ek_runner_destroy(runner);
    return status;
}

static ek_status write_page(const void *bytes, size_t size, void *user)
{
    ek_cli *cli = user;
    const char *path = ek_cli_get(cli, EK_OPTION_OUTPUT);

    if (path && strcmp(path, "-") != 0)
        return ek_file_save(cli->cx, path, bytes, size);
    ek_cli_progress_hide(cli);
    return ek_cli_write_stream(bytes, size, stdout);
}

static ek_status prepare(ek_cli *cli)
{
    if (!ek_cli_get(cli, EK_OPTION_HTML))
        return ek_cli_get(cli, EK_OPTION_OUTPUT)
                   ? ek_cli_fail(cli, EK_MISUSE, "-o names the page that --html writes")
                   : EK_OK;
    if (ek_cli_get(cli, EK_OPTION_JSON) || ek_cli_get(cli, EK_OPTION_COUNTERS))
        return ek_cli_fail(cli, EK_MISUSE, "--html goes with neither --json nor --counters");
    if (cli->operands[1])
        return ek_cli_fail(cli, EK_MISUSE, "--html makes a page of one file");
    EK_CLI_TRY(ek_options_set(cli->options, "emit", "llvm"));
    return ek_options_set(cli->options, "emit", "asm");
}

static ek_status explain(ek_cli *cli, ek_module *module)
{
    ek_status status = EK_OK;
    ek_program *program;

    EK_CLI_TRY(ek_program_create(module, cli->options, &program));
    if (ek_cli_get(cli, EK_OPTION_HTML))
        status = ek_program_write_html(program, write_page, cli);
    else
        for (size_t i = 0; status == EK_OK && ek_module_get_graph(module, i); i++)
            status = explain_graph(cli, program, ek_module_get_graph(module, i));
    ek_program_destroy(program);
    return status;
}

const ek_cli_command ek_cli_explain = {
    .name = "explain",
    .bit = EK_EXPLAIN,
    .operands = EK_MANY_FILES,
    .usage = "FILE...",
    .summary = "Say what each kernel is, which solver made it, and why",
    .example = "einkorn explain model.ein --target gfx942 -D B=8",
    .prepare = prepare,
    .run = explain,
};
