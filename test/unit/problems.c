// RUN: rm -rf %t && mkdir -p %t && localedef -i de_DE -f ISO-8859-1 %t/de_DE.ISO-8859-1
// RUN: cd %t && env LOCPATH=%t test-problems

/* Timeloop problems through the public API: from projections, many at once, and in any locale. */
#include <einkorn/einkorn.h>

#include <locale.h>

#include "test/unit/check.h"

enum { SHAPES = 300, TEXT_BYTES = 256 };

/* Out[x] += Taps[t] * In[t + step * x], with an axis of extent 1 for each further dimension. */
static ek_status make_filter(ek_context *cx, int64_t step, int extra, ek_module **module)
{
    enum { MOST = 6 };
    static const char *const names[MOST] = {"tap", "x", "a", "b", "c", "d"};
    int count = 2 + extra;
    int64_t taps[MOST] = {1}, in[MOST] = {1, step}, out[MOST * MOST] = {0};

    for (int axis = 0; axis <= extra; axis++)
        out[axis * count + axis + 1] = 1;

    const ek_data_space *spaces[] = {
        &(ek_data_space){sizeof(ek_data_space), "Taps", false, 1, taps},
        &(ek_data_space){sizeof(ek_data_space), "In", false, 1, in},
        &(ek_data_space){sizeof(ek_data_space), "Out", true, 1 + extra, out}, NULL};
    ek_problem fir = {sizeof fir, "fir", count, names, (int64_t[MOST]){3, 4, 1, 1, 1, 1}, spaces};
    return ek_module_create_from_problems(cx, (const ek_problem *[]){&fir, NULL}, EK_F16, module);
}

static void check_counts(ek_module *module, int64_t macs, int64_t second_input, int result_rank)
{
    const ek_statistics *statistics;
    const ek_signature *signature;

    CHECK(ek_graph_get_statistics(ek_module_get_graph(module, 0), &statistics) == EK_OK);
    CHECK(ek_graph_get_signature(ek_module_get_graph(module, 0), &signature) == EK_OK);
    CHECK(statistics->macs == macs && signature->inputs[1]->extents[0] == second_input);
    CHECK(signature->results[0]->rank == result_rank);
    ek_module_destroy(module);
}

static void check_many_shapes(ek_context *cx)
{
    ek_module *modules[SHAPES], *module = NULL;

    for (int i = 0; i < SHAPES; i++)
        CHECK(make_filter(cx, i, i % 5, &modules[i]) == EK_OK);
    for (int i = 0; i < SHAPES; i++)
        check_counts(modules[i], 12, 3 + 3 * i, 1 + i % 5);
    CHECK(make_filter(cx, INT64_MAX / 2, 0, &module) == EK_INVALID && !module);
    CHECK(ek_module_create_from_problems(cx, (const ek_problem *[]){&(ek_problem){0}, NULL}, EK_F32,
                                         &module) == EK_MISUSE);
}

/* The file is read, written, and read again. */
static void check_round_trip(ek_context *cx)
{
    static const char text[] = "problem: {shape: gemm_ABZ, M: 2, N: 1024, K: 3}";
    const ek_exported_problem *const *exported;
    ek_module *module, *again;

    CHECK(ek_module_parse(cx, "p.yaml", text, strlen(text), NULL, &module) == EK_OK);
    CHECK(ek_module_export_timeloop(module, "out", &exported) == EK_OK);
    CHECK(exported[0]->macs == 6144 && !exported[0]->omits[0] && !exported[1]);
    CHECK(ek_module_load(cx, exported[0]->path, NULL, &again) == EK_OK);
    check_counts(module, 6144, 1024, 2);
    check_counts(again, 6144, 1024, 2);
}

static ek_status keep_text(const void *bytes, size_t size, void *text)
{
    snprintf(text, TEXT_BYTES, "%.*s", (int)size, (const char *)bytes);
    return EK_OK;
}

static void print_reals(ek_context *cx, char *text)
{
    static const char source[] = "export graph g(x: f32[1024]) -> (y) { y = 1.5 * x + 1e-5; }";
    ek_module *module;

    CHECK(ek_module_parse(cx, "g.ein", source, strlen(source), NULL, &module) == EK_OK);
    CHECK(ek_module_write(module, "ein", keep_text, text) == EK_OK &&
          strstr(text, "1.5 * x + 1e-"));
    ek_module_destroy(module);
}

int main(void)
{
    ek_context *cx = ek_context_create();
    char before[TEXT_BYTES], after[TEXT_BYTES];

    print_reals(cx, before);
    check_many_shapes(cx);
    check_round_trip(cx);
    CHECK(setlocale(LC_ALL, "de_DE.ISO-8859-1"));
    CHECK_TEXT(localeconv()->thousands_sep, ".");
    check_round_trip(cx);
    print_reals(cx, after);
    CHECK_TEXT(after, before);
    ek_context_destroy(cx);
    return 0;
}
