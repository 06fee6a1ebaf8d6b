/* A HIP runtime with a planted fault: the second kernel that it meets is never launched. */
#include <dlfcn.h>
#include <string.h>

typedef int launcher(void *function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     unsigned, void *stream, void **parameters, void **extra);
launcher hipModuleLaunchKernel; /* NOLINT(misc-use-internal-linkage): it is found by dlsym */

int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z, unsigned lds_bytes,
                          void *stream, void **parameters, void **extra)
{
    static void *first, *second;
    void *found = dlsym(RTLD_NEXT, "hipModuleLaunchKernel");
    launcher *launch;

    if (!first)
        first = function;
    if (!second && function != first)
        second = function;
    if (function == second)
        return 0;
    memcpy((void *)&launch, (const void *)&found, sizeof found);
    return launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, lds_bytes, stream,
                  parameters, extra);
}
