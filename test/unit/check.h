/* Assertions for unit tests. A failed check names its line and ends the test. */
#ifndef EK_TEST_CHECK_H
#define EK_TEST_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noreturn)) static inline void check_failed(const char *file, int line,
                                                          const char *text)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
    exit(1);
}

static inline void check_text(const char *found, const char *wanted, const char *file, int line)
{
    if (found && strcmp(found, wanted) == 0)
        return;
    fprintf(stderr, "%s:%d: expected \"%s\", found \"%s\"\n", file, line, wanted,
            found ? found : "(null)");
    exit(1);
}

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_TEXT(found, wanted) check_text(found, wanted, __FILE__, __LINE__)

/* Reads a whole file, which must fit, and returns its size. */
static inline size_t check_read(const char *path, void *bytes, size_t capacity)
{
    FILE *file = fopen(path, "rb");

    CHECK(file);
    size_t size = fread(bytes, 1, capacity, file);
    CHECK(fclose(file) == 0 && size < capacity);
    return size;
}

#endif
