// RUN: test-bytecode %root/test/ir/bytecode/Inputs/sample.ein
// RUN: test-bytecode %root/test/ir/bytecode/Inputs/version-1/held.einb
/*
 * Types come back from bytecode as the pointers that making them gives, and bytecode that is
 * damaged under a right checksum is refused or else is a graph that runs.
 *
 * For a longer hunt: test-bytecode FILE TARGET CHANGES, which also compiles what loads.
 */
#include <einkorn/einkorn.h>

#include "check.h"
#include "ir/bytecode/format.h"

enum { HEADER_BYTES = 32 };

static char last_error[512];

static void keep_error(const ek_diagnostic *diagnostic, void *user)
{
    (void)user;
    if (diagnostic->severity == EK_ERROR)
        snprintf(last_error, sizeof last_error, "%s", diagnostic->message);
}

static ek_context *new_context(void)
{
    ek_context *cx = ek_context_create();

    CHECK(cx);
    ek_context_set_handler(cx, keep_error, NULL);
    return cx;
}

static const ek_type *make_type(ek_context *cx)
{
    const ek_size *n = ek_size_dim(cx, "N", 1, 64), *m = ek_size_dim(cx, "M", 0, 9);
    const ek_size *extents[] = {ek_size_ceil_div(cx, ek_size_mul(cx, n, m), 3),
                                ek_size_max(cx, n, m), ek_size_unknown(cx)};
    const ek_type *members[] = {ek_type_pointer(cx, ek_type_vector(cx, EK_F16, 8)),
                                ek_type_scalar(cx, EK_I64),
                                ek_type_tensor(cx, EK_BF16, 3, extents)};

    return ek_type_signature(cx, members, 2, 1);
}

static void test_types(void)
{
    ek_context *saver = new_context(), *loader = new_context();
    ek_bytes bytes = ek_bytecode_of_type(saver, make_type(saver));
    const ek_type *loaded;

    ek_type_vector(loader, EK_F32, 4);
    ek_size_dim(loader, "M", 0, 10);
    CHECK(ek_bytecode_read_type(loader, "type", bytes, &loaded) == EK_OK);
    CHECK(loaded == make_type(loader) && loaded->hash == make_type(saver)->hash);

    /* Doubling describes a type of 2^40 parts in a few bytes. */
    for (int i = 0; i < 40; i++)
        loaded = ek_type_signature(loader, (const ek_type *[]){loaded, loaded}, 1, 1);
    bytes = ek_bytecode_of_type(loader, loaded);
    CHECK(ek_bytecode_read_type(saver, "type", bytes, &loaded) == EK_INVALID);
    CHECK(strstr(last_error, "past the limit"));

    for (int i = 0; i < 2000; i++)
        loaded = ek_type_pointer(loader, i ? loaded : make_type(loader));
    bytes = ek_bytecode_of_type(loader, loaded);
    CHECK(ek_bytecode_read_type(saver, "type", bytes, &loaded) == EK_INVALID);
    CHECK(strstr(last_error, "the limit on nesting"));
    ek_context_destroy(saver);
    ek_context_destroy(loader);
}

static ek_status append(const void *bytes, size_t size, void *text)
{
    ek_text_append(text, bytes, size);
    return EK_OK;
}

static ek_options *new_options(ek_context *cx, const char *target)
{
    ek_options *options;

    CHECK(ek_options_create(cx, &options) == EK_OK);
    CHECK(ek_options_set(options, "target", target) == EK_OK);
    CHECK(ek_options_set(options, "random", "true") == EK_OK);
    CHECK(ek_options_set(options, "threads", "1") == EK_OK);
    CHECK(ek_options_set(options, "verify-each", "true") == EK_OK);
    return options;
}

static void run(ek_module *module, const char *target)
{
    ek_options *options = new_options(module->cx, target);
    ek_runner *runner = NULL;
    ek_status status = ek_runner_create(ek_module_get_graph(module, 0), options, &runner);

    CHECK((status == EK_OK ? ek_runner_run(runner) : status) != EK_INTERNAL);
    ek_runner_destroy(runner);
    ek_options_destroy(options);
}

/* Whether it loaded. */
static bool try_payload(const void *payload, size_t size, const char *target)
{
    ek_context *cx = new_context();
    ek_arena arena = {.cx = cx};
    ek_bytes bytes = ek_bytecode_seal(&arena, &(ek_bytes){payload, size}, 1);
    ek_module *module = NULL;

    last_error[0] = 0;
    ek_status status = ek_module_parse(cx, "damaged.einb", bytes.data, bytes.size, NULL, &module);
    CHECK(status == EK_OK || (status == EK_INVALID && last_error[0]));
    if (status == EK_OK && ek_module_get_graph(module, 0)) {
        CHECK(ek_module_write(module, "ein", append, &(ek_text){.arena = &arena}) == EK_OK);
        run(module, target);
    }
    ek_module_destroy(module);
    ek_arena_release(&arena);
    ek_context_destroy(cx);
    return status == EK_OK;
}

/* Each of these would print as source that does not load. */
static void test_bad_names(void)
{
    static const char source[] =
        "dim Dim in 1..=4;"
        "export graph g(in_: f32[Dim], inout in2: f32[2]) -> (out) { tmp: f32[?V.1] = -in_ "
        "@solver(\"generic\"); out = -tmp @kernel(1); }";
    static const struct {
        const char *old, *new, *fault;
    } cases[] = {{"\3tmp", "\3t\xE4p", "is not UTF-8"}, {"\3in2", "\3in_", "used twice"},
                 {"\3Dim", "\3Di\xC3", "is not UTF-8"}, {"\3in2", "\3Dim", "a dim and an inout"},
                 {"\6solver", "\6so(ver", "no note"},   {"\6solver", "\6inputs", "no note"},
                 {"\3V.1", "\3V.x", "no variable"},     {"\6kernel", "\6solver", "a solver's id"}};
    ek_context *cx = new_context();
    ek_arena arena = {.cx = cx};
    ek_text saved = {.arena = &arena};
    ek_module *module;

    CHECK(ek_module_parse(cx, "names.ein", source, strlen(source), NULL, &module) == EK_OK);
    CHECK(ek_module_write(module, "bytecode", append, &saved) == EK_OK);

    size_t size = saved.length - HEADER_BYTES;
    CHECK(try_payload(saved.bytes + HEADER_BYTES, size, "ref"));
    for (size_t i = 0; i < EK_COUNT(cases); i++) {
        char *payload = EK_COPY(&arena, saved.bytes + HEADER_BYTES, size);
        char *at = memmem(payload, size, cases[i].old, strlen(cases[i].old));

        CHECK(at);
        memcpy(at, cases[i].new, strlen(cases[i].old));
        CHECK(!try_payload(payload, size, "ref") && strstr(last_error, cases[i].fault));
    }
    ek_module_destroy(module);
    ek_arena_release(&arena);
    ek_context_destroy(cx);
}

static void damage(ek_text saved, ek_source source, const char *target, int changes)
{
    unsigned char *payload = (unsigned char *)saved.bytes + HEADER_BYTES;
    size_t size = saved.length - HEADER_BYTES, refused = 0, tried = 0;
    const void *text = source.text ? memmem(payload, size, source.text, source.length) : NULL;

    CHECK(try_payload(payload, size, target));
    for (size_t at = 0; at < size; at += payload + at == text ? source.length : 1) {
        unsigned char kept = payload[at];

        CHECK(!try_payload(payload, at, target));
        for (int change = 0; change < changes; change++, tried++) {
            uint64_t noise = ek_hash_mix(at, (uint64_t)change);

            payload[at] = (unsigned char)(change == 0   ? kept + 1U
                                          : change == 1 ? kept - 1U
                                                        : noise % 24);
            refused += !try_payload(payload, size, target);
        }
        payload[at] = kept;
    }
    /* The rest changed a name, a place or a value, and are other valid graphs. */
    CHECK(refused > tried / 2);
}

static void test_damage(const char *path, const char *pipeline, const char *target, int changes)
{
    ek_context *cx = new_context();
    ek_options *options = new_options(cx, strcmp(target, "ref") == 0 ? "cpu" : target);
    ek_module *module;

    CHECK(ek_module_load(cx, path, NULL, &module) == EK_OK);
    ek_graph *graph = ek_module_get_graph(module, 0);
    ek_text saved = {.arena = &module->arena};
    CHECK(ek_graph_run_passes(graph, pipeline, options) == EK_OK);
    CHECK(ek_graph_write(graph, "bytecode", append, &saved) == EK_OK);
    damage(saved, *graph->loc.source, target, changes);
    ek_module_destroy(module);
    ek_options_destroy(options);
    ek_context_destroy(cx);
}

int main(int argc, char **argv)
{
    const char *target = argc == 4 ? argv[2] : "ref";
    int changes = argc == 4 ? (int)strtol(argv[3], NULL, 10) : 6;

    CHECK(argc >= 2);
    test_types();
    test_bad_names();
    test_damage(argv[1], "", target, changes);
    test_damage(argv[1], "default", target, changes);
    return 0;
}
