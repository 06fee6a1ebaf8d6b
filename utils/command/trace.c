/* Timelines for Perfetto. Events are printed as they come, since a trace may have millions. */
#include <stdlib.h>

#include "command.h"

void ek_cli_trace_start(ek_cli_trace *trace)
{
    *trace = (ek_cli_trace){0};
    trace->stream = ek_cli_allocated(open_memstream(&trace->text, &trace->length));
    fputs("{\"traceEvents\": [", trace->stream);
}

static void add_event(ek_cli_trace *trace, json_t *event)
{
    fputs(trace->events++ ? ",\n" : "\n", trace->stream);
    json_dumpf(ek_cli_allocated(event), trace->stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

static void add_name(ek_cli_trace *trace, const char *kind, int process, int lane, const char *name)
{
    add_event(trace, json_pack("{ss ss si si s{so}}", "ph", "M", "name", kind, "pid", process,
                               "tid", lane, "args", "name", ek_cli_text(name)));
}

void ek_cli_trace_name_process(ek_cli_trace *trace, int process, const char *name)
{
    add_name(trace, "process_name", process, 0, name);
}

void ek_cli_trace_name_lane(ek_cli_trace *trace, int process, int lane, const char *name)
{
    add_name(trace, "thread_name", process, lane, name);
}

void ek_cli_trace_span(ek_cli_trace *trace, int process, int lane, const char *name,
                       double start_us, double duration_us, json_t *details)
{
    add_event(trace, json_pack("{ss so si si so so sO*}", "ph", "X", "name", ek_cli_text(name),
                               "pid", process, "tid", lane, "ts", ek_cli_real(start_us), "dur",
                               ek_cli_real(duration_us), "args", details));
}

void ek_cli_trace_count(ek_cli_trace *trace, int process, const char *name, double at_us,
                        int64_t value)
{
    add_event(trace, json_pack("{ss ss si so s{sI}}", "ph", "C", "name", name, "pid", process, "ts",
                               ek_cli_real(at_us), "args", "value", (json_int_t)value));
}

ek_status ek_cli_trace_finish(ek_cli *cli, ek_cli_trace *trace, const char *path)
{
    bool whole = fputs("\n]}\n", trace->stream) >= 0 && !ferror(trace->stream);

    whole &= fclose(trace->stream) == 0;
    ek_cli_allocated(whole ? trace->text : NULL);

    ek_status status = ek_file_save(cli->cx, path, trace->text, trace->length);
    free(trace->text);
    return status;
}
