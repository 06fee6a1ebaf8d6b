/* The fuzz targets: one for each reader of users' files. */
#ifndef EK_FUZZING_READERS_H
#define EK_FUZZING_READERS_H

#include <stddef.h>
#include <stdint.h>

/* libFuzzer's entry points. `--reader=NAME` picks the target, which writes in the working folder.
 */
int LLVMFuzzerInitialize(const int *count, char **const *arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

#endif
