/* Loads the plugins that loading.test makes, with no backend and no LLVM. */
#include "embedder.h"

static size_t count_passes(const ek_context *cx)
{
    size_t count = 0;

    while (ek_pass_get_name(cx, count))
        count++;
    return count;
}

int main(void)
{
    ek_context *cx = make_context(), *other = make_context();
    size_t count = count_passes(cx);

    CHECK(ek_context_load_plugin(cx, "failing.so") == EK_INTERNAL && was_said("'faulty' failed"));
    CHECK(ek_context_load_plugin(cx, "newer.so") == EK_INVALID && was_said("ABI version 2"));
    CHECK(count_passes(cx) == count && ek_context_load_plugin(cx, "good.so") == EK_OK);
    CHECK_TEXT(ek_pass_get_name(cx, count), "idle");
    CHECK(count_passes(other) == count && ek_context_load_plugin(other, "good.so") == EK_OK);
    ek_context_destroy(other);

    /* The library stays open for as long as any context has it. */
    ek_module *module = parse(cx, "export graph g(x: f32[2]) -> (y) { y = -x; }");
    CHECK(ek_graph_run_passes(ek_module_get_graph(module, 0), "shapes,idle", NULL) == EK_OK);
    ek_module_destroy(module);
    ek_context_destroy(cx);
    return 0;
}
