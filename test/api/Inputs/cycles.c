/* cycles TARGET PLANNED COMPILED: so many contexts come and go, and the process does not grow. */
#include <dirent.h>
#include <malloc.h>

#include "workload.h"

enum { WARM_UP = 20, SLACK_BYTES = 16 << 10 };

static long heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return (long)(heap.uordblks + heap.hblkhd);
}

static long count_entries(const char *path)
{
    DIR *folder = opendir(path);
    long count = 0;

    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static long count_resources(void)
{
    return count_entries("/proc/self/fd") + count_entries("/proc/self/map_files");
}

static void cycle(life l, long count)
{
    for (long i = 0; i < WARM_UP; i++)
        CHECK(live(&l, "1") == EK_OK);

    long resources = count_resources(), bytes = heap_bytes();
    for (long i = 0; i < count; i++)
        CHECK(live(&l, "1") == EK_OK);
    bytes = heap_bytes() - bytes;
    printf("%ld cycles: the heap grew by %ld bytes\n", count, bytes);
    CHECK(bytes < SLACK_BYTES && count_resources() == resources);
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    cycle((life){.target = argv[1]}, strtol(argv[2], NULL, 10));
    cycle((life){.target = argv[1], .compiles = true}, strtol(argv[3], NULL, 10));
    return 0;
}
