/* Writes the weights of gates.ein to standard output, as a safetensors file. */
#include <stdint.h>
#include <stdio.h>

int main(void)
{
    static const char header[] =
        "{\"w1\": {\"dtype\": \"F32\", \"shape\": [2, 2], \"data_offsets\": [0, 16]},"
        " \"b1\": {\"dtype\": \"F32\", \"shape\": [2], \"data_offsets\": [16, 24]},"
        " \"w2\": {\"dtype\": \"F32\", \"shape\": [2, 2], \"data_offsets\": [24, 40]}}";
    const float values[] = {1, 1, 1, 1, /* b1 */ 0, -1, /* w2 */ 0, 1, 1, -2};
    const uint64_t header_size = sizeof header - 1;

    return !(fwrite(&header_size, sizeof header_size, 1, stdout) &&
             fwrite(header, header_size, 1, stdout) && fwrite(values, sizeof values, 1, stdout) &&
             fflush(stdout) == 0);
}
