/*
 * Drives a fuzz target without libFuzzer, by seeded mutations, so that any build repeats a run:
 *
 *     test-mutate --reader=NAME ROUNDS FILE...
 *
 * The input being tried is in the file `mutant`.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ir/core/table.h"
#include "utils/fuzzing/readers.h"

enum { LARGEST = 1 << 16, LONGEST_PIECE = 24, MOST_CHANGES = 3 };

typedef struct input {
    uint8_t bytes[LARGEST + MOST_CHANGES * LONGEST_PIECE];
    size_t size;
} input;

static size_t below(uint64_t *state, size_t limit)
{
    *state = ek_hash_mix(*state, 1);
    return limit ? (*state >> 16) % limit : 0;
}

/* Replaces a piece, which may be empty, by one from elsewhere; then perhaps changes a byte. */
static void change(input *in, uint64_t *state)
{
    uint8_t piece[LONGEST_PIECE];
    size_t from = below(state, in->size), at = below(state, in->size);
    size_t added = below(state, 2) ? below(state, EK_MIN(LONGEST_PIECE, in->size - from)) : 0;
    size_t cut = below(state, 2) ? EK_MIN(added, in->size - at)
                                 : below(state, EK_MIN(LONGEST_PIECE, in->size - at));

    memcpy(piece, in->bytes + from, added);
    memmove(in->bytes + at + added, in->bytes + at + cut, in->size - at - cut);
    memcpy(in->bytes + at, piece, added);
    in->size += added - cut;
    if (below(state, 2))
        in->bytes[at] ^= (uint8_t)(1U << below(state, 8));
}

/* In a block of its exact size, so that the address sanitizer sees a read past the end. */
static void try_input(const input *in, int mutant_file)
{
    uint8_t *exact = malloc(EK_MAX(in->size, 1));

    if (!exact || pwrite(mutant_file, in->bytes, in->size, 0) != (ssize_t)in->size ||
        ftruncate(mutant_file, (off_t)in->size) != 0)
        abort();
    LLVMFuzzerTestOneInput(memcpy(exact, in->bytes, in->size), in->size);
    free(exact);
}

int main(int count, char **arguments)
{
    static input seed, mutant;
    int mutant_file = open("mutant", O_WRONLY | O_CREAT, 0666);

    LLVMFuzzerInitialize(&count, &arguments);
    if (count < 4)
        return 2;
    for (int i = 3; i < count; i++) {
        FILE *file = fopen(arguments[i], "rb");
        uint64_t state = (uint64_t)i;

        if (!file)
            return 2;
        seed.size = fread(seed.bytes, 1, LARGEST, file);
        (void)fclose(file);
        try_input(&seed, mutant_file);
        for (long round = strtol(arguments[2], NULL, 10); round > 0; round--) {
            mutant = seed;
            for (size_t changes = 1 + below(&state, MOST_CHANGES); changes > 0; changes--)
                change(&mutant, &state);
            try_input(&mutant, mutant_file);
        }
    }
    return 0;
}
