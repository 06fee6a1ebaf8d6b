/* The parts of emitted code that several streams need. */
#include "backend/host/model.h"

static const struct {
    const char *field, *hip, *cuda;
} words[] = {
    {"api", "hip", "cu"},
    {"stream_type", "hipStream_t", "CUstream"},
    {"event_type", "hipEvent_t", "CUevent"},
    {"create_stream", "hipStreamCreateWithFlags", "cuStreamCreate"},
    {"create_event", "hipEventCreateWithFlags", "cuEventCreate"},
    {"non_blocking", "hipStreamNonBlocking", "CU_STREAM_NON_BLOCKING"},
    {"untimed", "hipEventDisableTiming", "CU_EVENT_DISABLE_TIMING"},
};

static const struct {
    const char *field, *template;
} parts[] = {
    {"held_streams",
     "    ${stream_type} streams[${stream_count}];\n    ${event_type} events[${event_count}];\n"},
    {"queue_streams",
     "    void *callers_stream;\n    int number; /* of `stream` */\n"
     "    unsigned forked; /* a bit for each stream that has been given work */\n"},
    {"queue_start", ", .callers_stream = stream"},
    {"create_streams", "    EK_TRY(ek_streams_create(&model->held));\n"},
    {"rejoin", "    if (queue.status)\n        ek_rejoin(&queue);\n"},
    {"destroy_streams",
     "    for (size_t n = 1; n < EK_COUNT(held->streams) && held->streams[n]; n++)\n"
     "        (void)${api}StreamDestroy(held->streams[n]);\n"
     "    for (size_t n = 0; n < EK_COUNT(held->events) && held->events[n]; n++)\n"
     "        (void)${api}EventDestroy(held->events[n]);\n"},
    {"streams", ek_template_streams_c},
};

int ek_c_stream_count(const ek_c_model *model)
{
    int count = 1;

    for (size_t target = 0; target < model->artefact->target_count; target++)
        count = EK_MAX(count, model->codes[target]->plan->concurrency.stream_count);
    return count;
}

void ek_c_streams_fill(ek_fields *fields, const ek_c_model *model)
{
    int streams = ek_c_stream_count(model), events = streams; /* which a failed run needs */
    bool is_hip = model->plan->target->machine == EK_MACHINE_AMDGPU;

    if (streams == 1)
        return;
    for (size_t target = 0; target < model->artefact->target_count; target++)
        events = EK_MAX(events, model->codes[target]->plan->concurrency.event_count);
    ek_field_add(fields, "stream_count", "%d", streams);
    ek_field_add(fields, "event_count", "%d", events);
    for (size_t i = 0; i < EK_COUNT(words); i++)
        ek_text_put(ek_field(fields, words[i].field), is_hip ? words[i].hip : words[i].cuda);
    for (size_t i = 0; i < EK_COUNT(parts); i++)
        ek_template_expand(ek_field(fields, parts[i].field), parts[i].template, fields);
}

void ek_c_turn_begin(ek_text *out, const ek_turn *turn, int *stream)
{
    if (turn->stream != *stream)
        ek_text_format(out, "    ek_use_stream(queue, %d);\n", turn->stream);
    *stream = turn->stream;
    for (int i = 0; i < turn->wait_count; i++)
        ek_text_format(out, "    ek_wait(queue, %d);\n", turn->waits[i]);
}

void ek_c_turn_end(ek_text *out, const ek_turn *turn)
{
    if (turn->event != EK_NO_EVENT)
        ek_text_format(out, "    ek_record(queue, %d);\n", turn->event);
}
