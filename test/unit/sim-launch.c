// RUN: not test-sim-launch gfx942 %s kernel 1 64 | FileCheck %s
// CHECK: the image is not a linked AMDGPU code object

/*
 * Launches one kernel, for the tests in backend/sim:
 *     test-sim-launch ARCHITECTURE OBJECT KERNEL GRID BLOCK [INTEGER | @FILE]...
 * Each file becomes an allocation, and is written back. Prints the counters, or else the
 * simulator's error with a status of 2.
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "backend/sim/sim.h"
#include "check.h"

enum { FIRST_ARGUMENT = 6, MAX_ARGUMENTS = 16 };

static void *upload(ek_sim *sim, const char *path)
{
    FILE *file = fopen(path, "rb");
    struct stat facts;
    void *memory;

    CHECK(file && fstat(fileno(file), &facts) == 0);
    CHECK(ek_sim_allocate(sim, (size_t)facts.st_size, &memory) == EK_SIM_OK);
    CHECK(fread(memory, (size_t)facts.st_size, 1, file) == 1 && fclose(file) == 0);
    return memory;
}

static void download(const ek_sim *sim, const void *memory, const char *path)
{
    FILE *file = fopen(path, "wb");

    CHECK(file && fwrite(memory, ek_sim_bytes_at(sim, memory), 1, file) == 1 && fclose(file) == 0);
}

static void read_shape(char *text, uint32_t shape[3])
{
    for (int axis = 0; axis < 3; axis++)
        shape[axis] = *text ? (uint32_t)strtoul(text + (axis > 0), &text, 10) : 1;
}

static bool launch(ek_sim *sim, int count, char **words)
{
    union {
        void *memory;
        int64_t integer;
    } values[MAX_ARGUMENTS];
    void *parameters[MAX_ARGUMENTS];
    char **arguments = words + FIRST_ARGUMENT;
    uint32_t grid[3], block[3];
    ek_sim_module *module;
    ek_sim_function *function;
    ek_sim_counters counters;

    read_shape(words[4], grid);
    read_shape(words[5], block);
    for (int i = 0; i < count; i++) {
        if (arguments[i][0] == '@')
            values[i].memory = upload(sim, arguments[i] + 1);
        else
            values[i].integer = strtoll(arguments[i], NULL, 10);
        parameters[i] = &values[i];
    }
    if (ek_sim_load(sim, upload(sim, words[2]), &module) != EK_SIM_OK ||
        ek_sim_find(sim, module, words[3], &function) != EK_SIM_OK ||
        ek_sim_launch(sim, function, grid, block, parameters, &counters) != EK_SIM_OK)
        return false;
    for (int i = 0; i < count; i++)
        if (arguments[i][0] == '@')
            download(sim, values[i].memory, arguments[i] + 1);
    printf("matrix %" PRIu64 "\nlds %" PRIu64 "\nconflicts %" PRIu64 "\nfetched %" PRIu64
           "\nwasted %" PRIu64 "\n",
           counters.matrix_instructions, counters.lds_instructions, counters.lds_conflicts,
           counters.global_bytes_fetched, counters.global_bytes_wasted);
    return true;
}

int main(int count, char **words)
{
    ek_sim *sim;

    CHECK(count >= FIRST_ARGUMENT && count <= FIRST_ARGUMENT + MAX_ARGUMENTS);
    CHECK(ek_sim_create(words[1], 2, &sim) == EK_SIM_OK);

    bool launched = launch(sim, count - FIRST_ARGUMENT, words);

    if (!launched)
        puts(ek_sim_get_error(sim));
    ek_sim_destroy(sim);
    return launched ? 0 : 2;
}
