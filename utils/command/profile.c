/* einkorn run --profile */
#include <string.h>

#include "command.h"

typedef struct profile {
    ek_cli *cli;
    const ek_timing *const *kernels;
    const ek_peaks *peaks; /* NULL on a GPU */
    ek_timing total;
} profile;

void ek_cli_put_timing(json_t *record, const ek_timing *timing)
{
    ek_cli_put(record, "min_ms", ek_cli_real(timing->min_ms));
    ek_cli_put(record, "median_ms", ek_cli_real(timing->median_ms));
    ek_cli_put(record, "repeats", json_integer((json_int_t)timing->repeats));
    ek_cli_put(record, "flops", ek_cli_real(timing->flops));
    ek_cli_put(record, "bytes", ek_cli_real(timing->bytes));
}

static double billions_a_second(double count, const ek_timing *timing)
{
    return timing->median_ms > 0 ? count / timing->median_ms / 1e6 : 0;
}

static json_t *describe_kernel(const profile *p, const ek_timing *t)
{
    json_t *entry = json_object();

    ek_cli_put(entry, "name", ek_cli_text(t->name));
    ek_cli_put_timing(entry, t);
    ek_cli_put(entry, "solver", ek_cli_text(t->solver));
    ek_cli_put(entry, "pin", ek_cli_text(t->pin));
    ek_cli_put(entry, "lines", ek_cli_lines(t->lines));
    if (p->peaks) {
        ek_cli_put(entry, "of_peak_flops",
                   ek_cli_real(billions_a_second(t->flops, t) / p->peaks->gflops));
        ek_cli_put(entry, "of_peak_bytes",
                   ek_cli_real(billions_a_second(t->bytes, t) / p->peaks->gbytes_per_s));
    }
    return entry;
}

static void print_rate(ek_cli *cli, double rate, double peak)
{
    ek_cli_say(cli, " %8.1f", rate);
    if (peak > 0)
        ek_cli_say(cli, " %4.0f%%", 100 * rate / peak);
    else
        ek_cli_say(cli, " %5s", "-");
}

static void print_row(const profile *p, const ek_timing *t)
{
    ek_cli_say(p->cli, "%9.4f %9.4f %5.1f%%", t->median_ms, t->min_ms,
               p->total.median_ms > 0 ? 100 * t->median_ms / p->total.median_ms : 0);
    print_rate(p->cli, billions_a_second(t->flops, t), p->peaks ? p->peaks->gflops : 0);
    print_rate(p->cli, billions_a_second(t->bytes, t), p->peaks ? p->peaks->gbytes_per_s : 0);
    ek_cli_say(p->cli, "  %-13s  ", t->solver);
}

/* A file is named only where it changes, as in "model.ein:4,9 lib.ein:2". */
static void print_lines(ek_cli *cli, const ek_source_line *const *lines)
{
    EK_CLI_EACH (line, lines) {
        const char *file = (*line)->file, *slash = strrchr(file, '/');

        if (line > lines && strcmp(file, line[-1]->file) == 0)
            ek_cli_say(cli, ",%d", (*line)->line);
        else
            ek_cli_say(cli, "  %s:%d", slash ? slash + 1 : file, (*line)->line);
    }
    ek_cli_say(cli, "\n");
}

/* Of the kernels with one solver, or with NULL of all. `repeats` counts them. */
static ek_timing add_up(const ek_timing *const *kernels, const char *solver)
{
    ek_timing sum = {.solver = solver ? solver : "all"};

    EK_CLI_EACH (t, kernels) {
        if (solver && strcmp(solver, (*t)->solver) != 0)
            continue;
        sum.repeats++;
        sum.min_ms += (*t)->min_ms;
        sum.median_ms += (*t)->median_ms;
        sum.flops += (*t)->flops;
        sum.bytes += (*t)->bytes;
    }
    return sum;
}

static void print_sum(const profile *p, ek_timing sum)
{
    print_row(p, &sum);
    ek_cli_say(p->cli, "%zu kernel%s\n", sum.repeats, ek_cli_plural(sum.repeats));
}

static void print_table(const profile *p)
{
    json_t *seen = ek_cli_allocated(json_object());

    ek_cli_say(p->cli, "%9s %9s %6s %8s %5s %8s %5s  %-13s  %s\n", "median ms", "min ms", "share",
               "GFLOP/s", "peak", "GB/s", "peak", "solver", "kernel and source");
    EK_CLI_EACH (t, p->kernels) {
        print_row(p, *t);
        ek_cli_say(p->cli, "%s", (*t)->name);
        print_lines(p->cli, (*t)->lines);
    }
    ek_cli_say(p->cli, "\n");
    EK_CLI_EACH (t, p->kernels) {
        if (!json_object_get(seen, (*t)->solver))
            print_sum(p, add_up(p->kernels, (*t)->solver));
        json_object_set_new_nocheck(seen, (*t)->solver, json_true());
    }
    json_decref(seen);
    print_sum(p, p->total);
    if (p->peaks)
        ek_cli_say(p->cli, "\nThe measured peaks are %.0f GFLOP/s and, from memory, %.1f GB/s.\n",
                   p->peaks->gflops, p->peaks->gbytes_per_s);
}

static ek_status write_trace(const profile *p, json_t *entries, const char *graph,
                             const char *device, const char *path)
{
    ek_cli_trace trace;
    double now_us = 0;

    ek_cli_trace_start(&trace);
    ek_cli_trace_name_process(&trace, 1, graph);
    ek_cli_trace_name_lane(&trace, 1, 1, device);
    for (size_t i = 0; p->kernels[i]; i++) {
        double us = p->kernels[i]->median_ms * 1e3;

        ek_cli_trace_span(&trace, 1, 1, p->kernels[i]->name, now_us, us,
                          json_array_get(entries, i));
        now_us += us;
    }
    return ek_cli_trace_finish(p->cli, &trace, path);
}

ek_status ek_cli_profile(ek_cli *cli, json_t *record, const ek_graph *graph, ek_runner *runner,
                         double seconds)
{
    const ek_runner_info *info = ek_runner_get_info(runner);
    const char *path = ek_cli_get(cli, EK_OPTION_TRACE);
    profile p = {.cli = cli};

    EK_CLI_TRY(ek_runner_profile(runner, seconds, &p.kernels));
    p.total = add_up(p.kernels, NULL);
    if (strcmp(info->device, "cpu") == 0) {
        EK_CLI_TRY(ek_runner_measure_peaks(runner, &p.peaks));
        ek_cli_put(record, "peak_gflops", ek_cli_real(p.peaks->gflops));
        ek_cli_put(record, "peak_gbytes_per_s", ek_cli_real(p.peaks->gbytes_per_s));
    }

    json_t *entries = ek_cli_put(record, "kernels", json_array());
    EK_CLI_EACH (t, p.kernels)
        ek_cli_append(entries, describe_kernel(&p, *t));
    print_table(&p);
    return path ? write_trace(&p, entries, ek_graph_get_name(graph), info->description, path)
                : EK_OK;
}
