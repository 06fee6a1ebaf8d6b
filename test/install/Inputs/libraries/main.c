/* Parses a workload and, unless CORE_ONLY is defined, compiles it. */
#include <einkorn/einkorn.h>
#include <stdio.h>

int main(void)
{
    static const char source[] = "export graph twice(x: f32[8]) -> (y) { y = x + x; }";
    ek_context *context = ek_context_create();
    ek_module *module;

    if (ek_module_parse(context, "twice.ein", source, sizeof source - 1, NULL, &module))
        return 1;
    printf("parsed %s\n", ek_graph_get_name(ek_module_get_graph(module, 0)));
#ifndef CORE_ONLY
    ek_options *options;
    ek_program *program;

    if (ek_options_create(context, &options) || ek_options_set(options, "target", "gfx942") ||
        ek_program_create(module, options, &program))
        return 1;
    puts("compiled for gfx942");
    ek_program_destroy(program);
    ek_options_destroy(options);
#endif
    ek_module_destroy(module);
    ek_context_destroy(context);
    return 0;
}
