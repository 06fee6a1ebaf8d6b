#include "passes/target/target.h"

#include <string.h>

static const ek_target reference = {.name = "ref", .machine = EK_MACHINE_REFERENCE};

const ek_target *ek_target_at(size_t position)
{
    const ek_target *(*const families[])(size_t) = {ek_cpu_target_at, ek_gpu_target_at};

    for (size_t family = 0; family < sizeof families / sizeof families[0]; family++)
        for (size_t i = 0; families[family](i); i++)
            if (position-- == 0)
                return families[family](i);
    return position == 0 ? &reference : NULL;
}

const ek_target *ek_target_find(const char *name)
{
    if (strcmp(name, "cpu") == 0)
        return ek_host_target();
    for (size_t i = 0; ek_target_at(i); i++)
        if (strcmp(ek_target_at(i)->name, name) == 0)
            return ek_target_at(i);
    return NULL;
}
