/* The public options: a table of names, and how each value is read. */
#include "passes/api/options.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/ops/ranks.h"
#include "passes/api/controls.h"
#include "passes/api/handle.h"
#include "passes/api/tensor.h"
#include "passes/schedule/streams.h"
#include "passes/tuning/tuner.h"

enum { MAX_THREADS = 4096 };

typedef struct option_row {
    const char *name;
    ek_status (*set)(ek_options *options, const struct option_row *row, const char *value);
    size_t offset;      /* of the field, for the setters that several rows share */
    uint64_t low, high; /* of a number */
    ek_control_reader *read;
} option_row;

static ek_options defaults(ek_arena *arena)
{
    return (ek_options){.arena = arena, .precision = EK_F32, .tolerance = -1};
}

static char *keep(ek_arena *arena, const char *text)
{
    return text ? ek_arena_string(arena, text, strlen(text)) : NULL;
}

static void *field_of(ek_options *options, const option_row *row)
{
    return (char *)options + row->offset;
}

static ek_status refuse(const ek_options *options, const option_row *row, const char *value,
                        const char *wanted)
{
    return ek_fail(options->arena->cx, EK_MISUSE, EK_NOWHERE, "option '%s' takes %s, not '%s'",
                   row->name, wanted, value);
}

static ek_status set_text(ek_options *options, const option_row *row, const char *value)
{
    if (!*value)
        return refuse(options, row, value, "some text");
    *(const char **)field_of(options, row) = keep(options->arena, value);
    return EK_OK;
}

static ek_status set_switch(ek_options *options, const option_row *row, const char *value)
{
    bool on = strcmp(value, "true") == 0;

    if (!on && strcmp(value, "false") != 0)
        return refuse(options, row, value, "true or false");
    *(bool *)field_of(options, row) = on;
    return EK_OK;
}

static ek_status set_number(ek_options *options, const option_row *row, const char *value)
{
    uint64_t number;
    const char *end = ek_read_number(value, &number);

    if (!end || *end || number < row->low || number > row->high)
        return refuse(options, row, value,
                      ek_arena_format(options->arena, "a whole number from %" PRIu64 " to %" PRIu64,
                                      row->low, row->high));
    *(uint64_t *)field_of(options, row) = number;
    return EK_OK;
}

static ek_status set_tolerance(ek_options *options, const option_row *row, const char *value)
{
    char *end;
    double tolerance = strtod(value, &end);

    if (end == value || *end || !isfinite(tolerance) || tolerance < 0)
        return refuse(options, row, value, "a number that is not negative");
    options->tolerance = tolerance;
    return EK_OK;
}

static ek_status add_define(ek_options *options, const option_row *row, const char *value)
{
    const char *equals = strchr(value, '=');

    if (!equals || equals == value || !equals[1])
        return refuse(options, row, value, "NAME=VALUE");

    ek_define define = {ek_arena_string(options->arena, value, (size_t)(equals - value)),
                        keep(options->arena, equals + 1)};
    EK_EACH (earlier, &options->defines)
        if (strcmp(earlier->name, define.name) == 0) {
            *earlier = define;
            return EK_OK;
        }
    EK_PUSH(options->arena, &options->defines, define);
    return EK_OK;
}

static ek_status add_input(ek_options *options, const option_row *row, const char *value)
{
    if (!strchr(value, '='))
        return refuse(options, row, value, "NAME=FILE.npy");
    EK_PUSH(options->arena, &options->inputs, (ek_given_input){keep(options->arena, value), NULL});
    return EK_OK;
}

static ek_status add_tensor(ek_options *options, const char *name, const ek_tensor *tensor)
{
    EK_NEED(options->arena->cx, name);
    EK_TRY(ek_tensor_check_handle(options->arena->cx, tensor));
    EK_PUSH(options->arena, &options->inputs, (ek_given_input){keep(options->arena, name), tensor});
    return EK_OK;
}

ek_status ek_options_add_input(ek_options *options, const char *name, const ek_tensor *tensor)
{
    EK_ENTRY(options, options->arena->cx, add_tensor(options, name, tensor));
}

const char *ek_target_get_name(size_t position)
{
    if (position == 0)
        return "cpu";
    return ek_target_at(position - 1) ? ek_target_at(position - 1)->name : NULL;
}

static ek_status refuse_target(ek_context *cx, const char *name)
{
    ek_text known = {.arena = &cx->scratch};

    for (size_t i = 0; ek_target_get_name(i); i++)
        ek_text_format(&known, "%s%s", i ? ", " : "", ek_target_get_name(i));
    ek_fail(cx, EK_MISUSE, EK_NOWHERE, "there is no target '%s'", name);
    ek_note(cx, EK_NOWHERE, "the targets are %s", ek_text_get(&known));
    return EK_MISUSE;
}

static ek_status set_targets(ek_options *options, const option_row *row, const char *value)
{
    ek_context *cx = options->arena->cx;
    ek_options parsed = {0};
    ek_table seen = {0};

    for (char *rest = keep(options->arena, value); rest;) {
        const char *name = strsep(&rest, ",");
        const ek_target *target = ek_target_find(name);

        if (!target && strcmp(name, "cpu") != 0)
            return refuse_target(cx, name);
        if (strchr(value, ',') && target && target->machine == EK_MACHINE_NVPTX)
            return ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                           "'%s' cannot share a build with other targets, since its host code "
                           "calls CUDA; build it separately",
                           name);
        if (strchr(value, ',') && !(target && target->machine == EK_MACHINE_AMDGPU))
            return refuse(options, row, value, "one target, or several AMD GPUs");
        if (!ek_names_find(&seen, name))
            EK_PUSH(options->arena, &parsed.targets, name);
        ek_names_put(&cx->scratch, &seen, name, name);
    }
    options->targets = parsed.targets;
    return EK_OK;
}

static ek_status set_precision(ek_options *options, const option_row *row, const char *value)
{
    ek_dtype dtype;

    if (!ek_dtype_find(value, &dtype) || (dtype != EK_F32 && dtype != EK_F16 && dtype != EK_BF16))
        return refuse(options, row, value, "f32, f16 or bf16");
    options->precision = dtype;
    return EK_OK;
}

static ek_status set_device(ek_options *options, const option_row *row, const char *value)
{
    static const char *const names[] = {
        [EK_DEVICE_AUTO] = "auto", [EK_DEVICE_GPU] = "gpu", [EK_DEVICE_SIM] = "sim"};

    for (size_t i = 0; i < EK_COUNT(names); i++)
        if (strcmp(value, names[i]) == 0) {
            options->device = (ek_device_choice)i;
            return EK_OK;
        }
    return refuse(options, row, value, "auto, gpu or sim");
}

static ek_status add_emits(ek_options *options, const option_row *row, const char *value)
{
    bool llvm = false, assembly = false;

    for (char *rest = keep(options->arena, value); rest;) {
        const char *kind = strsep(&rest, ",");

        if (strcmp(kind, "llvm") == 0)
            llvm = true;
        else if (strcmp(kind, "asm") == 0)
            assembly = true;
        else
            return refuse(options, row, kind, "llvm or asm");
    }
    options->emit_llvm |= llvm;
    options->emit_assembly |= assembly;
    return EK_OK;
}

static ek_status set_control(ek_options *options, const option_row *row, const char *value)
{
    const char *wanted = row->read(options->arena, &options->controls, value);

    return wanted ? refuse(options, row, value, wanted) : EK_OK;
}

#define FIELD(name) .offset = offsetof(ek_options, name)

static const option_row rows[] = {
    {"define", .set = add_define},
    {"input", .set = add_input},
    {"assume-bounds", set_switch, FIELD(assume_bounds)},
    {"graph", set_text, FIELD(graph)},
    {"max-nodes", set_number, FIELD(max_nodes), .low = 1, .high = UINT32_MAX},
    {"weights", set_text, FIELD(weights)},
    {"target", .set = set_targets},
    {"precision", .set = set_precision},
    {"passes", set_text, FIELD(passes)},
    {"verify-each", set_switch, FIELD(verify_each)},
    {"threads", set_number, FIELD(threads), .high = MAX_THREADS},
    {"streams", set_number, FIELD(streams), .low = 1, .high = EK_MAX_STREAMS},
    {"cache", set_text, FIELD(cache)},
    {"emit", .set = add_emits},
    {"main", set_switch, FIELD(main)},
    {"with-sim", set_switch, FIELD(with_sim)},
    {"device", .set = set_device},
    {"random", set_switch, FIELD(random)},
    {"seed", set_number, FIELD(seed), .high = UINT64_MAX},
    {"tolerance", .set = set_tolerance},
    {"db", set_control, .read = ek_read_database},
    {"no-db", set_switch, FIELD(controls.no_database)},
    {"search", set_switch, FIELD(controls.search)},
    {"retune", set_switch, FIELD(controls.retune)},
    {"clean", set_switch, FIELD(controls.clean)},
    {"solver", set_control, .read = ek_read_solvers},
    {"dynamic-only", set_switch, FIELD(controls.dynamic_only)},
    {"max-workspace", set_control, .read = ek_read_max_workspace},
    {"scramble", set_number, FIELD(controls.scramble), .low = 1, .high = UINT64_MAX},
    {"first", set_number, FIELD(controls.first), .low = 1, .high = UINT32_MAX},
    {"budget", set_control, .read = ek_read_budget},
    {"shard", set_control, .read = ek_read_shard},
};

static ek_status set(ek_options *options, const char *name, const char *value)
{
    ek_context *cx = options->arena->cx;

    EK_NEED(cx, name);
    EK_NEED(cx, value);
    for (size_t i = 0; i < EK_COUNT(rows); i++)
        if (strcmp(rows[i].name, name) == 0)
            return rows[i].set(options, &rows[i], value);
    return ek_fail(cx, EK_MISUSE, EK_NOWHERE, "there is no option '%s'", name);
}

ek_status ek_options_set(ek_options *options, const char *name, const char *value)
{
    EK_ENTRY(options, options->arena->cx, set(options, name, value));
}

ek_status ek_options_set_pass_observer(ek_options *options, ek_pass_observer *observer, void *user)
{
    if (!options)
        return EK_MISUSE;
    options->observer = observer;
    options->observer_user = user;
    return EK_OK;
}

ek_status ek_options_set_progress(ek_options *options, ek_progress_handler *handler, void *user)
{
    if (!options)
        return EK_MISUSE;
    options->progress = handler;
    options->progress_user = user;
    return EK_OK;
}

static ek_status set_link(ek_options *options, ek_link link)
{
    ek_context *cx = options->arena->cx;

    EK_NEED(cx, link.exchange);
    if (link.rank >= link.ranks || link.ranks > EK_MAX_RANKS)
        return ek_fail(cx, EK_MISUSE, EK_NOWHERE,
                       "there is no rank %zu of %zu; the limit on ranks is %d", link.rank,
                       link.ranks, EK_MAX_RANKS);
    options->link = link;
    return EK_OK;
}

ek_status ek_options_set_exchange(ek_options *options, size_t rank, size_t ranks,
                                  ek_exchange *exchange, void *user)
{
    EK_ENTRY(options, options->arena->cx,
             set_link(options, (ek_link){rank, ranks, exchange, user}));
}

ek_status ek_options_set_stop(ek_options *options, ek_stop_handler *handler, void *user)
{
    if (!options)
        return EK_MISUSE;
    options->controls.stop = handler;
    options->controls.stop_user = user;
    return EK_OK;
}

static ek_status create(ek_context *cx, ek_options **options)
{
    EK_NEED(cx, options);

    ek_draft *draft = ek_draft_arena(cx);
    ek_options made = defaults(draft->handle);

    *options = ek_arena_copy(made.arena, &made, 1, sizeof made);
    draft->handle = NULL;
    return EK_OK;
}

ek_status ek_options_create(ek_context *context, ek_options **options)
{
    EK_ENTRY(context, context, create(context, options));
}

void ek_options_destroy(ek_options *options)
{
    if (options)
        ek_handle_arena_free(options->arena);
}

ek_status ek_options_copy(ek_arena *arena, const ek_options *given, ek_options **copy)
{
    ek_options from = given ? *given : defaults(arena);
    EK_TRY(ek_handle_check_context(arena->cx, from.arena->cx, "the set of options"));

    ek_options *to = ek_arena_copy(arena, &from, 1, sizeof from);
    to->arena = arena;
    for (size_t i = 0; i < EK_COUNT(rows); i++)
        if (rows[i].set == set_text) {
            const char **text = (const char **)field_of(to, &rows[i]);
            *text = keep(arena, *text);
        }

    memset(&to->defines, 0, sizeof to->defines);
    EK_EACH (define, &from.defines)
        EK_PUSH(arena, &to->defines,
                (ek_define){keep(arena, define->name), keep(arena, define->value)});

    memset(&to->targets, 0, sizeof to->targets);
    EK_EACH (name, &from.targets)
        EK_PUSH(arena, &to->targets, keep(arena, *name));
    if (!to->targets.count)
        EK_PUSH(arena, &to->targets, "cpu");

    ek_controls_keep(arena, &to->controls);
    to->tuner = EK_NEW(arena, ek_tuner, 1);
    *to->tuner = (ek_tuner){arena, .progress = to->progress, .progress_user = to->progress_user};
    *copy = to;
    return EK_OK;
}

ek_status ek_options_need_targets(const ek_options *options)
{
    if (ek_target_find(options->targets.items[0]))
        return EK_OK;
    return ek_fail(options->arena->cx, EK_NO_DEVICE, EK_NOWHERE,
                   "no CPU target fits this machine's processor; name a target, such as 'ref'");
}

ek_status ek_options_need_one_target(const ek_options *options)
{
    if (options->targets.count == 1)
        return ek_options_need_targets(options);
    return ek_fail(options->arena->cx, EK_MISUSE, EK_NOWHERE,
                   "%zu targets are given, but only a build can have several",
                   options->targets.count);
}

ek_status ek_options_need_kernels(const ek_options *options)
{
    if (ek_target_find(options->targets.items[0])->machine != EK_MACHINE_REFERENCE)
        return EK_OK;
    return EK_REFUSE(options->arena->cx,
                     "target 'ref' is the reference evaluator, which has no kernels");
}

ek_pass_options ek_options_for_passes(const ek_options *options, size_t target)
{
    return (ek_pass_options){.target = ek_target_find(options->targets.items[target]),
                             .precision = options->precision,
                             .controls = &options->controls,
                             .tuner = options->tuner,
                             .streams = (int)options->streams,
                             .verify_each = options->verify_each,
                             .observe = options->observer,
                             .user = options->observer_user};
}

void ek_options_report(const ek_options *options, const char *activity, size_t done, size_t total)
{
    if (options->progress)
        options->progress(activity, done, total, options->progress_user);
}
